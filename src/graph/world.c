#include "graph/world.h"

const char *sxt_world_name(const struct sxt_world *world, const struct sxt_object *object)
{
    return object ? sxt_graph_label(world->execution[object->host], object->name) : NULL;
}

struct sxt_error *sxt_world_edges(struct sxt_world_reader *reader, uint32_t host,
                                  struct sxt_edge_reader **ret)
{
    const struct sxt_world *world = reader->world;
    SXT_TRY(SXT_REACH(&reader->readers, host));
    if (!reader->readers.items[host])
        SXT_TRY(sxt_edge_reader_create(host < world->host_count ? world->execution[host] : world->packets,
                                       &reader->readers.items[host]));
    *ret = reader->readers.items[host];
    return NULL;
}

struct sxt_error *sxt_world_look(struct sxt_world_reader *reader, uint32_t host, uint32_t object,
                                 sxt_ns own_time, struct sxt_arrival *ret)
{
    struct sxt_edge_reader *edges;
    const struct sxt_edge *edge;
    SXT_TRY(sxt_world_edges(reader, host, &edges));
    SXT_TRY(sxt_edge_seek(edges, object, own_time, &edge));
    *ret = (struct sxt_arrival){.own.to = SXT_NONE, .cause.to = SXT_NONE};
    for (sxt_ns vertex = edge ? edge->end : 0; edge && edge->end == vertex;) {
        struct sxt_edge *place = edge->kind <= SXT_EDGE_BLOCKED ? &ret->own : &ret->cause;
        if (place->to == SXT_NONE)
            *place = *edge;
        if (edge->kind != SXT_EDGE_BLOCKED) // Only the end of a wait has more to it, which comes next.
            break;
        SXT_TRY(sxt_edge_next(edges, &edge));
    }
    return NULL;
}

struct sxt_error *sxt_find_cpu_holder(struct sxt_world_reader *reader, uint32_t host, int64_t cpu,
                                      sxt_ns own_time, uint32_t *ret)
{
    uint32_t object = sxt_graph_find(reader->world->execution[host], host, SXT_OBJECT_CPU, cpu, own_time);
    struct sxt_arrival held;
    SXT_TRY(sxt_world_look(reader, host, object, own_time, &held));
    *ret = held.own.kind == SXT_EDGE_RUNNING && held.own.start < own_time ? held.own.about : SXT_NONE;
    return NULL;
}

void sxt_world_reader_deinit(struct sxt_world_reader *reader)
{
    for (size_t i = 0; i < reader->readers.count; i++)
        sxt_edge_reader_destroy(reader->readers.items[i]);
    free(reader->readers.items);
}
