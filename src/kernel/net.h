// net.h: the headers of a network packet, as LTTng's send and receive events carry them, or as a
// capture of the same host has them (tap.h).
#pragma once

#include "base/flow.h"
#include "import/pcap/frame.h"
#include "kernel/layout.h"

enum sxt_protocol { SXT_TCP = 6, SXT_UDP = 17 };
enum sxt_tcp_flag { SXT_TCP_FIN = 1, SXT_TCP_SYN = 2, SXT_TCP_RST = 4, SXT_TCP_PSH = 8, SXT_TCP_ACK = 16 };

struct sxt_net_header {
    struct sxt_flow flow;
    uint32_t sequence, acknowledged; // TCP's.
    uint32_t payload;                // Bytes.
    uint16_t flags;                  // TCP's.
    uint16_t ip_id, checksum;
    uint16_t interface; // A hash of its name.
    bool loopback;
};

// Knows the layouts of a host's SXT_KERNEL_NET_SEND and _RECEIVE classes. If the host has a capture, one
// thread at a time gives it events in time order, on the host's own clock; it may skip any, or repeat the
// last.
struct sxt_net_reader;

SXT_MUST_USE struct sxt_error *sxt_net_reader_create(const struct sxt_set *set,
                                                     const struct sxt_kernel_layout *layout,
                                                     struct sxt_net_reader **ret);
void sxt_net_reader_destroy(struct sxt_net_reader *reader);
SXT_DEFINE_AUTO(sxt_net_reader)

// Whether any event can have them.
bool sxt_net_has_headers(const struct sxt_net_reader *reader);
// False for what is not TCP or UDP, and where neither the tracer nor a capture has its headers.
bool sxt_net_read(struct sxt_net_reader *reader, const struct sxt_event *event, struct sxt_net_header *ret);

// Copies the start of the packet's payload, as far as it was captured, and gives how many bytes that is. They
// may be secret: show only what is known to be harmless.
size_t sxt_net_payload(struct sxt_net_reader *reader, const struct sxt_event *event, void *buffer,
                       size_t size);

// Those two give nothing after a failure to read a capture. This hands that over, or gives NULL.
SXT_MUST_USE struct sxt_error *sxt_net_reader_error(struct sxt_net_reader *reader);

// All but `interface` and `loopback`. False for what is not TCP or UDP.
bool sxt_net_header_of(const struct sxt_captured *packet, struct sxt_net_header *ret);
