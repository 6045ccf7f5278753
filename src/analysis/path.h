// path.h: what the parts of the command `path` share. path.c finds the thread, path_tables.c lists its path,
// and path_chart.c draws it.
#pragma once

#include "base/totals.h"
#include "present/segment_text.h"

// The time that a path spends on one thread in one state.
struct sxt_path_total {
    uint32_t host;
    const struct sxt_object *thread; // Or NULL.
    enum sxt_path_state state;
    sxt_ns first, time;
};

// Fills zeroed totals, whose ranked records each start with a struct sxt_path_total, the greatest first.
// Without `by_state`, a thread's states are added up.
SXT_MUST_USE struct sxt_error *sxt_path_add_up(const struct sxt_path *path, bool by_state,
                                               struct sxt_totals *ret);

extern const struct sxt_table sxt_path_table, sxt_path_summary_table;

// The path must have a segment.
SXT_MUST_USE struct sxt_error *sxt_path_report_chart(const struct sxt_scene *scene,
                                                     const struct sxt_path *path);
SXT_MUST_USE struct sxt_error *sxt_path_report_tables(const struct sxt_scene *scene,
                                                      const struct sxt_path *path);
