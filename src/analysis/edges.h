// edges.h: an edge as a row, for the `edges` analysis and for whoever walks a graph.
#pragma once

#include "index/graphs.h"

enum { SXT_EDGE_COLUMNS = 11, SXT_OBJECT_TYPES = SXT_OBJECT_NETWORK + 1 };

extern const struct sxt_table sxt_edges_table;
extern const char *const sxt_object_type_names[SXT_OBJECT_TYPES];

struct sxt_edge_row {
    struct sxt_value cells[SXT_EDGE_COLUMNS];
};

// Its times are on the set's clock, and its text is borrowed from the set and the graph.
struct sxt_edge_row sxt_edge_row(const struct sxt_set *set, const struct sxt_graph *graph,
                                 const struct sxt_edge *edge);

// The earliest time on the host's own clock that is `time` or later on the set's.
sxt_ns sxt_first_own_time(const struct sxt_host *host, sxt_ns time);

// Fails, and says what to record, if the set lacks the events for the graph of packets or that of execution.
SXT_MUST_USE struct sxt_error *sxt_require_graph(const struct sxt_set *set, bool packets);
