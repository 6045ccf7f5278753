// figures.h: the figures that sum up a group of requests.
#pragma once

#include "request/service.h"

enum sxt_figure {
    SXT_FIGURE_PAIRS,
    SXT_FIGURE_UNMATCHED_FROM,
    SXT_FIGURE_UNMATCHED_TO,
    SXT_FIGURE_MIN,
    SXT_FIGURE_MEAN,
    SXT_FIGURE_P50, // And the other quantiles.
    SXT_FIGURE_MAX = SXT_FIGURE_P50 + 4,
    SXT_FIGURE_TOTAL,
    SXT_FIGURE_DOUBTFUL,
    SXT_FIGURE_NEGATIVE,
    SXT_FIGURE_OVER,
    SXT_FIGURE_LOST_EVENTS,
    SXT_FIGURE_OPEN,
    SXT_FIGURE_OLDEST_OPEN,
    SXT_FIGURES,
};

// For the figures from `min` to `total`.
struct sxt_value sxt_figure_of(struct sxt_histogram *histogram, enum sxt_figure figure);
unsigned sxt_figure_per_mille(enum sxt_figure quantile);

// Writes a cell for each figure.
void sxt_group_figures(const struct sxt_service *service, uint32_t group, uint64_t lost_events,
                       struct sxt_value *cell);
