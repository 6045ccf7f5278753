// solve.h: fits clocks to evidence. Numbers go in and transforms come out; it knows nothing of traces.
//
//     evidence ─► fit: a link per pair of hosts ─► reduce: a transform and a bound per host
#pragma once

#include "sync/solution.h"

// It may reorder the evidence's records. Every peer of a team gets the solution, which must be by the hull.
SXT_MUST_USE struct sxt_error *sxt_solve(struct sxt_evidence *evidence,
                                         const struct sxt_solve_options *options, struct sxt_solution **ret);
