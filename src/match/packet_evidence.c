// From matched packets to what the clock fit takes: messages, exchanges and broadcasts.
#include "base/hash.h"
#include "base/intern.h"
#include "match/packets.h"

enum tally { TCP, UDP, LOCAL, LOOSE, NOT_RECEIVED, NOT_SENT, EXCHANGES, BROADCASTS, TALLY_COUNT };

static const char *const tally_names[TALLY_COUNT] = {
    [TCP] = "TCP messages",
    [UDP] = "UDP messages",
    [LOCAL] = "packets that stayed on their host",
    [LOOSE] = "repeats and later pieces, not used",
    [NOT_RECEIVED] = "sent but not seen received",
    [NOT_SENT] = "received but not seen sent",
    [EXCHANGES] = "exchanges",
    [BROADCASTS] = "broadcasts",
};

// A segment that wants an acknowledgement, or one that gives it. Sorted, each follows the segment that it
// answers.
struct half {
    uint64_t flow;     // A hash of the direction in which the data went.
    uint32_t sequence; // Of the byte after the data.
    bool is_answer;
    struct sxt_message message;
};

struct gatherer {
    struct sxt_evidence *evidence;
    struct sxt_interner routes;
    struct sxt_spool halves;
    struct half waiting;
    bool is_waiting;

    struct sxt_reception
        first_reception; // Of the latest datagram; it is a broadcast once another host has it too.
    uint32_t last_receiver;
    size_t receivers;
    uint64_t tallies[TALLY_COUNT];
};

static void gatherer_cleanup(struct gatherer *gatherer)
{
    sxt_interner_deinit(&gatherer->routes);
    sxt_spool_deinit(&gatherer->halves);
}

static struct sxt_error *name_address(struct sxt_arena *arena, const uint8_t address[16], const char **ret)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_address(&text, address);
    *ret = sxt_arena_string(arena, sxt_text_string(&text));
    return *ret ? sxt_text_error(&text) : sxt_no_memory();
}

static struct sxt_error *find_route(struct gatherer *gatherer, const struct sxt_packet_trip *trip,
                                    uint32_t *ret)
{
    struct sxt_evidence *evidence = gatherer->evidence;
    struct {
        struct sxt_flow flow;
        uint32_t from, to;
    } key = {trip->header->flow, trip->sent->host, trip->received->host};
    key.flow.source_port = key.flow.destination_port = key.flow.protocol = 0;
    SXT_TRY(sxt_intern(&gatherer->routes, (struct sxt_str){(const char *)&key, sizeof(key)}, ret));
    if (*ret < evidence->routes.count)
        return NULL;
    struct sxt_route_ends ends = {key.from, key.to, NULL, NULL};
    if (sxt_flow_has_addresses(&trip->header->flow)) {
        SXT_TRY(name_address(&evidence->arena, key.flow.source, &ends.from_address));
        SXT_TRY(name_address(&evidence->arena, key.flow.destination, &ends.to_address));
    }
    return SXT_PUSH(&evidence->routes, ends);
}

static struct sxt_error *add_halves(struct gatherer *gatherer, const struct sxt_net_header *header,
                                    struct sxt_message message)
{
    struct sxt_flow back = sxt_flow_reversed(&header->flow);
    uint32_t length = header->payload + !!(header->flags & SXT_TCP_SYN) + !!(header->flags & SXT_TCP_FIN);
    struct half data = {sxt_hash_bytes(&header->flow, sizeof(back), 0), header->sequence + length, false,
                        message};
    struct half answer = {sxt_hash_bytes(&back, sizeof(back), 0), header->acknowledged, true, message};
    if (length)
        SXT_TRY(sxt_spool_add(&gatherer->halves, &data));
    return header->flags & SXT_TCP_ACK ? sxt_spool_add(&gatherer->halves, &answer) : NULL;
}

// The sender's own copy never was on the wire, so it is no reception.
static struct sxt_error *add_reception(struct gatherer *gatherer, const struct sxt_packet_trip *trip)
{
    struct sxt_reception reception = {trip->identity, trip->received->time, trip->received->host};
    if (!gatherer->receivers || gatherer->first_reception.broadcast != trip->identity) {
        gatherer->first_reception = reception;
        gatherer->last_receiver = reception.host;
        gatherer->receivers = 1;
    }
    if (reception.host == gatherer->last_receiver)
        return NULL;
    gatherer->last_receiver = reception.host;
    if (++gatherer->receivers == 2) {
        gatherer->tallies[BROADCASTS]++;
        SXT_TRY(sxt_spool_add(&gatherer->evidence->receptions, &gatherer->first_reception));
    }
    return sxt_spool_add(&gatherer->evidence->receptions, &reception);
}

