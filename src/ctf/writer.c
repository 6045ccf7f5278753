#include "ctf/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "ctf/ctf2/emit.h"
#include "ctf/packet.h"
#include "ctf/tsdl/emit.h"

#define ROLE(name, bits, role) SXT_CTF_INTEGER(name, SXT_FIELD_UNSIGNED, bits, .base = 10, .roles = (role))

enum { PACKET_HEADER_BYTES = 32, FRAMING_BYTES = PACKET_HEADER_BYTES + 6 * 8 };
enum { PACKET_TIMES = 2, USUAL_PACKET = 64 << 10, LARGEST_HELD_PACKET = 32 << 20 };
enum { INDEX_HEADER_BYTES = 16, INDEX_ENTRY_BYTES = 72 };

static const struct sxt_field_class packet_header[] = {
    ROLE("magic", 32, SXT_ROLE_MAGIC),
    {.name = "uuid", .kind = SXT_FIELD_BLOB, .length = 16, .alignment = 8, .roles = SXT_ROLE_UUID},
    ROLE("stream_id", 32, SXT_ROLE_STREAM_CLASS_ID),
    ROLE("stream_instance_id", 64, SXT_ROLE_STREAM_ID),
};

static const struct sxt_field_class packet_context[] = {
    ROLE("timestamp_begin", 64, SXT_ROLE_CLOCK),     ROLE("timestamp_end", 64, SXT_ROLE_END_CLOCK),
    ROLE("content_size", 64, SXT_ROLE_CONTENT_BITS), ROLE("packet_size", 64, SXT_ROLE_PACKET_BITS),
    ROLE("packet_seq_num", 64, SXT_ROLE_SEQUENCE),   ROLE("events_discarded", 64, SXT_ROLE_DISCARDED),
};

// Adds to a structure or variant. Its children move, so none may have a slot yet.
static struct sxt_error *add_members(struct sxt_builder *builder, struct sxt_field_class *parent,
                                     const struct sxt_field_class *members, size_t count)
{
    struct sxt_field_class *all;
    size_t old = parent->child_count;
    SXT_TRY(sxt_builder_fields(builder, old + count, 2, &all));
    for (size_t i = 0; i < old + count; i++)
        all[i] = i < old ? parent->children[i] : members[i - old];
    parent->children = all;
    parent->child_count = (uint32_t)(old + count);
    return NULL;
}

struct sxt_error *sxt_ctf_declare_struct(struct sxt_builder *builder, const struct sxt_field_class *members,
                                         size_t count, struct sxt_field_class **ret)
{
    SXT_TRY(sxt_builder_fields(builder, 1, 1, ret));
    **ret = (struct sxt_field_class){.kind = SXT_FIELD_STRUCT, .alignment = 8};
    return add_members(builder, *ret, members, count);
}

// LTTng's "large" header: 16 bits of id and 32 of time, or a mark and then both in full.
static struct sxt_error *declare_event_header(struct sxt_builder *builder, struct sxt_stream_draft *stream)
{
    static const struct sxt_range usual = {0, SXT_CTF_EXTENDED_ID - 1},
                                  mark = {SXT_CTF_EXTENDED_ID, SXT_CTF_EXTENDED_ID};
    static const struct sxt_mapping labels[] = {{"compact", {&usual, 1}}, {"extended", {&mark, 1}}};
    static const struct sxt_field_class
        header[] = {SXT_CTF_INTEGER("id", SXT_FIELD_UNSIGNED, 16, .base = 10,
                                    .roles = SXT_ROLE_EVENT_CLASS_ID, .mappings = labels, .mapping_count = 2),
                    {.name = "v", .kind = SXT_FIELD_VARIANT, .alignment = 1}},
        forms[] = {{.name = "compact", .kind = SXT_FIELD_STRUCT, .alignment = 8, .chosen_by = {&usual, 1}},
                   {.name = "extended", .kind = SXT_FIELD_STRUCT, .alignment = 8, .chosen_by = {&mark, 1}}},
        compact[] = {ROLE("timestamp", 32, SXT_ROLE_CLOCK)},
        extended[] = {ROLE("id", 32, SXT_ROLE_EVENT_CLASS_ID), ROLE("timestamp", 64, SXT_ROLE_CLOCK)};
    SXT_TRY(sxt_ctf_declare_struct(builder, header, SXT_COUNT(header), &stream->cls.event_header));
    struct sxt_field_class *id = stream->cls.event_header->children, *variant = id + 1;
    SXT_TRY(sxt_builder_slot(builder, (struct sxt_owner){.stream = stream}, SXT_EVENT_HEADER, id));
    variant->source = id->slot;
    SXT_TRY(add_members(builder, variant, forms, SXT_COUNT(forms)));
    SXT_TRY(add_members(builder, &variant->children[0], compact, SXT_COUNT(compact)));
    return add_members(builder, &variant->children[1], extended, SXT_COUNT(extended));
}

