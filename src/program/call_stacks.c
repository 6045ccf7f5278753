#include "program/call_stacks.h"

#include "import/alias.h"

enum {
    FEW_THREADS = 1 << 15,
    MAX_THREADS = 250000,
    MAX_OPEN_FRAMES = 500000,
    MAX_PATHS = 500000,
    MAX_PATH_DEPTH = 1000
};

const struct sxt_probe_spec sxt_call_probes[] = {
    {"lttng_ust_cyg_profile:func_entry", SXT_CALL_ENTRY, 1, {"addr"}},
    {"lttng_ust_cyg_profile:func_exit", SXT_CALL_EXIT, 1, {"addr"}},
    {"lttng_ust_cyg_profile_fast:func_entry", SXT_CALL_ENTRY, 1, {"addr"}},
    {"lttng_ust_cyg_profile_fast:func_exit", SXT_CALL_EXIT, 0, {"addr"}},
    // Zephyr's instrumentation declares no clock, and has nanoseconds in a field.
    {"func_entry_with_context", SXT_CALL_ENTRY, 3, {"callee", "timestamp", "thread_id", "thread_name"}},
    {"func_exit_with_context", SXT_CALL_EXIT, 3, {"callee", "timestamp", "thread_id", "thread_name"}},
    {"func_entry", SXT_CALL_ENTRY, 2, {"callee", "timestamp"}},
    {"func_exit", SXT_CALL_EXIT, 2, {"callee", "timestamp"}},
    // RTEMS has the address as text, or the function's name in its place.
    {"FUNCTION_ENTRY", SXT_CALL_ENTRY, 1, {"code"}},
    {"FUNCTION_EXIT", SXT_CALL_EXIT, 1, {"code"}},
    // ftrace's text has a function's name or its address, and at an exit perhaps neither.
    {"funcgraph_entry", SXT_CALL_ENTRY, 1, {"function"}},
    {"funcgraph_entry", SXT_CALL_ENTRY, 1, {"func"}},
    {"funcgraph_exit", SXT_CALL_EXIT, 1, {"function"}},
    {"funcgraph_exit", SXT_CALL_EXIT, 0, {"func"}},
    {SXT_MARKER_BEGIN, SXT_CALL_ENTRY, 1, {"name"}},
    {SXT_MARKER_END, SXT_CALL_EXIT, 0, {NULL}},
    {0},
};

struct frame {
    uint64_t address;
    sxt_ns start, self; // `self` is not clipped.
    uint32_t site, path;
    uint32_t outer; // What `open` held for its function before: see open_key.
    bool chosen;
};

struct thread_key {
    int64_t trace, vpid, tid;
};

struct sxt_call_thread {
    struct thread_key key;
    uint32_t host, serial;
    sxt_ns now;          // Of its last event.
    struct sxt_span gap; // The next.
    uint64_t strays;     // Its trace's, at its last event.
    SXT_ARRAY(struct frame) stack;
};

// `open` has this key while the function is on the thread's stack: with 1 if a chosen call of it is, else 0.
static uint64_t open_key(const struct sxt_call_thread *thread, uint32_t site)
{
    return (uint64_t)thread->serial << 32 | site;
}

static sxt_ns clipped(const struct sxt_call_stacks *stacks, sxt_ns begin, sxt_ns end)
{
    struct sxt_span part = sxt_span_intersection((struct sxt_span){begin, end}, stacks->query->span);
    return sxt_span_is_empty(part) ? 0 : sxt_ns_sub(part.end, part.begin);
}

static void add_time(sxt_ns *sum, sxt_ns more)
{
    *sum = sxt_ns_add(*sum, more);
}

// The time since the thread's last event was the innermost function's own.
static void advance(struct sxt_call_stacks *stacks, struct sxt_call_thread *thread, sxt_ns time)
{
    struct frame *top = thread->stack.count ? &thread->stack.items[thread->stack.count - 1] : NULL;
    if (top && top->chosen) {
        sxt_ns inside = clipped(stacks, thread->now, time);
        add_time(&top->self, sxt_ns_sub(time, thread->now));
        add_time(&stacks->functions.items[top->site].self, inside);
        if (stacks->keep_paths)
            add_time(&stacks->paths.items[top->path].self, inside);
    }
    thread->now = time;
}

