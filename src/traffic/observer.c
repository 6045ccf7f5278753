#include "traffic/observer.h"

#include "traffic/packets.h"
#include "traffic/system_calls.h"

static bool is_known(const struct sxt_thread *thread)
{
    return thread->pid != SXT_UNKNOWN_ID;
}

static struct sxt_error *log_wake(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    uint32_t target;
    SXT_TRY(sxt_log_thread(self, event->target, &target));
    return sxt_log_action(
        self, event->current,
        (struct sxt_action){.time = event->time, .target = target, .kind = SXT_ACTION_WAKE});
}

// ftrace does not say which process a thread is of, but a private futex is within one.
static struct sxt_error *wake_from_futex(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                         struct sxt_caller *caller, struct sxt_caller *woken)
{
    if (caller->is_private && !(is_known(event->current) && is_known(event->target))) {
        bool own = sxt_has_sockets(self, caller->process), other = sxt_has_sockets(self, woken->process);
        caller->process = woken->process = is_known(event->current)  ? caller->process
                                           : is_known(event->target) ? woken->process
                                           : own == other ? SXT_MIN(caller->process, woken->process)
                                           : own          ? caller->process
                                                          : woken->process;
    }
    return caller->process == woken->process && sxt_has_sockets(self, caller->process) ? log_wake(self, event)
                                                                                       : NULL;
}

// A write that wakes a thread by itself is to a Unix socket, a pipe or an eventfd.
static struct sxt_error *wake_from_write(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                         const struct sxt_caller *caller, const struct sxt_caller *woken)
{
    if (event->target->uninterruptible || event->target->syscall == SXT_NONE ||
        !(sxt_has_sockets(self, caller->process) || sxt_has_sockets(self, woken->process)))
        return NULL;
    // Within a process, only an event loop's notifications matter.
    if (caller->socket == SXT_NONE && caller->process == woken->process && woken->effect != SXT_CALL_POLLS &&
        woken->was_seen)
        return NULL;
    SXT_TRY(sxt_note_sending(self, event));
    if (caller->process != woken->process && is_known(event->current) && is_known(event->target))
        return NULL;
    return sxt_log_thread(self, event->target, &sxt_socket_at(self->log, caller->socket)->wakes);
}

static struct sxt_error *wake(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    struct sxt_caller *caller = sxt_caller_behind(self, event), *woken = sxt_caller_of(self, event->target);
    if (!caller || !woken || caller == woken)
        return NULL;
    if (caller->effect == SXT_CALL_FUTEX)
        return wake_from_futex(self, event, caller, woken);
    return caller->effect == SXT_CALL_WRITES ? wake_from_write(self, event, caller, woken) : NULL;
}

static struct sxt_error *fork_child(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    const struct sxt_caller *parent = sxt_caller_of(self, event->current);
    struct sxt_caller *child = sxt_caller_of(self, event->target);
    if (!parent || !child || !sxt_has_sockets(self, parent->process))
        return NULL;
    if (!is_known(event->target) && parent->effect == SXT_CALL_CLONES && parent->shares_descriptors)
        child->process = parent->process;
    if (child->process != parent->process) {
        sxt_forget_process(self, child->process);
        SXT_TRY(sxt_set_socket(self, child->process, parent->accepted_fd, parent->accepted));
    }
    return log_wake(self, event);
}

static struct sxt_error *on_event(void *context, const struct sxt_kernel_event *event)
{
    struct sxt_io_observer *self = context;
    SXT_TRY(self->guest ? self->guest->event(self->guest_context, event) : NULL);
    switch (event->cls->kind) {
    case SXT_KERNEL_SYSCALL_ENTRY:
        return sxt_enter_socket_call(self, event);
    case SXT_KERNEL_SYSCALL_EXIT:
        return sxt_leave_socket_call(self, event);
    case SXT_KERNEL_NET_SEND:
    case SXT_KERNEL_NET_RECEIVE:
        return sxt_observe_packet(self, event);
    case SXT_KERNEL_WAKING:
    case SXT_KERNEL_WAKEUP:
        return wake(self, event);
    case SXT_KERNEL_FORK:
        return fork_child(self, event);
    default:
        return sxt_observe_tcp(self, event);
    }
}

