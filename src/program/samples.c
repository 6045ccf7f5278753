#include "program/samples.h"

#include "stacks/thread_samples.h"
#include "trace/cursor.h"
#include "trace/sideband.h"

enum { MAX_PATHS = 4000000 };

void sxt_sample_profile_deinit(struct sxt_sample_profile *profile)
{
    free(profile->functions.items);
    free(profile->paths.items);
    sxt_map_deinit(&profile->path_numbers);
    sxt_map_deinit(&profile->whole_stacks);
}

bool sxt_set_has_stacks(const struct sxt_set *set)
{
    for (size_t i = 0; i < set->class_count; i++) {
        if (sxt_stack_kind_of(set->classes[i]))
            return true;
    }
    return false;
}

static bool is_path_of(const struct sxt_sample_profile *profile, uint32_t path, const struct sxt_stack *stack)
{
    size_t i = 0;
    for (; i < stack->depth && path != SXT_NONE && profile->paths.items[path].site == stack->frames[i]; i++)
        path = profile->paths.items[path].caller;
    return i == stack->depth && path == SXT_NONE;
}

static struct sxt_error *find_path(struct sxt_sample_profile *profile, const struct sxt_stack *stack,
                                   uint32_t *ret)
{
    uint32_t path = SXT_NONE;
    for (size_t i = stack->depth; i--;) {
        uint32_t caller = path;
        uint64_t key = (uint64_t)caller << 32 | stack->frames[i];
        if ((path = sxt_map_get(&profile->path_numbers, key)) != SXT_NONE)
            continue;
        if (profile->paths.count == MAX_PATHS)
            return sxt_too_many("different stacks", MAX_PATHS,
                                "Choose some with --filter, --begin or --end.");
        path = (uint32_t)profile->paths.count;
        SXT_TRY(SXT_PUSH(&profile->paths, (struct sxt_call_path){caller, stack->frames[i], 0}));
        SXT_TRY(sxt_map_put(&profile->path_numbers, key, path));
    }
    *ret = path;
    return NULL;
}

// Most stacks have come before, and then one look-up spares one for each frame.
static struct sxt_error *add_path(struct sxt_sample_profile *profile, const struct sxt_stack *stack,
                                  sxt_ns weight)
{
    uint64_t hash = sxt_hash_bytes(stack->frames, stack->depth * sizeof(*stack->frames), 0);
    uint32_t path = sxt_map_get(&profile->whole_stacks, hash);
    if (!is_path_of(profile, path, stack)) {
        SXT_TRY(find_path(profile, stack, &path));
        SXT_TRY(sxt_map_put(&profile->whole_stacks, hash, path));
    }
    profile->paths.items[path].self = sxt_ns_add(profile->paths.items[path].self, weight);
    return NULL;
}

// The weight is the own of the function in frame `own`.
static struct sxt_error *add_stack(struct sxt_sample_profile *profile, const struct sxt_stack *stack,
                                   size_t own, sxt_ns weight)
{
    if (!stack->depth)
        return NULL;
    profile->samples++;
    profile->weight = sxt_ns_add(profile->weight, weight);
    for (size_t i = 0; i < stack->depth; i++) {
        SXT_TRY(SXT_REACH(&profile->functions, stack->frames[i]));
        struct sxt_sampled_function *function = &profile->functions.items[stack->frames[i]];
        if (i == own) {
            function->samples++;
            function->self = sxt_ns_add(function->self, weight);
        }
        if (function->last_sample == profile->samples)
            continue;
        function->last_sample = profile->samples;
        function->total_samples++;
        function->total = sxt_ns_add(function->total, weight);
    }
    return profile->keep_paths ? add_path(profile, stack, weight) : NULL;
}

struct sample_reading {
    struct sxt_sample_profile *profile;
    struct sxt_stacks *stacks;
    const struct sxt_query *query;
    bool *classes;
    struct sxt_expr_env env;
};

static void sample_reading_cleanup(struct sample_reading *reading)
{
    free(reading->classes);
    sxt_arena_deinit(&reading->env.scratch);
}

static bool passes(struct sample_reading *reading, const struct sxt_event *event)
{
    sxt_arena_reset(&reading->env.scratch);
    return !reading->query->filter || sxt_expr_holds(reading->query->filter, event, &reading->env);
}

// On the CPU

