// parallel.h: runs numbered tasks on a few threads.
#pragma once

#include "base/error.h"

enum { SXT_MAX_JOBS = 256 };

// The cores that this process may use.
unsigned sxt_available_cores(void);

// `worker` is below the number of jobs, and no two running tasks share it: use it to index scratch state.
typedef struct sxt_error *sxt_task_fn(void *context, unsigned worker, size_t task);

// Runs tasks 0 to count - 1, started in order, on up to `jobs` threads, of which the caller's is one.
// After a failure no task starts, and the error of the lowest task is returned, so it does not depend on
// `jobs`. If threads cannot be made, fewer do the work: a task must never wait for a later one.
SXT_MUST_USE struct sxt_error *sxt_parallel_for(unsigned jobs, size_t count, sxt_task_fn *run, void *context);
