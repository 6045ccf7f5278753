#include "model/xml_actions.h"

#include "base/names.h"
#include "model/xml_changes.h"

enum { MAX_ACTION_DEPTH = 32, MAX_SEGMENT_FIELDS = 100 };

// An action inside another has an id too. If it is empty, it calls the one of that id.
static const struct sxt_element *search(const struct sxt_element *parent, const char *kind, const char *id,
                                        struct sxt_suggestions *nearest, size_t *visits)
{
    const struct sxt_element *found = NULL;
    for (const struct sxt_element *child = parent->first; child; child = child->next, ++*visits) {
        if (!sxt_element_is(child, kind) || (!child->first && sxt_element_is(parent, kind)))
            continue;
        found = search(child, kind, id, nearest, visits) ?: found;
        if (nearest)
            sxt_suggestions_offer(nearest, sxt_element_attribute(child, "id"));
        else if (sxt_element_has(child, "id", id))
            found = child;
    }
    return found;
}

struct sxt_error *sxt_xml_find_named(struct sxt_provider *provider, const struct sxt_element *user,
                                     const char *kind, const char *id, const struct sxt_element **ret)
{
    size_t visits = 0;
    *ret = search(provider->handler, kind, id, NULL, &visits);
    if (*ret)
        return sxt_source_spend(provider->source, user->origin, 1 + visits / 256);
    struct sxt_suggestions nearest = {.typed = id};
    search(provider->handler, kind, id, &nearest, &visits);
    return sxt_xml_unnamed(provider, user, kind, &nearest);
}

struct sxt_error *sxt_xml_append(struct sxt_provider *provider, const struct sxt_element *element,
                                 struct sxt_statement statement, struct sxt_statement ***tail)
{
    SXT_TRY(sxt_xml_take_origin(provider, element, &statement.origin));
    SXT_TRY(sxt_xml_keep(provider, statement, *tail));
    *tail = &(**tail)->next;
    return NULL;
}

static const char *stored_name(const struct sxt_element *stored)
{
    return sxt_element_attribute(stored, *sxt_element_attribute(stored, "alias") ? "alias" : "id");
}

// Few events have any one stored field, so its lack is worth no warning.
static struct sxt_error *field_or(struct sxt_provider *provider, const struct sxt_element *stored,
                                  const struct sxt_syntax *otherwise, const struct sxt_syntax **ret)
{
    const struct sxt_syntax *field;
    SXT_TRY(sxt_xml_field(provider, stored, sxt_element_attribute(stored, "id"), &field));
    struct sxt_syntax bare = *field;
    bare.path.otherwise = NULL;
    SXT_TRY(sxt_xml_node(provider, stored, bare, &field));
    return sxt_xml_node(provider, stored,
                        (struct sxt_syntax){SXT_SYNTAX_DEFINED, .left = field, .right = otherwise}, ret);
}

struct sxt_error *sxt_xml_stored_fields(struct sxt_provider *provider, const struct sxt_element *transition,
                                        struct sxt_statement ***tail)
{
    bool clears;
    SXT_TRY(sxt_xml_flag(provider, transition, "clearStoredFields", &clears));
    struct sxt_statement change = {clears ? SXT_VERB_CLEAR : SXT_VERB_SET, .survives_loss = true};
    if (clears) {
        SXT_TRY(
            sxt_xml_variable(provider, transition, (const char *[]){"storedFields", NULL}, &change.target));
        return sxt_xml_append(provider, transition, change, tail);
    }
    for (const struct sxt_element *stored = provider->element->first; provider->saves_fields && stored;
         stored = stored->next) {
        if (!sxt_element_is(stored, "storedField"))
            continue;
        SXT_TRY(sxt_xml_variable(
            provider, stored, (const char *[]){"storedFields", stored_name(stored), NULL}, &change.target));
        SXT_TRY(field_or(provider, stored, NULL, &change.value));
        SXT_TRY(sxt_xml_append(provider, transition, change, tail));
    }
    return NULL;
}

