#include "request/sockets/socket_request.h"

// A peer that is read this often and never answered is streaming, not asking.
enum { MOST_UNANSWERED_READS = 4 };
// A server that closes sooner with no answer was only told goodbye.
#define GIVEN_UP_AFTER (100 * SXT_MILLISECOND)

const struct sxt_exchange *sxt_outer_request(const struct sxt_traffic *traffic,
                                             const struct sxt_exchange *request)
{
    const struct sxt_exchange *call = sxt_peer_of(traffic, request);
    return call && call->parent != SXT_NONE
               ? sxt_exchange_at(&traffic->logs[request->peer_host], call->parent)
               : NULL;
}

const char *sxt_program_of(const struct sxt_traffic *traffic, uint32_t host,
                           const struct sxt_exchange *exchange)
{
    const struct sxt_io_log *log = &traffic->logs[host];
    const struct sxt_listener *listener = exchange->is_call ? NULL : sxt_listener_of(traffic, host, exchange);
    uint32_t thread = listener                      ? listener->thread
                      : exchange->first == SXT_NONE ? exchange->answerer
                                                    : sxt_action_at(log, exchange->first)->thread;
    return thread == SXT_NONE ? NULL : sxt_io_name(log, sxt_io_thread_at(log, thread)->program);
}

static bool is_request(const struct sxt_io_log *log, const struct sxt_exchange *exchange)
{
    const struct sxt_socket *socket = sxt_socket_at(log, exchange->socket);
    if (exchange->is_call || exchange->is_handshake || exchange->asked == SXT_NO_TIME ||
        sxt_is_overlapped(log, exchange) || (!socket->proven && !socket->flow.protocol))
        return false;
    if (exchange->answered != SXT_NO_TIME)
        return true;
    return !socket->datagram && (socket->writes || socket->reads <= MOST_UNANSWERED_READS) &&
           (socket->closed == SXT_NO_TIME || sxt_ns_sub(socket->closed, exchange->asked) >= GIVEN_UP_AFTER);
}

// As its client saw it, where that was traced.
static struct sxt_span find_span(const struct sxt_socket_request *self, const struct sxt_exchange *call)
{
    const struct sxt_exchange *request = self->exchange;
    const struct sxt_host *hosts = self->traffic->set->hosts, *server = &hosts[self->host];
    sxt_ns closed = sxt_socket_at(&self->traffic->logs[self->host], request->socket)->closed;
    struct sxt_span span = {
        sxt_host_time(server, request->arrived == SXT_NO_TIME ? request->asked : request->arrived),
        closed == SXT_NO_TIME ? SXT_NS_MAX : sxt_host_time(server, closed)};
    bool is_whole = call && call->peer == self->number && call->peer_host == self->host;
    if (is_whole && call->asked != SXT_NO_TIME)
        span.begin = SXT_MIN(span.begin, sxt_host_time(&hosts[request->peer_host], call->asked));
    if (request->answered == SXT_NO_TIME)
        return span;
    if (is_whole && call->arrived != SXT_NO_TIME)
        span.end = SXT_MAX(sxt_host_time(server, request->ended),
                           sxt_host_time(&hosts[request->peer_host], call->arrived));
    else
        span.end = sxt_host_time(server, SXT_MAX(request->ended, request->resent));
    return span;
}

bool sxt_socket_request_at(struct sxt_socket_request *self, uint32_t host, uint32_t number)
{
    const struct sxt_io_log *log = &self->traffic->logs[host];
    const struct sxt_exchange *request = self->exchange = sxt_exchange_at(log, number);
    self->host = host;
    self->number = number;
    if (!is_request(log, request))
        return false;
    const struct sxt_exchange *call = sxt_peer_of(self->traffic, request);
    const struct sxt_io_log *client_log = call ? &self->traffic->logs[request->peer_host] : NULL;
    const struct sxt_flow *flow = &sxt_socket_at(log, request->socket)->flow,
                          *sent = call ? &sxt_socket_at(client_log, call->socket)->flow : NULL;
    uint32_t worker = request->answered != SXT_NO_TIME ? request->answerer
                      : request->latest != SXT_NONE    ? sxt_action_at(log, request->latest)->thread
                                                       : SXT_NONE;
    const struct sxt_io_thread *thread = worker == SXT_NONE ? NULL : sxt_io_thread_at(log, worker);
    bool is_labelled = request->label != SXT_NONE || !call;
    bool has_one_peer = !sxt_socket_at(log, request->socket)->datagram;
    self->description = (struct sxt_request_description){
        .kind = SXT_KIND_SOCKET,
        .host = host,
        .service = sxt_program_of(self->traffic, host, request),
        .label = is_labelled ? sxt_io_name(log, request->label) : sxt_io_name(client_log, call->label),
        .title = is_labelled ? sxt_io_name(log, request->title) : sxt_io_name(client_log, call->title),
        .port = flow->source_port,
        .client_port = sent && sent->source_port ? sent->source_port
                       : has_one_peer            ? flow->destination_port
                                                 : 0,
        .tid = thread ? thread->tid : SXT_NO_TID,
        .comm = thread ? sxt_io_name(log, thread->name) : NULL,
    };
    self->span = find_span(self, call);
    // The tracer's own daemons talk among themselves.
    if (!flow->source_port && self->description.service &&
        sxt_str_starts(sxt_str(self->description.service), "lttng-"))
        return false;
    // Packets for an address where nothing was seen to listen only pass through this host.
    return request->first != SXT_NONE || self->description.service;
}

bool sxt_next_socket_request(struct sxt_socket_request *self)
{
    uint32_t number = self->exchange ? self->number + 1 : 0;
    for (uint32_t host = self->exchange ? self->host : 0; host < self->traffic->set->host_count;
         host++, number = 0) {
        for (; number < self->traffic->logs[host].exchanges.count; number++) {
            if (sxt_socket_request_at(self, host, number))
                return true;
        }
    }
    return false;
}

struct sxt_error *sxt_name_client(struct sxt_socket_request *self, struct sxt_text *text)
{
    const struct sxt_exchange *call = sxt_peer_of(self->traffic, self->exchange);
    const struct sxt_flow *sent =
        call ? &sxt_socket_at(&self->traffic->logs[self->exchange->peer_host], call->socket)->flow : NULL;
    if (!self->description.client_port)
        return NULL;
    text->length = 0;
    sxt_text_address(
        text,
        sent && sent->source_port
            ? sent->source
            : sxt_socket_at(&self->traffic->logs[self->host], self->exchange->socket)->flow.destination);
    self->description.client = sxt_text_string(text);
    return sxt_text_error(text);
}
