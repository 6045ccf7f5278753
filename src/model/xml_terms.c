#include "model/xml_terms.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/names.h"
#include "base/odd_character.h"

// Trace Compass's null is our unset.
static const struct sxt_syntax unset = {.kind = SXT_SYNTAX_ATTRIBUTE};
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
    char format[64];
    snprintf(format, sizeof(format), "no <%s> is named \"%%s\"", kind);
    struct sxt_error *err = sxt_xml_fail(provider, user, SXT_E_USAGE, format, id);
    return err->hint ? err : sxt_error_suggest(err, &nearest, "");
}

static struct sxt_error *add_node(struct sxt_provider *provider, const struct sxt_element *element,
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
    return add_node(provider, element, node, ret);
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
    static const struct {
        const char *name;
        struct sxt_syntax node;
    } aspects[] = {
        {"cpu", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_CPU}},
        {"timestamp", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TIME}},
        {"hostId", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_HOST}},
        {"tid", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TID}},
        {"pid", {.kind = SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_PID}},
    };
    __auto_type found = SXT_FIND(aspect, aspects, SXT_COUNT(aspects), strcasecmp(name, aspect->name) == 0);
    return found ? &found->node : &unset;
}

// Trace Compass keeps the underscore that LTTng puts before a context's name: `context._vtid`.
static struct sxt_error *read_field(struct sxt_provider *provider, const struct sxt_element *element,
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
    return node.path.steps ? add_node(provider, element, node, ret) : sxt_no_memory();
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
    return add_node(provider, element, (struct sxt_syntax){.value = value}, ret);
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
        return add_node(provider, element, (struct sxt_syntax){.value = sxt_string(text)}, ret);
    if (strcmp(type, "eventField") == 0)
        return read_field(provider, element, text, ret);
    if (strcmp(type, "eventName") == 0)
        return add_node(provider, element, event_name, ret);
    if (strcmp(type, "query") != 0)
        return sxt_xml_fail(provider, element, SXT_E_UNSUPPORTED, "the type \"%s\" is not supported here",
                            type);
    return read_query(provider, element, ret);
}

static struct sxt_error *read_value(struct sxt_provider *provider, const struct sxt_element *element,
                                    const struct sxt_syntax **ret)
{
    if (element->first && strcmp(sxt_element_attribute(element, "stack"), "peek") == 0)
        return read_query(provider, element, ret);
    const char *type = sxt_element_attribute(element, "type"), *text;
    if (strcmp(type, "null") == 0 || strcmp(type, "delete") == 0)
        return add_node(provider, element, unset, ret);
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

struct sxt_error *sxt_xml_time(struct sxt_provider *provider, const struct sxt_element *element,
                               const struct sxt_syntax **ret)
{
    if (*sxt_element_attribute(element, "mappingGroup"))
        return sxt_xml_fail(provider, element, SXT_E_UNSUPPORTED, "%s is not supported in <futureTime>",
                            "mappingGroup");
    bool script = strcmp(sxt_element_attribute(element, "type"), "script") == 0;
    return (script ? sxt_xml_script : read_value)(provider, element, ret);
}

struct parts {
    const struct sxt_syntax *items[SXT_MAX_ATTR_DEPTH];
    size_t count;
};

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
        } else if (parts->count == SXT_COUNT(parts->items)) {
            return sxt_xml_fail(provider, *at, SXT_E_LIMIT, "the path in <%s> has too many levels",
                                parent->name);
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
    struct parts parts = {0};
    SXT_TRY(add_parts(provider, parent, at, &parts));
    struct sxt_syntax node = {.kind = SXT_SYNTAX_ATTRIBUTE};
    node.attribute = (struct sxt_attr_syntax){
        sxt_arena_copy(&provider->source->arena, parts.items, parts.count * sizeof(*parts.items)),
        parts.count};
    return node.attribute.parts ? add_node(provider, parent, node, ret) : sxt_no_memory();
}

