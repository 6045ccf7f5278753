#include "kernel/wake_causes.h"

#include "base/hash.h"
#include "kernel/local_packets.h"

enum { SOFTIRQ_TIMER = 1, SOFTIRQ_NET_RX = 3, SOFTIRQ_BLOCK = 4, SOFTIRQ_HRTIMER = 8 };
enum { RECENT_PACKETS = 64, CONNECTIONS = 1 << 14 };

// With no interrupt traced around it, a wake-up this soon after a packet or a completion is taken to be its.
enum { UNBRACKETED_NS = 20000 };
// The same, where both are known to be in some interrupt.
enum { UNTRACED_NS = 200000 };

struct received {
    sxt_ns time;
    uint64_t connection;
    uint64_t thread; // That it came on top of: under PREEMPT_RT, threads take turns at their softirqs.
    bool is_notable; // Data, or the start or end of the connection: a bare acknowledgement seldom wakes
                     // anyone.
    bool is_tcp;
};

// When, and in what context, a CPU last completed a request or received a packet.
struct occurrence {
    sxt_ns time;
    uint64_t thread;
    int64_t disk; // Of a completion.
    uint32_t depth;
    bool seen, in_interrupt;
};

struct cpu_notes {
    struct received packets[RECENT_PACKETS]; // A ring.
    uint64_t count, count_at_wakeup;
    struct occurrence completed, received;
    struct sxt_local_packets local;
};

// What an interrupt has left to a kernel thread (enum sxt_irq_role).
struct deferred_work {
    uint64_t thread;
    sxt_ns woken, called; // By an interrupt: when it last slept, and when the latest one came.
    uint32_t interrupt;
    struct occurrence completed; // The thread may be preempted or moved before it wakes anyone.
};

// The last send that a thread made itself. A connection that shares its place with a newer one is forgotten.
struct connection {
    uint64_t key, thread;
    struct sxt_packet_place last_send;
};

struct sxt_causes {
    const struct sxt_machine *machine;
    struct sxt_net_reader *reader;
    SXT_ARRAY(struct cpu_notes) cpus;
    SXT_ARRAY(struct deferred_work) deferred;
    struct sxt_map deferred_of_slot;
    struct connection connections[CONNECTIONS];
};

struct sxt_error *sxt_causes_create(const struct sxt_machine *machine, struct sxt_causes **ret)
{
    SXT_AUTO(sxt_causes) struct sxt_causes *causes = SXT_TRY_ALLOC(calloc(1, sizeof(*causes)));
    causes->machine = machine;
    const struct sxt_trace *trace = machine->host->kernel;
    for (size_t i = 0; trace && i < trace->stream_count; i++) { // A send cannot fail to be noted.
        if ((size_t)trace->streams[i].cpu < SXT_MAX_CPUS)
            SXT_TRY(SXT_RESERVE(&causes->cpus, (size_t)trace->streams[i].cpu + 1));
    }
    SXT_TRY(sxt_net_reader_create(machine->set, &machine->layout, &causes->reader));
    *ret = SXT_TAKE(causes);
    return NULL;
}

void sxt_causes_destroy(struct sxt_causes *causes)
{
    if (!causes)
        return;
    sxt_net_reader_destroy(causes->reader);
    free(causes->cpus.items);
    free(causes->deferred.items);
    sxt_map_deinit(&causes->deferred_of_slot);
    free(causes);
}

struct sxt_error *sxt_causes_error(struct sxt_causes *causes)
{
    return sxt_net_reader_error(causes->reader);
}

// Named by its outgoing direction.
static uint64_t connection_key(struct sxt_flow flow)
{
    return sxt_hash_bytes(&flow, sizeof(flow), 0);
}

static struct connection *find_connection(struct sxt_causes *causes, uint64_t key)
{
    struct connection *connection = &causes->connections[key % CONNECTIONS];
    return connection->key == key && connection->thread ? connection : NULL;
}

static uint64_t current_serial(const struct sxt_kernel_event *event)
{
    return event->current ? event->current->serial : 0;
}

static struct deferred_work *deferred_of(const struct sxt_causes *causes, const struct sxt_thread *thread)
{
    uint32_t index =
        thread && thread->irq_role ? sxt_map_get(&causes->deferred_of_slot, thread->slot) : SXT_NONE;
    struct deferred_work *deferred = index == SXT_NONE ? NULL : &causes->deferred.items[index];
    return deferred && deferred->thread == thread->serial ? deferred : NULL;
}

