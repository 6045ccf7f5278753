// lexer.h: cuts an expression into tokens, one at a time. What it does not know is a token too, and no error,
// since an expression may be followed by text of another language.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "expr/operators.h"

enum sxt_lexeme_kind {
    SXT_LEXEME_END,
    SXT_LEXEME_CONSTANT,
    SXT_LEXEME_NAME,
    SXT_LEXEME_DOLLAR_NAME, // `$time`, `$ctx`, or all of `$app.provider:name`.
    SXT_LEXEME_OPERATOR,    // `+` and `-` come as the binary ones.
    SXT_LEXEME_CHARACTER,   // Any other, such as a bracket.
};

struct sxt_lexeme {
    enum sxt_lexeme_kind kind;
    size_t begin, end; // Bytes of the text.
    enum sxt_operator op;
    struct sxt_value value;
    struct sxt_str pattern; // For sxt_wildcard_match, if this is a string with a wildcard; else empty.
};

// The token at or after byte `at`. Strings are put in `arena`.
SXT_MUST_USE struct sxt_error *sxt_expr_lex(struct sxt_arena *arena, const char *text, size_t at,
                                            struct sxt_lexeme *ret);

// Adds a line after the error's hint.
SXT_ERROR_MAKER struct sxt_error *sxt_expr_advise(struct sxt_error *err, const char *advice);

// Shows the text before the error's hint, with bytes `begin` to `end` marked, and blames pasting.
SXT_ERROR_MAKER struct sxt_error *sxt_expr_show_place(struct sxt_error *err, const char *text, size_t begin,
                                                      size_t end);

// SXT_E_USAGE, with the place shown. `advice` may be NULL.
SXT_ERROR_MAKER struct sxt_error *sxt_expr_syntax_error(const char *text, size_t begin, size_t end,
                                                        const char *problem, const char *advice);
