// Times interrupt handlers and softirqs, from entry to exit.
#include "timing/observers.h"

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
    SXT_EACH_OF(frame, cpu->frames, cpu->depth) {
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
    if (!*handlers)
        *handlers = SXT_TRY_ALLOC(calloc(1, sizeof(**handlers)));
    if (event->cls->kind == SXT_KERNEL_SWITCH)
        return follow_switch(interrupts, *handlers, event);
    if (SXT_IRQ_EXITS >> event->cls->kind & 1)
        return leave(timing, *handlers, event);

    struct handler *handler = free_handler(*handlers, event->cpu);
    handler->name = event->name;
    handler->nested = 0;
    return sxt_timing_begin(timing, event, sxt_timing_who(event, event->current), &handler->start);
}

struct sxt_error *sxt_interrupts_replay(struct sxt_timing *timing)
{
    SXT_AUTO(interrupts) struct interrupts interrupts = {.timing = timing};
    struct sxt_observer observer = {.context = &interrupts,
                                    .kinds = SXT_IRQ_ENTRIES | SXT_IRQ_EXITS | SXT_KIND(SWITCH),
                                    .event = observe};
    return sxt_machine_run(timing->machine, &observer, 1);
}
