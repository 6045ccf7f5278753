#include "index/threads/lookup.h"

#include "base/lock.h"
#include "index/threads/kernel_ids.h"
#include "index/threads/nearest_switch.h"
#include "kernel/profile.h"

enum { MOST_SWITCH_SEARCHES = 64, MOST_HISTORIES = 2 };

// What a class's events say for themselves.
struct class_plan {
    struct sxt_context_reader reader;
    const struct sxt_kernel_class *as_switch; // Or NULL.
    bool in_program;
    bool has_kernel;            // The Linux model can help.
    bool renumbered;            // Its numbers may be another container's too.
    bool settled[SXT_COMM + 1]; // The context has the fact, in the kernel's terms.
};

struct host_state {
    struct sxt_kernel_layout layout; // Of its switches only.
    pthread_mutex_t lock;            // Held while a history is opened.
    _Atomic(const struct sxt_history *) current;
    // A damaged one stays open, as its text may still be in use.
    struct sxt_host_history histories[MOST_HISTORIES];
    size_t opened;
    bool may_share_ids;
    atomic_bool has_namespaces, has_kernel_ids; // Each is made once, under the lock.
    struct sxt_namespaces namespaces;
    struct sxt_kernel_ids kernel_ids;
    _Atomic(struct sxt_error *) limit; // The one that keeps it from having a history; or NULL.
};

struct sxt_thread_cache {
    struct sxt_thread_cache *next;
    bool in_use;
    struct sxt_arena text;
    struct sxt_schedule_cache schedules[]; // By host.
};

struct lookup {
    struct sxt_thread_lookup base;
    const struct sxt_set *set;
    struct host_state *hosts;
    _Atomic(const struct class_plan *) *plans; // By class index; NULL until it is made.
    atomic_bool failed;
    atomic_uint switch_searches;

    pthread_mutex_t lock; // Guards the rest, and the making of plans and layouts.
    struct sxt_arena arena;
    struct sxt_thread_cache *caches;
    struct sxt_error *failure;
};

static void fail(struct lookup *lookup, struct sxt_error *err)
{
    if (!err)
        return;
    SXT_LOCK(&lookup->lock);
    sxt_error_keep_first(&lookup->failure, err);
    lookup->failed = true;
}

static const struct class_plan no_lookup;

static struct sxt_error *make_plan(struct lookup *lookup, const struct sxt_event_class *cls,
                                   const struct class_plan **ret)
{
    const struct sxt_trace *trace = sxt_set_trace_of(lookup->set, cls->stream->trace);
    struct host_state *state = &lookup->hosts[trace->host->index];
    if (trace->host->kernel && !state->layout.classes)
        SXT_TRY(sxt_kernel_layout_init(&state->layout, lookup->set, trace->host, SXT_KIND(SWITCH)));
    bool has_kernel = state->layout.kinds && cls->stream->clock;
    if (!has_kernel && !state->may_share_ids)
        return NULL;
    struct sxt_context_reader reader;
    SXT_TRY(sxt_context_reader_init(&reader, &lookup->arena, lookup->set, cls));
    struct class_plan plan = {
        .reader = reader,
        .as_switch = has_kernel ? sxt_kernel_meaning(&state->layout, cls) : NULL,
        .in_program = !sxt_trace_is_kernel(trace),
        .has_kernel = has_kernel,
        .renumbered = state->may_share_ids && (reader.pid_ns || reader.buffer_space),
        .settled = {[SXT_TID] = reader.tid, [SXT_PID] = reader.pid, [SXT_COMM] = reader.comm}};
    const struct class_plan *kept = SXT_TRY_ALLOC(sxt_arena_copy(&lookup->arena, &plan, sizeof(plan)));
    *ret = kept;
    return NULL;
}

// Plans are made on first use: of the classes that many hosts declare, few ever occur.
static const struct class_plan *plan_of(struct lookup *lookup, const struct sxt_event_class *cls)
{
    const struct class_plan *plan = lookup->plans[cls->index];
    if (SXT_LIKELY(plan))
        return plan;
    plan = &no_lookup;
    pthread_mutex_lock(&lookup->lock);
    struct sxt_error *err = make_plan(lookup, cls, &plan);
    lookup->plans[cls->index] = plan;
    pthread_mutex_unlock(&lookup->lock);
    fail(lookup, err);
    return plan;
}

