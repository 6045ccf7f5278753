#include "expr/functions.h"

#include <inttypes.h>

#include "expr/operators.h"

// Or else a statement could double an attribute at each event.
enum { LONGEST_TEXT = 4096 };

static struct sxt_value join(struct sxt_value left, struct sxt_value right, struct sxt_arena *arena)
{
    if (left.kind == SXT_NULL || right.kind == SXT_NULL)
        return sxt_null();
    char digits[2][SXT_DIGITS_ROOM];
    struct sxt_str a = sxt_value_text(&left, digits[0]), b = sxt_value_text(&right, digits[1]);
    a.length = SXT_MIN(a.length, (size_t)LONGEST_TEXT);
    b.length = SXT_MIN(b.length, LONGEST_TEXT - a.length);
    char *text = sxt_arena_alloc(arena, a.length + b.length + 1, 1);
    if (!text)
        return sxt_null();
    memcpy(text, a.data, a.length);
    memcpy(text + a.length, b.data, b.length);
    return sxt_bytes(text, a.length + b.length);
}

// std::bind leaves only types: `std::_Bind<void (Node::*(Node*))()>` is some method of Node.
static struct sxt_str bound_class(struct sxt_str symbol)
{
    const char *end = memmem(symbol.data, symbol.length, "::*", 3);
    if (!end || !sxt_str_starts(symbol, "std::_Bind"))
        return symbol;
    const char *start = end;
    for (int depth = 0; start > symbol.data && (depth || start[-1] != '('); start--)
        depth += (start[-1] == '>') - (start[-1] == '<');
    return (struct sxt_str){start, (size_t)(end + 3 - start)};
}

// Leaves out parameters and template arguments.
static struct sxt_value brief(struct sxt_str symbol, struct sxt_arena *arena)
{
    symbol = bound_class(symbol);
    char *text = sxt_arena_alloc(arena, symbol.length + 1, 1);
    if (!text)
        return sxt_null();
    size_t length = 0, depth = 0;
    for (size_t i = 0; i < symbol.length; i++) {
        char byte = symbol.data[i];
        depth += byte == '(' || byte == '<';
        if (!depth)
            text[length++] = byte;
        depth -= depth && (byte == ')' || byte == '>');
    }
    return sxt_bytes(text, length);
}

struct sxt_value sxt_call_function(enum sxt_expr_function function, struct sxt_value left,
                                   struct sxt_value right, struct sxt_arena *arena)
{
    if (function == SXT_FUNCTION_TEXT)
        return join(left, right, arena);
    if (function == SXT_FUNCTION_BRIEF)
        return left.kind == SXT_STRING ? brief(left.s, arena) : sxt_null();
    return sxt_string(sxt_value_is_integer(&left) ? sxt_arena_printf(arena, "0x%" PRIx64, left.u) : NULL);
}
