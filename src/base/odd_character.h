// odd_character.h: names the characters that come with text pasted from a web page or a word processor. They
// look like plain ones, or like nothing, so an error that only quotes one explains nothing.
#pragma once

#include "base/error.h"
#include "base/value.h"

struct sxt_odd_character {
    size_t length;   // In bytes; 0 if the character is plain ASCII, or is not UTF-8.
    bool blank;      // It looks like a space, or like nothing.
    char name[64];   // "a no-break space (U+00A0)", or "the character U+00E9".
    char remedy[48]; // "replace it with a plain space"; empty if it stands for nothing plain.
};

// Of the character that starts `text`, which may be empty.
struct sxt_odd_character sxt_odd_character(struct sxt_str text);

// The first one with a remedy from byte `at` on; or the text's length.
size_t sxt_find_pasted(struct sxt_str text, size_t at);
// Adds a line about the first one, if there is one, to the error's hint.
SXT_ERROR_MAKER struct sxt_error *sxt_blame_paste(struct sxt_error *err, struct sxt_str text);
