// value.h: the one dynamic value, shared by fields, expressions and table cells. It owns nothing.
#pragma once

#include <string.h>

#include "base/compiler.h"

// Bytes that belong to someone else. They are not terminated and need not be valid UTF-8.
struct sxt_str {
    const char *data;
    size_t length;
};

// For "%.*s".
#define SXT_STR_ARGS(str) (int)(str).length, (str).data

static inline bool sxt_is(const char *text, const char *expected)
{
    return strcmp(text, expected) == 0;
}

static inline struct sxt_str sxt_str(const char *string)
{
    return (struct sxt_str){string, strlen(string)};
}

static inline bool sxt_str_equal(struct sxt_str a, struct sxt_str b)
{
    return a.length == b.length && (!a.length || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool sxt_str_starts(struct sxt_str text, const char *prefix)
{
    size_t length = strlen(prefix);
    return text.length >= length && memcmp(text.data, prefix, length) == 0;
}

// Bytewise; a prefix comes first.
int sxt_str_compare(struct sxt_str a, struct sxt_str b);

enum sxt_value_kind {
    SXT_NULL, // Unknown or absent.
    SXT_INT,
    SXT_UINT,
    SXT_FLOAT,
    SXT_BOOL, // `u` is 0 or 1.
    SXT_STRING,
};

struct sxt_value {
    enum sxt_value_kind kind;
    union {
        int64_t i;
        uint64_t u;
        double f;
        struct sxt_str s;
    };
};

static inline struct sxt_value sxt_null(void)
{
    return (struct sxt_value){.kind = SXT_NULL};
}

static inline struct sxt_value sxt_int(int64_t i)
{
    return (struct sxt_value){.kind = SXT_INT, .i = i};
}

static inline struct sxt_value sxt_uint(uint64_t u)
{
    return (struct sxt_value){.kind = SXT_UINT, .u = u};
}

static inline struct sxt_value sxt_float(double f)
{
    return (struct sxt_value){.kind = SXT_FLOAT, .f = f};
}

static inline struct sxt_value sxt_bool(bool b)
{
    return (struct sxt_value){.kind = SXT_BOOL, .u = b};
}

static inline struct sxt_value sxt_bytes(const char *data, size_t length)
{
    return (struct sxt_value){.kind = SXT_STRING, .s = {data, length}};
}

// NULL gives the null value.
static inline struct sxt_value sxt_string(const char *string)
{
    return string ? sxt_bytes(string, strlen(string)) : sxt_null();
}

static inline sxt_i128 sxt_value_widen(const struct sxt_value *integer)
{
    return integer->kind == SXT_INT ? (sxt_i128)integer->i : (sxt_i128)integer->u;
}

// A total order: null, then numbers by their exact value whatever their kind, then NaN, then strings.
int sxt_value_compare(const struct sxt_value *a, const struct sxt_value *b);

struct sxt_texts {
    const char **items;
    size_t count;
};
