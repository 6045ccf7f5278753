// Requests that are found from the kernel's events alone: on one connection, from the client's first byte to
// the last of the answer.
#include "match/gaps.h"
#include "query/needs.h"
#include "request/sockets/socket_request.h"

// Unless it is asked for, a service needs this much weight to be the one to explain. A machine's own daemons
// chat on Unix sockets, so a request with a port weighs more.
enum { PORT_WEIGHT = 32, LEAST_WEIGHT = 3 * PORT_WEIGHT };

struct sockets {
    uint64_t chosen; // The key of the one service; or 0 for all that the options admit.
};

static uint64_t service_key(const struct sxt_request_description *description)
{
    struct sxt_str name = sxt_str(description->service ? description->service : "");
    return sxt_hash_bytes(name.data, name.length, (uint64_t)description->host << 16 | description->port) | 1;
}

// A request from outside counts once, and once more for each call that was made for it.
static uint32_t weight_of(const struct sxt_socket_request *request)
{
    const struct sxt_io_log *log = &request->traffic->logs[request->host];
    uint32_t weight = 1;
    for (uint32_t call = request->exchange->calls; call != SXT_NONE; call = sxt_exchange_at(log, call)->calls)
        weight++;
    return sxt_outer_request(request->traffic, request->exchange)
               ? 0
               : weight * (request->description.port ? PORT_WEIGHT : 1);
}

static struct sxt_error *choose_outermost(const struct sxt_traffic *traffic, uint64_t *ret)
{
    SXT_AUTO(sxt_map) struct sxt_map weights = {0};
    uint32_t most = LEAST_WEIGHT - 1;
    for (struct sxt_socket_request request = {.traffic = traffic}; sxt_next_socket_request(&request);) {
        uint64_t key = service_key(&request.description);
        uint32_t weight = sxt_map_get(&weights, key);
        weight = (uint32_t)SXT_MIN((uint64_t)(weight == SXT_NONE ? 0 : weight) + weight_of(&request),
                                   (uint64_t)SXT_NONE - 1);
        SXT_TRY(sxt_map_put(&weights, key, weight));
        *ret = weight > most ? key : *ret;
        most = SXT_MAX(most, weight);
    }
    return NULL;
}

static struct sxt_error *is_likely(const struct sxt_set *set, bool *ret)
{
    *ret = sxt_traffic_is_traced(set);
    return NULL;
}

static void warn(const struct sxt_service *service)
{
    const struct sxt_traffic *traffic = service->traffic;
    SXT_AUTO(sxt_map) struct sxt_map told = {0};
    for (uint32_t host = 0; host < traffic->set->host_count; host++) {
        const struct sxt_io_log *log = &traffic->logs[host];
        for (uint32_t i = 0; i < log->exchanges.count; i++) {
            const struct sxt_exchange *exchange = sxt_exchange_at(log, i);
            const struct sxt_socket *socket = sxt_socket_at(log, exchange->socket);
            if (exchange->is_call || !socket->proven || !sxt_is_overlapped(log, exchange))
                continue;
            struct sxt_request_description server = {.host = host,
                                                     .service = sxt_program_of(traffic, host, exchange),
                                                     .port = socket->flow.source_port};
            if (!server.service || sxt_map_get(&told, service_key(&server)) != SXT_NONE)
                continue;
            sxt_say(service->query->monitor, SXT_WARNING,
                    "connections to %s carry several requests at once. Those requests are left out, as the "
                    "trace does not say which answer is whose",
                    server.service);
            sxt_error_destroy(sxt_map_put(&told, service_key(&server), 0));
        }
    }
}

static struct sxt_error *open_source(struct sxt_service *service)
{
    const struct sxt_service_options *options = &service->options;
    if (!sxt_traffic_is_traced(service->query->set))
        return sxt_fail(SXT_E_NOT_FOUND, "found no requests, as no system calls were traced");
    SXT_TRY(sxt_service_open_traffic(service));
    struct sockets *self = service->state = SXT_TRY_ALLOC(calloc(1, sizeof(*self)));
    bool found = false;
    if (options->service || options->all_services) {
        for (struct sxt_socket_request request = {.traffic = service->traffic};
             !found && sxt_next_socket_request(&request);)
            found = sxt_service_is_chosen(service, request.description.service, request.description.port);
    } else {
        SXT_TRY(choose_outermost(service->traffic, &self->chosen));
    }
    if (found || self->chosen)
        return sxt_service_describe(service, "request", "first byte", "last byte of the answer");
    warn(service);
    return sxt_fail(SXT_E_NOT_FOUND, "found no requests on sockets");
}

static struct sxt_error *add_request(struct sxt_service *service, const struct sxt_gaps *gaps,
                                     const struct sxt_socket_request *found)
{
    uint32_t host = found->host;
    struct sxt_end from = {found->span.begin, found->description.tid, .host = host, .tag = found->number,
                           .cpu = -1},
                   to = from;
    to.time = found->span.end;
    to.is_to = true;
    if (to.time == SXT_NS_MAX) {
        struct sxt_span traced;
        SXT_TRY(sxt_host_own_span(service->query->set, &service->query->set->hosts[host], &traced));
        to.time = sxt_host_time(&service->query->set->hosts[host], traced.end);
    }
    bool ended = found->exchange->answered != SXT_NO_TIME,
         doubtful = sxt_gaps_touch(gaps, host, from.time, to.time);
    return sxt_service_add_described(service, (struct sxt_request){.from = &from,
                                                                   .to = ended ? &to : NULL,
                                                                   .duration = sxt_ns_sub(to.time, from.time),
                                                                   .status = ended      ? SXT_REQUEST_ENDED
                                                                             : doubtful ? SXT_REQUEST_LOST
                                                                                        : SXT_REQUEST_OPEN,
                                                                   .doubtful = doubtful,
                                                                   .description = &found->description});
}

static struct sxt_error *read_source(struct sxt_service *service)
{
    const struct sockets *self = service->state;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_AUTO(sxt_text) struct sxt_text client = {0};
    SXT_TRY(sxt_gaps_init(&gaps, service->query->set, NULL, SXT_ALL_TIME));
    SXT_TRY(sxt_service_begin(service));
    for (struct sxt_socket_request request = {.traffic = service->traffic};
         sxt_next_socket_request(&request);) {
        if (self->chosen && service_key(&request.description) != self->chosen)
            continue;
        SXT_TRY(sxt_name_client(&request, &client));
        SXT_TRY(add_request(service, &gaps, &request));
    }
    return NULL;
}

const struct sxt_request_source sxt_socket_source = {
    .kind = SXT_KIND_SOCKET,
    .open = open_source,
    .read = read_source,
    .warn = warn,
    .count_losses = sxt_count_any_losses,
    .close = free,
    .is_likely = is_likely,
    .list_calls = sxt_list_socket_calls,
    .list_steps = sxt_list_socket_steps,
};
