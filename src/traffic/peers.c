// Joins each call to the request that it became. The request lies within the call, on the common clock, and
// has the same addresses and ports. Where those are not traced, as for Unix sockets, or differ, as behind
// NAT, it has as many bytes in each direction.
#include "base/sorter.h"
#include "index/clocks.h"
#include "kernel/net.h"
#include "traffic/traffic.h"

enum { MOST_CANDIDATES = 256 };

struct exchange_end {
    uint64_t key;
    sxt_ns start, end; // The second is when the answer began at a server, and had been read at a client.
    uint32_t host, exchange;
    bool is_request;
};

struct joiner {
    struct sxt_traffic *traffic;
    bool by_flow;
    struct sxt_sorter sorter;
    SXT_ARRAY(struct exchange_end) calls; // Those with the key in hand, from `first` on.
    size_t first;
};

static void joiner_cleanup(struct joiner *self)
{
    sxt_sorter_deinit(&self->sorter);
    free(self->calls.items);
}

static int compare_halves(struct sxt_str left, struct sxt_str right)
{
    const struct exchange_end *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->key != b->key                 ? SXT_COMPARE(a->key, b->key)
           : a->start != b->start           ? SXT_COMPARE(a->start, b->start)
           : a->is_request != b->is_request ? SXT_COMPARE(a->is_request, b->is_request)
           : a->host != b->host             ? SXT_COMPARE(a->host, b->host)
                                            : SXT_COMPARE(a->exchange, b->exchange);
}

// 0 for one that has no part in this round.
static uint64_t key_of(const struct joiner *self, uint32_t host, const struct sxt_exchange *exchange)
{
    const struct sxt_socket *socket = sxt_socket_at(&self->traffic->logs[host], exchange->socket);
    bool is_tcp = socket->flow.protocol == SXT_TCP;
    if (self->by_flow) {
        struct sxt_flow flow = exchange->is_call ? socket->flow : sxt_flow_reversed(&socket->flow);
        return is_tcp ? sxt_hash_bytes(&flow, sizeof(flow), sxt_is_loopback(flow.source) ? host + 1 : 0) : 0;
    }
    // Equal sizes say too little when there is no answer and a port could have told.
    if (exchange->peer != SXT_NONE || socket->uncounted || (is_tcp && !exchange->answer_bytes))
        return 0;
    uint64_t sizes[] = {exchange->request_bytes, exchange->answer_bytes};
    return sxt_hash_bytes(sizes, sizeof(sizes), is_tcp);
}

static struct sxt_error *add_half(struct joiner *self, uint32_t host, uint32_t number)
{
    const struct sxt_io_log *log = &self->traffic->logs[host];
    const struct sxt_host *clock = &self->traffic->set->hosts[host];
    const struct sxt_exchange *exchange = sxt_exchange_at(log, number);
    struct exchange_end half = {
        key_of(self, host, exchange), exchange->asked, SXT_NS_MAX, host, number, !exchange->is_call};
    if (!half.key || sxt_is_overlapped(log, exchange))
        return NULL;
    if (half.start == SXT_NO_TIME) // The server spoke first, or the trace began in between.
        half.start = sxt_action_at(log, exchange->first)->time;
    half.start = sxt_host_time(clock, half.start);
    if (exchange->answered != SXT_NO_TIME)
        half.end = sxt_host_time(clock, exchange->is_call ? exchange->ended : exchange->answered);
    return sxt_sorter_add(&self->sorter, &half, sizeof(half), (struct sxt_str){"", 0});
}

static struct sxt_exchange *exchange_of(const struct joiner *self, const struct exchange_end *half)
{
    return sxt_exchange_at(&self->traffic->logs[half->host], half->exchange);
}

static bool can_reach(const struct joiner *self, const struct exchange_end *call,
                      const struct exchange_end *request)
{
    const struct sxt_io_log *log = &self->traffic->logs[call->host];
    return call->host == request->host ||
           (sxt_socket_at(log, exchange_of(self, call)->socket)->flow.protocol &&
            sxt_clocks_are_tied(self->traffic->set, call->host, request->host));
}

// Of the calls that it fits in, the one that ends first. A connection has one call at a time, but that may be
// two requests, where the server said something unasked.
static const struct exchange_end *find_call(struct joiner *self, const struct exchange_end *request)
{
    const struct exchange_end *best = NULL;
    for (size_t i = self->first; i < SXT_MIN(self->calls.count, self->first + MOST_CANDIDATES); i++) {
        const struct exchange_end *call = &self->calls.items[i];
        bool is_free =
            call->end >= request->start && (self->by_flow || exchange_of(self, call)->peer == SXT_NONE);
        self->first += !is_free && i == self->first;
        if (is_free && (self->by_flow || call->end >= request->end) && can_reach(self, call, request) &&
            (!best || call->end < best->end))
            best = call;
    }
    return best;
}

static struct sxt_error *take_half(struct joiner *self, const struct exchange_end *half)
{
    bool is_spent = self->first == self->calls.count || self->calls.items[self->first].key != half->key;
    if (is_spent || (self->by_flow && !half->is_request))
        self->first = self->calls.count = 0;
    if (!half->is_request)
        return SXT_PUSH(&self->calls, *half);
    const struct exchange_end *found = find_call(self, half);
    if (!found)
        return NULL;
    struct sxt_exchange *request = exchange_of(self, half), *call = exchange_of(self, found);
    request->peer_host = found->host;
    request->peer = found->exchange;
    if (call->peer == SXT_NONE || half->end <= found->end) {
        call->peer_host = half->host;
        call->peer = half->exchange;
    }
    return NULL;
}

static struct sxt_error *join(struct sxt_traffic *traffic, bool by_flow)
{
    SXT_AUTO(joiner) struct joiner self = {traffic, by_flow, .sorter.compare = compare_halves};
    for (uint32_t host = 0; host < traffic->set->host_count; host++) {
        for (uint32_t i = 0; i < traffic->logs[host].exchanges.count; i++)
            SXT_TRY(add_half(&self, host, i));
    }
    for (struct sxt_str record;;) {
        SXT_TRY(sxt_sorter_next(&self.sorter, &record));
        if (!record.data)
            return NULL;
        SXT_TRY(take_half(&self, sxt_record_head(record)));
    }
}

struct sxt_error *sxt_join_peers(struct sxt_traffic *traffic)
{
    SXT_TRY(join(traffic, true));
    return join(traffic, false);
}
