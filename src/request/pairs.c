// Gathers the pairs, and what is left unmatched, into the groups and the lists.
#include "request/pairs.h"
#include "index/clocks.h"

enum { RECENT_KEYS = 1 << 16 };
// A watcher keeps something in memory for each group.
enum { MOST_WATCHED_GROUPS = 100000 };

struct sxt_error *sxt_latency_find_group(struct sxt_latency *latency, const struct sxt_value *name,
                                         uint32_t *ret)
{
    SXT_TRY(sxt_distributions_find(&latency->groups, name, latency->by.count, ret));
    if (*ret < latency->counts.count)
        return NULL;
    if (latency->watcher.pair && *ret == MOST_WATCHED_GROUPS)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "too many groups (the limit is %d)", MOST_WATCHED_GROUPS),
                              "give --by something with fewer values");
    if (!latency->counts.count) {
        latency->counts = SXT_WORKING_SET(&latency->groups.pager, struct sxt_pair_counts);
        latency->asides = SXT_WORKING_SET(&latency->groups.pager, struct sxt_aside);
    }
    SXT_TRY(sxt_working_set_push(&latency->asides, &(struct sxt_aside){0}));
    return sxt_working_set_push(&latency->counts, &(struct sxt_pair_counts){0});
}

static struct sxt_error *tag_event(void *context, const struct sxt_event *event, struct sxt_expr_env *env,
                                   uint32_t *tag)
{
    struct sxt_latency *latency = context;
    if (latency->by.count) {
        struct sxt_value name[SXT_MAX_KEYS];
        for (size_t i = 0; i < latency->by.count; i++)
            name[i] = sxt_expr_eval(latency->by.items[i], event, env);
        SXT_TRY(sxt_latency_find_group(latency, name, tag));
    }
    if (latency->query->filter && !sxt_expr_holds(latency->query->filter, event, env))
        *tag |= SXT_FILTERED_OUT;
    return NULL;
}

// The start names the group, and the end fills in whatever the start lacks.
static struct sxt_error *group_of_pair(struct sxt_latency *latency, const struct sxt_pair *pair,
                                       uint32_t *ret)
{
    uint32_t from = pair->from->tag & ~SXT_FILTERED_OUT, to = pair->to->tag & ~SXT_FILTERED_OUT;
    *ret = from;
    if (from == to)
        return NULL;
    struct sxt_value name[SXT_MAX_KEYS], other[SXT_MAX_KEYS];
    sxt_distributions_name(&latency->groups, from, name);
    sxt_distributions_name(&latency->groups, to, other);
    bool filled = false;
    for (size_t i = 0; i < latency->by.count; i++) {
        if (name[i].kind == SXT_NULL) {
            name[i] = other[i];
            filled = true;
        }
    }
    return filled ? sxt_latency_find_group(latency, name, ret) : NULL;
}

static void count_crossing(const struct sxt_latency *latency, const struct sxt_pair *pair, sxt_ns length,
                           struct sxt_pair_counts *counts)
{
    const struct sxt_set *set = latency->query->set;
    uint32_t from = pair->from->host, to = pair->to->host;
    if (!sxt_clocks_are_tied(set, from, to)) {
        counts->untied++;
        return;
    }
    if (!latency->checks.list.count)
        return;
    sxt_ns error = sxt_clocks_error(latency->query->set, latency->query->solution, from, pair->from->time, to,
                                    pair->to->time);
    if (error == SXT_NO_BOUND) {
        counts->unbounded += !set->hosts[from].set_by_hand && !set->hosts[to].set_by_hand;
        return;
    }
    counts->error = SXT_MAX(counts->error, error);
    counts->total_error = sxt_ns_add(counts->total_error, error);
    counts->max_with_error = SXT_MAX(counts->max_with_error, sxt_ns_add(length, error));
    counts->barely_over += length > latency->over && sxt_ns_sub(length, error) <= latency->over;
    counts->nearly_over += length <= latency->over && sxt_ns_add(length, error) > latency->over;
}