static struct sxt_error *read_samples(struct sample_reading *reading)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    struct sxt_selection selection = {reading->query->span, .classes = reading->classes};
    SXT_TRY(sxt_cursor_create(reading->query->set, &selection, &cursor));
    for (struct sxt_batch batch = {.count = 1}; batch.count;) {
        SXT_TRY(sxt_cursor_read(cursor, &batch));
        for (size_t i = 0; i < batch.count; i++) {
            struct sxt_stack stack;
            if (!passes(reading, batch.events[i]))
                continue;
            SXT_TRY(sxt_stacks_read(reading->stacks, batch.events[i], &stack));
            SXT_TRY(add_stack(reading->profile, &stack, 0, sxt_ns_clamp(stack.period)));
            if (reading->profile->sampled && stack.depth)
                SXT_TRY(reading->profile->sampled(reading->profile, batch.events[i]->time, &stack));
        }
    }
    return NULL;
}

// Hosts may spell a clock differently, and a processor with two kinds of core has an event for each.
static bool adds_up_with(const struct sxt_event_class *a, const struct sxt_event_class *b,
                         enum sxt_stack_kind kind)
{
    return sxt_stack_kind_of(b) == kind &&
           (kind == SXT_STACK_CYCLES || strcmp(a->name, b->name) == 0 ||
            (kind == SXT_STACK_CLOCK && a->stream->trace != b->stream->trace));
}

struct sxt_error *sxt_profile_on_cpu(struct sxt_sample_profile *profile, struct sxt_stacks *stacks,
                                     const struct sxt_query *query)
{
    const struct sxt_set *set = query->set;
    SXT_AUTO(sample_reading) struct sample_reading reading = {profile, stacks, query, .classes = NULL};
    reading.classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(bool)));
    for (enum sxt_stack_kind kind = SXT_STACK_CLOCK; kind > SXT_STACK_SWITCH; kind--) {
        for (size_t first = 0; first < set->class_count; first++) {
            const struct sxt_event_class *cls = set->classes[first];
            if (sxt_stack_kind_of(cls) != kind)
                continue;
            for (size_t i = 0; i < set->class_count; i++)
                reading.classes[i] = adds_up_with(cls, set->classes[i], kind);
            SXT_TRY(read_samples(&reading));
            if (profile->samples) {
                profile->event = cls->name;
                profile->timed = kind == SXT_STACK_CLOCK;
                return NULL;
            }
        }
    }
    return NULL;
}

// Off the CPU

struct off_cpu_wait {
    sxt_ns since;
    SXT_ARRAY(uint32_t) frames;
};

struct off_cpu_waits {
    struct sample_reading *reading;
    const struct sxt_host *host;
    struct sxt_gaps gaps;
    struct sxt_kernel_layout layout;
    struct sxt_map by_tid;
    SXT_ARRAY(struct off_cpu_wait) list;
    SXT_ARRAY(uint32_t) unused;
};

static void off_cpu_waits_cleanup(struct off_cpu_waits *waits)
{
    for (size_t i = 0; i < waits->list.count; i++)
        free(waits->list.items[i].frames.items);
    free(waits->list.items);
    free(waits->unused.items);
    sxt_map_deinit(&waits->by_tid);
    sxt_gaps_deinit(&waits->gaps);
    sxt_kernel_layout_deinit(&waits->layout);
}

// `time` is SXT_NO_TIME if the thread came back unseen.
static struct sxt_error *end_wait(struct off_cpu_waits *waits, int64_t tid, sxt_ns time)
{
    uint32_t number = sxt_map_remove(&waits->by_tid, (uint64_t)tid);
    if (number == SXT_NONE)
        return NULL;
    SXT_TRY(SXT_PUSH(&waits->unused, number));
    const struct off_cpu_wait *wait = &waits->list.items[number];
    struct sxt_span span =
        sxt_span_intersection((struct sxt_span){wait->since, time}, waits->reading->query->span);
    if (time == SXT_NO_TIME || sxt_span_is_empty(span) ||
        sxt_gaps_touch(&waits->gaps, waits->host->index, wait->since, time))
        return NULL;
    struct sxt_stack stack = {wait->frames.items, .depth = wait->frames.count};
    return add_stack(waits->reading->profile, &stack, sxt_waiting_frame(waits->reading->stacks, &stack),
                     sxt_ns_sub(span.end, span.begin));
}

