// Edges gather in a buffer. When it is full they are grouped by object, which keeps each one's in order, and
// written.
#include "graph/writer.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/spool.h"
#include "graph/format.h"

enum { BUFFERED_EDGES = 1 << 16, WRITE_BYTES = 1 << 16 };

struct draft {
    struct sxt_object object;
    sxt_ns written_up_to;
    uint32_t blocks;
    uint32_t first_buffered,
        last_buffered; // A list through `next_buffered`; the first is SXT_NONE when it is empty.
};

struct listed_block {
    uint32_t object;
    struct sxt_block_entry entry;
};

struct sxt_graph_writer {
    int fd;
    const char *path;
    struct sxt_error *error;
    struct sxt_text out; // Not yet written; it starts at `offset`.
    uint64_t offset, entries_written;

    SXT_ARRAY(struct draft) objects;
    struct sxt_map latest;
    struct sxt_interner labels;
    struct sxt_spool blocks, unordered;

    size_t buffered;
    struct sxt_edge edges[BUFFERED_EDGES];
    uint32_t next_buffered[BUFFERED_EDGES];
};

static bool ok(struct sxt_graph_writer *writer, struct sxt_error *err)
{
    if (writer->error)
        sxt_error_destroy(err);
    else
        writer->error = err;
    return !writer->error;
}

struct sxt_error *sxt_graph_writer_create(int fd, const char *path, struct sxt_graph_writer **ret)
{
    struct sxt_graph_writer *writer = *ret = calloc(1, sizeof(*writer));
    if (!writer)
        return sxt_no_memory();
    writer->fd = fd;
    writer->path = path;
    writer->blocks = SXT_SPOOL(struct listed_block);
    writer->unordered = SXT_SPOOL(struct sxt_edge);
    return NULL;
}

void sxt_graph_writer_destroy(struct sxt_graph_writer *writer)
{
    if (!writer)
        return;
    sxt_error_destroy(writer->error);
    sxt_text_deinit(&writer->out);
    free(writer->objects.items);
    sxt_map_deinit(&writer->latest);
    sxt_interner_deinit(&writer->labels);
    sxt_spool_deinit(&writer->blocks);
    sxt_spool_deinit(&writer->unordered);
    free(writer);
}

uint32_t sxt_graph_new_object(struct sxt_graph_writer *writer, uint32_t host, enum sxt_object_type type,
                              int64_t id)
{
    uint32_t number = (uint32_t)writer->objects.count;
    struct draft draft = {{host, type, id, SXT_NONE, SXT_EMPTY_SPAN}, SXT_NS_MIN, .first_buffered = SXT_NONE};
    if (number == SXT_MAX_OBJECTS)
        ok(writer, sxt_fail(SXT_E_LIMIT, "the graph passes the limit of %d threads and other objects",
                            SXT_MAX_OBJECTS));
    if (writer->error || !ok(writer, SXT_PUSH(&writer->objects, draft)))
        return SXT_NONE;
    ok(writer, sxt_map_put(&writer->latest, sxt_identity_key(host, type, id), number));
    return number;
}

uint32_t sxt_graph_object_for(struct sxt_graph_writer *writer, uint32_t host, enum sxt_object_type type,
                              int64_t id)
{
    uint32_t number = sxt_map_get(&writer->latest, sxt_identity_key(host, type, id));
    return number != SXT_NONE ? number : sxt_graph_new_object(writer, host, type, id);
}

void sxt_graph_name(struct sxt_graph_writer *writer, uint32_t object, uint32_t label)
{
    if (object < writer->objects.count)
        writer->objects.items[object].object.name = label;
}

uint32_t sxt_graph_intern(struct sxt_graph_writer *writer, struct sxt_str text)
{
    enum { OVERHEAD = 32 };
    uint32_t label = SXT_NONE;
    text.length = strnlen(text.data, text.length);
    if (writer->labels.arena.size + OVERHEAD * writer->labels.strings.count > SXT_MAX_LABEL_BYTES)
        return sxt_interner_find(&writer->labels, text);
    ok(writer, sxt_intern(&writer->labels, text, &label));
    return label;
}

