// analysis.h: an analysis is one question that can be put to a trace set, and it is data: a name, options,
// tables and a function. The command line and its help read the entries in registry.c and know no analysis
// themselves, so a new question is one new file and one line there.
#pragma once

#include <sys/types.h>

#include "expr/expr.h"
#include "table/report.h"
#include "trace/set.h"

// What an option stores in its analysis's arguments, which start out zeroed.
enum sxt_option_type {
    SXT_OPTION_FLAG,      // bool
    SXT_OPTION_COUNT,     // uint64_t
    SXT_OPTION_INTEGER,   // int64_t
    SXT_OPTION_DURATION,  // sxt_ns
    SXT_OPTION_TIME,      // sxt_ns; SXT_NO_TIME when it is not given
    SXT_OPTION_TEXT,      // const char *
    SXT_OPTION_LIST,      // const char *; given again, the values are joined by commas
    SXT_OPTION_CHOICE,    // int: 1 for the first of the words in `value`, which has `|` between them
    SXT_OPTION_CONDITION, // const char *: an expression; given again, all must hold
    SXT_OPTION_TEXTS,     // struct sxt_texts: one for each time that it is given
};

struct sxt_texts {
    const char **items;
    size_t count;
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

// What every analysis is given, from the options that all share.
struct sxt_query {
    const struct sxt_set *set;
    struct sxt_span span;          // --begin and --end.
    const struct sxt_expr *filter; // Or NULL.
    const char *filter_text;       // As it was given; or NULL.
    struct sxt_report *report;
    struct sxt_monitor *monitor;
    const char *traces;     // The TRACE arguments, quoted for a shell, for commands that an answer suggests.
    const char *same_clock; // The options that give such a command the same times, each after a space.
    const char *file;       // In place of `set`, for an analysis that takes one; or NULL.
    const struct sxt_clock_options *clock_options; // See clocks.h.
    const struct sxt_solution *solution;           // NULL unless the clocks were corrected.
    bool check_failed;                             // The analysis sets this when a --check does not hold.
};

// The classes that the filter can hold for, by index, from malloc. NULL when there is no filter.
SXT_MUST_USE struct sxt_error *sxt_query_classes(const struct sxt_query *query, bool **ret);

// The permissions that output in `folder` must be created without, to be no more readable than the input.
mode_t sxt_query_withheld(const struct sxt_query *query, const char *folder);

// Appends --begin and --end to a suggested command, but for an end that is open. `trace` may be empty; it
// lets the date be left out.
void sxt_shell_span(struct sxt_text *out, const struct sxt_set *set, struct sxt_span span,
                    struct sxt_span trace);
void sxt_shell_time(struct sxt_text *out, const struct sxt_set *set, const char *option, sxt_ns time,
                    struct sxt_span trace);

enum sxt_clock_use {
    SXT_CLOCKS_CORRECTED,   // Unless --no-sync.
    SXT_CLOCKS_AS_RECORDED, // Unless --sync, or an option that implies it.
    SXT_CLOCKS_SHOWN,    // It fits them itself, so they are only corrected for the sake of --begin and --end.
    SXT_CLOCKS_PREPARED, // The same, but the fit is for later commands.
};

struct sxt_candidates;

struct sxt_analysis {
    const char *name;
    const char *summary;     // One line.
    const char *description; // A paragraph or two for --help.
    const char *examples;    // Whole commands, one a line.

    const struct sxt_option *options; // Ended by one with no name; or NULL.
    size_t args_size;
    const struct sxt_table *const *tables; // Ended by NULL. CSV shows the first. NULL for a stream of lines.
    const struct sxt_table *const *tables_at; // Optional. In their place when the option --at is given.

    enum sxt_clock_use clocks;
    // Optional. Initialises `ret` with the events that it pairs, to synchronize on if there are no packets.
    struct sxt_error *(*messages)(const struct sxt_set *set, const void *args, struct sxt_candidates *ret);
    // Optional. Whether a lone argument is a file of its own, rather than a trace.
    bool (*takes_file)(const char *path);
    // It makes a trace rather than reading one: it takes one `file` or none, and no common option. Being
    // cancelled is its ordinary end, so a program should cancel it rather than die.
    bool records;
    // It writes files that its options name, so only the command line may run it. A program should cancel it
    // rather than die, so that it can clear up; that is a failure.
    bool writes;

    // Optional; without it, a team (base/team.h) cannot run it. Refuses arguments that a team cannot follow.
    struct sxt_error *(*check_for_team)(const void *args);

    // Optional. Checks the arguments, and may change how the traces are opened. Times are not known yet.
    struct sxt_error *(*prepare)(const void *args, struct sxt_open_options *open);
    struct sxt_error *(*run)(struct sxt_query *query, const void *args);
    // Optional. Appends what the set lacks for this analysis, and how to record it; nothing if it can run.
    struct sxt_error *(*missing)(const struct sxt_set *set, struct sxt_text *out);
};

// All of them, in the order of --help, ended by NULL.
extern const struct sxt_analysis *const sxt_analyses[];

// An unknown name is SXT_E_USAGE, with the nearest ones.
SXT_MUST_USE struct sxt_error *sxt_analysis_find(const char *name, const struct sxt_analysis **ret);

// Whether it gives tables, and writes no file unless an option names one: a browser or SQL may run it.
bool sxt_analysis_only_reads(const struct sxt_analysis *analysis);

// The `check_for_team` of an analysis that a team can run with any arguments.
SXT_MUST_USE struct sxt_error *sxt_suits_any_team(const void *args);
