// Every change to what the machine knows of a thread or a CPU, each told to the observers.
#include "base/text.h"
#include "kernel/replay.h"

// Ids are 32 bits, which some producers declare as signed though they use them all.
#define IS_TID(tid) ((tid) != -1 && (tid) >= INT32_MIN && (tid) <= UINT32_MAX)

bool sxt_replay_ok(struct sxt_replay *replay, struct sxt_error *err)
{
    if (err)
        sxt_error_keep_first(&replay->error, err);
    return !err;
}

uint32_t sxt_replay_name(struct sxt_replay *replay, struct sxt_str text)
{
    uint32_t name = SXT_UNKNOWN_NAME;
    sxt_replay_ok(replay, sxt_intern(&replay->machine.strings, text, &name));
    return name;
}

uint32_t sxt_replay_format(struct sxt_replay *replay, const char *format, ...)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sxt_text_vprintf(&text, format, arguments);
    va_end(arguments);
    sxt_replay_ok(replay, sxt_text_error(&text));
    return sxt_replay_name(replay, sxt_str(sxt_text_string(&text)));
}

#define TELL(replay, callback, ...)                                                                          \
    for (const struct sxt_observer *o = (replay)->observers;                                                 \
         o < (replay)->observers + (replay)->observer_count; o++) {                                          \
        struct sxt_error *failure =                                                                          \
            o->callback && !(replay)->error ? o->callback(o->context, __VA_ARGS__) : NULL;                   \
        if (SXT_UNLIKELY(failure))                                                                           \
            (replay)->error = failure;                                                                       \
    }

static void tell_thread(struct sxt_replay *replay, const struct sxt_thread *thread, enum sxt_fact fact,
                        sxt_ns time)
{
    TELL(replay, thread_changed, thread, fact, time)
}

static void tell_cpu(struct sxt_replay *replay, const struct sxt_cpu *cpu, enum sxt_fact fact, sxt_ns time)
{
    TELL(replay, cpu_changed, cpu, fact, time)
}

void sxt_replay_anomaly(struct sxt_replay *replay, enum sxt_anomaly anomaly, sxt_ns time)
{
    replay->machine.anomalies[anomaly]++;
    TELL(replay, anomaly, anomaly, time)
}

static struct sxt_thread *take_slot(struct sxt_replay *replay)
{
    if (replay->free_slots.count)
        return replay->slots.items[replay->free_slots.items[--replay->free_slots.count]];
    if (replay->slots.count > SXT_MAX_LIVING_THREADS) {
        sxt_replay_ok(replay, sxt_error_hint(sxt_fail(SXT_E_LIMIT, "%s has more than 500,000 threads at once",
                                                      replay->machine.host->name),
                                             SXT_SHORTER_TRACE));
        return NULL;
    }
    struct sxt_thread *thread = SXT_NEW(&replay->arena, struct sxt_thread);
    if (!thread || !sxt_replay_ok(replay, SXT_PUSH(&replay->slots, thread))) {
        sxt_replay_ok(replay, sxt_no_memory());
        return NULL;
    }
    thread->slot = (uint32_t)replay->slots.count - 1;
    return thread;
}

static struct sxt_thread *create_thread(struct sxt_replay *replay, int64_t tid, sxt_ns time)
{
    struct sxt_thread *thread = take_slot(replay);
    if (!thread || !sxt_replay_ok(replay, sxt_map_put(&replay->slot_of_tid, (uint64_t)tid, thread->slot)))
        return NULL;
    *thread = (struct sxt_thread){
        .tid = tid,
        .pid = SXT_UNKNOWN_ID,
        .ppid = SXT_UNKNOWN_ID,
        .priority = SXT_UNKNOWN_ID,
        .name = sxt_null(),
        .syscall = replay->machine.layout.kinds & SXT_KIND(SYSCALL_ENTRY) ? SXT_UNKNOWN_NAME : SXT_NONE,
        .slot = thread->slot,
        .listed = thread->listed,
        .serial = ++replay->serials,
        .cpu = SXT_NO_CPU,
        .born = time,
        .since = time,
        .syscall_start = SXT_NO_TIME,
    };
    tell_thread(replay, thread, SXT_FACT_BIRTH, time);
    sxt_use_thread_note(replay, thread);
    return thread;
}

