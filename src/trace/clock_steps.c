#include "trace/clock_steps.h"

#include "base/parallel.h"
#include "base/time_text.h"
#include "ctf/plan.h"
#include "trace/stream_cursor.h"

enum { BATCH_EVENTS = 256, MOST_STEPS = 1 << 16, CHEAP_BYTES = 1 << 20, PAGE_BYTES = 4096 };

// An event that was written late is no step of the clock. It is this late at most, if time then goes on from
// where it was; otherwise this late.
enum { LATEST_LONE_EVENT = 100000000, LATEST_EVENTS = 1000000 };

// The loss lies strictly between the events on either side.
enum { GAP = 3 };

struct backward_step {
    struct sxt_clock_step step;
    sxt_ns from, to;
    bool other_cpu; // Several CPUs' events may have been written in blocks.
};

// One event far from those on either side, which are in order. Its stamp may be damaged, so it moves no
// other.
struct outlier {
    struct sxt_clock_step step;
    sxt_ns time;
    struct sxt_span between;
    size_t falls_before;
};

struct stream_steps {
    bool wanted, read, has_events, too_many;
    struct sxt_span span; // Of its events, as recorded.
    sxt_ns first, last;   // The times at which it starts and stops.
    SXT_ARRAY(struct backward_step) falls;
    SXT_ARRAY(struct outlier) outliers;
};

struct step_search {
    struct sxt_set *set;
    struct stream_steps *of_stream;
};

static void step_search_cleanup(struct step_search *search)
{
    for (size_t i = 0; search->of_stream && i < search->set->stream_count; i++) {
        free(search->of_stream[i].falls.items);
        free(search->of_stream[i].outliers.items);
    }
    free(search->of_stream);
}

static bool may_step(const struct sxt_stream *stream)
{
    if (!stream->cls->clock || sxt_clock_period(stream->cls))
        return false;
    if (!stream->cls->plan->whole_stamps)
        return stream->independent && !stream->seekable;
    // LTTng's own files are whole pages. What was converted only has its name and its header.
    bool monotonic = sxt_stamps_never_step_back(stream->cls) && stream->bytes % PAGE_BYTES == 0;
    // A wrap inside a packet can leave its bounds in order, but hardly those of many packets.
    return !stream->seekable || (!monotonic && stream->bytes <= CHEAP_BYTES);
}

struct event_place {
    struct sxt_clock_step place;
    sxt_ns time;
    uint64_t cycles;
    int32_t cpu;
};

struct step_detector {
    struct stream_steps *findings;
    sxt_ns earlier;            // The time before `latest`.
    struct event_place latest; // The last event that went forward.
    struct event_place suspect;
    bool has_suspect; // An event fell back from `latest`. The next one tells what that was.
};

static struct sxt_error *add_outlier(struct stream_steps *findings, struct event_place mark,
                                     struct sxt_span between)
{
    return SXT_PUSH(&findings->outliers,
                    (struct outlier){mark.place, mark.time, between, findings->falls.count});
}

// `next` is SXT_NS_MIN at the end of the stream.
static struct sxt_error *classify_suspect(struct step_detector *detector, sxt_ns next)
{
    struct stream_steps *findings = detector->findings;
    struct event_place latest = detector->latest, suspect = detector->suspect;
    detector->has_suspect = false;
    findings->too_many |= findings->falls.count + findings->outliers.count == MOST_STEPS;
    if (findings->too_many ||
        (next >= latest.time && sxt_ns_sub(latest.time, suspect.time) <= LATEST_LONE_EVENT))
        return NULL;
    if (next >= latest.time)
        return add_outlier(findings, suspect, (struct sxt_span){latest.time, next});
    sxt_ns earlier = detector->earlier;
    detector->earlier = SXT_NS_MIN;
    detector->latest = suspect;
    if (earlier != SXT_NS_MIN && suspect.time >= earlier)
        return add_outlier(findings, latest, (struct sxt_span){earlier, suspect.time});
    return SXT_PUSH(&findings->falls, (struct backward_step){suspect.place, latest.time, suspect.time,
                                                             latest.cpu != suspect.cpu});
}

