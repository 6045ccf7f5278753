#include "import/pcap/frame.h"

#include <netinet/in.h>

#include "base/bytes.h"

// tcpdump.org's LINKTYPE numbers. Old files have their system's own number for raw IP.
enum {
    LINK_NULL = 0,
    LINK_ETHERNET = 1,
    LINK_OLD_RAW = 12,
    LINK_OPENBSD_RAW = 14,
    LINK_RAW = 101,
    LINK_LOOP = 108,
    LINK_COOKED = 113,
    LINK_IPV4 = 228,
    LINK_IPV6 = 229,
    LINK_COOKED_2 = 276,
};

enum {
    TYPE_IPV4 = 0x0800,
    TYPE_IPV6 = 0x86dd,
    TYPE_VLAN = 0x8100,
    TYPE_QINQ = 0x88a8,
    TYPE_OLD_QINQ = 0x9100
};
enum { IPV4_BYTES = 20, IPV6_BYTES = 40, TCP_BYTES = 20, UDP_BYTES = 8, UNKNOWN_LINK = -1 };

struct frame_bytes {
    const uint8_t *data;
    size_t size, at;
    uint64_t end; // Of the IP packet, which may be past `size`.
};

static const uint8_t *next_bytes(const struct frame_bytes *frame, size_t count)
{
    return frame->at + count <= frame->size ? frame->data + frame->at : NULL;
}

static int link_header_bytes(uint32_t link)
{
    switch (link) {
    case LINK_OLD_RAW:
    case LINK_OPENBSD_RAW:
    case LINK_RAW:
    case LINK_IPV4:
    case LINK_IPV6:
        return 0;
    case LINK_NULL:
    case LINK_LOOP:
        return 4;
    case LINK_ETHERNET:
        return 14;
    case LINK_COOKED:
        return 16;
    case LINK_COOKED_2:
        return 20;
    default:
        return UNKNOWN_LINK;
    }
}

bool sxt_link_is_known(uint32_t link)
{
    return link_header_bytes(link) != UNKNOWN_LINK;
}

static uint8_t cooked_direction(unsigned packet_type)
{
    enum { PACKET_OUTGOING = 4 };
    return packet_type == PACKET_OUTGOING ? SXT_OUTGOING : SXT_INCOMING;
}

static void decode_link(uint32_t link, struct frame_bytes *frame, struct sxt_captured *packet)
{
    int size = link_header_bytes(link);
    const uint8_t *header = size == UNKNOWN_LINK ? NULL : next_bytes(frame, (size_t)size), *next;
    if (!header)
        return;
    frame->at = (size_t)size;
    if (link == LINK_ETHERNET) {
        packet->ethertype = sxt_load_be16(header + 12);
    } else if (link == LINK_COOKED) {
        packet->direction = cooked_direction(sxt_load_be16(header));
        packet->ethertype = sxt_load_be16(header + 14);
    } else if (link == LINK_COOKED_2) {
        packet->ethertype = sxt_load_be16(header);
        packet->interface = sxt_load_be32(header + 4);
        packet->direction = cooked_direction(header[10]);
    } else if ((next = next_bytes(frame, 1))) { // Loopback's number for IPv6 differs between systems.
        packet->ethertype = *next >> 4 == 4 ? TYPE_IPV4 : *next >> 4 == 6 ? TYPE_IPV6 : 0;
    }
    while ((packet->ethertype == TYPE_VLAN || packet->ethertype == TYPE_QINQ ||
            packet->ethertype == TYPE_OLD_QINQ) &&
           (next = next_bytes(frame, 4))) {
        packet->vlan = sxt_load_be16(next) & 0xfff;
        packet->ethertype = sxt_load_be16(next + 2);
        frame->at += 4;
    }
}

// A length of 0 is left for the network card to fill in, or is too large for its field.
static void set_end(struct frame_bytes *frame, size_t start, uint32_t length, uint32_t on_wire)
{
    frame->end = length ? SXT_MIN(start + length, (size_t)on_wire) : on_wire;
}

