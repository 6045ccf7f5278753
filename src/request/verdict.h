// verdict.h: whether the checks hold for a service that was read for them. It warns of each that does not.
#pragma once

#include "query/check.h"
#include "request/source.h"

struct sxt_check_verdict {
    const struct sxt_service *service;
    const struct sxt_checks *checks; // Their columns are the figures of figures.h.
    struct sxt_request_counts sum;
    struct sxt_request_losses losses;
    uint64_t failures;
};

// Add each group, with its name and then its figures in `cells`, and finish.
SXT_MUST_USE struct sxt_error *sxt_verdict_init(struct sxt_check_verdict *verdict,
                                                const struct sxt_service *service,
                                                const struct sxt_checks *checks);
SXT_MUST_USE struct sxt_error *sxt_verdict_add(struct sxt_check_verdict *verdict, uint32_t group,
                                               const struct sxt_value *cells);
SXT_MUST_USE struct sxt_error *sxt_verdict_finish(struct sxt_check_verdict *verdict);
