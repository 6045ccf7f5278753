#include "base/working_set.h"

#include <string.h>

enum { MOST_BYTES = 4 << 20, SLOTS = 1 << 18, NEIGHBOURS = 8, FRUGAL_ITEMS = 4 };

// Of the first items, and of the copies.
static size_t most_items(const struct sxt_working_set *set)
{
    return set->rest.pager->frugal ? FRUGAL_ITEMS
                                   : SXT_MIN(MOST_BYTES / set->rest.item_size, (size_t)SLOTS / 2);
}

void sxt_working_set_deinit(struct sxt_working_set *set)
{
    free(set->first);
    free(set->copies);
    free(set->indexes);
    free(set->slots);
    sxt_paged_deinit(&set->rest);
    *set = (struct sxt_working_set){.rest = set->rest};
}

struct sxt_error *sxt_working_set_push(struct sxt_working_set *set, const void *item)
{
    size_t size = set->rest.item_size;
    if (set->count == SXT_NONE - 1)
        return sxt_fail(SXT_E_LIMIT, "a table passes the limit of 4,294,967,294 entries");
    if (set->rest.count || set->first_count == most_items(set)) {
        SXT_TRY(sxt_paged_push(&set->rest, item));
    } else {
        SXT_TRY(sxt_array_reserve(&set->first, &set->first_capacity, set->count + 1, size));
        memcpy(set->first + set->first_count++ * size, item, size);
    }
    set->count++;
    return NULL;
}

static void *home_of(const struct sxt_working_set *set, uint32_t index)
{
    return sxt_paged_at(&set->rest, index - set->first_count, set->rest.item_size);
}

// Items in a row get slots in a row, which spares cache misses.
static uint32_t *slot_of(const struct sxt_working_set *set, uint32_t index)
{
    for (size_t at = sxt_hash_u64(index / NEIGHBOURS) * NEIGHBOURS + index % NEIGHBOURS;;
         at += NEIGHBOURS + 1) {
        uint32_t *slot = &set->slots[at % SLOTS];
        if (!*slot || set->indexes[*slot - 1] == index)
            return slot;
    }
}

static bool make_room_for_copies(struct sxt_working_set *set)
{
    set->copies = set->copies ? set->copies : calloc(most_items(set), set->rest.item_size);
    set->indexes = set->indexes ? set->indexes : calloc(most_items(set), sizeof(*set->indexes));
    return set->copies && set->indexes && (set->slots = calloc(SLOTS, sizeof(*set->slots)));
}

void *sxt_working_set_copy(struct sxt_working_set *set, uint32_t index)
{
    if (index >= set->count || (!set->slots && !make_room_for_copies(set)))
        return NULL;
    size_t size = set->rest.item_size;
    uint32_t *slot = slot_of(set, index);
    if (*slot)
        return set->copies + (*slot - 1) * size;
    if (sxt_working_set_is_full(set))
        return NULL;
    set->indexes[set->copy_count] = index;
    *slot = (uint32_t)++set->copy_count;
    return memcpy(set->copies + (*slot - 1) * size, home_of(set, index), size);
}

void *sxt_working_set_peek(const struct sxt_working_set *set, uint32_t index)
{
    if (index < set->first_count)
        return set->first + index * set->rest.item_size;
    uint32_t slot = set->copy_count ? *slot_of(set, index) : 0;
    return slot ? set->copies + (slot - 1) * set->rest.item_size : home_of(set, index);
}

void *sxt_working_set_held_item(const struct sxt_working_set *set, size_t number)
{
    size_t size = set->rest.item_size;
    return number < set->first_count ? set->first + number * size
                                     : set->copies + (number - set->first_count) * size;
}

bool sxt_working_set_is_full(const struct sxt_working_set *set)
{
    return set->copy_count == most_items(set);
}

void sxt_working_set_put_back(struct sxt_working_set *set)
{
    size_t size = set->rest.item_size;
    for (size_t i = 0; i < set->copy_count; i++)
        memcpy(home_of(set, set->indexes[i]), set->copies + i * size, size);
    if (set->copy_count)
        memset(set->slots, 0, SLOTS * sizeof(*set->slots));
    set->copy_count = 0;
}
