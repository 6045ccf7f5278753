// varint.h: LEB128 numbers for the files in the cache, and a checked way to read them back.
#pragma once

#include "base/bytes.h"

enum { SXT_MAX_VARINT = 10 };

static inline uint64_t sxt_zigzag(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t sxt_unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

// Writes at most SXT_MAX_VARINT bytes, and returns their end.
static inline uint8_t *sxt_put_varint(uint8_t *out, uint64_t value)
{
    // The size of a time step is a toss-up, so the usual ones take no branch.
    if (SXT_LIKELY(value < 1 << 21)) {
        uint32_t low = (uint32_t)value, second = low >= 1 << 7, third = low >= 1 << 14;
        sxt_store_le32(out, (low & 0x7f) | (low << 1 & 0x7f00) | (low << 2 & 0x7f0000) | second << 7 |
                                third << 15);
        return out + 1 + second + third;
    }
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)value | 0x80;
    *out++ = (uint8_t)value;
    return out;
}

// Reads bytes in order. Past their end it gives zeros, and `bad` is set for good.
struct sxt_scan {
    const uint8_t *at, *end;
    bool bad;
};

static inline struct sxt_scan sxt_scan_of(const uint8_t *bytes, size_t size)
{
    return (struct sxt_scan){.at = bytes, .end = bytes + size};
}

static inline size_t sxt_scan_left(const struct sxt_scan *scan)
{
    return (size_t)(scan->end - scan->at);
}

// The next `size` bytes, or none at all if there are fewer.
SXT_ALWAYS_INLINE struct sxt_scan sxt_scan_part(struct sxt_scan *scan, uint64_t size)
{
    if (SXT_UNLIKELY(size > sxt_scan_left(scan))) {
        scan->bad = true;
        size = 0;
    }
    scan->at += size;
    return sxt_scan_of(scan->at - size, size);
}

SXT_ALWAYS_INLINE uint64_t sxt_scan_varint(struct sxt_scan *scan)
{
    if (SXT_LIKELY(scan->at < scan->end) && *scan->at < 0x80)
        return *scan->at++;
    if (SXT_LIKELY(sxt_scan_left(scan) >= 4)) {
        uint32_t word = sxt_load_le32(scan->at), last = ~word & 0x80808080;
        if (SXT_LIKELY(last)) {
            scan->at += __builtin_ctz(last) / 8 + 1;
            word &= last ^ (last - 1);
            return (word & 0x7f) | (word >> 1 & 0x3f80) | (word >> 2 & 0x1fc000) | (word >> 3 & 0xfe00000);
        }
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && scan->at < scan->end; shift += 7) {
        uint8_t byte = *scan->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    scan->bad = true;
    return 0;
}
