// term.h: an expression compiled for one event class. Names have become accessors, whatever the class decides
// has been folded away, and the usual comparisons have terms of their own.
#pragma once

#include "expr/env.h"
#include "expr/syntax.h"

enum sxt_term_kind {
    SXT_TERM_CONSTANT,
    SXT_TERM_FIELD,
    SXT_TERM_TIME,
    SXT_TERM_CPU,
    SXT_TERM_THREAD,    // `left`, as corrected by the set's thread lookup.
    SXT_TERM_ATTRIBUTE, // Read by the environment's hook.
    SXT_TERM_CALL,
    SXT_TERM_UNARY,
    SXT_TERM_BINARY,
    SXT_TERM_LOGICAL,
    SXT_TERM_RANGE, // An integer that one load reads, compared with a constant.
    SXT_TERM_MATCH, // `left` == or != a string constant.
};

// Text to compare with: exact, or for sxt_wildcard_match.
struct sxt_text_test {
    struct sxt_str text;
    bool wild;
};

struct sxt_term {
    enum sxt_term_kind kind;
    enum sxt_operator op;
    const struct sxt_term *left, *right;
    union {
        struct sxt_value value;
        enum sxt_thread_fact fact;
        enum sxt_expr_function function;
        struct {
            struct sxt_term *parts; // One for each level of the path.
            size_t part_count;
            unsigned reading; // As in the syntax.
        };
        struct {
            const struct sxt_accessor *accessor;
            uint64_t low, width; // A range holds `low` to `low + width`, wrapping around.
        };
        struct {
            struct sxt_text_test test;
            // If `left` is an enumeration, its mappings whose labels pass the test, and then NULL.
            const struct sxt_mapping *const *labels;
        };
    };
};

// `host` is the name of the class's host. What *ret points at is in `arena`, the syntax tree or the class.
// Sets *local, unless that is NULL, if the term holds the host's name or a value from the trace's
// environment.
SXT_MUST_USE struct sxt_error *sxt_term_compile(struct sxt_arena *arena, const struct sxt_syntax *syntax,
                                                const struct sxt_event_class *cls, const char *host,
                                                bool *local, struct sxt_term *ret);

// The same for a row that the syntax suits (sxt_expr_suits_row). It gives a constant.
SXT_MUST_USE struct sxt_error *sxt_term_fold(const struct sxt_syntax *syntax, const struct sxt_named_row *row,
                                             struct sxt_term *ret);
// The row's count if it has no such column.
size_t sxt_field_column(const struct sxt_field_path *path, const struct sxt_named_row *row);
size_t sxt_builtin_column(enum sxt_builtin builtin, const struct sxt_named_row *row);

// False only if no event can give the term this truth.
bool sxt_term_may_be(const struct sxt_term *term, enum sxt_truth truth);

struct sxt_value sxt_term_value(const struct sxt_term *term, const struct sxt_event *event,
                                struct sxt_expr_env *env);
enum sxt_truth sxt_term_truth(const struct sxt_term *term, const struct sxt_event *event,
                              struct sxt_expr_env *env);

bool sxt_text_passes(struct sxt_text_test test, struct sxt_str text);
// A label also passes without its leading underscore, which tracers add to keep clear of keywords.
bool sxt_label_passes(struct sxt_text_test test, const char *label);

static inline bool sxt_term_in_range(const struct sxt_term *range, const struct sxt_event *event)
{
    uint64_t value = 0;
    sxt_accessor_integer(range->accessor, event, &value);
    return value - range->low <= range->width;
}
