#include "graph/graph.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/file.h"
#include "graph/format.h"

struct sxt_graph {
    struct sxt_paged records; // First, for `number_hosts`.
    struct sxt_pager pager;
    struct sxt_string_table labels;
    struct sxt_paged_index latest;
    char *path;
    uint8_t footer[SXT_GRAPH_FOOTER_BYTES];
    uint64_t size;
    uint32_t first_host;

    // What a query may change.
    atomic_int fd;
    atomic_bool damaged;
    pthread_mutex_t lock;
    sxt_graph_rebuild_fn *rebuild; // NULL once it has been tried.
    void *context;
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
    return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "the graph in the cache is damaged"), graph->path,
                               offset);
}

static struct sxt_error *read_exactly(const struct sxt_graph *graph, int fd, void *bytes, size_t size,
                                      uint64_t offset)
{
    size_t got;
    SXT_TRY(sxt_read_at(fd, graph->path, bytes, size, offset, &got));
    return got == size ? NULL : damage(graph, offset);
}

static void number_hosts(const struct sxt_paged *paged, void *records, size_t count)
{
    for (struct sxt_object_record *record = records; count--; record++)
        record->object.host += ((const struct sxt_graph *)paged)->first_host;
}

static struct sxt_error *read_footer(const struct sxt_graph *graph, int fd, uint8_t *footer)
{
    uint64_t offset = graph->size - SXT_MIN(graph->size, (uint64_t)SXT_GRAPH_FOOTER_BYTES);
    SXT_TRY(read_exactly(graph, fd, footer, SXT_GRAPH_FOOTER_BYTES, offset));
    bool sound = memcmp(footer + 24, SXT_GRAPH_MAGIC, 8) == 0 &&
                 sxt_hash_bytes(footer, 16, 0) == sxt_load_le64(footer + 16);
    return sound ? NULL : damage(graph, offset);
}

struct sxt_error *sxt_graph_open(int fd, const char *path, uint32_t first_host, struct sxt_graph **ret)
{
    SXT_AUTO(sxt_graph) struct sxt_graph *graph = SXT_TRY_ALLOC(calloc(1, sizeof(*graph)));
    graph->path = SXT_TRY_ALLOC(strdup(path));
    graph->fd = fd;
    graph->first_host = first_host;
    graph->records = SXT_PAGED(&graph->pager, struct sxt_object_record);
    graph->records.adjust = number_hosts;
    graph->labels = SXT_STRING_TABLE(&graph->pager);
    graph->latest = SXT_PAGED_INDEX(&graph->pager);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return sxt_fail_errno(path, "read");
    graph->size = (uint64_t)status.st_size;
    SXT_TRY(read_footer(graph, fd, graph->footer));
    struct sxt_file_place place = {fd, graph->path, sxt_load_le64(graph->footer + 8)};
    SXT_TRY(sxt_string_table_load(&graph->labels, &place));
    SXT_TRY(sxt_paged_load(&graph->records, &place));
    SXT_TRY(sxt_paged_load(&graph->latest.slots, &place));
    *ret = SXT_TAKE(graph);
    return NULL;
}

void sxt_graph_destroy(struct sxt_graph *graph)
{
    if (!graph)
        return;
    free(graph->path);
    sxt_paged_deinit(&graph->records);
    sxt_string_table_deinit(&graph->labels);
    sxt_paged_deinit(&graph->latest.slots);
    sxt_pager_deinit(&graph->pager);
    free(graph);
}

void sxt_graph_mend_with(struct sxt_graph *graph, sxt_graph_rebuild_fn *rebuild, void *context)
{
    graph->rebuild = rebuild;
    graph->context = context;
}

