#include "graph/graph.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/file.h"
#include "graph/format.h"

struct record {
    struct sxt_object object;
    uint64_t first_block;
    uint32_t blocks;
    uint32_t earlier; // The object that had this identity before, or SXT_NONE.
};

struct sxt_graph {
    int fd;
    char *path;
    uint64_t index_offset;
    atomic_bool *damaged; // Apart, so that queries can set it.
    uint8_t *directory;
    const char **labels;
    struct record *objects;
    uint32_t first_host, label_count, object_count;
    struct sxt_map latest;
};

const char *sxt_edge_kind_name(enum sxt_edge_kind kind)
{
    static const char *const names[SXT_EDGE_KIND_COUNT] = {
        "unknown",    "running",      "preempted",      "interrupted",
        "timer",      "disk",         "input",          "blocked",
        "wake",       "fork",         "send",           "packet",
        "to_network", "from_network", "never_received", "never_seen_sent",
        "message"};
    return names[kind];
}

static struct sxt_error *damage(const struct sxt_graph *graph, uint64_t offset)
{
    *graph->damaged = true;
    return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "the graph in the cache is damaged"), graph->path,
                               offset);
}

static struct sxt_error *read_exactly(const struct sxt_graph *graph, void *bytes, size_t size,
                                      uint64_t offset)
{
    size_t got;
    SXT_TRY(sxt_read_at(graph->fd, graph->path, bytes, size, offset, &got));
    return got == size ? NULL : damage(graph, offset);
}

static struct sxt_error *read_labels(struct sxt_graph *graph, struct sxt_scan *scan)
{
    uint64_t count = sxt_scan_varint(scan);
    graph->label_count = (uint32_t)SXT_MIN(count, (uint64_t)sxt_scan_left(scan));
    if (!(graph->labels = calloc((size_t)graph->label_count + 1, sizeof(*graph->labels))))
        return sxt_no_memory();
    for (uint32_t i = 0; i < graph->label_count; i++) {
        graph->labels[i] = (const char *)scan->at;
        sxt_scan_part(scan, strnlen(graph->labels[i], sxt_scan_left(scan)) + 1);
    }
    return NULL;
}

static struct sxt_error *read_objects(struct sxt_graph *graph, struct sxt_scan *scan)
{
    uint64_t count = sxt_scan_varint(scan), blocks = 0;
    graph->object_count = (uint32_t)SXT_MIN(count, (uint64_t)sxt_scan_left(scan));
    if (!(graph->objects = calloc((size_t)graph->object_count + 1, sizeof(*graph->objects))))
        return sxt_no_memory();
    for (uint32_t i = 0; i < graph->object_count; i++) {
        struct record *record = &graph->objects[i];
        struct sxt_object *object = &record->object;
        object->host = graph->first_host + (uint32_t)sxt_scan_varint(scan);
        object->type = (enum sxt_object_type)sxt_scan_varint(scan);
        object->id = (int64_t)sxt_unzigzag(sxt_scan_varint(scan));
        object->name = (uint32_t)sxt_scan_varint(scan) - 1;
        object->span.begin = (sxt_ns)sxt_scan_varint(scan);
        object->span.end = (sxt_ns)((uint64_t)object->span.begin + sxt_scan_varint(scan));
        record->first_block = blocks;
        record->blocks = (uint32_t)sxt_scan_varint(scan);
        blocks += record->blocks;
        uint64_t key = sxt_identity_key(object->host, object->type, object->id);
        record->earlier = sxt_map_get(&graph->latest, key);
        SXT_TRY(sxt_map_put(&graph->latest, key, i));
    }
    return NULL;
}

