// When a trace begins and ends. Packets start before tracing does and end after it, so the events are asked.
#include "trace/sideband.h"
#include "trace/stream_cursor.h"

enum { BATCH_EVENTS = 64 };

static struct sxt_error *cover_chunks(struct sxt_stream_cursor *input, const struct sxt_stream *stream,
                                      size_t first, size_t end, uint64_t most_events, struct sxt_span *span)
{
    sxt_reader_seek(&input->reader, stream, first, end);
    struct sxt_event events[BATCH_EVENTS];
    size_t count;
    do {
        SXT_TRY(sxt_stream_cursor_read(input, events, SXT_MIN(most_events, (uint64_t)BATCH_EVENTS), &count));
        most_events -= count;
        for (size_t i = 0; i < count; i++)
            *span = sxt_span_union(*span, (struct sxt_span){events[i].time, events[i].time});
    } while (count && most_events);
    return NULL;
}

static struct sxt_error *cover_ends(struct sxt_stream_cursor *input, const struct sxt_stream *stream,
                                    struct sxt_span *ret)
{
    size_t chunks = stream->cls->clock ? stream->chunks.count : 0;
    *ret = SXT_EMPTY_SPAN;
    if (!stream->seekable)
        return cover_chunks(input, stream, 0, chunks, UINT64_MAX, ret);
    for (; chunks && sxt_span_is_empty(*ret); chunks--)
        SXT_TRY(cover_chunks(input, stream, chunks - 1, chunks, UINT64_MAX, ret));
    // A set number, since how many one read gives depends on the window.
    return cover_chunks(input, stream, 0, chunks, BATCH_EVENTS, ret);
}

static struct sxt_error *read_span(const struct sxt_set *set, const struct sxt_stream *stream,
                                   struct sxt_span *ret)
{
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor input;
    sxt_stream_cursor_init(&input, set, &(struct sxt_selection){.span = SXT_ALL_TIME, .own_clock = true}, 1);
    sxt_stream_cursor_silence(&input);
    SXT_TRY(cover_ends(&input, stream, ret));
    // Damage is told by whoever reads the events. A read that fails only here would go untold.
    return input.reader.source.damaged_places ? cover_ends(&input, stream, ret) : NULL;
}

void sxt_trace_know_span(const struct sxt_trace *trace, struct sxt_span own_span)
{
    trace->known_span->begin = own_span.begin;
    trace->known_span->end = own_span.end;
    trace->known_span->ready = true;
}

struct sxt_error *sxt_trace_own_span(const struct sxt_set *set, const struct sxt_trace *trace,
                                     struct sxt_span *ret)
{
    // Threads that race here find the same answer.
    struct sxt_known_span *known = trace->known_span;
    if (!known->ready) {
        struct sxt_span all = SXT_EMPTY_SPAN, one;
        for (size_t i = 0; i < trace->stream_count; i++) {
            SXT_TRY(read_span(set, &trace->streams[i], &one));
            all = sxt_span_union(all, one);
        }
        if (sxt_span_is_empty(all) && sxt_switch_records_of(trace->cls))
            SXT_TRY(sxt_switch_records_span(trace, &all));
        sxt_trace_know_span(trace, all);
    }
    *ret = (struct sxt_span){known->begin, known->end};
    return NULL;
}

struct sxt_error *sxt_trace_span(const struct sxt_set *set, const struct sxt_trace *trace,
                                 struct sxt_span *ret)
{
    SXT_TRY(sxt_trace_own_span(set, trace, ret));
    *ret = (struct sxt_span){sxt_host_time(trace->host, ret->begin), sxt_host_time(trace->host, ret->end)};
    return NULL;
}

struct sxt_error *sxt_set_span(const struct sxt_set *set, struct sxt_span *ret)
{
    *ret = SXT_EMPTY_SPAN;
    for (size_t i = 0; i < set->trace_count; i++) {
        struct sxt_span one;
        SXT_TRY(sxt_trace_span(set, &set->traces[i], &one));
        *ret = sxt_span_union(*ret, one);
    }
    return NULL;
}

struct sxt_error *sxt_host_own_span(const struct sxt_set *set, const struct sxt_host *host,
                                    struct sxt_span *ret)
{
    *ret = SXT_EMPTY_SPAN;
    for (size_t i = 0; i < set->trace_count; i++) {
        struct sxt_span one = SXT_EMPTY_SPAN;
        if (set->traces[i].host == host)
            SXT_TRY(sxt_trace_own_span(set, &set->traces[i], &one));
        *ret = sxt_span_union(*ret, one);
    }
    return NULL;
}
