#include "trace/stretches.h"

#include <inttypes.h>

#include "ctf/roles.h"

bool sxt_set_moves_events(const struct sxt_set *set)
{
    for (size_t i = 0; i < set->stream_count; i++) {
        if (set->streams[i].clock_steps.count)
            return true;
    }
    return false;
}

sxt_ns sxt_event_recorded_time(const struct sxt_event *event)
{
    const struct sxt_stream *stream = event->packet->stream;
    if (SXT_LIKELY(!stream || !stream->clock_steps.count))
        return event->time;
    sxt_ns own = sxt_ns_add(sxt_clock_time(stream->cls->clock, event->cycles), stream->trace->shift);
    return sxt_host_time(stream->trace->host, own);
}

static struct sxt_span span_of_stretch(const struct sxt_set *set, size_t index)
{
    struct sxt_span own = set->stretches.items[index].recorded;
    return (struct sxt_span){sxt_host_time(set->hosts, own.begin), sxt_host_time(set->hosts, own.end)};
}

static sxt_ns count_in(const struct sxt_set *set, size_t index, sxt_ns recorded)
{
    return sxt_ns_add(recorded, set->stretches.items[index].shift);
}

sxt_ns sxt_recorded_time(const struct sxt_set *set, sxt_ns counted)
{
    if (!set->stretches.count || counted == SXT_NS_MIN || counted == SXT_NS_MAX)
        return counted;
    size_t index = SXT_PARTITION_POINT(i, set->stretches.count - 1,
                                       count_in(set, i + 1, span_of_stretch(set, i + 1).begin) <= counted);
    return sxt_ns_sub(counted, set->stretches.items[index].shift);
}

struct sxt_span sxt_recorded_span(const struct sxt_set *set, struct sxt_span counted)
{
    return (struct sxt_span){sxt_recorded_time(set, counted.begin), sxt_recorded_time(set, counted.end)};
}

struct sxt_span sxt_recorded_extent(const struct sxt_set *set, struct sxt_span whole)
{
    struct sxt_span all = set->stretches.count ? SXT_EMPTY_SPAN : whole;
    for (size_t i = 0; i < set->stretches.count; i++)
        all = sxt_span_union(all, span_of_stretch(set, i));
    return all;
}

// How many stretches the span touches, and the first of them.
static size_t find_touched(const struct sxt_set *set, struct sxt_span span, size_t *first)
{
    size_t count = 0;
    for (size_t i = set->stretches.count; i-- > 0;) {
        if (sxt_spans_overlap(span, span_of_stretch(set, i))) {
            *first = i;
            count++;
        }
    }
    return count;
}

struct sxt_error *sxt_count_time(const struct sxt_set *set, sxt_ns *time)
{
    size_t index = 0, other;
    size_t count = find_touched(set, (struct sxt_span){*time, *time}, &index);
    if (count == 1) {
        *time = count_in(set, index, *time);
        return NULL;
    }
    if (!find_touched(set, (struct sxt_span){SXT_NS_MIN, *time}, &other))
        return NULL;
    if (!find_touched(set, (struct sxt_span){*time, SXT_NS_MAX}, &other)) {
        *time = count_in(set, set->stretches.count - 1, *time);
        return NULL;
    }
    SXT_AUTO(sxt_text) struct sxt_text first = {0};
    sxt_text_from_start(&first, set, count ? count_in(set, index, *time) : *time);
    struct sxt_error *err =
        count ? sxt_fail(SXT_E_USAGE, "the clock steps back, and reads this time %zu times, first at %s",
                         count, sxt_text_string(&first))
              : sxt_fail(SXT_E_USAGE, "the clock steps back, and no part of the trace has this time");
    return sxt_error_hint(err, "give the time from the start of the trace, as in +1.5s; " SXT_UNWRAP_ADVICE);
}

bool sxt_count_span(const struct sxt_set *set, struct sxt_span *span)
{
    size_t index = 0;
    if (find_touched(set, *span, &index) != 1)
        return false;
    struct sxt_span part = sxt_span_intersection(*span, span_of_stretch(set, index));
    *span = (struct sxt_span){count_in(set, index, part.begin), count_in(set, index, part.end)};
    return true;
}

void sxt_text_from_start(struct sxt_text *out, const struct sxt_set *set, sxt_ns counted)
{
    struct sxt_span trace;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_set_span(set, &trace);
    out->failed |= err != NULL;
    if (!err)
        sxt_text_printf(out, "+%" PRId64 "ns", SXT_MAX(sxt_ns_sub(counted, trace.begin), (sxt_ns)0));
}
