// syntax.h: an expression as a tree, before it has met any event class. A tree lives in the arena that it was
// parsed into, and borrows nothing from the text.
#pragma once

#include "base/array.h"
#include "ctf/accessor.h"
#include "expr/functions.h"
#include "expr/lexer.h"

// Whatever walks a tree may recurse. A chain such as `a || b || c` is as high as it is long.
enum { SXT_MAX_EXPR_NESTING = 100, SXT_MAX_EXPR_HEIGHT = 1000, SXT_MAX_ATTR_DEPTH = 32 };

enum sxt_syntax_kind {
    SXT_SYNTAX_CONSTANT,
    SXT_SYNTAX_FIELD,
    SXT_SYNTAX_BUILTIN,
    SXT_SYNTAX_ATTRIBUTE,
    SXT_SYNTAX_UNARY,
    SXT_SYNTAX_BINARY,
    SXT_SYNTAX_DEFINED, // `left`; or `right`, if there is one, for a class that lacks what `left` reads.
    SXT_SYNTAX_CALL,    // On `left`, and `right` if there is one. More arguments make a chain of calls.
};

enum sxt_builtin {
    SXT_BUILTIN_NAME,
    SXT_BUILTIN_TIME,
    SXT_BUILTIN_HOST,
    SXT_BUILTIN_CPU,
    SXT_BUILTIN_TID,
    SXT_BUILTIN_PID,
    SXT_BUILTIN_COMM,
    SXT_BUILTIN_COUNT,
};

// With their `$`.
extern const char *const sxt_builtin_names[SXT_BUILTIN_COUNT];

struct sxt_field_path {
    const struct sxt_path_step *steps;
    size_t count;
    bool context_only;
    const char *alias;                  // Another spelling of a path of one step, or NULL.
    const struct sxt_syntax *otherwise; // Stands in for the field in a class that lacks it, or NULL.
};

// Each part gives the name of one level. No parts at all is `unset`, since the root never has a value.
struct sxt_attr_syntax {
    const struct sxt_syntax *const *parts;
    size_t count;
    unsigned reading; // If not 0, the parts are no path, but operands that the environment's hook knows.
};

struct sxt_syntax {
    enum sxt_syntax_kind kind;
    unsigned height;
    size_t begin, end; // Bytes of the text.
    union {
        struct {
            struct sxt_value value;
            struct sxt_str pattern; // As in the token.
        };
        struct sxt_field_path path;
        struct sxt_attr_syntax attribute;
        enum sxt_builtin builtin;
        struct {
            enum sxt_operator op;
            enum sxt_expr_function function;
            const struct sxt_syntax *left, *right; // A unary operator has only the left.
        };
    };
};

// A name that a model gives to an expression.
struct sxt_definition {
    const char *name;
    const struct sxt_syntax *syntax;
    size_t size; // Of its text, with the definitions in it spelled out.
};

struct sxt_definitions {
    SXT_ARRAY(struct sxt_definition) list;
    size_t used; // Parsing adds the size of each one that it meets.
};

// Parses the longest expression that starts at byte *at, and moves *at to the first token after it.
// Only a model has `definitions`; with them it may hold `unset`, `unknown`, functions and defined names.
SXT_MUST_USE struct sxt_error *sxt_expr_parse(struct sxt_arena *arena, struct sxt_definitions *definitions,
                                              const char *text, size_t *at, const struct sxt_syntax **ret);
// Parses a bare path such as `cpus/{$cpu}/thread` into an attribute node, and moves *at to its end.
SXT_MUST_USE struct sxt_error *sxt_expr_parse_attribute(struct sxt_arena *arena,
                                                        struct sxt_definitions *definitions, const char *text,
                                                        size_t *at, const struct sxt_syntax **ret);

// The error for a token at `at` that cannot follow an expression.
SXT_ERROR_MAKER struct sxt_error *sxt_expr_unexpected(const char *text, size_t at);
