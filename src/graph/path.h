// path.h: the critical path of a thread: its own time, with each wait replaced by what it was waiting for,
// through any number of threads and hosts. It is cut out of the hosts' execution graphs and the graph of
// their packets. Its cost follows its length. Times here are on the common clock that the transforms lead to.
#pragma once

#include "base/pager.h"
#include "base/transform.h"
#include "graph/writer.h"

enum sxt_path_state {
    SXT_PATH_RUNNING,
    SXT_PATH_PREEMPTED,
    SXT_PATH_INTERRUPTED,
    SXT_PATH_TIMER,
    SXT_PATH_DISK,
    SXT_PATH_NETWORK,
    SXT_PATH_INPUT,
    SXT_PATH_UNKNOWN,
};

const char *sxt_path_state_name(enum sxt_path_state state);

// A thread's wait, which the segments of whoever woke it explain.
struct sxt_wait {
    const struct sxt_object *waiter;
    const struct sxt_resource *resource; // The futex, or else the system call.
    bool for_lock;
};

// What it points to is borrowed from the graphs, and NULL where there is none.
struct sxt_segment {
    sxt_ns start, end;
    enum sxt_path_state state;
    uint32_t host;
    // In that host's execution graph. On the network: the thread that the packet woke, or NULL.
    const struct sxt_object *thread;
    // The futex or system call of a timer or of an unexplained wait, the interrupt, the disk, or the
    // connection.
    const struct sxt_resource *resource;

    // When preempted: the CPU that it waited for, and who held that. With `cpu_idle`, no one did.
    const struct sxt_object *cpu, *holder;
    bool cpu_idle;
    // When unknown: it was still asleep when the trace ended; or the packet that woke it cannot be followed.
    bool still_waiting, clocks_disagree;
    uint32_t sending_host; // On the network; SXT_NONE if the send was not traced.

    struct sxt_wait wait; // The nearest one that this explains. It has no waiter on the path's own thread.
};

static inline sxt_ns sxt_segment_length(const struct sxt_segment *segment)
{
    return sxt_ns_sub(segment->end, segment->start);
}

// Whether it explains another thread's wait for a lock.
static inline bool sxt_segment_holds_lock(const struct sxt_segment *segment)
{
    return segment->wait.waiter && segment->wait.waiter != segment->thread && segment->wait.for_lock;
}

// As an edge would have it; or NULL.
const char *sxt_segment_label(const struct sxt_segment *segment);

// The segments tile the stretch exactly, and may outgrow memory. Zeroed is empty. Once filled, it must stay
// where it is.
struct sxt_path {
    size_t count;
    struct sxt_paged backwards;
    struct sxt_pager pager;
};

// In order of time.
static inline struct sxt_segment *sxt_path_at(const struct sxt_path *path, size_t index)
{
    return SXT_PAGED_AT(&path->backwards, struct sxt_segment, path->count - 1 - index);
}

void sxt_path_deinit(struct sxt_path *path);
SXT_DEFINE_AUTO_VALUE(sxt_path)

// All borrowed.
struct sxt_world {
    uint32_t host_count;
    const struct sxt_graph *const *execution; // By host; NULL for one that has no kernel trace.
    const struct sxt_transform *transforms;   // By host.
    const struct sxt_graph *packets;          // Or NULL.
    // By host: the same number for those whose clocks were fitted to each other. A path only passes between
    // any others if none of their packets arrives before it was sent.
    const uint32_t *clocks;
};

// The name of an object of a host's execution graph, or NULL. `object` may be NULL.
const char *sxt_world_name(const struct sxt_world *world, const struct sxt_object *object);

// It keeps blocks at hand between paths. One thread at a time.
struct sxt_pathfinder;

SXT_MUST_USE struct sxt_error *sxt_pathfinder_create(const struct sxt_world *world,
                                                     struct sxt_pathfinder **ret);
void sxt_pathfinder_destroy(struct sxt_pathfinder *finder);
SXT_DEFINE_AUTO(sxt_pathfinder)

// Replaces `path` with that of a thread of the host's execution graph, over [start, end).
SXT_MUST_USE struct sxt_error *sxt_find_path(struct sxt_pathfinder *finder, uint32_t host, uint32_t thread,
                                             sxt_ns start, sxt_ns end, struct sxt_path *path);

// The thread that held a CPU just before a time on its host's own clock, or SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_find_cpu_holder(struct sxt_pathfinder *finder, uint32_t host, int64_t cpu,
                                                   sxt_ns own_time, uint32_t *ret);

// A path is itself a graph: an edge for each segment, and one wherever it passes to another object.
void sxt_path_write(const struct sxt_world *world, const struct sxt_path *path,
                    struct sxt_graph_writer *writer);
