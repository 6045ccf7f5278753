// Switches, wake-ups, and the births and deaths of threads.
#include "kernel/replay.h"

static void describe(struct sxt_replay *replay, struct sxt_thread *thread,
                     const struct sxt_kernel_event *event, enum sxt_kernel_field name,
                     enum sxt_kernel_field priority)
{
    if (!thread || !thread->tid)
        return;
    const struct sxt_profile *profile = event->cls->profile;
    int64_t value = sxt_integer_of(event, priority);
    sxt_set_name(replay, thread, sxt_kernel_text(event->cls, event->event, name), event->time);
    if (SXT_UNLIKELY(thread->name.kind == SXT_NULL && profile->name_by_tid)) {
        char id[SXT_TID_TEXT_SIZE];
        sxt_set_name(replay, thread, sxt_str(profile->name_by_tid((uint32_t)thread->tid, id)), event->time);
    }
    if (value >= INT32_MIN && value <= INT32_MAX)
        sxt_set_number(replay, thread, SXT_FACT_PRIORITY, value + profile->priority_offset, event->time);
}

static enum sxt_status status_after(const struct sxt_kernel_event *event, int64_t state)
{
    unsigned version = event->cls->version;
    if (state == SXT_UNKNOWN_ID)
        return SXT_STATUS_UNKNOWN;
    if (state & SXT_TASK_ASLEEP)
        return SXT_STATUS_BLOCKED;
    if ((state & SXT_TASK_ENDED) || ((state & SXT_TASK_PARKED) && version && version < 414))
        return SXT_STATUS_GONE;
    if (state & (SXT_TASK_PARKED | SXT_TASK_IDLE))
        return event->current->exiting ? SXT_STATUS_GONE : SXT_STATUS_BLOCKED;
    return state == SXT_TASK_OLD_PARKED && version >= 309 ? SXT_STATUS_BLOCKED : SXT_STATUS_RUNNABLE;
}

// A switch proves that its thread held the CPU the instant before, or all along if none has yet.
static void backdate_current(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *thread = event->current;
    sxt_ns begin = replay->machine.span.begin, time = sxt_ns_sub(event->time, 1);
    if (event->cpu->since == begin &&
        (!thread->tid || (thread->status == SXT_STATUS_UNKNOWN && thread->since == begin)))
        time = begin;
    if (thread->cpu == SXT_NO_CPU && time >= event->cpu->since && (!thread->tid || time >= thread->since))
        sxt_set_current(replay, event->cpu, thread, time);
}

// Only now does a new name show. A thread gives itself one with prctl.
static void date_rename(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *thread = event->current;
    if (thread->left_prctl > event->cpu->since)
        sxt_set_name(replay, thread, sxt_kernel_text(event->cls, event->event, SXT_K_COMM),
                     thread->left_prctl);
}

// Whether an exec explains that the switch has another tid for the thread that holds the CPU.
static bool is_renumbered(struct sxt_replay *replay, const struct sxt_kernel_event *event, int64_t tid)
{
    struct sxt_thread *thread = event->cpu->thread;
    // Before Linux 5.8 the zombie kept its tid, which two threads then had.
    return (thread->exiting && thread->pid == tid) || sxt_follow_exec(replay, thread, tid, event->time);
}

static void prepare_switch(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    struct sxt_cpu *cpu = event->cpu;
    int64_t tid = sxt_integer_of(event, SXT_K_TID);
    if (SXT_UNLIKELY(cpu->stopper))
        sxt_resume_cpu(replay, cpu, tid);
    struct sxt_thread *believed = cpu->thread;
    if (SXT_UNLIKELY(believed && believed->tid != tid) && !is_renumbered(replay, event, tid)) {
        // A switch is missing though no loss was declared, as when tracing was paused.
        sxt_ns doubt = SXT_MIN(sxt_ns_add(cpu->since, 1), event->time);
        sxt_replay_anomaly(replay, SXT_MISSING_SWITCH, event->time);
        sxt_set_current(replay, cpu, NULL, doubt);
        sxt_set_status(replay, believed, SXT_STATUS_UNKNOWN, SXT_MAX(doubt, believed->since));
    }
    event->current = cpu->thread ? cpu->thread : sxt_replay_thread(replay, tid);
    event->target = sxt_replay_thread(replay, sxt_integer_of(event, SXT_K_NEXT_TID));
    if (SXT_UNLIKELY(event->target && event->target->cpu != SXT_NO_CPU && event->target != event->current)) {
        // It runs elsewhere, unless this is the zombie that an exec has given its tid.
        const struct sxt_thread *leader = sxt_machine_thread(&replay->machine, event->target->pid);
        int64_t next_tid = event->target->tid;
        if (leader && leader->exiting && sxt_follow_exec(replay, event->target, leader->tid, event->time))
            event->target = sxt_replay_thread(replay, next_tid);
    }
    if (SXT_UNLIKELY(event->current && !cpu->thread && !cpu->in_gap))
        backdate_current(replay, event);
    if (SXT_UNLIKELY(event->current && event->current->left_prctl))
        date_rename(replay, event);
    describe(replay, event->current, event, SXT_K_COMM, SXT_K_PRIORITY);
    describe(replay, event->target, event, SXT_K_NEXT_COMM, SXT_K_NEXT_PRIORITY);
}

