// Joins each call to the request that it became. The request lies within the call, on the common clock, and
// has the same addresses and ports. Where those are not traced, as for Unix sockets, or differ, as behind
// NAT, it has as many bytes in each direction. That can mistake one of two like calls for the other, so a
// connection that carries many keeps to the other end that most of them point to.
#include "base/heap.h"
#include "index/clocks.h"
#include "kernel/net.h"
#include "traffic/traffic.h"

enum { MOST_CANDIDATES = 4096, CALLS_BEFORE_PRUNING = 1 << 12 };

struct exchange_end {
    sxt_ns start, until; // The second is when the answer began at a server, and had been read at a client.
    uint32_t host, exchange;
    uint32_t earlier; // Of the calls with its key.
    bool is_first;    // It starts with the making of its connection.
};

enum join_key { BY_FLOW, BY_PARTNER, BY_SIZE };

// It goes through the exchanges of all hosts in order of time, and keeps the calls that are out.
struct joiner {
    struct sxt_traffic *traffic;
    enum join_key key;
    SXT_ARRAY(struct exchange_end) hosts; // A heap of each one's next.
    SXT_ARRAY(struct exchange_end) calls;
    struct sxt_map latest; // By key, to a call.
    size_t calls_kept;     // When they were last pruned.
    int64_t unjoined;      // Calls, less the joins.
};

static void joiner_cleanup(struct joiner *self)
{
    free(self->hosts.items);
    free(self->calls.items);
    sxt_map_deinit(&self->latest);
}

static struct sxt_socket *socket_of(const struct sxt_traffic *traffic, uint32_t host,
                                    const struct sxt_exchange *exchange)
{
    return sxt_socket_at(&traffic->logs[host], exchange->socket);
}

static bool has_partner(const struct sxt_traffic *traffic, uint32_t host, const struct sxt_exchange *exchange)
{
    const struct sxt_socket *own = socket_of(traffic, host, exchange);
    const struct sxt_socket *other =
        own->votes > 1 ? sxt_socket_at(&traffic->logs[own->partner_host], own->partner) : NULL;
    return other && other->votes > 1 && other->partner_host == host && other->partner == exchange->socket;
}

// 0 for one that has no part in this round.
static uint64_t key_of(const struct joiner *self, uint32_t host, const struct sxt_exchange *exchange)
{
    const struct sxt_socket *socket = sxt_socket_at(&self->traffic->logs[host], exchange->socket);
    bool is_tcp = socket->flow.protocol == SXT_TCP;
    if (self->key == BY_PARTNER) {
        uint64_t client = exchange->is_call ? (uint64_t)host << 32 | exchange->socket
                                            : (uint64_t)socket->partner_host << 32 | socket->partner;
        return has_partner(self->traffic, host, exchange) ? client + 1 : 0;
    }
    if (self->key == BY_FLOW) {
        struct sxt_flow flow = exchange->is_call ? socket->flow : sxt_flow_reversed(&socket->flow);
        return is_tcp ? sxt_hash_bytes(&flow, sizeof(flow), sxt_is_loopback(flow.source) ? host + 1 : 0) : 0;
    }
    // Equal sizes say too little when there is no answer and a port could have told.
    if (exchange->peer != SXT_NONE || socket->uncounted || (is_tcp && !exchange->answer_bytes))
        return 0;
    uint64_t sizes[] = {exchange->request_bytes, exchange->answer_bytes};
    return sxt_hash_bytes(sizes, sizeof(sizes), is_tcp);
}

static struct sxt_exchange *exchange_of(const struct joiner *self, const struct exchange_end *end)
{
    return sxt_exchange_at(&self->traffic->logs[end->host], end->exchange);
}

static struct exchange_end end_at(const struct sxt_traffic *traffic, uint32_t host, uint32_t number)
{
    const struct sxt_io_log *log = &traffic->logs[host];
    const struct sxt_host *clock = &traffic->set->hosts[host];
    const struct sxt_exchange *exchange = sxt_exchange_at(log, number);
    sxt_ns until = exchange->is_call ? exchange->ended : exchange->answered;
    return (struct exchange_end){sxt_host_time(clock, exchange->begun),
                                 until == SXT_NO_TIME ? SXT_NS_MAX : sxt_host_time(clock, until),
                                 host,
                                 number,
                                 SXT_NONE,
                                 exchange->is_first};
}

static bool is_out(const struct joiner *self, const struct exchange_end *call, sxt_ns now)
{
    return call->until >= now && (self->key != BY_SIZE || exchange_of(self, call)->peer == SXT_NONE);
}

static struct sxt_error *prune_calls(struct joiner *self, sxt_ns now)
{
    SXT_AUTO(joiner) struct joiner old = {.latest = self->latest};
    SXT_AUTO_FREE struct exchange_end *calls = SXT_TAKE(self->calls.items);
    self->calls.count = self->calls.capacity = 0;
    self->latest = (struct sxt_map){0};
    for (size_t i = 0; i < old.latest.capacity; i++) {
        size_t first = self->calls.count;
        for (uint32_t at = old.latest.slots[i].value; at != SXT_NONE; at = calls[at].earlier) {
            struct exchange_end call = calls[at];
            call.earlier = (uint32_t)self->calls.count + 1;
            SXT_TRY(is_out(self, &call, now) ? SXT_PUSH(&self->calls, call) : NULL);
        }
        if (self->calls.count == first)
            continue;
        self->calls.items[self->calls.count - 1].earlier = SXT_NONE;
        SXT_TRY(sxt_map_put(&self->latest, old.latest.slots[i].key, (uint32_t)first));
    }
    self->calls_kept = self->calls.count;
    return NULL;
}

