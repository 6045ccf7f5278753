#include "history/tally.h"

#include <math.h>

void sxt_time_tally_clear(struct sxt_time_tally *tally)
{
    for (size_t i = 0; i < tally->values.count; i++)
        tally->slots[tally->values.items[i].slot] = 0;
    tally->values.count = 0;
    tally->unset = tally->unknown = tally->left_out = 0;
    tally->min = tally->max = SXT_UNSET;
}

void sxt_time_tally_deinit(struct sxt_time_tally *tally)
{
    free(tally->values.items);
    free(tally->slots);
}

static bool is_less(struct sxt_state a, struct sxt_state b)
{
    if (a.kind == SXT_STATE_INT && b.kind == SXT_STATE_INT)
        return a.i < b.i;
    struct sxt_value left = sxt_state_number(a), right = sxt_state_number(b);
    return sxt_value_compare(&left, &right) < 0;
}

static inline void widen_range(struct sxt_time_tally *tally, struct sxt_state state)
{
    if (state.kind != SXT_STATE_INT && state.kind != SXT_STATE_UINT &&
        (state.kind != SXT_STATE_FLOAT || isnan(state.f)))
        return;
    if (tally->min.kind == SXT_STATE_UNSET)
        tally->min = tally->max = state;
    else if (is_less(tally->max, state))
        tally->max = state;
    else if (is_less(state, tally->min))
        tally->min = state;
}

static void enter(struct sxt_time_tally *tally, size_t index)
{
    struct sxt_time_tally_item *item = &tally->values.items[index];
    item->slot = sxt_time_tally_probe(tally, item->state.kind, item->state.u);
    tally->slots[item->slot] = (uint32_t)index + 1;
}

static bool grow(struct sxt_time_tally *tally)
{
    size_t wanted = SXT_MAX(2 * tally->values.count, (size_t)2 * SXT_LEAF_CHANGES);
    SXT_AUTO(sxt_error) struct sxt_error *err = SXT_RESERVE(&tally->values, wanted);
    uint32_t *slots = err ? NULL : calloc(4 * wanted, sizeof(*slots));
    if (!slots)
        return false;
    free(tally->slots);
    tally->slots = slots;
    tally->slot_count = 4 * wanted;
    for (size_t i = 0; i < tally->values.count; i++)
        enter(tally, i);
    return true;
}

void sxt_time_tally_add_new(struct sxt_time_tally *tally, enum sxt_state_kind kind, uint64_t bits,
                            uint64_t time)
{
    struct sxt_state state = {.kind = kind, .u = bits};
    if (4 * tally->values.count == tally->slot_count && !grow(tally)) {
        tally->failed = true;
        return;
    }
    tally->values.items[tally->values.count] = (struct sxt_time_tally_item){.state = state, .time = time};
    enter(tally, tally->values.count++);
    widen_range(tally, state);
}

bool sxt_time_tally_add_digest(struct sxt_time_tally *tally, struct sxt_scan digest)
{
    tally->unset += sxt_scan_varint(&digest);
    tally->unknown += sxt_scan_varint(&digest);
    tally->left_out += sxt_scan_varint(&digest);
    widen_range(tally, sxt_scan_state(&digest));
    widen_range(tally, sxt_scan_state(&digest));
    while (sxt_scan_left(&digest) && !digest.bad) {
        struct sxt_state state = sxt_scan_state(&digest);
        sxt_time_tally_add(tally, state, sxt_scan_varint(&digest));
    }
    return !digest.bad;
}

bool sxt_digest_is_whole(struct sxt_scan digest)
{
    sxt_scan_varint(&digest);
    sxt_scan_varint(&digest);
    return sxt_scan_varint(&digest) == 0;
}

uint8_t *sxt_put_digest(uint8_t *out, const struct sxt_time_tally *tally)
{
    // An insertion sort, longest first, whose extra place catches what falls off the end.
    const struct sxt_time_tally_item *longest[SXT_DIGEST_VALUES + 1];
    size_t kept = 0;
    uint64_t left_out = tally->left_out;
    SXT_EACH(item, &tally->values) {
        size_t at = kept;
        for (; at && longest[at - 1]->time < item->time; at--)
            longest[at] = longest[at - 1];
        longest[at] = item;
        if (kept < SXT_DIGEST_VALUES)
            kept++;
        else
            left_out += longest[kept]->time;
    }
    out = sxt_put_varint(sxt_put_varint(sxt_put_varint(out, tally->unset), tally->unknown), left_out);
    out = sxt_put_state(sxt_put_state(out, tally->min), tally->max);
    for (size_t i = 0; i < kept; i++)
        out = sxt_put_varint(sxt_put_state(out, longest[i]->state), longest[i]->time);
    return out;
}
