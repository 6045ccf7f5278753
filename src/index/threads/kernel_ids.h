// kernel_ids.h: the kernel's number for a thread or process in a container, at times when the kernel trace
// does not say who held the CPU. It comes from the events of the same thread at other times. Context ids
// come renumbered (namespaces.h). Once made, it may be read by any thread.
#pragma once

#include "index/threads/namespaces.h"
#include "index/threads/schedule_cache.h"

// A zeroed one knows of no container.
struct sxt_kernel_ids {
    struct sxt_text table; // Release it when done.
};

// Reads the host's events, unless the cache has the result. `schedule` is the host's.
SXT_MUST_USE struct sxt_error *sxt_kernel_ids_init(struct sxt_kernel_ids *kernel_ids,
                                                   const struct sxt_set *set, const struct sxt_host *host,
                                                   const struct sxt_namespaces *namespaces,
                                                   struct sxt_schedule_cache *schedule);

// What the kernel trace alone says of an event's thread.
struct sxt_cpu_thread {
    int64_t tid;    // Or SXT_UNKNOWN_ID.
    int64_t holder; // Of the CPU; or SXT_UNKNOWN_ID. It is not `tid` if the thread may just have been moved.
};

SXT_MUST_USE struct sxt_error *sxt_thread_on_cpu(struct sxt_schedule_cache *schedule,
                                                 const struct sxt_context_ids *ids,
                                                 struct sxt_cpu_thread *ret);

// An event of the same thread or process that could be placed.
struct sxt_kernel_id {
    int64_t id;     // SXT_UNKNOWN_ID if there is none, or if several have them.
    bool ambiguous; // Several have them.
    sxt_ns time;    // When it was, as near as possible to the event's own.
};

// Of the event's SXT_TID or SXT_PID. `likely` is chosen if it is among several, and may be SXT_UNKNOWN_ID.
struct sxt_kernel_id sxt_find_kernel_id(const struct sxt_kernel_ids *kernel_ids,
                                        const struct sxt_context_ids *ids, enum sxt_thread_fact fact,
                                        int64_t likely);
