// csv.h: one cell of CSV, for answers that format their own lines.
#pragma once

#include "base/text.h"
#include "base/value.h"

// Quoted as RFC 4180 says. Null is nothing, and empty text is "". Text that a spreadsheet would run as a
// formula gets an apostrophe in front.
void sxt_csv_cell(struct sxt_text *out, const struct sxt_value *value);
