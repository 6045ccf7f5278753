#include "index/threads/context_ids.h"

#include "expr/fields.h"
#include "kernel/profile.h"
#include "trace/cursor.h"
#include "trace/hosts.h"

int64_t sxt_buffer_vpid(const struct sxt_trace *trace)
{
    const struct sxt_value *vpid = sxt_env_find(trace->cls, "vpid");
    return vpid && vpid->kind != SXT_STRING && vpid->i >= 0 ? vpid->i : SXT_UNKNOWN_ID;
}

// Either name may be NULL.
static struct sxt_error *find_field(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                    const char *context, const char *payload, const struct sxt_accessor **ret)
{
    *ret = NULL;
    struct sxt_path_step step = {.name = context};
    if (context)
        SXT_TRY(
            sxt_expr_find_field(arena, cls, &(struct sxt_field_path){&step, 1, .context_only = true}, ret));
    return *ret || !payload ? NULL : sxt_accessor_named(arena, cls, SXT_PAYLOAD, payload, ret);
}

struct sxt_error *sxt_context_reader_init(struct sxt_context_reader *reader, struct sxt_arena *arena,
                                          const struct sxt_set *set, const struct sxt_event_class *cls)
{
    const struct sxt_trace *trace = sxt_set_trace_of(set, cls->stream->trace), *kernel = trace->host->kernel;
    *reader = (struct sxt_context_reader){.trace = trace, .buffer_vpid = sxt_buffer_vpid(trace)};
    if (kernel)
        reader->lag = sxt_ns_add(sxt_trace_offset_to_kernel(trace), sxt_ns_sub(kernel->shift, trace->shift));
    // Spaces are cached, so this one must not depend on the set's other hosts.
    if (reader->buffer_vpid != SXT_UNKNOWN_ID) {
        reader->buffer_space = SXT_FIRST_BUFFER_SPACE;
        for (const struct sxt_trace *other = set->traces; other < trace; other++)
            reader->buffer_space += other->host == trace->host;
    }
    const struct sxt_profile *profile = sxt_profile_of(trace->cls);
    bool in_payload = profile->context_scope == SXT_PAYLOAD;
    SXT_TRY(find_field(arena, cls, "tid", in_payload ? profile->context_tid : NULL, &reader->tid));
    SXT_TRY(find_field(arena, cls, "pid", in_payload ? profile->context_pid : NULL, &reader->pid));
    SXT_TRY(find_field(arena, cls, "vtid", NULL, &reader->vtid));
    SXT_TRY(find_field(arena, cls, "vpid", NULL, &reader->vpid));
    SXT_TRY(find_field(arena, cls, "pid_ns", NULL, &reader->pid_ns));
    return find_field(arena, cls, "procname", NULL, &reader->comm);
}

struct sxt_context_ids sxt_read_context_ids(const struct sxt_context_reader *reader,
                                            const struct sxt_event *event)
{
    const struct sxt_trace *trace = reader->trace;
    const struct sxt_clock_class *clock = event->cls->stream->clock;
    sxt_ns time = event->time;
    if (trace->host->transform.count && clock) // The event may be on either clock.
        time = sxt_ns_add(sxt_clock_time(clock, event->cycles), trace->shift);
    int64_t pid_ns = sxt_read_id(reader->pid_ns, event); // 0 where the tracer could not read /proc.
    return (struct sxt_context_ids){.vtid = sxt_read_id(reader->vtid, event),
                                    .vpid =
                                        reader->vpid ? sxt_read_id(reader->vpid, event) : reader->buffer_vpid,
                                    .space = pid_ns > 0 ? (uint32_t)pid_ns : reader->buffer_space,
                                    .buffer = reader->buffer_space,
                                    .cpu = sxt_event_cpu(event),
                                    .time = sxt_ns_add(time, reader->lag)};
}

struct context_visit {
    bool *classes;
    struct sxt_context_reader **readers; // By class.
    struct sxt_arena *arena;
};

static struct sxt_error *plan_class(struct context_visit *visit, const struct sxt_set *set,
                                    const struct sxt_event_class *cls, bool dumped)
{
    struct sxt_arena *arena = visit->arena;
    struct sxt_context_reader reader;
    SXT_TRY(sxt_context_reader_init(&reader, arena, set, cls));
    if (dumped && strcmp(cls->name, "lttng_statedump_process_pid_ns") == 0) {
        SXT_TRY(find_field(arena, cls, NULL, "tid", &reader.tid));
        SXT_TRY(find_field(arena, cls, NULL, "vtid", &reader.vtid));
        SXT_TRY(find_field(arena, cls, NULL, "vpid", &reader.vpid));
        SXT_TRY(find_field(arena, cls, NULL, "ns_inum", &reader.pid_ns));
    }
    if (!reader.vtid && !reader.vpid && !reader.buffer_space)
        return NULL;
    visit->classes[cls->index] = true;
    visit->readers[cls->index] = sxt_arena_copy(arena, &reader, sizeof(reader));
    return visit->readers[cls->index] ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_visit_context_ids(const struct sxt_set *set, const struct sxt_host *host, bool dumped,
                                        sxt_context_ids_fn *take, void *context)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    struct context_visit visit = {.arena = &arena};
    visit.classes = SXT_TRY_NEW_ARRAY(&arena, bool, set->class_count + 1);
    visit.readers = SXT_TRY_NEW_ARRAY(&arena, struct sxt_context_reader *, set->class_count + 1);
    SXT_EACH_OF(trace, set->traces, set->trace_count) {
        for (size_t i = 0; trace->host == host && i < trace->class_count; i++)
            SXT_TRY(plan_class(&visit, set, trace->classes[i], dumped));
    }
    struct sxt_selection selection = {SXT_ALL_TIME, visit.classes, .own_clock = true};
    SXT_EACH_EVENT(event, set, &selection) {
        const struct sxt_context_reader *reader = visit.readers[event->cls->index];
        SXT_TRY(take(context, sxt_read_context_ids(reader, event), sxt_read_id(reader->tid, event)));
    }
    return NULL;
}
