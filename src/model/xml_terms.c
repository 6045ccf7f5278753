#include "model/xml_terms.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/names.h"
#include "base/odd_character.h"

enum { MAX_MAPPING_ENTRIES = 1000 };

const struct sxt_syntax sxt_xml_unset = {.kind = SXT_SYNTAX_ATTRIBUTE};
const struct sxt_syntax sxt_xml_now = {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TIME};
static const struct sxt_syntax event_name = {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_NAME};

struct sxt_error *sxt_xml_fail(const struct sxt_provider *provider, const struct sxt_element *element,
                               enum sxt_code code, const char *format, const char *detail)
{
    SXT_AUTO(sxt_text) struct sxt_text shown = {0};
    sxt_printable(&shown, sxt_str(detail));
    return sxt_source_locate(
        provider->source, element->origin,
        sxt_blame_paste(sxt_fail(code, format, sxt_text_string(&shown)), sxt_str(detail)));
}

struct sxt_error *sxt_xml_misplaced(const struct sxt_provider *provider, const struct sxt_element *element)
{
    return sxt_xml_fail(provider, element, SXT_E_UNSUPPORTED, "<%s> is not supported here", element->name);
}

struct sxt_error *sxt_xml_warn(const struct sxt_provider *provider, const struct sxt_element *element,
                               const char *format, const char *detail)
{
    struct sxt_error *warning = sxt_xml_fail(provider, element, SXT_E_UNSUPPORTED, format, detail);
    return warning->code == SXT_E_NO_MEMORY ? warning : sxt_source_warn(provider->source, warning);
}

struct sxt_error *sxt_xml_unnamed(const struct sxt_provider *provider, const struct sxt_element *user,
                                  const char *kind, struct sxt_suggestions *nearest)
{
    char format[64];
    snprintf(format, sizeof(format), "no <%s> is named \"%%s\"", kind);
    struct sxt_error *err = sxt_xml_fail(provider, user, SXT_E_USAGE, format, nearest->typed);
    return err->hint ? err : sxt_error_suggest(err, nearest, "");
}

struct sxt_error *sxt_xml_flag(const struct sxt_provider *provider, const struct sxt_element *element,
                               const char *attribute, bool *ret)
{
    const char *text = sxt_element_attribute(element, attribute);
    *ret = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (*ret || !*text || strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0)
        return NULL;
    return sxt_xml_fail(provider, element, SXT_E_USAGE, "\"%s\" is neither true nor false", text);
}

