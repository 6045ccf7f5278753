// packets.h: pairs the sends and receives of network packets over all hosts, by their headers alone. Times
// play no part across hosts, and memory is bounded however far apart the clocks are.
#pragma once

#include "graph/writer.h"
#include "kernel/net.h"
#include "sync/evidence.h"

// A send or receive event.
struct sxt_packet_end {
    sxt_ns time; // On its host's own clock.
    uint32_t host;
    int32_t cpu;
};

struct sxt_packet_trip {
    const struct sxt_net_header *header; // As received, if it was.
    const struct sxt_packet_end *sent,
        *received;     // One is NULL when it was not seen. They may be on one host.
    uint64_t identity; // Trips of one packet, as a broadcast has, share it and come together.
    // Good enough to follow a delay through, but not to fit clocks on: a later piece of a large send, or the
    // likeliest of several sends.
    bool loose;
};

// Is called once for each receive, and once for each send that none was paired with; in no order of time.
typedef struct sxt_error *sxt_trip_fn(void *context, const struct sxt_packet_trip *trip);

// Sends and receives, ready to be matched.
struct sxt_packets;

// For the graph, a team's leader gets them all. For the clocks, both directions of a connection go to one
// peer, and a capture stands in for a host's kernel events where it has none.
enum sxt_packets_use { SXT_PACKETS_FOR_CLOCKS, SXT_PACKETS_FOR_GRAPH };

// Collective.
SXT_MUST_USE struct sxt_error *sxt_packets_gather(const struct sxt_set *set, enum sxt_packets_use use,
                                                  struct sxt_packets **ret);
void sxt_packets_destroy(struct sxt_packets *packets);
SXT_DEFINE_AUTO(sxt_packets)

SXT_MUST_USE struct sxt_error *sxt_match_packets(const struct sxt_packets *packets, sxt_trip_fn *visit,
                                                 void *context);

// Fills in empty evidence from the firm matches between hosts. It leaves `traced` alone. Collective.
SXT_MUST_USE struct sxt_error *sxt_packet_evidence(const struct sxt_set *set, struct sxt_evidence *evidence);

// Goes into cache keys. It changes whenever the same traces would give other matches.
enum { SXT_PACKETS_VERSION = 4 };

// The caller finishes the writer.
SXT_MUST_USE struct sxt_error *sxt_packet_graph(const struct sxt_packets *packets,
                                                struct sxt_graph_writer *writer);