struct segment {
    const struct sxt_syntax *parts[SXT_SEGMENT_FIELDS + 2 * MAX_SEGMENT_FIELDS];
    size_t count;
};

static bool has_field(const struct segment *segment, const char *name)
{
    return SXT_ANY(i, (segment->count - SXT_SEGMENT_FIELDS) / 2,
                   sxt_is(segment->parts[SXT_SEGMENT_FIELDS + 2 * i]->value.s.data, name));
}

static struct sxt_error *add_field(struct sxt_provider *provider, const struct sxt_element *field,
                                   const char *name, const struct sxt_syntax *value, struct segment *segment)
{
    if (segment->count == SXT_COUNT(segment->parts))
        return sxt_xml_fail(provider, field, SXT_E_LIMIT, "too many fields, from <%s> on", field->name);
    SXT_TRY(sxt_xml_constant(provider, field, sxt_string(name), &segment->parts[segment->count]));
    segment->parts[segment->count + 1] = value;
    segment->count += 2;
    return NULL;
}

static struct sxt_error *read_only_value(struct sxt_provider *provider, const struct sxt_element *parent,
                                         const struct sxt_syntax **ret)
{
    if (!sxt_element_is(parent->first, "stateValue") || parent->first->next)
        return sxt_xml_fail(provider, parent, SXT_E_USAGE, "expected one <stateValue> in <%s>", parent->name);
    return sxt_xml_modified(provider, parent->first, ret);
}

static struct sxt_error *read_name(struct sxt_provider *provider, const struct sxt_element *type,
                                   const struct sxt_syntax **ret)
{
    const char *name = sxt_element_attribute(type, "segName");
    if (*name)
        return sxt_xml_constant(provider, type, sxt_string(name), ret);
    if (!sxt_element_is(type->first, "segName"))
        return sxt_xml_fail(provider, type, SXT_E_USAGE, "<%s> has no segName", type->name);
    return read_only_value(provider, type->first, ret);
}

static struct sxt_error *read_times(struct sxt_provider *provider, const struct sxt_element *times,
                                    struct segment *segment)
{
    for (const struct sxt_element *time = times->first; time; time = time->next) {
        size_t part = sxt_element_is(time, "begin")      ? SXT_SEGMENT_BEGIN
                      : sxt_element_is(time, "end")      ? SXT_SEGMENT_END
                      : sxt_element_is(time, "duration") ? SXT_SEGMENT_DURATION
                                                         : SXT_SEGMENT_NAME;
        if (part == SXT_SEGMENT_NAME || segment->parts[SXT_SEGMENT_END] != &sxt_xml_unset ||
            segment->parts[SXT_SEGMENT_DURATION] != &sxt_xml_unset)
            return sxt_xml_misplaced(provider, time);
        SXT_TRY(sxt_xml_modified(provider, time, &segment->parts[part]));
    }
    return NULL;
}

static struct sxt_error *read_content(struct sxt_provider *provider, const struct sxt_element *content,
                                      struct segment *segment)
{
    for (const struct sxt_element *field = content->first; field; field = field->next) {
        if (!sxt_element_is(field, "segField"))
            return sxt_xml_misplaced(provider, field);
        const char *name = sxt_element_attribute(field, "name");
        if (!*name || has_field(segment, name))
            return sxt_xml_fail(provider, field, SXT_E_USAGE, "<%s> needs a name of its own", field->name);
        if (segment->count == SXT_SEGMENT_FIELDS + 2 * SXT_MAX_SPAN_FIELDS)
            SXT_TRY(sxt_xml_warn(provider, field, "a span has no room for the fields from \"%s\" on", name));
        const struct sxt_syntax *value = NULL;
        SXT_TRY((field->first ? read_only_value : sxt_xml_modified)(provider, field, &value));
        SXT_TRY(add_field(provider, field, name, value, segment));
    }
    return NULL;
}

