#include "history/directory.h"

#include "base/file.h"

// More than any writer makes, given its own limits.
enum { MAX_DIRECTORY = 256 << 20 };

// Cuts a run of bytes into blocks. The first failure sticks.
struct cutter {
    struct sxt_store *store;
    struct sxt_error *error;
    size_t size;
    uint8_t block[SXT_DIRECTORY_BLOCK];
};

static void cut(struct cutter *cutter)
{
    sxt_block_ref ref;
    if (!cutter->error)
        cutter->error = sxt_store_put(cutter->store, cutter->block, cutter->size, &ref);
    cutter->size = 0;
}

static void put_bytes(struct cutter *cutter, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (cutter->size == SXT_DIRECTORY_BLOCK)
            cut(cutter);
        size_t part = SXT_MIN(size - done, SXT_DIRECTORY_BLOCK - cutter->size);
        memcpy(cutter->block + cutter->size, (const uint8_t *)bytes + done, part);
        cutter->size += part;
        done += part;
    }
}

static void put_number(struct cutter *cutter, uint64_t number)
{
    uint8_t bytes[SXT_MAX_VARINT];
    put_bytes(cutter, bytes, (size_t)(sxt_put_varint(bytes, number) - bytes));
}

// `string` is terminated.
static void put_string(struct cutter *cutter, struct sxt_str string)
{
    put_number(cutter, string.length);
    put_bytes(cutter, string.data, string.length + 1);
}

struct sxt_error *sxt_directory_write(const struct sxt_directory *directory, struct sxt_store *store)
{
    uint8_t footer[SXT_FOOTER_SIZE];
    sxt_store_le64(footer, sxt_store_size(store));
    sxt_store_le64(footer + 8, (uint64_t)directory->origin);
    sxt_store_le64(footer + 16, (uint64_t)directory->span.begin);
    sxt_store_le64(footer + 24, (uint64_t)directory->span.end);

    const struct sxt_attr_tree *tree = &directory->tree;
    struct cutter cutter = {.store = store};
    put_number(&cutter, tree->count);
    for (sxt_attr attr = 1; attr < tree->count; attr++) {
        put_number(&cutter, attr - tree->nodes[attr].parent);
        put_string(&cutter, sxt_attr_tree_name(tree, attr));
    }
    put_number(&cutter, directory->string_count);
    for (size_t i = 0; i < directory->string_count; i++)
        put_string(&cutter, directory->strings[i]);
    for (size_t i = 0; i < sxt_page_count(tree->count); i++)
        put_number(&cutter, directory->pages[i]);
    cut(&cutter);
    put_bytes(&cutter, footer, sizeof(footer));
    cut(&cutter);
    return cutter.error ? cutter.error : sxt_store_flush(store);
}

static struct sxt_str scan_string(struct sxt_scan *scan)
{
    struct sxt_scan text = sxt_scan_part(scan, sxt_scan_varint(scan));
    scan->bad |= sxt_scan_varint(scan) != 0;
    return (struct sxt_str){(const char *)text.at, sxt_scan_left(&text)};
}

// Of things that take a byte or more each.
static size_t scan_count(struct sxt_scan *scan)
{
    uint64_t count = sxt_scan_varint(scan);
    scan->bad |= count > sxt_scan_left(scan);
    return scan->bad ? 0 : count;
}

// Sets `scan->bad` if the bytes make no sense.
static struct sxt_error *parse(struct sxt_directory *directory, struct sxt_scan *scan)
{
    size_t attr_count = scan_count(scan);
    SXT_TRY(sxt_attr_tree_init(&directory->tree, attr_count));
    for (sxt_attr attr = 1; attr < attr_count; attr++) {
        uint64_t gap = sxt_scan_varint(scan);
        struct sxt_str name = scan_string(scan);
        if ((scan->bad |= !gap || gap > attr))
            return NULL;
        SXT_TRY(sxt_attr_tree_add(&directory->tree, attr - (sxt_attr)gap, name));
    }
    sxt_attr_tree_index(&directory->tree);
    size_t page_count = sxt_page_count(directory->tree.count);
    directory->string_count = scan_count(scan);
    directory->strings = calloc(directory->string_count + 1, sizeof(*directory->strings));
    directory->pages = calloc(page_count + 1, sizeof(*directory->pages));
    if (!directory->strings || !directory->pages)
        return sxt_no_memory();
    for (size_t i = 0; i < directory->string_count; i++)
        directory->strings[i] = scan_string(scan);
    for (size_t i = 0; i < page_count; i++)
        directory->pages[i] = sxt_scan_varint(scan);
    return NULL;
}

// Joins the blocks that lie from `start` to `end`.
static struct sxt_error *load(struct sxt_directory *directory, const struct sxt_store *store, uint64_t start,
                              uint64_t end)
{
    if (start >= end || end - start > MAX_DIRECTORY)
        return sxt_store_damage(store, end, "its directory is out of bounds");
    directory->bytes = malloc(end - start + SXT_BLOCK_ROOM);
    if (!directory->bytes)
        return sxt_no_memory();
    size_t size = 0;
    for (uint64_t at = start; at + SXT_CHECKSUM_SIZE < end; at += SXT_DIRECTORY_BLOCK + SXT_CHECKSUM_SIZE) {
        size_t part = SXT_MIN(end - at - SXT_CHECKSUM_SIZE, (uint64_t)SXT_DIRECTORY_BLOCK);
        struct sxt_scan block;
        SXT_TRY(sxt_store_get(store, sxt_ref_make(at, part), directory->bytes + size, &block));
        size += part;
    }
    struct sxt_scan scan = sxt_scan_of(directory->bytes, size);
    SXT_TRY(parse(directory, &scan));
    return scan.bad ? sxt_store_damage(store, start, "its directory makes no sense") : NULL;
}

struct sxt_error *sxt_directory_read(struct sxt_directory *directory, const struct sxt_store *store)
{
    uint8_t room[SXT_BLOCK_ROOM];
    size_t got;
    SXT_TRY(sxt_read_at(store->fd, store->path, room, SXT_MAGIC_SIZE, 0, &got));
    if (got < SXT_MAGIC_SIZE || store->written < SXT_MAGIC_SIZE + SXT_FOOTER_SIZE + SXT_CHECKSUM_SIZE)
        return sxt_store_damage(store, store->written, "it is cut short");
    if (memcmp(room, SXT_HISTORY_MAGIC, SXT_MAGIC_SIZE) != 0)
        return sxt_store_damage(store, 0, "it does not start like one of this version");

    uint64_t end = store->written - SXT_FOOTER_SIZE - SXT_CHECKSUM_SIZE;
    struct sxt_scan footer;
    SXT_TRY(sxt_store_get(store, sxt_ref_make(end, SXT_FOOTER_SIZE), room, &footer));
    directory->origin = (sxt_ns)sxt_load_le64(room + 8);
    directory->span = (struct sxt_span){(sxt_ns)sxt_load_le64(room + 16), (sxt_ns)sxt_load_le64(room + 24)};
    return load(directory, store, sxt_load_le64(room), end);
}

void sxt_directory_deinit(struct sxt_directory *directory)
{
    sxt_attr_tree_deinit(&directory->tree);
    free(directory->strings);
    free(directory->pages);
    free(directory->bytes);
}
