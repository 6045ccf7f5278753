// Adds up the results of the read and write calls, by file and by process.
#include "kernel/descriptors.h"
#include "timing/io.h"

enum { LINUX_MOST_PIDS = 1 << 22 };

// A thread's traffic joins its process's when the thread ends, since its pid may be learnt late.
struct mover {
    const struct sxt_thread *thread; // NULL until it has moved something.
    struct sxt_io_traffic traffic;
    struct sxt_judgement verdict; // On the call that it is in.
};

struct sxt_io_bytes {
    struct sxt_timing *timing;
    struct sxt_io_totals *totals;
    struct sxt_descriptors *descriptors;
    SXT_ARRAY(struct mover) movers; // By slot.
    uint32_t *forks;                // By pid: how often it has been given out.
    struct sxt_text key;
};

static void add_traffic(struct sxt_io_traffic *sum, const struct sxt_io_traffic *more)
{
    for (int way = SXT_READ; way <= SXT_WRITTEN; way++) {
        if (__builtin_add_overflow(sum->bytes[way], more->bytes[way], &sum->bytes[way]))
            sum->bytes[way] = UINT64_MAX;
        sum->calls[way] += more->calls[way];
    }
}

static void add_row(void *into, const void *from)
{
    struct sxt_traffic_row *sum = into;
    const struct sxt_traffic_row *part = from;
    sum->order = SXT_MIN(sum->order, part->order);
    add_traffic(&sum->traffic, &part->traffic);
}

static void add_process(void *into, const void *from)
{
    struct sxt_process_row *sum = into;
    const struct sxt_process_row *part = from;
    add_row(&sum->row, &part->row);
    if (part->name_rank > sum->name_rank) {
        sum->name_rank = part->name_rank;
        memcpy(sum->name, part->name, sizeof(sum->name));
    }
}

static sxt_i128 bytes_moved(const struct sxt_traffic_row *row)
{
    return (sxt_i128)row->traffic.bytes[SXT_READ] + row->traffic.bytes[SXT_WRITTEN];
}

static int compare_rows(struct sxt_str left, struct sxt_str right)
{
    const struct sxt_traffic_row *a = sxt_record_head(left), *b = sxt_record_head(right);
    int order = SXT_COMPARE(bytes_moved(b), bytes_moved(a));
    return order ? order : SXT_COMPARE(a->order, b->order);
}

void sxt_io_totals_init(struct sxt_io_totals *totals)
{
    static const struct sxt_totals_kind processes = {sizeof(struct sxt_process_row), add_process,
                                                     compare_rows},
                                        files = {sizeof(struct sxt_traffic_row), add_row, compare_rows};
    *totals = (struct sxt_io_totals){.processes.kind = &processes, .files.kind = &files};
}

static struct sxt_traffic_row new_part(const struct sxt_io_bytes *bytes, struct sxt_io_traffic traffic)
{
    return (struct sxt_traffic_row){bytes->timing->machine->host->index, ++bytes->totals->parts, traffic};
}

static struct sxt_error *count_transfer(struct sxt_io_bytes *bytes, struct mover *mover,
                                        const struct sxt_transfer *transfer, int way)
{
    struct sxt_io_traffic traffic = {0};
    traffic.bytes[way] = transfer->bytes;
    traffic.calls[way] = 1;
    add_traffic(&mover->traffic, &traffic);

    struct sxt_traffic_row part = new_part(bytes, traffic);
    struct sxt_str name = sxt_descriptors_name(bytes->descriptors, transfer->files[way]);
    bytes->key.length = 0;
    sxt_text_append(&bytes->key, &part.host, sizeof(part.host));
    sxt_text_append(&bytes->key, name.data, name.length);
    SXT_TRY(sxt_text_error(&bytes->key));
    return sxt_totals_add(&bytes->totals->files, (struct sxt_str){bytes->key.data, bytes->key.length}, &part);
}

static struct sxt_error *retire(struct sxt_io_bytes *bytes, struct mover *mover)
{
    const struct sxt_machine *machine = bytes->timing->machine;
    const struct sxt_thread *thread = mover->thread;
    if (!thread)
        return NULL;
    bool known = thread->pid != SXT_UNKNOWN_ID;
    struct sxt_process_row part = {new_part(bytes, mover->traffic), thread->pid, .name_rank = INT64_MIN};
    *mover = (struct mover){0};

