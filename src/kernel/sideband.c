// What perf's sideband records add to the events: names, parents, and the switches of `--switch-events`.
//
// A record describes a thread that no event may ever show, so it is only noted until one does.
#include "kernel/replay.h"

enum { PREEMPTION_SHOWS_SINCE = 417 };

static struct sxt_thread *living(struct sxt_replay *replay, int64_t tid)
{
    return (struct sxt_thread *)sxt_machine_thread(&replay->machine, tid);
}

static struct sxt_thread_note *find_note(const struct sxt_replay *replay, int64_t tid)
{
    uint32_t place = sxt_map_get(&replay->note_of_tid, (uint64_t)tid);
    return place == SXT_NONE ? NULL : &replay->notes.items[place];
}

static void drop_note(struct sxt_replay *replay, int64_t tid)
{
    uint32_t place = sxt_map_remove(&replay->note_of_tid, (uint64_t)tid);
    if (place == SXT_NONE || place == --replay->notes.count)
        return;
    struct sxt_thread_note *moved = &replay->notes.items[place];
    *moved = replay->notes.items[replay->notes.count];
    sxt_replay_ok(replay, sxt_map_put(&replay->note_of_tid, (uint64_t)moved->tid, place));
}

static void keep_note(struct sxt_replay *replay, struct sxt_thread_note note)
{
    drop_note(replay, note.tid);
    if (replay->notes.count < SXT_MAX_LIVING_THREADS && sxt_replay_ok(replay, SXT_PUSH(&replay->notes, note)))
        sxt_replay_ok(
            replay, sxt_map_put(&replay->note_of_tid, (uint64_t)note.tid, (uint32_t)replay->notes.count - 1));
}

void sxt_use_thread_note(struct sxt_replay *replay, struct sxt_thread *thread)
{
    const struct sxt_thread_note *note = find_note(replay, thread->tid);
    if (!note)
        return;
    sxt_set_name(replay, thread, (struct sxt_str){note->name, strnlen(note->name, sizeof(note->name))},
                 thread->born);
    sxt_set_number(replay, thread, SXT_FACT_PID, note->pid, thread->born);
    sxt_set_number(replay, thread, SXT_FACT_PPID, note->ppid < 0 ? SXT_UNKNOWN_ID : note->ppid, thread->born);
    drop_note(replay, thread->tid);
}

static void set_text(struct sxt_thread_note *note, struct sxt_str name)
{
    memset(note->name, 0, sizeof(note->name));
    memcpy(note->name, name.data, SXT_MIN(name.length, sizeof(note->name)));
}

// What is known of a thread, whether or not an event has shown it.
static struct sxt_thread_note known_of(struct sxt_replay *replay, int32_t pid, int32_t tid)
{
    const struct sxt_thread_note *noted = find_note(replay, tid);
    const struct sxt_thread *thread = living(replay, tid);
    if (noted)
        return *noted;
    struct sxt_thread_note note = {.tid = tid, .pid = pid, .ppid = -1};
    if (thread && thread->name.kind == SXT_STRING)
        set_text(&note, thread->name.s);
    if (thread && thread->ppid != SXT_UNKNOWN_ID)
        note.ppid = (int32_t)thread->ppid;
    return note;
}

// In /proc, where perf finds the first names, a worker's has its latest job added: "kworker/0:1-events".
static struct sxt_str without_job(struct sxt_str name)
{
    const char *colon = sxt_str_starts(name, "kworker/") ? memchr(name.data, ':', name.length) : NULL;
    if (colon)
        name.length = (size_t)(colon - name.data) + strcspn(colon, "-+");
    return name;
}

static void take_name(struct sxt_replay *replay, const struct sxt_sideband *record)
{
    struct sxt_thread *thread = living(replay, record->head.tid);
    if (thread && !find_note(replay, thread->tid)) {
        sxt_set_name(replay, thread, record->text, replay->now);
        return;
    }
    struct sxt_thread_note note = known_of(replay, record->head.pid, record->head.tid);
    set_text(&note, record->head.time == SXT_NS_MIN ? without_job(record->text) : record->text);
    keep_note(replay, note);
}

