#include "ctf/plan.h"

// Keeps sums of sizes far from overflow. Anything larger is left to the walk, which finds it too long.
#define LARGEST_FIXED (UINT64_C(1) << 31)

// A common context with more steps is walked as one field, or every class would repeat them all.
enum { MOST_SHARED_STEPS = 8 };

static uint64_t fixed_struct_bits(const struct sxt_field_class *field)
{
    uint64_t bits = 0;
    SXT_EACH_OF(member, field->children, field->child_count) {
        if (member->fixed_bits == SXT_NOT_FIXED)
            return SXT_NOT_FIXED;
        bits = sxt_align_up(bits, member->alignment) + member->fixed_bits;
    }
    return bits;
}

static uint64_t fixed_array_bits(const struct sxt_field_class *field)
{
    const struct sxt_field_class *element = field->children;
    if (field->length == 0)
        return 0;
    // Empty elements must be counted against their limit, which only the walk does.
    if (element->fixed_bits == SXT_NOT_FIXED || element->fixed_bits == 0)
        return SXT_NOT_FIXED;
    return (field->length - 1) * sxt_align_up(element->fixed_bits, element->alignment) + element->fixed_bits;
}

static uint64_t fixed_bits_of(const struct sxt_field_class *field)
{
    if (field->kind == SXT_FIELD_STRUCT)
        return fixed_struct_bits(field);
    if (field->slot || field->kind > SXT_FIELD_ARRAY || field->extent != SXT_EXTENT_STATIC ||
        field->length > LARGEST_FIXED)
        return SXT_NOT_FIXED;
    if (field->kind == SXT_FIELD_ARRAY)
        return fixed_array_bits(field);
    return sxt_field_is_number(field) ? field->length : 8 * field->length;
}

static void measure(struct sxt_field_class *field)
{
    if (!field)
        return;
    for (uint32_t i = 0; i < field->child_count; i++)
        measure(&field->children[i]);
    uint64_t bits = fixed_bits_of(field);
    field->fixed_bits = bits <= LARGEST_FIXED ? bits : SXT_NOT_FIXED;
}

static void mark_slots(const struct sxt_field_class *field, bool *filled)
{
    if (!field)
        return;
    filled[field->slot] = true;
    for (uint32_t i = 0; i < field->child_count; i++)
        mark_slots(&field->children[i], filled);
}

// Whether the tree reads a slot of the packet, or one that the event header fills.
static bool reads_outer_slot(const struct sxt_field_class *field, const bool *header_slots)
{
    if (!field)
        return false;
    if (field->source && (field->source < SXT_FIRST_STREAM_SLOT || header_slots[field->source]))
        return true;
    return SXT_ANY(i, field->child_count, reads_outer_slot(&field->children[i], header_slots));
}

struct planner {
    SXT_ARRAY(struct sxt_step) steps;
    struct sxt_step open;                 // Its run starts at a multiple of its alignment.
    const struct sxt_field_class *target; // Where to stop, or NULL.
    bool arrived;
};

static struct sxt_error *close_step(struct planner *planner, const struct sxt_field_class *field)
{
    planner->open.field = field;
    SXT_TRY(SXT_PUSH(&planner->steps, planner->open));
    bool ends_on_byte = field && (field->kind == SXT_FIELD_STRING || field->kind == SXT_FIELD_BLOB);
    planner->open = (struct sxt_step){.alignment = ends_on_byte ? 8 : 1};
    return NULL;
}

// Padding is constant, and joins the run, when the run's start is at least as strictly aligned.
static struct sxt_error *plan_alignment(struct planner *planner, uint64_t alignment)
{
    if (alignment <= planner->open.alignment) {
        planner->open.bits = sxt_align_up(planner->open.bits, alignment);
        return NULL;
    }
    if (planner->open.bits)
        SXT_TRY(close_step(planner, NULL));
    planner->open.alignment = alignment;
    return NULL;
}

