// From matched packets to their graph, in both forms: straight from sender to receiver, and by way of the
// network.
#include "kernel/coverage.h"
#include "match/packets.h"

struct builder {
    struct sxt_graph_writer *writer;
    struct sxt_flow flow; // Of the latest trip, and its label: trips of one flow come together.
    uint32_t label;
};

static struct sxt_error *label_flow(struct builder *builder, const struct sxt_flow *flow)
{
    if (memcmp(flow, &builder->flow, sizeof(*flow)) == 0)
        return NULL;
    builder->flow = *flow;
    builder->label =
        sxt_flow_has_addresses(flow) ? sxt_graph_intern_connection(builder->writer, flow) : SXT_NONE;
    return sxt_graph_writer_error(builder->writer);
}

static uint32_t object_at(const struct builder *builder, const struct sxt_packet_end *end,
                          enum sxt_object_type type)
{
    return sxt_graph_object_for(builder->writer, end->host, type,
                                type == SXT_OBJECT_NETWORK ? 0 : sxt_cpu_or_first(end->cpu));
}

static void join(const struct builder *builder, const struct sxt_packet_end *from,
                 enum sxt_object_type from_type, const struct sxt_packet_end *to,
                 enum sxt_object_type to_type, enum sxt_edge_kind kind)
{
    struct sxt_edge edge = {from->time,     to->time, object_at(builder, from, from_type), 0, SXT_NONE,
                            builder->label, kind};
    edge.to = object_at(builder, to, to_type);
    sxt_graph_add_unordered(builder->writer, edge);
}

static struct sxt_error *add_trip(void *context, const struct sxt_packet_trip *trip)
{
    struct builder *builder = context;
    const struct sxt_packet_end *sent = trip->sent, *received = trip->received;
    // A host gets its own broadcast before that has left.
    if (sent && received && sent->host == received->host && received->time < sent->time)
        return NULL;
    SXT_TRY(label_flow(builder, &trip->header->flow));
    if (sent && received)
        join(builder, sent, SXT_OBJECT_SENDER, received, SXT_OBJECT_RECEIVER, SXT_EDGE_PACKET);
    if (sent)
        join(builder, sent, SXT_OBJECT_SENDER, sent, SXT_OBJECT_NETWORK,
             received ? SXT_EDGE_TO_NETWORK : SXT_EDGE_NEVER_RECEIVED);
    if (received)
        join(builder, received, SXT_OBJECT_NETWORK, received, SXT_OBJECT_RECEIVER,
             sent ? SXT_EDGE_FROM_NETWORK : SXT_EDGE_NEVER_SEEN_SENT);
    return NULL;
}

struct sxt_error *sxt_packet_graph(const struct sxt_packets *packets, struct sxt_graph_writer *writer)
{
    return sxt_match_packets(packets, add_trip, &(struct builder){.writer = writer, .label = SXT_NONE});
}
