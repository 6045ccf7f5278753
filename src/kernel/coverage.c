#include "kernel/coverage.h"

#include "trace/sideband.h"
#include "trace/stream_cursor.h"

enum { BATCH_EVENTS = 128 };

// LTTng discards an event that does not fit its packet while no other is free, and closes the packet only
// once one is. So the losses that a packet declares lie at its very end, among the events in this many last
// bytes, or else before its first event, if the packet before it was closed with none free.
enum { CROWDED_BYTES = 512, RECENT_EVENTS = 128 };

struct spans {
    struct sxt_span *items;
    size_t count, capacity;
};

static int by_begin(const void *left, const void *right)
{
    const struct sxt_span *a = left, *b = right;
    return SXT_COMPARE(a->begin, b->begin);
}

// Follows a stream's events to find where, in a stretch with losses, the trouble starts.
struct tail {
    struct {
        sxt_ns time;
        uint64_t bit;
    } recent[RECENT_EVENTS];
    size_t count;
    sxt_ns first; // The time of the packet's first event.
};

static sxt_ns last_sure_time(const struct tail *tail, sxt_ns otherwise)
{
    for (size_t back = 1; back <= SXT_MIN(tail->count, (size_t)RECENT_EVENTS); back++) {
        size_t at = (tail->count - back) % RECENT_EVENTS, last = (tail->count - 1) % RECENT_EVENTS;
        if (tail->recent[at].bit + UINT64_C(8) * CROWDED_BYTES <= tail->recent[last].bit)
            return tail->recent[at].time;
    }
    return otherwise;
}

static struct sxt_error *narrow_loss(struct spans *gaps, size_t index, const struct tail *tail)
{
    struct sxt_span loss = gaps->items[index];
    sxt_ns sure = last_sure_time(tail, SXT_NS_MIN);
    if (!sxt_span_holds(loss, sure))
        return NULL;
    gaps->items[index].begin = sure;
    return tail->first > loss.begin ? SXT_PUSH(gaps, (struct sxt_span){loss.begin, tail->first}) : NULL;
}

// The stream's losses are the gaps from `first` on.
static struct sxt_error *narrow_losses(struct sxt_stream_cursor *cursor, const struct sxt_stream *stream,
                                       struct spans *gaps, size_t first)
{
    struct sxt_event events[BATCH_EVENTS];
    struct tail tail = {.count = 0};
    size_t next = 0, count;
    do {
        SXT_TRY(sxt_stream_cursor_read(cursor, events, BATCH_EVENTS, &count));
        if (!count || events->start == events->packet->head_bits ||
            (tail.count && events->start < tail.recent[(tail.count - 1) % RECENT_EVENTS].bit)) {
            for (; next < stream->losses.count && (!count || gaps->items[first + next].end <= events->time);
                 next++) {
                if (stream->losses.items[next].kind == SXT_LOST_EVENTS)
                    SXT_TRY(narrow_loss(gaps, first + next, &tail));
            }
            tail.count = 0;
        }
        if (count && !tail.count)
            tail.first = events->time;
        for (size_t i = 0; i < count; i++, tail.count++) {
            tail.recent[tail.count % RECENT_EVENTS].time = events[i].time;
            tail.recent[tail.count % RECENT_EVENTS].bit = events[i].start;
        }
    } while (count);
    return NULL;
}

struct gap_search {
    struct sxt_coverage *coverage;
    const struct sxt_set *set;
    const struct sxt_kernel_layout *layout;
    struct sxt_selection switches;
    const bool *no_classes;
};

static bool has_class(const struct gap_search *search, const struct sxt_stream *stream, bool only_switches)
{
    SXT_EACH_OF(cls, stream->cls->events, stream->cls->event_count) {
        if (only_switches ? search->switches.classes[cls->index]
                          : sxt_kernel_meaning(search->layout, cls) != NULL)
            return true;
    }
    return false;
}

static struct sxt_error *add_damage(void *gaps, const struct sxt_damage *damage)
{
    return SXT_PUSH((struct spans *)gaps, sxt_stream_own_span(damage->stream, damage->span));
}

