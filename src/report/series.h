// series.h: a sink for the table `requests`, which sums up each service's latency in equal stretches of time.
#pragma once

#include "base/histogram.h"
#include "base/intern.h"
#include "table/sink.h"

enum { SXT_SERIES_BINS = 80, SXT_SERIES_COLUMNS = 5 };

struct sxt_trends {
    struct sxt_sink sink;
    struct sxt_span span;
    size_t columns[SXT_SERIES_COLUMNS];
    struct sxt_text name;
    struct sxt_interner services;         // As JSON.
    SXT_ARRAY(struct sxt_histogram) bins; // By service, and then by time.
    bool truncated;
};

void sxt_trends_init(struct sxt_trends *series, struct sxt_span span);
// Writes members of the object that is open, in about `most_bytes` at most.
void sxt_put_trends(struct sxt_text *out, struct sxt_trends *series, size_t most_bytes);
void sxt_trends_deinit(struct sxt_trends *series);
SXT_DEFINE_AUTO_VALUE(sxt_trends)
