// operators.h: what each operator does to values. Folding and evaluation share these, so they cannot differ.
// Every input has a defined result, which is null where there is no sensible one.
#pragma once

#include "base/digits.h"
#include "base/value.h"

enum sxt_operator {
    SXT_OP_OR,
    SXT_OP_AND,
    SXT_OP_EQUAL,
    SXT_OP_UNEQUAL,
    SXT_OP_LESS,
    SXT_OP_AT_MOST,
    SXT_OP_GREATER,
    SXT_OP_AT_LEAST,
    SXT_OP_BIT_OR,
    SXT_OP_BIT_XOR,
    SXT_OP_BIT_AND,
    SXT_OP_SHIFT_LEFT,
    SXT_OP_SHIFT_RIGHT,
    SXT_OP_ADD,
    SXT_OP_SUBTRACT,
    SXT_OP_MULTIPLY,
    SXT_OP_DIVIDE,
    SXT_OP_REMAINDER,
    // The rest take one operand.
    SXT_OP_NOT,
    SXT_OP_COMPLEMENT,
    SXT_OP_NEGATE,
    SXT_OP_PLUS,
};

static inline bool sxt_op_is_logical(enum sxt_operator op)
{
    return op <= SXT_OP_AND;
}

static inline bool sxt_op_is_equality(enum sxt_operator op)
{
    return op == SXT_OP_EQUAL || op == SXT_OP_UNEQUAL;
}

static inline bool sxt_op_is_comparison(enum sxt_operator op)
{
    return op >= SXT_OP_EQUAL && op <= SXT_OP_AT_LEAST;
}

static inline bool sxt_value_is_integer(const struct sxt_value *value)
{
    return value->kind == SXT_INT || value->kind == SXT_UINT || value->kind == SXT_BOOL;
}

// Signed if it fits, else unsigned, else null.
struct sxt_value sxt_value_narrow(sxt_i128 wide);

// Text as it is, and a number in decimal, in `digits`.
struct sxt_str sxt_value_text(const struct sxt_value *value, char digits[SXT_DIGITS_ROOM]);

enum sxt_truth { SXT_FALSE, SXT_TRUE, SXT_UNDECIDED };

// Zero and the empty string are false.
static inline enum sxt_truth sxt_value_truth(const struct sxt_value *value)
{
    if (value->kind == SXT_NULL)
        return SXT_UNDECIDED;
    if (value->kind == SXT_STRING)
        return value->s.length != 0;
    return value->kind == SXT_FLOAT ? value->f != 0 : value->u != 0;
}

static inline struct sxt_value sxt_truth_value(enum sxt_truth truth)
{
    return truth == SXT_UNDECIDED ? sxt_null() : sxt_bool(truth == SXT_TRUE);
}

// The operand that settles `&&` or `||`, whatever the other is.
static inline enum sxt_truth sxt_op_decisive(enum sxt_operator op)
{
    return op == SXT_OP_OR ? SXT_TRUE : SXT_FALSE;
}

static inline enum sxt_truth sxt_apply_logical(enum sxt_operator op, enum sxt_truth a, enum sxt_truth b)
{
    if (a == sxt_op_decisive(op) || b == sxt_op_decisive(op))
        return sxt_op_decisive(op);
    return a == b ? a : SXT_UNDECIDED;
}

struct sxt_value sxt_apply_unary(enum sxt_operator op, const struct sxt_value *a);
struct sxt_value sxt_apply_binary(enum sxt_operator op, const struct sxt_value *a, const struct sxt_value *b);
