// All sends and receives go into one spool, which is sorted by what identifies a packet. Its ends are then
// neighbours.
#include "match/packets.h"

#include <pthread.h>

#include "base/shuffle.h"
#include "match/captured.h"
#include "trace/cursor.h"
#include "trace/scan.h"

// So many events with one identity are a storm of repeats, and no use for matching.
enum { MOST_ALIKE = 4096 };

// Below this, a host's 16-bit datagram ids cannot have gone round.
enum { FEW_DATAGRAMS = 1 << 15 };

struct record {
    struct sxt_net_header header;
    struct sxt_packet_end end;
    bool is_receive;
};

// Offloading changes a segment's length and drops flags from its first piece, so only whether it has data
// counts.
static uint64_t kind_of(const struct sxt_net_header *header)
{
    if (header->flow.protocol == SXT_UDP)
        return (uint64_t)header->payload << 16 | (header->ip_id ? 0 : header->checksum);
    if (!sxt_flow_has_addresses(&header->flow))
        return header->flags;
    return header->payload ? UINT16_MAX
                           : header->flags & (SXT_TCP_FIN | SXT_TCP_SYN | SXT_TCP_RST | SXT_TCP_ACK);
}

static int compare_identity(const struct record *a, const struct record *b)
{
    int order = memcmp(&a->header.flow, &b->header.flow, sizeof(a->header.flow));
    const uint64_t keys[][2] = {
        {a->header.loopback ? a->end.host : SXT_NONE, b->header.loopback ? b->end.host : SXT_NONE},
        {a->header.sequence, b->header.sequence},
        {a->header.acknowledged, b->header.acknowledged},
        {order ? 0 : kind_of(&a->header), order ? 0 : kind_of(&b->header)},
        {a->header.ip_id, b->header.ip_id},
    };
    for (size_t i = 0; !order && i < SXT_COUNT(keys); i++)
        order = SXT_COMPARE(keys[i][0], keys[i][1]);
    return order;
}

static int compare_records(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    int order = compare_identity(a, b);
    order = order ? order : SXT_COMPARE(a->end.host, b->end.host);
    order = order ? order : SXT_COMPARE(a->end.time, b->end.time);
    order = order ? order : SXT_COMPARE(a->is_receive, b->is_receive);
    return order ? order : SXT_COMPARE(a->end.cpu, b->end.cpu);
}

struct sxt_packets {
    struct sxt_spool records; // Sorted, once they are gathered.
    uint64_t *datagrams_sent; // By host.

    const struct sxt_kernel_layout *layout; // Of the host that is being read.
    struct sxt_net_reader *reader;
    pthread_mutex_t lock;
};

void sxt_packets_destroy(struct sxt_packets *packets)
{
    if (!packets)
        return;
    sxt_spool_deinit(&packets->records);
    free(packets->datagrams_sent);
    free(packets);
}

static struct sxt_error *add_record(struct sxt_packets *packets, const struct record *record)
{
    pthread_mutex_lock(&packets->lock);
    packets->datagrams_sent[record->end.host] +=
        !record->is_receive && record->header.flow.protocol == SXT_UDP;
    struct sxt_error *err = sxt_spool_add(&packets->records, record);
    pthread_mutex_unlock(&packets->lock);
    return err;
}

static struct sxt_error *add_captured(void *packets, const struct sxt_event *event,
                                      const struct sxt_net_header *header, bool is_receive)
{
    return add_record(packets, &(struct record){*header, {event->time, event->packet->host, -1}, is_receive});
}

static struct sxt_error *add_events(void *context, unsigned worker, const struct sxt_event *events,
                                    size_t count)
{
    (void)worker;
    struct sxt_packets *packets = context;
    struct sxt_error *err = NULL;
    for (const struct sxt_event *event = events; event < events + count && !err; event++) {
        struct record record = {
            .end = {event->time, event->packet->host, sxt_event_cpu(event)},
            .is_receive = sxt_kernel_meaning(packets->layout, event->cls)->kind == SXT_KERNEL_NET_RECEIVE,
        };
        if (sxt_net_read(packets->reader, event, &record.header))
            err = add_record(packets, &record);
    }
    return err;
}

// As a reader of captures needs them.
static struct sxt_error *add_in_order(struct sxt_packets *packets, const struct sxt_set *set,
                                      const struct sxt_selection *selection)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    SXT_TRY(sxt_cursor_create(set, selection, &cursor));
    struct sxt_batch batch;
    do {
        SXT_TRY(sxt_cursor_read(cursor, &batch));
        for (size_t i = 0; i < batch.count; i++)
            SXT_TRY(add_events(packets, 0, batch.events[i], 1));
    } while (batch.count);
    return sxt_net_reader_error(packets->reader);
}

