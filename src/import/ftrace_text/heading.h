// heading.h: what starts the line of an event, as kernel/trace/trace_output.c and `trace-cmd report` write
// it.
//
//     [INSTANCE:] NAME-TID [(TGID)] [CPU] [FLAGS] TIME:
//     NAME-TID CPUFLAGS TIME:                             the latency format, with a time such as `12us`
#pragma once

#include "import/ftrace/output.h"

struct sxt_line_heading {
    struct sxt_ftrace_context context;
    uint32_t cpu;
    bool has_pid, has_flags;
};

// Takes the heading off the line, if it has one.
bool sxt_take_heading(struct sxt_str *line, struct sxt_line_heading *ret);

// Its parts. `NAME-TID` is all of the text, but for blanks; the name is padded to `width`.
bool sxt_parse_task(struct sxt_str text, size_t width, struct sxt_ftrace_context *ret);
// A decimal number, times 10^`digits`.
bool sxt_take_decimal(struct sxt_str *text, unsigned digits, uint64_t *ret);