static struct sxt_error *read_directory(struct sxt_graph *graph, uint64_t file_size)
{
    uint8_t footer[SXT_GRAPH_FOOTER_BYTES];
    uint64_t end = file_size - SXT_MIN(file_size, sizeof(footer));
    SXT_TRY(read_exactly(graph, footer, sizeof(footer), end));
    uint64_t start = sxt_load_le64(footer + 8);
    if (memcmp(footer + 24, SXT_GRAPH_MAGIC, 8) != 0 || start > end)
        return damage(graph, end);
    graph->index_offset = sxt_load_le64(footer);
    if (!(graph->directory = malloc(end - start + 1)))
        return sxt_no_memory();
    SXT_TRY(read_exactly(graph, graph->directory, end - start, start));
    if (sxt_hash_bytes(graph->directory, end - start, graph->index_offset) != sxt_load_le64(footer + 16))
        return damage(graph, start);
    struct sxt_scan scan = sxt_scan_of(graph->directory, end - start);
    SXT_TRY(read_labels(graph, &scan));
    SXT_TRY(read_objects(graph, &scan));
    return scan.bad ? damage(graph, start) : NULL;
}

struct sxt_error *sxt_graph_open(int fd, const char *path, uint32_t first_host, struct sxt_graph **ret)
{
    SXT_AUTO(sxt_graph) struct sxt_graph *graph = calloc(1, sizeof(*graph));
    if (!graph || !(graph->path = strdup(path)) || !(graph->damaged = calloc(1, sizeof(*graph->damaged))))
        return sxt_no_memory();
    graph->fd = fd;
    graph->first_host = first_host;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return sxt_fail_errno(path, "read");
    SXT_TRY(read_directory(graph, (uint64_t)status.st_size));
    *ret = SXT_TAKE(graph);
    return NULL;
}

void sxt_graph_destroy(struct sxt_graph *graph)
{
    if (!graph)
        return;
    free(graph->path);
    free(graph->damaged);
    free(graph->directory);
    free(graph->labels);
    free(graph->objects);
    sxt_map_deinit(&graph->latest);
    free(graph);
}

bool sxt_graph_is_damaged(const struct sxt_graph *graph)
{
    return *graph->damaged;
}

uint32_t sxt_graph_object_count(const struct sxt_graph *graph)
{
    return graph->object_count;
}

const struct sxt_object *sxt_graph_object(const struct sxt_graph *graph, uint32_t object)
{
    return object < graph->object_count ? &graph->objects[object].object : NULL;
}

const char *sxt_graph_label(const struct sxt_graph *graph, uint32_t label)
{
    return label < graph->label_count ? graph->labels[label] : NULL;
}

uint32_t sxt_graph_find(const struct sxt_graph *graph, uint32_t host, enum sxt_object_type type, int64_t id,
                        sxt_ns time)
{
    uint32_t found = sxt_map_get(&graph->latest, sxt_identity_key(host, type, id));
    if (found == SXT_NONE || graph->objects[found].object.id != id)
        return SXT_NONE;
    while (graph->objects[found].earlier != SXT_NONE && graph->objects[found].object.span.begin > time)
        found = graph->objects[found].earlier;
    return found;
}

enum { KEPT_BLOCKS = 64, GUESSES = 4, ENTRIES_PER_READ = 64 };

struct block {
    uint32_t object, number, count; // It is no block while the count is 0.
    struct sxt_block_entry entry;
    struct sxt_edge edges[SXT_BLOCK_EDGES];
};

struct sxt_edge_reader {
    const struct sxt_graph *graph;
    struct block *current; // NULL after the last edge.
    uint32_t at;
    uint64_t first_entry, entry_count; // Those of the index that were read last.
    uint8_t entries[ENTRIES_PER_READ * SXT_ENTRY_BYTES];
    struct block *kept[KEPT_BLOCKS]; // By object, modulo their number. Each is made on first use.
};

struct sxt_error *sxt_edge_reader_create(const struct sxt_graph *graph, struct sxt_edge_reader **ret)
{
    if (!(*ret = calloc(1, sizeof(**ret))))
        return sxt_no_memory();
    (*ret)->graph = graph;
    return NULL;
}

void sxt_edge_reader_destroy(struct sxt_edge_reader *reader)
{
    for (size_t i = 0; reader && i < KEPT_BLOCKS; i++)
        free(reader->kept[i]);
    free(reader);
}

