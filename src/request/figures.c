#include "request/figures.h"

unsigned sxt_figure_per_mille(enum sxt_figure quantile)
{
    static const unsigned per_mille[] = {500, 900, 990, 999, 1000};
    return per_mille[quantile - SXT_FIGURE_P50];
}

struct sxt_value sxt_figure_of(struct sxt_histogram *histogram, enum sxt_figure figure)
{
    if (figure == SXT_FIGURE_TOTAL)
        return sxt_int(sxt_ns_clamp(histogram->total));
    if (!histogram->count)
        return sxt_null();
    if (figure >= SXT_FIGURE_P50)
        return sxt_int(sxt_histogram_quantile(histogram, sxt_figure_per_mille(figure)));
    return sxt_int(figure == SXT_FIGURE_MIN ? histogram->min : sxt_histogram_mean(histogram));
}

void sxt_group_figures(const struct sxt_service *service, uint32_t group, uint64_t lost_events,
                       struct sxt_value *cell)
{
    struct sxt_histogram *histogram = sxt_histogram_of(&service->groups, group);
    const struct sxt_request_counts *counts = sxt_counts_of(service, group);
    *cell++ = sxt_uint(histogram->count + counts->set_aside);
    *cell++ = sxt_uint(counts->unmatched_from);
    *cell++ = sxt_uint(counts->unmatched_to);
    for (enum sxt_figure figure = SXT_FIGURE_MIN; figure <= SXT_FIGURE_TOTAL; figure++)
        *cell++ = counts->set_aside && !histogram->count ? sxt_null() : sxt_figure_of(histogram, figure);
    *cell++ = sxt_uint(counts->doubtful);
    *cell++ = sxt_uint(counts->negative);
    *cell++ = service->options.over == SXT_NS_MIN ? sxt_null() : sxt_uint(counts->over);
    *cell++ = sxt_uint(lost_events);
    *cell++ = sxt_uint(counts->starts[SXT_REQUEST_OPEN]);
    *cell = counts->starts[SXT_REQUEST_OPEN] ? sxt_int(counts->oldest_open) : sxt_null();
}
