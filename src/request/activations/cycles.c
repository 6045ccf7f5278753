#include "request/activations/cycles.h"

#include "base/histogram.h"

// A thread is periodic if three in four of its intervals are within a quarter of their median.
enum { LEAST_INTERVALS = 8, QUARTER = 4, LEAST_SLACK = 20, SPREADS = 8 };

// A wait for a device is marked like a visit by an interrupt, but the thread does not simply run on.
static bool is_wait(const struct sxt_edge *edge, const struct sxt_edge *next)
{
    if (edge->kind == SXT_EDGE_INTERRUPTED)
        return next && (next->kind == SXT_EDGE_PREEMPTED || next->kind == SXT_EDGE_BLOCKED);
    return edge->kind >= SXT_EDGE_TIMER;
}

// A call such as fsync or write may block too, but only because the thread's work is held up.
static bool waits_for_work(const char *call)
{
    static const char *const parts[] = {"sleep",   "poll",      "select",   "futex", "read",   "recv",
                                        "receive", "rcv",       "accept",   "wait",  "pause",  "sig",
                                        "sem",     "getevents", "io_uring", "ioctl", "splice", "syscall"};
    for (size_t i = 0; i < SXT_COUNT(parts); i++) {
        if (strstr(call, parts[i]))
            return true;
    }
    return false;
}

static bool is_sleep(const struct sxt_cycles *cycles, const struct sxt_edge *wait,
                     const struct sxt_edge *next)
{
    const struct sxt_resource *resource = sxt_graph_resource(cycles->graph, wait->label);
    // Of the resources, only a futex may be what a thread chose to wait for.
    if (wait->kind == SXT_EDGE_DISK || wait->about != SXT_NONE ||
        (resource && resource->kind > SXT_RESOURCE_FUTEX))
        return false;
    if (!cycles->by_clock) // A wait for a device is named by its interrupt, and not by its call.
        return !resource || wait->kind == SXT_EDGE_INTERRUPTED || wait->kind == SXT_EDGE_INPUT ||
               waits_for_work(resource->name);
    if (cycles->call && resource)
        return strcmp(resource->name, cycles->call) == 0 || strcmp(resource->name, "restart_syscall") == 0;
    return !next || next->kind != SXT_EDGE_WAKE;
}

struct cycle_walk {
    const struct sxt_cycles *cycles;
    sxt_cycle_fn *visit;
    void *context;
    struct sxt_cycle recent[3]; // The latest first. That one has yet to be visited.
    size_t count;
};

static sxt_ns apart(sxt_ns a, sxt_ns b)
{
    return sxt_ns_sub(SXT_MAX(a, b), SXT_MIN(a, b));
}

// The time from one to the other, rounded to whole periods.
static sxt_ns beats(const struct sxt_cycles *cycles, sxt_ns from, sxt_ns to)
{
    return sxt_ns_add(sxt_ns_sub(to, from), cycles->period / 2) / cycles->period * cycles->period;
}

static bool is_on_beat(const struct sxt_cycles *cycles, const struct sxt_cycle *a, const struct sxt_cycle *b)
{
    return apart(sxt_ns_sub(b->due, a->due), beats(cycles, a->due, b->due)) <= cycles->slack;
}

sxt_ns sxt_jitter_between(const struct sxt_cycles *cycles, const struct sxt_cycle *previous,
                          const struct sxt_cycle *cycle)
{
    // After an overrun, a thread may well take up another beat.
    if (previous->status != SXT_REQUEST_ENDED || sxt_ns_sub(previous->end, previous->due) > cycles->period ||
        previous->ran == SXT_NO_TIME || cycle->ran == SXT_NO_TIME || previous->prompted || cycle->prompted)
        return SXT_NO_TIME;
    return apart(sxt_ns_sub(cycle->ran, previous->ran), is_on_beat(cycles, previous, cycle)
                                                            ? beats(cycles, previous->due, cycle->due)
                                                            : beats(cycles, previous->ran, cycle->ran));
}

// No event says when a timer should have fired. But one wake-up that is off the beat, where those on both
// sides keep it, was due on the beat.
static void date_back(struct cycle_walk *walk, const struct sxt_cycle *next)
{
    const struct sxt_cycles *cycles = walk->cycles;
    struct sxt_cycle *cycle = &walk->recent[0], *previous = &walk->recent[1];
    if (!cycles->by_clock || !cycles->slack || cycle->prompted || previous->prompted || next->prompted ||
        walk->count < SXT_COUNT(walk->recent) || is_on_beat(cycles, previous, cycle) ||
        !is_on_beat(cycles, &walk->recent[2], previous) || !is_on_beat(cycles, previous, next) ||
        beats(cycles, previous->due, next->due) <= cycles->period)
        return;
    sxt_ns due = cycle->due - sxt_ns_sub(cycle->due, previous->due) % cycles->period;
    cycle->due = due > previous->end ? due : cycle->due;
}

