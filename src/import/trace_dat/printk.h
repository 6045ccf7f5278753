// printk.h: the text of a trace_printk, whose arguments the kernel's vbin_printf packed.
#pragma once

#include "import/trace_dat/names.h"

// Appends to `out`. Where the arguments run out, the rest of the format is shown as it is.
SXT_MUST_USE struct sxt_error *sxt_dat_printk(struct sxt_dat_names *names, struct sxt_str format,
                                              struct sxt_str arguments, struct sxt_text *out);
