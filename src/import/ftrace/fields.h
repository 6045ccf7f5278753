// fields.h: an event whose fields are only known once it has been read, such as a line of text. Events with
// one name and the same fields have one *shape*, and each shape is a class.
#pragma once

#include "import/alias.h"
#include "import/ftrace/output.h"

enum sxt_ftrace_type {
    SXT_FTRACE_SIGNED = 'i',
    SXT_FTRACE_UNSIGNED = 'u',
    SXT_FTRACE_ADDRESS = 'x',
    SXT_FTRACE_TEXT = 's',
    SXT_FTRACE_BYTE = 'b',
};

enum { SXT_FTRACE_MOST_FIELDS = 128, SXT_FTRACE_ANY_COUNT = 255 };

// A zeroed struct is ready for sxt_fields_start.
struct sxt_ftrace_fields {
    // The name; then for each field its type, its count of elements or 0, and its name. Names end with a
    // zero.
    struct sxt_text shape;
    struct sxt_text payload;
    unsigned count;
    const char *alias; // One of import/alias.h, or NULL.
};

void sxt_ftrace_fields_deinit(struct sxt_ftrace_fields *fields);

// The event's name is `prefix` and `name` together.
void sxt_fields_start(struct sxt_ftrace_fields *fields, const char *prefix, struct sxt_str name);
void sxt_fields_number(struct sxt_ftrace_fields *fields, struct sxt_str name, enum sxt_ftrace_type type,
                       uint64_t value);
// Up to its first zero byte, if it has one.
void sxt_fields_text(struct sxt_ftrace_fields *fields, struct sxt_str name, struct sxt_str text);
// An array of bytes, or else of numbers of 64 bits. Unless it `varies`, it has 1 to 254 elements.
void sxt_fields_array(struct sxt_ftrace_fields *fields, struct sxt_str name, enum sxt_ftrace_type type,
                      const void *elements, size_t count, bool varies);

// What a program wrote to trace_marker, or the kernel with trace_printk, as `buf`. A marker of atrace's also
// gets its parts as fields, and an alias that says what it is.
void sxt_fields_message(struct sxt_ftrace_fields *fields, struct sxt_str message);

SXT_MUST_USE struct sxt_error *sxt_fields_write(struct sxt_ftrace_fields *fields,
                                                struct sxt_ftrace_output *output,
                                                struct sxt_ftrace_lane *lane,
                                                const struct sxt_ftrace_context *context);
