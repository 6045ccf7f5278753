#include "ctf/loss_times.h"

#include "ctf/reader.h"

enum { WINDOW_BYTES = 1 << 16, BATCH_EVENTS = 128 };

// Where the packet lies beside the one that declares the loss: before it if negative.
static int compare_with_loss(const struct sxt_packet *packet, const struct sxt_loss *loss)
{
    return SXT_COMPARE(packet->file, loss->file) ?: SXT_COMPARE(packet->offset, loss->offset);
}

// The number of chunks that start before the packet that declares the loss.
static size_t chunks_before(const struct sxt_stream *stream, const struct sxt_loss *loss)
{
    size_t count = stream->chunks.count;
    for (; count; count--) {
        const struct sxt_chunk *chunk = &stream->chunks.items[count - 1];
        if (compare_with_loss(&(struct sxt_packet){.file = chunk->file, .offset = chunk->offset}, loss) < 0)
            break;
    }
    return count;
}

static void begin_after(struct sxt_loss *loss, sxt_ns time)
{
    if (loss->vague)
        loss->span.begin = SXT_MIN(SXT_MAX(loss->span.begin, time), loss->span.end);
}

struct sxt_error *sxt_time_losses(struct sxt_stream *stream, struct sxt_monitor *monitor)
{
    if (!stream->losses.count)
        return NULL;
    struct sxt_loss *begun = stream->losses.items, *last = begun + stream->losses.count;
    while (begun < last && !begun->vague)
        begun++;
    if (begun == last || !stream->cls->clock)
        return NULL;
    while (!last[-1].vague)
        last--;
    size_t first = stream->independent ? chunks_before(stream, begun) : 0;
    SXT_AUTO(sxt_reader) struct sxt_reader reader;
    sxt_reader_init(&reader, &(struct sxt_reader_options){.window_bytes = WINDOW_BYTES});
    sxt_reader_seek(&reader, stream, first - (first > 0), stream->chunks.count);
    sxt_ns latest = SXT_NS_MIN;
    for (struct sxt_loss *ended = begun; ended < last && !reader.done;) {
        struct sxt_event events[BATCH_EVENTS];
        size_t count;
        SXT_TRY(sxt_reader_read(&reader, events, BATCH_EVENTS, &count));
        SXT_TRY(sxt_progress_add(monitor, 0));
        if (!count)
            continue;
        for (; begun < last && compare_with_loss(events->packet, begun) >= 0; begun++)
            begin_after(begun, latest);
        // Discarded events may be from any time up to the end of the packet that counts them.
        for (; ended < begun && compare_with_loss(events->packet, ended) >= (ended->kind == SXT_LOST_EVENTS);
             ended++) {
            if (ended->vague && ended->span.end == SXT_NS_MAX)
                ended->span.end = SXT_MAX(events->time, ended->span.begin);
        }
        latest = events[count - 1].time;
    }
    for (; begun < last; begun++)
        begin_after(begun, latest);
    return NULL;
}
