#include "stacks/thread_samples.h"

#include "base/map.h"
#include "ctf/accessor.h"
#include "trace/cursor.h"

struct thread_choice {
    bool *classes, *streams;
    const struct sxt_accessor **tids; // By class.
    struct sxt_arena arena;
};

static void thread_choice_cleanup(struct thread_choice *choice)
{
    sxt_arena_deinit(&choice->arena);
}

static struct sxt_error *choose(struct thread_choice *choice, const struct sxt_set *set,
                                const struct sxt_host *host, enum sxt_stack_kind kind, bool *any)
{
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        for (size_t i = 0; trace->host == host && i < trace->class_count; i++) {
            const struct sxt_event_class *cls = trace->classes[i];
            if (sxt_stack_kind_of(cls) != kind)
                continue;
            SXT_TRY(sxt_accessor_named(&choice->arena, cls, SXT_COMMON_CONTEXT, "tid",
                                       &choice->tids[cls->index]));
            *any |= choice->classes[cls->index] = choice->tids[cls->index];
            for (size_t s = 0; s < trace->stream_count; s++)
                choice->streams[trace->streams[s].index] = true;
        }
    }
    return NULL;
}

struct sxt_error *sxt_visit_thread_stacks(struct sxt_stacks *stacks, const struct sxt_set *set,
                                          const struct sxt_host *host, int64_t tid, struct sxt_span span,
                                          bool switches, sxt_stack_fn *take, void *context)
{
    SXT_AUTO(thread_choice) struct thread_choice choice = {0};
    choice.classes = SXT_TRY_NEW_ARRAY(&choice.arena, bool, set->class_count + 1);
    choice.streams = SXT_TRY_NEW_ARRAY(&choice.arena, bool, set->stream_count + 1);
    choice.tids = SXT_TRY_NEW_ARRAY(&choice.arena, const struct sxt_accessor *, set->class_count + 1);
    bool any = false;
    SXT_TRY(choose(&choice, set, host, switches ? SXT_STACK_SWITCH : SXT_STACK_CLOCK, &any));
    if (!any && !switches)
        SXT_TRY(choose(&choice, set, host, SXT_STACK_CYCLES, &any));
    if (!any)
        return NULL;
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    SXT_TRY(sxt_cursor_create(set, &(struct sxt_selection){span, choice.classes, .streams = choice.streams},
                              &cursor));
    for (struct sxt_batch batch = {.count = 1}; batch.count;) {
        SXT_TRY(sxt_cursor_read(cursor, &batch));
        for (size_t i = 0; i < batch.count; i++) {
            const struct sxt_event *event = batch.events[i];
            uint64_t own;
            struct sxt_stack stack;
            if (!sxt_accessor_integer(choice.tids[event->cls->index], event, &own) || (int64_t)own != tid)
                continue;
            SXT_TRY(sxt_stacks_read(stacks, event, &stack));
            SXT_TRY(stack.depth ? take(context, event, &stack) : NULL);
        }
    }
    return NULL;
}

struct function_tally {
    uint64_t samples;
    uint32_t caller;
};

struct hottest_search {
    SXT_ARRAY(struct function_tally) tallies; // By function.
    uint32_t best;
    uint64_t all;
};

static struct sxt_error *count_sample(void *context, const struct sxt_event *event,
                                      const struct sxt_stack *stack)
{
    struct hottest_search *search = context;
    uint32_t function = stack->frames[0];
    (void)event;
    SXT_TRY(SXT_REACH(&search->tallies, function));
    struct function_tally *tally = &search->tallies.items[function];
    if (!tally->samples++)
        tally->caller = stack->depth > 1 ? stack->frames[1] : SXT_NONE;
    if (!search->all++ || tally->samples > search->tallies.items[search->best].samples)
        search->best = function;
    return NULL;
}

struct sxt_error *sxt_hottest_function(struct sxt_stacks *stacks, const struct sxt_set *set,
                                       const struct sxt_host *host, int64_t tid, struct sxt_span span,
                                       struct sxt_hottest *ret)
{
    SXT_AUTO_FREE struct hottest_search search = {0};
    *ret = (struct sxt_hottest){0};
    SXT_TRY(sxt_visit_thread_stacks(stacks, set, host, tid, span, false, count_sample, &search));
    if (!search.all)
        return NULL;
    const struct function_tally *best = &search.tallies.items[search.best];
    const struct sxt_named_function *caller =
        best->caller == SXT_NONE ? NULL : sxt_stacks_function(stacks, best->caller);
    *ret = (struct sxt_hottest){*sxt_stacks_function(stacks, search.best),
                                caller && caller->named ? caller->name : NULL, best->samples, search.all};
    return NULL;
}

size_t sxt_waiting_frame(const struct sxt_stacks *stacks, const struct sxt_stack *stack)
{
    size_t waiter = stack->depth;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct sxt_named_function *function = sxt_stacks_function(stacks, stack->frames[i]);
        if (!function->in_kernel)
            return i;
        if (waiter == stack->depth && !strstr(function->name, "sched") && !strstr(function->name, "trace"))
            waiter = i;
    }
    return waiter == stack->depth ? 0 : waiter;
}
