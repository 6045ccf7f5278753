// Holds the guesses of infer.c against the whole trace. A pass that fits them costs nothing more; one that
// does not is followed by a trial of each likely alternative.
#include "match/infer.h"

// A rival that only a trial can rule out gets one if the trace is no larger than this.
enum { CHEAP_BYTES = 16 << 20 };
enum { ENOUGH_PAIRS = 8 };

static void forget_nothing(void *context)
{
    (void)context;
}

// A question, and what it gave on the whole trace.
struct trial {
    struct sxt_candidate candidate;
    struct sxt_pairing_tally tally;
};

static struct sxt_error *run_trial(const struct sxt_set *set, struct trial *trial)
{
    SXT_AUTO(sxt_matcher) struct sxt_matcher matcher = {0};
    SXT_TRY(sxt_matcher_init(&matcher, set, &trial->candidate.question));
    matcher.rules.never_full = true;
    return sxt_match(&matcher, &(struct sxt_match_sink){.pairs = {sxt_skip_pair, sxt_skip_unmatched, NULL},
                                                        .restart = forget_nothing,
                                                        .tally = &trial->tally});
}

static uint64_t fewer_unmatched(const struct sxt_pairing_tally *tally)
{
    return SXT_MIN(tally->unmatched[0], tally->unmatched[1]);
}

// Tries `other` as the key, and keeps it in `best` if it `improves` on that.
static struct sxt_error *try_key(const struct sxt_set *set, struct sxt_arena *arena, unsigned other,
                                 bool (*improves)(const struct trial *, const struct trial *),
                                 struct trial *best)
{
    struct trial trial = {.candidate = best->candidate};
    trial.candidate.compares_spare = false;
    trial.candidate.guess.constant &= trial.candidate.guess.key | ~other; // One that helps does vary.
    trial.candidate.guess.key = other;
    trial.candidate.question.spare = sxt_key_guess_owner(&trial.candidate.guess);
    SXT_TRY(sxt_key_guess_text(&trial.candidate.guess, other, arena, &trial.candidate.question.key));
    SXT_TRY(run_trial(set, &trial));
    if (improves(&trial, best))
        *best = trial;
    return NULL;
}

static bool ties_more(const struct trial *new, const struct trial *old)
{
    const struct sxt_pairing_tally *a = &new->tally, *b = &old->tally;
    if (a->pairs <= fewer_unmatched(a))
        return false;
    return !old->candidate.guess.key || a->pairs + b->contested > b->pairs + a->contested;
}

// A field that the two ends do not really share would cost pairs.
static bool tells_more_apart(const struct trial *new, const struct trial *old)
{
    const struct sxt_pairing_tally *a = &new->tally, *b = &old->tally;
    return a->contested < b->contested && a->pairs + (b->contested - a->contested) / 10 >= b->pairs;
}

// One start that never ended and one end from nowhere can look like a pair to a key that says little.
static bool joins_strays(const struct trial *new, const struct trial *old)
{
    const struct sxt_pairing_tally *a = &new->tally, *b = &old->tally;
    uint64_t gain = a->pairs - SXT_MIN(a->pairs, b->pairs);
    bool keeps_a_field = new->candidate.guess.key & old->candidate.guess.key &SXT_KEY_FIELDS;
    return gain * 2 > fewer_unmatched(b) && (gain > 1 || keeps_a_field) && a->contested <= b->contested;
}

static bool has_strays(const struct sxt_pairing_tally *tally)
{
    return tally->first_stray_start < tally->last_stray_end;
}

static unsigned lowest(unsigned columns)
{
    return columns & -columns;
}

// For a sample in which the starts and the ends did not meet.
static struct sxt_error *find_key(const struct sxt_set *set, struct sxt_arena *arena, struct trial *best)
{
    for (unsigned left = best->candidate.guess.spare & SXT_KEY_FIELDS; left; left &= left - 1)
        SXT_TRY(try_key(set, arena, lowest(left), ties_more, best));
    return NULL;
}

// A part of the key only happened to agree at first: leave it out, or take another in its place.
static struct sxt_error *loosen_key(const struct sxt_set *set, struct sxt_arena *arena, struct trial *best)
{
    const struct sxt_key_guess guess = best->candidate.guess;
    for (unsigned left = guess.key; left && has_strays(&best->tally); left &= left - 1) {
        unsigned rest = best->candidate.guess.key & ~lowest(left);
        if (rest)
            SXT_TRY(try_key(set, arena, rest, joins_strays, best));
        for (unsigned spare = guess.spare; spare && has_strays(&best->tally); spare &= spare - 1)
            SXT_TRY(try_key(set, arena, rest | lowest(spare), joins_strays, best));
    }
    return NULL;
}

