#include "trace/capture_fit.h"

#include <math.h>

#include "import/pcap/events.h"
#include "trace/event_source.h"

enum { RUN_PACKETS = 48, LEAST_RUN = 8, USUAL_RUNS = 16, MOST_RUNS = 256 };
enum { BLOCK_EVENTS = 1 << 15, PROPOSALS = 3 };
// A packet's two stamps are usually CLOSE_NS apart, and seldom FAR_NS.
enum { CLOSE_NS = 10000, FAR_NS = 300000, SLACK_NS = 1000000 };

static const char *const net_events[] = {"net_dev_queue", "netif_receive_skb", "net_if_receive_skb", NULL};

struct sighting {
    sxt_ns time;
    uint32_t length; // Without the link's header.
    uint8_t direction;
};

// The kernel's, by length and then time.
struct sightings {
    struct sighting *items;
    size_t count, capacity;
};

struct packet_run {
    struct sighting packets[RUN_PACKETS];
    size_t count;
};

// A run laid on the kernel's events.
struct placement {
    sxt_ns time, shift;     // Where the run starts, on the capture's clock; and what is added to that.
    double closeness;       // Up to 1 for each packet.
    double score;           // The same, but a send counts for less: it may wait long before it is captured.
    size_t inside, matched; // Packets that fall within the kernel trace, and those that are near an event.
    sxt_ns spread;          // The furthest that one of those is from its event.
};

struct capture_fitter {
    const struct sxt_set *set;
    const struct sxt_trace *kernel;
    struct sxt_span traced, captured;
    SXT_ARRAY(struct packet_run) runs;
    struct sightings block, nearby;
};

static void capture_fitter_cleanup(struct capture_fitter *fitter)
{
    free(fitter->runs.items);
    free(fitter->block.items);
    free(fitter->nearby.items);
}

bool sxt_trace_sees_packets(const struct sxt_trace *kernel)
{
    return sxt_trace_declares(kernel, net_events);
}

static struct sxt_error *read_run(const struct sxt_set *set, const struct sxt_trace *capture,
                                  struct sxt_span rest, sxt_ns slice, struct packet_run *run)
{
    SXT_AUTO(sxt_event_source) struct sxt_event_source source = {0};
    const struct sxt_packet_fields *fields;
    SXT_TRY(sxt_event_source_init(&source, set, capture, rest, NULL, NULL));
    SXT_TRY(sxt_packet_fields_create(&source.arena, capture->cls, &fields));
    for (run->count = 0; run->count < RUN_PACKETS;) {
        const struct sxt_event *event;
        struct sxt_captured packet;
        SXT_TRY(sxt_event_source_next(&source, &event, NULL));
        if (!event ||
            (run->count >= LEAST_RUN && event->time - run->packets->time > SXT_MIN(slice, SXT_SECOND)))
            break;
        if (sxt_read_packet_event(fields, event, &packet))
            run->packets[run->count++] =
                (struct sighting){event->time, packet.network_length, packet.direction};
    }
    return NULL;
}

// Spread over `span`, and so many that several fall within the kernel trace, wherever that lies.
static struct sxt_error *read_runs(struct capture_fitter *fitter, const struct sxt_trace *capture,
                                   struct sxt_span span)
{
    sxt_ns length = sxt_ns_sub(span.end, span.begin),
           traced = sxt_ns_sub(fitter->traced.end, fitter->traced.begin);
    sxt_ns slice = SXT_MAX(SXT_MIN(length / USUAL_RUNS, traced / 4), length / MOST_RUNS);
    for (struct packet_run run; span.begin <= span.end;) {
        SXT_TRY(read_run(fitter->set, capture, span, slice, &run));
        if (!run.count || (fitter->runs.count && run.count < LEAST_RUN / 2))
            break;
        SXT_TRY(SXT_PUSH(&fitter->runs, run));
        span.begin = SXT_MAX(sxt_ns_add(span.begin, slice), run.packets[run.count - 1].time + 1);
    }
    return NULL;
}

static int by_length_and_time(const void *left, const void *right)
{
    const struct sighting *a = left, *b = right;
    return a->length != b->length ? SXT_COMPARE(a->length, b->length) : SXT_COMPARE(a->time, b->time);
}

