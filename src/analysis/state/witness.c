#include "analysis/state/witness.h"

#include <pthread.h>

#include "analysis/state/glance.h"
#include "analysis/state/roster.h"
#include "expr/fields.h"

enum { MOST_GLANCES = 64, MOST_HISTORIES = 2 };

// What a class's events say for themselves.
struct class_plan {
    const struct sxt_trace *trace;            // NULL if the Linux model cannot help.
    const struct sxt_kernel_class *as_switch; // Or NULL.
    const struct sxt_accessor *tid, *vtid;
    bool in_program;
    bool settled[SXT_COMM + 1]; // The context has the fact, in the kernel's terms.
    sxt_ns lag;                 // From the trace's shifted clock to its kernel trace's.
};

struct host_state {
    struct sxt_kernel_layout layout; // Of its switches only.
    pthread_mutex_t lock;            // Held while a history is opened.
    _Atomic(const struct sxt_history *) current;
    // A damaged one stays open, as its text may still be in use.
    struct sxt_host_history histories[MOST_HISTORIES];
    size_t opened;
    _Atomic(struct sxt_error *) limit; // The one that keeps it from having a history; or NULL.
};

struct sxt_witness_notes {
    struct sxt_witness_notes *next;
    bool in_use;
    struct sxt_arena text;
    struct sxt_roster rosters[]; // By host.
};

struct witness {
    struct sxt_witness base;
    const struct sxt_set *set;
    struct host_state *hosts;
    _Atomic(const struct class_plan *) *plans; // By class index; NULL until it is made.
    atomic_bool failed;
    atomic_uint glances;

    pthread_mutex_t lock; // Guards the rest, and the making of plans and layouts.
    struct sxt_arena arena;
    struct sxt_witness_notes *notes;
    struct sxt_error *failure;
};

static void fail(struct witness *witness, struct sxt_error *err)
{
    if (!err)
        return;
    pthread_mutex_lock(&witness->lock);
    if (!witness->failure)
        witness->failure = SXT_TAKE(err);
    witness->failed = true;
    pthread_mutex_unlock(&witness->lock);
    sxt_error_destroy(err);
}

static struct sxt_error *find_context(struct witness *witness, const struct sxt_event_class *cls,
                                      const char *name, const char *perf_name,
                                      const struct sxt_accessor **ret)
{
    struct sxt_path_step step = {.name = name};
    SXT_TRY(sxt_expr_find_field(&witness->arena, cls,
                                &(struct sxt_field_path){&step, 1, .context_only = true}, ret));
    step.name = perf_name;
    if (*ret || !perf_name)
        return NULL;
    return sxt_expr_find_field(&witness->arena, cls,
                               &(struct sxt_field_path){&step, 1, .context_only = false}, ret);
}

static struct sxt_error *plan_class(struct witness *witness, const struct sxt_trace *trace,
                                    const struct sxt_event_class *cls, struct class_plan *plan)
{
    const struct sxt_kernel_class *meaning =
        sxt_kernel_meaning(&witness->hosts[trace->host->index].layout, cls);
    const struct sxt_accessor *pid, *comm;
    SXT_TRY(find_context(witness, cls, "tid", "perf_tid", &plan->tid));
    SXT_TRY(find_context(witness, cls, "vtid", NULL, &plan->vtid));
    SXT_TRY(find_context(witness, cls, "pid", "perf_pid", &pid));
    SXT_TRY(find_context(witness, cls, "procname", NULL, &comm));
    plan->trace = trace;
    plan->in_program = !sxt_trace_is_kernel(trace);
    plan->as_switch = meaning;
    plan->settled[SXT_TID] = plan->tid;
    plan->settled[SXT_PID] = pid;
    plan->settled[SXT_COMM] = comm;
    plan->lag =
        sxt_ns_add(sxt_trace_offset_to_kernel(trace), sxt_ns_sub(trace->host->kernel->shift, trace->shift));
    return NULL;
}

static const struct class_plan helpless;

