#include "match/infer.h"

#include "base/escape.h"
#include "base/intern.h"
#include "base/names.h"
#include "import/alias.h"
#include "match/verbs.h"

enum { MAX_SAMPLES = 256, MOST_ROUNDS = 4 };

// Pairs whose names or keys do not give them away, the most telling first. LTTng's, perf's, ftrace's.
static const struct sxt_question well_known[] = {
    {.from = SXT_MARKER_BEGIN, .to = SXT_MARKER_END, .key = "$tid"},
    {.from = SXT_ASYNC_MARKER_START, .to = SXT_ASYNC_MARKER_FINISH, .key = "tgid,name,cookie"},
    // Each CPU has its own idle thread, and its own that is not known.
    {.from = "funcgraph_entry", .to = "funcgraph_exit", .key = "$tid,($tid<=0)*$cpu"},
    {.from = "sched_waking", .to = "sched_switch", .key = "tid", .to_key = "next_tid"},
    {.from = "sched_wakeup", .to = "sched_switch", .key = "tid", .to_key = "next_tid"},
    {.from = "sched:sched_waking", .to = "sched:sched_switch", .key = "pid", .to_key = "next_pid"},
    {.from = "sched:sched_wakeup", .to = "sched:sched_switch", .key = "pid", .to_key = "next_pid"},
    {.from = "sched_waking", .to = "sched_switch", .key = "pid", .to_key = "next_pid"},
    {.from = "sched_wakeup", .to = "sched_switch", .key = "pid", .to_key = "next_pid"},
    {.from = "syscall_entry_*", .to = "syscall_exit_*", .key = "$tid"},
    {.from = "sys_enter", .to = "sys_exit", .key = "$tid"},
    {.from = "sys_enter_*", .to = "sys_exit_*", .key = "$tid"},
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
    return SXT_ANY(i, search->names.strings.count,
                   sxt_wildcard_match(sxt_str(pattern), search->names.strings.items[i]));
}

// The full name of the events that the user means; a pattern stays as it is.
static struct sxt_error *spell_out(const struct sxt_set *set, const char **name)
{
    if (!*name)
        return NULL;
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*classes)));
    SXT_TRY(sxt_select_classes(set, *name, classes));
    for (size_t i = 0; i < set->class_count && !strchr(*name, '*'); i++)
        if (classes[i] && strcmp(*name, sxt_class_alias(set->classes[i])) != 0)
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
    sxt_error_keep_first(&search->refusal, err);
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
        SXT_TRY(sxt_intern(&search->names, sxt_str(sxt_class_alias(set->classes[i])), &number));
        if (number == distinct.count)
            SXT_TRY(SXT_PUSH(&distinct, sxt_class_alias(set->classes[i])));
    }
    SXT_EACH_OF(known, well_known, SXT_COUNT(well_known))
        if (agrees(from, known->from) && agrees(to, known->to) && names_events(search, known->from) &&
            names_events(search, known->to))
            SXT_TRY(propose(search, *known, true));
    if (from && to)
        return propose(search, (struct sxt_question){.from = from, .to = to}, false);
    if (from || to)
        return propose_partners(search, from ? from : to, !from);
    // System calls are one question, not hundreds.
    for (size_t i = 0; i < distinct.count; i++)
        if (!strstr(distinct.items[i], "syscall_e") &&
            !sxt_str_starts(sxt_str(distinct.items[i]), "sys_enter_"))
            SXT_TRY(propose_partners(search, distinct.items[i], false));
    return NULL;
}

// When the trace ends, if there is a choice to make. A request that never ends is what matters most, unless
// its end may have been lost.
static struct sxt_error *find_end(const struct search *search, sxt_ns *end, bool *lossy)
{
    struct sxt_span span = {SXT_NO_TIME, SXT_NO_TIME};
    if (search->attempts.count > 1)
        SXT_TRY(sxt_set_span(search->set, &span));
    *end = span.end;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, search->set, NULL, SXT_ALL_TIME));
    *lossy = gaps.list.count;
    return sxt_team_any(search->set->team, lossy);
}