// A loss can join one pair's start to another's end, but only if the two have the same key.
static void note_key(struct sxt_latency *latency, const struct sxt_key *key)
{
    uint64_t hash = sxt_key_hash(key), *recent = &latency->recent_keys[hash % RECENT_KEYS];
    latency->key_is_reused |= *recent == ~hash;
    *recent = ~hash;
}

static bool is_counted(const struct sxt_latency *latency, const struct sxt_pair *pair)
{
    return !(pair->from->tag & pair->to->tag & SXT_FILTERED_OUT) &&
           sxt_span_holds(latency->query->span, pair->from->time);
}

static bool spans_lost_time(const struct sxt_latency *latency, const struct sxt_pair *pair)
{
    const struct sxt_end *from = pair->from, *to = pair->to;
    return latency->lost_time.list.count &&
           (sxt_gaps_touch(&latency->lost_time, from->host, from->time, to->time) ||
            sxt_gaps_touch(&latency->lost_time, to->host, from->time, to->time));
}

static SXT_COLD struct sxt_error *take_untimed(struct sxt_latency *latency, const struct sxt_pair *pair)
{
    uint32_t group = 0;
    if (latency->by.count)
        SXT_TRY(group_of_pair(latency, pair, &group));
    sxt_counts_of(latency, group)->untimed++;
    sxt_counts_of(latency, group)->longest_unseen = SXT_NS_MAX;
    return NULL;
}

static struct sxt_error *take_pair(void *context, const struct sxt_pair *pair)
{
    struct sxt_latency *latency = context;
    if (SXT_UNLIKELY(latency->has_more_to_note)) {
        if (latency->watch.switches)
            sxt_watch_note_switch(&latency->watch, pair->key, pair->to);
        if (!latency->matcher.rules.within_host)
            sxt_watch_note(&latency->watch, pair->from->host, pair->to->host);
        if (latency->watch.backlogs)
            sxt_watch_note_queue(&latency->watch, pair);
        if (latency->recent_keys)
            note_key(latency, pair->key);
        if (spans_lost_time(latency, pair) && is_counted(latency, pair))
            return take_untimed(latency, pair);
    }
    if (!is_counted(latency, pair))
        return NULL;
    uint32_t group = 0;
    if (latency->by.count)
        SXT_TRY(group_of_pair(latency, pair, &group));
    struct sxt_rank rank = {sxt_ns_sub(pair->to->time, pair->from->time), pair->from->time};
    SXT_TRY(SXT_UNLIKELY(pair->doubtful)
                ? sxt_histogram_add(&sxt_aside_of(latency, group)->doubtful, rank.score)
                : sxt_distributions_add(&latency->groups, group, rank.score));
    struct sxt_pair_counts *counts = sxt_counts_of(latency, group);
    if (pair->from->host != pair->to->host)
        count_crossing(latency, pair, rank.score, counts);
    counts->contested += pair->contested;
    counts->negative += rank.score < 0;
    if (latency->watcher.pair)
        SXT_TRY(latency->watcher.pair(latency->watcher.context, pair, group));
    if (rank.score <= latency->over)
        return NULL;
    counts->over++;
    return latency->streaming || sxt_top_admits(&latency->worst, rank)
               ? sxt_latency_list_pair(latency, pair, group, rank)
               : NULL;
}

static bool is_reported(const struct sxt_latency *latency, const struct sxt_end *end)
{
    return !(end->tag & SXT_FILTERED_OUT) && sxt_span_holds(latency->query->span, end->time);
}

