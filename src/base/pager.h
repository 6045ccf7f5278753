// pager.h: arrays that may outgrow memory, and whose items never move.
//
// A pager gives its arrays plain memory at first, and then a mapped temporary file. It counts the chunks of
// that file which are asked for, and when they fill its window it lets the system take them all back. A
// pointer stays good even then, since using it brings its page in again. So only a caller that goes through
// many kept pointers, without asking, can pass the window.
//
// Any number of threads may read a pager's arrays while none grows.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/array.h"
#include "base/cache.h"

// Linux maps as much around a page that is read.
enum { SXT_PAGED_CHUNK = 1 << 16 };

struct sxt_pager_block {
    char *bytes;
    size_t size;
    bool mapped;
};

// A zeroed one is ready. It must stay where it is, and outlast its arrays.
struct sxt_pager {
    bool frugal;         // For tests: no plain memory, and a window of two chunks.
    size_t more_plain;   // Bytes of plain memory that it may take beyond the usual.
    atomic_uint round;   // How often the window has been emptied.
    atomic_bool damaged; // A loaded array's file has changed since, and some items read as zeros.

    pthread_mutex_t lock;
    SXT_ARRAY(struct sxt_pager_block) blocks;
    char *spare; // What is left of the latest mapping.
    size_t spare_bytes, plain_bytes, chunks_in_window;
    size_t window, returns; // Its size in chunks, and how many of those in it had left it lately.
    struct sxt_cache_entry file;
    uint64_t file_bytes;
};

void sxt_pager_deinit(struct sxt_pager *pager);

// A position in a file that is borrowed. `path` is for errors.
struct sxt_file_place {
    int fd;
    const char *path;
    uint64_t offset;
};

struct sxt_paged_chunk {
    char *bytes;
    atomic_uint due; // The round from which it is outside the window. 0 until it is loaded.
    bool mapped;
};

// Start from SXT_PAGED. No item lies across two chunks.
struct sxt_paged {
    struct sxt_pager *pager;
    size_t item_size, count;
    SXT_ARRAY(struct sxt_paged_chunk) chunks;
    struct sxt_file_place source; // Of one that was loaded.
    // Optional. Changes `count` items as they are loaded.
    void (*adjust)(const struct sxt_paged *paged, void *items, size_t count);
};

#define SXT_PAGED(pager_, type) ((struct sxt_paged){.pager = (pager_), .item_size = sizeof(type)})

// Its memory goes with the pager.
void sxt_paged_deinit(struct sxt_paged *paged);
SXT_DEFINE_AUTO_VALUE(sxt_paged)

// Adds zeroed items until there are `count`. The chunks that one call adds are contiguous.
SXT_MUST_USE struct sxt_error *sxt_paged_extend(struct sxt_paged *paged, size_t count);
SXT_MUST_USE struct sxt_error *sxt_paged_push(struct sxt_paged *paged, const void *item);

void sxt_paged_admit(const struct sxt_paged *paged, size_t index); // Of a chunk.

SXT_ALWAYS_INLINE void *sxt_paged_at(const struct sxt_paged *paged, size_t index, size_t item_size)
{
    size_t per_chunk = SXT_PAGED_CHUNK / item_size;
    struct sxt_paged_chunk *chunk = &paged->chunks.items[index / per_chunk];
    if (SXT_UNLIKELY(atomic_load_explicit(&chunk->due, memory_order_acquire) <=
                     atomic_load_explicit(&paged->pager->round, memory_order_relaxed)))
        sxt_paged_admit(paged, index / per_chunk);
    return chunk->bytes + index % per_chunk * item_size;
}

// `index` is below the count.
#define SXT_PAGED_AT(paged, type, index) ((type *)sxt_paged_at(paged, index, sizeof(type)))

// Appends the array to a file that ends at `place`, and moves that on. It takes this machine's byte order:
// the count, and then each chunk, each followed by a hash that is seeded with its offset.
SXT_MUST_USE struct sxt_error *sxt_paged_save(const struct sxt_paged *paged, struct sxt_file_place *place);
// Makes an empty array stand for a saved one, and moves `place` past that. All of it is verified now, which
// may give SXT_E_CORRUPT, but chunks that need the temporary file are only copied there when asked for.
SXT_MUST_USE struct sxt_error *sxt_paged_load(struct sxt_paged *paged, struct sxt_file_place *place);
