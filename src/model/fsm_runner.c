#include "model/fsm_runner.h"

// A number, or a hash of text. Two of one type that differ stand for unequal values.
struct digest {
    enum { NOT_READ, INTEGER, TEXT, OTHER } type;
    uint64_t bits;
};

// What is looked at for every event.
struct active {
    struct sxt_scenario *scenario;
    uint32_t state;
    struct digest variable; // The machine's, since the scenario last moved.
};

struct sxt_running_machine {
    const struct sxt_fsm *machine;
    SXT_ARRAY(struct active) active; // The oldest first.
    struct sxt_scenario *pending;    // Waits for its first transition.
    bool spent;                      // Its only scenario has started.
    bool lost;                       // Its scenarios end once the time has reached `lost_until`.
    sxt_ns lost_until;
};

// The transitions out of one state, for one class.
struct exits {
    struct sxt_instruction *program;
    const struct sxt_term *key; // The variable, and what it must equal; or NULL.
    const void *test;
};

struct sxt_machine_class {
    size_t machine;
    struct exits *states;
    bool moves_active; // It has a transition out of a state that a started scenario may be in.
    struct sxt_term tid, comm;
    struct sxt_machine_class *next;
};

void sxt_fsm_runner_deinit(struct sxt_fsm_runner *runner)
{
    SXT_EACH(running, &runner->machines) {
        SXT_EACH(active, &running->active)
            sxt_scenario_destroy(active->scenario);
        free(running->active.items);
        sxt_scenario_destroy(running->pending);
    }
    free(runner->machines.items);
}

static struct sxt_error *compile_term(struct sxt_interpreter *interpreter, const struct sxt_binding *binding,
                                      const struct sxt_syntax *syntax, struct sxt_term *ret)
{
    return sxt_term_compile(&interpreter->arena, syntax, binding->cls, binding->host->name, NULL, ret);
}

static struct sxt_error *add_class(struct sxt_fsm_runner *runner, const struct sxt_binding *binding,
                                   struct sxt_machine_class **ret)
{
    struct sxt_interpreter *interpreter = runner->interpreter;
    struct sxt_machine_class *made = SXT_TRY_NEW(&interpreter->arena, struct sxt_machine_class);
    made->machine = runner->machines.count - 1;
    made->states =
        SXT_TRY_NEW_ARRAY(&interpreter->arena, struct exits, binding->transition.machine->state_count);
    struct sxt_syntax builtin = {SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TID};
    SXT_TRY(compile_term(interpreter, binding, &builtin, &made->tid));
    builtin.builtin = SXT_BUILTIN_COMM;
    SXT_TRY(compile_term(interpreter, binding, &builtin, &made->comm));
    *ret = made;
    return NULL;
}

// A machine's bindings are together, and its preconditions come first.
static struct sxt_error *add_transition(struct sxt_fsm_runner *runner, const struct sxt_binding *binding)
{
    struct sxt_interpreter *interpreter = runner->interpreter;
    const struct sxt_transition *transition = &binding->transition;
    if (!runner->machines.count ||
        runner->machines.items[runner->machines.count - 1].machine != transition->machine)
        SXT_TRY(SXT_PUSH(&runner->machines, (struct sxt_running_machine){.machine = transition->machine}));
    struct sxt_machine_class **link = &runner->by_class[binding->cls->index];
    while (*link && (*link)->machine != runner->machines.count - 1)
        link = &(*link)->next;
    if (!*link && transition->machine->has_preconditions && transition->from != SXT_PRECONDITION)
        return NULL;
    if (!*link)
        SXT_TRY(add_class(runner, binding, link));
    struct exits *exits = &(*link)->states[transition->from];
    if (exits->test != transition->test)
        exits->key = NULL;
    if (transition->variable && !exits->program) {
        struct sxt_term *key = SXT_TRY_NEW_ARRAY(&interpreter->arena, struct sxt_term, 2);
        SXT_TRY(compile_term(interpreter, binding, transition->variable, &key[0]));
        SXT_TRY(compile_term(interpreter, binding, transition->wanted, &key[1]));
        exits->key = key;
        exits->test = transition->test;
    }
    (*link)->moves_active |=
        transition->from > SXT_INITIAL || (transition->from == SXT_INITIAL && transition->machine->returns);
    return sxt_interpreter_compile(interpreter, binding, &exits->program);
}

struct sxt_error *sxt_fsm_runner_init(struct sxt_fsm_runner *runner, struct sxt_interpreter *interpreter,
                                      const struct sxt_models *models, const struct sxt_host *host)
{
    runner->interpreter = interpreter;
    runner->monitor = models->set->monitor;
    runner->by_class =
        SXT_TRY_NEW_ARRAY(&interpreter->arena, struct sxt_machine_class *, models->set->class_count + 1);
    SXT_EACH(binding, &models->bindings) {
        if (binding->host == host && binding->transition.machine)
            SXT_TRY(add_transition(runner, binding));
    }
    return NULL;
}

