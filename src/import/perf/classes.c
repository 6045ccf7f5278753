#include "import/perf/classes.h"

#include <time.h>

#include "import/perf/event_names.h"
#include "import/sideband.h"

enum field_shape { NUMBER, WORDS, BYTES, BRANCH_FROM, BRANCH_TO, BRANCH_FLAGS };

#define FIELD(name, bits, member, ...)                                                                       \
    {                                                                                                        \
        name, bits, offsetof(struct sxt_perf_sample, member), __VA_ARGS__                                    \
    }

// perf's own fields. Those of fixed size come first, where they are quickest to find.
static const struct sample_field {
    const char *name;
    uint64_t sample_type; // It is there if any of these bits is.
    size_t offset;
    enum field_shape shape;
    bool in_hex;
} sample_fields[] = {
    FIELD("ip", PERF_SAMPLE_IP, ip, NUMBER, true),
    FIELD("period", PERF_SAMPLE_PERIOD, period, NUMBER, false),
    FIELD("addr", PERF_SAMPLE_ADDR, addr, NUMBER, true),
    FIELD("cgroup", PERF_SAMPLE_CGROUP, cgroup, NUMBER, false),
    FIELD("weight", PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, rare.weight, NUMBER, false),
    FIELD("weight2", PERF_SAMPLE_WEIGHT_STRUCT, rare.weight2, NUMBER, false),
    FIELD("weight3", PERF_SAMPLE_WEIGHT_STRUCT, rare.weight3, NUMBER, false),
    FIELD("data_src", PERF_SAMPLE_DATA_SRC, rare.data_source, NUMBER, true),
    FIELD("transaction", PERF_SAMPLE_TRANSACTION, rare.transaction, NUMBER, true),
    FIELD("phys_addr", PERF_SAMPLE_PHYS_ADDR, rare.phys_addr, NUMBER, true),
    FIELD("data_page_size", PERF_SAMPLE_DATA_PAGE_SIZE, rare.data_page_size, NUMBER, false),
    FIELD("code_page_size", PERF_SAMPLE_CODE_PAGE_SIZE, rare.code_page_size, NUMBER, false),
    FIELD("user_stack_size", PERF_SAMPLE_STACK_USER, rare.user_stack_size, NUMBER, false),
    FIELD("aux_size", PERF_SAMPLE_AUX, rare.aux_size, NUMBER, false),
    FIELD("callchain", PERF_SAMPLE_CALLCHAIN, callchain, WORDS, true),
    FIELD("user_regs", PERF_SAMPLE_REGS_USER, rare.user_regs, WORDS, true),
    FIELD("intr_regs", PERF_SAMPLE_REGS_INTR, rare.interrupt_regs, WORDS, true),
    FIELD("branch_from", PERF_SAMPLE_BRANCH_STACK, rare.branches, BRANCH_FROM, true),
    FIELD("branch_to", PERF_SAMPLE_BRANCH_STACK, rare.branches, BRANCH_TO, true),
    FIELD("branch_flags", PERF_SAMPLE_BRANCH_STACK, rare.branches, BRANCH_FLAGS, true),
    FIELD("raw", PERF_SAMPLE_RAW, raw, BYTES, true),
};

static uint8_t *write_list(const struct sxt_perf_recording *recording, enum field_shape shape,
                           const struct sxt_perf_list *list, uint8_t *out)
{
    static const uint8_t branch_flag_widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 0};
    sxt_store_le32(out, (uint32_t)list->count);
    out += 4;
    if (!list->count)
        return out;
    if (shape == BYTES || (shape == WORDS && !recording->big_endian))
        return mempcpy(out, list->items, list->count * (shape == BYTES ? 1 : 8));
    size_t stride = shape == WORDS ? 8 : 24, first = shape == WORDS ? 0 : (size_t)8 * (shape - BRANCH_FROM);
    for (size_t i = 0; i < list->count; i++, out += 8) {
        uint64_t word = sxt_perf_u64(recording, list->items + first + i * stride);
        bool mirrored = shape == BRANCH_FLAGS && recording->big_endian;
        sxt_store_le64(out, mirrored ? sxt_perf_mirror_fields(word, branch_flag_widths) : word);
    }
    return out;
}

uint8_t *sxt_perf_write_event(const struct sxt_perf_recording *recording,
                              const struct sxt_perf_classes *classes, const struct sxt_perf_class *cls,
                              const struct sxt_perf_sample *sample, const char comm[SXT_PERF_COMM_BYTES],
                              uint8_t *out)
{
    memcpy(out, comm, SXT_PERF_COMM_BYTES);
    out += SXT_PERF_COMM_BYTES;
    sxt_store_le32(out, (uint32_t)sample->pid);
    sxt_store_le32(out + 4, (uint32_t)sample->tid);
    out[8] =
        cls->tracepoint && sample->raw.count >= SXT_COMMON_BYTES ? sample->raw.items[SXT_COMMON_FLAGS] : 0;
    out += 8 + classes->has_flags;
    if (cls->tracepoint &&
        !(out = sxt_tracepoint_write(cls->tracepoint, sample->raw.items, sample->raw.count, out)))
        return NULL;
    for (uint32_t left = cls->fields; left; left &= left - 1) {
        const struct sample_field *field = &sample_fields[__builtin_ctz(left)];
        const void *value = (const char *)sample + field->offset;
        if (field->shape == NUMBER) {
            sxt_store_le64(out, *(const uint64_t *)value);
            out += 8;
        } else {
            out = write_list(recording, field->shape, value, out);
        }
    }
    return out;
}

