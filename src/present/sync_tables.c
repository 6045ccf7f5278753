#include "present/sync_tables.h"

#include <math.h>

#include "base/shuffle.h"

// Pairs that never talked are listed for up to this many hosts, and an overview lists this many rows.
enum { FEW_HOSTS = 32, OVERVIEW_ROWS = 40 };

// clang-format off
#define TABLE(id, heading, ...) \
    .name = (id), .title = (heading), .columns = (const struct sxt_column[]){__VA_ARGS__, {0}}
#define TEXT(name, flags) {name, SXT_COLUMN_TEXT, flags}
#define COUNT(name, flags) {name, SXT_COLUMN_COUNT, flags}
#define REAL(name, flags) {name, SXT_COLUMN_REAL, flags}
#define DURATION(name, flags) {name, SXT_COLUMN_DURATION, flags}
// clang-format on

enum { OPTIONAL = SXT_COLUMN_OPTIONAL, SPARE = SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE };

#define ENDS TEXT("from", 0), TEXT("to", 0)
#define ADDRESSES TEXT("from_address", OPTIONAL), TEXT("to_address", OPTIONAL)
#define FIGURES                                                                                              \
    COUNT("messages", 0), COUNT("inverted_before", 0), COUNT("inverted_after", 0),                           \
        COUNT("too_fast", OPTIONAL), COUNT("too_fast_before", SPARE), DURATION("least_latency", SPARE),      \
        DURATION("least_round_trip", SPARE), DURATION("least_latency_before", SXT_COLUMN_DETAIL),            \
        DURATION("least_round_trip_before", SXT_COLUMN_DETAIL), COUNT("exchanges", SXT_COLUMN_DETAIL)
enum { MOST_CELLS = 20 };

const struct sxt_table sxt_sync_hosts_table = {
    TABLE("hosts", "Clocks, against the reference", TEXT("host", 0), TEXT("reference", 0),
          REAL("drift_ppm", 0), DURATION("offset", 0), DURATION("error", 0))};
const struct sxt_table sxt_sync_links_table = {TABLE(
    "links", "Pairs of hosts", ENDS, COUNT("messages", 0), TEXT("kind", 0), REAL("drift_min_ppm", 0),
    REAL("drift_max_ppm", 0), REAL("drift_ppm", SPARE), COUNT("pieces", SPARE), COUNT("outliers", SPARE))};
const struct sxt_table sxt_sync_quality_table = {TABLE("quality", "Each direction", ENDS, FIGURES)};
const struct sxt_table sxt_sync_total_table = {
    TABLE("total", "All directions together", FIGURES, COUNT("broadcasts", OPTIONAL),
          DURATION("mean_spread_before", OPTIONAL), DURATION("mean_spread_after", OPTIONAL),
          DURATION("max_spread_before", SXT_COLUMN_DETAIL), DURATION("max_spread_after", OPTIONAL)),
    .record = true};
const struct sxt_table sxt_sync_routes_table = {
    TABLE("routes", "Each pair of addresses", ENDS, ADDRESSES, FIGURES, DURATION("rtt", OPTIONAL))};
const struct sxt_table sxt_sync_histogram_table = {
    TABLE("histogram", "Latencies for each pair of addresses", ENDS, ADDRESSES, TEXT("measure", 0),
          DURATION("low", 0), DURATION("high", 0), COUNT("count_before", 0), COUNT("count", SXT_COLUMN_BAR))};
const struct sxt_table sxt_sync_broadcasts_table = {
    TABLE("broadcasts", "The spread of each broadcast's receptions", {"time", SXT_COLUMN_TIME, 0},
          COUNT("receptions", 0), DURATION("spread_before", 0), DURATION("spread_after", 0)),
    .on_request = true};
const struct sxt_table sxt_sync_matching_table = {
    TABLE("matching", "What was matched", TEXT("what", 0), COUNT("count", 0))};

// A table that is being written, which an overview cuts short.
struct sync_listing {
    const struct sxt_sync *sync;
    struct sxt_report *report;
    uint64_t rows;
};

