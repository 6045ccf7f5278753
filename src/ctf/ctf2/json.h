// json.h: a strict JSON reader for CTF 2 metadata. Unlike the packaged ones it keeps every integer from -2^63
// to 2^64 - 1 exact, and knows where each value stands, so that errors can give a line and a column.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/value.h"

enum sxt_json_kind {
    SXT_JSON_NULL,
    SXT_JSON_BOOL,
    SXT_JSON_UNSIGNED, // Any integer from 0 up.
    SXT_JSON_NEGATIVE,
    SXT_JSON_REAL, // Any other number. Metadata has no use for its value.
    SXT_JSON_STRING,
    SXT_JSON_ARRAY,
    SXT_JSON_OBJECT,
};

struct sxt_json {
    enum sxt_json_kind kind;
    uint32_t offset; // In the source.
    uint32_t count;  // Of children.
    const char *key; // In an object.
    const struct sxt_json *next;
    union {
        uint64_t number;    // Two's complement when negative; 0 or 1 for a boolean.
        const char *string; // An escaped zero character becomes U+FFFD.
        const struct sxt_json *first;
    };
};

struct sxt_json_source {
    const char *path;
    struct sxt_str text; // Under 4 GiB.
};

// Values in one text.
enum { SXT_JSON_MOST_VALUES = 4 << 20 };

// Parses the bytes from `begin` to `end`, which hold one value. An end that comes too soon sets *cut.
SXT_MUST_USE struct sxt_error *sxt_json_parse(const struct sxt_json_source *source, size_t begin, size_t end,
                                              struct sxt_arena *arena, bool *cut,
                                              const struct sxt_json **ret);

// NULL unless `object` is an object that has the key.
const struct sxt_json *sxt_json_get(const struct sxt_json *object, const char *key);

// Equal for values that differ only in their spelling and in the order of their keys.
uint64_t sxt_json_hash(const struct sxt_json *value);

SXT_ERROR_MAKER struct sxt_error *sxt_json_place(struct sxt_error *err, const struct sxt_json_source *source,
                                                 size_t offset);
