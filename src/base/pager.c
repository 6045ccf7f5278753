#include "base/pager.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/lock.h"

enum { PLAIN_BYTES = 4 << 20, LEAST_MAPPING = 4 << 20 };
enum { FRUGAL_WINDOW = 2, LEAST_WINDOW = 32, MOST_WINDOW = 128, RECENT_ROUNDS = 4 };
enum { HASH_BYTES = sizeof(uint64_t) };

static void free_block(struct sxt_pager_block block)
{
    if (block.mapped)
        munmap(block.bytes, block.size);
    else
        free(block.bytes);
}

void sxt_pager_deinit(struct sxt_pager *pager)
{
    for (size_t i = 0; i < pager->blocks.count; i++)
        free_block(pager->blocks.items[i]);
    free(pager->blocks.items);
    sxt_cache_entry_deinit(&pager->file);
    *pager = (struct sxt_pager){0};
}

static bool keep_block(struct sxt_pager *pager, struct sxt_pager_block block)
{
    SXT_AUTO(sxt_error) struct sxt_error *err = SXT_PUSH(&pager->blocks, block);
    if (err)
        free_block(block);
    return !err;
}

// The space is claimed first, since a write to a mapping on a full disk would raise a signal.
static bool map_more(struct sxt_pager *pager, size_t size)
{
    SXT_AUTO(sxt_error)
    struct sxt_error *err =
        pager->file.path ? NULL : sxt_cache_create("pages", (struct sxt_cache_key){0}, 0, &pager->file);
    size = (SXT_MAX(size, (size_t)pager->file_bytes / 4) / LEAST_MAPPING + 1) * LEAST_MAPPING;
    if (err || posix_fallocate(pager->file.fd, (off_t)pager->file_bytes, (off_t)size) != 0)
        return false;
    char *bytes =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, pager->file.fd, (off_t)pager->file_bytes);
    if (bytes == MAP_FAILED || !keep_block(pager, (struct sxt_pager_block){bytes, size, true}))
        return false;
    madvise(bytes, size, MADV_RANDOM); // Reading ahead makes large pages, which are mapped whole.
    pager->file_bytes += size;
    pager->spare = bytes;
    pager->spare_bytes = size;
    return true;
}

// Zeroed. Where no file can be had, plain memory has to do.
static struct sxt_pager_block allocate(struct sxt_pager *pager, size_t size)
{
    size_t whole = (size + SXT_PAGED_CHUNK - 1) / SXT_PAGED_CHUNK * SXT_PAGED_CHUNK;
    if ((pager->frugal || pager->plain_bytes + size > PLAIN_BYTES + pager->more_plain) &&
        (whole <= pager->spare_bytes || map_more(pager, whole))) {
        pager->spare += whole;
        pager->spare_bytes -= whole;
        return (struct sxt_pager_block){pager->spare - whole, size, true};
    }
    struct sxt_pager_block block = {calloc(1, size), size, false};
    pager->plain_bytes += size;
    return block.bytes && keep_block(pager, block) ? block : (struct sxt_pager_block){0};
}

void sxt_paged_deinit(struct sxt_paged *paged)
{
    free(paged->chunks.items);
    *paged = (struct sxt_paged){.pager = paged->pager, .item_size = paged->item_size};
}

static size_t per_chunk(const struct sxt_paged *paged)
{
    return SXT_PAGED_CHUNK / paged->item_size;
}

static size_t chunks_for(const struct sxt_paged *paged, size_t count)
{
    return (count + per_chunk(paged) - 1) / per_chunk(paged);
}

static size_t bytes_in_chunk(const struct sxt_paged *paged, size_t chunk)
{
    return SXT_MIN(per_chunk(paged), paged->count - chunk * per_chunk(paged)) * paged->item_size;
}

static struct sxt_error *add_chunks(struct sxt_paged *paged, size_t size)
{
    struct sxt_pager_block block = allocate(paged->pager, size);
    if (!block.bytes)
        return sxt_no_memory();
    for (size_t at = 0; at < size; at += SXT_PAGED_CHUNK)
        SXT_TRY(SXT_PUSH(&paged->chunks, (struct sxt_paged_chunk){block.bytes + at, .mapped = block.mapped}));
    return NULL;
}

struct sxt_error *sxt_paged_extend(struct sxt_paged *paged, size_t count)
{
    if (count > paged->chunks.count * per_chunk(paged))
        SXT_TRY(add_chunks(paged, (chunks_for(paged, count) - paged->chunks.count) * SXT_PAGED_CHUNK));
    paged->count = SXT_MAX(paged->count, count);
    return NULL;
}

struct sxt_error *sxt_paged_push(struct sxt_paged *paged, const void *item)
{
    SXT_TRY(sxt_paged_extend(paged, paged->count + 1));
    memcpy(sxt_paged_at(paged, paged->count - 1, paged->item_size), item, paged->item_size);
    return NULL;
}

