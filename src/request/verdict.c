// A check must hold for the figure with the open requests counted at their age, and for any other value that
// the clocks or what was not seen leave possible.
#include "request/verdict.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/time_text.h"
#include "request/described.h"
#include "request/figures.h"

enum { FAILURES_SHOWN = 10 };

// One row of the summary, under judgement.
struct judged_row {
    const struct sxt_check_verdict *verdict;
    const struct sxt_value *figures;
    const struct sxt_request_counts *counts;
    struct sxt_histogram *pairs;
    struct sxt_histogram all; // With the open starts.
    int64_t hidden;           // How many more there may be,
    sxt_ns longest;           // and how long each.
};

static void judged_row_cleanup(struct judged_row *row)
{
    sxt_histogram_deinit(&row->all);
}

static bool depends_on_times(enum sxt_figure figure)
{
    return (figure >= SXT_FIGURE_MIN && figure <= SXT_FIGURE_TOTAL) || figure == SXT_FIGURE_OVER;
}

// An open start will be older yet, so a young one must not pull a figure down.
static struct sxt_value with_open(struct judged_row *row, enum sxt_figure figure)
{
    struct sxt_value value = row->figures[figure];
    if (figure == SXT_FIGURE_OVER && value.kind != SXT_NULL)
        return sxt_uint(value.u + row->counts->open_over);
    if (figure == SXT_FIGURE_OVER || !depends_on_times(figure) || !row->counts->starts[SXT_REQUEST_OPEN])
        return value;
    sxt_ns aged = sxt_figure_of(&row->all, figure).i;
    return sxt_int(value.kind == SXT_NULL ? aged : SXT_MAX(value.i, aged));
}

static struct sxt_bounds clock_range(const struct judged_row *row, enum sxt_figure figure, int64_t value)
{
    const struct sxt_request_counts *counts = row->counts;
    if (figure == SXT_FIGURE_OVER)
        return (struct sxt_bounds){value - (int64_t)counts->barely_over,
                                   value + (int64_t)counts->nearly_over};
    sxt_ns error = figure == SXT_FIGURE_TOTAL ? counts->total_error : counts->error;
    sxt_ns high =
        figure == SXT_FIGURE_MAX ? SXT_MAX(value, counts->max_with_error) : sxt_ns_add(value, error);
    return (struct sxt_bounds){SXT_MAX(sxt_ns_sub(value, error), (sxt_ns)0), high};
}

// The hidden ones may all lie below the quantile, or all above it.
static struct sxt_bounds quantile_range(struct judged_row *row, unsigned per_mille, sxt_ns value)
{
    int64_t seen = (int64_t)row->all.count;
    int64_t rank = (int64_t)(((sxt_i128)(seen + row->hidden) * per_mille + 999) / 1000);
    sxt_ns low = rank > row->hidden ? sxt_histogram_at_rank(&row->all, (uint64_t)(rank - row->hidden)) : 0;
    sxt_ns high = rank <= seen ? sxt_histogram_at_rank(&row->all, (uint64_t)rank) : row->longest;
    return (struct sxt_bounds){SXT_MIN(low, value), SXT_MAX(SXT_MIN(high, row->longest), value)};
}

