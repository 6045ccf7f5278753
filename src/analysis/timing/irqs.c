// irqs: how long interrupt handlers and softirqs took (docs/kernel.md).
#include "analysis/analysis.h"
#include "query/needs.h"
#include "timing/zephyr_irqs.h"

#define ENTRIES (SXT_KIND(IRQ_ENTRY) | SXT_KIND(VECTOR_ENTRY) | SXT_KIND(SOFTIRQ_ENTRY))
#define EXITS (SXT_KIND(IRQ_EXIT) | SXT_KIND(VECTOR_EXIT) | SXT_KIND(SOFTIRQ_EXIT))

static const struct sxt_column summary_columns[] = {SXT_TIMING_SUMMARY_COLUMNS, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(0), {"nested", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE}, {0}};

static const struct sxt_table summary = {
    .name = "summary", .title = "Interrupts", .columns = summary_columns};
static const struct sxt_table worst = {
    .name = "worst", .title = "Longest interrupts", .columns = worst_columns};

// What goes with one of the model's frames.
struct handler {
    struct sxt_start start;
    uint32_t name;
    sxt_ns nested; // Spent in the interrupts that came on top of it.
};

// One more than a CPU can be inside, so that one is always free.
struct handlers {
    struct handler items[SXT_MAX_FRAMES + 1];
};

struct interrupts {
    struct sxt_timing *timing;
    SXT_ARRAY(struct handlers *) cpus; // By id.
    SXT_ARRAY(struct handler) parked;  // By thread slot: the softirq that left the CPU with it.
};

static void interrupts_cleanup(struct interrupts *interrupts)
{
    for (size_t i = 0; i < interrupts->cpus.count; i++) {
        struct handlers *handlers = interrupts->cpus.items[i];
        for (size_t j = 0; handlers && j < SXT_COUNT(handlers->items); j++)
            sxt_text_deinit(&handlers->items[j].start.groups);
        free(handlers);
    }
    free(interrupts->cpus.items);
    for (size_t i = 0; i < interrupts->parked.count; i++)
        sxt_text_deinit(&interrupts->parked.items[i].start.groups);
    free(interrupts->parked.items);
}

static bool belongs(const struct handler *handler, const struct sxt_frame *frame)
{
    return handler->start.open && handler->start.time == frame->start && handler->name == frame->name;
}

static struct handler *handler_of(struct handlers *handlers, const struct sxt_frame *frame)
{
    for (size_t i = 0; frame && i < SXT_COUNT(handlers->items); i++)
        if (belongs(&handlers->items[i], frame))
            return &handlers->items[i];
    return NULL;
}

// The model drops frames whose exit never came, so a handler is free unless a frame still claims it.
static struct handler *free_handler(struct handlers *handlers, const struct sxt_cpu *cpu)
{
    unsigned claimed = 0;
    for (uint32_t i = 0; i < cpu->depth; i++) {
        const struct handler *handler = handler_of(handlers, &cpu->frames[i]);
        if (handler)
            claimed |= 1U << (handler - handlers->items);
    }
    return &handlers->items[__builtin_ctz(~claimed)];
}

static void charge_outer(struct handlers *handlers, const struct sxt_cpu *cpu, const struct handler *inner,
                         sxt_ns duration)
{
    struct handler *outer = NULL;
    for (uint32_t i = 0; i < cpu->depth && !belongs(inner, &cpu->frames[i]); i++) {
        struct handler *handler = handler_of(handlers, &cpu->frames[i]);
        outer = handler ? handler : outer;
    }
    if (outer)
        outer->nested = sxt_ns_add(outer->nested, duration);
}

static struct sxt_error *leave(struct sxt_timing *timing, struct handlers *handlers,
                               const struct sxt_kernel_event *event)
{
    struct handler *handler = handler_of(handlers, event->closes);
    if (!handler) {
        sxt_timing_stray(timing, event);
        return NULL;
    }
    sxt_ns away = event->closes->away;
    charge_outer(handlers, event->cpu, handler,
                 sxt_ns_sub(sxt_ns_sub(event->time, handler->start.time), away));
    struct sxt_ending ending = {.name = sxt_machine_name(timing->machine, handler->name),
                                .away = away,
                                .details = {sxt_int(handler->nested)}};
    return sxt_timing_end(timing, event, &handler->start, &ending);
}

