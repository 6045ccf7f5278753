// names.h: wildcard matching, and "did you mean" suggestions for a misspelled name.
#pragma once

#include "base/error.h"
#include "base/value.h"

// In `pattern`, `*` stands for any bytes, and a backslash makes the next byte literal.
bool sxt_wildcard_match(struct sxt_str pattern, struct sxt_str text);

enum { SXT_SUGGESTIONS = 3 };

// Collects the real names that are nearest to a wrong one. Start from {.typed = ...}. Names are borrowed.
struct sxt_suggestions {
    const char *typed;
    size_t count;
    struct {
        const char *name;
        unsigned distance;
    } nearest[SXT_SUGGESTIONS];
};

void sxt_suggestions_offer(struct sxt_suggestions *suggestions, const char *name);

// Gives `err` the hint "did you mean A or B?", if any name was near. `prefix` goes before each, as "--" does.
SXT_ERROR_MAKER struct sxt_error *
sxt_error_suggest(struct sxt_error *err, const struct sxt_suggestions *suggestions, const char *prefix);
