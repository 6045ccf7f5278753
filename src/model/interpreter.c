#include "model/interpreter.h"

#include <errno.h>

#include "base/heap.h"
#include "history/schema.h"
#include "model/declared.h"
#include "model/labels.h"

struct sxt_instruction {
    enum sxt_verb verb;
    enum sxt_cast cast;
    bool is_xml, timed, survives_loss, updates;
    struct sxt_term target, value, time;
    const struct sxt_declared *declared; // In place of those three.
    const struct sxt_term *call;         // Or NULL.
    struct sxt_instruction *then, *otherwise, *next;
};

// A change with nothing left to work out.
struct sxt_model_change {
    enum sxt_verb verb; // Never a sum.
    bool certain, updates;
    sxt_attr attr;
    struct sxt_state state;
    struct sxt_stack_owner caller;
    sxt_ns time;
    uint64_t number; // Keeps the deferred changes of one time in order.
};

enum { MAX_PROGRAM_BYTES = 256 << 20, MAX_DEFERRED = 1000000 };

static bool is_absent(const struct sxt_term *term)
{
    return term->kind == SXT_TERM_CONSTANT && term->value.kind == SXT_NULL;
}

// Whether the class has the fields that a change needs. Under a wildcard some may not.
static bool suits_class(const struct sxt_instruction *change, const struct sxt_statement *statement)
{
    for (size_t i = 0; i < change->target.part_count; i++) {
        if (is_absent(&change->target.parts[i]))
            return false;
    }
    return !statement->value || statement->value->kind == SXT_SYNTAX_CONSTANT || !is_absent(&change->value);
}

static bool is_observed(const struct sxt_model_observer *observer, enum sxt_verb verb)
{
    return sxt_verb_declares(verb) && (verb < SXT_VERB_SEND ? !!observer->span : !!observer->step);
}

static struct sxt_error *compile(struct sxt_interpreter *interpreter, const struct sxt_binding *binding,
                                 const struct sxt_statement *statement, struct sxt_instruction ***tail)
{
    struct sxt_arena *arena = &interpreter->arena;
    for (; statement; statement = statement->next) {
        struct sxt_instruction made = {.verb = statement->verb,
                                       .cast = statement->cast,
                                       .is_xml = binding->is_xml,
                                       .timed = statement->time,
                                       .survives_loss = statement->survives_loss,
                                       .updates = statement->updates};
        const char *host = binding->host->name;
        if (arena->size > MAX_PROGRAM_BYTES)
            return sxt_fail(SXT_E_LIMIT, "the model has too many statements for the events that they match");
        if (made.verb == SXT_VERB_SEGMENT && !interpreter->observer.span)
            continue;
        if (statement->call && interpreter->observer.span) {
            struct sxt_term *call = SXT_TRY_NEW(arena, struct sxt_term);
            SXT_TRY(sxt_term_compile(arena, statement->call, binding->cls, host, NULL, call));
            made.call = call;
        }
        if (statement->target)
            SXT_TRY(sxt_term_compile(arena, statement->target, binding->cls, host, NULL, &made.target));
        if (statement->value)
            SXT_TRY(sxt_term_compile(arena, statement->value, binding->cls, host, NULL, &made.value));
        if (statement->time)
            SXT_TRY(sxt_term_compile(arena, statement->time, binding->cls, host, NULL, &made.time));
        if (is_observed(&interpreter->observer, made.verb))
            SXT_TRY(sxt_declared_compile(arena, binding, statement, &made.declared));
        if (made.verb != SXT_VERB_IF) {
            if (statement->declaration ? !made.declared : !suits_class(&made, statement))
                continue;
        } else if (made.value.kind == SXT_TERM_CONSTANT) {
            bool holds = sxt_value_truth(&made.value.value) == SXT_TRUE;
            SXT_TRY(compile(interpreter, binding, holds ? statement->then : statement->otherwise, tail));
            continue;
        }
        SXT_TRY(compile(interpreter, binding, statement->then, &(struct sxt_instruction **){&made.then}));
        SXT_TRY(compile(interpreter, binding, statement->otherwise,
                        &(struct sxt_instruction **){&made.otherwise}));
        if (made.verb == SXT_VERB_IF && !made.then && !made.otherwise)
            continue;
        **tail = SXT_TRY_ALLOC(sxt_arena_copy(arena, &made, sizeof(made)));
        *tail = &(**tail)->next;
    }
    return NULL;
}

