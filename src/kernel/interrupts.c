// What nests on a CPU: system calls, and on top of them interrupts and timers.
#include <inttypes.h>

#include "kernel/replay.h"

static uint32_t class_name(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    uint32_t *known = &replay->class_names[sxt_kernel_place(&replay->machine.layout, event->event->cls)];
    if (SXT_UNLIKELY(!*known))
        *known = 1 + sxt_replay_name(replay, sxt_str(event->cls->name ? event->cls->name : "timer"));
    return *known - 1;
}

static uint32_t numbered_syscall(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    int64_t number = sxt_kernel_integer(event->cls, event->event, SXT_K_NUMBER);
    if (number < 0)
        return SXT_UNKNOWN_NAME;
    const char *name = event->cls->native_syscalls ? sxt_native_syscall_name(number) : NULL;
    return name ? sxt_replay_name(replay, sxt_str(name))
                : sxt_replay_format(replay, "syscall_%" PRId64, number);
}

void sxt_syscall_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    // An exit's own name is not always its entry's: old tracers give it none.
    if (event->cls->kind == SXT_KERNEL_SYSCALL_EXIT && event->current &&
        event->current->syscall_start != SXT_NO_TIME)
        event->name = event->current->syscall;
    else
        event->name = event->cls->name ? class_name(replay, event) : numbered_syscall(replay, event);
}

void sxt_syscall_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *thread = event->current;
    struct sxt_cpu *cpu = event->cpu;
    bool entering = event->cls->kind == SXT_KERNEL_SYSCALL_ENTRY;
    cpu->fresh = false;
    // No system call is made from an interrupt, so any that is open has lost its exit.
    if (SXT_UNLIKELY(cpu->depth)) {
        cpu->depth = 0;
        sxt_settle_irq(replay, cpu, event->time);
    }
    if (!thread || !thread->tid || cpu->blind)
        return;
    if (SXT_UNLIKELY(thread->syscall == SXT_UNKNOWN_NAME) && thread == cpu->thread)
        sxt_set_syscall(replay, thread, entering ? SXT_NONE : event->name, cpu->since);
    else if (SXT_UNLIKELY(!entering && thread->syscall == SXT_NONE))
        sxt_replay_anomaly(replay, SXT_UNMATCHED_SYSCALL_EXIT, event->time);
    if (!entering && event->name < SXT_UNKNOWN_NAME &&
        sxt_str_equal(replay->machine.strings.strings.items[event->name], sxt_str("prctl")))
        thread->left_prctl = event->time;
    thread->being_woken = false;
    thread->syscall_start = entering ? event->time : SXT_NO_TIME;
    sxt_set_syscall(replay, thread, entering ? event->name : SXT_NONE, event->time);
}

// The kinds come in pairs, each exit right after its entry.
static bool is_exit(enum sxt_kernel_kind kind)
{
    return (kind - SXT_KERNEL_IRQ_ENTRY) % 2;
}

static uint32_t interrupt_name(struct sxt_replay *replay, const struct sxt_kernel_event *event,
                               int64_t number)
{
    static const char *const softirqs[] = {
        "softirq HI",       "softirq TIMER",   "softirq NET_TX", "softirq NET_RX",  "softirq BLOCK",
        "softirq IRQ_POLL", "softirq TASKLET", "softirq SCHED",  "softirq HRTIMER", "softirq RCU"};
    enum sxt_kernel_kind kind = event->cls->kind - is_exit(event->cls->kind);
    if (kind == SXT_KERNEL_IRQ_ENTRY) {
        struct sxt_str handler = sxt_kernel_text(event->cls, event->event, SXT_K_NAME);
        return sxt_replay_format(replay, "irq %" PRId64 "%s%.*s", number, handler.length ? " " : "",
                                 SXT_STR_ARGS(handler));
    }
    if (kind != SXT_KERNEL_SOFTIRQ_ENTRY)
        return class_name(replay, event);
    if ((uint64_t)number < SXT_COUNT(softirqs))
        return sxt_replay_name(replay, sxt_str(softirqs[number]));
    return sxt_replay_format(replay, "softirq %" PRId64, number);
}

static struct sxt_frame *open_frame(struct sxt_cpu *cpu, enum sxt_kernel_kind kind, int64_t number)
{
    for (uint32_t i = cpu->depth; i-- > 0;) {
        if (cpu->frames[i].kind == kind && cpu->frames[i].number == number)
            return &cpu->frames[i];
    }
    return NULL;
}

void sxt_interrupt_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    int64_t number = sxt_kernel_integer(event->cls, event->event, SXT_K_NUMBER);
    if (is_exit(event->cls->kind))
        event->closes = open_frame(event->cpu, event->cls->kind - 1, number);
    event->name = event->closes ? event->closes->name : interrupt_name(replay, event, number);
}

void sxt_interrupt_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_cpu *cpu = event->cpu;
    enum sxt_kernel_kind kind = event->cls->kind;
    if (cpu->blind)
        return;
    if (!is_exit(kind)) {
        int64_t number = sxt_kernel_integer(event->cls, event->event, SXT_K_NUMBER);
        const struct sxt_frame *stale = open_frame(cpu, kind, number); // Nothing interrupts itself.
        cpu->depth = stale ? (uint32_t)(stale - cpu->frames) : SXT_MIN(cpu->depth, SXT_MAX_FRAMES - 1U);
        cpu->frames[cpu->depth++] = (struct sxt_frame){kind, number, event->name, event->time, false};
        cpu->fresh &= kind == SXT_KERNEL_TIMER_ENTRY;
    } else if (event->closes) {
        cpu->depth = (uint32_t)(event->closes - cpu->frames);
    } else if (kind != SXT_KERNEL_TIMER_EXIT) {
        sxt_replay_anomaly(replay, SXT_UNMATCHED_IRQ_EXIT, event->time);
        if (cpu->fresh) { // So it came into sight inside this interrupt.
            cpu->frames[0] = (struct sxt_frame){kind - 1, SXT_UNKNOWN_ID, event->name, SXT_NO_TIME, false};
            cpu->depth = 1;
            sxt_settle_irq(replay, cpu, cpu->since);
            cpu->depth = 0;
            cpu->fresh = false;
        }
    }
    sxt_settle_irq(replay, cpu, event->time);
}
