#include "trace/feed.h"

#include "ctf/plan.h"

// A window that fits the processor's second-level cache is decoded straight after the kernel has filled it.
enum { LARGEST_WINDOW = 128 << 10, SMALLEST_WINDOW = 2 << 10, WINDOW_BUDGET = 8 << 20 };
enum { MOST_OPEN_FILES = 128 };
enum { PROGRESS_STEP = 1 << 16 };

// The number of chunks that begin before `time`, or also at it.
static size_t chunks_before(const struct sxt_stream *stream, bool own_clock, sxt_ns time, bool inclusive)
{
    size_t low = 0, high = stream->chunks.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        sxt_ns begin = sxt_ns_add(sxt_clock_time(stream->cls->clock, stream->chunks.items[middle].begin),
                                  stream->trace->shift);
        begin = own_clock ? begin : sxt_host_time(stream->trace->host, begin);
        if (begin < time || (inclusive && begin == time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool wants_a_class(const struct sxt_stream_class *stream, const bool *classes)
{
    for (size_t i = 0; classes && i < stream->event_count; i++) {
        if (classes[stream->events[i].index])
            return true;
    }
    return !classes;
}

struct sxt_chunk_range sxt_select_chunks(const struct sxt_stream *stream,
                                         const struct sxt_selection *selection)
{
    if ((selection->streams && !selection->streams[stream->index]) ||
        !wants_a_class(stream->cls, selection->classes))
        return (struct sxt_chunk_range){0};
    struct sxt_chunk_range range = {.end = stream->chunks.count};
    if (stream->seekable) {
        // Some tracers put an event after its packet's stated end, or before its stated beginning. So the
        // ends are not trusted at all, and one chunk more is read than the beginnings call for.
        size_t earlier = chunks_before(stream, selection->own_clock, selection->span.begin, false);
        // So is the one before, when an event that was written late may have started this one.
        sxt_ns late = sxt_stamps_never_step_back(stream->cls) ? SXT_SECOND / 1000 : SXT_SECOND / 10;
        earlier -= chunks_before(stream, selection->own_clock, sxt_ns_sub(selection->span.begin, late),
                                 false) < earlier;
        size_t needed = chunks_before(stream, selection->own_clock, selection->span.end, true) + 1;
        range.first = earlier ? earlier - 1 : 0;
        range.end = SXT_MIN(needed, range.end);
    }
    for (size_t i = range.first; i < range.end; i++)
        range.bytes += stream->chunks.items[i].size;
    return range;
}

void sxt_feed_init(struct sxt_feed *feed, const struct sxt_set *set, const struct sxt_selection *selection,
                   size_t peers)
{
    size_t share = SXT_MAX(WINDOW_BUDGET / SXT_MAX(peers, (size_t)1), (size_t)SMALLEST_WINDOW);
    struct sxt_reader_options options = {
        .log = set->damage,
        .classes = selection->classes,
        .window_bytes = set->window_bytes ? set->window_bytes : SXT_MIN(share, (size_t)LARGEST_WINDOW),
        .keep_open = peers <= MOST_OPEN_FILES,
        .general_path = set->general_path,
    };
    sxt_reader_init(&feed->reader, &options);
    feed->span = selection->span;
    feed->own_clock = selection->own_clock;
    feed->monitor = set->monitor;
}

void sxt_feed_deinit(struct sxt_feed *feed)
{
    sxt_reader_deinit(&feed->reader);
}

void sxt_feed_hush(struct sxt_feed *feed)
{
    feed->reader.source.log = NULL;
    feed->monitor = NULL;
}

static void move_to_clock(const struct sxt_feed *feed, struct sxt_event *events, size_t count)
{
    const struct sxt_stream *stream = feed->reader.source.stream;
    const struct sxt_trace *trace = stream->trace;
    for (size_t i = 0; stream->clock_steps.count && i < count; i++) {
        const struct sxt_packet *packet = events[i].packet;
        events[i].time = sxt_ns_add(
            events[i].time, sxt_stream_shift(stream, packet->file, 8 * packet->offset + events[i].start));
    }
    for (size_t i = 0; trace->shift && stream->cls->clock && i < count; i++)
        events[i].time = sxt_ns_add(events[i].time, trace->shift);
    for (size_t i = 0; trace->host->transform.count && !feed->own_clock && i < count; i++)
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

struct sxt_error *sxt_feed_read(struct sxt_feed *feed, struct sxt_event *events, size_t capacity,
                                size_t *count)
{
    struct sxt_reader *reader = &feed->reader;
    for (*count = 0; !*count && !reader->done;) {
        SXT_TRY(sxt_reader_read(reader, events, capacity, count));
        move_to_clock(feed, events, *count);
        if (!sxt_span_is_all(feed->span))
            *count = keep_within(feed->span, events, *count);
        if (reader->bytes_passed >= PROGRESS_STEP || reader->done) {
            SXT_TRY(sxt_progress_add(feed->monitor, reader->bytes_passed));
            reader->bytes_passed = 0;
        }
    }
    return NULL;
}
