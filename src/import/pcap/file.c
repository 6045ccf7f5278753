// The formats are those of the IETF drafts draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng.
#include "import/pcap/file.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/file.h"
#include "base/ns.h"

#define MICROSECOND_MAGIC 0xa1b2c3d4
#define NANOSECOND_MAGIC 0xa1b23c4d
#define PATCHED_MAGIC 0xa1b2cd34 // Some Linux tools add eight bytes to each record's header.
#define SECTION_BLOCK 0x0a0d0d0a
#define BYTE_ORDER_MAGIC 0x1a2b3c4d

enum { INTERFACE_BLOCK = 1, OLD_PACKET_BLOCK, SIMPLE_PACKET_BLOCK, STATISTICS_BLOCK = 5, PACKET_BLOCK };
enum { IF_TSRESOL = 9, IF_TSOFFSET = 14, EPB_FLAGS = 2, EPB_DROPCOUNT = 4, ISB_IFDROP = 5, ISB_OSDROP = 7 };
enum { WINDOW_BYTES = 1 << 18, USUAL_SNAPLEN = 1 << 18, MOST_INTERFACES = 1 << 16 };

struct capture_interface {
    uint32_t link, snaplen;
    uint8_t resolution; // 10^-n seconds, or with the top bit 2^-n.
    int64_t offset_seconds;
    uint64_t dropped;             // So far.
    uint64_t last_packet, report; // When the latest of each came, or for `report` the first packet; or 0.
};

struct capture_file {
    int fd;
    const char *path;
    uint64_t size;
    const struct sxt_capture_visitor *visitor;
    uint8_t *window;
    uint64_t window_start;
    size_t filled;
    bool big_endian;
    uint64_t record; // Where the one in hand starts.
    uint64_t frames, time;
    SXT_ARRAY(struct capture_interface) interfaces; // Of this section.
};

static void capture_file_cleanup(struct capture_file *file)
{
    free(file->window);
    free(file->interfaces.items);
}

static bool is_pcap_magic(uint32_t magic)
{
    return magic == MICROSECOND_MAGIC || magic == NANOSECOND_MAGIC || magic == PATCHED_MAGIC;
}

bool sxt_is_capture_head(struct sxt_str head)
{
    if (head.length >= 12 && sxt_load_le32(head.data) == SECTION_BLOCK)
        return sxt_load_le32(head.data + 8) == BYTE_ORDER_MAGIC ||
               sxt_load_be32(head.data + 8) == BYTE_ORDER_MAGIC;
    return head.length >= 4 &&
           (is_pcap_magic(sxt_load_le32(head.data)) || is_pcap_magic(sxt_load_be32(head.data)));
}

static uint16_t load16(const struct capture_file *file, const uint8_t *at)
{
    return file->big_endian ? sxt_load_be16(at) : sxt_load_le16(at);
}

static uint32_t load32(const struct capture_file *file, const uint8_t *at)
{
    return file->big_endian ? sxt_load_be32(at) : sxt_load_le32(at);
}

static uint64_t load64(const struct capture_file *file, const uint8_t *at)
{
    return file->big_endian ? sxt_load_be64(at) : sxt_load_le64(at);
}

SXT_ERROR_MAKER static struct sxt_error *damaged(const struct capture_file *file, const char *what)
{
    return sxt_error_at_offset(
        sxt_fail(SXT_E_CORRUPT, "%s; %" PRIu64 " bytes were skipped", what, file->size - file->record),
        file->path, file->record);
}

static struct sxt_error *cut_short(const struct capture_file *file)
{
    return damaged(file, "the capture ends in the middle of a record");
}