struct sxt_error *sxt_xml_list(struct sxt_provider *provider, const struct sxt_element *element,
                               const char *attribute, char **ret)
{
    const char *text = sxt_element_attribute(element, attribute);
    SXT_TRY(sxt_source_spend(provider->source, element->origin, strlen(text) / 64));
    *ret = sxt_arena_string(&provider->source->arena, text);
    return *ret ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_xml_take_origin(struct sxt_provider *provider, const struct sxt_element *element,
                                      struct sxt_origin *ret)
{
    *ret = element->origin;
    ret->pieced = true;
    ret->text = sxt_arena_string(&provider->source->arena, sxt_text_string(&provider->names));
    provider->names.length = 0;
    return ret->text ? sxt_text_error(&provider->names) : sxt_no_memory();
}

struct sxt_error *sxt_xml_keep(struct sxt_provider *provider, struct sxt_statement statement,
                               struct sxt_statement **ret)
{
    *ret = sxt_arena_copy(&provider->source->arena, &statement, sizeof(statement));
    return *ret ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_xml_find(struct sxt_provider *provider, const struct sxt_element *user,
                               const char *kind, const char *id, const struct sxt_element **ret)
{
    const char *key = strcmp(kind, "definedValue") == 0 ? "name" : "id";
    for (*ret = provider->element->first; *ret; *ret = (*ret)->next) {
        if (sxt_element_is(*ret, kind) && strcmp(sxt_element_attribute(*ret, key), id) == 0)
            return NULL;
    }
    struct sxt_suggestions nearest = {.typed = id};
    for (const struct sxt_element *child = provider->element->first; child; child = child->next) {
        if (sxt_element_is(child, kind))
            sxt_suggestions_offer(&nearest, sxt_element_attribute(child, key));
    }
    return sxt_xml_unnamed(provider, user, kind, &nearest);
}

struct sxt_error *sxt_xml_node(struct sxt_provider *provider, const struct sxt_element *element,
                               struct sxt_syntax node, const struct sxt_syntax **ret)
{
    SXT_TRY(sxt_source_spend(provider->source, element->origin, 1));
    if (node.height > SXT_MAX_EXPR_HEIGHT)
        return sxt_xml_fail(provider, element, SXT_E_LIMIT, "too many conditions in <%s>", element->name);
    *ret = sxt_arena_copy(&provider->source->arena, &node, sizeof(node));
    return *ret ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_xml_operation(struct sxt_provider *provider, const struct sxt_element *element,
                                    enum sxt_operator op, const struct sxt_syntax *left,
                                    const struct sxt_syntax *right, const struct sxt_syntax **ret)
{
    struct sxt_syntax node = {
        .kind = right ? SXT_SYNTAX_BINARY : SXT_SYNTAX_UNARY, .op = op, .left = left, .right = right};
    node.height = 1 + SXT_MAX(left->height, right ? right->height : 0);
    return sxt_xml_node(provider, element, node, ret);
}

struct sxt_error *sxt_xml_constant(struct sxt_provider *provider, const struct sxt_element *element,
                                   struct sxt_value value, const struct sxt_syntax **ret)
{
    return sxt_xml_node(provider, element, (struct sxt_syntax){.value = value}, ret);
}

struct sxt_error *sxt_xml_reading(struct sxt_provider *provider, const struct sxt_element *element,
                                  enum sxt_reading reading, const struct sxt_syntax *const *parts,
                                  size_t count, const struct sxt_syntax **ret)
{
    struct sxt_syntax node = {.kind = SXT_SYNTAX_ATTRIBUTE};
    node.attribute = (struct sxt_attr_syntax){
        sxt_arena_copy(&provider->source->arena, parts, count * sizeof(*parts)), count, reading};
    return node.attribute.parts ? sxt_xml_node(provider, element, node, ret) : sxt_no_memory();
}

struct sxt_error *sxt_xml_first_set(struct sxt_provider *provider, const struct sxt_element *element,
                                    const struct sxt_syntax *first, const struct sxt_syntax *second,
                                    const struct sxt_syntax **ret)
{
    const struct sxt_syntax *parts[] = {NULL, first, second};
    SXT_TRY(sxt_xml_operation(provider, element, SXT_OP_UNEQUAL, first, &sxt_xml_unset, parts));
    return sxt_xml_reading(provider, element, SXT_READ_CHOICE, parts, SXT_COUNT(parts), ret);
}

// The attribute `value`, in which $NAME stands for a definedValue.
static struct sxt_error *value_text(struct sxt_provider *provider, const struct sxt_element *element,
                                    const char **ret)
{
    *ret = sxt_element_attribute(element, "value");
    if (**ret != '$')
        return NULL;
    const struct sxt_element *definition;
    SXT_TRY(sxt_xml_find(provider, element, "definedValue", *ret + 1, &definition));
    *ret = sxt_element_attribute(definition, "value");
    return NULL;
}

// What a name means in an event that has no such field.
static const struct sxt_syntax *substitute_for(const char *name)
{
    static const struct sxt_syntax pid = {SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_PID},
                                   tid = {SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TID};
    static const struct sxt_syntax *const ids[] = {&pid, &tid};
    static const struct {
        const char *name;
        struct sxt_syntax node;
    } aspects[] = {
        {"cpu", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_CPU}},
        {"timestamp", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TIME}},
        {"hostId", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_HOST}},
        {"tid", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TID}},
        {"pid", {.kind = SXT_SYNTAX_ATTRIBUTE, .attribute = {ids, SXT_COUNT(ids), SXT_READ_PID}}},
    };
    __auto_type found = SXT_FIND(aspect, aspects, SXT_COUNT(aspects), strcasecmp(name, aspect->name) == 0);
    return found ? &found->node : &sxt_xml_unset;
}

