// Reads the state providers of a Trace Compass XML analysis.
#include <strings.h>

#include "model/xml_terms.h"

enum { MAX_MAPPING_ENTRIES = 1000 };

static bool has_value(const struct sxt_element *element, const char *attribute, const char *value)
{
    return strcmp(sxt_element_attribute(element, attribute), value) == 0;
}

static struct sxt_error *read_flag(const struct sxt_provider *provider, const struct sxt_element *element,
                                   const char *attribute, bool *ret)
{
    const char *text = sxt_element_attribute(element, attribute);
    *ret = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (*ret || !*text || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0)
        return NULL;
    return sxt_xml_fail(provider, element, SXT_E_USAGE, "\"%s\" is neither true nor false", text);
}

// Keeps the names of the fields that were read since the last statement, for errors to show.
static struct sxt_error *take_origin(struct sxt_provider *provider, const struct sxt_element *element,
                                     struct sxt_origin *ret)
{
    *ret = element->origin;
    ret->pieced = true;
    ret->text = sxt_arena_string(&provider->source->arena, sxt_text_string(&provider->names));
    provider->names.length = 0;
    return ret->text ? sxt_text_error(&provider->names) : sxt_no_memory();
}

static struct sxt_error *keep(struct sxt_provider *provider, struct sxt_statement statement,
                              struct sxt_statement **ret)
{
    *ret = sxt_arena_copy(&provider->source->arena, &statement, sizeof(statement));
    return *ret ? NULL : sxt_no_memory();
}

static struct sxt_error *read_verb(struct sxt_provider *provider, const struct sxt_element *value,
                                   enum sxt_verb *ret)
{
    const char *stack = sxt_element_attribute(value, "stack");
    bool update, increment;
    SXT_TRY(read_flag(provider, value, "update", &update));
    SXT_TRY(read_flag(provider, value, "increment", &increment));
    if (update)
        return sxt_xml_fail(provider, value, SXT_E_UNSUPPORTED, "%s is not supported", "update=\"true\"");
    if (has_value(value, "type", "delete") || strcmp(stack, "popAll") == 0)
        *ret = SXT_VERB_CLEAR;
    else if (strcmp(stack, "push") == 0 || strcmp(stack, "pop") == 0)
        *ret = strcmp(stack, "push") == 0 ? SXT_VERB_PUSH : SXT_VERB_POP;
    else if (!*stack || strcmp(stack, "peek") == 0 || strcmp(stack, "null") == 0)
        *ret = increment ? SXT_VERB_ADD : SXT_VERB_SET;
    else
        return sxt_xml_fail(provider, value, SXT_E_UNSUPPORTED, "stack=\"%s\" is not supported", stack);
    if (increment && *ret != SXT_VERB_ADD)
        return sxt_xml_fail(provider, value, SXT_E_UNSUPPORTED, "%s is not supported with stack or delete",
                            "increment");
    return NULL;
}

static struct sxt_error *read_cast(struct sxt_provider *provider, const struct sxt_element *value,
                                   enum sxt_cast *ret)
{
    static const char *const spellings[] = {
        [SXT_CAST_NONE] = "",        [SXT_CAST_INT32] = "int",     [SXT_CAST_INT64] = "long",
        [SXT_CAST_FLOAT] = "double", [SXT_CAST_STRING] = "string",
    };
    for (*ret = SXT_CAST_NONE; *ret <= SXT_CAST_STRING; ++*ret) {
        if (has_value(value, "forcedType", spellings[*ret]))
            return NULL;
    }
    return sxt_xml_fail(provider, value, SXT_E_UNSUPPORTED, "forcedType=\"%s\" is not supported",
                        sxt_element_attribute(value, "forcedType"));
}

// A mapping becomes a chain of conditions, and a value that no entry has stays as it is.
static struct sxt_error *map_change(struct sxt_provider *provider, const struct sxt_element *group,
                                    struct sxt_statement change, struct sxt_statement **ret)
{
    size_t count = 0;
    for (const struct sxt_element *entry = group->first; entry; entry = entry->next) {
        if (!sxt_element_is(entry, "entry") || !entry->first || entry->first->next != entry->last)
            return sxt_xml_fail(provider, entry, SXT_E_USAGE, "expected <entry> with two values in <%s>",
                                group->name);
        if (++count > MAX_MAPPING_ENTRIES)
            return sxt_xml_fail(provider, entry, SXT_E_LIMIT, "too many entries in <%s>", group->name);
        struct sxt_statement mapped = change, test = {.verb = SXT_VERB_IF};
        mapped.cast = SXT_CAST_NONE;
        sxt_text_add(&provider->names, change.origin.text);
        SXT_TRY(sxt_xml_value(provider, entry->first, &test.value));
        SXT_TRY(sxt_xml_value(provider, entry->last, &mapped.value));
        SXT_TRY(sxt_xml_operation(provider, entry, SXT_OP_EQUAL, change.value, test.value, &test.value));
        SXT_TRY(sxt_source_spend(provider->source, entry->origin, provider->names.length / 64));
        SXT_TRY(take_origin(provider, entry, &test.origin));
        mapped.origin = test.origin;
        SXT_TRY(keep(provider, mapped, &test.then));
        SXT_TRY(keep(provider, test, ret));
        ret = &(*ret)->otherwise;
    }
    return keep(provider, change, ret);
}