static struct sxt_error *open_kernel(const struct capture_fitter *fitter, struct sxt_span span,
                                     struct sxt_event_source *source)
{
    return sxt_event_source_init(source, fitter->set, fitter->kernel, span, net_events,
                                 (const char *const[]){"len", NULL});
}

static struct sxt_error *read_block(struct sxt_event_source *source, struct sightings *block)
{
    for (block->count = 0; block->count < BLOCK_EVENTS;) {
        const struct sxt_event *event;
        uint64_t length;
        SXT_TRY(sxt_event_source_next(source, &event, &length));
        if (!event)
            break;
        bool sent = strcmp(sxt_bare_event_name(event->cls), net_events[0]) == 0;
        SXT_TRY(SXT_PUSH(block,
                         (struct sighting){event->time, (uint32_t)length - (sent ? SXT_ETHERNET_HEADER : 0),
                                           sent ? SXT_OUTGOING : SXT_INCOMING}));
    }
    SXT_SORT(block, by_length_and_time);
    return NULL;
}

static size_t first_from(const struct sightings *events, uint32_t length, sxt_ns time)
{
    struct sighting key = {time, length, 0};
    return SXT_PARTITION_POINT(i, events->count, by_length_and_time(&events->items[i], &key) < 0);
}

static bool may_be(const struct sighting *packet, const struct sighting *event)
{
    return event->length == packet->length && (!packet->direction || packet->direction == event->direction);
}

// The nearest event that may be the packet's, within FAR_NS; or NULL.
static const struct sighting *nearest(const struct sightings *events, const struct sighting *packet,
                                      sxt_ns time)
{
    enum { NEIGHBOURS = 4 };
    size_t at = first_from(events, packet->length, time);
    const struct sighting *best = NULL;
    sxt_ns least = FAR_NS;
    for (size_t i = at - SXT_MIN(at, (size_t)NEIGHBOURS); i < SXT_MIN(at + NEIGHBOURS, events->count); i++) {
        sxt_ns gap = llabs(sxt_ns_sub(events->items[i].time, time));
        if (gap < least && may_be(packet, &events->items[i])) {
            least = gap;
            best = &events->items[i];
        }
    }
    return best;
}

// Gives up early, with a score of 0, on a place that looks much worse than the score `to_beat`.
static struct placement place(const struct capture_fitter *fitter, const struct sightings *events,
                              const struct packet_run *run, sxt_ns shift, double to_beat)
{
    struct placement result = {.time = run->packets->time, .shift = shift};
    struct sxt_span traced = {sxt_ns_sub(fitter->traced.begin, CLOSE_NS),
                              sxt_ns_add(fitter->traced.end, CLOSE_NS)};
    for (const struct sighting *packet = run->packets; packet < run->packets + run->count; packet++) {
        sxt_ns time = sxt_ns_add(packet->time, shift);
        if (!sxt_span_holds(traced, time))
            continue;
        const struct sighting *event = nearest(events, packet, time);
        result.inside++;
        if (event) {
            sxt_ns gap = llabs(event->time - time);
            double closeness = CLOSE_NS / (double)(CLOSE_NS + gap);
            result.matched++;
            result.closeness += closeness;
            result.score += event->direction == SXT_OUTGOING ? closeness / 2 : closeness;
            result.spread = SXT_MAX(result.spread, gap);
        }
        if (result.inside >= LEAST_RUN &&
            2 * result.score * (double)run->count < to_beat * (double)result.inside)
            return (struct placement){0};
    }
    return result;
}

// Lays one of the run's packets on each event that may be its own, among the shifts `allowed`.
static void try_anchor(const struct capture_fitter *fitter, const struct sightings *events,
                       const struct packet_run *run, const struct sighting *anchor, struct sxt_span allowed,
                       struct placement *best)
{
    size_t end = first_from(events, anchor->length, sxt_ns_add(anchor->time, allowed.end));
    for (size_t i = first_from(events, anchor->length, sxt_ns_add(anchor->time, allowed.begin)); i < end;
         i++) {
        if (!may_be(anchor, &events->items[i]))
            continue;
        struct placement tried =
            place(fitter, events, run, sxt_ns_sub(events->items[i].time, anchor->time), best->score);
        *best = tried.score > best->score ? tried : *best;
    }
}

