// clock_plots.h: pictures of a fit, each appended to `out` as a whole SVG file. `names` are the hosts'.
// Clocks differ by so little that everything would fall on one line, so the fitted line is taken away.
#pragma once

#include "sync/quality.h"

// A link's messages, with their hulls and the limits of its drift.
SXT_MUST_USE struct sxt_error *sxt_plot_messages(const struct sxt_evaluation *evaluation,
                                                 const char *const *names, const struct sxt_link *link,
                                                 struct sxt_text *out);

// Where the truth can be over time, and where broadcasts put it.
SXT_MUST_USE struct sxt_error *sxt_plot_accuracy(const struct sxt_evaluation *evaluation,
                                                 const char *const *names, const struct sxt_link *link,
                                                 struct sxt_text *out);

// Corrected latencies along a route, and along the one back, which may be SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_plot_histogram(const struct sxt_evaluation *evaluation,
                                                  const char *const *names, const struct sxt_quality *quality,
                                                  const uint32_t routes[2], struct sxt_text *out);
