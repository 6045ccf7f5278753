#include "trace/stream_cursor.h"

#include "ctf/plan.h"

// A window that fits the processor's second-level cache is decoded straight after the kernel has filled it.
enum { LARGEST_WINDOW = 128 << 10, SMALLEST_WINDOW = 2 << 10, WINDOW_BUDGET = 8 << 20 };
enum { MOST_OPEN_FILES = 128 };
enum { PROGRESS_STEP = 1 << 16 };

static sxt_ns chunk_begin(const struct sxt_stream *stream, size_t index, bool own_clock)
{
    sxt_ns begin = sxt_ns_add(sxt_clock_time(stream->cls->clock, stream->chunks.items[index].begin),
                              stream->trace->shift);
    return own_clock ? begin : sxt_host_time(stream->trace->host, begin);
}

struct sxt_chunk_range sxt_select_chunks(const struct sxt_stream *stream,
                                         const struct sxt_selection *selection)
{
    if ((selection->streams && !selection->streams[stream->index]) ||
        !sxt_stream_class_has_any(stream->cls, selection->classes))
        return (struct sxt_chunk_range){0};
    struct sxt_chunk_range range = {.end = stream->chunks.count};
    if (stream->seekable) {
        struct sxt_span span = selection->span;
        bool own = selection->own_clock;
        // Some tracers put an event after its packet's stated end, or before its stated beginning. So the
        // ends are not trusted at all, and one chunk more is read than the beginnings call for.
        size_t earlier = SXT_PARTITION_POINT(i, range.end, chunk_begin(stream, i, own) < span.begin);
        // So is the one before, when an event that was written late may have started this one.
        sxt_ns late = sxt_stamps_never_step_back(stream->cls) ? SXT_SECOND / 1000 : SXT_SECOND / 10;
        earlier -= earlier && chunk_begin(stream, earlier - 1, own) >= sxt_ns_sub(span.begin, late);
        size_t needed = SXT_PARTITION_POINT(i, range.end, chunk_begin(stream, i, own) <= span.end) + 1;
        range.first = earlier ? earlier - 1 : 0;
        range.end = SXT_MIN(needed, range.end);
    }
    for (size_t i = range.first; i < range.end; i++)
        range.bytes += stream->chunks.items[i].size;
    return range;
}

void sxt_stream_cursor_init(struct sxt_stream_cursor *cursor, const struct sxt_set *set,
                            const struct sxt_selection *selection, size_t open_count)
{
    size_t share = SXT_MAX(WINDOW_BUDGET / SXT_MAX(open_count, (size_t)1), (size_t)SMALLEST_WINDOW);
    struct sxt_reader_options options = {
        .log = set->damage,
        .classes = selection->classes,
        .window_bytes = set->window_bytes ? set->window_bytes : SXT_MIN(share, (size_t)LARGEST_WINDOW),
        .keep_open = open_count <= MOST_OPEN_FILES,
        .general_path = set->general_path,
    };
    sxt_reader_init(&cursor->reader, &options);
    cursor->span = selection->span;
    cursor->own_clock = selection->own_clock;
    cursor->monitor = set->monitor;
}

void sxt_stream_cursor_deinit(struct sxt_stream_cursor *cursor)
{
    sxt_reader_deinit(&cursor->reader);
}

void sxt_stream_cursor_silence(struct sxt_stream_cursor *cursor)
{
    cursor->reader.source.log = NULL;
    cursor->monitor = NULL;
}

static void move_to_clock(const struct sxt_stream_cursor *cursor, struct sxt_event *events, size_t count)
{
    const struct sxt_stream *stream = cursor->reader.source.stream;
    const struct sxt_trace *trace = stream->trace;
    for (size_t i = 0; stream->clock_steps.count && i < count; i++) {
        const struct sxt_packet *packet = events[i].packet;
        events[i].time = sxt_ns_add(
            events[i].time, sxt_stream_shift(stream, packet->file, 8 * packet->offset + events[i].start));
    }
    for (size_t i = 0; trace->shift && stream->cls->clock && i < count; i++)
        events[i].time = sxt_ns_add(events[i].time, trace->shift);
    for (size_t i = 0; trace->host->transform.count && !cursor->own_clock && i < count; i++)
        events[i].time = sxt_transform_apply(trace->host->transform, events[i].time);
}

static size_t keep_within(struct sxt_span span, struct sxt_event *events, size_t count)
{
    size_t kept = 0;
    while (kept < count && sxt_span_holds(span, events[kept].time))
        kept++;
    for (size_t i = kept; i < count; i++) {
        if (sxt_span_holds(span, events[i].time))
            events[kept++] = events[i];
    }
    return kept;
}

struct sxt_error *sxt_stream_cursor_read(struct sxt_stream_cursor *cursor, struct sxt_event *events,
                                         size_t capacity, size_t *count)
{
    struct sxt_reader *reader = &cursor->reader;
    for (*count = 0; !*count && !reader->done;) {
        SXT_TRY(sxt_reader_read(reader, events, capacity, count));
        move_to_clock(cursor, events, *count);
        if (!sxt_span_is_all(cursor->span))
            *count = keep_within(cursor->span, events, *count);
        if (reader->bytes_passed >= PROGRESS_STEP || reader->done) {
            SXT_TRY(sxt_progress_add(cursor->monitor, reader->bytes_passed));
            reader->bytes_passed = 0;
        }
    }
    return NULL;
}
