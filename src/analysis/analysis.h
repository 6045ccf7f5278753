// analysis.h: an analysis is one question that can be put to a trace set, and it is data: a name, options,
// tables and a function. The command line and its help read the entries in registry.c and know no analysis
// themselves, so a new question is one new file and one line there.
#pragma once

#include "index/clocks.h"
#include "query/needs.h"
#include "query/option.h"
#include "query/query.h"
#include "trace/open.h"

struct sxt_analysis {
    const char *name;
    const char *summary;     // One line.
    const char *description; // A paragraph or two for --help.
    const char *examples;    // Whole commands, one a line.

    const struct sxt_option *options; // Ended by one with no name; or NULL.
    size_t args_size;
    const struct sxt_table *const *tables; // Ended by NULL. CSV shows the first. NULL for a stream of lines.
    const struct sxt_table *const *tables_at; // Optional. In their place when the option --at is given.

    // Optional, with an option --check. That is applied to whichever of these comes first; NULL ends them.
    const struct sxt_table *const *checked;
    // Optional. The command that explains a failed check, given the same options: "sched --table worst".
    const char *explained_by;

    // Its --filter may name columns of its own. If it does, the query has only the filter's text.
    bool filters_rows;
    enum sxt_clock_use clocks;
    // Optional. Initialises `ret` with the events that it pairs, to synchronize on if there are no packets.
    sxt_messages_fn *messages;
    // Optional. Whether a lone argument is a file of its own, rather than a trace.
    bool (*takes_file)(const char *path);
    // It makes a trace rather than reading one: it takes one `file` or none, and no common option. Being
    // cancelled is its ordinary end, so a program should cancel it rather than die.
    bool records;
    // Its first operand and the rest are two recordings. It gets no set, and opens each with sxt_ask_side.
    bool compares;
    bool no_operands; // For help: not even a file.
    // It writes files that its options name, so only the command line may run it. A program should cancel it
    // rather than die, so that it can clear up; that is a failure.
    bool writes;

    // Optional; without it, a team (base/team.h) cannot run it. Refuses arguments that a team cannot follow.
    struct sxt_error *(*check_for_team)(const void *args);

    // Optional. Checks the arguments, and may change how the traces are opened. Times are not known yet.
    struct sxt_error *(*prepare)(const void *args, struct sxt_open_options *open);
    struct sxt_error *(*run)(struct sxt_query *query, const void *args);
    // Optional. Finds what the set lacks for this analysis; nothing if it can run.
    sxt_missing_fn *missing;
};

// All of them, in the order of --help, ended by NULL.
extern const struct sxt_analysis *const sxt_analyses[];

// An unknown name is SXT_E_USAGE, with the nearest ones.
SXT_MUST_USE struct sxt_error *sxt_analysis_find(const char *name, const struct sxt_analysis **ret);

// Whether it gives tables, and writes no file unless an option names one: a browser or SQL may run it.
bool sxt_analysis_only_reads(const struct sxt_analysis *analysis);

// The `check_for_team` of an analysis that a team can run with any arguments.
SXT_MUST_USE struct sxt_error *sxt_suits_any_team(const void *args);
