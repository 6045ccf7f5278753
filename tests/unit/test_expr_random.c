// Random expressions against a naive evaluator, which follows docs/expressions.md and folds nothing.
#include <float.h>
#include <math.h>

#include "expr/expr.h"
#include "support/rng.h"
#include "support/temp_trace.h"
#include "support/testing.h"

enum { EXPRESSIONS = 20000, EVENTS = 24, MAX_HEIGHT = 4, FIELDS = 5 };

// The first class has all the fields. The second lacks `s`, and its others come after a string, so that they
// take the general path.
static const char *const field_names[FIELDS] = {"s", "u", "small", "real", "text"};
static const char metadata[] =
    "event { id = 0; name = one; fields := struct { s64 s; u64 u; s8 small; f64 real; string text; }; };"
    "event { id = 1; name = two; fields := struct { string gap; u64 u; s8 small; f64 real; string text; }; "
    "};";
static const char *const words[] = {"", "one", "two", "on"};

struct naive {
    enum { UNKNOWN, WHOLE, REAL, TEXT } kind;
    sxt_i128 whole;
    double real;
    const char *text;
};

static const struct naive unknown = {UNKNOWN};

static struct naive whole(sxt_i128 number)
{
    return number < INT64_MIN || number > (sxt_i128)UINT64_MAX ? unknown
                                                               : (struct naive){WHOLE, .whole = number};
}

static struct naive bits(sxt_i128 number)
{
    return whole(number).kind == WHOLE ? whole(number) : whole(number & UINT64_MAX);
}

static struct naive real(double number)
{
    return (struct naive){REAL, .real = number};
}

static struct naive text(const char *string)
{
    return (struct naive){TEXT, .text = string};
}

static bool is_true(struct naive a)
{
    return a.kind == TEXT ? *a.text : a.whole || a.real != 0;
}

static bool is_false(struct naive a)
{
    return a.kind != UNKNOWN && !is_true(a);
}

static long double exactly(struct naive number)
{
    return number.kind == REAL ? number.real : (long double)number.whole;
}

#define IS(spelling) (strcmp(op, spelling) == 0)

static struct naive naive_unary(const char *op, struct naive a)
{
    if (a.kind != UNKNOWN && IS("!"))
        return whole(!is_true(a));
    if (a.kind == WHOLE)
        return IS("~") ? bits(-a.whole - 1) : whole(IS("-") ? -a.whole : a.whole);
    return a.kind == REAL && !IS("~") ? real(IS("-") ? -a.real : a.real) : unknown;
}

static struct naive naive_comparison(const char *op, long double a, long double b)
{
    if (IS("!="))
        return whole(a != b);
    return whole((*op == '<' && a < b) || (*op == '>' && a > b) || (op[1] == '=' && a == b));
}

static struct naive naive_integers(const char *op, sxt_i128 a, sxt_i128 b)
{
    if (IS("<<") || IS(">>")) {
        if (b < 0 || b > 63)
            return unknown;
        for (; b; b--)
            a = IS("<<") ? a * 2 : (a - (a & 1)) / 2;
        return bits(a);
    }
    if (strchr("&|^", *op))
        return bits(IS("&") ? a & b : IS("|") ? a | b : a ^ b);
    if (IS("*"))
        return fabs((double)a * (double)b) > 1e30 ? unknown : whole(a * b);
    if (IS("/") || IS("%"))
        return b ? whole(IS("/") ? a / b : a % b) : unknown;
    return whole(IS("+") ? a + b : a - b);
}

static struct naive naive_reals(const char *op, double a, double b)
{
    if (IS("/") || IS("%"))
        return b == 0 ? unknown : real(IS("/") ? a / b : fmod(a, b));
    return IS("+") ? real(a + b) : IS("-") ? real(a - b) : IS("*") ? real(a * b) : unknown;
}

