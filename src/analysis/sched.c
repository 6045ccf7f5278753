// sched: how long threads waited for a CPU (docs/kernel.md).
#include "analysis/analysis.h"
#include "present/timing_tables.h"
#include "timing/observers.h"

static const struct sxt_column summary_columns[] = {SXT_TIMING_SUMMARY_COLUMNS, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(SXT_COLUMN_DETAIL),
    {"waker", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"waker_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_DETAIL},
    {"previous", SXT_COLUMN_TEXT, SXT_COLUMN_SPARE},
    {"previous_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_DETAIL},
    {"kind", SXT_COLUMN_TEXT, 0},
    {0},
};

static const struct sxt_table summary = {
    .name = "summary", .title = "Waiting for a CPU", .columns = summary_columns};
static const struct sxt_table worst = {.name = "worst", .title = "Longest waits", .columns = worst_columns};

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    return sxt_find_lack(set, SXT_NEED(SWITCHES) | SXT_NEED(WAKE_UPS), lack);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    static const struct sxt_timing_kind kind = {
        .summary = &summary,
        .worst = &worst,
        .things = "waits for a CPU",
        .no_end = "waits with no end",
        .has_kinds = true,
        .replay = sxt_cpu_waits_replay,
    };
    SXT_TRY(sxt_require(query->set, missing));
    SXT_AUTO(sxt_timing) struct sxt_timing timing = {0};
    SXT_TRY(sxt_timing_measure(&timing, &kind, query, args, NULL));
    return sxt_report_timing(&timing);
}

const struct sxt_analysis sxt_sched_analysis = {
    .name = "sched",
    .summary = "how long threads waited for a CPU",
    .description =
        "Times each wait for a CPU in a Linux kernel trace: after a wake-up, a preemption or a fork. Says "
        "who woke the thread and who had the CPU before it. $tid, $pid and $comm are those of the thread "
        "that waits.",
    .examples = "sextant sched TRACE\n"
                "sextant sched --by tid,kind TRACE\n"
                "sextant sched --filter 'next_prio < 0' --top 3 TRACE",
    SXT_TIMING_ARGUMENTS,
    .tables = (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table, NULL},
    .checked = (const struct sxt_table *const[]){&summary, NULL},
    .explained_by = "sched --table worst",
    .run = run,
    .missing = missing,
};
