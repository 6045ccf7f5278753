// fields.h: what the names in an expression mean to an event class.
#pragma once

#include "expr/syntax.h"
#include "trace/set.h"

// Looks in the payload, then in the specific, common and packet contexts. *ret is NULL if none has the field.
SXT_MUST_USE struct sxt_error *sxt_expr_find_field(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                                   const struct sxt_field_path *path,
                                                   const struct sxt_accessor **ret);

// Fails for the first field of `syntax` that none of `classes` (NULL for all) has. `text` is its source.
SXT_MUST_USE struct sxt_error *sxt_expr_check_fields(const struct sxt_set *set, const bool *classes,
                                                     const char *text, const struct sxt_syntax *syntax);
