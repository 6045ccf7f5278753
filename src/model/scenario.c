#include "model/scenario.h"

#include "base/digits.h"

void sxt_scenario_destroy(struct sxt_scenario *scenario)
{
    if (scenario)
        free(scenario->slots.items);
    free(scenario);
}

// A slot is a pool and a number. Under the number SXT_NONE the map has one below which none is free.
static uint64_t slot_of(sxt_attr pool, uint32_t number)
{
    return (uint64_t)pool << 32 | number;
}

struct sxt_error *sxt_scenario_slot(struct sxt_scenario *scenario, struct sxt_map *held, sxt_attr pool,
                                    uint32_t *ret)
{
    const uint64_t *own = SXT_FIND(slot, scenario->slots.items, scenario->slots.count, *slot >> 32 == pool);
    if (own) {
        *ret = (uint32_t)*own;
        return NULL;
    }
    if (scenario->slots.count == SXT_MAX_SCENARIO_SLOTS)
        return sxt_fail(SXT_E_LIMIT, "a scenario takes from more than %d pools", SXT_MAX_SCENARIO_SLOTS);
    uint32_t lowest = sxt_map_get(held, slot_of(pool, SXT_NONE));
    *ret = lowest == SXT_NONE ? 0 : lowest;
    while (sxt_map_get(held, slot_of(pool, *ret)) != SXT_NONE)
        ++*ret;
    SXT_TRY(sxt_map_put(held, slot_of(pool, *ret), 0));
    SXT_TRY(sxt_map_put(held, slot_of(pool, SXT_NONE), *ret + 1));
    return SXT_PUSH(&scenario->slots, slot_of(pool, *ret));
}

struct sxt_error *sxt_scenario_release(struct sxt_scenario *scenario, struct sxt_map *held,
                                       const struct sxt_history_writer *writer, sxt_attr *ret)
{
    uint64_t slot = scenario->slots.items[--scenario->slots.count];
    sxt_attr pool = (sxt_attr)(slot >> 32);
    uint32_t number = (uint32_t)slot, lowest = sxt_map_remove(held, slot_of(pool, SXT_NONE));
    sxt_map_remove(held, slot);
    char digits[SXT_DIGITS_ROOM];
    *ret = sxt_writer_find(writer, pool,
                           (struct sxt_str){digits, (size_t)(sxt_put_u64(digits, number) - digits)});
    return number && lowest != SXT_NONE ? sxt_map_put(held, slot_of(pool, SXT_NONE), SXT_MIN(lowest, number))
                                        : NULL;
}
