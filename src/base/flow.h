// flow.h: the addresses and ports of a network connection.
#pragma once

#include "base/text.h"

// One direction of a connection. It has no padding, so it can be hashed and compared as bytes.
struct sxt_flow {
    uint8_t source[16], destination[16]; // IPv4 addresses are mapped into IPv6.
    uint16_t source_port, destination_port;
    uint32_t protocol;
};

// The events of a socket, from LTTng's add-on probes, have neither addresses nor lengths.
static inline bool sxt_flow_has_addresses(const struct sxt_flow *flow)
{
    return flow->source_port || flow->destination_port;
}

struct sxt_flow sxt_flow_reversed(const struct sxt_flow *flow);

bool sxt_is_loopback(const uint8_t address[16]);

enum { SXT_NO_PORT = 1 << 16 };

void sxt_text_address(struct sxt_text *out, const uint8_t address[16]);
// Such as "192.0.2.10:42506" or "[::1]:80", or without the port.
void sxt_text_endpoint(struct sxt_text *out, const uint8_t address[16], unsigned port);
// Such as "192.0.2.10:42506 > 192.0.2.20:8080".
void sxt_text_flow(struct sxt_text *out, const struct sxt_flow *flow);
