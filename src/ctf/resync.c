#include "ctf/resync.h"

#include "ctf/plan.h"

enum { RUN_EVENTS = 32, OPENING_EVENTS = 8, ENOUGH_EVIDENCE = 64, MOST_EVIDENCE_OF_A_STEP = 24 };

// Few places lead to a packet's very end at all.
enum { EVIDENCE_OF_THE_END = 40 };

// Bytes that a search may decode: at first, and more for each place that it tries. Without a bound, junk in
// which every place starts a long event would cost the square of its size.
enum { FIRST_ALLOWANCE = 32 << 20, ALLOWANCE_PER_PLACE = 1024 };

// The events that decode from one place.
struct event_run {
    struct sxt_event events[RUN_EVENTS];
    size_t count;
    bool ends_badly;
};

// Gives the number of bytes that it went through.
static int64_t decode_run(const struct sxt_decoder *from, uint64_t at, size_t most, struct event_run *run)
{
    struct sxt_decoder decoder = *from;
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
static bool is_convincing(const struct sxt_resync_from *from, const struct event_run *run)
{
    const struct sxt_decoder *decoder = &from->decoder;
    const struct sxt_stream_plan *plan = plan_of(decoder);
    if (!run->count || (from->in_packet && run->events->cycles > from->end_clock))
        return false;
    int id_evidence = bit_length(plan->id.mask) - bit_length(decoder->packet->cls->event_count);
    int evidence = end_of(&run->events[run->count - 1]) == from->end_bit ? EVIDENCE_OF_THE_END : 0;
    // Little is missing from a packet, so there the first event must follow the last good one too.
    for (size_t i = from->in_packet && decoder->clock ? 0 : 1; i < run->count && evidence < ENOUGH_EVIDENCE;
         i++) {
        uint64_t step = run->events[i].cycles - (i ? run->events[i - 1].cycles : decoder->clock);
        // A whole clock that follows a pause proves nothing either way.
        if (plan->whole_stamps && from->in_packet && !is_plausible(decoder, step) && step <= INT64_MAX &&
            from->end_clock != UINT64_MAX && run->events[i].cycles <= from->end_clock)
            continue;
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

static uint64_t first_shared_start(const struct event_run *a, const struct event_run *b)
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

static uint64_t step_from(const struct sxt_decoder *decoder, const struct event_run *run)
{
    return run->events->cycles - decoder->clock;
}

// Events of one size can be read a few bytes off and still convince. If such a rival joins the run later,
// only the part that they share is certain. If it never does, the clock must tell them apart, by a wide
// margin.
static uint64_t settle_rivals(const struct sxt_resync_from *from, struct event_run *best, int64_t allowance)
{
    const struct sxt_decoder *decoder = &from->decoder;
    uint64_t first = best->events->start, end = end_of(best->events), runner_up = UINT64_MAX, certain = 0;
    for (uint64_t at = first + 8; at < end; at += 8) {
        struct event_run rival;
        allowance += ALLOWANCE_PER_PLACE - decode_run(decoder, at, RUN_EVENTS, &rival);
        if (allowance < 0)
            return 0;
        if (!is_convincing(from, &rival) || rival.events->start != at)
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
    uint64_t mask = plan_of(decoder)->usual.clock.mask;
    // Junk would hardly fall into the short time between the last good event and the next.
    bool first_fits = best->count == 1 || leads_into(events->cycles, events + 1, best->count - 1, mask) ||
                      (from->in_packet && events[1].cycles - decoder->clock <= mask >> 12);
    return SXT_MAX(certain, events[!first_fits].start);
}

// Narrow stamps after the damage can be whole wraps off: what was skipped may have held a whole clock, and
// the last event that passed for good may have been junk. Gives `resume` if the times rule that out, or else
// the next event with a whole clock.
static uint64_t past_hidden_wraps(const struct sxt_resync_from *from, uint64_t resume)
{
    struct sxt_decoder ahead = from->decoder;
    uint64_t mask = plan_of(&ahead)->stamp_mask, first_step = 0;
    bool has_proof = plan_of(&ahead)->whole_stamps || from->end_clock != UINT64_MAX;
    if (!resume || !has_proof || mask == UINT64_MAX)
        return resume;
    ahead.general_path = true;
    ahead.at = resume;
    struct sxt_event event;
    for (uint64_t clock = ahead.clock; ahead.at < ahead.stop && sxt_decode(&ahead, &event, 1);
         clock = ahead.clock) {
        if (ahead.whole_stamp)
            return ahead.clock - clock <= mask && first_step <= mask / 64 ? resume : event.start;
        if (event.start == resume && (first_step = ahead.clock - clock) <= mask >> 12)
            return resume;
    }
    sxt_error_destroy(ahead.error);
    bool meets_end =
        ahead.at == from->end_bit && ahead.clock <= from->end_clock && from->end_clock - ahead.clock <= mask;
    return meets_end && first_step <= mask / 4 ? resume : 0;
}

uint64_t sxt_resync(const struct sxt_resync_from *from)
{
    const struct sxt_decoder *decoder = &from->decoder;
    const struct sxt_stream_plan *plan = plan_of(decoder);
    if (!plan->fast || !plan->usual.clock.mask)
        return 0;
    uint64_t first = (decoder->at & ~UINT64_C(7)) + 8;
    uint64_t to = SXT_MIN(decoder->stop, first + UINT64_C(8) * SXT_RESYNC_BYTES);
    int64_t allowance = FIRST_ALLOWANCE;
    for (uint64_t at = first; at < to && allowance >= 0; at += 8) {
        struct event_run run;
        allowance += ALLOWANCE_PER_PLACE - decode_run(decoder, at, 2, &run);
        if (!run.count ||
            (!from->in_packet &&
             (run.count < 2 || !is_plausible(decoder, run.events[1].cycles - run.events[0].cycles))))
            continue;
        if (run.count == 2)
            allowance -= decode_run(decoder, at, RUN_EVENTS, &run);
        if (is_convincing(from, &run))
            return past_hidden_wraps(from, settle_rivals(from, &run, allowance));
    }
    return 0;
}

uint64_t sxt_resync_start(const struct sxt_resync_from *from)
{
    const struct sxt_decoder *decoder = &from->decoder;
    struct event_run opening, real;
    decode_run(decoder, decoder->at, OPENING_EVENTS, &opening);
    if (!opening.ends_badly || !opening.count)
        return decoder->at;
    uint64_t resume = sxt_resync(from);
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
