// digits.h: numbers as text, fast and in no locale.
// Each function writes at `out`, which must have SXT_DIGITS_ROOM bytes, and returns the end of the number.
// It adds no terminator, and may leave junk after the end.
#pragma once

#include "base/bytes.h"

enum { SXT_DIGITS_ROOM = 32 };

// The eight decimal digits of `value` (below 10^8), one in each byte, the first in the lowest.
// Each step splits every lane in two, dividing by a multiplication that is exact over the lane's range.
static inline uint64_t sxt_spread_digits(uint32_t value)
{
    uint64_t fours = (value / 10000) | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = ((fours * 10486) >> 20) & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = ((twos * 103) >> 10) & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

#define SXT_ASCII_ZEROS UINT64_C(0x3030303030303030)

// Exactly eight digits, with leading zeros.
static inline char *sxt_put_8_digits(char *out, uint32_t value)
{
    sxt_store_le64(out, sxt_spread_digits(value) | SXT_ASCII_ZEROS);
    return out + 8;
}

// Exactly nine digits: the fraction of a second.
static inline char *sxt_put_9_digits(char *out, uint32_t value)
{
    *out = (char)('0' + value / 100000000);
    return sxt_put_8_digits(out + 1, value % 100000000);
}

static inline char *sxt_put_below_1e8(char *out, uint32_t value)
{
    uint64_t digits = sxt_spread_digits(value);
    unsigned leading_zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    sxt_store_le64(out, (digits | SXT_ASCII_ZEROS) >> (8 * leading_zeros));
    return out + 8 - leading_zeros;
}

char *sxt_put_long(char *out, uint64_t value);

static inline char *sxt_put_u64(char *out, uint64_t value)
{
    return value < 100000000 ? sxt_put_below_1e8(out, (uint32_t)value) : sxt_put_long(out, value);
}

static inline char *sxt_put_i64(char *out, int64_t value)
{
    *out = '-';
    return sxt_put_u64(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

// Two digits, in lower case.
static inline char *sxt_put_hex_byte(char *out, uint8_t byte)
{
    *out++ = "0123456789abcdef"[byte >> 4];
    *out++ = "0123456789abcdef"[byte & 15];
    return out;
}

// Upper case, with no prefix.
char *sxt_put_hex(char *out, uint64_t value);

// printf's "%.*g" in the C locale, for a `precision` up to 17.
char *sxt_put_rounded(char *out, double value, int precision);
// Few digits that read back as exactly `value`; "nan", "inf" or "-inf" where it is not finite.
char *sxt_put_double(char *out, double value);

// strtod in the C locale.
double sxt_parse_double(const char *text, char **end);
