// graphs.h: a set's execution graphs and the graph of its packets, from the cache or built on the spot.
#pragma once

#include "analysis/analysis.h"
#include "graph/path.h"

struct sxt_graphs;

// Builds what is missing, hosts in parallel. The world has the set's clocks as they are now.
SXT_MUST_USE struct sxt_error *sxt_graphs_open(const struct sxt_set *set, struct sxt_graphs **ret);
// A file in which damage was met is dropped from the cache.
void sxt_graphs_destroy(struct sxt_graphs *graphs);
SXT_DEFINE_AUTO(sxt_graphs)

const struct sxt_world *sxt_graphs_world(const struct sxt_graphs *graphs);
