// Exec. If the caller is not its process's first thread, the kernel waits until that one is a zombie, and
// then exchanges their tids. The zombie may have yet to leave its CPU.
#include "kernel/replay.h"

enum { NAME_BYTES = 15 };

static struct sxt_thread *living(struct sxt_replay *replay, int64_t tid)
{
    return (struct sxt_thread *)sxt_machine_thread(&replay->machine, tid);
}

static void take_over(struct sxt_replay *replay, struct sxt_thread *thread, int64_t tid, sxt_ns time)
{
    const struct sxt_thread *leader = living(replay, tid);
    bool lingers =
        leader && (leader->cpu != SXT_NO_CPU || (leader->exiting && leader->status == SXT_STATUS_RUNNABLE));
    sxt_set_number(replay, thread, SXT_FACT_PID, tid, time);
    sxt_set_tid(replay, thread, tid, lingers, time);
}

// One sign alone could be a missing switch, so it takes two.
static bool may_become(struct sxt_replay *replay, const struct sxt_thread *thread, int64_t tid)
{
    bool in_exec = sxt_is_exec(replay, thread->syscall), is_its_pid = thread->pid == tid;
    if (!thread->tid || thread->tid == tid || thread->exiting || tid <= 0 ||
        (!is_its_pid && thread->pid != SXT_UNKNOWN_ID) || (!in_exec && thread->syscall < SXT_UNKNOWN_NAME))
        return false;
    const struct sxt_thread *leader = living(replay, tid);
    // Where forks are traced, an id that comes back without one has been taken over.
    bool forks_show = replay->machine.layout.kinds & SXT_KIND(FORK) && !replay->machine.cpus_in_gap;
    if (leader ? leader->exiting : sxt_has_died(replay, tid))
        return in_exec || is_its_pid || forks_show;
    return in_exec && is_its_pid;
}

bool sxt_follow_exec(struct sxt_replay *replay, struct sxt_thread *thread, int64_t tid, sxt_ns time)
{
    struct sxt_thread *other = living(replay, tid);
    if (may_become(replay, thread, tid))
        take_over(replay, thread, tid, time);
    else if (other && other->cpu != SXT_NO_CPU && may_become(replay, other, thread->tid))
        take_over(replay, other, thread->tid, time); // So this is the zombie.
    return thread->tid == tid;
}

void sxt_exec_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    int64_t tid = sxt_integer_of(event, SXT_K_TID);
    struct sxt_thread *caller = living(replay, sxt_integer_of(event, SXT_K_OLD_TID));
    // Once the exchange has been followed, the old tid is the zombie's or nobody's.
    bool followed = event->cpu->thread && event->cpu->thread->tid == tid;
    if (caller && caller->tid != tid && !caller->exiting && !followed) {
        take_over(replay, caller, tid, event->time);
        event->current = caller;
    }
    event->target = sxt_replay_thread(replay, tid);
}

void sxt_exec_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *thread = event->target;
    struct sxt_str name = sxt_kernel_text(event->cls, event->event, SXT_K_NAME);
    const char *slash = memrchr(name.data, '/', name.length), *start = slash ? slash + 1 : name.data;
    size_t length = name.length - (size_t)(start - name.data);
    sxt_set_name(replay, thread, (struct sxt_str){start, SXT_MIN(length, (size_t)NAME_BYTES)}, event->time);
    sxt_set_number(replay, thread, SXT_FACT_PID, thread->tid, event->time);
}