static struct sxt_bounds hidden_range(struct judged_row *row, enum sxt_figure figure, int64_t value)
{
    int64_t lost = row->verdict->losses.in_span,
            fewer = SXT_MAX(value - row->verdict->losses.anywhere, (int64_t)0);
    sxt_i128 most = row->all.total + (sxt_i128)row->hidden * row->longest;
    sxt_i128 count = (sxt_i128)row->all.count + row->hidden;
    switch (figure) {
    case SXT_FIGURE_PAIRS:
        return (struct sxt_bounds){value, value + lost + (int64_t)row->counts->starts[SXT_REQUEST_LOST]};
    case SXT_FIGURE_UNMATCHED_FROM:
    case SXT_FIGURE_UNMATCHED_TO:
        return (struct sxt_bounds){fewer, value + lost};
    case SXT_FIGURE_OPEN:
        return (struct sxt_bounds){value, value + lost + (int64_t)row->counts->starts[SXT_REQUEST_LOST]};
    case SXT_FIGURE_OVER:
        return (struct sxt_bounds){
            value, value + (row->longest > row->verdict->service->options.over ? row->hidden : 0)};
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

static void add_hiding(struct sxt_text *out, const struct judged_row *row)
{
    const uint64_t *starts = row->counts->starts;
    if (row->counts->untimed) {
        add_count(out, row->counts->untimed, "pair spans", "pairs span");
        sxt_text_add(out, " a step back of the clock, which could hide a violation");
    } else if (row->verdict->losses.in_span || starts[SXT_REQUEST_LOST] || row->counts->set_aside) {
        sxt_text_add(out, "lost events could hide a violation");
    } else if (row->counts->queued) {
        sxt_text_add(out,
                     "a key stays open to the end while it is used again, so an older start may never have "
                     "ended; add a field to --key, or --pairing fifo if ends keep their order");
    } else if (starts[SXT_REQUEST_KEYLESS]) {
        add_count(out, starts[SXT_REQUEST_KEYLESS], "start lacks", "starts lack");
        sxt_text_add(out, " part of the key, which could hide a violation");
    } else {
        add_count(out, starts[SXT_REQUEST_UNTRACED], "start has", "starts have");
        sxt_text_add(out,
                     " no end, from a time when ends were not traced; --begin and --end can leave that out");
    }
}

static void add_figure(struct sxt_text *out, const struct sxt_check *check, int64_t value)
{
    sxt_text_printf(out, "%s is ", check->name);
    sxt_check_describe(check, value, out);
}

// Appends what makes the latencies themselves unknown, if anything does.
static void add_bad_clocks(struct sxt_text *out, const struct judged_row *row)
{
    const struct sxt_request_counts *counts = row->counts;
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
static void add_objection(struct sxt_text *out, struct judged_row *row, const struct sxt_check *check)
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
            add_count(out, row->counts->starts[SXT_REQUEST_OPEN], "that never ended at its age",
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

// Of several services, `why` must be told which to explain.
static void name_first_failure(const struct sxt_service *service, const struct sxt_value *name)
{
    const struct sxt_service_options *options = &service->options;
    struct sxt_text *out = service->query->failed_options;
    if (!name || !options->all_services || options->thread || options->process || !out || out->length)
        return;
    struct sxt_value failed =
        service->is_described ? name[SXT_DESCRIBED_SERVICE] : sxt_string(service->names.service);
    if (failed.kind != SXT_STRING || (service->is_described && options->service))
        return;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_append(&text, failed.s.data, failed.s.length);
    sxt_shell_option(out, "service", sxt_text_string(&text));
    out->failed |= text.failed;
}

static struct sxt_error *fail(struct sxt_check_verdict *verdict, const struct sxt_check *check,
                              struct sxt_text *reason, const struct sxt_value *name)
{
    const struct sxt_service *service = verdict->service;
    if (verdict->failures++ >= FAILURES_SHOWN)
        return NULL;
    name_first_failure(service, name);
    for (size_t i = 0; name && i < service->by.count; i++) {
        if (service->is_described && name[i].kind == SXT_NULL)
            continue;
        sxt_text_printf(reason, "%s %s = ", i ? "," : " for", service->by.names[i]);
        sxt_json_value(reason, &name[i]);
    }
    sxt_say(service->query->monitor, SXT_WARNING, "the check '%s' does not hold: %s", check->text,
            sxt_text_string(reason));
    return sxt_text_error(reason);
}

struct sxt_error *sxt_verdict_add(struct sxt_check_verdict *verdict, uint32_t group,
                                  const struct sxt_value *cells)
{
    const struct sxt_service *service = verdict->service;
    if (!verdict->checks->list.count || !verdict->sum.ended)
        return NULL;
    const struct sxt_request_counts *counts = sxt_counts_of(service, group);
    SXT_AUTO(judged_row)
    struct judged_row row = {verdict,
                             cells + service->by.count,
                             counts,
                             sxt_histogram_of(&service->groups, group),
                             .hidden =
                                 verdict->losses.in_span + (int64_t)(counts->set_aside + counts->queued),
                             .longest = SXT_MAX(verdict->losses.longest, counts->longest_unseen)};
    for (int status = SXT_REQUEST_LOST; status < SXT_REQUEST_STATUSES; status++)
        row.hidden += (int64_t)counts->starts[status];
    SXT_TRY(sxt_histogram_merge(&row.all, row.pairs));
    SXT_TRY(sxt_histogram_merge(&row.all, &sxt_others_of(service, group)->ages));
    for (size_t i = 0; i < verdict->checks->list.count; i++) {
        SXT_AUTO(sxt_text) struct sxt_text reason = {0};
        add_objection(&reason, &row, &verdict->checks->list.items[i]);
        SXT_TRY(reason.length ? fail(verdict, &verdict->checks->list.items[i], &reason, cells)
                              : sxt_text_error(&reason));
    }
    return NULL;
}

struct sxt_error *sxt_verdict_init(struct sxt_check_verdict *verdict, const struct sxt_service *service,
                                   const struct sxt_checks *checks)
{
    *verdict = (struct sxt_check_verdict){service, checks, .sum = sxt_service_sum(service)};
    const struct sxt_request_source *source = service->source;
    return checks->list.count && source->count_losses ? source->count_losses(service, &verdict->losses)
                                                      : NULL;
}

// With no pairs at all, only a check on their number can hold: a trace of the wrong thing must not pass.
struct sxt_error *sxt_verdict_finish(struct sxt_check_verdict *verdict)
{
    const struct sxt_service *service = verdict->service;
    uint64_t open = verdict->sum.starts[SXT_REQUEST_OPEN];
    for (size_t i = 0; !verdict->sum.ended && i < verdict->checks->list.count; i++) {
        const struct sxt_check *check = &verdict->checks->list.items[i];
        if (check->column == SXT_FIGURE_PAIRS &&
            sxt_check_holds(check, (struct sxt_bounds){0, verdict->losses.in_span}))
            continue;
        SXT_AUTO(sxt_text) struct sxt_text reason = {0};
        sxt_text_printf(&reason, "there are no %s%s", service->is_described ? "requests" : "pairs",
                        verdict->losses.in_span ? ", and events were lost" : "");
        if (open)
            sxt_text_printf(&reason, ", and %" PRIu64 " never ended", open);
        SXT_TRY(fail(verdict, check, &reason, NULL));
    }
    if (verdict->failures > FAILURES_SHOWN)
        sxt_say(service->query->monitor, SXT_WARNING, "and %" PRIu64 " more checks do not hold",
                verdict->failures - FAILURES_SHOWN);
    return NULL;
}