// Each gap is open at both ends: the events at those very times are there.
static struct sxt_error *add_gaps(const struct gap_search *search, const struct sxt_stream *stream,
                                  struct spans *gaps)
{
    size_t first = gaps->count;
    bool lttng = sxt_trace_is_lttng(stream->trace);
    for (size_t i = 0; i < stream->losses.count; i++) {
        struct sxt_span loss = stream->losses.items[i].span, gap = sxt_stream_own_span(stream, loss);
        // A ring buffer that was overwritten starts with a loss, and does not say since when.
        gap.begin = !lttng && loss.end == stream->span.begin ? SXT_NS_MIN : gap.begin;
        SXT_TRY(SXT_PUSH(gaps, gap));
    }
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor cursor;
    struct sxt_selection all = {.span = SXT_ALL_TIME, .own_clock = true};
    bool narrow = lttng && stream->discarded_events;
    // Damage inside a packet only shows in reading it. With no event to deliver, that is quick.
    all.classes = narrow ? NULL : search->no_classes;
    sxt_stream_cursor_init(&cursor, search->set, &all, 1);
    sxt_reader_seek(&cursor.reader, stream, 0, stream->chunks.count);
    struct sxt_event unused[BATCH_EVENTS];
    size_t count;
    SXT_TRY(narrow ? narrow_losses(&cursor, stream, gaps, first)
                   : sxt_stream_cursor_read(&cursor, unused, BATCH_EVENTS, &count));
    return sxt_damage_visit(search->set->damage, stream, add_damage, gaps);
}

static struct sxt_error *add_covered(struct sxt_coverage *coverage, int32_t cpu, struct sxt_span span)
{
    if (sxt_span_is_empty(span))
        return NULL;
    SXT_TRY(
        SXT_PUSH(&coverage->changes, (struct sxt_coverage_change){span.begin, cpu, false, SXT_UNKNOWN_ID}));
    return SXT_PUSH(&coverage->changes,
                    (struct sxt_coverage_change){sxt_ns_add(span.end, 1), cpu, true, SXT_UNKNOWN_ID});
}

// The first switch in a covered span names the thread that was running from its start.
static struct sxt_error *look_ahead(const struct gap_search *search, const struct sxt_stream *stream,
                                    struct sxt_coverage_change *change, const struct sxt_coverage_change *end)
{
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor cursor;
    sxt_stream_cursor_init(&cursor, search->set, &search->switches, 1);
    sxt_stream_cursor_silence(&cursor);
    sxt_reader_seek(&cursor.reader, stream, 0, stream->chunks.count);
    struct sxt_event events[BATCH_EVENTS];
    for (size_t count = 1; count && change < end;) {
        SXT_TRY(sxt_stream_cursor_read(&cursor, events, BATCH_EVENTS, &count));
        for (const struct sxt_event *event = events; event < events + count && change < end; event++) {
            while (change < end && change[1].time <= event->time)
                change += 2;
            if (change < end && change->time <= event->time &&
                change->cpu == sxt_cpu_or_first(sxt_event_cpu(event))) {
                change->tid =
                    sxt_kernel_integer(sxt_kernel_meaning(search->layout, event->cls), event, SXT_K_TID);
                change += 2;
            }
        }
    }
    return NULL;
}

// LTTng makes a CPU's buffers when it first comes online. So nothing is missing before a packet numbered 0.
static bool is_whole_from_start(const struct sxt_stream *stream)
{
    const struct sxt_field_class *context = stream->cls->packet_context;
    // Before 2.8 it had no such numbers, though a converted trace has.
    const struct sxt_value *minor = sxt_env_find(stream->cls->trace, "tracer_minor");
    const struct sxt_value *major = sxt_env_find(stream->cls->trace, "tracer_major");
    bool is_old = major && minor && major->u == 2 && minor->u < 8;
    return !stream->continued && !is_old && context && sxt_child_find(context, "packet_seq_num");
}

// What a CPU's switches say of the ends of its stream. It comes online idle. To go offline it runs cpuhp/N,
// and last of all migration/N.
struct ends {
    bool began_busy, went_offline;
};

