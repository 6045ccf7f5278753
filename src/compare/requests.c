// Gathers each service's latency, whole and by label, and the calls that were made for each request.
#include <stdio.h>

#include "compare/causes.h"
#include "findings/explanation.h"
#include "program/call_stacks.h"
#include "request/described.h"
#include "request/sockets/socket_request.h"

enum { MOST_LABELS = 256, MOST_DEPTH = 32, MOST_CALLEES = 64 };

// One request's calls from one program to another, at any depth.
struct calls_between {
    const char *from, *to; // The second is NULL for a peer that was not traced, which goes by its port.
    uint16_t port;
    int64_t count;
    sxt_ns time;
};

struct request_reading {
    struct sxt_gatherer *gatherer;
    struct sxt_service service;
    bool is_sibling;
    size_t first_series, labels;
    uint64_t serial;
    struct sxt_top followed;
    struct calls_between calls[MOST_CALLEES];
    size_t call_count;
    uint32_t pair_series[2]; // All pairs of a reading have one name, so it is looked up once.
};

static void request_reading_cleanup(struct request_reading *self)
{
    sxt_service_deinit(&self->service);
    sxt_top_deinit(&self->followed);
}

static struct sxt_error *begin(void *context)
{
    struct request_reading *self = context;
    sxt_gather_again(self->gatherer, self->first_series);
    sxt_top_deinit(&self->followed);
    self->serial = 0;
    return NULL;
}

static void add_call(struct request_reading *self, struct calls_between call)
{
    struct calls_between *like =
        SXT_FIND(one, self->calls, self->call_count,
                 strcmp(one->from, call.from) == 0 &&
                     (one->to && call.to ? strcmp(one->to, call.to) == 0
                                         : one->to == call.to && one->port == call.port));
    if (like) {
        like->count++;
        like->time = sxt_ns_add(like->time, call.time);
    } else if (self->call_count < MOST_CALLEES) {
        self->calls[self->call_count++] = call;
    }
}

static void find_calls(struct request_reading *self, const struct sxt_socket_request *request, unsigned depth)
{
    const struct sxt_io_log *log = &request->traffic->logs[request->host];
    const char *from = request->description.service;
    const struct sxt_exchange *call;
    for (uint32_t at = request->exchange->calls; from && depth < MOST_DEPTH && at != SXT_NONE;
         at = call->calls) {
        call = sxt_exchange_at(log, at);
        uint16_t port = sxt_socket_at(log, call->socket)->flow.destination_port;
        struct sxt_socket_request inner = {.traffic = request->traffic};
        bool is_traced = call->peer != SXT_NONE && sxt_socket_request_at(&inner, call->peer_host, call->peer);
        if (is_traced && inner.exchange->answered != SXT_NO_TIME) {
            add_call(self, (struct calls_between){
                               from, inner.description.service, port, 1,
                               SXT_MAX(sxt_ns_sub(inner.span.end, inner.span.begin), (sxt_ns)0)});
            find_calls(self, &inner, depth + 1);
        } else if (!is_traced && port && call->asked != SXT_NO_TIME && call->ended != SXT_NO_TIME) {
            add_call(self, (struct calls_between){from, NULL, port, 1,
                                                  SXT_MAX(sxt_ns_sub(call->ended, call->asked), (sxt_ns)0)});
        }
    }
}

static struct sxt_error *gather_calls(struct request_reading *self, uint32_t latency, size_t slice)
{
    struct sxt_gatherer *gatherer = self->gatherer;
    struct sxt_subject subject = gatherer->draft.series.items[latency].subject;
    subject.kind = SXT_CHANGE_CALL;
    SXT_EACH_OF(call, self->calls, self->call_count) {
        char port[sizeof("port 65535")];
        if (!call->to)
            snprintf(port, sizeof(port), "port %u", call->port);
        subject.actor = call->from;
        subject.part = call->to ? call->to : port;
        for (subject.measure = SXT_MEASURE_COUNT; subject.measure <= SXT_MEASURE_TIME; subject.measure++) {
            uint32_t number;
            SXT_TRY(sxt_gather_series(gatherer, subject, latency, &number));
            SXT_TRY(sxt_gather_value(gatherer, number, self->serial, slice,
                                     subject.measure == SXT_MEASURE_COUNT ? call->count : call->time));
        }
    }
    return NULL;
}

