// study.h: what `sync` works out: the messages between hosts, the fit of their clocks, and its quality.
#pragma once

#include "clocks/rtt_file.h"
#include "index/clocks.h"
#include "query/query.h"
#include "sync/quality.h"

struct sxt_sync_route {
    const struct sxt_route_ends *ends;
    uint32_t number;
};

// Set `query`, and zero the rest.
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

void sxt_sync_deinit(struct sxt_sync *sync);
SXT_DEFINE_AUTO_VALUE(sxt_sync)

// The three steps, in order. The messages come from the query's file, or else from its traces.
SXT_MUST_USE struct sxt_error *sxt_sync_read(struct sxt_sync *sync);
SXT_MUST_USE struct sxt_error *sxt_sync_solve(struct sxt_sync *sync, enum sxt_fit_method method);
SXT_MUST_USE struct sxt_error *sxt_sync_evaluate(struct sxt_sync *sync, const struct sxt_rtts *rtts,
                                                 bool with_bins);

// The number of the route between the same addresses the other way, or SXT_NONE.
uint32_t sxt_sync_route_back(const struct sxt_sync *sync, const struct sxt_route_ends *ends);
