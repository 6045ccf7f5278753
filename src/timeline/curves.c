#include "timeline/curves.h"

#include <math.h>

#include "history/schema.h"
#include "timeline/slicer.h"

static double number_of(struct sxt_state state)
{
    if (state.kind == SXT_STATE_FLOAT)
        return state.f;
    return state.kind == SXT_STATE_INT    ? (double)state.i
           : state.kind == SXT_STATE_UINT ? (double)state.u
                                          : NAN;
}

static bool is_traced(const struct sxt_host_history *owner, const struct sxt_bucket *bucket)
{
    struct sxt_span span = sxt_history_span(owner->history);
    return bucket->end > span.begin && bucket->start <= span.end;
}

static struct sxt_error *visit_attribute(struct sxt_timeline *timeline, struct sxt_row row,
                                         struct sxt_viewport viewport, struct sxt_bucket *buckets,
                                         sxt_point_fn *visit, void *context)
{
    const struct sxt_host_history *owner = sxt_declared_of(timeline, row.host);
    if (!owner || (uint64_t)row.number >= sxt_history_attr_count(owner->history))
        return NULL;
    SXT_TRY(sxt_sketch_pixels(owner->history, owner, (sxt_attr)row.number, viewport,
                              (struct sxt_sketch_options){0}, buckets));
    SXT_EACH_OF(at, buckets, viewport.pixels)
        visit(context, is_traced(owner, at) ? number_of(at->min) : NAN, number_of(at->max));
    return NULL;
}

// In percent of all the host's CPUs. Time that is not known may have been either, and so parts the two ends.
static struct sxt_error *visit_cpu_use(struct sxt_timeline *timeline, struct sxt_row row,
                                       struct sxt_viewport viewport, struct sxt_bucket *buckets,
                                       sxt_point_fn *visit, void *context)
{
    const struct sxt_host_history *owner = sxt_schedule_of(timeline, row.host);
    if (!owner)
        return NULL;
    SXT_AUTO_FREE struct {
        double idle, unknown;
    } *shares = SXT_TRY_ALLOC(calloc(viewport.pixels, sizeof(*shares)));
    double cpus = 0;
    SXT_EACH_FOLDER(cpu, owner->history, SXT_ATTR_CPUS) {
        struct sxt_sketch_options idle = {.focus = {.kind = SXT_STATE_INT}};
        SXT_TRY(sxt_timeline_check(timeline));
        SXT_TRY(sxt_sketch_pixels(owner->history, owner, sxt_attr_named(owner->history, cpu, SXT_ATTR_THREAD),
                                  viewport, idle, buckets));
        for (size_t x = 0; x < viewport.pixels; x++) {
            double total = (double)buckets[x].total_time;
            shares[x].idle += (double)buckets[x].value_time / total;
            shares[x].unknown += (double)(buckets[x].unknown_time + buckets[x].unset_time) / total;
        }
        cpus++;
    }
    for (size_t x = 0; cpus > 0 && x < viewport.pixels; x++) {
        double most = cpus - shares[x].idle, least = fmax(0, most - shares[x].unknown);
        bool known = is_traced(owner, &buckets[x]) && shares[x].unknown < cpus;
        visit(context, known ? round(1000 * least / cpus) / 10 : NAN, round(1000 * most / cpus) / 10);
    }
    return NULL;
}

struct sxt_error *sxt_visit_curve(struct sxt_timeline *timeline, struct sxt_row row,
                                  struct sxt_viewport viewport, sxt_point_fn *visit, void *context)
{
    SXT_AUTO_FREE struct sxt_bucket *buckets = SXT_TRY_ALLOC(calloc(viewport.pixels, sizeof(*buckets)));
    return (row.kind == SXT_ROW_CURVE ? visit_attribute : visit_cpu_use)(timeline, row, viewport, buckets,
                                                                         visit, context);
}
