// expr.h: the expression language of filters, keys and models (docs/expressions.md).
// An expression is parsed once and compiled for each event class of a set, so that evaluating it looks up no
// names. It never changes afterwards: threads share it, and each brings its own environment.
#pragma once

#include "ctf/accessor.h"
#include "expr/env.h"
#include "trace/set.h"

struct sxt_expr;

// A syntax error is SXT_E_USAGE, and shows the place. A field that no class has is SXT_E_NOT_FOUND, with the
// nearest names. `classes` (by index; NULL for all) are those that it will be evaluated on.
SXT_MUST_USE struct sxt_error *sxt_expr_create(const struct sxt_set *set, const bool *classes,
                                               const char *text, struct sxt_expr **ret);
void sxt_expr_destroy(struct sxt_expr *expr);
SXT_DEFINE_AUTO(sxt_expr)

// Expressions with commas between them, as --key and --by take.
struct sxt_expr_list {
    struct sxt_expr **items;
    const char **names; // For columns: each one's text, without a leading `$` or `$ctx.`.
    size_t count;
};

// NULL text gives an empty list.
SXT_MUST_USE struct sxt_error *sxt_expr_list_init(struct sxt_expr_list *list, const struct sxt_set *set,
                                                  const bool *classes, const char *text);
// The parts of an expression that `&&` joins, as at most `most`, with no names. They borrow from it.
SXT_MUST_USE struct sxt_error *sxt_expr_list_init_conditions(struct sxt_expr_list *list,
                                                             const struct sxt_set *set,
                                                             const struct sxt_expr *expr, size_t most);
void sxt_expr_list_deinit(struct sxt_expr_list *list);
SXT_DEFINE_AUTO_VALUE(sxt_expr_list)

// These check the syntax alone, which needs no trace. A list may be NULL.
SXT_MUST_USE struct sxt_error *sxt_expr_check(const char *text);
SXT_MUST_USE struct sxt_error *sxt_expr_list_check(const char *text);

// Null where the event lacks a field, or an operation has no result. Text is borrowed from the event, the
// expression or the environment.
struct sxt_value sxt_expr_eval(const struct sxt_expr *expr, const struct sxt_event *event,
                               struct sxt_expr_env *env);
// As a filter: null does not hold.
bool sxt_expr_holds(const struct sxt_expr *expr, const struct sxt_event *event, struct sxt_expr_env *env);

// The same, for one event after another: it first frees the last one's text. A NULL filter passes all.
static inline bool sxt_filter_passes(const struct sxt_expr *filter, const struct sxt_event *event,
                                     struct sxt_expr_env *env)
{
    sxt_arena_reset(&env->scratch);
    return !filter || sxt_expr_holds(filter, event, env);
}

// Whether it uses nothing but the row's columns. The cells are not read.
bool sxt_expr_suits_row(const struct sxt_expr *expr, const struct sxt_named_row *row);
SXT_MUST_USE struct sxt_error *sxt_expr_holds_for_row(const struct sxt_expr *expr,
                                                      const struct sxt_named_row *row, bool *ret);

// For rows alone: a field, like a builtin, is the column of its name. Any other is SXT_E_USAGE.
SXT_MUST_USE struct sxt_error *sxt_expr_list_init_for_row(struct sxt_expr_list *list,
                                                          const struct sxt_named_row *row, const char *text);
SXT_MUST_USE struct sxt_error *sxt_expr_eval_row(const struct sxt_expr *expr, const struct sxt_named_row *row,
                                                 struct sxt_value *ret);

// What its values stand for, going by its last operand: $tid or $host, or a field such as `next_tid`. An
// address is a lone field that the metadata shows in hexadecimal.
enum sxt_meaning { SXT_MEANS_OTHER, SXT_MEANS_THREAD, SXT_MEANS_HOST, SXT_MEANS_ADDRESS };
enum sxt_meaning sxt_expr_meaning(const struct sxt_expr *expr);
// Whether it has $tid, $pid or $comm anywhere.
bool sxt_expr_asks_thread(const struct sxt_expr *expr);

// What can be told from a class alone, so that readers skip whole classes and most events need no test.
enum sxt_verdict { SXT_NEVER, SXT_SOMETIMES, SXT_ALWAYS };
enum sxt_verdict sxt_expr_verdict(const struct sxt_expr *expr, const struct sxt_event_class *cls);

// If the expression is just a field of this class, its accessor, for hot loops; else NULL.
// $tid and its like count as fields too if `env` leaves them to the event's context.
const struct sxt_accessor *sxt_expr_accessor_in(const struct sxt_expr *expr,
                                                const struct sxt_event_class *cls,
                                                const struct sxt_expr_env *env);
// Its value, if that is the same for every event of this class. Or NULL.
const struct sxt_value *sxt_expr_constant_in(const struct sxt_expr *expr, const struct sxt_event_class *cls,
                                             const struct sxt_expr_env *env);
// Whether it is null for every event of this class.
bool sxt_expr_is_absent(const struct sxt_expr *expr, const struct sxt_event_class *cls,
                        const struct sxt_expr_env *env);

// Sets `classes[i]` for each class that `pattern` names: exactly, with `*` wildcards, or without its provider
// where that is unambiguous. None is SXT_E_NOT_FOUND, with the nearest names.
SXT_MUST_USE struct sxt_error *sxt_select_classes(const struct sxt_set *set, const char *pattern,
                                                  bool *classes);
// The same, without the cost of finding the nearest names: gives whether there was any.
bool sxt_try_select_classes(const struct sxt_set *set, const char *pattern, bool *classes);
