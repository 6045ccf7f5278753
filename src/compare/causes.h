// causes.h: where the time of a random sample of requests went, slow or not.
#pragma once

#include "compare/gatherer.h"

// The latency of a request's whole service, and that of its label. Either may be SXT_NONE.
struct sxt_latency_series {
    uint32_t numbers[2];
};

// Start from a zeroed top.
SXT_MUST_USE struct sxt_error *sxt_offer_for_causes(struct sxt_top *sample, const struct sxt_request *request,
                                                    uint64_t serial, struct sxt_latency_series series);
// After the service has been read.
SXT_MUST_USE struct sxt_error *sxt_gather_causes(struct sxt_gatherer *self, struct sxt_service *service,
                                                 const struct sxt_top *sample);