struct sxt_error *sxt_interpreter_compile(struct sxt_interpreter *interpreter,
                                          const struct sxt_binding *binding, struct sxt_instruction **program)
{
    while (*program)
        program = &(*program)->next;
    return compile(interpreter, binding, binding->statements, &program);
}

static void start_expression(struct sxt_interpreter *interpreter)
{
    interpreter->met_unset = interpreter->met_unknown = false;
}

// An expression may lack a result because what it asks about does not exist, which is no cause for doubt.
static bool lack_is_certain(const struct sxt_interpreter *interpreter)
{
    return interpreter->met_unset && !interpreter->met_unknown;
}

// For a name, or a value to keep. In XML an enumeration is then its label.
static struct sxt_value labelled_value(struct sxt_interpreter *interpreter, const struct sxt_term *term)
{
    if (!interpreter->in_xml || term->kind != SXT_TERM_FIELD)
        return sxt_term_value(term, interpreter->event, &interpreter->env);
    struct sxt_value value;
    const struct sxt_field_class *field =
        sxt_accessor_read(term->accessor, interpreter->event, &interpreter->env.scratch, &value);
    if (!field || !field->mapping_count || !sxt_value_is_integer(&value))
        return value;
    struct sxt_text *label = &interpreter->label;
    label->length = 0;
    sxt_enumeration_text(field, value.u, label);
    const char *copy = sxt_arena_string(&interpreter->env.scratch, sxt_text_string(label));
    bool kept =
        sxt_attributes_succeeds(&interpreter->attributes, copy ? sxt_text_error(label) : sxt_no_memory());
    return kept ? sxt_string(copy) : sxt_null();
}

static bool find_address(struct sxt_interpreter *interpreter, const struct sxt_term *path,
                         struct sxt_address *ret)
{
    ret->path = path;
    for (size_t i = 0; i < path->part_count; i++) {
        const struct sxt_term *term = &path->parts[i];
        struct sxt_value name =
            term->kind == SXT_TERM_CONSTANT ? term->value : labelled_value(interpreter, term);
        if (name.kind == SXT_NULL)
            return false;
        ret->names[i] = sxt_value_text(&name, ret->digits[i]);
    }
    return true;
}

sxt_attr sxt_interpreter_attr(struct sxt_interpreter *interpreter, const struct sxt_term *path)
{
    struct sxt_address address;
    return find_address(interpreter, path, &address) ? sxt_attributes_attr(&interpreter->attributes, &address)
                                                     : SXT_NONE;
}

static struct sxt_state read_state(struct sxt_interpreter *interpreter, const struct sxt_term *path)
{
    bool met_unset = interpreter->met_unset, met_unknown = interpreter->met_unknown;
    start_expression(interpreter);
    struct sxt_address address;
    struct sxt_state state = find_address(interpreter, path, &address)
                                 ? sxt_attributes_read(&interpreter->attributes, &address,
                                                       interpreter->in_xml && path->reading == SXT_READ_PATH)
                             : lack_is_certain(interpreter) ? SXT_UNSET
                                                            : SXT_UNKNOWN;
    interpreter->met_unset = met_unset || state.kind == SXT_STATE_UNSET;
    interpreter->met_unknown = met_unknown || state.kind == SXT_STATE_UNKNOWN;
    return state;
}

static struct sxt_value number_in(struct sxt_str text, bool real)
{
    char copy[SXT_DIGITS_ROOM * 2] = {0}, *end;
    if (!text.length || text.length >= sizeof(copy))
        return sxt_null();
    memcpy(copy, text.data, text.length);
    errno = 0;
    struct sxt_value number =
        real ? sxt_float(sxt_parse_double(copy, &end)) : sxt_int(strtoll(copy, &end, 10));
    return errno || *end ? sxt_null() : number;
}

