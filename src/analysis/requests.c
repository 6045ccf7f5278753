// requests: the services of a trace, their slowest requests, and who calls whom (docs/requests.md).
#include <inttypes.h>

#include "analysis/request_command.h"
#include "present/request_tables.h"
#include "request/described.h"
#include "request/figures.h"
#include "request/threads.h"
#include "table/human.h"

enum { ROWS_SHOWN = 20, NAME_CELLS = SXT_DESCRIBED_PORT + 1 };

// The columns of `services`, after its keys.
static const enum sxt_figure figures[] = {SXT_FIGURE_PAIRS,   SXT_FIGURE_OPEN, SXT_FIGURE_MIN, SXT_FIGURE_P50,
                                          SXT_FIGURE_P50 + 2, SXT_FIGURE_MAX,  SXT_FIGURE_OVER};

// The services of one source.
struct source_listing {
    struct source_listing *next;
    struct sxt_request_command *command;
    struct sxt_service service;
    struct sxt_top worst;
    bool *streams;       // Whether the table `requests` has begun; NULL if it is not wanted.
    uint32_t host;       // For pairs: that of all their ends; or SXT_NONE.
    bool seen;           // A pair has ended.
    struct sxt_text key; // For a cell.
};

struct requests {
    struct sxt_request_command command; // Its own service is not used.
    struct source_listing *first, *last;
    bool streams;
    uint64_t rows, room; // Of `calls`.
};

static void source_listing_destroy(struct source_listing *listing)
{
    if (!listing)
        return;
    sxt_service_deinit(&listing->service);
    sxt_top_deinit(&listing->worst);
    sxt_text_deinit(&listing->key);
    free(listing);
}

SXT_DEFINE_AUTO(source_listing)

static void requests_cleanup(struct requests *self)
{
    while (self->first) {
        struct source_listing *listing = self->first;
        self->first = listing->next;
        source_listing_destroy(listing);
    }
    sxt_request_command_deinit(&self->command);
}

static struct sxt_error *begin(void *context)
{
    struct source_listing *listing = context;
    sxt_top_deinit(&listing->worst);
    listing->seen = false;
    if (!listing->streams || *listing->streams)
        return NULL;
    *listing->streams = true;
    return sxt_report_begin(listing->command->query->report, &sxt_requests_table, NULL, 0);
}

static enum sxt_request_kind kind_of_pairs(const struct sxt_service *service)
{
    return service->pairs_are_messages ? SXT_KIND_MESSAGE : SXT_KIND_EVENTS;
}

static struct sxt_error *describe_pair(struct source_listing *listing, const struct sxt_request *request,
                                       struct sxt_request_description *ret)
{
    const struct sxt_service *service = &listing->service;
    struct sxt_value tid, key[SXT_MAX_KEYS];
    SXT_TRY(sxt_thread_of_end(service->query->set, request->to, &tid));
    *ret = (struct sxt_request_description){kind_of_pairs(service), request->to->host, service->names.service,
                                            .tid = tid.kind == SXT_NULL ? SXT_NO_TID : tid.i};
    sxt_key_values(request->key, service->key->count, key);
    for (size_t i = 0; i < service->key->count; i++) {
        sxt_text_printf(&listing->key, "%s%s ", i ? ", " : "", service->labels[i].name);
        sxt_text_column_cell(&listing->key, &service->labels[i], &key[i], SXT_EMPTY_SPAN);
    }
    return sxt_text_error(&listing->key);
}

