// capture_fit.h: whether a capture is of the machine that a kernel trace is of, and how their clocks relate.
//
// The kernel's events say only when a packet passed and how long it was. So short runs of captured packets
// are slid along those events until their lengths and gaps fit.
#pragma once

#include "trace/set.h"

// net_dev_queue counts the link's header in a packet's length, and netif_receive_skb does not.
enum { SXT_ETHERNET_HEADER = 14, SXT_VLAN_TAG = 4 };

// Between two clocks of one machine.
#define SXT_MOST_DRIFT 200e-6

bool sxt_trace_sees_packets(const struct sxt_trace *kernel);

struct sxt_capture_match {
    double closeness; // Up to 1, and 0 if they do not fit. The far end of a link fits too, but less closely.
    sxt_ns shift;     // From the capture's clock to the kernel's.
    struct sxt_capture_fit fit;
};

// With `same_clock` it only checks that they fit as they are, and gives no shift.
SXT_MUST_USE struct sxt_error *sxt_fit_capture(const struct sxt_set *set, const struct sxt_trace *capture,
                                               const struct sxt_trace *kernel, bool same_clock,
                                               struct sxt_capture_match *ret);