static const struct spelling {
    const char *op;
    int level;
} binary[] = {{"||", 1}, {"&&", 2}, {"==", 3}, {"!=", 3}, {"<", 4},  {"<=", 4},
              {">", 4},  {">=", 4}, {"|", 5},  {"^", 6},  {"&", 7},  {"<<", 8},
              {">>", 8}, {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}},
  unary[] = {{"!", 11}, {"~", 11}, {"-", 11}, {"+", 11}};

static struct naive naive_binary(const struct spelling *spelling, struct naive a, struct naive b)
{
    const char *op = spelling->op;
    if (IS("||"))
        return is_true(a) || is_true(b) ? whole(1) : is_false(a) && is_false(b) ? whole(0) : unknown;
    if (IS("&&"))
        return is_false(a) || is_false(b) ? whole(0) : is_true(a) && is_true(b) ? whole(1) : unknown;
    bool compares = spelling->level <= 4;
    if (a.kind == TEXT && b.kind == TEXT && compares)
        return naive_comparison(op, strcmp(a.text, b.text) > 0, strcmp(a.text, b.text) < 0);
    if (a.kind == UNKNOWN || b.kind == UNKNOWN || a.kind == TEXT || b.kind == TEXT)
        return unknown;
    if (compares)
        return naive_comparison(op, exactly(a), exactly(b));
    if (a.kind == WHOLE && b.kind == WHOLE)
        return naive_integers(op, a.whole, b.whole);
    return naive_reals(op, (double)exactly(a), (double)exactly(b));
}

struct world {
    struct rng rng;
    struct naive fields[EVENTS][FIELDS];
    struct sxt_text source;
};

// An expression's value on each event.
struct column {
    struct naive on[EVENTS];
};

static uint64_t random_integer(struct rng *rng)
{
    return RNG_PICK(rng, 0, 0, 2, 63, 127, UINT64_C(1) << 53, INT64_MAX, UINT64_MAX) +
           RNG_PICK(rng, 0, 0, 1, -1);
}

static void write_event(struct world *world, struct temp_trace *trace, size_t index)
{
    static const double reals[] = {0, -0.5, 2, 0x1p53, 0x1p63, 0x1p64, NAN, INFINITY};
    struct naive *fields = world->fields[index];
    temp_trace_event(trace, index % 2, index);
    if (index % 2) {
        temp_trace_string(trace, "gap");
    } else {
        fields[0] = whole((int64_t)random_integer(&world->rng));
        temp_trace_number(trace, (uint64_t)fields[0].whole, 64);
    }
    fields[1] = whole(random_integer(&world->rng));
    fields[2] = whole((int8_t)random_integer(&world->rng));
    fields[3] = real(reals[rng_below(&world->rng, SXT_COUNT(reals))]);
    fields[4] = text(words[rng_below(&world->rng, SXT_COUNT(words))]);
    temp_trace_number(trace, (uint64_t)fields[1].whole, 64);
    temp_trace_number(trace, (uint64_t)fields[2].whole, 8);
    temp_trace_double(trace, fields[3].real);
    temp_trace_string(trace, fields[4].text);
}

static struct naive write_constant(struct world *world)
{
    if (rng_one_in(&world->rng, 8)) {
        const char *word = words[rng_below(&world->rng, SXT_COUNT(words))];
        sxt_text_printf(&world->source, "\"%s\"", word);
        return text(word);
    }
    uint64_t number = random_integer(&world->rng);
    if (rng_one_in(&world->rng, 8)) {
        sxt_text_printf(&world->source, "%.1f", (double)number / 2);
        return real((double)number / 2);
    }
    const char *formats[] = {"%" PRIu64, "0x%" PRIx64, "0%" PRIo64};
    sxt_text_printf(&world->source, formats[rng_below(&world->rng, SXT_COUNT(formats))], number);
    return whole(number);
}

static void write_leaf(struct world *world, struct column *ret)
{
    size_t choice = rng_below(&world->rng, 2 * FIELDS + 1);
    struct naive constant = choice > FIELDS ? write_constant(world) : unknown;
    if (choice <= FIELDS)
        sxt_text_add(&world->source, choice < FIELDS ? field_names[choice] : "$name");
    for (size_t i = 0; i < EVENTS; i++)
        ret->on[i] = choice < FIELDS    ? world->fields[i][choice]
                     : choice == FIELDS ? text(words[1 + i % 2])
                                        : constant;
}

