// option.h: an option of a command, and how its text becomes a value. Errors are SXT_E_USAGE.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/value.h"

// What an option stores in its analysis's arguments, which start out zeroed.
enum sxt_option_type {
    SXT_OPTION_FLAG,      // bool
    SXT_OPTION_COUNT,     // uint64_t
    SXT_OPTION_INTEGER,   // int64_t
    SXT_OPTION_TIME,      // sxt_ns; SXT_NO_TIME when it is not given
    SXT_OPTION_TEXT,      // const char *
    SXT_OPTION_LIST,      // const char *; given again, the values are joined by commas
    SXT_OPTION_CHOICE,    // int: 1 for the first of the words in `value`, which has `|` between them
    SXT_OPTION_CONDITION, // const char *: an expression; given again, all must hold
    SXT_OPTION_TEXTS,     // struct sxt_texts: one for each time that it is given
    SXT_OPTION_LIMIT,     // const uint64_t *: a count; NULL when it is not given, since 0 is one too
    // Files or folders, stored as TEXT, LIST and TEXTS are. Only the command line may give them.
    SXT_OPTION_PATH,
    SXT_OPTION_PATH_LIST,
    SXT_OPTION_PATHS,
};

struct sxt_option {
    const char *name; // Without dashes.
    enum sxt_option_type type;
    size_t offset;
    const char *value; // What help calls its value, such as "EVENT"; NULL for a flag.
    const char *help;
    const char *fallback; // The default, as a user would type it; or NULL.
    char letter;          // A short form; or 0.
};

// An option as it was given, by its name without dashes.
struct sxt_setting {
    const char *name;
    const char *value; // NULL for a bare flag, or for a number.
    // A door that has a flag, a limit or a time as a number gives it so. Times are in nanoseconds.
    enum { SXT_AS_TEXT, SXT_AS_NUMBER, SXT_AS_TIME_FROM_START } form;
    int64_t number;
};

// Stores the value in `args`, with what that points at in `arena`. A flag's text is NULL, "true" or "false".
// Not for times, which need the trace.
SXT_MUST_USE struct sxt_error *sxt_option_store(const struct sxt_option *option, struct sxt_setting setting,
                                                struct sxt_arena *arena, void *args);

// For doors that others can reach: a file is not theirs to name, and a count may cost memory.
bool sxt_option_names_a_file(const struct sxt_option *option);
bool sxt_option_is_a_count(const struct sxt_option *option);
