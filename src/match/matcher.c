// Compiles a question.
#include "import/alias.h"
#include "match/match.h"

#include "match/verbs.h"

// A marker is a program's, though the kernel records it.
static bool is_of_kernel(const struct sxt_event_class *cls)
{
    const char *domain = sxt_env_string(cls->stream->trace, "domain");
    return domain && strcmp(domain, "kernel") == 0 && sxt_class_alias(cls) == cls->name;
}

static struct sxt_error *init_side(struct sxt_matcher *matcher, struct sxt_match_side *side,
                                   const char *pattern, const char *key)
{
    const struct sxt_set *set = matcher->set;
    side->classes = SXT_TRY_NEW_ARRAY(&matcher->arena, bool, set->class_count + 1);
    SXT_TRY(sxt_select_classes(set, pattern, side->classes));
    for (size_t i = 0; i < set->class_count; i++) {
        const struct sxt_event_class *cls = set->classes[i];
        if (side->classes[i] && !cls->stream->clock)
            side->classes[i] = false;
        if (!side->classes[i])
            continue;
        side->first = side->first ? side->first : cls;
        const char *name = sxt_class_alias(cls);
        side->name =
            strcmp(name, sxt_class_alias(side->first)) == 0 && side->name != pattern ? name : pattern;
        matcher->periodic |= matcher->classes[i];
        matcher->classes[i] = true;
        matcher->kernel &= is_of_kernel(cls);
    }
    if (!side->first)
        return sxt_fail(SXT_E_NOT_FOUND, "%s has no times, as its stream has no clock", pattern);
    SXT_TRY(sxt_expr_list_init(&side->key, set, side->classes, key && *key ? key : NULL));
    if (side->key.count > SXT_MAX_KEYS)
        return sxt_fail(SXT_E_USAGE, "a key can have at most %d parts", SXT_MAX_KEYS);
    return NULL;
}

static bool trace_declares(const struct sxt_trace *trace, const bool *classes)
{
    return SXT_ANY(i, trace->class_count, classes[trace->classes[i]->index]);
}

static bool some_host_has_both(const struct sxt_matcher *matcher)
{
    const struct sxt_trace *traces = matcher->set->traces, *end = traces + matcher->set->trace_count;
    for (const struct sxt_trace *a = traces; a < end; a++) {
        if (!trace_declares(a, matcher->from.classes))
            continue;
        for (const struct sxt_trace *b = traces; b < end; b++)
            if (a->host == b->host && trace_declares(b, matcher->to.classes))
                return true;
    }
    return false;
}

static struct sxt_error *choose_rules(struct sxt_matcher *matcher, enum sxt_pairing pairing)
{
    struct sxt_pairing_rules *rules = &matcher->rules;
    SXT_TRY(sxt_rules_by_name(matcher->from.name, matcher->to.name, matcher->kernel, rules));
    if (matcher->periodic)
        *rules = (struct sxt_pairing_rules){.pairing = SXT_LATEST, .within_host = true};
    rules->owed_an_end = rules->pairing != SXT_LATEST;
    if (pairing != SXT_PAIRING_BY_NAME)
        rules->pairing = pairing;
    rules->early_ends &= rules->pairing != SXT_LIFO;
    rules->within_host = rules->within_host && some_host_has_both(matcher);
    return NULL;
}

struct sxt_error *sxt_matcher_init(struct sxt_matcher *matcher, const struct sxt_set *set,
                                   const struct sxt_question *question)
{
    *matcher = (struct sxt_matcher){.set = set, .kernel = true};
    matcher->classes = SXT_TRY_NEW_ARRAY(&matcher->arena, bool, set->class_count + 1);
    SXT_TRY(init_side(matcher, &matcher->from, question->from, question->key));
    SXT_TRY(
        init_side(matcher, &matcher->to, question->to, question->to_key ? question->to_key : question->key));
    if (matcher->from.key.count != matcher->to.key.count)
        return sxt_fail(SXT_E_USAGE,
                        "--key and --to-key need as many parts as each other, but have %zu and %zu",
                        matcher->from.key.count, matcher->to.key.count);
    SXT_TRY(sxt_expr_list_init(&matcher->spare, set, matcher->classes, question->spare));
    SXT_TRY(sxt_expr_create(set, matcher->classes, "$tid", &matcher->tid));
    return choose_rules(matcher, question->pairing);
}

void sxt_matcher_deinit(struct sxt_matcher *matcher)
{
    sxt_expr_list_deinit(&matcher->from.key);
    sxt_expr_list_deinit(&matcher->to.key);
    sxt_expr_list_deinit(&matcher->spare);
    sxt_expr_destroy(matcher->tid);
    sxt_arena_deinit(&matcher->arena);
    *matcher = (struct sxt_matcher){0};
}
