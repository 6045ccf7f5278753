// format.h: RTEMS event records as an input format.
#pragma once

#include "import/format.h"

// By Sextant or by rtems-record-lttng. For other viewers' sake, such a trace claims to be LTTng's too.
bool sxt_made_from_rtems(const struct sxt_trace_class *trace);
