// What nests on a CPU: interrupts and timers.
#include <inttypes.h>

#include "kernel/replay.h"

enum { IRQ_WAKE_THREAD = 2, FLAG_HARDIRQ = 0x08, FLAG_SOFTIRQ = 0x10 };

uint32_t sxt_replay_class_name(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    uint32_t *known = &replay->class_names[sxt_kernel_place(&replay->machine.layout, event->event->cls)];
    if (SXT_UNLIKELY(!*known))
        *known = 1 + sxt_replay_name(replay, sxt_str(event->cls->name ? event->cls->name : "timer"));
    return *known - 1;
}

// Takes off the frames from `depth` up, whose exits are missing. One that was thought to come back with its
// thread never did.
void sxt_drop_frames(struct sxt_replay *replay, struct sxt_cpu *cpu, uint32_t depth, sxt_ns time)
{
    const struct sxt_frame *frame = &cpu->frames[depth];
    cpu->depth = depth;
    if (frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY && frame->outlived_switch)
        time = SXT_MAX(cpu->irq_since, cpu->since);
    sxt_update_irq(replay, cpu, time);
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
        return sxt_replay_class_name(replay, event);
    if ((uint64_t)number < SXT_COUNT(softirqs))
        return sxt_replay_name(replay, sxt_str(softirqs[number]));
    return sxt_replay_format(replay, "softirq %" PRId64, number);
}

static struct sxt_frame *open_frame(struct sxt_cpu *cpu, enum sxt_kernel_kind kind, int64_t number)
{
    for (uint32_t i = cpu->depth; i-- > 0;) {
        if (cpu->frames[i].kind == kind && (cpu->frames[i].number == number || number == SXT_UNKNOWN_ID))
            return &cpu->frames[i];
    }
    return NULL;
}

void sxt_interrupt_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    int64_t number = sxt_integer_of(event, SXT_K_NUMBER);
    if (is_exit(event->cls->kind))
        event->closes = open_frame(event->cpu, event->cls->kind - 1, number);
    event->name = event->closes ? event->closes->name : interrupt_name(replay, event, number);
}

void sxt_interrupt_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_cpu *cpu = event->cpu;
    enum sxt_kernel_kind kind = event->cls->kind;
    if (cpu->in_gap)
        return;
    cpu->calls_handler = kind == SXT_KERNEL_IRQ_EXIT && sxt_integer_of(event, SXT_K_RESULT) & IRQ_WAKE_THREAD;
    if (cpu->calls_handler)
        cpu->left = (struct sxt_frame){SXT_KERNEL_IRQ_ENTRY, event->name, sxt_integer_of(event, SXT_K_NUMBER),
                                       .start = event->time};
    if (!is_exit(kind)) {
        int64_t number = sxt_integer_of(event, SXT_K_NUMBER);
        // Nothing interrupts itself, and no softirq another.
        const struct sxt_frame *stale =
            open_frame(cpu, kind, kind == SXT_KERNEL_SOFTIRQ_ENTRY ? SXT_UNKNOWN_ID : number);
        if (SXT_UNLIKELY(stale))
            sxt_drop_frames(replay, cpu, (uint32_t)(stale - cpu->frames), event->time);
        cpu->depth = SXT_MIN(cpu->depth, SXT_MAX_FRAMES - 1U);
        cpu->frames[cpu->depth++] = (struct sxt_frame){kind, event->name, number, .start = event->time};
        cpu->fresh &= kind == SXT_KERNEL_TIMER_ENTRY;
    } else if (event->closes) {
        cpu->depth = (uint32_t)(event->closes - cpu->frames);
    } else if (kind != SXT_KERNEL_TIMER_EXIT) {
        sxt_replay_anomaly(replay, SXT_UNMATCHED_IRQ_EXIT, event->time);
        if (cpu->fresh) { // So its gap ended inside this interrupt.
            cpu->frames[0] = (struct sxt_frame){kind - 1, event->name, SXT_UNKNOWN_ID, .start = SXT_NO_TIME};
            cpu->depth = 1;
            sxt_update_irq(replay, cpu, cpu->since);
            cpu->depth = 0;
            cpu->fresh = false;
        }
    }
    sxt_update_irq(replay, cpu, event->time);
}

void sxt_forget_softirq(struct sxt_replay *replay, struct sxt_thread *thread)
{
    replay->softirqs.items[thread->softirq - 1].next_free = replay->free_softirq;
    replay->free_softirq = thread->softirq;
    thread->softirq = 0;
}