static struct sxt_error *add_row(struct sync_listing *listing, const struct sxt_value *cells)
{
    bool cut = ++listing->rows > sxt_report_room(listing->report, OVERVIEW_ROWS);
    return cut ? NULL : sxt_report_row(listing->report, cells);
}

static struct sxt_error *list(const struct sxt_sync *sync, const struct sxt_table *table,
                              struct sxt_error *(*add_rows)(struct sync_listing *))
{
    struct sync_listing listing = {.sync = sync, .report = sync->query->report};
    if (!sxt_report_wants(listing.report, table))
        return NULL;
    SXT_TRY(sxt_report_begin(listing.report, table, NULL, 0));
    SXT_TRY(add_rows(&listing));
    return sxt_report_end_cut(listing.report, table, listing.rows, OVERVIEW_ROWS);
}

static struct sxt_value known_if(bool known, struct sxt_value value)
{
    return known ? value : sxt_null();
}

static struct sxt_value name_of(const struct sync_listing *listing, uint32_t host)
{
    return sxt_string(listing->sync->host_names.names[host]);
}

// People get three decimals.
static struct sxt_value ppm_cell(const struct sync_listing *listing, double ppm)
{
    bool text = sxt_report_format(listing->report) == SXT_FORMAT_TEXT;
    return known_if(isfinite(ppm), sxt_float(text ? round(ppm * 1000) / 1000 + 0.0 : ppm));
}

static struct sxt_error *add_hosts(struct sync_listing *listing)
{
    const struct sxt_solution *solution = listing->sync->solution;
    for (uint32_t host = 0; host < solution->host_count; host++) {
        const struct sxt_clock_fit *fit = &solution->hosts[host];
        struct sxt_value cells[] = {name_of(listing, host), name_of(listing, fit->reference),
                                    ppm_cell(listing, fit->drift_ppm), sxt_int(fit->offset),
                                    known_if(fit->error != SXT_NO_BOUND, sxt_int(fit->error))};
        SXT_TRY(add_row(listing, cells));
    }
    return NULL;
}

static struct sxt_error *add_link(struct sync_listing *listing, const struct sxt_link *link)
{
    static const char *const kinds[] = {
        [SXT_LINK_ABSENT] = "absent",           [SXT_LINK_INCOMPLETE] = "incomplete",
        [SXT_LINK_APPROXIMATE] = "approximate", [SXT_LINK_PIECEWISE] = "piecewise",
        [SXT_LINK_ACCURATE] = "accurate",
    };
    double slope = link->fit.count == 1 ? (double)link->fit.pieces->slope / (double)SXT_SLOPE_ONE : NAN;
    struct sxt_value cells[] = {
        name_of(listing, link->from),
        name_of(listing, link->to),
        sxt_uint(link->forward + link->backward),
        sxt_string(kinds[link->kind]),
        ppm_cell(listing, (link->least.slope - 1) * 1e6),
        ppm_cell(listing, (link->greatest.slope - 1) * 1e6),
        ppm_cell(listing, (slope - 1) * 1e6),
        known_if(link->kind == SXT_LINK_PIECEWISE, sxt_uint(link->fit.count)),
        known_if(link->outliers || sxt_report_format(listing->report) != SXT_FORMAT_TEXT,
                 sxt_uint(link->outliers)),
    };
    return add_row(listing, cells);
}

static struct sxt_error *add_links(struct sync_listing *listing)
{
    const struct sxt_solution *solution = listing->sync->solution;
    size_t next = 0;
    for (uint32_t from = 0; solution->host_count <= FEW_HOSTS && from < solution->host_count; from++) {
        for (uint32_t to = from + 1; to < solution->host_count; to++) {
            struct sxt_link absent = {.from = from, .to = to, .least.slope = NAN, .greatest.slope = NAN};
            bool talked = next < solution->link_count && solution->links[next].from == from &&
                          solution->links[next].to == to;
            SXT_TRY(add_link(listing, talked ? &solution->links[next++] : &absent));
        }
    }
    while (next < solution->link_count)
        SXT_TRY(add_link(listing, &solution->links[next++]));
    return NULL;
}

