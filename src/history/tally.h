// tally.h: adds up the time spent in each state, from intervals and from the digests of blocks (format.h).
// Private to this folder. A zeroed struct is empty. One thread at a time.
#pragma once

#include "base/array.h"
#include "history/format.h"

struct sxt_time_tally_item {
    struct sxt_state state;
    uint64_t time;
    size_t slot;
};

struct sxt_time_tally {
    uint64_t unset, unknown;
    uint64_t left_out;         // Time in values that digests did not keep.
    struct sxt_state min, max; // Of numbers other than NaN; unset while there are none.
    SXT_ARRAY(struct sxt_time_tally_item) values;
    uint32_t *slots; // A hash table of indexes into `values`, plus one.
    size_t slot_count;
    bool failed; // Memory ran out.
};

void sxt_time_tally_clear(struct sxt_time_tally *tally);
void sxt_time_tally_deinit(struct sxt_time_tally *tally);
SXT_DEFINE_AUTO_VALUE(sxt_time_tally)

// The state comes in parts: passed whole, it would stall its callers' loops on the store of `kind`.
void sxt_time_tally_add_new(struct sxt_time_tally *tally, enum sxt_state_kind kind, uint64_t bits,
                            uint64_t time);

SXT_ALWAYS_INLINE size_t sxt_time_tally_probe(const struct sxt_time_tally *tally, enum sxt_state_kind kind,
                                              uint64_t bits)
{
    size_t mask = tally->slot_count - 1, at = sxt_hash_u64(bits) & mask;
    for (; tally->slots[at]; at = (at + 1) & mask) {
        const struct sxt_state *held = &tally->values.items[tally->slots[at] - 1].state;
        if (held->u == bits && held->kind == kind)
            break;
    }
    return at;
}

SXT_ALWAYS_INLINE void sxt_time_tally_add(struct sxt_time_tally *tally, struct sxt_state state, uint64_t time)
{
    if (state.kind <= SXT_STATE_UNKNOWN) {
        *(state.kind == SXT_STATE_UNSET ? &tally->unset : &tally->unknown) += time;
        return;
    }
    uint32_t known = tally->values.count ? tally->slots[sxt_time_tally_probe(tally, state.kind, state.u)] : 0;
    if (known)
        tally->values.items[known - 1].time += time;
    else
        sxt_time_tally_add_new(tally, state.kind, state.u, time);
}

// False if the digest makes no sense.
bool sxt_time_tally_add_digest(struct sxt_time_tally *tally, struct sxt_scan digest);
// Whether it gives the time of every state in its block.
bool sxt_digest_is_whole(struct sxt_scan digest);
// Writes at most SXT_MAX_DIGEST bytes, and returns their end.
uint8_t *sxt_put_digest(uint8_t *out, const struct sxt_time_tally *tally);
