// roles.h: reads a header or a packet context for what its roles say.
#pragma once

#include "ctf/walk.h"

// A counter or clock that a field may hold only the low bits of.
struct sxt_narrow {
    uint64_t value, mask;
};

// The first full value from `previous` on that ends in the given bits.
static inline uint64_t sxt_widen(uint64_t previous, uint64_t low_bits, uint64_t mask)
{
    return previous + ((low_bits - previous) & mask);
}

// The largest step that a timestamp of this width takes when time goes forward as usual. A narrow one beyond
// it has gone almost a full wrap, which an event that was stamped just before its predecessor also looks
// like.
static inline uint64_t sxt_largest_usual_step(uint64_t mask)
{
    if (mask == UINT64_MAX)
        return INT64_MAX;
    return mask >= UINT32_MAX ? mask - (mask >> 12) : mask;
}

struct sxt_roles {
    unsigned counter_bits; // Comes in as the trace's repair has it.
    unsigned seen;         // enum sxt_role
    uint64_t magic, class_id, stream_id, packet_bits, content_bits;
    uint64_t clock;      // Comes in as the stream's clock, and is updated.
    bool whole_clock;    // It was set from all 64 bits, so it owes nothing to its earlier value.
    uint64_t clock_mask; // Of the field that last updated it.
    struct sxt_narrow end_clock, discarded, sequence;
    uint8_t uuid[16];
};

// Walks a whole field, which may be NULL. Where a role occurs twice, the later one wins.
void sxt_walk_roles(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_roles *roles);

// Why a walk faulted. `whole` names what it was reading, such as "event".
SXT_ERROR_MAKER struct sxt_error *sxt_walk_error(const struct sxt_walk *walk, const char *whole);
