#include "kernel/recorder.h"

#include "base/digits.h"
#include "history/schema.h"
#include "kernel/disks.h"

enum { FACT_COUNT = SXT_FACT_COVERAGE, CHANGES_PER_CHECK = 1 << 16 };

static const char *const fact_names[FACT_COUNT] = {
    [SXT_FACT_STATUS] = SXT_ATTR_STATUS, [SXT_FACT_SYSCALL] = SXT_ATTR_SYSCALL,
    [SXT_FACT_NAME] = SXT_ATTR_NAME,     [SXT_FACT_PID] = SXT_ATTR_PID,
    [SXT_FACT_PPID] = SXT_ATTR_PPID,     [SXT_FACT_PRIORITY] = SXT_ATTR_PRIORITY,
    [SXT_FACT_THREAD] = SXT_ATTR_THREAD, [SXT_FACT_IRQ] = SXT_ATTR_IRQ,
};

// A thread's or a CPU's attributes by fact, each made on first use; the root stands for "not yet".
struct attr_set {
    sxt_attr folder, facts[FACT_COUNT];
};

struct recorder {
    const struct sxt_machine *machine;
    struct sxt_history_writer *writer;
    SXT_ARRAY(struct attr_set) threads, cpus;
    SXT_ARRAY(struct sxt_state) names; // By the machine's number; unset until it is used.
    struct sxt_state statuses[SXT_STATUS_GONE + 1];
    struct sxt_disks disks;
    uint32_t changes;
};

static sxt_attr child(const struct recorder *recorder, sxt_attr parent, const char *name)
{
    return sxt_writer_attr(recorder->writer, parent, sxt_str(name));
}

static sxt_attr numbered_folder(const struct recorder *recorder, const char *top, int64_t number)
{
    char digits[SXT_DIGITS_ROOM];
    *sxt_put_i64(digits, number) = '\0';
    return child(recorder, child(recorder, SXT_ROOT_ATTR, top), digits);
}

static struct sxt_error *record(struct recorder *recorder, struct attr_set *attrs, enum sxt_fact fact,
                                sxt_ns time, struct sxt_state state)
{
    if (SXT_UNLIKELY(!attrs->facts[fact]))
        attrs->facts[fact] = child(recorder, attrs->folder, fact_names[fact]);
    sxt_writer_set(recorder->writer, attrs->facts[fact], time, state);
    return ++recorder->changes % CHANGES_PER_CHECK ? NULL : sxt_writer_error(recorder->writer);
}

static struct sxt_error *record_name(struct recorder *recorder, struct attr_set *attrs, enum sxt_fact fact,
                                     sxt_ns time, uint32_t name)
{
    if (name >= SXT_UNKNOWN_NAME)
        return record(recorder, attrs, fact, time, name == SXT_NONE ? SXT_UNSET : SXT_UNKNOWN);
    SXT_TRY(SXT_RESERVE(&recorder->names, (size_t)name + 1));
    struct sxt_state *state = &recorder->names.items[name];
    if (SXT_UNLIKELY(state->kind == SXT_STATE_UNSET))
        *state = sxt_writer_state(recorder->writer, sxt_machine_name(recorder->machine, name));
    return record(recorder, attrs, fact, time, *state);
}

static struct sxt_state number(int64_t value)
{
    return (struct sxt_state){.kind = SXT_STATE_INT, .i = value};
}

static struct sxt_error *record_birth(struct recorder *recorder, const struct sxt_thread *thread, sxt_ns time)
{
    SXT_TRY(SXT_RESERVE(&recorder->threads, (size_t)thread->slot + 1));
    struct attr_set *attrs = &recorder->threads.items[thread->slot];
    *attrs = (struct attr_set){.folder = numbered_folder(recorder, SXT_ATTR_THREADS, thread->tid)};
    if (thread->syscall != SXT_NONE)
        SXT_TRY(record_name(recorder, attrs, SXT_FACT_SYSCALL, time, thread->syscall));
    return record(recorder, attrs, SXT_FACT_STATUS, time, SXT_UNKNOWN);
}

static struct sxt_error *record_death(struct recorder *recorder, struct attr_set *attrs, sxt_ns time)
{
    for (enum sxt_fact fact = SXT_FACT_STATUS; fact <= SXT_FACT_PRIORITY; fact++) {
        if (attrs->facts[fact])
            SXT_TRY(record(recorder, attrs, fact, time, SXT_UNSET));
    }
    return NULL;
}

