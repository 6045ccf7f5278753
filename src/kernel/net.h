// net.h: the headers of a network packet, as the kernel's send and receive events carry them.
#pragma once

#include "base/text.h"
#include "kernel/layout.h"

#define SXT_NET_KINDS (SXT_KIND(NET_SEND) | SXT_KIND(NET_RECEIVE))

enum sxt_protocol { SXT_TCP = 6, SXT_UDP = 17 };
enum sxt_tcp_flag { SXT_TCP_FIN = 1, SXT_TCP_SYN = 2, SXT_TCP_RST = 4, SXT_TCP_PSH = 8, SXT_TCP_ACK = 16 };

// One direction of a connection. It has no padding, so it can be hashed and compared as bytes.
struct sxt_flow {
    uint8_t source[16], destination[16]; // IPv4 addresses are mapped into IPv6.
    uint16_t source_port, destination_port;
    uint32_t protocol;
};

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

// The events of a socket, from LTTng's add-on probes, have neither addresses nor lengths.
static inline bool sxt_flow_has_addresses(const struct sxt_flow *flow)
{
    return flow->source_port || flow->destination_port;
}

void sxt_text_address(struct sxt_text *out, const uint8_t address[16]);
struct sxt_flow sxt_flow_reversed(const struct sxt_flow *flow);
// Such as "192.0.2.10:42506 > 192.0.2.20:8080".
void sxt_text_flow(struct sxt_text *out, const struct sxt_flow *flow);
