// escape.h: UTF-8, and the escaping of untrusted bytes for JSON, terminals and shells.
#pragma once

#include "base/text.h"
#include "base/value.h"

// The length of the valid UTF-8 character that starts `bytes` (at least one byte long), or 0.
size_t sxt_utf8_decode(struct sxt_str bytes, uint32_t *code_point);
// Writes up to four bytes and returns their end. What is not a character becomes U+FFFD.
char *sxt_utf8_encode(char *out, uint32_t code_point);

// A JSON string, quotes included. A byte that is not UTF-8 becomes U+FFFD.
void sxt_json_string(struct sxt_text *out, struct sxt_str string);
// The same without the quotes.
void sxt_json_characters(struct sxt_text *out, struct sxt_str string);
// JSON has no number for NaN and the infinities: they are the strings "nan", "inf" and "-inf".
void sxt_json_value(struct sxt_text *out, const struct sxt_value *value);

// For a terminal: control characters and bytes that are not UTF-8 become \n, \t, \r or \xNN.
void sxt_printable(struct sxt_text *out, struct sxt_str string);

// One word of a command that bash, zsh and fish read alike, quoted only where it must be. It is printable.
void sxt_shell_word(struct sxt_text *out, const char *word);
// " --NAME VALUE" in such a command. `value` is NULL for a flag.
void sxt_shell_option(struct sxt_text *out, const char *name, const char *value);