static struct sxt_error *detect(struct step_detector *detector, const struct sxt_event *event)
{
    const struct sxt_packet *packet = event->packet;
    if (detector->has_suspect)
        SXT_TRY(classify_suspect(detector, event->time));
    struct event_place mark = {{packet->file, 8 * packet->offset + event->start, 0},
                               event->time,
                               event->cycles,
                               sxt_event_cpu(event)};
    // A narrow stamp that steps back has been judged to be late already.
    if (event->time >= detector->latest.time ||
        (!packet->cls->plan->whole_stamps && event->start > packet->head_bits)) {
        detector->earlier = detector->latest.time;
        detector->latest = mark;
        return NULL;
    }
    detector->suspect = mark;
    detector->has_suspect = sxt_ns_sub(detector->latest.time, event->time) > LATEST_EVENTS ||
                            event->cycles < detector->latest.cycles / 2;
    return NULL;
}

// Where packets follow each other in time, the clock is sound, and a stamp outside its packet is not.
static bool is_outside_packet(const struct sxt_reader *reader, const struct sxt_event *event)
{
    const struct sxt_stream *stream = reader->source.stream;
    struct sxt_packet_facts packet = sxt_head_facts(&reader->head);
    return stream->seekable && stream->packets > 1 && (packet.seen & SXT_ROLE_END_CLOCK) &&
           (event->cycles < packet.begin || event->cycles > packet.end);
}

static struct sxt_error *read_stream(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct step_search *search = context;
    struct stream_steps *findings = &search->of_stream[index];
    const struct sxt_stream *stream = &search->set->streams[index];
    if (!findings->wanted || findings->read)
        return NULL;
    findings->read = true;
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor input;
    sxt_stream_cursor_init(&input, search->set, &SXT_EVERYTHING, search->set->jobs);
    sxt_stream_cursor_silence(&input);
    sxt_reader_seek(&input.reader, stream, 0, stream->chunks.count);
    struct step_detector detector = {findings, SXT_NS_MIN, .latest.time = SXT_NS_MIN};
    struct sxt_event events[BATCH_EVENTS];
    findings->span = SXT_EMPTY_SPAN;
    for (;;) {
        size_t count;
        SXT_TRY(sxt_stream_cursor_read(&input, events, BATCH_EVENTS, &count));
        SXT_TRY(sxt_progress_add(search->set->monitor, 0));
        if (!count)
            break;
        findings->first = findings->has_events ? findings->first : events->time;
        findings->has_events = true;
        // Of events that go forward, only the last two matter.
        size_t rising = 0;
        for (sxt_ns time = detector.latest.time; rising < count && events[rising].time >= time; rising++)
            time = events[rising].time;
        size_t first =
            rising == count && count > 2 && !detector.has_suspect && !stream->seekable ? count - 2 : 0;
        findings->span.begin = SXT_MIN(findings->span.begin, events->time);
        for (size_t i = first; i < count; i++) {
            findings->span =
                sxt_span_union(findings->span, (struct sxt_span){events[i].time, events[i].time});
            SXT_TRY(is_outside_packet(&input.reader, &events[i]) ? NULL : detect(&detector, &events[i]));
        }
    }
    SXT_TRY(detector.has_suspect ? classify_suspect(&detector, SXT_NS_MIN) : NULL);
    findings->last = detector.latest.time;
    return NULL;
}

// The streams of one host that have events with times.
struct timed_streams {
    SXT_ARRAY(uint32_t) streams;
};

static bool step_together(const struct step_search *search, const struct timed_streams *group)
{
    size_t count = search->of_stream[group->streams.items[0]].falls.count;
    if (!count)
        return false;
    for (size_t i = 0; i < group->streams.count; i++) {
        const struct stream_steps *findings = &search->of_stream[group->streams.items[i]];
        if (findings->too_many || findings->falls.count != count)
            return false;
        SXT_EACH_OF(fall, findings->falls.items, count) {
            if (fall->other_cpu ||
                (group->streams.count > 1 && sxt_ns_sub(fall->from, fall->to) <= LATEST_LONE_EVENT))
                return false;
        }
    }
    return true;
}

// `span` is on the host's own clock.
static struct sxt_error *lose_time(struct sxt_stream *stream, struct sxt_span span)
{
    sxt_ns shift = stream->trace->shift;
    if (!sxt_span_is_all(span))
        span = (struct sxt_span){sxt_ns_sub(span.begin, shift), sxt_ns_sub(span.end, shift)};
    return SXT_PUSH(&stream->losses, (struct sxt_loss){SXT_LOST_TIME, .span = span});
}