static const struct sxt_namespaces *namespaces_of(struct lookup *lookup, const struct sxt_host *host)
{
    struct host_state *state = &lookup->hosts[host->index];
    if (SXT_UNLIKELY(state->may_share_ids && !state->has_namespaces)) {
        SXT_LOCK(&state->lock);
        if (!state->has_namespaces)
            fail(lookup, sxt_namespaces_init(&state->namespaces, lookup->set, host));
        state->has_namespaces = true;
    }
    return &state->namespaces;
}

static bool corrects(struct sxt_thread_lookup *base, const struct sxt_event_class *cls,
                     enum sxt_thread_fact fact, bool context_only)
{
    struct lookup *lookup = (struct lookup *)base;
    const struct class_plan *plan = plan_of(lookup, cls);
    if (plan->settled[fact])
        return false;
    if (plan->has_kernel && !context_only)
        return true;
    // A peer cannot read the events of another's host.
    return plan->renumbered && fact != SXT_COMM &&
           (lookup->set->team || namespaces_of(lookup, plan->reader.trace->host)->renumbers);
}

// Opens the host's history, unless another thread has done so since `stale` was current.
static struct sxt_error *renew_history(struct lookup *lookup, const struct sxt_host *host,
                                       const struct sxt_history *stale)
{
    struct host_state *state = &lookup->hosts[host->index];
    if (state->current != stale || state->limit)
        return NULL;
    if (stale)
        sxt_cached_file_discard(&state->histories[state->opened - 1].file);
    if (state->opened == MOST_HISTORIES || lookup->failed)
        return sxt_fail_damaged_cache(
            sxt_fail(SXT_E_CORRUPT, "the history of %s cannot be read", host->name));
    struct sxt_host_history *history = &state->histories[state->opened];
    history->host = host;
    struct sxt_error *err = sxt_host_history_open(history, lookup->set, NULL, NULL);
    if (err && err->code == SXT_E_LIMIT) {
        sxt_say(lookup->set->monitor, SXT_WARNING, "%s; threads are taken from the events' contexts alone",
                err->message);
        state->limit = err;
        return NULL;
    }
    SXT_TRY(err);
    state->opened++;
    state->current = history->history;
    return NULL;
}

// Gives `schedule` a history that is not known to be damaged.
static bool renew(struct lookup *lookup, const struct sxt_host *host, struct sxt_schedule_cache *schedule)
{
    struct host_state *state = &lookup->hosts[host->index];
    pthread_mutex_lock(&state->lock);
    fail(lookup, renew_history(lookup, host, schedule->history));
    pthread_mutex_unlock(&state->lock);
    sxt_schedule_cache_deinit(schedule);
    schedule->history = state->current;
    return schedule->history && !lookup->failed;
}

static struct sxt_thread_cache *acquire_cache(struct lookup *lookup)
{
    pthread_mutex_lock(&lookup->lock);
    struct sxt_thread_cache *cache = lookup->caches;
    while (cache && cache->in_use)
        cache = cache->next;
    if (!cache && (cache = calloc(1, sizeof(*cache) + lookup->set->host_count * sizeof(*cache->schedules)))) {
        cache->next = lookup->caches;
        lookup->caches = cache;
    }
    if (cache)
        cache->in_use = true;
    pthread_mutex_unlock(&lookup->lock);
    fail(lookup, cache ? NULL : sxt_no_memory());
    return cache;
}

static void release(struct sxt_thread_lookup *base, struct sxt_thread_cache *cache)
{
    struct lookup *lookup = (struct lookup *)base;
    SXT_LOCK(&lookup->lock);
    cache->in_use = false;
}

struct question {
    const struct sxt_host *host;
    enum sxt_thread_fact fact;
    struct sxt_context_ids ids; // Renumbered.
    int64_t tid;                // If the event gives the kernel's; or SXT_UNKNOWN_ID.
    bool in_program;            // Rather than in the kernel.
    bool of_reuse;              // It asks for the next birth of `tid`, in place of a fact.
};

