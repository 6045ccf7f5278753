// passage.h: which captured packet each of the kernel's sends and receives was (docs/captures.md).
//
// perf and ftrace say only when a packet passed a device, how long it was and where its buffer lay. The
// events of one buffer are chained, and each packet takes the nearest chain of its length.
#pragma once

#include "import/pcap/frame.h"
#include "trace/set.h"

// How long a packet may wait between its event and the capture.
#define SXT_LONGEST_QUEUE (SXT_SECOND / 4)

// A packet's passing of one device: a net_dev_queue or netif_receive_skb event.
struct sxt_passage {
    sxt_ns time;
    uint64_t buffer;
    uint32_t length; // Less an Ethernet header, which a send counts.
    uint32_t device; // A hash of its name.
    int32_t cpu;
    bool is_send, is_loopback;
};

struct sxt_tapped {
    sxt_ns time; // On its host's own clock, with the capture's drift taken out.
    const struct sxt_trace *capture;
    struct sxt_captured packet;
};

// Both lists are in time order. Gives each passage the index of its packet, or SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_join_passages(const struct sxt_passage *passages, size_t passage_count,
                                                 const struct sxt_tapped *packets, size_t packet_count,
                                                 uint32_t *ret);
