#include "model/xml_calls.h"

static const struct sxt_syntax own_tid = {SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TID},
                               own_comm = {SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_COMM};

// The paths of a group's levels, end to end, and then "CallStack".
struct stack_path {
    const char *names[SXT_MAX_ATTR_DEPTH + 1];
    size_t count;
    size_t thread_depth; // How many names lead to the attribute that <thread> points at; or 0.
    bool by_value;       // The thread is that attribute's value, and not its name.
};

static struct sxt_error *read_group(struct sxt_provider *provider, const struct sxt_element *group,
                                    struct stack_path *ret)
{
    size_t ends[SXT_MAX_ATTR_DEPTH], levels = 0;
    const struct sxt_element *thread = NULL;
    *ret = (struct stack_path){0};
    for (const struct sxt_element *child = group->first; child; child = child->next) {
        SXT_TRY(sxt_source_spend(provider->source, child->origin, 1));
        thread = sxt_element_is(child, "thread") ? child : thread;
        if (child == thread || sxt_element_is(child, "host"))
            continue;
        if (!sxt_element_is(child, "level"))
            return sxt_xml_misplaced(provider, child);
        char *rest;
        SXT_TRY(sxt_xml_list(provider, child, "path", &rest));
        do {
            if (!*rest || ret->count == SXT_MAX_ATTR_DEPTH)
                return sxt_xml_fail(provider, child, SXT_E_USAGE, "the path of <%s> is empty or too long",
                                    child->name);
            ret->names[ret->count++] = strsep(&rest, "/");
        } while (rest && *rest);
        ends[levels++] = ret->count;
    }
    if (!levels)
        return sxt_xml_fail(provider, group, SXT_E_USAGE, "<%s> has no <level>", group->name);
    ret->names[ret->count++] = "CallStack";
    if (!thread || !sxt_element_has(thread, "cpu", "") || sxt_element_has(thread, "level", ""))
        return NULL;
    char *end;
    const char *text = sxt_element_attribute(thread, "level");
    unsigned long level = strtoul(text, &end, 10);
    if (*end)
        return sxt_xml_fail(provider, thread, SXT_E_USAGE, "the level \"%s\" is not a number", text);
    ret->thread_depth = level < levels ? ends[level] : 0; // Trace Compass lets that pass too.
    ret->by_value = sxt_element_has(thread, "type", "value");
    return NULL;
}

struct sxt_error *sxt_xml_check_group(struct sxt_provider *provider, const struct sxt_element *group)
{
    return read_group(provider, group, &(struct stack_path){0});
}

// *ret is NULL if no event can make the path fit.
static struct sxt_error *fit(struct sxt_provider *provider, const struct sxt_element *element,
                             const struct stack_path *stack, const struct sxt_syntax *const *parts,
                             const struct sxt_syntax **ret)
{
    SXT_TRY(sxt_xml_constant(provider, element, sxt_bool(true), ret));
    for (size_t i = 0; *ret && i < stack->count; i++) {
        const struct sxt_syntax *same;
        if (sxt_is(stack->names[i], "*"))
            continue;
        if (parts[i]->kind == SXT_SYNTAX_CONSTANT) {
            *ret = sxt_str_equal(parts[i]->value.s, sxt_str(stack->names[i])) ? *ret : NULL;
            continue;
        }
        SXT_TRY(sxt_xml_constant(provider, element, sxt_string(stack->names[i]), &same));
        SXT_TRY(sxt_xml_operation(provider, element, SXT_OP_EQUAL, parts[i], same, &same));
        SXT_TRY(sxt_xml_operation(provider, element, SXT_OP_AND, *ret, same, ret));
    }
    return NULL;
}

static bool names_thread(const struct sxt_syntax *level)
{
    const char *name = level->kind == SXT_SYNTAX_FIELD ? level->path.steps[level->path.count - 1].name : "";
    name = sxt_xml_variable_name(level) ?: name;
    return strcasestr(name, "tid") || strcasestr(name, "thread");
}

static struct sxt_error *make_call(struct sxt_provider *provider, const struct sxt_element *element,
                                   const struct stack_path *stack, struct sxt_statement *change)
{
    const struct sxt_syntax *const *parts = change->target->attribute.parts, *last = parts[stack->count - 2];
    const struct sxt_syntax *list[SXT_CALL_PARTS] = {[SXT_CALL_COMM] = &own_comm,
                                                     &own_tid,
                                                     &sxt_xml_unset,
                                                     names_thread(last) ? last : &sxt_xml_unset,
                                                     &own_tid,
                                                     last};
    SXT_TRY(fit(provider, element, stack, parts, &list[SXT_CALL_FITS]));
    if (!list[SXT_CALL_FITS])
        return NULL;
    if (stack->by_value)
        SXT_TRY(sxt_xml_reading(provider, element, SXT_READ_PATH, parts, stack->thread_depth,
                                &list[SXT_CALL_HOLDER]));
    else if (stack->thread_depth)
        list[SXT_CALL_THREADS] = parts[stack->thread_depth - 1];
    return sxt_xml_reading(provider, element, SXT_READ_LIST, list, SXT_CALL_PARTS, &change->call);
}

// Trace Compass keeps a stack's depths as its children, which a model may also set one by one.
struct sxt_error *sxt_xml_find_call(struct sxt_provider *provider, const struct sxt_element *element,
                                    struct sxt_statement *change)
{
    bool sets = change->verb == SXT_VERB_SET && !change->updates;
    if (!sxt_element_is(provider->element->parent, "callstack") ||
        (!sets && change->verb != SXT_VERB_PUSH && change->verb != SXT_VERB_POP))
        return NULL;
    for (const struct sxt_element *group = provider->element->parent->first; group && !change->call;
         group = group->next) {
        struct stack_path stack;
        if (!sxt_element_is(group, "callstackGroup"))
            continue;
        SXT_TRY(read_group(provider, group, &stack));
        if (change->target->attribute.count == stack.count + sets)
            SXT_TRY(make_call(provider, element, &stack, change));
    }
    provider->has_calls |= change->call != NULL;
    return NULL;
}
