// console.h: finds the dumps in a console log, which comes in pieces of any size.
//
// A target prints a dump as base64 lines of one width, between two markers. A terminal program may add
// colours or a time before each line, and other tasks may print at any moment. So a line of the full width is
// data, and the odd lines between two such are judged together: they are noise, or a data line that noise
// tore in two, or damage. Damage ends its dump, since all later items would be misaligned.
#pragma once

#include "import/rtems/decoder.h"

struct sxt_rtems_console;

// Both must outlive it. `name` is the log's.
SXT_MUST_USE struct sxt_error *sxt_rtems_console_create(const char *name, const struct sxt_rtems_sink *sink,

                                                        struct sxt_rtems_console **ret);
void sxt_rtems_console_destroy(struct sxt_rtems_console *console);

SXT_MUST_USE struct sxt_error *sxt_rtems_console_read(struct sxt_rtems_console *console, const void *bytes,
                                                      size_t size);
// A log without a dump is SXT_E_NOT_FOUND.
SXT_MUST_USE struct sxt_error *sxt_rtems_console_end(struct sxt_rtems_console *console);