// Takes the outcome of reading from `fd`. True, and *err is gone, if there is now a sound file to try.
static bool mend(const struct sxt_graph *shared, int fd, struct sxt_error **err)
{
    if (SXT_LIKELY(!*err) || (*err)->code != SXT_E_CORRUPT)
        return false;
    struct sxt_graph *graph = (struct sxt_graph *)shared;
    pthread_mutex_lock(&graph->lock);
    if (graph->rebuild) {
        int sound;
        uint8_t footer[SXT_GRAPH_FOOTER_BYTES];
        SXT_AUTO(sxt_error) struct sxt_error *failure = graph->rebuild(graph->context, &sound);
        if (!failure && !(failure = read_footer(graph, sound, footer)) &&
            memcmp(footer, graph->footer, sizeof(footer)) == 0)
            graph->fd = sound;
        graph->rebuild = NULL;
    }
    pthread_mutex_unlock(&graph->lock);
    if (graph->fd == fd)
        graph->damaged = true;
    else
        sxt_error_destroy(SXT_TAKE(*err));
    return !*err;
}

bool sxt_graph_is_damaged(const struct sxt_graph *graph)
{
    return graph->damaged || graph->pager.damaged;
}

uint32_t sxt_graph_object_count(const struct sxt_graph *graph)
{
    return (uint32_t)graph->records.count;
}

static const struct sxt_object_record *record_of(const struct sxt_graph *graph, uint32_t object)
{
    return SXT_PAGED_AT(&graph->records, struct sxt_object_record, object);
}

const struct sxt_object *sxt_graph_object(const struct sxt_graph *graph, uint32_t object)
{
    return object < graph->records.count ? &record_of(graph, object)->object : NULL;
}

const struct sxt_resource *sxt_graph_resource(const struct sxt_graph *graph, uint32_t label)
{
    if (label >= graph->labels.starts.count)
        return NULL;
    struct sxt_str bytes = sxt_string_table_get(&graph->labels, label);
    return bytes.length ? (const struct sxt_resource *)bytes.data : NULL;
}

const char *sxt_graph_label(const struct sxt_graph *graph, uint32_t label)
{
    return sxt_resource_name(sxt_graph_resource(graph, label));
}

void sxt_pack_connection(struct sxt_text *out, const struct sxt_flow *flow)
{
    sxt_text_char(out, SXT_RESOURCE_CONNECTION);
    sxt_text_flow(out, flow);
    sxt_text_char(out, '\0');
    sxt_text_append(out, flow, sizeof(*flow));
}

bool sxt_resource_flow(const struct sxt_resource *resource, struct sxt_flow *ret)
{
    if (!resource || resource->kind != SXT_RESOURCE_CONNECTION)
        return false;
    memcpy(ret, resource->name + strlen(resource->name) + 1, sizeof(*ret));
    return true;
}

uint64_t sxt_resource_futex(const struct sxt_resource *resource)
{
    uint64_t address = 0;
    if (sxt_resource_is(resource, SXT_RESOURCE_FUTEX))
        memcpy(&address, resource->name + strlen(resource->name) + 1, sizeof(address));
    return address;
}

uint32_t sxt_graph_find(const struct sxt_graph *graph, uint32_t host, enum sxt_object_type type, int64_t id,
                        sxt_ns time)
{
    struct sxt_index_search search = {.hash = sxt_identity_hash(host - graph->first_host, type, id)};
    uint32_t found;
    do
        found = sxt_index_next(&graph->latest, &search);
    while (found != SXT_NONE && !sxt_has_identity(&record_of(graph, found)->object, host, type, id));
    while (found != SXT_NONE && record_of(graph, found)->earlier &&
           record_of(graph, found)->object.span.begin > time)
        found = record_of(graph, found)->earlier - 1;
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
    int entries_fd;
    uint8_t entries[ENTRIES_PER_READ * SXT_ENTRY_BYTES];
    struct block *kept[KEPT_BLOCKS]; // By object, modulo their number. Each is made on first use.
};