static struct sxt_error *judge(struct search *search, struct attempt *attempt, sxt_ns end, bool lossy)
{
    struct sxt_candidate *candidate = &attempt->candidate;
    struct sxt_key_guess *guess = &candidate->guess;
    bool counts_open = !lossy && !candidate->kernel && attempt->matcher.rules.owed_an_end;
    candidate->open_until = counts_open ? end : SXT_NO_TIME;
    SXT_TRY(sxt_sample_guess_key(attempt->sample, candidate->open_until, guess));
    candidate->pairs = guess->pairs;
    candidate->total = guess->total;
    sxt_ns covered = SXT_MAX(sxt_ns_sub(guess->span.end, guess->span.begin), (sxt_ns)1);
    candidate->projected =
        sxt_ns_clamp((sxt_i128)guess->total * sxt_ns_sub(end, guess->span.begin) / covered);
    candidate->guessed_key |= !candidate->question.key;
    if (!candidate->guessed_key)
        return NULL;
    candidate->question.spare = sxt_key_guess_owner(guess);
    // Where the key is often open twice, only a difference in the other fields is a sign that it broke.
    candidate->compares_spare = guess->contested && guess->key && guess->spare;
    if (candidate->compares_spare)
        SXT_TRY(sxt_key_guess_text(guess, guess->spare | guess->owner, search->arena,
                                   &candidate->question.spare));
    return sxt_key_guess_text(guess, guess->key, search->arena, &candidate->question.key);
}

// Samples the questions that have not had their turn, and says whether any were crowded out by the others.
static struct sxt_error *sample_attempts(struct search *search, bool kernel, sxt_ns end, bool lossy,
                                         bool *again)
{
    struct attempt *chosen[MAX_SAMPLES];
    struct sxt_sample *samples[MAX_SAMPLES];
    size_t count = 0, crowded_out = 0;
    for (size_t i = 0; i < search->attempts.count && count < MAX_SAMPLES; i++) {
        struct attempt *attempt = &search->attempts.items[i];
        const struct sxt_candidate *candidate = &attempt->candidate;
        if (candidate->kernel != kernel ||
            (attempt->sample && (candidate->pairs || !candidate->guess.crowded_out)))
            continue;
        sxt_sample_destroy(SXT_TAKE(attempt->sample));
        SXT_TRY(sxt_sample_create(&attempt->matcher, &attempt->sample));
        chosen[count] = attempt;
        samples[count++] = attempt->sample;
    }
    if (count)
        SXT_TRY(sxt_samples_fill(search->set, samples, count));
    for (size_t i = 0; i < count; i++) {
        SXT_TRY(judge(search, chosen[i], end, lossy));
        crowded_out += !chosen[i]->candidate.pairs && chosen[i]->candidate.guess.crowded_out;
    }
    // Among a kernel's questions the well-known come first, whatever the others hold.
    *again = crowded_out && crowded_out < count && !kernel;
    return NULL;
}

// Tries either the kernel's questions or the user's on the data.
static struct sxt_error *try_attempts(struct search *search, bool kernel, struct sxt_candidates *candidates)
{
    sxt_ns end;
    bool lossy, again = true;
    SXT_TRY(find_end(search, &end, &lossy));
    for (int round = 0; again && round < MOST_ROUNDS; round++)
        SXT_TRY(sample_attempts(search, kernel, end, lossy, &again));
    for (size_t i = 0; i < search->attempts.count; i++) {
        const struct sxt_candidate *candidate = &search->attempts.items[i].candidate;
        if (candidate->kernel == kernel && candidate->pairs)
            SXT_TRY(SXT_PUSH(&candidates->list, *candidate));
    }
    return NULL;
}

static bool ranks_before(const struct sxt_candidate *a, const struct sxt_candidate *b)
{
    return !b->well_known && a->total > b->total;
}

// An insertion sort, as it must be stable: the well-known questions are first already, and stay so.
void sxt_candidates_rank(struct sxt_candidates *candidates)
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
    sxt_candidates_rank(candidates);
    // With no pair anywhere, running the first question at least shows which ends there are.
    return candidates->list.count ? NULL : SXT_PUSH(&candidates->list, search.attempts.items[0].candidate);
}

struct sxt_error *sxt_candidates_init_own(struct sxt_candidates *candidates, const struct sxt_set *set)
{
    *candidates = (struct sxt_candidates){0};
    const struct sxt_question open = {0};
    SXT_AUTO(search) struct search search = {.set = set, .partial = &open, .arena = &candidates->arena};
    SXT_TRY(propose_all(&search));
    bool any = SXT_ANY(i, search.attempts.count, !search.attempts.items[i].candidate.kernel);
    SXT_TRY(any ? try_attempts(&search, false, candidates) : NULL);
    sxt_candidates_rank(candidates);
    return NULL;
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
    static const char *const pairings[] = {
        [SXT_FIFO] = "fifo", [SXT_LIFO] = "lifo", [SXT_LATEST] = "latest", [SXT_ALL] = "all"};
    const char *const options[][2] = {{"--from ", question->from},
                                      {" --to ", question->to},
                                      {" --key ", question->key},
                                      {" --to-key ", question->to_key},
                                      {" --pairing ", pairings[question->pairing]}};
    for (size_t i = 0; i < SXT_COUNT(options); i++) {
        if (options[i][1]) {
            sxt_text_add(out, options[i][0]);
            sxt_shell_word(out, options[i][1]);
        }
    }
}
