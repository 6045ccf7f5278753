// thread_samples.h: what one thread's samples say of a stretch of time. Spans are on the set's clock.
#pragma once

#include "stacks/stacks.h"

typedef struct sxt_error *sxt_stack_fn(void *context, const struct sxt_event *event,
                                       const struct sxt_stack *stack);

// Hands over, in time order, the stacks of the thread's samples of CPU time; or with `switches`, those with
// which it left a CPU. It seeks, and so costs about a megabyte of reading for each CPU, and more for a long
// span.
SXT_MUST_USE struct sxt_error *sxt_visit_thread_stacks(struct sxt_stacks *stacks, const struct sxt_set *set,
                                                       const struct sxt_host *host, int64_t tid,
                                                       struct sxt_span span, bool switches,
                                                       sxt_stack_fn *take, void *context);

struct sxt_hottest {
    struct sxt_named_function function; // Zeroed if there is no sample.
    const char *caller; // What called it in the first of its samples, if that has a name; or NULL.
    uint64_t samples, all_samples;
};

// The function that the most of those samples were in.
SXT_MUST_USE struct sxt_error *sxt_hottest_function(struct sxt_stacks *stacks, const struct sxt_set *set,
                                                    const struct sxt_host *host, int64_t tid,
                                                    struct sxt_span span, struct sxt_hottest *ret);

// Where a thread that left its CPU with this stack waited, as an index of its frames: the innermost outside
// the kernel, or for a kernel thread the innermost that is not the scheduler's or the tracer's.
size_t sxt_waiting_frame(const struct sxt_stacks *stacks, const struct sxt_stack *stack);
