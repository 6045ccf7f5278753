// printer.h: turns events into lines. A printer compiles each class when it first meets it, and remembers the
// text of each stream's current packet. Each thread has its own.
//
//     print.c ─► ordered_output ─► printer ─► layout ─► stamp, heading, steps ─► scalar, field
//     options    batches           a line     its parts                          one value
#pragma once

#include "print/style.h"
#include "trace/ordered_output.h"

// The line that comes before the events, if the format has one.
struct sxt_str sxt_print_column_names(const struct sxt_print_style *style);

struct sxt_printer;

// Borrows the set and the style.
SXT_MUST_USE struct sxt_error *
sxt_printer_create(const struct sxt_set *set, const struct sxt_print_style *style, struct sxt_printer **ret);
void sxt_printer_destroy(struct sxt_printer *printer);

SXT_MUST_USE struct sxt_error *sxt_printer_write(struct sxt_printer *printer,
                                                 const struct sxt_event_slice *slice,
                                                 struct sxt_ordered_buffer *output);
