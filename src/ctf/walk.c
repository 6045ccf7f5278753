#include "ctf/walk.h"

#include <math.h>

#include "base/escape.h"
#include "ctf/plan.h"

void sxt_walk_fail(struct sxt_walk *walk, enum sxt_fault fault, const struct sxt_field_class *field)
{
    if (!walk->fault) {
        walk->fault = fault;
        walk->culprit = field;
        walk->reached = walk->at;
    }
    walk->at = walk->end;
}

static void start_in_packet(struct sxt_walk *walk, const struct sxt_packet *packet, enum sxt_scope scope)
{
    sxt_walk_over(walk, packet->head, 0, packet->head_bits);
    sxt_walk_inherit(walk, packet);
    if (scope == SXT_PACKET_CONTEXT)
        walk->at = packet->context_bit;
}

void sxt_walk_start(struct sxt_walk *walk, const struct sxt_event *event, enum sxt_scope scope)
{
    if (scope < SXT_EVENT_HEADER) {
        start_in_packet(walk, event->packet, scope);
        return;
    }
    const struct sxt_event_class *cls = event->cls;
    sxt_walk_over(walk, event->data, event->start & ~UINT64_C(7), event->end);
    sxt_walk_forget(walk, cls);
    enum sxt_scope from = SXT_COMMON_CONTEXT;
    walk->at = event->body;
    if (scope == SXT_EVENT_HEADER || cls->plan->general) {
        sxt_walk_inherit(walk, event->packet);
        from = SXT_EVENT_HEADER;
        walk->at = event->start % 8;
    }
    for (; from < scope; from++)
        sxt_walk_skip(walk, sxt_scope_root(cls, from));
}

void sxt_plan_run(const struct sxt_plan *plan, struct sxt_walk *walk)
{
    for (const struct sxt_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        uint64_t at = sxt_align_up(walk->origin + walk->at, step->alignment) - walk->origin + step->bits;
        if (SXT_UNLIKELY(at > walk->end)) {
            sxt_walk_fail(walk, SXT_FAULT_PAST_END, step->field);
            return;
        }
        walk->at = at;
        if (step->field)
            sxt_walk_skip(walk, step->field);
    }
}

// Bit `index` of the value, counted from its lowest.
static bool bit_of(const uint8_t *data, uint64_t at, const struct sxt_field_class *field, uint64_t index)
{
    bool highest_first = field->big_endian != field->reversed;
    at += highest_first ? field->length - 1 - index : index;
    return (data[at / 8] >> (field->big_endian ? 7 - at % 8 : at % 8)) & 1;
}

uint64_t sxt_load_bit_slice(const uint8_t *data, uint64_t at, const struct sxt_field_class *field,
                            uint64_t lowest, unsigned count)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < count; i++)
        value |= (uint64_t)bit_of(data, at, field, lowest + i) << i;
    return value;
}

uint64_t sxt_load_odd_bits(const uint8_t *data, uint64_t at, const struct sxt_field_class *field)
{
    return sxt_load_bit_slice(data, at, field, 0, (unsigned)SXT_MIN(field->length, UINT64_C(64)));
}

static uint64_t walk_leb128(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    bool is_signed = field->kind == SXT_FIELD_SIGNED;
    sxt_u128 value = 0;
    // Encoders may pad a number, so more than ten bytes are not yet too many.
    for (unsigned bits = 7; bits <= 126; bits += 7) {
        uint64_t at = sxt_walk_take(walk, field, 8);
        if (walk->fault)
            return 0;
        uint8_t byte = walk->data[at / 8];
        value |= (sxt_u128)(byte & 0x7f) << (bits - 7);
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40))
            value |= ~(sxt_u128)0 << bits;
        if (is_signed ? (sxt_i128)value == (int64_t)value : value == (uint64_t)value)
            return (uint64_t)value;
        break;
    }
    sxt_walk_fail(walk, SXT_FAULT_WIDE_NUMBER, field);
    return 0;
}

static uint64_t walk_fixed_bits(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    uint64_t at = sxt_walk_take(walk, field, field->length);
    if (walk->fault)
        return 0;
    if (field->length <= 64)
        return sxt_load_number(walk->data, at, field);
    for (uint64_t i = 64; field->kind == SXT_FIELD_BOOL && i < field->length; i++) {
        if (bit_of(walk->data, at, field, i))
            return 1;
    }
    return sxt_load_odd_bits(walk->data, at, field);
}

uint64_t sxt_walk_unusual_integer(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    uint64_t value =
        field->extent == SXT_EXTENT_STATIC ? walk_fixed_bits(walk, field) : walk_leb128(walk, field);
    if (field->kind == SXT_FIELD_BOOL)
        value = value != 0;
    walk->slots[field->slot] = value;
    return value;
}