static struct sxt_error *put_hashed(struct sxt_file_place *place, const void *bytes, size_t size)
{
    uint64_t hash = sxt_hash_bytes(bytes, size, place->offset);
    place->offset += size + HASH_BYTES;
    SXT_TRY(sxt_write_all(place->fd, place->path, bytes, size));
    return sxt_write_all(place->fd, place->path, &hash, HASH_BYTES);
}

static struct sxt_error *get_hashed(struct sxt_file_place place, void *bytes, size_t size)
{
    uint64_t hash;
    size_t got, got_of_hash;
    SXT_TRY(sxt_read_at(place.fd, place.path, bytes, size, place.offset, &got));
    SXT_TRY(sxt_read_at(place.fd, place.path, &hash, HASH_BYTES, place.offset + size, &got_of_hash));
    if (got + got_of_hash == size + HASH_BYTES && hash == sxt_hash_bytes(bytes, size, place.offset))
        return NULL;
    return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "a table in the cache is damaged"), place.path,
                               place.offset);
}

static struct sxt_error *read_chunk(const struct sxt_paged *paged, size_t chunk, void *bytes)
{
    struct sxt_file_place place = paged->source;
    place.offset += chunk * (per_chunk(paged) * paged->item_size + HASH_BYTES);
    SXT_TRY(get_hashed(place, bytes, bytes_in_chunk(paged, chunk)));
    if (paged->adjust)
        paged->adjust(paged, bytes, bytes_in_chunk(paged, chunk) / paged->item_size);
    return NULL;
}

static void empty_window(struct sxt_pager *pager)
{
    for (size_t i = 0; i < pager->blocks.count; i++) {
        if (pager->blocks.items[i].mapped)
            madvise(pager->blocks.items[i].bytes, pager->blocks.items[i].size, MADV_DONTNEED);
    }
    pager->chunks_in_window = pager->returns = 0;
    pager->round++;
}

// The window only grows while chunks keep coming back, so a pass from end to end takes little memory.
static void enter_window(struct sxt_pager *pager, const struct sxt_paged_chunk *chunk)
{
    if (!pager->window)
        pager->window = pager->frugal ? FRUGAL_WINDOW : LEAST_WINDOW;
    pager->returns += chunk->due && chunk->due + RECENT_ROUNDS > pager->round;
    if (++pager->chunks_in_window <= pager->window)
        return;
    if (pager->returns > pager->window / 2 && pager->window < MOST_WINDOW && !pager->frugal)
        pager->window *= 2;
    else
        empty_window(pager);
}

void sxt_paged_admit(const struct sxt_paged *paged, size_t index)
{
    struct sxt_pager *pager = paged->pager;
    struct sxt_paged_chunk *chunk = &paged->chunks.items[index];
    SXT_LOCK(&pager->lock);
    if (chunk->mapped)
        enter_window(pager, chunk);
    SXT_AUTO(sxt_error)
    struct sxt_error *err = !chunk->due && paged->source.path ? read_chunk(paged, index, chunk->bytes) : NULL;
    if (err) {
        memset(chunk->bytes, 0, bytes_in_chunk(paged, index));
        pager->damaged = true;
    }
    chunk->due = chunk->mapped ? pager->round + 1 : UINT_MAX;
}

struct sxt_error *sxt_paged_save(const struct sxt_paged *paged, struct sxt_file_place *place)
{
    SXT_TRY(put_hashed(place, &(uint64_t){paged->count}, sizeof(uint64_t)));
    for (size_t i = 0; i < chunks_for(paged, paged->count); i++)
        SXT_TRY(put_hashed(place, sxt_paged_at(paged, i * per_chunk(paged), paged->item_size),
                           bytes_in_chunk(paged, i)));
    return NULL;
}

struct sxt_error *sxt_paged_load(struct sxt_paged *paged, struct sxt_file_place *place)
{
    uint64_t count;
    SXT_TRY(get_hashed(*place, &count, sizeof(count)));
    place->offset += sizeof(count) + HASH_BYTES;
    if (!count)
        return NULL;
    paged->source = *place;
    paged->count = count;
    size_t chunks = chunks_for(paged, count);
    place->offset += count * paged->item_size + chunks * HASH_BYTES;
    SXT_TRY(add_chunks(paged, (chunks - 1) * SXT_PAGED_CHUNK + bytes_in_chunk(paged, chunks - 1)));
    SXT_AUTO_FREE char *scratch = NULL;
    if (paged->chunks.items->mapped)
        scratch = SXT_TRY_ALLOC(malloc(SXT_PAGED_CHUNK));
    for (size_t i = 0; i < chunks; i++) {
        SXT_TRY(read_chunk(paged, i, scratch ? scratch : paged->chunks.items[i].bytes));
        paged->chunks.items[i].due = scratch ? 0 : UINT_MAX;
    }
    return NULL;
}
