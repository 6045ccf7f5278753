// bytes.h: loads and stores of either byte order, at any address.
#pragma once

#include <endian.h>
#include <string.h>

#include "base/compiler.h"

#define SXT_DEFINE_ACCESS(order, bits)                                                                       \
    static inline uint##bits##_t sxt_load_##order##bits(const void *from)                                    \
    {                                                                                                        \
        uint##bits##_t value;                                                                                \
        memcpy(&value, from, sizeof(value));                                                                 \
        return order##bits##toh(value);                                                                      \
    }                                                                                                        \
    static inline void sxt_store_##order##bits(void *to, uint##bits##_t value)                               \
    {                                                                                                        \
        value = hto##order##bits(value);                                                                     \
        memcpy(to, &value, sizeof(value));                                                                   \
    }

// sxt_load_le16, sxt_store_le16, and so on.
SXT_DEFINE_ACCESS(le, 16)
SXT_DEFINE_ACCESS(le, 32)
SXT_DEFINE_ACCESS(le, 64)
SXT_DEFINE_ACCESS(be, 16)
SXT_DEFINE_ACCESS(be, 32)
SXT_DEFINE_ACCESS(be, 64)

#undef SXT_DEFINE_ACCESS

// The low `bits` bits, from 1 to 64.
static inline uint64_t sxt_low_mask(unsigned bits)
{
    return UINT64_MAX >> ((64 - bits) & 63);
}

static inline int64_t sxt_sign_extend(uint64_t value, unsigned bits)
{
    unsigned spare = (64 - bits) & 63;
    return (int64_t)(value << spare) >> spare;
}

// `alignment` is a power of two.
static inline uint64_t sxt_align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}
