#include "kernel/passage.h"

#include "base/map.h"
#include "trace/capture_fit.h"

// A capture stamps a packet after its send and before its reception, usually within CLOSE_NS.
enum { CLOSE_NS = 20000, NEAR_NS = 300000, BACKLOG_NS = 10000000, WRONG_SIDE = 4 };
enum { FORWARDING_NS = 1000000, MOST_TRIED = 64, LEAST_PIECE = 500 };

struct length_entry {
    sxt_ns time;
    uint32_t length, passage;
};

struct passage_links {
    uint32_t earlier;   // The passage before it of the same buffer and length; or SXT_NONE.
    uint32_t chain;     // The first passage of its packet in that buffer.
    uint32_t forwarded; // Of a send: the reception that it seems to pass on; or SXT_NONE.
};

struct passage_joiner {
    const struct sxt_passage *passages;
    const struct sxt_tapped *packets;
    size_t passage_count, packet_count;
    struct passage_links *links;
    struct length_entry *by_length;
    uint32_t *packet_of; // By chain.
    bool *placed;        // By packet.
    sxt_ns lateness;     // Of the capture's clock.
    sxt_ns queueing;     // The usual wait of the sends that wait long; or 0.
};

static sxt_ns time_of(const struct passage_joiner *joiner, const struct sxt_tapped *tapped)
{
    return sxt_ns_sub(tapped->time, joiner->lateness);
}

static uint64_t hop_key(const struct sxt_passage *from, const struct sxt_passage *to)
{
    return ((uint64_t)from->device << 32 | to->device) * 4 + 2 * from->is_send + to->is_send;
}

static bool may_follow(const struct sxt_passage *from, const struct sxt_passage *to)
{
    return (from->is_send || !to->is_send) && sxt_ns_sub(to->time, from->time) < SXT_LONGEST_QUEUE &&
           (from->device != to->device || (from->is_loopback && from->is_send && !to->is_send));
}

// A freed buffer is soon another packet's. Between two devices that packets really cross, the length stays.
static struct sxt_error *chain_buffers(struct passage_joiner *joiner)
{
    enum { EVEN = 1 << 30, CHANGE_WEIGHT = 8 };
    SXT_AUTO(sxt_map) struct sxt_map latest = {0}, votes = {0};
    const struct sxt_passage *passages = joiner->passages;
    for (uint32_t i = 0; i < joiner->passage_count; i++) {
        uint32_t earlier = passages[i].buffer ? sxt_map_get(&latest, passages[i].buffer) : SXT_NONE;
        joiner->links[i] = (struct passage_links){SXT_NONE, i, SXT_NONE};
        SXT_TRY(sxt_map_put(&latest, passages[i].buffer, i));
        if (earlier == SXT_NONE || !may_follow(&passages[earlier], &passages[i]))
            continue;
        bool same = passages[earlier].length == passages[i].length;
        uint64_t hop = hop_key(&passages[earlier], &passages[i]);
        uint32_t vote = sxt_map_get(&votes, hop);
        SXT_TRY(
            sxt_map_put(&votes, hop, (vote == SXT_NONE ? EVEN : vote) + (same ? 1U : 0U - CHANGE_WEIGHT)));
        joiner->links[i].earlier = same ? earlier : SXT_NONE;
    }
    for (uint32_t i = 0; i < joiner->passage_count; i++) {
        uint32_t earlier = joiner->links[i].earlier;
        if (earlier != SXT_NONE && sxt_map_get(&votes, hop_key(&passages[earlier], &passages[i])) > EVEN)
            joiner->links[i].chain = joiner->links[earlier].chain;
    }
    return NULL;
}

// A bridge or a router sends at once what it has received, though perhaps in another buffer.
static struct sxt_error *find_forwarding(struct passage_joiner *joiner)
{
    SXT_AUTO(sxt_map) struct sxt_map latest = {0};
    for (uint32_t i = 0; i < joiner->passage_count; i++) {
        const struct sxt_passage *passage = &joiner->passages[i];
        uint32_t last = passage->is_send ? sxt_map_get(&latest, (uint32_t)passage->cpu) : SXT_NONE;
        SXT_TRY(passage->is_send ? NULL : sxt_map_put(&latest, (uint32_t)passage->cpu, i));
        const struct sxt_passage *received = last == SXT_NONE ? NULL : &joiner->passages[last];
        if (received && received->length == passage->length && received->device != passage->device &&
            !received->is_loopback && sxt_ns_sub(passage->time, received->time) < FORWARDING_NS)
            joiner->links[i].forwarded = last;
    }
    return NULL;
}

