// arrows.h: what the parts of the route `arrows` share. arrows.c chooses edges, by seeking among those that
// arrive at each row, and arrows_ends.c follows each to the rows that it joins.
#pragma once

#include "server/timeline.h"

struct sxt_arrow {
    sxt_ns start, end; // On the set's clock.
    struct sxt_row from, to;
    const char *label; // Borrowed from a graph; or NULL.
};

// Looks edges up, with a reader for each graph. Set the first member, and zero the rest.
struct sxt_archer {
    const struct sxt_call *call;
    const struct sxt_graph *messages;            // Or NULL.
    SXT_ARRAY(struct sxt_edge_reader *) readers; // By host, and then that of the packets.
    struct sxt_host_cpus *cpus;                  // By host, once they are needed.
};

void sxt_archer_deinit(struct sxt_archer *archer);
SXT_DEFINE_AUTO_VALUE(sxt_archer)

// Each takes an edge of `graph` that arrives at `arrow->to`, and sets the rest of the arrow. If the edge
// makes none in that layer, it leaves `arrow->from.kind` 0.
typedef struct sxt_error *sxt_aim_fn(struct sxt_archer *archer, const struct sxt_graph *graph,
                                     const struct sxt_edge *edge, struct sxt_arrow *arrow);

// Edges of a thread or of a CPU, in its host's execution graph.
sxt_aim_fn sxt_aim_wakeup, sxt_aim_wakeup_of_cpu, sxt_aim_waking_packet;
// Edges of a receiver or of the network, in the graph of packets.
sxt_aim_fn sxt_aim_packet;
// With a CPU for `arrow->to`, both ends are the CPUs that ran the threads.
sxt_aim_fn sxt_aim_message;

// The graph for the call's `from`, `to`, `key` and `to-key`. It is borrowed from those that the server keeps
// or else from `spare`, which starts out zeroed.
SXT_MUST_USE struct sxt_error *sxt_call_messages(struct sxt_call *call, struct sxt_graph_file *spare,
                                                 const struct sxt_graph **ret);
