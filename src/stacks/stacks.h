// stacks.h: the call stacks of perf's samples, and the kernel's addresses, by name. A recording's mappings
// are read, and its binaries sought, when they are first needed. Text lives as long as the whole. One thread
// at a time.
#pragma once

#include "symbols/symbols.h"
#include "trace/set.h"

// Addresses with no name count as one function for each binary.
struct sxt_named_function {
    const char *name;   // Or else "[libfoo.so]", "[kernel]" or "[unknown]".
    const char *binary; // Its path, or NULL.
    const char *source; // "file:line", or NULL.
    bool named, in_kernel;
};

struct sxt_stack {
    const uint32_t *frames; // Numbers of functions, the innermost first. Good until the next stack is read.
    size_t depth;           // 0 if the event has neither a call chain nor an address.
    int64_t tid;            // Or -1.
    uint64_t period;        // What a sample stands for, in its event's unit; 1 for a tracepoint.
};

enum sxt_stack_kind {
    SXT_STACK_NONE,
    SXT_STACK_SWITCH,     // A sched_switch with the call chain of the thread that leaves.
    SXT_STACK_TRACEPOINT, // Any other tracepoint with a call chain.
    SXT_STACK_COUNTER,    // A sample of something other than the time on a CPU, such as page faults.
    SXT_STACK_CYCLES,
    SXT_STACK_CLOCK, // Its period is in nanoseconds.
};

enum sxt_stack_kind sxt_stack_kind_of(const struct sxt_event_class *cls);

struct sxt_stacks;

// The set is borrowed. `sources` may be NULL; it fails if one of their files cannot be used.
SXT_MUST_USE struct sxt_error *sxt_stacks_create(const struct sxt_set *set,
                                                 const struct sxt_symbol_sources *sources,
                                                 struct sxt_stacks **ret);
void sxt_stacks_destroy(struct sxt_stacks *stacks);
SXT_DEFINE_AUTO(sxt_stacks)

// The function that starts at an address in the host's kernel, as a timer's does; or NULL.
SXT_MUST_USE struct sxt_error *sxt_stacks_kernel_function(struct sxt_stacks *stacks,
                                                          const struct sxt_host *host, uint64_t address,
                                                          const char **ret);

// For an event of any kind but SXT_STACK_NONE, on either clock.
SXT_MUST_USE struct sxt_error *sxt_stacks_read(struct sxt_stacks *stacks, const struct sxt_event *event,
                                               struct sxt_stack *ret);

// Numbers are dense from 0. The pointer is good until the next stack is read.
const struct sxt_named_function *sxt_stacks_function(const struct sxt_stacks *stacks, uint32_t number);
const struct sxt_symbols *sxt_stacks_symbols(const struct sxt_stacks *stacks);