// Observers take a change of status to come of the latest event of the scheduler's, if the trace has any.
static bool may_set_status(const struct sxt_replay *replay)
{
    return replay->switch_records && !(replay->machine.layout.event_kinds & SXT_SCHEDULER_KINDS);
}

static void take_fork(struct sxt_replay *replay, const struct sxt_sideband_head *head)
{
    struct sxt_thread_note note = known_of(replay, head->other_pid, head->other_tid);
    note.tid = head->tid;
    note.pid = head->pid;
    if (head->pid != head->other_pid)
        note.ppid = head->other_pid;
    keep_note(replay, note);
    // The event, where there is one, comes just after.
    if (head->time < replay->machine.span.begin || replay->machine.layout.kinds & SXT_KIND(FORK))
        return;
    struct sxt_thread *child = sxt_replay_fork(replay, head->tid, replay->now);
    if (child && may_set_status(replay))
        sxt_set_status(replay, child, SXT_STATUS_RUNNABLE, replay->now);
}

static void take_exit(struct sxt_replay *replay, const struct sxt_sideband_head *head)
{
    struct sxt_thread *thread = living(replay, head->tid);
    drop_note(replay, head->tid);
    if (!thread)
        return;
    thread->exiting = true;
    // perf stops following it here, unless it follows whole CPUs.
    if (!(replay->machine.layout.kinds & SXT_KIND(SWITCH)) || replay->follows_threads)
        sxt_set_status(replay, thread, SXT_STATUS_GONE, replay->now);
}

static int64_t state_after(struct sxt_replay *replay, const struct sxt_sideband_head *head, int64_t tid)
{
    const struct sxt_thread *thread = living(replay, tid);
    if (head->flags & SXT_SIDEBAND_PREEMPTED)
        return 0;
    if (thread && thread->exiting)
        return SXT_TASK_ENDED;
    unsigned version = replay->switch_class.version;
    return version && version < PREEMPTION_SHOWS_SINCE ? SXT_UNKNOWN_ID : SXT_TASK_INTERRUPTIBLE;
}

static void switch_without_cpu(struct sxt_replay *replay, const struct sxt_sideband_head *head)
{
    struct sxt_thread *thread = sxt_replay_thread(replay, head->tid);
    if (!thread || !thread->tid)
        return;
    int64_t state = state_after(replay, head, head->tid);
    enum sxt_status status = SXT_STATUS_RUNNING;
    if (head->kind == SXT_SIDEBAND_SWITCH_OUT) {
        // It has run since the start, unless records were lost.
        const struct sxt_cpu *all = sxt_replay_cpu(replay, 0, false);
        if (all && thread->status == SXT_STATUS_UNKNOWN && thread->since == replay->machine.span.begin &&
            all->since == thread->since)
            sxt_set_status(replay, thread, SXT_STATUS_RUNNING, thread->since);
        thread->preempted = !state;
        status = state == SXT_UNKNOWN_ID ? SXT_STATUS_UNKNOWN
                 : state                 ? SXT_STATUS_BLOCKED
                                         : SXT_STATUS_RUNNABLE;
    }
    sxt_set_status(replay, thread, status, replay->now);
}

static void apply_switch(struct sxt_replay *replay, const struct sxt_event *raw, struct sxt_cpu *cpu,
                         int64_t tid, int64_t state, int64_t next_tid)
{
    int64_t values[SXT_K_FIELD_COUNT];
    for (size_t i = 0; i < SXT_COUNT(values); i++)
        values[i] = SXT_UNKNOWN_ID;
    values[SXT_K_TID] = tid;
    values[SXT_K_STATE] = state;
    values[SXT_K_NEXT_TID] = next_tid;
    struct sxt_kernel_event event = {raw,         &replay->switch_class, replay->now,     cpu,
                                     cpu->thread, .name = SXT_NONE,      .values = values};
    sxt_replay_apply(replay, &event);
}

static bool is_followed(struct sxt_replay *replay, int64_t tid)
{
    return tid > 0 && (living(replay, tid) || find_note(replay, tid));
}

