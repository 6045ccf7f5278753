#include "kernel/execution.h"

#include "base/digits.h"
#include "kernel/arguments.h"
#include "kernel/block_requests.h"
#include "kernel/wake_causes.h"

enum { EVENTS_PER_CHECK = 1 << 16, NORMAL_PRIORITY = 20, LINUX_SIGSTOP = 19, LINUX_SIGTTOU = 22 };

// A thread or a CPU, with the edge that it is on, which has no end yet.
struct graph_row {
    struct sxt_edge open;
    bool alive;
    bool makes_calls, outside_calls; // Ever; and in its latest wait.
    bool locking;                    // Its latest system call is a futex wait for a lock.
    int32_t queue;                   // The CPU that the thread last ran on or was put on, or SXT_NO_CPU.
    int64_t futex;                   // The argument of its latest system call, or SXT_UNKNOWN_ID.
};

struct execution {
    const struct sxt_machine *machine;
    struct sxt_graph_writer *writer;
    struct sxt_causes *causes;
    SXT_ARRAY(struct graph_row) threads, cpus; // By slot, and by id.
    SXT_ARRAY(uint32_t) labels;  // By the machine's name: 1 + its label, or 0 before its first use.
    struct sxt_map disks;        // From a device's number to its label.
    struct sxt_map stoppers;     // From a process to the thread that last sent it a signal to stop.
    enum sxt_kernel_kind waking; // The event that fires in the waker's context.
    sxt_ns last_gap_end;         // When a CPU's gap last ended.
    uint32_t events;
};

static uint32_t object_for(const struct execution *execution, enum sxt_object_type type, int64_t id)
{
    return sxt_graph_object_for(execution->writer, 0, type, id);
}

static uint32_t label_of(struct execution *execution, uint32_t name)
{
    if (name >= SXT_UNKNOWN_NAME)
        return SXT_NONE;
    if (name < execution->labels.capacity && execution->labels.items[name])
        return execution->labels.items[name] - 1;
    struct sxt_str text = sxt_machine_name(execution->machine, name).s;
    // futex_waitv and its like, whose address is not known.
    bool is_futex = strncmp(text.data, "futex", strlen("futex")) == 0;
    uint32_t label = is_futex ? sxt_graph_intern_futex(execution->writer, text, 0)
                              : sxt_graph_intern_as(execution->writer, SXT_RESOURCE_NAMED, text);
    SXT_AUTO(sxt_error) struct sxt_error *cannot_remember = SXT_RESERVE(&execution->labels, (size_t)name + 1);
    if (!cannot_remember)
        execution->labels.items[name] = label + 1;
    return label;
}

// Ends the row's edge, and starts the next. False if the edge had no length, and so was left out.
static bool next_edge(struct execution *execution, struct graph_row *row, sxt_ns time,
                      enum sxt_edge_kind kind, uint32_t about, uint32_t label)
{
    struct sxt_edge *open = &row->open;
    bool has_length = time > open->start;
    if (has_length) {
        open->end = time;
        sxt_graph_add(execution->writer, *open);
        open->start = time;
    }
    open->kind = kind;
    open->about = about;
    open->label = label;
    return has_length;
}

static void wait_for_cpu(struct execution *execution, struct graph_row *row, sxt_ns time)
{
    bool traced = (size_t)row->queue < execution->cpus.capacity && execution->cpus.items[row->queue].alive;
    uint32_t cpu = traced ? execution->cpus.items[row->queue].open.to : SXT_NONE;
    if (row->open.kind != SXT_EDGE_PREEMPTED || row->open.about != cpu)
        next_edge(execution, row, time, SXT_EDGE_PREEMPTED, cpu, SXT_NONE);
}

static void start_row(struct graph_row *row, uint32_t object, sxt_ns time)
{
    *row = (struct graph_row){{time, time, object, object, SXT_NONE, SXT_NONE, SXT_EDGE_UNKNOWN},
                              .alive = true,
                              .queue = SXT_NO_CPU,
                              .futex = SXT_UNKNOWN_ID};
}

static uint32_t wait_label(struct execution *execution, const struct sxt_thread *thread,
                           const struct graph_row *row)
{
    if (row->futex == SXT_UNKNOWN_ID || thread->syscall >= SXT_UNKNOWN_NAME)
        return label_of(execution, thread->syscall);
    char text[2 * SXT_DIGITS_ROOM] = "futex 0x", *digits = text + strlen(text);
    *sxt_put_hex(digits, (uint64_t)row->futex) = '\0';
    for (; *digits; digits++) // In lower case, as debuggers show an address.
        *digits |= 'a' - 'A';
    return sxt_graph_intern_futex(execution->writer, sxt_str(text), (uint64_t)row->futex);
}

