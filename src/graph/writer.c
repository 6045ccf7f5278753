// Edges gather in a buffer. When it is full they are grouped by object, which keeps each one's in order, and
// written.
#include "graph/writer.h"

#include "base/file.h"
#include "base/spool.h"
#include "base/working_set.h"
#include "graph/format.h"

enum { BUFFERED_EDGES = 1 << 16, WRITE_BYTES = 1 << 16 };

struct object_draft {
    struct sxt_object object;
    sxt_ns written_up_to;
    uint32_t blocks, earlier;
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

    struct sxt_pager pager;
    struct sxt_working_set objects; // Those that have buffered edges are in memory.
    struct sxt_paged_index latest;
    struct sxt_string_table labels;
    struct sxt_text label; // The one being made.
    struct sxt_spool blocks, unordered;

    size_t buffered;
    struct sxt_edge edges[BUFFERED_EDGES];
    uint32_t next_buffered[BUFFERED_EDGES];
};

static bool ok(struct sxt_graph_writer *writer, struct sxt_error *err)
{
    sxt_error_keep_first(&writer->error, err);
    return !writer->error;
}

struct sxt_error *sxt_graph_writer_create(int fd, const char *path, struct sxt_graph_writer **ret)
{
    struct sxt_graph_writer *writer = *ret = SXT_TRY_ALLOC(calloc(1, sizeof(*writer)));
    writer->fd = fd;
    writer->path = path;
    writer->objects = SXT_WORKING_SET(&writer->pager, struct object_draft);
    writer->latest = SXT_PAGED_INDEX(&writer->pager);
    writer->labels = SXT_STRING_TABLE(&writer->pager);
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
    sxt_text_deinit(&writer->label);
    sxt_working_set_deinit(&writer->objects);
    sxt_paged_deinit(&writer->latest.slots);
    sxt_string_table_deinit(&writer->labels);
    sxt_pager_deinit(&writer->pager);
    sxt_spool_deinit(&writer->blocks);
    sxt_spool_deinit(&writer->unordered);
    free(writer);
}

void sxt_graph_writer_be_frugal(struct sxt_graph_writer *writer)
{
    writer->pager.frugal = true;
}

static inline struct object_draft *draft_of(const struct sxt_graph_writer *writer, uint32_t object)
{
    return SXT_PEEK(&writer->objects, struct object_draft, object);
}

static inline uint32_t find_latest(const struct sxt_graph_writer *writer, uint32_t host,
                                   enum sxt_object_type type, int64_t id, struct sxt_index_search *search)
{
    *search = (struct sxt_index_search){.hash = sxt_identity_hash(host, type, id)};
    uint32_t number;
    do
        number = sxt_index_next(&writer->latest, search);
    while (number != SXT_NONE && !sxt_has_identity(&draft_of(writer, number)->object, host, type, id));
    return number;
}

uint32_t sxt_graph_new_object(struct sxt_graph_writer *writer, uint32_t host, enum sxt_object_type type,
                              int64_t id)
{
    struct sxt_index_search search;
    uint32_t number = (uint32_t)writer->objects.count, earlier = find_latest(writer, host, type, id, &search);
    struct object_draft draft = {{host, type, id, SXT_NONE, .span = SXT_EMPTY_SPAN},
                                 SXT_NS_MIN,
                                 .earlier = earlier + 1,
                                 .first_buffered = SXT_NONE};
    if (writer->error || !ok(writer, sxt_working_set_push(&writer->objects, &draft)))
        return SXT_NONE;
    if (earlier == SXT_NONE)
        ok(writer, sxt_index_add(&writer->latest, search.hash, number));
    else
        search.slot->successor = number + 1;
    return number;
}

uint32_t sxt_graph_object_for(struct sxt_graph_writer *writer, uint32_t host, enum sxt_object_type type,
                              int64_t id)
{
    struct sxt_index_search search;
    uint32_t number = find_latest(writer, host, type, id, &search);
    return number != SXT_NONE ? number : sxt_graph_new_object(writer, host, type, id);
}

void sxt_graph_name(struct sxt_graph_writer *writer, uint32_t object, uint32_t label)
{
    if (object < writer->objects.count)
        draft_of(writer, object)->object.name = label;
}

struct sxt_object *sxt_graph_describe(struct sxt_graph_writer *writer, uint32_t object)
{
    return object < writer->objects.count ? &draft_of(writer, object)->object : NULL;
}

