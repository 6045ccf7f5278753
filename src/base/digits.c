#include "base/digits.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>

// A table is faster than arithmetic on all eight digits at once.
// The table counts through its last digit first, which is in the highest byte.
#define TEN(t)                                                                                               \
    (t), (t) + 0x1000000, (t) + 0x2000000, (t) + 0x3000000, (t) + 0x4000000, (t) + 0x5000000,                \
        (t) + 0x6000000, (t) + 0x7000000, (t) + 0x8000000, (t) + 0x9000000
#define HUNDRED(t)                                                                                           \
    TEN((t) + 0x0), TEN((t) + 0x10000), TEN((t) + 0x20000), TEN((t) + 0x30000), TEN((t) + 0x40000),          \
        TEN((t) + 0x50000), TEN((t) + 0x60000), TEN((t) + 0x70000), TEN((t) + 0x80000), TEN((t) + 0x90000)
#define THOUSAND(t)                                                                                          \
    HUNDRED((t) + 0x0), HUNDRED((t) + 0x100), HUNDRED((t) + 0x200), HUNDRED((t) + 0x300),                    \
        HUNDRED((t) + 0x400), HUNDRED((t) + 0x500), HUNDRED((t) + 0x600), HUNDRED((t) + 0x700),              \
        HUNDRED((t) + 0x800), HUNDRED((t) + 0x900)

const uint32_t sxt_four_digits[10000] = {
    THOUSAND(0x30303030), THOUSAND(0x30303031), THOUSAND(0x30303032), THOUSAND(0x30303033),
    THOUSAND(0x30303034), THOUSAND(0x30303035), THOUSAND(0x30303036), THOUSAND(0x30303037),
    THOUSAND(0x30303038), THOUSAND(0x30303039),
};

char *sxt_put_long(char *out, uint64_t value)
{
    uint64_t high = value / 100000000;
    if (high < 100000000) {
        out = sxt_put_below_1e8(out, (uint32_t)high);
    } else {
        out = sxt_put_below_1e8(out, (uint32_t)(high / 100000000));
        out = sxt_put_8_digits(out, (uint32_t)(high % 100000000));
    }
    return sxt_put_8_digits(out, (uint32_t)(value % 100000000));
}

static uint64_t spread_hex(uint32_t value)
{
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffffU;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ffU;
    nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0fU;
    uint64_t is_letter = ((nibbles + 0x0606060606060606U) >> 4) & 0x0101010101010101U;
    return nibbles + 0x3030303030303030U + is_letter * ('A' - '9' - 1);
}

char *sxt_put_hex(char *out, uint64_t value)
{
    unsigned leading_zeros = (unsigned)__builtin_clzll(value | 1) / 4;
    value <<= 4 * leading_zeros;
    sxt_store_be64(out, spread_hex((uint32_t)(value >> 32)));
    sxt_store_be64(out + 8, spread_hex((uint32_t)value));
    return out + 16 - leading_zeros;
}

// The program that uses the library may have chosen a decimal comma. The C locale costs no allocation.
static locale_t enter_c_locale(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t previous)
{
    if (previous)
        freelocale(uselocale(previous));
}

char *sxt_put_rounded(char *out, double value, int precision)
{
    locale_t previous = enter_c_locale();
    int length = snprintf(out, SXT_DIGITS_ROOM, "%.*g", precision, value);
    leave_c_locale(previous);
    return out + length;
}

double sxt_parse_double(const char *text, char **end)
{
    locale_t previous = enter_c_locale();
    double value = strtod(text, end);
    leave_c_locale(previous);
    return value;
}

long double sxt_parse_long_double(const char *text, char **end)
{
    locale_t previous = enter_c_locale();
    long double value = strtold(text, end);
    leave_c_locale(previous);
    return value;
}

char *sxt_put_double(char *out, double value)
{
    if (isnan(value))
        return mempcpy(out, "nan", 3);
    char *end = sxt_put_rounded(out, value, 15);
    for (int precision = 16; precision <= 17 && sxt_parse_double(out, NULL) != value; precision++)
        end = sxt_put_rounded(out, value, precision);
    return end;
}