// `digits` holds a number that becomes text.
static struct sxt_value cast(struct sxt_value value, enum sxt_cast to, char *digits)
{
    if (to == SXT_CAST_NONE || value.kind == SXT_NULL)
        return value;
    if (to == SXT_CAST_STRING)
        return (struct sxt_value){.kind = SXT_STRING, .s = sxt_value_text(&value, digits)};
    if (value.kind == SXT_STRING)
        return number_in(value.s, to == SXT_CAST_FLOAT);
    if (to == SXT_CAST_FLOAT)
        return value.kind == SXT_FLOAT ? value : sxt_float((double)sxt_value_widen(&value));
    if (value.kind == SXT_FLOAT && !(value.f >= -0x1p63 && value.f < 0x1p63))
        return sxt_null();
    int64_t whole = value.kind == SXT_FLOAT ? (int64_t)value.f : value.i;
    return sxt_int(to == SXT_CAST_INT32 ? (int32_t)whole : whole);
}

static struct sxt_value evaluate(void *interpreter, const struct sxt_term *term)
{
    return labelled_value(interpreter, term);
}

static sxt_attr evaluate_path(void *interpreter, const struct sxt_term *path)
{
    return sxt_interpreter_attr(interpreter, path);
}

static enum sxt_truth evaluate_integer(void *context, const struct sxt_term *term, int64_t *ret)
{
    struct sxt_interpreter *interpreter = context;
    start_expression(interpreter);
    struct sxt_value value =
        cast(sxt_term_value(term, interpreter->event, &interpreter->env), SXT_CAST_INT64, NULL);
    if (value.kind == SXT_NULL)
        return lack_is_certain(interpreter) ? SXT_FALSE : SXT_UNDECIDED;
    *ret = value.i;
    return SXT_TRUE;
}

static enum sxt_truth test(struct sxt_interpreter *interpreter, const struct sxt_term *condition)
{
    start_expression(interpreter);
    enum sxt_truth truth = sxt_term_truth(condition, interpreter->event, &interpreter->env);
    return truth == SXT_UNDECIDED && lack_is_certain(interpreter) ? SXT_FALSE : truth;
}

static bool read_attribute(void *context, const struct sxt_term *path, struct sxt_value *ret);

// Gives whether it is set. To `type`, an enumeration is its number or its label.
static bool read_as(struct sxt_interpreter *interpreter, const struct sxt_term *term, enum sxt_cast type,
                    struct sxt_value *ret)
{
    if (term->kind == SXT_TERM_ATTRIBUTE)
        return read_attribute(interpreter, term, ret);
    *ret = type == SXT_CAST_NONE || type == SXT_CAST_STRING
               ? labelled_value(interpreter, term)
               : sxt_term_value(term, interpreter->event, &interpreter->env);
    return true;
}

static bool read_choice(struct sxt_interpreter *interpreter, const struct sxt_term *choice,
                        struct sxt_value *ret)
{
    const struct sxt_term *part = choice->parts, *last = part + choice->part_count - 1;
    enum sxt_truth truth = SXT_FALSE;
    while (part < last && (truth = test(interpreter, part)) == SXT_FALSE)
        part += 2;
    return truth == SXT_UNDECIDED || read_as(interpreter, part + (part < last), SXT_CAST_NONE, ret);
}

static bool read_cast(struct sxt_interpreter *interpreter, const struct sxt_term *parts,
                      struct sxt_value *ret)
{
    enum sxt_cast type = (enum sxt_cast)parts[1].value.i;
    char *digits = sxt_arena_alloc(&interpreter->env.scratch, SXT_DIGITS_ROOM, 1);
    if (!sxt_attributes_succeeds(&interpreter->attributes, digits ? NULL : sxt_no_memory()) ||
        !read_as(interpreter, parts, type, ret))
        return false;
    *ret = cast(*ret, type, digits);
    return true;
}