// The packet with the rarest length leaves the fewest places to try. One of each way is tried, as sends may
// be held back.
static struct placement place_anywhere(const struct capture_fitter *fitter, const struct packet_run *run)
{
    const struct sighting *anchors[2] = {0};
    size_t fewest[2] = {SIZE_MAX, SIZE_MAX};
    for (const struct sighting *packet = run->packets; packet < run->packets + run->count; packet++) {
        size_t first = first_from(&fitter->block, packet->length, SXT_NS_MIN);
        size_t count = first_from(&fitter->block, packet->length, SXT_NS_MAX) - first;
        bool sent = count && fitter->block.items[first].direction == SXT_OUTGOING;
        if (count && count < fewest[sent]) {
            fewest[sent] = count;
            anchors[sent] = packet;
        }
    }
    struct placement best = {0};
    for (size_t i = 0; i < SXT_COUNT(anchors); i++) {
        if (anchors[i])
            try_anchor(fitter, &fitter->block, run, anchors[i], SXT_ALL_TIME, &best);
    }
    return best;
}

// Its `inside` tells how much of the run falls within the kernel trace, even if nothing there fits.
static struct sxt_error *place_near(struct capture_fitter *fitter, const struct packet_run *run, sxt_ns shift,
                                    sxt_ns slack, struct placement *ret)
{
    struct sxt_span allowed = {sxt_ns_sub(shift, slack), sxt_ns_add(shift, slack)};
    struct sxt_span span = {sxt_ns_add(run->packets->time - FAR_NS, allowed.begin),
                            sxt_ns_add(sxt_ns_add(run->packets[run->count - 1].time, FAR_NS), allowed.end)};
    *ret = (struct placement){0};
    if (!sxt_spans_overlap(span, fitter->traced))
        return NULL;
    SXT_AUTO(sxt_event_source) struct sxt_event_source source = {0};
    SXT_TRY(open_kernel(fitter, span, &source));
    SXT_TRY(read_block(&source, &fitter->nearby));
    struct packet_run part = *run;
    if (fitter->nearby.count == BLOCK_EVENTS) { // Other traffic is heavy, and only the run's start was read.
        sxt_ns read_until = source.batch.events[source.next - 1]->time;
        while (part.count > 1 && sxt_ns_add(part.packets[part.count - 1].time, allowed.end) > read_until)
            part.count--;
    }
    *ret = place(fitter, &fitter->nearby, &part, shift, 0);
    for (size_t i = 0; slack && i < part.count; i += 1 + part.count / LEAST_RUN)
        try_anchor(fitter, &fitter->nearby, &part, &part.packets[i], allowed, ret);
    return NULL;
}

static bool is_good(const struct placement *placement)
{
    return placement->matched && 3 * placement->matched >= placement->inside;
}

// A line through the shifts of the runs. The bound takes what that leaves unexplained, and the drift up to
// the capture's far end.
static void fit_line(struct sxt_span captured, const struct placement *good, size_t count,
                     struct sxt_capture_match *match)
{
    double time = 0, shift = 0, square = 0, product = 0;
    for (size_t i = 0; i < count; i++) {
        time += (double)(good[i].time - good->time) / (double)count;
        shift += (double)(good[i].shift - good->shift) / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        double x = (double)(good[i].time - good->time) - time;
        square += x * x;
        product += x * ((double)(good[i].shift - good->shift) - shift);
    }
    match->shift = sxt_ns_add(good->shift, (sxt_ns)shift);
    sxt_ns middle = good->time + (sxt_ns)time;
    match->fit.middle = sxt_ns_add(middle, match->shift);
    match->fit.drift = count > 2 ? fmax(-SXT_MOST_DRIFT, fmin(product / square, SXT_MOST_DRIFT)) : 0;
    sxt_ns departure = 0, spread = 0;
    for (size_t i = 0; i < count; i++) {
        double drifted = match->fit.drift * (double)(good[i].time - middle);
        departure = SXT_MAX(departure, llabs(good[i].shift - match->shift - (sxt_ns)drifted));
        spread += good[i].spread / (sxt_ns)count;
    }
    sxt_ns reach = SXT_MAX(sxt_ns_sub(middle, captured.begin), sxt_ns_sub(captured.end, middle));
    match->fit.bound = departure + spread + CLOSE_NS + (sxt_ns)(fabs(match->fit.drift) * (double)reach);
}

