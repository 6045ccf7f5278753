// Times system calls, from entry to exit.
#include "timing/observers.h"

// Linux returns an error as its negated number, which is at most this.
enum { MAX_ERRNO = 4095 };

struct open_syscalls {
    struct sxt_timing *timing;
    SXT_ARRAY(struct sxt_start) starts; // By thread slot.
};

static void open_syscalls_cleanup(struct open_syscalls *calls)
{
    for (size_t i = 0; i < calls->starts.count; i++)
        sxt_text_deinit(&calls->starts.items[i].groups);
    free(calls->starts.items);
}

static struct sxt_error *leave(struct open_syscalls *calls, const struct sxt_kernel_event *event,
                               struct sxt_start *start)
{
    if (!start->open || !sxt_ends_syscall(event, start->time)) {
        sxt_timing_stray(calls->timing, event);
        return NULL;
    }
    // What the model has learnt of the thread during the call was true before it too.
    struct sxt_who now = sxt_timing_who(event, event->current);
    if (start->who.pid == SXT_UNKNOWN_ID)
        start->who.pid = now.pid;
    if (start->who.comm.kind == SXT_NULL)
        start->who.comm = now.comm;

    int64_t result = sxt_kernel_integer(event->cls, event->event, SXT_K_RESULT);
    struct sxt_ending ending = {
        .name = sxt_machine_name(calls->timing->machine, event->current->syscall),
        .failed = result < 0 && result >= -MAX_ERRNO,
        .details = {sxt_id_or_null(result)},
    };
    return sxt_timing_end(calls->timing, event, start, &ending);
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct open_syscalls *calls = context;
    const struct sxt_thread *thread = event->current;
    bool entry = event->cls->kind == SXT_KERNEL_SYSCALL_ENTRY;
    if (!thread) {
        if (!entry)
            sxt_timing_stray(calls->timing, event);
        return NULL;
    }
    SXT_TRY(SXT_REACH(&calls->starts, thread->slot));
    struct sxt_start *start = &calls->starts.items[thread->slot];
    return entry ? sxt_timing_begin(calls->timing, event, sxt_timing_who(event, thread), start)
                 : leave(calls, event, start);
}

struct sxt_error *sxt_syscalls_replay(struct sxt_timing *timing)
{
    SXT_AUTO(open_syscalls) struct open_syscalls calls = {.timing = timing};
    struct sxt_observer observer = {.context = &calls, .kinds = SXT_SYSCALL_KINDS, .event = observe};
    SXT_TRY(sxt_machine_run(timing->machine, &observer, 1));
    SXT_EACH(start, &calls.starts) {
        const struct sxt_thread *thread = sxt_machine_thread(timing->machine, start->who.tid);
        if (thread && thread->syscall_start == start->time)
            sxt_timing_leave_open(timing, start);
    }
    return NULL;
}
