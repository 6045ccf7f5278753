// The CSV sink: a line of names, then a line for each row.
#include "table/csv.h"

#include "base/digits.h"
#include "base/escape.h"
#include "table/writer.h"

// Spreadsheets skip leading blanks before they look for a formula.
static bool looks_like_formula(struct sxt_str text)
{
    size_t at = 0;
    while (at < text.length && (text.data[at] == ' ' || text.data[at] == '\n'))
        at++;
    uint8_t first = at < text.length ? (uint8_t)text.data[at] : 0;
    return first && first <= '@' && strchr("=+-@\t\r", first);
}

// Some spreadsheets split at semicolons and tabs, and would find a formula after one.
static bool needs_quotes(struct sxt_str text)
{
    for (size_t i = 0; i < text.length; i++) {
        uint8_t c = (uint8_t)text.data[i];
        if (c <= ';' && (c == ',' || c == '"' || c == ';' || c < ' '))
            return true;
    }
    return !text.length;
}

// A word at a time, up to each quote. It may leave a word of junk after the end.
static char *put_doubling_quotes(char *at, struct sxt_str text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101), low = 0x7f * ones;
    size_t i = 0;
    for (; i + 16 <= text.length; i += 8) {
        uint64_t word = sxt_load_le64(text.data + i), others = word ^ ('"' * ones);
        sxt_store_le64(at, word);
        for (uint64_t quotes = ~(((others & low) + low) | others | low); quotes; quotes &= quotes - 1) {
            unsigned place = (unsigned)__builtin_ctzll(quotes) / 8;
            memcpy(++at + place, text.data + i + place, 8);
        }
        at += 8;
    }
    for (; i < text.length; i++) {
        char c = text.data[i];
        at[0] = at[1] = c;
        at += 1 + (c == '"');
    }
    return at;
}

static void add_text(struct sxt_text *out, struct sxt_str text)
{
    char *at = sxt_text_reserve(out, 2 * text.length + 3 + sizeof(uint64_t));
    if (!at)
        return;
    bool quoted = needs_quotes(text);
    if (quoted)
        *at++ = '"';
    if (looks_like_formula(text))
        *at++ = '\'';
    if (quoted) {
        at = put_doubling_quotes(at, text);
        *at++ = '"';
    } else {
        at = mempcpy(at, text.data, text.length);
    }
    sxt_text_commit(out, at);
}

void sxt_csv_cell(struct sxt_text *out, const struct sxt_value *value)
{
    if (value->kind == SXT_STRING) {
        add_text(out, value->s);
    } else if (value->kind == SXT_FLOAT) {
        char digits[SXT_DIGITS_ROOM];
        sxt_text_append(out, digits, (size_t)(sxt_put_double(digits, value->f) - digits));
    } else if (value->kind != SXT_NULL) {
        sxt_json_value(out, value);
    }
}

static void add_cell(struct sxt_writer *writer, size_t column, const struct sxt_value *value)
{
    if (column)
        sxt_text_char(&writer->buffer, ',');
    if (value->kind != SXT_STRING || !writer->output.width) {
        sxt_csv_cell(&writer->buffer, value);
        return;
    }
    // A terminal would obey the control characters that a file keeps.
    SXT_AUTO(sxt_text) struct sxt_text printable = {0};
    sxt_printable(&printable, value->s);
    writer->buffer.failed |= printable.failed;
    add_text(&writer->buffer, (struct sxt_str){printable.data, printable.length});
}

static struct sxt_error *end_line(struct sxt_writer *writer)
{
    sxt_text_char(&writer->buffer, '\n');
    return sxt_writer_spill(writer);
}

static struct sxt_error *begin(struct sxt_sink *sink)
{
    for (size_t i = 0; i < sink->heading.count; i++) {
        struct sxt_value name = sxt_string(sink->heading.columns[i].name);
        add_cell(sxt_writer_of(sink), i, &name);
    }
    return end_line(sxt_writer_of(sink));
}

static struct sxt_error *row(struct sxt_sink *sink, const struct sxt_value *cells)
{
    for (size_t i = 0; i < sink->heading.count; i++)
        add_cell(sxt_writer_of(sink), i, &cells[i]);
    return end_line(sxt_writer_of(sink));
}

const struct sxt_writer_kind sxt_csv_writer = {
    .ops = {begin, row, sxt_writer_flush, NULL, sxt_writer_write, sxt_writer_flush, sxt_writer_destroy},
    .size = sizeof(struct sxt_writer),
};
