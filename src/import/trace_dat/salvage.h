// salvage.h: version 7 lists its buffers at its end, so a file that is cut short has lost that list.
#pragma once

#include "import/trace_dat/file.h"

// Walks the sections from `offset` on, and fills in what the options did not give.
SXT_MUST_USE struct sxt_error *sxt_dat_salvage(struct sxt_dat_file *file, uint64_t offset);