    // A process goes by the last name of its first thread, or else by that of the first other one to end.
    const struct sxt_thread *leader = known ? sxt_machine_thread(machine, thread->pid) : NULL;
    struct sxt_value name = (leader ? leader : thread)->name;
    if (name.kind == SXT_STRING) {
        part.name_rank = (int64_t)part.row.order * (leader || thread->tid == thread->pid ? 1 : -1);
        memcpy(part.name, name.s.data, SXT_MIN(name.s.length, sizeof(part.name) - 1));
    }
    uint64_t key[] = {part.row.host, (uint64_t)thread->pid,
                      known ? bytes->forks[(uint64_t)thread->pid % LINUX_MOST_PIDS] : thread->serial};
    return sxt_totals_add(&bytes->totals->processes, (struct sxt_str){(const char *)key, sizeof(key)}, &part);
}

static struct sxt_error *observe_call(struct sxt_io_bytes *bytes, const struct sxt_kernel_event *event,
                                      const struct sxt_transfer *transfer)
{
    SXT_TRY(SXT_REACH(&bytes->movers, event->current->slot));
    struct mover *mover = &bytes->movers.items[event->current->slot];
    struct sxt_who who = sxt_timing_who(event, event->current);
    if (event->cls->kind == SXT_KERNEL_SYSCALL_ENTRY) {
        mover->verdict = sxt_timing_judge(bytes->timing, event, &who);
        return NULL;
    }
    if (!sxt_timing_admits(bytes->timing, mover->verdict, event, &who))
        return NULL;
    mover->thread = event->current;
    for (int way = SXT_READ; way <= SXT_WRITTEN; way++)
        if (transfer->ways & 1U << way)
            SXT_TRY(count_transfer(bytes, mover, transfer, way));
    return NULL;
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct sxt_io_bytes *bytes = context;
    struct sxt_transfer transfer;
    SXT_TRY(sxt_descriptors_follow(bytes->descriptors, event, &transfer));
    if (transfer.ways)
        return observe_call(bytes, event, &transfer);
    // A pid that is used again is another process.
    if (event->cls->kind == SXT_KERNEL_FORK)
        bytes->forks[(uint64_t)sxt_kernel_integer(event->cls, event->event, SXT_K_TID) % LINUX_MOST_PIDS]++;
    return NULL;
}

static struct sxt_error *thread_changed(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time)
{
    struct sxt_io_bytes *bytes = context;
    (void)time;
    if (fact != SXT_FACT_STATUS || thread->status != SXT_STATUS_GONE)
        return NULL;
    sxt_descriptors_end_thread(bytes->descriptors, thread);
    return thread->slot < bytes->movers.count ? retire(bytes, &bytes->movers.items[thread->slot]) : NULL;
}

static struct sxt_error *cpu_changed(void *context, const struct sxt_cpu *cpu, enum sxt_fact fact,
                                     sxt_ns time)
{
    struct sxt_io_bytes *bytes = context;
    (void)time;
    if (fact == SXT_FACT_COVERAGE && cpu->in_gap)
        sxt_descriptors_forget(bytes->descriptors);
    return NULL;
}

struct sxt_error *sxt_io_bytes_create(struct sxt_timing *timing, struct sxt_io_totals *totals,
                                      struct sxt_observer *observer, struct sxt_io_bytes **ret)
{
    SXT_AUTO(sxt_io_bytes) struct sxt_io_bytes *bytes = SXT_TRY_ALLOC(calloc(1, sizeof(*bytes)));
    bytes->forks = SXT_TRY_ALLOC(calloc(LINUX_MOST_PIDS, sizeof(*bytes->forks)));
    bytes->timing = timing;
    bytes->totals = totals;
    SXT_TRY(sxt_descriptors_create(timing->machine, &bytes->descriptors));
    *observer = (struct sxt_observer){
        .context = bytes,
        .kinds = SXT_DESCRIPTOR_KINDS,
        .event = observe,
        .thread_changed = thread_changed,
        .cpu_changed = cpu_changed,
    };
    *ret = SXT_TAKE(bytes);
    return NULL;
}

struct sxt_error *sxt_io_bytes_finish(struct sxt_io_bytes *bytes)
{
    if (sxt_descriptors_overflowed(bytes->descriptors))
        sxt_say(
            bytes->timing->query->monitor, SXT_WARNING,
            "there are too many files open at once to follow them all; the rest are in the row with no name");
    for (size_t i = 0; i < bytes->movers.count; i++)
        SXT_TRY(retire(bytes, &bytes->movers.items[i]));
    return NULL;
}

void sxt_io_bytes_destroy(struct sxt_io_bytes *bytes)
{
    if (!bytes)
        return;
    sxt_descriptors_destroy(bytes->descriptors);
    free(bytes->movers.items);
    free(bytes->forks);
    sxt_text_deinit(&bytes->key);
    free(bytes);
}