struct sxt_thread *sxt_replay_thread(struct sxt_replay *replay, int64_t tid)
{
    if (!tid || !IS_TID(tid))
        return tid ? NULL : &replay->idle;
    uint32_t slot = sxt_map_get(&replay->slot_of_tid, (uint64_t)tid);
    if (SXT_LIKELY(slot != SXT_NONE))
        return replay->slots.items[slot];
    // It may have been there all along, unless its id was another's before.
    bool reused = sxt_has_died(replay, tid);
    return create_thread(replay, tid, reused ? replay->now : replay->machine.span.begin);
}

struct sxt_thread *sxt_replay_fork(struct sxt_replay *replay, int64_t tid, sxt_ns time)
{
    if (!tid || !IS_TID(tid))
        return NULL;
    struct sxt_thread *holder = (struct sxt_thread *)sxt_machine_thread(&replay->machine, tid);
    // Its end was not seen. The instant between the two keeps their lives apart.
    if (holder)
        sxt_set_status(replay, holder, SXT_STATUS_GONE, SXT_MAX(holder->since, sxt_ns_sub(time, 1)));
    return create_thread(replay, tid, time);
}

struct sxt_cpu *sxt_replay_cpu(struct sxt_replay *replay, int32_t id, bool in_gap)
{
    struct sxt_machine *machine = &replay->machine;
    if (id >= SXT_MAX_CPUS || !sxt_replay_ok(replay, SXT_RESERVE(&machine->cpus, (size_t)id + 1)))
        return NULL;
    if (machine->cpus.items[id])
        return machine->cpus.items[id];
    struct sxt_cpu *cpu = SXT_NEW(&replay->arena, struct sxt_cpu);
    if (!cpu) {
        sxt_replay_ok(replay, sxt_no_memory());
        return NULL;
    }
    *cpu = (struct sxt_cpu){.id = id,
                            .in_gap = in_gap,
                            .since = machine->span.begin,
                            .irq = in_gap ? SXT_UNKNOWN_NAME : SXT_NONE};
    machine->cpus.items[id] = cpu;
    machine->cpus.count = SXT_MAX(machine->cpus.count, (size_t)id + 1);
    machine->cpus_in_gap += in_gap;
    tell_cpu(replay, cpu, SXT_FACT_THREAD, cpu->since);
    tell_cpu(replay, cpu, SXT_FACT_IRQ, cpu->since);
    return cpu;
}

static void list(struct sxt_replay *replay, struct sxt_thread *thread)
{
    if (SXT_UNLIKELY(!thread->listed))
        thread->listed = sxt_replay_ok(replay, SXT_PUSH(&replay->known, thread));
}

void sxt_set_syscall(struct sxt_replay *replay, struct sxt_thread *thread, uint32_t syscall, sxt_ns time)
{
    if (thread->syscall == syscall || !thread->tid)
        return;
    thread->syscall = syscall;
    if (syscall != SXT_UNKNOWN_NAME)
        list(replay, thread);
    tell_thread(replay, thread, SXT_FACT_SYSCALL, time);
}

bool sxt_has_died(const struct sxt_replay *replay, int64_t tid)
{
    uint32_t word = sxt_map_get(&replay->dead_words, (uint64_t)tid / 64);
    return word != SXT_NONE && replay->dead_bits.items[word] >> (uint64_t)tid % 64 & 1;
}

static struct sxt_error *note_death(struct sxt_replay *replay, uint64_t tid)
{
    uint32_t word = sxt_map_get(&replay->dead_words, tid / 64);
    if (word == SXT_NONE) {
        word = (uint32_t)replay->dead_bits.count;
        SXT_TRY(SXT_PUSH(&replay->dead_bits, 0));
        SXT_TRY(sxt_map_put(&replay->dead_words, tid / 64, word));
    }
    replay->dead_bits.items[word] |= UINT64_C(1) << tid % 64;
    return NULL;
}

static void free_tid(struct sxt_replay *replay, int64_t tid)
{
    sxt_map_remove(&replay->slot_of_tid, (uint64_t)tid);
    sxt_replay_ok(replay, note_death(replay, (uint64_t)tid));
}

static void remove_thread(struct sxt_replay *replay, struct sxt_thread *thread, sxt_ns time)
{
    if (thread->cpu != SXT_NO_CPU)
        sxt_set_current(replay, replay->machine.cpus.items[thread->cpu], NULL, time);
    free_tid(replay, thread->tid);
    if (thread == replay->last_in_exec)
        replay->last_in_exec = NULL;
    sxt_replay_ok(replay, SXT_PUSH(&replay->free_slots, thread->slot));
}

