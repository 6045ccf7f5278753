// graph.h: what depends on what, read from disk. It knows nothing of traces or of the state history.
//
// A vertex is an object at a time, and an edge joins two vertices. One that stays on its object says what the
// object did in between; one between objects says that the first caused the second. Edges are found by where
// they arrive. Times are on the own clock of the object's host. An open graph never changes, and threads may
// share it.
#pragma once

#include "graph/edge.h"

// Such as "running" or "never_received".
const char *sxt_edge_kind_name(enum sxt_edge_kind kind);

// False unless it is a connection. `resource` may be NULL.
bool sxt_resource_flow(const struct sxt_resource *resource, struct sxt_flow *ret);

// 0 unless it is a futex whose address is known. `resource` may be NULL.
uint64_t sxt_resource_futex(const struct sxt_resource *resource);

// Appends the bytes of a resource that is a connection.
void sxt_pack_connection(struct sxt_text *out, const struct sxt_flow *flow);

struct sxt_graph;

// `fd` stays the caller's, and must stay open; `path` is for errors. Damage is SXT_E_CORRUPT, here or when it
// is met.
// Its hosts are numbered from `first_host`, so that one host's graph serves whatever set it is part of.
SXT_MUST_USE struct sxt_error *sxt_graph_open(int fd, const char *path, uint32_t first_host,
                                              struct sxt_graph **ret);
void sxt_graph_destroy(struct sxt_graph *graph);
SXT_DEFINE_AUTO(sxt_graph)

// Builds the same graph again, and gives its file, which must stay open as long as the damaged graph.
typedef struct sxt_error *sxt_graph_rebuild_fn(void *context, int *fd);
// From now on, the first damage that a reader meets is mended unseen: edges come from the new file.
void sxt_graph_mend_with(struct sxt_graph *graph, sxt_graph_rebuild_fn *rebuild, void *context);

// Reads all the edges, to meet any damage now.
SXT_MUST_USE struct sxt_error *sxt_graph_verify(const struct sxt_graph *graph);

// Whether there is damage that was not mended.
bool sxt_graph_is_damaged(const struct sxt_graph *graph);
uint32_t sxt_graph_object_count(const struct sxt_graph *graph);
// Objects and labels are borrowed from the graph. Equal labels need not be one pointer.
const struct sxt_object *sxt_graph_object(const struct sxt_graph *graph, uint32_t object);
// These two give NULL for SXT_NONE.
const struct sxt_resource *sxt_graph_resource(const struct sxt_graph *graph, uint32_t label);
const char *sxt_graph_label(const struct sxt_graph *graph, uint32_t label);

// Of the objects with this identity, the last that began by `time`, or else the first; or SXT_NONE.
uint32_t sxt_graph_find(const struct sxt_graph *graph, uint32_t host, enum sxt_object_type type, int64_t id,
                        sxt_ns time);

// Goes through the edges that arrive at an object, and keeps the blocks that it used last. One thread at a
// time.
struct sxt_edge_reader;

SXT_MUST_USE struct sxt_error *sxt_edge_reader_create(const struct sxt_graph *graph,
                                                      struct sxt_edge_reader **ret);
void sxt_edge_reader_destroy(struct sxt_edge_reader *reader);
SXT_DEFINE_AUTO(sxt_edge_reader)

// The first edge that arrives at `time` or later, in O(log n); then each next one, in the order in which they
// were added. *ret is good until the next call, and NULL after the last.
SXT_MUST_USE struct sxt_error *sxt_edge_seek(struct sxt_edge_reader *reader, uint32_t object, sxt_ns time,
                                             const struct sxt_edge **ret);
SXT_MUST_USE struct sxt_error *sxt_edge_next(struct sxt_edge_reader *reader, const struct sxt_edge **ret);

// Roughly how many edges arrive in `span`, in O(log n); 0 if they are few. A seek must come before the next
// step.
SXT_MUST_USE struct sxt_error *sxt_edge_estimate(struct sxt_edge_reader *reader, uint32_t object,
                                                 struct sxt_span span, uint64_t *ret);
