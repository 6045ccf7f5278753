// A stamp has only 22 bits, so it tells the time only by way of an unbroken chain of items from an uptime. At
// the start, and after an overflow, a CPU's items are held back until the next uptime, and dated from there.
//
// Two overflows before one uptime leave a stretch with no chain either way. Each gap may hide whole wraps of
// the stamp, which are then shared out by how many items each gap lost, and the stretch is marked unreliable.
#include "import/rtems/events.h"

#define WRAP ((double)(RTEMS_STAMP_MASK + 1))
#define ONE_SECOND (UINT64_C(1) << 32)

// More than drift explains, so a dump that starts this much before the last one's end is of another boot.
#define REBOOT_STEP (ONE_SECOND / 1000)

// No estimate for one gap goes beyond this many wraps.
enum { MOST_WRAPS = 1 << 16 };

static bool is_timed(const struct sxt_rtems_converter *c, struct rtems_item item)
{
    enum rtems_kind kind = rtems_kind(c, item);
    return kind < KIND_UNTIMED && (c->modern || kind > KIND_CODE || rtems_stamp(item));
}

static struct sxt_error *declare_loss(struct sxt_rtems_converter *c, struct rtems_cpu *cpu, uint64_t lost)
{
    c->counts.overflows++;
    c->counts.lost += lost;
    cpu->run.switching = cpu->run.has_low = false;
    cpu->run.naming.room = 0;
    return lost ? sxt_ctf_lose_events(&cpu->stream, lost, rtems_nanoseconds(cpu->latest)) : NULL;
}

struct sxt_error *sxt_rtems_deliver(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                    struct rtems_item item)
{
    enum rtems_kind kind = rtems_kind(c, item);
    if (is_timed(c, item))
        rtems_advance(&cpu->run.clock, rtems_stamp(item));
    else if (kind <= KIND_CODE)
        return NULL;
    SXT_TRY(rtems_read_clock(c, cpu));
    if (kind == KIND_THREAD_CREATE || kind == KIND_THREAD_ID || kind == KIND_THREAD_NAME) {
        SXT_TRY(sxt_rtems_name_thread(c, &cpu->run.naming, item, true));
        if (c->modern || kind != KIND_THREAD_CREATE)
            return NULL;
    } else if (kind == KIND_PROCESSOR || (!c->modern && kind > KIND_THREAD_CREATE && kind != KIND_OVERFLOW)) {
        return NULL;
    }
    return rtems_write(c, cpu, kind, item);
}

// What a queue shows of time, taking no wrap to be hidden.
struct held_items {
    size_t first; // The index of the first timed item, or the queue's length.
    uint32_t first_stamp;
    uint64_t counts;     // From that item to the last.
    uint64_t seen, kept; // Counts that passed outside the gaps, and the items in them.
    double lost;         // Items, in all gaps.
};

static struct held_items survey_queue(const struct sxt_rtems_converter *c, const struct rtems_queue *queue,
                                      uint32_t default_stamp)
{
    struct held_items survey = {.first = queue->count, .first_stamp = default_stamp};
    uint32_t stamp = 0;
    bool after_gap = false;
    for (size_t i = 0; i < queue->count; i++) {
        struct rtems_item item = queue->items[i];
        if (rtems_kind(c, item) == KIND_OVERFLOW) {
            survey.lost += (double)item.data;
            after_gap = true;
        }
        if (!is_timed(c, item))
            continue;
        if (!survey.kept++) {
            survey.first = i;
            survey.first_stamp = stamp = rtems_stamp(item);
        }
        uint32_t step = (rtems_stamp(item) - stamp) & RTEMS_STAMP_MASK;
        survey.counts += step;
        survey.seen += after_gap ? 0 : step;
        stamp = rtems_stamp(item);
        after_gap = false;
    }
    return survey;
}

// Shares out hidden wraps among the gaps of a queue, one gap after another.
struct estimate {
    double counts_per_item, wraps_left;
};

// How long the gap at `index` lasted. `clock` stands at the item before it, and is moved to the one after.
// Gives the wraps that this adds.
static uint64_t cross_gap(const struct sxt_rtems_converter *c, const struct rtems_queue *queue, size_t index,
                          struct estimate *estimate, struct rtems_clock *clock)
{
    double likely = (double)queue->items[index].data * estimate->counts_per_item;
    while (++index < queue->count && !is_timed(c, queue->items[index])) {
        if (rtems_kind(c, queue->items[index]) == KIND_OVERFLOW)
            return 0;
    }
    if (index == queue->count)
        return 0;
    uint64_t before = clock->count;
    rtems_advance(clock, rtems_stamp(queue->items[index]));
    double nearest = (likely - (double)(clock->count - before)) / WRAP + 0.5;
    nearest = SXT_MIN(nearest, SXT_MIN(estimate->wraps_left, (double)MOST_WRAPS));
    uint64_t wraps = nearest > 0 ? (uint64_t)nearest : 0;
    estimate->wraps_left -= (double)wraps;
    clock->count += wraps << RTEMS_STAMP_BITS;
    return wraps;
}