// Gives the request's series of latency, and the one that counts its service's requests in each slice.
static struct sxt_error *find_series(struct request_reading *self, const struct sxt_request *request,
                                     struct sxt_latency_series *ret, uint32_t *arrivals)
{
    const struct sxt_request_description *description = request->description;
    struct sxt_gatherer *gatherer = self->gatherer;
    *ret = (struct sxt_latency_series){{self->pair_series[0], SXT_NONE}};
    *arrivals = self->pair_series[1];
    if (!description && self->serial)
        return NULL;
    const char *name = description ? description->service : self->service.names.service;
    struct sxt_subject subject = sxt_latency_of(name && *name ? name : "unknown", "");
    subject.kind = description && description->kind == SXT_KIND_SPAN ? SXT_CHANGE_SPAN : SXT_CHANGE_REQUEST;
    SXT_TRY(sxt_gather_series(gatherer, subject, SXT_NONE, &ret->numbers[0]));
    if (description && description->label && *description->label) {
        struct sxt_subject labelled = subject;
        labelled.label = description->label;
        SXT_TRY(sxt_digest_find(&gatherer->draft, labelled, &ret->numbers[1]));
        if (ret->numbers[1] == SXT_NONE && self->labels++ < MOST_LABELS)
            SXT_TRY(sxt_gather_series(gatherer, labelled, SXT_NONE, &ret->numbers[1]));
    }
    subject.measure = SXT_MEASURE_COUNT;
    SXT_TRY(sxt_gather_series(gatherer, subject, SXT_NONE, arrivals));
    self->pair_series[0] = ret->numbers[0];
    self->pair_series[1] = *arrivals;
    return NULL;
}

static struct sxt_error *take(void *context, const struct sxt_request *request)
{
    struct request_reading *self = context;
    struct sxt_gatherer *gatherer = self->gatherer;
    const struct sxt_request_description *description = request->description;
    if (request->doubtful || request->duration <= 0 || request->status > SXT_REQUEST_OPEN ||
        request->status == SXT_REQUEST_STRAY)
        return NULL;
    struct sxt_latency_series series;
    uint32_t arrivals;
    SXT_TRY(find_series(self, request, &series, &arrivals));
    if (series.numbers[0] == SXT_NONE)
        return NULL;
    // One that never ended counts at its age, unless that is so little that it may have been ordinary.
    struct sxt_histogram *seen = &gatherer->growing.items[series.numbers[0]].values;
    if (!request->to && (!seen->count || request->duration <= sxt_histogram_mean(seen)))
        return NULL;

    enum sxt_service_role role = description        ? SXT_SERVICE_OUTER
                                 : self->is_sibling ? SXT_SERVICE_INNER
                                                    : SXT_SERVICE_MAIN;
    struct sxt_socket_request socket = {.traffic = self->service.traffic};
    self->call_count = 0;
    if (description && description->kind == SXT_KIND_SOCKET &&
        sxt_socket_request_at(&socket, request->from->host, request->from->tag)) {
        gatherer->draft.shows |= SXT_SHOWS_CALLS;
        role = sxt_outer_request(socket.traffic, socket.exchange) ? SXT_SERVICE_INNER : role;
        SXT_TRY(description->comm ? sxt_intern(&gatherer->servers, sxt_name_stem(description->comm), NULL)
                                  : NULL);
        find_calls(self, &socket, 0);
    }
    size_t slice = sxt_slice_of(gatherer, request->from->time);
    self->serial++;
    sxt_gather_amount(gatherer, arrivals, slice, 1);
    for (size_t i = 0; i < 2 && series.numbers[i] != SXT_NONE; i++) {
        struct sxt_series *latency = &gatherer->draft.series.items[series.numbers[i]];
        latency->role += role; // Averaged at the end.
        latency->port = description ? description->port : 0;
        SXT_TRY(sxt_gather_value(gatherer, series.numbers[i], self->serial, slice, request->duration));
        SXT_TRY(gather_calls(self, series.numbers[i], slice));
    }
    const char *wanted = gatherer->options->service;
    const struct sxt_series *whole = &gatherer->draft.series.items[series.numbers[0]];
    bool is_followed =
        wanted ? sxt_names_service(wanted, whole) : role != SXT_SERVICE_INNER && !gatherer->has_causes;
    return is_followed && request->to && whole->subject.kind == SXT_CHANGE_REQUEST
               ? sxt_offer_for_causes(&self->followed, request, self->serial, series)
               : NULL;
}

