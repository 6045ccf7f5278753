// path.h: the critical path of a thread: its own time, with each wait replaced by what it was waiting for,
// through any number of threads and hosts. It is cut out of the hosts' execution graphs and the graph of
// their packets. Its cost follows its length. Times here are on the common clock that the transforms lead to.
#pragma once

#include "base/pager.h"
#include "graph/route.h"
#include "graph/world.h"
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

// On a route, one of the chain of waits that leads from the request to a segment.
struct sxt_wait_link {
    struct sxt_wait_link *outer; // Or NULL.
    const struct sxt_leg *leg;   // That the wait is in.
    struct sxt_wait wait;
    const struct sxt_object *waker;   // NULL for a packet.
    const struct sxt_object *stopper; // Who sent the signal, if the wait is a stop and that is known.
    const struct sxt_resource *how;   // What the waker did, if that was a signal or its exit; or NULL.
    struct sxt_span own;              // On the waiter's host's clock.
    uint8_t verdict;                  // For whoever reads the path.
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
    bool passed_over; // Now, or later in this wait, the CPU went idle rather than run it.
    bool in_fault;    // When it waits for a disk.
    bool for_lock;    // When a timer ends its wait.
    // When unknown: it was still asleep when the trace ended; or the packet that woke it cannot be followed.
    bool still_waiting, clocks_disagree;
    uint32_t sending_host; // On the network; SXT_NONE if the send was not traced.

    struct sxt_wait wait; // The nearest one that this explains. It has no waiter on the path's own thread.
    // On a route, and good until the path is next filled: the innermost leg, and the innermost link or NULL.
    const struct sxt_leg *leg;
    struct sxt_wait_link *link;
};

static inline sxt_ns sxt_segment_length(const struct sxt_segment *segment)
{
    return sxt_ns_sub(segment->end, segment->start);
}

// As an edge would have it; or NULL.
const char *sxt_segment_label(const struct sxt_segment *segment);

// The segments tile the stretch exactly, and may outgrow memory. Zeroed is empty. Once filled, it must stay
// where it is.
struct sxt_path {
    size_t count;
    struct sxt_paged backwards, legs, links;
    struct sxt_pager pager;
};

// In order of time.
static inline struct sxt_segment *sxt_path_at(const struct sxt_path *path, size_t index)
{
    return SXT_PAGED_AT(&path->backwards, struct sxt_segment, path->count - 1 - index);
}

void sxt_path_deinit(struct sxt_path *path);
SXT_DEFINE_AUTO_VALUE(sxt_path)

// It keeps blocks at hand between paths. One thread at a time.
struct sxt_pathfinder;

SXT_MUST_USE struct sxt_error *sxt_pathfinder_create(const struct sxt_world *world,
                                                     struct sxt_pathfinder **ret);
void sxt_pathfinder_destroy(struct sxt_pathfinder *finder);
SXT_DEFINE_AUTO(sxt_pathfinder)

// Replaces `path` with that of a thread of the host's execution graph, over [start, end).
SXT_MUST_USE struct sxt_error *sxt_find_path(struct sxt_pathfinder *finder, uint32_t host, uint32_t thread,
                                             sxt_ns start, sxt_ns end, struct sxt_path *path);

// The same along a route, whose legs say which thread to follow when.
SXT_MUST_USE struct sxt_error *sxt_follow_route(struct sxt_pathfinder *finder, const struct sxt_route *route,
                                                const struct sxt_guide *guide, struct sxt_span span,
                                                struct sxt_path *path);

// A path is itself a graph: an edge for each segment, and one wherever it passes to another object.
void sxt_path_write(const struct sxt_world *world, const struct sxt_path *path,
                    struct sxt_graph_writer *writer);
