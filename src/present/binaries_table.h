// binaries_table.h: where the names of a program's addresses came from, or why they did not.
#pragma once

#include "program/sites.h"

extern const struct sxt_table sxt_binaries_table;

// Both are about the addresses looked up so far. The second does the first where its table is not shown; its
// `sites`, which may be NULL, add how to record what is lacking.
void sxt_note_unnamed(const struct sxt_symbols *symbols, struct sxt_monitor *monitor);
SXT_MUST_USE struct sxt_error *sxt_report_binaries(const struct sxt_symbols *symbols,
                                                   const struct sxt_sites *sites,
                                                   const struct sxt_query *query);
