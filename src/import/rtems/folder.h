// folder.h: the folder that a user names for the trace, which may hold other things.
#pragma once

#include <sys/types.h>

#include "base/error.h"

// Fails if a trace is there, unless Sextant wrote it and `replace` is set. Changes nothing.
SXT_MUST_USE struct sxt_error *sxt_rtems_folder_check(const char *folder, bool replace);
// Makes the folder. With `replace`, removes the files that Sextant wrote there, and no others.
SXT_MUST_USE struct sxt_error *sxt_rtems_folder_prepare(const char *folder, mode_t withheld, bool replace);