static struct sxt_error *find_kernel_id(struct lookup *lookup, struct sxt_schedule_cache *schedule,
                                        const struct question *question, enum sxt_thread_fact fact,
                                        int64_t likely, struct sxt_kernel_id *ret)
{
    struct host_state *state = &lookup->hosts[question->host->index];
    if (SXT_UNLIKELY(!state->has_kernel_ids)) {
        const struct sxt_namespaces *namespaces = namespaces_of(lookup, question->host);
        SXT_LOCK(&state->lock);
        if (!state->has_kernel_ids)
            SXT_TRY(
                sxt_kernel_ids_init(&state->kernel_ids, lookup->set, question->host, namespaces, schedule));
        state->has_kernel_ids = true;
    }
    *ret = sxt_find_kernel_id(&state->kernel_ids, &question->ids, fact, likely);
    return NULL;
}

static struct sxt_error *find_thread(struct lookup *lookup, struct sxt_schedule_cache *schedule,
                                     const struct question *question, struct sxt_kernel_id *ret)
{
    const struct sxt_context_ids *ids = &question->ids;
    *ret = (struct sxt_kernel_id){.id = question->tid, .time = ids->time};
    if (ret->id != SXT_UNKNOWN_ID)
        return NULL;
    struct sxt_cpu_thread on_cpu;
    SXT_TRY(sxt_thread_on_cpu(schedule, ids, &on_cpu));
    ret->id = on_cpu.tid;
    bool may_be_another = ids->space != SXT_NO_SPACE && on_cpu.tid != ids->vtid;
    if (ids->vtid <= 0 || (on_cpu.tid != SXT_UNKNOWN_ID && !may_be_another))
        return NULL;
    struct sxt_kernel_id elsewhere;
    SXT_TRY(find_kernel_id(lookup, schedule, question, SXT_TID, on_cpu.holder, &elsewhere));
    if (elsewhere.id != SXT_UNKNOWN_ID || on_cpu.tid == SXT_UNKNOWN_ID)
        *ret = elsewhere;
    return NULL;
}

// *value comes in as the context's.
static struct sxt_error *find_process(struct lookup *lookup, struct sxt_schedule_cache *schedule,
                                      const struct question *question, struct sxt_kernel_id thread,
                                      struct sxt_value *value)
{
    const struct sxt_context_ids *ids = &question->ids;
    bool placed = thread.id != SXT_UNKNOWN_ID,
         in_container = placed && ids->vtid > 0 && thread.id != ids->vtid;
    if (placed && thread.id == ids->vtid && value->kind != SXT_NULL)
        return NULL;
    struct sxt_value known = sxt_null();
    if (!thread.id || (in_container && ids->vtid == ids->vpid))
        known = sxt_int(thread.id);
    else if (placed ||
             (value->kind == SXT_NULL && !thread.ambiguous && ids->vtid > 0 && !sxt_is_in_container(ids)))
        SXT_TRY(sxt_schedule_cache_fact(schedule, placed ? thread.id : ids->vtid,
                                        placed ? thread.time : ids->time, SXT_PID, &known));
    struct sxt_kernel_id process = {.id = SXT_UNKNOWN_ID};
    if (known.kind == SXT_NULL && ids->vpid > 0 && ids->space != SXT_ROOT_SPACE)
        SXT_TRY(find_kernel_id(lookup, schedule, question, SXT_PID, SXT_UNKNOWN_ID, &process));
    if (process.id != SXT_UNKNOWN_ID)
        known = sxt_int(process.id);
    if (known.kind != SXT_NULL || process.ambiguous || (in_container && ids->space == SXT_NO_SPACE))
        *value = known;
    return NULL;
}

static struct sxt_error *read_fact(struct lookup *lookup, struct sxt_schedule_cache *schedule,
                                   const struct question *question, struct sxt_value *value)
{
    const struct sxt_context_ids *ids = &question->ids;
    if (question->of_reuse)
        return sxt_schedule_cache_next_birth(schedule, question->tid, ids->time, &value->i);
    struct sxt_kernel_id thread;
    SXT_TRY(find_thread(lookup, schedule, question, &thread));
    if (question->fact == SXT_PID)
        return find_process(lookup, schedule, question, thread, value);
    if (question->fact == SXT_TID && (thread.ambiguous || thread.id != SXT_UNKNOWN_ID))
        *value = thread.ambiguous ? sxt_null() : sxt_int(thread.id);
    if (thread.id == SXT_UNKNOWN_ID && !thread.ambiguous && !sxt_is_in_container(ids))
        thread = (struct sxt_kernel_id){.id = ids->vtid, .time = ids->time};
    if (question->fact == SXT_TID || thread.id == SXT_UNKNOWN_ID)
        return NULL;
    if (!thread.id)
        return sxt_schedule_cache_idle_name(schedule, sxt_host_profile(question->host)->idle_name, ids->cpu,
                                            value);
    // A program's threads name themselves before they get to work.
    if (question->in_program)
        SXT_TRY(sxt_schedule_cache_rename(schedule, ids->cpu, thread.id, thread.time, &thread.time));
    struct sxt_value known;
    SXT_TRY(sxt_schedule_cache_fact(schedule, thread.id, thread.time, SXT_COMM, &known));
    if (known.kind != SXT_NULL)
        *value = known;
    return NULL;
}