void sxt_set_status(struct sxt_replay *replay, struct sxt_thread *thread, enum sxt_status status, sxt_ns time)
{
    if (!thread->tid || thread->status == SXT_STATUS_GONE)
        return;
    // A CPU in a gap may wake it or run it at any moment.
    if (replay->machine.cpus_in_gap && (status == SXT_STATUS_RUNNABLE || status == SXT_STATUS_BLOCKED))
        status = SXT_STATUS_UNKNOWN;
    if (status == SXT_STATUS_UNKNOWN) {
        thread->syscall_start = SXT_NO_TIME;
        if (replay->machine.layout.kinds & SXT_KIND(SYSCALL_ENTRY))
            sxt_set_syscall(replay, thread, SXT_UNKNOWN_NAME, time);
    }
    if (thread->status == status)
        return;
    thread->status = status;
    thread->since = time;
    if (SXT_UNLIKELY(thread->softirq) && (status == SXT_STATUS_UNKNOWN || status == SXT_STATUS_GONE))
        sxt_forget_softirq(replay, thread);
    if (status != SXT_STATUS_UNKNOWN)
        list(replay, thread);
    tell_thread(replay, thread, SXT_FACT_STATUS, time);
    if (status == SXT_STATUS_GONE)
        remove_thread(replay, thread, time);
}

static void give_up_tid(struct sxt_replay *replay, struct sxt_thread *thread, sxt_ns time)
{
    enum sxt_status status = thread->status;
    thread->renumbering = true;
    thread->status = SXT_STATUS_GONE;
    tell_thread(replay, thread, SXT_FACT_STATUS, SXT_MAX(thread->since, time));
    thread->status = status;
    free_tid(replay, thread->tid);
}

static void take_tid(struct sxt_replay *replay, struct sxt_thread *thread, int64_t tid, sxt_ns time)
{
    thread->tid = tid;
    thread->born = thread->since = time;
    sxt_replay_ok(replay, sxt_map_put(&replay->slot_of_tid, (uint64_t)tid, thread->slot));
    tell_thread(replay, thread, SXT_FACT_BIRTH, time);
    const bool known[] = {[SXT_FACT_STATUS] = thread->status != SXT_STATUS_UNKNOWN,
                          [SXT_FACT_NAME] = thread->name.kind != SXT_NULL,
                          [SXT_FACT_PID] = thread->pid != SXT_UNKNOWN_ID,
                          [SXT_FACT_PPID] = thread->ppid != SXT_UNKNOWN_ID,
                          [SXT_FACT_PRIORITY] = thread->priority != SXT_UNKNOWN_ID};
    for (enum sxt_fact fact = SXT_FACT_STATUS; fact <= SXT_FACT_PRIORITY; fact++) {
        if (known[fact])
            tell_thread(replay, thread, fact, time);
    }
    if (thread->cpu != SXT_NO_CPU)
        sxt_set_current(replay, replay->machine.cpus.items[thread->cpu], thread, time);
    thread->renumbering = false;
}

// As after a fork, an instant keeps the two lives of an id apart.
void sxt_set_tid(struct sxt_replay *replay, struct sxt_thread *thread, int64_t tid, bool swap, sxt_ns time)
{
    int64_t old_tid = thread->tid;
    if (!old_tid || !tid || !IS_TID(tid))
        return;
    struct sxt_thread *holder = (struct sxt_thread *)sxt_machine_thread(&replay->machine, tid);
    sxt_ns before = sxt_ns_sub(time, 1);
    if (swap)
        give_up_tid(replay, holder, before);
    else if (holder)
        sxt_set_status(replay, holder, SXT_STATUS_GONE, SXT_MAX(holder->since, before));
    give_up_tid(replay, thread, swap ? before : time);
    take_tid(replay, thread, tid, time);
    if (swap)
        take_tid(replay, holder, old_tid, time);
}

static enum sxt_irq_role irq_role_of(struct sxt_str name)
{
    static const struct {
        const char *prefix;
        enum sxt_irq_role irq_role;
    } roles[] = {{"irq/", SXT_IRQ_ROLE_HANDLER},         {"napi/", SXT_IRQ_ROLE_POLLER},
                 {"backlog_napi/", SXT_IRQ_ROLE_POLLER}, {"ksoftirqd/", SXT_IRQ_ROLE_SOFTIRQ},
                 {"ktimers/", SXT_IRQ_ROLE_SOFTIRQ},     {"ktimersoftd/", SXT_IRQ_ROLE_SOFTIRQ}};
    __auto_type found = SXT_FIND(role, roles, SXT_COUNT(roles), sxt_str_starts(name, role->prefix));
    return found ? found->irq_role : SXT_IRQ_ROLE_NONE;
}

