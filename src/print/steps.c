#include "print/steps.h"

#include "base/digits.h"
#include "print/scalar.h"

void sxt_script_builder_deinit(struct sxt_script_builder *builder)
{
    sxt_text_deinit(&builder->literal);
    free(builder->steps.items);
}

// Gives the step the literal and the alignment that have gathered.
static struct sxt_error *add_step(struct sxt_script_builder *builder, struct sxt_print_step step)
{
    SXT_TRY(sxt_text_error(&builder->literal));
    struct sxt_str rest = {sxt_text_string(&builder->literal), builder->literal.length};
    for (; rest.length > SXT_LITERAL_CHUNK;
         rest.data += SXT_LITERAL_CHUNK, rest.length -= SXT_LITERAL_CHUNK) {
        struct sxt_print_step chunk = {.op = SXT_PRINT_LITERAL, .literal_length = SXT_LITERAL_CHUNK};
        memcpy(chunk.literal, rest.data, SXT_LITERAL_CHUNK);
        SXT_TRY(SXT_PUSH(&builder->steps, chunk));
    }
    memcpy(step.literal, rest.data, rest.length);
    step.literal_length = (uint8_t)rest.length;
    step.alignment_mask = builder->alignment_mask;
    step.notation = builder->notation;
    builder->script.room += builder->literal.length + SXT_LITERAL_CHUNK + SXT_DIGITS_ROOM;
    builder->script.walks |= step.op == SXT_PRINT_GENERAL || step.op == SXT_PRINT_SKIP;
    builder->literal.length = 0;
    builder->alignment_mask = 0;
    return SXT_PUSH(&builder->steps, step);
}

void sxt_script_enter(struct sxt_script_builder *builder, const struct sxt_field_class *structure)
{
    builder->alignment_mask |= structure->alignment - 1;
}

static struct sxt_error *add_struct(struct sxt_script_builder *builder, const struct sxt_field_class *field)
{
    sxt_text_char(&builder->literal, '{');
    for (uint32_t i = 0, shown = 0; i < field->child_count; i++) {
        const struct sxt_field_class *member = &field->children[i];
        if (!member->hidden)
            sxt_write_member_name(builder->notation, "", member->name, shown++ == 0, &builder->literal);
        SXT_TRY(sxt_script_add(builder, member));
    }
    sxt_write_closing(builder->notation, '}', &builder->literal);
    return NULL;
}

static enum sxt_print_op integer_op(const struct sxt_field_class *field, bool text)
{
    bool usual = field->extent == SXT_EXTENT_STATIC && field->alignment >= 8 && !field->big_endian &&
                 !field->reversed && !field->slot;
    if (!usual || (text && field->mapping_count))
        return SXT_PRINT_GENERAL;
    if (!text || field->base == 10)
        return SXT_PRINT_DECIMAL;
    return field->base == 16 && field->length % 4 == 0 ? SXT_PRINT_HEX : SXT_PRINT_GENERAL;
}

static bool is_short_decimals(const struct sxt_field_class *array, bool text)
{
    const struct sxt_field_class *element = array->children;
    return array->extent == SXT_EXTENT_STATIC && array->length && array->length <= SXT_SHORT_ARRAY &&
           sxt_field_is_integer(element) && element->length % element->alignment == 0 &&
           integer_op(element, text) == SXT_PRINT_DECIMAL;
}

static enum sxt_print_op op_for(const struct sxt_field_class *field, struct sxt_notation notation)
{
    if (field->hidden)
        return SXT_PRINT_SKIP;
    if (sxt_field_is_integer(field))
        return integer_op(field, notation.format == SXT_FORMAT_TEXT);
    if (field->kind == SXT_FIELD_ARRAY && is_short_decimals(field, notation.format == SXT_FORMAT_TEXT))
        return SXT_PRINT_DECIMALS;
    if (field->kind != SXT_FIELD_STRING || field->encoding != SXT_UTF8)
        return SXT_PRINT_GENERAL;
    if (field->extent == SXT_EXTENT_TERMINATED)
        return SXT_PRINT_TERMINATED;
    bool is_short = field->extent == SXT_EXTENT_STATIC && field->length <= SXT_SHORT_STRING;
    return is_short && !notation.raw_text ? SXT_PRINT_STATIC_TEXT : SXT_PRINT_GENERAL;
}

struct sxt_error *sxt_script_add(struct sxt_script_builder *builder, const struct sxt_field_class *field)
{
    sxt_script_enter(builder, field);
    if (field->kind == SXT_FIELD_STRUCT && !field->hidden)
        return add_struct(builder, field);
    struct sxt_print_step step = {.field = field};
    step.op = (uint8_t)op_for(field, builder->notation);
    if (step.op == SXT_PRINT_DECIMALS) {
        builder->script.room += (field->length + 1) * SXT_DIGITS_ROOM;
        field = field->children;
    }
    if (step.op <= SXT_PRINT_DECIMALS) {
        step.bits = (uint32_t)field->length;
        step.mask = sxt_low_mask((unsigned)field->length);
        step.sign = field->kind == SXT_FIELD_SIGNED ? UINT64_C(1) << (field->length - 1) : 0;
        if (step.op == SXT_PRINT_DECIMAL && step.bits % 8 == 0 && builder->alignment_mask < 8)
            step.op = SXT_PRINT_PACKED;
    } else if (step.op <= SXT_PRINT_STATIC_TEXT) {
        step.bits = step.op == SXT_PRINT_STATIC_TEXT ? 8 * (uint32_t)field->length : 0;
        builder->script.room += SXT_SHORT_STRING;
    }
    return add_step(builder, step);
}

