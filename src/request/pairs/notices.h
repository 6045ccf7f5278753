// notices.h: what is said beside an answer about pairs of events, through the monitor.
#pragma once

#include "match/infer.h"
#include "request/service.h"

// Notes which events and key were chosen, unless the user gave all, and what else there is to choose.
SXT_MUST_USE struct sxt_error *sxt_pairs_say_choice(const struct sxt_service *service,
                                                    const struct sxt_candidates *candidates);
// Warns if there are no pairs, or suspect ones.
void sxt_pairs_warn(const struct sxt_service *service, enum sxt_pairing pairing);