static struct sxt_error *note_deferred(struct sxt_causes *causes, const struct sxt_kernel_event *event)
{
    const struct sxt_thread *thread = event->target;
    const struct sxt_frame *frame = sxt_interrupt_behind(causes->machine, event);
    bool for_lock = thread->uninterruptible && !event->cpu->calls_handler;
    if (for_lock || (!frame && thread->irq_role != SXT_IRQ_ROLE_POLLER))
        return NULL;
    uint32_t index = sxt_map_get(&causes->deferred_of_slot, thread->slot);
    if (index == SXT_NONE) {
        index = (uint32_t)causes->deferred.count;
        SXT_TRY(SXT_REACH(&causes->deferred, index));
        SXT_TRY(sxt_map_put(&causes->deferred_of_slot, thread->slot, index));
    }
    bool named = frame && frame->start != SXT_NO_TIME;
    causes->deferred.items[index] = (struct deferred_work){thread->serial, event->time, event->time,
                                                           .interrupt = named ? frame->name : SXT_NONE};
    return NULL;
}

struct sxt_error *sxt_causes_note(struct sxt_causes *causes, const struct sxt_kernel_event *event)
{
    if (event->target)
        return note_deferred(causes, event);
    if (event->cls->kind == SXT_KERNEL_IRQ_EXIT) { // A handler that is still at work is not woken again.
        struct deferred_work *deferred = deferred_of(causes, event->current);
        if (deferred && deferred->interrupt == event->name)
            deferred->called = event->time;
        return NULL;
    }
    SXT_TRY(SXT_RESERVE(&causes->cpus, (size_t)event->cpu->id + 1));
    struct cpu_notes *notes = &causes->cpus.items[event->cpu->id];
    const struct sxt_frame *frame = sxt_interrupt_behind(causes->machine, event);
    struct occurrence last = {event->time, current_serial(event), SXT_UNKNOWN_ID, event->cpu->depth, true,
                              frame};
    if (event->cls->kind == SXT_KERNEL_BLOCK_COMPLETE) {
        last.disk = sxt_integer_of(event, SXT_K_DEVICE);
        notes->completed = last;
        struct deferred_work *deferred = deferred_of(causes, event->current);
        if (deferred && (!frame || frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY))
            deferred->completed = last;
        return NULL;
    }
    notes->received = last;
    sxt_local_packets_receive(&notes->local, event, frame);
    struct sxt_net_header header;
    if (sxt_net_read(causes->reader, event->event, &header)) {
        bool is_notable =
            header.payload || (header.flags & (SXT_TCP_SYN | SXT_TCP_FIN | SXT_TCP_RST | SXT_TCP_PSH));
        notes->packets[notes->count++ % RECENT_PACKETS] =
            (struct received){event->time, connection_key(sxt_flow_reversed(&header.flow)), last.thread,
                              is_notable, header.flow.protocol == SXT_TCP};
    }
    return sxt_causes_error(causes);
}

static struct cpu_notes *notes_of(struct sxt_causes *causes, const struct sxt_cpu *cpu)
{
    return (size_t)cpu->id < causes->cpus.capacity ? &causes->cpus.items[cpu->id] : NULL;
}

// The packet `back` before the latest, if it came at `since` or later.
static const struct received *recent(const struct cpu_notes *notes, uint64_t back, sxt_ns since)
{
    if (!notes || back >= SXT_MIN(notes->count, (uint64_t)RECENT_PACKETS))
        return NULL;
    const struct received *packet = &notes->packets[(notes->count - 1 - back) % RECENT_PACKETS];
    return packet->time >= since ? packet : NULL;
}

static bool name_has(struct sxt_value text, const char *const *words)
{
    for (; text.kind == SXT_STRING && *words; words++) {
        if (strstr(text.s.data, *words))
            return true;
    }
    return false;
}

// One softirq takes many packets. Those since its last wake-up come first, and of those the thread's own.
static const struct received *likeliest_packet(struct sxt_causes *causes,
                                               const struct sxt_kernel_event *event, sxt_ns since)
{
    struct cpu_notes *notes = notes_of(causes, event->cpu);
    const struct received *best = NULL, *packet;
    int best_score = -1;
    bool accepts = name_has(sxt_machine_name(causes->machine, event->target->syscall),
                            (const char *const[]){"accept", NULL});
    for (uint64_t back = 0; (packet = recent(notes, back, since)); back++) {
        // A datagram opens no connection.
        if ((accepts && !packet->is_tcp) || packet->thread != current_serial(event))
            continue;
        const struct connection *connection = find_connection(causes, packet->connection);
        bool is_own = connection && connection->thread == event->target->serial;
        int score = 8 * (notes->count - back > notes->count_at_wakeup) + 4 * (is_own && packet->is_notable) +
                    2 * packet->is_notable + (is_own || !connection);
        if (score > best_score) {
            best = packet;
            best_score = score;
        }
    }
    if (notes)
        notes->count_at_wakeup = notes->count;
    return best;
}

