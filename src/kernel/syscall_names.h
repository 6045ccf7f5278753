// syscall_names.h: the names of system calls that a trace gives by number, as perf's does. The numbers differ
// between architectures; libseccomp knows them.
#pragma once

#include "base/error.h"

// `machine` is as `uname -m` gives it. *ret is the caller's to free, and NULL if either is not known.
SXT_MUST_USE struct sxt_error *sxt_syscall_name(const char *machine, int64_t number, char **ret);
