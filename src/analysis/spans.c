// spans: a program's spans, summed by name (docs/spans.md).
#include "aggregate/top.h"
#include "analysis/analysis.h"
#include "present/binaries_table.h"
#include "present/request_tables.h"
#include "query/gate.h"
#include "spans/sums.h"

enum { OVERVIEW_ROWS = 20 };

struct spans_args {
    const char *check;
    uint64_t top;
    const char *by;
    struct sxt_texts models;
    struct sxt_symbol_sources names;
};

static const struct sxt_option options[] = {
    {"top", SXT_OPTION_COUNT, offsetof(struct spans_args, top), "N", "list the N longest spans", "10", 0},
    {"by", SXT_OPTION_LIST, offsetof(struct spans_args, by), "EXPR,...",
     "split each name further: by label, tid, or a field", NULL, 0},
    {"model", SXT_OPTION_PATHS, offsetof(struct spans_args, models), "FILE",
     "add the spans that this model declares", NULL, 0},
    SXT_NAMING_OPTIONS(struct spans_args),
    SXT_CHECK_OPTION(offsetof(struct spans_args, check), "p99 < 2ms"),
    {0},
};

static const struct sxt_column summary_columns[] = {
    {"name", SXT_COLUMN_TEXT, 0},
    {"groups", SXT_COLUMN_KEYS, 0},
    {"count", SXT_COLUMN_COUNT, 0},
    {"min", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE},
    {"mean", SXT_COLUMN_DURATION, 0},
    {"p99", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE},
    {"max", SXT_COLUMN_DURATION, 0},
    {"total", SXT_COLUMN_DURATION, 0},
    {"self", SXT_COLUMN_DURATION, 0},
    {"unended", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_NULL_IS_ZERO},
    {0},
};

static const struct sxt_column span_columns[] = {
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"name", SXT_COLUMN_TEXT, 0},
    {"label", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"depth", SXT_COLUMN_COUNT, SXT_COLUMN_SPARE},
    {"duration", SXT_COLUMN_DURATION, 0},
    {"self", SXT_COLUMN_DURATION, 0},
    {"comm", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"fields", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_LONG},
    {0},
};

static const struct sxt_table summary_table = {
    .name = "summary", .title = "Spans", .columns = summary_columns};
static const struct sxt_table worst_table = {.name = "worst", .title = "Longest", .columns = span_columns};
static const struct sxt_table spans_table = {
    .name = "spans", .title = "Every span, as it ends", .columns = span_columns, .on_request = true};

struct span_listing {
    const struct sxt_query *query;
    struct sxt_spans *spans;
    struct sxt_span_sums sums;
    struct sxt_top worst;
    bool streams;
    struct sxt_text fields;
};

static void span_listing_cleanup(struct span_listing *self)
{
    sxt_span_sums_deinit(&self->sums);
    sxt_spans_destroy(self->spans);
    sxt_top_deinit(&self->worst);
    sxt_text_deinit(&self->fields);
}

static struct sxt_error *take_span(void *context, const struct sxt_indexed_span *span)
{
    struct span_listing *self = context;
    struct sxt_rank rank = {sxt_ns_sub(span->end, span->start), span->start};
    bool ended = span->ending == SXT_SPAN_ENDED, is_long = ended && sxt_top_admits(&self->worst, rank);
    if (!self->streams && !is_long)
        return NULL;
    const struct sxt_span_thread *thread = sxt_spans_thread(self->spans, span->thread);
    const struct sxt_span_kind *kind;
    SXT_TRY(sxt_spans_kind(self->spans, span->kind, &kind));
    self->fields.length = 0;
    sxt_text_span_values(&self->fields, kind, span->values);
    SXT_TRY(sxt_text_error(&self->fields));
    const struct sxt_value cells[] = {
        sxt_int(span->start),
        ended ? sxt_int(span->end) : sxt_null(),
        sxt_host_cell(self->query, thread->host),
        sxt_tid_value(thread->tid),
        sxt_string(kind->name),
        sxt_span_label(kind, span->values),
        sxt_uint(span->depth),
        ended ? sxt_int(rank.score) : sxt_null(),
        ended ? sxt_int(span->self) : sxt_null(),
        sxt_string(thread->comm),
        sxt_text_or_null(&self->fields),
    };
    SXT_TRY(is_long ? sxt_top_add(&self->worst, rank, cells, SXT_COUNT(cells)) : NULL);
    return self->streams ? sxt_report_row(self->query->report, cells) : NULL;
}

