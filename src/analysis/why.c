// why: what made the slow pairs slower than the ordinary ones (docs/why.md).
#include "analysis/analysis.h"
#include "explain/explain.h"

#include "index/graphs.h"

enum {
    TAIL_PAIRS = 1000, // The most that the tail is summed over, unless more are listed.
    LEAST_SAMPLE = 4,
    FULL_SAMPLES = 16, // Groups after these get ever smaller samples, which bounds the memory.
    SPREADS = 6,
};

static void forget(void *context)
{
    struct sxt_why *why = context;
    sxt_top_deinit(&why->slowest);
    sxt_top_deinit(&why->oldest);
    why->handed_on = 0;
    for (size_t i = 0; i < why->groups.count; i++)
        sxt_top_deinit(&why->groups.items[i].sample);
}

static void sxt_why_cleanup(struct sxt_why *why)
{
    forget(why);
    for (size_t i = 0; i < why->cases.count; i++)
        free(why->cases.items[i].shares.items);
    free(why->cases.items);
    free(why->groups.items);
    free(why->causes.items);
    sxt_interner_deinit(&why->cause_keys);
    sxt_arena_deinit(&why->arena);
    sxt_latency_deinit(&why->latency);
}

// A row is the case's bytes, and then its labels.
static struct sxt_error *keep(struct sxt_why *why, struct sxt_top *top, struct sxt_rank rank,
                              const struct sxt_pair *pair, uint32_t group)
{
    struct sxt_case kept = {.from = *pair->from,
                            .to = *pair->to,
                            .group = group,
                            .doubtful = pair->doubtful,
                            .open = !pair->to->is_to,
                            .latency = sxt_ns_sub(pair->to->time, pair->from->time)};
    struct sxt_value cells[1 + 2 * SXT_MAX_KEYS] = {
        sxt_bytes((const char *)&kept, offsetof(struct sxt_case, kind))};
    sxt_latency_labels(&why->latency, pair->key, group, cells + 1);
    return sxt_top_add(top, rank, cells, 1 + why->latency.label_count);
}

static struct sxt_error *take_pair(void *context, const struct sxt_pair *pair, uint32_t group)
{
    struct sxt_why *why = context;
    struct sxt_rank by_latency = {sxt_ns_sub(pair->to->time, pair->from->time), pair->from->time};
    why->handed_on += pair->from->tid != pair->to->tid || pair->from->host != pair->to->host;
    if (by_latency.score <= 0)
        return NULL;
    SXT_TRY(SXT_REACH(&why->groups, group));
    if (by_latency.score > why->latency.over && sxt_top_admits(&why->slowest, by_latency))
        SXT_TRY(keep(why, &why->slowest, by_latency, pair, group));

    // Ranked by a hash, the sample is spread over the whole trace and is the same in every run.
    struct sxt_top *sample = &why->groups.items[group].sample;
    struct sxt_rank by_lot = {(int64_t)sxt_hash_u64((uint64_t)pair->from->time), pair->from->time};
    if (!sample->limit)
        sample->limit = SXT_MAX(SXT_WHY_SAMPLE / (1 + group / FULL_SAMPLES), (uint32_t)LEAST_SAMPLE);
    return !pair->doubtful && sxt_top_admits(sample, by_lot) ? keep(why, sample, by_lot, pair, group) : NULL;
}

static struct sxt_error *take_open(void *context, const struct sxt_key *key, const struct sxt_end *start,
                                   sxt_ns age)
{
    struct sxt_why *why = context;
    struct sxt_rank by_age = {age, start->time};
    if (age <= SXT_MAX(why->latency.over, (sxt_ns)0) || !sxt_top_admits(&why->oldest, by_age))
        return NULL;
    struct sxt_end end = *start;
    end.time = sxt_ns_add(start->time, age);
    SXT_TRY(SXT_REACH(&why->groups, start->tag));
    return keep(why, &why->oldest, by_age, &(struct sxt_pair){.key = key, .from = start, .to = &end},
                start->tag);
}

static struct sxt_case case_of(const struct sxt_top_row *row)
{
    struct sxt_case pair = {0};
    memcpy(&pair, row->cells[0].s.data, row->cells[0].s.length);
    pair.labels = row->cells + 1;
    return pair;
}

// Slow is twice the median, or more where pairs vary much. The spread is taken below the median, so that
// however many of the others are slow, they cannot widen it.
static sxt_ns ordinary_limit(struct sxt_histogram *latencies, sxt_ns median)
{
    sxt_i128 spread = (sxt_i128)median - sxt_histogram_quantile(latencies, 250);
    return sxt_ns_clamp(median + SXT_MAX((sxt_i128)median, SPREADS * spread));
}

// Gives the most that an ordinary pair of the group takes.
static sxt_ns measure_group(struct sxt_why *why, uint32_t number)
{
    struct sxt_why_group *group = &why->groups.items[number];
    struct sxt_histogram *latencies = sxt_histogram_of(&why->latency.groups, number);
    sxt_ns over = why->latency.over;
    group->count = latencies->count;
    group->median = sxt_histogram_quantile(latencies, 500);
    sxt_ns limit = ordinary_limit(latencies, group->median);
    group->slow_over = over != SXT_NS_MIN ? over : group->count > 1 ? limit : 0;
    return over >= group->median ? SXT_MIN(limit, over) : limit;
}

