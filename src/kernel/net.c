#include "kernel/net.h"

#include "base/file.h"
#include "base/hash.h"
#include "ctf/walk.h"
#include "kernel/tap.h"

enum item {
    SOURCE,
    DESTINATION,
    IP_ID,
    FRAGMENT,
    IP_WORDS,
    TOTAL_BYTES,
    IPV6_PAYLOAD,
    SOURCE_PORT,
    DESTINATION_PORT,
    SEQUENCE,
    ACKNOWLEDGED,
    TCP_WORDS,
    FLAGS,
    UDP_BYTES,
    CHECKSUM,
    ITEM_COUNT,
};

// The tracers nest these differently, but agree on the names.
static const char *const item_names[ITEM_COUNT] = {
    "saddr",     "daddr", "id",      "frag_off",    "ihl",   "tot_len", "payload_len", "source_port",
    "dest_port", "seq",   "ack_seq", "data_offset", "flags", "len",     "check"};

// A field of an event class that is an item, or has some inside. Its children mirror the field's.
struct header_node {
    enum item item; // ITEM_COUNT for none.
    bool leads_to_item;
    struct header_node *children;
};

struct sxt_net_reader {
    const struct sxt_kernel_layout *layout;
    struct header_node *payloads; // By place in the layout.
    struct sxt_tap *tap;          // NULL without a capture, and after a failure.
    struct sxt_error *failure;
    const struct sxt_trace *opened; // The capture whose file `fd` is.
    int fd;
    struct sxt_arena arena;
};

static enum item item_of(const struct sxt_field_class *field, unsigned depth)
{
    enum item item = 0;
    while (item < ITEM_COUNT && (!field->name || strcmp(field->name, item_names[item]) != 0))
        item++;
    const struct sxt_field_class *number =
        item <= DESTINATION && field->kind == SXT_FIELD_ARRAY ? field->children : field;
    if (!sxt_field_is_integer(number) ||
        (item == UDP_BYTES && depth == 1)) // That `len` is the whole frame's.
        return ITEM_COUNT;
    return item;
}

static struct sxt_error *mirror(struct sxt_arena *arena, const struct sxt_field_class *field, unsigned depth,
                                struct header_node *node)
{
    node->item = item_of(field, depth);
    node->leads_to_item = node->item != ITEM_COUNT;
    if (field->kind != SXT_FIELD_STRUCT && field->kind != SXT_FIELD_VARIANT)
        return NULL;
    node->children = SXT_TRY_NEW_ARRAY(arena, struct header_node, field->child_count);
    for (uint32_t i = 0; i < field->child_count; i++) {
        SXT_TRY(mirror(arena, &field->children[i], depth + 1, &node->children[i]));
        node->leads_to_item |= node->children[i].leads_to_item;
    }
    return NULL;
}

struct sxt_error *sxt_net_reader_create(const struct sxt_set *set, const struct sxt_kernel_layout *layout,
                                        struct sxt_net_reader **ret)
{
    SXT_AUTO(sxt_net_reader) struct sxt_net_reader *reader = SXT_TRY_ALLOC(calloc(1, sizeof(*reader)));
    reader->fd = -1;
    SXT_TRY(sxt_tap_create(set, layout, &reader->tap));
    reader->payloads = SXT_TRY_NEW_ARRAY(&reader->arena, struct header_node, (size_t)layout->count + 1);
    reader->layout = layout;
    for (size_t i = 0; i < layout->count; i++) {
        const struct sxt_field_class *payload = set->classes[layout->first + i]->payload;
        if (layout->classes[i] && (SXT_NET_KINDS >> layout->classes[i]->kind & 1) && payload)
            SXT_TRY(mirror(&reader->arena, payload, 0, &reader->payloads[i]));
    }
    *ret = SXT_TAKE(reader);
    return NULL;
}

bool sxt_net_has_headers(const struct sxt_net_reader *reader)
{
    for (size_t i = 0; i < reader->layout->count; i++) {
        if (reader->payloads[i].leads_to_item)
            return true;
    }
    return reader->tap;
}

