// event_names.h: what `perf script` calls an event that its recording does not name.
#pragma once

#include "import/perf/recording.h"

void sxt_perf_event_name(const struct sxt_perf_recording *recording, const struct sxt_perf_attr *attr,
                         struct sxt_text *out);