static struct sxt_error *take_ended(void *context, const struct sxt_request *request)
{
    struct source_listing *listing = context;
    const struct sxt_query *query = listing->command->query;
    listing->host = !listing->seen || listing->host == request->to->host ? request->to->host : SXT_NONE;
    listing->seen = true;
    struct sxt_rank rank = {request->duration, request->from->time};
    if (rank.score <= listing->command->over || !(listing->streams || sxt_top_admits(&listing->worst, rank)))
        return NULL;
    struct sxt_request_description pair;
    listing->key.length = 0;
    SXT_TRY(request->description ? NULL : describe_pair(listing, request, &pair));
    struct sxt_value described[SXT_DESCRIBED_COLUMNS];
    sxt_description_cells(query->set, request->description ? request->description : &pair, described);
    struct sxt_value cells[] = {
        sxt_int(request->duration),
        sxt_time_cell(request->from->time),
        sxt_time_cell(request->to->time),
        described[SXT_DESCRIBED_KIND],
        sxt_host_cell(query, request->description ? request->description->host : pair.host),
        described[SXT_DESCRIBED_SERVICE],
        described[SXT_DESCRIBED_LABEL],
        described[SXT_DESCRIBED_CLIENT],
        described[SXT_DESCRIBED_CLIENT_PORT],
        described[SXT_DESCRIBED_TID],
        described[SXT_DESCRIBED_COMM],
        sxt_text_or_null(&listing->key),
    };
    return listing->streams ? sxt_report_row(query->report, cells)
                            : sxt_top_add(&listing->worst, rank, cells, SXT_COUNT(cells));
}

static struct sxt_error *take_unended(void *context, const struct sxt_request *request)
{
    (void)context;
    (void)request;
    return NULL;
}

// Reads the first source from `*next` on that has requests, and puts its listing last.
static struct sxt_error *add_listing(struct requests *self, struct sxt_service_options options, size_t *next)
{
    const struct sxt_query *query = self->command.query;
    SXT_AUTO(source_listing) struct source_listing *listing = SXT_TRY_ALLOC(calloc(1, sizeof(*listing)));
    listing->command = &self->command;
    listing->streams = sxt_report_wants(query->report, &sxt_requests_table) ? &self->streams : NULL;
    listing->worst.limit =
        sxt_report_wants(query->report, &sxt_worst_requests_table) ? self->command.listed : 0;
    struct sxt_request_sink sink = {begin, take_ended, take_unended, listing, .once = listing->streams};
    for (;;) {
        SXT_TRY(sxt_service_open_next(&listing->service, query, options, next));
        struct sxt_error *err = sxt_service_read(&listing->service, &sink);
        if (!err)
            break;
        if (err->code != SXT_E_NOT_FOUND)
            return err;
        sxt_error_destroy(err); // Events that are named like pairs may turn out to be none.
    }
    sxt_service_warn(&listing->service);
    *(self->last ? &self->last->next : &self->first) = listing;
    self->last = SXT_TAKE(listing);
    return NULL;
}

static struct sxt_error *add_siblings(struct requests *self, const struct sxt_service *service)
{
    struct sxt_service_options options = service->options;
    for (size_t i = 0; i < SXT_COUNT(service->siblings) && (options.service = service->siblings[i]); i++) {
        SXT_AUTO(sxt_error) struct sxt_error *err = add_listing(self, options, &(size_t){0});
        if (err && err->code != SXT_E_NOT_FOUND)
            return SXT_TAKE(err);
    }
    return NULL;
}

static struct sxt_error *read_sources(struct requests *self, struct sxt_service_options options)
{
    options.all_services = true;
    for (size_t next = 0;;) {
        SXT_AUTO(sxt_error) struct sxt_error *err = add_listing(self, options, &next);
        if (err)
            return err->code == SXT_E_NOT_FOUND && self->first ? NULL : SXT_TAKE(err);
        options.has_others |= self->last->service.source->kind < SXT_KIND_ACTIVATION;
        SXT_TRY(add_siblings(self, &self->last->service));
    }
}

// `cells` are a group's name, and then its figures.
static struct sxt_error *report_service(const struct source_listing *listing, const struct sxt_value *cells)
{
    const struct sxt_service *service = &listing->service;
    const struct sxt_query *query = service->query;
    struct sxt_value row[NAME_CELLS + SXT_MAX_KEYS + SXT_COUNT(figures)], *cell = row;
    if (!service->is_described) {
        sxt_description_cells(query->set,
                              &(struct sxt_request_description){kind_of_pairs(service),
                                                                listing->seen ? listing->host : SXT_NONE,
                                                                .service = service->names.service},
                              row);
        cell += NAME_CELLS;
    }
    for (size_t i = 0; i < service->by.count; i++)
        *cell++ = cells[i];
    for (size_t i = 0; i < SXT_COUNT(figures); i++)
        *cell++ = cells[service->by.count + figures[i]];
    if (query->set->host_count == 1)
        row[SXT_DESCRIBED_HOST] = sxt_host_cell(query, 0);
    return sxt_report_row(query->report, row);
}

