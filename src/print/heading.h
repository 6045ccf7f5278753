// heading.h: the part of a line of text between its time and its fields, which is the same for a whole class.
#pragma once

#include "print/style.h"
#include "trace/set.h"

// It starts with whatever closes the stamp (stamp.h), if the class's events have times.
void sxt_write_heading(const struct sxt_print_style *style, const struct sxt_trace *trace,
                       const struct sxt_event_class *cls, struct sxt_text *out);
