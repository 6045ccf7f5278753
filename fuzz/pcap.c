// pcap and pcapng files. Every payload must lie in the file, and the trace must give back each packet as it
// was decoded.
#include "base/file.h"
#include "base/hash.h"
#include "import/pcap/events.h"
#include "import/pcap/file.h"
#include "support/harness.h"
#include "support/temp_trace.h"
#include "trace/event_source.h"

const char fuzz_words[] =
    "\xd4\xc3\xb2\xa1 \xa1\xb2\x3c\x4d \x34\xcd\xb2\xa1 \x0a\x0d\x0d\x0a \x1a\x2b\x3c\x4d \x86\xdd "
    "\x88\xa8 \x14\x01 \x71 \x65 \x6c \x2c \x33 \x3c \xff\xff\xff\xff";

struct decoded_file {
    size_t size;
    SXT_ARRAY(struct sxt_captured) packets;
};

static struct sxt_error *keep_packet(void *context, uint64_t time, uint32_t link,
                                     const struct sxt_captured *packet)
{
    (void)time;
    (void)link;
    struct decoded_file *file = context;
    if (packet->depth >= SXT_FRAME_UDP && packet->payload_captured &&
        (packet->payload_captured > packet->payload_length ||
         packet->payload_offset + packet->payload_captured > file->size))
        fuzz_fail("the payload of frame %" PRIu64 " is out of bounds", packet->frame);
    return SXT_PUSH(&file->packets, *packet);
}

static struct sxt_error *skip_drops(void *context, uint64_t count, uint64_t since, uint64_t until)
{
    (void)context, (void)count, (void)since, (void)until;
    return NULL;
}

static struct sxt_error *skip_progress(void *context, uint64_t bytes)
{
    (void)context, (void)bytes;
    return NULL;
}

static void compare_packets(const struct sxt_set *set, const struct decoded_file *file)
{
    SXT_AUTO(sxt_event_source) struct sxt_event_source source = {0};
    const struct sxt_packet_fields *fields;
    assert_ok(sxt_event_source_init(&source, set, set->traces, SXT_ALL_TIME, NULL, NULL));
    assert_ok(sxt_packet_fields_create(&source.arena, set->traces->cls, &fields));
    size_t count = 0;
    for (const struct sxt_event *event;; count++) {
        struct sxt_captured read;
        assert_ok(sxt_event_source_next(&source, &event, NULL));
        if (!event)
            break;
        if (!sxt_read_packet_event(fields, event, &read))
            fuzz_fail("an event is no packet");
        size_t at = SXT_PARTITION_POINT(i, file->packets.count, file->packets.items[i].frame < read.frame);
        const struct sxt_captured *decoded = at < file->packets.count ? &file->packets.items[at] : NULL;
        if (!decoded || decoded->depth != read.depth || decoded->length != read.length ||
            decoded->seq != read.seq ||
            (read.depth && memcmp(&decoded->flow, &read.flow, sizeof(read.flow)) != 0))
            fuzz_fail("frame %" PRIu64 " reads back changed", read.frame);
    }
    if (count != file->packets.count && !sxt_damage_count(set->damage))
        fuzz_fail("%zu packets were decoded, but %zu read", file->packets.count, count);
}

static void convert_and_compare(const char *path, const struct decoded_file *file)
{
    SXT_AUTO(temp_trace) struct temp_trace *cache = temp_trace_create();
    setenv("SEXTANT_CACHE", cache->path, 1);
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    if (!fuzz_refused(sxt_set_open(&path, 1, &(struct sxt_open_options){.jobs = 1}, &set)))
        compare_packets(set, file);
    else if (file->packets.count)
        fuzz_fail("a capture with packets was refused");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!sxt_is_capture_head((struct sxt_str){(const char *)data, size}))
        return 0;
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    temp_trace_write(fuzz_folder(), "capture", data, size);
    sxt_text_printf(&name, "%s/capture", fuzz_folder()->path);
    const char *path = sxt_text_string(&name);

    struct decoded_file file = {.size = size};
    SXT_AUTO(sxt_fd) int fd = -1;
    assert_ok(sxt_file_open(path, &fd, &(uint64_t){0}));
    fuzz_refused(sxt_read_capture(
        fd, path, size, &(struct sxt_capture_visitor){&file, keep_packet, skip_drops, skip_progress}));
    if (sxt_hash_bytes(data, size, 0) % 32 == 0) // It costs far more than decoding.
        convert_and_compare(path, &file);
    free(file.packets.items);
    return 0;
}

