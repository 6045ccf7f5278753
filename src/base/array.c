#include "base/array.h"

#include <string.h>

struct sxt_error *sxt_array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t count = SXT_MAX(wanted, SXT_MAX(2 * *capacity, (size_t)4));
    void *old;
    memcpy(&old, items, sizeof(old));
    char *grown = SXT_TRY_ALLOC(reallocarray(old, count, item_size));
    memset(grown + *capacity * item_size, 0, (count - *capacity) * item_size);
    memcpy(items, &grown, sizeof(grown));
    *capacity = count;
    return NULL;
}

int sxt_compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}
