// open.h: reads the head of a trace.dat, of version 6 or 7.
#pragma once

#include "import/trace_dat/file.h"

// Damage that leaves something to read is noted, and is no failure.
SXT_MUST_USE struct sxt_error *sxt_dat_file_open(struct sxt_dat_file *file);
void sxt_dat_file_deinit(struct sxt_dat_file *file);
SXT_DEFINE_AUTO_VALUE(sxt_dat_file)
