// Turns the graph of packets into a history. Seeking in the graph could only sample a dense stretch, and
// would miss the one unmatched packet that the user is looking for.
#include "timeline/network.h"

static struct sxt_error *copy_arrivals(struct sxt_timeline *timeline, struct sxt_edge_reader *reader,
                                       uint32_t object, struct sxt_history_writer *writer)
{
    uint32_t host = sxt_graph_object(sxt_graphs_world(timeline->graphs)->packets, object)->host;
    sxt_attr attrs[2] = {SXT_ROOT_ATTR, SXT_ROOT_ATTR};
    const struct sxt_edge *edge;
    SXT_TRY(sxt_edge_seek(reader, object, SXT_NS_MIN, &edge));
    while (edge) {
        bool unmatched = edge->kind == SXT_EDGE_NEVER_RECEIVED || edge->kind == SXT_EDGE_NEVER_SEEN_SENT;
        if (edge->kind != SXT_EDGE_PACKET) {
            if (!attrs[unmatched]) {
                sxt_attr top = sxt_writer_attr(writer, SXT_ROOT_ATTR,
                                               sxt_str(unmatched ? SXT_ATTR_UNMATCHED : SXT_ATTR_PACKETS));
                attrs[unmatched] =
                    sxt_writer_numbered(writer, sxt_writer_numbered(writer, top, host), object);
            }
            sxt_ns time = sxt_host_time(&timeline->set->hosts[host], edge->end);
            sxt_writer_set(writer, attrs[unmatched], time, sxt_writer_state(writer, sxt_int(edge->label)));
            sxt_writer_set(writer, attrs[unmatched], sxt_ns_add(time, 1), SXT_UNSET);
        }
        SXT_TRY(sxt_timeline_check(timeline));
        SXT_TRY(sxt_edge_next(reader, &edge));
    }
    return NULL;
}

static struct sxt_error *fill(struct sxt_timeline *timeline, struct sxt_history_writer *writer, void *context)
{
    (void)context;
    const struct sxt_graph *graph = sxt_graphs_world(timeline->graphs)->packets;
    SXT_AUTO(sxt_edge_reader) struct sxt_edge_reader *reader = NULL;
    SXT_TRY(graph ? sxt_edge_reader_create(graph, &reader) : NULL);
    for (uint32_t object = 0; graph && object < sxt_graph_object_count(graph); object++)
        SXT_TRY(copy_arrivals(timeline, reader, object, writer));
    return NULL;
}

static struct sxt_error *init(struct sxt_timeline *timeline, void *scratch)
{
    return sxt_scratch_init(scratch, timeline, fill, NULL);
}

const struct sxt_cached_result sxt_network_result = {sizeof(struct sxt_scratch), init, sxt_scratch_deinit};
