// Times Zephyr's interrupt handlers.
#include "timing/observers.h"

#include "base/names.h"
#include "program/probes.h"

enum { ENTER, EXIT, EXIT_ALL, IDLE, SWITCH_IN, SWITCH_OUT };
enum { THREAD, NAME, FIRST_CPU };
#define CPU_FIELDS [FIRST_CPU] = "cpu_id", "core_id", "cpu"

static const struct sxt_probe_spec specs[] = {
    {"isr_enter", ENTER, 0, {CPU_FIELDS}},
    {"isr_exit", EXIT, 0, {CPU_FIELDS}},
    {"isr_exit_to_scheduler", EXIT_ALL, 0, {CPU_FIELDS}},
    {"idle", IDLE, 0, {CPU_FIELDS}},
    {"thread_switched_in", SWITCH_IN, 1, {"thread_id", "name", CPU_FIELDS}},
    {"thread_switched_out", SWITCH_OUT, 1, {"thread_id", "name", CPU_FIELDS}},
    {0},
};

// More than any interrupt controller nests. Beyond it, the outermost must have lost its exit.
enum { MAX_DEPTH = 16 };

struct zephyr_handler {
    struct sxt_start start;
    sxt_ns nested;
};

struct processor {
    struct sxt_who who;
    struct sxt_span gap; // The next.
    unsigned depth;
    struct zephyr_handler handlers[MAX_DEPTH];
};

struct zephyr {
    struct sxt_timing *timing;
    struct sxt_probes probes;
    SXT_ARRAY(struct processor) processors;
    struct sxt_map numbers; // Of processors, by host and id.
    bool *several_cpus;     // By host.
};

static void zephyr_cleanup(struct zephyr *zephyr)
{
    for (size_t i = 0; i < zephyr->processors.count; i++) {
        for (size_t j = 0; j < MAX_DEPTH; j++)
            sxt_text_deinit(&zephyr->processors.items[i].handlers[j].start.groups);
    }
    free(zephyr->processors.items);
    free(zephyr->several_cpus);
    sxt_map_deinit(&zephyr->numbers);
    sxt_probes_deinit(&zephyr->probes);
}

// NULL for an event that names no CPU where others do.
static struct sxt_error *find_processor(struct zephyr *zephyr, const struct sxt_probe *probe,
                                        const struct sxt_event *event, struct processor **ret)
{
    uint32_t host = event->packet->host;
    int64_t id = sxt_event_cpu(event);
    for (size_t i = FIRST_CPU; id == SXT_NO_CPU && i < SXT_PROBE_FIELDS; i++)
        id = (int64_t)sxt_probe_integer(probe->fields[i], event, (uint64_t)SXT_NO_CPU);
    *ret = NULL;
    if (id == SXT_NO_CPU && !zephyr->several_cpus[host])
        id = 0;
    if (id < 0 || id >= SXT_MAX_CPUS)
        return NULL;
    zephyr->several_cpus[host] |= id > 0;
    uint64_t key = (uint64_t)host << 32 | (uint64_t)id;
    uint32_t number = sxt_map_get(&zephyr->numbers, key);
    if (number == SXT_NONE) {
        number = (uint32_t)zephyr->processors.count;
        SXT_TRY(
            SXT_PUSH(&zephyr->processors, (struct processor){.who.cpu = (int32_t)id, .gap = SXT_ALL_TIME}));
        SXT_TRY(sxt_map_put(&zephyr->numbers, key, number));
    }
    *ret = &zephyr->processors.items[number];
    return NULL;
}

static void forget_thread(struct processor *processor)
{
    processor->who = (struct sxt_who){SXT_UNKNOWN_ID, SXT_UNKNOWN_ID, sxt_null(), processor->who.cpu};
}