// Trace Compass keeps the underscore that LTTng puts before a context's name: `context._vtid`.
struct sxt_error *sxt_xml_field(struct sxt_provider *provider, const struct sxt_element *element,
                                const char *name, const struct sxt_syntax **ret)
{
    struct sxt_arena *arena = &provider->source->arena;
    if (provider->names.length)
        sxt_text_add(&provider->names, ", ");
    struct sxt_syntax node = {.kind = SXT_SYNTAX_FIELD, .begin = provider->names.length};
    SXT_TRY(sxt_source_spend(provider->source, element->origin, strlen(name) / 64));
    sxt_printable(&provider->names, sxt_str(name));
    node.end = provider->names.length;
    node.path = (struct sxt_field_path){.context_only = strncmp(name, "context.", 8) == 0,
                                        .otherwise = substitute_for(name)};
    char *rest = SXT_TRY_ALLOC(sxt_arena_string(arena, node.path.context_only ? name + 8 : name));
    struct sxt_path_step steps[SXT_MAX_DEPTH];
    while (rest && node.path.count < SXT_COUNT(steps))
        steps[node.path.count++] = (struct sxt_path_step){.name = strsep(&rest, ".")};
    if (node.path.count == 1 && *steps->name == '_')
        node.path.alias = steps->name + 1;
    node.path.steps = sxt_arena_copy(arena, steps, node.path.count * sizeof(*steps));
    return node.path.steps ? sxt_xml_node(provider, element, node, ret) : sxt_no_memory();
}

static struct sxt_error *read_number(struct sxt_provider *provider, const struct sxt_element *element,
                                     const char *text, bool real, const struct sxt_syntax **ret)
{
    char *end;
    errno = 0;
    struct sxt_value value = real ? sxt_float(sxt_parse_double(text, &end))
                                  : sxt_int(strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10));
    if (errno || end == text || end[strspn(end, " ")])
        return sxt_xml_fail(provider, element, SXT_E_USAGE, "\"%s\" is not a number of this type", text);
    return sxt_xml_node(provider, element, (struct sxt_syntax){.value = value}, ret);
}

static struct sxt_error *read_query(struct sxt_provider *provider, const struct sxt_element *element,
                                    const struct sxt_syntax **ret)
{
    const struct sxt_element *child = element->first;
    SXT_TRY(sxt_xml_path(provider, element, &child, ret));
    return child ? sxt_xml_misplaced(provider, child) : NULL;
}

// What a stateAttribute and a stateValue have in common. `literal` is the type of plain text.
static struct sxt_error *read_operand(struct sxt_provider *provider, const struct sxt_element *element,
                                      const char *literal, const struct sxt_syntax **ret)
{
    const char *type = sxt_element_attribute(element, "type"), *text;
    SXT_TRY(value_text(provider, element, &text));
    if (strcmp(type, literal) == 0)
        return sxt_xml_constant(provider, element, sxt_string(text), ret);
    if (strcmp(type, "eventField") == 0)
        return sxt_xml_field(provider, element, text, ret);
    if (strcmp(type, "eventName") == 0)
        return sxt_xml_node(provider, element, event_name, ret);
    if (strcmp(type, "query") != 0)
        return sxt_xml_fail(provider, element, SXT_E_UNSUPPORTED, "the type \"%s\" is not supported here",
                            type);
    return read_query(provider, element, ret);
}

static struct sxt_error *read_value(struct sxt_provider *provider, const struct sxt_element *element,
                                    const struct sxt_syntax **ret)
{
    if (element->first && strcmp(sxt_element_attribute(element, "stack"), "peek") == 0) {
        const struct sxt_syntax *path = &sxt_xml_unset;
        SXT_TRY(read_query(provider, element, &path));
        return sxt_xml_reading(provider, element, SXT_READ_TOP, path->attribute.parts, path->attribute.count,
                               ret);
    }
    const char *type = sxt_element_attribute(element, "type"), *text;
    if (strcmp(type, "null") == 0 || strcmp(type, "delete") == 0)
        return sxt_xml_node(provider, element, sxt_xml_unset, ret);
    if (strcmp(type, "script") == 0)
        return sxt_xml_script(provider, element, ret);
    bool real = strcmp(type, "double") == 0;
    if (!real && strcmp(type, "int") != 0 && strcmp(type, "long") != 0)
        return read_operand(provider, element, "string", ret);
    SXT_TRY(value_text(provider, element, &text));
    return read_number(provider, element, text, real, ret);
}

struct sxt_error *sxt_xml_value(struct sxt_provider *provider, const struct sxt_element *element,
                                const struct sxt_syntax **ret)
{
    return sxt_element_is(element, "stateValue") ? read_value(provider, element, ret)
                                                 : sxt_xml_misplaced(provider, element);
}

