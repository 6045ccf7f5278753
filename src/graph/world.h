// world.h: the graphs of all hosts together, and a way to look at any vertex of theirs.
#pragma once

#include "base/array.h"
#include "base/transform.h"
#include "graph/graph.h"

// All borrowed.
struct sxt_world {
    uint32_t host_count;
    const struct sxt_graph *const *execution; // By host; NULL for one that has no kernel trace.
    const struct sxt_transform *transforms;   // By host.
    const struct sxt_graph *packets;          // Or NULL.
    // By host: the same number for those whose clocks were fitted to each other. A path only passes between
    // any others if none of their packets arrives before it was sent.
    const uint32_t *clocks;
    // Optional. Sets `packets`, which is NULL until a path needs it.
    struct sxt_error *(*open_packets)(void *context);
    void *context;
};

// The name of an object of a host's execution graph, or NULL. `object` may be NULL.
const char *sxt_world_name(const struct sxt_world *world, const struct sxt_object *object);

// It keeps blocks at hand between looks. Start from {.world = ...}. One thread at a time.
struct sxt_world_reader {
    const struct sxt_world *world;
    SXT_ARRAY(struct sxt_edge_reader *) readers; // By host, and then that of the packets.
};

void sxt_world_reader_deinit(struct sxt_world_reader *reader);

// The edges that arrive at a vertex. One that is absent has no `to`.
struct sxt_arrival {
    struct sxt_edge own, cause;
};

// At the object's first vertex at or after a time on its host's own clock. A `host` of the world's count
// stands for the graph of packets.
SXT_MUST_USE struct sxt_error *sxt_world_look(struct sxt_world_reader *reader, uint32_t host, uint32_t object,
                                              sxt_ns own_time, struct sxt_arrival *ret);

// The reader that such looks use, to go through edges with.
SXT_MUST_USE struct sxt_error *sxt_world_edges(struct sxt_world_reader *reader, uint32_t host,
                                               struct sxt_edge_reader **ret);

// The thread that held a CPU just before such a time, or SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_find_cpu_holder(struct sxt_world_reader *reader, uint32_t host,
                                                   int64_t cpu, sxt_ns own_time, uint32_t *ret);

// The number of an object of a host's execution graph.
static inline uint32_t sxt_world_number(const struct sxt_world *world, const struct sxt_object *object)
{
    return sxt_graph_find(world->execution[object->host], object->host, object->type, object->id,
                          object->span.begin);
}
