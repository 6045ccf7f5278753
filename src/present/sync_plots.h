// sync_plots.h: which pictures of a fit are drawn, and the files that they go to.
#pragma once

#include "clocks/study.h"

struct sxt_picture {
    struct sxt_text name, svg; // The name is fit for a file, and has no suffix.
};

// A zeroed one is empty.
struct sxt_plot_list {
    SXT_ARRAY(struct sxt_picture) pictures;
    bool left_some_out;
};

void sxt_plot_list_deinit(struct sxt_plot_list *plots);
SXT_DEFINE_AUTO_VALUE(sxt_plot_list)

SXT_MUST_USE struct sxt_error *sxt_sync_draw(const struct sxt_sync *sync, struct sxt_plot_list *plots);

// Refuses a folder, which need not exist yet, that is inside a trace.
SXT_MUST_USE struct sxt_error *sxt_sync_check_folder(const struct sxt_query *query, const char *folder);
// Writes nothing if one of the files exists, unless it may `replace` them.
SXT_MUST_USE struct sxt_error *sxt_sync_plot(const struct sxt_sync *sync, const char *folder, bool replace);