static void write_out(struct sxt_graph_writer *writer, size_t at_least)
{
    if (writer->out.length < at_least || !ok(writer, sxt_text_error(&writer->out)))
        return;
    ok(writer, sxt_write_all(writer->fd, writer->path, writer->out.data, writer->out.length));
    writer->offset += writer->out.length;
    writer->out.length = 0;
}

static uint8_t *put_edge(uint8_t *out, const struct sxt_edge *edge, sxt_ns previous_end)
{
    bool has_origin = edge->from != edge->to || edge->start != previous_end;
    *out++ = (uint8_t)(edge->kind | has_origin * SXT_HAS_ORIGIN | (edge->about != SXT_NONE) * SXT_HAS_ABOUT |
                       (edge->label != SXT_NONE) * SXT_HAS_LABEL);
    out = sxt_put_varint(out, (uint64_t)edge->end - (uint64_t)previous_end);
    if (has_origin)
        out = sxt_put_varint(sxt_put_varint(out, sxt_zigzag((uint64_t)edge->end - (uint64_t)edge->start)),
                             edge->from);
    if (edge->about != SXT_NONE)
        out = sxt_put_varint(out, edge->about);
    return edge->label != SXT_NONE ? sxt_put_varint(out, edge->label) : out;
}

// Writes one block from the front of the object's list.
static void write_block(struct sxt_graph_writer *writer, uint32_t object)
{
    struct draft *draft = &writer->objects.items[object];
    uint8_t block[SXT_BLOCK_EDGES * SXT_MAX_EDGE_BYTES], *out = block;
    struct listed_block listed = {object, {.after = draft->written_up_to}};
    for (size_t count = 0; count < SXT_BLOCK_EDGES && draft->first_buffered != SXT_NONE; count++) {
        const struct sxt_edge *edge = &writer->edges[draft->first_buffered];
        out = put_edge(out, edge, draft->written_up_to);
        draft->written_up_to = edge->end;
        draft->first_buffered = writer->next_buffered[draft->first_buffered];
    }
    size_t size = (size_t)(out - block);
    listed.entry.last = draft->written_up_to;
    listed.entry.place = (writer->offset + writer->out.length) << 16 | size;
    listed.entry.hash = sxt_hash_bytes(block, size, 0);
    draft->blocks++;
    sxt_text_append(&writer->out, block, size);
    ok(writer, sxt_spool_add(&writer->blocks, &listed));
    write_out(writer, WRITE_BYTES);
}

static void flush(struct sxt_graph_writer *writer)
{
    for (size_t i = 0; i < writer->buffered; i++) {
        while (writer->objects.items[writer->edges[i].to].first_buffered != SXT_NONE)
            write_block(writer, writer->edges[i].to);
    }
    writer->buffered = 0;
}

void sxt_graph_add(struct sxt_graph_writer *writer, struct sxt_edge edge)
{
    if (SXT_UNLIKELY(writer->error) || edge.to == SXT_NONE || edge.from == SXT_NONE)
        return;
    struct draft *draft = &writer->objects.items[edge.to];
    struct sxt_span *span = &draft->object.span;
    edge.end = SXT_MAX(edge.end, span->end);
    span->begin = SXT_MIN(span->begin, edge.from == edge.to ? edge.start : edge.end);
    span->end = edge.end;

    uint32_t at = (uint32_t)writer->buffered++;
    writer->edges[at] = edge;
    writer->next_buffered[at] = SXT_NONE;
    *(draft->first_buffered == SXT_NONE ? &draft->first_buffered
                                        : &writer->next_buffered[draft->last_buffered]) = at;
    draft->last_buffered = at;
    if (writer->buffered == BUFFERED_EDGES)
        flush(writer);
}

void sxt_graph_add_unordered(struct sxt_graph_writer *writer, struct sxt_edge edge)
{
    if (!writer->error)
        ok(writer, sxt_spool_add(&writer->unordered, &edge));
}

struct sxt_error *sxt_graph_writer_error(struct sxt_graph_writer *writer)
{
    struct sxt_error *err = writer->error;
    if (err)
        writer->error = sxt_no_memory(); // It stays failed, with nothing left to free.
    return err;
}

