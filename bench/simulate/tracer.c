#include "tracer.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/text.h"

// A real kernel trace declares about as many classes as this, though few of them occur.
enum { KERNEL_CLASSES = 1200, MAX_FIELDS = 16, MAX_EVENT_BYTES = 256, PACKET_BYTES = 256 << 10 };

#define EVENT_SPELLING(id, name, fields) {name, fields},
static const struct {
    const char *name, *fields;
} spellings[] = {KERNEL_EVENTS(EVENT_SPELLING) USER_EVENTS(EVENT_SPELLING)};

static void must(struct sxt_error *err)
{
    if (!err)
        return;
    struct sxt_text text = {0};
    sxt_error_describe(err, &text);
    fprintf(stderr, "simulate: %s\n", sxt_text_string(&text));
    exit(1);
}

void *allocated(void *pointer)
{
    must(pointer ? NULL : sxt_no_memory());
    return pointer;
}

uint64_t random_below(uint64_t limit)
{
    static uint64_t draws;
    return sxt_hash_u64(++draws) % limit;
}

static struct sxt_field_class field_of(const char *name, char type)
{
    if (type == 's' || type == 'c') // A string, or a thread's name.
        return (struct sxt_field_class){.name = name,
                                        .kind = SXT_FIELD_STRING,
                                        .alignment = 8,
                                        .extent = type == 's' ? SXT_EXTENT_TERMINATED : SXT_EXTENT_STATIC,
                                        .length = type == 's' ? 0 : 16};
    // Unsigned byte, half and word; signed int and long; an address.
    unsigned bits = type == 'b' ? 8 : type == 'h' ? 16 : type == 'u' || type == 'i' ? 32 : 64;
    return (struct sxt_field_class)SXT_CTF_INTEGER(
        name, type == 'i' || type == 'l' ? SXT_FIELD_SIGNED : SXT_FIELD_UNSIGNED, bits,
        .base = type == 'x' ? 16 : 10);
}

static struct sxt_field_class *declare_fields(struct sxt_builder *builder, const char *fields)
{
    struct sxt_field_class members[MAX_FIELDS], *root;
    size_t count = 0;
    for (const char *colon; (colon = strchr(fields, ':')); fields = colon + (colon[2] ? 3 : 2)) {
        char *name = allocated(sxt_arena_copy(&builder->trace->arena, fields, (size_t)(colon - fields)));
        members[count++] = field_of(name, colon[1]);
    }
    must(sxt_ctf_declare_struct(builder, members, count, &root));
    return root;
}

static void declare_event(struct sxt_builder *builder, unsigned id, const char *name, const char *fields)
{
    struct sxt_event_class *event;
    must(sxt_builder_add_event(builder, builder->streams.items, id, &event));
    event->name = allocated(sxt_arena_string(&builder->trace->arena, name));
    event->payload = declare_fields(builder, fields);
}

static struct sxt_trace_class *declare(const char *hostname, uint32_t host, bool kernel)
{
    static const struct sxt_clock_class clock = {
        .name = "monotonic", .frequency = SXT_SECOND, .offset_seconds = 1700000000, .unix_epoch = true};
    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    struct sxt_stream_draft *stream;
    must(sxt_builder_init(&builder));
    sxt_store_le64(builder.trace->uuid, sxt_hash_u64(2 * host + kernel + 1));
    must(sxt_builder_add_stream(&builder, 0, &stream));
    struct sxt_field_class cpu_id = field_of("cpu_id", 'u');
    must(sxt_ctf_declare_framing(&builder, stream, &cpu_id, 1));
    stream->cls.clock = &clock;
    if (!kernel)
        stream->cls.common_context = declare_fields(&builder, "vpid:i vtid:i procname:c");
    const struct sxt_env_entry env[] = {
        {"hostname", sxt_string(hostname)},
        {"domain", sxt_string(kernel ? "kernel" : "ust")},
        {"tracer_name", sxt_string(kernel ? "lttng-modules" : "lttng-ust")},
        {"tracer_major", sxt_int(2)},
        {"tracer_minor", sxt_int(13)},
        {"kernel_release", sxt_string("6.1.0")},
    };
    for (size_t i = 0; i < SXT_COUNT(env); i++)
        must(SXT_PUSH(&builder.env, env[i]));
    for (unsigned id = kernel ? 0 : BEGIN; id < (kernel ? BEGIN : EVENT_COUNT); id++)
        declare_event(&builder, id, spellings[id].name, spellings[id].fields);
    for (unsigned id = BEGIN; kernel && id < KERNEL_CLASSES; id++) {
        char name[40];
        snprintf(name, sizeof(name), "syscall_%s_unused%u", id % 2 ? "exit" : "entry", id / 2);
        declare_event(&builder, id, name, id % 2 ? "ret:l buf:x" : "fd:i buf:x count:l");
    }
    struct sxt_trace_class *cls;
    must(sxt_builder_finish(&builder, &cls));
    return cls;
}

