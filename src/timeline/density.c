#include "timeline/density.h"

#include "trace/scan.h"
#include "trace/stream_cursor.h"

enum { MOST_BYTES_COUNTED = 16 << 20 };

static double place_of(const struct sxt_density *density, sxt_ns time)
{
    return (double)sxt_ns_sub(time, density->span.begin) * density->scale;
}

static size_t bucket_at(const struct sxt_density *density, double place)
{
    return SXT_MIN((size_t)place, density->count - 1);
}

// Spreads `amount` evenly over `span`, and gives the part that fell in view.
static double spread(struct sxt_density *density, struct sxt_span span, double amount)
{
    struct sxt_span seen = sxt_span_intersection(span, density->span);
    if (sxt_span_is_empty(seen))
        return 0;
    double from = place_of(density, seen.begin), to = place_of(density, seen.end) + density->scale;
    double height = amount / (((double)sxt_ns_sub(span.end, span.begin) + 1) * density->scale);
    for (size_t i = bucket_at(density, from); i <= bucket_at(density, to); i++)
        density->values[i] += height * SXT_MAX(0, SXT_MIN(to, (double)i + 1) - SXT_MAX(from, (double)i));
    return height * (to - from);
}

static sxt_ns chunk_begin(const struct sxt_stream *stream, size_t chunk)
{
    return sxt_stream_time(stream, sxt_clock_time(stream->cls->clock, stream->chunks.items[chunk].begin));
}

// Gives about how many bytes would have to be read for a count.
static double spread_stream(struct sxt_density *density, const struct sxt_stream *stream,
                            struct sxt_span trace)
{
    struct sxt_span whole = sxt_span_is_empty(stream->span) ? trace : sxt_stream_span(stream, stream->span);
    if (!stream->seekable) {
        spread(density, whole, (double)stream->bytes);
        return (double)stream->bytes;
    }
    struct sxt_chunk_range range = sxt_select_chunks(stream, &(struct sxt_selection){.span = density->span});
    double bytes = 0;
    for (size_t i = range.first; i < range.end; i++) {
        sxt_ns begin = SXT_MAX(chunk_begin(stream, i), trace.begin);
        sxt_ns end =
            i + 1 < stream->chunks.count ? chunk_begin(stream, i + 1) : SXT_MIN(whole.end, trace.end);
        bytes += spread(density, (struct sxt_span){begin, SXT_MAX(begin, end)},
                        (double)stream->chunks.items[i].size);
    }
    return bytes;
}

static struct sxt_error *count_events(void *context, unsigned worker, const struct sxt_event *events,
                                      size_t count)
{
    (void)worker;
    struct sxt_density *density = context;
    for (size_t i = 0; i < count; i++)
        density->values[bucket_at(density, place_of(density, events[i].time))]++;
    return NULL;
}

struct sxt_error *sxt_density_measure(struct sxt_density *density, const struct sxt_timeline *timeline)
{
    density->scale = (double)density->count / ((double)(density->span.end - density->span.begin) + 1);
    struct sxt_set set = *timeline->set;
    double bytes =
        SXT_SUM(i, set.stream_count,
                set.streams[i].cls->clock ? spread_stream(density, &set.streams[i], timeline->span) : 0);
    density->exact = bytes <= MOST_BYTES_COUNTED;
    if (density->exact && !sxt_span_is_empty(timeline->span)) {
        memset(density->values, 0, density->count * sizeof(*density->values));
        set.jobs = 1;
        SXT_TRY(sxt_scan(&set, &(struct sxt_selection){.span = density->span}, count_events, density));
    }
    return NULL;
}
