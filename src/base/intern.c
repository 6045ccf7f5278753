#include "base/intern.h"

struct sxt_interner_slot {
    uint32_t hash, number; // The number is SXT_NONE in a free slot.
};

static uint32_t hash_of(struct sxt_str string)
{
    return (uint32_t)sxt_hash_bytes(string.data, string.length, 0);
}

static struct sxt_interner_slot *probe(const struct sxt_interner *interner, struct sxt_str string,
                                       uint32_t hash)
{
    size_t mask = interner->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct sxt_interner_slot *slot = &interner->slots[at];
        if (slot->number == SXT_NONE ||
            (slot->hash == hash && sxt_str_equal(interner->strings.items[slot->number], string)))
            return slot;
    }
}

uint32_t sxt_interner_find(const struct sxt_interner *interner, struct sxt_str string)
{
    return interner->capacity ? probe(interner, string, hash_of(string))->number : SXT_NONE;
}

static struct sxt_error *grow(struct sxt_interner *interner)
{
    size_t capacity = interner->capacity ? 2 * interner->capacity : 16;
    struct sxt_interner_slot *slots =
        SXT_TRY_ALLOC(capacity <= SXT_NONE ? reallocarray(NULL, capacity, sizeof(*slots)) : NULL);
    memset(slots, 0xff, capacity * sizeof(*slots));
    for (size_t i = 0; i < interner->capacity; i++) {
        struct sxt_interner_slot slot = interner->slots[i];
        if (slot.number == SXT_NONE)
            continue;
        size_t at = slot.hash & (capacity - 1);
        while (slots[at].number != SXT_NONE)
            at = (at + 1) & (capacity - 1);
        slots[at] = slot;
    }
    free(interner->slots);
    interner->slots = slots;
    interner->capacity = capacity;
    return NULL;
}

struct sxt_error *sxt_intern(struct sxt_interner *interner, struct sxt_str string, uint32_t *ret)
{
    if (2 * interner->strings.count >= interner->capacity)
        SXT_TRY(grow(interner));
    uint32_t hash = hash_of(string);
    struct sxt_interner_slot *slot = probe(interner, string, hash);
    if (slot->number == SXT_NONE) {
        const char *copy = SXT_TRY_ALLOC(sxt_arena_copy(&interner->arena, string.data, string.length));
        SXT_TRY(SXT_PUSH(&interner->strings, (struct sxt_str){copy, string.length}));
        *slot = (struct sxt_interner_slot){hash, (uint32_t)interner->strings.count - 1};
    }
    if (ret)
        *ret = slot->number;
    return NULL;
}

void sxt_interner_deinit(struct sxt_interner *interner)
{
    free(interner->strings.items);
    free(interner->slots);
    sxt_arena_deinit(&interner->arena);
    *interner = (struct sxt_interner){0};
}
