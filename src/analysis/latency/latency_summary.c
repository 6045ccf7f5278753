#include "analysis/latency/latency.h"

#include "base/escape.h"

static const struct sxt_column summary_columns[] = {
    {"groups", SXT_COLUMN_KEYS, 0},
    {"pairs", SXT_COLUMN_COUNT, 0},
    {"unmatched_from", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"unmatched_to", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"min", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"mean", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p50", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p90", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p99", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p999", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"max", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"total", SXT_COLUMN_DURATION, 0},
    {"doubtful", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"negative", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"over", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"lost_events", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {0},
};

enum { PAIRS = 0, FIGURES = SXT_COUNT(summary_columns) - 2, FAILURES_SHOWN = 10 };

const struct sxt_column *const sxt_latency_figures = summary_columns + 1;
const struct sxt_table sxt_latency_summary_table = {
    .name = "summary", .title = "Summary", .columns = summary_columns, .record = true};

struct summary {
    struct sxt_latency *latency;
    const struct sxt_checks *checks;
    uint64_t lost_events, failures;
    bool any_pairs;
};

static void put_figures(const struct summary *summary, struct sxt_histogram *histogram,
                        const struct sxt_pair_counts *counts, struct sxt_value *cell)
{
    static const unsigned per_mille[] = {500, 900, 990, 999, 1000};
    bool any = histogram->count;
    *cell++ = sxt_uint(histogram->count);
    *cell++ = sxt_uint(counts->unmatched_from);
    *cell++ = sxt_uint(counts->unmatched_to);
    *cell++ = any ? sxt_int(histogram->min) : sxt_null();
    *cell++ = any ? sxt_int(sxt_histogram_mean(histogram)) : sxt_null();
    for (size_t i = 0; i < SXT_COUNT(per_mille); i++)
        *cell++ = any ? sxt_int(sxt_histogram_quantile(histogram, per_mille[i])) : sxt_null();
    *cell++ = sxt_int(sxt_ns_clamp(histogram->total));
    *cell++ = sxt_uint(counts->doubtful);
    *cell++ = sxt_uint(counts->negative);
    *cell++ = summary->latency->over == SXT_NS_MIN ? sxt_null() : sxt_uint(counts->over);
    *cell = sxt_uint(summary->lost_events);
}

static struct sxt_error *fail_check(struct summary *summary, const struct sxt_check *check,
                                    const struct sxt_value *row)
{
    const struct sxt_latency *latency = summary->latency;
    latency->query->check_failed = true;
    if (summary->failures++ >= FAILURES_SHOWN)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text reason = {0};
    if (summary->any_pairs) {
        sxt_text_printf(&reason, "%s is ", sxt_latency_figures[check->column].name);
        sxt_check_describe(check, row + latency->by.count, &reason);
        for (size_t i = 0; i < latency->by.count; i++) {
            sxt_text_printf(&reason, "%s %s = ", i ? "," : " for", latency->by.names[i]);
            sxt_json_value(&reason, &row[i]);
        }
    } else {
        sxt_text_add(&reason, "there are no pairs");
    }
    sxt_say(latency->query->monitor, SXT_WARNING, "the check '%s' does not hold: %s", check->text,
            sxt_text_string(&reason));
    return sxt_text_error(&reason);
}

// With no pairs at all, only a check on their number can hold: a trace of the wrong thing must not pass.
// While other groups have pairs, one that has none has no durations to fail on.
static struct sxt_error *check_row(struct summary *summary, const struct sxt_value *row)
{
    const struct sxt_value *figures = row + summary->latency->by.count;
    for (size_t i = 0; i < summary->checks->list.count; i++) {
        const struct sxt_check *check = &summary->checks->list.items[i];
        bool holds = sxt_check_holds(check, figures);
        if (summary->any_pairs ? !holds && figures[check->column].kind != SXT_NULL
                               : !holds || check->column != PAIRS)
            SXT_TRY(fail_check(summary, check, row));
    }
    return NULL;
}

static struct sxt_error *report_groups(struct summary *summary)
{
    struct sxt_latency *latency = summary->latency;
    SXT_AUTO_FREE uint32_t *order = NULL;
    SXT_TRY(sxt_distributions_by_total(&latency->groups, &order));
    struct sxt_value row[SXT_MAX_KEYS + FIGURES];
    for (size_t i = 0; i < latency->counts.count; i++) {
        struct sxt_histogram *histogram = &latency->groups.histograms.items[order[i]];
        const struct sxt_pair_counts *counts = &latency->counts.items[order[i]];
        if (latency->by.count && !histogram->count && !counts->unmatched_from && !counts->unmatched_to)
            continue;
        sxt_distributions_name(&latency->groups, order[i], row);
        put_figures(summary, histogram, counts, row + latency->by.count);
        SXT_TRY(sxt_report_row(latency->query->report, row));
        if (summary->any_pairs)
            SXT_TRY(check_row(summary, row));
    }
    if (summary->any_pairs)
        return NULL;
    put_figures(summary, &(struct sxt_histogram){0}, &(struct sxt_pair_counts){0}, row + latency->by.count);
    return check_row(summary, row);
}

struct sxt_error *sxt_latency_summarize(struct sxt_latency *latency)
{
    const struct sxt_query *query = latency->query;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, query->set, NULL, query->span));
    struct summary summary = {
        .latency = latency, .checks = &latency->checks, .lost_events = gaps.lost_events};
    for (size_t i = 0; i < latency->counts.count; i++)
        summary.any_pairs |= latency->groups.histograms.items[i].count > 0;

    if (!latency->quiet)
        SXT_TRY(sxt_report_begin(query->report, &sxt_latency_summary_table, latency->by.names,
                                 latency->by.count));
    SXT_TRY(report_groups(&summary));
    if (summary.failures > FAILURES_SHOWN)
        sxt_say(query->monitor, SXT_WARNING, "and %llu more checks do not hold",
                (unsigned long long)(summary.failures - FAILURES_SHOWN));
    return sxt_report_end(query->report);
}
