#include "index/threads/nearest_switch.h"

#include "trace/stream_cursor.h"

enum { BATCH_EVENTS = 256, NEAREST_NS = 100000, WIDENING = 32, FARTHEST_NS = 1 << 30 };

struct switch_search {
    const struct sxt_set *set;
    const struct sxt_kernel_layout *layout;
    sxt_ns time;
    struct sxt_span between; // The last switch at or before `time`, and the first after it.
    int64_t came, left;
};

static void consider(struct switch_search *search, const struct sxt_event *event)
{
    const struct sxt_kernel_class *cls = sxt_kernel_meaning(search->layout, event->cls);
    if (!cls || cls->kind != SXT_KERNEL_SWITCH)
        return;
    if (event->time <= search->time && event->time >= search->between.begin) {
        search->between.begin = event->time;
        search->came = sxt_kernel_integer(cls, event, SXT_K_NEXT_TID);
    } else if (event->time > search->time && event->time < search->between.end) {
        search->between.end = event->time;
        search->left = sxt_kernel_integer(cls, event, SXT_K_TID);
    }
}

static struct sxt_error *search_stream(struct switch_search *search, const struct sxt_stream *stream,
                                       sxt_ns reach)
{
    struct sxt_selection near = {.span = {sxt_ns_sub(search->time, reach), sxt_ns_add(search->time, reach)},
                                 .own_clock = true};
    struct sxt_chunk_range chunks = sxt_select_chunks(stream, &near);
    near.span = SXT_ALL_TIME;
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor input;
    sxt_stream_cursor_init(&input, search->set, &near, 1);
    sxt_stream_cursor_silence(&input);
    sxt_reader_seek(&input.reader, stream, chunks.first, chunks.end);
    struct sxt_event events[BATCH_EVENTS];
    size_t count;
    do {
        SXT_TRY(sxt_stream_cursor_read(&input, events, BATCH_EVENTS, &count));
        for (size_t i = 0; i < count; i++)
            consider(search, &events[i]);
    } while (count && events[count - 1].time < search->between.end);
    return NULL;
}

static bool is_whole(const struct sxt_set *set, const struct sxt_stream *stream, struct sxt_span span)
{
    for (size_t i = 0; i < stream->losses.count; i++) {
        struct sxt_span lost = sxt_stream_own_span(stream, stream->losses.items[i].span);
        if (sxt_spans_overlap(lost, span))
            return false;
    }
    return !sxt_damage_met_in_events(set->damage, stream->trace->cls);
}

static bool is_of_cpu(const struct sxt_stream *stream, const struct sxt_host *host, int32_t cpu)
{
    return stream->trace == host->kernel && stream->cpu == cpu && stream->seekable;
}

struct sxt_error *sxt_thread_at_nearest_switch(const struct sxt_set *set, const struct sxt_host *host,
                                               const struct sxt_kernel_layout *layout, int32_t cpu,
                                               sxt_ns time, int64_t *ret)
{
    struct switch_search search = {set, layout, time, SXT_ALL_TIME, SXT_UNKNOWN_ID, SXT_UNKNOWN_ID};
    const struct sxt_stream *end = set->streams + set->stream_count;
    for (sxt_ns reach = NEAREST_NS;
         reach < FARTHEST_NS && (search.came == SXT_UNKNOWN_ID || search.left == SXT_UNKNOWN_ID);
         reach *= WIDENING) {
        for (const struct sxt_stream *stream = set->streams; stream < end; stream++) {
            if (is_of_cpu(stream, host, cpu))
                SXT_TRY(search_stream(&search, stream, reach));
        }
    }
    *ret = search.came == search.left ? search.came : SXT_UNKNOWN_ID;
    for (const struct sxt_stream *stream = set->streams; stream < end; stream++) {
        if (is_of_cpu(stream, host, cpu) && !is_whole(set, stream, search.between))
            *ret = SXT_UNKNOWN_ID;
    }
    return NULL;
}