// *ret is good until the next call.
static struct sxt_error *peek(struct capture_file *file, uint64_t offset, size_t size, const uint8_t **ret)
{
    if (SXT_UNLIKELY(offset < file->window_start || offset + size > file->window_start + file->filled)) {
        SXT_TRY(
            file->visitor->progress(file->visitor->context, offset - SXT_MIN(offset, file->window_start)));
        file->window_start = offset;
        *ret = file->window;
        SXT_TRY(sxt_read_at(file->fd, file->path, file->window, WINDOW_BYTES, offset, &file->filled));
        if (file->filled < size || offset + size > file->size)
            return cut_short(file);
    }
    *ret = file->window + (offset - file->window_start);
    return NULL;
}

static struct sxt_error *give_packet(struct capture_file *file, uint32_t link, struct sxt_captured *packet)
{
    size_t size = SXT_MIN(packet->payload_captured, (uint32_t)SXT_FRAME_HEAD_BYTES);
    const uint8_t *head;
    SXT_TRY(peek(file, packet->payload_offset, size, &head));
    packet->frame = ++file->frames;
    sxt_decode_frame(link, head, size, packet);
    return file->visitor->packet(file->visitor->context, file->time, link, packet);
}

static struct sxt_error *read_pcap(struct capture_file *file)
{
    enum { FILE_HEADER = 24, RECORD_HEADER = 16 };
    const uint8_t *at;
    SXT_TRY(peek(file, 0, FILE_HEADER, &at));
    file->big_endian = is_pcap_magic(sxt_load_be32(at));
    uint32_t magic = load32(file, at), link = load32(file, at + 20) & 0xffff;
    uint32_t largest = SXT_MAX(load32(file, at + 16), (uint32_t)USUAL_SNAPLEN);
    uint64_t unit = magic == NANOSECOND_MAGIC ? 1 : 1000;
    size_t header = RECORD_HEADER + (magic == PATCHED_MAGIC ? 8 : 0);
    for (file->record = FILE_HEADER; file->record < file->size;) {
        SXT_TRY(peek(file, file->record, header, &at));
        uint64_t fraction = load32(file, at + 4) * unit;
        struct sxt_captured packet = {.payload_offset = file->record + header,
                                      .payload_captured = load32(file, at + 8),
                                      .length = load32(file, at + 12)};
        file->time = load32(file, at) * (uint64_t)SXT_SECOND + fraction;
        if (packet.payload_captured > largest || fraction > (uint64_t)SXT_SECOND ||
            !(file->time | packet.length))
            return damaged(file, "a packet's header makes no sense");
        uint64_t next = packet.payload_offset + packet.payload_captured;
        if (next > file->size)
            return cut_short(file);
        SXT_TRY(give_packet(file, link, &packet));
        file->record = next;
    }
    return NULL;
}

// The numbers among a block's options, by their codes. Those that it lacks are 0.
struct block_options {
    uint64_t values[IF_TSOFFSET + 1];
    unsigned present;
};

static struct sxt_error *read_options(struct capture_file *file, uint64_t offset, uint64_t end,
                                      struct block_options *ret)
{
    *ret = (struct block_options){0};
    for (const uint8_t *at; offset + 4 <= end;) {
        SXT_TRY(peek(file, offset, 4, &at));
        unsigned code = load16(file, at), size = load16(file, at + 2);
        if (!code)
            break;
        if (offset + 4 + size > end)
            return damaged(file, "an option is longer than its block");
        if (code < SXT_COUNT(ret->values) && (size == 1 || size == 4 || size == 8)) {
            SXT_TRY(peek(file, offset + 4, size, &at));
            ret->values[code] = size == 1 ? *at : size == 4 ? load32(file, at) : load64(file, at);
            ret->present |= 1U << code;
        }
        offset += 4 + sxt_align_up(size, 4);
    }
    return NULL;
}

// A block's body lies between its two lengths.
struct block_body {
    uint64_t start, end;
};

static struct sxt_error *peek_body(struct capture_file *file, struct block_body body, size_t size,
                                   const uint8_t **ret)
{
    if (body.start + size > body.end)
        return damaged(file, "a block is too short for its type");
    return peek(file, body.start, size, ret);
}

