#include "trace/twins.h"

#include "trace/event_source.h"

enum { RUN_EVENTS = 32, LEAST_SWITCHES = 8 };
enum { TEXT_ROUNDING_NS = 1000, TRACERS_APART_NS = 200000 };

static const char *const switch_events[] = {"sched_switch", NULL};
static const char *const next_thread[] = {"next_pid", "next_tid", NULL};

struct glimpse {
    sxt_ns time;
    uint64_t number;
    const char *name;
    int32_t cpu;
};

struct glimpses {
    struct glimpse items[RUN_EVENTS];
    size_t count;
};

// With `one_cpu`, only the events of the first one's CPU.
static struct sxt_error *read_run(struct sxt_event_source *source, bool one_cpu, struct glimpses *run)
{
    for (run->count = 0; run->count < RUN_EVENTS;) {
        const struct sxt_event *event;
        uint64_t number;
        SXT_TRY(sxt_event_source_next(source, &event, &number));
        if (!event)
            break;
        struct glimpse seen = {event->time, number, sxt_bare_event_name(event->cls), sxt_event_cpu(event)};
        if (!one_cpu)
            seen.time = (sxt_ns)event->cycles; // A copy may have lost the tie to wall time.
        if (!one_cpu || !run->count || seen.cpu == run->items->cpu)
            run->items[run->count++] = seen;
    }
    return NULL;
}

static struct sxt_error *read_start(const struct sxt_set *set, const struct sxt_trace *trace,
                                    struct glimpses *run)
{
    SXT_AUTO(sxt_event_source) struct sxt_event_source source = {0};
    const char *const fields[] = {sxt_trace_is_capture(trace) ? "network_length" : "tid", NULL};
    SXT_TRY(sxt_event_source_init(&source, set, trace, SXT_ALL_TIME, NULL, fields));
    return read_run(&source, false, run);
}

static bool holds(const struct glimpses *run, const struct glimpse *wanted)
{
    for (const struct glimpse *seen = run->items; seen < run->items + run->count; seen++) {
        if (llabs(sxt_ns_sub(seen->time, wanted->time)) < TEXT_ROUNDING_NS && seen->cpu == wanted->cpu &&
            seen->number == wanted->number && strcmp(seen->name, wanted->name) == 0)
            return true;
    }
    return false;
}

struct sxt_error *sxt_traces_begin_alike(const struct sxt_set *set, const struct sxt_trace *a,
                                         const struct sxt_trace *b, bool *ret)
{
    struct glimpses first = {0}, second = {0};
    SXT_TRY(read_start(set, a, &first));
    SXT_TRY(read_start(set, b, &second));
    size_t shared = 0;
    for (size_t i = 0; i < first.count; i++)
        shared += holds(&second, &first.items[i]);
    // Rounding may change the order of events, and so which are among the first.
    *ret = shared && 8 * shared >= 7 * SXT_MAX(first.count, second.count);
    return NULL;
}

bool sxt_trace_has_switches(const struct sxt_trace *trace)
{
    return sxt_trace_declares(trace, switch_events);
}

// `ring` has the latest of `count` switches.
static bool ends_with(const struct glimpse *ring, size_t count, const struct glimpses *run)
{
    size_t late = 0;
    for (size_t i = 0; i < run->count; i++) {
        const struct glimpse *seen = &ring[(count - run->count + i) % RUN_EVENTS];
        if (seen->number != run->items[i].number)
            return false;
        sxt_ns gap = sxt_ns_sub(seen->time, ring[(count - run->count + i - !!i) % RUN_EVENTS].time);
        late += llabs(sxt_ns_sub(gap, sxt_ns_sub(run->items[i].time, run->items[i - !!i].time))) >
                TRACERS_APART_NS;
    }
    return 8 * late <= run->count;
}

struct sxt_error *sxt_traces_share_switches(const struct sxt_set *set, const struct sxt_trace *a, sxt_ns from,
                                            const struct sxt_trace *b, struct sxt_span window, bool *ret)
{
    SXT_AUTO(sxt_event_source) struct sxt_event_source first = {0}, second = {0};
    struct glimpses run = {0}, ring = {0};
    *ret = false;
    SXT_TRY(sxt_event_source_init(&first, set, a, (struct sxt_span){from, SXT_NS_MAX}, switch_events,
                                  next_thread));
    SXT_TRY(read_run(&first, true, &run));
    SXT_TRY(sxt_event_source_init(&second, set, b, window, switch_events, next_thread));
    while (run.count >= LEAST_SWITCHES && !*ret) {
        const struct sxt_event *event;
        uint64_t tid;
        SXT_TRY(sxt_event_source_next(&second, &event, &tid));
        if (!event)
            break;
        if (sxt_event_cpu(event) != run.items->cpu)
            continue;
        ring.items[ring.count++ % RUN_EVENTS] = (struct glimpse){.time = event->time, .number = tid};
        *ret = ring.count >= run.count && ends_with(ring.items, ring.count, &run);
    }
    return NULL;
}