// Unsets all that it kept in its slots.
static void end_scenario(struct sxt_interpreter *interpreter, struct sxt_scenario *scenario)
{
    while (scenario->slots.count) {
        sxt_attr slot;
        sxt_attributes_succeeds(
            &interpreter->attributes,
            sxt_scenario_release(scenario, &interpreter->slots, interpreter->attributes.writer, &slot));
        sxt_interpreter_clear(interpreter, slot);
    }
    sxt_scenario_destroy(scenario);
}

static void end_active(struct sxt_fsm_runner *runner, struct sxt_running_machine *running, size_t index)
{
    struct active *active = &running->active.items[index];
    end_scenario(runner->interpreter, active->scenario);
    memmove(active, active + 1, (--running->active.count - index) * sizeof(*active));
    runner->scenario_count--;
}

static void make_room(struct sxt_fsm_runner *runner)
{
    struct sxt_interpreter *interpreter = runner->interpreter;
    struct sxt_running_machine *busiest = runner->machines.items;
    SXT_EACH(running, &runner->machines)
        busiest = running->active.count > busiest->active.count ? running : busiest;
    end_active(runner, busiest, 0);
    sxt_interpreter_count_anomaly(interpreter, "dropped_scenarios", interpreter->now);
    if (!runner->overflowed)
        sxt_say(runner->monitor, SXT_WARNING,
                "over %d scenarios run at once, so the oldest of <fsm id=\"%s\"> are dropped",
                SXT_MAX_SCENARIOS, busiest->machine->name);
    runner->overflowed = true;
}

enum move_outcome { STAYED, MOVED, UNSURE };

static enum move_outcome try_exits(struct sxt_interpreter *interpreter, const struct exits *exits,
                                   struct sxt_scenario *scenario, bool certain)
{
    struct sxt_attempt *attempt = &interpreter->attempt;
    attempt->scenario = scenario;
    sxt_interpreter_execute(interpreter, exits->program, certain);
    enum move_outcome outcome = attempt->moved ? MOVED : attempt->in_doubt ? UNSURE : STAYED;
    attempt->scenario = NULL;
    attempt->moved = attempt->in_doubt = false;
    return outcome;
}

// One event's way through one machine.
struct turn {
    struct sxt_fsm_runner *runner;
    struct sxt_interpreter *interpreter;
    struct sxt_running_machine *running;
    const struct sxt_machine_class *cls;
    bool certain;
    uint32_t keyed; // The state whose key gave `wanted`; or SXT_FINAL.
    struct digest wanted;
};

static struct digest digest_of(struct sxt_interpreter *interpreter, const struct sxt_term *term,
                               struct sxt_scenario *scenario)
{
    interpreter->attempt.scenario = scenario;
    struct sxt_value value = sxt_term_value(term, interpreter->event, &interpreter->env);
    interpreter->attempt.scenario = NULL;
    if (value.kind == SXT_STRING)
        return (struct digest){TEXT, sxt_hash_bytes(value.s.data, value.s.length, 0)};
    return sxt_value_is_integer(&value) ? (struct digest){INTEGER, value.u} : (struct digest){OTHER, 0};
}

static bool differ(struct digest a, struct digest b)
{
    return a.bits != b.bits && a.type == b.type;
}

// Spares most scenarios of a busy machine the whole condition. A <futureTime> could change the variable
// between moves.
static bool is_for_another(struct turn *turn, const struct exits *exits, struct active *active)
{
    if (!exits->key || turn->interpreter->deferred)
        return false;
    if (turn->keyed != active->state)
        turn->wanted = digest_of(turn->interpreter, &exits->key[1], NULL);
    turn->keyed = active->state;
    if (active->variable.type == NOT_READ)
        active->variable = digest_of(turn->interpreter, &exits->key[0], active->scenario);
    return differ(active->variable, turn->wanted);
}

// Gives whether the event is used up. A scenario that may or may not have moved is given up.
static bool move_active(struct turn *turn)
{
    struct sxt_running_machine *running = turn->running;
    for (size_t i = 0; i < running->active.count;) {
        struct active *active = &running->active.items[i++];
        if (active->state == turn->keyed && differ(active->variable, turn->wanted))
            continue;
        const struct exits *exits = &turn->cls->states[active->state];
        if (!exits->program || is_for_another(turn, exits, active))
            continue;
        enum move_outcome outcome = try_exits(turn->interpreter, exits, active->scenario, turn->certain);
        if (outcome == STAYED)
            continue;
        turn->keyed = SXT_FINAL;
        active->variable.type = NOT_READ;
        active->state = turn->interpreter->attempt.target;
        if (outcome == UNSURE || active->state == SXT_FINAL)
            end_active(turn->runner, running, --i);
        running->spent &= outcome != UNSURE;
        if (running->machine->consuming && outcome == MOVED)
            return true;
        turn->certain &= !running->machine->consuming;
    }
    return false;
}

