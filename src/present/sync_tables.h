// sync_tables.h: the tables of `sync`.
#pragma once

#include "clocks/study.h"

extern const struct sxt_table sxt_sync_hosts_table, sxt_sync_links_table, sxt_sync_quality_table,
    sxt_sync_total_table, sxt_sync_routes_table, sxt_sync_histogram_table, sxt_sync_broadcasts_table,
    sxt_sync_matching_table;

// The table `matching`, which needs only the evidence.
SXT_MUST_USE struct sxt_error *sxt_sync_report_matching(const struct sxt_sync *sync);
// All the others.
SXT_MUST_USE struct sxt_error *sxt_sync_report(const struct sxt_sync *sync);

// Whether those will have the histogram, which costs the evaluation more.
bool sxt_sync_report_has_bins(const struct sxt_report *report);
