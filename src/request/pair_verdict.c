// The verdict of --check. A check must hold for the figure with the open starts counted at their age, and for
// any other value that the clocks or what was not seen leave possible.
#include <inttypes.h>

#include "base/escape.h"
#include "base/time_text.h"
#include "request/pairs.h"

enum { FAILURES_SHOWN = 10 };

// Stands for a loss of unknown size.
#define COUNTLESS (INT64_C(1) << 48)

// One row of the summary, under judgement.
struct row {
    const struct sxt_judge *judge;
    const struct sxt_value *figures;
    const struct sxt_pair_counts *counts;
    struct sxt_histogram *pairs;
    struct sxt_histogram all; // With the open starts.
    int64_t hidden;           // How many more there may be,
    sxt_ns longest;           // and how long each.
};

static void row_cleanup(struct row *row)
{
    sxt_histogram_deinit(&row->all);
}

static bool depends_on_times(enum sxt_figure figure)
{
    return (figure >= SXT_FIGURE_MIN && figure <= SXT_FIGURE_TOTAL) || figure == SXT_FIGURE_OVER;
}

// An open start will be older yet, so a young one must not pull a figure down.
static struct sxt_value with_open(struct row *row, enum sxt_figure figure)
{
    struct sxt_value value = row->figures[figure];
    if (figure == SXT_FIGURE_OVER && value.kind != SXT_NULL)
        return sxt_uint(value.u + row->counts->open_over);
    if (figure == SXT_FIGURE_OVER || !depends_on_times(figure) || !row->counts->waits[SXT_WAIT_OPEN])
        return value;
    sxt_ns aged = sxt_figure_of(&row->all, figure).i;
    return sxt_int(value.kind == SXT_NULL ? aged : SXT_MAX(value.i, aged));
}

static struct sxt_bounds clock_range(const struct row *row, enum sxt_figure figure, int64_t value)
{
    const struct sxt_pair_counts *counts = row->counts;
    if (figure == SXT_FIGURE_OVER)
        return (struct sxt_bounds){value - (int64_t)counts->barely_over,
                                   value + (int64_t)counts->nearly_over};
    sxt_ns error = figure == SXT_FIGURE_TOTAL ? counts->total_error : counts->error;
    sxt_ns high =
        figure == SXT_FIGURE_MAX ? SXT_MAX(value, counts->max_with_error) : sxt_ns_add(value, error);
    return (struct sxt_bounds){SXT_MAX(sxt_ns_sub(value, error), (sxt_ns)0), high};
}

// The hidden ones may all lie below the quantile, or all above it.
static struct sxt_bounds quantile_range(struct row *row, unsigned per_mille, sxt_ns value)
{
    int64_t seen = (int64_t)row->all.count;
    int64_t rank = (int64_t)(((sxt_i128)(seen + row->hidden) * per_mille + 999) / 1000);
    sxt_ns low = rank > row->hidden ? sxt_histogram_at_rank(&row->all, (uint64_t)(rank - row->hidden)) : 0;
    sxt_ns high = rank <= seen ? sxt_histogram_at_rank(&row->all, (uint64_t)rank) : row->longest;
    return (struct sxt_bounds){SXT_MIN(low, value), SXT_MAX(SXT_MIN(high, row->longest), value)};
}

static struct sxt_bounds hidden_range(struct row *row, enum sxt_figure figure, int64_t value)
{
    int64_t lost = row->judge->lost, fewer = SXT_MAX(value - row->judge->lost_anywhere, (int64_t)0);
    sxt_i128 most = row->all.total + (sxt_i128)row->hidden * row->longest;
    sxt_i128 count = (sxt_i128)row->all.count + row->hidden;
    switch (figure) {
    case SXT_FIGURE_PAIRS:
        return (struct sxt_bounds){value, value + lost + (int64_t)row->counts->waits[SXT_WAIT_LOST]};
    case SXT_FIGURE_UNMATCHED_FROM:
    case SXT_FIGURE_UNMATCHED_TO:
        return (struct sxt_bounds){fewer, value + lost};
    case SXT_FIGURE_OPEN:
        return (struct sxt_bounds){value, value + lost + (int64_t)row->counts->waits[SXT_WAIT_LOST]};
    case SXT_FIGURE_OVER:
        return (struct sxt_bounds){value,
                                   value + (row->longest > row->judge->latency->over ? row->hidden : 0)};
    case SXT_FIGURE_MIN:
        return (struct sxt_bounds){0, value};
    case SXT_FIGURE_MEAN:
        return (struct sxt_bounds){sxt_ns_clamp(row->all.total / count),
                                   SXT_MAX(value, sxt_ns_clamp(most / count))};
    case SXT_FIGURE_TOTAL:
        return (struct sxt_bounds){value, sxt_ns_clamp(most)};
    case SXT_FIGURE_MAX:
    case SXT_FIGURE_OLDEST_OPEN:
        return (struct sxt_bounds){value, SXT_MAX(value, row->longest)};
    default:
        return depends_on_times(figure) ? quantile_range(row, sxt_figure_per_mille(figure), value)
                                        : (struct sxt_bounds){value, value};
    }
}