static void answer(struct lookup *lookup, struct sxt_thread_cache **cache, const struct question *question,
                   struct sxt_value *value)
{
    if (lookup->failed || (!*cache && !(*cache = acquire_cache(lookup))))
        return;
    struct sxt_schedule_cache *schedule = &(*cache)->schedules[question->host->index];
    const struct host_state *state = &lookup->hosts[question->host->index];
    for (bool ready = schedule->history; ready || (!state->limit && renew(lookup, question->host, schedule));
         ready = false) {
        schedule->text = &(*cache)->text;
        struct sxt_value found = *value;
        struct sxt_error *err = read_fact(lookup, schedule, question, &found);
        if (SXT_LIKELY(!sxt_history_is_damaged(schedule->history))) {
            *value = found;
            fail(lookup, err);
            return;
        }
        sxt_error_destroy(err);
    }
    if (state->limit && value->kind == SXT_NULL)
        fail(lookup, sxt_error_hint(sxt_fail(SXT_E_LIMIT, "%s", state->limit->message), SXT_SHORTER_TRACE));
}

static void look_up(struct sxt_thread_lookup *base, struct sxt_thread_cache **cache,
                    const struct sxt_event *event, enum sxt_thread_fact fact, bool context_only,
                    struct sxt_value *value)
{
    struct lookup *lookup = (struct lookup *)base;
    const struct class_plan *plan = plan_of(lookup, event->cls);
    bool uses_history = plan->has_kernel && !context_only;
    if (plan->settled[fact] || (!uses_history && !plan->renumbered))
        return;
    struct question question = {plan->reader.trace->host, fact, sxt_read_context_ids(&plan->reader, event),
                                sxt_read_id(plan->reader.tid, event), .in_program = plan->in_program};
    if (plan->renumbered) {
        sxt_renumber(namespaces_of(lookup, question.host), &question.ids);
        int64_t id = fact == SXT_TID ? question.ids.vtid : question.ids.vpid;
        if (fact != SXT_COMM && id != SXT_UNKNOWN_ID)
            *value = sxt_int(id);
    }
    if (!uses_history)
        return;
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
    answer(lookup, cache, &question, value);
}

static struct sxt_error *answer_once(struct lookup *lookup, const struct question *question,
                                     struct sxt_value *value)
{
    struct sxt_thread_cache *cache = NULL;
    answer(lookup, &cache, question, value);
    if (cache)
        release(&lookup->base, cache);
    return sxt_thread_lookup_failure(lookup->set);
}

struct sxt_error *sxt_thread_lookup_tid(const struct sxt_set *set, const struct sxt_event_ref *event_ref,
                                        struct sxt_value *ret)
{
    struct lookup *lookup = (struct lookup *)set->lookup;
    *ret = event_ref->context_tid;
    const struct class_plan *plan = lookup ? plan_of(lookup, event_ref->cls) : NULL;
    if (!plan || !plan->has_kernel || plan->settled[SXT_TID])
        return NULL;
    const struct sxt_context_reader *reader = &plan->reader;
    const struct sxt_host *host = reader->trace->host;
    sxt_ns time = sxt_ns_add(sxt_host_own_time(host, event_ref->time), reader->lag);
    // Its number is already unique, so it only matters that it has a space.
    struct sxt_context_ids ids = {.vtid = ret->kind == SXT_NULL ? SXT_UNKNOWN_ID : ret->i,
                                  .vpid = SXT_UNKNOWN_ID,
                                  .buffer = reader->buffer_space,
                                  .space = reader->pid_ns ? SXT_FIRST_BUFFER_SPACE : reader->buffer_space,
                                  .cpu = event_ref->cpu,
                                  .time = sxt_ns_sub(time, plan->as_switch ? 1 : 0)};
    struct question question = {host, SXT_TID, ids, SXT_UNKNOWN_ID, .in_program = plan->in_program};
    struct host_state *state = &lookup->hosts[host->index];
    int64_t seen = SXT_UNKNOWN_ID;
    if (!state->current && lookup->switch_searches++ < MOST_SWITCH_SEARCHES)
        SXT_TRY(sxt_thread_at_nearest_switch(set, host, &state->layout, ids.cpu, ids.time, &seen));
    if (seen != SXT_UNKNOWN_ID && (ids.vtid == SXT_UNKNOWN_ID || ids.vtid == seen)) {
        *ret = sxt_int(seen);
        return NULL;
    }
    return answer_once(lookup, &question, ret);
}

