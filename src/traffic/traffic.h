// traffic.h: the requests that went through the sockets of a set's hosts. Each host's log (log.h) comes from
// the cache or is built on the spot, and then each call is joined to the request that it became.
#pragma once

#include "base/intern.h"
#include "index/graphs.h"
#include "traffic/log.h"

// An address and a port at which requests arrive.
struct sxt_listener {
    uint32_t host;
    uint32_t thread; // The first that took one.
};

// One thread at a time.
struct sxt_traffic {
    const struct sxt_set *set;
    struct sxt_io_log *logs;   // By host. That of one without system calls is empty.
    struct sxt_graphs *graphs; // If they were asked for.
    bool is_partial;           // A peer that is not in the logs may be in the graphs all the same.

    struct sxt_replay_guest *guest; // Or NULL.
    struct sxt_cached_file *files;
    SXT_ARRAY(struct sxt_listener) listeners;
    struct sxt_map listener_of, thread_of;
    struct sxt_interner connections;
};

// Whether any host's events could show requests.
bool sxt_traffic_is_traced(const struct sxt_set *set);

// One replay of a host builds both its log and its graph. `guest` may be NULL.
SXT_MUST_USE struct sxt_error *sxt_traffic_open(const struct sxt_set *set, bool with_graphs,
                                                struct sxt_replay_guest *guest, struct sxt_traffic **ret);
// As sxt_graphs_open, and also puts the logs in the cache, from the same replays. The partner has one
// observer.
SXT_MUST_USE struct sxt_error *sxt_traffic_index(const struct sxt_set *set,
                                                 const struct sxt_replay_partner *partner,
                                                 struct sxt_graphs **ret);
void sxt_traffic_destroy(struct sxt_traffic *traffic);
SXT_DEFINE_AUTO(sxt_traffic)

// The server's end of an exchange of this host's; or NULL if it took no request that was seen.
const struct sxt_listener *sxt_listener_of(const struct sxt_traffic *traffic, uint32_t host,
                                           const struct sxt_exchange *exchange);

// The log's thread that had this id at a time on its host's clock; or SXT_NONE.
uint32_t sxt_traffic_thread(const struct sxt_traffic *traffic, uint32_t host, int64_t tid, sxt_ns own_time);
// The request of such a thread's last action by then; or SXT_NONE.
uint32_t sxt_traffic_request(const struct sxt_traffic *traffic, uint32_t host, int64_t tid, sxt_ns own_time);

// The same exchange at the other end; or NULL.
static inline const struct sxt_exchange *sxt_peer_of(const struct sxt_traffic *traffic,
                                                     const struct sxt_exchange *exchange)
{
    return exchange->peer == SXT_NONE ? NULL
                                      : sxt_exchange_at(&traffic->logs[exchange->peer_host], exchange->peer);
}

// A socket's incoming flow, which lasts as long as the traffic; or NULL if it is not known.
SXT_MUST_USE struct sxt_error *sxt_traffic_connection(struct sxt_traffic *traffic,
                                                      const struct sxt_socket *socket,
                                                      const struct sxt_resource **ret);

// For sxt_traffic_open.
SXT_MUST_USE struct sxt_error *sxt_join_peers(struct sxt_traffic *traffic);
