#include "import/tracepoints/tracepoint.h"

#include "base/intern.h"
#include "import/tracepoints/byte_source.h"

struct sxt_tracepoint_field *sxt_tracepoint_field(const struct sxt_tracepoint *tracepoint, const char *name)
{
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        if (strcmp(tracepoint->fields[i].name, name) == 0)
            return &tracepoint->fields[i];
    }
    return NULL;
}

struct sxt_error *sxt_tracepoint_plan(struct sxt_arena *arena, struct sxt_tracepoint *tracepoint)
{
    struct sxt_copy_step *steps = SXT_TRY_NEW_ARRAY(arena, struct sxt_copy_step, tracepoint->field_count + 1),
                         *step = steps;
    tracepoint->least_size = SXT_COMMON_BYTES;
    tracepoint->fixed_bytes = tracepoint->varying_count = 0;
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        const struct sxt_tracepoint_field *field = &tracepoint->fields[i];
        uint32_t end = field->offset + (field->place == SXT_TO_END ? 0 : field->size);
        tracepoint->least_size = SXT_MAX(tracepoint->least_size, end);
        if (field->place != SXT_IN_PLACE) {
            tracepoint->varying_count++;
            step++->then = field;
            continue;
        }
        if (step->size && step->offset + step->size != field->offset)
            step++;
        if (!step->size)
            step->offset = field->offset;
        step->size += field->size;
        tracepoint->fixed_bytes += field->size;
    }
    tracepoint->steps = steps;
    tracepoint->step_count = (uint32_t)(step - steps) + (step->size != 0);
    return NULL;
}

bool sxt_tracepoint_bytes(const struct sxt_tracepoint *tracepoint, const struct sxt_tracepoint_field *field,
                          const uint8_t *record, size_t size, struct sxt_str *ret)
{
    size_t start = field->offset, length = field->place == SXT_TO_END ? size - start : field->size;
    if (field->place == SXT_DATA_LOC || field->place == SXT_REL_LOC) {
        uint64_t word = sxt_load_number(record + start, 4, tracepoint->big_endian);
        start = (word & 0xffff) + (field->place == SXT_REL_LOC ? start + 4 : 0);
        length = word >> 16;
        if (!length)
            start = 0;
        if (start + length > size)
            return false;
    }
    const char *bytes = (const char *)record + start;
    *ret = (struct sxt_str){bytes, field->is_text ? strnlen(bytes, length) : length};
    return true;
}

uint8_t *sxt_tracepoint_write(const struct sxt_tracepoint *tracepoint, const uint8_t *record, size_t size,
                              uint8_t *out)
{
    if (SXT_UNLIKELY(size < tracepoint->least_size))
        return NULL;
    for (const struct sxt_copy_step *step = tracepoint->steps, *end = step + tracepoint->step_count;
         step < end; step++) {
        out = mempcpy(out, record + step->offset, step->size);
        const struct sxt_tracepoint_field *field = step->then;
        struct sxt_str bytes;
        if (!field)
            continue;
        if (!sxt_tracepoint_bytes(tracepoint, field, record, size, &bytes))
            return NULL;
        if (field->is_text) {
            out = mempcpy(out, bytes.data, bytes.length);
            *out++ = '\0';
        } else {
            size_t count = bytes.length / field->element_size;
            sxt_store_le32(out, (uint32_t)count);
            out = mempcpy(out + 4, bytes.data, count * field->element_size);
        }
    }
    return out;
}

struct payload_draft {
    struct sxt_builder *builder;
    struct sxt_stream_draft *stream;
    struct sxt_event_class *event;
    struct sxt_interner names;
};

static void payload_draft_cleanup(struct payload_draft *draft)
{
    sxt_interner_deinit(&draft->names);
}

static struct sxt_error *add_member(struct payload_draft *draft, struct sxt_field_class member,
                                    struct sxt_field_class **ret)
{
    struct sxt_arena *arena = &draft->builder->trace->arena;
    member.name = SXT_TRY_ALLOC(sxt_arena_string(arena, member.name));
    while (sxt_interner_find(&draft->names, sxt_str(member.name)) != SXT_NONE)
        member.name = SXT_TRY_ALLOC(sxt_arena_printf(arena, "%s_", member.name));
    uint32_t index;
    SXT_TRY(sxt_intern(&draft->names, sxt_str(member.name), &index));
    struct sxt_field_class *payload = draft->event->payload;
    *ret = &payload->children[payload->child_count++];
    **ret = member;
    return NULL;
}

static struct sxt_error *declare_field(struct payload_draft *draft, const struct sxt_tracepoint_field *field,
                                       bool big_endian)
{
    struct sxt_builder *builder = draft->builder;
    bool fixed = field->place == SXT_IN_PLACE;
    struct sxt_field_class *added, member = {.name = field->name, .alignment = 8};
    struct sxt_field_class integer =
        SXT_CTF_INTEGER(field->name, field->is_signed ? SXT_FIELD_SIGNED : SXT_FIELD_UNSIGNED,
                        UINT64_C(8) * field->element_size, .base = field->is_address ? 16 : 10,
                        .big_endian = big_endian && field->element_size > 1);
    if (field->is_text) {
        member.kind = SXT_FIELD_STRING;
        member.extent = fixed ? SXT_EXTENT_STATIC : SXT_EXTENT_TERMINATED;
        member.length = fixed ? field->size : 0;
        return add_member(draft, member, &added);
    }
    if (!field->is_array)
        return add_member(draft, integer, &added);
    member.kind = SXT_FIELD_ARRAY;
    member.child_count = 1;
    SXT_TRY(sxt_builder_fields(builder, 1, 3, &member.children));
    integer.name = NULL;
    *member.children = integer;
    if (fixed) {
        member.length = field->size / field->element_size;
    } else {
        const char *name = SXT_TRY_ALLOC(sxt_arena_printf(&builder->trace->arena, "_%s_length", field->name));
        SXT_TRY(add_member(draft,
                           (struct sxt_field_class)SXT_CTF_INTEGER(name, SXT_FIELD_UNSIGNED, 32, .base = 10),
                           &added));
        SXT_TRY(
            sxt_builder_slot(builder, (struct sxt_owner){draft->stream, draft->event}, SXT_PAYLOAD, added));
        member.extent = SXT_EXTENT_DYNAMIC;
        member.source = added->slot;
    }
    return add_member(draft, member, &added);
}

struct sxt_error *sxt_tracepoint_declare(struct sxt_builder *builder, uint32_t id, const char *name,
                                         const struct sxt_tracepoint *tracepoint,
                                         const struct sxt_tracepoint_field *extras, size_t extra_count)
{
    SXT_TRY(sxt_ctf_declare_event(builder, id, name, NULL, 0));
    struct sxt_stream_draft *stream = &builder->streams.items[builder->streams.count - 1];
    SXT_AUTO(payload_draft)
    struct payload_draft draft = {
        .builder = builder, .stream = stream, .event = &stream->events.items[stream->events.count - 1]};
    size_t own = tracepoint ? tracepoint->field_count : 0;
    SXT_TRY(sxt_builder_fields(builder, 2 * (own + extra_count), 2, &draft.event->payload->children));
    for (size_t i = 0; i < own; i++)
        SXT_TRY(declare_field(&draft, &tracepoint->fields[i], tracepoint->big_endian));
    for (size_t i = 0; i < extra_count; i++)
        SXT_TRY(declare_field(&draft, &extras[i], false));
    return NULL;
}