// For a node whose parts are no path (fsm.h). Gives whether it is set.
static bool compute(struct sxt_interpreter *interpreter, const struct sxt_term *node, struct sxt_value *ret)
{
    struct sxt_scenario *scenario = interpreter->attempt.scenario;
    *ret = sxt_null();
    if (node->reading == SXT_READ_CHOICE)
        return read_choice(interpreter, node, ret);
    if (node->reading == SXT_READ_CAST)
        return read_cast(interpreter, node->parts, ret);
    if (node->reading == SXT_READ_PID) {
        const struct sxt_value *tracer = sxt_env_find(interpreter->event->cls->stream->trace, "tracer_name");
        bool is_ftrace = tracer && tracer->kind == SXT_STRING && sxt_str_equal(tracer->s, sxt_str("ftrace"));
        return read_as(interpreter, &node->parts[is_ftrace], SXT_CAST_NONE, ret);
    }
    if (node->reading == SXT_READ_BIRTH) {
        *ret = scenario ? sxt_int(scenario->birth) : sxt_null();
        return scenario;
    }
    sxt_attr pool = sxt_interpreter_attr(interpreter, node);
    uint32_t slot = 0;
    if (scenario && pool != SXT_NONE)
        sxt_attributes_succeeds(&interpreter->attributes,
                                sxt_scenario_slot(scenario, &interpreter->slots, pool, &slot));
    *ret = pool == SXT_NONE ? sxt_null() : sxt_int(slot);
    return pool != SXT_NONE || !lack_is_certain(interpreter);
}

static bool read_attribute(void *context, const struct sxt_term *path, struct sxt_value *ret)
{
    struct sxt_interpreter *interpreter = context;
    if (path->reading > SXT_READ_TOP) {
        bool met_unset = interpreter->met_unset, met_unknown = interpreter->met_unknown;
        bool is_set = compute(interpreter, path, ret);
        interpreter->met_unset = met_unset || !is_set;
        interpreter->met_unknown = met_unknown || (is_set && ret->kind == SXT_NULL);
        return is_set;
    }
    struct sxt_state state = read_state(interpreter, path);
    *ret = sxt_writer_value(interpreter->attributes.writer, state);
    return state.kind != SXT_STATE_UNSET;
}

struct sxt_error *sxt_interpreter_init(struct sxt_interpreter *interpreter, const struct sxt_models *models,
                                       const struct sxt_host *host, struct sxt_history_writer *writer)
{
    interpreter->attributes.writer = writer;
    interpreter->env =
        (struct sxt_expr_env){.counts_on = true, .attribute = read_attribute, .context = interpreter};
    interpreter->now = SXT_NS_MIN;
    interpreter->programs =
        SXT_TRY_NEW_ARRAY(&interpreter->arena, struct sxt_instruction *, models->set->class_count + 1);
    interpreter->segments = (struct sxt_segments){
        &interpreter->observer, writer, evaluate, evaluate_integer, evaluate_path, .context = interpreter};
    SXT_EACH(binding, &models->bindings) {
        if (binding->host == host && !binding->transition.machine)
            SXT_TRY(
                sxt_interpreter_compile(interpreter, binding, &interpreter->programs[binding->cls->index]));
    }
    return NULL;
}

void sxt_interpreter_deinit(struct sxt_interpreter *interpreter)
{
    sxt_attributes_deinit(&interpreter->attributes);
    sxt_map_deinit(&interpreter->slots);
    sxt_segments_deinit(&interpreter->segments);
    free(interpreter->future.items);
    sxt_text_deinit(&interpreter->label);
    sxt_expr_env_deinit(&interpreter->env);
    sxt_arena_deinit(&interpreter->arena);
}