static struct sxt_error *report_summary(const struct sxt_span_sums *sums, struct sxt_report *report,
                                        uint64_t top)
{
    SXT_AUTO(sxt_sorter) struct sxt_sorter order = {0};
    SXT_TRY(sxt_distributions_by_total(&sums->groups, &order));
    uint64_t room = sxt_report_room(report, SXT_MAX(top, (uint64_t)OVERVIEW_ROWS));
    SXT_TRY(sxt_begin_keyed_table(report, &summary_table, &sums->by));
    uint64_t given = sxt_report_rows_to_give(report, &summary_table, room);
    for (size_t i = 0; i < order.count && i < given; i++) {
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&order, &record));
        const struct sxt_ranked_group *group = sxt_record_head(record);
        struct sxt_histogram *durations = sxt_histogram_of(&sums->groups, group->number);
        const struct sxt_span_sum *sum = sxt_span_sum_of(sums, group->number);
        struct sxt_value cells[SXT_COUNT(summary_columns) + SXT_MAX_KEYS] = {0},
                                                            *cell = cells + 1 + sums->by.count;
        sxt_unpack_values(sxt_record_tail(record, sizeof(*group)), cells);
        cell[0] = sxt_uint(durations->count);
        if (durations->count) {
            cell[1] = sxt_int(durations->min);
            cell[2] = sxt_int(sxt_histogram_mean(durations));
            cell[3] = sxt_int(sxt_histogram_quantile(durations, 990));
            cell[4] = sxt_int(durations->max);
        }
        cell[5] = sxt_int(group->total);
        cell[6] = sxt_int(sum->self);
        cell[7] = sum->unended || !sxt_report_is_overview(report) ? sxt_uint(sum->unended) : sxt_null();
        SXT_TRY(sxt_report_row(report, cells));
    }
    return sxt_report_end_cut(report, &summary_table, order.count, room);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool likely;
    SXT_TRY(sxt_spans_are_likely(set, NULL, NULL, &likely));
    if (!likely)
        sxt_text_add(&lack->reason,
                     "a program's events named like a begin and an end, function calls, or a --model");
    return NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct spans_args *args = arguments;
    struct sxt_report *report = query->report;
    SXT_TRY(args->models.count ? NULL : sxt_require(query->set, missing));
    SXT_AUTO(span_listing)
    struct span_listing self = {query, .worst.limit = sxt_report_wants(report, &worst_table) ? args->top : 0,
                                .streams = sxt_report_wants(report, &spans_table)};
    SXT_TRY(sxt_spans_open(query->set, &(struct sxt_span_sources){args->models, args->names}, &self.spans));
    sxt_spans_warn(self.spans);
    self.sums = (struct sxt_span_sums){self.spans,         query->span, args->by,
                                       query->filter_text, take_span,   .context = &self};
    SXT_TRY(sxt_report_begin(report, &spans_table, NULL, 0));
    SXT_TRY(sxt_sum_spans(&self.sums, query->set));
    SXT_TRY(sxt_report_end(report));
    if (!self.sums.sums.count && sxt_report_is_overview(report))
        return sxt_report_prose(report, "No spans.");
    SXT_TRY(sxt_report_wants(report, &summary_table) ? report_summary(&self.sums, report, args->top) : NULL);
    if (self.worst.heap.count || !sxt_report_is_overview(report))
        SXT_TRY(sxt_top_report_table(&self.worst, report, &worst_table));
    return sxt_report_binaries(sxt_spans_symbols(self.spans), NULL, query);
}

const struct sxt_analysis sxt_spans_analysis = {
    .name = "spans",
    .summary = "sum up a program's spans, with their self time",
    .description =
        "Every pair of events that are named like a beginning and an end, function calls, markers and what a "
        "model declares become spans, nested on their thread. A span's self time is what no span inside it "
        "took. A span counts if it starts between --begin and --end. --by and --filter take its columns and "
        "the fields of its beginning.",
    .examples = "sextant spans TRACE\n"
                "sextant spans --by comm --filter 'depth == 0' TRACE\n"
                "sextant spans --table spans --format csv TRACE",
    .options = options,
    .args_size = sizeof(struct spans_args),
    .tables = (const struct sxt_table *const[]){&summary_table, &worst_table, &spans_table,
                                                &sxt_binaries_table, NULL},
    .filters_rows = true,
    .checked = (const struct sxt_table *const[]){&summary_table, NULL},
    .explained_by = "spans --table worst",
    .run = run,
    .missing = missing,
};
