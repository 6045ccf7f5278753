// matches.h: where in a window the events lie that pass a filter, in all and row by row. It reads the window,
// since no index knows of filters.
#pragma once

#include "timeline/event_rows.h"
#include "timeline/search.h"

// Set the first two members, and zero the rest.
struct sxt_matches {
    struct sxt_viewport viewport;
    struct sxt_rows asked;
    uint64_t count;
    struct sxt_row_numbers threads, cpus; // Rows that matched, after those of `asked`.
    struct sxt_span *pixels;
    struct sxt_search search;
    struct sxt_event_rows event_rows;
};

SXT_MUST_USE struct sxt_error *sxt_matches_find(struct sxt_matches *matches,
                                                const struct sxt_timeline *timeline, const char *filter,
                                                struct sxt_span span);
void sxt_matches_deinit(struct sxt_matches *matches);
SXT_DEFINE_AUTO_VALUE(sxt_matches)

// The first and last match in each pixel. There is a line for each asked row, and then one for all.
static inline struct sxt_span *sxt_matches_line(const struct sxt_matches *matches, size_t line)
{
    return matches->pixels + line * matches->viewport.pixels;
}
