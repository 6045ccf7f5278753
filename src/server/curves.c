#include "server/curves.h"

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

// Integers are far quicker to write.
static void put_number(struct sxt_text *out, double number)
{
    sxt_put_value(out, NULL,
                  fabs(number) < 1e15 && number == trunc(number) ? sxt_int((int64_t)number)
                                                                 : sxt_float(number));
}

static void put_point(struct sxt_text *out, double least, double greatest)
{
    if (!isfinite(least) || !isfinite(greatest)) {
        sxt_put_null(out, NULL);
        return;
    }
    sxt_put_open(out, NULL, '[');
    put_number(out, least);
    put_number(out, greatest);
    sxt_put_close(out, ']');
}

static bool is_traced(const struct sxt_host_history *owner, const struct sxt_bucket *bucket)
{
    struct sxt_span span = sxt_history_span(owner->history);
    return bucket->end > span.begin && bucket->start <= span.end;
}

static struct sxt_error *put_attribute(struct sxt_call *call, struct sxt_row row,
                                       struct sxt_viewport viewport, struct sxt_bucket *buckets)
{
    const struct sxt_host_history *owner = sxt_declared_of(call, row.host);
    if (!owner || (uint64_t)row.number >= sxt_history_attr_count(owner->history))
        return NULL;
    SXT_TRY(sxt_sketch_pixels(owner->history, owner, (sxt_attr)row.number, viewport,
                              (struct sxt_sketch_options){0}, buckets));
    for (const struct sxt_bucket *at = buckets; at < buckets + viewport.pixels; at++)
        put_point(&call->out, is_traced(owner, at) ? number_of(at->min) : NAN, number_of(at->max));
    return NULL;
}

// In percent of all the host's CPUs. Time that is not known may have been either, and so parts the two ends.
static struct sxt_error *put_cpu_use(struct sxt_call *call, struct sxt_row row, struct sxt_viewport viewport,
                                     struct sxt_bucket *buckets)
{
    const struct sxt_host_history *owner = sxt_schedule_of(call, row.host);
    if (!owner)
        return NULL;
    SXT_AUTO_FREE struct {
        double idle, unknown;
    } *shares = calloc(viewport.pixels, sizeof(*shares));
    if (!shares)
        return sxt_no_memory();
    double cpus = 0;
    SXT_EACH_FOLDER(cpu, owner->history, SXT_ATTR_CPUS)
    {
        struct sxt_sketch_options idle = {.focus = {.kind = SXT_STATE_INT}};
        SXT_TRY(sxt_call_check(call));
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
        put_point(&call->out, known ? round(1000 * least / cpus) / 10 : NAN, round(1000 * most / cpus) / 10);
    }
    return NULL;
}

struct sxt_error *sxt_put_curve(struct sxt_call *call, struct sxt_row row, struct sxt_viewport viewport)
{
    SXT_AUTO_FREE struct sxt_bucket *buckets = calloc(viewport.pixels, sizeof(*buckets));
    if (!buckets)
        return sxt_no_memory();
    return (row.kind == SXT_ROW_CURVE ? put_attribute : put_cpu_use)(call, row, viewport, buckets);
}