// A counter that is read along with another's samples has no records of its own, and takes that one's fields.
static void plan_class(const struct sxt_perf_recording *recording, const struct sxt_perf_attr *attr,
                       struct sxt_perf_class *cls)
{
    uint64_t type = attr->sample_type;
    cls->declared = attr->samples || attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY;
    cls->stream_kind =
        (type & PERF_SAMPLE_CPU ? 0 : SXT_PERF_NO_CPU) | (type & PERF_SAMPLE_TIME ? 0 : SXT_PERF_NO_TIME);
    bool only_read = type & PERF_SAMPLE_READ && !attr->period && !attr->samples;
    if (attr->type == PERF_TYPE_TRACEPOINT && type & PERF_SAMPLE_RAW && !only_read)
        cls->tracepoint = sxt_tracepoint_find(&recording->tracing, attr->config);
    if (type & PERF_SAMPLE_READ || !(attr->flags & SXT_PERF_FREQUENCY))
        type |= PERF_SAMPLE_PERIOD;
    if (cls->tracepoint) // Its address is always the same, and unless it is sampled so is its period.
        type &= ~(uint64_t)(PERF_SAMPLE_RAW | PERF_SAMPLE_IP | (attr->period == 1 ? PERF_SAMPLE_PERIOD : 0));
    for (size_t i = 0; i < SXT_COUNT(sample_fields); i++)
        cls->fields |= type & sample_fields[i].sample_type ? 1U << i : 0;
    uint64_t allowed = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_CGROUP;
    cls->usual = cls->tracepoint && !recording->big_endian && !cls->stream_kind && attr->thread_at &&
                 !(type & ~allowed);
}

static struct sxt_error *declare_event(struct sxt_builder *builder,
                                       const struct sxt_perf_recording *recording, uint32_t id,
                                       const struct sxt_perf_class *cls)
{
    struct sxt_tracepoint_field extras[SXT_COUNT(sample_fields)];
    size_t count = 0;
    for (uint32_t left = cls->fields; left; left &= left - 1) {
        const struct sample_field *field = &sample_fields[__builtin_ctz(left)];
        extras[count++] =
            (struct sxt_tracepoint_field){.name = field->name,
                                          .place = field->shape == NUMBER ? SXT_IN_PLACE : SXT_TO_END,
                                          .element_size = field->shape == BYTES ? 1 : 8,
                                          .is_array = field->shape != NUMBER,
                                          .is_address = field->in_hex};
    }
    const struct sxt_perf_attr *attr = &recording->attrs.items[id];
    SXT_AUTO(sxt_text) struct sxt_text made = {0};
    if (!attr->name)
        sxt_perf_event_name(recording, attr, &made);
    const char *name = attr->name ? attr->name : sxt_text_string(&made);
    SXT_TRY(sxt_text_error(&made));
    return sxt_tracepoint_declare(builder, id, name, cls->tracepoint, extras, count);
}

static struct sxt_error *add_text(struct sxt_builder *builder, const char *name, const char *text)
{
    if (!text)
        return NULL;
    const char *copy = SXT_TRY_ALLOC(sxt_arena_string(&builder->trace->arena, text));
    return SXT_PUSH(&builder->env, (struct sxt_env_entry){name, sxt_string(copy)});
}

