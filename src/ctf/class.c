#include "ctf/class.h"

#include "base/array.h"

void sxt_trace_class_destroy(struct sxt_trace_class *trace)
{
    if (!trace || trace->sharers--)
        return;
    sxt_trace_class_destroy(trace->lender);
    sxt_arena_deinit(&trace->arena);
    free(trace);
}

const struct sxt_value *sxt_env_find(const struct sxt_trace_class *trace, const char *name)
{
    // The last declaration wins.
    for (size_t i = trace->env_count; i-- > 0;) {
        if (strcmp(trace->env[i].name, name) == 0)
            return &trace->env[i].value;
    }
    return NULL;
}

const char *sxt_env_string(const struct sxt_trace_class *trace, const char *name)
{
    const struct sxt_value *value = sxt_env_find(trace, name);
    return value && value->kind == SXT_STRING ? value->s.data : NULL;
}

bool sxt_written_by_lttng(const struct sxt_trace_class *trace)
{
    const char *tracer = sxt_env_string(trace, "tracer_name");
    return tracer && strncmp(tracer, "lttng-", strlen("lttng-")) == 0;
}

static int compare_stream_id(const void *id, const void *stream)
{
    return SXT_COMPARE(*(const uint64_t *)id, ((const struct sxt_stream_class *)stream)->id);
}

const struct sxt_stream_class *sxt_stream_class_find(const struct sxt_trace_class *trace, uint64_t id)
{
    return bsearch(&id, trace->streams, trace->stream_count, sizeof(*trace->streams), compare_stream_id);
}

static int compare_event_id(const void *id, const void *cls)
{
    return SXT_COMPARE(*(const uint64_t *)id, ((const struct sxt_event_class *)cls)->id);
}

const struct sxt_event_class *sxt_event_class_find(const struct sxt_stream_class *stream, uint64_t id)
{
    if (!stream->event_count)
        return NULL;
    return bsearch(&id, stream->events, stream->event_count, sizeof(*stream->events), compare_event_id);
}

bool sxt_stream_class_has_any(const struct sxt_stream_class *stream, const bool *classes)
{
    return !classes || SXT_ANY(i, stream->event_count, classes[stream->events[i].index]);
}

const struct sxt_field_class *sxt_scope_root(const struct sxt_event_class *cls, enum sxt_scope scope)
{
    switch (scope) {
    case SXT_PACKET_HEADER:
        return cls->stream->trace->packet_header;
    case SXT_PACKET_CONTEXT:
        return cls->stream->packet_context;
    case SXT_EVENT_HEADER:
        return cls->stream->event_header;
    case SXT_COMMON_CONTEXT:
        return cls->stream->common_context;
    case SXT_SPECIFIC_CONTEXT:
        return cls->specific_context;
    default:
        return cls->payload;
    }
}

const struct sxt_field_class *sxt_child_find(const struct sxt_field_class *parent, const char *name)
{
    return SXT_FIND(child, parent->children, parent ? parent->child_count : 0,
                    child->name && sxt_is(child->name, name));
}

bool sxt_ranges_equal(struct sxt_ranges a, struct sxt_ranges b)
{
    return a.count == b.count && (!a.count || memcmp(a.items, b.items, a.count * sizeof(*a.items)) == 0);
}

bool sxt_ranges_hold(struct sxt_ranges ranges, uint64_t value, bool is_signed)
{
    // Flipping the sign bit puts signed numbers in unsigned order.
    uint64_t flip = (uint64_t)is_signed << 63;
    return SXT_ANY(i, ranges.count,
                   (ranges.items[i].low ^ flip) <= (value ^ flip) &&
                       (value ^ flip) <= (ranges.items[i].high ^ flip));
}

bool sxt_mapping_holds(const struct sxt_field_class *field, const struct sxt_mapping *mapping, uint64_t value)
{
    if (field->kind != SXT_FIELD_BITS)
        return sxt_ranges_hold(mapping->ranges, value, field->kind == SXT_FIELD_SIGNED);
    for (; value; value &= value - 1) {
        if (sxt_ranges_hold(mapping->ranges, (uint64_t)__builtin_ctzll(value), false))
            return true;
    }
    return false;
}

static sxt_i128 cycles_to_ns(uint64_t frequency, uint64_t cycles)
{
    if (frequency == (uint64_t)SXT_SECOND)
        return cycles;
    double ns = 1e9 * (double)cycles / (double)frequency;
    return ns < 0x1p63 ? (sxt_i128)(int64_t)ns : (sxt_i128)ns;
}

uint64_t sxt_clock_period(const struct sxt_stream_class *stream)
{
    const struct sxt_clock_repair *repair = &stream->trace->repair;
    if (!repair->period || !stream->clock)
        return repair->counter_bits ? UINT64_C(1) << repair->counter_bits : 0;
    sxt_u128 cycles = ((sxt_u128)repair->period * stream->clock->frequency + SXT_SECOND / 2) / SXT_SECOND;
    return cycles > INT64_MAX ? INT64_MAX : SXT_MAX((uint64_t)cycles, UINT64_C(1));
}

sxt_ns sxt_clock_time(const struct sxt_clock_class *clock, uint64_t cycles)
{
    return sxt_ns_clamp((sxt_i128)clock->offset_seconds * SXT_SECOND +
                        cycles_to_ns(clock->frequency, clock->offset_cycles) +
                        cycles_to_ns(clock->frequency, cycles));
}