// Each of these writes some cells, and returns the place for the next.
static struct sxt_value *put_figures(const struct sxt_figures *figures, struct sxt_value *cell)
{
    *cell++ = sxt_uint(figures->messages);
    *cell++ = sxt_uint(figures->inverted[SXT_BEFORE]);
    *cell++ = sxt_uint(figures->inverted[SXT_AFTER]);
    *cell++ = known_if(figures->timed, sxt_uint(figures->too_fast[SXT_AFTER]));
    *cell++ = known_if(figures->timed, sxt_uint(figures->too_fast[SXT_BEFORE]));
    for (size_t stage = SXT_STAGES; stage-- > 0;) {
        *cell++ = sxt_time_cell(figures->least_latency[stage]);
        *cell++ = sxt_time_cell(figures->least_round_trip[stage]);
    }
    *cell++ = sxt_uint(figures->exchanges);
    return cell;
}

static struct sxt_value *put_route(const struct sync_listing *listing, const struct sxt_route_ends *ends,
                                   struct sxt_value *cell)
{
    *cell++ = name_of(listing, ends->from);
    *cell++ = name_of(listing, ends->to);
    *cell++ = sxt_string(ends->from_address);
    *cell++ = sxt_string(ends->to_address);
    return cell;
}

static struct sxt_error *add_directions(struct sync_listing *listing)
{
    const struct sxt_sync *sync = listing->sync;
    struct sxt_figures sum = SXT_NO_FIGURES;
    for (size_t i = 0, count = sync->evidence.routes.count; i < count; i++) {
        const struct sxt_sync_route *route = &sync->routes[i];
        const struct sxt_route_ends *ends = route->ends;
        sxt_figures_add(&sum, &sync->quality.routes[route->number]);
        if (i + 1 < count && route[1].ends->from == ends->from && route[1].ends->to == ends->to)
            continue;
        struct sxt_value cells[MOST_CELLS] = {name_of(listing, ends->from), name_of(listing, ends->to)};
        put_figures(&sum, cells + 2);
        SXT_TRY(add_row(listing, cells));
        sum = SXT_NO_FIGURES;
    }
    return NULL;
}

static struct sxt_error *add_total(struct sync_listing *listing)
{
    const struct sxt_quality *quality = &listing->sync->quality;
    struct sxt_value cells[MOST_CELLS], *cell = put_figures(&quality->total, cells);
    *cell++ = known_if(quality->broadcasts, sxt_uint(quality->broadcasts));
    for (size_t stage = 0; stage < SXT_STAGES; stage++) {
        cell[stage] = known_if(quality->broadcasts, sxt_int(quality->mean_spread[stage]));
        cell[SXT_STAGES + stage] = known_if(quality->broadcasts, sxt_int(quality->greatest_spread[stage]));
    }
    return add_row(listing, cells);
}

static struct sxt_error *add_routes(struct sync_listing *listing)
{
    const struct sxt_sync *sync = listing->sync;
    SXT_EACH_OF(route, sync->routes, sync->evidence.routes.count) {
        struct sxt_value cells[MOST_CELLS], *cell = put_route(listing, route->ends, cells);
        sxt_ns rtt = sync->rtts[route->number];
        *put_figures(&sync->quality.routes[route->number], cell) = known_if(rtt >= 0, sxt_int(rtt));
        SXT_TRY(add_row(listing, cells));
    }
    return NULL;
}

