#include "match/infer.h"

#include "base/escape.h"
#include "base/intern.h"
#include "base/names.h"
#include "match/sample.h"
#include "match/verbs.h"

enum { MAX_SAMPLES = 256 };

// Pairs whose names or keys do not give them away, the most telling first. LTTng's, then perf's.
static const struct sxt_question well_known[] = {
    {.from = "sched_waking", .to = "sched_switch", .key = "tid", .to_key = "next_tid"},
    {.from = "sched_wakeup", .to = "sched_switch", .key = "tid", .to_key = "next_tid"},
    {.from = "sched:sched_waking", .to = "sched:sched_switch", .key = "pid", .to_key = "next_pid"},
    {.from = "sched:sched_wakeup", .to = "sched:sched_switch", .key = "pid", .to_key = "next_pid"},
    {.from = "syscall_entry_*", .to = "syscall_exit_*", .key = "$tid"},
    {.from = "block_rq_issue", .to = "block_rq_complete", .key = "dev,sector"},
    // RTEMS switches threads inside interrupts.
    {.from = "irq_handler_entry", .to = "irq_handler_exit", .key = "irq,$cpu"},
};

// A question under trial.
struct attempt {
    struct sxt_candidate candidate;
    struct sxt_matcher matcher;
    struct sxt_sample *sample;
};

struct search {
    const struct sxt_set *set;
    const struct sxt_question *partial;
    struct sxt_arena *arena;
    struct sxt_interner names; // Of the set's events.
    SXT_ARRAY(struct attempt) attempts;
    struct sxt_error *refusal; // Why the first question that could not be compiled could not.
};

static void search_cleanup(struct search *search)
{
    for (size_t i = 0; i < search->attempts.count; i++) {
        sxt_sample_destroy(search->attempts.items[i].sample);
        sxt_matcher_deinit(&search->attempts.items[i].matcher);
    }
    free(search->attempts.items);
    sxt_interner_deinit(&search->names);
    sxt_error_destroy(search->refusal);
}

static bool names_events(const struct search *search, const char *pattern)
{
    if (!strchr(pattern, '*'))
        return sxt_interner_find(&search->names, sxt_str(pattern)) != SXT_NONE;
    for (size_t i = 0; i < search->names.strings.count; i++)
        if (sxt_wildcard_match(sxt_str(pattern), search->names.strings.items[i]))
            return true;
    return false;
}

// The full name of the events that the user means; a pattern stays as it is.
static struct sxt_error *spell_out(const struct sxt_set *set, const char **name)
{
    if (!*name)
        return NULL;
    SXT_AUTO_FREE bool *classes = calloc(set->class_count + 1, sizeof(*classes));
    if (!classes)
        return sxt_no_memory();
    SXT_TRY(sxt_select_classes(set, *name, classes));
    for (size_t i = 0; i < set->class_count && !strchr(*name, '*'); i++)
        if (classes[i])
            *name = set->classes[i]->name;
    return NULL;
}

static struct sxt_error *propose(struct search *search, struct sxt_question question, bool is_well_known)
{
    for (size_t i = 0; i < search->attempts.count; i++) {
        const struct sxt_question *other = &search->attempts.items[i].candidate.question;
        if (strcmp(other->from, question.from) == 0 && strcmp(other->to, question.to) == 0)
            return NULL;
    }
    if (search->partial->key) {
        question.key = search->partial->key;
        question.to_key = search->partial->to_key;
    }
    question.pairing = search->partial->pairing;
    struct attempt attempt = {.candidate = {.question = question, .well_known = is_well_known}};
    struct sxt_error *err = sxt_matcher_init(&attempt.matcher, search->set, &question);
    attempt.candidate.kernel = attempt.matcher.kernel;
    if (!err && !(err = SXT_PUSH(&search->attempts, attempt)))
        return NULL;
    sxt_matcher_deinit(&attempt.matcher);
    if (err->code != SXT_E_NOT_FOUND)
        return err;
    if (search->refusal)
        sxt_error_destroy(err);
    else
        search->refusal = err;
    return NULL;
}

static struct sxt_error *propose_partners(struct search *search, const char *name, bool is_to)
{
    SXT_AUTO_FREE struct sxt_name_list partners = {0};
    SXT_TRY(sxt_partner_names(search->arena, name, is_to, &partners));
    for (size_t i = 0; i < partners.names.count; i++) {
        const char *partner = partners.names.items[i];
        struct sxt_question question = {.from = is_to ? partner : name, .to = is_to ? name : partner};
        if (names_events(search, partner))
            SXT_TRY(propose(search, question, false));
    }
    return NULL;
}

static bool agrees(const char *given, const char *name)
{
    return !given || strcmp(given, name) == 0;
}

static struct sxt_error *propose_all(struct search *search)
{
    const struct sxt_set *set = search->set;
    const char *from = search->partial->from, *to = search->partial->to;
    SXT_TRY(spell_out(set, &from));
    SXT_TRY(spell_out(set, &to));
    SXT_AUTO_ARRAY(const char *) distinct = {0};
    for (size_t i = 0; i < set->class_count; i++) {
        uint32_t number;
        if (set->classes[i]->original_gap)
            continue;
        SXT_TRY(sxt_intern(&search->names, sxt_str(set->classes[i]->name), &number));
        if (number == distinct.count)
            SXT_TRY(SXT_PUSH(&distinct, set->classes[i]->name));
    }
    for (const struct sxt_question *known = well_known; known < well_known + SXT_COUNT(well_known); known++)
        if (agrees(from, known->from) && agrees(to, known->to) && names_events(search, known->from) &&
            names_events(search, known->to))
            SXT_TRY(propose(search, *known, true));
    if (from && to)
        return propose(search, (struct sxt_question){.from = from, .to = to}, false);
    if (from || to)
        return propose_partners(search, from ? from : to, !from);
    // System calls are one question, not hundreds.
    for (size_t i = 0; i < distinct.count; i++)
        if (!strstr(distinct.items[i], "syscall_e"))
            SXT_TRY(propose_partners(search, distinct.items[i], false));
    return NULL;
}