void sxt_net_reader_destroy(struct sxt_net_reader *reader)
{
    if (!reader)
        return;
    sxt_tap_destroy(reader->tap);
    sxt_error_destroy(reader->failure);
    sxt_fd_cleanup(&reader->fd);
    sxt_arena_deinit(&reader->arena);
    free(reader);
}

struct items {
    unsigned seen;
    uint32_t values[ITEM_COUNT];
    struct sxt_flow *flow;
};

// An address is four bytes, eight words, or one 32-bit number.
static void read_address(struct sxt_walk *walk, const struct sxt_field_class *field, uint8_t address[16])
{
    bool is_array = field->kind == SXT_FIELD_ARRAY;
    const struct sxt_field_class *part = is_array ? field->children : field;
    uint64_t parts = is_array ? sxt_walk_array(walk, field) : 1, bytes = part->length / 8;
    size_t at = parts * bytes == 4 ? 12 : 0;
    if (at)
        address[10] = address[11] = 0xff;
    for (; parts; parts--) {
        uint64_t value = sxt_walk_integer(walk, part);
        for (uint64_t byte = bytes; byte-- > 0 && at < 16;)
            address[at++] = (uint8_t)(value >> 8 * byte);
    }
}

static void collect(struct sxt_walk *walk, const struct sxt_field_class *field,
                    const struct header_node *node, struct items *items)
{
    if (!node->leads_to_item) {
        sxt_walk_skip(walk, field);
    } else if (field->kind == SXT_FIELD_STRUCT) {
        sxt_walk_struct(walk, field);
        for (uint32_t i = 0; i < field->child_count; i++)
            collect(walk, &field->children[i], &node->children[i], items);
    } else if (field->kind == SXT_FIELD_VARIANT) {
        const struct sxt_field_class *option = sxt_walk_choice(walk, field);
        if (option)
            collect(walk, option, &node->children[option - field->children], items);
    } else if (node->item <= DESTINATION) {
        read_address(walk, field, node->item == SOURCE ? items->flow->source : items->flow->destination);
    } else {
        items->values[node->item] = (uint32_t)sxt_walk_integer(walk, field);
        items->seen |= 1U << node->item;
    }
}

// A length of 0 stands for a packet too large for its header to say.
static uint32_t tcp_payload(const struct items *items)
{
    const uint32_t *values = items->values;
    uint32_t headers = 4 * (values[IP_WORDS] + values[TCP_WORDS]),
             total = values[TOTAL_BYTES] + values[IPV6_PAYLOAD];
    if (!total)
        return items->seen & (1U << TOTAL_BYTES | 1U << IPV6_PAYLOAD) ? UINT16_MAX : 0;
    return total - SXT_MIN(headers, total);
}

static const struct header_node *own_headers(const struct sxt_net_reader *reader,
                                             const struct sxt_event *event)
{
    const struct header_node *payload = &reader->payloads[sxt_kernel_place(reader->layout, event->cls)];
    return payload->leads_to_item ? payload : NULL;
}

static bool read_own(const struct header_node *payload, const struct sxt_event *event,
                     struct sxt_net_header *ret)
{
    enum { FRAGMENT_OFFSET = 0x1fff, UDP_HEADER = 8 };
    *ret = (struct sxt_net_header){0};
    struct items items = {.flow = &ret->flow};
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, SXT_PAYLOAD);
    collect(&walk, event->cls->payload, payload, &items);

    const uint32_t *values = items.values;
    bool tcp = items.seen & 1U << SEQUENCE;
    if ((!tcp && !(items.seen & 1U << UDP_BYTES)) || (values[FRAGMENT] & FRAGMENT_OFFSET))
        return false;
    ret->flow.source_port = (uint16_t)values[SOURCE_PORT];
    ret->flow.destination_port = (uint16_t)values[DESTINATION_PORT];
    ret->flow.protocol = tcp ? SXT_TCP : SXT_UDP;
    ret->sequence = values[SEQUENCE];
    ret->acknowledged = values[ACKNOWLEDGED];
    ret->payload =
        tcp ? tcp_payload(&items) : values[UDP_BYTES] - SXT_MIN(values[UDP_BYTES], (uint32_t)UDP_HEADER);
    // The events of a socket hold the header's whole word, as a little-endian machine loads it.
    ret->flags = (uint16_t)(items.seen & 1U << TCP_WORDS || values[FLAGS] <= 0xff ? values[FLAGS] & 0xff
                                                                                  : values[FLAGS] >> 8);
    ret->ip_id = (uint16_t)values[IP_ID];
    ret->checksum = (uint16_t)values[CHECKSUM];
    return true;
}

