// rank_usage.h: what each rank did, for those who size a job (SEXTANT_MPI_WORK in docs/mpi.md).
#pragma once

#include "mpi/ranks.h"

SXT_MUST_USE struct sxt_error *rank_usage_check_setting(void);

// Collective. If the leader's environment asks for it, it writes a line for each rank to standard error.
SXT_MUST_USE struct sxt_error *rank_usage_report(struct ranks *ranks);
