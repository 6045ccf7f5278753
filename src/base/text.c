#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

bool sxt_text_grow(struct sxt_text *text, size_t extra)
{
    char *data = NULL;
    size_t capacity = 0;
    if (!text->failed && extra < SIZE_MAX / 4 - text->length) {
        capacity = SXT_MAX(2 * text->capacity, text->length + extra + 64);
        data = realloc(text->data, capacity);
    }
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void sxt_text_repeat(struct sxt_text *text, char c, size_t count)
{
    char *out = sxt_text_reserve(text, count);
    if (out) {
        memset(out, c, count);
        text->length += count;
    }
}

void sxt_text_vprintf(struct sxt_text *text, const char *format, va_list arguments)
{
    for (size_t room = 128;;) {
        char *out = sxt_text_reserve(text, room);
        if (!out)
            return;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(out, room + 1, format, copy);
        va_end(copy);
        if (length < 0) {
            text->failed = true;
            return;
        }
        if ((size_t)length <= room) {
            text->length += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void sxt_text_printf(struct sxt_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sxt_text_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *sxt_text_string(struct sxt_text *text)
{
    if (!text->data)
        return "";
    text->data[text->length] = '\0'; // A spare byte is always reserved.
    return text->data;
}

static void describe_place(const struct sxt_error *err, struct sxt_text *out)
{
    size_t start = out->length;
    if (err->file)
        sxt_text_add(out, err->file);
    if (err->line) {
        sxt_text_printf(out, "%s%" PRIu64, err->file ? ":" : "line ", err->line);
        if (err->column)
            sxt_text_printf(out, "%s%" PRIu64, err->file ? ":" : ", column ", err->column);
    } else if (err->offset != SXT_NO_OFFSET) {
        sxt_text_printf(out, "%sbyte %" PRIu64, err->file ? ", " : "", err->offset);
    }
    if (out->length > start)
        sxt_text_add(out, ": ");
}

void sxt_error_describe(const struct sxt_error *err, struct sxt_text *out)
{
    for (const struct sxt_error *e = err; e; e = e->cause) {
        if (e != err)
            sxt_text_add(out, "\n  caused by: ");
        describe_place(e, out);
        sxt_text_add(out, e->message);
    }
    for (const struct sxt_error *e = err; e; e = e->cause) {
        for (const char *line = e->hint; line && *line;) {
            size_t length = strcspn(line, "\n");
            sxt_text_add(out, "\n  ");
            sxt_text_append(out, line, length);
            line += length + (line[length] == '\n');
        }
    }
}

void sxt_text_deinit(struct sxt_text *text)
{
    free(text->data);
    *text = (struct sxt_text){0};
}
