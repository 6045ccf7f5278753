// verbs.h: what the names of events say about pairing them. A verb is a word such as `send` or `Begin`
// anywhere in a name, and two names are partners when they differ only in a pair of opposite verbs.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "match/pairer.h"

struct sxt_name_list {
    SXT_ARRAY(const char *) names; // The caller frees the array.
};

// Appends every name that would be the partner of `name`, in `arena`. `name_is_to` says which end it is.
SXT_MUST_USE struct sxt_error *sxt_partner_names(struct sxt_arena *arena, const char *name, bool name_is_to,
                                                 struct sxt_name_list *ret);

// The rules that suit two names, which may have wildcards. `kernel` says that both are a kernel's events.
SXT_MUST_USE struct sxt_error *sxt_rules_by_name(const char *from, const char *to, bool kernel,
                                                 struct sxt_pairing_rules *ret);

// Whether one of the name's words is in `words`, which is lower case with spaces between.
bool sxt_name_has_word(const char *name, const char *words);