static struct sxt_error *add_pending(struct sxt_running_machine *running, sxt_ns now)
{
    running->pending = SXT_TRY_ALLOC(calloc(1, sizeof(*running->pending)));
    running->pending->birth = now;
    return NULL;
}

static struct sxt_error *move_pending(struct turn *turn)
{
    struct sxt_interpreter *interpreter = turn->interpreter;
    struct sxt_running_machine *running = turn->running;
    SXT_TRY(SXT_RESERVE(&running->active, running->active.count + 1));
    running->pending->start = SXT_NO_TIME;
    enum move_outcome outcome =
        try_exits(interpreter, &turn->cls->states[SXT_INITIAL], running->pending, turn->certain);
    if (outcome == STAYED)
        return NULL;
    struct sxt_scenario *scenario = SXT_TAKE(running->pending);
    running->spent = outcome == MOVED && !running->machine->multiple;
    if (outcome == UNSURE || interpreter->attempt.target == SXT_FINAL) {
        end_scenario(interpreter, scenario);
    } else {
        scenario->start = interpreter->now;
        scenario->tid = running->machine->makes_segments
                            ? sxt_segment_thread(&interpreter->segments, &interpreter->attempt)
                            : INT64_MIN;
        running->active.items[running->active.count++] =
            (struct active){scenario, .state = interpreter->attempt.target};
        if (++turn->runner->scenario_count > SXT_MAX_SCENARIOS)
            make_room(turn->runner);
    }
    return running->spent ? NULL : add_pending(running, interpreter->now);
}

static void start_afresh(struct sxt_fsm_runner *runner, struct sxt_running_machine *running)
{
    running->spent &= !running->active.count;
    while (running->active.count)
        end_active(runner, running, running->active.count - 1);
    running->lost = false;
}

static struct sxt_error *take_turn(struct sxt_fsm_runner *runner, const struct sxt_machine_class *cls)
{
    struct sxt_interpreter *interpreter = runner->interpreter;
    struct sxt_attempt *attempt = &interpreter->attempt;
    struct sxt_running_machine *running = &runner->machines.items[cls->machine];
    if (running->lost && interpreter->now >= running->lost_until)
        start_afresh(runner, running);
    if (!running->pending && !running->spent)
        SXT_TRY(add_pending(running, interpreter->now));
    interpreter->in_xml = interpreter->env.numbers_as_text = true;
    attempt->tid = &cls->tid;
    attempt->comm = &cls->comm;
    attempt->in_gap = running->lost;
    enum move_outcome admitted = running->machine->has_preconditions
                                     ? try_exits(interpreter, &cls->states[SXT_PRECONDITION], NULL, true)
                                     : MOVED;
    struct turn turn = {runner, interpreter, running, cls, admitted == MOVED, .keyed = SXT_FINAL};
    if (admitted == STAYED || (cls->moves_active && move_active(&turn)) || !running->pending)
        return NULL;
    return move_pending(&turn);
}

void sxt_fsm_runner_step(struct sxt_fsm_runner *runner)
{
    struct sxt_interpreter *interpreter = runner->interpreter;
    for (const struct sxt_machine_class *cls = runner->by_class[interpreter->event->cls->index]; cls;
         cls = cls->next)
        sxt_attributes_succeeds(&interpreter->attributes, take_turn(runner, cls));
    sxt_interpreter_finish_event(interpreter);
}

// No scenario that runs during the gap can be trusted.
void sxt_fsm_runner_lose(struct sxt_fsm_runner *runner, const struct sxt_stream *stream, struct sxt_span span)
{
    struct sxt_hazard hazard = {.cpu = stream->cpu, .since = runner->interpreter->now, .until = span.end};
    SXT_EACH_OF(lost, stream->cls->events, stream->cls->event_count) {
        for (const struct sxt_machine_class *cls = runner->by_class[lost->index]; cls; cls = cls->next) {
            struct sxt_running_machine *running = &runner->machines.items[cls->machine];
            running->lost_until = running->lost ? SXT_MAX(running->lost_until, span.end) : span.end;
            running->lost = true;
            for (uint32_t state = 0; state < running->machine->state_count; state++)
                sxt_interpreter_lose_program(runner->interpreter, cls->states[state].program, hazard);
        }
    }
}
