// arrow_ends.h: follows an edge of a graph to the two rows that it joins.
#pragma once

#include "timeline/timeline.h"

struct sxt_arrow {
    sxt_ns start, end; // On the set's clock.
    struct sxt_row from, to;
    const char *label; // Borrowed from a graph; or NULL.
};

// Looks edges up, with a reader for each graph. Set the first member, and zero the rest.
struct sxt_edge_lookup {
    const struct sxt_timeline *timeline;
    const struct sxt_graph *messages;            // Or NULL.
    SXT_ARRAY(struct sxt_edge_reader *) readers; // By host, and then that of the packets.
    struct sxt_host_cpus *cpus;                  // By host, once they are needed.
};

void sxt_edge_lookup_deinit(struct sxt_edge_lookup *lookup);
SXT_DEFINE_AUTO_VALUE(sxt_edge_lookup)

// Each takes an edge of `graph` that arrives at `arrow->to`, and sets the rest of the arrow. If the edge
// makes none in that layer, it leaves `arrow->from.kind` 0.
typedef struct sxt_error *sxt_follow_fn(struct sxt_edge_lookup *lookup, const struct sxt_graph *graph,
                                        const struct sxt_edge *edge, struct sxt_arrow *arrow);

// Edges of a thread or of a CPU, in its host's execution graph.
sxt_follow_fn sxt_follow_wakeup, sxt_follow_wakeup_of_cpu, sxt_follow_waking_packet;
// Edges of a receiver or of the network, in the graph of packets.
sxt_follow_fn sxt_follow_packet;
// With a CPU for `arrow->to`, both ends are the CPUs that ran the threads.
sxt_follow_fn sxt_follow_message;