struct sxt_error *sxt_thread_lookup_reuse(const struct sxt_set *set, const struct sxt_event *event,
                                          int64_t id, sxt_ns *ret)
{
    struct lookup *lookup = (struct lookup *)set->lookup;
    const struct class_plan *plan = lookup ? plan_of(lookup, event->cls) : NULL;
    *ret = SXT_NS_MAX;
    if (!plan || !plan->has_kernel || id <= 0)
        return NULL;
    struct question question = {plan->reader.trace->host, SXT_TID, sxt_read_context_ids(&plan->reader, event),
                                id, .of_reuse = true};
    if (sxt_is_in_container(&question.ids) && (id == question.ids.vtid || id == question.ids.vpid))
        return NULL;
    struct sxt_value birth = sxt_int(SXT_NS_MAX);
    SXT_TRY(answer_once(lookup, &question, &birth));
    if (birth.i != SXT_NS_MAX)
        *ret = SXT_MAX(sxt_host_time(question.host, sxt_ns_sub(birth.i, plan->reader.lag)),
                       sxt_ns_add(event->time, 1));
    return NULL;
}

static struct sxt_error *failure(struct sxt_thread_lookup *base)
{
    const struct lookup *lookup = (const struct lookup *)base;
    if (!lookup->failed)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(lookup->failure, &text);
    return sxt_fail(lookup->failure->code, "cannot tell the events' threads: %s", sxt_text_string(&text));
}

static void destroy(struct sxt_thread_lookup *base)
{
    struct lookup *lookup = (struct lookup *)base;
    size_t hosts = lookup->set->host_count;
    for (struct sxt_thread_cache *cache = lookup->caches, *next; cache; cache = next) {
        next = cache->next;
        for (size_t i = 0; i < hosts; i++)
            sxt_schedule_cache_deinit(&cache->schedules[i]);
        sxt_arena_deinit(&cache->text);
        free(cache);
    }
    SXT_EACH_OF(state, lookup->hosts, hosts) {
        for (size_t i = 0; i < state->opened; i++)
            sxt_host_history_close(&state->histories[i]);
        sxt_namespaces_deinit(&state->namespaces);
        sxt_text_deinit(&state->kernel_ids.table);
        sxt_kernel_layout_deinit(&state->layout);
        sxt_error_destroy(state->limit);
        pthread_mutex_destroy(&state->lock);
    }
    free(lookup->plans);
    sxt_error_destroy(lookup->failure);
    sxt_arena_deinit(&lookup->arena);
    pthread_mutex_destroy(&lookup->lock);
}

struct sxt_error *sxt_thread_lookup_attach(struct sxt_set *set)
{
    if (!SXT_ANY(i, set->host_count, set->hosts[i].kernel || sxt_may_share_ids(set, &set->hosts[i])))
        return NULL;
    struct lookup *lookup = SXT_TRY_NEW(&set->arena, struct lookup);
    struct host_state *hosts = SXT_TRY_NEW_ARRAY(&set->arena, struct host_state, set->host_count);
    void *plans = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*lookup->plans)));
    *lookup = (struct lookup){
        .base = {corrects, look_up, release, failure, destroy}, .set = set, .hosts = hosts, .plans = plans};
    pthread_mutex_init(&lookup->lock, NULL);
    set->lookup = &lookup->base;
    for (size_t i = 0; i < set->host_count; i++) {
        pthread_mutex_init(&hosts[i].lock, NULL);
        hosts[i].may_share_ids = sxt_may_share_ids(set, &set->hosts[i]);
        set->hosts[i].lookup = set->hosts[i].kernel || hosts[i].may_share_ids ? set->lookup : NULL;
    }
    return NULL;
}
