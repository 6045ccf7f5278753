#include "timeline/search.h"

#include "query/query.h"
#include "trace/cursor.h"
#include "trace/stream_cursor.h"

enum { FIRST_WINDOW_BYTES = 1 << 20, WIDEST_WINDOW_BYTES = 64 << 20 };
enum { SAMPLED_BYTES = 12 << 20, LONGEST_SAMPLE_EVENTS = 1 << 19, SAMPLE_BATCH = 256 };

struct sxt_error *sxt_search_init(struct sxt_search *search, const struct sxt_timeline *timeline,
                                  const char *filter)
{
    const struct sxt_set *set = timeline->set;
    *search = (struct sxt_search){
        .set = set, .trace = timeline->span, .seekable = !sxt_span_is_empty(timeline->span)};
    for (size_t i = 0; i < set->stream_count; i++) {
        search->bytes += set->streams[i].bytes;
        search->seekable &= set->streams[i].seekable || !set->streams[i].bytes;
    }
    if (!filter || !*filter)
        return NULL;
    SXT_TRY(sxt_option_blame("filter", sxt_expr_create(set, NULL, filter, &search->filter)));
    return sxt_query_classes(&(struct sxt_query){.set = set, .filter = search->filter}, &search->classes);
}

void sxt_search_deinit(struct sxt_search *search)
{
    sxt_expr_env_deinit(&search->env);
    sxt_expr_destroy(search->filter);
    free(search->classes);
}

// How long the window of this number is, from 0.
static sxt_ns window_width(const struct sxt_search *search, unsigned number)
{
    uint64_t bytes =
        SXT_MIN((uint64_t)FIRST_WINDOW_BYTES << SXT_MIN(2 * number, 16U), (uint64_t)WIDEST_WINDOW_BYTES);
    sxt_i128 length = (sxt_i128)search->trace.end - search->trace.begin;
    return sxt_ns_clamp(length * bytes / SXT_MAX(search->bytes, (uint64_t)1) + 1);
}

struct match_visitor {
    bool (*visit)(void *context, const struct sxt_event *event);
    void *context;
    bool content;
};

static struct sxt_error *read_window(struct sxt_search *search, struct sxt_span window,
                                     struct match_visitor *visitor)
{
    // A cursor reads streams that it cannot seek in to their very end, so there the loop below stops it.
    struct sxt_selection selection = {.span = {window.begin, search->seekable ? window.end : SXT_NS_MAX},
                                      .classes = search->classes};
    SXT_EACH_EVENT(event, search->set, &selection) {
        if (event->time > window.end)
            return NULL;
        visitor->content = sxt_filter_passes(search->filter, event, &search->env) &&
                           !visitor->visit(visitor->context, event);
        if (visitor->content)
            return NULL;
    }
    return NULL;
}

struct sxt_error *sxt_search_on(struct sxt_search *search, sxt_ns from, const sxt_ns *patience,
                                bool (*visit)(void *context, const struct sxt_event *event), void *context,
                                struct sxt_reach *ret)
{
    struct match_visitor visitor = {visit, context, false};
    sxt_ns started = sxt_monotonic_now();
    for (unsigned number = 0;; number++) {
        sxt_ns end = sxt_ns_add(SXT_MAX(from, search->trace.begin), window_width(search, number));
        bool last = !search->seekable || end >= search->trace.end;
        SXT_TRY(read_window(search, (struct sxt_span){from, last ? SXT_NS_MAX : end}, &visitor));
        *ret = (struct sxt_reach){last ? search->trace.end : end,
                                  !last && !visitor.content && sxt_monotonic_now() - started > *patience};
        if (last || visitor.content || ret->broken_off)
            return NULL;
        from = end + 1;
    }
}

// The places of a window's last matches.
struct ring {
    struct sxt_place *places, latest;
    uint64_t size, count;
};