static struct sxt_error *count_wait(struct sxt_latency *latency, const struct sxt_key *key,
                                    const struct sxt_end *end, struct sxt_wait wait)
{
    struct sxt_pair_counts *counts = sxt_counts_of(latency, end->tag);
    counts->waits[wait.kind]++;
    if (wait.kind != SXT_WAIT_OPEN) {
        counts->longest_unseen = SXT_MAX(counts->longest_unseen, wait.time);
        return NULL;
    }
    counts->oldest_open = SXT_MAX(counts->oldest_open, wait.time);
    sxt_ns since = sxt_watch_queued_since(&latency->watch, key);
    if (since != SXT_NO_TIME) {
        counts->queued++;
        counts->longest_unseen =
            SXT_MAX(counts->longest_unseen, sxt_ns_add(wait.time, sxt_ns_sub(end->time, since)));
    }
    counts->open_over += wait.time > latency->over;
    if (latency->checks.list.count)
        SXT_TRY(sxt_histogram_add(&sxt_aside_of(latency, end->tag)->ages, wait.time));
    return latency->watcher.open ? latency->watcher.open(latency->watcher.context, key, end, wait.time)
                                 : NULL;
}

static struct sxt_error *take_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    struct sxt_latency *latency = context;
    if (latency->watch.switches && end->is_to)
        sxt_watch_note_switch(&latency->watch, key, end);
    if (!is_reported(latency, end))
        return NULL;
    struct sxt_pair_counts *counts = sxt_counts_of(latency, end->tag);
    counts->unmatched_from += !end->is_to;
    counts->unmatched_to += end->is_to;
    struct sxt_wait wait = {SXT_WAIT_NONE, 0};
    if (!end->is_to) {
        SXT_TRY(sxt_watch_judge(&latency->watch, key, end, &wait));
        SXT_TRY(count_wait(latency, key, end, wait));
    }
    // Text shows only a few, and what never arrived matters more than what came from nowhere.
    bool is_text = sxt_report_format(latency->query->report) == SXT_FORMAT_TEXT;
    struct sxt_rank rank = {is_text ? (wait.kind == SXT_WAIT_OPEN) - end->is_to : 0, end->time};
    return sxt_top_admits(&latency->unmatched, rank)
               ? sxt_latency_list_unmatched(latency, key, end, wait, rank)
               : NULL;
}

void sxt_latency_forget(struct sxt_latency *latency)
{
    for (size_t i = 0; i < latency->asides.count; i++) {
        sxt_histogram_deinit(&sxt_aside_of(latency, i)->ages);
        sxt_histogram_deinit(&sxt_aside_of(latency, i)->doubtful);
    }
    sxt_distributions_deinit(&latency->groups);
    sxt_top_deinit(&latency->worst);
    sxt_top_deinit(&latency->unmatched);
    sxt_watch_deinit(&latency->watch);
    sxt_gaps_deinit(&latency->lost_time);
    free(SXT_TAKE(latency->recent_keys));
    sxt_working_set_deinit(&latency->counts);
    sxt_working_set_deinit(&latency->asides);
}

static void start_again(void *context)
{
    struct sxt_latency *latency = context;
    sxt_latency_forget(latency);
    if (latency->watcher.restart)
        latency->watcher.restart(latency->watcher.context);
}

// A gap that could be anywhere says nothing against any one pair.
static bool has_placed_gap(const struct sxt_gaps *gaps)
{
    for (size_t i = 0; i < gaps->list.count; i++)
        if (!sxt_span_is_all(gaps->list.items[i].span))
            return true;
    return false;
}

static struct sxt_error *begin_pass(void *context)
{
    struct sxt_latency *latency = context;
    uint32_t only_group;
    if (!latency->by.count)
        SXT_TRY(sxt_latency_find_group(latency, NULL, &only_group));
    SXT_TRY(sxt_watch_init(&latency->watch, &latency->matcher));
    SXT_TRY(sxt_gaps_add_lost_time(&latency->lost_time, latency->query->set, latency->matcher.classes));
    if (latency->checks.list.count && latency->matcher.rules.pairing == SXT_FIFO && !latency->args->pairing)
        SXT_TRY(sxt_watch_queues(&latency->watch));
    latency->key_is_reused = false;
    if (has_placed_gap(&latency->watch.gaps) &&
        !(latency->recent_keys = calloc(RECENT_KEYS, sizeof(uint64_t))))
        return sxt_no_memory();
    latency->has_more_to_note = latency->recent_keys || latency->watch.backlogs || latency->watch.switches ||
                                latency->lost_time.list.count || latency->query->set->host_count > 1;
    return NULL;
}