// A segment has what the transition that makes it is about to store, too.
static struct sxt_error *add_stored_fields(struct sxt_provider *provider, struct segment *segment)
{
    for (const struct sxt_element *stored = provider->element->first; stored; stored = stored->next) {
        if (!sxt_element_is(stored, "storedField") || has_field(segment, stored_name(stored)))
            continue;
        const struct sxt_syntax *value;
        SXT_TRY(sxt_xml_variable(provider, stored,
                                 (const char *[]){"storedFields", stored_name(stored), NULL}, &value));
        if (provider->saves_fields)
            SXT_TRY(field_or(provider, stored, value, &value));
        SXT_TRY(add_field(provider, stored, stored_name(stored), value, segment));
    }
    return NULL;
}

static struct sxt_error *read_segment(struct sxt_provider *provider, const struct sxt_element *element,
                                      struct sxt_statement ***tail)
{
    struct segment segment = {{NULL, &sxt_xml_unset, &sxt_xml_unset, &sxt_xml_unset}, SXT_SEGMENT_FIELDS};
    for (const struct sxt_element *child = element->first; child; child = child->next) {
        if (sxt_element_is(child, "segType"))
            SXT_TRY(read_name(provider, child, &segment.parts[SXT_SEGMENT_NAME]));
        else if (sxt_element_is(child, "segTime"))
            SXT_TRY(read_times(provider, child, &segment));
        else if (sxt_element_is(child, "segContent"))
            SXT_TRY(read_content(provider, child, &segment));
        else
            return sxt_xml_misplaced(provider, child);
    }
    if (!segment.parts[SXT_SEGMENT_NAME])
        return sxt_xml_fail(provider, element, SXT_E_USAGE, "<%s> has no <segType>", element->name);
    SXT_TRY(add_stored_fields(provider, &segment));
    struct sxt_statement statement = {.verb = SXT_VERB_SEGMENT};
    SXT_TRY(
        sxt_xml_reading(provider, element, SXT_READ_LIST, segment.parts, segment.count, &statement.value));
    provider->machine->makes_segments = true;
    return sxt_xml_append(provider, element, statement, tail);
}

static struct sxt_error *read_action(struct sxt_provider *provider, const struct sxt_element *action,
                                     unsigned depth, struct sxt_statement ***tail)
{
    if (depth == MAX_ACTION_DEPTH)
        return sxt_xml_fail(provider, action, SXT_E_LIMIT, "this <%s> calls itself, or is nested too deeply",
                            action->name);
    for (const struct sxt_element *child = action->first; child; child = child->next) {
        SXT_TRY(sxt_source_spend(provider->source, child->origin, 1));
        if (sxt_element_is(child, "stateChange")) {
            SXT_TRY(sxt_xml_changes(provider, child, *tail));
            while (**tail)
                *tail = &(**tail)->next;
        } else if (sxt_element_is(child, "segment")) {
            SXT_TRY(read_segment(provider, child, tail));
        } else if (sxt_element_is(child, "action")) {
            const struct sxt_element *called = child;
            if (!child->first)
                SXT_TRY(sxt_xml_find_named(provider, child, "action", sxt_element_attribute(child, "id"),
                                           &called));
            SXT_TRY(read_action(provider, called, depth + 1, tail));
        } else if (sxt_element_is(child, "fsmScheduleAction")) {
            SXT_TRY(sxt_xml_warn(provider, child, "<%s> has no effect, as in Trace Compass", child->name));
        } else {
            return sxt_xml_misplaced(provider, child);
        }
    }
    return NULL;
}

struct sxt_error *sxt_xml_actions(struct sxt_provider *provider, const struct sxt_element *user,
                                  struct sxt_statement ***tail)
{
    char *rest = NULL;
    if (user)
        SXT_TRY(sxt_xml_list(provider, user, "action", &rest));
    while (rest && *rest) {
        const struct sxt_element *action;
        SXT_TRY(sxt_xml_find_named(provider, user, "action", strsep(&rest, ":"), &action));
        SXT_TRY(read_action(provider, action, 0, tail));
    }
    return NULL;
}