static int by_arrival(const void *left, const void *right)
{
    const struct sxt_edge *a = left, *b = right;
    int order = SXT_COMPARE(a->end, b->end);
    order = order ? order : SXT_COMPARE(a->kind, b->kind);
    order = order ? order : SXT_COMPARE(a->start, b->start);
    return order ? order : SXT_COMPARE(a->from, b->from);
}

static struct sxt_error *add_sorted(void *writer, const void *edges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sxt_graph_add(writer, ((const struct sxt_edge *)edges)[i]);
    return NULL;
}

static int by_object(const void *left, const void *right)
{
    const struct listed_block *a = left, *b = right;
    return a->object != b->object ? SXT_COMPARE(a->object, b->object)
                                  : SXT_COMPARE(a->entry.place, b->entry.place);
}

static void add_words(struct sxt_text *out, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[8];
        sxt_store_le64(bytes, words[i]);
        sxt_text_append(out, bytes, sizeof(bytes));
    }
}

// A hash of the output from `start` on.
static uint64_t hash_since(const struct sxt_text *out, size_t start, uint64_t seed)
{
    return out->failed ? 0 : sxt_hash_bytes(out->data + start, out->length - start, seed);
}

static struct sxt_error *write_entries(void *context, const void *records, size_t count)
{
    struct sxt_graph_writer *writer = context;
    for (const struct listed_block *listed = records; count--; listed++) {
        const struct sxt_block_entry *entry = &listed->entry;
        size_t start = writer->out.length;
        add_words(&writer->out,
                  (uint64_t[]){(uint64_t)entry->after, (uint64_t)entry->last, entry->place, entry->hash}, 4);
        add_words(&writer->out, (uint64_t[]){hash_since(&writer->out, start, writer->entries_written++)}, 1);
        write_out(writer, WRITE_BYTES);
    }
    return NULL;
}

static void add_number(struct sxt_text *out, uint64_t value)
{
    uint8_t bytes[SXT_MAX_VARINT];
    sxt_text_append(out, bytes, (size_t)(sxt_put_varint(bytes, value) - bytes));
}

static void add_directory(const struct sxt_graph_writer *writer, struct sxt_text *out)
{
    add_number(out, writer->labels.strings.count);
    for (size_t i = 0; i < writer->labels.strings.count; i++)
        sxt_text_append(out, writer->labels.strings.items[i].data,
                        writer->labels.strings.items[i].length + 1);
    add_number(out, writer->objects.count);
    for (size_t i = 0; i < writer->objects.count; i++) {
        const struct sxt_object *object = &writer->objects.items[i].object;
        const uint64_t numbers[] = {object->host,
                                    object->type,
                                    sxt_zigzag((uint64_t)object->id),
                                    (uint32_t)(object->name + 1),
                                    (uint64_t)object->span.begin,
                                    (uint64_t)object->span.end - (uint64_t)object->span.begin,
                                    writer->objects.items[i].blocks};
        for (size_t j = 0; j < SXT_COUNT(numbers); j++)
            add_number(out, numbers[j]);
    }
}

struct sxt_error *sxt_graph_finish(struct sxt_graph_writer *writer)
{
    SXT_TRY(sxt_spool_sort(&writer->unordered, by_arrival));
    SXT_TRY(sxt_spool_read(&writer->unordered, add_sorted, writer));
    flush(writer);
    SXT_TRY(sxt_graph_writer_error(writer));
    uint64_t index = writer->offset + writer->out.length;
    SXT_TRY(sxt_spool_sort(&writer->blocks, by_object));
    SXT_TRY(sxt_spool_read(&writer->blocks, write_entries, writer));
    write_out(writer, 0);
    size_t start = writer->out.length;
    add_directory(writer, &writer->out);
    add_words(&writer->out, (uint64_t[]){index, writer->offset, hash_since(&writer->out, start, index)}, 3);
    sxt_text_add(&writer->out, SXT_GRAPH_MAGIC);
    write_out(writer, 0);
    return sxt_graph_writer_error(writer);
}
