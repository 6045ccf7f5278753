// pages.h: reads the pages of the kernel's ring buffer (kernel/trace/ring_buffer.c).
//
//     page:  time (64 bits) | bytes used, and flags (a long) | entries | how many were lost before it (a
//     long) entry: type or length (5 bits), time since the last (27 bits) | 32-bit words
#pragma once

#include "import/trace_dat/records.h"

// Writes one CPU's events. A damaged page is noted, and becomes a loss.
SXT_MUST_USE struct sxt_error *sxt_dat_read_pages(struct sxt_dat_records *records,
                                                  const struct sxt_dat_buffer *buffer);
