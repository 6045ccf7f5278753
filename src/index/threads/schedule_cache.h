// schedule_cache.h: quick answers about who ran where, from a kernel history, for questions that come in
// rough time order. Times are on the host's own clock. One thread at a time.
#pragma once

#include "index/schedule.h"

struct sxt_schedule_cache_cpu {
    struct sxt_track *track;
    struct sxt_interval turn;
    const char *idle_name;
};

struct sxt_schedule_cache_thread {
    sxt_attr attr;
    struct sxt_interval pid, name;
    struct sxt_value name_text;
};

// Start from {.history = ..., .text = ...}.
struct sxt_schedule_cache {
    const struct sxt_history *history;
    SXT_ARRAY(struct sxt_schedule_cache_cpu) cpus; // By id.
    SXT_ARRAY(struct sxt_schedule_cache_thread) threads;
    struct sxt_map thread_of_tid;
    struct sxt_arena *text; // Borrowed, so that names outlast this cache.
};

// Or SXT_UNKNOWN_ID.
SXT_MUST_USE struct sxt_error *sxt_schedule_cache_holder(struct sxt_schedule_cache *schedule, int32_t cpu,
                                                         sxt_ns time, int64_t *ret);
// A program picks its CPU's buffer first and reads the clock second, and may be moved in between. Then its
// thread has lately left that CPU, and is running on another. The CPU must have a holder.
SXT_MUST_USE struct sxt_error *sxt_schedule_cache_has_just_moved(struct sxt_schedule_cache *schedule,
                                                                 int32_t cpu, sxt_ns time, int64_t tid,
                                                                 bool *ret);
// Of the thread that had `tid` last by `time`. It has no bound where the trace shows no birth, or no death.
SXT_MUST_USE struct sxt_error *sxt_schedule_cache_life(struct sxt_schedule_cache *schedule, int64_t tid,
                                                       sxt_ns time, struct sxt_span *ret);
// The first birth after `time` of a thread with this tid; or SXT_NS_MAX.
SXT_MUST_USE struct sxt_error *sxt_schedule_cache_next_birth(struct sxt_schedule_cache *schedule, int64_t tid,
                                                             sxt_ns time, sxt_ns *ret);
// The SXT_PID or SXT_COMM of a thread. Text is borrowed from the history.
SXT_MUST_USE struct sxt_error *sxt_schedule_cache_fact(struct sxt_schedule_cache *schedule, int64_t tid,
                                                       sxt_ns time, enum sxt_thread_fact fact,
                                                       struct sxt_value *ret);
// Only a switch shows a thread's new name. This gives the instant at which the thread on `cpu` leaves it, if
// that switch is the first to show one; else `time`.
SXT_MUST_USE struct sxt_error *sxt_schedule_cache_rename(struct sxt_schedule_cache *schedule, int32_t cpu,
                                                         int64_t tid, sxt_ns time, sxt_ns *ret);
// Each idle thread is named after its CPU: "STEM/3".
SXT_MUST_USE struct sxt_error *sxt_schedule_cache_idle_name(struct sxt_schedule_cache *schedule,
                                                            const char *stem, int32_t cpu,
                                                            struct sxt_value *ret);

void sxt_schedule_cache_deinit(struct sxt_schedule_cache *schedule);