static struct sxt_error *read_interface(struct capture_file *file, struct block_body body)
{
    const uint8_t *at;
    SXT_TRY(peek_body(file, body, 8, &at));
    struct capture_interface interface = {.link = load16(file, at), .snaplen = load32(file, at + 4)};
    struct block_options options;
    SXT_TRY(read_options(file, body.start + 8, body.end, &options));
    interface.resolution = options.present >> IF_TSRESOL & 1 ? (uint8_t)options.values[IF_TSRESOL] : 6;
    interface.offset_seconds = (int64_t)options.values[IF_TSOFFSET];
    if (file->interfaces.count == MOST_INTERFACES)
        return damaged(file, "a section has more than 65,536 interfaces");
    return SXT_PUSH(&file->interfaces, interface);
}

static struct sxt_error *find_interface(struct capture_file *file, uint32_t number,
                                        struct capture_interface **ret)
{
    if (number >= file->interfaces.count)
        return damaged(file, "a block names an interface that was not described");
    *ret = &file->interfaces.items[number];
    return NULL;
}

// `at` has the high half of the stamp, and then the low one.
static struct sxt_error *read_time(struct capture_file *file, const struct capture_interface *interface,
                                   const uint8_t *at, uint64_t *ret)
{
    sxt_i128 time = (uint64_t)load32(file, at) << 32 | load32(file, at + 4);
    unsigned exponent = interface->resolution & 0x7f;
    if (interface->resolution & 0x80) {
        time = time * SXT_SECOND >> exponent;
    } else {
        for (; exponent < 9; exponent++)
            time *= 10;
        for (; exponent > 9; exponent--)
            time /= 10;
    }
    time += (sxt_i128)interface->offset_seconds * SXT_SECOND;
    if (time < 0 || time >= SXT_NS_MAX)
        return damaged(file, "a time lies outside the years 1970 to 2262");
    *ret = (uint64_t)time;
    return NULL;
}

static struct sxt_error *give_drops(struct capture_file *file, struct capture_interface *interface,
                                    uint64_t count, uint64_t since, uint64_t until)
{
    // All ones stands for "not known".
    if (!count || count >= UINT32_MAX)
        return NULL;
    interface->dropped += count;
    return file->visitor->drops(file->visitor->context, count, since ? SXT_MIN(since, until) : until, until);
}

static struct sxt_error *read_packet(struct capture_file *file, struct block_body body, bool old)
{
    enum { FIXED = 20 };
    const uint8_t *at;
    SXT_TRY(peek_body(file, body, FIXED, &at));
    struct sxt_captured packet = {.interface = old ? load16(file, at) : load32(file, at),
                                  .payload_offset = body.start + FIXED,
                                  .payload_captured = load32(file, at + 12),
                                  .length = load32(file, at + 16)};
    uint64_t old_drops = old && load16(file, at + 2) != UINT16_MAX ? load16(file, at + 2) : 0;
    struct capture_interface *interface = NULL;
    SXT_TRY(find_interface(file, packet.interface, &interface));
    SXT_TRY(read_time(file, interface, at + 4, &file->time));
    if (packet.payload_offset + packet.payload_captured > body.end)
        return damaged(file, "a packet is longer than its block");
    struct block_options options;
    SXT_TRY(read_options(file, packet.payload_offset + sxt_align_up(packet.payload_captured, 4), body.end,
                         &options));
    packet.direction = (uint8_t)((options.values[EPB_FLAGS] & 3) % 3);
    SXT_TRY(give_drops(file, interface, old ? old_drops : options.values[EPB_DROPCOUNT],
                       interface->last_packet, file->time));
    interface->last_packet = file->time;
    interface->report = interface->report ? interface->report : file->time;
    return give_packet(file, interface->link, &packet);
}

