#include "report/series.h"

#include "report/columns.h"

enum { LATENCY, START, NAMES, MOST_SERVICES = 100 };

static struct sxt_error *begin(struct sxt_sink *sink)
{
    static const char *const names[SXT_SERIES_COLUMNS] = {"latency", "start", "kind", "host", "service"};
    sxt_find_columns(&sink->heading, names, SXT_COUNT(names), ((struct sxt_trends *)sink)->columns);
    return NULL;
}

static struct sxt_error *row(struct sxt_sink *sink, const struct sxt_value *cells)
{
    struct sxt_trends *self = (struct sxt_trends *)sink;
    struct sxt_value start = cells[self->columns[START]];
    if (start.kind == SXT_NULL || sxt_span_is_empty(self->span))
        return NULL;
    SXT_TRY(sxt_pick_cells(&self->name, &sink->heading, cells, self->columns + NAMES,
                           SXT_SERIES_COLUMNS - NAMES));
    struct sxt_str name = {self->name.data, self->name.length};
    uint32_t service = sxt_interner_find(&self->services, name);
    if (service == SXT_NONE && self->services.strings.count == MOST_SERVICES) {
        self->truncated = true;
        return NULL;
    }
    if (service == SXT_NONE) {
        SXT_TRY(SXT_REACH(&self->bins, self->bins.count + SXT_SERIES_BINS - 1));
        SXT_TRY(sxt_intern(&self->services, name, &service));
    }
    sxt_i128 offset =
        (sxt_i128)SXT_MIN(SXT_MAX(start.i, self->span.begin), self->span.end) - self->span.begin;
    size_t bin = (size_t)(offset * SXT_SERIES_BINS / ((sxt_i128)self->span.end - self->span.begin + 1));
    return sxt_histogram_add(&self->bins.items[(size_t)service * SXT_SERIES_BINS + bin],
                             cells[self->columns[LATENCY]].i);
}

void sxt_trends_init(struct sxt_trends *series, struct sxt_span span)
{
    static const struct sxt_sink_ops ops = {.begin = begin, .row = row};
    *series = (struct sxt_trends){.sink = {.ops = &ops, .format = SXT_FORMAT_JSON}, .span = span};
}

static void put_bins(struct sxt_text *out, struct sxt_histogram *bins)
{
    sxt_put_open(out, "bins", '[');
    for (int i = 0; i < SXT_SERIES_BINS; i++) {
        if (!bins[i].count)
            continue;
        sxt_put_open(out, NULL, '[');
        sxt_put_int(out, NULL, i);
        sxt_put_value(out, NULL, sxt_uint(bins[i].count));
        sxt_put_int(out, NULL, sxt_histogram_quantile(&bins[i], 500));
        sxt_put_int(out, NULL, bins[i].max);
        sxt_put_close(out, ']');
    }
    sxt_put_close(out, ']');
}

void sxt_put_trends(struct sxt_text *out, struct sxt_trends *series, size_t most_bytes)
{
    size_t limit = out->length + most_bytes, service = 0;
    sxt_put_int(out, "bins", SXT_SERIES_BINS);
    sxt_put_open(out, "services", '[');
    for (; service < series->services.strings.count && out->length < limit; service++) {
        sxt_put_open(out, NULL, '{');
        sxt_put_key(out, "name");
        sxt_text_add(out, series->services.strings.items[service].data);
        put_bins(out, series->bins.items + service * SXT_SERIES_BINS);
        sxt_put_close(out, '}');
    }
    sxt_put_close(out, ']');
    sxt_put_bool(out, "truncated", series->truncated || service < series->services.strings.count);
}

void sxt_trends_deinit(struct sxt_trends *series)
{
    SXT_EACH(bin, &series->bins)
        sxt_histogram_deinit(bin);
    free(series->bins.items);
    sxt_interner_deinit(&series->services);
    sxt_text_deinit(&series->name);
}
