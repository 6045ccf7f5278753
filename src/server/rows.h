// rows.h: what the parts of the route `rows` share. Each lists one host's rows for one view.
#pragma once

#include "history/summary.h"
#include "server/timeline.h"

struct sxt_row_entry {
    struct sxt_row row;
    struct sxt_str group, label;
    double activity; // The share of the host's span in which it was at work.
};

void sxt_put_row_entry(struct sxt_text *out, struct sxt_row_entry entry);

// The last value that the attribute had, or null.
SXT_MUST_USE struct sxt_error *sxt_last_value(const struct sxt_history *history, sxt_attr attr,
                                              struct sxt_value *ret);

// `time` as a share of the history's span.
double sxt_share_of_span(const struct sxt_history *history, uint64_t time);

SXT_MUST_USE struct sxt_error *sxt_list_threads(struct sxt_call *call, uint32_t host, struct sxt_text *out);
