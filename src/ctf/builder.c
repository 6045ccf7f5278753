#include "ctf/builder.h"

#include <inttypes.h>

#include "ctf/plan.h"

struct sxt_error *sxt_metadata_limit(size_t limit, const char *what)
{
    return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "the metadata has more than %zu %s", limit, what),
                          "docs/limits.md lists the limits");
}

struct sxt_error *sxt_check_alignment(uint64_t bits)
{
    if (!bits || (bits & (bits - 1)))
        return sxt_fail(SXT_E_CORRUPT, "an alignment must be a power of two, not %" PRIu64, bits);
    return bits > SXT_MAX_ALIGNMENT ? sxt_metadata_limit(SXT_MAX_ALIGNMENT, "bits of alignment") : NULL;
}

struct sxt_error *sxt_check_depth(unsigned depth)
{
    return depth > SXT_MAX_DEPTH ? sxt_metadata_limit(SXT_MAX_DEPTH, "levels of nesting") : NULL;
}

struct sxt_error *sxt_clock_set_offset(struct sxt_clock_class *clock, sxt_i128 seconds, sxt_i128 cycles)
{
    sxt_i128 frequency = clock->frequency, rest = (cycles % frequency + frequency) % frequency;
    seconds += (cycles - rest) / frequency;
    if (seconds < INT64_MIN || seconds > INT64_MAX)
        return sxt_fail(SXT_E_CORRUPT, "the clock's offset does not fit in 64 bits of seconds");
    clock->offset_seconds = (int64_t)seconds;
    clock->offset_cycles = (uint64_t)rest;
    return NULL;
}

struct sxt_error *sxt_builder_init(struct sxt_builder *builder)
{
    *builder = (struct sxt_builder){.trace = calloc(1, sizeof(*builder->trace))};
    return builder->trace ? NULL : sxt_no_memory();
}

void sxt_builder_deinit(struct sxt_builder *builder)
{
    for (size_t i = 0; i < builder->streams.count; i++) {
        free(builder->streams.items[i].events.items);
        sxt_map_deinit(&builder->streams.items[i].event_ids);
    }
    free(builder->streams.items);
    free(builder->env.items);
    sxt_map_deinit(&builder->stream_ids);
    sxt_trace_class_destroy(builder->trace);
}

struct sxt_error *sxt_builder_add_stream(struct sxt_builder *builder, uint64_t id,
                                         struct sxt_stream_draft **ret)
{
    size_t index = builder->streams.count;
    if (index == SXT_MAX_STREAM_CLASSES)
        return sxt_metadata_limit(SXT_MAX_STREAM_CLASSES, "stream classes");
    if (sxt_map_get(&builder->stream_ids, id) != SXT_NONE)
        return sxt_fail(SXT_E_CORRUPT, "two stream classes have the id %" PRIu64, id);
    SXT_TRY(sxt_map_put(&builder->stream_ids, id, (uint32_t)index));
    SXT_TRY(
        SXT_PUSH(&builder->streams, (struct sxt_stream_draft){.cls = {.id = id, .trace = builder->trace}}));
    *ret = &builder->streams.items[index];
    return NULL;
}

struct sxt_error *sxt_builder_add_event(struct sxt_builder *builder, struct sxt_stream_draft *stream,
                                        uint64_t id, struct sxt_event_class **ret)
{
    if (++builder->event_count > SXT_MAX_EVENT_CLASSES)
        return sxt_metadata_limit(SXT_MAX_EVENT_CLASSES, "event classes");
    if (sxt_map_get(&stream->event_ids, id) != SXT_NONE)
        return sxt_fail(SXT_E_CORRUPT, "two event classes of stream class %" PRIu64 " have the id %" PRIu64,
                        stream->cls.id, id);
    size_t index = stream->events.count;
    SXT_TRY(sxt_map_put(&stream->event_ids, id, (uint32_t)index));
    SXT_TRY(SXT_PUSH(&stream->events,
                     (struct sxt_event_class){.name = "", .id = id, .log_level = SXT_NO_LOG_LEVEL}));
    *ret = &stream->events.items[index];
    return NULL;
}

struct sxt_error *sxt_builder_fields(struct sxt_builder *builder, size_t count, unsigned depth,
                                     struct sxt_field_class **ret)
{
    SXT_TRY(sxt_check_depth(depth));
    if (count > SXT_MAX_FIELD_CLASSES - builder->field_count)
        return sxt_metadata_limit(SXT_MAX_FIELD_CLASSES, "fields once its aliases are expanded");
    builder->field_count += count;
    *ret = SXT_NEW_ARRAY(&builder->trace->arena, struct sxt_field_class, count);
    return *ret ? NULL : sxt_no_memory();
}

