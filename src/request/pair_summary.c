#include "request/pairs.h"

#include "base/time_text.h"
#include "table/human.h"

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
    {"open", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"oldest_open", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {0},
};

_Static_assert(SXT_COUNT(summary_columns) == SXT_FIGURES + 2, "each figure needs a column");

const struct sxt_column *const sxt_latency_figures = summary_columns + 1;
const struct sxt_table sxt_latency_summary_table = {
    .name = "summary", .title = "Summary", .columns = summary_columns, .record = true};

unsigned sxt_figure_per_mille(enum sxt_figure quantile)
{
    static const unsigned per_mille[] = {500, 900, 990, 999, 1000};
    return per_mille[quantile - SXT_FIGURE_P50];
}

struct sxt_value sxt_figure_of(struct sxt_histogram *histogram, enum sxt_figure figure)
{
    if (figure == SXT_FIGURE_TOTAL)
        return sxt_int(sxt_ns_clamp(histogram->total));
    if (!histogram->count)
        return sxt_null();
    if (figure >= SXT_FIGURE_P50)
        return sxt_int(sxt_histogram_quantile(histogram, sxt_figure_per_mille(figure)));
    return sxt_int(figure == SXT_FIGURE_MIN ? histogram->min : sxt_histogram_mean(histogram));
}

static void put_figures(const struct sxt_latency *latency, uint32_t group, uint64_t lost_events,
                        struct sxt_value *cell)
{
    struct sxt_histogram *histogram = sxt_histogram_of(&latency->groups, group);
    const struct sxt_pair_counts *counts = sxt_counts_of(latency, group);
    *cell++ = sxt_uint(histogram->count + counts->set_aside);
    *cell++ = sxt_uint(counts->unmatched_from);
    *cell++ = sxt_uint(counts->unmatched_to);
    for (enum sxt_figure figure = SXT_FIGURE_MIN; figure <= SXT_FIGURE_TOTAL; figure++)
        *cell++ = counts->set_aside && !histogram->count ? sxt_null() : sxt_figure_of(histogram, figure);
    *cell++ = sxt_uint(counts->doubtful);
    *cell++ = sxt_uint(counts->negative);
    *cell++ = latency->over == SXT_NS_MIN ? sxt_null() : sxt_uint(counts->over);
    *cell++ = sxt_uint(lost_events);
    *cell++ = sxt_uint(counts->waits[SXT_WAIT_OPEN]);
    *cell = counts->waits[SXT_WAIT_OPEN] ? sxt_int(counts->oldest_open) : sxt_null();
}

struct sxt_error *sxt_latency_summarize(struct sxt_latency *latency)
{
    const struct sxt_query *query = latency->query;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, query->set, NULL, query->span));
    struct sxt_judge judge;
    SXT_TRY(sxt_judge_init(&judge, latency));
    SXT_AUTO(sxt_sorter) struct sxt_sorter order = {0};
    SXT_TRY(sxt_distributions_by_total(&latency->groups, &order));
    if (!latency->quiet)
        SXT_TRY(sxt_begin_keyed_table(query->report, &sxt_latency_summary_table, &latency->by));
    for (size_t i = 0; i < latency->counts.count; i++) {
        struct sxt_value row[SXT_MAX_KEYS + SXT_FIGURES], *figures = row + latency->by.count;
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&order, &record));
        const struct sxt_ranked_group *group = sxt_record_head(record);
        sxt_unpack_values(sxt_record_tail(record, sizeof(*group)), row);
        put_figures(latency, (uint32_t)group->number, gaps.lost_events, figures);
        if (latency->by.count && !figures[SXT_FIGURE_PAIRS].u && !figures[SXT_FIGURE_UNMATCHED_FROM].u &&
            !figures[SXT_FIGURE_UNMATCHED_TO].u)
            continue;
        SXT_TRY(sxt_report_row(query->report, row));
        SXT_TRY(sxt_judge_row(&judge, (uint32_t)group->number, row));
    }
    SXT_TRY(sxt_judge_finish(&judge));
    return sxt_report_end(query->report);
}

void sxt_pair_counts_add(struct sxt_pair_counts *sum, struct sxt_pair_counts part)
{
    sum->unmatched_from += part.unmatched_from;
    sum->unmatched_to += part.unmatched_to;
    sum->doubtful += part.doubtful;
    sum->negative += part.negative;
    sum->over += part.over;
    sum->contested += part.contested;
    sum->set_aside += part.set_aside;
    sum->untimed += part.untimed;
    for (int kind = 0; kind < SXT_WAIT_KINDS; kind++)
        sum->waits[kind] += part.waits[kind];
    sum->queued += part.queued;
    sum->open_over += part.open_over;
    sum->oldest_open = SXT_MAX(sum->oldest_open, part.oldest_open);
    sum->longest_unseen = SXT_MAX(sum->longest_unseen, part.longest_unseen);
    sum->untied += part.untied;
    sum->unbounded += part.unbounded;
    sum->barely_over += part.barely_over;
    sum->nearly_over += part.nearly_over;
    sum->error = SXT_MAX(sum->error, part.error);
    sum->total_error = sxt_ns_add(sum->total_error, part.total_error);
    sum->max_with_error = SXT_MAX(sum->max_with_error, part.max_with_error);
}

struct sxt_pair_counts sxt_latency_add_up(const struct sxt_latency *latency)
{
    struct sxt_pair_counts sum = {0};
    for (size_t i = 0; i < latency->counts.count; i++) {
        sum.pairs += sxt_histogram_of(&latency->groups, i)->count;
        sxt_pair_counts_add(&sum, *sxt_counts_of(latency, i));
    }
    sum.pairs += sum.set_aside;
    return sum;
}

static bool outlasts_every_pair(const struct sxt_latency *latency, sxt_ns age)
{
    for (size_t i = 0; i < latency->counts.count; i++)
        if (sxt_histogram_of(&latency->groups, i)->count && sxt_histogram_of(&latency->groups, i)->max >= age)
            return false;
    return true;
}

struct sxt_error *sxt_latency_tell_open(const struct sxt_latency *latency, const char *nouns)
{
    const struct sxt_query *query = latency->query;
    struct sxt_pair_counts sum = sxt_latency_add_up(latency);
    uint64_t open = sum.waits[SXT_WAIT_OPEN], lost = sum.waits[SXT_WAIT_LOST];
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (open) {
        sxt_text_count(&text, open);
        sxt_text_add(&text, " of ");
        sxt_text_count(&text, sum.pairs + sum.unmatched_from);
        sxt_text_printf(&text, " %s never ended: %s had been open for ", nouns,
                        open > 1 ? "the oldest" : "it");
        sxt_text_duration(&text, sum.oldest_open);
        sxt_text_add(&text, " when the trace stopped");
    }
    if (!sxt_report_is_overview(query->report)) {
        if (open && outlasts_every_pair(latency, sum.oldest_open))
            sxt_say(query->monitor, SXT_WARNING, "%s", sxt_text_string(&text));
        return sxt_text_error(&text);
    }
    if (lost) {
        sxt_text_add(&text, open ? ". Whether another " : "Whether ");
        sxt_text_count(&text, lost);
        sxt_text_printf(&text, "%s%s ended is unknown, as events were lost", open ? "" : " of the ",
                        open ? "" : nouns);
    }
    SXT_TRY(sxt_text_error(&text));
    return text.length ? sxt_report_prose(query->report, "%s.", sxt_text_string(&text)) : NULL;
}