struct sxt_error *sxt_ctf_declare_framing(struct sxt_builder *builder, struct sxt_stream_draft *stream,
                                          const struct sxt_field_class *extras, size_t count)
{
    struct sxt_trace_class *trace = builder->trace;
    trace->major = 1;
    trace->minor = 8;
    trace->has_uuid = true;
    if (!trace->packet_header)
        SXT_TRY(
            sxt_ctf_declare_struct(builder, packet_header, SXT_COUNT(packet_header), &trace->packet_header));
    struct sxt_field_class **context = &stream->cls.packet_context;
    SXT_TRY(sxt_ctf_declare_struct(builder, packet_context, SXT_COUNT(packet_context), context));
    SXT_TRY(add_members(builder, *context, extras, count));
    return declare_event_header(builder, stream);
}

struct sxt_error *sxt_ctf_declare_trace(struct sxt_builder *builder, const uint8_t uuid[16],
                                        const struct sxt_field_class *extras, size_t count)
{
    struct sxt_stream_draft *stream;
    SXT_TRY(sxt_builder_init(builder));
    memcpy(builder->trace->uuid, uuid, sizeof(builder->trace->uuid));
    SXT_TRY(sxt_builder_add_stream(builder, 0, &stream));
    struct sxt_clock_class *clock = SXT_TRY_NEW(&builder->trace->arena, struct sxt_clock_class);
    char *uid = SXT_TRY_NEW_ARRAY(&builder->trace->arena, char, SXT_UUID_TEXT_SIZE);
    // The last six bytes say nothing of a UUID's version or variant.
    uint8_t clock_uuid[16];
    for (size_t i = 0; i < sizeof(clock_uuid); i++)
        clock_uuid[i] = i < 10 ? uuid[i] : (uint8_t)~uuid[i];
    sxt_uuid_text(clock_uuid, uid);
    *clock = (struct sxt_clock_class){.name = "monotonic", .uid = uid, .frequency = SXT_SECOND};
    stream->cls.clock = clock;
    return sxt_ctf_declare_framing(builder, stream, extras, count);
}

struct sxt_error *sxt_ctf_declare_event(struct sxt_builder *builder, uint32_t id, const char *name,
                                        const struct sxt_field_class *fields, size_t count)
{
    struct sxt_event_class *event;
    SXT_TRY(sxt_builder_add_event(builder, &builder->streams.items[builder->streams.count - 1], id, &event));
    event->name = SXT_TRY_ALLOC(sxt_arena_string(&builder->trace->arena, name));
    return sxt_ctf_declare_struct(builder, fields, count, &event->payload);
}

void sxt_ctf_drop_times(struct sxt_stream_class *stream)
{
    stream->packet_context->children += PACKET_TIMES;
    stream->packet_context->child_count -= PACKET_TIMES;
    stream->event_header->children[0] = (struct sxt_field_class)ROLE("id", 32, SXT_ROLE_EVENT_CLASS_ID);
    stream->event_header->child_count = 1;
}

size_t sxt_ctf_extras_offset(bool untimed)
{
    return FRAMING_BYTES - (untimed ? 8 * PACKET_TIMES : 0);
}

// Leaves a file as it was when it had `size` bytes; with none, it did not exist.
static void take_back(const char *path, uint64_t size)
{
    if (!size || truncate(path, (off_t)size) != 0)
        unlink(path);
}

