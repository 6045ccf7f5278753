#include "match/captured.h"

#include "base/map.h"
#include "import/pcap/events.h"
#include "trace/event_source.h"

enum { MOST_ROUTES = 1 << 16 };

// From one address to another.
struct captured_route {
    uint64_t source, destination; // Hashes.
    sxt_ns fastest_answer;        // That the destination gave; or SXT_NS_MAX.
    sxt_ns sent;                  // The latest data, which waits for its acknowledgement.
    uint32_t end, ports;
};

struct route_table {
    SXT_ARRAY(struct captured_route) routes;
    struct sxt_map places;
    struct sxt_map leads; // By address: EVEN, plus the peers that it answers sooner than, less the others.
};

enum { EVEN = 1 << 30 };

static void route_table_cleanup(struct route_table *table)
{
    free(table->routes.items);
    sxt_map_deinit(&table->places);
    sxt_map_deinit(&table->leads);
}

static uint64_t hash_address(const uint8_t address[16])
{
    return sxt_hash_bytes(address, 16, 0);
}

static struct captured_route *find_route(const struct route_table *table, uint64_t source,
                                         uint64_t destination)
{
    uint32_t place = sxt_map_get(&table->places, 3 * source + destination);
    return place == SXT_NONE ? NULL : &table->routes.items[place];
}

static struct sxt_error *time_answers(struct route_table *table, sxt_ns time,
                                      const struct sxt_net_header *header)
{
    const struct sxt_flow *flow = &header->flow;
    uint64_t source = hash_address(flow->source), destination = hash_address(flow->destination);
    struct captured_route *back = find_route(table, destination, source);
    if (back && back->end == header->acknowledged &&
        back->ports == ((uint32_t)flow->destination_port << 16 | flow->source_port))
        back->fastest_answer = SXT_MIN(back->fastest_answer, sxt_ns_sub(time, back->sent));
    uint32_t length = header->payload + !!(header->flags & (SXT_TCP_SYN | SXT_TCP_FIN));
    if (length && !find_route(table, source, destination) && table->routes.count < MOST_ROUTES) {
        SXT_TRY(SXT_PUSH(&table->routes,
                         (struct captured_route){source, destination, .fastest_answer = SXT_NS_MAX}));
        SXT_TRY(sxt_map_put(&table->places, 3 * source + destination, (uint32_t)table->routes.count - 1));
    }
    struct captured_route *route = length ? find_route(table, source, destination) : NULL;
    if (route) {
        route->sent = time;
        route->end = header->sequence + length;
        route->ports = (uint32_t)flow->source_port << 16 | flow->destination_port;
    }
    return NULL;
}

static uint32_t lead_of(const struct route_table *table, uint64_t address)
{
    uint32_t lead = sxt_map_get(&table->leads, address);
    return lead == SXT_NONE ? EVEN : lead;
}

static struct sxt_error *rank_addresses(struct route_table *table)
{
    for (size_t i = 0; i < table->routes.count; i++) {
        const struct captured_route *route = &table->routes.items[i];
        const struct captured_route *back = find_route(table, route->destination, route->source);
        if (!back || back->fastest_answer == SXT_NS_MAX || route->fastest_answer >= back->fastest_answer)
            continue;
        SXT_TRY(sxt_map_put(&table->leads, route->destination, lead_of(table, route->destination) + 1));
        SXT_TRY(sxt_map_put(&table->leads, route->source, lead_of(table, route->source) - 1));
    }
    return NULL;
}

static enum sxt_frame_direction direction_of(const struct route_table *table,
                                             const struct sxt_captured *packet)
{
    if (packet->direction)
        return packet->direction;
    bool from_here = lead_of(table, hash_address(packet->flow.source)) > EVEN;
    bool to_here = lead_of(table, hash_address(packet->flow.destination)) > EVEN;
    return from_here == to_here ? SXT_DIRECTION_UNKNOWN : from_here ? SXT_OUTGOING : SXT_INCOMING;
}

// Every host has these addresses.
static bool is_loopback(const uint8_t address[16])
{
    static const uint8_t ipv4[13] = {[10] = 0xff, 0xff, 127}, ipv6[16] = {[15] = 1};
    return memcmp(address, ipv4, sizeof(ipv4)) == 0 || memcmp(address, ipv6, sizeof(ipv6)) == 0;
}

// With no `visit` it fills the table.
static struct sxt_error *read_capture(const struct sxt_set *set, const struct sxt_trace *capture,
                                      struct route_table *table, sxt_captured_end_fn *visit, void *context)
{
    SXT_AUTO(sxt_event_source) struct sxt_event_source source = {0};
    const struct sxt_packet_fields *fields;
    SXT_TRY(sxt_event_source_init(&source, set, capture, SXT_ALL_TIME, NULL, NULL));
    SXT_TRY(sxt_packet_fields_create(&source.arena, capture->cls, &fields));
    for (;;) {
        const struct sxt_event *event;
        struct sxt_captured packet;
        struct sxt_net_header header;
        SXT_TRY(sxt_event_source_next(&source, &event, NULL));
        if (!event)
            return visit ? NULL : rank_addresses(table);
        if (!sxt_read_packet_event(fields, event, &packet) || !sxt_net_header_of(&packet, &header))
            continue;
        if (!visit && !packet.direction && packet.depth == SXT_FRAME_TCP)
            SXT_TRY(time_answers(table, event->time, &header));
        enum sxt_frame_direction direction = visit ? direction_of(table, &packet) : SXT_DIRECTION_UNKNOWN;
        // So what two captures saw is one packet that crossed two interfaces.
        header.interface = (uint16_t)sxt_hash_u64((uint64_t)capture->index << 32 | packet.interface);
        header.loopback = is_loopback(packet.flow.source);
        SXT_TRY(direction ? visit(context, event, &header, direction == SXT_INCOMING) : NULL);
    }
}

struct sxt_error *sxt_read_captured_ends(const struct sxt_set *set, const struct sxt_host *host,
                                         sxt_captured_end_fn *visit, void *context)
{
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        SXT_AUTO(route_table) struct route_table table = {0};
        if (trace->host != host || !sxt_trace_is_capture(trace))
            continue;
        SXT_TRY(read_capture(set, trace, &table, NULL, NULL));
        SXT_TRY(read_capture(set, trace, &table, visit, context));
    }
    return NULL;
}
