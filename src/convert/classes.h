// classes.h: the classes of a converted trace. Events keep their own fields, and packets the fields that
// users see; the rest of the framing is the writer's.
#pragma once

#include "trace/set.h"

// *ret borrows from `trace`, has its stream classes in the same order, and is only fit for writing. `major`
// is the version of CTF. What that version will show differently is told to the set's monitor.
SXT_MUST_USE struct sxt_error *sxt_convert_classes(const struct sxt_set *set, const struct sxt_trace *trace,
                                                   unsigned major, struct sxt_trace_class **ret);