// A field that made no difference at first tells later pairs apart.
static struct sxt_error *tighten_key(const struct sxt_set *set, struct sxt_arena *arena, struct trial *best)
{
    while (best->candidate.compares_spare ? best->tally.crossed : best->tally.contested) {
        unsigned key = best->candidate.guess.key;
        for (unsigned left = best->candidate.guess.spare & ~key; left && best->tally.contested;
             left &= left - 1)
            SXT_TRY(try_key(set, arena, key | lowest(left), tells_more_apart, best));
        if (best->candidate.guess.key == key)
            break;
    }
    return NULL;
}

// A span stays in its process, unless the trace shows that these pass from one to another: as a rule, or
// under identifiers that the processes do not have in common.
static bool keeps_processes_apart(const struct trial *new, const struct trial *old)
{
    const struct sxt_pairing_tally *a = &new->tally, *b = &old->tally;
    const struct sxt_key_guess *guess = &old->candidate.guess;
    if (a->pairs == b->pairs && a->contested == b->contested && a->total == b->total)
        return false;
    uint64_t crossing = b->pairs - SXT_MIN(a->pairs, b->pairs);
    if (guess->key & SXT_KEY_THREAD || !crossing)
        return true;
    if (!(guess->key & SXT_KEY_FIELDS & ~guess->constant))
        return crossing < ENOUGH_PAIRS || crossing <= a->pairs;
    return !guess->global_ids && crossing <= SXT_MIN(a->pairs, ENOUGH_PAIRS + a->pairs / 10);
}

static struct sxt_error *add_owner(const struct sxt_set *set, struct sxt_arena *arena, struct trial *best)
{
    const struct sxt_key_guess *guess = &best->candidate.guess;
    return sxt_key_guess_owner(guess) && best->tally.differing
               ? try_key(set, arena, guess->key | guess->owner, keeps_processes_apart, best)
               : NULL;
}

// An end that never came leaves its start at the head of a queue, and makes each later pair of that key too
// long by a whole turn, while the newest starts take as long as ever. A queue that fills up can look the
// same, but its latency rises without a leap from where it was.
static bool looks_shifted(const struct sxt_pairing_tally *tally)
{
    if (!tally->contested || tally->contested >= tally->pairs || !tally->open ||
        tally->open > 1 + tally->pairs / 4)
        return false;
    sxt_i128 usual = (tally->total - tally->contested_total) / (tally->pairs - tally->contested);
    sxt_i128 newest = tally->newest_total / tally->contested;
    sxt_i128 least = tally->least_contested, before = tally->most_uncontested;
    bool leaps = 2 * least > 5 * newest || 2 * least > 3 * before;
    bool is_not_rising = tally->contested >= ENOUGH_PAIRS && 10 * least < 9 * before;
    return 2 * newest <= 3 * usual && 3 * newest >= usual && (leaps || is_not_rising);
}

// A real queue is sometimes worked off, and `latest` then has ends to spare.
static struct sxt_error *choose_pairing(const struct sxt_set *set, const struct sxt_pairing_rules *rules,
                                        struct trial *best)
{
    if (best->candidate.question.pairing != SXT_PAIRING_BY_NAME || rules->pairing != SXT_FIFO ||
        !rules->partners || !looks_shifted(&best->tally))
        return NULL;
    struct trial trial = {.candidate = best->candidate};
    trial.candidate.question.pairing = SXT_LATEST;
    SXT_TRY(run_trial(set, &trial));
    if (trial.tally.pairs >= best->tally.pairs)
        *best = trial;
    return NULL;
}

// Whether the key says which end goes with which start. With no field in it that varies, order alone has to.
static bool is_tied(const struct trial *trial, const struct sxt_matcher *matcher)
{
    const struct sxt_pairing_tally *tally = &trial->tally;
    const struct sxt_pairing_rules *rules = &matcher->rules;
    const struct sxt_key_guess *guess = &trial->candidate.guess;
    if (matcher->periodic || (!tally->pairs && !fewer_unmatched(tally)))
        return true;
    if (guess->key & SXT_KEY_FIELDS & ~guess->constant)
        return rules->partners || tally->lossy || tally->pairs >= fewer_unmatched(tally);
    bool take_turns = !tally->contested && (tally->lossy || tally->unmatched[1] <= 1 + tally->pairs / 20);
    if (guess->key)
        return rules->partners || !rules->early_ends || take_turns;
    return rules->partners && (take_turns || (rules->pairing == SXT_LIFO && guess->one_flow));
}

