#include "ctf/index.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "ctf/interleaved.h"
#include "ctf/loss_times.h"
#include "ctf/lttng_index.h"
#include "ctf/plan.h"
#include "ctf/stray_files.h"
#include "ctf/stream_builder.h"
#include "ctf/unfinished.h"

// Little more than a head: packets are usually far apart.
enum { WINDOW_BYTES = 1024 };

struct stream_file {
    const char *path;
    uint64_t size;
    const struct sxt_stream_class *cls;
    uint64_t id; // Its stream's, or else its place among the files.
    bool shares_stream, used;
    int error; // Why it has no size; or 0.
    int32_t cpu;
    uint64_t producer;
    struct sxt_packet_facts first;
};

struct indexer {
    struct sxt_packet_source source;
    struct sxt_damage_log *log;
    struct sxt_monitor *monitor;
    SXT_ARRAY(struct stream_file) files, without_packets;
    struct sxt_recording recording;
    uint64_t producer; // Of the first packet of the stream in hand.
    bool interleaved;  // Another has had a packet in that stream.
};

static void indexer_cleanup(struct indexer *indexer)
{
    sxt_window_deinit(&indexer->source.window);
    free(indexer->files.items);
    free(indexer->without_packets.items);
}

static void aim(struct indexer *indexer, const char *path, uint64_t offset, uint64_t limit, bool quietly)
{
    struct sxt_packet_source *source = &indexer->source;
    sxt_window_use(&source->window, path);
    source->offset = offset;
    source->limit = limit;
    source->log = quietly ? NULL : indexer->log;
    source->clock = source->damaged_places = 0;
    source->last_time = SXT_NS_MIN;
}

static struct sxt_error *note_oddity(struct indexer *indexer, enum sxt_oddity kind, uint64_t offset,
                                     const char *what)
{
    struct sxt_error *err =
        sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "%s", what), indexer->source.window.path, offset);
    return sxt_oddity_note(indexer->log, indexer->source.trace, kind, err);
}

static struct sxt_error *check_identity(struct indexer *indexer, const struct sxt_head *head)
{
    const struct sxt_trace_class *trace = indexer->source.trace;
    if ((head->roles.seen & SXT_ROLE_MAGIC) && head->roles.magic != SXT_PACKET_MAGIC)
        return note_oddity(indexer, SXT_ODD_IDENTITY, head->packet.offset,
                           "the packet's magic number is not in the metadata's byte order");
    if (!trace->has_uuid || !(head->roles.seen & SXT_ROLE_UUID) ||
        memcmp(trace->uuid, head->roles.uuid, sizeof(trace->uuid)) == 0)
        return NULL;
    return note_oddity(indexer, SXT_ODD_IDENTITY, head->packet.offset,
                       "the packet's UUID is not the metadata's, so it may be of another trace");
}

static struct sxt_str start_of_file(struct indexer *indexer)
{
    struct sxt_packet_source *source = &indexer->source;
    struct sxt_view view = {0};
    sxt_error_destroy(sxt_window_view(&source->window, 0, WINDOW_BYTES, source->limit, &view));
    return (struct sxt_str){(const char *)view.data, SXT_MIN(view.length, (size_t)WINDOW_BYTES)};
}

// A converter may write to the current folder, among its input and whatever else is there.
static struct sxt_error *note_stray(struct indexer *indexer, const char *path)
{
    const char *stem = indexer->source.trace->converted_streams;
    if (stem && !sxt_is_numbered_file(path, stem))
        return NULL;
    return note_oddity(indexer, SXT_ODD_FILE, SXT_NO_OFFSET, "this file is not a stream, and is left out");
}

// Reads a file's first packet, which tells its stream.
static struct sxt_error *read_first_packet(struct indexer *indexer, bool *found)
{
    struct sxt_packet_source *source = &indexer->source;
    struct sxt_head head;
    SXT_TRY(sxt_packet_next(source, &head, found));
    if (!*found)
        return NULL;
    SXT_TRY(check_identity(indexer, &head));
    bool has_identity = (head.roles.seen & SXT_ROLE_STREAM_ID) && (head.roles.seen & SXT_ROLE_CLOCK);
    return SXT_PUSH(&indexer->files, (struct stream_file){
                                         .path = source->window.path,
                                         .size = source->limit,
                                         .cls = head.packet.cls,
                                         .id = has_identity ? head.roles.stream_id : indexer->files.count,
                                         .shares_stream = has_identity,
                                         .cpu = head.packet.cpu,
                                         .producer = sxt_producer_of(&head),
                                         .first = sxt_head_facts(&head),
                                     });
}

static struct sxt_error *probe(struct indexer *indexer, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return SXT_PUSH(&indexer->without_packets, (struct stream_file){path, .error = errno});
    aim(indexer, path, 0, (uint64_t)status.st_size, true);
    if (sxt_is_plainly_no_stream(path, start_of_file(indexer)))
        return note_stray(indexer, path);
    if (!status.st_size)
        sxt_recording_add_empty(&indexer->recording, path);
    bool found;
    SXT_TRY(read_first_packet(indexer, &found));
    if (found || !status.st_size)
        return NULL;
    return SXT_PUSH(&indexer->without_packets, (struct stream_file){path, .size = (uint64_t)status.st_size});
}

