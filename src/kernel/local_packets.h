// local_packets.h: follows a packet with no recorded headers from its sender to a thread of the same host.
// Loopback, veth and bridges hand on its buffer, in a softirq that runs at once on top of the sender.
#pragma once

#include "kernel/machine.h"

enum { SXT_LOCAL_BUFFERS = 8 };

// Of one CPU. A zeroed one has none.
struct sxt_local_packets {
    uint64_t sender; // A thread's serial.
    sxt_ns sent;
    sxt_ns softirq; // The start of the first since then to receive anything; or SXT_NO_TIME.
    struct {
        int64_t address, length;
    } buffers[SXT_LOCAL_BUFFERS]; // A ring: the sender's, and those that were sent because of it.
    uint64_t count;
    bool in_hand; // The latest packet to be received was one of them.
};

// In each, `frame` is the interrupt that the event is in, or NULL.
void sxt_local_packets_send(struct sxt_local_packets *local, const struct sxt_kernel_event *event,
                            const struct sxt_frame *frame);
void sxt_local_packets_receive(struct sxt_local_packets *local, const struct sxt_kernel_event *event,
                               const struct sxt_frame *frame);
// Whether the current thread's packet is what wakes another.
bool sxt_local_packets_wake(const struct sxt_local_packets *local, const struct sxt_kernel_event *event,
                            const struct sxt_frame *frame);
