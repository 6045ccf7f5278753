// state_lookup.h: the lookup (trace/state_lookup.h) that gives `@{PATH}` to every expression. A history is
// opened when an expression that may need it is compiled.
#pragma once

#include "trace/set.h"

// Call it once, before anything reads the set. It copies `files`, and costs next to nothing.
SXT_MUST_USE struct sxt_error *sxt_state_lookup_attach(struct sxt_set *set, struct sxt_texts files);