static uint32_t *packet_of(const struct passage_joiner *joiner, size_t passage)
{
    return &joiner->packet_of[joiner->links[passage].chain];
}

// Gives a packet to the chains before and after its own, which the capture did not see.
static void spread_along_forwarding(const struct passage_joiner *joiner)
{
    for (size_t step = 0, count = joiner->passage_count; step < 2 * count; step++) {
        size_t send = step < count ? step : 2 * count - 1 - step, received = joiner->links[send].forwarded;
        if (received == SXT_NONE)
            continue;
        uint32_t *to = packet_of(joiner, step < count ? send : received);
        *to = *to == SXT_NONE ? *packet_of(joiner, step < count ? received : send) : *to;
    }
}

static int by_length_and_time(const void *left, const void *right)
{
    const struct length_entry *a = left, *b = right;
    return a->length != b->length ? SXT_COMPARE(a->length, b->length) : SXT_COMPARE(a->passage, b->passage);
}

// The entries of the packet's length within `reach` of `time`, and of those the nearest few.
static const struct length_entry *entries_near(const struct passage_joiner *joiner,
                                               const struct sxt_tapped *tapped, sxt_ns time, sxt_ns reach,
                                               const struct length_entry **end)
{
    const struct length_entry *all = joiner->by_length;
    uint32_t length = tapped->packet.network_length;
    size_t at = SXT_PARTITION_POINT(
        i, joiner->passage_count, all[i].length < length || (all[i].length == length && all[i].time < time));
    size_t first = at, last = at;
    while (first && at - first < MOST_TRIED && all[first - 1].length == length &&
           sxt_ns_sub(time, all[first - 1].time) <= reach)
        first--;
    while (last < joiner->passage_count && last - at < MOST_TRIED && all[last].length == length &&
           sxt_ns_sub(all[last].time, time) <= reach)
        last++;
    *end = all + last;
    return all + first;
}

static bool goes_its_way(const struct sxt_captured *packet, const struct sxt_passage *passage)
{
    return packet->direction != (passage->is_send ? SXT_INCOMING : SXT_OUTGOING);
}

static bool are_copies(const struct sxt_captured *a, const struct sxt_captured *b)
{
    return memcmp(&a->flow, &b->flow, sizeof(a->flow)) == 0 && a->seq == b->seq && a->ack == b->ack &&
           a->ip_id == b->ip_id && a->flags == b->flags && a->checksum == b->checksum;
}

static void place(const struct passage_joiner *joiner, uint32_t packet, uint32_t passage)
{
    uint32_t *holder = packet_of(joiner, passage);
    if (*holder == SXT_NONE ||
        joiner->packets[*holder].packet.payload_captured < joiner->packets[packet].packet.payload_captured)
        *holder = packet;
    joiner->placed[packet] = true;
}

// `wait` is 0, or how long ago a send is expected. A second capture's copy of a packet joins the first.
static void place_nearest(const struct passage_joiner *joiner, uint32_t packet, sxt_ns wait, sxt_ns reach)
{
    const struct sxt_tapped *tapped = &joiner->packets[packet];
    sxt_ns time = sxt_ns_sub(time_of(joiner, tapped), wait), least = SXT_NS_MAX;
    uint32_t best = SXT_NONE;
    for (const struct length_entry *end, *entry = entries_near(joiner, tapped, time, reach, &end);
         entry < end; entry++) {
        const struct sxt_passage *passage = &joiner->passages[entry->passage];
        uint32_t holder = *packet_of(joiner, entry->passage);
        sxt_ns gap = passage->is_send ? time - entry->time : entry->time - time;
        sxt_ns cost = gap >= 0 ? gap : -gap * (wait ? 1 : WRONG_SIDE);
        if (cost < least && cost <= reach && goes_its_way(&tapped->packet, passage) &&
            (!wait || passage->is_send) &&
            (holder == SXT_NONE || are_copies(&joiner->packets[holder].packet, &tapped->packet))) {
            least = cost;
            best = entry->passage;
        }
    }
    if (best != SXT_NONE)
        place(joiner, packet, best);
}

