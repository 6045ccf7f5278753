#include "trace/hosts.h"

#include "base/intern.h"
#include "base/text.h"

// perf calls it `host`.
static const char *hostname_of(const struct sxt_trace_class *trace)
{
    const char *name = sxt_env_string(trace, "hostname");
    name = name ? name : sxt_env_string(trace, "host");
    return name && *name ? name : NULL;
}

struct sxt_error *sxt_host_number(struct sxt_interner *identities, const struct sxt_trace_class *trace,
                                  uint32_t index, uint32_t *ret)
{
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    const struct sxt_clock_class *clock = trace->streams->clock;
    if (sxt_written_by_lttng(trace) && clock && clock->uid)
        sxt_text_printf(&key, "clock %s", clock->uid);
    else if (hostname_of(trace))
        sxt_text_printf(&key, "name %s", hostname_of(trace));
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
    return hostname_of(trace->cls) ? 1 + sxt_trace_is_kernel(trace) : 0;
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
    if (hostname_of(trace->cls))
        return hostname_of(trace->cls);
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

struct sxt_error *sxt_assign_hosts(struct sxt_set *set)
{
    SXT_AUTO(sxt_arena) struct sxt_arena scratch = {0};
    struct host_draft *machines = SXT_TRY_NEW_ARRAY(&scratch, struct host_draft, set->trace_count);
    uint32_t *machine_of_trace = SXT_TRY_NEW_ARRAY(&scratch, uint32_t, set->trace_count);
    uint32_t *host_of_machine = SXT_TRY_NEW_ARRAY(&scratch, uint32_t, set->trace_count);
    set->hosts = SXT_TRY_NEW_ARRAY(&set->arena, struct sxt_host, set->trace_count);

    SXT_AUTO(sxt_interner) struct sxt_interner identities = {0};
    for (size_t i = 0; i < set->trace_count; i++) {
        SXT_TRY(sxt_host_number(&identities, set->traces[i].cls, (uint32_t)i, &machine_of_trace[i]));
        machines[machine_of_trace[i]].number = machine_of_trace[i];
        join(&machines[machine_of_trace[i]], &set->traces[i]);
    }
    set->host_count = identities.strings.count;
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