static struct sxt_error *plan_field(struct planner *planner, const struct sxt_field_class *field)
{
    if (!field || planner->arrived)
        return NULL;
    SXT_TRY(plan_alignment(planner, field->alignment));
    if (field == planner->target) {
        planner->arrived = true;
        return NULL;
    }
    if (field->kind == SXT_FIELD_STRUCT) {
        for (uint32_t i = 0; i < field->child_count && !planner->arrived; i++)
            SXT_TRY(plan_field(planner, &field->children[i]));
        return NULL;
    }
    if (field->fixed_bits == SXT_NOT_FIXED)
        return close_step(planner, field);
    planner->open.bits += field->fixed_bits;
    return NULL;
}

static bool is_bytes_then_string(const struct sxt_step *step)
{
    const struct sxt_field_class *field = step->field;
    return step->alignment <= 8 && step->bits % 8 == 0 &&
           (!field || (field->kind == SXT_FIELD_STRING && field->extent == SXT_EXTENT_TERMINATED &&
                       field->encoding == SXT_UTF8));
}

static struct sxt_error *finish(struct planner *planner, struct sxt_arena *arena, bool general,
                                const struct sxt_plan **ret)
{
    SXT_TRY(close_step(planner, NULL));
    size_t count = planner->steps.count, size = count * sizeof(struct sxt_step);
    struct sxt_plan *plan = SXT_TRY_ALLOC(sxt_arena_alloc(arena, 1, sizeof(*plan) + size));
    plan->general = general;
    plan->strings_only = true;
    for (size_t i = 0; i < count; i++)
        plan->strings_only &= is_bytes_then_string(&planner->steps.items[i]);
    plan->step_count = (uint32_t)count;
    memcpy(plan->steps, planner->steps.items, size);
    planner->steps.count = 0;
    planner->open = (struct sxt_step){.alignment = 1};
    *ret = plan;
    return NULL;
}

static struct sxt_error *plan_after_common_context(struct planner *planner, const struct sxt_event_class *cls)
{
    const struct sxt_plan *common = cls->stream->plan->common;
    if (common->step_count > MOST_SHARED_STEPS) {
        SXT_TRY(close_step(planner, cls->stream->common_context));
    } else {
        for (uint32_t i = 0; i + 1 < common->step_count; i++)
            SXT_TRY(SXT_PUSH(&planner->steps, common->steps[i]));
        planner->open = common->steps[common->step_count - 1];
    }
    SXT_TRY(plan_field(planner, cls->specific_context));
    return plan_field(planner, cls->payload);
}

struct sxt_error *sxt_plan_to_field(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                    enum sxt_scope scope, const struct sxt_field_class *target,
                                    const struct sxt_plan **ret)
{
    SXT_AUTO_FREE struct planner planner = {.open.alignment = 1, .target = target};
    if (scope == SXT_COMMON_CONTEXT)
        SXT_TRY(plan_field(&planner, cls->stream->common_context));
    else
        SXT_TRY(plan_after_common_context(&planner, cls));
    return finish(&planner, arena, cls->plan->general, ret);
}

static struct sxt_class_entry entry_for(const struct sxt_event_class *cls)
{
    const struct sxt_step *first = cls->plan->steps;
    if (cls->plan->general)
        return (struct sxt_class_entry){.bits = SXT_BODY_VARIES};
    if (cls->plan->step_count > 1 || first->bits > LARGEST_FIXED)
        return (struct sxt_class_entry){cls, 0, SXT_BODY_VARIES};
    return (struct sxt_class_entry){cls, (uint32_t)first->alignment - 1, (uint32_t)first->bits};
}

