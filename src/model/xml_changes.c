#include "model/xml_changes.h"

#include "model/xml_calls.h"

static struct sxt_error *read_verb(struct sxt_provider *provider, const struct sxt_element *value,
                                   struct sxt_statement *change)
{
    enum sxt_verb *ret = &change->verb;
    const char *stack = sxt_element_attribute(value, "stack");
    bool increment;
    SXT_TRY(sxt_xml_flag(provider, value, "update", &change->updates));
    SXT_TRY(sxt_xml_flag(provider, value, "increment", &increment));
    if ((sxt_element_has(value, "type", "delete") && !change->updates) || strcmp(stack, "popAll") == 0)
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
    if (change->updates && *ret >= SXT_VERB_PUSH)
        return sxt_xml_fail(provider, value, SXT_E_USAGE, "%s cannot go with stack", "update");
    return NULL;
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
        SXT_TRY(sxt_xml_modified(provider, rest, &change.time));
        rest = rest->next;
    }
    if (rest)
        return sxt_xml_misplaced(provider, rest);
    SXT_TRY(read_verb(provider, value, &change));
    SXT_TRY(sxt_xml_cast(provider, value, &change.cast));
    if (change.verb == SXT_VERB_ADD && sxt_element_has(value, "value", "") && !value->first) {
        change.value = &one;
    } else if (change.verb <= SXT_VERB_PUSH && !sxt_element_has(value, "mappingGroup", "")) {
        SXT_TRY(sxt_xml_modified(provider, value, &change.value));
        change.cast = SXT_CAST_NONE;
    } else if (change.verb <= SXT_VERB_PUSH) {
        SXT_TRY(sxt_xml_value(provider, value, &change.value));
    }
    change.time = change.updates ? NULL : change.time;
    // A loss ends the scenarios, and that unsets their slots.
    const struct sxt_attr_syntax *path = &change.target->attribute;
    change.survives_loss = provider->machine && SXT_ANY(i, path->count, sxt_xml_is_slot(path->parts[i]));
    SXT_TRY(sxt_xml_find_call(provider, parent, &change));
    SXT_TRY(sxt_xml_take_origin(provider, parent, &change.origin));
    return sxt_xml_keep(provider, change, ret);
}

static struct sxt_error *read_choice(struct sxt_provider *provider, const struct sxt_element *test,
                                     struct sxt_statement **ret)
{
    struct sxt_statement choice = {.verb = SXT_VERB_IF};
    SXT_TRY(sxt_xml_test(provider, test, &choice.value));
    SXT_TRY(sxt_xml_take_origin(provider, test, &choice.origin));
    if (!sxt_element_is(test->next, "then"))
        return sxt_xml_fail(provider, test, SXT_E_USAGE, "<%s> has no <then>", test->name);
    SXT_TRY(sxt_xml_changes(provider, test->next, &choice.then));
    const struct sxt_element *rest = test->next->next;
    if (sxt_element_is(rest, "else")) {
        SXT_TRY(sxt_xml_changes(provider, rest, &choice.otherwise));
        rest = rest->next;
    }
    return rest ? sxt_xml_misplaced(provider, rest) : sxt_xml_keep(provider, choice, ret);
}

struct sxt_error *sxt_xml_changes(struct sxt_provider *provider, const struct sxt_element *parent,
                                  struct sxt_statement **ret)
{
    if (sxt_element_is(parent->first, "if"))
        return read_choice(provider, parent->first, ret);
    if (sxt_element_is(parent->first, "stateAttribute"))
        return read_assignment(provider, parent, ret);
    for (const struct sxt_element *child = parent->first; child; child = child->next) {
        if (!sxt_element_is(child, "stateChange"))
            return sxt_xml_misplaced(provider, child);
        SXT_TRY(sxt_xml_changes(provider, child, ret));
        while (*ret)
            ret = &(*ret)->next;
    }
    return NULL;
}