static struct sxt_error *take_switch(struct off_cpu_waits *waits, const struct sxt_event *event,
                                     bool has_chain)
{
    struct sample_reading *reading = waits->reading;
    const struct sxt_kernel_class *cls = sxt_kernel_meaning(&waits->layout, event->cls);
    int64_t tid = sxt_kernel_integer(cls, event, SXT_K_TID);
    SXT_TRY(end_wait(waits, sxt_kernel_integer(cls, event, SXT_K_NEXT_TID), event->time));
    SXT_TRY(end_wait(waits, tid, SXT_NO_TIME));
    if (!has_chain || tid <= 0 || sxt_kernel_integer(cls, event, SXT_K_STATE) & SXT_TASK_ENDED ||
        event->time > reading->query->span.end || !passes(reading, event))
        return NULL;
    struct sxt_stack stack;
    SXT_TRY(sxt_stacks_read(reading->stacks, event, &stack));
    uint32_t number =
        waits->unused.count ? waits->unused.items[--waits->unused.count] : (uint32_t)waits->list.count;
    SXT_TRY(SXT_REACH(&waits->list, number));
    struct off_cpu_wait *wait = &waits->list.items[number];
    wait->since = event->time;
    wait->frames.count = 0;
    for (size_t i = 0; i < stack.depth; i++)
        SXT_TRY(SXT_PUSH(&wait->frames, stack.frames[i]));
    return sxt_map_put(&waits->by_tid, (uint64_t)tid, number);
}

// A recording of one program has no switch to it from another. With --switch-events, it has these records.
static struct sxt_error *catch_up(struct off_cpu_waits *waits, struct sxt_sideband_reader *reader,
                                  sxt_ns time)
{
    while (reader->due != SXT_NS_MAX && sxt_host_time(waits->host, reader->due) <= time) {
        SXT_TRY(end_wait(waits, reader->record.head.tid, sxt_host_time(waits->host, reader->due)));
        SXT_TRY(sxt_sideband_next(reader));
    }
    return NULL;
}

static struct sxt_error *read_switches(struct sample_reading *reading, const struct sxt_trace *trace)
{
    const struct sxt_set *set = reading->query->set;
    SXT_AUTO(off_cpu_waits) struct off_cpu_waits waits = {reading, .host = trace->host};
    SXT_TRY(sxt_kernel_layout_init(&waits.layout, set, trace->host, SXT_KIND(SWITCH)));
    SXT_AUTO_FREE bool *chains = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(bool)));
    memset(reading->classes, 0, set->class_count * sizeof(bool));
    for (size_t i = 0; i < trace->class_count; i++) {
        const struct sxt_event_class *cls = trace->classes[i];
        reading->classes[cls->index] = sxt_kernel_meaning(&waits.layout, cls);
        chains[cls->index] = sxt_stack_kind_of(cls) == SXT_STACK_SWITCH;
    }
    SXT_TRY(sxt_gaps_init(&waits.gaps, set, reading->classes, SXT_ALL_TIME));
    SXT_AUTO(sxt_sideband_reader) struct sxt_sideband_reader reader = {0};
    SXT_TRY(sxt_sideband_reader_init(&reader, trace, SXT_SIDEBAND(SWITCH_IN)));
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    SXT_TRY(
        sxt_cursor_create(set, &(struct sxt_selection){SXT_ALL_TIME, .classes = reading->classes}, &cursor));
    for (struct sxt_batch batch = {.count = 1}; batch.count;) {
        SXT_TRY(sxt_cursor_read(cursor, &batch));
        for (size_t i = 0; i < batch.count; i++) {
            SXT_TRY(catch_up(&waits, &reader, batch.events[i]->time));
            SXT_TRY(take_switch(&waits, batch.events[i], chains[batch.events[i]->cls->index]));
        }
    }
    return catch_up(&waits, &reader, SXT_NS_MAX);
}

struct sxt_error *sxt_profile_off_cpu(struct sxt_sample_profile *profile, struct sxt_stacks *stacks,
                                      const struct sxt_query *query)
{
    const struct sxt_set *set = query->set;
    SXT_AUTO(sample_reading) struct sample_reading reading = {profile, stacks, query, .classes = NULL};
    reading.classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(bool)));
    profile->timed = true;
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        for (size_t i = 0; i < trace->class_count; i++) {
            if (sxt_stack_kind_of(trace->classes[i]) == SXT_STACK_SWITCH) {
                profile->event = trace->classes[i]->name;
                SXT_TRY(read_switches(&reading, trace));
                break;
            }
        }
    }
    return NULL;
}