// Functions are measured by their own time, not as one service.
static bool is_function_pair(const struct sxt_service *service)
{
    return !service->is_described && service->names.service && strstr(service->names.service, "cyg_profile");
}

// Reads the first source from `*next` on that has requests. Gives SXT_E_NOT_FOUND if there is none.
static struct sxt_error *read_source(struct request_reading *self, struct sxt_service_options options,
                                     size_t *next)
{
    struct sxt_gatherer *gatherer = self->gatherer;
    struct sxt_request_sink sink = {begin, take, take, .context = self};
    self->first_series = gatherer->growing.count;
    for (;;) {
        SXT_TRY(sxt_service_open_next(&self->service, gatherer->query, options, next));
        if (is_function_pair(&self->service))
            return NULL;
        SXT_AUTO(sxt_error) struct sxt_error *err = sxt_service_read(&self->service, &sink);
        if (!err)
            break;
        if (err->code != SXT_E_NOT_FOUND)
            return SXT_TAKE(err);
        SXT_TRY(begin(self)); // Events that are named like pairs may turn out to be none.
    }
    return is_function_pair(&self->service) ? begin(self)
                                            : sxt_gather_causes(gatherer, &self->service, &self->followed);
}

static struct sxt_error *read_siblings(struct sxt_gatherer *gatherer, const struct sxt_service *service)
{
    struct sxt_service_options options = service->options;
    for (size_t i = 0; i < SXT_COUNT(service->siblings) && (options.service = service->siblings[i]); i++) {
        SXT_AUTO(request_reading) struct request_reading reading = {gatherer, .is_sibling = true};
        SXT_AUTO(sxt_error) struct sxt_error *err = read_source(&reading, options, &(size_t){0});
        if (err && err->code != SXT_E_NOT_FOUND)
            return SXT_TAKE(err);
    }
    return NULL;
}

struct sxt_error *sxt_gather_requests(struct sxt_gatherer *self, struct sxt_replay_guest *guest)
{
    const struct sxt_set *set = self->query->set;
    SXT_AUTO_FREE bool *named_spans = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(bool)));
    SXT_TRY(sxt_spans_are_likely(set, NULL, named_spans, &(bool){false}));
    struct sxt_service_options options = {.over = SXT_NS_MIN,
                                          .command = "requests",
                                          .thread = self->options->thread,
                                          .process = self->options->process,
                                          .all_services = true,
                                          .named_spans = named_spans,
                                          .guest = guest,
                                          .with_paths = true};
    // That keeps functions from being spans too, which would grow with all that they call.
    SXT_TRY(sxt_probes_declared(set, sxt_call_probes, &options.has_others));
    for (size_t next = 0;;) {
        SXT_AUTO(request_reading) struct request_reading reading = {.gatherer = self};
        SXT_AUTO(sxt_error) struct sxt_error *err = read_source(&reading, options, &next);
        bool is_asked_for = (options.thread || options.process) && !self->growing.count;
        if (err && (err->code != SXT_E_NOT_FOUND || is_asked_for))
            return SXT_TAKE(err);
        if (err)
            break;
        options.has_others |= reading.service.source->kind < SXT_KIND_ACTIVATION;
        SXT_TRY(read_siblings(self, &reading.service));
    }
    for (size_t i = 0; i < self->growing.count; i++) {
        int64_t count = (int64_t)self->growing.items[i].values.count,
                *role = &self->draft.series.items[i].role;
        *role = count ? (*role + count / 2) / count : 0;
    }
    return NULL;
}