static uint64_t process_of(const struct sxt_thread *thread)
{
    return (uint64_t)(thread->pid == SXT_UNKNOWN_ID ? thread->tid : thread->pid);
}

static void block(struct execution *execution, const struct sxt_thread *thread, struct graph_row *row,
                  sxt_ns time)
{
    row->outside_calls = row->makes_calls && thread->syscall == SXT_NONE;
    uint32_t stopper = thread->stopped ? sxt_map_get(&execution->stoppers, process_of(thread)) : SXT_NONE;
    if (SXT_UNLIKELY(thread->stopped))
        next_edge(execution, row, time, SXT_EDGE_BLOCKED, stopper == row->open.to ? SXT_NONE : stopper,
                  sxt_graph_intern_as(execution->writer, SXT_RESOURCE_STOP, sxt_str("stopped")));
    else if (SXT_UNLIKELY(row->outside_calls && thread->uninterruptible))
        next_edge(execution, row, time, SXT_EDGE_BLOCKED, SXT_NONE,
                  sxt_graph_intern_as(execution->writer, SXT_RESOURCE_FAULT, sxt_str("page fault")));
    else
        next_edge(execution, row, time, SXT_EDGE_BLOCKED,
                  row->locking && thread->syscall < SXT_UNKNOWN_NAME ? row->open.to : SXT_NONE,
                  wait_label(execution, thread, row));
}

static void change_status(struct execution *execution, const struct sxt_thread *thread, struct graph_row *row,
                          sxt_ns time)
{
    if (thread->cpu != SXT_NO_CPU)
        row->queue = thread->cpu;
    switch (thread->status) {
    case SXT_STATUS_RUNNING:
        next_edge(execution, row, time, SXT_EDGE_RUNNING, SXT_NONE, SXT_NONE);
        break;
    case SXT_STATUS_INTERRUPTED:
        next_edge(execution, row, time, SXT_EDGE_INTERRUPTED, SXT_NONE,
                  label_of(execution, execution->machine->cpus.items[thread->cpu]->irq));
        break;
    case SXT_STATUS_RUNNABLE:
        wait_for_cpu(execution, row, time);
        break;
    case SXT_STATUS_BLOCKED:
        if (row->open.kind !=
            SXT_EDGE_UNKNOWN) // Else it is the state dump's word, and the wait began earlier.
            block(execution, thread, row, time);
        break;
    default:
        if (thread->renumbering) // Its next life takes the row over.
            break;
        next_edge(execution, row, time, SXT_EDGE_UNKNOWN, SXT_NONE, SXT_NONE);
        row->alive = thread->status != SXT_STATUS_GONE;
    }
}

static struct sxt_error *thread_changed(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time)
{
    struct execution *execution = context;
    if (fact == SXT_FACT_STATUS) {
        change_status(execution, thread, &execution->threads.items[thread->slot], time);
    } else if (fact == SXT_FACT_NAME) {
        sxt_graph_name(execution->writer, execution->threads.items[thread->slot].open.to,
                       sxt_graph_intern(execution->writer, thread->name.s));
    } else if (fact == SXT_FACT_PRIORITY && thread->priority != SXT_UNKNOWN_ID) {
        struct sxt_object *object =
            sxt_graph_describe(execution->writer, execution->threads.items[thread->slot].open.to);
        if (object)
            object->nice =
                (int16_t)SXT_MAX(SXT_MIN(thread->priority - NORMAL_PRIORITY, INT16_MAX), INT16_MIN);
    } else if (fact == SXT_FACT_BIRTH) {
        SXT_TRY(SXT_RESERVE(&execution->threads, (size_t)thread->slot + 1));
        uint32_t object = sxt_graph_new_object(execution->writer, 0, SXT_OBJECT_THREAD, thread->tid);
        struct graph_row *row = &execution->threads.items[thread->slot];
        if (thread->renumbering) {
            next_edge(execution, row, time, SXT_EDGE_UNKNOWN, SXT_NONE, SXT_NONE);
            sxt_graph_add(execution->writer, (struct sxt_edge){time, time, row->open.to, object, SXT_NONE,
                                                               SXT_NONE, SXT_EDGE_FORK});
        }
        start_row(row, object, time);
    }
    return NULL;
}

