// text.h: a growing run of bytes, for building text.
// Appending reports nothing: running out of memory is remembered, and asked for once with sxt_text_error.
// A zeroed struct is an empty text.
#pragma once

#include <string.h>

#include "base/error.h"

struct sxt_text {
    char *data; // Not terminated, until sxt_text_string.
    size_t length, capacity;
    bool failed;
};

SXT_COLD bool sxt_text_grow(struct sxt_text *text, size_t extra);

// Room for `extra` bytes at the end, or NULL. Write there, then call sxt_text_commit.
static inline char *sxt_text_reserve(struct sxt_text *text, size_t extra)
{
    if (SXT_UNLIKELY(text->capacity - text->length <= extra) && !sxt_text_grow(text, extra))
        return NULL;
    return text->data + text->length;
}

static inline void sxt_text_commit(struct sxt_text *text, const char *end)
{
    text->length = (size_t)(end - text->data);
}

static inline void sxt_text_append(struct sxt_text *text, const void *bytes, size_t length)
{
    char *out = sxt_text_reserve(text, length);
    if (SXT_LIKELY(out) && length) {
        memcpy(out, bytes, length);
        text->length += length;
    }
}

static inline void sxt_text_add(struct sxt_text *text, const char *string)
{
    sxt_text_append(text, string, strlen(string));
}

static inline void sxt_text_char(struct sxt_text *text, char c)
{
    sxt_text_append(text, &c, 1);
}

void sxt_text_repeat(struct sxt_text *text, char c, size_t count);
SXT_PRINTF(2, 3) void sxt_text_printf(struct sxt_text *text, const char *format, ...);
SXT_PRINTF(2, 0) void sxt_text_vprintf(struct sxt_text *text, const char *format, va_list arguments);

// The text so far, terminated; borrowed until the next change. Never NULL.
const char *sxt_text_string(struct sxt_text *text);

static inline struct sxt_error *sxt_text_error(const struct sxt_text *text)
{
    return text->failed ? sxt_no_memory() : NULL;
}

// Appends the error for people: a line, one more for each cause, then the hints. No newline ends it.
void sxt_error_describe(const struct sxt_error *err, struct sxt_text *out);

void sxt_text_deinit(struct sxt_text *text);
SXT_DEFINE_AUTO_VALUE(sxt_text)

// For a function that returns an error: gives the text as a string, or returns if memory ran out.
#define SXT_TRY_STRING(text) SXT_TRY_ALLOC((text)->failed ? NULL : sxt_text_string(text))
