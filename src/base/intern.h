// intern.h: gives each distinct run of bytes a small number: 0, 1, 2, in order of first appearance.
// A zeroed struct is empty. Any number of readers, or one writer.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "base/value.h"

struct sxt_interner {
    SXT_ARRAY(struct sxt_str) strings; // By number. The bytes are terminated, and never move.
    struct sxt_interner_slot *slots;
    size_t capacity;
    struct sxt_arena arena;
};

// The string's number, or SXT_NONE.
uint32_t sxt_interner_find(const struct sxt_interner *interner, struct sxt_str string);
// The string's number, which equals the earlier `strings.count` if it is new. `ret` may be NULL.
SXT_MUST_USE struct sxt_error *sxt_intern(struct sxt_interner *interner, struct sxt_str string,
                                          uint32_t *ret);

void sxt_interner_deinit(struct sxt_interner *interner);
SXT_DEFINE_AUTO_VALUE(sxt_interner)
