// explain.h: finds out what made a service's slow requests slower than its ordinary ones.
//
//     requests ─► the slowest, and a sample ─► each one's path ─► its time by cause ─► ranked ─► by incident
//                 choose.c                     follow.c           shares.c, causes/    rank.c    incidents.c
#pragma once

#include "explain/explainer.h"

// Reads the service, and fills an explainer that is zeroed but for `symbols`, whose `result` borrows from
// both. It lists `listed` of the requests that ended, and as many that did not.
SXT_MUST_USE struct sxt_error *sxt_explain(struct sxt_explainer *explainer, struct sxt_service *service,
                                           uint64_t listed);
// Afterwards, follows a finding's path again, if it had one, and gives each segment in order of time.
SXT_MUST_USE struct sxt_error *sxt_retrace_path(struct sxt_explainer *explainer,
                                                const struct sxt_finding *finding,
                                                const struct sxt_segment_sink *sink);
void sxt_explainer_deinit(struct sxt_explainer *explainer);
SXT_DEFINE_AUTO_VALUE(sxt_explainer)
