#include "match/messages.h"

#include "base/map.h"
#include "base/shuffle.h"
#include "trace/cursor.h"

struct end {
    uint64_t key[2]; // A hash, wide enough that different keys never share one.
    sxt_ns time;
    uint32_t host;
    uint32_t is_to : 1, spare : 31; // A hash of the fields that are not in a guessed key, but should agree.
};

// How well a key fits the trace.
struct outcome {
    uint64_t pairs, unmatched, reused;
    uint64_t differing; // Pairs whose ends differ in the spare fields.
};

struct sorter {
    const struct sxt_matcher *matcher;
    struct sxt_evidence *evidence;
    struct sxt_spool ends;
    struct sxt_expr_env env;
    struct sxt_text packed;
    struct sxt_map routes;

    // The key being gathered: its send and a receive per host, unless it turns out to be reused.
    SXT_ARRAY(struct end) group;
    uint64_t group_size;

    uint64_t sends, receives, local, unmatched, reused, differing;
};

static void sorter_cleanup(struct sorter *sorter)
{
    sxt_spool_deinit(&sorter->ends);
    sxt_expr_env_deinit(&sorter->env);
    sxt_text_deinit(&sorter->packed);
    sxt_map_deinit(&sorter->routes);
    free(sorter->group.items);
}

static struct sxt_error *add_end(struct sorter *sorter, const struct sxt_event *event, bool is_to)
{
    const struct sxt_match_side *side = is_to ? &sorter->matcher->to : &sorter->matcher->from;
    if (!side->classes[event->cls->index])
        return NULL;
    sorter->sends += !is_to;
    sorter->receives += is_to;
    sorter->packed.length = 0;
    for (size_t i = 0; i < side->key.count; i++) {
        struct sxt_value value = sxt_expr_eval(side->key.items[i], event, &sorter->env);
        if (value.kind == SXT_NULL) {
            sorter->unmatched++;
            return NULL;
        }
        sxt_key_pack(&sorter->packed, value);
    }
    const char *bytes = SXT_TRY_STRING(&sorter->packed);
    size_t length = sorter->packed.length;
    struct end end = {{sxt_hash_bytes(bytes, length, 1), sxt_hash_bytes(bytes, length, 2)},
                      event->time,
                      event->packet->host,
                      is_to,
                      0};
    for (size_t i = 0; i < sorter->matcher->spare.count; i++)
        sxt_key_pack(&sorter->packed, sxt_expr_eval(sorter->matcher->spare.items[i], event, &sorter->env));
    SXT_TRY(sxt_text_error(&sorter->packed));
    if (sorter->packed.length > length)
        end.spare = sxt_hash_bytes(sorter->packed.data + length, sorter->packed.length - length, 0) >> 33;
    return sxt_spool_add(&sorter->ends, &end);
}

static struct sxt_error *read_ends(struct sorter *sorter)
{
    struct sxt_selection wanted = {
        .span = SXT_ALL_TIME, .classes = sorter->matcher->classes, .own_clock = true};
    SXT_EACH_EVENT(event, sorter->matcher->set, &wanted) {
        SXT_TRY(add_end(sorter, event, false));
        SXT_TRY(add_end(sorter, event, true));
        sxt_arena_reset(&sorter->env.scratch);
    }
    return NULL;
}

static uint64_t hash_end(const void *end)
{
    return ((const struct end *)end)->key[1];
}

// By key; then sends first; then by host.
static int compare_ends(const void *left, const void *right)
{
    const struct end *a = left, *b = right;
    if (a->key[0] != b->key[0])
        return SXT_COMPARE(a->key[0], b->key[0]);
    if (a->key[1] != b->key[1])
        return SXT_COMPARE(a->key[1], b->key[1]);
    return a->is_to != b->is_to ? SXT_COMPARE(a->is_to, b->is_to) : SXT_COMPARE(a->host, b->host);
}

static struct sxt_error *add_message(struct sorter *sorter, const struct end *send, const struct end *receive)
{
    sorter->differing += send->spare != receive->spare;
    if (send->host == receive->host) {
        sorter->local++;
        return NULL;
    }
    struct sxt_message message = {.sent = send->time, .received = receive->time};
    SXT_TRY(sxt_evidence_route(sorter->evidence, &sorter->routes, send->host, receive->host, &message.route));
    return sxt_spool_add(&sorter->evidence->messages, &message);
}

static struct sxt_error *close_group(struct sorter *sorter)
{
    const struct end *ends = sorter->group.items;
    size_t count = sorter->group.count;
    uint64_t size = sorter->group_size;
    sorter->group.count = sorter->group_size = 0;
    if (size > count)
        sorter->reused += size;
    else if (count < 2 || !ends || ends->is_to)
        sorter->unmatched += count;
    else
        for (size_t i = 1; i < count; i++)
            SXT_TRY(add_message(sorter, ends, &ends[i]));
    return NULL;
}

static struct sxt_error *pair_ends(void *context, const void *records, size_t count)
{
    struct sorter *sorter = context;
    for (const struct end *end = records; count--; end++) {
        const struct end *last = sorter->group.count ? &sorter->group.items[sorter->group.count - 1] : NULL;
        bool same_key = last && memcmp(last->key, end->key, sizeof(end->key)) == 0;
        bool again = same_key && (!end->is_to || (last->is_to && last->host == end->host));
        if (!same_key)
            SXT_TRY(close_group(sorter));
        sorter->group_size++;
        if (!again)
            SXT_TRY(SXT_PUSH(&sorter->group, *end));
    }
    return NULL;
}