// One side of a condition, at *at, which moves past it.
static struct sxt_error *read_side(struct sxt_provider *provider, const struct sxt_element *condition,
                                   const struct sxt_element **at, const struct sxt_syntax **ret)
{
    const struct sxt_element *side = *at;
    if (!side)
        return sxt_xml_fail(provider, condition, SXT_E_USAGE, "<%s> needs two things to compare",
                            condition->name);
    if (sxt_element_is(side, "stateAttribute"))
        return sxt_xml_path(provider, condition, at, ret);
    *at = side->next;
    if (sxt_element_is(side, "field"))
        return read_field(provider, side, sxt_element_attribute(side, "name"), ret);
    const char *modifier = *sxt_element_attribute(side, "mappingGroup") ? "mappingGroup" : NULL;
    if (strcmp(sxt_element_attribute(side, "forcedType"), "string") == 0)
        modifier = "forcedType=\"string\"";
    if (modifier)
        return sxt_xml_fail(provider, side, SXT_E_UNSUPPORTED, "%s is not supported in a condition",
                            modifier);
    return sxt_xml_value(provider, side, ret);
}

static struct sxt_error *read_comparison(struct sxt_provider *provider, const struct sxt_element *condition,
                                         const struct sxt_syntax **ret)
{
    static const char *const spellings[] = {
        [SXT_OP_EQUAL] = "eq",   [SXT_OP_UNEQUAL] = "ne", [SXT_OP_LESS] = "lt",
        [SXT_OP_AT_MOST] = "le", [SXT_OP_GREATER] = "gt", [SXT_OP_AT_LEAST] = "ge",
    };
    const char *typed = sxt_element_attribute(condition, "operator");
    enum sxt_operator op = SXT_OP_EQUAL;
    while (*typed && strcmp(typed, spellings[op]) != 0) {
        if (++op > SXT_OP_AT_LEAST)
            return sxt_xml_fail(provider, condition, SXT_E_USAGE,
                                "the operator \"%s\" is none of eq, ne, lt, le, gt and ge", typed);
    }
    const struct sxt_element *child = condition->first;
    const struct sxt_syntax *left, *right;
    SXT_TRY(read_side(provider, condition, &child, &left));
    SXT_TRY(read_side(provider, condition, &child, &right));
    return child ? sxt_xml_misplaced(provider, child)
                 : sxt_xml_operation(provider, condition, op, left, right, ret);
}

static struct sxt_error *read_condition(struct sxt_provider *provider, const struct sxt_element *element,
                                        const struct sxt_syntax **ret)
{
    if (sxt_element_is(element, "condition"))
        return read_comparison(provider, element, ret);
    if (sxt_element_is(element, "not")) {
        SXT_TRY(sxt_xml_test(provider, element, ret));
        return sxt_xml_operation(provider, element, SXT_OP_NOT, *ret, NULL, ret);
    }
    enum sxt_operator op = sxt_element_is(element, "and") ? SXT_OP_AND : SXT_OP_OR;
    if (op == SXT_OP_OR && !sxt_element_is(element, "or"))
        return sxt_xml_misplaced(provider, element);
    if (!element->first)
        return sxt_xml_test(provider, element, ret);
    SXT_TRY(read_condition(provider, element->first, ret));
    for (const struct sxt_element *child = element->first->next; child; child = child->next) {
        const struct sxt_syntax *right;
        SXT_TRY(read_condition(provider, child, &right));
        SXT_TRY(sxt_xml_operation(provider, element, op, *ret, right, ret));
    }
    return NULL;
}

struct sxt_error *sxt_xml_test(struct sxt_provider *provider, const struct sxt_element *parent,
                               const struct sxt_syntax **ret)
{
    if (!parent->first)
        return sxt_xml_fail(provider, parent, SXT_E_USAGE, "<%s> has no condition", parent->name);
    if (parent->first->next)
        return sxt_xml_misplaced(provider, parent->first->next);
    return read_condition(provider, parent->first, ret);
}