static struct sxt_state new_state(struct sxt_interpreter *interpreter, const struct sxt_instruction *change,
                                  sxt_attr attr)
{
    struct sxt_history_writer *writer = interpreter->attributes.writer;
    bool sums = change->verb == SXT_VERB_ADD || change->verb == SXT_VERB_SUBTRACT;
    struct sxt_value value;
    if (!read_as(interpreter, &change->value, sums ? SXT_CAST_INT64 : change->cast, &value))
        return sums ? sxt_writer_get(writer, attr) : SXT_UNSET;
    char digits[SXT_DIGITS_ROOM];
    value = cast(value, change->cast, digits);
    if (sums) {
        struct sxt_state old = sxt_writer_get(writer, attr);
        struct sxt_value total = old.kind == SXT_STATE_UNSET ? sxt_int(0) : sxt_writer_value(writer, old);
        value = sxt_apply_binary(change->verb == SXT_VERB_ADD ? SXT_OP_ADD : SXT_OP_SUBTRACT, &total, &value);
    }
    return sxt_writer_state(writer, value);
}

void sxt_interpreter_count_anomaly(struct sxt_interpreter *interpreter, const char *name, sxt_ns time)
{
    struct sxt_history_writer *writer = interpreter->attributes.writer;
    sxt_attr anomalies = sxt_writer_attr(writer, SXT_ROOT_ATTR, sxt_str(SXT_ATTR_ANOMALIES));
    sxt_attr counter = sxt_writer_attr(writer, anomalies, sxt_str(name));
    sxt_writer_set(writer, counter, time,
                   (struct sxt_state){.kind = SXT_STATE_INT, .u = sxt_writer_get(writer, counter).u + 1});
}

void sxt_interpreter_clear(struct sxt_interpreter *interpreter, sxt_attr attr)
{
    sxt_attributes_succeeds(&interpreter->attributes,
                            sxt_calls_end(&interpreter->segments, attr, interpreter->now));
    sxt_attributes_clear(&interpreter->attributes, attr, interpreter->now);
}

// After a change that may not have happened, the calls that are open get no end.
static struct sxt_error *follow_calls(struct sxt_interpreter *interpreter,
                                      const struct sxt_model_change *change)
{
    if (change->verb == SXT_VERB_CLEAR && change->certain)
        return sxt_calls_end(&interpreter->segments, change->attr, change->time);
    if (change->verb == SXT_VERB_CLEAR)
        sxt_calls_forget(&interpreter->segments, SXT_NONE);
    if (!change->caller.calls)
        return NULL;
    if (!change->certain) {
        sxt_calls_forget(&interpreter->segments, change->attr);
        return NULL;
    }
    if (change->verb != SXT_VERB_PUSH)
        SXT_TRY(sxt_call_end(&interpreter->segments, change->attr, change->time));
    if (change->verb != SXT_VERB_PUSH && change->state.kind == SXT_STATE_UNSET)
        return NULL;
    return sxt_call_begin(&interpreter->segments, change->attr, change->time, &change->caller, change->state);
}

static void apply(struct sxt_interpreter *interpreter, const struct sxt_model_change *change)
{
    struct sxt_attributes *attributes = &interpreter->attributes;
    sxt_attr attr = change->attr;
    if (change->caller.calls || change->verb == SXT_VERB_CLEAR)
        sxt_attributes_succeeds(attributes, follow_calls(interpreter, change));
    if (change->verb == SXT_VERB_SET) {
        bool either_way =
            change->certain || sxt_state_equal(change->state, sxt_writer_get(attributes->writer, attr));
        (change->updates ? sxt_attributes_update : sxt_attributes_set)(
            attributes, attr, change->time, either_way ? change->state : SXT_UNKNOWN);
    } else if (!change->certain) {
        sxt_attributes_doubt(attributes, attr, change->verb, change->time, SXT_NS_MIN);
    } else if (change->verb == SXT_VERB_PUSH) {
        sxt_attributes_push(attributes, attr, change->time, change->state);
    } else if (change->verb == SXT_VERB_CLEAR) {
        sxt_attributes_clear(attributes, attr, change->time);
    } else if (!sxt_attributes_pop(attributes, attr, change->time)) {
        sxt_interpreter_count_anomaly(interpreter, "unmatched_pops", change->time);
    }
}

// A <futureTime> that is not known may come at any time, so nothing settles what it would change.
static sxt_ns end_of_doubt(const struct sxt_instruction *change, sxt_ns otherwise)
{
    return change->timed && change->is_xml ? SXT_NS_MAX : otherwise;
}

