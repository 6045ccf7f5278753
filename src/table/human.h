// human.h: values as people read them, and text fitted to a screen.
#pragma once

#include "base/text.h"
#include "table/table.h"

// "1,234,567".
void sxt_text_count(struct sxt_text *out, uint64_t count);
// "1 event", "1,024 events".
void sxt_text_counted(struct sxt_text *out, uint64_t count, const char *noun);
// "512 B", "1.50 MiB".
void sxt_text_size(struct sxt_text *out, uint64_t bytes);
// A cell as text shows it, safe for a terminal. `trace` is as for sxt_text_time_within.
void sxt_text_cell(struct sxt_text *out, enum sxt_column_type type, const struct sxt_value *value,
                   struct sxt_span trace);

// The same, as the column's flags have it.
void sxt_text_column_cell(struct sxt_text *out, const struct sxt_column *column,
                          const struct sxt_value *value, struct sxt_span trace);

// Makes each line printable, and keeps the line ends.
void sxt_printable_lines(struct sxt_text *out, const char *text);

// The columns that printable UTF-8 takes on a terminal.
size_t sxt_display_width(struct sxt_str text);
// How many of its bytes fit in `width` columns.
size_t sxt_display_fit(struct sxt_str text, size_t width);

// Appends one printable line, broken at spaces so that no piece is wider than `width`, unless a word is. Each
// new line starts with `indent` spaces.
void sxt_text_wrap(struct sxt_text *out, struct sxt_str text, size_t width, size_t indent);