static struct sxt_error *block_for(struct sxt_edge_reader *reader, uint32_t object, struct block **ret)
{
    struct block **place = &reader->kept[object % KEPT_BLOCKS];
    *ret = *place = *place ? *place : calloc(1, sizeof(**place));
    return *ret ? NULL : sxt_no_memory();
}

// The entries around it are read too, since the next probe, or the next block, is most likely among them.
static struct sxt_error *read_entry(struct sxt_edge_reader *reader, uint32_t object, uint32_t number,
                                    struct sxt_block_entry *ret)
{
    const struct sxt_graph *graph = reader->graph;
    uint64_t serial = graph->objects[object].first_block + number,
             offset = graph->index_offset + serial * SXT_ENTRY_BYTES;
    if (serial - reader->first_entry >= reader->entry_count) {
        uint32_t before = SXT_MIN(number, (uint32_t)ENTRIES_PER_READ / 2);
        uint32_t count =
            SXT_MIN(graph->objects[object].blocks - (number - before), (uint32_t)ENTRIES_PER_READ);
        reader->entry_count = 0;
        SXT_TRY(read_exactly(graph, reader->entries, (size_t)count * SXT_ENTRY_BYTES,
                             offset - (uint64_t)before * SXT_ENTRY_BYTES));
        reader->first_entry = serial - before;
        reader->entry_count = count;
    }
    const uint8_t *bytes = reader->entries + (serial - reader->first_entry) * SXT_ENTRY_BYTES;
    *ret = (struct sxt_block_entry){(sxt_ns)sxt_load_le64(bytes), (sxt_ns)sxt_load_le64(bytes + 8),
                                    sxt_load_le64(bytes + 16), sxt_load_le64(bytes + 24)};
    return sxt_hash_bytes(bytes, 32, serial) == sxt_load_le64(bytes + 32) ? NULL : damage(graph, offset);
}

static struct sxt_edge scan_edge(struct sxt_scan *scan, uint32_t object, sxt_ns previous_end)
{
    uint8_t tag = *scan->at++;
    struct sxt_edge edge = {previous_end, 0, object, object, SXT_NONE, SXT_NONE, tag & SXT_KIND_MASK};
    edge.end = (sxt_ns)((uint64_t)previous_end + sxt_scan_varint(scan));
    if (tag & SXT_HAS_ORIGIN) {
        edge.start = (sxt_ns)((uint64_t)edge.end - sxt_unzigzag(sxt_scan_varint(scan)));
        edge.from = (uint32_t)sxt_scan_varint(scan);
    }
    if (tag & SXT_HAS_ABOUT)
        edge.about = (uint32_t)sxt_scan_varint(scan);
    if (tag & SXT_HAS_LABEL)
        edge.label = (uint32_t)sxt_scan_varint(scan);
    return edge;
}

static struct sxt_error *load(struct sxt_edge_reader *reader, uint32_t object, uint32_t number,
                              struct block *block)
{
    const struct sxt_graph *graph = reader->graph;
    uint8_t bytes[SXT_BLOCK_EDGES * SXT_MAX_EDGE_BYTES];
    block->count = 0;
    SXT_TRY(read_entry(reader, object, number, &block->entry));
    uint64_t offset = block->entry.place >> 16;
    size_t size = SXT_MIN((size_t)(block->entry.place & 0xffff), sizeof(bytes));
    SXT_TRY(read_exactly(graph, bytes, size, offset));
    if (!size || sxt_hash_bytes(bytes, size, 0) != block->entry.hash)
        return damage(graph, offset);
    block->object = object;
    block->number = number;
    struct sxt_scan scan = sxt_scan_of(bytes, size);
    for (sxt_ns end = block->entry.after; sxt_scan_left(&scan) && block->count < SXT_BLOCK_EDGES;
         block->count++) {
        block->edges[block->count] = scan_edge(&scan, object, end);
        end = block->edges[block->count].end;
    }
    return NULL;
}

