#include "ctf/decode.h"

#include <inttypes.h>

#include "ctf/plan.h"

// Times are first given as if the clock counted nanoseconds, as nearly all do. With a clock's value and its
// origin below these, the sum cannot overflow, even after the steps of a whole batch.
#define SAFE_CLOCK (UINT64_C(1) << 62)
#define SAFE_ORIGIN ((INT64_C(1) << 62) - (INT64_C(1) << 56))

enum { PREFETCH_BYTES = 512 };
enum { STEADY = 8 }; // Of a decoder's steadiness.

// An event starts at `start`; its header ends at `body`, and it ends at `end`.
SXT_ALWAYS_INLINE void deliver(struct sxt_event *event, const struct sxt_packet *packet,
                               const struct sxt_event_class *cls, const uint8_t *first_byte, uint64_t clock,
                               sxt_ns clock_origin, uint64_t start, uint64_t body, uint64_t end)
{
    uint64_t origin = start & ~UINT64_C(7);
    event->time = (sxt_ns)((uint64_t)clock_origin + clock);
    event->cls = cls;
    event->packet = packet;
    event->data = first_byte;
    event->cycles = clock;
    event->start = start;
    event->body = (uint32_t)(body - origin);
    event->end = (uint32_t)(end - origin);
}

// Whether an event that was just decoded is to be delivered.
SXT_ALWAYS_INLINE bool keep(const struct sxt_decoder *decoder, const struct sxt_event_class *cls)
{
    if (!decoder->tally)
        return !decoder->classes || decoder->classes[cls->index];
    decoder->tally[cls->index]++;
    return false;
}

SXT_ALWAYS_INLINE uint64_t extract(const uint8_t *header, struct sxt_header_field field, bool big_endian)
{
    uint64_t word = big_endian ? sxt_load_be64(header + field.byte) : sxt_load_le64(header + field.byte);
    return (word >> field.shift) & field.mask;
}

// Gives the end of a body whose size varies, or UINT64_MAX.
SXT_NOINLINE static uint64_t end_of_body(const struct sxt_event_class *cls, struct sxt_walk *walk,
                                         uint64_t body)
{
    walk->at = body - walk->origin;
    walk->empty_elements = 0;
    sxt_walk_forget(walk, cls);
    sxt_plan_run(cls->plan, walk);
    return walk->fault ? UINT64_MAX : walk->origin + walk->at;
}

// The size in bytes of an event whose body has only strings that vary; 0 for any other, or past `stop`.
SXT_ALWAYS_INLINE uint64_t size_with_strings(const struct sxt_event_class *cls, const uint8_t *event,
                                             uint64_t size, const uint8_t *stop)
{
    if (!cls || !cls->plan->strings_only)
        return 0;
    const uint64_t most = SXT_MIN((uint64_t)(stop - event), (uint64_t)UINT16_MAX);
    for (const struct sxt_step *step = cls->plan->steps;; step++) {
        size += step->bits / 8;
        if (step->field) {
            const uint8_t *zero = size < most ? memchr(event + size, 0, most - size) : NULL;
            if (!zero)
                return 0;
            size = (uint64_t)(zero - event) + 1;
        }
        if (step + 1 == cls->plan->steps + cls->plan->step_count)
            return size <= most ? size : 0;
    }
}

SXT_ALWAYS_INLINE uint64_t id_at(const uint8_t *header, bool compact)
{
    return compact ? *header & 31 : sxt_load_le16(header);
}

static uint64_t size_by_id(const struct sxt_stream_plan *plan, uint64_t id)
{
    return id < plan->class_limit ? plan->event_bytes[id] : 0;
}

enum purpose { DELIVER_ALL, DELIVER_SOME, TALLY };

