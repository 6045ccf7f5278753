// label_syntax.h: the scanning of text that the files behind labels.h share.
#pragma once

#include "base/value.h"

// Whether `words`, which have a blank after each, include this one in any case.
bool sxt_is_among(struct sxt_str word, const char *words);
// How many of the first bytes are among `set`.
size_t sxt_run_of(struct sxt_str text, const char *set);

#define SXT_DIGITS "0123456789"
#define SXT_CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SXT_LETTERS SXT_CAPITALS "abcdefghijklmnopqrstuvwxyz"

// Moves past `prefix`, if the text starts with it.
static inline bool sxt_skip_prefix(struct sxt_str *text, const char *prefix)
{
    if (!sxt_str_starts(*text, prefix))
        return false;
    *text = (struct sxt_str){text->data + strlen(prefix), text->length - strlen(prefix)};
    return true;
}
