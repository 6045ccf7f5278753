// tcp_events.h: what the kernel's own TCP tracepoints say of a socket. They stand in for the packets'
// headers, which only LTTng records.
#pragma once

#include "base/flow.h"
#include "kernel/layout.h"

#define SXT_TCP_KINDS                                                                                        \
    (SXT_KIND(TCP_READ) | SXT_KIND(TCP_SEGMENT) | SXT_KIND(TCP_RESEND) | SXT_KIND(TCP_STATE))

enum sxt_tcp_state { SXT_TCP_ESTABLISHED = 1, SXT_TCP_SYN_SENT, SXT_TCP_SYN_RECV };

struct sxt_tcp_event {
    struct sxt_flow flow; // Outgoing.
    uint64_t socket;      // Its address in the kernel, or 0.
    uint64_t bytes;       // Of a segment.
    uint64_t old_state, new_state;
};

// Start from {.layout = ...}. One thread at a time.
struct sxt_tcp_reader {
    const struct sxt_kernel_layout *layout;
    SXT_ARRAY(const struct sxt_tcp_fields *) classes; // By place, each made on first use.
    struct sxt_arena arena;
};

void sxt_tcp_reader_deinit(struct sxt_tcp_reader *reader);

// The flow's protocol is 0 for an event of another protocol, or one without addresses.
SXT_MUST_USE struct sxt_error *sxt_tcp_read(struct sxt_tcp_reader *reader, const struct sxt_event *event,
                                            struct sxt_tcp_event *ret);