static struct sxt_error *cpu_changed(void *context, const struct sxt_cpu *cpu, enum sxt_fact fact,
                                     sxt_ns time)
{
    struct execution *execution = context;
    if (fact == SXT_FACT_COVERAGE)
        execution->last_gap_end = time;
    if (fact != SXT_FACT_THREAD)
        return NULL;
    SXT_TRY(SXT_RESERVE(&execution->cpus, (size_t)cpu->id + 1));
    struct graph_row *row = &execution->cpus.items[cpu->id];
    if (SXT_UNLIKELY(!row->alive))
        start_row(row, object_for(execution, SXT_OBJECT_CPU, cpu->id), time);
    uint32_t holder =
        cpu->thread && cpu->thread->tid ? execution->threads.items[cpu->thread->slot].open.to : SXT_NONE;
    next_edge(execution, row, time, cpu->thread ? SXT_EDGE_RUNNING : SXT_EDGE_UNKNOWN, holder, SXT_NONE);
    return NULL;
}

static void add_cause(struct execution *execution, const struct sxt_kernel_event *event,
                      const struct sxt_cause *cause, uint32_t to, enum sxt_edge_kind kind, uint32_t label)
{
    struct sxt_edge edge = {event->time, event->time, SXT_NONE, to, SXT_NONE, label, kind};
    if (cause->kind == SXT_CAUSE_THREAD) {
        edge.from = execution->threads.items[event->current->slot].open.to;
    } else if (cause->kind == SXT_CAUSE_RECEIVE || cause->kind == SXT_CAUSE_SEND) {
        edge.from =
            object_for(execution, cause->kind == SXT_CAUSE_SEND ? SXT_OBJECT_SENDER : SXT_OBJECT_RECEIVER,
                       cause->packet.cpu);
        edge.start = cause->packet.time;
    }
    sxt_graph_add(execution->writer, edge); // One from nowhere is left out.
}

static uint32_t disk_label(struct execution *execution, int64_t device)
{
    uint32_t label = sxt_map_get(&execution->disks, (uint64_t)device);
    if (label != SXT_NONE)
        return label;
    const char *saved = sxt_saved_disk_name(execution->machine, (uint64_t)device);
    if (saved)
        return sxt_graph_intern_as(execution->writer, SXT_RESOURCE_DISK, sxt_str(saved));
    char text[3 * SXT_DIGITS_ROOM] = "device ",
                  *end = sxt_put_u64(text + strlen(text), (uint64_t)device >> 20);
    *end = ':';
    *sxt_put_u64(end + 1, (uint64_t)device & 0xfffff) = '\0';
    return sxt_graph_intern_as(execution->writer, SXT_RESOURCE_DISK, sxt_str(text));
}

// A handler thread is a device's until its interrupt comes, and from then on a thread like any other.
static void wait_for_device(struct execution *execution, struct graph_row *row, struct sxt_cause *cause)
{
    uint32_t call = row->open.label;
    row->open.kind = cause->wait;
    if (cause->wait == SXT_EDGE_DISK)
        row->open.about = row->outside_calls ? row->open.to : SXT_NONE;
    if (cause->disk != SXT_UNKNOWN_ID)
        row->open.label = disk_label(execution, cause->disk);
    else if (cause->wait != SXT_EDGE_TIMER)
        row->open.label = label_of(execution, cause->interrupt);
    if (cause->handled_from != SXT_NO_TIME) {
        next_edge(execution, row, cause->handled_from, SXT_EDGE_BLOCKED, SXT_NONE, call);
        cause->kind = SXT_CAUSE_THREAD;
    }
}

static bool is_in(const struct execution *execution, const struct sxt_thread *thread, const char *part)
{
    struct sxt_value call = sxt_machine_name(execution->machine, thread->syscall);
    return call.kind == SXT_STRING && strstr(call.s.data, part);
}

// The call that the waker is in tells what the wait was for. Gives the label of the wake-up.
static uint32_t name_wait(struct execution *execution, const struct sxt_kernel_event *event,
                          struct graph_row *row)
{
    const struct sxt_thread *waker = event->current, *woken = event->target;
    if (waker->syscall >= SXT_UNKNOWN_NAME || woken->stopped || row->open.about != SXT_NONE)
        return SXT_NONE;
    if (woken->uninterruptible) { // One of the kernel's own locks, unless it waits for its child's exec.
        row->open.about =
            is_in(execution, woken, "fork") || is_in(execution, woken, "clone") ? SXT_NONE : row->open.to;
    } else if (row->outside_calls && is_in(execution, waker, "write")) { // To cgroup.freeze.
        row->open.label = sxt_graph_intern_as(execution->writer, SXT_RESOURCE_STOP, sxt_str("frozen"));
    } else if (is_in(execution, waker, "kill") && process_of(waker) != process_of(woken)) {
        return sxt_graph_intern_as(execution->writer, SXT_RESOURCE_SIGNAL, sxt_str("signal"));
    } else if (is_in(execution, waker, "exit")) {
        return sxt_graph_intern_as(execution->writer, SXT_RESOURCE_EXIT, sxt_str("exit"));
    } else if (is_in(execution, woken, "flock") || is_in(execution, woken, "fcntl")) {
        row->open.about = row->open.to;
    }
    return SXT_NONE;
}

