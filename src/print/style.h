// style.h: what the options of `print` choose.
#pragma once

#include "table/report.h"

// Which parts of a line of text have names: --names.
enum sxt_print_name {
    SXT_NAME_PAYLOAD = 1 << 0,
    SXT_NAME_CONTEXT = 1 << 1,
    SXT_NAME_SCOPE = 1 << 2,
    SXT_NAME_HEADER = 1 << 3,
};

// What comes between the time and the event's name: --fields.
enum sxt_print_extra {
    SXT_EXTRA_TRACE = 1 << 0,
    SXT_EXTRA_HOSTNAME = 1 << 1,
    SXT_EXTRA_DOMAIN = 1 << 2,
    SXT_EXTRA_PROCNAME = 1 << 3,
    SXT_EXTRA_VPID = 1 << 4,
    SXT_EXTRA_LOG_LEVEL = 1 << 5,
    SXT_EXTRA_EMF = 1 << 6,
};

struct sxt_print_style {
    enum sxt_format format; // The other members only affect text.
    unsigned names, extras;
    bool cycles, date, gmt, seconds, no_delta;

    bool raw_text; // In every format: text with a length does not end at a zero.
};
