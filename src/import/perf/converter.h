// converter.h: writes a surveyed recording as a trace: samples as events, in a stream for each CPU; lost
// records as losses; and the rest as sideband records.
#pragma once

#include "import/perf/survey.h"

SXT_MUST_USE struct sxt_error *sxt_perf_write_trace(struct sxt_perf_recording *recording,
                                                    struct sxt_perf_survey *survey, const char *folder);
