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

// The largest step that a timestamp of this width takes beyond doubt. A longer one may be a step back.
static inline uint64_t sxt_largest_usual_step(uint64_t mask)
{
    return mask / 2;
}

// With nothing else to go by, a step that is this close to a whole wrap is a step back.
static inline uint64_t sxt_largest_step_back(uint64_t mask)
{
    return mask / 64 + (mask >= 63);
}

#define SXT_UNWRAP_ADVICE "if a counter wrapped, give its width or its period with --unwrap"

struct sxt_roles {
    uint64_t period; // Comes in as sxt_clock_period gives it.
    unsigned seen;   // enum sxt_role
    uint64_t magic, class_id, stream_id, packet_bits, content_bits;
    uint64_t clock;      // Comes in as the stream's clock, and is updated.
    bool whole_clock;    // It was set from all 64 bits, so it owes nothing to its earlier value.
    uint64_t clock_mask; // One less than the wrap of the field that last updated it.
    uint64_t misfit;     // The value of that field, if the period cannot hold it; else 0.
    struct sxt_narrow end_clock, discarded, sequence;
    uint8_t uuid[16];
};

// The clock after `previous` at which a packet's beginning or end reads `stamp`; or a little before it.
uint64_t sxt_packet_clock(uint64_t previous, struct sxt_narrow stamp, uint64_t period);

// Walks a whole field, which may be NULL. Where a role occurs twice, the later one wins.
void sxt_walk_roles(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_roles *roles);

// Why a walk faulted. `whole` names what it was reading, such as "event".
SXT_ERROR_MAKER struct sxt_error *sxt_walk_error(const struct sxt_walk *walk, const char *whole);
