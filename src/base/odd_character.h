// odd_character.h: names the characters that come with text pasted from a web page or a word processor. They
// look like plain ones, or like nothing, so an error that only quotes one explains nothing.
#pragma once

#include "base/value.h"

struct sxt_odd_character {
    size_t length;   // In bytes; 0 if the character is plain ASCII, or is not UTF-8.
    char name[64];   // "a no-break space (U+00A0)", or "the character U+00E9".
    char remedy[48]; // "replace it with a plain space"; empty if it stands for nothing plain.
};

// Of the character that starts `text`, which may be empty.
struct sxt_odd_character sxt_odd_character(struct sxt_str text);