// Where `time` would fall among the blocks from `low` to just before `high`, if they all lasted as long.
static uint32_t interpolate(uint32_t low, uint32_t high, struct sxt_span times, sxt_ns time)
{
    if (time <= times.begin || time >= times.end)
        return time <= times.begin ? low : high - 1;
    sxt_i128 offset = ((sxt_i128)time - times.begin) * (high - low + 1) / ((sxt_i128)times.end - times.begin);
    return SXT_MIN(low + (uint32_t)offset, high - 1);
}

// The first block that ends at `time` or later. Paths step backwards, so the one before that at hand is tried
// first. A probe may be a read, so a few guesses come before halving.
static struct sxt_error *find_block(struct sxt_edge_reader *reader, uint32_t object, sxt_ns time,
                                    const struct block *near, uint32_t *ret)
{
    const struct sxt_graph *graph = reader->graph;
    uint32_t low = 0, high = graph->objects[object].blocks - 1;
    struct sxt_span times = graph->objects[object].object.span;
    bool at_hand = near->count && near->object == object;
    if (at_hand && near->entry.last < time) {
        low = SXT_MIN(near->number + 1, high);
        times.begin = near->entry.last;
    }
    for (unsigned probes = 0; low < high; probes++) {
        uint32_t probe = probes < GUESSES ? interpolate(low, high, times, time) : low + (high - low) / 2;
        if (!probes && at_hand && near->number > low)
            probe = near->number - 1;
        struct sxt_block_entry entry;
        SXT_TRY(read_entry(reader, object, probe, &entry));
        if (entry.last < time) {
            low = probe + 1;
            times.begin = entry.last;
        } else if (entry.after < time) {
            low = high = probe;
        } else {
            high = probe;
            times.end = entry.last;
        }
    }
    *ret = low;
    return NULL;
}

struct sxt_error *sxt_edge_seek(struct sxt_edge_reader *reader, uint32_t object, sxt_ns time,
                                const struct sxt_edge **ret)
{
    const struct sxt_graph *graph = reader->graph;
    struct block *block;
    *ret = NULL;
    reader->current = NULL;
    if (object >= graph->object_count || !graph->objects[object].blocks ||
        time > graph->objects[object].object.span.end)
        return NULL;
    SXT_TRY(block_for(reader, object, &block));
    if (!block->count || block->object != object || time <= block->entry.after || time > block->entry.last) {
        uint32_t number;
        SXT_TRY(find_block(reader, object, time, block, &number));
        SXT_TRY(load(reader, object, number, block));
    }
    reader->current = block;
    for (reader->at = 0; reader->at + 1 < block->count && block->edges[reader->at].end < time;)
        reader->at++;
    *ret = &block->edges[reader->at];
    return NULL;
}

struct sxt_error *sxt_edge_estimate(struct sxt_edge_reader *reader, uint32_t object, struct sxt_span span,
                                    uint64_t *ret)
{
    struct block *block;
    uint32_t first, last;
    *ret = 0;
    reader->current = NULL;
    if (object >= reader->graph->object_count || !reader->graph->objects[object].blocks)
        return NULL;
    SXT_TRY(block_for(reader, object, &block));
    SXT_TRY(find_block(reader, object, span.begin, block, &first));
    SXT_TRY(find_block(reader, object, span.end, block, &last));
    if (last <= first + 1)
        return NULL;
    // Blocks are cut short for an object that is seldom active, so one of them tells how full they are.
    SXT_TRY(load(reader, object, first + (last - first) / 2, block));
    *ret = (uint64_t)(last - first - 1) * block->count;
    return NULL;
}

struct sxt_error *sxt_edge_next(struct sxt_edge_reader *reader, const struct sxt_edge **ret)
{
    struct block *block = SXT_TAKE(reader->current);
    *ret = NULL;
    if (!block)
        return NULL;
    if (++reader->at == block->count) {
        if (block->number + 1 == reader->graph->objects[block->object].blocks)
            return NULL;
        SXT_TRY(load(reader, block->object, block->number + 1, block));
        reader->at = 0;
    }
    reader->current = block;
    *ret = &block->edges[reader->at];
    return NULL;
}