// The wraps in the gaps after the first timed item.
static uint64_t inner_wraps(const struct sxt_rtems_converter *c, const struct rtems_queue *queue,
                            size_t first, struct estimate estimate, bool *has_gaps)
{
    struct rtems_clock clock = {0};
    uint64_t wraps = 0;
    for (size_t i = first; i < queue->count; i++) {
        if (is_timed(c, queue->items[i])) {
            rtems_advance(&clock, rtems_stamp(queue->items[i]));
        } else if (rtems_kind(c, queue->items[i]) == KIND_OVERFLOW) {
            wraps += cross_gap(c, queue, i, &estimate, &clock);
            *has_gaps = true;
        }
    }
    return wraps;
}

static struct estimate estimate_by_pace(const struct held_items *survey)
{
    return (struct estimate){survey->kept ? (double)survey->seen / (double)survey->kept : 0, 0x1p62};
}

static struct sxt_error *mark_unreliable(struct sxt_rtems_converter *c, struct rtems_cpu *cpu)
{
    if (!c->warned_of_guess)
        sxt_say(c->options.monitor, SXT_WARNING,
                "some times on CPU %u are estimates, as no uptime was recorded close enough to them",
                cpu->number);
    c->warned_of_guess = true;
    return c->modern ? rtems_write(c, cpu, KIND_DATA, (struct rtems_item){RTEMS_UNRELIABLE_TIME, 0}) : NULL;
}

// The first time in a dump tells whether the target has booted again. If so the dump's times are shifted by
// whole seconds, to follow all earlier ones. Gives the shift.
static uint64_t place_dump(struct sxt_rtems_converter *c, const struct rtems_cpu *cpu, uint64_t start)
{
    if (c->dump.placed)
        return 0;
    c->dump.placed = true;
    uint64_t end = 0, before = c->boot;
    for (size_t i = 0; i < c->cpus.count; i++)
        end = SXT_MAX(end, c->cpus.items[i].latest);
    uint64_t past = cpu->latest > before ? cpu->latest : end; // This CPU may have been silent so far.
    if (start >= past || past - start < REBOOT_STEP)
        return 0;
    for (size_t i = 0; i < c->cpus.count; i++)
        c->cpus.items[i].after_reboot = c->cpus.items[i].stream.started;
    c->boot = (end | (ONE_SECOND - 1)) + 1;
    sxt_say(c->options.monitor, SXT_NOTE,
            "a dump starts before the end of the one before it, so %u s are added to its times",
            (unsigned)(c->boot / ONE_SECOND));
    return c->boot - before;
}

// Delivers a queue whose first timed item is at `start`.
static struct sxt_error *replay(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                const struct rtems_queue *queue, const struct held_items *survey,
                                uint64_t start, struct estimate estimate, bool unreliable)
{
    struct rtems_run *run = &cpu->run;
    run->clock = (struct rtems_clock){.anchor = start, .stamp = survey->first_stamp};
    run->flowing = true;
    if (cpu->after_reboot)
        SXT_TRY(sxt_ctf_lose_packets(&cpu->stream, 1, rtems_nanoseconds(start)));
    cpu->after_reboot = false;
    for (; run->strays; run->strays--)
        SXT_TRY(rtems_read_clock(c, cpu));
    // A loss lies before the first timed item, so nothing may be written at that item's time ahead of it.
    cpu->latest = SXT_MAX(cpu->latest, start);
    for (size_t i = 0; i < survey->first; i++) {
        if (rtems_kind(c, queue->items[i]) == KIND_OVERFLOW)
            SXT_TRY(declare_loss(c, cpu, queue->items[i].data));
    }
    if (unreliable)
        SXT_TRY(mark_unreliable(c, cpu));
    for (size_t i = 0; i < queue->count; i++) {
        SXT_TRY(sxt_rtems_deliver(c, cpu, queue->items[i]));
        if (i > survey->first && rtems_kind(c, queue->items[i]) == KIND_OVERFLOW) {
            cross_gap(c, queue, i, &estimate, &run->clock);
            cpu->latest = SXT_MAX(cpu->latest, run->clock.anchor + rtems_span(c, run->clock.count));
            SXT_TRY(declare_loss(c, cpu, queue->items[i].data));
        }
    }
    return NULL;
}