// Any IEEE 754 binary format, to a double's precision and range.
static double load_any_float(const uint8_t *data, uint64_t at, const struct sxt_field_class *field)
{
    unsigned exponent_bits = field->length == 16 ? 5 : (unsigned)lround(4 * log2((double)field->length)) - 13;
    exponent_bits = SXT_MIN(exponent_bits, 62U);
    uint64_t fraction_bits = field->length - 1 - exponent_bits;
    unsigned kept = (unsigned)SXT_MIN(fraction_bits, UINT64_C(63));
    uint64_t fraction = sxt_load_bit_slice(data, at, field, fraction_bits - kept, kept);
    uint64_t exponent = sxt_load_bit_slice(data, at, field, fraction_bits, exponent_bits);
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent != sxt_low_mask(exponent_bits)) {
        int64_t power = (int64_t)SXT_MAX(exponent, UINT64_C(1)) - (int64_t)(sxt_low_mask(exponent_bits) / 2);
        power = SXT_MAX(-4000, SXT_MIN(power, 4000));
        magnitude = ldexp((double)(fraction | (uint64_t)(exponent != 0) << kept), (int)power - (int)kept);
    }
    return bit_of(data, at, field, field->length - 1) ? -magnitude : magnitude;
}

double sxt_walk_float(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    uint64_t at = sxt_walk_take(walk, field, field->length);
    if (walk->fault)
        return 0;
    if (field->length == 32) {
        union {
            uint32_t bits;
            float value;
        } single = {(uint32_t)sxt_load_number(walk->data, at, field)};
        return single.value;
    }
    if (field->length == 64) {
        union {
            uint64_t bits;
            double value;
        } twice = {sxt_load_number(walk->data, at, field)};
        return twice.value;
    }
    return load_any_float(walk->data, at, field);
}

static size_t unit_size(const struct sxt_field_class *field)
{
    if (field->encoding == SXT_UTF8)
        return 1;
    return field->encoding <= SXT_UTF16_BE ? 2 : 4;
}

static uint32_t load_unit(const char *bytes, const struct sxt_field_class *field)
{
    switch (field->encoding) {
    case SXT_UTF16_LE:
        return sxt_load_le16(bytes);
    case SXT_UTF16_BE:
        return sxt_load_be16(bytes);
    case SXT_UTF32_LE:
        return sxt_load_le32(bytes);
    default:
        return sxt_load_be32(bytes);
    }
}

// The bytes before the first zero unit, or all of them.
static size_t text_length(struct sxt_str bytes, const struct sxt_field_class *field)
{
    size_t unit = unit_size(field);
    if (SXT_LIKELY(unit == 1))
        return strnlen(bytes.data, bytes.length);
    for (size_t at = 0; at + unit <= bytes.length; at += unit) {
        if (!load_unit(bytes.data + at, field))
            return at;
    }
    return bytes.length;
}

static uint64_t length_of(const struct sxt_walk *walk, const struct sxt_field_class *field)
{
    return field->extent == SXT_EXTENT_DYNAMIC ? walk->slots[field->source] : field->length;
}

struct sxt_str sxt_walk_bytes(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    uint64_t at = sxt_walk_take(walk, field, 0);
    struct sxt_str rest = {(const char *)walk->data + at / 8, (walk->end - at) / 8};
    bool terminated = field->extent == SXT_EXTENT_TERMINATED;
    uint64_t length = terminated ? text_length(rest, field) : length_of(walk, field);
    uint64_t taken = length + (terminated ? unit_size(field) : 0);
    if (SXT_UNLIKELY(taken > rest.length)) {
        walk->at = terminated ? walk->end : at;
        sxt_walk_fail(walk, SXT_FAULT_PAST_END, field);
        return (struct sxt_str){"", 0};
    }
    walk->at = at + 8 * taken;
    return (struct sxt_str){rest.data, length};
}

static struct sxt_str to_utf8(struct sxt_str bytes, const struct sxt_field_class *field,
                              struct sxt_arena *scratch)
{
    char *text = scratch ? sxt_arena_alloc(scratch, bytes.length + 2, 2) : NULL, *out = text;
    if (!text)
        return (struct sxt_str){"", 0};
    size_t unit = unit_size(field), at = 0;
    for (; at + unit <= bytes.length; at += unit) {
        uint32_t code = load_unit(bytes.data + at, field);
        bool starts_pair = unit == 2 && (code & 0xfc00) == 0xd800 && at + 4 <= bytes.length;
        uint32_t second = starts_pair ? load_unit(bytes.data + at + 2, field) : 0;
        if ((second & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10) + (second & 0x3ff);
            at += 2;
        }
        out = sxt_utf8_encode(out, code);
    }
    if (at < bytes.length)
        out = sxt_utf8_encode(out, UINT32_MAX); // A partial unit shows as the replacement character.
    return (struct sxt_str){text, (size_t)(out - text)};
}

struct sxt_str sxt_walk_text(struct sxt_walk *walk, const struct sxt_field_class *field,
                             struct sxt_arena *scratch)
{
    struct sxt_str bytes = sxt_walk_bytes(walk, field);
    if (field->extent != SXT_EXTENT_TERMINATED)
        bytes.length = text_length(bytes, field);
    return SXT_LIKELY(field->encoding == SXT_UTF8) ? bytes : to_utf8(bytes, field, scratch);
}

uint64_t sxt_walk_array(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    sxt_walk_take(walk, field, 0);
    return walk->fault ? 0 : length_of(walk, field);
}