static struct sxt_error *make_plan(struct witness *witness, const struct sxt_event_class *cls,
                                   const struct class_plan **ret)
{
    const struct sxt_trace *trace = sxt_set_trace_of(witness->set, cls->stream->trace);
    struct sxt_kernel_layout *layout = &witness->hosts[trace->host->index].layout;
    if (!layout->classes)
        SXT_TRY(sxt_kernel_layout_init_some(layout, witness->set, trace->host, SXT_KIND(SWITCH)));
    if (!layout->kinds || !cls->stream->clock)
        return NULL;
    struct class_plan *plan = SXT_NEW(&witness->arena, struct class_plan);
    SXT_TRY(plan ? plan_class(witness, trace, cls, plan) : sxt_no_memory());
    *ret = plan;
    return NULL;
}

// Plans are made on first use: of the classes that many hosts declare, few ever occur.
static const struct class_plan *plan_of(struct witness *witness, const struct sxt_event_class *cls)
{
    const struct class_plan *plan = witness->plans[cls->index];
    if (SXT_LIKELY(plan))
        return plan;
    plan = &helpless;
    pthread_mutex_lock(&witness->lock);
    struct sxt_error *err = make_plan(witness, cls, &plan);
    witness->plans[cls->index] = plan;
    pthread_mutex_unlock(&witness->lock);
    fail(witness, err);
    return plan;
}

static bool corrects(struct sxt_witness *base, const struct sxt_event_class *cls, enum sxt_thread_fact fact)
{
    const struct class_plan *plan = plan_of((struct witness *)base, cls);
    return plan->trace && !plan->settled[fact];
}

// Opens the host's history, unless another thread has done so since `stale` was current.
static struct sxt_error *renew_history(struct witness *witness, const struct sxt_host *host,
                                       const struct sxt_history *stale)
{
    struct host_state *state = &witness->hosts[host->index];
    if (state->current != stale || state->limit)
        return NULL;
    if (stale)
        sxt_derived_discard(&state->histories[state->opened - 1].file);
    if (state->opened == MOST_HISTORIES || witness->failed)
        return sxt_derived_give_up(sxt_fail(SXT_E_CORRUPT, "the history of %s cannot be read", host->name));
    struct sxt_host_history *history = &state->histories[state->opened];
    history->host = host;
    struct sxt_error *err = sxt_host_history_open(history, witness->set);
    if (err && err->code == SXT_E_LIMIT) {
        sxt_say(witness->set->monitor, SXT_WARNING, "%s; threads are taken from the events' contexts alone",
                err->message);
        state->limit = err;
        return NULL;
    }
    SXT_TRY(err);
    state->opened++;
    state->current = history->history;
    return NULL;
}

// Gives the roster a history that is not known to be damaged.
static bool renew(struct witness *witness, const struct sxt_host *host, struct sxt_roster *roster)
{
    struct host_state *state = &witness->hosts[host->index];
    pthread_mutex_lock(&state->lock);
    fail(witness, renew_history(witness, host, roster->history));
    pthread_mutex_unlock(&state->lock);
    sxt_roster_deinit(roster);
    roster->history = state->current;
    return roster->history && !witness->failed;
}

static struct sxt_witness_notes *lend_notes(struct witness *witness)
{
    pthread_mutex_lock(&witness->lock);
    struct sxt_witness_notes *notes = witness->notes;
    while (notes && notes->in_use)
        notes = notes->next;
    if (!notes && (notes = calloc(1, sizeof(*notes) + witness->set->host_count * sizeof(*notes->rosters)))) {
        notes->next = witness->notes;
        witness->notes = notes;
    }
    if (notes)
        notes->in_use = true;
    pthread_mutex_unlock(&witness->lock);
    fail(witness, notes ? NULL : sxt_no_memory());
    return notes;
}

static void give_back(struct sxt_witness *base, struct sxt_witness_notes *notes)
{
    struct witness *witness = (struct witness *)base;
    pthread_mutex_lock(&witness->lock);
    notes->in_use = false;
    pthread_mutex_unlock(&witness->lock);
}

struct question {
    const struct sxt_host *host;
    enum sxt_thread_fact fact;
    int32_t cpu;
    sxt_ns time;       // On the kernel trace's clock.
    int64_t tid, vtid; // What the event says, or SXT_UNKNOWN_ID.
    bool in_program;   // Rather than in the kernel.
};

