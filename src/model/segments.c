#include "model/segments.h"

// Keeps the keys of calls apart from those of a YAML model's spans.
enum { CALL_FAMILY = 1 };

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
    struct sxt_stack_owner caller = {true, SXT_NONE, INT64_MIN, .own_tid = INT64_MIN};
    if (parts[SXT_CALL_HOLDER].part_count)
        caller.holder = segments->attr(segments->context, &parts[SXT_CALL_HOLDER]);
    for (size_t i = SXT_CALL_THREADS; caller.tid == INT64_MIN && i < SXT_CALL_PARTS; i++)
        segments->integer(segments->context, &parts[i], &caller.tid);
    if (segments->integer(segments->context, &parts[SXT_CALL_OWN_TID], &caller.own_tid) == SXT_TRUE)
        caller.comm =
            sxt_writer_state(segments->writer, segments->value(segments->context, &parts[SXT_CALL_COMM]));
    return caller;
}

static struct sxt_span_mark call_mark(enum sxt_span_mark_type type, sxt_attr stack, sxt_ns time)
{
    return (struct sxt_span_mark){type, time, .tid = INT64_MIN, CALL_FAMILY, stack, .any_thread = true};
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
    struct sxt_span_mark mark = call_mark(SXT_MARK_BEGIN, call->stack, call->time);
    mark.tid = held.kind == SXT_STATE_INT ? held.i : call->caller.tid;
    mark.name = text_or(sxt_writer_value(writer, call->name), "unknown", digits[0]);
    if (mark.tid == call->caller.own_tid)
        mark.comm = text_or(sxt_writer_value(writer, call->caller.comm), "", digits[1]);
    return tell(segments, &mark);
}

struct sxt_error *sxt_call_begin(struct sxt_segments *segments, sxt_attr stack, sxt_ns time,
                                 const struct sxt_stack_owner *caller, struct sxt_state name)
{
    SXT_TRY(sxt_call_flush(segments));
    segments->call = (struct sxt_pushed_call){*caller, stack, time, name};
    uint32_t depth = sxt_map_get(&segments->call_depths, stack);
    return sxt_map_put(&segments->call_depths, stack, depth == SXT_NONE ? 1 : depth + 1);
}

struct sxt_error *sxt_call_end(struct sxt_segments *segments, sxt_attr stack, sxt_ns time)
{
    SXT_TRY(sxt_call_flush(segments));
    uint32_t depth = sxt_map_remove(&segments->call_depths, stack);
    if (depth == SXT_NONE)
        return NULL;
    if (depth > 1)
        SXT_TRY(sxt_map_put(&segments->call_depths, stack, depth - 1));
    struct sxt_span_mark mark = call_mark(SXT_MARK_END, stack, time);
    return tell(segments, &mark);
}

struct sxt_error *sxt_calls_end(struct sxt_segments *segments, sxt_attr attr, sxt_ns time)
{
    const struct sxt_history_writer *writer = segments->writer;
    if (!segments->call_depths.count || attr == SXT_NONE)
        return NULL;
    while (sxt_map_get(&segments->call_depths, attr) != SXT_NONE)
        SXT_TRY(sxt_call_end(segments, attr, time));
    for (sxt_attr child = sxt_writer_first_child(writer, attr); child != SXT_NONE;
         child = sxt_writer_next_sibling(writer, child))
        SXT_TRY(sxt_calls_end(segments, child, time));
    return NULL;
}
