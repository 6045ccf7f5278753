#include "base/working_set.h"

#include <string.h>

enum { MOST_BYTES = 6 << 20, FRUGAL_ITEMS = 4 };

// Of the first items, and of the copies.
static size_t most_items(const struct sxt_working_set *set)
{
    return set->rest.pager->frugal ? FRUGAL_ITEMS : MOST_BYTES / set->rest.item_size;
}

void sxt_working_set_deinit(struct sxt_working_set *set)
{
    free(set->first);
    free(set->copies);
    free(set->copied.items);
    sxt_map_deinit(&set->copy_of);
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

void *sxt_working_set_copy(struct sxt_working_set *set, uint32_t index)
{
    size_t size = set->rest.item_size, at = sxt_map_get(&set->copy_of, index);
    if (at != SXT_NONE)
        return set->copies + at * size;
    if (index >= set->count || sxt_working_set_is_full(set) ||
        (!set->copies && !(set->copies = malloc(most_items(set) * size))))
        return NULL;
    at = set->copied.count;
    SXT_AUTO(sxt_error) struct sxt_error *err = SXT_RESERVE(&set->copied, at + 1);
    if (err || (err = sxt_map_put(&set->copy_of, index, (uint32_t)at)))
        return NULL;
    set->copied.items[set->copied.count++] = index;
    return memcpy(set->copies + at * size, home_of(set, index), size);
}

void *sxt_working_set_peek(const struct sxt_working_set *set, uint32_t index)
{
    if (index < set->first_count)
        return set->first + index * set->rest.item_size;
    uint32_t at = sxt_map_get(&set->copy_of, index);
    return at == SXT_NONE ? home_of(set, index) : set->copies + at * set->rest.item_size;
}

void *sxt_working_set_held_item(const struct sxt_working_set *set, size_t number)
{
    size_t size = set->rest.item_size;
    return number < set->first_count ? set->first + number * size
                                     : set->copies + (number - set->first_count) * size;
}

bool sxt_working_set_is_full(const struct sxt_working_set *set)
{
    return set->copied.count && set->copied.count == most_items(set);
}

void sxt_working_set_put_back(struct sxt_working_set *set)
{
    size_t size = set->rest.item_size;
    for (size_t i = 0; i < set->copied.count; i++)
        memcpy(home_of(set, set->copied.items[i]), set->copies + i * size, size);
    set->copied.count = 0;
    sxt_map_clear(&set->copy_of);
}