// A tunnel has no link header, a VLAN may add a tag, and a large send may be cut up before it is captured.
static void place_with_other_length(const struct passage_joiner *joiner, uint32_t packet, sxt_ns wait)
{
    const struct sxt_captured *captured = &joiner->packets[packet].packet;
    sxt_ns time = sxt_ns_sub(time_of(joiner, &joiner->packets[packet]), wait);
    size_t at = SXT_PARTITION_POINT(i, joiner->passage_count, joiner->passages[i].time < time),
           best = SXT_NONE;
    sxt_ns least = NEAR_NS;
    for (size_t i = at - SXT_MIN(at, (size_t)MOST_TRIED / 4);
         i < SXT_MIN(at + MOST_TRIED / 4, joiner->passage_count); i++) {
        const struct sxt_passage *passage = &joiner->passages[i];
        sxt_ns gap = passage->is_send ? sxt_ns_sub(time, passage->time) : sxt_ns_sub(passage->time, time);
        bool is_piece = captured->depth == SXT_FRAME_TCP && captured->payload_length >= LEAST_PIECE &&
                        passage->length > captured->network_length;
        bool fits = (captured->vlan && passage->length == captured->network_length + SXT_VLAN_TAG) ||
                    (passage->is_send &&
                     (is_piece || passage->length + SXT_ETHERNET_HEADER == captured->network_length));
        if (fits && gap > -CLOSE_NS && gap < NEAR_NS && llabs(gap) < least &&
            goes_its_way(captured, passage)) {
            least = llabs(gap);
            best = i;
        }
    }
    if (best != SXT_NONE && *packet_of(joiner, best) == SXT_NONE)
        place(joiner, packet, (uint32_t)best);
}

// What waits in a queue leaves it in order.
static void place_in_queue(const struct passage_joiner *joiner, uint32_t packet)
{
    const struct sxt_tapped *tapped = &joiner->packets[packet];
    const struct length_entry *end,
        *entry = entries_near(joiner, tapped, time_of(joiner, tapped), SXT_LONGEST_QUEUE, &end);
    for (; entry < end && !joiner->placed[packet]; entry++) {
        const struct sxt_passage *passage = &joiner->passages[entry->passage];
        sxt_ns after = entry->time - time_of(joiner, tapped);
        if ((passage->is_send ? after < 0 : after > 0 && after < BACKLOG_NS) &&
            goes_its_way(&tapped->packet, passage) && *packet_of(joiner, entry->passage) == SXT_NONE)
            place(joiner, packet, entry->passage);
    }
}

static int by_duration(const void *left, const void *right)
{
    return SXT_COMPARE(*(const sxt_ns *)left, *(const sxt_ns *)right);
}

struct device_gap {
    sxt_ns gap;
    uint32_t device;
};

static int by_device_and_gap(const void *left, const void *right)
{
    const struct device_gap *a = left, *b = right;
    return a->device != b->device ? SXT_COMPARE(a->device, b->device) : SXT_COMPARE(a->gap, b->gap);
}

// A tracer's tie to wall time may be off by more than lies between two packets. Packets of rare lengths show
// by how much: their stamps keep the steadiest distance from the receptions of the captured device.
static struct sxt_error *measure_lateness(struct passage_joiner *joiner)
{
    enum { REACH_NS = 1000000, MOST_PASSAGES = 8, LEAST_SAMPLES = 4 };
    SXT_AUTO_ARRAY(struct device_gap) gaps = {0};
    size_t samples = 0;
    for (uint32_t i = 0; i < joiner->packet_count; i++) {
        const struct sxt_tapped *tapped = &joiner->packets[i];
        if (!tapped->packet.payload_length || tapped->packet.direction == SXT_OUTGOING)
            continue;
        const struct length_entry *end, *entry = entries_near(joiner, tapped, tapped->time, REACH_NS, &end);
        size_t before = gaps.count;
        for (bool is_rare = end - entry <= MOST_PASSAGES; is_rare && entry < end; entry++) {
            const struct sxt_passage *passage = &joiner->passages[entry->passage];
            if (!passage->is_send)
                SXT_TRY(SXT_PUSH(&gaps, (struct device_gap){tapped->time - entry->time, passage->device}));
        }
        samples += gaps.count > before;
    }
    SXT_SORT(&gaps, by_device_and_gap);
    sxt_ns narrowest = CLOSE_NS;
    for (size_t i = 0, run = SXT_MAX(samples / 4, (size_t)LEAST_SAMPLES); i + run < gaps.count; i++) {
        const struct device_gap *first = &gaps.items[i], *last = first + run;
        if (first->device == last->device && last->gap - first->gap < narrowest) {
            narrowest = last->gap - first->gap;
            joiner->lateness = first[run / 2].gap;
        }
    }
    return NULL;
}