static struct sxt_function_call innermost_call(const struct sxt_call_thread *thread)
{
    const struct frame *frame = &thread->stack.items[thread->stack.count - 1];
    return (struct sxt_function_call){
        .site = frame->site,
        .depth = (uint32_t)thread->stack.count,
        .host = thread->host,
        .tid = thread->key.tid,
        .start = frame->start,
        .duration = sxt_ns_sub(thread->now, frame->start),
        .self = frame->self,
    };
}

static struct sxt_error *pop(struct sxt_call_stacks *stacks, struct sxt_call_thread *thread, bool exit_seen)
{
    if (!exit_seen && stacks->cut_short) {
        struct sxt_function_call call = innermost_call(thread);
        SXT_TRY(stacks->cut_short(stacks, &call));
    }
    const struct frame *frame = &thread->stack.items[--thread->stack.count];
    struct sxt_function *function = &stacks->functions.items[frame->site];
    stacks->open_frames--;
    if (frame->chosen && frame->outer != 1)
        add_time(&function->total, clipped(stacks, frame->start, thread->now));
    if (frame->chosen && !exit_seen && sxt_span_holds(stacks->query->span, frame->start))
        function->missing_exits++;
    if (frame->outer != SXT_NONE)
        return sxt_map_put(&stacks->open, open_key(thread, frame->site), frame->outer);
    sxt_map_remove(&stacks->open, open_key(thread, frame->site));
    return NULL;
}

static struct sxt_error *abandon(struct sxt_call_stacks *stacks, struct sxt_call_thread *thread)
{
    while (thread->stack.count)
        SXT_TRY(pop(stacks, thread, false));
    return NULL;
}

static struct sxt_error *find_path(struct sxt_call_stacks *stacks, const struct sxt_call_thread *thread,
                                   uint32_t site, uint32_t *ret)
{
    size_t depth = thread->stack.count;
    uint32_t caller = depth ? thread->stack.items[depth - 1].path : SXT_NONE;
    uint64_t key = (uint64_t)caller << 32 | site;
    *ret = depth < MAX_PATH_DEPTH ? sxt_map_get(&stacks->path_numbers, key) : caller;
    if (*ret != SXT_NONE)
        return NULL;
    if (stacks->paths.count == MAX_PATHS)
        return sxt_too_many("different stacks", MAX_PATHS,
                            "End earlier with --end, or ask for another table.");
    *ret = (uint32_t)stacks->paths.count;
    SXT_TRY(SXT_PUSH(&stacks->paths, (struct sxt_call_path){caller, site, 0}));
    return sxt_map_put(&stacks->path_numbers, key, *ret);
}

static struct sxt_error *push(struct sxt_call_stacks *stacks, struct sxt_call_thread *thread,
                              struct frame frame)
{
    if (++stacks->open_frames > MAX_OPEN_FRAMES)
        return sxt_too_many("calls in progress", MAX_OPEN_FRAMES, "Record func_exit as well as func_entry.");
    if (stacks->keep_paths && frame.start <= stacks->query->span.end)
        SXT_TRY(find_path(stacks, thread, frame.site, &frame.path));
    uint64_t key = open_key(thread, frame.site);
    frame.outer = sxt_map_get(&stacks->open, key);
    SXT_TRY(sxt_map_put(&stacks->open, key, frame.chosen || frame.outer == 1));
    return SXT_PUSH(&thread->stack, frame);
}

// No event says that a thread has ended, but one with an empty stack is as good as new.
static struct sxt_error *forget_idle_threads(struct sxt_call_stacks *stacks)
{
    size_t kept = 0;
    for (size_t i = 0; i < stacks->threads.count; i++) {
        if (stacks->threads.items[i].stack.count)
            stacks->threads.items[kept++] = stacks->threads.items[i];
        else
            free(stacks->threads.items[i].stack.items);
    }
    stacks->threads.count = stacks->threads_kept = kept;
    if (kept > MAX_THREADS)
        return sxt_too_many("threads with calls in progress", MAX_THREADS,
                            "Record a shorter stretch, or fewer programs.");
    sxt_interner_deinit(&stacks->thread_keys);
    for (const struct sxt_call_thread *thread = stacks->threads.items; kept--; thread++)
        SXT_TRY(sxt_intern(&stacks->thread_keys,
                           (struct sxt_str){(const char *)&thread->key, sizeof(thread->key)},
                           &stacks->last_thread));
    return NULL;
}