static struct sxt_error *gather(const struct sxt_set *set, const struct sxt_question *question,
                                struct sxt_evidence *evidence, struct outcome *ret)
{
    SXT_TRY(sxt_evidence_init(evidence, (uint32_t)set->host_count));
    SXT_AUTO(sxt_matcher) struct sxt_matcher matcher = {0};
    struct sxt_error *err = sxt_matcher_init(&matcher, set, question);
    if (err)
        return sxt_error_wrap(err, "cannot synchronize on these events");
    SXT_AUTO(sorter)
    struct sorter sorter = {.matcher = &matcher, .evidence = evidence, .ends = SXT_SPOOL(struct end)};
    SXT_TRY(read_ends(&sorter));
    SXT_TRY(sxt_shuffle_spool(set->team, &sorter.ends, hash_end));
    SXT_TRY(sxt_spool_sort(&sorter.ends, compare_ends));
    SXT_TRY(sxt_spool_read(&sorter.ends, pair_ends, &sorter));
    SXT_TRY(close_group(&sorter));
    struct sxt_tally tallies[] = {
        {"sends", sorter.sends},
        {"receives", sorter.receives},
        {"messages between hosts", evidence->messages.count},
        {"messages within a host", sorter.local},
        {"events with no other end", sorter.unmatched},
        {"events with a reused key", sorter.reused},
    };
    for (size_t i = 0; i < SXT_COUNT(tallies); i++) {
        SXT_TRY(sxt_team_sum(set->team, &tallies[i].count, 1));
        SXT_TRY(SXT_PUSH(&evidence->tallies, tallies[i]));
    }
    uint64_t sums[] = {evidence->messages.count + sorter.local, sorter.unmatched, sorter.reused,
                       sorter.differing};
    SXT_TRY(sxt_team_sum(set->team, sums, SXT_COUNT(sums)));
    *ret = (struct outcome){sums[0], sums[1], sums[2], sums[3]};
    return NULL;
}

// The best key so far, and what it gave.
struct choice {
    const struct sxt_set *set;
    const struct sxt_candidate *candidate;
    unsigned fields; // Those that the sample does not rule out.
    unsigned key;
    struct outcome outcome;
    struct sxt_evidence *evidence;
};

static struct sxt_error *gather_by(const struct choice *choice, unsigned key, struct sxt_evidence *evidence,
                                   struct outcome *ret)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    struct sxt_question question = choice->candidate->question;
    SXT_TRY(sxt_key_guess_text(&choice->candidate->guess, key, &arena, &question.key));
    question.spare = NULL;
    if (choice->fields & ~key)
        SXT_TRY(
            sxt_key_guess_text(&choice->candidate->guess, choice->fields & ~key, &arena, &question.spare));
    return gather(choice->set, &question, evidence, ret);
}

// A fit can spare a few messages, but one wrong match spoils it. So a field is added more readily than
// dropped.
static struct sxt_error *try_key(struct choice *choice, unsigned key)
{
    SXT_AUTO(sxt_evidence) struct sxt_evidence evidence = {0};
    struct outcome new, old = choice->outcome;
    SXT_TRY(gather_by(choice, key, &evidence, &new));
    bool better = choice->key & ~key ? new.pairs > old.pairs + old.pairs / 10
                                     : new.pairs != old.pairs &&new.pairs >= old.pairs - old.pairs / 10;
    if (!better)
        return NULL;
    struct sxt_evidence worse = *choice->evidence;
    *choice->evidence = evidence;
    evidence = worse;
    choice->key = key;
    choice->outcome = new;
    return NULL;
}

static struct sxt_error *mend_key(struct choice *choice)
{
    const struct outcome *now = &choice->outcome;
    // A part of the key only happened to agree at first.
    for (unsigned left = choice->key; left && now->unmatched > now->pairs / 5; left &= left - 1) {
        unsigned rest = choice->key & ~(left & -left), spare = choice->fields & ~choice->key;
        if (rest)
            SXT_TRY(try_key(choice, rest));
        for (; spare && now->unmatched > now->pairs / 5; spare &= spare - 1)
            SXT_TRY(try_key(choice, rest | (spare & -spare)));
    }
    // A field that made no difference at first tells later messages apart.
    for (unsigned before = ~choice->key; before != choice->key;) {
        before = choice->key;
        for (unsigned left = choice->fields & ~before; left && (now->reused || now->differing);
             left &= left - 1)
            SXT_TRY(try_key(choice, choice->key | (left & -left)));
    }
    return NULL;
}

struct sxt_error *sxt_message_evidence(const struct sxt_set *set, const struct sxt_candidate *candidate,
                                       struct sxt_evidence *evidence, unsigned *key, uint64_t *reused)
{
    const struct sxt_key_guess *guess = &candidate->guess;
    struct choice choice = {set,        candidate, (guess->key | guess->spare) & SXT_KEY_FIELDS,
                            guess->key, {0},       evidence};
    if (candidate->guessed_key) {
        SXT_TRY(gather_by(&choice, choice.key, evidence, &choice.outcome));
        SXT_TRY(mend_key(&choice));
    } else {
        SXT_TRY(gather(set, &candidate->question, evidence, &choice.outcome));
    }
    *key = choice.key;
    *reused = choice.outcome.reused;
    return NULL;
}
