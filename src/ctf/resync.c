#include "ctf/resync.h"

#include "ctf/plan.h"

enum { RUN_EVENTS = 32, OPENING_EVENTS = 8, ENOUGH_EVIDENCE = 64, MOST_EVIDENCE_OF_A_STEP = 24 };

// Bytes that a search may decode: at first, and more for each place that it tries. Without a bound, junk in
// which every place starts a long event would cost the square of its size.
enum { FIRST_ALLOWANCE = 32 << 20, ALLOWANCE_PER_PLACE = 1024 };

// The events that decode from one place.
struct run {
    struct sxt_event events[RUN_EVENTS];
    size_t count;
    bool ends_badly;
};

// Gives the number of bytes that it went through.
static int64_t decode_run(const struct sxt_decoder *from, uint64_t at, size_t most, struct run *run)
{
    struct sxt_decoder decoder = *from;
    decoder.classes = NULL;
    decoder.error = NULL;
    decoder.at = at;
    run->count = sxt_decode(&decoder, run->events, most);
    run->ends_badly = decoder.error && !decoder.starved;
    uint64_t reached = decoder.error ? decoder.reached : decoder.at;
    sxt_error_destroy(decoder.error);
    return (int64_t)(reached - at) / 8;
}

static uint64_t end_of(const struct sxt_event *event)
{
    return (event->start & ~UINT64_C(7)) + event->end;
}

static int bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

static const struct sxt_stream_plan *plan_of(const struct sxt_decoder *decoder)
{
    return decoder->packet->cls->plan;
}

static bool is_plausible(const struct sxt_decoder *decoder, uint64_t step)
{
    return step <= plan_of(decoder)->usual.clock.mask / 4;
}

// A small step forward and a known id are each unlikely in junk; the evidence is how unlikely, in bits.
static bool is_convincing(const struct sxt_decoder *decoder, const struct run *run)
{
    const struct sxt_stream_plan *plan = plan_of(decoder);
    int id_evidence = bit_length(plan->id.mask) - bit_length(decoder->packet->cls->event_count), evidence = 0;
    for (size_t i = 1; i < run->count && evidence < ENOUGH_EVIDENCE; i++) {
        uint64_t step = run->events[i].cycles - run->events[i - 1].cycles;
        if (!is_plausible(decoder, step))
            return false;
        // Constant bytes, such as zeros, look like a clock that stands still. They prove nothing.
        if (step)
            evidence +=
                SXT_MIN(bit_length(plan->usual.clock.mask) - bit_length(step), MOST_EVIDENCE_OF_A_STEP) +
                SXT_MIN(SXT_MAX(id_evidence, 0), 4);
    }
    return evidence >= ENOUGH_EVIDENCE;
}

// Whether an event at `cycles` could be real, a little before the run.
static bool leads_into(uint64_t cycles, const struct sxt_event *run, size_t count, uint64_t mask)
{
    uint64_t longest = 0, step = (run->cycles - cycles) & mask;
    for (size_t i = 1; i < count; i++)
        longest = SXT_MAX(longest, run[i].cycles - run[i - 1].cycles);
    return step <= mask / 4 && step / 16 <= longest;
}

static uint64_t first_shared_start(const struct run *a, const struct run *b)
{
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        if (a->events[i].start == b->events[j].start)
            return a->events[i].start;
        if (a->events[i].start < b->events[j].start)
            i++;
        else
            j++;
    }
    return 0;
}

static uint64_t step_from(const struct sxt_decoder *decoder, const struct run *run)
{
    return run->events->cycles - decoder->clock;
}

// Events of one size can be read a few bytes off and still convince. If such a rival joins the run later,
// only the part that they share is certain. If it never does, the clock must tell them apart, by a wide
// margin.
static uint64_t settle_rivals(const struct sxt_decoder *decoder, struct run *best, int64_t allowance)
{
    uint64_t first = best->events->start, end = end_of(best->events), runner_up = UINT64_MAX, certain = 0;
    for (uint64_t at = first + 8; at < end; at += 8) {
        struct run rival;
        allowance += ALLOWANCE_PER_PLACE - decode_run(decoder, at, RUN_EVENTS, &rival);
        if (allowance < 0)
            return 0;
        if (!is_convincing(decoder, &rival) || rival.events->start != at)
            continue;
        uint64_t shared = first_shared_start(best, &rival);
        if (shared) {
            certain = SXT_MAX(certain, shared);
            continue;
        }
        uint64_t farther = SXT_MAX(step_from(decoder, best), step_from(decoder, &rival));
        runner_up = SXT_MIN(runner_up, farther);
        if (step_from(decoder, &rival) < step_from(decoder, best)) {
            *best = rival;
            certain = 0;
        }
    }
    if (runner_up != UINT64_MAX && (!decoder->clock || step_from(decoder, best) > runner_up / 256))
        return 0;
    const struct sxt_event *events = best->events;
    bool first_fits =
        leads_into(events->cycles, events + 1, best->count - 1, plan_of(decoder)->usual.clock.mask);
    return SXT_MAX(certain, events[!first_fits].start);
}

uint64_t sxt_resync(const struct sxt_decoder *decoder)
{
    const struct sxt_stream_plan *plan = plan_of(decoder);
    if (!plan->fast || !plan->usual.clock.mask)
        return 0;
    uint64_t from = (decoder->at & ~UINT64_C(7)) + 8;
    uint64_t to = SXT_MIN(decoder->stop, from + UINT64_C(8) * SXT_RESYNC_BYTES);
    int64_t allowance = FIRST_ALLOWANCE;
    for (uint64_t at = from; at < to && allowance >= 0; at += 8) {
        struct run run;
        allowance += ALLOWANCE_PER_PLACE - decode_run(decoder, at, 2, &run);
        if (run.count < 2 || !is_plausible(decoder, run.events[1].cycles - run.events[0].cycles))
            continue;
        allowance -= decode_run(decoder, at, RUN_EVENTS, &run);
        if (is_convincing(decoder, &run))
            return settle_rivals(decoder, &run, allowance);
    }
    return 0;
}

uint64_t sxt_resync_start(const struct sxt_decoder *decoder)
{
    struct run opening, real;
    decode_run(decoder, decoder->at, OPENING_EVENTS, &opening);
    if (!opening.ends_badly || !opening.count)
        return decoder->at;
    uint64_t resume = sxt_resync(decoder);
    if (!resume || resume >= decoder->stop)
        return decoder->at;
    decode_run(decoder, resume, RUN_EVENTS, &real);
    // The last of the opening events may be the very one that is damaged, so any of them can vouch for it.
    for (size_t i = 0; real.count && i < opening.count && end_of(&opening.events[i]) <= resume; i++) {
        if (leads_into(opening.events[i].cycles, real.events, real.count, plan_of(decoder)->usual.clock.mask))
            return decoder->at;
    }
    return resume;
}
