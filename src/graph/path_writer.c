// Writes a path as a graph.
#include "graph/path.h"

static uint32_t label_for(struct sxt_graph_writer *writer, const char *text)
{
    return text ? sxt_graph_intern(writer, sxt_str(text)) : SXT_NONE;
}

static uint32_t copy_object(const struct sxt_world *world, const struct sxt_object *object,
                            struct sxt_graph_writer *writer)
{
    uint32_t copy = object ? sxt_graph_object_for(writer, object->host, object->type, object->id) : SXT_NONE;
    sxt_graph_name(writer, copy, label_for(writer, sxt_world_name(world, object)));
    return copy;
}

void sxt_path_write(const struct sxt_world *world, const struct sxt_path *path,
                    struct sxt_graph_writer *writer)
{
    static const enum sxt_edge_kind kinds[] = {SXT_EDGE_RUNNING, SXT_EDGE_PREEMPTED, SXT_EDGE_INTERRUPTED,
                                               SXT_EDGE_TIMER,   SXT_EDGE_DISK,      SXT_EDGE_PACKET,
                                               SXT_EDGE_INPUT,   SXT_EDGE_UNKNOWN};
    uint32_t previous = SXT_NONE;
    sxt_ns left_at = 0;
    for (size_t i = 0; i < path->count; i++) {
        const struct sxt_segment *segment = sxt_path_at(path, i);
        bool on_thread = segment->thread && segment->state != SXT_PATH_NETWORK;
        uint32_t object = on_thread ? copy_object(world, segment->thread, writer)
                                    : sxt_graph_object_for(writer, segment->host, SXT_OBJECT_NETWORK, 0);
        sxt_ns start = sxt_transform_invert(world->transforms[segment->host], segment->start);
        if (previous != object)
            sxt_graph_add(writer, (struct sxt_edge){left_at, start, previous, object, SXT_NONE, SXT_NONE,
                                                    SXT_EDGE_WAKE});
        left_at = sxt_transform_invert(world->transforms[segment->host], segment->end);
        uint32_t cpu = copy_object(world, segment->cpu, writer);
        sxt_graph_add(writer, (struct sxt_edge){start, left_at, object, object, cpu,
                                                label_for(writer, sxt_segment_label(segment)),
                                                kinds[segment->state]});
        previous = object;
    }
}