static struct sxt_error *read_assignment(struct sxt_provider *provider, const struct sxt_element *parent,
                                         struct sxt_statement **ret)
{
    static const struct sxt_syntax one = {.value = {.kind = SXT_INT, .i = 1}};
    struct sxt_statement change = {0};
    const struct sxt_element *value = parent->first;
    SXT_TRY(sxt_xml_path(provider, parent, &value, &change.target));
    if (!value)
        return sxt_xml_fail(provider, parent, SXT_E_USAGE, "<%s> has no <stateValue>", parent->name);
    if (!sxt_element_is(value, "stateValue"))
        return sxt_xml_misplaced(provider, value);
    const struct sxt_element *rest = value->next;
    if (sxt_element_is(rest, "futureTime")) {
        SXT_TRY(sxt_xml_time(provider, rest, &change.time));
        rest = rest->next;
    }
    if (rest)
        return sxt_xml_misplaced(provider, rest);
    SXT_TRY(read_verb(provider, value, &change.verb));
    SXT_TRY(read_cast(provider, value, &change.cast));
    if (change.verb == SXT_VERB_ADD && has_value(value, "value", "") && !value->first)
        change.value = &one;
    else if (change.verb <= SXT_VERB_PUSH)
        SXT_TRY(sxt_xml_value(provider, value, &change.value));
    SXT_TRY(take_origin(provider, parent, &change.origin));

    const char *mapping = sxt_element_attribute(value, "mappingGroup");
    if (!*mapping || !change.value)
        return keep(provider, change, ret);
    const struct sxt_element *group;
    SXT_TRY(sxt_xml_find(provider, value, "mappingGroup", mapping, &group));
    return map_change(provider, group, change, ret);
}

static struct sxt_error *read_body(struct sxt_provider *provider, const struct sxt_element *parent,
                                   struct sxt_statement **ret);

static struct sxt_error *read_choice(struct sxt_provider *provider, const struct sxt_element *test,
                                     struct sxt_statement **ret)
{
    struct sxt_statement choice = {.verb = SXT_VERB_IF};
    SXT_TRY(sxt_xml_test(provider, test, &choice.value));
    SXT_TRY(take_origin(provider, test, &choice.origin));
    if (!sxt_element_is(test->next, "then"))
        return sxt_xml_fail(provider, test, SXT_E_USAGE, "<%s> has no <then>", test->name);
    SXT_TRY(read_body(provider, test->next, &choice.then));
    const struct sxt_element *rest = test->next->next;
    if (sxt_element_is(rest, "else")) {
        SXT_TRY(read_body(provider, rest, &choice.otherwise));
        rest = rest->next;
    }
    return rest ? sxt_xml_misplaced(provider, rest) : keep(provider, choice, ret);
}

// What an eventHandler, a stateChange, a then or an else holds.
static struct sxt_error *read_body(struct sxt_provider *provider, const struct sxt_element *parent,
                                   struct sxt_statement **ret)
{
    if (sxt_element_is(parent->first, "if"))
        return read_choice(provider, parent->first, ret);
    if (sxt_element_is(parent->first, "stateAttribute"))
        return read_assignment(provider, parent, ret);
    for (const struct sxt_element *child = parent->first; child; child = child->next) {
        if (!sxt_element_is(child, "stateChange"))
            return sxt_xml_misplaced(provider, child);
        SXT_TRY(read_body(provider, child, ret));
        while (*ret)
            ret = &(*ret)->next;
    }
    return NULL;
}

static struct sxt_error *read_provider(struct sxt_provider *provider)
{
    for (const struct sxt_element *child = provider->element->first; child; child = child->next) {
        if (sxt_element_is(child, "eventHandler")) {
            struct sxt_handler handler = {.pattern = sxt_element_attribute(child, "eventName"),
                                          .origin = child->origin};
            if (!*handler.pattern)
                return sxt_xml_fail(provider, child, SXT_E_USAGE, "<%s> has no eventName", child->name);
            SXT_TRY(read_body(provider, child, &handler.statements));
            SXT_TRY(sxt_source_add_handler(provider->source, handler));
        } else if (!sxt_element_is(child, "head") && !sxt_element_is(child, "definedValue") &&
                   !sxt_element_is(child, "location") && !sxt_element_is(child, "mappingGroup")) {
            return sxt_xml_misplaced(provider, child);
        }
    }
    return NULL;
}

static struct sxt_error *read_part(struct sxt_source *source, const struct sxt_element *element)
{
    struct sxt_provider provider = {.source = source, .element = element};
    if (sxt_element_is(element, "stateProvider")) {
        struct sxt_error *err = read_provider(&provider);
        sxt_text_deinit(&provider.names);
        return err;
    }
    return sxt_source_warn(source, sxt_xml_fail(&provider, element, SXT_E_UNSUPPORTED,
                                                "<%s> is not supported: only <stateProvider> is read",
                                                element->name));
}

struct sxt_error *sxt_source_read_xml(struct sxt_source *source)
{
    const struct sxt_element *root;
    SXT_TRY(sxt_xml_parse(source, &root));
    for (const struct sxt_element *part = sxt_element_is(root, "tmfxml") ? root->first : root; part;
         part = part->next)
        SXT_TRY(read_part(source, part));
    if (source->handlers.count)
        return NULL;
    if (source->warnings.count)
        return SXT_TAKE(source->warnings.items[source->warnings.count - 1]);
    return sxt_source_locate(source, (struct sxt_origin){.line = 1, .column = 1},
                             sxt_fail(SXT_E_USAGE, "no <stateProvider> here has an <eventHandler>"));
}
