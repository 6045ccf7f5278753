// functions.h: the functions that a model's expressions may call (docs/models.md).
#pragma once

#include "base/arena.h"
#include "base/value.h"

enum sxt_expr_function {
    SXT_FUNCTION_FIRST,
    SXT_FUNCTION_TEXT,
    // The rest take one argument.
    SXT_FUNCTION_HEX,
    SXT_FUNCTION_BRIEF,
    SXT_FUNCTIONS,
};

// Any but `first`. New text is in `arena`, and is cut at 4 KB. Null if there is no result.
struct sxt_value sxt_call_function(enum sxt_expr_function function, struct sxt_value left,
                                   struct sxt_value right, struct sxt_arena *arena);