struct sxt_error *sxt_xml_cast(struct sxt_provider *provider, const struct sxt_element *value,
                               enum sxt_cast *ret)
{
    static const char *const spellings[] = {
        [SXT_CAST_NONE] = "",        [SXT_CAST_INT32] = "int",     [SXT_CAST_INT64] = "long",
        [SXT_CAST_FLOAT] = "double", [SXT_CAST_STRING] = "string",
    };
    for (*ret = SXT_CAST_NONE; *ret <= SXT_CAST_STRING; ++*ret) {
        if (sxt_element_has(value, "forcedType", spellings[*ret]))
            return NULL;
    }
    return sxt_xml_fail(provider, value, SXT_E_UNSUPPORTED, "forcedType=\"%s\" is not supported",
                        sxt_element_attribute(value, "forcedType"));
}

// `plain` is what the entries are compared with, and is `size` pieces. *value is kept if none has it.
static struct sxt_error *map_value(struct sxt_provider *provider, const struct sxt_element *group,
                                   const struct sxt_syntax *plain, size_t size,
                                   const struct sxt_syntax **value)
{
    SXT_AUTO_ARRAY(const struct sxt_syntax *) parts = {0};
    for (const struct sxt_element *entry = group->first; entry; entry = entry->next) {
        if (!sxt_element_is(entry, "entry") || !entry->first || entry->first->next != entry->last)
            return sxt_xml_fail(provider, entry, SXT_E_USAGE, "expected <entry> with two values in <%s>",
                                group->name);
        if (parts.count / 2 == MAX_MAPPING_ENTRIES)
            return sxt_xml_fail(provider, entry, SXT_E_LIMIT, "too many entries in <%s>", group->name);
        const struct sxt_syntax *key = NULL, *mapped = NULL;
        SXT_TRY(sxt_source_spend(provider->source, entry->origin, size));
        SXT_TRY(sxt_xml_value(provider, entry->first, &key));
        SXT_TRY(sxt_xml_value(provider, entry->last, &mapped));
        SXT_TRY(sxt_xml_operation(provider, entry, SXT_OP_EQUAL, plain, key, &key));
        SXT_TRY(SXT_PUSH(&parts, key));
        SXT_TRY(SXT_PUSH(&parts, mapped));
    }
    SXT_TRY(SXT_PUSH(&parts, *value));
    return sxt_xml_reading(provider, group, SXT_READ_CHOICE, parts.items, parts.count, value);
}

struct sxt_error *sxt_xml_modified(struct sxt_provider *provider, const struct sxt_element *element,
                                   const struct sxt_syntax **ret)
{
    bool is_time = !sxt_element_is(element, "stateValue") && !sxt_element_is(element, "segField");
    size_t before = provider->source->pieces;
    const struct sxt_syntax *parts[2] = {0};
    SXT_TRY(read_value(provider, element, &parts[0]));
    size_t size = provider->source->pieces - before;
    *ret = parts[0];
    enum sxt_cast cast;
    SXT_TRY(sxt_xml_cast(provider, element, &cast));
    if (cast != SXT_CAST_NONE && !is_time) {
        SXT_TRY(sxt_xml_constant(provider, element, sxt_int(cast), &parts[1]));
        SXT_TRY(sxt_xml_reading(provider, element, SXT_READ_CAST, parts, SXT_COUNT(parts), ret));
    }
    const char *mapping = sxt_element_attribute(element, "mappingGroup");
    if (!*mapping)
        return NULL;
    const struct sxt_element *group;
    SXT_TRY(sxt_xml_find(provider, element, "mappingGroup", mapping, &group));
    return map_value(provider, group, parts[0], size, ret);
}

struct parts {
    const struct sxt_syntax *items[SXT_MAX_ATTR_DEPTH];
    size_t count;
    size_t pieces; // The source's, before the first.
};

// The node repeats the levels so far, so they count again.
static struct sxt_error *add_slot(struct sxt_provider *provider, const struct sxt_element *element,
                                  struct parts *parts)
{
    SXT_TRY(sxt_source_spend(provider->source, element->origin, provider->source->pieces - parts->pieces));
    size_t count = parts->count++;
    return sxt_xml_reading(provider, element, SXT_READ_SLOT, parts->items, count, &parts->items[count]);
}

