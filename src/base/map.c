#include "base/map.h"

#include <string.h>

static struct sxt_error *grow(struct sxt_map *map)
{
    struct sxt_map grown = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
    grown.slots = SXT_TRY_ALLOC(reallocarray(NULL, grown.capacity, sizeof(*grown.slots)));
    memset(grown.slots, 0xff, grown.capacity * sizeof(*grown.slots));
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].value != SXT_NONE)
            *sxt_map_probe(&grown, map->slots[i].key) = map->slots[i];
    }
    free(map->slots);
    *map = grown;
    return NULL;
}

struct sxt_error *sxt_map_put(struct sxt_map *map, uint64_t key, uint32_t value)
{
    if (2 * map->count >= map->capacity)
        SXT_TRY(grow(map));
    struct sxt_map_slot *slot = sxt_map_probe(map, key);
    map->count += slot->value == SXT_NONE;
    *slot = (struct sxt_map_slot){key, value};
    return NULL;
}

uint32_t sxt_map_remove(struct sxt_map *map, uint64_t key)
{
    if (!map->count)
        return SXT_NONE;
    size_t mask = map->capacity - 1, hole = (size_t)(sxt_map_probe(map, key) - map->slots);
    uint32_t value = map->slots[hole].value;
    if (value == SXT_NONE)
        return SXT_NONE;
    // Later entries of the run move back, so that no tombstone slows the next search.
    for (size_t at = (hole + 1) & mask; map->slots[at].value != SXT_NONE; at = (at + 1) & mask) {
        size_t home = sxt_hash_u64(map->slots[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = SXT_NONE;
    map->count--;
    return value;
}

void sxt_map_clear(struct sxt_map *map)
{
    if (map->count)
        memset(map->slots, 0xff, map->capacity * sizeof(*map->slots));
    map->count = 0;
}

void sxt_map_deinit(struct sxt_map *map)
{
    free(map->slots);
    *map = (struct sxt_map){0};
}
