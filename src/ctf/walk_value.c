// Whole fields as values and as JSON.
#include "base/escape.h"
#include "ctf/walk.h"

static const char hex_digits[] = "0123456789abcdef";

static struct sxt_value blob_value(struct sxt_str bytes, struct sxt_arena *scratch)
{
    char *text = scratch ? sxt_arena_alloc(scratch, bytes.length, 2) : NULL;
    if (!text)
        return sxt_null();
    for (size_t i = 0; i < bytes.length; i++) {
        text[2 * i] = hex_digits[(uint8_t)bytes.data[i] >> 4];
        text[2 * i + 1] = hex_digits[bytes.data[i] & 15];
    }
    return sxt_bytes(text, 2 * bytes.length);
}

// More bits than a number holds are given as text: 0x and hexadecimal digits.
static struct sxt_value wide_bits_value(struct sxt_walk *walk, const struct sxt_field_class *field,
                                        struct sxt_arena *scratch)
{
    uint64_t at = sxt_walk_take(walk, field, field->length), digits = (field->length + 3) / 4;
    char *text = scratch && !walk->fault ? sxt_arena_alloc(scratch, digits + 2, 1) : NULL;
    if (!text)
        return sxt_null();
    text[0] = '0';
    text[1] = 'x';
    for (uint64_t i = 0; i < digits; i++) {
        unsigned count = (unsigned)SXT_MIN(field->length - 4 * i, UINT64_C(4));
        text[digits + 1 - i] = hex_digits[sxt_load_bit_slice(walk->data, at, field, 4 * i, count)];
    }
    return sxt_bytes(text, digits + 2);
}

static struct sxt_value scalar_value(struct sxt_walk *walk, const struct sxt_field_class *field,
                                     struct sxt_arena *scratch)
{
    switch (field->kind) {
    case SXT_FIELD_SIGNED:
        return sxt_int((int64_t)sxt_walk_integer(walk, field));
    case SXT_FIELD_BOOL:
        return sxt_bool(sxt_walk_integer(walk, field));
    case SXT_FIELD_FLOAT:
        return sxt_float(sxt_walk_float(walk, field));
    case SXT_FIELD_STRING: {
        struct sxt_str text = sxt_walk_text(walk, field, scratch);
        return scratch || field->encoding == SXT_UTF8 ? sxt_bytes(text.data, text.length) : sxt_null();
    }
    case SXT_FIELD_BLOB:
        return blob_value(sxt_walk_bytes(walk, field), scratch);
    default:
        if (field->kind == SXT_FIELD_BITS && field->length > 64)
            return wide_bits_value(walk, field, scratch);
        return sxt_uint(sxt_walk_integer(walk, field));
    }
}

static struct sxt_value compound_value(struct sxt_walk *walk, const struct sxt_field_class *field,
                                       struct sxt_arena *scratch)
{
    if (!scratch) {
        sxt_walk_skip(walk, field);
        return sxt_null();
    }
    SXT_AUTO(sxt_text) struct sxt_text json = {0};
    sxt_walk_json(walk, field, &json);
    const char *copy = json.failed ? NULL : sxt_arena_copy(scratch, json.data, json.length);
    return copy ? sxt_bytes(copy, json.length) : sxt_null();
}

const struct sxt_field_class *sxt_walk_value(struct sxt_walk *walk, const struct sxt_field_class *field,
                                             struct sxt_arena *scratch, struct sxt_value *ret)
{
    while (field && field->kind >= SXT_FIELD_OPTIONAL)
        field = sxt_walk_choice(walk, field);
    if (!field)
        *ret = sxt_null();
    else if (sxt_field_is_compound(field))
        *ret = compound_value(walk, field, scratch);
    else
        *ret = scalar_value(walk, field, scratch);
    return field;
}

static void member_json(struct sxt_walk *walk, const struct sxt_field_class *member, struct sxt_text *out)
{
    sxt_json_string(out, sxt_str(member->name));
    sxt_text_char(out, ':');
    sxt_walk_json(walk, member, out);
}

static void struct_json(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_text *out)
{
    sxt_walk_struct(walk, field);
    sxt_text_char(out, '{');
    for (uint32_t i = 0; i < field->child_count; i++) {
        if (i)
            sxt_text_char(out, ',');
        member_json(walk, &field->children[i], out);
    }
    sxt_text_char(out, '}');
}

static void array_json(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_text *out)
{
    sxt_text_char(out, '[');
    for (uint64_t i = 0, count = sxt_walk_array(walk, field); i < count && !walk->fault; i++) {
        if (i)
            sxt_text_char(out, ',');
        sxt_walk_json(walk, field->children, out);
    }
    sxt_text_char(out, ']');
}

static void choice_json(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_text *out)
{
    const struct sxt_field_class *chosen = sxt_walk_choice(walk, field);
    if (!chosen || !chosen->name) {
        sxt_walk_json(walk, chosen, out);
        return;
    }
    sxt_text_char(out, '{');
    member_json(walk, chosen, out);
    sxt_text_char(out, '}');
}

void sxt_walk_json(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_text *out)
{
    if (!field) {
        sxt_text_add(out, "null");
    } else if (field->kind == SXT_FIELD_STRUCT) {
        struct_json(walk, field, out);
    } else if (field->kind == SXT_FIELD_ARRAY) {
        array_json(walk, field, out);
    } else if (sxt_field_is_compound(field)) {
        choice_json(walk, field, out);
    } else {
        struct sxt_arena scratch = {0};
        struct sxt_value value = scalar_value(walk, field, &scratch);
        out->failed |= value.kind == SXT_NULL && !walk->fault;
        sxt_json_value(out, &value);
        if (scratch.blocks)
            sxt_arena_deinit(&scratch);
    }
}