static struct sxt_error *consult(struct sxt_roster *roster, const struct question *question,
                                 struct sxt_value *value)
{
    int64_t tid = question->tid;
    if (tid == SXT_UNKNOWN_ID)
        SXT_TRY(sxt_roster_tid(roster, question->cpu, question->time, question->vtid, &tid));
    if (tid == SXT_UNKNOWN_ID)
        return NULL;
    if (question->fact == SXT_TID || (question->fact == SXT_PID && !tid)) {
        *value = sxt_int(tid);
        return NULL;
    }
    if (question->fact == SXT_PID && tid == question->vtid && value->kind != SXT_NULL)
        return NULL;
    if (!tid)
        return sxt_roster_idle_name(roster, question->host->rtems ? "IDLE" : "swapper", question->cpu, value);
    struct sxt_value known;
    sxt_ns time = question->time;
    // A program's threads name themselves before they get to work.
    if (question->fact == SXT_COMM && question->in_program)
        SXT_TRY(sxt_roster_rename(roster, question->cpu, tid, time, &time));
    SXT_TRY(sxt_roster_fact(roster, tid, time, question->fact, &known));
    bool in_container = question->vtid != SXT_UNKNOWN_ID && tid != question->vtid;
    if (known.kind != SXT_NULL || (question->fact == SXT_PID && in_container))
        *value = known;
    return NULL;
}

static void answer(struct witness *witness, struct sxt_witness_notes **notes, const struct question *question,
                   struct sxt_value *value)
{
    if (witness->failed || (!*notes && !(*notes = lend_notes(witness))))
        return;
    struct sxt_roster *roster = &(*notes)->rosters[question->host->index];
    const struct host_state *state = &witness->hosts[question->host->index];
    for (bool ready = roster->history; ready || (!state->limit && renew(witness, question->host, roster));
         ready = false) {
        roster->text = &(*notes)->text;
        struct sxt_value found = *value;
        struct sxt_error *err = consult(roster, question, &found);
        if (SXT_LIKELY(!sxt_history_is_damaged(roster->history))) {
            *value = found;
            fail(witness, err);
            return;
        }
        sxt_error_destroy(err);
    }
    if (state->limit && value->kind == SXT_NULL)
        fail(witness, sxt_error_hint(sxt_fail(SXT_E_LIMIT, "%s", state->limit->message), SXT_SHORTER_TRACE));
}

static int64_t read_id(const struct sxt_accessor *accessor, const struct sxt_event *event)
{
    uint64_t id;
    return accessor && sxt_accessor_integer(accessor, event, &id) && (int64_t)id >= 0 ? (int64_t)id
                                                                                      : SXT_UNKNOWN_ID;
}

static void ask(struct sxt_witness *base, struct sxt_witness_notes **notes, const struct sxt_event *event,
                enum sxt_thread_fact fact, struct sxt_value *value)
{
    struct witness *witness = (struct witness *)base;
    const struct class_plan *plan = plan_of(witness, event->cls);
    if (!plan->trace || plan->settled[fact])
        return;
    const struct sxt_host *host = plan->trace->host;
    sxt_ns time = event->time;
    if (host->transform.count) // The event may be on either clock.
        time = sxt_ns_add(sxt_clock_time(event->cls->stream->clock, event->cycles), plan->trace->shift);
    struct question question = {host,
                                fact,
                                sxt_event_cpu(event),
                                sxt_ns_add(time, plan->lag),
                                read_id(plan->tid, event),
                                read_id(plan->vtid, event),
                                plan->in_program};
    // A switch belongs to the thread that leaves, and names it.
    if (plan->as_switch) {
        struct sxt_str name =
            fact == SXT_COMM ? sxt_kernel_text(plan->as_switch, event, SXT_K_COMM) : sxt_str("");
        question.tid = sxt_kernel_integer(plan->as_switch, event, SXT_K_TID);
        if (name.length || (fact == SXT_TID && question.tid != SXT_UNKNOWN_ID)) {
            *value = name.length ? sxt_bytes(name.data, name.length) : sxt_int(question.tid);
            return;
        }
    }
    answer(witness, notes, &question, value);
}

