#include "import/ftrace_text/events.h"

#include <xxhash.h>

#include "base/pack.h"
#include "import/ftrace_text/body.h"
#include "import/tracepoints/take.h"

// Past so many shapes, free text that happens to hold equals signs is not split any more.
enum { FEW_SHAPES = 4096 };
enum { DEEPEST = 256, MOST_FRAMES = 1 << 20 };
#define LATEST (UINT64_C(1) << 61)

struct sxt_text_cpu {
    uint32_t number;
    struct sxt_ftrace_lane *lane;
    bool lost, uncounted;
    uint64_t missed;

    // The end of a leaf call is written late, as rounding could put it after the CPU's next event.
    bool in_leaf;
    struct sxt_ftrace_context leaf;
    struct sxt_ftrace_fields leaf_fields;

    // For a function graph without times or threads: the time that is reached, and who runs.
    struct sxt_ftrace_context now;
};

void sxt_text_events_deinit(struct sxt_text_events *events)
{
    for (size_t i = 0; i < events->cpus.count; i++) {
        struct sxt_text_cpu *cpu = events->cpus.items[i];
        if (!cpu)
            continue;
        sxt_ftrace_fields_deinit(&cpu->leaf_fields);
        free(cpu);
    }
    free(events->cpus.items);
    free(events->times.items);
    sxt_map_deinit(&events->time_by_frame);
    sxt_map_deinit(&events->fields_by_name);
    sxt_ftrace_fields_deinit(&events->fields);
    sxt_ftrace_output_deinit(&events->output);
}

static struct sxt_error *find_cpu(struct sxt_text_events *events, uint32_t number, struct sxt_text_cpu **ret)
{
    SXT_TRY(SXT_REACH(&events->cpus, number));
    struct sxt_text_cpu **cpu = &events->cpus.items[number];
    if (!*cpu) {
        *cpu = SXT_TRY_ALLOC(calloc(1, sizeof(**cpu)));
        (*cpu)->number = number;
        (*cpu)->now = (struct sxt_ftrace_context){.tid = -1, .pid = -1, .comm = "<...>"};
    }
    *ret = *cpu;
    return NULL;
}

struct sxt_error *sxt_text_lose(struct sxt_text_events *events, uint32_t number, uint64_t count)
{
    struct sxt_text_cpu *cpu;
    SXT_TRY(find_cpu(events, number, &cpu));
    cpu->lost = true;
    cpu->uncounted |= !count;
    cpu->missed += count;
    return NULL;
}

// Writes what has waited for the CPU's next event, which is at `time`.
static struct sxt_error *catch_up(struct sxt_text_events *events, struct sxt_text_cpu *cpu, uint64_t time)
{
    if (cpu->in_leaf) {
        cpu->in_leaf = false;
        cpu->leaf.time = SXT_MIN(cpu->leaf.time, SXT_MAX(time, cpu->lane->stream.clock));
        SXT_TRY(sxt_fields_write(&cpu->leaf_fields, &events->output, cpu->lane, &cpu->leaf));
    }
    if (cpu->lost)
        SXT_TRY(sxt_ftrace_lose(cpu->lane, cpu->uncounted ? 0 : cpu->missed, time));
    cpu->lost = cpu->uncounted = false;
    cpu->missed = 0;
    return NULL;
}

static struct sxt_error *write_event(struct sxt_text_events *events, const struct sxt_line_heading *heading)
{
    struct sxt_ftrace_output *output = &events->output;
    if (!output->folder) {
        output->has_pid = heading->has_pid;
        output->has_flags = heading->has_flags;
        SXT_TRY(sxt_ftrace_output_init(output));
    }
    struct sxt_text_cpu *cpu;
    SXT_TRY(find_cpu(events, heading->cpu, &cpu));
    if (!cpu->lane && events->wrapped && output->events)
        cpu->lost = cpu->uncounted = true;
    if (!cpu->lane)
        SXT_TRY(sxt_ftrace_lane(output, "", heading->cpu, &cpu->lane));
    SXT_TRY(catch_up(events, cpu, heading->context.time));
    return sxt_fields_write(&events->fields, output, cpu->lane, &heading->context);
}

static void describe_call(struct sxt_ftrace_fields *fields, const struct sxt_graph_line *line, bool exits)
{
    sxt_fields_start(fields, exits ? "funcgraph_exit" : "funcgraph_entry", sxt_str(""));
    sxt_fields_number(fields, sxt_str("depth"), SXT_FTRACE_SIGNED, line->depth);
    if (exits && line->has_duration)
        sxt_fields_number(fields, sxt_str("duration"), SXT_FTRACE_SIGNED, line->duration);
    if (line->text.length)
        sxt_fields_text(fields, sxt_str("function"), line->text);
}

static struct sxt_error *write_call(struct sxt_text_events *events, const struct sxt_line_heading *heading,
                                    const struct sxt_graph_line *line)
{
    describe_call(&events->fields, line, line->kind == SXT_GRAPH_EXIT);
    SXT_TRY(write_event(events, heading));
    if (line->kind != SXT_GRAPH_LEAF)
        return NULL;
    struct sxt_text_cpu *cpu = events->cpus.items[heading->cpu];
    describe_call(&cpu->leaf_fields, line, true);
    cpu->in_leaf = true;
    cpu->leaf = heading->context;
    cpu->leaf.time += line->duration;
    return NULL;
}

static uint64_t hash_of_name(const struct sxt_ftrace_fields *fields)
{
    return XXH3_64bits(fields->shape.data, strlen(fields->shape.data));
}