static struct sxt_error *shift_later_events(struct step_search *search, const struct timed_streams *group)
{
    sxt_ns shift = 0;
    for (size_t k = 0; k < search->of_stream[group->streams.items[0]].falls.count; k++) {
        struct sxt_span twice = SXT_EMPTY_SPAN;
        for (size_t i = 0; i < group->streams.count; i++) {
            const struct backward_step *fall = &search->of_stream[group->streams.items[i]].falls.items[k];
            twice = sxt_span_union(twice, (struct sxt_span){fall->to, fall->from});
        }
        sxt_ns at = sxt_ns_add(twice.end, shift);
        shift = sxt_ns_sub(sxt_ns_add(at, GAP), twice.begin);
        for (size_t i = 0; i < group->streams.count; i++) {
            struct sxt_stream *stream = &search->set->streams[group->streams.items[i]];
            struct sxt_clock_step step = search->of_stream[stream->index].falls.items[k].step;
            step.shift = shift;
            SXT_TRY(SXT_PUSH(&stream->clock_steps, step));
            SXT_TRY(lose_time(stream, (struct sxt_span){sxt_ns_add(at, 1), sxt_ns_add(at, GAP - 1)}));
        }
    }
    // What the packets declare may lie after any of the steps.
    for (size_t i = 0; i < group->streams.count; i++) {
        struct sxt_stream *stream = &search->set->streams[group->streams.items[i]];
        SXT_EACH(loss, &stream->losses)
            loss->span.end = sxt_ns_add(loss->span.end, loss->kind == SXT_LOST_TIME ? 0 : shift);
    }
    return NULL;
}

static struct sxt_error *list_stretches(struct step_search *search, const struct timed_streams *group)
{
    const struct sxt_stream *any = &search->set->streams[group->streams.items[0]];
    size_t steps = any->clock_steps.count;
    for (size_t k = 0; k <= steps; k++) {
        struct sxt_stretch stretch = {SXT_EMPTY_SPAN, k ? any->clock_steps.items[k - 1].shift : 0};
        for (size_t i = 0; i < group->streams.count; i++) {
            const struct stream_steps *findings = &search->of_stream[group->streams.items[i]];
            const struct backward_step *falls = findings->falls.items;
            sxt_ns begin = k ? falls[k - 1].to : findings->first;
            sxt_ns end = k < steps ? falls[k].from : findings->last;
            stretch.recorded = sxt_span_union(stretch.recorded, (struct sxt_span){SXT_MIN(begin, end), end});
        }
        SXT_TRY(SXT_PUSH(&search->set->stretches, stretch));
    }
    return NULL;
}

static struct sxt_error *lose_repeated_time(struct sxt_stream *stream, const struct stream_steps *findings)
{
    if (findings->too_many)
        return lose_time(stream, SXT_ALL_TIME);
    SXT_EACH(fall, &findings->falls)
        SXT_TRY(lose_time(stream, (struct sxt_span){fall->to, sxt_ns_add(fall->from, GAP - 1)}));
    return NULL;
}

static int by_place(const void *left, const void *right)
{
    const struct sxt_clock_step *a = left, *b = right;
    return a->file != b->file ? SXT_COMPARE(a->file, b->file) : SXT_COMPARE(a->bit, b->bit);
}

// Each goes between its neighbours, where all time is lost.
static struct sxt_error *place_outliers(struct sxt_stream *stream, const struct stream_steps *findings)
{
    size_t counted_on = stream->clock_steps.count;
    SXT_EACH(outlier, &findings->outliers) {
        sxt_ns shift = counted_on && outlier->falls_before
                           ? stream->clock_steps.items[outlier->falls_before - 1].shift
                           : 0;
        sxt_ns begin = sxt_ns_add(sxt_ns_add(outlier->between.begin, shift), 1);
        sxt_ns end = sxt_ns_sub(sxt_ns_add(outlier->between.end, shift), 1);
        struct sxt_clock_step step = outlier->step;
        SXT_TRY(SXT_PUSH(&stream->clock_steps,
                         (struct sxt_clock_step){step.file, step.bit, sxt_ns_sub(begin, outlier->time)}));
        SXT_TRY(SXT_PUSH(&stream->clock_steps, (struct sxt_clock_step){step.file, step.bit + 1, shift}));
        SXT_TRY(lose_time(stream, (struct sxt_span){begin, SXT_MAX(begin, end)}));
    }
    SXT_SORT(&stream->clock_steps, by_place);
    return NULL;
}

