#include "expr/operators.h"

#include <math.h>

struct sxt_value sxt_value_narrow(sxt_i128 wide)
{
    if (wide < INT64_MIN || wide > (sxt_i128)UINT64_MAX)
        return sxt_null();
    return wide <= INT64_MAX ? sxt_int((int64_t)wide) : sxt_uint((uint64_t)wide);
}

struct sxt_str sxt_value_text(const struct sxt_value *value, char digits[SXT_DIGITS_ROOM])
{
    if (value->kind == SXT_STRING)
        return value->s;
    const char *end = value->kind == SXT_INT     ? sxt_put_i64(digits, value->i)
                      : value->kind == SXT_FLOAT ? sxt_put_double(digits, value->f)
                                                 : sxt_put_u64(digits, value->u);
    return (struct sxt_str){digits, (size_t)(end - digits)};
}

// Bit operators never overflow: what does not fit is cut to its low 64 bits.
static struct sxt_value narrow_bits(sxt_i128 wide)
{
    return sxt_value_narrow(wide < INT64_MIN || wide > (sxt_i128)UINT64_MAX ? (uint64_t)wide : wide);
}

static bool is_number(const struct sxt_value *value)
{
    return value->kind != SXT_NULL && value->kind != SXT_STRING;
}

static bool is_nan(const struct sxt_value *value)
{
    return value->kind == SXT_FLOAT && isnan(value->f);
}

static double as_real(const struct sxt_value *number)
{
    if (number->kind == SXT_FLOAT)
        return number->f;
    return number->kind == SXT_INT ? (double)number->i : (double)number->u;
}

static struct sxt_value compare(enum sxt_operator op, const struct sxt_value *a, const struct sxt_value *b)
{
    if (a->kind == SXT_NULL || b->kind == SXT_NULL || is_number(a) != is_number(b))
        return sxt_null();
    if (is_nan(a) || is_nan(b))
        return sxt_bool(op == SXT_OP_UNEQUAL);
    int order = sxt_value_compare(a, b);
    switch (op) {
    case SXT_OP_EQUAL:
        return sxt_bool(order == 0);
    case SXT_OP_UNEQUAL:
        return sxt_bool(order != 0);
    case SXT_OP_LESS:
        return sxt_bool(order < 0);
    case SXT_OP_AT_MOST:
        return sxt_bool(order <= 0);
    case SXT_OP_GREATER:
        return sxt_bool(order > 0);
    default:
        return sxt_bool(order >= 0);
    }
}

static struct sxt_value apply_to_integers(enum sxt_operator op, sxt_i128 a, sxt_i128 b)
{
    sxt_i128 product;
    switch (op) {
    case SXT_OP_BIT_OR:
        return narrow_bits(a | b);
    case SXT_OP_BIT_XOR:
        return narrow_bits(a ^ b);
    case SXT_OP_BIT_AND:
        return narrow_bits(a & b);
    case SXT_OP_SHIFT_LEFT:
        return b < 0 || b > 63 ? sxt_null() : narrow_bits(a * ((sxt_i128)1 << b));
    case SXT_OP_SHIFT_RIGHT:
        return b < 0 || b > 63 ? sxt_null() : narrow_bits(a >> b);
    case SXT_OP_ADD:
        return sxt_value_narrow(a + b);
    case SXT_OP_SUBTRACT:
        return sxt_value_narrow(a - b);
    case SXT_OP_MULTIPLY:
        return __builtin_mul_overflow(a, b, &product) ? sxt_null() : sxt_value_narrow(product);
    case SXT_OP_DIVIDE:
        return b ? sxt_value_narrow(a / b) : sxt_null();
    default:
        return b ? sxt_value_narrow(a % b) : sxt_null();
    }
}

static struct sxt_value apply_to_reals(enum sxt_operator op, double a, double b)
{
    switch (op) {
    case SXT_OP_ADD:
        return sxt_float(a + b);
    case SXT_OP_SUBTRACT:
        return sxt_float(a - b);
    case SXT_OP_MULTIPLY:
        return sxt_float(a * b);
    case SXT_OP_DIVIDE:
        return b != 0 ? sxt_float(a / b) : sxt_null();
    case SXT_OP_REMAINDER:
        return b != 0 ? sxt_float(fmod(a, b)) : sxt_null();
    default:
        return sxt_null();
    }
}

struct sxt_value sxt_apply_binary(enum sxt_operator op, const struct sxt_value *a, const struct sxt_value *b)
{
    if (sxt_op_is_logical(op))
        return sxt_truth_value(sxt_apply_logical(op, sxt_value_truth(a), sxt_value_truth(b)));
    if (sxt_op_is_comparison(op))
        return compare(op, a, b);
    if (sxt_value_is_integer(a) && sxt_value_is_integer(b))
        return apply_to_integers(op, sxt_value_widen(a), sxt_value_widen(b));
    return is_number(a) && is_number(b) ? apply_to_reals(op, as_real(a), as_real(b)) : sxt_null();
}

struct sxt_value sxt_apply_unary(enum sxt_operator op, const struct sxt_value *a)
{
    if (op == SXT_OP_NOT)
        return a->kind == SXT_NULL ? sxt_null() : sxt_bool(sxt_value_truth(a) == SXT_FALSE);
    if (a->kind == SXT_FLOAT && op != SXT_OP_COMPLEMENT)
        return sxt_float(op == SXT_OP_NEGATE ? -a->f : a->f);
    if (!sxt_value_is_integer(a))
        return sxt_null();
    sxt_i128 wide = sxt_value_widen(a);
    if (op == SXT_OP_COMPLEMENT)
        return narrow_bits(~wide);
    return sxt_value_narrow(op == SXT_OP_NEGATE ? -wide : wide);
}