// A file without a packet is damage if it looks as if it had some, or if no other file is a stream.
static struct sxt_error *probe_again(struct indexer *indexer, const struct stream_file *file, size_t streams)
{
    enum { MOST_COMPARED = 64 };
    aim(indexer, file->path, 0, file->size, false);
    struct sxt_str start = start_of_file(indexer);
    bool was_stream = !streams || (start.length && (uint8_t)*start.data == (uint8_t)SXT_PACKET_MAGIC);
    for (size_t i = 0; i < SXT_MIN(streams, (size_t)MOST_COMPARED); i++)
        was_stream |= sxt_is_named_like_a_stream(file->path, indexer->files.items[i].path);
    // A converter's input may lie beside the trace that was made from it, under any name.
    if (indexer->source.trace->converted_streams)
        was_stream = sxt_is_numbered_file(file->path, indexer->source.trace->converted_streams);
    errno = file->error;
    if (was_stream && file->error)
        return sxt_damage_note(indexer->log,
                               (struct sxt_damage){sxt_fail_errno(file->path, "open"), indexer->source.trace,
                                                   .span = SXT_ALL_TIME});
    // This time the log is told why. If it was a read that failed, this one may not.
    bool found;
    return was_stream ? read_first_packet(indexer, &found) : note_stray(indexer, file->path);
}

static int compare_files(const void *left, const void *right)
{
    const struct stream_file *a = left, *b = right;
    const uint64_t keys[][2] = {
        {a->cls->id, b->cls->id},         {a->id, b->id},
        {a->first.begin, b->first.begin}, {a->first.sequence.value, b->first.sequence.value},
        {a->first.end, b->first.end},     {b->size, a->size}, // Of two copies, the longer comes first.
    };
    for (size_t i = 0; i < SXT_COUNT(keys); i++) {
        if (keys[i][0] != keys[i][1])
            return SXT_COMPARE(keys[i][0], keys[i][1]);
    }
    return strcmp(a->path, b->path);
}

static bool same_packet(const struct sxt_packet_facts *a, const struct sxt_packet_facts *b)
{
    return a->begin == b->begin && a->end == b->end && a->content_bits == b->content_bits &&
           a->sequence.value == b->sequence.value;
}

static bool comes_after(const struct sxt_packet_facts *packet, const struct sxt_packet_facts *last)
{
    if (packet->sequence.value > last->sequence.value)
        return packet->begin >= last->begin;
    return packet->begin >= last->end && !same_packet(packet, last);
}

static struct sxt_error *holds_packet(struct indexer *indexer, const struct sxt_stream *stream,
                                      const struct sxt_packet_facts *packet, bool *ret)
{
    *ret = false;
    for (size_t i = stream->chunks.count; i-- > 0 && !*ret;) {
        const struct sxt_chunk *chunk = &stream->chunks.items[i];
        if (chunk->begin > packet->begin)
            continue;
        aim(indexer, stream->files.items[chunk->file], chunk->offset, chunk->offset + chunk->size, true);
        for (bool found = true; found && !*ret;) {
            struct sxt_head head;
            SXT_TRY(sxt_packet_next(&indexer->source, &head, &found));
            if (found) {
                struct sxt_packet_facts held = sxt_head_facts(&head);
                *ret = same_packet(&held, packet);
            }
        }
        if (chunk->begin < packet->begin)
            break;
    }
    return NULL;
}

// Adds a packet, unless it belongs to the leading part of its file that the stream already has.
static struct sxt_error *add_packet(struct sxt_stream_builder *builder, const struct sxt_packet_facts *packet,
                                    bool *repeating)
{
    *repeating = *repeating && !comes_after(packet, &builder->last);
    return *repeating ? NULL : sxt_stream_builder_add(builder, packet);
}

static struct sxt_error *add_by_reading(struct indexer *indexer, struct sxt_stream_builder *builder,
                                        bool repeating)
{
    struct sxt_packet_source *source = &indexer->source;
    for (bool found = true; found;) {
        struct sxt_head head;
        uint64_t expected = source->offset, damage_before = source->damaged_places;
        SXT_TRY(sxt_packet_next(source, &head, &found));
        SXT_TRY(sxt_progress_add(indexer->monitor, 0));
        uint64_t damage = source->damaged_places - damage_before;
        bool skipped = found ? head.packet.offset != expected : damage > 0;
        builder->after_damage |= skipped;
        if (!found)
            break;
        indexer->interleaved |= sxt_producer_of(&head) != indexer->producer;
        struct sxt_packet_facts facts = sxt_head_facts(&head);
        if (head.cut)
            facts.seen &= ~(unsigned)SXT_ROLE_END_CLOCK;
        SXT_TRY(add_packet(builder, &facts, &repeating));
        builder->after_damage |= damage > skipped;
    }
    return NULL;
}