static struct sxt_error *add_bins(struct sync_listing *listing)
{
    const struct sxt_sync *sync = listing->sync;
    for (size_t i = 0; i < sync->evidence.routes.count; i++) {
        size_t count;
        const struct sxt_bin *bin = sxt_quality_bins(&sync->quality, sync->routes[i].number, &count);
        for (; count--; bin++) {
            struct sxt_value cells[MOST_CELLS], *cell = put_route(listing, sync->routes[i].ends, cells);
            *cell++ = sxt_string(bin->measure == SXT_ONE_WAY ? "latency" : "half_round_trip");
            *cell++ = sxt_time_cell(sxt_bin_start(bin->number));
            *cell++ = sxt_time_cell(sxt_bin_start(bin->number + 1U));
            *cell++ = sxt_uint(bin->counts[SXT_BEFORE]);
            *cell = sxt_uint(bin->counts[SXT_AFTER]);
            SXT_TRY(add_row(listing, cells));
        }
    }
    return NULL;
}

static struct sxt_error *keep_broadcast(void *spool, const struct sxt_broadcast *broadcast)
{
    return sxt_spool_add(spool, broadcast);
}

static int compare_broadcasts(const void *left, const void *right)
{
    const struct sxt_broadcast *a = left, *b = right;
    int order = a->time != b->time ? SXT_COMPARE(a->time, b->time) : SXT_COMPARE(a->count, b->count);
    for (size_t stage = 0; !order && stage < SXT_STAGES; stage++)
        order = SXT_COMPARE(a->spread[stage], b->spread[stage]);
    return order;
}

static struct sxt_error *add_kept_broadcasts(void *listing, const void *records, size_t count)
{
    for (const struct sxt_broadcast *broadcast = records; count--; broadcast++) {
        struct sxt_value cells[] = {sxt_time_cell(broadcast->time), sxt_uint(broadcast->count),
                                    sxt_int(broadcast->spread[SXT_BEFORE]),
                                    sxt_int(broadcast->spread[SXT_AFTER])};
        SXT_TRY(add_row(listing, cells));
    }
    return NULL;
}

static struct sxt_error *add_broadcasts(struct sync_listing *listing)
{
    SXT_AUTO(sxt_spool) struct sxt_spool kept = SXT_SPOOL(struct sxt_broadcast);
    SXT_TRY(sxt_each_broadcast(&listing->sync->evaluation, keep_broadcast, &kept));
    SXT_TRY(sxt_shuffle_spool(listing->sync->evidence.team, &kept, NULL));
    SXT_TRY(sxt_spool_sort(&kept, compare_broadcasts));
    return sxt_spool_read(&kept, add_kept_broadcasts, listing);
}

static struct sxt_error *add_tallies(struct sync_listing *listing)
{
    const struct sxt_evidence *evidence = &listing->sync->evidence;
    SXT_EACH(tally, &evidence->tallies)
        SXT_TRY(add_row(listing, (struct sxt_value[]){sxt_string(tally->what), sxt_uint(tally->count)}));
    return NULL;
}

struct sxt_error *sxt_sync_report_matching(const struct sxt_sync *sync)
{
    return list(sync, &sxt_sync_matching_table, add_tallies);
}

bool sxt_sync_report_has_bins(const struct sxt_report *report)
{
    return sxt_report_wants(report, &sxt_sync_histogram_table) && !sxt_report_is_overview(report);
}

struct sxt_error *sxt_sync_report(const struct sxt_sync *sync)
{
    SXT_TRY(list(sync, &sxt_sync_hosts_table, add_hosts));
    bool overview = sxt_report_is_overview(sync->query->report);
    if (overview && !sync->basis.messages)
        return NULL;
    SXT_TRY(list(sync, &sxt_sync_links_table, add_links));
    SXT_TRY(list(sync, &sxt_sync_quality_table, add_directions));
    SXT_TRY(list(sync, &sxt_sync_total_table, add_total));
    if (overview)
        return sxt_report_prose(
            sync->query->report,
            "--table routes, histogram or broadcasts says more, and --plot DIR draws it.");
    SXT_TRY(list(sync, &sxt_sync_routes_table, add_routes));
    SXT_TRY(list(sync, &sxt_sync_histogram_table, add_bins));
    return list(sync, &sxt_sync_broadcasts_table, add_broadcasts);
}