static enum sxt_edge_kind wait_for(const struct sxt_machine *machine, const struct sxt_frame *frame)
{
    if (frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY && frame->number == SOFTIRQ_BLOCK)
        return SXT_EDGE_DISK;
    if (frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY)
        return frame->number == SOFTIRQ_TIMER || frame->number == SOFTIRQ_HRTIMER ? SXT_EDGE_TIMER
                                                                                  : SXT_EDGE_INTERRUPTED;
    if (name_has(sxt_machine_name(machine, frame->name), (const char *const[]){"timer", NULL}))
        return SXT_EDGE_TIMER;
    bool is_input = name_has(sxt_machine_name(machine, frame->name),
                             (const char *const[]){"i8042", "hid", "keyboard", "ttyS", "serial", NULL});
    return is_input ? SXT_EDGE_INPUT : SXT_EDGE_INTERRUPTED;
}

static struct sxt_cause device(enum sxt_edge_kind wait, uint32_t interrupt, int64_t disk)
{
    return (struct sxt_cause){.kind = SXT_CAUSE_DEVICE,
                              .wait = wait,
                              .interrupt = interrupt,
                              .disk = disk,
                              .handled_from = SXT_NO_TIME};
}

static struct sxt_cause reception(sxt_ns time, const struct sxt_cpu *cpu)
{
    return (struct sxt_cause){.kind = SXT_CAUSE_RECEIVE, .packet = {time, cpu->id}};
}

// What an event is part of, other than a thread's own work.
struct irq_work {
    const struct sxt_frame *frame;        // Or NULL.
    const struct deferred_work *deferred; // The current thread's, or NULL.
    sxt_ns since;                         // SXT_NO_TIME if there is no such work.
};

static struct irq_work work_behind(const struct sxt_causes *causes, const struct sxt_kernel_event *event)
{
    struct irq_work work = {sxt_interrupt_behind(causes->machine, event), deferred_of(causes, event->current),
                            SXT_NO_TIME};
    bool is_hard = work.frame && work.frame->kind != SXT_KERNEL_SOFTIRQ_ENTRY;
    // Outside its softirqs, where those show, their thread only does its own work.
    if (is_hard || (work.deferred && event->current->irq_role == SXT_IRQ_ROLE_SOFTIRQ &&
                    causes->machine->layout.kinds & SXT_KIND(SOFTIRQ_ENTRY)))
        work.deferred = NULL;
    if (work.frame && work.frame->start != SXT_NO_TIME)
        work.since = work.frame->start;
    else if (work.deferred)
        work.since = work.deferred->woken;
    else if (work.frame)
        work.since = sxt_ns_sub(event->time, UNTRACED_NS);
    return work;
}

static bool leads_to(const struct occurrence *last, const struct sxt_kernel_event *event,
                     const struct irq_work *work)
{
    return last->seen && last->time >= work->since && last->depth == event->cpu->depth &&
           last->thread == current_serial(event) && last->in_interrupt == (work->frame != NULL);
}

// The disk or the packet that this work has seen to, or else SXT_CAUSE_UNKNOWN.
static struct sxt_cause delivery(struct sxt_causes *causes, const struct sxt_kernel_event *event,
                                 const struct irq_work *work)
{
    const struct cpu_notes *notes = notes_of(causes, event->cpu);
    if (notes && leads_to(&notes->completed, event, work))
        return device(SXT_EDGE_DISK, SXT_NONE, notes->completed.disk);
    if (work->deferred && leads_to(&work->deferred->completed, event, work))
        return device(SXT_EDGE_DISK, SXT_NONE, work->deferred->completed.disk);
    const struct received *packet = likeliest_packet(causes, event, work->since);
    if (packet)
        return reception(packet->time, event->cpu);
    if (notes && sxt_local_packets_wake(&notes->local, event, work->frame))
        return (struct sxt_cause){.kind = SXT_CAUSE_THREAD};
    // The packet was not traced, or was of another protocol; it is the network all the same.
    bool is_network =
        work->frame && work->frame->number != SXT_UNKNOWN_ID
            ? work->frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY && work->frame->number == SOFTIRQ_NET_RX
            : (work->deferred && event->current->irq_role == SXT_IRQ_ROLE_POLLER) ||
                  (notes && leads_to(&notes->received, event, work));
    return is_network ? reception(event->time, event->cpu) : (struct sxt_cause){.kind = SXT_CAUSE_UNKNOWN};
}

