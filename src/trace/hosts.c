#include "trace/hosts.h"

#include "base/intern.h"
#include "base/text.h"
#include "import/pcap/events.h"

// perf calls it `host`.
const char *sxt_hostname_of(const struct sxt_trace_class *trace)
{
    const char *name = sxt_env_string(trace, "hostname");
    name = name ? name : sxt_env_string(trace, "host");
    return name && *name ? name : NULL;
}

bool sxt_is_recording(const struct sxt_trace_class *trace)
{
    const char *tracer = sxt_env_string(trace, "tracer_name");
    // `perf data convert` gives a `sysname`.
    return tracer && (strcmp(tracer, SXT_CAPTURE_TRACER) == 0 || strcmp(tracer, "ftrace") == 0 ||
                      (strcmp(tracer, "perf") == 0 && !sxt_env_find(trace, "sysname")));
}

sxt_ns sxt_boot_time(const struct sxt_trace_class *trace)
{
    return trace->streams->clock ? sxt_clock_time(trace->streams->clock, 0) : 0;
}

bool sxt_is_on_wall_time(const struct sxt_trace_class *trace)
{
    const struct sxt_value *tied = sxt_env_find(trace, "wall_time");
    return sxt_is_recording(trace) ? tied && tied->kind != SXT_STRING && tied->u : sxt_boot_time(trace) != 0;
}

static bool read_one_clock(const struct sxt_trace_class *a, const struct sxt_trace_class *b)
{
    const char *first = sxt_written_by_lttng(a) ? "monotonic" : sxt_env_string(a, "clock");
    const char *second = sxt_written_by_lttng(b) ? "monotonic" : sxt_env_string(b, "clock");
    return first && second && strcmp(first, second) == 0;
}

bool sxt_clocks_are_comparable(const struct sxt_trace_class *a, const struct sxt_trace_class *b)
{
    return read_one_clock(a, b) || (sxt_is_on_wall_time(a) && sxt_is_on_wall_time(b));
}

// The kernel's other clocks also count from its start, if not quite alike.
sxt_ns sxt_clock_shift_between(const struct sxt_trace_class *from, const struct sxt_trace_class *to)
{
    if (!read_one_clock(from, to) && sxt_clocks_are_comparable(from, to))
        return 0;
    return sxt_ns_sub(sxt_boot_time(to), sxt_boot_time(from));
}

// LTTng's tracers read one clock, but each measures for itself how far that is from the wall clock.
sxt_ns sxt_trace_offset_to_kernel(const struct sxt_trace *trace)
{
    const struct sxt_trace *kernel = trace->host->kernel;
    const struct sxt_clock_class *own = trace->cls->streams->clock,
                                 *wanted = kernel ? kernel->cls->streams->clock : NULL;
    if (kernel && (sxt_is_recording(kernel->cls) || sxt_is_recording(trace->cls)))
        return sxt_clock_shift_between(trace->cls, kernel->cls);
    if (!own || !wanted || !own->uid || !wanted->uid || strcmp(own->uid, wanted->uid) != 0)
        return 0;
    return sxt_ns_sub(sxt_clock_time(wanted, 0), sxt_clock_time(own, 0));
}

struct sxt_error *sxt_host_number(struct sxt_interner *identities, const struct sxt_trace_class *trace,
                                  uint32_t index, uint32_t *ret)
{
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    const struct sxt_clock_class *clock = trace->streams->clock;
    if (sxt_written_by_lttng(trace) && clock && clock->uid)
        sxt_text_printf(&key, "clock %s", clock->uid);
    else if (sxt_hostname_of(trace) && !sxt_is_recording(trace))
        sxt_text_printf(&key, "name %s", sxt_hostname_of(trace));
    else
        sxt_text_printf(&key, "trace %u", index);
    SXT_TRY(sxt_text_error(&key));
    return sxt_intern(identities, (struct sxt_str){key.data, key.length}, ret);
}

struct host_draft {
    uint32_t number; // In order of discovery.
    const struct sxt_trace *kernel, *namer;
    const char *name;
};

static int naming_rank(const struct sxt_trace *trace)
{
    return sxt_hostname_of(trace->cls) ? 2 + sxt_trace_is_kernel(trace) : !sxt_trace_is_capture(trace);
}

static void join(struct host_draft *machine, const struct sxt_trace *trace)
{
    if (sxt_trace_is_kernel(trace) &&
        (!machine->kernel || sxt_trace_bytes(trace) > sxt_trace_bytes(machine->kernel)))
        machine->kernel = trace;
    if (!machine->namer || naming_rank(trace) > naming_rank(machine->namer))
        machine->namer = trace;
}