struct sxt_error *sxt_script_finish(struct sxt_script_builder *builder, struct sxt_arena *arena,
                                    struct sxt_script *ret)
{
    builder->script.idle = !builder->steps.count && !builder->literal.length && !builder->alignment_mask;
    SXT_TRY(add_step(builder, (struct sxt_print_step){.op = SXT_PRINT_END}));
    *ret = builder->script;
    ret->steps = sxt_arena_copy(arena, builder->steps.items, builder->steps.count * sizeof(*ret->steps));
    return ret->steps ? NULL : sxt_no_memory();
}

// Writes a string that ends at a zero or after `most` bytes. Gives NULL if it is not all plain.
SXT_ALWAYS_INLINE char *put_plain_string(const struct sxt_print_step *step, const uint8_t *string,
                                         size_t most, char *out, size_t *ret_length)
{
    size_t quotes = 1 + (step->notation.format == SXT_FORMAT_CSV), length = 0, plain;
    out[0] = out[1] = '"';
    out += quotes;
    do {
        plain = sxt_copy_plain(out + length, string + length);
        length += plain;
    } while (plain == SXT_PLAIN_CHUNK && length < most);
    if (length >= most)
        length = most;
    else if (string[length])
        return NULL;
    *ret_length = length;
    out[length] = out[length + 1] = '"';
    return out + length + quotes;
}

static char *run_general(const struct sxt_print_step *step, struct sxt_field_writer *writer, size_t room,
                         const char *out)
{
    struct sxt_text *text = &writer->output->text;
    sxt_text_commit(text, out);
    writer->moved = true;
    writer->notation = step->notation;
    if (step->op == SXT_PRINT_SKIP)
        sxt_walk_skip(&writer->walk, step->field);
    else
        sxt_write_field(writer, step->field);
    return sxt_text_reserve(text, room);
}

SXT_ALWAYS_INLINE char *put_decimal(const struct sxt_print_step *step, const uint8_t *bytes, char *out)
{
    uint64_t bits = sxt_load_le64(bytes) & step->mask;
    if (bits & step->sign) {
        *out++ = '-';
        bits = -bits & step->mask;
    }
    return sxt_put_u64(out, bits);
}

static char *put_decimals(const struct sxt_print_step *step, const uint8_t *bytes, char *out)
{
    const bool text = step->notation.format == SXT_FORMAT_TEXT, named = text && step->notation.names;
    char *start = out;
    for (uint32_t i = 0, count = (uint32_t)step->field->length; i < count; i++, bytes += step->bits / 8) {
        memcpy(out, ", [", 4);
        out = named ? mempcpy(sxt_put_below_1e8(out + 3, i), "] = ", 4) : out + 1 + text;
        out = put_decimal(step, bytes, out);
    }
    *start = '[';
    *out = ' ';
    return mempcpy(out + text, "]", 1);
}

SXT_ALWAYS_INLINE char *put_literal(const struct sxt_print_step *step, char *out)
{
    memcpy(out, step->literal, SXT_LITERAL_CHUNK);
    return out + step->literal_length;
}

// No bounds are checked: the reader has checked the whole event.
char *sxt_script_run(const struct sxt_script *script, struct sxt_field_writer *writer, size_t room, char *out)
{
    struct sxt_walk *walk = &writer->walk;
    const uint8_t *data = walk->data;
    const uint64_t origin = walk->origin;
    uint64_t at = origin + walk->at; // In the packet, from whose start alignment counts.
    for (const struct sxt_print_step *step = script->steps;; step++) {
        if (step->op == SXT_PRINT_PACKED) {
            const uint8_t *next = data + (at + 7 - origin) / 8;
            for (; step->op == SXT_PRINT_PACKED; step++) {
                out = put_decimal(step, next, put_literal(step, out));
                next += step->bits / 8;
            }
            at = origin + 8 * (uint64_t)(next - data);
        }
        out = put_literal(step, out);
        at = (at + step->alignment_mask) & ~step->alignment_mask;
        const uint8_t *bytes = data + (at - origin) / 8;

        size_t length;
        char *end;
        switch ((enum sxt_print_op)step->op) {
        case SXT_PRINT_PACKED:
        case SXT_PRINT_DECIMAL:
            at += step->bits;
            out = put_decimal(step, bytes, out);
            continue;
        case SXT_PRINT_HEX:
            at += step->bits;
            out = sxt_put_hex(mempcpy(out, "0x", 2), sxt_load_le64(bytes) & step->mask);
            continue;
        case SXT_PRINT_DECIMALS:
            at += step->bits * step->field->length;
            out = put_decimals(step, bytes, out);
            continue;
        case SXT_PRINT_TERMINATED:
            end = put_plain_string(step, bytes, SXT_SHORT_STRING, out, &length);
            if (!end || length == SXT_SHORT_STRING)
                break;
            at += 8 * (length + 1);
            out = end;
            continue;
        case SXT_PRINT_STATIC_TEXT:
            end = put_plain_string(step, bytes, step->bits / 8, out, &length);
            if (!end)
                break;
            at += step->bits;
            out = end;
            continue;
        case SXT_PRINT_LITERAL:
            continue;
        case SXT_PRINT_GENERAL:
        case SXT_PRINT_SKIP:
            break;
        case SXT_PRINT_END:
            walk->at = at - origin;
            return out;
        }
        walk->at = at - origin;
        out = run_general(step, writer, room, out);
        if (SXT_UNLIKELY(!out))
            return NULL;
        at = origin + walk->at;
    }
}
