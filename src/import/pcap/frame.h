// frame.h: the link, IP and transport headers of one captured frame.
#pragma once

#include "base/flow.h"

enum sxt_frame_direction { SXT_DIRECTION_UNKNOWN, SXT_INCOMING, SXT_OUTGOING };

// How far a frame could be decoded. Later fragments, and other protocols than these two, end at IP.
enum sxt_frame_depth { SXT_FRAME_LINK, SXT_FRAME_IP, SXT_FRAME_UDP, SXT_FRAME_TCP };

struct sxt_captured {
    uint64_t frame;          // From 1, as Wireshark numbers them.
    uint64_t payload_offset; // In the file.
    struct sxt_flow flow;
    uint32_t interface;
    uint32_t length, network_length; // On the wire; and that less the link's header.
    uint32_t seq, ack;
    uint32_t payload_length, payload_captured;
    uint16_t ethertype, vlan, ip_id, fragment_offset, flags, window, checksum;
    uint8_t direction, ttl;
    uint8_t depth; // enum sxt_frame_depth
    bool ipv6;
};

// Decoding looks no further into a frame than this.
enum { SXT_FRAME_HEAD_BYTES = 8192 };

bool sxt_link_is_known(uint32_t link);

// `packet` comes in with what the file says: its `length`, and where the frame lies and how much of it was
// kept as its payload. `head` is the start of the frame.
void sxt_decode_frame(uint32_t link, const uint8_t *head, size_t size, struct sxt_captured *packet);
