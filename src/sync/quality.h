// quality.h: statistics of messages, such as how many are inverted, before and after correction.
#pragma once

#include "sync/solution.h"

enum sxt_stage { SXT_BEFORE, SXT_AFTER, SXT_STAGES };

// Of a route, or of several together. The least of nothing is SXT_NS_MAX.
struct sxt_figures {
    uint64_t messages, exchanges;
    uint64_t timed;                // Messages on a route whose round-trip time is known.
    uint64_t inverted[SXT_STAGES]; // Received before they were sent.
    uint64_t too_fast[SXT_STAGES]; // Took less than half of that time.
    sxt_ns least_latency[SXT_STAGES], least_round_trip[SXT_STAGES];
};

#define SXT_NO_FIGURES                                                                                       \
    ((struct sxt_figures){.least_latency = {SXT_NS_MAX, SXT_NS_MAX},                                         \
                          .least_round_trip = {SXT_NS_MAX, SXT_NS_MAX}})

void sxt_figures_add(struct sxt_figures *sum, const struct sxt_figures *part);

// One bin below zero, one up to 1 us, ten for each power of ten up to 100 s, and one for the rest.
enum { SXT_BINS_PER_DECADE = 10, SXT_FIRST_LOG_BIN = 2, SXT_BINS = 83 };
// Where a bin starts and the one before it ends: SXT_NS_MIN for the first, and SXT_NS_MAX after the last.
sxt_ns sxt_bin_start(unsigned bin);

enum sxt_measure { SXT_ONE_WAY, SXT_HALF_ROUND_TRIP, SXT_MEASURES };

struct sxt_bin {
    uint32_t route;
    uint16_t measure, number;
    uint64_t counts[SXT_STAGES];
};

struct sxt_quality {
    struct sxt_figures *routes, total;
    SXT_ARRAY(struct sxt_bin) bins; // Those that are not empty, by route, measure and number.
    uint64_t broadcasts;
    sxt_ns mean_spread[SXT_STAGES], greatest_spread[SXT_STAGES];
};

struct sxt_evaluation {
    const struct sxt_evidence *evidence;
    const struct sxt_solution *solution;
    const sxt_ns *rtts;   // By route; negative where none is known.
    struct sxt_span span; // Only what starts in it, on the corrected clock.
    bool with_bins;
};

// Collective: the leader gets the figures.
SXT_MUST_USE struct sxt_error *sxt_quality_init(struct sxt_quality *quality,
                                                const struct sxt_evaluation *evaluation);
void sxt_quality_deinit(struct sxt_quality *quality);
SXT_DEFINE_AUTO_VALUE(sxt_quality)

// Those of one route.
const struct sxt_bin *sxt_quality_bins(const struct sxt_quality *quality, uint32_t route, size_t *count);

// One that was received at least twice. Borrowed for the call that it is given to.
struct sxt_broadcast {
    const struct sxt_reception *receptions;
    size_t count;
    sxt_ns time;               // Of the first reception, corrected.
    sxt_ns spread[SXT_STAGES]; // The standard deviation of the receptions' times.
};

// Sees those that this peer holds.
typedef struct sxt_error *sxt_broadcast_fn(void *context, const struct sxt_broadcast *broadcast);
SXT_MUST_USE struct sxt_error *sxt_each_broadcast(const struct sxt_evaluation *evaluation,
                                                  sxt_broadcast_fn *visit, void *context);