// Dates the queue backwards from the uptime at `stamp`.
static struct sxt_error *release(struct sxt_rtems_converter *c, struct rtems_cpu *cpu, uint64_t uptime,
                                 uint32_t stamp)
{
    SXT_AUTO_FREE struct rtems_queue queue = rtems_take_queue(c, &cpu->run.held);
    struct held_items survey = survey_queue(c, &queue, stamp);
    uint64_t counts = survey.counts + ((stamp - survey.first_stamp - survey.counts) & RTEMS_STAMP_MASK);
    struct estimate estimate = estimate_by_pace(&survey);
    uptime += c->boot;
    if (cpu->run.anchored && survey.lost > 0) {
        // With an uptime on either side, it is known how long the gaps lasted together.
        double passed = ((double)uptime - (double)cpu->latest) * 0x1p31 / (double)c->dump.scale;
        uint32_t lead = (survey.first_stamp - cpu->run.clock.stamp) & RTEMS_STAMP_MASK;
        estimate = (struct estimate){(passed - (double)survey.seen) / survey.lost,
                                     (passed - (double)(counts + lead)) / WRAP + 0.5};
    }
    bool has_gaps = false;
    uint64_t wraps = inner_wraps(c, &queue, survey.first, estimate, &has_gaps);
    bool unreliable = wraps || (has_gaps && cpu->run.anchored && estimate.wraps_left >= 1);
    uint64_t back = rtems_span(c, counts + (wraps << RTEMS_STAMP_BITS));
    uint64_t start = uptime - SXT_MIN(back, uptime - c->boot);
    start += place_dump(c, cpu, start);
    return replay(c, cpu, &queue, &survey, start, estimate, unreliable);
}

struct sxt_error *sxt_rtems_timeline_guess(struct sxt_rtems_converter *c, struct rtems_cpu *cpu)
{
    SXT_AUTO_FREE struct rtems_queue queue = rtems_take_queue(c, &cpu->run.held);
    if (!queue.count)
        return NULL;
    struct rtems_clock clock = cpu->run.clock;
    struct held_items survey = survey_queue(c, &queue, clock.stamp);
    struct estimate estimate = estimate_by_pace(&survey);
    if (!cpu->run.anchored && !clock.count)
        clock.anchor = c->boot;
    else if (rtems_kind(c, queue.items[0]) == KIND_OVERFLOW)
        cross_gap(c, &queue, 0, &estimate, &clock);
    rtems_advance(&clock, survey.first_stamp);
    uint64_t start = clock.anchor + rtems_span(c, clock.count);
    // With nothing to date, the CPU has no say in where the dump lies.
    if (survey.kept)
        start += place_dump(c, cpu, start);
    // The mark comes first of all, at the last time that was sure.
    bool has_past = cpu->run.anchored;
    if (has_past)
        SXT_TRY(mark_unreliable(c, cpu));
    return replay(c, cpu, &queue, &survey, SXT_MAX(start, cpu->latest), estimate,
                  !has_past && (c->modern || survey.kept));
}

static struct sxt_error *hold(struct sxt_rtems_converter *c, struct rtems_cpu *cpu, struct rtems_item item)
{
    enum rtems_kind kind = rtems_kind(c, item);
    if (!c->dump.scale && is_timed(c, item))
        return sxt_fail(SXT_E_CORRUPT, "an item has a time stamp, but no FREQUENCY came before it");
    // Other CPUs need the names now. Those that open the stream are done with; a later one may replace a name
    // that the items before it still need, so it is taken again in its turn.
    if (kind == KIND_THREAD_CREATE || kind == KIND_THREAD_ID || kind == KIND_THREAD_NAME) {
        bool opening = !c->dump.in_body && kind != KIND_THREAD_CREATE && !rtems_stamp(item);
        SXT_TRY(sxt_rtems_name_thread(c, &cpu->run.early_naming, item, opening));
        if (opening)
            item.word = c->numbers[KIND_PROCESSOR];
    }
    return rtems_enqueue(c, &cpu->run.held, item);
}

struct sxt_error *sxt_rtems_timeline_add(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                         struct rtems_item item)
{
    struct rtems_run *run = &cpu->run;
    enum rtems_kind kind = rtems_kind(c, item);
    if (kind == KIND_OVERFLOW) {
        run->flowing = run->has_low = false;
        run->early_naming.room = 0;
    } else if (kind == KIND_UPTIME_LOW) {
        run->low = (uint32_t)item.data;
        run->has_low = true;
    } else if (kind == KIND_UPTIME_HIGH && run->has_low) {
        uint64_t uptime = item.data << 32 | run->low;
        if (!run->flowing)
            SXT_TRY(release(c, cpu, uptime, rtems_stamp(item)));
        run->clock = (struct rtems_clock){.anchor = c->boot + uptime, .stamp = rtems_stamp(item)};
        run->anchored = true;
        run->has_low = false;
    }
    if (!run->flowing)
        return hold(c, cpu, item);
    // Before version 10 an uptime has no event, so the old anchor's idea of its time must leave no trace.
    return !c->modern && kind == KIND_UPTIME_LOW ? NULL : sxt_rtems_deliver(c, cpu, item);
}
