// graphs.h: a set's execution graphs and the graph of its packets, from the cache or built on the spot.
#pragma once

#include "graph/path.h"
#include "kernel/machine.h"
#include "trace/cached_file.h"
#include "trace/set.h"

struct sxt_graphs;

// Builds what is missing, hosts in parallel. The world has the set's clocks as they are now. A replay that
// has to be made also serves the `partner`, which may be NULL.
SXT_MUST_USE struct sxt_error *
sxt_graphs_open(const struct sxt_set *set, const struct sxt_replay_partner *partner, struct sxt_graphs **ret);
// The same for one thread's use, which leaves the graph of packets until a path needs it.
SXT_MUST_USE struct sxt_error *sxt_graphs_open_lazily(const struct sxt_set *set,
                                                      const struct sxt_replay_partner *partner,
                                                      struct sxt_graphs **ret);
// A file in which damage is met is built again on the spot. Where that fails, it is dropped from the cache
// here.
void sxt_graphs_destroy(struct sxt_graphs *graphs);
SXT_DEFINE_AUTO(sxt_graphs)

const struct sxt_world *sxt_graphs_world(const struct sxt_graphs *graphs);

struct sxt_graph_file {
    const struct sxt_host *host; // NULL for the packets.
    struct sxt_graph *graph;     // NULL if the events for it were not traced.
    struct sxt_cached_file cached;
};

// One in which damage was met is dropped from the cache.
void sxt_graph_file_deinit(struct sxt_graph_file *file);
SXT_DEFINE_AUTO_VALUE(sxt_graph_file)

// By host, and then that of the packets.
const struct sxt_graph_file *sxt_graphs_files(const struct sxt_graphs *graphs);

// For the cache key of whatever is made from them.
unsigned sxt_graphs_version(void);