// Traffic shaping holds every send. Packets with data show for how long, as their lengths vary.
static struct sxt_error *measure_queueing(struct passage_joiner *joiner)
{
    SXT_AUTO_ARRAY(sxt_ns) waits = {0};
    for (uint32_t i = 0; i < joiner->packet_count; i++) {
        const struct sxt_tapped *tapped = &joiner->packets[i];
        const struct length_entry *end, *first;
        if (joiner->placed[i] || !tapped->packet.payload_length || tapped->packet.direction == SXT_INCOMING)
            continue;
        first = entries_near(joiner, tapped, time_of(joiner, tapped), SXT_LONGEST_QUEUE, &end);
        while (end > first &&
               (end[-1].time > time_of(joiner, tapped) || !joiner->passages[end[-1].passage].is_send))
            end--;
        if (end > first && *packet_of(joiner, end[-1].passage) == SXT_NONE)
            SXT_TRY(SXT_PUSH(&waits, time_of(joiner, tapped) - end[-1].time));
    }
    SXT_SORT(&waits, by_duration);
    sxt_ns median = waits.count ? waits.items[waits.count / 2] : 0;
    joiner->queueing = median > NEAR_NS ? median : 0;
    return NULL;
}

#define FOR_EACH_UNPLACED(i, joiner)                                                                         \
    for (uint32_t i = 0; i < (joiner)->packet_count; i++) /* NOLINT(bugprone-macro-parentheses): a name */   \
        if (!(joiner)->placed[i])

// The surest first, so that a packet whose event is missing takes no other's.
static struct sxt_error *place_packets(struct passage_joiner *joiner)
{
    FOR_EACH_UNPLACED(i, joiner) place_nearest(joiner, i, 0, CLOSE_NS);
    SXT_TRY(measure_queueing(joiner));
    sxt_ns wait = joiner->queueing;
    if (wait)
        FOR_EACH_UNPLACED(i, joiner) place_nearest(joiner, i, wait, NEAR_NS);
    FOR_EACH_UNPLACED(i, joiner) place_nearest(joiner, i, 0, NEAR_NS + joiner->packets[i].capture->fit.bound);
    FOR_EACH_UNPLACED(i, joiner) place_with_other_length(joiner, i, 0);
    if (wait)
        FOR_EACH_UNPLACED(i, joiner) place_with_other_length(joiner, i, wait);
    FOR_EACH_UNPLACED(i, joiner) place_in_queue(joiner, i);
    return NULL;
}

struct sxt_error *sxt_join_passages(const struct sxt_passage *passages, size_t passage_count,
                                    const struct sxt_tapped *packets, size_t packet_count, uint32_t *ret)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    struct passage_joiner joiner = {passages, packets, passage_count, packet_count, .packet_of = ret};
    joiner.links = SXT_TRY_NEW_ARRAY(&arena, struct passage_links, passage_count + 1);
    joiner.by_length = SXT_TRY_NEW_ARRAY(&arena, struct length_entry, passage_count + 1);
    joiner.placed = SXT_TRY_NEW_ARRAY(&arena, bool, packet_count + 1);
    for (uint32_t i = 0; i < passage_count; i++) {
        joiner.by_length[i] = (struct length_entry){passages[i].time, passages[i].length, i};
        ret[i] = SXT_NONE;
    }
    sxt_sort(joiner.by_length, passage_count, sizeof(*joiner.by_length), by_length_and_time);
    SXT_TRY(chain_buffers(&joiner));
    SXT_TRY(find_forwarding(&joiner));
    SXT_TRY(measure_lateness(&joiner));
    SXT_TRY(place_packets(&joiner));
    spread_along_forwarding(&joiner);
    for (size_t i = 0; i < passage_count; i++)
        ret[i] = *packet_of(&joiner, i);
    return NULL;
}