static struct sxt_error *find_thread(struct sxt_call_stacks *stacks, struct thread_key key, uint32_t host,
                                     struct sxt_call_thread **ret)
{
    if (!stacks->threads.count ||
        memcmp(&stacks->threads.items[stacks->last_thread].key, &key, sizeof(key)) != 0) {
        struct sxt_str bytes = {(const char *)&key, sizeof(key)};
        if (stacks->threads.count == stacks->threads_kept + FEW_THREADS)
            SXT_TRY(forget_idle_threads(stacks));
        SXT_TRY(sxt_intern(&stacks->thread_keys, bytes, &stacks->last_thread));
        if (stacks->last_thread == stacks->threads.count)
            SXT_TRY(SXT_PUSH(&stacks->threads, (struct sxt_call_thread){key, host, stacks->serials++,
                                                                        SXT_NS_MIN, .gap = SXT_ALL_TIME}));
    }
    *ret = &stacks->threads.items[stacks->last_thread];
    return NULL;
}

static struct sxt_error *find_function(struct sxt_call_stacks *stacks, const struct sxt_probe *probe,
                                       const struct sxt_event *event, uint64_t address, uint32_t *ret)
{
    SXT_TRY(sxt_sites_find(stacks->sites, probe, event, address, ret));
    return SXT_REACH(&stacks->functions, *ret);
}

static bool passes(struct sxt_call_stacks *stacks, const struct sxt_event *event)
{
    return !stacks->query->filter || sxt_expr_holds(stacks->query->filter, event, &stacks->probes->env);
}

// `thread` is NULL when the event cannot be placed on a stack.
static struct sxt_error *enter(struct sxt_call_stacks *stacks, struct sxt_call_thread *thread,
                               const struct sxt_probe *probe, const struct sxt_event *event, sxt_ns time)
{
    struct frame frame = {.start = time};
    SXT_TRY(sxt_sites_address(stacks->sites, probe->fields[SXT_CALL_ADDRESS], event, &frame.address));
    frame.chosen = time <= stacks->query->span.end && passes(stacks, event);
    SXT_TRY(find_function(stacks, probe, event, frame.address, &frame.site));
    if (frame.chosen && time >= stacks->query->span.begin) {
        stacks->functions.items[frame.site].calls++;
        stacks->functions.items[frame.site].missing_exits += !thread;
    }
    if (!thread)
        return NULL;
    advance(stacks, thread, time);
    return push(stacks, thread, frame);
}

static struct sxt_error *finish_call(struct sxt_call_stacks *stacks, struct sxt_call_thread *thread,
                                     const struct sxt_probe *probe, const struct sxt_event *event)
{
    const struct frame *frame = &thread->stack.items[thread->stack.count - 1];
    if (frame->chosen && frame->start >= stacks->query->span.begin) {
        struct sxt_function_call call = innermost_call(thread);
        call.exit = event;
        call.thread_name = probe->fields[SXT_CALL_THREAD_NAME];
        struct sxt_function *function = &stacks->functions.items[frame->site];
        function->timed++;
        add_time(&function->timed_sum, call.duration);
        function->longest = SXT_MAX(function->longest, call.duration);
        SXT_TRY(stacks->finished(stacks, &call));
    }
    return pop(stacks, thread, true);
}

static struct sxt_error *leave(struct sxt_call_stacks *stacks, struct sxt_call_thread *thread,
                               const struct sxt_probe *probe, const struct sxt_event *event, sxt_ns time)
{
    const struct sxt_accessor *field = probe->fields[SXT_CALL_ADDRESS];
    uint64_t address;
    SXT_TRY(sxt_sites_address(stacks->sites, field, event, &address));
    size_t depth = thread ? thread->stack.count : 0;
    if (!depth || (field && thread->stack.items[depth - 1].address != address)) {
        uint32_t site = SXT_NONE;
        if (field)
            SXT_TRY(find_function(stacks, probe, event, address, &site));
        if (!depth || sxt_map_get(&stacks->open, open_key(thread, site)) == SXT_NONE) {
            if (sxt_span_holds(stacks->query->span, time) && passes(stacks, event))
                ++*(field ? &stacks->functions.items[site].missing_entries : &stacks->nameless_exits);
            return NULL;
        }
        while (thread->stack.items[thread->stack.count - 1].site != site) // As after a longjmp.
            SXT_TRY(pop(stacks, thread, false));
    }
    advance(stacks, thread, time);
    return finish_call(stacks, thread, probe, event);
}

