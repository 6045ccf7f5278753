#include "trace/set.h"

#include "base/parallel.h"
#include "trace/hosts.h"
#include "trace/load.h"

static struct sxt_error *number_classes(struct sxt_set *set)
{
    SXT_AUTO_ARRAY(const struct sxt_event_class *) classes = {0};
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        for (size_t s = 0; s < trace->cls->stream_count; s++) {
            const struct sxt_stream_class *stream = &trace->cls->streams[s];
            for (size_t i = 0; i < stream->event_count; i++) {
                stream->events[i].index = (uint32_t)classes.count;
                SXT_TRY(SXT_PUSH(&classes, &stream->events[i]));
            }
        }
    }
    set->classes = sxt_arena_copy(&set->arena, classes.items, classes.count * sizeof(void *));
    set->class_count = classes.count;
    return set->classes ? NULL : sxt_no_memory();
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
    set->jobs = options->jobs ? SXT_MIN(options->jobs, (unsigned)SXT_MAX_JOBS) : sxt_available_cores();
    set->general_path = options->general_path;
    set->window_bytes = options->window_bytes;
    SXT_TRY(sxt_damage_log_create(&set->damage));

    SXT_AUTO_FREE struct sxt_folder_list folders = {0};
    SXT_TRY(sxt_find_traces(set, paths, count, options->metadata, &folders));
    SXT_TRY(sxt_load_traces(set, &folders, options->repair));
    SXT_TRY(sxt_assign_hosts(set));
    SXT_TRY(number_classes(set));
    for (size_t i = 0; i < set->trace_count; i++)
        set->traces[i].shift = options->clock_offset;
    *ret = SXT_TAKE(set);
    return NULL;
}

void sxt_set_destroy(struct sxt_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->stream_count; i++)
        sxt_stream_deinit(&set->streams[i]);
    for (size_t i = 0; i < set->trace_count; i++)
        sxt_trace_class_destroy(set->traces[i].cls);
    for (size_t i = 0; i < set->archives.count; i++)
        sxt_cache_entry_deinit(&set->archives.items[i]);
    free(set->archives.items);
    sxt_damage_log_destroy(set->damage);
    sxt_arena_deinit(&set->arena);
    free(set);
}

sxt_ns sxt_stream_time(const struct sxt_stream *stream, sxt_ns own_time)
{
    if (own_time == SXT_NS_MIN || own_time == SXT_NS_MAX)
        return own_time;
    return sxt_ns_add(own_time, stream->trace->shift);
}

struct sxt_span sxt_stream_span(const struct sxt_stream *stream, struct sxt_span own_span)
{
    return (struct sxt_span){sxt_stream_time(stream, own_span.begin), sxt_stream_time(stream, own_span.end)};
}
