#include "sync/quality.h"

#include <math.h>

void sxt_figures_add(struct sxt_figures *sum, const struct sxt_figures *part)
{
    sum->messages += part->messages;
    sum->exchanges += part->exchanges;
    sum->timed += part->timed;
    for (size_t stage = 0; stage < SXT_STAGES; stage++) {
        sum->inverted[stage] += part->inverted[stage];
        sum->too_fast[stage] += part->too_fast[stage];
        sum->least_latency[stage] = SXT_MIN(sum->least_latency[stage], part->least_latency[stage]);
        sum->least_round_trip[stage] = SXT_MIN(sum->least_round_trip[stage], part->least_round_trip[stage]);
    }
}

sxt_ns sxt_bin_start(unsigned bin)
{
    // Round numbers that are near to equal ratios.
    static const sxt_ns steps[SXT_BINS_PER_DECADE] = {1000, 1250, 1600, 2000, 2500,
                                                      3150, 4000, 5000, 6300, 8000};
    if (bin < SXT_FIRST_LOG_BIN)
        return bin ? 0 : SXT_NS_MIN;
    if (bin >= SXT_BINS)
        return SXT_NS_MAX;
    sxt_ns start = steps[(bin - SXT_FIRST_LOG_BIN) % SXT_BINS_PER_DECADE];
    for (unsigned decade = (bin - SXT_FIRST_LOG_BIN) / SXT_BINS_PER_DECADE; decade--;)
        start *= 10;
    return start;
}

// Of some broadcasts.
struct spreads {
    uint64_t count;
    sxt_i128 total[SXT_STAGES];
    sxt_ns greatest[SXT_STAGES];
};

struct measurement {
    const struct sxt_evaluation *evaluation;
    struct sxt_quality *quality;
    struct sxt_map bins;
    sxt_ns starts[SXT_BINS];
    struct spreads spreads;
};
SXT_DEFINE_AUTO_MEMBER(measurement, bins, sxt_map_deinit)

static uint64_t bin_key(const struct sxt_bin *bin)
{
    return (uint64_t)bin->route << 32 | (uint64_t)bin->measure << 16 | bin->number;
}

static struct sxt_error *add_to_bin(struct measurement *measurement, struct sxt_bin bin)
{
    uint32_t index = sxt_map_get(&measurement->bins, bin_key(&bin));
    if (index == SXT_NONE) {
        SXT_TRY(sxt_map_put(&measurement->bins, bin_key(&bin), (uint32_t)measurement->quality->bins.count));
        return SXT_PUSH(&measurement->quality->bins, bin);
    }
    for (size_t stage = 0; stage < SXT_STAGES; stage++)
        measurement->quality->bins.items[index].counts[stage] += bin.counts[stage];
    return NULL;
}

static struct sxt_error *count_in_bin(struct measurement *measurement, uint32_t route,
                                      enum sxt_measure measure, size_t stage, sxt_ns value)
{
    size_t number = 0;
    for (size_t left = SXT_BINS; left > 1; left -= left / 2)
        number += measurement->starts[number + left / 2] <= value ? left / 2 : 0;
    struct sxt_bin bin = {.route = route, .measure = (uint16_t)measure, .number = (uint16_t)number};
    bin.counts[stage] = 1;
    return add_to_bin(measurement, bin);
}

static sxt_ns corrected(const struct sxt_evaluation *evaluation, uint32_t host, sxt_ns time)
{
    struct sxt_transform transform = evaluation->solution->hosts[host].transform;
    return transform.count ? sxt_transform_apply(transform, time) : time;
}

static struct sxt_error *measure_messages(void *context, const void *records, size_t count)
{
    struct measurement *measurement = context;
    const struct sxt_evaluation *evaluation = measurement->evaluation;
    for (const struct sxt_message *message = records; count--; message++) {
        const struct sxt_route_ends *ends = &evaluation->evidence->routes.items[message->route];
        sxt_ns sent = corrected(evaluation, ends->from, message->sent),
               rtt = evaluation->rtts[message->route];
        if (!sxt_span_holds(evaluation->span, sent))
            continue;
        sxt_ns latency[SXT_STAGES] = {sxt_ns_sub(message->received, message->sent),
                                      sxt_ns_sub(corrected(evaluation, ends->to, message->received), sent)};
        struct sxt_figures *figures = &measurement->quality->routes[message->route];
        figures->messages++;
        figures->timed += rtt >= 0;
        for (size_t stage = 0; stage < SXT_STAGES; stage++) {
            figures->inverted[stage] += latency[stage] < 0;
            figures->too_fast[stage] += rtt >= 0 && latency[stage] < rtt - rtt / 2;
            figures->least_latency[stage] = SXT_MIN(figures->least_latency[stage], latency[stage]);
            if (evaluation->with_bins)
                SXT_TRY(count_in_bin(measurement, message->route, SXT_ONE_WAY, stage, latency[stage]));
        }
    }
    return NULL;
}