static struct sxt_error *make_size_table(struct sxt_arena *arena, struct sxt_stream_plan *plan)
{
    uint16_t *bytes = SXT_NEW_ARRAY(arena, uint16_t, plan->class_limit);
    for (size_t id = 0; bytes && id < plan->class_limit && id <= plan->usual.high; id++) {
        const struct sxt_class_entry *entry = &plan->classes[id];
        if (entry->padding < 8 && entry->bits % 8 == 0 && entry->bits <= UINT16_MAX)
            bytes[id] = (uint16_t)((plan->usual.bits + entry->bits) / 8);
    }
    plan->event_bytes = bytes;
    return bytes ? NULL : sxt_no_memory();
}

// Ids are nearly always small. Those far beyond the number of classes go down the general path.
static struct sxt_error *make_class_table(struct sxt_arena *arena, const struct sxt_stream_class *stream,
                                          struct sxt_stream_plan *plan)
{
    bool headers_name_class = plan->id.mask != 0;
    if (!headers_name_class && stream->event_count != 1)
        return NULL;
    size_t count = stream->event_count;
    uint64_t beyond = 8 * count + (stream->trace->stream_count <= 64 ? 4096 : 0);
    while (headers_name_class && count && stream->events[count - 1].id >= beyond)
        count--;
    if (!count)
        return NULL;
    plan->class_limit = headers_name_class ? stream->events[count - 1].id + 1 : 1;
    struct sxt_class_entry *table = SXT_TRY_NEW_ARRAY(arena, struct sxt_class_entry, plan->class_limit);
    for (size_t id = 0; id < plan->class_limit; id++)
        table[id].bits = SXT_BODY_VARIES;
    for (size_t i = 0; i < count; i++)
        table[headers_name_class ? stream->events[i].id : 0] = entry_for(&stream->events[i]);
    plan->classes = table;
    return plan->shape == SXT_HEADER_ANY ? NULL : make_size_table(arena, plan);
}

static const struct sxt_field_class *cpu_member(const struct sxt_field_class *context, const char *name)
{
    const struct sxt_field_class *member = sxt_child_find(context, name);
    return member && sxt_field_is_integer(member) ? member : NULL;
}

static struct sxt_error *compile_stream(struct sxt_arena *arena, struct sxt_stream_class *stream)
{
    struct sxt_stream_plan *plan = SXT_TRY_NEW(arena, struct sxt_stream_plan);
    stream->plan = plan;
    measure(stream->packet_context);
    measure(stream->event_header);
    measure(stream->common_context);
    plan->packet_cpu = cpu_member(stream->packet_context, "cpu_id");
    plan->event_cpu = cpu_member(stream->common_context, "cpu_id");
    if (!plan->event_cpu)
        plan->event_cpu = cpu_member(stream->event_header, "cpu_id");
    sxt_plan_header(stream->event_header, plan);

    bool header_slots[SXT_SLOT_COUNT] = {0};
    mark_slots(stream->event_header, header_slots);
    SXT_AUTO_FREE struct planner planner = {.open.alignment = 1};
    SXT_TRY(plan_field(&planner, stream->common_context));
    SXT_TRY(finish(&planner, arena, reads_outer_slot(stream->common_context, header_slots), &plan->common));

    SXT_EACH_OF(cls, stream->events, stream->event_count) {
        measure(cls->specific_context);
        measure(cls->payload);
        plan->perf_cpu |= !plan->packet_cpu && cpu_member(cls->payload, "perf_cpu");
        bool general = plan->common->general || reads_outer_slot(cls->specific_context, header_slots) ||
                       reads_outer_slot(cls->payload, header_slots);
        SXT_TRY(plan_after_common_context(&planner, cls));
        SXT_TRY(finish(&planner, arena, general, &cls->plan));
    }
    return plan->fast ? make_class_table(arena, stream, plan) : NULL;
}

struct sxt_error *sxt_compile_plans(struct sxt_trace_class *trace)
{
    measure(trace->packet_header);
    for (size_t i = 0; i < trace->stream_count; i++)
        SXT_TRY(compile_stream(&trace->arena, &trace->streams[i]));
    return NULL;
}
