#include "print/field.h"

#include "base/digits.h"
#include "base/escape.h"
#include "print/scalar.h"

// Strings and blobs are written this many bytes at a time.
enum { PIECE = 16 << 10 };

static bool is_text(struct sxt_notation notation)
{
    return notation.format == SXT_FORMAT_TEXT;
}

// Makes the JSON that was written since `start` fit the format.
static void adapt_json(struct sxt_notation notation, size_t start, struct sxt_text *out)
{
    if (notation.format != SXT_FORMAT_CSV)
        return;
    size_t quotes = 0;
    for (size_t i = start; i < out->length; i++)
        quotes += out->data[i] == '"';
    char *from = sxt_text_reserve(out, quotes);
    if (!from)
        return;
    out->length += quotes;
    for (char *to = from + quotes; to > from;) {
        *--to = *--from;
        if (*from == '"')
            *--to = '"';
    }
}

// With no quotes around it.
static void write_characters(struct sxt_notation notation, struct sxt_str string, struct sxt_text *out)
{
    if (is_text(notation)) {
        sxt_write_escaped(string, out);
        return;
    }
    size_t start = out->length;
    sxt_json_characters(out, string);
    adapt_json(notation, start, out);
}

// What starts or ends a string.
static void write_quote(struct sxt_notation notation, struct sxt_text *out)
{
    sxt_text_char(out, '"');
    if (notation.format == SXT_FORMAT_CSV)
        sxt_text_char(out, '"');
}

static void write_separator(struct sxt_notation notation, bool first, struct sxt_text *out)
{
    if (!first)
        sxt_text_char(out, ',');
    if (is_text(notation))
        sxt_text_char(out, ' ');
}

void sxt_write_closing(struct sxt_notation notation, char bracket, struct sxt_text *out)
{
    write_separator(notation, true, out);
    sxt_text_char(out, bracket);
}

void sxt_write_member_name(struct sxt_notation notation, const char *prefix, const char *name, bool first,
                           struct sxt_text *out)
{
    write_separator(notation, first, out);
    if (!is_text(notation)) {
        write_quote(notation, out);
        sxt_text_add(out, prefix);
        write_characters(notation, sxt_str(name), out);
        write_quote(notation, out);
        sxt_text_char(out, ':');
    } else if (notation.names) {
        sxt_text_add(out, name);
        sxt_text_add(out, " = ");
    }
}

// A piece ends between characters.
static size_t piece_length(struct sxt_str string)
{
    if (string.length <= PIECE)
        return string.length;
    for (size_t length = PIECE; length > PIECE - 4; length--) {
        if ((string.data[length] & 0xc0) != 0x80)
            return length;
    }
    return PIECE;
}

static void write_string(struct sxt_field_writer *writer, const struct sxt_field_class *field)
{
    struct sxt_text *out = &writer->output->text;
    bool raw = writer->notation.raw_text && field->extent != SXT_EXTENT_TERMINATED;
    struct sxt_str rest =
        raw ? sxt_walk_bytes(&writer->walk, field) : sxt_walk_text(&writer->walk, field, &writer->scratch);
    write_quote(writer->notation, out);
    while (rest.length && !out->failed) {
        size_t length = piece_length(rest);
        write_characters(writer->notation, (struct sxt_str){rest.data, length}, out);
        rest = (struct sxt_str){rest.data + length, rest.length - length};
        sxt_ordered_output_spill(writer->output);
    }
    write_quote(writer->notation, out);
    sxt_arena_reset(&writer->scratch);
}

static void write_blob(struct sxt_field_writer *writer, const struct sxt_field_class *field)
{
    struct sxt_text *out = &writer->output->text;
    struct sxt_str bytes = sxt_walk_bytes(&writer->walk, field);
    bool text = is_text(writer->notation);
    if (text)
        sxt_text_char(out, '{');
    else
        write_quote(writer->notation, out);
    for (size_t i = 0; i < bytes.length && !out->failed; i++) {
        char digits[2];
        sxt_put_hex_byte(digits, (uint8_t)bytes.data[i]);
        write_separator(writer->notation, true, out);
        sxt_text_append(out, digits, sizeof(digits));
        sxt_ordered_output_spill(writer->output);
    }
    if (text)
        sxt_text_add(out, " }");
    else
        write_quote(writer->notation, out);
}

static void write_struct(struct sxt_field_writer *writer, const struct sxt_field_class *field)
{
    struct sxt_text *out = &writer->output->text;
    sxt_walk_struct(&writer->walk, field);
    sxt_text_char(out, '{');
    bool first = true;
    SXT_EACH_OF(member, field->children, field->child_count) {
        if (member->hidden) {
            sxt_walk_skip(&writer->walk, member);
            continue;
        }
        sxt_write_member_name(writer->notation, "", member->name, first, out);
        sxt_write_field(writer, member);
        first = false;
    }
    sxt_write_closing(writer->notation, '}', out);
}

static void write_index(uint64_t index, struct sxt_text *out)
{
    char *at = sxt_text_reserve(out, 2 * (size_t)SXT_DIGITS_ROOM);
    if (!at)
        return;
    *at++ = '[';
    sxt_text_commit(out, mempcpy(sxt_put_u64(at, index), "] = ", 4));
}

static void write_array(struct sxt_field_writer *writer, const struct sxt_field_class *field)
{
    struct sxt_text *out = &writer->output->text;
    uint64_t count = sxt_walk_array(&writer->walk, field);
    sxt_text_char(out, '[');
    for (uint64_t i = 0; i < count && !writer->walk.fault && !out->failed; i++) {
        write_separator(writer->notation, i == 0, out);
        if (is_text(writer->notation) && writer->notation.names)
            write_index(i, out);
        sxt_write_field(writer, field->children);
        sxt_ordered_output_spill(writer->output);
    }
    sxt_write_closing(writer->notation, ']', out);
}

static void write_choice(struct sxt_field_writer *writer, const struct sxt_field_class *field)
{
    struct sxt_text *out = &writer->output->text;
    const struct sxt_field_class *chosen = sxt_walk_choice(&writer->walk, field);
    bool text = is_text(writer->notation);
    if (!chosen) {
        sxt_text_add(out, text ? "<none>" : "null");
    } else if (!text && !chosen->name) {
        sxt_write_field(writer, chosen);
    } else {
        // Text never names the option.
        struct sxt_notation unnamed = {.format = writer->notation.format};
        sxt_text_char(out, '{');
        sxt_write_member_name(unnamed, "", chosen->name, true, out);
        sxt_write_field(writer, chosen);
        sxt_write_closing(unnamed, '}', out);
    }
}

static void write_number(struct sxt_field_writer *writer, const struct sxt_field_class *field)
{
    struct sxt_text *out = &writer->output->text;
    if (is_text(writer->notation)) {
        sxt_write_number(&writer->walk, field, writer->notation.ctf2, out);
        return;
    }
    size_t start = out->length;
    sxt_walk_json(&writer->walk, field, out);
    adapt_json(writer->notation, start, out);
}

void sxt_write_field(struct sxt_field_writer *writer, const struct sxt_field_class *field)
{
    if (sxt_field_is_number(field))
        write_number(writer, field);
    else if (field->kind == SXT_FIELD_STRING)
        write_string(writer, field);
    else if (field->kind == SXT_FIELD_BLOB)
        write_blob(writer, field);
    else if (field->kind == SXT_FIELD_STRUCT)
        write_struct(writer, field);
    else if (field->kind == SXT_FIELD_ARRAY)
        write_array(writer, field);
    else
        write_choice(writer, field);
}
