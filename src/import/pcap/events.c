#include "import/pcap/events.h"

#include <arpa/inet.h>

#include "ctf/accessor.h"

// There is a class for each depth, for IPv4 and for IPv6.
enum { DEPTHS = SXT_FRAME_TCP + 1, CLASSES = 2 * DEPTHS, LARGEST_EVENT = 256 };
enum { IPV4_TEXT = 16, IPV6_TEXT = INET6_ADDRSTRLEN, ADDRESS_BYTES = 16 };

// Sets of depths.
enum {
    LINK = 1 << SXT_FRAME_LINK,
    IP = 1 << SXT_FRAME_IP,
    UDP = 1 << SXT_FRAME_UDP,
    TCP = 1 << SXT_FRAME_TCP,
    PORTS = UDP | TCP,
    ADDRESSES = IP | PORTS,
    ALL = LINK | ADDRESSES,
};

struct packet_field {
    const char *name;
    uint8_t offset, size; // In struct sxt_captured.
    uint8_t depths, base;
};

#define FIELD(name, member, depths, base)                                                                    \
    {                                                                                                        \
        name, offsetof(struct sxt_captured, member), sizeof(((struct sxt_captured *)0)->member), depths,     \
            base                                                                                             \
    }

static const struct packet_field packet_fields[] = {
    FIELD("frame", frame, ALL, 10),
    FIELD("src", flow.source, ADDRESSES, 0),
    FIELD("src_port", flow.source_port, PORTS, 10),
    FIELD("dst", flow.destination, ADDRESSES, 0),
    FIELD("dst_port", flow.destination_port, PORTS, 10),
    FIELD("protocol", flow.protocol, ADDRESSES, 10),
    FIELD("flags", flags, TCP, 16),
    FIELD("seq", seq, TCP, 10),
    FIELD("ack", ack, TCP, 10),
    FIELD("window", window, TCP, 10),
    FIELD("checksum", checksum, UDP, 16),
    FIELD("payload_length", payload_length, PORTS, 10),
    FIELD("length", length, ALL, 10),
    FIELD("network_length", network_length, ALL, 10),
    FIELD("ethertype", ethertype, LINK, 16),
    FIELD("ip_id", ip_id, ADDRESSES, 10),
    FIELD("fragment_offset", fragment_offset, IP, 10),
    FIELD("ttl", ttl, ADDRESSES, 10),
    FIELD("vlan", vlan, ALL, 10),
    FIELD("interface", interface, ALL, 10),
    FIELD("direction", direction, ALL, 10),
    FIELD("payload_captured", payload_captured, PORTS, 10),
    FIELD("payload_offset", payload_offset, PORTS, 10),
};

enum { FIELDS = SXT_COUNT(packet_fields) };

static struct sxt_field_class field_class(const struct packet_field *field, bool ipv6)
{
    static const struct sxt_range values[] = {{0, 0}, {1, 1}, {2, 2}};
    static const struct sxt_mapping directions[] = {[SXT_DIRECTION_UNKNOWN] = {"unknown", {&values[0], 1}},
                                                    [SXT_INCOMING] = {"in", {&values[1], 1}},
                                                    [SXT_OUTGOING] = {"out", {&values[2], 1}}};
    if (field->size == ADDRESS_BYTES)
        return (struct sxt_field_class){.name = field->name,
                                        .kind = SXT_FIELD_STRING,
                                        .alignment = 8,
                                        .length = ipv6 ? IPV6_TEXT : IPV4_TEXT};
    struct sxt_field_class number =
        SXT_CTF_INTEGER(field->name, SXT_FIELD_UNSIGNED, UINT64_C(8) * field->size, .base = field->base);
    if (field->offset == offsetof(struct sxt_captured, direction)) {
        number.mappings = directions;
        number.mapping_count = SXT_COUNT(directions);
    }
    return number;
}

struct sxt_error *sxt_declare_packet_events(struct sxt_builder *builder)
{
    for (uint32_t id = 0; id < CLASSES; id++) {
        struct sxt_field_class members[FIELDS];
        size_t count = 0;
        for (const struct packet_field *field = packet_fields; field < packet_fields + FIELDS; field++) {
            if (field->depths >> id % DEPTHS & 1)
                members[count++] = field_class(field, id >= DEPTHS);
        }
        if (id != DEPTHS + SXT_FRAME_LINK)
            SXT_TRY(sxt_ctf_declare_event(builder, id, "packet", members, count));
    }
    return NULL;
}