static bool note_place(void *context, const struct sxt_event *event)
{
    struct ring *ring = context;
    bool tied = ring->count && ring->latest.time == event->time;
    ring->latest = (struct sxt_place){event->time, tied ? ring->latest.rank + 1 : 0};
    ring->places[ring->count++ % ring->size] = ring->latest;
    return true;
}

struct sxt_error *sxt_search_back(struct sxt_search *search, sxt_ns time, uint64_t wanted, sxt_ns patience,
                                  struct sxt_lookback *ret)
{
    *ret = (struct sxt_lookback){.reach.time = time};
    if (time <= search->trace.begin || !wanted)
        return NULL;
    SXT_AUTO_FREE struct sxt_place *places = SXT_TRY_ALLOC(calloc(wanted, sizeof(*places)));
    sxt_ns started = sxt_monotonic_now(), end = time - 1;
    for (unsigned number = 0;; number++) {
        sxt_ns begin = sxt_ns_sub(SXT_MIN(end, search->trace.end), window_width(search, number));
        bool last = !search->seekable || begin <= search->trace.begin;
        struct ring ring = {.places = places, .size = wanted - ret->count};
        SXT_TRY(read_window(search, (struct sxt_span){last ? SXT_NS_MIN : begin, end},
                            &(struct match_visitor){note_place, &ring, false}));
        uint64_t found = SXT_MIN(ring.count, ring.size);
        if (found)
            ret->first = places[(ring.count - found) % ring.size];
        ret->count += found;
        bool done = last || ret->count == wanted;
        ret->reach = (struct sxt_reach){last ? search->trace.begin : begin,
                                        !done && sxt_monotonic_now() - started > patience};
        if (done || ret->reach.broken_off)
            return NULL;
        end = begin - 1;
    }
}

struct sample {
    uint64_t bytes, matches;
    bool cut;
};

static struct sxt_error *sample_chunks(struct sxt_search *search, const struct sxt_stream *stream,
                                       size_t first, size_t end, struct sample *sample)
{
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor feed;
    sxt_stream_cursor_init(&feed, search->set, &SXT_EVERYTHING, 1);
    sxt_stream_cursor_silence(&feed);
    sxt_reader_seek(&feed.reader, stream, first, end);
    struct sxt_event events[SAMPLE_BATCH];
    uint64_t bits = 0;
    for (size_t count = 1, seen = 0; count; seen += count) {
        if (seen >= LONGEST_SAMPLE_EVENTS) {
            sample->bytes += bits / 8;
            sample->cut = true;
            return NULL;
        }
        SXT_TRY(sxt_stream_cursor_read(&feed, events, SAMPLE_BATCH, &count));
        for (size_t i = 0; i < count; i++) {
            bits += events[i].end;
            sample->matches += sxt_filter_passes(search->filter, &events[i], &search->env);
        }
    }
    for (size_t i = first; i < end; i++)
        sample->bytes += stream->chunks.items[i].size;
    return NULL;
}

struct sxt_error *sxt_search_estimate(struct sxt_search *search, struct sxt_estimate *ret)
{
    struct sample sample = {0};
    uint64_t passed = 0;
    double share = (double)SAMPLED_BYTES / (double)SXT_MAX(search->bytes, (uint64_t)1);
    SXT_EACH_OF(stream, search->set->streams, search->set->stream_count) {
        for (size_t first = 0, end; first < stream->chunks.count; first = end) {
            end = stream->independent ? first + 1 : stream->chunks.count;
            if ((double)sample.bytes <= (double)passed * share)
                SXT_TRY(sample_chunks(search, stream, first, end, &sample));
            SXT_TRY(sxt_progress_add(search->set->monitor, 0));
            for (size_t i = first; i < end; i++)
                passed += stream->chunks.items[i].size;
        }
    }
    ret->exact = !sample.cut && sample.bytes == passed;
    ret->count = sample.bytes ? (uint64_t)((sxt_u128)sample.matches * passed / sample.bytes) : 0;
    return NULL;
}
