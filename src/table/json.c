// The JSON sink: one object with a key per table, and a row on each line.
#include "base/escape.h"
#include "table/writer.h"

static struct sxt_error *begin(struct sxt_sink *sink)
{
    struct sxt_writer *writer = sxt_writer_of(sink);
    sxt_text_add(&writer->buffer, writer->tables++ ? ",\n  " : "{\n  ");
    sxt_json_string(&writer->buffer, sxt_str(sink->heading.table->name));
    sxt_text_add(&writer->buffer, ": [");
    writer->rows = 0;
    return NULL;
}

static struct sxt_error *row(struct sxt_sink *sink, const struct sxt_value *cells)
{
    struct sxt_writer *writer = sxt_writer_of(sink);
    struct sxt_text *out = &writer->buffer;
    sxt_text_add(out, writer->rows++ ? ",\n    {" : "\n    {");
    for (size_t i = 0; i < sink->heading.count; i++) {
        if (i)
            sxt_text_add(out, ", ");
        sxt_json_string(out, sxt_str(sink->heading.columns[i].name));
        sxt_text_add(out, ": ");
        sxt_json_value(out, &cells[i]);
    }
    sxt_text_char(out, '}');
    return sxt_writer_spill(writer);
}

static struct sxt_error *end(struct sxt_sink *sink)
{
    struct sxt_writer *writer = sxt_writer_of(sink);
    sxt_text_add(&writer->buffer, writer->rows ? "\n  ]" : "]");
    return NULL;
}

static struct sxt_error *finish(struct sxt_sink *sink)
{
    struct sxt_writer *writer = sxt_writer_of(sink);
    if (writer->tables)
        sxt_text_add(&writer->buffer, "\n}\n");
    return sxt_writer_flush(sink);
}

const struct sxt_writer_kind sxt_json_writer = {
    .ops = {begin, row, end, NULL, sxt_writer_write, finish, sxt_writer_destroy},
    .size = sizeof(struct sxt_writer),
};