// A trace that names no host lends it its folder's name.
static const char *natural_name(const struct sxt_trace *trace)
{
    if (sxt_hostname_of(trace->cls))
        return sxt_hostname_of(trace->cls);
    const char *slash = strrchr(trace->real_path, '/');
    return slash && slash[1] ? slash + 1 : trace->real_path;
}

static int by_name(const void *left, const void *right)
{
    const struct host_draft *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->namer->path, b->namer->path);
    return order ? order : SXT_COMPARE(a->number, b->number);
}

// Namesakes become NAME, NAME-2 and so on, in the order of their paths.
static struct sxt_error *name_machines(struct sxt_arena *arena, struct host_draft *machines, size_t count)
{
    SXT_AUTO(sxt_interner) struct sxt_interner taken = {0};
    uint32_t number;
    for (size_t i = 0; i < count; i++) {
        machines[i].name = natural_name(machines[i].namer);
        SXT_TRY(sxt_intern(&taken, sxt_str(machines[i].name), &number));
    }
    sxt_sort(machines, count, sizeof(*machines), by_name);
    for (size_t first = 0, i = 1, suffix = 2; i < count; i++) {
        if (strcmp(machines[i].name, machines[first].name) != 0) {
            first = i;
            suffix = 2;
            continue;
        }
        for (size_t names = taken.strings.count; taken.strings.count == names; suffix++) {
            machines[i].name = sxt_arena_printf(arena, "%s-%zu", machines[first].name, suffix);
            SXT_TRY(machines[i].name ? sxt_intern(&taken, sxt_str(machines[i].name), &number)
                                     : sxt_no_memory());
        }
    }
    sxt_sort(machines, count, sizeof(*machines), by_name);
    return NULL;
}

// Numbers the machines again, once each trace's is one with its partner's.
static struct sxt_error *merge_partners(const uint32_t *partners, uint32_t *machine_of_trace, size_t count,
                                        size_t *machine_count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t old = machine_of_trace[i],
                 merged = partners[i] == SXT_NONE ? old : machine_of_trace[partners[i]];
        for (size_t k = 0; old != merged && k < count; k++)
            machine_of_trace[k] = machine_of_trace[k] == old ? merged : machine_of_trace[k];
    }
    SXT_AUTO(sxt_map) struct sxt_map numbers = {0};
    for (size_t i = 0; i < count; i++) {
        if (sxt_map_get(&numbers, machine_of_trace[i]) == SXT_NONE)
            SXT_TRY(sxt_map_put(&numbers, machine_of_trace[i], (uint32_t)numbers.count));
        machine_of_trace[i] = sxt_map_get(&numbers, machine_of_trace[i]);
    }
    *machine_count = numbers.count;
    return NULL;
}

struct sxt_error *sxt_assign_hosts(struct sxt_set *set, const uint32_t *partners)
{
    SXT_AUTO(sxt_arena) struct sxt_arena scratch = {0};
    struct host_draft *machines = SXT_TRY_NEW_ARRAY(&scratch, struct host_draft, set->trace_count);
    uint32_t *machine_of_trace = SXT_TRY_NEW_ARRAY(&scratch, uint32_t, set->trace_count);
    uint32_t *host_of_machine = SXT_TRY_NEW_ARRAY(&scratch, uint32_t, set->trace_count);
    set->hosts = SXT_TRY_NEW_ARRAY(&set->arena, struct sxt_host, set->trace_count);

    SXT_AUTO(sxt_interner) struct sxt_interner identities = {0};
    for (size_t i = 0; i < set->trace_count; i++)
        SXT_TRY(sxt_host_number(&identities, set->traces[i].cls, (uint32_t)i, &machine_of_trace[i]));
    set->host_count = identities.strings.count;
    SXT_TRY(partners ? merge_partners(partners, machine_of_trace, set->trace_count, &set->host_count) : NULL);
    for (size_t i = 0; i < set->trace_count; i++) {
        machines[machine_of_trace[i]].number = machine_of_trace[i];
        join(&machines[machine_of_trace[i]], &set->traces[i]);
    }
    SXT_TRY(name_machines(&set->arena, machines, set->host_count));

    for (uint32_t i = 0; i < set->host_count; i++) {
        set->hosts[i] = (struct sxt_host){.name = machines[i].name,
                                          .index = i,
                                          .owner = machines[i].namer->owner,
                                          .kernel = machines[i].kernel};
        host_of_machine[machines[i].number] = i;
    }
    for (size_t i = 0; i < set->trace_count; i++)
        set->traces[i].host = &set->hosts[host_of_machine[machine_of_trace[i]]];
    for (size_t i = 0; i < set->stream_count; i++)
        set->streams[i].host = set->streams[i].trace->host->index;
    return NULL;
}