// Adds all of the bytes to a file of `size` bytes, or none.
static struct sxt_error *append(const char *path, mode_t withheld, uint64_t size, const void *bytes,
                                size_t length)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | (size ? 0 : O_CREAT | O_EXCL),
                  0666 & ~withheld);
    if (fd < 0)
        return sxt_fail_errno(path, size ? "open" : "create");
    struct sxt_error *err = sxt_write_all(fd, path, bytes, length);
    if (close(fd) != 0 && !err)
        err = sxt_fail_errno(path, "write");
    if (err)
        take_back(path, size);
    return err;
}

struct sxt_error *sxt_ctf_write_metadata(const char *folder, mode_t withheld,
                                         const struct sxt_trace_class *trace)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0}, path = {0};
    SXT_TRY(trace->major == 2 ? sxt_ctf2_emit(trace, &text) : sxt_tsdl_emit(trace, &text));
    sxt_text_printf(&path, "%s/metadata", folder);
    const char *name = SXT_TRY_STRING(&path);
    return append(name, withheld, 0, text.data, text.length);
}

struct sxt_error *sxt_ctf_stream_init(struct sxt_ctf_stream *stream,
                                      const struct sxt_ctf_stream_options *options)
{
    size_t framing = sxt_ctf_extras_offset(options->untimed), head = framing + options->extras.length;
    *stream = (struct sxt_ctf_stream){.head_bytes = head, .class_id = options->cls->id, .id = options->id};
    stream->untimed = options->untimed;
    stream->withheld = options->withheld;
    stream->capacity = SXT_MAX(options->packet_bytes ? options->packet_bytes : USUAL_PACKET, head);
    stream->packet = malloc(stream->capacity);
    if (asprintf(&stream->path, "%s/%s", options->folder, options->name) < 0)
        stream->path = NULL;
    if (asprintf(&stream->index_path, "%s/index/%s.idx", options->folder, options->name) < 0)
        stream->index_path = NULL;
    if (!stream->packet || !stream->path || !stream->index_path) {
        sxt_ctf_stream_deinit(stream);
        return sxt_no_memory();
    }
    sxt_store_le32(stream->packet, SXT_PACKET_MAGIC);
    memcpy(stream->packet + 4, options->cls->trace->uuid, 16);
    sxt_store_le32(stream->packet + 20, (uint32_t)stream->class_id);
    sxt_store_le64(stream->packet + 24, stream->id);
    if (options->extras.length)
        memcpy(stream->packet + framing, options->extras.data, options->extras.length);
    // With no room yet, the first event comes to sxt_ctf_make_room, which notes its time.
    stream->at = stream->limit = stream->packet + head;
    return NULL;
}

void sxt_ctf_stream_deinit(struct sxt_ctf_stream *stream)
{
    free(stream->packet);
    free(stream->path);
    free(stream->index_path);
    *stream = (struct sxt_ctf_stream){0};
}

static struct sxt_error *index_packet(const struct sxt_ctf_stream *stream, uint64_t bits)
{
    // The magic number, version 1.1, and the size of an entry.
    uint8_t bytes[INDEX_HEADER_BYTES + INDEX_ENTRY_BYTES] = {
        0xc1, 0xf1, 0xdc, 0xc1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, INDEX_ENTRY_BYTES};
    const uint64_t entry[] = {stream->size,     bits,          bits - stream->spare_bits,
                              stream->begin,    stream->clock, stream->discarded,
                              stream->class_id, stream->id,    stream->sequence};
    for (size_t i = 0; i < SXT_COUNT(entry); i++)
        sxt_store_be64(bytes + INDEX_HEADER_BYTES + 8 * i, entry[i]);
    if (stream->packets)
        return append(stream->index_path, stream->withheld,
                      INDEX_HEADER_BYTES + stream->packets * INDEX_ENTRY_BYTES, bytes + INDEX_HEADER_BYTES,
                      INDEX_ENTRY_BYTES);
    SXT_AUTO_FREE char *folder = SXT_TRY_ALLOC(strdup(stream->index_path));
    *strrchr(folder, '/') = '\0';
    SXT_TRY(sxt_make_folders(folder, stream->withheld));
    return append(stream->index_path, stream->withheld, 0, bytes, sizeof(bytes));
}