static struct sxt_error *read_host(struct sxt_packets *packets, const struct sxt_set *set,
                                   const struct sxt_host *host)
{
    SXT_AUTO(sxt_kernel_layout) struct sxt_kernel_layout layout = {0};
    SXT_AUTO(sxt_net_reader) struct sxt_net_reader *reader = NULL;
    SXT_TRY(sxt_kernel_layout_init(&layout, set, host, SXT_NET_KINDS));
    SXT_TRY(sxt_net_reader_create(set, &layout, &reader));
    if (!sxt_net_has_headers(reader))
        return NULL;
    SXT_AUTO(sxt_kernel_choice) struct sxt_kernel_choice choice = {0};
    SXT_TRY(sxt_kernel_choice_init(&choice, set, &layout, SXT_NET_KINDS));
    packets->layout = &layout;
    packets->reader = reader;
    struct sxt_selection selection = {SXT_ALL_TIME, choice.classes, choice.streams, .own_clock = true};
    struct sxt_error *err = sxt_host_has_capture(set, host) ? add_in_order(packets, set, &selection)
                                                            : sxt_scan(set, &selection, add_events, packets);
    packets->layout = NULL;
    return err;
}

static uint64_t hash_connection(const void *record)
{
    const struct sxt_flow *flow = &((const struct record *)record)->header.flow;
    struct sxt_flow back = sxt_flow_reversed(flow);
    return sxt_hash_bytes(flow, sizeof(*flow), 0) + sxt_hash_bytes(&back, sizeof(back), 0);
}

struct sxt_error *sxt_packets_gather(const struct sxt_set *set, enum sxt_packets_use use,
                                     struct sxt_packets **ret)
{
    SXT_AUTO(sxt_packets) struct sxt_packets *packets = SXT_TRY_ALLOC(malloc(sizeof(*packets)));
    *packets = (struct sxt_packets){
        .records = SXT_SPOOL(struct record),
        .datagrams_sent = calloc(set->host_count, sizeof(uint64_t)),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!packets->datagrams_sent)
        return sxt_no_memory();
    for (const struct sxt_host *host = set->hosts; host < set->hosts + set->host_count; host++) {
        if (!sxt_host_is_ours(set, host))
            continue;
        bool captured = use == SXT_PACKETS_FOR_CLOCKS && sxt_host_has_capture(set, host);
        if (captured && (!host->kernel || SXT_NET_KINDS & ~sxt_kernel_kinds(set, host)))
            SXT_TRY(sxt_read_captured_ends(set, host, add_captured, packets));
        else if (host->kernel)
            SXT_TRY(read_host(packets, set, host));
    }
    sxt_progress_start(set->monitor, "matching packets", 0);
    SXT_TRY(sxt_team_sum(set->team, packets->datagrams_sent, set->host_count));
    SXT_TRY(sxt_shuffle_spool(set->team, &packets->records,
                              use == SXT_PACKETS_FOR_GRAPH ? NULL : hash_connection));
    SXT_TRY(sxt_spool_sort(&packets->records, compare_records));
    *ret = SXT_TAKE(packets);
    return NULL;
}

struct matcher {
    SXT_ARRAY(struct record) alike;
    sxt_trip_fn *visit;
    void *context;
    const uint64_t *datagrams_sent;
    struct record cover; // Of the sends so far in this flow, the one whose data reaches furthest.
    uint64_t identities;
};

// One host's events among those alike, in time order.
struct side {
    const struct record *first, *end;
};

static struct side side_at(const struct record *first, const struct record *end)
{
    const struct record *last = first;
    while (last < end && last->end.host == first->end.host)
        last++;
    return (struct side){first, last};
}

// A packet shows once on each interface that it crosses, so a repeat is only one on the same interface as the
// first.
static const struct record *next_repeat(struct side side, const struct record *after, bool is_receive)
{
    for (const struct record *record = after ? after + 1 : side.first; record < side.end; record++) {
        if (record->is_receive == is_receive &&
            (!after || record->header.interface == after->header.interface))
            return record;
    }
    return NULL;
}

static size_t count_repeats(struct side side, bool is_receive)
{
    size_t count = 0;
    for (const struct record *record = NULL; (record = next_repeat(side, record, is_receive));)
        count++;
    return count;
}

// The sender's events from its first send on; none if that is in doubt. A host that received the packet
// before it sent it is only the sender for want of another: it is a router, or it had its own broadcast
// looped back.
static struct side find_origin(const struct record *first, const struct record *end)
{
    struct side senders[2] = {0};
    size_t counts[2] = {0};
    for (struct side side = side_at(first, end); side.first < end; side = side_at(side.end, end)) {
        const struct record *send = next_repeat(side, NULL, false);
        if (send) {
            senders[send != side.first] = (struct side){send, side.end};
            counts[send != side.first]++;
        }
    }
    return counts[!counts[0]] == 1 ? senders[!counts[0]] : (struct side){0};
}

