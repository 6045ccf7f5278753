#include "server/table_sink.h"

#include "server/json.h"

enum { MOST_BYTES = 8 << 20 };

static const char *const type_names[] = {
    [SXT_COLUMN_TEXT] = "text",   [SXT_COLUMN_ID] = "id",
    [SXT_COLUMN_COUNT] = "count", [SXT_COLUMN_BYTES] = "bytes",
    [SXT_COLUMN_REAL] = "real",   [SXT_COLUMN_BOOL] = "bool",
    [SXT_COLUMN_TIME] = "time",   [SXT_COLUMN_DURATION] = "duration",
    [SXT_COLUMN_ANY] = "any",
};

static struct sxt_error *begin(struct sxt_sink *base)
{
    struct sxt_table_sink *sink = (struct sxt_table_sink *)base;
    const struct sxt_heading *heading = &base->heading;
    struct sxt_text *out = sink->out;
    sink->rows = 0;
    sink->truncated = false;
    sink->table_end = sink->room ? (out->length + sink->room) / 2 : MOST_BYTES;
    sxt_put_open(out, heading->table->name, '{');
    sxt_put_string(out, "title", heading->table->title);
    sxt_put_open(out, "columns", '[');
    for (size_t i = 0; i < heading->count; i++) {
        sxt_put_open(out, NULL, '{');
        sxt_put_string(out, "name", heading->columns[i].name);
        sxt_put_string(out, "type", type_names[heading->columns[i].type]);
        sxt_put_close(out, '}');
    }
    sxt_put_close(out, ']');
    sxt_put_open(out, "rows", '[');
    return sxt_text_error(out);
}

static void put_cell(const struct sxt_table_sink *sink, enum sxt_column_type type, struct sxt_value cell)
{
    struct sxt_text *out = sink->out;
    if ((type != SXT_COLUMN_TIME && type != SXT_COLUMN_DURATION) || cell.kind == SXT_NULL)
        sxt_put_brief(out, NULL, cell, sink->longest_text);
    else if (cell.kind == SXT_FLOAT && cell.f > -0x1p63 && cell.f < 0x1p63)
        sxt_put_ns(out, NULL, (sxt_ns)(cell.f + (cell.f < 0 ? -0.5 : 0.5)));
    else if (cell.kind == SXT_INT || (cell.kind == SXT_UINT && cell.u < SXT_NS_MAX))
        sxt_put_ns(out, NULL, cell.i);
    else
        sxt_put_value(out, NULL, cell.kind == SXT_UINT ? cell : sxt_null());
}

static struct sxt_error *end(struct sxt_sink *base)
{
    struct sxt_table_sink *sink = (struct sxt_table_sink *)base;
    if (sink->stopped)
        return NULL;
    sxt_put_close(sink->out, ']');
    sxt_put_bool(sink->out, "truncated", sink->truncated);
    sxt_put_close(sink->out, '}');
    return sxt_text_error(sink->out);
}

static struct sxt_error *row(struct sxt_sink *base, const struct sxt_value *cells)
{
    struct sxt_table_sink *sink = (struct sxt_table_sink *)base;
    sink->truncated = sink->rows == sink->most_rows || sink->out->length > sink->table_end;
    if (sink->truncated && sink->lone_table) {
        SXT_TRY(end(base));
        sink->stopped = true;
        return sxt_fail(SXT_E_LIMIT,
                        "the table is full"); // Unlike cancelling, this still brings the warnings.
    }
    if (sink->truncated)
        return NULL;
    sink->rows++;
    sxt_put_open(sink->out, NULL, '[');
    for (size_t i = 0; i < base->heading.count; i++)
        put_cell(sink, base->heading.columns[i].type, cells[i]);
    sxt_put_close(sink->out, ']');
    return sxt_text_error(sink->out);
}

static struct sxt_error *prose(struct sxt_sink *base, const char *text)
{
    struct sxt_table_sink *sink = (struct sxt_table_sink *)base;
    if (sink->prose.length < MOST_BYTES)
        sxt_put_string(&sink->prose, NULL, text);
    return sxt_text_error(&sink->prose);
}

static struct sxt_error *write_lines(struct sxt_sink *base, const char *bytes, size_t length)
{
    struct sxt_table_sink *sink = (struct sxt_table_sink *)base;
    if (sink->lines.length + length > MOST_BYTES)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "the answer is too long for a reply"),
                              "choose a shorter span, or use the command line");
    sxt_text_append(&sink->lines, bytes, length);
    return sxt_text_error(&sink->lines);
}

void sxt_table_sink_init(struct sxt_table_sink *sink, enum sxt_format format)
{
    static const struct sxt_sink_ops ops = {begin, row, end, prose, write_lines, NULL, NULL};
    *sink = (struct sxt_table_sink){.sink = {.ops = &ops, .format = format}, .longest_text = SIZE_MAX};
}

void sxt_table_sink_deinit(struct sxt_table_sink *sink)
{
    sxt_text_deinit(&sink->prose);
    sxt_text_deinit(&sink->lines);
}
