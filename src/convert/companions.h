// companions.h: the hidden files of an imported trace, which name its threads and addresses.
#pragma once

#include "query/query.h"

// Gives them to the copy of the trace in `folder`, whose class is `made`.
SXT_MUST_USE struct sxt_error *sxt_copy_companions(const struct sxt_query *query,
                                                   const struct sxt_trace *trace,
                                                   const struct sxt_trace_class *made, const char *folder,
                                                   mode_t withheld);
