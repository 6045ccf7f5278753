// gate.h: applies --check to each row of a command's summary as it is made, whether or not it is shown.
// Commands on requests know more of what a trace may hide, and have request/verdict.h in its place.
#pragma once

#include "query/check.h"
#include "query/query.h"

// The option, whose text goes at `offset` in the arguments. `example` is a string literal.
#define SXT_CHECK_OPTION(offset, example)                                                                    \
    {                                                                                                        \
        "check", SXT_OPTION_LIST, offset, "CONDITION", "exit with status 4 unless it holds: '" example "'",  \
            NULL, 0                                                                                          \
    }

// Start from the first two members. It must stay where it is while the report is in use.
struct sxt_gate {
    struct sxt_query *query;
    const char *text;

    struct sxt_checks checks;
    SXT_ARRAY(struct sxt_check_tally) tallies; // By check.
    uint64_t rows;
};

// Watches whichever of `tables` comes first. They are ended by NULL.
SXT_MUST_USE struct sxt_error *sxt_gate_open(struct sxt_gate *gate, const struct sxt_table *const *tables);
// Warns of each check that does not hold, and sets the query's `check_failed`.
SXT_MUST_USE struct sxt_error *sxt_gate_close(struct sxt_gate *gate);
void sxt_gate_cleanup(struct sxt_gate *gate);
