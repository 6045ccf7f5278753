// When a trace begins and ends.
#include "trace/feed.h"

enum { BATCH_EVENTS = 64 };

// Older LTTng tracers and barectf put events outside the times that their packets state.
static bool states_true_times(const struct sxt_trace *trace)
{
    const struct sxt_value *major = sxt_env_find(trace->cls, "tracer_major");
    const struct sxt_value *minor = sxt_env_find(trace->cls, "tracer_minor");
    if (!sxt_trace_is_lttng(trace) || !major || !minor || major->kind == SXT_STRING ||
        minor->kind == SXT_STRING)
        return false;
    return major->i > 2 || (major->i == 2 && minor->i >= 11);
}

static struct sxt_error *cover_events(const struct sxt_set *set, const struct sxt_stream *stream,
                                      size_t first, size_t end, struct sxt_span *span)
{
    SXT_AUTO(sxt_feed) struct sxt_feed feed;
    sxt_feed_init(&feed, set, &SXT_EVERYTHING, 1);
    sxt_reader_seek(&feed.reader, stream, first, end);
    struct sxt_event events[BATCH_EVENTS];
    for (size_t count = 1; count;) {
        SXT_TRY(sxt_feed_read(&feed, events, BATCH_EVENTS, &count));
        for (size_t i = 0; i < count; i++)
            *span = sxt_span_union(*span, (struct sxt_span){events[i].time, events[i].time});
    }
    return NULL;
}

static struct sxt_error *cover_stream(const struct sxt_set *set, const struct sxt_stream *stream,
                                      struct sxt_span *span)
{
    size_t chunks = stream->chunks.count;
    if (!stream->cls->clock || !chunks)
        return NULL;
    *span = sxt_span_union(*span, sxt_stream_span(stream, stream->span));
    if (!stream->seekable)
        return cover_events(set, stream, 0, chunks, span);
    bool trusted = states_true_times(stream->trace);
    if (!trusted && chunks > 1)
        SXT_TRY(cover_events(set, stream, 0, 1, span));
    return trusted && stream->closed ? NULL : cover_events(set, stream, chunks - 1, chunks, span);
}

static struct sxt_error *cover_streams(const struct sxt_set *set, const struct sxt_stream *streams,
                                       size_t count, struct sxt_span *ret)
{
    *ret = SXT_EMPTY_SPAN;
    for (size_t i = 0; i < count; i++)
        SXT_TRY(cover_stream(set, &streams[i], ret));
    return NULL;
}

struct sxt_error *sxt_trace_span(const struct sxt_set *set, const struct sxt_trace *trace,
                                 struct sxt_span *ret)
{
    return cover_streams(set, trace->streams, trace->stream_count, ret);
}

struct sxt_error *sxt_set_span(const struct sxt_set *set, struct sxt_span *ret)
{
    return cover_streams(set, set->streams, set->stream_count, ret);
}