// At its end, when most is known of it.
static struct sxt_error *describe_thread(struct sxt_io_observer *self, const struct sxt_thread *thread)
{
    struct sxt_caller *caller = sxt_caller_of(self, thread);
    if (caller->thread == SXT_NONE)
        return NULL;
    struct sxt_io_thread *record = sxt_io_thread_at(self->log, caller->thread);
    record->pid = caller->process;
    record->born = thread->born;
    SXT_TRY(sxt_log_name(self->log, thread, &record->name));
    SXT_TRY(sxt_name_program(self, caller));
    record->program = record->program == SXT_NONE ? record->name : record->program;
    return NULL;
}

static struct sxt_error *thread_changed(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time)
{
    struct sxt_io_observer *self = context;
    if (fact == SXT_FACT_BIRTH) {
        SXT_TRY(SXT_REACH(&self->callers, thread->slot));
        self->callers.items[thread->slot] =
            (struct sxt_caller){thread, SXT_NONE, thread->tid, .accepted_fd = -1, .socket = SXT_NONE};
    }
    struct sxt_caller *caller = &self->callers.items[thread->slot];
    if (fact == SXT_FACT_PID && is_known(thread))
        caller->process = thread->pid;
    if (fact != SXT_FACT_STATUS)
        return NULL;
    caller->slept |= thread->status == SXT_STATUS_BLOCKED;
    if (thread->status == SXT_STATUS_BLOCKED && caller->effect == SXT_CALL_FUTEX &&
        caller->thread != SXT_NONE && !caller->uses_sockets)
        return sxt_log_action(self, thread, (struct sxt_action){.time = time, .kind = SXT_ACTION_SLEEP});
    if (thread->status != SXT_STATUS_GONE)
        return NULL;
    if (thread->tid == caller->process)
        sxt_forget_process(self, caller->process);
    caller->living = NULL;
    return describe_thread(self, thread);
}

// Among lost events, any descriptor may have been closed and used again.
static struct sxt_error *cpu_changed(void *context, const struct sxt_cpu *cpu, enum sxt_fact fact,
                                     sxt_ns time)
{
    (void)time;
    struct sxt_io_observer *self = context;
    if (fact == SXT_FACT_COVERAGE && !cpu->in_gap)
        sxt_map_clear(&self->descriptors);
    return NULL;
}

struct sxt_error *sxt_io_observer_init(struct sxt_io_observer *self, const struct sxt_machine *machine,
                                       struct sxt_io_log *log, struct sxt_observer *ret)
{
    *self = (struct sxt_io_observer){machine, log, .tcp.layout = &machine->layout,
                                     .has_capture = sxt_host_has_capture(machine->set, machine->host)};
    *ret = (struct sxt_observer){
        .context = self,
        .kinds = SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT) | SXT_KIND(FORK) | SXT_NET_KINDS |
                 SXT_TCP_KINDS |
                 (machine->layout.kinds & SXT_KIND(WAKING) ? SXT_KIND(WAKING) : SXT_KIND(WAKEUP)),
        .event = on_event,
        .thread_changed = thread_changed,
        .cpu_changed = cpu_changed,
    };
    return sxt_net_reader_create(machine->set, &machine->layout, &self->net);
}

struct sxt_error *sxt_io_observer_finish(struct sxt_io_observer *self)
{
    for (size_t i = 0; i < self->callers.count; i++)
        SXT_TRY(self->callers.items[i].living ? describe_thread(self, self->callers.items[i].living) : NULL);
    return sxt_net_reader_error(self->net);
}

void sxt_io_observer_deinit(struct sxt_io_observer *self)
{
    free(self->callers.items);
    free(self->calls.items);
    sxt_map_deinit(&self->descriptors);
    sxt_map_deinit(&self->flows);
    sxt_map_deinit(&self->connecting);
    sxt_map_deinit(&self->unaccepted);
    sxt_net_reader_destroy(self->net);
    sxt_tcp_reader_deinit(&self->tcp);
}