static struct sxt_error *take_slot(struct sxt_field_class *field, uint16_t *used, unsigned first,
                                   unsigned end, const char *what)
{
    if (first + *used == end)
        return sxt_metadata_limit(end - first, what);
    field->slot = (uint16_t)(first + (*used)++);
    return NULL;
}

struct sxt_error *sxt_builder_slot(struct sxt_builder *builder, struct sxt_owner owner, enum sxt_scope scope,
                                   struct sxt_field_class *field)
{
    if (field->slot)
        return NULL;
    switch (scope) {
    case SXT_PACKET_HEADER:
        return take_slot(field, &builder->trace_slot_count, SXT_FIRST_TRACE_SLOT, SXT_FIRST_PACKET_SLOT,
                         "lengths and tags in the packet header");
    case SXT_PACKET_CONTEXT:
        return take_slot(field, &owner.stream->packet_slot_count, SXT_FIRST_PACKET_SLOT,
                         SXT_FIRST_STREAM_SLOT, "lengths and tags in a packet context");
    case SXT_EVENT_HEADER:
    case SXT_COMMON_CONTEXT:
        return take_slot(field, &owner.stream->cls.slot_count, SXT_FIRST_STREAM_SLOT, SXT_FIRST_EVENT_SLOT,
                         "lengths and tags in an event header and common context");
    default:
        return take_slot(field, &owner.event->slot_count, SXT_FIRST_EVENT_SLOT, SXT_SLOT_COUNT,
                         "lengths and tags in one event class");
    }
}

// A variant that shows at all shows whichever option is chosen, whole. What is already whole is not entered
// again, which keeps nested variants linear.
static void reveal(struct sxt_field_class *field)
{
    if (field->kind == SXT_FIELD_VARIANT && !field->hidden)
        return;
    field->hidden = false;
    for (uint32_t i = 0; i < field->child_count; i++)
        reveal(&field->children[i]);
}

static void settle(struct sxt_field_class *field)
{
    if (!field)
        return;
    if (!field->child_count) {
        field->hidden = (field->hidden || field->roles) && !field->slot;
        return;
    }
    bool aligns_children = field->kind == SXT_FIELD_STRUCT || field->kind == SXT_FIELD_ARRAY;
    field->hidden = true;
    SXT_EACH_OF(child, field->children, field->child_count) {
        settle(child);
        field->hidden &= child->hidden;
        if (aligns_children)
            field->alignment = SXT_MAX(field->alignment, child->alignment);
    }
    if (field->kind == SXT_FIELD_VARIANT && !field->hidden) {
        for (uint32_t i = 0; i < field->child_count; i++)
            reveal(&field->children[i]);
    }
}

static int compare_events(const void *a, const void *b)
{
    return SXT_COMPARE(((const struct sxt_event_class *)a)->id, ((const struct sxt_event_class *)b)->id);
}

static int compare_streams(const void *a, const void *b)
{
    return SXT_COMPARE(((const struct sxt_stream_draft *)a)->cls.id,
                       ((const struct sxt_stream_draft *)b)->cls.id);
}

static struct sxt_error *finish_stream(struct sxt_arena *arena, struct sxt_stream_draft *draft,
                                       struct sxt_stream_class *stream)
{
    SXT_SORT(&draft->events, compare_events);
    *stream = draft->cls;
    stream->event_count = draft->events.count;
    stream->events = SXT_TRY_ALLOC(
        sxt_arena_copy(arena, draft->events.items, stream->event_count * sizeof(*stream->events)));
    settle(stream->packet_context);
    settle(stream->event_header);
    settle(stream->common_context);
    for (size_t i = 0; i < stream->event_count; i++) {
        stream->events[i].stream = stream;
        settle(stream->events[i].specific_context);
        settle(stream->events[i].payload);
    }
    return NULL;
}

struct sxt_error *sxt_builder_finish(struct sxt_builder *builder, struct sxt_trace_class **ret)
{
    struct sxt_trace_class *trace = builder->trace;
    if (!builder->streams.count)
        return sxt_fail(SXT_E_CORRUPT, "the metadata declares no stream class");
    trace->env_count = builder->env.count;
    trace->env = SXT_TRY_ALLOC(
        sxt_arena_copy(&trace->arena, builder->env.items, trace->env_count * sizeof(*trace->env)));
    trace->stream_count = builder->streams.count;
    trace->streams = SXT_TRY_NEW_ARRAY(&trace->arena, struct sxt_stream_class, trace->stream_count);

    settle(trace->packet_header);
    SXT_SORT(&builder->streams, compare_streams);
    for (size_t i = 0; i < trace->stream_count; i++)
        SXT_TRY(finish_stream(&trace->arena, &builder->streams.items[i], &trace->streams[i]));
    SXT_TRY(sxt_compile_plans(trace));
    *ret = SXT_TAKE(builder->trace);
    return NULL;
}
