// io: how long block requests took, and the bytes that each process and file saw (docs/kernel.md).
#include "analysis/analysis.h"
#include "present/timing_tables.h"

static const struct sxt_column summary_columns[] = {
    SXT_TIMING_SUMMARY_COLUMNS, {"failed", SXT_COLUMN_COUNT, 0}, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(0),
    {"bytes", SXT_COLUMN_BYTES, SXT_COLUMN_SPARE},
    {"sector", SXT_COLUMN_ID, SXT_COLUMN_SPARE},
    {0},
};

static const struct sxt_table summary = {
    .name = "summary", .title = "Block requests", .columns = summary_columns};
static const struct sxt_table worst = {
    .name = "worst", .title = "Longest requests", .columns = worst_columns};
static void sxt_io_totals_cleanup(struct sxt_io_totals *totals)
{
    sxt_totals_deinit(&totals->processes);
    sxt_totals_deinit(&totals->files);
}

static struct sxt_error *replay(struct sxt_timing *timing)
{
    const struct sxt_report *report = timing->query->report;
    SXT_AUTO(sxt_io_requests) struct sxt_io_requests *requests = NULL;
    SXT_AUTO(sxt_io_bytes) struct sxt_io_bytes *bytes = NULL;
    struct sxt_observer observers[2];
    size_t count = 0;
    if ((timing->machine->layout.kinds & SXT_BLOCK_KINDS) == SXT_BLOCK_KINDS)
        SXT_TRY(sxt_io_requests_create(timing, &observers[count++], &requests));
    if (sxt_report_wants(report, &sxt_io_processes_table) || sxt_report_wants(report, &sxt_io_files_table))
        SXT_TRY(sxt_io_bytes_create(timing, timing->context, &observers[count++], &bytes));
    SXT_TRY(sxt_machine_run(timing->machine, observers, count));
    if (requests)
        sxt_io_requests_finish(requests);
    return bytes ? sxt_io_bytes_finish(bytes) : NULL;
}

// Either half will do.
static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    if (sxt_set_has(set, SXT_NEED(DISKS)) || sxt_set_has(set, SXT_NEED(SYSCALLS)))
        return NULL;
    return sxt_find_lack(set, SXT_NEED(DISKS) | SXT_NEED(SYSCALLS), lack);
}

static struct sxt_error *tell_missing_half(const struct sxt_query *query, const struct sxt_table *table,
                                           unsigned needs, const char *half)
{
    if (!sxt_report_wants(query->report, table) || sxt_set_has(query->set, needs))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_AUTO(sxt_lack) struct sxt_lack lack = {0};
    SXT_TRY(sxt_find_lack(query->set, needs, &lack));
    sxt_text_lack(&text, query->set, &lack);
    sxt_say(query->monitor, SXT_NOTE, "no %s: %s", half, sxt_text_string(&text));
    return sxt_text_error(&text);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    static const struct sxt_timing_kind kind = {
        .summary = &summary,
        .worst = &worst,
        .things = "block requests",
        .no_start = "completions with no issue",
        .no_end = "issues with no completion",
        .replay = replay,
    };
    SXT_TRY(sxt_require(query->set, missing));
    SXT_TRY(tell_missing_half(query, &summary, SXT_NEED(DISKS), "block requests"));
    SXT_TRY(
        tell_missing_half(query, &sxt_io_processes_table, SXT_NEED(SYSCALLS), "bytes by process or file"));
    SXT_AUTO(sxt_io_totals) struct sxt_io_totals totals;
    sxt_io_totals_init(&totals);
    SXT_AUTO(sxt_timing) struct sxt_timing timing = {0};
    SXT_TRY(sxt_timing_measure(&timing, &kind, query, args, &totals));
    SXT_TRY(sxt_report_timing(&timing));
    return sxt_report_io_totals(&timing, &totals);
}

const struct sxt_analysis sxt_io_analysis = {
    .name = "io",
    .summary = "how long disk requests took, and bytes by process and file",
    .description =
        "Times each block request of a Linux kernel trace from issue to completion. Also adds up the "
        "bytes that the read and write calls moved, for each process and each file, pipe or socket.",
    .examples = "sextant io TRACE\n"
                "sextant io --by comm TRACE\n"
                "sextant io --filter '$comm == \"postgres\"' --table files TRACE",
    SXT_TIMING_ARGUMENTS,
    .tables = (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table,
                                                &sxt_io_processes_table, &sxt_io_files_table, NULL},
    .checked = (const struct sxt_table *const[]){&summary, NULL},
    .explained_by = "io --table worst",
    .run = run,
    .missing = missing,
};
