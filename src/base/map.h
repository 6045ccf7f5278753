// map.h: a hash map from 64-bit keys to 32-bit values, which are usually indexes into an array.
// Open addressing with linear probing. A zeroed struct is an empty map. Any number of readers, or one writer.
#pragma once

#include "base/error.h"
#include "base/hash.h"

// "No such index". It cannot be stored as a value.
#define SXT_NONE UINT32_MAX

struct sxt_map_slot {
    uint64_t key;
    uint32_t value; // SXT_NONE in a free slot.
};

struct sxt_map {
    struct sxt_map_slot *slots;
    size_t capacity, count;
};

// The slot that holds `key`, or the free one where it would go. The map must have a capacity.
static inline struct sxt_map_slot *sxt_map_probe(const struct sxt_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, at = sxt_hash_u64(key) & mask;
    while (map->slots[at].value != SXT_NONE && map->slots[at].key != key)
        at = (at + 1) & mask;
    return &map->slots[at];
}

static inline uint32_t sxt_map_get(const struct sxt_map *map, uint64_t key)
{
    return map->count ? sxt_map_probe(map, key)->value : SXT_NONE;
}

// Adds the key, or replaces its value.
SXT_MUST_USE struct sxt_error *sxt_map_put(struct sxt_map *map, uint64_t key, uint32_t value);
// Returns the value that the key had, or SXT_NONE.
uint32_t sxt_map_remove(struct sxt_map *map, uint64_t key);

// Keeps its room.
void sxt_map_clear(struct sxt_map *map);
void sxt_map_deinit(struct sxt_map *map);
SXT_DEFINE_AUTO_VALUE(sxt_map)
