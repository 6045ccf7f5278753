// process.h: how `sextant` and `sextant-mpi` both start and end.
#pragma once

#include "analysis/invocation.h"

enum status { DONE, NO_ANSWER, WRONG_USAGE, DAMAGED, CHECK_FAILED };

// Signals, the time zone, and what large sets of traces need. The library leaves these alone.
void set_up_process(void);
// The C library takes a zone that it does not know for UTC.
SXT_MUST_USE struct sxt_error *check_time_zone(void);

enum status status_of_answer(const struct sxt_invocation *invocation, bool saw_damage);
// Appends what to tell the user. `analysis` may be NULL.
enum status describe_failure(const struct sxt_error *err, const struct sxt_analysis *analysis,
                             struct sxt_text *out);

// For a report that nobody will read.
extern const struct sxt_output nowhere;
