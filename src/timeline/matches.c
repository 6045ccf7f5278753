#include "timeline/matches.h"

#include "trace/scan.h"

void sxt_matches_deinit(struct sxt_matches *matches)
{
    sxt_search_deinit(&matches->search);
    sxt_event_rows_deinit(&matches->event_rows);
    sxt_interner_deinit(&matches->threads.known);
    sxt_interner_deinit(&matches->cpus.known);
    free(matches->pixels);
}

static void mark(struct sxt_matches *matches, size_t line, sxt_ns time)
{
    struct sxt_viewport viewport = matches->viewport;
    double share = (double)sxt_ns_sub(time, viewport.begin) / (double)(viewport.end - viewport.begin);
    size_t x = SXT_MIN((size_t)(SXT_MAX(share, 0.0) * (double)viewport.pixels), viewport.pixels - 1);
    sxt_matches_line(matches, line)[x] =
        sxt_span_union(sxt_matches_line(matches, line)[x], (struct sxt_span){time, time});
}

static struct sxt_error *mark_row(struct sxt_matches *matches, struct sxt_row_numbers *numbers,
                                  struct sxt_row row, sxt_ns time)
{
    uint32_t number;
    SXT_TRY(sxt_number_row(numbers, row, &number));
    if (number < matches->asked.count)
        mark(matches, number, time);
    return NULL;
}

static struct sxt_error *take(void *context, unsigned worker, const struct sxt_event *events, size_t count)
{
    (void)worker;
    struct sxt_matches *matches = context;
    SXT_EACH_OF(event, events, count) {
        if (!sxt_filter_passes(matches->search.filter, event, &matches->search.env))
            continue;
        matches->count++;
        if (event->time == SXT_NO_TIME)
            continue;
        mark(matches, matches->asked.count, event->time);
        SXT_TRY(
            mark_row(matches, &matches->threads, sxt_place_event(&matches->event_rows, event), event->time));
        struct sxt_row cpu = {SXT_ROW_CPU, event->packet->host, sxt_event_cpu(event)};
        SXT_TRY(cpu.number == SXT_NO_CPU ? NULL : mark_row(matches, &matches->cpus, cpu, event->time));
    }
    return NULL;
}

struct sxt_error *sxt_matches_find(struct sxt_matches *matches, const struct sxt_timeline *timeline,
                                   const char *filter, struct sxt_span span)
{
    SXT_TRY(sxt_search_init(&matches->search, timeline, filter));
    SXT_TRY(sxt_event_rows_init(&matches->event_rows, timeline->set));
    size_t cells = (matches->asked.count + 1) * matches->viewport.pixels;
    matches->pixels = SXT_TRY_ALLOC(malloc(cells * sizeof(*matches->pixels)));
    for (size_t i = 0; i < cells; i++)
        matches->pixels[i] = SXT_EMPTY_SPAN;
    for (size_t i = 0; i < matches->asked.count; i++) {
        uint32_t number;
        SXT_TRY(sxt_number_row(&matches->threads, matches->asked.items[i], &number));
        SXT_TRY(sxt_number_row(&matches->cpus, matches->asked.items[i], &number));
    }
    struct sxt_selection selection = {.span = span, .classes = matches->search.classes};
    struct sxt_set set = *timeline->set;
    set.jobs = 1;
    SXT_TRY(sxt_scan(&set, &selection, take, matches));
    return sxt_thread_lookup_failure(timeline->set);
}