// Writes only the parentheses that an operator of level `outer` makes necessary.
static void write_expression(struct world *world, unsigned height, int outer, struct column *ret)
{
    struct rng *rng = &world->rng;
    if (!height || rng_one_in(rng, 6)) {
        write_leaf(world, ret);
        return;
    }
    bool is_unary = rng_one_in(rng, 5);
    const struct spelling *op =
        is_unary ? &unary[rng_below(rng, SXT_COUNT(unary))]
                 : &binary[rng_below(rng, RNG_PICK(rng, 2, 8, SXT_COUNT(binary), SXT_COUNT(binary)))];
    struct column right;
    sxt_text_add(&world->source, op->level < outer ? "(" : "");
    if (!is_unary)
        write_expression(world, height - 1, op->level, ret);
    sxt_text_printf(&world->source, rng_one_in(rng, 2) ? " %s " : "%s", op->op);
    write_expression(world, height - 1, op->level + !is_unary, &right);
    sxt_text_add(&world->source, op->level < outer ? ")" : "");
    for (size_t i = 0; i < EVENTS; i++)
        ret->on[i] = is_unary ? naive_unary(op->op, right.on[i]) : naive_binary(op, ret->on[i], right.on[i]);
}

static bool agrees(struct sxt_value value, struct naive expected)
{
    switch (value.kind) {
    case SXT_NULL:
        return expected.kind == UNKNOWN;
    case SXT_STRING:
        return expected.kind == TEXT && sxt_str_equal(value.s, sxt_str(expected.text));
    case SXT_FLOAT:
        return expected.kind == REAL &&
               (value.f == expected.real || (isnan(value.f) && isnan(expected.real)));
    case SXT_INT:
        return expected.kind == WHOLE && value.i == expected.whole;
    default:
        return expected.kind == WHOLE && value.u == expected.whole;
    }
}

struct trial {
    const char *source;
    const struct sxt_expr *expr;
    struct column expected;
};

static void check_event(void *context, const struct sxt_event *event)
{
    const struct trial *trial = context;
    struct sxt_expr_env env = {0};
    struct naive expected = trial->expected.on[event->time];
    if (!agrees(sxt_expr_eval(trial->expr, event, &env), expected) ||
        sxt_expr_holds(trial->expr, event, &env) != is_true(expected) ||
        sxt_expr_verdict(trial->expr, event->cls) == (is_true(expected) ? SXT_NEVER : SXT_ALWAYS))
        fail_msg("%s is wrong on event %" PRId64, trial->source, event->time);
    assert_null(env.scratch.blocks);
}

static void compiled_expressions_equal_naive_ones(void **state)
{
    (void)state;
    if (LDBL_MANT_DIG < 64)
        skip(); // The naive comparison would round.
    struct world world = {.rng = {1}};
    SXT_AUTO(temp_trace) struct temp_trace *trace = temp_trace_create();
    temp_trace_declare(trace, metadata);
    for (size_t i = 0; i < EVENTS; i++)
        write_event(&world, trace, i);
    const struct sxt_set *set = temp_trace_open(trace, NULL);

    for (unsigned round = 0; round < EXPRESSIONS; round++) {
        struct trial trial;
        world.source.length = 0;
        write_expression(&world, 1 + round % MAX_HEIGHT, 0, &trial.expected);
        trial.source = sxt_text_string(&world.source);
        SXT_AUTO(sxt_expr) struct sxt_expr *expr = NULL;
        assert_ok(sxt_expr_create(set, NULL, trial.source, &expr));
        trial.expr = expr;
        assert_int_equal(visit_events(set, &SXT_EVERYTHING, check_event, &trial), EVENTS);
    }
    sxt_text_deinit(&world.source);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(compiled_expressions_equal_naive_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