static const char *clock_name(const struct sxt_perf_attr *attr)
{
    static const char *const names[] = {[CLOCK_REALTIME] = "realtime",
                                        [CLOCK_MONOTONIC] = "monotonic",
                                        [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
                                        [CLOCK_BOOTTIME] = "boottime",
                                        [CLOCK_TAI] = "tai"};
    if (!(attr->flags & SXT_PERF_USE_CLOCKID))
        return "local";
    return (uint32_t)attr->clock < SXT_COUNT(names) ? names[attr->clock] : NULL;
}

static struct sxt_error *describe(struct sxt_builder *builder, const struct sxt_perf_recording *recording,
                                  struct sxt_clock_class *clock)
{
    const struct sxt_perf_attr *attr = recording->attrs.items;
    SXT_TRY(add_text(builder, "domain", "kernel"));
    SXT_TRY(add_text(builder, "tracer_name", "perf"));
    SXT_TRY(add_text(builder, "hostname", recording->hostname));
    SXT_TRY(add_text(builder, "kernel_release", recording->release));
    SXT_TRY(add_text(builder, "architecture", recording->architecture));
    SXT_TRY(add_text(builder, "clock", clock_name(attr)));
    SXT_TRY(add_text(builder, SXT_SIDEBAND_SWITCHES,
                     recording->has_cpu_switches ? "cpus"
                     : recording->has_switches   ? "threads"
                                                 : NULL));
    SXT_TRY(add_text(builder, SXT_SIDEBAND_FOLLOWED, recording->follows_threads ? "threads" : NULL));
    SXT_EACH(disk, &recording->saved.disks) {
        const char *key = sxt_arena_printf(&builder->trace->arena, SXT_DISK_KEY, disk->major, disk->minor);
        SXT_TRY(add_text(builder, SXT_TRY_ALLOC(key), disk->name));
    }
    clock->name = clock_name(attr) ? clock_name(attr) : "unknown";
    bool is_wall_time = attr->flags & SXT_PERF_USE_CLOCKID && attr->clock == CLOCK_REALTIME;
    clock->unix_epoch = is_wall_time || recording->has_wall_time;
    if (!clock->unix_epoch)
        return NULL;
    SXT_TRY(is_wall_time ? NULL : sxt_clock_set_offset(clock, 0, recording->wall_offset));
    return SXT_PUSH(&builder->env, (struct sxt_env_entry){"wall_time", sxt_int(1)});
}

// The first call also makes the trace and its clock.
static struct sxt_error *declare_stream(struct sxt_builder *builder,
                                        const struct sxt_perf_recording *recording,
                                        const struct sxt_perf_classes *classes, unsigned kind)
{
    static const struct sxt_field_class cpu = SXT_CTF_INTEGER("cpu_id", SXT_FIELD_UNSIGNED, 32, .base = 10);
    static const struct sxt_field_class context[] = {
        {.name = "comm", .kind = SXT_FIELD_STRING, .length = SXT_PERF_COMM_BYTES, .alignment = 8},
        SXT_CTF_INTEGER("pid", SXT_FIELD_SIGNED, 32, .base = 10),
        SXT_CTF_INTEGER("tid", SXT_FIELD_SIGNED, 32, .base = 10),
        SXT_CTF_INTEGER("flags", SXT_FIELD_UNSIGNED, 8, .base = 10),
    };
    size_t extras = !(kind & SXT_PERF_NO_CPU);
    struct sxt_stream_draft *stream;
    if (!builder->trace) {
        SXT_TRY(sxt_ctf_declare_trace(builder, recording->conversion->uuid, &cpu, extras));
        stream = builder->streams.items;
        SXT_TRY(describe(builder, recording, (struct sxt_clock_class *)stream->cls.clock));
    } else { // Those with times come first.
        SXT_TRY(sxt_builder_add_stream(builder, builder->streams.count, &stream));
        stream->cls.clock = builder->streams.items->cls.clock;
        SXT_TRY(sxt_ctf_declare_framing(builder, stream, &cpu, extras));
    }
    if (kind & SXT_PERF_NO_TIME) {
        stream->cls.clock = NULL;
        sxt_ctf_drop_times(&stream->cls);
    }
    return sxt_ctf_declare_struct(builder, context, SXT_COUNT(context) - !classes->has_flags,
                                  &stream->cls.common_context);
}

struct sxt_error *sxt_perf_classes_init(struct sxt_perf_classes *classes,
                                        const struct sxt_perf_recording *recording)
{
    size_t count = recording->attrs.count;
    classes->events = SXT_TRY_ALLOC(calloc(count, sizeof(*classes->events)));
    unsigned kinds = 0;
    for (size_t i = 0; i < count; i++) {
        struct sxt_perf_class *cls = &classes->events[i];
        plan_class(recording, &recording->attrs.items[i], cls);
        cls->declared |= !kinds && i + 1 == count;
        kinds |= cls->declared ? 1U << cls->stream_kind : 0;
        classes->has_flags |= cls->tracepoint != NULL;
    }
    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    for (unsigned kind = 0; kind < SXT_PERF_STREAM_KINDS; kind++) {
        SXT_TRY(kinds >> kind & 1 ? declare_stream(&builder, recording, classes, kind) : NULL);
        for (uint32_t i = 0; i < count; i++) {
            if (classes->events[i].declared && classes->events[i].stream_kind == kind)
                SXT_TRY(declare_event(&builder, recording, i, &classes->events[i]));
        }
    }
    SXT_TRY(sxt_builder_finish(&builder, &classes->trace));
    for (unsigned kind = 0, made = 0; kind < SXT_PERF_STREAM_KINDS; kind++)
        classes->streams[kind] = kinds >> kind & 1 ? &classes->trace->streams[made++] : NULL;
    return NULL;
}

void sxt_perf_classes_deinit(struct sxt_perf_classes *classes)
{
    sxt_trace_class_destroy(classes->trace);
    free(classes->events);
}
