// working_set.h: an array that may outgrow memory, for items that keep changing. A pager alone would serve
// badly when the few in use lie scattered among millions that are done with. So the first items are a plain
// array, and each later one is copied out of the pager when it is used, until the owner puts them all back.
// One thread at a time.
#pragma once

#include "base/map.h"
#include "base/pager.h"

// Start from SXT_WORKING_SET.
struct sxt_working_set {
    char *first;
    size_t first_count, first_capacity, count;
    struct sxt_paged rest;
    char *copies;
    uint32_t *indexes; // Of each copy.
    uint32_t *slots;   // A hash table of the copies' numbers, plus one.
    size_t copy_count;
};

#define SXT_WORKING_SET(pager, type) ((struct sxt_working_set){.rest = SXT_PAGED(pager, type)})

void sxt_working_set_deinit(struct sxt_working_set *set);

SXT_MUST_USE struct sxt_error *sxt_working_set_push(struct sxt_working_set *set, const void *item);

// For an item that is not among the `first`: its copy, good until they are put back. NULL if there is no such
// item, or no memory, or the set is full.
void *sxt_working_set_copy(struct sxt_working_set *set, uint32_t index);

// The item wherever it is now, for one use. `index` is below the count.
void *sxt_working_set_peek(const struct sxt_working_set *set, uint32_t index);

// The same, quicker for the first items.
#define SXT_PEEK(set, type, index)                                                                           \
    (SXT_LIKELY((index) < (set)->first_count) ? (type *)(set)->first + (index)                               \
                                              : (type *)sxt_working_set_peek(set, (uint32_t)(index)))

// The items in memory, numbered from 0 in no order.
static inline size_t sxt_working_set_held(const struct sxt_working_set *set)
{
    return set->first_count + set->copy_count;
}

void *sxt_working_set_held_item(const struct sxt_working_set *set, size_t number);

// Then the copies must be put back before another item is worked on.
bool sxt_working_set_is_full(const struct sxt_working_set *set);
void sxt_working_set_put_back(struct sxt_working_set *set);