static void add_count(struct sxt_text *out, uint64_t count, const char *one, const char *several)
{
    sxt_text_printf(out, "%" PRIu64 " %s", count, count == 1 ? one : several);
}

static void add_hiding(struct sxt_text *out, const struct row *row)
{
    const uint64_t *waits = row->counts->waits;
    if (row->counts->untimed) {
        add_count(out, row->counts->untimed, "pair spans", "pairs span");
        sxt_text_add(out, " a step back of the clock, which could hide a violation");
    } else if (row->judge->lost || waits[SXT_WAIT_LOST] || row->counts->set_aside) {
        sxt_text_add(out, "lost events could hide a violation");
    } else if (row->counts->queued) {
        sxt_text_add(out,
                     "a key stays open to the end while it is used again, so an older start may never have "
                     "ended; add a field to --key, or --pairing fifo if ends keep their order");
    } else if (waits[SXT_WAIT_KEYLESS]) {
        add_count(out, waits[SXT_WAIT_KEYLESS], "start lacks", "starts lack");
        sxt_text_add(out, " part of the key, which could hide a violation");
    } else {
        add_count(out, waits[SXT_WAIT_UNTRACED], "start has", "starts have");
        sxt_text_add(out,
                     " no end, from a time when ends were not traced; --begin and --end can leave that out");
    }
}

static void add_figure(struct sxt_text *out, const struct sxt_check *check, int64_t value)
{
    sxt_text_printf(out, "%s is ", sxt_latency_figures[check->column].name);
    sxt_check_describe(check, value, out);
}

// Appends what makes the latencies themselves unknown, if anything does.
static void add_bad_clocks(struct sxt_text *out, const struct row *row)
{
    const struct sxt_pair_counts *counts = row->counts;
    if (counts->untied) {
        add_count(out, counts->untied, "pair passes", "pairs pass");
        sxt_text_add(out, " between hosts whose clocks are not tied together, so the latencies are unknown "
                          "(synchronize the hosts, or give --offset)");
    } else if (counts->negative) {
        add_count(out, counts->negative, "latency is", "latencies are");
        sxt_text_add(out, " negative, so the times or the pairing are wrong");
    } else if (counts->unbounded) {
        add_count(out, counts->unbounded, "pair passes", "pairs pass");
        sxt_text_add(out, " between hosts whose clocks have no guaranteed error bound");
    }
}

// Appends nothing if the check holds. A group with no duration at all has none to fail on.
static void add_objection(struct sxt_text *out, struct row *row, const struct sxt_check *check)
{
    enum sxt_figure figure = (enum sxt_figure)check->column;
    if (depends_on_times(figure))
        add_bad_clocks(out, row);
    if (out->length || (figure == SXT_FIGURE_OVER && row->figures[figure].kind == SXT_NULL))
        return;
    struct sxt_value cell = with_open(row, figure);
    bool absent = cell.kind == SXT_NULL;
    int64_t value = absent                  ? 0
                    : cell.kind == SXT_UINT ? (int64_t)SXT_MIN(cell.u, (uint64_t)INT64_MAX)
                                            : cell.i;
    // An open start may yet be long enough.
    bool too_young =
        !row->pairs->count && depends_on_times(figure) && check->is_duration && value <= check->bound;
    if (!absent && !too_young && !sxt_check_holds(check, (struct sxt_bounds){value, value})) {
        add_figure(out, check, value);
        if (sxt_value_compare(&cell, &row->figures[figure]) != 0) {
            sxt_text_add(out, ", counting ");
            add_count(out, row->counts->waits[SXT_WAIT_OPEN], "that never ended at its age",
                      "that never ended at their ages");
        }
    } else if (row->counts->error && depends_on_times(figure) &&
               !sxt_check_holds(check, clock_range(row, figure, value))) {
        add_figure(out, check, value);
        sxt_text_add(out, ", but the hosts' clocks may be off by up to ");
        sxt_text_duration(out, row->counts->error);
    } else if (row->hidden && !sxt_check_holds(check, hidden_range(row, figure, value))) {
        add_hiding(out, row);
    }
}

