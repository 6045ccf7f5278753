#include "import/ftrace/output.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_LANES = 4 * SXT_FTRACE_MOST_CPUS, MOST_OVERFLOWS = 16 };

struct sxt_error *sxt_ftrace_describe(struct sxt_ftrace_output *output, const char *name, struct sxt_str text)
{
    if (!text.length)
        return NULL;
    const char *copy = SXT_TRY_ALLOC(sxt_arena_copy(&output->builder.trace->arena, text.data, text.length));
    return SXT_PUSH(&output->builder.env, (struct sxt_env_entry){name, sxt_string(copy)});
}

struct sxt_error *sxt_ftrace_output_init(struct sxt_ftrace_output *output)
{
    static const struct sxt_field_class place[] = {
        SXT_CTF_INTEGER("cpu_id", SXT_FIELD_UNSIGNED, 32, .base = 10),
        {.name = "instance", .kind = SXT_FIELD_STRING, .extent = SXT_EXTENT_TERMINATED, .alignment = 8},
    };
    struct sxt_field_class context[4] = {SXT_CTF_INTEGER("tid", SXT_FIELD_SIGNED, 32, .base = 10)};
    size_t count = 1;
    if (output->has_pid)
        context[count++] = (struct sxt_field_class)SXT_CTF_INTEGER("pid", SXT_FIELD_SIGNED, 32, .base = 10);
    context[count++] = (struct sxt_field_class){
        .name = "comm", .kind = SXT_FIELD_STRING, .length = SXT_COMM_BYTES, .alignment = 8};
    if (output->has_flags)
        context[count++] =
            (struct sxt_field_class)SXT_CTF_INTEGER("flags", SXT_FIELD_UNSIGNED, 8, .base = 10);

    struct sxt_builder *builder = &output->builder;
    SXT_TRY(sxt_ctf_declare_trace(builder, output->conversion->uuid, place, 1U + output->has_instances));
    struct sxt_stream_class *stream = &builder->streams.items->cls;
    SXT_TRY(sxt_ctf_declare_struct(builder, context, count, &stream->common_context));
    stream->clock = output->clock =
        SXT_TRY_ALLOC(sxt_arena_copy(&builder->trace->arena, stream->clock, sizeof(*stream->clock)));
    SXT_TRY(sxt_ftrace_describe(output, "domain", sxt_str("kernel")));
    SXT_TRY(sxt_ftrace_describe(output, "tracer_name", sxt_str("ftrace")));
    return output->conversion->create_folder(output->conversion, &output->folder);
}

void sxt_ftrace_output_deinit(struct sxt_ftrace_output *output)
{
    for (size_t i = 0; i < output->lanes.count; i++) {
        sxt_ctf_stream_deinit(&output->lanes.items[i]->stream);
        free(output->lanes.items[i]);
    }
    free(output->lanes.items);
    free(output->shape_classes.items);
    sxt_interner_deinit(&output->shapes);
    sxt_builder_deinit(&output->builder);
}

struct sxt_error *sxt_ftrace_declare(struct sxt_ftrace_output *output, const char *name,
                                     const struct sxt_tracepoint *tracepoint,
                                     const struct sxt_tracepoint_field *extras, size_t count, uint32_t *id)
{
    *id = (uint32_t)output->builder.event_count;
    output->has_switches |= strcmp(name, "sched_switch") == 0;
    return sxt_tracepoint_declare(&output->builder, *id, name, tracepoint, extras, count);
}

struct sxt_error *sxt_ftrace_lane(struct sxt_ftrace_output *output, const char *instance, uint32_t cpu,
                                  struct sxt_ftrace_lane **ret)
{
    size_t number = output->lanes.count;
    if (number == MOST_LANES)
        return sxt_fail(SXT_E_LIMIT, "%s has more than %d buffers", output->conversion->path, MOST_LANES);
    SXT_TRY(SXT_RESERVE(&output->lanes, number + 1));
    struct sxt_ftrace_lane *lane = SXT_TRY_ALLOC(calloc(1, sizeof(*lane)));
    output->lanes.items[output->lanes.count++] = *ret = lane;
    lane->instance = instance;
    lane->cpu = cpu;

    SXT_AUTO(sxt_text) struct sxt_text extras = {0};
    char name[48];
    sxt_store_le32(name, cpu);
    sxt_text_append(&extras, name, 4);
    if (output->has_instances)
        sxt_text_append(&extras, instance, strlen(instance) + 1);
    SXT_TRY(sxt_text_error(&extras));
    snprintf(name, sizeof(name), "buffer%zu_%" PRIu32, number, cpu);
    struct sxt_ctf_stream_options options = {
        .folder = output->folder,
        .name = name,
        .cls = &output->builder.streams.items->cls,
        .id = number,
        .extras = {extras.data, extras.length},
        .packet_bytes = number < 16    ? 256 << 10
                        : number < 256 ? 64 << 10
                                       : 2 << 10,
        .withheld = SXT_PRIVATE,
    };
    return sxt_ctf_stream_init(&lane->stream, &options);
}

struct sxt_error *sxt_ftrace_overflow(struct sxt_ftrace_output *output, struct sxt_ftrace_lane *lane,
                                      uint64_t *time)
{
    for (unsigned depth = 0; *time < lane->stream.clock && depth < MOST_OVERFLOWS; depth++) {
        if (!lane->overflow)
            SXT_TRY(sxt_ftrace_lane(output, lane->instance, lane->cpu, &lane->overflow));
        lane = lane->overflow;
    }
    output->current = &lane->stream;
    output->moved += *time < lane->stream.clock;
    *time = SXT_MAX(*time, lane->stream.clock);
    return NULL;
}

struct sxt_error *sxt_ftrace_lose(struct sxt_ftrace_lane *lane, uint64_t count, uint64_t until)
{
    // No ring buffer has ever counted so far; and the sum must not wrap.
    return count && count < UINT64_C(1) << 40 ? sxt_ctf_lose_events(&lane->stream, count, until)
                                              : sxt_ctf_lose_packets(&lane->stream, 1, until);
}

struct sxt_error *sxt_ftrace_finish(struct sxt_ftrace_output *output)
{
    uint64_t end = 0;
    for (size_t i = 0; i < output->lanes.count; i++)
        end = SXT_MAX(end, output->lanes.items[i]->stream.clock);
    for (size_t i = 0; i < output->lanes.count; i++) {
        struct sxt_ftrace_lane *lane = output->lanes.items[i];
        if (lane->stream.started && lane->cut_short && lane->stream.clock < end)
            SXT_TRY(sxt_ftrace_lose(lane, 0, end));
        if (lane->stream.started)
            SXT_TRY(sxt_ctf_cut(&lane->stream, end));
    }
    if (output->moved)
        sxt_say(output->conversion->remarks, SXT_WARNING,
                "time keeps going back, so %" PRIu64 " events are shown later than they were stamped",
                output->moved);
    // The context has the name that a thread had last, or none, so switches are the better source.
    if (!output->has_switches)
        SXT_TRY(SXT_PUSH(&output->builder.env, (struct sxt_env_entry){"names_in_context", sxt_int(1)}));
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    SXT_TRY(sxt_builder_finish(&output->builder, &trace));
    return sxt_ctf_write_metadata(output->folder, SXT_PRIVATE, trace);
}
