// binaries_table.h: where the names of a program's addresses came from, or why they did not.
#pragma once

#include "program/sites.h"

extern const struct sxt_table sxt_binaries_table;

// Both are about the sites described so far. The second does the first where its table is not shown.
void sxt_sites_note_unnamed(const struct sxt_sites *sites, struct sxt_monitor *monitor);
SXT_MUST_USE struct sxt_error *sxt_sites_report(const struct sxt_sites *sites, const struct sxt_query *query);