// It has no time, so it gets that of the packet before it.
static struct sxt_error *read_simple_packet(struct capture_file *file, struct block_body body)
{
    const uint8_t *at;
    SXT_TRY(peek_body(file, body, 4, &at));
    struct sxt_captured packet = {.payload_offset = body.start + 4, .length = load32(file, at)};
    struct capture_interface *interface = NULL;
    SXT_TRY(find_interface(file, 0, &interface));
    uint32_t kept = interface->snaplen ? SXT_MIN(interface->snaplen, packet.length) : packet.length;
    packet.payload_captured = SXT_MIN(kept, (uint32_t)(body.end - packet.payload_offset));
    return give_packet(file, interface->link, &packet);
}

// Its counts run from the start of the capture.
static struct sxt_error *read_statistics(struct capture_file *file, struct block_body body)
{
    const uint8_t *at;
    SXT_TRY(peek_body(file, body, 12, &at));
    struct capture_interface *interface = NULL;
    SXT_TRY(find_interface(file, load32(file, at), &interface));
    struct block_options options;
    SXT_TRY(read_options(file, body.start + 12, body.end, &options));
    uint64_t dropped = 0;
    for (int code = ISB_IFDROP; code <= ISB_OSDROP; code += ISB_OSDROP - ISB_IFDROP)
        dropped += options.values[code] < UINT32_MAX ? options.values[code] : 0;
    // Writers disagree on the unit of this block's own time, so the packets around it say when.
    SXT_TRY(give_drops(file, interface, dropped - SXT_MIN(dropped, interface->dropped), interface->report,
                       file->time));
    interface->report = file->time;
    return NULL;
}

static struct sxt_error *read_section(struct capture_file *file, struct block_body body)
{
    const uint8_t *at;
    SXT_TRY(peek_body(file, body, 16, &at));
    if (load32(file, at) != BYTE_ORDER_MAGIC || load16(file, at + 4) != 1)
        return damaged(file, "a section is not of pcapng version 1");
    file->interfaces.count = 0;
    return NULL;
}

static struct sxt_error *read_pcapng(struct capture_file *file)
{
    enum { EMPTY_BLOCK = 12 };
    for (const uint8_t *at; file->record < file->size;) {
        SXT_TRY(peek(file, file->record, EMPTY_BLOCK, &at));
        if (sxt_load_le32(at) == SECTION_BLOCK)
            file->big_endian = sxt_load_be32(at + 8) == BYTE_ORDER_MAGIC;
        uint32_t type = load32(file, at), size = load32(file, at + 4);
        if (size < EMPTY_BLOCK || size % 4)
            return damaged(file, "a block's length makes no sense");
        struct block_body body = {file->record + 8, file->record + size - 4};
        SXT_TRY(peek(file, body.end, 4, &at));
        if (load32(file, at) != size)
            return damaged(file, "a block's two lengths differ");
        if (type == PACKET_BLOCK || type == OLD_PACKET_BLOCK)
            SXT_TRY(read_packet(file, body, type == OLD_PACKET_BLOCK));
        else if (type == SIMPLE_PACKET_BLOCK)
            SXT_TRY(read_simple_packet(file, body));
        else if (type == INTERFACE_BLOCK)
            SXT_TRY(read_interface(file, body));
        else if (type == STATISTICS_BLOCK)
            SXT_TRY(read_statistics(file, body));
        else if (type == SECTION_BLOCK)
            SXT_TRY(read_section(file, body));
        file->record += size;
    }
    return NULL;
}

struct sxt_error *sxt_read_capture(int fd, const char *path, uint64_t size,
                                   const struct sxt_capture_visitor *visitor)
{
    SXT_AUTO(capture_file)
    struct capture_file file = {.fd = fd, .path = path, .size = size, .visitor = visitor};
    file.window = SXT_TRY_ALLOC(malloc(WINDOW_BYTES));
    const uint8_t *magic;
    SXT_TRY(peek(&file, 0, 4, &magic));
    return sxt_load_le32(magic) == SECTION_BLOCK ? read_pcapng(&file) : read_pcap(&file);
}