struct sxt_error *sxt_witness_tid(const struct sxt_set *set, const struct sxt_sighting *sighting,
                                  struct sxt_value *ret)
{
    struct witness *witness = (struct witness *)set->witness;
    *ret = sighting->context_tid;
    if (!witness || !corrects(&witness->base, sighting->cls, SXT_TID))
        return NULL;
    const struct class_plan *plan = plan_of(witness, sighting->cls);
    const struct sxt_host *host = plan->trace->host;
    sxt_ns time = sxt_ns_add(sxt_host_own_time(host, sighting->time), plan->lag);
    struct question question = {host,
                                SXT_TID,
                                sighting->cpu,
                                sxt_ns_sub(time, plan->as_switch ? 1 : 0),
                                SXT_UNKNOWN_ID,
                                ret->kind == SXT_NULL ? SXT_UNKNOWN_ID : ret->i,
                                plan->in_program};
    struct host_state *state = &witness->hosts[host->index];
    int64_t seen = SXT_UNKNOWN_ID;
    if (!state->current && witness->glances++ < MOST_GLANCES)
        SXT_TRY(sxt_glance(set, host, &state->layout, question.cpu, question.time, &seen));
    if (seen != SXT_UNKNOWN_ID && (question.vtid == SXT_UNKNOWN_ID || question.vtid == seen)) {
        *ret = sxt_int(seen);
        return NULL;
    }
    struct sxt_witness_notes *notes = NULL;
    answer(witness, &notes, &question, ret);
    if (notes)
        give_back(&witness->base, notes);
    return sxt_witness_failure(set);
}

struct sxt_error *sxt_witness_failure(const struct sxt_set *set)
{
    const struct witness *witness = (const struct witness *)set->witness;
    if (!witness || !witness->failed)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(witness->failure, &text);
    return sxt_fail(witness->failure->code, "cannot tell the events' threads: %s", sxt_text_string(&text));
}

static void destroy(struct sxt_witness *base)
{
    struct witness *witness = (struct witness *)base;
    size_t hosts = witness->set->host_count;
    for (struct sxt_witness_notes *notes = witness->notes, *next; notes; notes = next) {
        next = notes->next;
        for (size_t i = 0; i < hosts; i++)
            sxt_roster_deinit(&notes->rosters[i]);
        sxt_arena_deinit(&notes->text);
        free(notes);
    }
    for (struct host_state *state = witness->hosts; state < witness->hosts + hosts; state++) {
        for (size_t i = 0; i < state->opened; i++)
            sxt_host_history_close(&state->histories[i]);
        sxt_kernel_layout_deinit(&state->layout);
        sxt_error_destroy(state->limit);
        pthread_mutex_destroy(&state->lock);
    }
    free(witness->plans);
    sxt_error_destroy(witness->failure);
    sxt_arena_deinit(&witness->arena);
    pthread_mutex_destroy(&witness->lock);
}

struct sxt_error *sxt_witness_attach(struct sxt_set *set)
{
    bool any_kernel = false;
    for (size_t i = 0; i < set->host_count; i++)
        any_kernel |= set->hosts[i].kernel != NULL;
    if (!any_kernel)
        return NULL;
    struct witness *witness = SXT_NEW(&set->arena, struct witness);
    struct host_state *hosts = SXT_NEW_ARRAY(&set->arena, struct host_state, set->host_count);
    void *plans = witness && hosts ? calloc(set->class_count + 1, sizeof(*witness->plans)) : NULL;
    if (!plans)
        return sxt_no_memory();
    *witness = (struct witness){
        .base = {corrects, ask, give_back, destroy}, .set = set, .hosts = hosts, .plans = plans};
    pthread_mutex_init(&witness->lock, NULL);
    set->witness = &witness->base;
    for (size_t i = 0; i < set->host_count; i++) {
        pthread_mutex_init(&hosts[i].lock, NULL);
        set->hosts[i].witness = set->hosts[i].kernel ? set->witness : NULL;
    }
    return NULL;
}