// clang-format off
#define ETHERNET "\2\0\0\0\0\1\2\0\0\0\0\2"
#define IPV4_TCP "\x45\0\0\x2c\0\7\0\0\x40\6\0\0\xc0\0\2\1\xc0\0\2\2" "\x9c\x40\0\x50\0\0\0\1\0\0\0\2\x50\x18\1\0\0\0\0\0" "data"
#define ADDRESS "\x20\1\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\1"
#define IPV6_UDP "\x60\0\0\0\0\x14\0\x40" ADDRESS ADDRESS "\x11\0\1\4\0\0\0\0" "\0\x35\0\x35\0\x0c\0\0" "data"
#define FRAME(link, bytes) {link, {bytes, sizeof(bytes) - 1}}
// clang-format on

static void add_words(struct sxt_text *out, bool big_endian, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < 4 * count; i++)
        sxt_text_repeat(out, (char)(words[i / 4] >> 8 * (big_endian ? 3 - i % 4 : i % 4)), 1);
}

#define WORDS(out, ...)                                                                                      \
    add_words(out, big, (const uint32_t[]){__VA_ARGS__}, SXT_COUNT(((const uint32_t[]){__VA_ARGS__})))
#define HALVES(first, second) (big ? (first) << 16 | (second) : (second) << 16 | (first))

void fuzz_make_seeds(void)
{
    static const struct {
        uint32_t link;
        struct sxt_str bytes;
    } frames[] = {
        FRAME(1, ETHERNET "\x08\0" IPV4_TCP),
        FRAME(1, ETHERNET "\x81\0\0\5\x86\xdd" IPV6_UDP),
        FRAME(113, "\0\4" ETHERNET "\x08\0" IPV4_TCP),
        FRAME(276, "\x86\xdd\0\0\0\0\0\2" ETHERNET IPV6_UDP),
        FRAME(0, "\2\0\0\0" IPV4_TCP),
        FRAME(101, IPV6_UDP),
    };
    for (size_t i = 0; i < 2 * SXT_COUNT(frames); i++) {
        SXT_AUTO(sxt_text) struct sxt_text old = {0}, blocks = {0};
        bool big = i % 2;
        struct sxt_str frame = frames[i / 2].bytes;
        uint32_t link = frames[i / 2].link, size = (uint32_t)frame.length, room = (size + 3) & ~3U;
        WORDS(&old, big ? 0xa1b2c3d4 : 0xa1b23c4d, HALVES(2U, 4U), 0, 0, 65535, link);
        WORDS(&blocks, 0x0a0d0d0a, 28, 0x1a2b3c4d, HALVES(1U, 0U), ~0U, ~0U, 28);
        WORDS(&blocks, 1, 40, HALVES(link, 0U), 0, HALVES(9U, 1U), 0x09090909, HALVES(14U, 8U), 0, 0, 40);
        for (uint32_t packet = 0; packet < 3; packet++) {
            WORDS(&old, 1700000000, packet ^ 1, size, size);
            sxt_text_append(&old, frame.data, size);
            WORDS(&blocks, 6, room + 40, 0, 400000000, packet ^ 1, size, size);
            sxt_text_append(&blocks, frame.data, size);
            sxt_text_repeat(&blocks, 0, room - size);
            WORDS(&blocks, HALVES(2U, 4U), packet, room + 40);
        }
        WORDS(&blocks, 5, 36, 0, 400000000, 9, HALVES(5U, 8U), big ? 0 : 7, big ? 7 : 0, 36);
        fuzz_seed(old.data, old.length);
        fuzz_seed(blocks.data, blocks.length);
    }
}