static void wake(struct execution *execution, const struct sxt_kernel_event *event, struct graph_row *row)
{
    if (execution->machine->cpus_in_gap || event->target->cpu != SXT_NO_CPU)
        return;
    // It has not run since the last gap ended, so it has been asleep at least that long.
    if (row->open.kind == SXT_EDGE_UNKNOWN && !execution->machine->anomalies[SXT_MISSING_SWITCH])
        next_edge(execution, row, execution->last_gap_end, SXT_EDGE_BLOCKED, SXT_NONE, SXT_NONE);
    if (row->open.kind != SXT_EDGE_BLOCKED)
        return;
    struct sxt_cause cause = sxt_cause_of_wakeup(execution->causes, event);
    uint32_t label = cause.kind == SXT_CAUSE_THREAD ? name_wait(execution, event, row) : SXT_NONE;
    if (cause.kind == SXT_CAUSE_DEVICE)
        wait_for_device(execution, row, &cause);
    if (next_edge(execution, row, event->time, SXT_EDGE_PREEMPTED, SXT_NONE, SXT_NONE))
        add_cause(execution, event, &cause, row->open.to, SXT_EDGE_WAKE, label);
    wait_for_cpu(execution, row, event->time);
}

// Until the thread is queued, its CPU is only the one that it ran on last, so the real one is dated back to
// the wake-up.
static void enqueue(struct execution *execution, const struct sxt_kernel_event *event, struct graph_row *row)
{
    int64_t cpu = sxt_integer_of(event, SXT_K_TARGET_CPU);
    if (cpu < 0 || cpu >= SXT_MAX_CPUS)
        return;
    row->queue = (int32_t)cpu;
    if (row->open.kind == SXT_EDGE_PREEMPTED)
        wait_for_cpu(execution, row,
                     event->target->status == SXT_STATUS_RUNNABLE ? event->time : row->open.start);
}

static void on_scheduler_event(struct execution *execution, const struct sxt_kernel_event *event)
{
    struct graph_row *row = &execution->threads.items[event->target->slot];
    enum sxt_kernel_kind kind = event->cls->kind;
    if (kind == execution->waking)
        wake(execution, event, row);
    if (kind == SXT_KERNEL_FORK && event->current && event->current->tid)
        add_cause(execution, event, &(struct sxt_cause){.kind = SXT_CAUSE_THREAD}, row->open.to,
                  SXT_EDGE_FORK, SXT_NONE);
    else if (kind != SXT_KERNEL_WAKING || row->queue == SXT_NO_CPU)
        enqueue(execution, event, row);
}

// The futex of a contended mutex holds 2 (glibc, Rust), or has its top bit set (musl, robust mutexes), and a
// read-write lock's holds 2 or 3. Condition variables, semaphores and joins wait on 0, a counter or a tid.
static bool is_lock_wait(int64_t op, int64_t value)
{
    enum { WAIT = 0, LOCK_PI = 6, WAIT_BITSET = 9, LOCK_PI2 = 13, COMMAND = 0x7f };
    uint32_t word = (uint32_t)value;
    if (op == SXT_UNKNOWN_ID || (op & COMMAND) == LOCK_PI || (op & COMMAND) == LOCK_PI2)
        return true;
    if ((op & COMMAND) == WAIT)
        return word == 2 || (word >> 31 && word != UINT32_MAX);
    return (op & COMMAND) == WAIT_BITSET && (word == 2 || word == 3);
}

static void enter_call(struct execution *execution, struct graph_row *row, struct sxt_futex_call futex)
{
    struct sxt_object *object = row->makes_calls ? NULL : sxt_graph_describe(execution->writer, row->open.to);
    if (object)
        object->makes_calls = row->makes_calls = true;
    row->futex = futex.address;
    row->locking = futex.address != SXT_UNKNOWN_ID && is_lock_wait(futex.op, futex.value);
}