static uint32_t finish_label(struct sxt_graph_writer *writer)
{
    struct sxt_str bytes = {writer->label.data, writer->label.length};
    uint32_t label;
    writer->label.length = 0;
    return ok(writer, sxt_text_error(&writer->label)) &&
                   ok(writer, sxt_string_table_add(&writer->labels, bytes, &label))
               ? label
               : SXT_NONE;
}

uint32_t sxt_graph_intern_as(struct sxt_graph_writer *writer, enum sxt_resource_kind kind,
                             struct sxt_str name)
{
    sxt_text_char(&writer->label, (char)kind);
    sxt_text_append(&writer->label, name.data, strnlen(name.data, name.length));
    return finish_label(writer);
}

uint32_t sxt_graph_intern_futex(struct sxt_graph_writer *writer, struct sxt_str name, uint64_t address)
{
    sxt_text_char(&writer->label, SXT_RESOURCE_FUTEX);
    sxt_text_append(&writer->label, name.data, strnlen(name.data, name.length));
    sxt_text_char(&writer->label, '\0');
    sxt_text_append(&writer->label, &address, sizeof(address));
    return finish_label(writer);
}

uint32_t sxt_graph_intern_connection(struct sxt_graph_writer *writer, const struct sxt_flow *flow)
{
    sxt_pack_connection(&writer->label, flow);
    return finish_label(writer);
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
    struct object_draft *draft = draft_of(writer, object);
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
        while (draft_of(writer, writer->edges[i].to)->first_buffered != SXT_NONE)
            write_block(writer, writer->edges[i].to);
    }
    writer->buffered = 0;
}

static SXT_NOINLINE struct object_draft *fetch(struct sxt_graph_writer *writer, uint32_t object)
{
    if (sxt_working_set_is_full(&writer->objects)) {
        flush(writer);
        sxt_working_set_put_back(&writer->objects);
    }
    struct object_draft *draft = sxt_working_set_copy(&writer->objects, object);
    ok(writer, draft ? NULL : sxt_no_memory());
    return draft;
}

void sxt_graph_add(struct sxt_graph_writer *writer, struct sxt_edge edge)
{
    if (SXT_UNLIKELY(writer->error) || edge.to == SXT_NONE || edge.from == SXT_NONE)
        return;
    struct object_draft *draft = SXT_LIKELY(edge.to < writer->objects.first_count) ? draft_of(writer, edge.to)
                                                                                   : fetch(writer, edge.to);
    if (!draft)
        return;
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

static struct sxt_error *write_directory(struct sxt_graph_writer *writer)
{
    SXT_AUTO(sxt_paged) struct sxt_paged records = SXT_PAGED(&writer->pager, struct sxt_object_record);
    sxt_working_set_put_back(&writer->objects);
    SXT_TRY(sxt_paged_extend(&records, writer->objects.count));
    uint64_t blocks = 0;
    for (uint32_t i = 0; i < writer->objects.count; i++) {
        const struct object_draft *draft = draft_of(writer, i);
        // Member by member, so that the padding stays zero and equal graphs are equal files.
        struct sxt_object_record *record = SXT_PAGED_AT(&records, struct sxt_object_record, i);
        record->object.host = draft->object.host;
        record->object.type = draft->object.type;
        record->object.id = draft->object.id;
        record->object.name = draft->object.name;
        record->object.nice = draft->object.nice;
        record->object.makes_calls = draft->object.makes_calls;
        record->object.span = draft->object.span;
        record->first_block = blocks;
        record->blocks = draft->blocks;
        record->earlier = draft->earlier;
        blocks += draft->blocks;
    }
    struct sxt_file_place place = {writer->fd, writer->path, writer->offset};
    SXT_TRY(sxt_string_table_save(&writer->labels, &place));
    SXT_TRY(sxt_paged_save(&records, &place));
    return sxt_paged_save(&writer->latest.slots, &place);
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
    SXT_TRY(sxt_graph_writer_error(writer));
    SXT_TRY(write_directory(writer));
    add_words(&writer->out, (uint64_t[]){index, writer->offset}, 2);
    add_words(&writer->out, (uint64_t[]){hash_since(&writer->out, 0, 0)}, 1);
    sxt_text_add(&writer->out, SXT_GRAPH_MAGIC);
    write_out(writer, 0);
    return sxt_graph_writer_error(writer);
}
