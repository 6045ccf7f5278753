#include "history/store.h"

#include "base/file.h"

enum { WRITE_SIZE = 256 * 1024, LINE_SIZE = 4096, LINE_COUNT = 256 };

struct sxt_store_cache {
    uint64_t ends[LINE_COUNT]; // The offset that follows each line; 0 while it is empty.
    uint8_t lines[LINE_COUNT][LINE_SIZE];
};

struct sxt_error *sxt_store_init(struct sxt_store *store, int fd, const char *path)
{
    *store = (struct sxt_store){.fd = fd, .path = strdup(path ? path : "history")};
    return store->path ? NULL : sxt_no_memory();
}

void sxt_store_deinit(struct sxt_store *store)
{
    free(store->path);
    free(store->cache);
    sxt_text_deinit(&store->unsent);
}

struct sxt_error *sxt_store_flush(struct sxt_store *store)
{
    SXT_TRY(sxt_write_all(store->fd, store->path, store->unsent.data, store->unsent.length));
    store->written += store->unsent.length;
    store->unsent.length = 0;
    return NULL;
}

struct sxt_error *sxt_store_put(struct sxt_store *store, const uint8_t *bytes, size_t size,
                                sxt_block_ref *ret)
{
    uint64_t offset = sxt_store_size(store);
    uint8_t checksum[SXT_CHECKSUM_SIZE];
    sxt_store_le64(checksum, sxt_hash_bytes(bytes, size, offset));
    sxt_text_append(&store->unsent, bytes, size);
    sxt_text_append(&store->unsent, checksum, sizeof(checksum));
    SXT_TRY(sxt_text_error(&store->unsent));
    *ret = sxt_ref_make(offset, size);
    return store->unsent.length >= WRITE_SIZE ? sxt_store_flush(store) : NULL;
}

struct sxt_error *sxt_store_keep_reads(struct sxt_store *store)
{
    store->cache = calloc(1, sizeof(*store->cache));
    return store->cache ? NULL : sxt_no_memory();
}

static struct sxt_error *read_exactly(const struct sxt_store *store, uint8_t *to, size_t size,
                                      uint64_t offset)
{
    size_t got;
    SXT_TRY(sxt_read_at(store->fd, store->path, to, size, offset, &got));
    return got < size ? sxt_store_damage(store, offset + got, "it is cut short") : NULL;
}

static struct sxt_error *fetch(const struct sxt_store *store, uint8_t *to, size_t size, uint64_t offset)
{
    if (offset >= store->written) {
        memcpy(to, store->unsent.data + (offset - store->written), size);
        return NULL;
    }
    struct sxt_store_cache *cache = store->cache;
    if (!cache || size > LINE_SIZE || offset + size + LINE_SIZE > store->written)
        return read_exactly(store, to, size, offset);
    for (size_t part; size; to += part, offset += part, size -= part) {
        uint64_t start = offset - offset % LINE_SIZE, end = start + LINE_SIZE;
        size_t line = sxt_hash_u64(start) % LINE_COUNT;
        if (cache->ends[line] != end) {
            cache->ends[line] = 0;
            SXT_TRY(read_exactly(store, cache->lines[line], LINE_SIZE, start));
            cache->ends[line] = end;
        }
        part = (size_t)SXT_MIN((uint64_t)size, end - offset);
        memcpy(to, cache->lines[line] + (offset - start), part);
    }
    return NULL;
}

struct sxt_error *sxt_store_get(const struct sxt_store *store, sxt_block_ref ref,
                                uint8_t room[SXT_BLOCK_ROOM], struct sxt_scan *ret)
{
    uint64_t offset = sxt_ref_offset(ref);
    size_t size = sxt_ref_size(ref), whole = size + SXT_CHECKSUM_SIZE;
    *ret = sxt_scan_of(room, 0);
    if (size > SXT_MAX_BLOCK || offset + whole > sxt_store_size(store))
        return sxt_store_damage(store, offset, "a block is out of bounds");
    SXT_TRY(fetch(store, room, whole, offset));
    if (sxt_load_le64(room + size) != sxt_hash_bytes(room, size, offset))
        return sxt_store_damage(store, offset, "a checksum is wrong");
    *ret = sxt_scan_of(room, size);
    return NULL;
}

struct sxt_error *sxt_store_damage(const struct sxt_store *store, uint64_t offset, const char *what)
{
    struct sxt_error *err = sxt_fail(SXT_E_CORRUPT, "the history is damaged: %s", what);
    return sxt_error_hint(sxt_error_at_offset(err, store->path, offset),
                          "Delete the file, and it will be built again.");
}
