#include "trace/set.h"

#include "import/pcap/events.h"

const struct sxt_trace *sxt_set_trace_of(const struct sxt_set *set, const struct sxt_trace_class *cls)
{
    for (size_t i = 0; i < set->trace_count; i++)
        if (set->traces[i].cls == cls)
            return &set->traces[i];
    return NULL;
}

bool sxt_trace_is_lttng(const struct sxt_trace *trace)
{
    return sxt_written_by_lttng(trace->cls);
}

bool sxt_trace_is_kernel(const struct sxt_trace *trace)
{
    const char *domain = sxt_env_string(trace->cls, "domain");
    if (domain)
        return strcmp(domain, "kernel") == 0;
    // Other producers borrow Linux's event to be understood.
    for (size_t i = 0; i < trace->class_count; i++) {
        if (strcmp(trace->classes[i]->name, "sched_switch") == 0)
            return true;
    }
    return false;
}

bool sxt_trace_is_capture(const struct sxt_trace *trace)
{
    const char *tracer = sxt_env_string(trace->cls, "tracer_name");
    return tracer && strcmp(tracer, SXT_CAPTURE_TRACER) == 0;
}

bool sxt_host_has_capture(const struct sxt_set *set, const struct sxt_host *host)
{
    for (size_t i = 0; i < set->trace_count; i++) {
        if (set->traces[i].host == host && sxt_trace_is_capture(&set->traces[i]))
            return true;
    }
    return false;
}

uint64_t sxt_trace_bytes(const struct sxt_trace *trace)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < trace->stream_count; i++)
        bytes += trace->streams[i].bytes;
    return bytes;
}

void sxt_set_destroy(struct sxt_set *set)
{
    if (!set)
        return;
    if (set->state)
        set->state->destroy(set->state);
    if (set->lookup)
        set->lookup->destroy(set->lookup);
    for (size_t i = 0; i < set->stream_count; i++)
        sxt_stream_deinit(&set->streams[i]);
    for (size_t i = 0; i < set->trace_count; i++)
        sxt_trace_class_destroy(set->traces[i].cls);
    for (size_t i = 0; i < set->archives.count; i++)
        sxt_cache_entry_deinit(&set->archives.items[i]);
    free(set->archives.items);
    for (size_t i = 0; i < set->left_out.count; i++)
        sxt_trace_class_destroy(set->left_out.items[i]);
    free(set->left_out.items);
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
    SXT_EACH_OF(stream, trace->streams, trace->stream_count) {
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
