// wake_causes.h: why a thread was woken, and why a packet was sent. Neither is an event's field: both follow
// from what the CPU is inside of, and from what it has just done there.
#pragma once

#include "graph/graph.h"
#include "kernel/machine.h"
#include "kernel/net.h"

// A packet event, which is a vertex of the graph.
struct sxt_packet_place {
    sxt_ns time;
    int32_t cpu;
};

enum sxt_cause_kind {
    SXT_CAUSE_UNKNOWN,
    SXT_CAUSE_THREAD,
    SXT_CAUSE_RECEIVE,
    SXT_CAUSE_SEND,
    SXT_CAUSE_DEVICE
};

struct sxt_cause {
    enum sxt_cause_kind kind;
    struct sxt_packet_place packet; // For a receive or an earlier send. A thread is the event's current one.
    enum sxt_edge_kind wait;        // For a device: a timer, a disk, input, or another interrupt.
    uint32_t interrupt;             // Its name in the machine, or SXT_NONE.
    int64_t disk;                   // Or SXT_UNKNOWN_ID.
    sxt_ns handled_from; // When it left the rest to the current thread, its handler; or SXT_NO_TIME.
};

struct sxt_causes;

SXT_MUST_USE struct sxt_error *sxt_causes_create(const struct sxt_machine *machine, struct sxt_causes **ret);
void sxt_causes_destroy(struct sxt_causes *causes);
SXT_DEFINE_AUTO(sxt_causes)

// Ask after sxt_cause_of_send, which may have had to read a capture.
SXT_MUST_USE struct sxt_error *sxt_causes_error(struct sxt_causes *causes);

// For packets received, block requests completed, exits of interrupts, and wake-ups of interrupt threads.
SXT_MUST_USE struct sxt_error *sxt_causes_note(struct sxt_causes *causes,
                                               const struct sxt_kernel_event *event);

struct sxt_cause sxt_cause_of_wakeup(struct sxt_causes *causes, const struct sxt_kernel_event *event);
// False for a packet that cannot be matched anyway.
bool sxt_cause_of_send(struct sxt_causes *causes, const struct sxt_kernel_event *event,
                       struct sxt_cause *ret);
