#include "base/arena.h"

#include "base/text.h"

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 256 * 1024 };

struct sxt_arena_block {
    struct sxt_arena_block *older;
    size_t size;
    char bytes[];
};

static bool add_block(struct sxt_arena *arena, size_t needed)
{
    size_t size = SXT_MIN(SXT_MAX(arena->size / 2, (size_t)SMALLEST_BLOCK), (size_t)LARGEST_BLOCK);
    size = SXT_MAX(size, needed);
    struct sxt_arena_block *block = malloc(sizeof(*block) + size);
    if (!block)
        return false;
    block->older = arena->blocks;
    block->size = size;
    *arena = (struct sxt_arena){block, block->bytes, size, arena->size + size};
    return true;
}

static char *take(struct sxt_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if ((size > arena->left || !arena->blocks) && !add_block(arena, size))
        return NULL;
    char *bytes = arena->next;
    arena->next += size;
    arena->left -= size;
    return bytes;
}

// The system's zeroed pages take no memory until they are written, and large tables are mostly sparse.
static void *take_sparse(struct sxt_arena *arena, size_t size)
{
    struct sxt_arena_block *block = size <= SIZE_MAX / 2 ? calloc(1, sizeof(*block) + size) : NULL;
    if (!block)
        return NULL;
    *block = (struct sxt_arena_block){arena->blocks, size};
    *arena = (struct sxt_arena){block, block->bytes + size, 0, arena->size + size};
    return block->bytes;
}

void *sxt_arena_alloc(struct sxt_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    if (total > LARGEST_BLOCK && total > arena->left)
        return take_sparse(arena, total);
    char *bytes = take(arena, total);
    return bytes ? memset(bytes, 0, total) : NULL;
}

void *sxt_arena_copy(struct sxt_arena *arena, const void *bytes, size_t size)
{
    char *copy = size < SIZE_MAX ? take(arena, size + 1) : NULL;
    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *sxt_arena_string(struct sxt_arena *arena, const char *string)
{
    return sxt_arena_copy(arena, string, strlen(string));
}

char *sxt_arena_printf(struct sxt_arena *arena, const char *format, ...)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sxt_text_vprintf(&text, format, arguments);
    va_end(arguments);
    return text.failed ? NULL : sxt_arena_copy(arena, text.data, text.length);
}

static void free_blocks(struct sxt_arena_block *block)
{
    while (block) {
        struct sxt_arena_block *older = block->older;
        free(block);
        block = older;
    }
}

void sxt_arena_release(struct sxt_arena *arena)
{
    struct sxt_arena_block *kept = arena->blocks;
    free_blocks(kept->older);
    kept->older = NULL;
    *arena = (struct sxt_arena){kept, kept->bytes, kept->size, kept->size};
}

void sxt_arena_deinit(struct sxt_arena *arena)
{
    free_blocks(arena->blocks);
    *arena = (struct sxt_arena){0};
}
