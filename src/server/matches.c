// The route `matches`: where in a window the events lie that pass a filter, in all and row by row. It reads
// the window, since no index knows of filters.
#include "index/threads/lookup.h"
#include "server/search.h"
#include "timeline/event_rows.h"
#include "trace/scan.h"

struct tally {
    struct sxt_search search;
    struct sxt_event_rows event_rows;
    struct sxt_viewport viewport;
    struct sxt_rows asked;
    struct sxt_row_numbers threads, cpus; // Apart, since each remembers its last. Both begin with `asked`.
    struct sxt_span *pixels;              // The first and last match in each: of each asked row, then of all.
    uint64_t count;
};

static void tally_cleanup(struct tally *tally)
{
    sxt_search_deinit(&tally->search);
    sxt_event_rows_deinit(&tally->event_rows);
    sxt_interner_deinit(&tally->threads.known);
    sxt_interner_deinit(&tally->cpus.known);
    free(tally->pixels);
}

static struct sxt_span *line_of(const struct tally *tally, size_t line)
{
    return tally->pixels + line * tally->viewport.pixels;
}

static void mark(struct tally *tally, size_t line, sxt_ns time)
{
    struct sxt_viewport viewport = tally->viewport;
    double share = (double)sxt_ns_sub(time, viewport.begin) / (double)(viewport.end - viewport.begin);
    size_t x = SXT_MIN((size_t)(SXT_MAX(share, 0.0) * (double)viewport.pixels), viewport.pixels - 1);
    line_of(tally, line)[x] = sxt_span_union(line_of(tally, line)[x], (struct sxt_span){time, time});
}

static struct sxt_error *mark_row(struct tally *tally, struct sxt_row_numbers *numbers, struct sxt_row row,
                                  sxt_ns time)
{
    uint32_t number;
    SXT_TRY(sxt_number_row(numbers, row, &number));
    if (number < tally->asked.count)
        mark(tally, number, time);
    return NULL;
}

static struct sxt_error *take(void *context, unsigned worker, const struct sxt_event *events, size_t count)
{
    (void)worker;
    struct tally *tally = context;
    for (const struct sxt_event *event = events; event < events + count; event++) {
        if (!sxt_search_matches(&tally->search, event))
            continue;
        tally->count++;
        if (event->time == SXT_NO_TIME)
            continue;
        mark(tally, tally->asked.count, event->time);
        SXT_TRY(mark_row(tally, &tally->threads, sxt_place_event(&tally->event_rows, event), event->time));
        struct sxt_row cpu = {SXT_ROW_CPU, event->packet->host, sxt_event_cpu(event)};
        SXT_TRY(cpu.number == SXT_NO_CPU ? NULL : mark_row(tally, &tally->cpus, cpu, event->time));
    }
    return NULL;
}

static struct sxt_error *count_matches(struct sxt_call *call, struct tally *tally)
{
    size_t cells = (tally->asked.count + 1) * tally->viewport.pixels;
    if (!(tally->pixels = malloc(cells * sizeof(*tally->pixels))))
        return sxt_no_memory();
    for (size_t i = 0; i < cells; i++)
        tally->pixels[i] = SXT_EMPTY_SPAN;
    for (size_t i = 0; i < tally->asked.count; i++) {
        uint32_t number;
        SXT_TRY(sxt_number_row(&tally->threads, tally->asked.items[i], &number));
        SXT_TRY(sxt_number_row(&tally->cpus, tally->asked.items[i], &number));
    }
    struct sxt_selection selection = {.span = SXT_ALL_TIME, .classes = tally->search.classes};
    SXT_TRY(sxt_span_is_empty(call->span) ? NULL : sxt_call_span(call, &selection.span));
    struct sxt_set set = *call->set;
    set.jobs = 1;
    SXT_TRY(sxt_scan(&set, &selection, take, tally));
    return sxt_thread_lookup_failure(call->set);
}

// Whether it had any.
static bool put_runs(const struct tally *tally, size_t line, const char *key, struct sxt_text *out)
{
    const struct sxt_span *pixels = line_of(tally, line);
    bool any = false;
    sxt_put_open(out, key, '[');
    for (size_t x = 0; x < tally->viewport.pixels; x++) {
        if (sxt_span_is_empty(pixels[x]))
            continue;
        sxt_put_open(out, NULL, '[');
        sxt_put_ns(out, NULL, pixels[x].begin);
        while (x + 1 < tally->viewport.pixels && !sxt_span_is_empty(pixels[x + 1]))
            x++;
        sxt_put_ns(out, NULL, pixels[x].end);
        sxt_put_close(out, ']');
        any = true;
    }
    sxt_put_close(out, ']');
    return any;
}

static void put_rows(const struct tally *tally, struct sxt_text *out)
{
    char id[SXT_ROW_ID_ROOM];
    bool matched[SXT_MAX_ROWS] = {0};
    sxt_put_open(out, "rows", '{');
    for (size_t i = 0; i < tally->asked.count; i++)
        matched[i] = put_runs(tally, i, sxt_row_id(tally->asked.items[i], id), out);
    sxt_put_close(out, '}');
    sxt_put_open(out, "matched", '[');
    for (uint32_t i = 0; i < tally->threads.known.strings.count; i++)
        if (i >= tally->asked.count || matched[i])
            sxt_put_string(out, NULL, sxt_row_id(sxt_row_of_number(&tally->threads, i), id));
    for (uint32_t i = (uint32_t)tally->asked.count; i < tally->cpus.known.strings.count; i++)
        sxt_put_string(out, NULL, sxt_row_id(sxt_row_of_number(&tally->cpus, i), id));
    sxt_put_close(out, ']');
}

static struct sxt_error *answer(struct sxt_call *call)
{
    SXT_AUTO(tally) struct tally tally = {0};
    SXT_TRY(sxt_call_viewport(call, &tally.viewport));
    SXT_TRY(sxt_call_rows(call, &tally.asked));
    SXT_TRY(sxt_search_init(&tally.search, call, sxt_call_text(call, "filter")));
    SXT_TRY(sxt_event_rows_init(&tally.event_rows, call->set));
    SXT_TRY(count_matches(call, &tally));
    sxt_put_open(&call->out, NULL, '{');
    sxt_put_value(&call->out, "count", sxt_uint(tally.count));
    put_runs(&tally, tally.asked.count, "runs", &call->out);
    put_rows(&tally, &call->out);
    sxt_put_close(&call->out, '}');
    return NULL;
}

const struct sxt_route sxt_matches_route = {
    .name = "matches", .needs = SXT_NEEDS_INDEX, .answer = answer, .heavy = true};