bool sxt_xml_is_slot(const struct sxt_syntax *level)
{
    return level->kind == SXT_SYNTAX_ATTRIBUTE && level->attribute.reading == SXT_READ_SLOT;
}

static struct sxt_error *start_at_scenario(struct sxt_provider *provider, const struct sxt_element *element,
                                           struct parts *parts)
{
    *parts = (struct parts){.count = 2, .pieces = provider->source->pieces};
    SXT_TRY(sxt_xml_constant(provider, element, sxt_string("scenarios"), &parts->items[0]));
    SXT_TRY(sxt_xml_constant(provider, element, sxt_string(provider->scenario), &parts->items[1]));
    return add_slot(provider, element, parts);
}

struct sxt_error *sxt_xml_variable(struct sxt_provider *provider, const struct sxt_element *element,
                                   const char *const *names, const struct sxt_syntax **ret)
{
    struct parts parts;
    SXT_TRY(start_at_scenario(provider, element, &parts));
    for (; *names; names++)
        SXT_TRY(sxt_xml_constant(provider, element, sxt_string(*names), &parts.items[parts.count++]));
    return sxt_xml_reading(provider, element, SXT_READ_PATH, parts.items, parts.count, ret);
}

const char *sxt_xml_variable_name(const struct sxt_syntax *node)
{
    if (node->kind != SXT_SYNTAX_ATTRIBUTE || node->attribute.reading != SXT_READ_PATH ||
        node->attribute.count != 4)
        return NULL;
    const struct sxt_syntax *const *parts = node->attribute.parts;
    bool named = sxt_xml_is_slot(parts[2]) && !SXT_ANY(i, 4, i != 2 && parts[i]->kind != SXT_SYNTAX_CONSTANT);
    return named && sxt_is(parts[0]->value.s.data, "scenarios") ? parts[3]->value.s.data : NULL;
}

static struct sxt_error *add_parts(struct sxt_provider *provider, const struct sxt_element *parent,
                                   const struct sxt_element **at, struct parts *parts)
{
    if (!sxt_element_is(*at, "stateAttribute"))
        return sxt_xml_fail(provider, *at ? *at : parent, SXT_E_USAGE, "expected <stateAttribute> in <%s>",
                            parent->name);
    if (++provider->depth > SXT_MAX_ATTR_DEPTH)
        return sxt_xml_fail(provider, parent, SXT_E_LIMIT, "this <%s> holds itself, or is nested too deeply",
                            parent->name);
    for (; sxt_element_is(*at, "stateAttribute"); *at = (*at)->next) {
        if (strcmp(sxt_element_attribute(*at, "type"), "location") == 0) {
            const struct sxt_element *location;
            SXT_TRY(sxt_xml_find(provider, *at, "location", sxt_element_attribute(*at, "value"), &location));
            const struct sxt_element *child = location->first;
            SXT_TRY(add_parts(provider, location, &child, parts));
            if (child)
                return sxt_xml_misplaced(provider, child);
        } else if (sxt_element_has(*at, "type", "constant") &&
                   sxt_element_has(*at, "value", "#CurrentScenario")) {
            if (parts->count)
                return sxt_xml_fail(provider, *at, SXT_E_USAGE, "%s must start its path", "#CurrentScenario");
            SXT_TRY(start_at_scenario(provider, *at, parts));
        } else if (parts->count == SXT_COUNT(parts->items)) {
            return sxt_xml_fail(provider, *at, SXT_E_LIMIT, "the path in <%s> has too many levels",
                                parent->name);
        } else if (sxt_element_has(*at, "type", "pool")) {
            SXT_TRY(add_slot(provider, *at, parts));
        } else {
            SXT_TRY(read_operand(provider, *at, "constant", &parts->items[parts->count++]));
        }
    }
    provider->depth--;
    return NULL;
}

struct sxt_error *sxt_xml_path(struct sxt_provider *provider, const struct sxt_element *parent,
                               const struct sxt_element **at, const struct sxt_syntax **ret)
{
    struct parts parts = {.pieces = provider->source->pieces};
    SXT_TRY(add_parts(provider, parent, at, &parts));
    return sxt_xml_reading(provider, parent, SXT_READ_PATH, parts.items, parts.count, ret);
}