static struct sxt_error *report_step(const struct sxt_set *set, const struct sxt_stream *stream,
                                     const struct stream_steps *findings, bool counted_on)
{
    const struct backward_step *fall = findings->falls.items;
    struct sxt_clock_step place = fall ? fall->step : findings->outliers.items->step;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (fall) {
        sxt_text_add(&text, "the clock steps back by ");
        sxt_text_duration(&text, sxt_ns_sub(fall->from, fall->to));
        sxt_text_add(&text, counted_on
                                ? ", so a duration across the step is unknown"
                                : ", so durations are unknown in the stretch that it goes through twice");
        if (counted_on && !set->stretches.count)
            sxt_text_add(&text, ", and this host's later times, in analyses and in --begin and --end, are "
                                "not the recorded ones but count on from it");
    } else {
        sxt_text_add(
            &text, "time steps back beside this event, so its time and the durations across it are unknown");
    }
    struct sxt_error *what = sxt_fail(SXT_E_CORRUPT, "%s; " SXT_UNWRAP_ADVICE, sxt_text_string(&text));
    return sxt_oddity_note(set->damage, stream->trace->cls, SXT_ODD_CLOCK_STEP,
                           sxt_error_at_offset(what, stream->files.items[place.file], place.bit / 8));
}

static bool found_any(const struct stream_steps *findings)
{
    return findings->falls.count || findings->outliers.count;
}

static struct sxt_error *repair_host(struct step_search *search, uint32_t host)
{
    struct sxt_set *set = search->set;
    SXT_AUTO_FREE struct timed_streams group = {0};
    for (uint32_t i = 0; i < set->stream_count; i++) {
        if (set->streams[i].host == host && search->of_stream[i].has_events)
            SXT_TRY(SXT_PUSH(&group.streams, i));
    }
    bool together = group.streams.count && step_together(search, &group);
    if (together)
        SXT_TRY(shift_later_events(search, &group));
    if (together && set->host_count == 1)
        SXT_TRY(list_stretches(search, &group));
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        const struct stream_steps *findings = &search->of_stream[stream->index];
        if (stream->host != host || (!together && !found_any(findings)))
            continue;
        stream->steps_back = true;
        stream->seekable = false;
        stream->span = SXT_EMPTY_SPAN;
        SXT_TRY(together ? NULL : lose_repeated_time(stream, findings));
        SXT_TRY(place_outliers(stream, findings));
        sxt_stream_sort_losses(stream);
        SXT_TRY(found_any(findings) ? report_step(set, stream, findings, together) : NULL);
    }
    return NULL;
}

// Finding the span of a stream that cannot seek would take another read of all of it.
static void remember_span(const struct step_search *search, const struct sxt_trace *trace)
{
    struct sxt_span span = SXT_EMPTY_SPAN;
    SXT_EACH_OF(stream, trace->streams, trace->stream_count) {
        if (!search->of_stream[stream->index].read || stream->seekable)
            return;
        span = sxt_span_union(span, search->of_stream[stream->index].span);
    }
    sxt_trace_know_span(trace, span);
}

struct sxt_error *sxt_find_clock_steps(struct sxt_set *set)
{
    SXT_AUTO(step_search)
    struct step_search search = {set,
                                 SXT_TRY_ALLOC(calloc(set->stream_count + 1, sizeof(struct stream_steps)))};
    SXT_AUTO_FREE bool *steps = SXT_TRY_ALLOC(calloc(set->host_count + 1, sizeof(*steps)));
    bool any = false;
    for (size_t i = 0; i < set->stream_count; i++)
        any |= search.of_stream[i].wanted = set->streams[i].chunks.count && may_step(&set->streams[i]);
    if (!any)
        return NULL;
    SXT_TRY(sxt_parallel_for(set->jobs, set->stream_count, read_stream, &search));
    any = false;
    for (size_t i = 0; i < set->stream_count; i++)
        any |= steps[set->streams[i].host] |= found_any(&search.of_stream[i]);
    for (size_t i = 0; !any && i < set->trace_count; i++)
        remember_span(&search, &set->traces[i]);
    if (!any)
        return NULL;
    for (size_t i = 0; i < set->stream_count; i++)
        search.of_stream[i].wanted = steps[set->streams[i].host] && set->streams[i].cls->clock;
    SXT_TRY(sxt_parallel_for(set->jobs, set->stream_count, read_stream, &search));
    for (uint32_t host = 0; host < set->host_count; host++)
        SXT_TRY(steps[host] ? repair_host(&search, host) : NULL);
    return NULL;
}

bool sxt_host_loses_time(const struct sxt_set *set, const struct sxt_host *host, struct sxt_span span)
{
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        for (size_t i = 0; stream->steps_back && stream->host == host->index && i < stream->losses.count;
             i++) {
            const struct sxt_loss *loss = &stream->losses.items[i];
            if (loss->kind == SXT_LOST_TIME && sxt_spans_overlap(span, sxt_stream_span(stream, loss->span)))
                return true;
        }
    }
    return false;
}