// `next` is NULL after the last.
static struct sxt_error *advance(struct cycle_walk *walk, const struct sxt_cycle *next)
{
    if (next)
        date_back(walk, next);
    if (walk->count)
        SXT_TRY(walk->visit(walk->context, walk->count > 1 ? &walk->recent[1] : NULL, &walk->recent[0]));
    memmove(walk->recent + 1, walk->recent, sizeof(walk->recent) - sizeof(*walk->recent));
    walk->recent[0] = next ? *next : walk->recent[0];
    walk->count++;
    return NULL;
}

struct sxt_error *sxt_visit_cycles(const struct sxt_cycles *cycles, sxt_cycle_fn *visit, void *context)
{
    struct cycle_walk walk = {cycles, visit, .context = context};
    struct sxt_cycle cycle = {0};
    bool asleep = false, active = false, waited = false, prompted = false;
    const struct sxt_edge *next;
    SXT_TRY(sxt_edge_seek(cycles->reader, cycles->thread, SXT_NS_MIN, &next));
    while (next) {
        struct sxt_edge edge = *next;
        SXT_TRY(sxt_edge_next(cycles->reader, &next));
        if (edge.kind > SXT_EDGE_BLOCKED)
            continue;
        bool waits = is_wait(&edge, next);
        if (edge.kind == SXT_EDGE_UNKNOWN) {
            cycle.status = SXT_REQUEST_LOST;
            asleep = false;
        } else if (waits && !waited && is_sleep(cycles, &edge, next)) { // A wait may take two edges.
            SXT_TRY(active ? advance(&walk, &cycle) : NULL);
            asleep = true;
            active = false;
        } else if (!waits && asleep) {
            cycle = (struct sxt_cycle){edge.start, SXT_NO_TIME, edge.end, SXT_REQUEST_ENDED, prompted};
            asleep = false;
            active = true;
        }
        if (edge.kind == SXT_EDGE_RUNNING && cycle.ran == SXT_NO_TIME)
            cycle.ran = edge.start;
        cycle.end = edge.end;
        waited = waits;
        prompted = cycles->by_clock && next && next->kind == SXT_EDGE_WAKE;
    }
    if (cycle.status == SXT_REQUEST_ENDED)
        cycle.status = cycle.end < cycles->trace_end ? SXT_REQUEST_STRAY : SXT_REQUEST_OPEN;
    SXT_TRY(active ? advance(&walk, &cycle) : NULL);
    return advance(&walk, NULL);
}

// The call with most of the timed sleeps, if one has over half: Boyer and Moore's vote.
static struct sxt_error *find_call(struct sxt_cycles *cycles)
{
    const struct sxt_edge *edge;
    SXT_TRY(sxt_edge_seek(cycles->reader, cycles->thread, SXT_NS_MIN, &edge));
    for (int64_t lead = 0; edge;) {
        const char *call = edge->kind == SXT_EDGE_TIMER ? sxt_graph_label(cycles->graph, edge->label) : NULL;
        if (call) {
            cycles->call = lead ? cycles->call : call;
            lead += strcmp(call, cycles->call) == 0 ? 1 : -1;
        }
        SXT_TRY(sxt_edge_next(cycles->reader, &edge));
    }
    return NULL;
}

struct wake_intervals {
    sxt_ns median; // Once it is known, only those near it are added.
    struct sxt_histogram histogram;
};

static struct sxt_error *add_interval(void *context, const struct sxt_cycle *previous,
                                      const struct sxt_cycle *cycle)
{
    struct wake_intervals *intervals = context;
    if (!previous)
        return NULL;
    sxt_ns interval = sxt_ns_sub(cycle->due, previous->due), median = intervals->median;
    return !median || apart(interval, median) <= median / QUARTER
               ? sxt_histogram_add(&intervals->histogram, interval)
               : NULL;
}

static void wake_intervals_cleanup(struct wake_intervals *intervals)
{
    sxt_histogram_deinit(&intervals->histogram);
}

static struct sxt_error *find_period(struct sxt_cycles *cycles)
{
    SXT_AUTO(wake_intervals) struct wake_intervals all = {0}, near = {0};
    SXT_TRY(sxt_visit_cycles(cycles, add_interval, &all));
    uint64_t count = all.histogram.count;
    if (count < LEAST_INTERVALS || !(near.median = sxt_histogram_quantile(&all.histogram, 500)))
        return NULL;
    SXT_TRY(sxt_visit_cycles(cycles, add_interval, &near));
    if (near.histogram.count < count - count / QUARTER)
        return NULL;
    cycles->period = sxt_histogram_mean(&near.histogram);
    sxt_i128 spread = sxt_histogram_quantile(&near.histogram, 750) - (sxt_i128)near.median;
    cycles->slack = SXT_MAX(sxt_ns_clamp(SPREADS * spread), cycles->period / LEAST_SLACK);
    return NULL;
}

struct sxt_error *sxt_find_rhythm(struct sxt_cycles *cycles)
{
    cycles->by_clock = true;
    SXT_TRY(find_call(cycles));
    SXT_TRY(find_period(cycles));
    cycles->by_clock = cycles->period;
    return cycles->by_clock ? NULL : find_period(cycles);
}
