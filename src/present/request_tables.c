#include "present/request_tables.h"

enum { PERIODS_SHOWN = 20 };

static const struct sxt_column service_columns[] = {
    {"kind", SXT_COLUMN_TEXT, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {"service", SXT_COLUMN_TEXT, 0},
    {"port", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL},
    {"groups", SXT_COLUMN_KEYS, 0},
    {"requests", SXT_COLUMN_COUNT, 0},
    {"open", SXT_COLUMN_COUNT, 0},
    {"min", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE},
    {"p50", SXT_COLUMN_DURATION, 0},
    {"p99", SXT_COLUMN_DURATION, 0},
    {"max", SXT_COLUMN_DURATION, 0},
    {"over", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {0},
};

static const struct sxt_column request_columns[SXT_REQUEST_COLUMNS + 1] = {
    {"latency", SXT_COLUMN_DURATION, 0},
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"kind", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"service", SXT_COLUMN_TEXT, 0},
    {"label", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {"client", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"client_port", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"comm", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"key", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_LONG},
};

static const struct sxt_column call_columns[] = {
    {"from", SXT_COLUMN_TEXT, 0},
    {"to", SXT_COLUMN_TEXT, 0},
    {"requests", SXT_COLUMN_COUNT, 0},
    {"per_request", SXT_COLUMN_REAL, 0},
    {0},
};

static const struct sxt_column step_columns[] = {
    {"request_start", SXT_COLUMN_TIME, 0},
    {"client_port", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL},
    {"depth", SXT_COLUMN_COUNT, 0},
    {"service", SXT_COLUMN_TEXT, 0},
    {"label", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"comm", SXT_COLUMN_TEXT, 0},
    {0},
};

static const struct sxt_column period_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"activations", SXT_COLUMN_COUNT, 0},
    {"period", SXT_COLUMN_DURATION, 0},
    {"jitter", SXT_COLUMN_DURATION, 0},
    {"max_jitter", SXT_COLUMN_DURATION, 0},
    {"overruns", SXT_COLUMN_COUNT, 0},
    {"service", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {0},
};

const struct sxt_table sxt_services_table = {
    .name = "services", .title = "Services", .columns = service_columns};
const struct sxt_table sxt_worst_requests_table = {
    .name = "worst", .title = "Slowest", .columns = request_columns};
const struct sxt_table sxt_requests_table = {
    .name = "requests", .title = "Every request that ended", .columns = request_columns, .on_request = true};
const struct sxt_table sxt_service_calls_table = {
    .name = "calls", .title = "Who calls whom", .columns = call_columns};
const struct sxt_table sxt_steps_table = {.name = "steps",
                                          .title = "The threads that worked for each request",
                                          .columns = step_columns,
                                          .on_request = true};
const struct sxt_table sxt_periods_table = {
    .name = "periods", .title = "Periodic threads", .columns = period_columns};

struct sxt_value sxt_host_cell(const struct sxt_query *query, uint32_t host)
{
    bool needless = query->set->host_count == 1 && sxt_report_is_overview(query->report);
    return host == SXT_NONE || needless ? sxt_null() : sxt_string(query->set->hosts[host].name);
}

struct sxt_error *sxt_report_periods(const struct sxt_query *query, const struct sxt_period *periods,
                                     size_t count)
{
    if (!count)
        return NULL;
    uint64_t room = sxt_report_room(query->report, PERIODS_SHOWN);
    SXT_TRY(sxt_report_begin(query->report, &sxt_periods_table, NULL, 0));
    for (const struct sxt_period *row = periods; row < periods + SXT_MIN(count, room); row++) {
        struct sxt_value cells[] = {sxt_host_cell(query, row->host),
                                    row->tid == INT64_MIN ? sxt_null() : sxt_int(row->tid),
                                    sxt_string(row->comm),
                                    sxt_uint(row->activations),
                                    sxt_int(row->period),
                                    sxt_time_cell(row->jitter),
                                    sxt_time_cell(row->max_jitter),
                                    sxt_uint(row->overruns),
                                    sxt_string(row->service)};
        SXT_TRY(sxt_report_row(query->report, cells));
    }
    return sxt_report_end_cut(query->report, &sxt_periods_table, count, room);
}
