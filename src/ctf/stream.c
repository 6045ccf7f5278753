#include "ctf/stream.h"

void sxt_stream_deinit(struct sxt_stream *stream)
{
    free(stream->files.items);
    free(stream->chunks.items);
    free(stream->losses.items);
    free(stream->clock_steps.items);
}

static int compare_losses(const void *left, const void *right)
{
    const struct sxt_loss *a = left, *b = right;
    int order = SXT_COMPARE(a->span.begin, b->span.begin);
    order = order ? order : SXT_COMPARE(a->span.end, b->span.end);
    return order ? order : SXT_COMPARE(b->kind, a->kind);
}

void sxt_stream_sort_losses(struct sxt_stream *stream)
{
    SXT_SORT(&stream->losses, compare_losses);
}

sxt_ns sxt_stream_shift(const struct sxt_stream *stream, uint32_t file, uint64_t bit)
{
    const struct sxt_clock_step *steps = stream->clock_steps.items;
    size_t passed = SXT_PARTITION_POINT(
        i, stream->clock_steps.count, steps[i].file < file || (steps[i].file == file && steps[i].bit <= bit));
    return passed ? steps[passed - 1].shift : 0;
}