// A change that names no time, or an unset one, is for the event's.
static bool find_time(struct sxt_interpreter *interpreter, const struct sxt_instruction *change, sxt_ns *ret)
{
    *ret = interpreter->now;
    if (!change->timed)
        return true;
    start_expression(interpreter);
    struct sxt_value time =
        cast(sxt_term_value(&change->time, interpreter->event, &interpreter->env), SXT_CAST_INT64, NULL);
    if (time.kind == SXT_NULL)
        return lack_is_certain(interpreter);
    if (time.i != interpreter->event->time)
        *ret = change->is_xml ? time.i : SXT_MAX(SXT_NS_MIN + 1, SXT_MIN(time.i, interpreter->now));
    return true;
}

static bool precedes(const struct sxt_model_change *a, const struct sxt_model_change *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static struct sxt_error *defer(struct sxt_interpreter *interpreter, struct sxt_model_change change)
{
    if (interpreter->future.count == MAX_DEFERRED)
        return sxt_error_hint(
            sxt_fail(SXT_E_LIMIT, "over %d changes wait for their <futureTime>", MAX_DEFERRED),
            "it is in nanoseconds, on the clock of the field `timestamp`");
    change.number = interpreter->deferred++;
    SXT_TRY(SXT_PUSH(&interpreter->future, change));
    SXT_HEAP_ADD(interpreter->future.items, interpreter->future.count - 1, change, precedes(a, b));
    return NULL;
}

static void make_change(struct sxt_interpreter *interpreter, const struct sxt_instruction *instruction,
                        bool certain)
{
    struct sxt_attributes *attributes = &interpreter->attributes;
    sxt_ns now = interpreter->now;
    struct sxt_address address;
    if (!find_address(interpreter, &instruction->target, &address)) {
        if (instruction->call && !lack_is_certain(interpreter))
            sxt_calls_forget(&interpreter->segments, SXT_NONE);
        if (!lack_is_certain(interpreter))
            sxt_attributes_add_hazard(attributes, (struct sxt_hazard){instruction->verb, &instruction->target,
                                                                      sxt_event_cpu(interpreter->event), now,
                                                                      end_of_doubt(instruction, SXT_NS_MIN)});
        return;
    }
    struct sxt_model_change change = {.verb = instruction->verb < SXT_VERB_PUSH ? SXT_VERB_SET
                                                                                : instruction->verb,
                                      .certain = certain,
                                      .updates = instruction->updates,
                                      .attr = sxt_attributes_attr(attributes, &address)};
    if (change.attr == SXT_NONE)
        return;
    if (change.verb <= SXT_VERB_PUSH)
        change.state = new_state(interpreter, instruction, change.attr);
    if (instruction->call)
        change.caller = sxt_stack_owner_find(&interpreter->segments, instruction->call);
    change.caller.by_address = instruction->call && instruction->value.kind == SXT_TERM_FIELD &&
                               instruction->value.accessor->field->base == 16;
    if (!find_time(interpreter, instruction, &change.time) && instruction->is_xml)
        sxt_attributes_doubt(attributes, change.attr, change.verb, now, SXT_NS_MAX);
    else if (change.time > now)
        sxt_attributes_succeeds(attributes, defer(interpreter, change));
    else if (change.time == now || !instruction->is_xml) // Trace Compass drops what is for the past.
        apply(interpreter, &change);
}

void sxt_interpreter_catch_up(struct sxt_interpreter *interpreter, sxt_ns time)
{
    for (struct sxt_model_change *heap = interpreter->future.items;
         interpreter->future.count && heap->time <= time;) {
        apply(interpreter, heap);
        sxt_attributes_succeeds(&interpreter->attributes, sxt_call_flush(&interpreter->segments));
        *heap = heap[--interpreter->future.count];
        SXT_HEAP_SIFT(heap, interpreter->future.count, 0, precedes(a, b));
    }
}

static void declare(struct sxt_interpreter *interpreter, const struct sxt_declared *declared)
{
    struct sxt_evaluator evaluator = {evaluate, interpreter, interpreter->now};
    sxt_attributes_succeeds(&interpreter->attributes,
                            sxt_declared_tell(declared, &evaluator, &interpreter->observer));
}

static void perform(struct sxt_interpreter *interpreter, const struct sxt_instruction *instruction,
                    bool certain)
{
    start_expression(interpreter);
    if (instruction->verb < SXT_VERB_IF) {
        make_change(interpreter, instruction, certain);
    } else if (instruction->verb == SXT_VERB_GO) {
        interpreter->attempt.target = (uint32_t)instruction->value.value.i;
        interpreter->attempt.moved = certain;
        interpreter->attempt.in_doubt = !certain;
    } else if (certain && instruction->verb == SXT_VERB_SEGMENT) {
        sxt_attributes_succeeds(&interpreter->attributes,
                                sxt_segment_tell(&interpreter->segments, &interpreter->attempt,
                                                 &instruction->value, interpreter->now));
    } else if (certain) {
        declare(interpreter, instruction->declared);
    }
}

// Where a condition is unknown both branches run, and neither is `certain`. Nor is a transition after one
// that may have been taken.
void sxt_interpreter_execute(struct sxt_interpreter *interpreter, const struct sxt_instruction *instruction,
                             bool certain)
{
    for (; instruction && !interpreter->attempt.moved; instruction = instruction->next) {
        certain &= !interpreter->attempt.in_doubt;
        interpreter->in_xml = interpreter->env.numbers_as_text = instruction->is_xml;
        if (instruction->verb != SXT_VERB_IF) {
            perform(interpreter, instruction, certain);
            continue;
        }
        enum sxt_truth truth = test(interpreter, &instruction->value);
        if (truth != SXT_FALSE)
            sxt_interpreter_execute(interpreter, instruction->then, certain && truth == SXT_TRUE);
        if (truth != SXT_TRUE)
            sxt_interpreter_execute(interpreter, instruction->otherwise, certain && truth == SXT_FALSE);
    }
}

void sxt_interpreter_finish_event(struct sxt_interpreter *interpreter)
{
    if (interpreter->segments.call.caller.calls)
        sxt_attributes_succeeds(&interpreter->attributes, sxt_call_flush(&interpreter->segments));
    sxt_arena_reset(&interpreter->env.scratch);
}

void sxt_interpreter_step(struct sxt_interpreter *interpreter, const struct sxt_event *event)
{
    interpreter->event = event;
    interpreter->now = SXT_MAX(interpreter->now, event->time);
    sxt_interpreter_catch_up(interpreter, interpreter->now);
    sxt_interpreter_execute(interpreter, interpreter->programs[event->cls->index], true);
    sxt_interpreter_finish_event(interpreter);
}

void sxt_interpreter_lose_program(struct sxt_interpreter *interpreter,
                                  const struct sxt_instruction *instruction, struct sxt_hazard hazard)
{
    for (; instruction; instruction = instruction->next) {
        sxt_interpreter_lose_program(interpreter, instruction->then, hazard);
        sxt_interpreter_lose_program(interpreter, instruction->otherwise, hazard);
        if (instruction->call)
            sxt_calls_forget(&interpreter->segments, SXT_NONE);
        if (instruction->verb < SXT_VERB_IF && !instruction->survives_loss)
            sxt_attributes_add_hazard(&interpreter->attributes,
                                      (struct sxt_hazard){instruction->verb, &instruction->target, hazard.cpu,
                                                          hazard.since,
                                                          end_of_doubt(instruction, hazard.until)});
    }
}

void sxt_interpreter_lose(struct sxt_interpreter *interpreter, const struct sxt_stream *stream,
                          struct sxt_span span)
{
    interpreter->now = SXT_MAX(interpreter->now, span.begin);
    sxt_interpreter_catch_up(interpreter, interpreter->now);
    struct sxt_hazard hazard = {.cpu = stream->cpu, .since = interpreter->now, .until = span.end};
    for (size_t i = 0; i < stream->cls->event_count; i++) {
        uint32_t index = stream->cls->events[i].index;
        sxt_interpreter_lose_program(interpreter, interpreter->programs[index], hazard);
    }
}
