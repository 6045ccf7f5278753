// heap.h: a binary heap in an array of any type. `precedes` is an expression of the pointers `a` and `b`, and
// no item precedes the first one.
#pragma once

#include <stddef.h>

// Adds `item` to a heap of `count` items that has room for it. The caller then counts it.
#define SXT_HEAP_ADD(items, count, item, precedes)                                                           \
    do {                                                                                                     \
        __typeof__(*(items)) *heap_ = (items), added_ = (item);                                              \
        size_t at_ = (count);                                                                                \
        for (; at_; at_ = (at_ - 1) / 2) {                                                                   \
            const __typeof__(added_) *a = &added_, *b = &heap_[(at_ - 1) / 2];                               \
            if (!(precedes))                                                                                 \
                break;                                                                                       \
            heap_[at_] = *b;                                                                                 \
        }                                                                                                    \
        heap_[at_] = added_;                                                                                 \
    } while (0)

// Restores the order below the item `at`, after that one has changed.
#define SXT_HEAP_SIFT(items, count, at, precedes)                                                            \
    do {                                                                                                     \
        size_t count_ = (count), at_ = (at);                                                                 \
        __typeof__(*(items)) *heap_ = (items), moving_ = heap_[at_];                                         \
        for (size_t child_; (child_ = 2 * at_ + 1) < count_; at_ = child_) {                                 \
            const __typeof__(moving_) *a = &heap_[child_ + 1], *b = &heap_[child_];                          \
            child_ += child_ + 1 < count_ && (precedes);                                                     \
            a = &heap_[child_];                                                                              \
            b = &moving_;                                                                                    \
            if (!(precedes))                                                                                 \
                break;                                                                                       \
            heap_[at_] = *a;                                                                                 \
        }                                                                                                    \
        heap_[at_] = moving_;                                                                                \
    } while (0)