static struct sxt_error *switch_in(struct zephyr *zephyr, const struct sxt_probe *probe,
                                   const struct sxt_event *event, struct sxt_who *who)
{
    who->tid = (int64_t)sxt_probe_integer(probe->fields[THREAD], event, (uint64_t)SXT_UNKNOWN_ID);
    struct sxt_value name;
    if (!probe->fields[NAME] ||
        !sxt_accessor_read(probe->fields[NAME], event, &zephyr->probes.env.scratch, &name) ||
        name.kind != SXT_STRING)
        return NULL;
    if (sxt_str_equal(name.s, sxt_str("idle")) || sxt_wildcard_match(sxt_str("idle 0*"), name.s) ||
        sxt_wildcard_match(sxt_str("idle 1*"), name.s))
        who->tid = 0;
    return sxt_timing_name(zephyr->timing, name.s, who);
}

static struct sxt_error *leave(struct sxt_timing *timing, struct processor *processor,
                               const struct sxt_kernel_event *event)
{
    struct zephyr_handler *handler = &processor->handlers[--processor->depth];
    if (processor->depth)
        handler[-1].nested = sxt_ns_add(handler[-1].nested, sxt_ns_sub(event->time, handler->start.time));
    struct sxt_ending ending = {.name = sxt_string("isr"), .details = {sxt_int(handler->nested)}};
    return sxt_timing_end(timing, event, &handler->start, &ending);
}

static struct sxt_error *enter(struct sxt_timing *timing, struct processor *processor,
                               const struct sxt_kernel_event *event)
{
    processor->depth %= MAX_DEPTH;
    struct zephyr_handler *handler = &processor->handlers[processor->depth++];
    handler->nested = 0;
    return sxt_timing_begin(timing, event, processor->who, &handler->start);
}

static struct sxt_error *handle(void *context, const struct sxt_probe *probe, const struct sxt_event *raw)
{
    struct zephyr *zephyr = context;
    struct sxt_timing *timing = zephyr->timing;
    struct processor *processor;
    SXT_TRY(find_processor(zephyr, probe, raw, &processor));
    if (!processor || raw->time == SXT_NO_TIME)
        return NULL;
    if (raw->time >= processor->gap.begin) {
        processor->depth = 0;
        forget_thread(processor);
        processor->gap = sxt_next_gap(&zephyr->probes.gaps, raw->packet->host, raw->time);
    }
    timing->host = raw->packet->stream->trace->host;
    struct sxt_kernel_event event = {.event = raw, .time = sxt_host_own_time(timing->host, raw->time)};
    int kind = probe->spec->kind;
    if (kind == ENTER)
        return enter(timing, processor, &event);
    if (kind <= EXIT_ALL && !processor->depth)
        sxt_timing_stray_in(timing, &event, processor->who);
    for (unsigned left = kind == EXIT ? 1 : MAX_DEPTH; left && processor->depth; left--)
        SXT_TRY(leave(timing, processor, &event));
    if (kind >= SWITCH_IN)
        forget_thread(processor);
    return kind == SWITCH_IN ? switch_in(zephyr, probe, raw, &processor->who) : NULL;
}

struct sxt_error *sxt_zephyr_irqs_declared(const struct sxt_set *set, bool *ret)
{
    bool entries, exits;
    SXT_TRY(sxt_probes_declared(set, (const struct sxt_probe_spec[]){specs[ENTER], {0}}, &entries));
    SXT_TRY(
        sxt_probes_declared(set, (const struct sxt_probe_spec[]){specs[EXIT], specs[EXIT_ALL], {0}}, &exits));
    *ret = entries && exits;
    return NULL;
}

struct sxt_error *sxt_zephyr_irqs_replay(struct sxt_timing *timing)
{
    const struct sxt_set *set = timing->query->set;
    SXT_AUTO(zephyr)
    struct zephyr zephyr = {timing, .several_cpus = calloc(set->host_count + 1, sizeof(bool))};
    SXT_TRY(zephyr.several_cpus ? sxt_probes_init(&zephyr.probes, set, specs) : sxt_no_memory());
    return sxt_probes_read(&zephyr.probes, SXT_NS_MAX, handle, &zephyr);
}