struct service_rows {
    const struct source_listing *listing;
    uint64_t count, room;
};

static struct sxt_error *take_group(void *context, const struct sxt_value *cells)
{
    struct service_rows *rows = context;
    return rows->count++ < rows->room ? report_service(rows->listing, cells) : NULL;
}

static struct sxt_error *report_services(const struct requests *self)
{
    struct sxt_query *query = self->command.query;
    const struct sxt_service *first = &self->first->service;
    struct sxt_column keys[SXT_MAX_KEYS];
    size_t count = 0;
    for (size_t i = first->is_described ? NAME_CELLS : 0; i < first->by.count; i++)
        keys[count++] = sxt_key_column(&first->by, i);
    SXT_TRY(sxt_report_begin(query->report, &sxt_services_table, keys, count));
    uint64_t ended = 0;
    for (const struct source_listing *listing = self->first; listing; listing = listing->next)
        ended += sxt_service_sum(&listing->service).ended;
    struct service_rows rows = {.room = sxt_report_room(query->report, ROWS_SHOWN)};
    for (rows.listing = self->first; rows.listing; rows.listing = rows.listing->next) {
        // A check fails on a trace with no requests, but not on one that only lacks some kind of them.
        struct sxt_request_counts sum = sxt_service_sum(&rows.listing->service);
        if (sum.ended || sum.unmatched_from || (!ended && rows.listing == self->first))
            SXT_TRY(sxt_judge_groups(&self->command, &rows.listing->service, take_group, &rows));
    }
    return sxt_report_end_cut(query->report, &sxt_services_table, rows.count, rows.room);
}

static struct sxt_error *report_worst(const struct requests *self, const struct sxt_request_args *args)
{
    const struct sxt_query *query = self->command.query;
    SXT_AUTO(sxt_top) struct sxt_top worst = {.limit = self->command.listed};
    uint64_t over = 0;
    for (const struct source_listing *listing = self->first; listing; listing = listing->next) {
        over += sxt_service_sum(&listing->service).over;
        for (size_t i = 0; i < listing->worst.heap.count; i++) {
            const struct sxt_top_row *row = &listing->worst.heap.items[i];
            if (sxt_top_admits(&worst, row->rank))
                SXT_TRY(sxt_top_add(&worst, row->rank, row->cells, SXT_REQUEST_COLUMNS));
        }
    }
    if (args->over && !args->top && worst.heap.count && over > worst.limit)
        sxt_say(query->monitor, SXT_WARNING,
                "only the slowest %d of %" PRIu64 " requests over %s are listed; --table requests lists all",
                SXT_MAX_LISTED, over, args->over);
    return worst.heap.count ? sxt_top_report_table(&worst, query->report, &sxt_worst_requests_table) : NULL;
}

static struct sxt_error *take_call(void *context, const struct sxt_service_call *call)
{
    struct requests *self = context;
    struct sxt_report *report = self->command.query->report;
    SXT_TRY(self->rows ? NULL : sxt_report_begin(report, &sxt_service_calls_table, NULL, 0));
    struct sxt_value cells[] = {
        sxt_string(call->from), sxt_string(call->to), sxt_uint(call->requests),
        call->from_requests ? sxt_float((double)call->requests / (double)call->from_requests) : sxt_null()};
    return self->rows++ < self->room ? sxt_report_row(report, cells) : NULL;
}

