// rows.h: a host's rows in the views of resources and of state. Those of threads are in thread_list.h.
#pragma once

#include "timeline/row_entry.h"

typedef struct sxt_error *sxt_list_rows_fn(struct sxt_timeline *timeline, uint32_t host,
                                           struct sxt_row_visitor visitor);

sxt_list_rows_fn sxt_list_resources, sxt_list_state;
