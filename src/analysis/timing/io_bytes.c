// Adds up the results of the read and write calls, by file and by process.
#include "analysis/timing/io.h"
#include "kernel/descriptors.h"

enum { MAX_PROCESSES = 1000000 };

// A thread's traffic joins its process's when the thread ends, since its pid may be learnt late.
struct mover {
    const struct sxt_thread *thread; // NULL until it has moved something.
    struct sxt_io_traffic traffic;
    enum sxt_verdict verdict; // On the call that it is in.
};

struct sxt_io_bytes {
    struct sxt_timing *timing;
    struct sxt_io_totals *totals;
    struct sxt_descriptors *descriptors;
    SXT_ARRAY(struct mover) movers; // By slot.
    struct sxt_map file_rows;       // From a file's name to the totals.
    struct sxt_map process_rows;    // From a pid, or for threads that have none, from the negated serial.
};

static void add_traffic(struct sxt_io_traffic *sum, const struct sxt_io_traffic *more)
{
    for (int way = SXT_READ; way <= SXT_WRITTEN; way++) {
        if (__builtin_add_overflow(sum->bytes[way], more->bytes[way], &sum->bytes[way]))
            sum->bytes[way] = UINT64_MAX;
        sum->calls[way] += more->calls[way];
    }
}

static struct sxt_error *find_row(const struct sxt_io_bytes *bytes, struct sxt_traffic_rows *rows,
                                  struct sxt_map *index, uint64_t key, struct sxt_traffic_row **ret)
{
    uint32_t at = sxt_map_get(index, key);
    if (at == SXT_NONE) {
        at = (uint32_t)rows->list.count;
        struct sxt_traffic_row row = {
            .host = bytes->timing->machine->host->name, .name = SXT_NONE, .order = at};
        SXT_TRY(SXT_PUSH(&rows->list, row));
        SXT_TRY(sxt_map_put(index, key, at));
    }
    *ret = &rows->list.items[at];
    return NULL;
}

static struct sxt_error *count_transfer(struct sxt_io_bytes *bytes, struct mover *mover,
                                        const struct sxt_transfer *transfer, int way)
{
    struct sxt_io_traffic traffic = {0};
    traffic.bytes[way] = transfer->bytes;
    traffic.calls[way] = 1;
    add_traffic(&mover->traffic, &traffic);

    uint32_t file = transfer->files[way];
    struct sxt_traffic_row *row;
    SXT_TRY(find_row(bytes, &bytes->totals->files, &bytes->file_rows, file, &row));
    add_traffic(&row->traffic, &traffic);
    if (file == SXT_NONE || row->name != SXT_NONE)
        return NULL;
    return sxt_intern(&bytes->totals->names, sxt_descriptors_name(bytes->descriptors, file), &row->name);
}

static struct sxt_error *retire(struct sxt_io_bytes *bytes, struct mover *mover)
{
    const struct sxt_machine *machine = bytes->timing->machine;
    const struct sxt_thread *thread = mover->thread;
    if (!thread)
        return NULL;
    if (bytes->totals->processes.list.count >= MAX_PROCESSES)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "more than %d processes read or write", MAX_PROCESSES),
                              "choose some with --filter, --begin or --end");
    bool known = thread->pid != SXT_UNKNOWN_ID;
    struct sxt_traffic_row *row;
    SXT_TRY(find_row(bytes, &bytes->totals->processes, &bytes->process_rows,
                     known ? (uint64_t)thread->pid : -thread->serial, &row));
    row->pid = thread->pid;
    add_traffic(&row->traffic, &mover->traffic);
    *mover = (struct mover){0};

    // A process goes by the name of its first thread.
    const struct sxt_thread *leader = known ? sxt_machine_thread(machine, thread->pid) : NULL;
    if (!leader && thread->tid != thread->pid && row->name != SXT_NONE)
        return NULL;
    struct sxt_value name = (leader ? leader : thread)->name;
    return name.kind == SXT_STRING ? sxt_intern(&bytes->totals->names, name.s, &row->name) : NULL;
}

static struct sxt_error *observe_call(struct sxt_io_bytes *bytes, const struct sxt_kernel_event *event,
                                      const struct sxt_transfer *transfer)
{
    SXT_TRY(SXT_REACH(&bytes->movers, event->current->slot));
    struct mover *mover = &bytes->movers.items[event->current->slot];
    struct sxt_who who = sxt_timing_who(bytes->timing, event, event->current);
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
        sxt_map_remove(&bytes->process_rows,
                       (uint64_t)sxt_kernel_integer(event->cls, event->event, SXT_K_TID));
    return NULL;
}

static struct sxt_error *thread_changed(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time)
{
    struct sxt_io_bytes *bytes = context;
    (void)time;
    if (fact != SXT_FACT_STATUS || thread->status != SXT_STATUS_GONE)
        return NULL;
    sxt_descriptors_bury(bytes->descriptors, thread);
    return thread->slot < bytes->movers.count ? retire(bytes, &bytes->movers.items[thread->slot]) : NULL;
}

static struct sxt_error *cpu_changed(void *context, const struct sxt_cpu *cpu, enum sxt_fact fact,
                                     sxt_ns time)
{
    struct sxt_io_bytes *bytes = context;
    (void)time;
    if (fact == SXT_FACT_SIGHT && cpu->blind)
        sxt_descriptors_forget(bytes->descriptors);
    return NULL;
}

struct sxt_error *sxt_io_bytes_create(struct sxt_timing *timing, struct sxt_io_totals *totals,
                                      struct sxt_observer *observer, struct sxt_io_bytes **ret)
{
    SXT_AUTO(sxt_io_bytes) struct sxt_io_bytes *bytes = calloc(1, sizeof(*bytes));
    if (!bytes)
        return sxt_no_memory();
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
        sxt_say(bytes->timing->query->monitor, SXT_WARNING,
                "there are too many files to follow them all; the rest are in the row with no name");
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
    sxt_map_deinit(&bytes->file_rows);
    sxt_map_deinit(&bytes->process_rows);
    free(bytes);
}