// The same value, of which the compiler then knows nothing: so it cannot fold a branch that depends on it.
SXT_ALWAYS_INLINE uint64_t opaque(uint64_t value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

// The tightest loop: events under one of LTTng's usual headers. Its speed is that of one chain, from an
// event's id to its size to the next id: two loads and an addition. Where sizes are `steady`, a branch bets
// on the size before, so the processor runs ahead of the loads. Where they are not, lost bets would cost
// more.
SXT_ALWAYS_INLINE struct sxt_event *decode_run(struct sxt_decoder *decoder, struct sxt_event *out,
                                               const struct sxt_event *full, bool compact, bool steady,
                                               enum purpose purpose)
{
    const struct sxt_packet *packet = decoder->packet;
    const struct sxt_stream_plan *plan = packet->cls->plan;
    const struct sxt_class_entry *entries = plan->classes;
    const uint16_t *sizes = plan->event_bytes;
    const uint64_t id_limit = plan->class_limit, mask = sxt_low_mask(compact ? 27 : 32);
    const uint64_t header_bytes = compact ? 4 : 6;
    const uint8_t *next = decoder->data + (decoder->at - decoder->origin) / 8;
    const uint8_t *stop = decoder->data + (decoder->stop - decoder->origin) / 8;
    const sxt_ns clock_origin = decoder->clock_origin;
    const bool *classes = decoder->classes;
    uint64_t *tally = decoder->tally;
    uint64_t at = decoder->at & ~UINT64_C(7); // It is on a byte, which the compiler then knows.
    uint64_t clock = decoder->clock, size = 0;
    while (purpose == TALLY || out < full) {
        uint64_t id = id_at(next, compact);
        if (SXT_UNLIKELY(id >= id_limit))
            break;
        __builtin_prefetch(next + PREFETCH_BYTES);
        if (!steady)
            size = sizes[id];
        else if (SXT_UNLIKELY(sizes[id] != opaque(size)))
            size = opaque(sizes[id]);
        uint64_t step = ((compact ? sxt_load_le32(next) >> 5 : sxt_load_le32(next + 2)) - clock) & mask;
        if (SXT_UNLIKELY(step > sxt_largest_usual_step(mask)))
            break;
        const struct sxt_event_class *cls = entries[id].cls;
        if (SXT_UNLIKELY(size - 1 >= (uint64_t)(stop - next))) {
            size = id <= plan->usual.high ? size_with_strings(cls, next, header_bytes, stop) : 0;
            if (!size)
                break;
        }
        clock += step;
        if (purpose == TALLY) {
            tally[cls->index]++;
        } else {
            deliver(out, packet, cls, next, clock, clock_origin, at, at + 8 * header_bytes, at + 8 * size);
            out += purpose == DELIVER_ALL || classes[cls->index];
        }
        next += size;
        at += 8 * size;
    }
    decoder->at = at;
    decoder->clock = clock;
    return out;
}

// Looks whether the next few events have one size.
static bool sizes_are_steady(struct sxt_decoder *decoder, bool compact)
{
    const struct sxt_stream_plan *plan = decoder->packet->cls->plan;
    const uint8_t *next = decoder->data + (decoder->at - decoder->origin) / 8;
    uint64_t room = (decoder->stop - decoder->at) / 8, size = size_by_id(plan, id_at(next, compact));
    if (size && 2 * size < room) {
        bool same = size_by_id(plan, id_at(next + size, compact)) == size &&
                    size_by_id(plan, id_at(next + 2 * size, compact)) == size;
        decoder->steadiness = same ? SXT_MIN(decoder->steadiness + 1, 2U * STEADY)
                                   : decoder->steadiness - SXT_MIN(decoder->steadiness, 2U);
    }
    return decoder->steadiness >= STEADY;
}

SXT_ALWAYS_INLINE struct sxt_event *decode_usual_for(struct sxt_decoder *decoder, struct sxt_event *out,
                                                     const struct sxt_event *full, enum purpose purpose)
{
    bool compact = decoder->packet->cls->plan->shape == SXT_HEADER_COMPACT;
    if (sizes_are_steady(decoder, compact))
        return compact ? decode_run(decoder, out, full, true, true, purpose)
                       : decode_run(decoder, out, full, false, true, purpose);
    return compact ? decode_run(decoder, out, full, true, false, purpose)
                   : decode_run(decoder, out, full, false, false, purpose);
}

SXT_NOINLINE static struct sxt_event *decode_usual(struct sxt_decoder *decoder, struct sxt_event *out,
                                                   const struct sxt_event *full)
{
    if (decoder->tally)
        return decode_usual_for(decoder, out, full, TALLY);
    return decoder->classes ? decode_usual_for(decoder, out, full, DELIVER_SOME)
                            : decode_usual_for(decoder, out, full, DELIVER_ALL);
}

// Decodes as long as the plans suffice, and stops before any event that is odd in any way. The flags are
// constants in each copy: `packed` says that headers need no padding beyond the next byte.
SXT_ALWAYS_INLINE struct sxt_event *decode_planned(struct sxt_decoder *decoder, struct sxt_walk *walk,
                                                   struct sxt_event *out, const struct sxt_event *full,
                                                   bool big_endian, bool packed, bool selective)
{
    const struct sxt_packet *packet = decoder->packet;
    const struct sxt_stream_plan *plan = packet->cls->plan;
    const uint8_t *data = decoder->data;
    const uint64_t origin = decoder->origin, limit = decoder->end, stop = decoder->stop;
    uint64_t at = decoder->at, clock = decoder->clock;

    while (out < full && at < stop) {
        uint64_t start = packed ? at : sxt_align_up(at, plan->alignment);
        if (SXT_UNLIKELY(start % 8))
            break;
        const uint8_t *header = data + (start - origin) / 8;
        uint64_t id = extract(header, plan->id, big_endian), body, step, largest_step;
        if (packed && SXT_LIKELY(id <= plan->usual.high)) {
            step = (extract(header, plan->usual.clock, big_endian) - clock) & plan->usual.clock.mask;
            largest_step = plan->usual.largest_step;
            body = start + plan->usual.bits;
        } else {
            const struct sxt_header_form *form = &plan->usual;
            if (id < form->low || id > form->high)
                form = &plan->other;
            if (SXT_UNLIKELY(id < form->low || id > form->high))
                break;
            uint64_t base = sxt_align_up(start + form->skip, form->alignment);
            const uint8_t *fields = data + (base - origin) / 8;
            if (form->id.mask)
                id = extract(fields, form->id, big_endian);
            step = (extract(fields, form->clock, big_endian) - clock) & form->clock.mask;
            largest_step = form->largest_step;
            body = base + form->bits;
        }
        if (SXT_UNLIKELY(id >= plan->class_limit || step > largest_step || clock + step >= SAFE_CLOCK))
            break;
        const struct sxt_class_entry *entry = &plan->classes[id];
        uint64_t end = ((body + entry->padding) & ~(uint64_t)entry->padding) + entry->bits;
        if (SXT_UNLIKELY(entry->bits == SXT_BODY_VARIES)) {
            if (!entry->cls || body > limit)
                break;
            end = end_of_body(entry->cls, walk, body);
        }
        if (SXT_UNLIKELY(end - at - 1 >= limit - at)) // It passes the limit, or has no size.
            break;
        clock += step;
        deliver(out, packet, entry->cls, header, clock, decoder->clock_origin, start, body, end);
        out += !selective || keep(decoder, entry->cls);
        at = end;
        if (packed && plan->event_bytes && at % 8 == 0 && at < stop) {
            decoder->at = at;
            decoder->clock = clock;
            out = decode_usual(decoder, out, full);
            at = decoder->at;
            clock = decoder->clock;
        }
    }
    decoder->at = at;
    decoder->clock = clock;
    return out;
}

SXT_NOINLINE static struct sxt_event *decode_fast(struct sxt_decoder *decoder, struct sxt_walk *walk,
                                                  struct sxt_event *out, const struct sxt_event *full)
{
    const struct sxt_stream_plan *plan = decoder->packet->cls->plan;
    sxt_walk_over(walk, decoder->data, decoder->origin, decoder->end - decoder->origin);
    bool packed = plan->alignment <= 8 && !plan->usual.skip && !plan->usual.low && !plan->usual.id.mask &&
                  decoder->at % 8 == 0;
    if (!packed || plan->big_endian)
        return decode_planned(decoder, walk, out, full, plan->big_endian, false, true);
    if (decoder->classes || decoder->tally)
        return decode_planned(decoder, walk, out, full, false, true, true);
    return decode_planned(decoder, walk, out, full, false, true, false);
}

static const struct sxt_event_class *class_for(const struct sxt_stream_class *stream,
                                               const struct sxt_roles *roles)
{
    if (!(roles->seen & SXT_ROLE_EVENT_CLASS_ID) && stream->event_count == 1)
        return stream->events;
    return sxt_event_class_find(stream, roles->class_id);
}

// Gives the event's clock value, unless it leaves the decoder undecided.
static uint64_t examine_step(struct sxt_decoder *decoder, const struct sxt_roles *roles)
{
    uint64_t step = roles->clock - decoder->clock, mask = roles->clock_mask, back = mask - step + 1;
    decoder->whole_stamp = roles->whole_clock;
    if (step <= sxt_largest_usual_step(mask) || step > mask || back > decoder->clock)
        return roles->clock;
    // A counter that is known to wrap has done so when it falls most of the way to 0.
    uint64_t period = decoder->period;
    if (period && roles->clock % period < decoder->clock % period / 4 &&
        !decoder->packet->cls->trace->repair.reordered)
        return roles->clock;
    struct sxt_wraps *wraps = &decoder->wraps;
    if (mask != UINT64_MAX) {
        decoder->undecided = wraps->rule == SXT_WRAPS_BY_BOUND && decoder->at >= wraps->settled_bits;
        if (decoder->undecided || !sxt_wraps_go_back(wraps, decoder->at, back, mask, decoder->clock - back))
            return roles->clock;
    }
    // A packet's first event follows no other, and some tracers stamp it before the packet.
    if (!decoder->odd_step.bit && decoder->at != decoder->packet->head_bits) {
        decoder->odd_step.bit = decoder->at;
        decoder->odd_step.back = back;
        decoder->odd_step.narrow = mask != UINT64_MAX;
    }
    return decoder->clock - back;
}

// Decodes one event of any kind to *out, and moves that on if it is kept; or says what is wrong with it.
static struct sxt_error *decode_general(struct sxt_decoder *decoder, struct sxt_walk *walk,
                                        struct sxt_event **out)
{
    const struct sxt_stream_class *stream = decoder->packet->cls;
    const uint64_t origin = decoder->origin;
    struct sxt_roles roles = {.period = decoder->period, .clock = decoder->clock};
    sxt_walk_over(walk, decoder->data, origin, decoder->end - origin);
    sxt_walk_inherit(walk, decoder->packet);
    sxt_walk_unset(walk, SXT_FIRST_STREAM_SLOT, stream->slot_count);
    walk->at = decoder->at - origin;
    sxt_walk_roles(walk, stream->event_header, &roles);
    if (walk->fault)
        return sxt_walk_error(walk, "event header");

    const struct sxt_event_class *cls = class_for(stream, &roles);
    if (!cls)
        return sxt_fail(SXT_E_CORRUPT, "the metadata has no event with the id %" PRIu64, roles.class_id);
    uint64_t body = origin + walk->at;
    sxt_walk_unset(walk, SXT_FIRST_EVENT_SLOT, cls->slot_count);
    for (enum sxt_scope scope = SXT_COMMON_CONTEXT; scope <= SXT_PAYLOAD; scope++)
        sxt_walk_skip(walk, sxt_scope_root(cls, scope));
    if (walk->fault)
        return sxt_walk_error(walk, "event");
    if (origin + walk->at == decoder->at)
        return sxt_fail(SXT_E_CORRUPT, "event `%s` has no size, so the packet would never end", cls->name);

    uint64_t start = sxt_align_up(decoder->at, stream->event_header ? stream->event_header->alignment : 1);
    if (roles.misfit)
        return sxt_fail(SXT_E_USAGE,
                        "--unwrap does not fit this trace: a counter that wraps after %" PRIu64
                        " cycles cannot give the timestamp %" PRIu64,
                        decoder->period, roles.misfit);
    uint64_t clock = examine_step(decoder, &roles);
    if (decoder->undecided)
        return NULL;
    decoder->clock = clock;
    decoder->at = origin + walk->at;
    deliver(*out, decoder->packet, cls, decoder->data + (start - origin) / 8, decoder->clock,
            decoder->clock_origin, start, body, decoder->at);
    *out += keep(decoder, cls);
    return NULL;
}

static void set_times(const struct sxt_clock_class *clock, struct sxt_event *events, size_t count)
{
    for (struct sxt_event *event = events; event < events + count; event++)
        event->time = clock ? sxt_clock_time(clock, event->cycles) : SXT_NO_TIME;
}

size_t sxt_decode(struct sxt_decoder *decoder, struct sxt_event *events, size_t capacity)
{
    const struct sxt_stream_class *stream = decoder->packet->cls;
    bool fast = stream->plan->fast && !decoder->general_path && !decoder->period;
    struct sxt_event *out = events, *full = events + capacity;
    const struct sxt_clock_class *clock = stream->clock;
    decoder->clock_origin = clock ? sxt_clock_time(clock, 0) : 0;
    bool times_hold = clock && clock->frequency == (uint64_t)SXT_SECOND &&
                      decoder->clock_origin > -SAFE_ORIGIN && decoder->clock_origin < SAFE_ORIGIN;
    struct sxt_walk walk;
    for (;;) {
        if (fast)
            out = decode_fast(decoder, &walk, out, full);
        if (out == full || decoder->at >= decoder->stop)
            break;
        decoder->error = decode_general(decoder, &walk, &out);
        if (decoder->error) {
            decoder->starved = walk.fault == SXT_FAULT_PAST_END;
            decoder->reached = walk.origin + (walk.fault ? walk.reached : walk.at);
            break;
        }
        if (decoder->undecided)
            break;
        times_hold &= decoder->clock < SAFE_CLOCK;
    }
    size_t count = (size_t)(out - events);
    if (!times_hold)
        set_times(clock, events, count);
    return count;
}

void sxt_decode_tally(struct sxt_decoder *decoder, uint64_t *tally)
{
    struct sxt_event never_kept;
    decoder->tally = tally;
    sxt_decode(decoder, &never_kept, 1);
    decoder->tally = NULL;
}
