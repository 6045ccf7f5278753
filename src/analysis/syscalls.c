// syscalls: how long system calls took, from entry to exit (docs/kernel.md).
#include "analysis/analysis.h"
#include "present/timing_tables.h"
#include "timing/observers.h"

static const struct sxt_column summary_columns[] = {
    SXT_TIMING_SUMMARY_COLUMNS, {"failed", SXT_COLUMN_COUNT, 0}, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(0), {"result", SXT_COLUMN_ID, SXT_COLUMN_SPARE}, {0}};

static const struct sxt_table summary = {
    .name = "summary", .title = "System calls", .columns = summary_columns};
static const struct sxt_table worst = {.name = "worst", .title = "Longest calls", .columns = worst_columns};

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    return sxt_find_lack(set, SXT_NEED(SYSCALLS), lack);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    static const struct sxt_timing_kind kind = {
        .summary = &summary,
        .worst = &worst,
        .things = "system calls",
        .no_start = "exits with no entry",
        .no_end = "entries with no exit",
        .replay = sxt_syscalls_replay,
    };
    SXT_TRY(sxt_require(query->set, missing));
    SXT_AUTO(sxt_timing) struct sxt_timing timing = {0};
    SXT_TRY(sxt_timing_measure(&timing, &kind, query, args, NULL));
    return sxt_report_timing(&timing);
}

const struct sxt_analysis sxt_syscalls_analysis = {
    .name = "syscalls",
    .summary = "how long system calls took, and which failed",
    .description =
        "Times each system call of a Linux kernel trace from entry to exit, sleep included. A call "
        "is reported if it starts between --begin and --end.",
    .examples = "sextant syscalls TRACE\n"
                "sextant syscalls --by comm --filter 'ret < 0' TRACE\n"
                "sextant syscalls --filter '$name == \"*fsync\"' --top 3 TRACE",
    SXT_TIMING_ARGUMENTS,
    .tables = (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table, NULL},
    .checked = (const struct sxt_table *const[]){&summary, NULL},
    .explained_by = "syscalls --table worst",
    .run = run,
    .missing = missing,
};