void sxt_set_name(struct sxt_replay *replay, struct sxt_thread *thread, struct sxt_str name, sxt_ns time)
{
    bool first = thread->name.kind == SXT_NULL;
    uint32_t number;
    if (!thread->tid || !name.length || (!first && sxt_str_equal(thread->name.s, name)) ||
        !sxt_replay_ok(replay, sxt_string_table_add(&replay->thread_names, name, &number)))
        return;
    thread->name = sxt_bytes(sxt_string_table_get(&replay->thread_names, number).data, name.length);
    thread->irq_role = irq_role_of(name);
    thread->left_prctl = 0;
    tell_thread(replay, thread, SXT_FACT_NAME, first ? thread->born : time);
}

void sxt_set_number(struct sxt_replay *replay, struct sxt_thread *thread, enum sxt_fact fact, int64_t value,
                    sxt_ns time)
{
    int64_t *place = fact == SXT_FACT_PID    ? &thread->pid
                     : fact == SXT_FACT_PPID ? &thread->ppid
                                             : &thread->priority;
    if (!thread->tid || value == SXT_UNKNOWN_ID || value == *place)
        return;
    bool always_was = fact == SXT_FACT_PID && *place == SXT_UNKNOWN_ID;
    *place = value;
    tell_thread(replay, thread, fact, always_was ? thread->born : time);
}

static void update_status(struct sxt_replay *replay, const struct sxt_cpu *cpu, sxt_ns time)
{
    if (cpu->thread && cpu->thread->cpu == cpu->id)
        sxt_set_status(replay, cpu->thread,
                       cpu->irq == SXT_NONE ? SXT_STATUS_RUNNING : SXT_STATUS_INTERRUPTED, time);
}

void sxt_set_current(struct sxt_replay *replay, struct sxt_cpu *cpu, struct sxt_thread *thread, sxt_ns time)
{
    if (cpu->thread && cpu->thread->cpu == cpu->id)
        cpu->thread->cpu = SXT_NO_CPU;
    // No thread is in two places, so the other CPU has switched unseen.
    if (thread && thread->cpu != SXT_NO_CPU)
        sxt_set_current(replay, replay->machine.cpus.items[thread->cpu], NULL, time);
    cpu->thread = thread;
    cpu->since = time;
    if (thread && thread->tid)
        thread->cpu = cpu->id;
    tell_cpu(replay, cpu, SXT_FACT_THREAD, time);
    update_status(replay, cpu, time);
}

void sxt_update_irq(struct sxt_replay *replay, struct sxt_cpu *cpu, sxt_ns time)
{
    uint32_t irq = cpu->in_gap ? SXT_UNKNOWN_NAME : SXT_NONE;
    for (uint32_t i = 0; i < cpu->depth; i++)
        irq = cpu->frames[i].kind == SXT_KERNEL_TIMER_ENTRY ? irq : cpu->frames[i].name;
    if (irq == cpu->irq)
        return;
    cpu->irq = irq;
    cpu->irq_since = time;
    tell_cpu(replay, cpu, SXT_FACT_IRQ, time);
    update_status(replay, cpu, time);
}

static void forget_all_but_running(struct sxt_replay *replay, sxt_ns time)
{
    size_t kept = 0;
    for (size_t i = 0; i < replay->known.count; i++) {
        struct sxt_thread *thread = replay->known.items[i];
        // The end of a wake-up may be among what is lost.
        thread->being_woken = thread->waking_seen = false;
        thread->listed = thread->cpu != SXT_NO_CPU;
        if (thread->listed)
            replay->known.items[kept++] = thread;
        else
            sxt_set_status(replay, thread, SXT_STATUS_UNKNOWN, time);
    }
    replay->known.count = kept;
}

void sxt_set_coverage(struct sxt_replay *replay, struct sxt_cpu *cpu, bool in_gap, int64_t tid, sxt_ns time)
{
    if (cpu->in_gap == in_gap)
        return;
    cpu->in_gap = in_gap;
    cpu->fresh = !in_gap;
    cpu->depth = 0;
    cpu->calls_handler = cpu->going_down = false;
    cpu->stopper = 0;
    replay->machine.cpus_in_gap += in_gap ? 1 : -1U;
    tell_cpu(replay, cpu, SXT_FACT_COVERAGE, time);
    if (in_gap) {
        sxt_set_current(replay, cpu, NULL, time);
        forget_all_but_running(replay, time);
    }
    sxt_update_irq(replay, cpu, time);
    if (!in_gap)
        sxt_set_current(replay, cpu, sxt_replay_thread(replay, tid), time);
}