struct sxt_error *sxt_edge_reader_create(const struct sxt_graph *graph, struct sxt_edge_reader **ret)
{
    *ret = SXT_TRY_ALLOC(calloc(1, sizeof(**ret)));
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
static struct sxt_error *read_entry_from(struct sxt_edge_reader *reader, int fd, uint32_t object,
                                         uint32_t number, struct sxt_block_entry *ret)
{
    const struct sxt_graph *graph = reader->graph;
    uint64_t serial = record_of(graph, object)->first_block + number,
             offset = sxt_load_le64(graph->footer) + serial * SXT_ENTRY_BYTES;
    if (serial - reader->first_entry >= reader->entry_count) {
        uint32_t before = SXT_MIN(number, (uint32_t)ENTRIES_PER_READ / 2);
        uint32_t count =
            SXT_MIN(record_of(graph, object)->blocks - (number - before), (uint32_t)ENTRIES_PER_READ);
        reader->entry_count = 0;
        SXT_TRY(read_exactly(graph, fd, reader->entries, (size_t)count * SXT_ENTRY_BYTES,
                             offset - (uint64_t)before * SXT_ENTRY_BYTES));
        reader->first_entry = serial - before;
        reader->entry_count = count;
    }
    const uint8_t *bytes = reader->entries + (serial - reader->first_entry) * SXT_ENTRY_BYTES;
    *ret = (struct sxt_block_entry){(sxt_ns)sxt_load_le64(bytes), (sxt_ns)sxt_load_le64(bytes + 8),
                                    sxt_load_le64(bytes + 16), sxt_load_le64(bytes + 24)};
    return sxt_hash_bytes(bytes, 32, serial) == sxt_load_le64(bytes + 32) ? NULL : damage(graph, offset);
}

static struct sxt_error *read_entry(struct sxt_edge_reader *reader, uint32_t object, uint32_t number,
                                    struct sxt_block_entry *ret)
{
    *ret = (struct sxt_block_entry){0};
    for (;; reader->entry_count = 0) {
        int fd = reader->entry_count ? reader->entries_fd : reader->graph->fd;
        reader->entries_fd = fd;
        struct sxt_error *err = read_entry_from(reader, fd, object, number, ret);
        if (!mend(reader->graph, fd, &err))
            return err;
    }
}

static struct sxt_error *read_block(const struct sxt_graph *graph, const struct sxt_block_entry *entry,
                                    uint8_t *bytes, size_t size)
{
    for (;;) {
        int fd = graph->fd;
        struct sxt_error *err = read_exactly(graph, fd, bytes, size, entry->place >> 16);
        if (!err && (!size || sxt_hash_bytes(bytes, size, 0) != entry->hash))
            err = damage(graph, entry->place >> 16);
        if (!mend(graph, fd, &err))
            return err;
    }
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
    size_t size = SXT_MIN((size_t)(block->entry.place & 0xffff), sizeof(bytes));
    SXT_TRY(read_block(graph, &block->entry, bytes, size));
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

struct sxt_error *sxt_graph_verify(const struct sxt_graph *graph)
{
    SXT_AUTO(sxt_edge_reader) struct sxt_edge_reader *reader = NULL;
    struct block block;
    SXT_TRY(sxt_edge_reader_create(graph, &reader));
    for (uint32_t object = 0; object < graph->records.count; object++) {
        for (uint32_t number = 0; number < record_of(graph, object)->blocks; number++)
            SXT_TRY(load(reader, object, number, &block));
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
    uint32_t low = 0, high = record_of(graph, object)->blocks - 1;
    struct sxt_span times = record_of(graph, object)->object.span;
    bool at_hand = near->count && near->object == object;
    if (at_hand && near->entry.last < time) {
        low = SXT_MIN(near->number + 1, high);
        times.begin = near->entry.last;
    }
    for (unsigned probes = 0; low < high; probes++) {
        uint32_t probe = probes < GUESSES ? interpolate(low, high, times, time) : low + (high - low) / 2;
        if (!probes && at_hand && near->number > low)
            probe = near->number - 1;
        struct sxt_block_entry entry = {0};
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
    if (graph->pager.damaged) // Then `object` itself may be wrong.
        return damage(graph, SXT_NO_OFFSET);
    if (object >= graph->records.count || !record_of(graph, object)->blocks ||
        time > record_of(graph, object)->object.span.end)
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
    if (object >= reader->graph->records.count || !record_of(reader->graph, object)->blocks)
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
        if (block->number + 1 == record_of(reader->graph, block->object)->blocks)
            return NULL;
        SXT_TRY(load(reader, block->object, block->number + 1, block));
        reader->at = 0;
    }
    reader->current = block;
    *ret = &block->edges[reader->at];
    return NULL;
}
