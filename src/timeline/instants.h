// instants.h: rows for the hosts whose threads have no states, as when only a program was traced. They show
// events instead: a row for each thread, and one for each name of the events that have no thread.
//
// The first call that needs them reads those hosts' events into a history, on the set's clock, in which a
// row's attribute holds each event's name for one nanosecond.
#pragma once

#include "timeline/row_entry.h"

bool sxt_host_shows_instants(const struct sxt_timeline *timeline, uint32_t host);

SXT_MUST_USE struct sxt_error *sxt_list_instants(struct sxt_timeline *timeline, uint32_t host,
                                                 struct sxt_row_visitor visitor);

// `*attr` is SXT_NONE if there is no such row.
SXT_MUST_USE struct sxt_error *sxt_find_instants(struct sxt_timeline *timeline, struct sxt_row row,
                                                 const struct sxt_history **history, sxt_attr *attr);
