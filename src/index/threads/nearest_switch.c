#include "index/threads/nearest_switch.h"

#include "trace/feed.h"

enum { BATCH_EVENTS = 256, NEAREST_NS = 100000, WIDENING = 32, FARTHEST_NS = 1 << 30 };

struct glance {
    const struct sxt_set *set;
    const struct sxt_kernel_layout *layout;
    sxt_ns time;
    struct sxt_span between; // The last switch at or before `time`, and the first after it.
    int64_t came, left;
};

static void consider(struct glance *glance, const struct sxt_event *event)
{
    const struct sxt_kernel_class *cls = sxt_kernel_meaning(glance->layout, event->cls);
    if (!cls || cls->kind != SXT_KERNEL_SWITCH)
        return;
    if (event->time <= glance->time && event->time >= glance->between.begin) {
        glance->between.begin = event->time;
        glance->came = sxt_kernel_integer(cls, event, SXT_K_NEXT_TID);
    } else if (event->time > glance->time && event->time < glance->between.end) {
        glance->between.end = event->time;
        glance->left = sxt_kernel_integer(cls, event, SXT_K_TID);
    }
}

static struct sxt_error *search(struct glance *glance, const struct sxt_stream *stream, sxt_ns reach)
{
    struct sxt_selection near = {.span = {sxt_ns_sub(glance->time, reach), sxt_ns_add(glance->time, reach)},
                                 .own_clock = true};
    struct sxt_chunk_range chunks = sxt_select_chunks(stream, &near);
    near.span = SXT_ALL_TIME;
    SXT_AUTO(sxt_feed) struct sxt_feed feed;
    sxt_feed_init(&feed, glance->set, &near, 1);
    sxt_feed_hush(&feed);
    sxt_reader_seek(&feed.reader, stream, chunks.first, chunks.end);
    struct sxt_event events[BATCH_EVENTS];
    size_t count;
    do {
        SXT_TRY(sxt_feed_read(&feed, events, BATCH_EVENTS, &count));
        for (size_t i = 0; i < count; i++)
            consider(glance, &events[i]);
    } while (count && events[count - 1].time < glance->between.end);
    return NULL;
}

static bool is_whole(const struct sxt_set *set, const struct sxt_stream *stream, struct sxt_span span)
{
    for (size_t i = 0; i < stream->losses.count; i++) {
        struct sxt_span lost = sxt_stream_own_span(stream, stream->losses.items[i].span);
        if (!sxt_span_is_empty(sxt_span_intersection(lost, span)))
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
    struct glance glance = {set, layout, time, SXT_ALL_TIME, SXT_UNKNOWN_ID, SXT_UNKNOWN_ID};
    const struct sxt_stream *end = set->streams + set->stream_count;
    for (sxt_ns reach = NEAREST_NS;
         reach < FARTHEST_NS && (glance.came == SXT_UNKNOWN_ID || glance.left == SXT_UNKNOWN_ID);
         reach *= WIDENING) {
        for (const struct sxt_stream *stream = set->streams; stream < end; stream++) {
            if (is_of_cpu(stream, host, cpu))
                SXT_TRY(search(&glance, stream, reach));
        }
    }
    *ret = glance.came == glance.left ? glance.came : SXT_UNKNOWN_ID;
    for (const struct sxt_stream *stream = set->streams; stream < end; stream++) {
        if (is_of_cpu(stream, host, cpu) && !is_whole(set, stream, glance.between))
            *ret = SXT_UNKNOWN_ID;
    }
    return NULL;
}
