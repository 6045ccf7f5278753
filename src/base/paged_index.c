#include "base/paged_index.h"

enum { FIRST_SLOTS = 256 };

static void place(const struct sxt_paged *slots, struct sxt_index_slot entry)
{
    for (size_t at = entry.hash;; at++) {
        struct sxt_index_slot *slot = SXT_PAGED_AT(slots, struct sxt_index_slot, at & (slots->count - 1));
        if (!slot->successor) {
            *slot = entry;
            return;
        }
    }
}

static struct sxt_error *grow(struct sxt_paged *slots)
{
    SXT_AUTO(sxt_paged) struct sxt_paged other = SXT_PAGED(slots->pager, struct sxt_index_slot);
    SXT_TRY(sxt_paged_extend(&other, slots->count ? 2 * slots->count : FIRST_SLOTS));
    for (size_t i = 0; i < slots->count; i++) {
        struct sxt_index_slot entry = *SXT_PAGED_AT(slots, struct sxt_index_slot, i);
        if (entry.successor)
            place(&other, entry);
    }
    struct sxt_paged grown = other;
    other = *slots;
    *slots = grown;
    return NULL;
}

struct sxt_error *sxt_index_add(struct sxt_paged_index *index, uint32_t hash, uint32_t number)
{
    if (3 * index->used >= 2 * index->slots.count)
        SXT_TRY(grow(&index->slots));
    place(&index->slots, (struct sxt_index_slot){hash, number + 1});
    index->used++;
    return NULL;
}