static struct sxt_error *exchange(struct interrupts *interrupts, struct handler *handler,
                                  const struct sxt_thread *thread)
{
    SXT_TRY(SXT_REACH(&interrupts->parked, thread->slot));
    struct handler parked = interrupts->parked.items[thread->slot];
    interrupts->parked.items[thread->slot] = *handler;
    *handler = parked;
    return NULL;
}

// Under PREEMPT_RT a softirq goes with its thread.
static struct sxt_error *follow_switch(struct interrupts *interrupts, struct handlers *handlers,
                                       const struct sxt_kernel_event *event)
{
    const struct sxt_cpu *cpu = event->cpu;
    for (const struct sxt_frame *frame = cpu->frames; frame < cpu->frames + cpu->depth; frame++) {
        struct handler *handler = handler_of(handlers, frame);
        if (handler && event->current && frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY) {
            SXT_TRY(exchange(interrupts, handler, event->current));
            handler->start.open = false;
        }
    }
    if (!event->target || !event->target->softirq)
        return NULL;
    SXT_TRY(exchange(interrupts, free_handler(handlers, cpu), event->target));
    interrupts->parked.items[event->target->slot].start.open = false;
    return NULL;
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct interrupts *interrupts = context;
    struct sxt_timing *timing = interrupts->timing;
    SXT_TRY(SXT_REACH(&interrupts->cpus, event->cpu->id));
    struct handlers **handlers = &interrupts->cpus.items[event->cpu->id];
    if (!*handlers && !(*handlers = calloc(1, sizeof(**handlers))))
        return sxt_no_memory();
    if (event->cls->kind == SXT_KERNEL_SWITCH)
        return follow_switch(interrupts, *handlers, event);
    if (EXITS >> event->cls->kind & 1)
        return leave(timing, *handlers, event);

    struct handler *handler = free_handler(*handlers, event->cpu);
    handler->name = event->name;
    handler->nested = 0;
    return sxt_timing_begin(timing, event, sxt_timing_who(timing, event, event->current), &handler->start);
}

static struct sxt_error *replay(struct sxt_timing *timing)
{
    SXT_AUTO(interrupts) struct interrupts interrupts = {.timing = timing};
    struct sxt_observer observer = {
        .context = &interrupts, .kinds = ENTRIES | EXITS | SXT_KIND(SWITCH), .event = observe};
    return sxt_machine_run(timing->machine, &observer, 1);
}

// Any one sort of interrupt will do.
static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    uint64_t kinds = sxt_kernel_kinds(set, NULL);
    bool zephyr;
    SXT_TRY(sxt_zephyr_irqs_declared(set, &zephyr));
    if (zephyr || (kinds & ENTRIES && kinds & EXITS))
        return NULL;
    return sxt_find_lack(set, SXT_NEED(INTERRUPTS), lack);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    static const struct sxt_timing_kind kind = {
        .summary = &summary,
        .worst = &worst,
        .things = "interrupts",
        .no_start = "exits with no entry",
        .no_end = "entries with no exit",
        .replay = replay,
        .replay_others = sxt_zephyr_irqs_replay,
    };
    SXT_TRY(sxt_require(query->set, missing));
    return sxt_timing_run(&kind, query, args, NULL);
}

const struct sxt_analysis sxt_irqs_analysis = {
    .name = "irqs",
    .summary = "how long interrupts and softirqs took",
    .description = "Times each interrupt handler, processor vector and softirq of a Linux kernel trace from "
                   "entry to exit, with any that nest inside it. The thread is the one that it interrupted. "
                   "It reads the interrupts of RTEMS and Zephyr too.",
    .examples = "sextant irqs TRACE\n"
                "sextant irqs --by cpu TRACE\n"
                "sextant irqs --filter 'irq == 25' --table histogram TRACE",
    SXT_TIMING_ARGUMENTS,
    .tables = (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table, NULL},
    .run = run,
    .missing = missing,
};
