#define SXT_DEFINES_ERRORS
#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// Never written to: every function that changes an error leaves this one alone.
static const struct sxt_error no_memory = {
    .code = SXT_E_NO_MEMORY,
    .message = "out of memory",
    .offset = SXT_NO_OFFSET,
};

struct sxt_error *sxt_no_memory(void)
{
    return (struct sxt_error *)&no_memory;
}

SXT_PRINTF(1, 0) static char *format_text(const char *format, va_list arguments)
{
    char *text;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

struct sxt_error *sxt_vfail(enum sxt_code code, const char *format, va_list arguments)
{
    char *message = format_text(format, arguments);
    struct sxt_error *err = message ? malloc(sizeof(*err)) : NULL;
    if (!err) {
        free(message);
        return sxt_no_memory();
    }
    *err = (struct sxt_error){.code = code, .message = message, .offset = SXT_NO_OFFSET};
    return err;
}

struct sxt_error *sxt_fail(enum sxt_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct sxt_error *err = sxt_vfail(code, format, arguments);
    va_end(arguments);
    return err;
}

struct sxt_error *sxt_fail_errno(const char *file, const char *action)
{
    if (errno == ENOMEM)
        return sxt_no_memory();
    return sxt_error_at_offset(sxt_fail(SXT_E_IO, "cannot %s: %m", action), file, SXT_NO_OFFSET);
}

static void set_file(struct sxt_error *err, const char *file)
{
    if (!file)
        return;
    char *copy = strdup(file);
    free(err->file);
    err->file = copy;
}

struct sxt_error *sxt_error_at_offset(struct sxt_error *err, const char *file, uint64_t offset)
{
    if (err != &no_memory) {
        set_file(err, file);
        err->offset = offset;
    }
    return err;
}

struct sxt_error *sxt_error_at_line(struct sxt_error *err, const char *file, uint64_t line, uint64_t column)
{
    if (err != &no_memory) {
        set_file(err, file);
        err->line = line;
        err->column = column;
    }
    return err;
}

struct sxt_error *sxt_error_hint(struct sxt_error *err, const char *format, ...)
{
    if (err == &no_memory)
        return err;
    va_list arguments;
    va_start(arguments, format);
    char *hint = format_text(format, arguments);
    va_end(arguments);
    free(err->hint);
    err->hint = hint;
    return err;
}

struct sxt_error *sxt_error_wrap(struct sxt_error *cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct sxt_error *err = sxt_vfail(cause->code, format, arguments);
    va_end(arguments);
    if (err == &no_memory)
        return cause;
    err->cause = cause;
    return err;
}

void sxt_error_destroy(struct sxt_error *err)
{
    while (err && err != &no_memory) {
        struct sxt_error *cause = err->cause;
        free(err->message);
        free(err->hint);
        free(err->file);
        free(err);
        err = cause;
    }
}

struct sxt_error *sxt_option_blame(const char *name, struct sxt_error *err)
{
    if (!err || err->code == SXT_E_NO_MEMORY)
        return err;
    struct sxt_error *prefixed = sxt_fail(err->code, "--%s: %s", name, err->message);
    if (prefixed->code != SXT_E_NO_MEMORY) {
        char *plain = err->message;
        err->message = prefixed->message;
        prefixed->message = plain;
    }
    sxt_error_destroy(prefixed);
    return err;
}