// Lays all the runs near where one would put them.
static struct sxt_error *check(struct capture_fitter *fitter, struct placement proposal, bool same_clock,
                               struct sxt_capture_match *ret)
{
    struct placement good[MOST_RUNS + 2], found, decoy;
    size_t count = 0, failed = 0, packets = 0;
    double score = 0, closeness = 0, chance = 0;
    *ret = (struct sxt_capture_match){0};
    for (size_t i = 0; i < SXT_MIN(fitter->runs.count, SXT_COUNT(good)) && failed <= count + LEAST_RUN / 2;
         i++) {
        const struct packet_run *run = &fitter->runs.items[i];
        sxt_ns slack =
            SLACK_NS + (sxt_ns)(SXT_MOST_DRIFT * (double)llabs(run->packets->time - proposal.time));
        SXT_TRY(place_near(fitter, run, proposal.shift, same_clock ? 0 : slack, &found));
        packets += found.inside;
        if (!is_good(&found)) {
            failed += found.inside > 0;
            continue;
        }
        good[count++] = found;
        score += found.score;
        closeness += found.closeness;
        if (same_clock)
            continue;
        // In heavy traffic, any place has events nearby.
        SXT_TRY(place_near(fitter, run, sxt_ns_add(proposal.shift, 3 * slack), slack, &decoy));
        chance += decoy.score;
    }
    size_t needed = same_clock ? 1 : SXT_MIN(fitter->runs.count, (size_t)2);
    if (!count || count < needed || count < failed ||
        (!same_clock && (score < 1.25 * chance || (count == 1 && good->matched < LEAST_RUN / 2))))
        return NULL;
    ret->closeness = closeness / (double)packets;
    if (!same_clock)
        fit_line(fitter->captured, good, count, ret);
    return NULL;
}

static int best_first(const void *left, const void *right)
{
    return SXT_COMPARE(((const struct placement *)right)->score, ((const struct placement *)left)->score);
}

static struct sxt_error *search(struct capture_fitter *fitter, struct sxt_capture_match *ret)
{
    SXT_AUTO(sxt_event_source) struct sxt_event_source source = {0};
    SXT_AUTO_ARRAY(struct placement) proposals = {0};
    SXT_TRY(open_kernel(fitter, SXT_ALL_TIME, &source));
    do {
        SXT_TRY(read_block(&source, &fitter->block));
        proposals.count = 0;
        for (size_t i = 0; i < fitter->runs.count; i++) {
            struct placement proposal = place_anywhere(fitter, &fitter->runs.items[i]);
            SXT_TRY(is_good(&proposal) ? SXT_PUSH(&proposals, proposal) : NULL);
        }
        SXT_SORT(&proposals, best_first);
        for (size_t i = 0; i < SXT_MIN(proposals.count, (size_t)PROPOSALS) && !ret->closeness; i++)
            SXT_TRY(check(fitter, proposals.items[i], false, ret));
    } while (!ret->closeness && fitter->block.count == BLOCK_EVENTS);
    return NULL;
}

struct sxt_error *sxt_fit_capture(const struct sxt_set *set, const struct sxt_trace *capture,
                                  const struct sxt_trace *kernel, bool same_clock,
                                  struct sxt_capture_match *ret)
{
    SXT_AUTO(capture_fitter) struct capture_fitter fitter = {.set = set, .kernel = kernel};
    *ret = (struct sxt_capture_match){0};
    SXT_TRY(sxt_trace_own_span(set, kernel, &fitter.traced));
    SXT_TRY(sxt_trace_own_span(set, capture, &fitter.captured));
    struct sxt_span span =
        same_clock ? sxt_span_intersection(fitter.captured, fitter.traced) : fitter.captured;
    if (sxt_span_is_empty(span) || sxt_span_is_empty(fitter.traced))
        return NULL;
    SXT_TRY(read_runs(&fitter, capture, span));
    return same_clock ? check(&fitter, (struct placement){0}, true, ret) : search(&fitter, ret);
}
