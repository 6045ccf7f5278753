#include "kernel/causes.h"

#include "base/hash.h"

enum { SOFTIRQ_TIMER = 1, SOFTIRQ_NET_RX = 3, SOFTIRQ_BLOCK = 4, SOFTIRQ_HRTIMER = 8 };
enum { RECENT_PACKETS = 64, CONNECTIONS = 1 << 14 };

// With no interrupt traced around it, a wake-up this soon after a packet is taken to be that packet's.
enum { UNBRACKETED_NS = 20000 };

struct received {
    sxt_ns time;
    uint64_t connection;
    bool has_news; // Data, or the start or end of the connection: a bare acknowledgement seldom wakes anyone.
    bool is_tcp;
};

struct cpu_notes {
    struct received packets[RECENT_PACKETS]; // A ring.
    uint64_t count, count_at_wakeup;
    sxt_ns completed_at;
    uint32_t completed_depth;
    int64_t disk;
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
    struct connection connections[CONNECTIONS];
};

struct sxt_error *sxt_causes_create(const struct sxt_machine *machine, struct sxt_causes **ret)
{
    SXT_AUTO(sxt_causes) struct sxt_causes *causes = calloc(1, sizeof(*causes));
    if (!causes)
        return sxt_no_memory();
    causes->machine = machine;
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
    free(causes);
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

struct sxt_error *sxt_causes_note(struct sxt_causes *causes, const struct sxt_kernel_event *event)
{
    SXT_TRY(SXT_RESERVE(&causes->cpus, (size_t)event->cpu->id + 1));
    struct cpu_notes *notes = &causes->cpus.items[event->cpu->id];
    struct sxt_net_header header;
    if (event->cls->kind == SXT_KERNEL_BLOCK_COMPLETE) {
        notes->completed_at = event->time;
        notes->completed_depth = event->cpu->depth;
        notes->disk = sxt_kernel_integer(event->cls, event->event, SXT_K_DEVICE);
    } else if (sxt_net_read(causes->reader, event->event, &header)) {
        bool has_news =
            header.payload || (header.flags & (SXT_TCP_SYN | SXT_TCP_FIN | SXT_TCP_RST | SXT_TCP_PSH));
        notes->packets[notes->count++ % RECENT_PACKETS] =
            (struct received){event->time, connection_key(sxt_flow_reversed(&header.flow)), has_news,
                              header.flow.protocol == SXT_TCP};
    }
    return NULL;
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
        if (accepts && !packet->is_tcp) // A datagram opens no connection.
            continue;
        const struct connection *connection = find_connection(causes, packet->connection);
        bool is_own = connection && connection->thread == event->target->serial;
        int score = 8 * (notes->count - back > notes->count_at_wakeup) + 4 * (is_own && packet->has_news) +
                    2 * packet->has_news + (is_own || !connection);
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
    return (struct sxt_cause){.kind = SXT_CAUSE_DEVICE, .wait = wait, .interrupt = interrupt, .disk = disk};
}

static struct sxt_cause reception(const struct received *packet, const struct sxt_cpu *cpu)
{
    return (struct sxt_cause){.kind = SXT_CAUSE_RECEIVE, .packet = {packet->time, cpu->id}};
}

static struct sxt_cause wakeup_in_frame(struct sxt_causes *causes, const struct sxt_kernel_event *event)
{
    const struct sxt_cpu *cpu = event->cpu;
    const struct sxt_frame *frame = &cpu->frames[cpu->depth - 1];
    const struct cpu_notes *notes = notes_of(causes, cpu);
    if (notes && notes->completed_depth == cpu->depth && notes->completed_at >= frame->start)
        return device(SXT_EDGE_DISK, frame->name, notes->disk);
    const struct received *packet = likeliest_packet(causes, event, frame->start);
    if (packet)
        return reception(packet, cpu);
    // The packet was not traced, or was of another protocol; it is the network all the same.
    if (frame->kind == SXT_KERNEL_SOFTIRQ_ENTRY && frame->number == SOFTIRQ_NET_RX)
        return reception(&(struct received){.time = event->time}, cpu);
    return device(wait_for(causes->machine, frame), frame->name, SXT_UNKNOWN_ID);
}

struct sxt_cause sxt_cause_of_wakeup(struct sxt_causes *causes, const struct sxt_kernel_event *event)
{
    const struct sxt_machine *machine = causes->machine;
    if (event->cpu->depth)
        return wakeup_in_frame(causes, event);
    // The kernel wakes it between interrupts, so whoever happens to be running seems to.
    if (name_has(event->target->name, (const char *const[]){"ksoftirqd/", NULL}))
        return device(SXT_EDGE_INTERRUPTED, SXT_NONE, SXT_UNKNOWN_ID);
    if (!(machine->layout.kinds & SXT_KIND(TIMER_ENTRY)) &&
        name_has(sxt_machine_name(machine, event->target->syscall), (const char *const[]){"nanosleep", NULL}))
        return device(SXT_EDGE_TIMER, SXT_NONE, SXT_UNKNOWN_ID);
    const struct received *packet =
        machine->layout.kinds & SXT_KIND(SOFTIRQ_ENTRY)
            ? NULL
            : likeliest_packet(causes, event, sxt_ns_sub(event->time, UNBRACKETED_NS));
    if (packet)
        return reception(packet, event->cpu);
    bool by_thread = event->current && event->current->tid && event->current != event->target;
    return (struct sxt_cause){.kind = by_thread ? SXT_CAUSE_THREAD : SXT_CAUSE_UNKNOWN};
}

bool sxt_cause_of_send(struct sxt_causes *causes, const struct sxt_kernel_event *event, struct sxt_cause *ret)
{
    struct sxt_net_header header;
    if (!sxt_net_read(causes->reader, event->event, &header))
        return false;
    const struct sxt_cpu *cpu = event->cpu;
    uint64_t key = connection_key(header.flow);
    *ret = (struct sxt_cause){.kind = SXT_CAUSE_UNKNOWN};
    if (!cpu->depth) {
        if (event->current && event->current->tid && !cpu->blind) {
            causes->connections[key % CONNECTIONS] =
                (struct connection){key, event->current->serial, {event->time, cpu->id}};
            ret->kind = SXT_CAUSE_THREAD;
        }
        return true;
    }
    // In an interrupt the thread underneath has no part in it: the kernel answers a packet, or sends what was
    // put off.
    const struct received *packet;
    for (uint64_t back = 0; (packet = recent(notes_of(causes, cpu), back, cpu->frames[cpu->depth - 1].start));
         back++) {
        if (packet->connection == key) {
            *ret = reception(packet, cpu);
            return true;
        }
    }
    const struct connection *connection = find_connection(causes, key);
    if (connection && connection->last_send.time < event->time)
        *ret = (struct sxt_cause){.kind = SXT_CAUSE_SEND, .packet = connection->last_send};
    return true;
}
