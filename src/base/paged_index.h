// paged_index.h: a hash table of numbers in a pager's memory. The keys stay with the caller, who is given
// each number that has the right hash. Hashes that are close lie close, so a caller can keep related keys in
// one chunk.
#pragma once

#include "base/map.h"
#include "base/pager.h"

struct sxt_index_slot {
    uint32_t hash, successor; // The number plus one, so that a zeroed slot is free.
};

// Start from SXT_PAGED_INDEX. To keep one in a file, save and load its slots.
struct sxt_paged_index {
    struct sxt_paged slots;
    size_t used;
};

#define SXT_PAGED_INDEX(pager) ((struct sxt_paged_index){.slots = SXT_PAGED(pager, struct sxt_index_slot)})

// For keys that mostly come in order, such as thread ids. `group` is whatever else is in the key.
static inline uint32_t sxt_hash_in_order(uint64_t group, uint64_t id)
{
    return (uint32_t)(sxt_hash_u64(sxt_hash_u64(group) + id / 128) + id % 128 * 5);
}

// Start from {.hash = ...}.
struct sxt_index_search {
    uint32_t hash, steps;
    struct sxt_index_slot *slot; // Of the number that was given last.
};

// The next number with the search's hash, or SXT_NONE.
static inline uint32_t sxt_index_next(const struct sxt_paged_index *index, struct sxt_index_search *search)
{
    while (search->steps < index->slots.count) {
        search->slot = SXT_PAGED_AT(&index->slots, struct sxt_index_slot,
                                    (search->hash + search->steps++) & (index->slots.count - 1));
        if (!search->slot->successor || search->slot->hash == search->hash)
            return search->slot->successor - 1;
    }
    return SXT_NONE;
}

SXT_MUST_USE struct sxt_error *sxt_index_add(struct sxt_paged_index *index, uint32_t hash, uint32_t number);