static struct sxt_error *note_signal(struct execution *execution, const struct sxt_kernel_event *event)
{
    int64_t signal = sxt_integer_of(event, SXT_K_NUMBER);
    const struct sxt_thread *target =
        sxt_machine_thread(execution->machine, sxt_integer_of(event, SXT_K_TID));
    if (signal < LINUX_SIGSTOP || signal > LINUX_SIGTTOU || !event->current || !event->current->tid)
        return NULL;
    return sxt_map_put(&execution->stoppers,
                       target ? process_of(target) : (uint64_t)sxt_integer_of(event, SXT_K_TID),
                       execution->threads.items[event->current->slot].open.to);
}

static struct sxt_error *on_event(void *context, const struct sxt_kernel_event *event)
{
    struct execution *execution = context;
    const struct sxt_kernel_class *cls = event->cls;
    struct sxt_cause cause;
    switch (cls->kind) {
    case SXT_KERNEL_SYSCALL_ENTRY:
        if (event->current && event->current->tid)
            enter_call(execution, &execution->threads.items[event->current->slot],
                       sxt_futex_of(execution->machine, event));
        return NULL;
    case SXT_KERNEL_NET_RECEIVE:
    case SXT_KERNEL_BLOCK_COMPLETE:
    case SXT_KERNEL_IRQ_EXIT:
        return sxt_causes_note(execution->causes, event);
    case SXT_KERNEL_NET_SEND:
        if (sxt_cause_of_send(execution->causes, event, &cause))
            add_cause(execution, event, &cause, object_for(execution, SXT_OBJECT_SENDER, event->cpu->id),
                      SXT_EDGE_SEND, SXT_NONE);
        return sxt_causes_error(execution->causes);
    case SXT_KERNEL_SIGNAL:
        return note_signal(execution, event);
    case SXT_KERNEL_DUMP_DISK: {
        uint32_t label = sxt_graph_intern_as(execution->writer, SXT_RESOURCE_DISK,
                                             sxt_kernel_text(cls, event->event, SXT_K_NAME));
        return label == SXT_NONE
                   ? NULL
                   : sxt_map_put(&execution->disks,
                                 (uint64_t)sxt_kernel_integer(cls, event->event, SXT_K_DEVICE), label);
    }
    default:
        if (cls->kind == execution->waking && event->target && event->target->irq_role)
            SXT_TRY(sxt_causes_note(execution->causes, event));
        if (event->target && event->target->tid)
            on_scheduler_event(execution, event);
        return ++execution->events % EVENTS_PER_CHECK ? NULL : sxt_graph_writer_error(execution->writer);
    }
}

static void close_rows(struct execution *execution, struct graph_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (rows[i].alive)
            next_edge(execution, &rows[i], execution->machine->span.end, SXT_EDGE_UNKNOWN, SXT_NONE,
                      SXT_NONE);
    }
}

static void execution_cleanup(struct execution *execution)
{
    sxt_causes_destroy(execution->causes);
    free(execution->threads.items);
    free(execution->cpus.items);
    free(execution->labels.items);
    sxt_map_deinit(&execution->disks);
    sxt_map_deinit(&execution->stoppers);
}

struct sxt_error *sxt_write_execution(struct sxt_machine *machine, struct sxt_graph_writer *writer,
                                      const struct sxt_observer *others, size_t count)
{
    SXT_AUTO(execution) struct execution execution = {.machine = machine, .writer = writer};
    execution.waking = machine->layout.kinds & SXT_KIND(WAKING) ? SXT_KERNEL_WAKING : SXT_KERNEL_WAKEUP;
    SXT_TRY(sxt_causes_create(machine, &execution.causes));
    struct sxt_observer own = {
        .context = &execution,
        .kinds = SXT_KIND(WAKING) | SXT_KIND(WAKEUP) | SXT_KIND(FIRST_WAKEUP) | SXT_KIND(MIGRATE) |
                 SXT_KIND(FORK) | SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(BLOCK_COMPLETE) | SXT_KIND(DUMP_DISK) |
                 SXT_KIND(IRQ_EXIT) | SXT_KIND(SIGNAL) | SXT_NET_KINDS,
        .event = on_event,
        .thread_changed = thread_changed,
        .cpu_changed = cpu_changed,
    };
    struct sxt_observer observers[SXT_MAX_REPLAY_OBSERVERS] = {own};
    for (size_t i = 0; i < count; i++)
        observers[1 + i] = others[i];
    SXT_TRY(sxt_machine_run(machine, observers, 1 + count));
    // Ends whatever is still going on at the end of the trace.
    close_rows(&execution, execution.threads.items, execution.threads.capacity);
    close_rows(&execution, execution.cpus.items, execution.cpus.capacity);
    return NULL;
}