static void apply_switch(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *leaving = event->current, *next = event->target;
    struct sxt_cpu *cpu = event->cpu;
    int64_t state = sxt_integer_of(event, SXT_K_STATE);
    enum sxt_status status = leaving ? status_after(event, state) : SXT_STATUS_UNKNOWN;
    if (!cpu->in_gap) {
        cpu->fresh = cpu->calls_handler = false;
        sxt_set_current(replay, cpu, next, event->time);
        // A softirq can be preempted or wait for a lock, but it never sleeps interruptibly.
        if (SXT_UNLIKELY(cpu->depth || (next && next->softirq)))
            sxt_switch_frames(replay, event, state & SXT_TASK_INTERRUPTIBLE ? NULL : leaving);
        if (SXT_UNLIKELY(cpu->going_down || sxt_is_parked(state) || event->cls->profile->skips_cpus))
            sxt_follow_hotplug(replay, event, sxt_is_parked(state));
    }
    if (next)
        next->being_woken = next->waking_seen = false;
    if (!leaving || !leaving->tid || leaving->cpu != SXT_NO_CPU)
        return;
    leaving->preempted = status == SXT_STATUS_RUNNABLE;
    leaving->uninterruptible = state & SXT_TASK_UNINTERRUPTIBLE;
    leaving->stopped = state & SXT_TASK_STOPPED;
    // A wake-up that comes before the switch means that the thread never sleeps.
    bool never_sleeps = status == SXT_STATUS_BLOCKED && leaving->being_woken;
    sxt_set_status(replay, leaving, never_sleeps ? SXT_STATUS_RUNNABLE : status, event->time);
}

// A thread becomes runnable when it is queued. Only where that is not traced does the start of the wake-up
// stand in.
static void apply_wakeup(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *thread = event->target;
    bool starts = event->cls->kind == SXT_KERNEL_WAKING;
    thread->being_woken = starts && thread->cpu != SXT_NO_CPU;
    thread->waking_seen = starts;
    if ((starts && (replay->machine.layout.kinds & SXT_KIND(WAKEUP))) || thread->cpu != SXT_NO_CPU ||
        !thread->tid)
        return;
    sxt_set_status(replay, thread, SXT_STATUS_RUNNABLE, event->time);
}

// Only a sleeper gets a sched_waking. So the one before its switch was used up while it ran, and it did
// sleep.
static void admit_sleep(struct sxt_replay *replay, struct sxt_thread *thread)
{
    if (thread->being_woken && thread->status == SXT_STATUS_RUNNABLE && !thread->preempted)
        sxt_set_status(replay, thread, SXT_STATUS_BLOCKED, thread->since);
}

static void prepare_fork(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    int64_t tid = sxt_integer_of(event, SXT_K_TID), parent_tid = sxt_integer_of(event, SXT_K_PARENT_TID);
    if (tid == parent_tid || (event->current && tid == event->current->tid))
        return;
    struct sxt_thread *parent = sxt_replay_thread(replay, parent_tid);
    struct sxt_thread *child = event->target = sxt_replay_fork(replay, tid, event->time);
    if (!parent || !child)
        return;
    sxt_set_number(replay, parent, SXT_FACT_PID, sxt_integer_of(event, SXT_K_PARENT_PID), event->time);
    sxt_set_number(replay, child, SXT_FACT_PID, sxt_integer_of(event, SXT_K_PID), event->time);
    if (child->pid != SXT_UNKNOWN_ID)
        sxt_set_number(replay, child, SXT_FACT_PPID, child->pid == parent->pid ? parent->ppid : parent->pid,
                       event->time);
    describe(replay, child, event, SXT_K_COMM, SXT_K_PRIORITY);
    sxt_set_syscall(replay, child, parent->syscall, event->time); // It returns from its parent's call.
}

