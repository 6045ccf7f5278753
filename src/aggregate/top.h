// top.h: keeps the few highest-ranked rows of a table out of any number offered.
// Start from {.limit = N}. One thread at a time.
#pragma once

#include "base/array.h"
#include "base/team.h"
#include "table/report.h"

// The higher score comes first, then the earlier time, then the row that was added first; but see `by_cells`.
struct sxt_rank {
    int64_t score;
    sxt_ns time;
};

struct sxt_top_row {
    struct sxt_rank rank;
    uint64_t serial;
    struct sxt_value *cells; // Followed by their text.
    size_t compared;         // How many of them settle a tie: all, or none.
};

struct sxt_top {
    uint64_t limit, added;
    bool by_cells; // Rows of equal rank go by their cells, so the order in which they come plays no part.
    bool sorted;
    SXT_ARRAY(struct sxt_top_row) heap; // The lowest-ranked row is first.
};

// Ask before making a row's cells: nearly all rows are turned down.
static inline bool sxt_top_admits(const struct sxt_top *top, struct sxt_rank rank)
{
    if (top->heap.count < top->limit || !top->limit)
        return top->limit;
    struct sxt_rank last = top->heap.items[0].rank;
    return rank.score > last.score ||
           (rank.score == last.score && (rank.time < last.time || (top->by_cells && rank.time == last.time)));
}

// Copies a row that is admitted.
SXT_MUST_USE struct sxt_error *sxt_top_add(struct sxt_top *top, struct sxt_rank rank,
                                           const struct sxt_value *cells, size_t count);
// Collective, for a top that goes by its cells: leaves the team's best rows with the leader, and the others
// none.
SXT_MUST_USE struct sxt_error *sxt_top_merge(struct sxt_top *top, struct sxt_team *team);
// Puts the heap in order, the highest first. No more can be added afterwards, and the order stays.
void sxt_top_sort(struct sxt_top *top);
// Gives the rows to the report's open table, the highest first. No more can be added afterwards.
SXT_MUST_USE struct sxt_error *sxt_top_report(struct sxt_top *top, struct sxt_report *report);
// The same, as a whole table that has no keys.
SXT_MUST_USE struct sxt_error *sxt_top_report_table(struct sxt_top *top, struct sxt_report *report,
                                                    const struct sxt_table *table);

// Keeps its settings, so it can be filled again.
void sxt_top_deinit(struct sxt_top *top);
SXT_DEFINE_AUTO_VALUE(sxt_top)
