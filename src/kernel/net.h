// net.h: the headers of a network packet, as the kernel's send and receive events carry them.
#pragma once

#include "base/flow.h"
#include "kernel/layout.h"

#define SXT_NET_KINDS (SXT_KIND(NET_SEND) | SXT_KIND(NET_RECEIVE))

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

// Knows the layouts of a host's SXT_KERNEL_NET_SEND and _RECEIVE classes. It never changes.
struct sxt_net_reader;

SXT_MUST_USE struct sxt_error *sxt_net_reader_create(const struct sxt_set *set,
                                                     const struct sxt_kernel_layout *layout,
                                                     struct sxt_net_reader **ret);
void sxt_net_reader_destroy(struct sxt_net_reader *reader);
SXT_DEFINE_AUTO(sxt_net_reader)

// False for what is not TCP or UDP, and where the tracer recorded no headers.
bool sxt_net_read(const struct sxt_net_reader *reader, const struct sxt_event *event,
                  struct sxt_net_header *ret);
