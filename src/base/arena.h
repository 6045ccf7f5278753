// arena.h: many small allocations that are freed together. A zeroed struct is an empty arena.
// Every function returns NULL when memory runs out. One thread at a time.
#pragma once

#include "base/error.h"

struct sxt_arena {
    struct sxt_arena_block *blocks;
    char *next;
    size_t left;
    size_t size; // Bytes held, for callers that enforce a limit.
};

// Zeroed, and aligned for pointers and 64-bit numbers.
void *sxt_arena_alloc(struct sxt_arena *arena, size_t count, size_t size);
#define SXT_NEW(arena, type) ((type *)sxt_arena_alloc(arena, 1, sizeof(type)))
#define SXT_NEW_ARRAY(arena, type, count) ((type *)sxt_arena_alloc(arena, count, sizeof(type)))

// A copy of `size` bytes, followed by a zero byte.
void *sxt_arena_copy(struct sxt_arena *arena, const void *bytes, size_t size);
char *sxt_arena_string(struct sxt_arena *arena, const char *string);
SXT_PRINTF(2, 3) char *sxt_arena_printf(struct sxt_arena *arena, const char *format, ...);

void sxt_arena_release(struct sxt_arena *arena);

// Frees every allocation, and keeps some memory for the next ones. Nearly free when there were none.
static inline void sxt_arena_reset(struct sxt_arena *arena)
{
    if (arena->blocks)
        sxt_arena_release(arena);
}

void sxt_arena_deinit(struct sxt_arena *arena);
SXT_DEFINE_AUTO_VALUE(sxt_arena)

// For a function that returns an error: as SXT_TRY_ALLOC (error.h) does, these return it when memory runs
// out.
#define SXT_TRY_NEW(arena, type) SXT_TRY_ALLOC(SXT_NEW(arena, type))
#define SXT_TRY_NEW_ARRAY(arena, type, count) SXT_TRY_ALLOC(SXT_NEW_ARRAY(arena, type, count))