// Of any other thread nothing more will be heard, so it would seem to hold its CPU, or wait for one, for
// ever. So would a followed one, if nothing shows when it comes back.
void sxt_apply_if_followed(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    enum sxt_kernel_kind kind = event->cls->kind;
    int64_t tid = sxt_integer_of(event, SXT_K_TID), next_tid = sxt_integer_of(event, SXT_K_NEXT_TID);
    if (kind == SXT_KERNEL_SWITCH)
        apply_switch(replay, event->event, event->cpu, tid,
                     replay->switch_records ? sxt_integer_of(event, SXT_K_STATE) : SXT_UNKNOWN_ID,
                     is_followed(replay, next_tid) ? next_tid : -1);
    else if (is_followed(replay, tid) && (kind > SXT_KERNEL_FIRST_WAKEUP || replay->switch_records))
        sxt_replay_apply(replay, event);
}

// The kernel writes a record for the thread that leaves and another for the one that comes. Each names both
// if whole CPUs are followed. A thread that has been reaped has the id -1.
static void take_switch(struct sxt_replay *replay, const struct sxt_sideband_head *head)
{
    if (head->cpu < 0) {
        if (may_set_status(replay))
            switch_without_cpu(replay, head);
        return;
    }
    struct sxt_cpu *cpu = sxt_replay_cpu(replay, head->cpu, false);
    bool leaves = head->kind == SXT_SIDEBAND_SWITCH_OUT, wide = head->flags & SXT_SIDEBAND_CPU_WIDE;
    if (!cpu || (leaves && replay->machine.layout.event_kinds & SXT_KIND(SWITCH)) ||
        (!leaves && cpu->thread && cpu->thread->tid == head->tid))
        return;
    int64_t other = wide ? head->other_tid : -1, tid = leaves ? head->tid : other;
    if (tid == -1 && leaves && cpu->thread)
        tid = cpu->thread->tid;
    apply_switch(replay, NULL, cpu, tid, leaves ? state_after(replay, head, tid) : SXT_UNKNOWN_ID,
                 leaves ? other : head->tid);
    if (cpu->thread && (wide || !leaves))
        sxt_set_number(replay, cpu->thread, SXT_FACT_PID, leaves ? head->other_pid : head->pid, replay->now);
}

struct sxt_error *sxt_sideband_start(struct sxt_replay *replay, struct sxt_sideband_reader *reader)
{
    const struct sxt_trace *trace = replay->machine.host->kernel;
    enum sxt_switch_records records = sxt_switch_records_of(trace->cls);
    // The events of a thread's own switches tell when it leaves, but seldom when it comes back.
    if (records == SXT_SWITCHES_OF_CPUS && replay->machine.layout.event_kinds & SXT_KIND(SWITCH))
        records = SXT_NO_SWITCH_RECORDS;
    replay->switch_records = records;
    replay->follows_threads =
        records == SXT_SWITCHES_OF_THREADS || sxt_env_string(trace->cls, SXT_SIDEBAND_FOLLOWED);
    replay->switch_class = (struct sxt_kernel_class){.kind = SXT_KERNEL_SWITCH,
                                                     .profile = sxt_profile_of(trace->cls),
                                                     .version = sxt_linux_version(trace->cls)};
    return sxt_sideband_reader_init(reader, trace,
                                    SXT_SIDEBAND(NAME) | SXT_SIDEBAND(FORK) | SXT_SIDEBAND(EXIT) |
                                        (records ? SXT_SIDEBAND(SWITCH_IN) | SXT_SIDEBAND(SWITCH_OUT) : 0));
}

void sxt_sideband_apply(struct sxt_replay *replay, const struct sxt_sideband *record)
{
    const struct sxt_sideband_head *head = &record->head;
    if (head->kind == SXT_SIDEBAND_SWITCH_IN || head->kind == SXT_SIDEBAND_SWITCH_OUT)
        take_switch(replay, head);
    else if (head->tid <= 0)
        return;
    else if (head->kind == SXT_SIDEBAND_NAME)
        take_name(replay, record);
    else if (head->kind == SXT_SIDEBAND_FORK)
        take_fork(replay, head);
    else
        take_exit(replay, head);
}
