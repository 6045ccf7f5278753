// The source whose requests are a thread's activations (docs/requests.md). It takes the threads that --thread
// names; or else those that a clock drives, unless they are the kernel's own.
#include "base/names.h"
#include "index/graphs.h"
#include "query/needs.h"
#include "request/activations/cycles.h"
#include "request/described.h"

struct activations {
    struct sxt_graphs *graphs;
    SXT_ARRAY(struct sxt_edge_reader *) readers;
    SXT_ARRAY(struct sxt_cycles) threads;
};

static void close_activations(void *state)
{
    struct activations *self = state;
    for (size_t i = 0; i < self->readers.count; i++)
        sxt_edge_reader_destroy(self->readers.items[i]);
    free(self->readers.items);
    free(self->threads.items);
    sxt_graphs_destroy(self->graphs);
    free(self);
}

static struct sxt_error *choose_threads(struct sxt_service *service, const struct sxt_graph *graph,
                                        struct sxt_suggestions *near)
{
    struct activations *self = service->state;
    const char *wanted = service->options.thread;
    SXT_TRY(SXT_PUSH(&self->readers, NULL));
    struct sxt_edge_reader **reader = &self->readers.items[self->readers.count - 1];
    SXT_TRY(sxt_edge_reader_create(graph, reader));
    sxt_ns trace_end = SXT_NS_MIN;
    for (uint32_t i = 0; i < sxt_graph_object_count(graph); i++)
        trace_end = SXT_MAX(trace_end, sxt_graph_object(graph, i)->span.end);
    for (uint32_t i = 0; i < sxt_graph_object_count(graph); i++) {
        const struct sxt_object *thread = sxt_graph_object(graph, i);
        const char *name = sxt_graph_label(graph, thread->name);
        if (thread->type != SXT_OBJECT_THREAD)
            continue;
        if (wanted && name)
            sxt_suggestions_offer(near, name);
        if (wanted ? !sxt_names_task(wanted, thread->id, name) : !sxt_service_is_chosen(service, name, 0))
            continue;
        struct sxt_cycles cycles = {graph, *reader, i, .trace_end = trace_end};
        SXT_TRY(sxt_find_rhythm(&cycles));
        SXT_TRY(wanted || (cycles.by_clock && cycles.call) ? SXT_PUSH(&self->threads, cycles) : NULL);
        SXT_TRY(sxt_progress_add(service->query->monitor, 0));
    }
    return NULL;
}

static struct sxt_error *open_activations(struct sxt_service *service)
{
    const struct sxt_set *set = service->query->set;
    const struct sxt_service_options *options = &service->options;
    if (!options->thread && !options->service && (!options->all_services || options->has_others))
        return sxt_fail(SXT_E_NOT_FOUND, "no thread was chosen");
    SXT_TRY(sxt_require(set, sxt_path_missing));
    struct activations *self = service->state = SXT_TRY_ALLOC(calloc(1, sizeof(*self)));
    SXT_TRY(sxt_graphs_open(set, NULL, &self->graphs));
    const struct sxt_world *world = sxt_graphs_world(self->graphs);
    struct sxt_suggestions near = {.typed = options->thread ? options->thread : ""};
    for (uint32_t host = 0; host < world->host_count; host++)
        SXT_TRY(world->execution[host] ? choose_threads(service, world->execution[host], &near) : NULL);
    if (!self->threads.count)
        return sxt_error_suggest(sxt_fail(SXT_E_NOT_FOUND, "there is no thread '%s'", near.typed), &near, "");
    return sxt_service_describe(service, "activation", "wake-up", "sleep");
}

struct thread_reading {
    struct sxt_service *service;
    const struct sxt_cycles *cycles;
    struct sxt_request_description description;
    struct sxt_period period;
    struct sxt_histogram jitter;
};

static void thread_reading_cleanup(struct thread_reading *reading)
{
    sxt_histogram_deinit(&reading->jitter);
}

static struct sxt_error *keep_time(struct thread_reading *reading, const struct sxt_cycle *previous,
                                   const struct sxt_cycle *cycle)
{
    sxt_ns period = reading->period.period;
    if (cycle->status != SXT_REQUEST_ENDED && cycle->status != SXT_REQUEST_OPEN)
        return NULL;
    reading->period.activations++;
    reading->period.overruns += sxt_ns_sub(cycle->end, cycle->due) > period;
    sxt_ns jitter = previous ? sxt_jitter_between(reading->cycles, previous, cycle) : SXT_NO_TIME;
    return jitter == SXT_NO_TIME ? NULL : sxt_histogram_add(&reading->jitter, jitter);
}

static struct sxt_error *add_cycle(void *context, const struct sxt_cycle *previous,
                                   const struct sxt_cycle *cycle)
{
    struct thread_reading *reading = context;
    const struct sxt_request_description *description = &reading->description;
    const struct sxt_host *host = &reading->service->query->set->hosts[description->host];
    struct sxt_span span = {sxt_host_time(host, cycle->due), sxt_host_time(host, cycle->end)};
    bool admitted = false;
    if (reading->period.period)
        SXT_TRY(sxt_service_admits(reading->service, description, span.begin, &admitted));
    SXT_TRY(admitted ? keep_time(reading, previous, cycle) : NULL);
    return cycle->status == SXT_REQUEST_STRAY
               ? NULL
               : sxt_service_add_task(reading->service, description, span, cycle->status);
}

static struct sxt_error *read_thread(struct sxt_service *service, const struct sxt_cycles *cycles)
{
    const struct sxt_object *thread = sxt_graph_object(cycles->graph, cycles->thread);
    const char *name = sxt_graph_label(cycles->graph, thread->name);
    SXT_AUTO(thread_reading)
    struct thread_reading reading = {
        service,
        cycles,
        {SXT_KIND_ACTIVATION, thread->host, name, .tid = thread->id, .comm = name},
        .period = {thread->host, thread->id, name, .period = cycles->period},
    };
    SXT_TRY(sxt_visit_cycles(cycles, add_cycle, &reading));
    reading.period.jitter = reading.jitter.count ? sxt_histogram_quantile(&reading.jitter, 990) : SXT_NO_TIME;
    reading.period.max_jitter = reading.jitter.count ? reading.jitter.max : SXT_NO_TIME;
    return reading.period.activations ? SXT_PUSH(&service->periods, reading.period) : NULL;
}

static struct sxt_error *read_activations(struct sxt_service *service)
{
    const struct activations *self = service->state;
    SXT_TRY(sxt_service_begin(service));
    for (size_t i = 0; i < self->threads.count; i++)
        SXT_TRY(read_thread(service, &self->threads.items[i]));
    return NULL;
}

static void warn(const struct sxt_service *service)
{
    struct sxt_request_counts sum = sxt_service_sum(service);
    if (service->options.thread && !sum.ended && !sum.unmatched_from)
        sxt_say(service->query->monitor, SXT_WARNING,
                "found no activation of '%s': it takes a sleep and then a wake-up. For a thread that never "
                "sleeps, use 'sextant path'",
                service->options.thread);
}

const struct sxt_request_source sxt_activation_source = {
    .kind = SXT_KIND_ACTIVATION,
    .open = open_activations,
    .read = read_activations,
    .warn = warn,
    .count_losses = sxt_count_any_losses,
    .close = close_activations,
};
