// store.h: checksummed blocks (format.h), to and from a history's file. Private to this folder.
#pragma once

#include "history/format.h"

struct sxt_store {
    int fd;
    char *path;
    uint64_t written;              // Bytes in the file.
    struct sxt_text unsent;        // Those that follow them.
    struct sxt_store_cache *cache; // NULL unless asked for.
};

SXT_MUST_USE struct sxt_error *sxt_store_init(struct sxt_store *store, int fd, const char *path);
void sxt_store_deinit(struct sxt_store *store);

static inline uint64_t sxt_store_size(const struct sxt_store *store)
{
    return store->written + store->unsent.length;
}

SXT_MUST_USE struct sxt_error *sxt_store_put(struct sxt_store *store, const uint8_t *bytes, size_t size,
                                             sxt_block_ref *ret);
SXT_MUST_USE struct sxt_error *sxt_store_flush(struct sxt_store *store);

// From now on, keeps 1 MiB of what is read, so that small neighbours cost one system call between them. Only
// one thread at a time may then read.
SXT_MUST_USE struct sxt_error *sxt_store_keep_reads(struct sxt_store *store);

// Reads a block into `room` and verifies it. Any number of threads may, while none writes.
SXT_MUST_USE struct sxt_error *sxt_store_get(const struct sxt_store *store, sxt_block_ref ref,
                                             uint8_t room[SXT_BLOCK_ROOM], struct sxt_scan *ret);

// An SXT_E_CORRUPT that names the file. `offset` may be SXT_NO_OFFSET.
SXT_ERROR_MAKER struct sxt_error *sxt_store_damage(const struct sxt_store *store, uint64_t offset,
                                                   const char *what);