static struct sxt_error *add_file(struct indexer *indexer, struct sxt_stream_builder *builder,
                                  const struct stream_file *file, bool repeating)
{
    SXT_TRY(SXT_PUSH(&builder->stream->files, file->path));
    aim(indexer, file->path, 0, file->size, false);
    SXT_AUTO(sxt_lttng_index) struct sxt_lttng_index index = {0};
    SXT_TRY(sxt_lttng_index_init(&index, &indexer->source));
    for (uint64_t i = 0; i < index.count; i++) {
        struct sxt_packet_facts facts;
        SXT_TRY(sxt_lttng_index_entry(&index, i, &facts));
        SXT_TRY(add_packet(builder, &facts, &repeating));
    }
    if (index.count)
        return NULL;
    SXT_TRY(add_by_reading(indexer, builder, repeating));
    // Only the index shows that a file was cut just where a packet ends.
    if (!index.missing_bytes || indexer->source.damaged_places)
        return NULL;
    builder->after_damage = true;
    struct sxt_error *cut = sxt_fail(
        SXT_E_CORRUPT, "the file ends here, but its index lists %" PRIu64 " bytes more", index.missing_bytes);
    return sxt_damage_note(indexer->log, (struct sxt_damage){sxt_error_at_offset(cut, file->path, file->size),
                                                             indexer->source.trace, .span = SXT_EMPTY_SPAN});
}

// Makes a stream of `first` and every later file that continues it. One with the same id that overlaps it in
// time, but is no copy, comes from another producer and is left for a stream of its own.
static struct sxt_error *build_stream(struct indexer *indexer, struct stream_file *first,
                                      struct sxt_stream_list *streams)
{
    SXT_TRY(SXT_PUSH(streams, (struct sxt_stream){0}));
    struct sxt_stream *stream = &streams->items[streams->count - 1];
    *stream = (struct sxt_stream){.cls = first->cls, .id = first->id, .cpu = first->cpu};
    struct sxt_stream_builder builder;
    sxt_stream_builder_init(&builder, stream);
    // LTTng gives each stream its own files, so there a packet of another is damage.
    bool alone = sxt_stamps_never_step_back(first->cls);
    indexer->source.cls = alone ? first->cls : NULL;
    indexer->producer = first->producer;
    indexer->interleaved = false;
    SXT_TRY(add_file(indexer, &builder, first, false));

    const struct stream_file *end = indexer->files.items + indexer->files.count;
    for (struct stream_file *file = first + 1; file < end && file->cls == first->cls && file->id == first->id;
         file++) {
        if (file->used || !file->shares_stream || !first->shares_stream)
            continue;
        bool continues = !file->first.whole_clock || comes_after(&file->first, &builder.last),
             repeats = false;
        if (!continues)
            SXT_TRY(holds_packet(indexer, stream, &file->first, &repeats));
        file->used = continues || repeats;
        if (file->used)
            SXT_TRY(add_file(indexer, &builder, file, repeats));
    }
    SXT_TRY(sxt_stream_builder_finish(&builder));
    if (alone)
        sxt_recording_add_stream(&indexer->recording, &builder);
    return indexer->interleaved && !alone
               ? sxt_split_interleaved(streams, builder.after_damage, indexer->monitor)
               : NULL;
}

static int compare_streams(const void *left, const void *right)
{
    const struct sxt_stream *a = left, *b = right;
    int order = SXT_COMPARE(a->cls->id, b->cls->id);
    order = order ? order : SXT_COMPARE(a->id, b->id);
    return order ? order : SXT_COMPARE(a->index, b->index);
}

struct sxt_error *sxt_index_streams(const struct sxt_trace_class *trace, const char *const *paths,
                                    size_t count, struct sxt_damage_log *log, struct sxt_monitor *monitor,
                                    struct sxt_stream_list *streams)
{
    SXT_AUTO(indexer)
    struct indexer indexer = {
        .source.trace = trace, .log = log, .monitor = monitor, .recording.ends = SXT_EMPTY_SPAN};
    sxt_window_init(&indexer.source.window, WINDOW_BYTES, true);
    for (size_t i = 0; i < count; i++)
        SXT_TRY(probe(&indexer, paths[i]));
    for (size_t i = 0, sound = indexer.files.count; i < indexer.without_packets.count; i++)
        SXT_TRY(probe_again(&indexer, &indexer.without_packets.items[i], sound));
    SXT_SORT(&indexer.files, compare_files);

    indexer.source.check_sizes = true;
    for (size_t i = 0; i < indexer.files.count; i++) {
        if (!indexer.files.items[i].used)
            SXT_TRY(build_stream(&indexer, &indexer.files.items[i], streams));
    }
    for (size_t i = 0; i < streams->count; i++) {
        streams->items[i].index = (uint32_t)i;
        SXT_TRY(sxt_time_losses(&streams->items[i], monitor));
    }
    SXT_SORT(streams, compare_streams);
    return sxt_recording_tell(&indexer.recording, trace, log);
}
