#include "table/writer.h"

enum { SPILL_BYTES = 64 << 10 };

struct sxt_error *sxt_sink_create(enum sxt_format format, const struct sxt_output *output,
                                  struct sxt_sink **ret)
{
    static const struct sxt_writer_kind *const kinds[] = {
        [SXT_FORMAT_TEXT] = &sxt_text_writer,
        [SXT_FORMAT_CSV] = &sxt_csv_writer,
        [SXT_FORMAT_JSON] = &sxt_json_writer,
    };
    struct sxt_writer *writer = SXT_TRY_ALLOC(calloc(1, kinds[format]->size));
    writer->sink = (struct sxt_sink){.ops = &kinds[format]->ops, .format = format};
    writer->output = *output;
    *ret = &writer->sink;
    return NULL;
}

void sxt_sink_destroy(struct sxt_sink *sink)
{
    if (sink)
        sink->ops->destroy(sink);
}

struct sxt_error *sxt_writer_flush(struct sxt_sink *sink)
{
    struct sxt_writer *writer = sxt_writer_of(sink);
    SXT_TRY(sxt_text_error(&writer->buffer));
    size_t length = writer->buffer.length;
    writer->buffer.length = 0;
    return length ? writer->output.write(writer->output.context, writer->buffer.data, length) : NULL;
}

struct sxt_error *sxt_writer_spill(struct sxt_writer *writer)
{
    bool due = writer->buffer.length >= SPILL_BYTES || writer->buffer.failed;
    return due ? sxt_writer_flush(&writer->sink) : NULL;
}

struct sxt_error *sxt_writer_write(struct sxt_sink *sink, const char *bytes, size_t length)
{
    const struct sxt_output *output = &sxt_writer_of(sink)->output;
    SXT_TRY(sxt_writer_flush(sink));
    return output->write(output->context, bytes, length);
}

void sxt_writer_destroy(struct sxt_sink *sink)
{
    sxt_text_deinit(&sxt_writer_of(sink)->buffer);
    free(sink);
}