static bool decode_ipv4(struct frame_bytes *frame, struct sxt_captured *packet)
{
    const uint8_t *ip = next_bytes(frame, IPV4_BYTES);
    if (!ip || *ip >> 4 != 4 || (*ip & 15) < IPV4_BYTES / 4)
        return false;
    set_end(frame, frame->at, sxt_load_be16(ip + 2), packet->length);
    packet->ip_id = sxt_load_be16(ip + 4);
    packet->fragment_offset = (uint16_t)(sxt_load_be16(ip + 6) << 3);
    packet->ttl = ip[8];
    packet->flow.protocol = ip[9];
    memset(packet->flow.source + 10, 0xff, 2);
    memset(packet->flow.destination + 10, 0xff, 2);
    memcpy(packet->flow.source + 12, ip + 12, 4);
    memcpy(packet->flow.destination + 12, ip + 16, 4);
    frame->at += 4 * (size_t)(*ip & 15);
    return true;
}

static bool decode_ipv6(struct frame_bytes *frame, struct sxt_captured *packet)
{
    const uint8_t *ip = next_bytes(frame, IPV6_BYTES);
    if (!ip || *ip >> 4 != 6)
        return false;
    frame->at += IPV6_BYTES;
    set_end(frame, frame->at, sxt_load_be16(ip + 4), packet->length);
    packet->ipv6 = true;
    packet->flow.protocol = ip[6];
    packet->ttl = ip[7];
    memcpy(packet->flow.source, ip + 8, 16);
    memcpy(packet->flow.destination, ip + 24, 16);
    for (const uint8_t *extension; !packet->fragment_offset && (extension = next_bytes(frame, 8));) {
        uint32_t kind = packet->flow.protocol;
        if (kind == IPPROTO_HOPOPTS || kind == IPPROTO_ROUTING || kind == IPPROTO_DSTOPTS) {
            frame->at += 8 * ((size_t)extension[1] + 1);
        } else if (kind == IPPROTO_AH) {
            frame->at += 4 * ((size_t)extension[1] + 2);
        } else if (kind == IPPROTO_FRAGMENT) {
            packet->fragment_offset = sxt_load_be16(extension + 2) & 0xfff8;
            frame->at += 8;
        } else {
            break;
        }
        packet->flow.protocol = extension[0];
    }
    return true;
}

static void decode_transport(struct frame_bytes *frame, struct sxt_captured *packet)
{
    bool tcp = packet->flow.protocol == IPPROTO_TCP;
    const uint8_t *header = next_bytes(frame, tcp ? TCP_BYTES : UDP_BYTES);
    if (!header || packet->fragment_offset || (!tcp && packet->flow.protocol != IPPROTO_UDP))
        return;
    size_t size = tcp ? 4 * (size_t)(header[12] >> 4) : UDP_BYTES;
    if ((tcp && size < TCP_BYTES) || frame->at + size > frame->end)
        return;
    frame->at += size;
    packet->depth = tcp ? SXT_FRAME_TCP : SXT_FRAME_UDP;
    packet->flow.source_port = sxt_load_be16(header);
    packet->flow.destination_port = sxt_load_be16(header + 2);
    packet->payload_length = (uint32_t)(frame->end - frame->at);
    if (tcp) {
        packet->seq = sxt_load_be32(header + 4);
        packet->ack = sxt_load_be32(header + 8);
        packet->flags = sxt_load_be16(header + 12) & 0xfff;
        packet->window = sxt_load_be16(header + 14);
        return;
    }
    packet->checksum = sxt_load_be16(header + 6);
    // In a first fragment, this is the whole datagram's.
    if (sxt_load_be16(header + 4) >= UDP_BYTES)
        packet->payload_length = sxt_load_be16(header + 4) - UDP_BYTES;
}

void sxt_decode_frame(uint32_t link, const uint8_t *head, size_t size, struct sxt_captured *packet)
{
    struct frame_bytes frame = {.data = head, .size = size};
    decode_link(link, &frame, packet);
    packet->network_length = packet->length - (uint32_t)SXT_MIN(frame.at, (size_t)packet->length);
    if ((packet->ethertype == TYPE_IPV4 && decode_ipv4(&frame, packet)) ||
        (packet->ethertype == TYPE_IPV6 && decode_ipv6(&frame, packet))) {
        packet->depth = SXT_FRAME_IP;
        decode_transport(&frame, packet);
    }
    uint64_t kept = SXT_MIN((uint64_t)packet->payload_captured, frame.end);
    packet->payload_captured =
        kept > frame.at ? SXT_MIN((uint32_t)(kept - frame.at), packet->payload_length) : 0;
    packet->payload_offset += frame.at;
}