static struct sxt_error *read_ends(const struct gap_search *search, const struct sxt_stream *stream,
                                   bool last, struct ends *ends)
{
    enum { LAST_CHUNKS = 2 };
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor cursor;
    sxt_stream_cursor_init(&cursor, search->set, &search->switches, 1);
    sxt_stream_cursor_silence(&cursor);
    size_t chunks = stream->chunks.count;
    sxt_reader_seek(&cursor.reader, stream, last && chunks > LAST_CHUNKS ? chunks - LAST_CHUNKS : 0, chunks);
    struct sxt_event events[BATCH_EVENTS];
    bool going_down = false;
    for (size_t count = 1; count;) {
        SXT_TRY(sxt_stream_cursor_read(&cursor, events, BATCH_EVENTS, &count));
        for (const struct sxt_event *event = events; event < events + count; event++) {
            const struct sxt_kernel_class *cls = sxt_kernel_meaning(search->layout, event->cls);
            if (!last) {
                ends->began_busy |= sxt_kernel_integer(cls, event, SXT_K_TID) != 0;
                return NULL;
            }
            struct sxt_str name = sxt_kernel_text(cls, event, SXT_K_COMM);
            bool parks = sxt_is_parked(sxt_kernel_integer(cls, event, SXT_K_STATE));
            bool is_hotplug = sxt_str_starts(name, "cpuhp/"), is_stopper = sxt_str_starts(name, "migration/");
            going_down = is_hotplug || (is_stopper && parks) || going_down;
            if (sxt_kernel_integer(cls, event, SXT_K_NEXT_TID))
                ends->went_offline =
                    going_down && sxt_str_starts(sxt_kernel_text(cls, event, SXT_K_NEXT_COMM), "migration/");
            else
                ends->went_offline = going_down && (is_hotplug || is_stopper);
        }
    }
    return NULL;
}

// Before and after its packets a CPU is in a gap, unless it was offline. Other tracers' packets only span
// their events, and say nothing of when tracing was on.
static struct sxt_error *add_margins(const struct gap_search *search, const struct sxt_stream *const *streams,
                                     size_t count, struct sxt_span span, struct spans *gaps)
{
    struct sxt_span all = SXT_EMPTY_SPAN, common = SXT_ALL_TIME;
    bool whole = true;
    for (size_t i = 0; i < count; i++) {
        struct sxt_span packets = sxt_stream_own_span(streams[i], streams[i]->span);
        if (!sxt_trace_is_lttng(streams[i]->trace) || sxt_span_is_empty(packets))
            continue;
        packets.end = streams[i]->closed ? packets.end : SXT_NS_MAX;
        all = sxt_span_union(all, packets);
        common = (struct sxt_span){SXT_MAX(common.begin, packets.begin), SXT_MIN(common.end, packets.end)};
        whole &= is_whole_from_start(streams[i]);
    }
    bool late = whole && common.begin > span.begin && all.begin > span.begin;
    struct ends ends = {0};
    for (size_t i = 0; i < count; i++) {
        if (late && has_class(search, streams[i], true))
            SXT_TRY(read_ends(search, streams[i], false, &ends));
        if (common.end < span.end && has_class(search, streams[i], true))
            SXT_TRY(read_ends(search, streams[i], true, &ends));
    }
    if (common.begin > span.begin && (!late || ends.began_busy))
        SXT_TRY(SXT_PUSH(gaps, (struct sxt_span){SXT_NS_MIN, common.begin}));
    return common.end < span.end && !ends.went_offline
               ? SXT_PUSH(gaps, (struct sxt_span){common.end, SXT_NS_MAX})
               : NULL;
}

// `streams` are all of one CPU: it has one in each channel.
static struct sxt_error *search_cpu(const struct gap_search *search, const struct sxt_stream *const *streams,
                                    size_t count, struct sxt_span span)
{
    SXT_AUTO_FREE struct spans gaps = {0};
    for (size_t i = 0; i < count; i++)
        SXT_TRY(add_gaps(search, streams[i], &gaps));
    SXT_TRY(add_margins(search, streams, count, span, &gaps));
    SXT_SORT(&gaps, by_begin);

    struct sxt_coverage *coverage = search->coverage;
    size_t first = coverage->changes.count;
    int32_t cpu = sxt_cpu_or_first(streams[0]->cpu);
    for (const struct sxt_span *gap = gaps.items; gap && gap < gaps.items + gaps.count; gap++) {
        SXT_TRY(add_covered(coverage, cpu, (struct sxt_span){span.begin, SXT_MIN(gap->begin, span.end)}));
        span.begin = SXT_MAX(span.begin, SXT_MAX(gap->end, sxt_ns_add(gap->begin, 1)));
    }
    SXT_TRY(add_covered(coverage, cpu, span));
    if (coverage->changes.count == first) // It is never covered, but it exists.
        return SXT_PUSH(&coverage->changes,
                        (struct sxt_coverage_change){span.end, cpu, true, SXT_UNKNOWN_ID});
    for (size_t i = 0; i < count; i++) {
        if (has_class(search, streams[i], true))
            SXT_TRY(look_ahead(search, streams[i], coverage->changes.items + first,
                               coverage->changes.items + coverage->changes.count));
    }
    return NULL;
}