static struct sxt_error *write_packet(struct sxt_ctf_stream *stream)
{
    size_t size = (size_t)(stream->at - stream->packet);
    const uint64_t context[] = {stream->begin, stream->clock,    8 * size - stream->spare_bits,
                                8 * size,      stream->sequence, stream->discarded};
    for (size_t first = stream->untimed ? PACKET_TIMES : 0, i = first; i < SXT_COUNT(context); i++)
        sxt_store_le64(stream->packet + PACKET_HEADER_BYTES + 8 * (i - first), context[i]);
    stream->at = stream->packet + stream->head_bytes;
    struct sxt_error *err = append(stream->path, stream->withheld, stream->size, stream->packet, size);
    if (!err && !stream->untimed && (err = index_packet(stream, 8 * size)))
        take_back(stream->path, stream->size);
    if (err) {
        stream->failed = true;
        stream->limit = stream->at;
        return err;
    }
    stream->spare_bits = stream->head_spare_bits;
    stream->size += size;
    stream->packets++;
    stream->sequence++;
    stream->begin = stream->clock;
    return NULL;
}

static struct sxt_error *start(struct sxt_ctf_stream *stream, uint64_t time)
{
    if (stream->failed)
        return sxt_fail(SXT_E_IO, "an earlier write to %s failed", stream->path);
    if (!stream->started)
        stream->begin = stream->clock = time;
    stream->started = true;
    return NULL;
}

static bool has_events(const struct sxt_ctf_stream *stream)
{
    return stream->at > stream->packet + stream->head_bytes;
}

// Makes room for `bytes` after the first `used`, which are then all that the packet in hand holds.
static struct sxt_error *reserve(struct sxt_ctf_stream *stream, size_t used, size_t bytes)
{
    if (used + bytes > stream->capacity) {
        size_t capacity = stream->held ? 2 * used + bytes : used + bytes;
        uint8_t *larger = SXT_TRY_ALLOC(realloc(stream->packet, capacity));
        stream->packet = larger;
        stream->capacity = capacity;
    }
    stream->at = stream->limit = stream->packet + used;
    return NULL;
}

struct sxt_error *sxt_ctf_make_room(struct sxt_ctf_stream *stream, uint64_t time, size_t bytes)
{
    SXT_TRY(start(stream, time));
    if (has_events(stream) && !(stream->held && stream->at - stream->packet < LARGEST_HELD_PACKET))
        SXT_TRY(write_packet(stream));
    SXT_TRY(reserve(stream, (size_t)(stream->at - stream->packet), bytes));
    stream->limit = stream->packet + stream->capacity;
    return NULL;
}

struct sxt_error *sxt_ctf_set_extras(struct sxt_ctf_stream *stream, const uint8_t *bytes, uint64_t bits)
{
    size_t offset = sxt_ctf_extras_offset(stream->untimed), size = (size_t)(bits + 7) / 8;
    if (offset + size == stream->head_bytes && (!size || memcmp(stream->packet + offset, bytes, size) == 0))
        return NULL;
    if (has_events(stream))
        SXT_TRY(write_packet(stream));
    SXT_TRY(reserve(stream, offset + size, 0));
    stream->head_bytes = offset + size;
    stream->spare_bits = stream->head_spare_bits = (uint8_t)(8 * size - bits);
    if (size)
        memcpy(stream->packet + offset, bytes, size);
    return NULL;
}

struct sxt_error *sxt_ctf_cut(struct sxt_ctf_stream *stream, uint64_t time)
{
    SXT_TRY(start(stream, time));
    stream->clock = SXT_MAX(stream->clock, time);
    return has_events(stream) || !stream->packets || stream->clock > stream->begin ? write_packet(stream)
                                                                                   : NULL;
}

// Readers count from the packet before, so there must be one.
static struct sxt_error *cut_before_loss(struct sxt_ctf_stream *stream, uint64_t until)
{
    SXT_TRY(sxt_ctf_cut(stream, stream->started ? stream->clock : until));
    stream->clock = SXT_MAX(stream->clock, until);
    return NULL;
}

struct sxt_error *sxt_ctf_lose_events(struct sxt_ctf_stream *stream, uint64_t count, uint64_t until)
{
    SXT_TRY(cut_before_loss(stream, until));
    stream->discarded += count;
    return write_packet(stream);
}

struct sxt_error *sxt_ctf_lose_packets(struct sxt_ctf_stream *stream, uint64_t count, uint64_t until)
{
    SXT_TRY(cut_before_loss(stream, until));
    stream->sequence += count;
    stream->begin = stream->clock;
    return write_packet(stream);
}