static enum tally classify(const struct sxt_packet_trip *trip)
{
    if (!trip->sent || !trip->received)
        return trip->sent ? NOT_RECEIVED : NOT_SENT;
    if (trip->sent->host == trip->received->host)
        return LOCAL;
    if (trip->loose)
        return LOOSE;
    return trip->header->flow.protocol == SXT_TCP ? TCP : UDP;
}

static struct sxt_error *add_trip(void *context, const struct sxt_packet_trip *trip)
{
    struct gatherer *gatherer = context;
    enum tally kind = classify(trip);
    gatherer->tallies[kind]++;
    // With its sender untraced, only an id tells one datagram from the next.
    if (kind == UDP || (kind == NOT_SENT && trip->header->flow.protocol == SXT_UDP && trip->header->ip_id))
        SXT_TRY(add_reception(gatherer, trip));
    if (kind != TCP && kind != UDP)
        return NULL;
    struct sxt_message message = {trip->sent->time, trip->received->time, 0};
    SXT_TRY(find_route(gatherer, trip, &message.route));
    SXT_TRY(sxt_spool_add(&gatherer->evidence->messages, &message));
    return kind == TCP ? add_halves(gatherer, trip->header, message) : NULL;
}

static int compare_halves(const void *left, const void *right)
{
    const struct half *a = left, *b = right;
    int order = SXT_COMPARE(a->flow, b->flow);
    order = order ? order : SXT_COMPARE(a->sequence, b->sequence);
    order = order ? order : SXT_COMPARE(a->is_answer, b->is_answer);
    // Of a segment that was sent again, the first comes last, so that it is the one which waits.
    return order ? order : SXT_COMPARE(a->message.sent, b->message.sent) * (a->is_answer ? 1 : -1);
}

static struct sxt_error *join_halves(void *context, const void *records, size_t count)
{
    struct gatherer *gatherer = context;
    const struct sxt_route_ends *routes = gatherer->evidence->routes.items;
    const struct half *data = &gatherer->waiting;
    for (const struct half *half = records; count--; half++) {
        const struct sxt_message *out = &data->message, *back = &half->message;
        if (half->is_answer && gatherer->is_waiting && half->flow == data->flow &&
            half->sequence == data->sequence && routes[back->route].from == routes[out->route].to &&
            routes[back->route].to == routes[out->route].from && back->sent >= out->received &&
            back->received >= out->sent) {
            struct sxt_clock_exchange exchange = {out->sent, out->received, back->sent, back->received,
                                                  out->route};
            SXT_TRY(sxt_spool_add(&gatherer->evidence->exchanges, &exchange));
            gatherer->tallies[EXCHANGES]++;
        }
        gatherer->waiting = *half;
        gatherer->is_waiting = !half->is_answer;
    }
    return NULL;
}

struct sxt_error *sxt_packet_evidence(const struct sxt_set *set, struct sxt_evidence *evidence)
{
    SXT_AUTO(gatherer) struct gatherer gatherer = {.evidence = evidence, .halves = SXT_SPOOL(struct half)};
    SXT_AUTO(sxt_packets) struct sxt_packets *packets = NULL;
    SXT_TRY(sxt_packets_gather(set, SXT_PACKETS_FOR_CLOCKS, &packets));
    SXT_TRY(sxt_match_packets(packets, add_trip, &gatherer));
    sxt_packets_destroy(SXT_TAKE(packets));
    SXT_TRY(sxt_spool_sort(&gatherer.halves, compare_halves));
    SXT_TRY(sxt_spool_read(&gatherer.halves, join_halves, &gatherer));
    SXT_TRY(sxt_team_sum(set->team, gatherer.tallies, TALLY_COUNT));
    for (size_t i = 0; i < TALLY_COUNT; i++)
        SXT_TRY(SXT_PUSH(&evidence->tallies, (struct sxt_tally){tally_names[i], gatherer.tallies[i]}));
    return NULL;
}
