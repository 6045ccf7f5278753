// latency: how long it took from one kind of event to another (docs/latency.md).
#include "analysis/analysis.h"
#include "request/pairs.h"

#include <inttypes.h>

static bool shows_only(const struct sxt_report *report, const struct sxt_table *table)
{
    return sxt_report_wants(report, table) && !sxt_report_wants(report, &sxt_latency_summary_table);
}

static void choose_limits(struct sxt_latency *latency)
{
    const struct sxt_report *report = latency->query->report;
    if (sxt_report_wants(report, &sxt_worst_table))
        latency->worst.limit = latency->listed;
    bool brief = sxt_report_format(report) == SXT_FORMAT_TEXT && !shows_only(report, &sxt_unmatched_table);
    if (sxt_report_wants(report, &sxt_unmatched_table))
        latency->unmatched.limit = brief ? latency->top : SXT_MAX_LISTED;
}

// An empty list is worth a table to a program, but not to a person.
static struct sxt_error *report_list(struct sxt_latency *latency, const struct sxt_table *table,
                                     struct sxt_top *rows)
{
    struct sxt_report *report = latency->query->report;
    if (sxt_report_wants(report, table))
        SXT_TRY(sxt_latency_find_threads(latency, table, rows));
    if (!rows->heap.count && sxt_report_format(report) == SXT_FORMAT_TEXT && !shows_only(report, table))
        return NULL;
    SXT_TRY(sxt_report_begin(report, table, latency->labels, latency->label_count));
    SXT_TRY(sxt_top_report(rows, report));
    return sxt_report_end(report);
}

static struct sxt_error *report_unmatched(struct sxt_latency *latency, uint64_t count)
{
    const struct sxt_query *query = latency->query;
    uint64_t left_out = count - latency->unmatched.heap.count;
    SXT_TRY(sxt_team_sum(query->set->team, &left_out, 1));
    if (left_out && shows_only(query->report, &sxt_unmatched_table))
        return sxt_latency_stream_unmatched(latency);
    SXT_TRY(report_list(latency, &sxt_unmatched_table, &latency->unmatched));
    if (!left_out || !latency->unmatched.limit)
        return NULL;
    if (sxt_report_format(query->report) != SXT_FORMAT_TEXT)
        sxt_say(query->monitor, SXT_WARNING,
                "only the first %d unmatched events are listed; --table unmatched lists all", SXT_MAX_LISTED);
    return sxt_report_prose(query->report, "And %" PRIu64 " more: --table unmatched lists them all.",
                            left_out);
}

static struct sxt_error *report_sums(struct sxt_latency *latency, struct sxt_pair_counts *ret)
{
    const struct sxt_query *query = latency->query;
    *ret = sxt_latency_add_up(latency);
    sxt_latency_warn(latency);
    SXT_TRY(sxt_latency_tell_open(latency, "starts"));
    SXT_TRY(sxt_report_prose(query->report, "Latency from %s to %s", latency->matcher.from.name,
                             latency->matcher.to.name));
    SXT_TRY(sxt_latency_summarize(latency));
    return sxt_report_histogram(query->report, &latency->groups);
}

// The other peers of a team have nothing left to report, but the lists need their help.
static struct sxt_error *report_answer(struct sxt_latency *latency, const struct sxt_latency_args *args)
{
    const struct sxt_query *query = latency->query;
    struct sxt_pair_counts sum = {0};
    if (sxt_team_leads(query->set->team))
        SXT_TRY(report_sums(latency, &sum));
    SXT_TRY(report_list(latency, &sxt_worst_table, &latency->worst));
    if (args->over && !args->top && latency->worst.limit && sum.over > latency->worst.limit)
        sxt_say(query->monitor, SXT_WARNING,
                "only the slowest %d of %" PRIu64 " pairs over %s are listed; --table pairs lists all",
                SXT_MAX_LISTED, sum.over, args->over);
    return report_unmatched(latency, sum.unmatched_from + sum.unmatched_to);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    SXT_AUTO(sxt_latency) struct sxt_latency latency = {0};
    SXT_TRY(sxt_latency_init(&latency, query, args, "latency"));
    choose_limits(&latency);
    SXT_TRY(sxt_latency_gather(&latency));
    return report_answer(&latency, args);
}

static const struct sxt_table *const tables[] = {
    &sxt_worst_table,     &sxt_latency_summary_table, &sxt_histogram_table,
    &sxt_unmatched_table, &sxt_pairs_table,           NULL,
};

const struct sxt_analysis sxt_latency_analysis = {
    .name = "latency",
    .summary = "time from one event to another, and list the slowest",
    .description = "Pairs each start with the end that has the same key, and shows how long the pairs took, "
                   "which were slowest, and what never found its other end. Whatever is left out of --from, "
                   "--to and --key is worked out from the events' names and data.\n\n"
                   "Pairing sees every event. A pair is reported if it starts between --begin and --end, and "
                   "--filter holds for either of its events.",
    .examples = "sextant latency TRACE\n"
                "sextant latency --from app:send --to app:receive --key source,number --over 10ms TRACE\n"
                "sextant latency --from sched_waking --to sched_switch --key tid --to-key next_tid TRACE\n"
                "sextant latency --check 'p99 < 2ms && lost_events == 0' TRACE",
    .options = sxt_latency_options,
    .args_size = sizeof(struct sxt_latency_args),
    .tables = tables,
    .check_for_team = sxt_suits_any_team,
    .prepare = sxt_latency_prepare,
    .messages = sxt_latency_messages,
    .run = run,
    .missing = sxt_latency_missing,
};
