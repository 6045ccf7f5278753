// io: how long block requests took, and the bytes that each process and file saw (docs/kernel.md).
#include "timing/io.h"
#include "analysis/analysis.h"

#include "kernel/descriptors.h"
#include "query/needs.h"

static const struct sxt_column summary_columns[] = {
    SXT_TIMING_SUMMARY_COLUMNS, {"failed", SXT_COLUMN_COUNT, 0}, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(0),
    {"bytes", SXT_COLUMN_BYTES, SXT_COLUMN_SPARE},
    {"sector", SXT_COLUMN_ID, SXT_COLUMN_SPARE},
    {0},
};
static const struct sxt_column process_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"pid", SXT_COLUMN_ID, 0},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"read", SXT_COLUMN_BYTES, 0},
    {"written", SXT_COLUMN_BYTES, 0},
    {"reads", SXT_COLUMN_COUNT, 0},
    {"writes", SXT_COLUMN_COUNT, 0},
    {0},
};
static const struct sxt_column file_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"file", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {"read", SXT_COLUMN_BYTES, 0},
    {"written", SXT_COLUMN_BYTES, 0},
    {"reads", SXT_COLUMN_COUNT, 0},
    {"writes", SXT_COLUMN_COUNT, 0},
    {0},
};

static const struct sxt_table summary = {
    .name = "summary", .title = "Block requests", .columns = summary_columns};
static const struct sxt_table worst = {
    .name = "worst", .title = "Longest requests", .columns = worst_columns};
static const struct sxt_table processes = {
    .name = "processes", .title = "Bytes by process", .columns = process_columns};
static const struct sxt_table files = {.name = "files", .title = "Bytes by file", .columns = file_columns};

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
    if (sxt_report_wants(report, &processes) || sxt_report_wants(report, &files))
        SXT_TRY(sxt_io_bytes_create(timing, timing->context, &observers[count++], &bytes));
    SXT_TRY(sxt_machine_run(timing->machine, observers, count));
    return bytes ? sxt_io_bytes_finish(bytes) : NULL;
}

static struct sxt_error *report_traffic(struct sxt_timing *timing, const struct sxt_table *table,
                                        struct sxt_totals *rows)
{
    struct sxt_report *report = timing->query->report;
    if (!sxt_report_wants(report, table))
        return NULL;
    SXT_TRY(sxt_totals_rank(rows));
    if (!rows->ranked.count && sxt_report_is_overview(report))
        return NULL;
    SXT_TRY(sxt_report_begin(report, table, NULL, 0));
    for (size_t i = 0; i < sxt_timing_rows_shown(timing, rows->ranked.count); i++) {
        struct sxt_str record, name;
        SXT_TRY(sxt_sorter_next(&rows->ranked, &record));
        const struct sxt_traffic_row *row = sxt_record_head(record);
        struct sxt_value cells[SXT_COUNT(process_columns)], *cell = cells;
        *cell++ = sxt_string(timing->query->set->hosts[row->host].name);
        if (table == &processes) {
            const struct sxt_process_row *process = sxt_record_head(record);
            *cell++ = sxt_id_cell(process->pid);
            name = sxt_str(process->name);
        } else {
            name = sxt_record_tail(record, sizeof(*row) + sizeof(row->host));
        }
        *cell++ = name.length ? sxt_bytes(name.data, name.length) : sxt_null();
        *cell++ = sxt_uint(row->traffic.bytes[SXT_READ]);
        *cell++ = sxt_uint(row->traffic.bytes[SXT_WRITTEN]);
        *cell++ = sxt_uint(row->traffic.calls[SXT_READ]);
        *cell = sxt_uint(row->traffic.calls[SXT_WRITTEN]);
        SXT_TRY(sxt_report_row(report, cells));
    }
    return sxt_timing_end_table(timing, table, rows->ranked.count);
}

static struct sxt_error *report_totals(struct sxt_timing *timing)
{
    struct sxt_io_totals *totals = timing->context;
    SXT_TRY(report_traffic(timing, &processes, &totals->processes));
    return report_traffic(timing, &files, &totals->files);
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
        .report = report_totals,
    };
    SXT_TRY(sxt_require(query->set, missing));
    SXT_TRY(tell_missing_half(query, &summary, SXT_NEED(DISKS), "block requests"));
    SXT_TRY(tell_missing_half(query, &processes, SXT_NEED(SYSCALLS), "bytes by process or file"));
    SXT_AUTO(sxt_io_totals) struct sxt_io_totals totals;
    sxt_io_totals_init(&totals);
    return sxt_timing_run(&kind, query, args, &totals);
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
    .tables =
        (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table, &processes, &files, NULL},
    .run = run,
    .missing = missing,
};
