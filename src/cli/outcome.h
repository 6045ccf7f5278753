// outcome.h: the exit statuses, and the words for a failure. `sextant-mpi` has the same.
#pragma once

#include "analysis/request.h"

enum status { DONE, NO_ANSWER, WRONG_USAGE, DAMAGED, CHECK_FAILED };

enum status status_of_answer(const struct sxt_request *request, bool saw_damage);
// Appends what to tell the user. `analysis` may be NULL.
enum status describe_failure(const struct sxt_error *err, const struct sxt_analysis *analysis,
                             struct sxt_text *out);

// For a report that nobody will read.
extern const struct sxt_output nowhere;