static struct sxt_error *add_call(struct joiner *self, uint64_t key, struct exchange_end call)
{
    SXT_TRY(self->calls.count > 2 * self->calls_kept + CALLS_BEFORE_PRUNING ? prune_calls(self, call.start)
                                                                            : NULL);
    call.earlier = self->key == BY_SIZE ? sxt_map_get(&self->latest, key) : SXT_NONE;
    SXT_TRY(sxt_map_put(&self->latest, key, (uint32_t)self->calls.count));
    return SXT_PUSH(&self->calls, call);
}

static bool fits(const struct joiner *self, const struct exchange_end *call,
                 const struct exchange_end *request)
{
    if (self->key == BY_SIZE && (call->until < request->until || (request->is_first && !call->is_first)))
        return false;
    return call->host == request->host ||
           (socket_of(self->traffic, call->host, exchange_of(self, call))->flow.protocol &&
            sxt_clocks_are_tied(self->traffic->set, call->host, request->host));
}

// Of the calls that it fits in, the one that ends first; but connections are accepted in the order in which
// they were made.
static const struct exchange_end *find_call(struct joiner *self, uint64_t key,
                                            const struct exchange_end *request)
{
    const struct exchange_end *best = NULL;
    uint32_t first = sxt_map_get(&self->latest, key), *link = &first;
    for (size_t i = 0; *link != SXT_NONE && i < MOST_CANDIDATES; i++) {
        struct exchange_end *call = &self->calls.items[*link];
        if (!is_out(self, call, request->start) && link != &first) {
            *link = call->earlier;
            continue;
        }
        if (is_out(self, call, request->start) && fits(self, call, request) &&
            (!best || request->is_first || call->until <= best->until))
            best = call;
        link = &call->earlier;
    }
    return best;
}

// One call may be two requests, where the server said something unasked.
static struct sxt_error *take_end(struct joiner *self, const struct exchange_end *end)
{
    struct sxt_exchange *exchange = exchange_of(self, end);
    uint64_t key = key_of(self, end->host, exchange);
    self->unjoined += exchange->is_call;
    if (!key || sxt_is_overlapped(&self->traffic->logs[end->host], exchange))
        return NULL;
    if (exchange->is_call)
        return add_call(self, key, *end);
    const struct exchange_end *found = find_call(self, key, end);
    if (!found)
        return NULL;
    struct sxt_exchange *call = exchange_of(self, found);
    self->unjoined -= call->peer == SXT_NONE;
    exchange->joined_by_size = call->joined_by_size = self->key == BY_SIZE;
    exchange->peer_host = found->host;
    exchange->peer = found->exchange;
    if (call->peer == SXT_NONE || end->until <= found->until) {
        call->peer_host = end->host;
        call->peer = end->exchange;
    }
    return NULL;
}

#define STARTS_FIRST (a->start != b->start ? a->start < b->start : a->host < b->host)

// *left says whether any call was not joined in this round.
static struct sxt_error *join(struct sxt_traffic *traffic, enum join_key key, bool *left)
{
    SXT_AUTO(joiner) struct joiner self = {traffic, .key = key};
    SXT_TRY(SXT_RESERVE(&self.hosts, traffic->set->host_count));
    for (uint32_t host = 0; host < traffic->set->host_count; host++) {
        if (!traffic->logs[host].exchanges.count)
            continue;
        SXT_HEAP_ADD(self.hosts.items, self.hosts.count, end_at(traffic, host, 0), STARTS_FIRST);
        self.hosts.count++;
    }
    for (struct exchange_end *next = self.hosts.items; self.hosts.count;) {
        SXT_TRY(take_end(&self, next));
        *next = next->exchange + 1 < traffic->logs[next->host].exchanges.count
                    ? end_at(traffic, next->host, next->exchange + 1)
                    : self.hosts.items[--self.hosts.count];
        SXT_HEAP_SIFT(self.hosts.items, self.hosts.count, 0, STARTS_FIRST);
    }
    *left = self.unjoined;
    return NULL;
}

// Takes back what was joined by size, and says whether there was any. Each such join is a vote for the
// socket's partner, or against it (Boyer and Moore's majority vote).
static bool count_votes(struct sxt_traffic *traffic)
{
    bool any = false;
    for (uint32_t host = 0; host < traffic->set->host_count; host++) {
        for (uint32_t i = 0; i < traffic->logs[host].exchanges.count; i++) {
            struct sxt_exchange *exchange = sxt_exchange_at(&traffic->logs[host], i);
            struct sxt_socket *socket = socket_of(traffic, host, exchange);
            if (!exchange->joined_by_size)
                continue;
            uint32_t partner = sxt_peer_of(traffic, exchange)->socket;
            if (!socket->votes) {
                socket->partner_host = exchange->peer_host;
                socket->partner = partner;
            }
            bool agrees = socket->partner_host == exchange->peer_host && socket->partner == partner;
            socket->votes = socket->datagram ? 0 : agrees ? socket->votes + 1 : socket->votes - 1;
            exchange->peer = SXT_NONE;
            any = true;
        }
    }
    return any;
}

struct sxt_error *sxt_join_peers(struct sxt_traffic *traffic)
{
    bool left;
    SXT_TRY(join(traffic, BY_FLOW, &left));
    SXT_TRY(left ? join(traffic, BY_SIZE, &left) : NULL);
    if (!count_votes(traffic))
        return NULL;
    SXT_TRY(join(traffic, BY_PARTNER, &left));
    return join(traffic, BY_SIZE, &left);
}
