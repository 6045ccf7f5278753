// text_lines.h: the small text files that people type for `sync`, a line of fields at a time.
// Fields have blanks between them, or else commas or semicolons throughout the line. `#` starts a comment.
// Lines end in LF, CR LF or CR. The file may be a pipe, and of any size.
#pragma once

#include "base/error.h"
#include "base/monitor.h"
#include "base/ns.h"
#include "base/value.h"

enum { SXT_MOST_FIELDS = 5 };

// Borrowed for the call that it is given to.
struct sxt_text_line {
    const char *path, *start;
    uint64_t number;
    struct sxt_str fields[SXT_MOST_FIELDS]; // Any more are left out.
    size_t count;                           // At least 1.
};

struct sxt_line_sink {
    struct sxt_error *(*line)(void *context, const struct sxt_text_line *line);
    // Optional. A short cut for lines of the usual form: takes the one at *at and moves *at to its end, or
    // leaves *at alone. A line's end always follows, and then eight readable bytes.
    struct sxt_error *(*plain_line)(void *context, const char **at);
    void *context;
};

SXT_MUST_USE struct sxt_error *sxt_read_lines(const char *path, const struct sxt_line_sink *sink,
                                              struct sxt_monitor *monitor);

// An SXT_E_CORRUPT at a field, or at the end of the last one if `field` is the line's count.
SXT_ERROR_MAKER SXT_PRINTF(3, 4) struct sxt_error *sxt_field_fail(const struct sxt_text_line *line,
                                                                  size_t field, const char *format, ...);

// A number in any form that C has, of units of 10^`digits` ns; rounded once, to the nanosecond. `what` says
// what was expected.
SXT_MUST_USE struct sxt_error *sxt_field_time(const struct sxt_text_line *line, size_t field, int digits,
                                              const char *what, sxt_ns *ret);
