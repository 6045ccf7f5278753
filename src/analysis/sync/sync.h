// sync.h: what the parts of `sync` share. sync.c takes the question and works the answer out, sync_tables.c
// lists it, and sync_plots.c draws it.
#pragma once

#include "index/clocks.h"
#include "query/query.h"
#include "sync/quality.h"

struct sxt_sync_route {
    const struct sxt_route_ends *ends;
    uint32_t number;
};

struct sxt_sync {
    struct sxt_query *query;
    struct sxt_host_names host_names;
    struct sxt_evidence evidence;
    struct sxt_sync_basis basis;
    struct sxt_solution *solution;
    struct sxt_sync_route *routes; // By their hosts, then their addresses.
    sxt_ns *rtts;                  // By route number.
    struct sxt_evaluation evaluation;
    struct sxt_quality quality;
};

extern const struct sxt_table sxt_sync_hosts_table, sxt_sync_links_table, sxt_sync_quality_table,
    sxt_sync_total_table, sxt_sync_routes_table, sxt_sync_histogram_table, sxt_sync_broadcasts_table,
    sxt_sync_matching_table;

// The table `matching`, which needs only the evidence.
SXT_MUST_USE struct sxt_error *sxt_sync_report_matching(const struct sxt_sync *sync);
// All the others.
SXT_MUST_USE struct sxt_error *sxt_sync_report(const struct sxt_sync *sync);

// The number of the route between the same addresses the other way, or SXT_NONE.
uint32_t sxt_sync_route_back(const struct sxt_sync *sync, const struct sxt_route_ends *ends);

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
// What `sync --plot` would draw, with no other options but the query's.
SXT_MUST_USE struct sxt_error *sxt_sync_pictures(struct sxt_query *query, struct sxt_plot_list *plots);

// Refuses a folder, which need not exist yet, that is inside a trace.
SXT_MUST_USE struct sxt_error *sxt_sync_check_folder(const struct sxt_query *query, const char *folder);
// Writes nothing if one of the files exists, unless it may `replace` them.
SXT_MUST_USE struct sxt_error *sxt_sync_plot(const struct sxt_sync *sync, const char *folder, bool replace);