static struct sxt_error *fail(struct sxt_judge *judge, const struct sxt_check *check, struct sxt_text *reason,
                              const struct sxt_value *name)
{
    const struct sxt_latency *latency = judge->latency;
    latency->query->check_failed = true;
    if (judge->failures++ >= FAILURES_SHOWN)
        return NULL;
    for (size_t i = 0; name && i < latency->by.count; i++) {
        sxt_text_printf(reason, "%s %s = ", i ? "," : " for", latency->by.names[i]);
        sxt_json_value(reason, &name[i]);
    }
    sxt_say(latency->query->monitor, SXT_WARNING, "the check '%s' does not hold: %s", check->text,
            sxt_text_string(reason));
    return sxt_text_error(reason);
}

struct sxt_error *sxt_judge_row(struct sxt_judge *judge, uint32_t group, const struct sxt_value *cells)
{
    struct sxt_latency *latency = judge->latency;
    if (!latency->checks.list.count || !judge->any_pairs)
        return NULL;
    const struct sxt_pair_counts *counts = sxt_counts_of(latency, group);
    SXT_AUTO(row)
    struct row row = {judge,
                      cells + latency->by.count,
                      counts,
                      sxt_histogram_of(&latency->groups, group),
                      .hidden = judge->lost + (int64_t)(counts->set_aside + counts->queued),
                      .longest = SXT_MAX(judge->longest, counts->longest_unseen)};
    for (int kind = SXT_WAIT_LOST; kind < SXT_WAIT_KINDS; kind++)
        row.hidden += (int64_t)counts->waits[kind];
    SXT_TRY(sxt_histogram_merge(&row.all, row.pairs));
    SXT_TRY(sxt_histogram_merge(&row.all, &sxt_aside_of(latency, group)->ages));
    for (size_t i = 0; i < latency->checks.list.count; i++) {
        SXT_AUTO(sxt_text) struct sxt_text reason = {0};
        add_objection(&reason, &row, &latency->checks.list.items[i]);
        SXT_TRY(reason.length ? fail(judge, &latency->checks.list.items[i], &reason, cells)
                              : sxt_text_error(&reason));
    }
    return NULL;
}

static int64_t count_lost(const struct sxt_gaps *gaps)
{
    return gaps->uncounted ? COUNTLESS : (int64_t)SXT_MIN(gaps->lost_events, (uint64_t)COUNTLESS);
}

// A start that was lost may have stayed open to the end of the trace.
struct sxt_error *sxt_judge_init(struct sxt_judge *judge, struct sxt_latency *latency)
{
    const struct sxt_query *query = latency->query;
    *judge = (struct sxt_judge){.latency = latency, .any_pairs = sxt_latency_add_up(latency).pairs};
    if (!latency->checks.list.count)
        return NULL;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, query->set, latency->matcher.classes, query->span));
    judge->lost = count_lost(&gaps);
    judge->lost_anywhere = count_lost(&latency->watch.gaps);
    for (size_t i = 0; i < gaps.list.count; i++) {
        const struct sxt_gap *gap = &gaps.list.items[i];
        const struct sxt_window *window;
        SXT_TRY(sxt_watch_window(&latency->watch, gap->host, &window));
        // Damage can reach past the last event that is left, by any length.
        sxt_ns end = SXT_MAX(SXT_MAX(window->end, window->own.end), gap->span.end);
        sxt_ns begin = SXT_MAX(gap->span.begin, query->span.begin);
        judge->longest = SXT_MAX(judge->longest, sxt_ns_sub(end, begin));
    }
    return NULL;
}

// With no pairs at all, only a check on their number can hold: a trace of the wrong thing must not pass.
struct sxt_error *sxt_judge_finish(struct sxt_judge *judge)
{
    const struct sxt_latency *latency = judge->latency;
    uint64_t open = sxt_latency_add_up(latency).waits[SXT_WAIT_OPEN];
    for (size_t i = 0; !judge->any_pairs && i < latency->checks.list.count; i++) {
        const struct sxt_check *check = &latency->checks.list.items[i];
        if (check->column == SXT_FIGURE_PAIRS && sxt_check_holds(check, (struct sxt_bounds){0, judge->lost}))
            continue;
        SXT_AUTO(sxt_text) struct sxt_text reason = {0};
        sxt_text_add(&reason,
                     judge->lost ? "there are no pairs, and events were lost" : "there are no pairs");
        if (open)
            sxt_text_printf(&reason, ", and %" PRIu64 " never ended", open);
        SXT_TRY(fail(judge, check, &reason, NULL));
    }
    if (judge->failures > FAILURES_SHOWN)
        sxt_say(latency->query->monitor, SXT_WARNING, "and %" PRIu64 " more checks do not hold",
                judge->failures - FAILURES_SHOWN);
    return NULL;
}
