#include "present/timing_tables.h"

#include <inttypes.h>

#include "kernel/descriptors.h"

enum { OVERVIEW_ROWS = 20 };

static uint64_t room(const struct sxt_timing *timing)
{
    return sxt_report_room(timing->query->report, SXT_MAX(timing->top, (uint64_t)OVERVIEW_ROWS));
}

static struct sxt_error *report_summary(struct sxt_timing *timing)
{
    struct sxt_report *report = timing->query->report;
    size_t count = timing->summary.ranked.count;
    SXT_TRY(sxt_begin_keyed_table(report, timing->kind->summary, &timing->by));
    uint64_t given = sxt_report_rows_to_give(report, timing->kind->summary, room(timing));
    for (size_t i = 0; i < count && i < given; i++) {
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&timing->summary.ranked, &record));
        const struct sxt_timing_figures *figures = sxt_record_head(record);
        struct sxt_value cells[SXT_TIMING_CELLS], *cell = cells + SXT_TIMING_FIRST_GROUP + timing->by.count;
        sxt_unpack_values(sxt_record_tail(record, sizeof(*figures)), cells);
        *cell++ = sxt_uint(figures->count);
        *cell++ = sxt_int(figures->min);
        *cell++ = sxt_int(figures->mean);
        *cell++ = sxt_int(figures->p99);
        *cell++ = sxt_int(figures->max);
        *cell++ = sxt_int(figures->total);
        *cell = sxt_uint(figures->failures);
        SXT_TRY(sxt_report_row(report, cells));
    }
    return sxt_report_end_cut(report, timing->kind->summary, count, room(timing));
}

static struct sxt_error *report_worst(struct sxt_timing *timing)
{
    struct sxt_report *report = timing->query->report;
    if (!timing->worst.heap.count && sxt_report_is_overview(report))
        return NULL;
    struct sxt_column labels[SXT_MAX_KEYS];
    size_t count = 0;
    for (size_t i = 0; i < timing->by.count; i++)
        if (timing->by_fact[i] == SXT_NO_FACT)
            labels[count++] = sxt_key_column(&timing->by, i);
    SXT_TRY(sxt_report_begin(report, timing->kind->worst, labels, count));
    SXT_TRY(sxt_top_report(&timing->worst, report));
    return sxt_report_end(report);
}

static void tell_left_out(const struct sxt_timing *timing)
{
    const struct sxt_timing_kind *kind = timing->kind;
    struct sxt_monitor *monitor = timing->query->monitor;
    if (kind->no_start && timing->without_start)
        sxt_say(monitor, SXT_NOTE, "%s, left out: %" PRIu64, kind->no_start, timing->without_start);
    if (kind->no_end && timing->without_end)
        sxt_say(monitor, SXT_NOTE, "%s, left out: %" PRIu64, kind->no_end, timing->without_end);
}

struct sxt_error *sxt_report_timing(struct sxt_timing *timing)
{
    struct sxt_report *report = timing->query->report;
    tell_left_out(timing);
    SXT_TRY(sxt_timing_summary_rank(&timing->summary));
    if (!timing->summary.ranked.count && sxt_report_is_overview(report))
        return sxt_report_prose(report, "No %s.", timing->kind->things);
    SXT_TRY(report_summary(timing));
    SXT_TRY(sxt_report_histogram(report, &timing->summary.groups));
    return report_worst(timing);
}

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

const struct sxt_table sxt_io_processes_table = {
    .name = "processes", .title = "Bytes by process", .columns = process_columns};
const struct sxt_table sxt_io_files_table = {
    .name = "files", .title = "Bytes by file", .columns = file_columns};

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
    for (size_t i = 0; i < rows->ranked.count && i < room(timing); i++) {
        struct sxt_str record, name;
        SXT_TRY(sxt_sorter_next(&rows->ranked, &record));
        const struct sxt_traffic_row *row = sxt_record_head(record);
        struct sxt_value cells[SXT_COUNT(process_columns)], *cell = cells;
        *cell++ = sxt_string(timing->query->set->hosts[row->host].name);
        if (table == &sxt_io_processes_table) {
            const struct sxt_process_row *process = sxt_record_head(record);
            *cell++ = sxt_id_or_null(process->pid);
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
    return sxt_report_end_cut(report, table, rows->ranked.count, room(timing));
}

struct sxt_error *sxt_report_io_totals(struct sxt_timing *timing, struct sxt_io_totals *totals)
{
    SXT_TRY(report_traffic(timing, &sxt_io_processes_table, &totals->processes));
    return report_traffic(timing, &sxt_io_files_table, &totals->files);
}