static bool sleeps_unseen(const struct sxt_machine *machine, const struct sxt_thread *thread)
{
    return !(machine->layout.kinds & SXT_KIND(TIMER_ENTRY)) &&
           name_has(sxt_machine_name(machine, thread->syscall), (const char *const[]){"nanosleep", NULL});
}

static struct sxt_cause wakeup_by_interrupt(struct sxt_causes *causes, const struct sxt_kernel_event *event,
                                            const struct irq_work *work)
{
    const struct sxt_machine *machine = causes->machine;
    struct sxt_frame frame =
        work->frame ? *work->frame
                    : (struct sxt_frame){SXT_KERNEL_IRQ_ENTRY, .name = work->deferred->interrupt};
    bool is_traced = work->frame && frame.start != SXT_NO_TIME;
    // Such a thread is woken to do the work, not because it is done.
    if (event->target->irq_role && !event->target->uninterruptible)
        return device(wait_for(machine, &frame), frame.name, SXT_UNKNOWN_ID);
    struct sxt_cause cause = delivery(causes, event, work);
    if (cause.kind == SXT_CAUSE_UNKNOWN) {
        if (!is_traced && sleeps_unseen(machine, event->target))
            return device(SXT_EDGE_TIMER, SXT_NONE, SXT_UNKNOWN_ID);
        // Another CPU's thread queues it through an interrupt too, and only sched_waking would tell.
        if (work->frame && !is_traced && event->cls->kind == SXT_KERNEL_WAKEUP)
            return cause;
        cause = device(wait_for(machine, &frame), frame.name, SXT_UNKNOWN_ID);
    }
    if (work->deferred && event->current->irq_role == SXT_IRQ_ROLE_HANDLER && cause.wait != SXT_EDGE_TIMER)
        cause.handled_from = SXT_MIN(work->deferred->called, sxt_ns_sub(event->time, 1));
    return cause;
}

struct sxt_cause sxt_cause_of_wakeup(struct sxt_causes *causes, const struct sxt_kernel_event *event)
{
    const struct sxt_machine *machine = causes->machine;
    struct irq_work work = work_behind(causes, event);
    if (work.since != SXT_NO_TIME)
        return wakeup_by_interrupt(causes, event, &work);
    // perf's flags have ruled an interrupt out.
    bool may_be_interrupt = !event->cls->fields[SXT_K_CONTEXT_FLAGS];
    if (may_be_interrupt && sleeps_unseen(machine, event->target))
        return device(SXT_EDGE_TIMER, SXT_NONE, SXT_UNKNOWN_ID);
    if (may_be_interrupt && !(machine->layout.kinds & SXT_KIND(SOFTIRQ_ENTRY))) {
        work.since = sxt_ns_sub(event->time, UNBRACKETED_NS);
        struct sxt_cause cause = delivery(causes, event, &work);
        if (cause.kind != SXT_CAUSE_UNKNOWN)
            return cause;
    }
    bool by_thread = event->current && event->current->tid && event->current != event->target;
    return (struct sxt_cause){.kind = by_thread ? SXT_CAUSE_THREAD : SXT_CAUSE_UNKNOWN};
}

bool sxt_cause_of_send(struct sxt_causes *causes, const struct sxt_kernel_event *event, struct sxt_cause *ret)
{
    struct sxt_net_header header;
    if (!sxt_net_read(causes->reader, event->event, &header)) {
        struct cpu_notes *notes = notes_of(causes, event->cpu);
        if (notes)
            sxt_local_packets_send(&notes->local, event, sxt_interrupt_behind(causes->machine, event));
        return false;
    }
    const struct sxt_cpu *cpu = event->cpu;
    uint64_t key = connection_key(header.flow);
    *ret = (struct sxt_cause){.kind = SXT_CAUSE_UNKNOWN};
    struct irq_work work = work_behind(causes, event);
    if (work.since == SXT_NO_TIME) {
        if (event->current && event->current->tid && !cpu->in_gap) {
            causes->connections[key % CONNECTIONS] =
                (struct connection){key, event->current->serial, {event->time, cpu->id}};
            ret->kind = SXT_CAUSE_THREAD;
        }
        return true;
    }
    // In an interrupt the thread underneath has no part in it: the kernel answers a packet, or sends what was
    // put off.
    const struct received *packet;
    for (uint64_t back = 0; (packet = recent(notes_of(causes, cpu), back, work.since)); back++) {
        if (packet->connection == key) {
            *ret = reception(packet->time, cpu);
            return true;
        }
    }
    const struct connection *connection = find_connection(causes, key);
    if (connection && connection->last_send.time < event->time)
        *ret = (struct sxt_cause){.kind = SXT_CAUSE_SEND, .packet = connection->last_send};
    return true;
}
