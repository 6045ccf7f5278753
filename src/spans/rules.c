#include "spans/rules.h"

#include <ctype.h>

#include "base/intern.h"
#include "import/alias.h"
#include "match/verbs.h"
#include "program/call_stacks.h"

void sxt_span_rules_deinit(struct sxt_span_rules *rules)
{
    sxt_probes_deinit(&rules->calls);
    sxt_arena_deinit(&rules->arena);
}

static bool starts_word(const char *name, size_t at)
{
    unsigned char here = (unsigned char)name[at], before = at ? (unsigned char)name[at - 1] : 0;
    return !isalpha(before) || !isalpha(here) ||
           (isupper(here) && (islower(before) || islower((unsigned char)name[at + 1])));
}

// The first name without the word in which the two differ: app:query for app:query_begin or app:begin_query.
static const char *common_name(struct sxt_arena *arena, const char *from, const char *to)
{
    size_t first = 0;
    while (from[first] && from[first] == to[first])
        first++;
    while (first && (!starts_word(from, first) || !isalpha((unsigned char)from[first])))
        first--;
    size_t end = first + 1;
    while (!starts_word(from, end))
        end++;
    if (from[end] && !isalnum((unsigned char)from[end]) &&
        (!first || !isalnum((unsigned char)from[first - 1])))
        end++;
    while (!from[end] && first && !isalnum((unsigned char)from[first - 1]))
        first--;
    return first || from[end] ? sxt_arena_printf(arena, "%.*s%s", (int)first, from, from + end) : from;
}

// Gives each of the trace's classes with that name the rule, unless it has one.
static void assign(struct sxt_span_rules *rules, const struct sxt_trace *trace, const char *event,
                   struct sxt_span_rule given)
{
    SXT_EACH_OF(cls, trace->classes, trace->class_count) {
        struct sxt_span_rule *rule = &rules->by_class[(*cls)->index];
        if (!rule->role && !rules->declared[(*cls)->index] && sxt_is((*cls)->name, event))
            *rule = given;
    }
}

static struct sxt_error *find_ends(struct sxt_span_rules *rules, const struct sxt_trace *trace,
                                   const struct sxt_interner *names, const char *begin)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    SXT_AUTO_FREE struct sxt_name_list partners = {0};
    SXT_TRY(sxt_partner_names(&arena, begin, false, &partners));
    SXT_EACH(end, &partners.names) {
        struct sxt_pairing_rules pairing = {0};
        if (sxt_interner_find(names, sxt_str(*end)) != SXT_NONE)
            SXT_TRY(sxt_rules_by_name(begin, *end, false, &pairing));
        if (pairing.pairing != SXT_LIFO)
            continue;
        const char *first = SXT_TRY_ALLOC(sxt_arena_printf(&rules->arena, "%s", begin));
        const char *name = SXT_TRY_ALLOC(common_name(&rules->arena, first, *end));
        assign(rules, trace, begin, (struct sxt_span_rule){SXT_SPAN_BEGINS, .name = name, first});
        assign(rules, trace, *end, (struct sxt_span_rule){SXT_SPAN_ENDS, .name = name, first});
    }
    return NULL;
}

// A kernel's pairs are left to the commands that know what they mean.
static struct sxt_error *find_pairs(struct sxt_span_rules *rules, const struct sxt_trace *trace)
{
    SXT_AUTO(sxt_interner) struct sxt_interner names = {0};
    SXT_EACH_OF(cls, trace->classes, sxt_trace_is_kernel(trace) ? 0 : trace->class_count) {
        if (!rules->by_class[(*cls)->index].role && !rules->declared[(*cls)->index])
            SXT_TRY(sxt_intern(&names, sxt_str((*cls)->name), NULL));
    }
    SXT_EACH(name, &names.strings)
        SXT_TRY(find_ends(rules, trace, &names, name->data));
    if (sxt_interner_find(&names, sxt_str("thread_switched_in")) == SXT_NONE ||
        !SXT_ANY(i, trace->class_count, rules->by_class[trace->classes[i]->index].name))
        return NULL;
    assign(rules, trace, "thread_switched_in", (struct sxt_span_rule){.role = SXT_SPAN_SWITCH_IN});
    assign(rules, trace, "thread_switched_out", (struct sxt_span_rule){.role = SXT_SPAN_SWITCH_OUT});
    SXT_EACH_OF(cls, trace->classes, trace->class_count) {
        struct sxt_span_rule *rule = &rules->by_class[(*cls)->index];
        if (sxt_is((*cls)->name, "isr_exit_to_scheduler"))
            *rule = (struct sxt_span_rule){SXT_SPAN_ENDS, .name = "isr"};
        rule->origin = rule->role && !rule->probe ? SXT_SPAN_ZEPHYR : rule->origin;
        rule->is_interrupt = rule->name && sxt_is(rule->name, "isr");
    }
    return NULL;
}

static struct sxt_span_rule rule_of_probe(const struct sxt_event_class *cls, const struct sxt_probe *probe)
{
    const char *alias = sxt_class_alias(cls);
    bool starts = sxt_is(alias, SXT_ASYNC_MARKER_START);
    if (starts || sxt_is(alias, SXT_ASYNC_MARKER_FINISH))
        return (struct sxt_span_rule){starts ? SXT_SPAN_BEGINS : SXT_SPAN_ENDS, SXT_SPAN_MARKER,
                                      .is_async = true};
    if (!probe->spec)
        return (struct sxt_span_rule){0};
    return (struct sxt_span_rule){probe->spec->kind == SXT_CALL_ENTRY ? SXT_SPAN_BEGINS : SXT_SPAN_ENDS,
                                  alias == cls->name ? SXT_SPAN_CALL : SXT_SPAN_MARKER, .probe = probe};
}

struct sxt_error *sxt_span_rules_init(struct sxt_span_rules *rules, const struct sxt_set *set,
                                      const struct sxt_models *models)
{
    rules->by_class = SXT_TRY_NEW_ARRAY(&rules->arena, struct sxt_span_rule, set->class_count + 1);
    rules->classes = SXT_TRY_NEW_ARRAY(&rules->arena, bool, set->class_count + 1);
    rules->declared = SXT_TRY_NEW_ARRAY(&rules->arena, bool, set->class_count + 1);
    SXT_TRY(sxt_probes_init(&rules->calls, set, sxt_call_probes));
    SXT_EACH_OF(host, set->hosts, set->host_count) {
        rules->any |= sxt_models_mark_span_classes(models, host, rules->declared);
        sxt_models_mark_message_classes(models, host, rules->declared);
    }
    SXT_EACH_OF(trace, set->traces, set->trace_count) {
        bool is_otf2 = sxt_trace_is_otf2(trace);
        SXT_EACH_OF(cls, trace->classes, trace->class_count) {
            uint32_t index = (*cls)->index;
            rules->declared[index] |= is_otf2;
            if (!rules->declared[index])
                rules->by_class[index] = rule_of_probe(*cls, &rules->calls.by_class[index]);
        }
        SXT_TRY(find_pairs(rules, trace));
    }
    for (size_t i = 0; i < set->class_count; i++) {
        rules->classes[i] = rules->by_class[i].role;
        rules->any |= rules->classes[i] || rules->declared[i];
    }
    return NULL;
}