static uint8_t *put_address(uint8_t *out, const uint8_t address[ADDRESS_BYTES], bool ipv6)
{
    if (ipv6) {
        memset(out, 0, IPV6_TEXT);
        inet_ntop(AF_INET6, address, (char *)out, IPV6_TEXT);
        return out + IPV6_TEXT;
    }
    // inet_ntop would take most of the conversion's time.
    uint8_t *at = memset(out, 0, IPV4_TEXT);
    for (const uint8_t *byte = address + 12; byte < address + ADDRESS_BYTES; byte++) {
        if (*byte >= 100)
            *at++ = (uint8_t)('0' + *byte / 100);
        if (*byte >= 10)
            *at++ = (uint8_t)('0' + *byte / 10 % 10);
        *at++ = (uint8_t)('0' + *byte % 10);
        *at++ = '.';
    }
    at[-1] = 0;
    return out + IPV4_TEXT;
}

// Between this machine's byte order and little-endian, either way.
SXT_ALWAYS_INLINE void copy_number(uint8_t *to, const uint8_t *from, size_t size)
{
    for (size_t i = 0; BYTE_ORDER == BIG_ENDIAN && i < size; i++)
        to[i] = from[size - 1 - i];
    if (BYTE_ORDER != BIG_ENDIAN)
        memcpy(to, from, size);
}

struct sxt_error *sxt_write_packet_event(struct sxt_ctf_stream *stream, uint64_t time,
                                         const struct sxt_captured *packet)
{
    SXT_TRY(sxt_ctf_room(stream, time, LARGEST_EVENT));
    uint8_t *out = sxt_ctf_put_header(stream, packet->depth + (packet->ipv6 ? DEPTHS : 0U), time);
#pragma GCC unroll 32
    for (size_t i = 0; i < FIELDS; i++) {
        const struct packet_field *field = &packet_fields[i];
        const uint8_t *member = (const uint8_t *)packet + field->offset;
        if (!(field->depths >> packet->depth & 1))
            continue;
        if (field->size == ADDRESS_BYTES) {
            out = put_address(out, member, packet->ipv6);
        } else {
            copy_number(out, member, field->size);
            out += field->size;
        }
    }
    sxt_ctf_commit(stream, out);
    return NULL;
}

// Fields go by name, as the trace may have been converted since.
struct sxt_packet_fields {
    const struct sxt_event_class *classes[CLASSES];
    const struct sxt_accessor *accessors[CLASSES][FIELDS];
    size_t count;
};

struct sxt_error *sxt_packet_fields_create(struct sxt_arena *arena, const struct sxt_trace_class *capture,
                                           const struct sxt_packet_fields **ret)
{
    struct sxt_packet_fields *fields = SXT_TRY_NEW(arena, struct sxt_packet_fields);
    const struct sxt_stream_class *stream = capture->streams;
    for (; fields->count < SXT_MIN(stream->event_count, (size_t)CLASSES); fields->count++) {
        const struct sxt_event_class *cls = fields->classes[fields->count] = &stream->events[fields->count];
        for (size_t i = 0; i < FIELDS; i++)
            SXT_TRY(sxt_accessor_named(arena, cls, SXT_PAYLOAD, packet_fields[i].name,
                                       &fields->accessors[fields->count][i]));
    }
    *ret = fields;
    return NULL;
}

static bool read_address(const struct sxt_accessor *accessor, const struct sxt_event *event,
                         uint8_t address[ADDRESS_BYTES])
{
    struct sxt_value value = sxt_null();
    char text[IPV6_TEXT] = "";
    sxt_accessor_read(accessor, event, NULL, &value);
    if (value.kind == SXT_STRING && value.s.length)
        memcpy(text, value.s.data, SXT_MIN(value.s.length, sizeof(text) - 1));
    if (inet_pton(AF_INET, text, address + 12) != 1)
        return inet_pton(AF_INET6, text, address) == 1;
    memset(address + 10, 0xff, 2);
    return false;
}

bool sxt_read_packet_event(const struct sxt_packet_fields *fields, const struct sxt_event *event,
                           struct sxt_captured *ret)
{
    size_t place = 0;
    while (place < fields->count && fields->classes[place] != event->cls)
        place++;
    if (place == fields->count)
        return false;
    *ret = (struct sxt_captured){0};
    unsigned depths = ALL;
    for (size_t i = 0; i < FIELDS; i++) {
        const struct sxt_accessor *accessor = fields->accessors[place][i];
        uint8_t *member = (uint8_t *)ret + packet_fields[i].offset, bytes[8];
        uint64_t number;
        if (!accessor)
            continue;
        depths &= packet_fields[i].depths;
        if (packet_fields[i].size == ADDRESS_BYTES) {
            ret->ipv6 = read_address(accessor, event, member);
        } else if (sxt_accessor_integer(accessor, event, &number)) {
            sxt_store_le64(bytes, number);
            copy_number(member, bytes, SXT_MIN((size_t)packet_fields[i].size, sizeof(bytes)));
        }
    }
    ret->depth = depths ? (uint8_t)__builtin_ctz(depths) : SXT_FRAME_LINK;
    return true;
}
