// edge.h: the objects, labels and edges that a graph (graph.h) is made of.
#pragma once

#include "base/flow.h"
#include "base/map.h"
#include "base/ns.h"

enum sxt_object_type {
    SXT_OBJECT_THREAD, // By tid. Each life of a reused tid is an object of its own.
    SXT_OBJECT_CPU,    // By number, as are the next two.
    SXT_OBJECT_SENDER, // Where a CPU hands packets to the network.
    SXT_OBJECT_RECEIVER,
    SXT_OBJECT_NETWORK, // As one host sees it.
};

struct sxt_object {
    uint32_t host;
    enum sxt_object_type type;
    int64_t id;
    uint32_t name;        // A label, or SXT_NONE. A thread has the last name that it was seen with.
    int16_t nice;         // A thread's last priority: 0 is normal or unknown, and below -20 is real time.
    bool makes_calls;     // It was seen in a system call, so it is not one of the kernel's threads.
    struct sxt_span span; // From the start of its first edge to the end of its last.
};

enum sxt_edge_kind {
    // On one object. The label names the system call, interrupt or device.
    SXT_EDGE_UNKNOWN,
    SXT_EDGE_RUNNING,     // On a CPU, `about` is the thread, or SXT_NONE when it is idle.
    SXT_EDGE_PREEMPTED,   // `about` is the CPU that it waits for, or SXT_NONE.
    SXT_EDGE_INTERRUPTED, // By an interrupt, or waiting for one that is none of the next three.
    SXT_EDGE_TIMER,
    SXT_EDGE_DISK, // `about` is itself if it waits in a page fault.
    SXT_EDGE_INPUT,
    SXT_EDGE_BLOCKED, // On whatever wakes it, if known. `about` is itself if it waits for a lock; or who
                      // stopped it.

    // Between objects.
    SXT_EDGE_WAKE, // From a thread or a receiver to the end of a wait.
    SXT_EDGE_FORK,
    SXT_EDGE_SEND, // To a sender: from the thread that sent, the packet that is answered, or a send that was
                   // put off.
    SXT_EDGE_PACKET, // From a sender straight to a receiver. The label names the two ends, as on the next
                     // four.
    SXT_EDGE_TO_NETWORK,
    SXT_EDGE_FROM_NETWORK,
    SXT_EDGE_NEVER_RECEIVED,  // To the network.
    SXT_EDGE_NEVER_SEEN_SENT, // From the network.
    SXT_EDGE_MESSAGE,
    SXT_EDGE_KIND_COUNT,
};

enum sxt_resource_kind {
    SXT_RESOURCE_NAMED, // Only its name is known: a system call, an interrupt.
    SXT_RESOURCE_FUTEX,
    SXT_RESOURCE_DISK,
    SXT_RESOURCE_CONNECTION,
    SXT_RESOURCE_FAULT,  // A page.
    SXT_RESOURCE_STOP,   // The end of a stop by a signal, or of a freeze.
    SXT_RESOURCE_SIGNAL, // On a wake-up that is a signal from another process,
    SXT_RESOURCE_EXIT,   // or the waker's end.
};

// What a label stands for. The name is only for showing.
struct sxt_resource {
    uint8_t kind; // enum sxt_resource_kind
    char name[];
};

static inline const char *sxt_resource_name(const struct sxt_resource *resource)
{
    return resource ? resource->name : NULL;
}

static inline bool sxt_resource_is(const struct sxt_resource *resource, enum sxt_resource_kind kind)
{
    return resource && resource->kind == kind;
}

static inline bool sxt_same_resource(const struct sxt_resource *a, const struct sxt_resource *b)
{
    return a == b || (a && b && strcmp(a->name, b->name) == 0);
}

// Objects and labels are numbers within one graph.
struct sxt_edge {
    sxt_ns start, end;
    uint32_t from, to;
    uint32_t about, label; // Or SXT_NONE.
    enum sxt_edge_kind kind;
};