static struct sxt_error *thread_changed(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time)
{
    struct recorder *recorder = context;
    if (fact == SXT_FACT_BIRTH)
        return record_birth(recorder, thread, time);
    struct attr_set *attrs = &recorder->threads.items[thread->slot];
    switch (fact) {
    case SXT_FACT_STATUS:
        if (thread->status == SXT_STATUS_GONE)
            return record_death(recorder, attrs, time);
        return record(recorder, attrs, fact, time, recorder->statuses[thread->status]);
    case SXT_FACT_SYSCALL:
        return record_name(recorder, attrs, fact, time, thread->syscall);
    case SXT_FACT_NAME:
        return record(recorder, attrs, fact, time, sxt_writer_label(recorder->writer, thread->name.s));
    case SXT_FACT_PID:
        return record(recorder, attrs, fact, time, number(thread->pid));
    default:
        return record(recorder, attrs, fact, time,
                      number(fact == SXT_FACT_PPID ? thread->ppid : thread->priority));
    }
}

static struct sxt_error *cpu_changed(void *context, const struct sxt_cpu *cpu, enum sxt_fact fact,
                                     sxt_ns time)
{
    struct recorder *recorder = context;
    SXT_TRY(SXT_RESERVE(&recorder->cpus, (size_t)cpu->id + 1));
    struct attr_set *attrs = &recorder->cpus.items[cpu->id];
    if (SXT_UNLIKELY(!attrs->folder))
        attrs->folder = numbered_folder(recorder, SXT_ATTR_CPUS, cpu->id);
    // If the trace opens with a switch, the thread that leaves would have no instant, and the switch be lost.
    if (fact == SXT_FACT_THREAD && time == recorder->machine->span.begin &&
        sxt_writer_get(recorder->writer, attrs->facts[fact]).kind != SXT_STATE_INT)
        time = sxt_ns_sub(time, 1);
    if (fact == SXT_FACT_THREAD)
        return record(recorder, attrs, fact, time, cpu->thread ? number(cpu->thread->tid) : SXT_UNKNOWN);
    if (fact == SXT_FACT_COVERAGE)
        sxt_disks_coverage_changed(&recorder->disks, cpu->in_gap, time);
    return fact == SXT_FACT_IRQ ? record_name(recorder, attrs, fact, time, cpu->irq) : NULL;
}

static struct sxt_error *observe_disks(void *context, const struct sxt_kernel_event *event)
{
    return sxt_disks_observe(&((struct recorder *)context)->disks, event);
}

static struct sxt_error *count_anomaly(void *context, enum sxt_anomaly anomaly, sxt_ns time)
{
    static const char *const names[SXT_ANOMALY_COUNT] = {"unmatched_syscall_exits", "unmatched_irq_exits",
                                                         "missing_switches"};
    struct recorder *recorder = context;
    sxt_attr attr = child(recorder, child(recorder, SXT_ROOT_ATTR, SXT_ATTR_ANOMALIES), names[anomaly]);
    sxt_writer_set(recorder->writer, attr, time, number((int64_t)recorder->machine->anomalies[anomaly]));
    return NULL;
}

static void recorder_cleanup(struct recorder *recorder)
{
    free(recorder->threads.items);
    free(recorder->cpus.items);
    free(recorder->names.items);
    sxt_disks_deinit(&recorder->disks);
}

struct sxt_error *sxt_record_history(struct sxt_machine *machine, struct sxt_history_writer *writer,
                                     sxt_replay_fn *run, void *context)
{
    static const char *const statuses[SXT_STATUS_GONE] = {NULL, "running", "interrupted", "runnable",
                                                          "blocked"};
    SXT_AUTO(recorder) struct recorder recorder = {.machine = machine, .writer = writer};
    recorder.disks = (struct sxt_disks){.machine = machine, .writer = writer};
    for (size_t i = 0; i < SXT_COUNT(statuses); i++)
        recorder.statuses[i] = sxt_writer_state(writer, sxt_string(statuses[i]));
    struct sxt_observer observer = {.context = &recorder,
                                    .kinds = sxt_disks_kinds(&recorder.disks),
                                    .event = observe_disks,
                                    .thread_changed = thread_changed,
                                    .cpu_changed = cpu_changed,
                                    .anomaly = count_anomaly};
    SXT_TRY(run ? run(context, machine, &observer, 1) : sxt_machine_run(machine, &observer, 1));
    return sxt_writer_finish(writer, machine->span);
}
