// samples.h: adds up the stacks of perf's samples by function: those taken on a CPU, and the time from each
// switch with a call chain until its thread runs again. The filter chooses samples and switches. One thread
// at a time.
#pragma once

#include "program/call_stacks.h"
#include "stacks/stacks.h"

// Weights are in the profile's unit. A recursive function counts once in a stack.
struct sxt_sampled_function {
    uint64_t samples, total_samples;
    sxt_ns self, total;
    uint64_t last_sample;
};

// Zero it, and set `keep_paths`.
struct sxt_sample_profile {
    bool keep_paths;
    // Optional. Sees each sample that was taken on a CPU, with the profile's own address.
    struct sxt_error *(*sampled)(struct sxt_sample_profile *profile, sxt_ns time,
                                 const struct sxt_stack *stack);
    bool timed;        // Weights are nanoseconds, and not counts of the event.
    const char *event; // Its name; NULL if the set has none that would do.
    uint64_t samples;
    sxt_ns weight;
    SXT_ARRAY(struct sxt_sampled_function) functions; // By the numbers of stacks.h, as a path's `site` is.
    SXT_ARRAY(struct sxt_call_path) paths;
    struct sxt_map path_numbers, whole_stacks; // To paths: from a caller and a function; from a stack's hash.
};

void sxt_sample_profile_deinit(struct sxt_sample_profile *profile);
SXT_DEFINE_AUTO_VALUE(sxt_sample_profile)

bool sxt_set_has_stacks(const struct sxt_set *set);

// Samples of different events do not add up. This takes the clock's, or else cycles, or else the first event
// that has any which the filter chooses.
SXT_MUST_USE struct sxt_error *sxt_profile_on_cpu(struct sxt_sample_profile *profile,
                                                  struct sxt_stacks *stacks, const struct sxt_query *query);
// A wait counts as a sample. One that never ends, or in which events were lost, is left out.
SXT_MUST_USE struct sxt_error *sxt_profile_off_cpu(struct sxt_sample_profile *profile,
                                                   struct sxt_stacks *stacks, const struct sxt_query *query);
