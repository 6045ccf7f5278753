// timing.h: what `syscalls`, `sched`, `irqs` and `io` share: durations that have a name, on a host, in a
// thread. An observer of the Linux model says where durations start and end. This module
// applies the options and gathers the summary and the longest (docs/kernel.md).
//
// Hosts are replayed one after the other, on the caller's thread. Times here are on the host's own clock.
#pragma once

#include "aggregate/top.h"
#include "base/string_table.h"
#include "kernel/machine.h"
#include "program/probes.h"
#include "query/option.h"
#include "query/query.h"
#include "timing/summary.h"
#include "trace/open.h"

struct sxt_timing_args {
    const char *by, *check;
    uint64_t top;
};

extern const struct sxt_option sxt_timing_options[];
SXT_MUST_USE struct sxt_error *sxt_timing_prepare(const void *args, struct sxt_open_options *open);

// For a command's struct sxt_analysis.
#define SXT_TIMING_ARGUMENTS                                                                                 \
    .options = sxt_timing_options, .args_size = sizeof(struct sxt_timing_args), .prepare = sxt_timing_prepare

enum { SXT_MAX_TIMING_DETAILS = 5, SXT_TIMING_CELLS = SXT_MAX_KEYS + 16, SXT_NO_FACT = -1 };
// The cells that name a group of the summary. Those of --by come last.
enum { SXT_TIMING_HOST, SXT_TIMING_NAME, SXT_TIMING_FIRST_GROUP };

// Whose duration it is. The name's text lasts as long as the machine.
struct sxt_who {
    int64_t tid, pid; // Or SXT_UNKNOWN_ID.
    struct sxt_value comm;
    int32_t cpu;
};

// What the options say of a starting event.
struct sxt_judgement {
    bool refused;
    uint32_t undecided; // A bit for each of the filter's conditions that is left to the ending event.
};

static inline bool sxt_timing_is_chosen(struct sxt_judgement verdict)
{
    return !verdict.refused && !verdict.undecided;
}

// What is kept of a starting event. A zeroed one is closed. It can be used again, and owns `groups`.
struct sxt_start {
    bool open;
    struct sxt_judgement verdict;
    sxt_ns time;
    struct sxt_who who;
    struct sxt_text groups; // The values of --by, packed.
};

struct sxt_ending {
    struct sxt_value name;
    bool failed;
    sxt_ns away;      // Of the time between its start and its end, what does not count.
    const char *kind; // For `--by kind`.
    struct sxt_value details[SXT_MAX_TIMING_DETAILS]; // For the command's own columns of `worst`.
};

struct sxt_timing;

struct sxt_timing_kind {
    const struct sxt_table *summary, *worst;
    const char *things;   // Such as "system calls".
    const char *no_start; // Ends that lack their start, as "exits with no entry". NULL for no such note.
    const char *no_end;
    bool has_kinds; // Then `--by` takes `kind`.
    // Runs the timing's machine with the command's observers.
    struct sxt_error *(*replay)(struct sxt_timing *timing);
    // Optional. Reads the events that are not Linux's, and sets the timing's host for each.
    struct sxt_error *(*replay_others)(struct sxt_timing *timing);
};

struct sxt_timing {
    const struct sxt_timing_kind *kind;
    struct sxt_query *query;
    void *context;               // The command's own.
    const struct sxt_host *host; // The one that is being replayed.
    struct sxt_machine *machine; // Its Linux model, if it has one.
    uint64_t top;

    struct sxt_expr_list conditions, by;
    int by_fact[SXT_MAX_KEYS]; // Which member of sxt_who each part is, or SXT_NO_FACT.
    struct sxt_expr_env env;
    struct sxt_pager pager;
    struct sxt_string_table comms; // Those that events gave before the machine knew them.

    struct sxt_timing_summary summary;
    struct sxt_top worst;
    uint64_t without_start, without_end;
};

#define SXT_SYSCALL_KINDS (SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT))

// Replays every host that has a kernel trace. `timing` starts out zeroed.
SXT_MUST_USE struct sxt_error *sxt_timing_measure(struct sxt_timing *timing,
                                                  const struct sxt_timing_kind *kind, struct sxt_query *query,
                                                  const struct sxt_timing_args *args, void *context);
void sxt_timing_deinit(struct sxt_timing *timing);
SXT_DEFINE_AUTO_VALUE(sxt_timing)

// The thread may be NULL.
struct sxt_who sxt_timing_who(const struct sxt_kernel_event *event, const struct sxt_thread *thread);
// Takes a name that an event gives, unless it is empty: that is newer than what the machine knows.
SXT_MUST_USE struct sxt_error *sxt_timing_name(struct sxt_timing *timing, struct sxt_str comm,
                                               struct sxt_who *who);

// What --begin, --end and --filter say of something that starts with this event, and then once it has ended.
struct sxt_judgement sxt_timing_judge(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                                      struct sxt_who *who);
bool sxt_timing_admits(struct sxt_timing *timing, struct sxt_judgement verdict,
                       const struct sxt_kernel_event *event, struct sxt_who *who);

// A start that is never ended, or is begun anew, is counted in a note. If the event has no `event`,
// expressions are all left to the ending one.
SXT_MUST_USE struct sxt_error *sxt_timing_begin(struct sxt_timing *timing,
                                                const struct sxt_kernel_event *event, struct sxt_who who,
                                                struct sxt_start *start);
// Closes an open start.
SXT_MUST_USE struct sxt_error *sxt_timing_end(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                                              struct sxt_start *start, const struct sxt_ending *ending);
// Closes an open start that turned out to be none.
void sxt_timing_cancel(struct sxt_timing *timing, struct sxt_start *start);
// Counts an ending event that has no start.
void sxt_timing_stray(struct sxt_timing *timing, const struct sxt_kernel_event *event);
void sxt_timing_stray_in(struct sxt_timing *timing, const struct sxt_kernel_event *event, struct sxt_who who);

// Counts a starting event that cannot be followed to its end.
void sxt_timing_abandon(struct sxt_timing *timing, const struct sxt_kernel_event *event, struct sxt_who who);
// After a replay, for a start that may still be open. A check counts that at its age.
void sxt_timing_leave_open(struct sxt_timing *timing, const struct sxt_start *start);