// The time that the answer was waited for, less the time that it took to give.
static sxt_ns round_trip(const struct sxt_clock_exchange *exchange)
{
    return sxt_ns_sub(sxt_ns_sub(exchange->answer_received, exchange->sent),
                      sxt_ns_sub(exchange->answered, exchange->received));
}

static struct sxt_error *measure_exchanges(void *context, const void *records, size_t count)
{
    struct measurement *measurement = context;
    const struct sxt_evaluation *evaluation = measurement->evaluation;
    for (const struct sxt_clock_exchange *own = records; count--; own++) {
        const struct sxt_route_ends *ends = &evaluation->evidence->routes.items[own->route];
        struct sxt_clock_exchange after = {.sent = corrected(evaluation, ends->from, own->sent),
                                           .received = corrected(evaluation, ends->to, own->received),
                                           .answered = corrected(evaluation, ends->to, own->answered),
                                           .answer_received =
                                               corrected(evaluation, ends->from, own->answer_received)};
        if (!sxt_span_holds(evaluation->span, after.sent))
            continue;
        struct sxt_figures *figures = &measurement->quality->routes[own->route];
        figures->exchanges++;
        for (size_t stage = 0; stage < SXT_STAGES; stage++) {
            sxt_ns time = round_trip(stage == SXT_AFTER ? &after : own);
            figures->least_round_trip[stage] = SXT_MIN(figures->least_round_trip[stage], time);
            if (evaluation->with_bins)
                SXT_TRY(count_in_bin(measurement, own->route, SXT_HALF_ROUND_TRIP, stage, time / 2));
        }
    }
    return NULL;
}

struct grouper {
    SXT_ARRAY(struct sxt_reception) group;
    const struct sxt_evaluation *evaluation;
    sxt_broadcast_fn *visit;
    void *context;
};

static sxt_ns time_at(const struct grouper *grouper, size_t index, size_t stage)
{
    const struct sxt_reception *reception = &grouper->group.items[index];
    return stage == SXT_AFTER ? corrected(grouper->evaluation, reception->host, reception->time)
                              : reception->time;
}

static sxt_ns spread_of(const struct grouper *grouper, size_t stage)
{
    double mean = 0, squares = 0;
    for (size_t i = 0; i < grouper->group.count; i++) {
        double value = (double)sxt_ns_sub(time_at(grouper, i, stage), time_at(grouper, 0, stage));
        double step = value - mean;
        mean += step / (double)(i + 1);
        squares += step * (value - mean);
    }
    return sxt_ns_clamp((sxt_i128)round(sqrt(squares / (double)grouper->group.count)));
}

static struct sxt_error *close_broadcast(struct grouper *grouper)
{
    struct sxt_broadcast broadcast = {grouper->group.items, grouper->group.count, .time = SXT_NS_MAX};
    for (size_t i = 0; i < broadcast.count; i++)
        broadcast.time = SXT_MIN(broadcast.time, time_at(grouper, i, SXT_AFTER));
    bool counts = broadcast.count > 1 && sxt_span_holds(grouper->evaluation->span, broadcast.time);
    for (size_t stage = 0; counts && stage < SXT_STAGES; stage++)
        broadcast.spread[stage] = spread_of(grouper, stage);
    grouper->group.count = 0;
    return counts ? grouper->visit(grouper->context, &broadcast) : NULL;
}

static struct sxt_error *group_receptions(void *context, const void *records, size_t count)
{
    struct grouper *grouper = context;
    for (const struct sxt_reception *reception = records; count--; reception++) {
        if (grouper->group.count && grouper->group.items->broadcast != reception->broadcast)
            SXT_TRY(close_broadcast(grouper));
        SXT_TRY(SXT_PUSH(&grouper->group, *reception));
    }
    return NULL;
}

struct sxt_error *sxt_each_broadcast(const struct sxt_evaluation *evaluation, sxt_broadcast_fn *visit,
                                     void *context)
{
    SXT_AUTO_FREE struct grouper grouper = {.evaluation = evaluation, .visit = visit, .context = context};
    SXT_TRY(sxt_spool_read(&evaluation->evidence->receptions, group_receptions, &grouper));
    return close_broadcast(&grouper);
}