static void make_folder(const char *path)
{
    must(mkdir(path, 0777) ? sxt_fail_errno(path, "create the folder") : NULL);
}

void start_tracing(const char *root, uint32_t host, struct cpu *cpus, uint32_t count)
{
    char hostname[16], folder[4096], name[32];
    snprintf(hostname, sizeof(hostname), "node%03u", host);
    if (!host)
        make_folder(root);
    snprintf(folder, sizeof(folder), "%s/%s", root, hostname);
    make_folder(folder);
    for (int kernel = 0; kernel < 2; kernel++) {
        snprintf(folder, sizeof(folder), "%s/%s/%s", root, hostname, kernel ? "kernel" : "ust");
        make_folder(folder);
        SXT_AUTO(sxt_trace_class) struct sxt_trace_class *cls = declare(hostname, host, kernel);
        must(sxt_ctf_write_metadata(folder, 0, cls));
        for (uint32_t id = 0; id < count; id++) {
            uint8_t cpu_id[4];
            sxt_store_le32(cpu_id, id);
            snprintf(name, sizeof(name), "channel0_%u", id);
            struct sxt_ctf_stream_options options = {folder,
                                                     name,
                                                     cls->streams,
                                                     id,
                                                     {(char *)cpu_id, sizeof(cpu_id)},
                                                     .packet_bytes = PACKET_BYTES};
            must(sxt_ctf_stream_init(kernel ? &cpus[id].kernel : &cpus[id].user, &options));
        }
    }
}

// Up to 2 s ahead of true time, and up to 50 parts in a million fast.
static uint64_t clock_of(const struct cpu *cpu)
{
    uint64_t quirk = cpu->host ? sxt_hash_u64(cpu->host) : 0;
    return cpu->now + quirk % (2 * SXT_SECOND) + cpu->now * (quirk % 51) / 1000000;
}

void stop_tracing(struct cpu *cpu)
{
    must(sxt_ctf_cut(&cpu->kernel, clock_of(cpu)));
    must(sxt_ctf_cut(&cpu->user, clock_of(cpu)));
    sxt_ctf_stream_deinit(&cpu->kernel);
    sxt_ctf_stream_deinit(&cpu->user);
}

static uint8_t *put_fields(uint8_t *out, const char *fields, const uint64_t *values)
{
    for (; (fields = strchr(fields, ':')); values++) {
        struct sxt_field_class field = field_of(NULL, *++fields);
        if (field.kind == SXT_FIELD_STRING) {
            const char *text = (const char *)(uintptr_t)*values; // NOLINT(performance-no-int-to-ptr)
            size_t bytes = field.length ? field.length : strlen(text) + 1;
            out = mempcpy(out, text, bytes);
        } else {
            sxt_store_le64(out, *values);
            out += field.length / 8;
        }
    }
    return out;
}

void trace(struct cpu *cpu, enum event event, const uint64_t *values)
{
    struct sxt_ctf_stream *stream = event < BEGIN ? &cpu->kernel : &cpu->user;
    cpu->now += 300 + random_below(3000);
    must(sxt_ctf_room(stream, clock_of(cpu), MAX_EVENT_BYTES));
    uint8_t *out = sxt_ctf_put_header(stream, event, clock_of(cpu));
    if (event >= BEGIN)
        out = put_fields(out, ":i :i :c",
                         (uint64_t[]){cpu->current->pid, cpu->current->tid, TEXT(cpu->current->name)});
    sxt_ctf_commit(stream, put_fields(out, spellings[event].fields, values));
}