// The dump is taken while live events flow, so it only fills in what they have not said.
static void apply_dump(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    enum { NOT_YET_RUN = 1, WAITING_FOR_CPU = 2, WAITING = 5, RUNNING = 6 };
    struct sxt_thread *thread = event->target;
    if (thread->name.kind == SXT_NULL)
        describe(replay, thread, event, SXT_K_COMM, SXT_K_PRIORITY);
    if (thread->pid == SXT_UNKNOWN_ID)
        sxt_set_number(replay, thread, SXT_FACT_PID, sxt_integer_of(event, SXT_K_PID), event->time);
    if (thread->ppid == SXT_UNKNOWN_ID)
        sxt_set_number(replay, thread, SXT_FACT_PPID, sxt_integer_of(event, SXT_K_PARENT_PID), thread->born);
    if (thread->status != SXT_STATUS_UNKNOWN || !(replay->machine.layout.kinds & SXT_KIND(SWITCH)))
        return;
    int64_t state = sxt_integer_of(event, SXT_K_STATE);
    if (state == WAITING)
        sxt_set_status(replay, thread, SXT_STATUS_BLOCKED, event->time);
    else if (state == NOT_YET_RUN || state == WAITING_FOR_CPU || state == RUNNING)
        sxt_set_status(replay, thread, SXT_STATUS_RUNNABLE, event->time);
}

void sxt_scheduler_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    int64_t tid = sxt_integer_of(event, SXT_K_TID);
    switch (event->cls->kind) {
    case SXT_KERNEL_SWITCH:
        prepare_switch(replay, event);
        break;
    case SXT_KERNEL_FORK:
        prepare_fork(replay, event);
        break;
    case SXT_KERNEL_EXEC:
        sxt_exec_prepare(replay, event);
        break;
    case SXT_KERNEL_FREE:
        event->target = (struct sxt_thread *)sxt_machine_thread(&replay->machine, tid);
        break;
    case SXT_KERNEL_DUMP_THREAD:
        // It lists zombies too, which have left already.
        if (sxt_machine_thread(&replay->machine, tid) || !sxt_has_died(replay, tid))
            event->target = sxt_replay_thread(replay, tid);
        break;
    default:
        // The thread in an exec may be woken by its new tid before it has left the CPU.
        if (SXT_UNLIKELY(replay->last_in_exec) && replay->last_in_exec->pid == tid &&
            replay->last_in_exec->cpu != SXT_NO_CPU && !sxt_machine_thread(&replay->machine, tid))
            sxt_follow_exec(replay, replay->last_in_exec, tid, event->time);
        event->target = sxt_replay_thread(replay, tid);
        describe(replay, event->target, event, SXT_K_COMM, SXT_K_PRIORITY);
        if (event->cls->kind == SXT_KERNEL_WAKING && event->target)
            admit_sleep(replay, event->target);
    }
}

void sxt_scheduler_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *target = event->target;
    enum sxt_kernel_kind kind = event->cls->kind;
    if (kind == SXT_KERNEL_SWITCH)
        apply_switch(replay, event);
    else if (!target)
        return;
    else if (kind == SXT_KERNEL_EXEC)
        sxt_exec_apply(replay, event);
    else if (kind <= SXT_KERNEL_FIRST_WAKEUP)
        apply_wakeup(replay, event);
    else if (kind == SXT_KERNEL_FORK)
        sxt_set_status(replay, target, SXT_STATUS_RUNNABLE, event->time);
    else if (kind == SXT_KERNEL_EXIT)
        target->exiting = true;
    else if (kind == SXT_KERNEL_DUMP_THREAD)
        apply_dump(replay, event);
    // It is freed long after its last switch, perhaps after its id has gone to another.
    else if (kind == SXT_KERNEL_FREE && target->cpu == SXT_NO_CPU &&
             (target->exiting || target->status == SXT_STATUS_UNKNOWN))
        sxt_set_status(replay, target, SXT_STATUS_GONE, event->time);
    if (event->cls->profile->skips_cpus &&
        (kind == SXT_KERNEL_WAKEUP || kind == SXT_KERNEL_FIRST_WAKEUP || kind == SXT_KERNEL_MIGRATE))
        sxt_follow_to_cpu(replay, event);
}
