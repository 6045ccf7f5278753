#include "print/scalar.h"

#include "base/array.h"
#include "base/digits.h"

enum { NUMBER_ROOM = 2 + 64 + SXT_DIGITS_ROOM, FLOAT_DIGITS = 6 };

static const char escape_letters[256] = {
    ['\a'] = 'a', ['\b'] = 'b', ['\033'] = 'e', ['\f'] = 'f',  ['\n'] = 'n', ['\r'] = 'r',
    ['\t'] = 't', ['\v'] = 'v', ['\\'] = '\\',  ['\''] = '\'', ['"'] = '"',  ['?'] = '?',
};

static char *put_escaped(char *out, uint8_t byte)
{
    if (escape_letters[byte]) {
        *out++ = '\\';
        *out++ = escape_letters[byte];
    } else if (byte < ' ' || byte == 0x7f) {
        out = sxt_put_hex_byte(mempcpy(out, "\\x", 2), byte);
    } else {
        *out++ = (char)byte;
    }
    return out;
}

void sxt_write_escaped(struct sxt_str string, struct sxt_text *out)
{
    char *at = sxt_text_reserve(out, 4 * string.length);
    if (!at)
        return;
    for (size_t i = 0; i < string.length;) {
        size_t plain = string.length - i >= SXT_PLAIN_CHUNK ? sxt_copy_plain(at, string.data + i) : 0;
        at += plain;
        i += plain;
        if (plain < SXT_PLAIN_CHUNK)
            at = put_escaped(at, (uint8_t)string.data[i++]);
    }
    sxt_text_commit(out, at);
}

// Exactly `count` digits of `digit_bits` bits each.
static char *put_digits(char *out, uint64_t value, unsigned digit_bits, unsigned count)
{
    while (count--)
        *out++ = (char)('0' + ((value >> (count * digit_bits)) & sxt_low_mask(digit_bits)));
    return out;
}

// A negative value fills the field's width, rounded up to whole digits.
static uint64_t cut_to_digits(uint64_t value, unsigned bits, unsigned digit_bits)
{
    return value & sxt_low_mask(SXT_MIN((bits + digit_bits - 1) / digit_bits * digit_bits, 64U));
}

static void write_integer(const struct sxt_field_class *field, uint64_t value, struct sxt_text *out)
{
    char *at = sxt_text_reserve(out, NUMBER_ROOM);
    if (!at)
        return;
    unsigned bits = field->extent == SXT_EXTENT_STATIC ? (unsigned)field->length : 64;
    if (field->base == 16 || field->kind == SXT_FIELD_BITS) {
        at = sxt_put_hex(mempcpy(at, "0x", 2), cut_to_digits(value, bits, 4));
    } else if (field->base == 8) {
        value = cut_to_digits(value, bits, 3);
        *at++ = '0';
        at = put_digits(at, value, 3, (unsigned)(66 - __builtin_clzll(value | 1)) / 3);
    } else if (field->base == 2) {
        at = put_digits(mempcpy(at, "0b", 2), value, 1, bits);
    } else {
        at = field->kind == SXT_FIELD_SIGNED ? sxt_put_i64(at, (int64_t)value) : sxt_put_u64(at, value);
    }
    sxt_text_commit(out, at);
}

static void write_label(const char *label, bool first, struct sxt_text *out)
{
    if (!first)
        sxt_text_add(out, ", ");
    sxt_text_char(out, '"');
    sxt_write_escaped(sxt_str(label), out);
    sxt_text_char(out, '"');
}

static void write_labels_as_declared(const struct sxt_field_class *field, uint64_t value,
                                     struct sxt_text *out)
{
    bool none = true;
    for (uint32_t i = 0; i < field->mapping_count; i++) {
        if (sxt_ranges_hold(field->mappings[i].ranges, value, field->kind == SXT_FIELD_SIGNED)) {
            write_label(field->mappings[i].label, none, out);
            none = false;
        }
    }
    if (none)
        sxt_text_add(out, "<unknown>");
}

// As babeltrace 2.1: in name order, and in braces if they are flags or there are several.
static void write_labels_by_name(const struct sxt_field_class *field, uint64_t value, struct sxt_text *out)
{
    SXT_AUTO_ARRAY(const char *) labels = {0};
    for (uint32_t i = 0; i < field->mapping_count && !out->failed; i++) {
        if (!sxt_mapping_holds(field, &field->mappings[i], value))
            continue;
        SXT_AUTO(sxt_error) struct sxt_error *err = SXT_PUSH(&labels, field->mappings[i].label);
        out->failed = err;
    }
    bool flags = field->kind == SXT_FIELD_BITS, braces = flags || labels.count > 1;
    if (!labels.count) {
        sxt_text_add(out, flags ? "" : "<unknown>");
        return;
    }
    SXT_SORT(&labels, sxt_compare_strings);
    if (braces)
        sxt_text_add(out, flags ? " { " : "{ ");
    for (size_t i = 0; i < labels.count; i++)
        write_label(labels.items[i], i == 0, out);
    if (braces)
        sxt_text_add(out, " }");
}

static void write_enumeration(const struct sxt_field_class *field, uint64_t value, bool ctf2,
                              struct sxt_text *out)
{
    sxt_text_add(out, "( ");
    if (ctf2)
        write_labels_by_name(field, value, out);
    else
        write_labels_as_declared(field, value, out);
    sxt_text_add(out, " : container = ");
    write_integer(field, value, out);
    sxt_text_add(out, " )");
}

// More than 64 bits, which babeltrace2 does not read.
static void write_wide_bits(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_text *out)
{
    uint64_t at = sxt_walk_take(walk, field, field->length);
    sxt_text_add(out, "0x");
    bool started = false;
    for (uint64_t digit = (field->length + 3) / 4; digit-- > 0 && !walk->fault;) {
        unsigned bits = (unsigned)SXT_MIN(field->length - 4 * digit, UINT64_C(4));
        uint64_t value = sxt_load_bit_slice(walk->data, at, field, 4 * digit, bits);
        started |= value || !digit;
        if (started)
            sxt_text_char(out, "0123456789ABCDEF"[value]);
    }
}

static void write_float(double value, struct sxt_text *out)
{
    char *at = sxt_text_reserve(out, SXT_DIGITS_ROOM);
    if (at)
        sxt_text_commit(out, sxt_put_rounded(at, value, FLOAT_DIGITS));
}

void sxt_write_number(struct sxt_walk *walk, const struct sxt_field_class *field, bool ctf2,
                      struct sxt_text *out)
{
    if (field->kind == SXT_FIELD_FLOAT) {
        write_float(sxt_walk_float(walk, field), out);
        return;
    }
    if (field->kind == SXT_FIELD_BITS && field->length > 64) {
        write_wide_bits(walk, field, out);
        return;
    }
    uint64_t value = sxt_walk_integer(walk, field);
    if (field->kind == SXT_FIELD_BOOL) {
        sxt_text_add(out, value ? "true" : "false");
    } else if (field->kind == SXT_FIELD_BITS) {
        write_integer(field, value, out);
        write_labels_by_name(field, value, out);
    } else if (field->mapping_count) {
        write_enumeration(field, value, ctf2, out);
    } else {
        write_integer(field, value, out);
    }
}
