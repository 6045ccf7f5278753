#include "model/segments.h"

#include <inttypes.h>
#include <stdio.h>

// Keeps the keys of calls apart from those of a YAML model's spans.
enum { CALL_FAMILY = 1 };

struct sxt_call_frame {
    int64_t tid;
    uint32_t below; // Or the next free one; 0 for none.
};

void sxt_segments_deinit(struct sxt_segments *segments)
{
    sxt_map_deinit(&segments->innermost);
    free(segments->frames.items);
}

static struct sxt_error *tell(const struct sxt_segments *segments, const struct sxt_span_mark *mark)
{
    return segments->observer->span(segments->observer->context, mark, 0);
}

static struct sxt_str text_or(struct sxt_value value, const char *otherwise, char *digits)
{
    return value.kind == SXT_NULL ? sxt_str(otherwise) : sxt_value_text(&value, digits);
}

// Thread 0 is the idle task of every CPU at once.
int64_t sxt_segment_thread(struct sxt_segments *segments, const struct sxt_attempt *attempt)
{
    int64_t tid;
    bool known =
        segments->observer->span && segments->integer(segments->context, attempt->tid, &tid) == SXT_TRUE;
    return known && tid ? tid : INT64_MIN;
}

// A time that is null, or an end before the beginning, gives way to the usual one. False if one is unknown.
static bool find_times(struct sxt_segments *segments, const struct sxt_term *parts,
                       struct sxt_span_mark *mark)
{
    int64_t end = INT64_MIN, duration = -1;
    if (segments->integer(segments->context, &parts[SXT_SEGMENT_BEGIN], &mark->time) == SXT_UNDECIDED ||
        segments->integer(segments->context, &parts[SXT_SEGMENT_END], &end) == SXT_UNDECIDED ||
        segments->integer(segments->context, &parts[SXT_SEGMENT_DURATION], &duration) == SXT_UNDECIDED)
        return false;
    if (duration >= 0 && __builtin_add_overflow(mark->time, duration, &end))
        return false;
    mark->end = end >= mark->time ? end : mark->end;
    return true;
}

struct sxt_error *sxt_segment_tell(struct sxt_segments *segments, const struct sxt_attempt *attempt,
                                   const struct sxt_term *list, sxt_ns now)
{
    const struct sxt_scenario *scenario = attempt->scenario;
    bool started = scenario->start != SXT_NO_TIME;
    const char *names[SXT_MAX_SPAN_FIELDS];
    struct sxt_value values[SXT_MAX_SPAN_FIELDS];
    struct sxt_span_mark mark = {SXT_MARK_WHOLE,
                                 started ? scenario->start : now,
                                 now,
                                 sxt_segment_thread(segments, attempt),
                                 .field_names = names,
                                 .fields = values};
    if (attempt->in_gap || !find_times(segments, list->parts, &mark))
        return NULL;
    char digits[2][SXT_DIGITS_ROOM];
    mark.name =
        text_or(segments->value(segments->context, &list->parts[SXT_SEGMENT_NAME]), "unknown", digits[0]);
    if (started && scenario->tid != mark.tid)
        mark.tid = INT64_MIN;
    if (mark.tid != INT64_MIN)
        mark.comm = text_or(segments->value(segments->context, attempt->comm), "", digits[1]);
    for (size_t i = SXT_SEGMENT_FIELDS; i < list->part_count && mark.field_count < SXT_COUNT(values);
         i += 2) {
        names[mark.field_count] = list->parts[i].value.s.data;
        values[mark.field_count] = segments->value(segments->context, &list->parts[i + 1]);
        mark.field_count += values[mark.field_count].kind != SXT_NULL;
    }
    return tell(segments, &mark);
}

struct sxt_stack_owner sxt_stack_owner_find(struct sxt_segments *segments, const struct sxt_term *list)
{
    const struct sxt_term *parts = list->parts;
    int64_t fits;
    if (segments->integer(segments->context, &parts[SXT_CALL_FITS], &fits) != SXT_TRUE || !fits)
        return (struct sxt_stack_owner){0};
    struct sxt_stack_owner caller = {true, .holder = SXT_NONE, .tid = INT64_MIN, .own_tid = INT64_MIN};
    if (parts[SXT_CALL_HOLDER].part_count)
        caller.holder = segments->attr(segments->context, &parts[SXT_CALL_HOLDER]);
    for (size_t i = SXT_CALL_THREADS; caller.tid == INT64_MIN && i < SXT_CALL_PARTS; i++)
        segments->integer(segments->context, &parts[i], &caller.tid);
    if (segments->integer(segments->context, &parts[SXT_CALL_OWN_TID], &caller.own_tid) == SXT_TRUE)
        caller.comm =
            sxt_writer_state(segments->writer, segments->value(segments->context, &parts[SXT_CALL_COMM]));
    return caller;
}

