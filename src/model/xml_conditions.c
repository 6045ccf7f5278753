// The conditions of Trace Compass's XML.
#include <errno.h>

#include "model/xml_terms.h"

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
        return sxt_xml_field(provider, side, sxt_element_attribute(side, "name"), ret);
    return (sxt_element_is(side, "stateValue") ? sxt_xml_modified : sxt_xml_value)(provider, side, ret);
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

// Compares `left` with an attribute of `test`, in the unit of its parent.
static struct sxt_error *compare_time(struct sxt_provider *provider, const struct sxt_element *test,
                                      const struct sxt_syntax *left, enum sxt_operator op,
                                      const char *attribute, const struct sxt_syntax **ret)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"", 1}, {"ns", 1}, {"us", 1000}, {"ms", 1000000}, {"s", 1000000000}};
    const char *name = sxt_element_attribute(test->parent, "unit"),
               *text = sxt_element_attribute(test, attribute);
    __auto_type unit = SXT_FIND(known, units, SXT_COUNT(units), sxt_is(known->name, name));
    if (!unit)
        return sxt_xml_fail(provider, test->parent, SXT_E_USAGE,
                            "the unit \"%s\" is none of ns, us, ms and s", name);
    char *end;
    errno = 0;
    int64_t time = strtoll(text, &end, 10);
    if (errno || end == text || end[strspn(end, " ")] || __builtin_mul_overflow(time, unit->ns, &time))
        return sxt_xml_fail(provider, test, SXT_E_USAGE, "%s must be a whole number that fits 64 bits in ns",
                            attribute);
    SXT_TRY(sxt_xml_constant(provider, test, sxt_int(time), ret));
    return sxt_xml_operation(provider, test, op, left, *ret, ret);
}

static struct sxt_error *read_range(struct sxt_provider *provider, const struct sxt_element *test,
                                    const struct sxt_syntax **ret)
{
    bool inside = sxt_element_is(test, "in");
    if (!inside && !sxt_element_is(test, "out"))
        return sxt_xml_misplaced(provider, test);
    const struct sxt_syntax *early, *late;
    SXT_TRY(compare_time(provider, test, &sxt_xml_now, SXT_OP_LESS, "begin", &early));
    SXT_TRY(compare_time(provider, test, &sxt_xml_now, SXT_OP_GREATER, "end", &late));
    SXT_TRY(sxt_xml_operation(provider, test, SXT_OP_OR, early, late, ret));
    return inside ? sxt_xml_operation(provider, test, SXT_OP_NOT, *ret, NULL, ret) : NULL;
}

// It is false for a scenario that has not been in the state.
static struct sxt_error *read_elapsed(struct sxt_provider *provider, const struct sxt_element *test,
                                      const struct sxt_syntax **ret)
{
    enum sxt_operator op = sxt_element_is(test, "less")   ? SXT_OP_LESS
                           : sxt_element_is(test, "more") ? SXT_OP_GREATER
                                                          : SXT_OP_EQUAL;
    if (op == SXT_OP_EQUAL && !sxt_element_is(test, "equal"))
        return sxt_xml_misplaced(provider, test);
    static const struct sxt_syntax birth = {SXT_SYNTAX_ATTRIBUTE, .attribute.reading = SXT_READ_BIRTH};
    const char *state = sxt_element_attribute(test, "since");
    if (!*state)
        return sxt_xml_fail(provider, test, SXT_E_USAGE, "the attribute %s is missing", "since");
    const struct sxt_syntax *since, *reached;
    SXT_TRY(sxt_xml_variable(provider, test, (const char *[]){"state", state, "startTime", NULL}, &since));
    if (sxt_is(state, provider->initial))
        SXT_TRY(sxt_xml_first_set(provider, test, since, &birth, &since));
    SXT_TRY(sxt_xml_operation(provider, test, SXT_OP_UNEQUAL, since, &sxt_xml_unset, &reached));
    SXT_TRY(sxt_xml_operation(provider, test, SXT_OP_SUBTRACT, &sxt_xml_now, since, ret));
    SXT_TRY(compare_time(provider, test, *ret, op, "value", ret));
    return sxt_xml_operation(provider, test, SXT_OP_AND, reached, *ret, ret);
}

static struct sxt_error *read_single(struct sxt_provider *provider, const struct sxt_element *condition,
                                     const struct sxt_syntax **ret)
{
    const struct sxt_element *kind = condition->first;
    bool is_range = sxt_element_is(kind, "timerange");
    if (!is_range && !sxt_element_is(kind, "elapsedTime"))
        return read_comparison(provider, condition, ret);
    if (!kind->first)
        return sxt_xml_fail(provider, kind, SXT_E_USAGE, "<%s> is empty", kind->name);
    if (kind->next || kind->first->next)
        return sxt_xml_misplaced(provider, kind->next ?: kind->first->next);
    return (is_range ? read_range : read_elapsed)(provider, kind->first, ret);
}

static struct sxt_error *read_condition(struct sxt_provider *provider, const struct sxt_element *element,
                                        const struct sxt_syntax **ret)
{
    if (sxt_element_is(element, "condition"))
        return read_single(provider, element, ret);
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
