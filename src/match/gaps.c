#include "match/gaps.h"

static struct sxt_error *add_gap(struct sxt_gaps *gaps, struct sxt_gap gap, uint64_t count, bool counted,
                                 struct sxt_span within)
{
    if (sxt_span_is_empty(sxt_span_intersection(gap.span, within)))
        return NULL;
    gaps->uncounted |= !counted;
    if (__builtin_add_overflow(gaps->lost_events, SXT_MAX(count, 1), &gaps->lost_events))
        gaps->lost_events = UINT64_MAX;
    return SXT_PUSH(&gaps->list, gap);
}

// Damage that belongs to no stream could have held anything of its trace, at any time.
static struct sxt_error *add_stray_damage(struct sxt_gaps *gaps, const struct sxt_trace *trace,
                                          const bool *classes, struct sxt_span within)
{
    if (SXT_ANY(i, trace->cls->stream_count, sxt_stream_class_has_any(&trace->cls->streams[i], classes)))
        return add_gap(gaps, (struct sxt_gap){trace->host->index, SXT_ALL_TIME}, 1, false, within);
    return NULL;
}

static struct sxt_error *add_damage(struct sxt_gaps *gaps, const struct sxt_set *set, const bool *classes,
                                    struct sxt_span within)
{
    SXT_AUTO_FREE struct sxt_damage_list damage = {0};
    SXT_TRY(sxt_damage_list(set->damage, &damage));
    for (size_t i = 0; i < damage.count; i++) {
        const struct sxt_stream *stream = damage.items[i].stream;
        if (stream && sxt_stream_class_has_any(stream->cls, classes)) {
            struct sxt_gap gap = {stream->host, sxt_stream_span(stream, damage.items[i].span)};
            SXT_TRY(add_gap(gaps, gap, 1, false, within));
        }
        const struct sxt_trace *trace = stream ? NULL : sxt_set_trace_of(set, damage.items[i].trace);
        if (trace && !sxt_span_is_empty(damage.items[i].span))
            SXT_TRY(add_stray_damage(gaps, trace, classes, within));
    }
    return NULL;
}

static int compare_gaps(const void *left, const void *right)
{
    const struct sxt_gap *a = left, *b = right;
    return a->host != b->host ? SXT_COMPARE(a->host, b->host) : SXT_COMPARE(a->span.begin, b->span.begin);
}

static void join_overlaps(struct sxt_gaps *gaps)
{
    SXT_SORT(&gaps->list, compare_gaps);
    struct sxt_gap *list = gaps->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < gaps->list.count; i++) {
        if (kept && list[kept - 1].host == list[i].host && list[i].span.begin <= list[kept - 1].span.end)
            list[kept - 1].span = sxt_span_union(list[kept - 1].span, list[i].span);
        else
            list[kept++] = list[i];
    }
    gaps->list.count = kept;
}

struct sxt_error *sxt_gaps_init(struct sxt_gaps *gaps, const struct sxt_set *set, const bool *classes,
                                struct sxt_span span)
{
    *gaps = (struct sxt_gaps){0};
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        if (!stream->losses.count || !sxt_stream_class_has_any(stream->cls, classes))
            continue;
        SXT_EACH(loss, &stream->losses) {
            struct sxt_gap gap = {stream->host, sxt_stream_span(stream, loss->span)};
            if (loss->kind != SXT_LOST_TIME)
                SXT_TRY(add_gap(gaps, gap, loss->count, loss->kind == SXT_LOST_EVENTS && loss->count, span));
        }
    }
    SXT_TRY(add_damage(gaps, set, classes, span));
    join_overlaps(gaps);
    return NULL;
}

struct sxt_error *sxt_gaps_add_lost_time(struct sxt_gaps *gaps, const struct sxt_set *set,
                                         const bool *classes)
{
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        SXT_EACH(loss, &stream->losses) {
            if (loss->kind == SXT_LOST_TIME && sxt_stream_class_has_any(stream->cls, classes))
                SXT_TRY(SXT_PUSH(&gaps->list,
                                 (struct sxt_gap){stream->host, sxt_stream_span(stream, loss->span)}));
        }
    }
    join_overlaps(gaps);
    return NULL;
}

void sxt_gaps_deinit(struct sxt_gaps *gaps)
{
    free(gaps->list.items);
    *gaps = (struct sxt_gaps){0};
}

const struct sxt_span *sxt_gap_after(const struct sxt_gaps *gaps, uint32_t host, sxt_ns time)
{
    const struct sxt_gap *list = gaps->list.items;
    size_t low = SXT_PARTITION_POINT(
        i, gaps->list.count, list[i].host < host || (list[i].host == host && list[i].span.end < time));
    return low < gaps->list.count && list[low].host == host ? &list[low].span : NULL;
}