// `seen` is NULL if the candidate has not been run yet.
static struct sxt_error *settle(const struct sxt_set *set, struct sxt_arena *arena,
                                struct sxt_candidate *candidate, const struct sxt_pairing_tally *seen)
{
    SXT_AUTO(sxt_matcher) struct sxt_matcher matcher = {0};
    SXT_TRY(sxt_matcher_init(&matcher, set, &candidate->question));
    struct trial best = {*candidate, seen ? *seen : SXT_EMPTY_TALLY};
    if (!seen)
        SXT_TRY(run_trial(set, &best));
    if (candidate->guessed_key && !matcher.periodic) {
        if (!candidate->guess.key)
            SXT_TRY(find_key(set, arena, &best));
        SXT_TRY(loosen_key(set, arena, &best));
        SXT_TRY(tighten_key(set, arena, &best));
        if (is_tied(&best, &matcher))
            SXT_TRY(add_owner(set, arena, &best));
    }
    SXT_TRY(choose_pairing(set, &matcher.rules, &best));
    *candidate = best.candidate;
    candidate->verified = true;
    candidate->untied = candidate->guessed_key && !is_tied(&best, &matcher);
    candidate->pairs = best.tally.pairs;
    if (candidate->guess.cut)
        candidate->total = sxt_ns_clamp(best.tally.total);
    if (candidate->guess.cut && candidate->open_until != SXT_NO_TIME)
        candidate->total = sxt_ns_clamp(best.tally.total + (sxt_i128)candidate->open_until * best.tally.open -
                                        best.tally.open_since);
    return NULL;
}

static bool is_cheap(const struct sxt_set *set)
{
    return SXT_SUM(i, set->stream_count, set->streams[i].bytes) <= CHEAP_BYTES;
}

static bool could_win(const struct sxt_set *set, const struct sxt_candidate *rival,
                      const struct sxt_candidate *first)
{
    return !first->well_known && rival->guess.cut && (rival->projected > first->total || is_cheap(set));
}

static struct sxt_error *ask_for_key(const struct sxt_question *question)
{
    return sxt_error_hint(
        sxt_fail(SXT_E_NOT_FOUND, "no field ties %s to %s, so which belong together is unknown",
                 question->from, question->to),
        "say what they have in common with --key, and with --to-key if the second spells it differently\n"
        "--key '' pairs them by their order alone");
}

// Drops those that turned out to have no key, and ranks the rest again.
static struct sxt_error *rank_again(struct sxt_candidates *candidates)
{
    struct sxt_candidate *list = candidates->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < candidates->list.count; i++)
        if (!list[i].untied)
            list[kept++] = list[i];
    if (!kept)
        return ask_for_key(&list->question);
    candidates->list.count = kept;
    sxt_candidates_rank(candidates);
    return NULL;
}

struct sxt_error *sxt_candidates_verify_first(struct sxt_candidates *candidates, const struct sxt_set *set,
                                              const struct sxt_pairing_tally *seen)
{
    for (struct sxt_candidate *list = candidates->list.items; !list->verified; seen = NULL) {
        SXT_TRY(settle(set, &candidates->arena, list, seen));
        for (size_t i = 1; i < candidates->list.count; i++)
            if (!list[i].verified && could_win(set, &list[i], list))
                SXT_TRY(settle(set, &candidates->arena, &list[i], NULL));
        SXT_TRY(rank_again(candidates));
    }
    return NULL;
}

struct sxt_question sxt_candidate_offer(const struct sxt_candidate *candidate)
{
    struct sxt_question question = candidate->question;
    if (candidate->guessed_key && candidate->guess.cut && !candidate->verified)
        question.key = NULL;
    return question;
}

// A kernel has many questions, of which few are ever asked.
struct sxt_error *sxt_candidates_verify(struct sxt_candidates *candidates, const struct sxt_set *set)
{
    for (size_t i = 0; i < candidates->list.count; i++) {
        struct sxt_candidate *candidate = &candidates->list.items[i];
        if (!candidate->kernel || (candidate->guessed_key && (!i || is_cheap(set))))
            SXT_TRY(settle(set, &candidates->arena, candidate, NULL));
    }
    return rank_again(candidates);
}