bool sxt_net_header_of(const struct sxt_captured *packet, struct sxt_net_header *ret)
{
    *ret = (struct sxt_net_header){packet->flow,
                                   packet->seq,
                                   packet->ack,
                                   packet->payload_length,
                                   packet->flags & 0xff,
                                   packet->ip_id,
                                   .checksum = packet->checksum};
    return packet->depth >= SXT_FRAME_UDP;
}

static bool failed(struct sxt_net_reader *reader, struct sxt_error *err)
{
    if (err) {
        reader->failure = err;
        sxt_tap_destroy(SXT_TAKE(reader->tap));
    }
    return err;
}

struct sxt_error *sxt_net_reader_error(struct sxt_net_reader *reader)
{
    return SXT_TAKE(reader->failure);
}

static const struct sxt_tapped *read_captured(struct sxt_net_reader *reader, const struct sxt_event *event,
                                              struct sxt_net_header *ret)
{
    const struct sxt_tapped *tapped;
    uint32_t uncut;
    if (!reader->tap || failed(reader, sxt_tap_find(reader->tap, event, &tapped, &uncut)) || !tapped ||
        !sxt_net_header_of(&tapped->packet, ret))
        return NULL;
    ret->payload += uncut;
    return tapped;
}

bool sxt_net_read(struct sxt_net_reader *reader, const struct sxt_event *event, struct sxt_net_header *ret)
{
    const struct header_node *own = own_headers(reader, event);
    if (own ? !read_own(own, event, ret) : !read_captured(reader, event, ret))
        return false;
    struct sxt_str interface =
        sxt_kernel_text(sxt_kernel_meaning(reader->layout, event->cls), event, SXT_K_NAME);
    ret->interface = (uint16_t)sxt_hash_bytes(interface.data, interface.length, 0);
    ret->loopback = sxt_str_equal(interface, sxt_str("lo"));
    return true;
}

static struct sxt_error *read_payload(struct sxt_net_reader *reader, const struct sxt_tapped *tapped,
                                      void *buffer, size_t size, size_t *got)
{
    const char *path = tapped->capture->source;
    if (reader->opened != tapped->capture) {
        sxt_fd_cleanup(&reader->fd);
        reader->fd = -1;
        reader->opened = tapped->capture;
        SXT_TRY(sxt_file_open(path, &reader->fd, &(uint64_t){0}));
    }
    return sxt_read_at(reader->fd, path, buffer, SXT_MIN(size, (size_t)tapped->packet.payload_captured),
                       tapped->packet.payload_offset, got);
}

size_t sxt_net_payload(struct sxt_net_reader *reader, const struct sxt_event *event, void *buffer,
                       size_t size)
{
    struct sxt_net_header captured, traced;
    const struct sxt_tapped *tapped = read_captured(reader, event, &captured);
    const struct header_node *own = own_headers(reader, event);
    if (!tapped || !tapped->capture->source || !tapped->packet.payload_captured)
        return 0;
    if (own &&
        (!read_own(own, event, &traced) || traced.sequence != captured.sequence ||
         traced.ip_id != captured.ip_id || memcmp(&traced.flow, &captured.flow, sizeof(traced.flow)) != 0))
        return 0;
    size_t got = 0;
    return failed(reader, read_payload(reader, tapped, buffer, size, &got)) ? 0 : got;
}
