// writer.h: builds a graph (graph.h) in one pass, in memory that grows with neither objects, labels nor
// edges. Calls report nothing: the first failure sticks, and later calls do no harm. One thread at a time.
#pragma once

#include "base/value.h"
#include "graph/graph.h"

struct sxt_graph_writer;

// `fd` is an empty file, and stays the caller's. `path` is for errors.
SXT_MUST_USE struct sxt_error *sxt_graph_writer_create(int fd, const char *path,
                                                       struct sxt_graph_writer **ret);
void sxt_graph_writer_destroy(struct sxt_graph_writer *writer);
SXT_DEFINE_AUTO(sxt_graph_writer)

// For tests, before anything else: keeps next to no objects and labels in memory.
void sxt_graph_writer_be_frugal(struct sxt_graph_writer *writer);

// The latest object with this identity, which is made if there is none.
uint32_t sxt_graph_object_for(struct sxt_graph_writer *writer, uint32_t host, enum sxt_object_type type,
                              int64_t id);
// A new one even so.
uint32_t sxt_graph_new_object(struct sxt_graph_writer *writer, uint32_t host, enum sxt_object_type type,
                              int64_t id);
void sxt_graph_name(struct sxt_graph_writer *writer, uint32_t object, uint32_t label);

// NULL after a failure. Good until the writer's next call. Only what describes a thread may be changed.
struct sxt_object *sxt_graph_describe(struct sxt_graph_writer *writer, uint32_t object);
// These give a label. In a graph with very many, one resource may get several.
uint32_t sxt_graph_intern_as(struct sxt_graph_writer *writer, enum sxt_resource_kind kind,
                             struct sxt_str name);
// `address` is 0 if it is not known.
uint32_t sxt_graph_intern_futex(struct sxt_graph_writer *writer, struct sxt_str name, uint64_t address);
uint32_t sxt_graph_intern_connection(struct sxt_graph_writer *writer, const struct sxt_flow *flow);

static inline uint32_t sxt_graph_intern(struct sxt_graph_writer *writer, struct sxt_str name)
{
    return sxt_graph_intern_as(writer, SXT_RESOURCE_NAMED, name);
}

// The edges that arrive at one object must come in order of their ends.
void sxt_graph_add(struct sxt_graph_writer *writer, struct sxt_edge edge);
// These may come in any order, at the cost of a sort. An object takes edges in only one of the two ways.
void sxt_graph_add_unordered(struct sxt_graph_writer *writer, struct sxt_edge edge);

// Hands over the failure, if there was one. Ask now and then, to stop early.
SXT_MUST_USE struct sxt_error *sxt_graph_writer_error(struct sxt_graph_writer *writer);
SXT_MUST_USE struct sxt_error *sxt_graph_finish(struct sxt_graph_writer *writer);
