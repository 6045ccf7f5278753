// json.h: writes a reply's JSON, commas included: each function puts one before its value where one is due.
// `key` is NULL inside an array and for the outermost value.
//
//     sxt_put_open(out, NULL, '{');
//     sxt_put_ns(out, "begin", span.begin);
//     sxt_put_close(out, '}');
#pragma once

#include "base/escape.h"
#include "base/ns.h"

// For a value that the caller then writes itself.
void sxt_put_key(struct sxt_text *out, const char *key);

void sxt_put_open(struct sxt_text *out, const char *key, char bracket);
void sxt_put_close(struct sxt_text *out, char bracket);

void sxt_put_null(struct sxt_text *out, const char *key);
void sxt_put_bool(struct sxt_text *out, const char *key, bool value);
void sxt_put_str(struct sxt_text *out, const char *key, struct sxt_str value);
// NULL gives null.
void sxt_put_string(struct sxt_text *out, const char *key, const char *value);

// These two write an integer that JavaScript would round as a string.
void sxt_put_int(struct sxt_text *out, const char *key, int64_t value);
void sxt_put_value(struct sxt_text *out, const char *key, struct sxt_value value);

// The same, but a text is cut to `longest` bytes, and then ends in an ellipsis.
void sxt_put_brief(struct sxt_text *out, const char *key, struct sxt_value value, size_t longest);

// A time or a duration: always a string, but SXT_NS_MIN and SXT_NS_MAX give null.
void sxt_put_ns(struct sxt_text *out, const char *key, sxt_ns value);
