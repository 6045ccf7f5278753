#include "trace/set.h"

#include "base/parallel.h"
#include "trace/clock_steps.h"
#include "trace/hosts.h"
#include "trace/load.h"
#include "trace/pool.h"
#include "trace/share.h"

static struct sxt_error *number_classes(struct sxt_set *set)
{
    SXT_AUTO_ARRAY(const struct sxt_event_class *) classes = {0};
    SXT_AUTO(sxt_map) struct sxt_map first_of_family = {0};
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        uint64_t family = (uintptr_t)(trace->cls->lender ? trace->cls->lender : trace->cls);
        if (sxt_map_get(&first_of_family, family) == SXT_NONE)
            SXT_TRY(sxt_map_put(&first_of_family, family, (uint32_t)classes.count));
        uint32_t gap = (uint32_t)classes.count - sxt_map_get(&first_of_family, family);
        for (size_t s = 0; s < trace->cls->stream_count; s++) {
            const struct sxt_stream_class *stream = &trace->cls->streams[s];
            for (size_t i = 0; i < stream->event_count; i++) {
                stream->events[i].index = (uint32_t)classes.count;
                stream->events[i].original_gap = gap;
                SXT_TRY(SXT_PUSH(&classes, &stream->events[i]));
            }
        }
    }
    set->classes = sxt_arena_copy(&set->arena, classes.items, classes.count * sizeof(void *));
    set->class_count = classes.count;
    return set->classes ? NULL : sxt_no_memory();
}

const struct sxt_trace *sxt_set_trace_of(const struct sxt_set *set, const struct sxt_trace_class *cls)
{
    for (size_t i = 0; i < set->trace_count; i++)
        if (set->traces[i].cls == cls)
            return &set->traces[i];
    return NULL;
}

// LTTng's tracers read one clock, but each measures for itself how far that is from the wall clock.
sxt_ns sxt_trace_offset_to_kernel(const struct sxt_trace *trace)
{
    const struct sxt_trace *kernel = trace->host->kernel;
    const struct sxt_clock_class *own = trace->cls->streams->clock,
                                 *wanted = kernel ? kernel->cls->streams->clock : NULL;
    if (!own || !wanted || !own->uid || !wanted->uid || strcmp(own->uid, wanted->uid) != 0)
        return 0;
    return sxt_ns_sub(sxt_clock_time(wanted, 0), sxt_clock_time(own, 0));
}

struct sxt_error *sxt_set_open(const char *const *paths, size_t count, const struct sxt_open_options *options,
                               struct sxt_set **ret)
{
    if (!count)
        return sxt_fail(SXT_E_USAGE, "no trace was given");
    SXT_AUTO(sxt_set) struct sxt_set *set = calloc(1, sizeof(*set));
    if (!set)
        return sxt_no_memory();
    set->monitor = options->monitor;
    set->team = options->team;
    set->jobs = options->jobs ? SXT_MIN(options->jobs, (unsigned)SXT_MAX_JOBS) : sxt_available_cores();
    set->general_path = options->general_path;
    set->window_bytes = options->window_bytes;
    SXT_TRY(sxt_damage_log_create(&set->damage));

    SXT_AUTO_FREE struct sxt_folder_list folders = {0};
    SXT_AUTO(sxt_pooled) struct sxt_pooled pooled = {0};
    SXT_TRY(set->team ? sxt_pool_traces(set, paths, count, options->metadata, &pooled, &folders)
                      : sxt_find_traces(set, paths, count, options->metadata, NULL, &folders));
    SXT_TRY(sxt_load_traces(set, &folders, options->repair));
    SXT_TRY(sxt_assign_hosts(set));
    SXT_TRY(number_classes(set));
    for (size_t i = 0; i < set->trace_count; i++)
        set->traces[i].shift = sxt_ns_add(
            options->clock_offset, options->keep_offsets ? 0 : sxt_trace_offset_to_kernel(&set->traces[i]));
    if (!options->keep_steps)
        SXT_TRY(sxt_find_clock_steps(set));
    SXT_TRY(sxt_share_outlines(set));
    *ret = SXT_TAKE(set);
    return NULL;
}

void sxt_set_destroy(struct sxt_set *set)
{
    if (!set)
        return;
    if (set->lookup)
        set->lookup->destroy(set->lookup);
    for (size_t i = 0; i < set->stream_count; i++)
        sxt_stream_deinit(&set->streams[i]);
    for (size_t i = 0; i < set->trace_count; i++)
        sxt_trace_class_destroy(set->traces[i].cls);
    for (size_t i = 0; i < set->archives.count; i++)
        sxt_cache_entry_deinit(&set->archives.items[i]);
    free(set->archives.items);
    free(set->stretches.items);
    if (set->solution)
        set->destroy_solution(set->solution);
    sxt_damage_log_destroy(set->damage);
    sxt_arena_deinit(&set->arena);
    free(set);
}

sxt_ns sxt_stream_time(const struct sxt_stream *stream, sxt_ns own_time)
{
    return sxt_host_time(stream->trace->host,
                         sxt_stream_own_span(stream, (struct sxt_span){own_time, 0}).begin);
}

static sxt_ns shift(sxt_ns time, sxt_ns by)
{
    return time == SXT_NS_MIN || time == SXT_NS_MAX ? time : sxt_ns_add(time, by);
}

struct sxt_span sxt_stream_own_span(const struct sxt_stream *stream, struct sxt_span span)
{
    return (struct sxt_span){shift(span.begin, stream->trace->shift), shift(span.end, stream->trace->shift)};
}

struct sxt_span sxt_stream_span(const struct sxt_stream *stream, struct sxt_span own_span)
{
    return (struct sxt_span){sxt_stream_time(stream, own_span.begin), sxt_stream_time(stream, own_span.end)};
}

static struct sxt_error *add_trace_key(const struct sxt_trace *trace, struct sxt_cache_key *key)
{
    const struct sxt_clock_repair *repair = &trace->cls->repair;
    const int64_t settings[] = {trace->shift, repair->counter_bits, repair->period, repair->reordered};
    sxt_cache_key_add(key, settings, sizeof(settings));
    SXT_TRY(sxt_cache_key_add_file(key, trace->metadata));
    for (const struct sxt_stream *stream = trace->streams; stream < trace->streams + trace->stream_count;
         stream++) {
        sxt_cache_key_add(key, &stream->bytes,
                          sizeof(stream->bytes)); // A file may have grown since it was indexed.
        sxt_cache_key_add(key, &stream->steps_back, sizeof(stream->steps_back));
        for (size_t i = 0; i < stream->files.count; i++)
            SXT_TRY(sxt_cache_key_add_file(key, stream->files.items[i]));
    }
    return NULL;
}

struct sxt_error *sxt_trace_key(const struct sxt_set *set, const struct sxt_trace *trace,
                                struct sxt_cache_key *ret)
{
    bool ours = sxt_host_is_ours(set, trace->host);
    *ret = ours ? (struct sxt_cache_key){0} : trace->owners_key;
    return ours ? add_trace_key(trace, ret) : NULL;
}

struct sxt_error *sxt_host_key(const struct sxt_set *set, const struct sxt_host *host,
                               struct sxt_cache_key *key)
{
    for (size_t i = 0; i < set->trace_count; i++) {
        if (set->traces[i].host != host)
            continue;
        struct sxt_cache_key part;
        SXT_TRY(sxt_trace_key(set, &set->traces[i], &part));
        sxt_cache_key_add(key, &part, sizeof(part));
    }
    return NULL;
}
