// call_stacks.h: follows every thread's stack through function entries and exits, and adds up the time.
// A call whose exit is missing ends at its thread's last event. Times are clipped to the query's span; counts
// are of what begins in it. The filter chooses calls by their entry. One thread at a time.
#pragma once

#include "base/intern.h"
#include "program/sites.h"

// The kinds of those probes, and their fields.
enum { SXT_CALL_ENTRY, SXT_CALL_EXIT };
enum { SXT_CALL_ADDRESS, SXT_CALL_TIME, SXT_CALL_THREAD, SXT_CALL_THREAD_NAME };
extern const struct sxt_probe_spec sxt_call_probes[];

struct sxt_function {
    uint64_t calls, timed; // `timed` are those with both ends.
    uint64_t missing_exits, missing_entries;
    sxt_ns self, total;
    sxt_ns timed_sum, longest;
};

// A stack, as its innermost function and the stack that called it.
struct sxt_call_path {
    uint32_t caller; // Or SXT_NONE.
    uint32_t site;
    sxt_ns self;
};

struct sxt_function_call {
    uint32_t site, depth, host;
    int64_t tid;
    const struct sxt_event *exit;
    const struct sxt_accessor *thread_name; // Where `exit` has it, if $comm does not; or NULL.
    sxt_ns start, duration, self;
};

// Set the first six members, and zero the rest.
struct sxt_call_stacks {
    const struct sxt_query *query;
    struct sxt_probes *probes;
    struct sxt_sites *sites;
    bool keep_paths;
    // Called for each timed call, with the stacks' own address.
    struct sxt_error *(*finished)(struct sxt_call_stacks *stacks, const struct sxt_function_call *call);
    // Optional. The same for a call whose exit is missing, and which so has no `exit`.
    struct sxt_error *(*cut_short)(struct sxt_call_stacks *stacks, const struct sxt_function_call *call);

    SXT_ARRAY(struct sxt_function) functions; // By site.
    SXT_ARRAY(struct sxt_call_path) paths;
    uint64_t nameless_exits; // With no entry, and no address either.
    bool threadless;         // Some events were of no known thread, and could only be counted.

    SXT_ARRAY(struct sxt_call_thread) threads;
    SXT_ARRAY(uint64_t) strays; // By trace: how many events were of no known thread.
    struct sxt_interner thread_keys;
    struct sxt_map path_numbers, open;
    uint32_t last_thread, serials;
    size_t threads_kept; // When those with no call in progress were last forgotten.
    size_t open_frames;
};

SXT_MUST_USE struct sxt_error *sxt_call_stacks_follow(struct sxt_call_stacks *stacks);
// For a caller that reads the events itself, with room in `strays` for each trace: takes one of `probes`; and
// gives the path of any event's thread, or SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_call_stacks_take(void *context, const struct sxt_probe *probe,
                                                    const struct sxt_event *event);
uint32_t sxt_call_stacks_path(const struct sxt_call_stacks *stacks, const struct sxt_probe *probe,
                              const struct sxt_event *event, int64_t tid);
void sxt_call_stacks_deinit(struct sxt_call_stacks *stacks);
