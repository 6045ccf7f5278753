#include "ctf/decode.h"

#include <inttypes.h>

#include "ctf/plan.h"

// An event starts at `start`; its header ends at `body`, and it ends at `end`. The time is filled in later.
SXT_ALWAYS_INLINE void deliver(struct sxt_event *event, const struct sxt_packet *packet,
                               const struct sxt_event_class *cls, const uint8_t *first_byte, uint64_t clock,
                               uint64_t start, uint64_t body, uint64_t end)
{
    uint64_t origin = start & ~UINT64_C(7);
    event->cls = cls;
    event->packet = packet;
    event->data = first_byte;
    event->cycles = clock;
    event->start = start;
    event->body = (uint32_t)(body - origin);
    event->end = (uint32_t)(end - origin);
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

// The tightest loop: a run of events of constant size under one of LTTng's usual headers. Its speed is that
// of one chain, from an event's id to its size to the next id, so that chain is two loads and an addition.
SXT_ALWAYS_INLINE struct sxt_event *decode_run(struct sxt_decoder *decoder, struct sxt_event *out,
                                               const struct sxt_event *full, bool compact,
                                               const bool *classes)
{
    const struct sxt_packet *packet = decoder->packet;
    const struct sxt_stream_plan *plan = packet->cls->plan;
    const struct sxt_class_entry *entries = plan->classes;
    const uint16_t *sizes = plan->event_bytes;
    const uint64_t id_limit = plan->class_limit, mask = sxt_low_mask(compact ? 27 : 32);
    const uint8_t *next = decoder->data + (decoder->at - decoder->origin) / 8;
    const uint8_t *stop = decoder->data + (decoder->stop - decoder->origin) / 8;
    uint64_t at = decoder->at & ~UINT64_C(7),
             clock = decoder->clock; // `at` is on a byte, which the compiler then knows.
    while (out < full) {
        uint64_t id = compact ? *next & 31 : sxt_load_le16(next);
        if (SXT_UNLIKELY(id >= id_limit))
            break;
        uint64_t size = sizes[id],
                 step = ((compact ? sxt_load_le32(next) >> 5 : sxt_load_le32(next + 2)) - clock) & mask;
        if (SXT_UNLIKELY(size - 1 >= (uint64_t)(stop - next) || step > sxt_largest_usual_step(mask)))
            break;
        clock += step;
        const struct sxt_event_class *cls = entries[id].cls;
        deliver(out, packet, cls, next, clock, at, at + (compact ? 32 : 48), at + 8 * size);
        out += !classes || classes[cls->index];
        next += size;
        at += 8 * size;
    }
    decoder->at = at;
    decoder->clock = clock;
    return out;
}

SXT_NOINLINE static struct sxt_event *decode_usual(struct sxt_decoder *decoder, struct sxt_event *out,
                                                   const struct sxt_event *full)
{
    bool compact = decoder->packet->cls->plan->shape == SXT_HEADER_COMPACT;
    if (decoder->classes)
        return compact ? decode_run(decoder, out, full, true, decoder->classes)
                       : decode_run(decoder, out, full, false, decoder->classes);
    return compact ? decode_run(decoder, out, full, true, NULL) : decode_run(decoder, out, full, false, NULL);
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
        if (SXT_UNLIKELY(id >= plan->class_limit || step > largest_step))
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
        deliver(out, packet, entry->cls, header, clock, start, body, end);
        out += !selective || decoder->classes[entry->cls->index];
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
        return decode_planned(decoder, walk, out, full, plan->big_endian, false, decoder->classes);
    if (decoder->classes)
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

// Gives the event's clock value.
static uint64_t examine_step(struct sxt_decoder *decoder, const struct sxt_roles *roles)
{
    // A packet's first event follows no other, and some tracers stamp it before the packet.
    if (roles->clock - decoder->clock <= sxt_largest_usual_step(roles->clock_mask) ||
        decoder->at == decoder->packet->head_bits)
        return roles->clock;
    uint64_t back = (decoder->clock - roles->clock) & roles->clock_mask;
    bool could_be_wrap = roles->clock_mask != UINT64_MAX;
    if (could_be_wrap && decoder->packet->cls->trace->repair.reordered && back <= decoder->clock)
        return decoder->clock - back;
    if (!decoder->odd_step.bit && !decoder->packet->cls->trace->repair.counter_bits) {
        decoder->odd_step.bit = decoder->at;
        decoder->odd_step.back = back;
        decoder->odd_step.could_be_wrap = could_be_wrap;
    }
    return roles->clock;
}

// Decodes one event of any kind, or says what is wrong with it.
static struct sxt_error *decode_general(struct sxt_decoder *decoder, struct sxt_walk *walk,
                                        struct sxt_event *event)
{
    const struct sxt_stream_class *stream = decoder->packet->cls;
    const uint64_t origin = decoder->origin;
    struct sxt_roles roles = {.counter_bits = stream->trace->repair.counter_bits, .clock = decoder->clock};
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
    decoder->clock = examine_step(decoder, &roles);
    decoder->at = origin + walk->at;
    deliver(event, decoder->packet, cls, decoder->data + (start - origin) / 8, decoder->clock, start, body,
            decoder->at);
    return NULL;
}

static void set_times(const struct sxt_clock_class *clock, struct sxt_event *events, size_t count)
{
    // Below this, the sum of an offset and a clock value cannot overflow.
    const uint64_t safe = UINT64_C(1) << 62;
    sxt_ns offset = clock ? sxt_clock_time(clock, 0) : 0;
    bool counts_ns = clock && clock->frequency == (uint64_t)SXT_SECOND && (uint64_t)offset + safe < 2 * safe;
    for (struct sxt_event *event = events; event < events + count; event++) {
        if (SXT_LIKELY(counts_ns && event->cycles < safe))
            event->time = offset + (sxt_ns)event->cycles;
        else
            event->time = clock ? sxt_clock_time(clock, event->cycles) : SXT_NO_TIME;
    }
}

size_t sxt_decode(struct sxt_decoder *decoder, struct sxt_event *events, size_t capacity)
{
    const struct sxt_stream_class *stream = decoder->packet->cls;
    bool fast = stream->plan->fast && !decoder->general_path && !stream->trace->repair.counter_bits;
    struct sxt_event *out = events, *full = events + capacity;
    struct sxt_walk walk;
    for (;;) {
        if (fast)
            out = decode_fast(decoder, &walk, out, full);
        if (out == full || decoder->at >= decoder->stop)
            break;
        decoder->error = decode_general(decoder, &walk, out);
        if (decoder->error) {
            decoder->starved = walk.fault == SXT_FAULT_PAST_END;
            decoder->reached = walk.origin + (walk.fault ? walk.reached : walk.at);
            break;
        }
        out += !decoder->classes || decoder->classes[out->cls->index];
    }
    set_times(stream->clock, events, (size_t)(out - events));
    return (size_t)(out - events);
}