// The first receive cannot be before the first send, provided that its own send was traced at all.
static bool is_firm(const struct matcher *matcher, struct side origin, struct side side,
                    const struct record *receive)
{
    const struct sxt_net_header *sent = &origin.first->header;
    size_t sends = count_repeats(origin, false), receives = count_repeats(side, true);
    if (sent->flow.protocol == SXT_TCP)
        return receives <= sends;
    return sends == 1 && receives == 1 &&
           (sent->checksum == receive->header.checksum ||
            matcher->datagrams_sent[origin.first->end.host] < FEW_DATAGRAMS);
}

static bool covers(const struct record *send, const struct record *receive)
{
    return receive->header.payload &&
           receive->header.sequence - send->header.sequence < send->header.payload &&
           memcmp(&send->header.flow, &receive->header.flow, sizeof(send->header.flow)) == 0;
}

static struct sxt_error *tell(const struct matcher *matcher, const struct record *send,
                              const struct record *receive, bool loose)
{
    struct sxt_packet_trip trip = {
        .header = receive ? &receive->header : &send->header,
        .sent = send ? &send->end : NULL,
        .received = receive ? &receive->end : NULL,
        .identity = matcher->identities,
        .loose = loose,
    };
    return matcher->visit(matcher->context, &trip);
}

// Repeats pair in order. Gives how many of the origin's sends were used.
static struct sxt_error *pair_receives(const struct matcher *matcher, struct side origin, struct side side,
                                       size_t *used)
{
    const struct record *repeat = next_repeat(side, NULL, true), *first = repeat, *send = origin.first;
    size_t sends = send != NULL;
    for (const struct record *receive = first; receive && receive < side.end; receive++) {
        if (!receive->is_receive)
            continue;
        if (send && receive != first && receive == next_repeat(side, repeat, true)) {
            const struct record *later = next_repeat(origin, send, false);
            repeat = receive;
            send = later ? later : send;
            sends += later != NULL;
        }
        if (send)
            SXT_TRY(
                tell(matcher, send, receive, receive != first || !is_firm(matcher, origin, side, receive)));
        else
            SXT_TRY(tell(matcher, covers(&matcher->cover, receive) ? &matcher->cover : NULL, receive, true));
    }
    *used = first ? SXT_MAX(*used, sends) : *used;
    return NULL;
}

static struct sxt_error *settle_alike(struct matcher *matcher)
{
    if (!matcher->alike.count)
        return NULL;
    const struct record *first = matcher->alike.items, *end = first + matcher->alike.count;
    struct side origin = find_origin(first, end);
    size_t used = 0;
    for (struct side side = side_at(first, end); side.first < end; side = side_at(side.end, end))
        SXT_TRY(pair_receives(matcher, origin, side, &used));
    for (struct side side = side_at(first, end); side.first < end; side = side_at(side.end, end)) {
        size_t number = 0;
        for (const struct record *send = NULL;
             !side.first->is_receive && (send = next_repeat(side, send, false));) {
            if (side.end != origin.end || ++number > used)
                SXT_TRY(tell(matcher, send, NULL, true));
        }
    }
    const struct record *send = origin.first, *cover = &matcher->cover;
    if (send && send->header.flow.protocol == SXT_TCP && send->header.payload &&
        (!covers(cover, send) ||
         send->header.sequence - cover->header.sequence + send->header.payload > cover->header.payload))
        matcher->cover = *send;
    matcher->alike.count = 0;
    matcher->identities++;
    return NULL;
}

static struct sxt_error *group_records(void *context, const void *records, size_t count)
{
    struct matcher *matcher = context;
    for (const struct record *record = records; count--; record++) {
        if (matcher->alike.count && compare_identity(matcher->alike.items, record) != 0)
            SXT_TRY(settle_alike(matcher));
        if (matcher->alike.count < MOST_ALIKE)
            SXT_TRY(SXT_PUSH(&matcher->alike, *record));
        else
            SXT_TRY(
                tell(matcher, record->is_receive ? NULL : record, record->is_receive ? record : NULL, true));
    }
    return NULL;
}

struct sxt_error *sxt_match_packets(const struct sxt_packets *packets, sxt_trip_fn *visit, void *context)
{
    SXT_AUTO_FREE struct matcher matcher = {
        .visit = visit, .context = context, .datagrams_sent = packets->datagrams_sent};
    SXT_TRY(sxt_spool_read(&packets->records, group_records, &matcher));
    return settle_alike(&matcher);
}
