// request_text.h: what `latency` and `why` both say of requests.
#pragma once

#include "base/text.h"
#include "findings/requests.h"

// The noun, in the plural unless `count` is 1.
void sxt_text_noun(struct sxt_text *out, struct sxt_str noun, uint64_t count);

// How many never ended, if any; with `and_lost`, also how many may not have. There is no last full stop.
void sxt_text_unended(struct sxt_text *out, const struct sxt_request_counts *sum, struct sxt_str noun,
                      bool and_lost);