static int by_cpu(const void *left, const void *right)
{
    const struct sxt_stream *a = *(const struct sxt_stream *const *)left,
                            *b = *(const struct sxt_stream *const *)right;
    return a->cpu != b->cpu ? SXT_COMPARE(a->cpu, b->cpu) : SXT_COMPARE(a->index, b->index);
}

static struct sxt_error *search_trace(const struct gap_search *search, const struct sxt_trace *trace,
                                      struct sxt_span span)
{
    SXT_AUTO_ARRAY(const struct sxt_stream *) streams = {0};
    for (const struct sxt_stream *stream = trace->streams; stream < trace->streams + trace->stream_count;
         stream++) {
        search->coverage->streams[stream->index] =
            has_class(search, stream, false) || sxt_switch_records_of(trace->cls);
        if (search->coverage->streams[stream->index])
            SXT_TRY(SXT_PUSH(&streams, stream));
    }
    SXT_SORT(&streams, by_cpu);
    for (size_t first = 0, end; first < streams.count; first = end) {
        for (end = first + 1; end < streams.count && streams.items[end]->cpu == streams.items[first]->cpu;)
            end++;
        SXT_TRY(search_cpu(search, streams.items + first, end - first, span));
    }
    return NULL;
}

static struct sxt_error *search_unless_covered(const struct gap_search *search, const struct sxt_trace *trace,
                                               struct spans *covered)
{
    struct sxt_span span;
    SXT_TRY(sxt_trace_own_span(search->set, trace, &span));
    if (SXT_ANY(i, covered->count, !sxt_span_is_empty(sxt_span_intersection(span, covered->items[i]))))
        return NULL;
    search->coverage->span = sxt_span_union(search->coverage->span, span);
    SXT_TRY(SXT_PUSH(covered, span));
    return sxt_span_is_empty(span) ? NULL : search_trace(search, trace, span);
}

static int by_time(const void *left, const void *right)
{
    const struct sxt_coverage_change *a = left, *b = right;
    return SXT_COMPARE(a->time, b->time) ?: SXT_COMPARE(b->in_gap, a->in_gap) ?: SXT_COMPARE(a->cpu, b->cpu);
}

struct sxt_error *sxt_coverage_init(struct sxt_coverage *coverage, const struct sxt_set *set,
                                    const struct sxt_host *host, const struct sxt_kernel_layout *layout)
{
    *coverage = (struct sxt_coverage){.span = SXT_EMPTY_SPAN};
    coverage->streams = SXT_TRY_ALLOC(calloc(set->stream_count + 1, sizeof(bool)));
    SXT_AUTO(sxt_kernel_choice) struct sxt_kernel_choice switches = {0};
    SXT_AUTO(sxt_kernel_choice) struct sxt_kernel_choice none = {0};
    SXT_TRY(sxt_kernel_choice_init(&switches, set, layout, SXT_KIND(SWITCH)));
    SXT_TRY(sxt_kernel_choice_init(&none, set, layout, 0));

    struct gap_search search = {
        coverage, set, layout, {SXT_ALL_TIME, switches.classes, .own_clock = true}, none.classes};
    SXT_AUTO_FREE struct spans covered = {0};
    SXT_TRY(search_unless_covered(&search, host->kernel, &covered));
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        if (trace->host == host && trace != host->kernel && sxt_trace_is_kernel(trace))
            SXT_TRY(search_unless_covered(&search, trace, &covered));
    }
    SXT_SORT(&coverage->changes, by_time);
    return NULL;
}

void sxt_coverage_deinit(struct sxt_coverage *coverage)
{
    free(coverage->changes.items);
    free(coverage->streams);
}