static struct sxt_error *take_step(void *context, const struct sxt_request_step *step)
{
    const struct sxt_query *query = context;
    struct sxt_value cells[] = {sxt_time_cell(step->request_start),
                                sxt_port_cell(step->client_port),
                                sxt_uint(step->depth),
                                sxt_string(step->service),
                                sxt_string(step->label),
                                sxt_time_cell(step->start),
                                sxt_time_cell(step->end),
                                sxt_host_cell(query, step->host),
                                sxt_tid_value(step->tid),
                                sxt_string(step->comm)};
    return sxt_report_row(query->report, cells);
}

static struct sxt_error *report_calls_and_steps(struct requests *self)
{
    struct sxt_query *query = self->command.query;
    self->room = sxt_report_room(query->report, ROWS_SHOWN);
    SXT_TRY(sxt_report_begin(query->report, &sxt_steps_table, NULL, 0));
    for (struct source_listing *listing = self->first; listing; listing = listing->next) {
        const struct sxt_request_source *source = listing->service.source;
        if (source->list_calls && sxt_report_wants(query->report, &sxt_service_calls_table))
            SXT_TRY(source->list_calls(&listing->service, take_call, self));
        if (source->list_steps && sxt_report_wants(query->report, &sxt_steps_table))
            SXT_TRY(source->list_steps(&listing->service, take_step, query));
    }
    return sxt_report_end_cut(query->report, &sxt_service_calls_table, self->rows, self->room);
}

static struct sxt_error *read_settings(struct sxt_request_command *command,
                                       const struct sxt_request_args *args)
{
    SXT_TRY(sxt_request_settings(command, args, sxt_services_table.columns + NAME_CELLS + 1));
    for (size_t i = 0; i < command->checks.list.count; i++)
        command->checks.list.items[i].column = figures[command->checks.list.items[i].column];
    return NULL;
}

static struct sxt_error *prepare(const void *args, struct sxt_open_options *open)
{
    (void)open;
    SXT_AUTO(sxt_request_command) struct sxt_request_command command = {0};
    return read_settings(&command, args);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    SXT_AUTO(requests) struct requests self = {.command.query = query};
    SXT_TRY(read_settings(&self.command, args));
    SXT_TRY(read_sources(&self, sxt_request_options(&self.command, args, "requests")));
    SXT_TRY(sxt_report_end(query->report));
    SXT_TRY(report_services(&self));
    for (const struct source_listing *listing = self.first; listing; listing = listing->next)
        SXT_TRY(sxt_report_periods(query, listing->service.periods.items, listing->service.periods.count));
    SXT_TRY(report_calls_and_steps(&self));
    return report_worst(&self, args);
}

// Any kernel trace with paths may have periodic threads, or processes.
static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool likely;
    SXT_TRY(sxt_requests_are_likely(set, &likely));
    return likely ? NULL : sxt_path_missing(set, lack);
}

static const struct sxt_table *const tables[] = {&sxt_services_table,
                                                 &sxt_worst_requests_table,
                                                 &sxt_requests_table,
                                                 &sxt_service_calls_table,
                                                 &sxt_steps_table,
                                                 &sxt_periods_table,
                                                 NULL};

const struct sxt_analysis sxt_requests_analysis = {
    .name = "requests",
    .summary = "list the services, their slowest requests, and who calls whom",
    .description =
        "A request is anything with a start and an end that somebody waited for, and a service is a set of "
        "like requests. They come from the application's own pairs of events and from sockets. Where "
        "there are neither, they are the activations of periodic threads and the lives of processes.\n\n"
        "--by and --filter take the columns kind, host, service, port, label, client, client_port, tid and "
        "comm; or for pairs, the events' fields.",
    .examples = "sextant requests TRACE\n"
                "sextant requests --table requests --format csv TRACE\n"
                "sextant requests --check 'p99 < 2s && open == 0' TRACE",
    .options = sxt_requests_options,
    .args_size = sizeof(struct sxt_request_args),
    .tables = tables,
    .filters_rows = true,
    .prepare = prepare,
    .messages = sxt_request_messages,
    .explained_by = "why",
    .run = run,
    .missing = missing,
};