static struct sxt_error *before_open(void *context)
{
    struct sxt_latency *latency = context;
    SXT_TRY(sxt_team_any(latency->query->set->team, &latency->key_is_reused));
    return sxt_watch_settle(&latency->watch);
}

static struct sxt_error *settle_doubtful(struct sxt_latency *latency)
{
    for (size_t i = 0; i < latency->counts.count; i++) {
        const struct sxt_histogram *doubtful = &sxt_aside_of(latency, i)->doubtful;
        struct sxt_pair_counts *counts = sxt_counts_of(latency, i);
        counts->doubtful = doubtful->count + counts->untimed;
        counts->set_aside = counts->untimed;
        if (!latency->key_is_reused) {
            SXT_TRY(sxt_histogram_merge(sxt_histogram_of(&latency->groups, i), doubtful));
        } else if (doubtful->count) {
            counts->set_aside += doubtful->count;
            counts->longest_unseen = SXT_MAX(counts->longest_unseen, doubtful->max);
        }
    }
    return NULL;
}

static struct sxt_match_sink make_sink(struct sxt_latency *latency)
{
    return (struct sxt_match_sink){.pairs = {take_pair, take_unmatched, latency},
                                   .tag = latency->by.count || latency->query->filter ? tag_event : NULL,
                                   .damage_is_known = true,
                                   .depart = sxt_latency_depart,
                                   .arrive = sxt_latency_arrive};
}

static struct sxt_error *stream_table(struct sxt_latency *latency, const struct sxt_table *table,
                                      const struct sxt_match_sink *sink)
{
    latency->streaming = table;
    SXT_TRY(sxt_report_begin(latency->query->report, table, latency->labels, latency->label_count));
    SXT_TRY(sxt_match(&latency->matcher, sink));
    return sxt_report_end(latency->query->report);
}

static struct sxt_error *make_pass(struct sxt_latency *latency, bool streams, struct sxt_pairing_tally *tally)
{
    struct sxt_match_sink sink = make_sink(latency);
    sink.begin = begin_pass;
    sink.before_open = before_open;
    sink.tally = tally;
    if (streams)
        return stream_table(latency, &sxt_pairs_table, &sink);
    sink.restart = start_again;
    return sxt_match(&latency->matcher, &sink);
}

// The first pass is also the test of its question, unless it writes rows, which could not be taken back.
struct sxt_error *sxt_latency_gather(struct sxt_latency *latency)
{
    bool streams = sxt_report_wants(latency->query->report, &sxt_pairs_table), changed;
    struct sxt_pairing_tally tally = SXT_EMPTY_TALLY;
    latency->worst.by_cells = latency->unmatched.by_cells = true;
    if (!streams)
        SXT_TRY(sxt_latency_blame_choice(latency, make_pass(latency, false, &tally)));
    SXT_TRY(sxt_latency_settle_question(latency, streams ? NULL : &tally, &changed));
    if (streams || changed) {
        start_again(latency);
        SXT_TRY(make_pass(latency, streams, NULL));
    }
    SXT_TRY(streams ? NULL : sxt_latency_merge(latency));
    return settle_doubtful(latency);
}

static struct sxt_error *write_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    struct sxt_latency *latency = context;
    if (!is_reported(latency, end))
        return NULL;
    struct sxt_wait wait;
    SXT_TRY(sxt_watch_judge(&latency->watch, key, end, &wait));
    return sxt_latency_list_unmatched(latency, key, end, wait, (struct sxt_rank){0});
}

struct sxt_error *sxt_latency_stream_unmatched(struct sxt_latency *latency)
{
    struct sxt_match_sink sink = make_sink(latency);
    sink.pairs = (struct sxt_pair_sink){sxt_skip_pair, write_unmatched, latency};
    return stream_table(latency, &sxt_unmatched_table, &sink);
}