static void add_spreads(struct spreads *sum, struct spreads part)
{
    sum->count += part.count;
    for (size_t stage = 0; stage < SXT_STAGES; stage++) {
        sum->total[stage] += part.total[stage];
        sum->greatest[stage] = SXT_MAX(sum->greatest[stage], part.greatest[stage]);
    }
}

static struct sxt_error *measure_broadcast(void *spreads, const struct sxt_broadcast *broadcast)
{
    sxt_ns before = broadcast->spread[SXT_BEFORE], after = broadcast->spread[SXT_AFTER];
    add_spreads(spreads, (struct spreads){1, {before, after}, {before, after}});
    return NULL;
}

static struct sxt_error *pack_judgement(void *state, struct sxt_text *out)
{
    const struct measurement *measurement = state;
    const struct sxt_quality *quality = measurement->quality;
    SXT_PUT(out, struct spreads, measurement->spreads);
    sxt_pack_bytes(out, (struct sxt_str){(const char *)quality->bins.items,
                                         quality->bins.count * sizeof(struct sxt_bin)});
    for (size_t route = 0; route < measurement->evaluation->evidence->routes.count; route++) {
        if (quality->routes[route].messages || quality->routes[route].exchanges) {
            SXT_PUT(out, size_t, route);
            SXT_PUT(out, struct sxt_figures, quality->routes[route]);
        }
    }
    return NULL;
}

static struct sxt_error *absorb_judgement(void *state, struct sxt_str packed)
{
    struct measurement *measurement = state;
    add_spreads(&measurement->spreads, SXT_GET(&packed, struct spreads));
    for (struct sxt_str bins = sxt_unpack_bytes(&packed); bins.length;)
        SXT_TRY(add_to_bin(measurement, SXT_GET(&bins, struct sxt_bin)));
    while (packed.length) {
        size_t route = SXT_GET(&packed, size_t);
        struct sxt_figures figures = SXT_GET(&packed, struct sxt_figures);
        sxt_figures_add(&measurement->quality->routes[route], &figures);
    }
    return NULL;
}

static int compare_bins(const void *left, const void *right)
{
    return SXT_COMPARE(bin_key(left), bin_key(right));
}

struct sxt_error *sxt_quality_init(struct sxt_quality *quality, const struct sxt_evaluation *evaluation)
{
    const struct sxt_evidence *evidence = evaluation->evidence;
    *quality = (struct sxt_quality){.total = SXT_NO_FIGURES};
    quality->routes = SXT_TRY_ALLOC(calloc(evidence->routes.count + 1, sizeof(*quality->routes)));
    for (size_t i = 0; i < evidence->routes.count; i++)
        quality->routes[i] = SXT_NO_FIGURES;
    SXT_AUTO(measurement) struct measurement measurement = {.evaluation = evaluation, .quality = quality};
    for (unsigned bin = 0; bin < SXT_BINS; bin++)
        measurement.starts[bin] = sxt_bin_start(bin);
    SXT_TRY(sxt_spool_read(&evidence->messages, measure_messages, &measurement));
    SXT_TRY(sxt_spool_read(&evidence->exchanges, measure_exchanges, &measurement));
    SXT_TRY(sxt_each_broadcast(evaluation, measure_broadcast, &measurement.spreads));
    SXT_TRY(sxt_team_merge(evidence->team, (struct sxt_mergeable){pack_judgement, absorb_judgement},
                           &measurement));
    quality->broadcasts = measurement.spreads.count;
    for (size_t stage = 0; quality->broadcasts && stage < SXT_STAGES; stage++) {
        quality->mean_spread[stage] = (sxt_ns)(measurement.spreads.total[stage] / quality->broadcasts);
        quality->greatest_spread[stage] = measurement.spreads.greatest[stage];
    }
    for (size_t i = 0; i < evidence->routes.count; i++)
        sxt_figures_add(&quality->total, &quality->routes[i]);
    SXT_SORT(&quality->bins, compare_bins);
    return NULL;
}

static size_t bins_before(const struct sxt_quality *quality, uint64_t route)
{
    return SXT_PARTITION_POINT(i, quality->bins.count, quality->bins.items[i].route < route);
}

const struct sxt_bin *sxt_quality_bins(const struct sxt_quality *quality, uint32_t route, size_t *count)
{
    size_t first = bins_before(quality, route);
    *count = bins_before(quality, (uint64_t)route + 1) - first;
    return *count ? &quality->bins.items[first] : NULL;
}

void sxt_quality_deinit(struct sxt_quality *quality)
{
    free(quality->routes);
    free(quality->bins.items);
}
