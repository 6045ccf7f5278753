#include "base/value.h"

#include <math.h>

int sxt_str_compare(struct sxt_str a, struct sxt_str b)
{
    size_t shared = SXT_MIN(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : SXT_COMPARE(a.length, b.length);
}

enum value_family { NOTHING, NUMBER, NOT_A_NUMBER, TEXT };

static enum value_family family_of(const struct sxt_value *value)
{
    if (value->kind == SXT_NULL)
        return NOTHING;
    if (value->kind == SXT_STRING)
        return TEXT;
    return value->kind == SXT_FLOAT && isnan(value->f) ? NOT_A_NUMBER : NUMBER;
}

// Converting the integer to a double would round it, so the double is split instead.
static int compare_mixed(double real, sxt_i128 integer)
{
    if (fabs(real) >= 0x1p65)
        return real > 0 ? 1 : -1;
    double whole = trunc(real);
    return SXT_COMPARE((sxt_i128)whole, integer) ?: SXT_COMPARE(real, whole);
}

int sxt_value_compare(const struct sxt_value *a, const struct sxt_value *b)
{
    enum value_family family = family_of(a), other = family_of(b);
    if (family != other)
        return SXT_COMPARE(family, other);
    if (family != NUMBER)
        return family == TEXT ? sxt_str_compare(a->s, b->s) : 0;
    if (a->kind == SXT_FLOAT)
        return b->kind == SXT_FLOAT ? SXT_COMPARE(a->f, b->f) : compare_mixed(a->f, sxt_value_widen(b));
    return b->kind == SXT_FLOAT ? -compare_mixed(b->f, sxt_value_widen(a))
                                : SXT_COMPARE(sxt_value_widen(a), sxt_value_widen(b));
}
