// digits.h: numbers as text, fast and in no locale.
// Each function writes at `out`, which must have SXT_DIGITS_ROOM bytes, and returns the end of the number.
// It adds no terminator, and may leave junk after the end.
#pragma once

#include "base/bytes.h"

enum { SXT_DIGITS_ROOM = 32 };

// The four digits of each number below 10^4, as text, the first in the lowest byte.
extern const uint32_t sxt_four_digits[10000];

// The eight digits of `value` (below 10^8), likewise.
static inline uint64_t sxt_eight_digits(uint32_t value)
{
    return sxt_four_digits[value / 10000] | (uint64_t)sxt_four_digits[value % 10000] << 32;
}

// Exactly eight digits, with leading zeros.
static inline char *sxt_put_8_digits(char *out, uint32_t value)
{
    sxt_store_le64(out, sxt_eight_digits(value));
    return out + 8;
}

// Exactly nine digits: the fraction of a second. Its last digits are random, so it goes by threes, whose part
// of the table stays in the cache.
static inline char *sxt_put_9_digits(char *out, uint32_t value)
{
    uint32_t thousands = value / 1000, millions = value / 1000000;
    sxt_store_le32(out, sxt_four_digits[millions] >> 8);
    sxt_store_le32(out + 3, sxt_four_digits[thousands - 1000 * millions] >> 8);
    sxt_store_le32(out + 6, sxt_four_digits[value - 1000 * thousands] >> 8);
    return out + 9;
}

// Whatever is written next waits for the length, so that comes from comparisons and not from the digits.
static inline char *sxt_put_below_1e8(char *out, uint32_t value)
{
    if (value < 10) {
        *out = (char)('0' + value);
        return out + 1;
    }
    unsigned length;
    if (value < 10000)
        length = 2U + (value >= 100) + (value >= 1000);
    else if (value < 1000000)
        length = 5U + (value >= 100000);
    else
        length = 7U + (value >= 10000000);
    sxt_store_le64(out, sxt_eight_digits(value) >> (64 - 8 * length));
    return out + length;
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

// Of a digit of any base up to 16, in either case; 16 for anything else.
static inline unsigned sxt_digit_value(int c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    c |= 0x20;
    return c >= 'a' && c <= 'f' ? (unsigned)(c - 'a' + 10) : 16;
}

// Upper case, with no prefix.
char *sxt_put_hex(char *out, uint64_t value);

// printf's "%.*g" in the C locale, for a `precision` up to 17.
char *sxt_put_rounded(char *out, double value, int precision);
// Few digits that read back as exactly `value`; "nan", "inf" or "-inf" where it is not finite.
char *sxt_put_double(char *out, double value);

// strtod and strtold in the C locale.
double sxt_parse_double(const char *text, char **end);
long double sxt_parse_long_double(const char *text, char **end);
