// All numbers are big-endian. The header is four of 32 bits: magic, major, minor, the size of an entry.
// An entry is of 64 bits: offset (bytes), packet size (bits), content size (bits), begin, end, discarded
// events, stream class id; and from version 1.1 the stream id and the sequence number.
#include "ctf/lttng_index.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

#define INDEX_MAGIC UINT32_C(0xc1f1dcc1)

enum { HEADER_BYTES = 16, OLD_ENTRY_BYTES = 56, ENTRY_BYTES = 72, WINDOW_BYTES = 1 << 16 };

// An entry that its neighbours do not bear out is checked against its packet, and so are this many others.
enum { SAMPLES = 256 };

struct sxt_error *sxt_lttng_index_entry(struct sxt_lttng_index *index, uint64_t number,
                                        struct sxt_packet_facts *ret)
{
    struct sxt_view view;
    SXT_TRY(sxt_window_view(&index->window, HEADER_BYTES + number * index->entry_size, index->entry_size,
                            HEADER_BYTES + index->count * index->entry_size, &view));
    if (view.length < index->entry_size)
        return sxt_fail(SXT_E_IO, "the index shrank while it was being read");
    *ret = index->model;
    ret->falls_back = false;
    ret->offset = sxt_load_be64(view.data);
    ret->size = sxt_load_be64(view.data + 8) / 8;
    ret->content_bits = sxt_load_be64(view.data + 16);
    ret->begin = sxt_load_be64(view.data + 24);
    ret->end = sxt_load_be64(view.data + 32);
    ret->discarded.value = sxt_load_be64(view.data + 40) & ret->discarded.mask;
    if (index->entry_size >= ENTRY_BYTES)
        ret->sequence.value = sxt_load_be64(view.data + 64) & ret->sequence.mask;
    return NULL;
}

static struct sxt_error *compare_with_packet(struct sxt_packet_source *source,
                                             const struct sxt_packet_facts *entry, bool *matches)
{
    struct sxt_head head;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_packet_peek(source, entry->offset, &head);
    *matches = false;
    if (err) // That a packet cannot be read at all says nothing of the index.
        return err->code == SXT_E_IO || err->code == SXT_E_NO_MEMORY ? SXT_TAKE(err) : NULL;
    struct sxt_packet_facts real = sxt_head_facts(&head);
    *matches = real.size == entry->size && real.content_bits == entry->content_bits &&
               real.begin == entry->begin && head.roles.end_clock.value == entry->end &&
               real.discarded.value == entry->discarded.value && real.sequence.value == entry->sequence.value;
    return NULL;
}

// Then each bears the other out: they state the same time, and no loss between them.
static bool follows_on(const struct sxt_packet_facts *entry, const struct sxt_packet_facts *before)
{
    return entry->begin == before->end && entry->discarded.value == before->discarded.value &&
           entry->sequence.value == ((before->sequence.value + 1) & entry->sequence.mask);
}

// A packet that was never closed is shown properly only by the packets themselves.
static struct sxt_error *check_entries(struct sxt_lttng_index *index, struct sxt_packet_source *source,
                                       bool *usable)
{
    uint64_t offset = 0, stride = (index->count + SAMPLES - 1) / SAMPLES;
    struct sxt_packet_facts entry = {0};
    bool closed = true, looked = true;
    for (uint64_t i = 0; i < index->count; i++) {
        struct sxt_packet_facts before = entry;
        SXT_TRY(sxt_lttng_index_entry(index, i, &entry));
        if (entry.offset != offset || !entry.size || entry.size > UINT64_MAX - offset ||
            (offset >= source->limit && entry.begin < before.begin))
            return NULL;
        bool follows = follows_on(&entry, &before), matches = true;
        if (offset < source->limit && !follows && !looked)
            SXT_TRY(compare_with_packet(source, &before, &matches));
        looked = !follows || i % stride == 0 || i + 1 == index->count ||
                 offset + entry.size == source->limit || entry.end < entry.begin;
        if (offset < source->limit && looked && matches)
            SXT_TRY(compare_with_packet(source, &entry, &matches));
        if (!matches || (offset < source->limit && entry.size > source->limit - offset))
            return NULL;
        offset += entry.size;
        closed &= entry.end >= entry.begin;
    }
    index->missing_bytes = offset - SXT_MIN(offset, source->limit);
    *usable = closed && offset == source->limit;
    return NULL;
}

static struct sxt_error *check(struct sxt_lttng_index *index, struct sxt_packet_source *source, uint64_t size,
                               bool *usable)
{
    struct sxt_view view;
    sxt_window_use(&index->window, index->path);
    SXT_TRY(sxt_window_view(&index->window, 0, HEADER_BYTES, size, &view));
    if (view.length < HEADER_BYTES || sxt_load_be32(view.data) != INDEX_MAGIC)
        return NULL;
    index->entry_size = sxt_load_be32(view.data + 12);
    // The first version says less than packets with a sequence number do.
    if (sxt_load_be32(view.data + 4) != 1 || index->entry_size > WINDOW_BYTES ||
        index->entry_size < (index->model.seen & SXT_ROLE_SEQUENCE ? ENTRY_BYTES : OLD_ENTRY_BYTES))
        return NULL;
    index->count = (size - HEADER_BYTES) / index->entry_size;
    return check_entries(index, source, usable);
}

char *sxt_lttng_index_path(const char *stream)
{
    const char *name = sxt_file_name(stream);
    char *path;
    return asprintf(&path, "%.*sindex/%s.idx", (int)(name - stream), stream, name) < 0 ? NULL : path;
}

struct sxt_error *sxt_lttng_index_init(struct sxt_lttng_index *index, struct sxt_packet_source *source)
{
    *index = (struct sxt_lttng_index){0};
    sxt_window_init(&index->window, WINDOW_BYTES, true);
    index->path = SXT_TRY_ALLOC(sxt_lttng_index_path(source->window.path));
    struct stat status;
    if (stat(index->path, &status) != 0)
        return NULL;
    struct sxt_head head;
    SXT_AUTO(sxt_error) struct sxt_error *unsound = sxt_packet_peek(source, 0, &head);
    if (unsound || !head.roles.whole_clock || head.roles.end_clock.mask != UINT64_MAX)
        return NULL;
    index->model = sxt_head_facts(&head);
    bool usable = false;
    SXT_AUTO(sxt_error) struct sxt_error *err = check(index, source, (uint64_t)status.st_size, &usable);
    index->count = usable ? index->count : 0;
    return err && err->code == SXT_E_NO_MEMORY ? SXT_TAKE(err) : NULL;
}

void sxt_lttng_index_deinit(struct sxt_lttng_index *index)
{
    if (!index->path)
        return;
    sxt_window_deinit(&index->window);
    free(index->path);
}