const struct sxt_field_class *sxt_walk_choice(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    if (walk->fault)
        return NULL;
    for (uint32_t i = 0; i < field->child_count; i++) {
        if (sxt_ranges_hold(field->children[i].chosen_by, walk->slots[field->source], field->signed_source))
            return &field->children[i];
    }
    if (field->kind == SXT_FIELD_VARIANT)
        sxt_walk_fail(walk, SXT_FAULT_NO_OPTION, field);
    return NULL;
}

// Leaves out the elements of arrays, which are counted as they are walked.
static uint64_t count_fields(const struct sxt_field_class *field)
{
    uint64_t count = 1;
    for (uint32_t i = 0; field->kind != SXT_FIELD_ARRAY && i < field->child_count; i++)
        count += count_fields(&field->children[i]);
    return count;
}

void sxt_walk_skip_elements(struct sxt_walk *walk, const struct sxt_field_class *array, uint64_t count)
{
    const struct sxt_field_class *element = array->children;
    if (count && element->fixed_bits != SXT_NOT_FIXED && element->fixed_bits) {
        uint64_t stride = sxt_align_up(element->fixed_bits, element->alignment);
        sxt_u128 bits = (sxt_u128)(count - 1) * stride + element->fixed_bits;
        sxt_walk_take(walk, array, (uint64_t)SXT_MIN(bits, (sxt_u128)UINT64_MAX));
        return;
    }
    for (; count && !walk->fault; count--) {
        uint64_t before = walk->at;
        uint32_t empty_before = walk->empty_elements;
        sxt_walk_skip(walk, element);
        if (walk->at != before)
            continue;
        // Nothing was read, so every later element is just as empty.
        uint64_t each = walk->empty_elements - empty_before + count_fields(element);
        sxt_u128 empty = empty_before + (sxt_u128)count * each;
        if (empty > SXT_MAX_EMPTY_ELEMENTS)
            sxt_walk_fail(walk, SXT_FAULT_TOO_MANY, array);
        else
            walk->empty_elements = (uint32_t)empty;
        return;
    }
}

void sxt_walk_skip(struct sxt_walk *walk, const struct sxt_field_class *field)
{
    if (!field)
        return;
    if (field->fixed_bits != SXT_NOT_FIXED) {
        sxt_walk_take(walk, field, field->fixed_bits);
        return;
    }
    switch ((enum sxt_field_kind)field->kind) {
    case SXT_FIELD_UNSIGNED:
    case SXT_FIELD_SIGNED:
    case SXT_FIELD_BOOL:
    case SXT_FIELD_BITS:
    case SXT_FIELD_FLOAT:
        sxt_walk_integer(walk, field);
        break;
    case SXT_FIELD_STRING:
    case SXT_FIELD_BLOB:
        sxt_walk_bytes(walk, field);
        break;
    case SXT_FIELD_STRUCT:
        sxt_walk_struct(walk, field);
        for (uint32_t i = 0; i < field->child_count; i++)
            sxt_walk_skip(walk, &field->children[i]);
        break;
    case SXT_FIELD_ARRAY:
        sxt_walk_skip_elements(walk, field, sxt_walk_array(walk, field));
        break;
    case SXT_FIELD_OPTIONAL:
    case SXT_FIELD_VARIANT:
        sxt_walk_skip(walk, sxt_walk_choice(walk, field));
        break;
    }
}

void sxt_walk_to_member(struct sxt_walk *walk, const struct sxt_field_class *parent,
                        const struct sxt_field_class *member)
{
    sxt_walk_struct(walk, parent);
    for (const struct sxt_field_class *earlier = parent->children; earlier < member; earlier++)
        sxt_walk_skip(walk, earlier);
}

int32_t sxt_walk_cpu(struct sxt_walk *walk, const struct sxt_field_class *context,
                     const struct sxt_field_class *member)
{
    sxt_walk_to_member(walk, context, member);
    uint64_t cpu = sxt_walk_integer(walk, member);
    return cpu <= INT32_MAX ? (int32_t)cpu : SXT_NO_CPU;
}

static int32_t perf_cpu(const struct sxt_event *event)
{
    const struct sxt_field_class *member = sxt_child_find(event->cls->payload, "perf_cpu");
    if (!member || !sxt_field_is_integer(member))
        return SXT_NO_CPU;
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, SXT_PAYLOAD);
    return sxt_walk_cpu(&walk, event->cls->payload, member);
}

int32_t sxt_event_context_cpu(const struct sxt_event *event)
{
    const struct sxt_stream_class *stream = event->cls->stream;
    if (!stream->plan->event_cpu)
        return stream->plan->perf_cpu ? perf_cpu(event) : SXT_NO_CPU;
    struct sxt_walk walk;
    const struct sxt_field_class *context = stream->common_context, *member = stream->plan->event_cpu;
    bool in_context =
        context && (uintptr_t)member - (uintptr_t)context->children < context->child_count * sizeof(*member);
    sxt_walk_start(&walk, event, in_context ? SXT_COMMON_CONTEXT : SXT_EVENT_HEADER);
    return sxt_walk_cpu(&walk, in_context ? context : stream->event_header, member);
}