struct sxt_error *sxt_call_stacks_take(void *context, const struct sxt_probe *probe,
                                       const struct sxt_event *event)
{
    struct sxt_call_stacks *stacks = context;
    if (event->time == SXT_NO_TIME && !sxt_span_is_all(stacks->query->span))
        return NULL;
    sxt_ns time = (sxt_ns)sxt_probe_integer(probe->fields[SXT_CALL_TIME], event, (uint64_t)event->time);
    int64_t tid = probe->fields[SXT_CALL_THREAD]
                      ? (int64_t)sxt_probe_integer(probe->fields[SXT_CALL_THREAD], event, 0)
                      : sxt_probes_id(stacks->probes, event, SXT_TID);
    struct sxt_call_thread *thread = NULL;
    if (tid == SXT_UNKNOWN_ID) {
        // It may be any thread's, so it is as good as lost to them all.
        stacks->threadless = true;
        stacks->strays.items[sxt_event_trace(event)]++;
    } else {
        struct thread_key key = {sxt_event_trace(event), sxt_probe_vpid(probe, event), tid};
        // Each CPU has an idle thread of its own, and in a function graph one that is not named yet.
        if (tid <= 0 && key.vpid == SXT_UNKNOWN_ID)
            key.vpid = event->packet->cpu;
        SXT_TRY(find_thread(stacks, key, event->packet->host, &thread));
        time = SXT_MAX(time, thread->now);
        if (time >= thread->gap.begin || thread->strays != stacks->strays.items[key.trace]) {
            SXT_TRY(abandon(stacks, thread));
            thread->strays = stacks->strays.items[key.trace];
            thread->gap = sxt_next_gap(&stacks->probes->gaps, thread->host, time);
            if (time >= thread->gap.begin) {
                thread = NULL;
            } else { // The stack also ends where another thread gets the tid.
                sxt_ns reuse;
                SXT_TRY(sxt_thread_lookup_reuse(stacks->probes->set, event, tid, &reuse));
                thread->gap.begin = SXT_MIN(thread->gap.begin, reuse);
            }
        }
    }
    return (probe->spec->kind == SXT_CALL_ENTRY ? enter : leave)(stacks, thread, probe, event, time);
}

uint32_t sxt_call_stacks_path(const struct sxt_call_stacks *stacks, const struct sxt_probe *probe,
                              const struct sxt_event *event, int64_t tid)
{
    struct thread_key key = {sxt_event_trace(event), sxt_probe_vpid(probe, event), tid};
    uint32_t number =
        sxt_interner_find(&stacks->thread_keys, (struct sxt_str){(const char *)&key, sizeof(key)});
    const struct sxt_call_thread *thread = number == SXT_NONE ? NULL : &stacks->threads.items[number];
    return thread && thread->stack.count && event->time < thread->gap.begin &&
                   thread->strays == stacks->strays.items[key.trace]
               ? thread->stack.items[thread->stack.count - 1].path
               : SXT_NONE;
}

struct sxt_error *sxt_call_stacks_follow(struct sxt_call_stacks *stacks)
{
    SXT_TRY(SXT_RESERVE(&stacks->strays, stacks->query->set->trace_count));
    // Only what follows the span can tell whether a call lasted to its end.
    SXT_TRY(sxt_probes_read(stacks->probes, SXT_NS_MAX, sxt_call_stacks_take, stacks));
    for (size_t i = 0; i < stacks->threads.count; i++)
        SXT_TRY(abandon(stacks, &stacks->threads.items[i]));
    return NULL;
}

void sxt_call_stacks_deinit(struct sxt_call_stacks *stacks)
{
    for (size_t i = 0; i < stacks->threads.count; i++)
        free(stacks->threads.items[i].stack.items);
    free(stacks->threads.items);
    free(stacks->functions.items);
    free(stacks->paths.items);
    free(stacks->strays.items);
    sxt_interner_deinit(&stacks->thread_keys);
    sxt_map_deinit(&stacks->path_numbers);
    sxt_map_deinit(&stacks->open);
}