static struct sxt_error *study_group(struct sxt_why *why, uint32_t number)
{
    struct sxt_why_group *group = &why->groups.items[number];
    sxt_ns limit = measure_group(why, number);
    group->studied = true;
    group->first_ordinary = why->cases.count;
    sxt_top_sort(&group->sample);
    for (size_t i = 0; group->count > 1 && i < group->sample.heap.count; i++) {
        struct sxt_case pair = case_of(&group->sample.heap.items[i]);
        if (pair.latency <= limit)
            SXT_TRY(SXT_PUSH(&why->cases, pair));
    }
    group->ordinary_count = why->cases.count - group->first_ordinary;
    return NULL;
}

// One that began just before the trace ended needs no explaining.
static struct sxt_error *choose_open_cases(struct sxt_why *why)
{
    sxt_top_sort(&why->oldest);
    for (size_t i = 0; i < why->oldest.heap.count; i++) {
        struct sxt_case pair = case_of(&why->oldest.heap.items[i]);
        measure_group(why, pair.group);
        if (sxt_case_is_slow(why, &pair))
            SXT_TRY(SXT_PUSH(&why->cases, pair));
    }
    why->open_count = why->cases.count;
    return NULL;
}

static struct sxt_error *choose_cases(struct sxt_why *why, uint64_t top)
{
    SXT_TRY(choose_open_cases(why));
    sxt_top_sort(&why->slowest);
    size_t kept = why->slowest.heap.count;
    why->slowest_count = why->open_count + kept;
    why->listed = why->open_count + (size_t)SXT_MIN(top, (uint64_t)kept);
    for (size_t i = 0; i < kept; i++)
        SXT_TRY(SXT_PUSH(&why->cases, case_of(&why->slowest.heap.items[i])));
    for (size_t i = 0; i < why->slowest_count; i++) {
        if (!why->groups.items[why->cases.items[i].group].studied)
            SXT_TRY(study_group(why, why->cases.items[i].group));
        bool slow = i >= why->open_count && sxt_case_is_slow(why, &why->cases.items[i]);
        why->slow_count += slow;
        why->more_are_slow = slow && kept == why->slowest.limit;
    }
    if (!why->latency.by.count && why->groups.count && !why->groups.items[0].studied)
        SXT_TRY(study_group(why, 0));
    struct sxt_pair_counts sum = sxt_latency_add_up(&why->latency);
    why->pairs = sum.pairs - sum.untimed;
    return NULL;
}

static struct sxt_error *explain(struct sxt_why *why, struct sxt_graphs **graphs)
{
    const struct sxt_set *set = why->scene.query->set;
    bool has_kernel = false;
    for (size_t i = 0; i < set->host_count; i++)
        has_kernel |= set->hosts[i].kernel != NULL;
    if (has_kernel && why->cases.count) {
        SXT_TRY(sxt_graphs_open(set, graphs));
        why->scene.world = sxt_graphs_world(*graphs);
    }
    SXT_TRY(sxt_set_span(set, &why->scene.trace));
    SXT_TRY(sxt_why_follow_paths(why));
    SXT_TRY(sxt_why_find_spans(why));
    return sxt_why_rank(why);
}

static struct sxt_error *report(struct sxt_why *why)
{
    if (sxt_report_is_overview(why->scene.query->report)) {
        why->latency.quiet = true;
    } else {
        SXT_TRY(sxt_why_report_causes(why));
        SXT_TRY(sxt_why_report_tail(why));
        SXT_TRY(sxt_why_report_typical(why));
    }
    SXT_TRY(sxt_why_tell(why));
    return sxt_latency_summarize(&why->latency);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    SXT_AUTO(sxt_graphs) struct sxt_graphs *graphs = NULL;
    SXT_AUTO(sxt_why) struct sxt_why why = {.scene.query = query};
    SXT_TRY(sxt_latency_init(&why.latency, query, args, "why"));
    why.latency.watcher = (struct sxt_pair_watcher){take_pair, take_open, forget, &why};
    why.slowest.limit = SXT_MAX(why.latency.listed, (uint64_t)TAIL_PAIRS);
    why.oldest.limit = SXT_MIN(why.latency.listed, (uint64_t)TAIL_PAIRS);
    SXT_TRY(sxt_latency_gather(&why.latency));
    sxt_latency_warn(&why.latency);
    SXT_TRY(choose_cases(&why, why.latency.listed));
    SXT_TRY(explain(&why, &graphs));
    return report(&why);
}

static const struct sxt_table *const tables[] = {
    &sxt_causes_table, &sxt_tail_table, &sxt_typical_table, &sxt_latency_summary_table, NULL,
};

const struct sxt_analysis sxt_why_analysis = {
    .name = "why",
    .summary = "explain what made the slow requests slow",
    .description =
        "Pairs events as `latency` does, follows each slow pair through threads and hosts, and "
        "compares it with the ordinary ones. Causes are ranked by their time beyond what is typical. "
        "With no options, it takes the outermost pair of events.\n\n"
        "A pair is slow if it is far beyond the median, or else beyond --over. Without a kernel "
        "trace, the causes are the nested spans that grew.",
    .examples = "sextant why TRACE\n"
                "sextant why --from app:send --to app:receive --key number --over 10ms TRACE\n"
                "sextant why --top 100 --format csv TRACE",
    .options = sxt_latency_options,
    .args_size = sizeof(struct sxt_latency_args),
    .tables = tables,
    .prepare = sxt_latency_prepare,
    .messages = sxt_latency_messages,
    .run = run,
    .missing = sxt_latency_missing,
};
