// values.h: from what an event's line shows of a field, back to the value that the kernel recorded.
#pragma once

#include "import/ftrace/fields.h"

enum sxt_ftrace_notation {
    SXT_AS_ANYTHING = '?', // Judged by its looks.
    SXT_AS_TEXT = 's',
    SXT_AS_DECIMAL = 'd',   // Or hexadecimal after `0x`, or a name such as TCP_CLOSE.
    SXT_AS_HEX = 'x',       // With or without `0x`.
    SXT_AS_STATE = 'S',     // The kernel's letters for a thread's state.
    SXT_AS_OLD_STATE = 'O', // trace-cmd's.
    SXT_AS_DEVICE = 'D',    // MAJOR,MINOR
    SXT_AS_ARGUMENTS = 'A', // The six of a system call.
    SXT_AS_IP = 'I',        // An address of either version.
    SXT_AS_ENDPOINT = 'E',  // ADDRESS:PORT. The field `saddr` brings `sport`, and `daddr` brings `dport`.
    SXT_AS_NOTHING = '-',   // It is no field.
};

// Adds the field, if all of the text is in that notation.
bool sxt_add_value(struct sxt_ftrace_fields *fields, struct sxt_str name, enum sxt_ftrace_notation notation,
                   struct sxt_str text);
// All of the text, with or without `0x`.
bool sxt_parse_hex(struct sxt_str text, uint64_t *ret);
