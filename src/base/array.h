// array.h: growing arrays of any type. A zeroed one is empty; free `items` when done.
//
//     SXT_ARRAY(int) numbers = {0};
//     SXT_TRY(SXT_PUSH(&numbers, 7));
#pragma once

#include "base/error.h"

#define SXT_ARRAY(type)                                                                                      \
    struct {                                                                                                 \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                        \
        size_t count, capacity;                                                                              \
    }

// For a local SXT_ARRAY, whose first member is the pointer to free.
#define SXT_AUTO_ARRAY(type) SXT_AUTO_FREE SXT_ARRAY(type)

// `items` is the address of the array's pointer. New room is zeroed.
SXT_MUST_USE struct sxt_error *sxt_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

static inline struct sxt_error *sxt_array_reserve(void *items, size_t *capacity, size_t wanted,
                                                  size_t item_size)
{
#ifndef __clang_analyzer__ // It cannot tell that an array with a capacity has items.
    if (SXT_LIKELY(wanted <= *capacity))
        return NULL;
#endif
    return sxt_array_grow(items, capacity, wanted, item_size);
}

// Makes room for `wanted` items in all; gives NULL or an error.
#define SXT_RESERVE(array, wanted)                                                                           \
    sxt_array_reserve(&(array)->items, &(array)->capacity, wanted, sizeof(__typeof__(*(array)->items)))

// Appends an item; gives NULL or an error.
#define SXT_PUSH(array, ...)                                                                                 \
    ({                                                                                                       \
        struct sxt_error *no_room_ = SXT_RESERVE(array, (array)->count + 1);                                 \
        if (SXT_LIKELY(!no_room_)) {                                                                         \
            (array)->items[(array)->count] = (__VA_ARGS__);                                                  \
            (array)->count++;                                                                                \
        }                                                                                                    \
        no_room_;                                                                                            \
    })

// Lengthens an SXT_ARRAY with zeroed items until it has `index`. Gives NULL or an error.
#define SXT_REACH(array, index)                                                                              \
    ({                                                                                                       \
        struct sxt_error *unreached_ = SXT_RESERVE(array, (size_t)(index) + 1);                              \
        if (!unreached_ && (array)->count <= (size_t)(index))                                                \
            (array)->count = (size_t)(index) + 1;                                                            \
        unreached_;                                                                                          \
    })

// Runs the next statement with `item` pointing at each of `count` items, or at each of an SXT_ARRAY. Both are
// read anew for each item, so the array may grow meanwhile.

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define SXT_EACH_OF(item, items, count)                                                                      \
    for (size_t item##_at_ = 0, item##_once_ = 1; item##_once_; item##_once_ = 0)                            \
        for (__typeof__(&*(items)) item; item##_at_ < (count) && (item = &(items)[item##_at_], true);        \
             item##_at_++)
// NOLINTEND(bugprone-macro-parentheses)
#define SXT_EACH(item, array) SXT_EACH_OF(item, (array)->items, (array)->count)

// qsort, for which `items` may be NULL when there are none.
static inline void sxt_sort(void *items, size_t count, size_t size,
                            int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

#define SXT_SORT(array, compare)                                                                             \
    sxt_sort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare)

// Binary search: the first index below `count` at which `before` is false, or `count`. `before` is an
// expression of the variable that `index` names, and is true for a leading part of the indexes only.
#define SXT_PARTITION_POINT(index, count, before)                                                            \
    ({                                                                                                       \
        size_t low_ = 0, high_ = (count);                                                                    \
        while (low_ < high_) {                                                                               \
            size_t index = low_ + (high_ - low_) / 2;                                                        \
            if (before)                                                                                      \
                low_ = (index) + 1;                                                                          \
            else                                                                                             \
                high_ = (index);                                                                             \
        }                                                                                                    \
        low_;                                                                                                \
    })

// The first of `count` items for which `condition` holds, with `item` pointing at it; or NULL.
#define SXT_FIND(item, items, count, condition)                                                              \
    ({                                                                                                       \
        __typeof__(&*(items)) item = NULL; /* NOLINT(bugprone-macro-parentheses): a declarator */            \
        SXT_ANY(at_, count, ((item) = &(items)[at_], (condition))) ? (item) : NULL;                          \
    })

// Whether `condition` holds for any value of `index` below `count`. It stops at the first.
#define SXT_ANY(index, count, condition)                                                                     \
    ({                                                                                                       \
        bool any_##index = false;                                                                            \
        for (size_t index = 0; !any_##index && (index) < (size_t)(count); (index)++)                         \
            any_##index = (condition);                                                                       \
        any_##index;                                                                                         \
    })

// The sum of `term` over the same values: unsigned, unless the term is real.
#define SXT_SUM(index, count, term)                                                                          \
    ({                                                                                                       \
        size_t index = 0;                                                                                    \
        __typeof__((term) + (size_t)0) sum_ = 0;                                                             \
        for (; (index) < (size_t)(count); (index)++)                                                         \
            sum_ += (term);                                                                                  \
        sum_;                                                                                                \
    })

// For sorting an array of C strings bytewise.
int sxt_compare_strings(const void *left, const void *right);