// Tries either the kernel's questions or the user's on the data.
static struct sxt_error *try_attempts(struct search *search, bool kernel, struct sxt_candidates *candidates)
{
    const struct sxt_set *set = search->set;
    bool *classes = SXT_NEW_ARRAY(search->arena, bool, set->class_count + 1);
    if (!classes)
        return sxt_no_memory();
    struct sxt_sample *chosen[MAX_SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < search->attempts.count && count < MAX_SAMPLES; i++) {
        struct attempt *attempt = &search->attempts.items[i];
        if (attempt->candidate.kernel != kernel)
            continue;
        SXT_TRY(sxt_sample_create(&attempt->matcher, &attempt->sample));
        chosen[count++] = attempt->sample;
        for (size_t c = 0; c < set->class_count; c++)
            classes[c] |= attempt->matcher.classes[c];
    }
    if (count)
        SXT_TRY(sxt_samples_fill(set, classes, chosen, count));
    for (size_t i = 0; i < search->attempts.count; i++) {
        struct attempt *attempt = &search->attempts.items[i];
        if (!attempt->sample || attempt->candidate.kernel != kernel)
            continue;
        struct sxt_key_choice choice;
        SXT_TRY(sxt_sample_choose_key(attempt->sample, search->arena, &choice));
        attempt->candidate.pairs = choice.pairs;
        attempt->candidate.total = choice.total;
        if (!attempt->candidate.question.key)
            attempt->candidate.question.key = choice.key;
        if (choice.pairs)
            SXT_TRY(SXT_PUSH(&candidates->list, attempt->candidate));
    }
    return NULL;
}

static bool ranks_before(const struct sxt_candidate *a, const struct sxt_candidate *b)
{
    return !b->well_known && a->total > b->total;
}

// An insertion sort, as it must be stable: the well-known questions are first already, and stay so.
static void rank(struct sxt_candidates *candidates)
{
    struct sxt_candidate *list = candidates->list.items;
    for (size_t i = 1; i < candidates->list.count; i++) {
        struct sxt_candidate moving = list[i];
        size_t at = i;
        for (; at > 0 && ranks_before(&moving, &list[at - 1]); at--)
            list[at] = list[at - 1];
        list[at] = moving;
    }
}

static struct sxt_error *nothing_found(struct search *search)
{
    const struct sxt_question *partial = search->partial;
    if (search->refusal && partial->key)
        return SXT_TAKE(search->refusal);
    const char *given = partial->from ? partial->from : partial->to;
    if (given)
        return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "cannot tell which event goes with %s", given),
                              "name it with %s; the same name twice gives the time from each to the next",
                              partial->from ? "--to" : "--from");
    return sxt_error_hint(
        sxt_fail(SXT_E_NOT_FOUND,
                 "found no events that are named like a pair (send and receive, begin and end)"),
        "name them with --from EVENT --to EVENT; `sextant stats` lists the events");
}

struct sxt_error *sxt_candidates_init(struct sxt_candidates *candidates, const struct sxt_set *set,
                                      const struct sxt_question *partial)
{
    *candidates = (struct sxt_candidates){0};
    if (sxt_question_is_complete(partial))
        return SXT_PUSH(&candidates->list, (struct sxt_candidate){.question = *partial});
    SXT_AUTO(search) struct search search = {.set = set, .partial = partial, .arena = &candidates->arena};
    SXT_TRY(propose_all(&search));
    if (!search.attempts.count)
        return partial->from && partial->to ? SXT_TAKE(search.refusal) : nothing_found(&search);
    SXT_TRY(try_attempts(&search, false, candidates));
    if (!candidates->list.count)
        SXT_TRY(try_attempts(&search, true, candidates));
    rank(candidates);
    // With no pair anywhere, running the first question at least shows which ends there are.
    return candidates->list.count ? NULL : SXT_PUSH(&candidates->list, search.attempts.items[0].candidate);
}

void sxt_candidates_deinit(struct sxt_candidates *candidates)
{
    free(candidates->list.items);
    sxt_arena_deinit(&candidates->arena);
    *candidates = (struct sxt_candidates){0};
}

struct sxt_error *sxt_names_suggest_pairs(const struct sxt_set *set, bool *ret)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    const struct sxt_question open = {0};
    SXT_AUTO(search) struct search search = {.set = set, .partial = &open, .arena = &arena};
    SXT_TRY(propose_all(&search));
    *ret = search.attempts.count;
    return NULL;
}

void sxt_question_options(struct sxt_text *out, const struct sxt_question *question)
{
    const char *const options[][2] = {{"--from ", question->from},
                                      {" --to ", question->to},
                                      {" --key ", question->key},
                                      {" --to-key ", question->to_key}};
    for (size_t i = 0; i < SXT_COUNT(options); i++) {
        if (options[i][1]) {
            sxt_text_add(out, options[i][0]);
            sxt_shell_word(out, options[i][1]);
        }
    }
}