static struct sxt_span_mark call_mark(enum sxt_span_mark_type type, sxt_attr stack, sxt_ns time, int64_t tid)
{
    return (struct sxt_span_mark){type, time, .tid = tid, CALL_FAMILY, stack};
}

static struct sxt_error *push_frame(struct sxt_segments *segments, sxt_attr stack, int64_t tid)
{
    if (!segments->free_frame) {
        SXT_TRY(SXT_PUSH(&segments->frames, (struct sxt_call_frame){0}));
        segments->free_frame = (uint32_t)segments->frames.count;
    }
    uint32_t number = segments->free_frame, below = sxt_map_get(&segments->innermost, stack);
    struct sxt_call_frame *frame = &segments->frames.items[number - 1];
    segments->free_frame = frame->below;
    *frame = (struct sxt_call_frame){tid, below == SXT_NONE ? 0 : below};
    return sxt_map_put(&segments->innermost, stack, number);
}

static struct sxt_call_frame free_frame(struct sxt_segments *segments, uint32_t number)
{
    struct sxt_call_frame frame = segments->frames.items[number - 1];
    segments->frames.items[number - 1].below = segments->free_frame;
    segments->free_frame = number;
    return frame;
}

struct sxt_error *sxt_call_flush(struct sxt_segments *segments)
{
    struct sxt_pushed_call *call = &segments->call;
    if (!call->caller.calls)
        return NULL;
    call->caller.calls = false;
    const struct sxt_history_writer *writer = segments->writer;
    struct sxt_state held = sxt_writer_get(writer, call->caller.holder);
    char digits[2][SXT_DIGITS_ROOM];
    struct sxt_span_mark mark = call_mark(SXT_MARK_BEGIN, call->stack, call->time,
                                          held.kind == SXT_STATE_INT ? held.i : call->caller.tid);
    if (!call->forgotten)
        SXT_TRY(push_frame(segments, call->stack, mark.tid));
    mark.name = text_or(sxt_writer_value(writer, call->name), "unknown", digits[0]);
    if (call->caller.by_address && (call->name.kind == SXT_STATE_INT || call->name.kind == SXT_STATE_UINT))
        mark.name = (struct sxt_str){
            digits[0], (size_t)snprintf(digits[0], sizeof(digits[0]), "0x%" PRIx64, call->name.u)};
    if (mark.tid == call->caller.own_tid)
        mark.comm = text_or(sxt_writer_value(writer, call->caller.comm), "", digits[1]);
    return tell(segments, &mark);
}

struct sxt_error *sxt_call_begin(struct sxt_segments *segments, sxt_attr stack, sxt_ns time,
                                 const struct sxt_stack_owner *caller, struct sxt_state name)
{
    SXT_TRY(sxt_call_flush(segments));
    segments->call = (struct sxt_pushed_call){*caller, stack, time, .name = name};
    return NULL;
}

struct sxt_error *sxt_call_end(struct sxt_segments *segments, sxt_attr stack, sxt_ns time)
{
    SXT_TRY(sxt_call_flush(segments));
    uint32_t number = sxt_map_remove(&segments->innermost, stack);
    if (number == SXT_NONE)
        return NULL;
    struct sxt_call_frame frame = free_frame(segments, number);
    if (frame.below)
        SXT_TRY(sxt_map_put(&segments->innermost, stack, frame.below));
    struct sxt_span_mark mark = call_mark(SXT_MARK_END, stack, time, frame.tid);
    return tell(segments, &mark);
}

void sxt_calls_forget(struct sxt_segments *segments, sxt_attr stack)
{
    segments->call.forgotten |= stack == SXT_NONE || stack == segments->call.stack;
    if (stack != SXT_NONE) {
        uint32_t number = sxt_map_remove(&segments->innermost, stack);
        while (number && number != SXT_NONE)
            number = free_frame(segments, number).below;
    } else if (segments->innermost.count) {
        sxt_map_clear(&segments->innermost);
        segments->frames.count = segments->free_frame = 0;
    }
}

struct sxt_error *sxt_calls_end(struct sxt_segments *segments, sxt_attr attr, sxt_ns time)
{
    const struct sxt_history_writer *writer = segments->writer;
    SXT_TRY(sxt_call_flush(segments));
    if (!segments->innermost.count || attr == SXT_NONE)
        return NULL;
    while (sxt_map_get(&segments->innermost, attr) != SXT_NONE)
        SXT_TRY(sxt_call_end(segments, attr, time));
    for (sxt_attr child = sxt_writer_first_child(writer, attr); child != SXT_NONE;
         child = sxt_writer_next_sibling(writer, child))
        SXT_TRY(sxt_calls_end(segments, child, time));
    return NULL;
}