static void save_softirq(struct sxt_replay *replay, struct sxt_thread *thread,
                         const struct sxt_frame *softirq, const struct sxt_kernel_event *event)
{
    if (!thread->softirq && replay->free_softirq) {
        thread->softirq = replay->free_softirq;
        replay->free_softirq = replay->softirqs.items[thread->softirq - 1].next_free;
    } else if (!thread->softirq) {
        if (!sxt_replay_ok(replay, SXT_REACH(&replay->softirqs, replay->softirqs.count)))
            return;
        thread->softirq = (uint32_t)replay->softirqs.count;
    }
    struct sxt_preempted_softirq *saved = &replay->softirqs.items[thread->softirq - 1];
    *saved = (struct sxt_preempted_softirq){{*softirq}, 1, .since = event->time};
    if (softirq + 1 < event->cpu->frames + event->cpu->depth && softirq[1].kind == SXT_KERNEL_TIMER_ENTRY)
        saved->frames[saved->count++] = softirq[1];
}

static void restore_softirq(struct sxt_replay *replay, struct sxt_thread *thread, struct sxt_cpu *cpu,
                            sxt_ns time)
{
    struct sxt_preempted_softirq *saved = &replay->softirqs.items[thread->softirq - 1];
    saved->frames->away = sxt_ns_add(saved->frames->away, sxt_ns_sub(time, saved->since));
    saved->frames->outlived_switch = true;
    memcpy(cpu->frames, saved->frames, sizeof(saved->frames));
    cpu->depth = saved->count;
    sxt_forget_softirq(replay, thread);
}

// Under PREEMPT_RT a softirq belongs to its thread, and leaves the CPU with it. Linux never switches inside a
// hard interrupt, but some real-time kernels do: the new thread runs once that returns. Such a frame that
// meets a second switch has lost its exit.
void sxt_switch_frames(struct sxt_replay *replay, const struct sxt_kernel_event *event,
                       struct sxt_thread *preempted)
{
    struct sxt_cpu *cpu = event->cpu;
    uint32_t kept = 0;
    bool exits_show = replay->machine.layout.kinds & SXT_KIND(SOFTIRQ_EXIT);
    for (struct sxt_frame *frame = cpu->frames; frame < cpu->frames + cpu->depth; frame++) {
        if (frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY && exits_show && preempted && preempted->tid) {
            save_softirq(replay, preempted, frame, event);
        } else if (frame->kind == SXT_KERNEL_IRQ_ENTRY && !frame->outlived_switch) {
            frame->outlived_switch = true;
            cpu->frames[kept++] = *frame;
        }
    }
    cpu->depth = kept;
    if (event->target && event->target->softirq)
        restore_softirq(replay, event->target, cpu, event->time);
    sxt_update_irq(replay, cpu, event->time);
}

// The kernel wakes these threads just outside the interrupt's events, so whoever is running seems to.
static const struct sxt_frame *caller_of(const struct sxt_replay *replay,
                                         const struct sxt_kernel_event *event)
{
    const struct sxt_thread *woken = event->target, *current = event->current;
    const struct sxt_cpu *cpu = event->cpu;
    if (woken->irq_role == SXT_IRQ_ROLE_HANDLER && cpu->calls_handler)
        return &cpu->left;
    if (cpu->depth || woken->uninterruptible) // It waits for a lock, not for work.
        return NULL;
    if (woken->irq_role == SXT_IRQ_ROLE_SOFTIRQ)
        return &replay->untraced_softirq;
    bool would_show = replay->machine.layout.kinds & SXT_KIND(IRQ_EXIT) && !cpu->fresh;
    return would_show || (current && current->irq_role == SXT_IRQ_ROLE_HANDLER) ? NULL
                                                                                : &replay->untraced_irq;
}

const struct sxt_frame *sxt_interrupt_behind(const struct sxt_machine *machine,
                                             const struct sxt_kernel_event *event)
{
    const struct sxt_replay *replay = sxt_replay_of(machine);
    const struct sxt_cpu *cpu = event->cpu;
    enum sxt_kernel_kind kind = event->cls->kind;
    bool wakes = (kind == SXT_KERNEL_WAKING || kind == SXT_KERNEL_WAKEUP) && event->target;
    // Old kernels also flag a thread that only holds softirqs off, so there the events come first.
    bool distrusts_flag = event->cls->version && event->cls->version < 410 &&
                          machine->layout.kinds & SXT_KIND(SOFTIRQ_ENTRY) && !cpu->fresh;
    const struct sxt_frame *frame = wakes && event->target->irq_role ? caller_of(replay, event) : NULL;
    if (frame)
        return frame;
    frame = cpu->depth ? &cpu->frames[cpu->depth - 1] : NULL;
    int64_t flags = sxt_integer_of(event, SXT_K_CONTEXT_FLAGS);
    if (flags & FLAG_HARDIRQ && (!frame || frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY))
        return &replay->untraced_irq;
    return flags & FLAG_SOFTIRQ && !frame && !distrusts_flag ? &replay->untraced_softirq : frame;
}