struct sxt_error *sxt_text_event(struct sxt_text_events *events, const struct sxt_line_heading *heading,
                                 struct sxt_str body, bool doubtful)
{
    struct sxt_graph_line call;
    if (sxt_parse_graph_body(body, &call))
        return write_call(events, heading, &call);
    struct sxt_ftrace_fields *fields = &events->fields;
    const struct sxt_interner *shapes = &events->output.shapes;
    size_t known = shapes->strings.count;
    if (!sxt_parse_body(fields, body, false))
        return sxt_fail(SXT_E_CORRUPT, "the line names no event");
    SXT_TRY(sxt_text_error(&fields->shape));
    if (known > FEW_SHAPES && sxt_interner_find(shapes, sxt_packed(&fields->shape)) == SXT_NONE)
        sxt_parse_body(fields, body, true);
    uint32_t fewest = doubtful ? sxt_map_get(&events->fields_by_name, hash_of_name(fields)) : SXT_NONE;
    if (fewest != SXT_NONE && fields->count < fewest && !sxt_body_may_continue(body))
        return sxt_fail(SXT_E_CORRUPT, "the last line is cut short");
    SXT_TRY(write_event(events, heading));
    sxt_numbering_learn(&events->numbering, fields);
    if (shapes->strings.count == known)
        return NULL;
    fewest = sxt_map_get(&events->fields_by_name, hash_of_name(fields));
    return sxt_map_put(&events->fields_by_name, hash_of_name(fields), SXT_MIN(fewest, fields->count));
}

// The time at which the running thread entered the call at `depth`; or at DEEPEST, that of its last event.
static struct sxt_error *find_time(struct sxt_text_events *events, const struct sxt_text_cpu *cpu,
                                   uint32_t depth, uint32_t *ret)
{
    uint32_t thread = cpu->now.tid > 0 ? (uint32_t)cpu->now.tid : ~cpu->number;
    uint64_t key = (uint64_t)thread << 32 | depth;
    if ((*ret = sxt_map_get(&events->time_by_frame, key)) != SXT_NONE)
        return NULL;
    if (events->times.count == MOST_FRAMES)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT,
                                       "%s has too many threads for a function graph without times",
                                       events->output.conversion->path),
                              "set the option funcgraph-abstime");
    *ret = (uint32_t)events->times.count;
    SXT_TRY(SXT_PUSH(&events->times, 0));
    return sxt_map_put(&events->time_by_frame, key, *ret);
}

// Calls follow each other with no pause, and each lasts as long as its line says.
static struct sxt_error *invent_time(struct sxt_text_events *events, struct sxt_text_cpu *cpu,
                                     const struct sxt_graph_line *line, uint64_t *ret)
{
    uint32_t last, entered;
    SXT_TRY(find_time(events, cpu, DEEPEST, &last));
    SXT_TRY(find_time(events, cpu, SXT_MIN(line->depth, (uint32_t)DEEPEST - 1), &entered));
    uint64_t *times = events->times.items, now = SXT_MAX(cpu->now.time, times[last]);
    if (line->kind == SXT_GRAPH_ENTRY)
        times[entered] = now;
    if (line->kind == SXT_GRAPH_EXIT)
        now = SXT_MAX(now, times[entered] + line->duration);
    *ret = SXT_MIN(now, LATEST);
    now += line->kind == SXT_GRAPH_LEAF ? line->duration : 0;
    cpu->now.time = times[last] = SXT_MIN(now, LATEST);
    return NULL;
}

struct sxt_error *sxt_text_graph_event(struct sxt_text_events *events, struct sxt_line_heading heading,
                                       const struct sxt_graph_line *line)
{
    struct sxt_text_cpu *cpu;
    SXT_TRY(find_cpu(events, heading.cpu, &cpu));
    if (line->has_task) {
        cpu->now.tid = heading.context.tid;
        memcpy(cpu->now.comm, heading.context.comm, SXT_COMM_BYTES);
    }
    if (line->kind == SXT_GRAPH_SWITCH || line->kind == SXT_GRAPH_DECORATION)
        return NULL;
    uint64_t time = heading.context.time;
    events->invented_times |= !line->has_time;
    if (!line->has_time)
        SXT_TRY(invent_time(events, cpu, line, &time));
    heading.context = cpu->now;
    heading.context.time = time;
    if (line->kind != SXT_GRAPH_EVENT)
        return write_call(events, &heading, line);
    if (!sxt_parse_body(&events->fields, line->text, events->output.shapes.strings.count > FEW_SHAPES)) {
        sxt_fields_start(&events->fields, "print", sxt_str(""));
        sxt_fields_message(&events->fields, line->text);
    }
    return write_event(events, &heading);
}

struct sxt_error *sxt_text_events_finish(struct sxt_text_events *events)
{
    struct sxt_ftrace_output *output = &events->output;
    if (!output->folder)
        SXT_TRY(sxt_ftrace_output_init(output));
    for (size_t i = 0; i < events->cpus.count; i++) {
        struct sxt_text_cpu *cpu = events->cpus.items[i];
        if (!cpu || !cpu->lane)
            continue;
        cpu->lane->cut_short = cpu->lost && cpu->uncounted;
        cpu->lost &= !cpu->uncounted;
        SXT_TRY(catch_up(events, cpu, cpu->in_leaf ? cpu->leaf.time : cpu->lane->stream.clock));
    }
    SXT_TRY(sxt_ftrace_describe(output, "syscall_numbers", sxt_str(sxt_numbering_name(events->numbering))));
    if (events->invented_times)
        sxt_say(
            output->conversion->remarks, SXT_WARNING,
            "this function graph has durations but no times, so each CPU's calls are laid end to end from "
            "0; set the options funcgraph-abstime and funcgraph-proc to record when they ran, and in "
            "which thread");
    return sxt_ftrace_finish(output);
}
