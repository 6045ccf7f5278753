#include "kernel/replay.h"

#include "kernel/coverage.h"
#include "trace/cursor.h"

#define SYSCALL_KINDS SXT_KINDS_BETWEEN(SYSCALL_ENTRY, SYSCALL_EXIT)
#define INTERRUPT_KINDS SXT_KINDS_BETWEEN(IRQ_ENTRY, TIMER_EXIT)

struct sxt_error *sxt_machine_create(const struct sxt_set *set, const struct sxt_host *host,
                                     struct sxt_machine **ret)
{
    struct sxt_replay *replay = SXT_TRY_ALLOC(calloc(1, sizeof(*replay)));
    SXT_AUTO(sxt_machine) struct sxt_machine *machine = &replay->machine;
    machine->set = set;
    machine->host = host;
    replay->thread_names = SXT_STRING_TABLE(&replay->pager);
    replay->idle = (struct sxt_thread){
        .name = sxt_string("idle"),
        .ppid = SXT_UNKNOWN_ID,
        .priority = SXT_UNKNOWN_ID,
        .syscall = SXT_NONE,
        .cpu = SXT_NO_CPU,
        .syscall_start = SXT_NO_TIME,
    };
    replay->untraced_irq = (struct sxt_frame){SXT_KERNEL_IRQ_ENTRY, sxt_replay_name(replay, sxt_str("irq")),
                                              SXT_UNKNOWN_ID, .start = SXT_NO_TIME};
    replay->untraced_softirq =
        (struct sxt_frame){SXT_KERNEL_SOFTIRQ_ENTRY, sxt_replay_name(replay, sxt_str("softirq")),
                           SXT_UNKNOWN_ID, .start = SXT_NO_TIME};
    replay->exec_calls[0] = sxt_replay_name(replay, sxt_str("execve"));
    replay->exec_calls[1] = sxt_replay_name(replay, sxt_str("execveat"));
    SXT_TRY(SXT_PUSH(&replay->slots, &replay->idle));
    SXT_TRY(sxt_kernel_layout_init(&machine->layout, set, host, UINT64_MAX));
    replay->class_names =
        SXT_TRY_ALLOC(calloc((size_t)machine->layout.count + 1, sizeof(*replay->class_names)));
    *ret = SXT_TAKE(machine);
    return NULL;
}

void sxt_machine_destroy(struct sxt_machine *machine)
{
    if (!machine)
        return;
    struct sxt_replay *replay = sxt_replay_of(machine);
    sxt_kernel_layout_deinit(&machine->layout);
    sxt_interner_deinit(&machine->strings);
    free(machine->cpus.items);
    sxt_error_destroy(replay->error);
    sxt_map_deinit(&replay->slot_of_tid);
    sxt_map_deinit(&replay->numbered_calls);
    sxt_map_deinit(&replay->dead_words);
    free(replay->dead_bits.items);
    free(replay->slots.items);
    free(replay->free_slots.items);
    free(replay->known.items);
    sxt_string_table_deinit(&replay->thread_names);
    sxt_pager_deinit(&replay->pager);
    free(replay->softirqs.items);
    free(replay->class_names);
    free(replay->notes.items);
    sxt_map_deinit(&replay->note_of_tid);
    sxt_arena_deinit(&replay->arena);
    free(replay);
}

const struct sxt_thread *sxt_machine_thread(const struct sxt_machine *machine, int64_t tid)
{
    const struct sxt_replay *replay = sxt_replay_of(machine);
    uint32_t slot = sxt_map_get(&replay->slot_of_tid, (uint64_t)tid);
    return slot == SXT_NONE ? NULL : replay->slots.items[slot];
}

// Where the tracer recorded who was running, that fills in for switches that were not traced or have not come
// yet.
static void use_context(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    int64_t tid = sxt_integer_of(event, SXT_K_CONTEXT_TID);
    if (event->current && event->current->tid != tid)
        sxt_follow_exec(replay, event->current, tid, event->time);
    if (!event->current && !sxt_has_died(replay, tid))
        event->current = sxt_replay_thread(replay, tid);
    else if (!event->current)
        event->current = (struct sxt_thread *)sxt_machine_thread(&replay->machine, tid);
    if (event->current && event->current->tid == tid && event->current->pid == SXT_UNKNOWN_ID)
        sxt_set_number(replay, event->current, SXT_FACT_PID, sxt_integer_of(event, SXT_K_CONTEXT_PID),
                       event->time);
    if (!event->cls->fields[SXT_K_CONTEXT_COMM] || !event->current || event->current->tid != tid)
        return;
    struct sxt_str name = sxt_kernel_text(event->cls, event->event, SXT_K_CONTEXT_COMM);
    if (event->current->name.kind == SXT_NULL && !sxt_str_equal(name, sxt_str("<...>")))
        sxt_set_name(replay, event->current, name, event->time);
}

SXT_ALWAYS_INLINE void apply(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    uint64_t kind = UINT64_C(1) << event->cls->kind;
    if (kind & SYSCALL_KINDS)
        sxt_syscall_prepare(replay, event);
    else if (kind & SXT_SCHEDULER_KINDS)
        sxt_scheduler_prepare(replay, event);
    else if (kind & INTERRUPT_KINDS)
        sxt_interrupt_prepare(replay, event);

    for (size_t i = 0; (kind & replay->observed) && i < replay->observer_count && !replay->error; i++) {
        if (kind & replay->observers[i].kinds)
            replay->error = replay->observers[i].event(replay->observers[i].context, event);
    }

    if (kind & SYSCALL_KINDS)
        sxt_syscall_apply(replay, event);
    else if (kind & SXT_SCHEDULER_KINDS)
        sxt_scheduler_apply(replay, event);
    else if (kind & INTERRUPT_KINDS)
        sxt_interrupt_apply(replay, event);
}

void sxt_replay_apply(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    apply(replay, event);
}

static void replay_event(struct sxt_replay *replay, const struct sxt_event *raw)
{
    struct sxt_machine *machine = &replay->machine;
    size_t id = (size_t)sxt_cpu_or_first(sxt_event_cpu(raw));
    struct sxt_cpu *cpu = id < machine->cpus.count ? machine->cpus.items[id] : NULL;
    if (SXT_UNLIKELY(!cpu) && !(cpu = sxt_replay_cpu(replay, (int32_t)id, false)))
        return;
    const struct sxt_kernel_class *cls =
        machine->layout.classes[sxt_kernel_place(&machine->layout, raw->cls)];
    struct sxt_kernel_event event = {raw, cls, replay->now, cpu, cpu->thread, .name = SXT_NONE};
    if (SXT_UNLIKELY(cls->fields[SXT_K_CONTEXT_TID]))
        use_context(replay, &event);
    if (SXT_UNLIKELY(replay->follows_threads) && UINT64_C(1) << cls->kind & SXT_SCHEDULER_KINDS)
        sxt_apply_if_followed(replay, &event);
    else
        apply(replay, &event);
}

struct replay_input {
    struct sxt_coverage coverage;
    size_t next_change;
    struct sxt_kernel_choice choice;
    struct sxt_cursor *cursor;
    struct sxt_sideband_reader sideband;
};

static void replay_input_cleanup(struct replay_input *input)
{
    sxt_cursor_destroy(input->cursor);
    sxt_sideband_reader_deinit(&input->sideband);
    sxt_coverage_deinit(&input->coverage);
    sxt_kernel_choice_deinit(&input->choice);
}

// Applies the starts and ends of gaps up to `time`, and gives the time of the next.
static sxt_ns follow_coverage(struct sxt_replay *replay, struct replay_input *input, sxt_ns time)
{
    for (; input->next_change < input->coverage.changes.count; input->next_change++) {
        const struct sxt_coverage_change *change = &input->coverage.changes.items[input->next_change];
        if (change->time > time)
            return change->time;
        struct sxt_cpu *cpu = sxt_replay_cpu(replay, change->cpu, true);
        replay->now = SXT_MAX(replay->now, change->time);
        if (cpu)
            sxt_set_coverage(replay, cpu, change->in_gap, change->tid, replay->now);
    }
    return SXT_NS_MAX;
}

// The same, with the sideband records among them.
static sxt_ns catch_up(struct sxt_replay *replay, struct replay_input *input, sxt_ns time)
{
    struct sxt_sideband_reader *reader = &input->sideband;
    while (reader->due <= time && reader->due != SXT_NS_MAX && !replay->error) {
        replay->now = SXT_MAX(replay->now, reader->due);
        // What was so before the recording comes first, to describe the threads that are running at its
        // start.
        if (reader->due != SXT_NS_MIN)
            follow_coverage(replay, input, replay->now);
        sxt_sideband_apply(replay, &reader->record);
        sxt_replay_ok(replay, sxt_sideband_next(reader));
    }
    sxt_ns next = follow_coverage(replay, input, time);
    return SXT_MIN(next, reader->due);
}

static struct sxt_error *start(struct sxt_replay *replay, struct replay_input *input, uint64_t kinds)
{
    struct sxt_machine *machine = &replay->machine;
    const struct sxt_set *set = machine->set;
    SXT_TRY(sxt_coverage_init(&input->coverage, set, machine->host, &machine->layout));
    machine->span = input->coverage.span;
    replay->now = machine->span.begin;
    for (size_t i = 0; i < input->coverage.changes.count; i++)
        sxt_replay_cpu(replay, input->coverage.changes.items[i].cpu, true);
    SXT_TRY(sxt_sideband_start(replay, &input->sideband));
    SXT_TRY(sxt_kernel_choice_init(&input->choice, set, &machine->layout, kinds));
    struct sxt_selection selection = {SXT_ALL_TIME, input->choice.classes, input->coverage.streams,
                                      .own_clock = true};
    return sxt_cursor_create(set, &selection, &input->cursor);
}

struct sxt_error *sxt_machine_run(struct sxt_machine *machine, const struct sxt_observer *observers,
                                  size_t count)
{
    struct sxt_replay *replay = sxt_replay_of(machine);
    replay->observers = observers;
    replay->observer_count = count;
    for (size_t i = 0; i < count; i++)
        replay->observed |= observers[i].kinds;
    SXT_AUTO(replay_input) struct replay_input input = {0};
    SXT_TRY(start(replay, &input, replay->observed | SXT_SCHEDULER_KINDS | SYSCALL_KINDS | INTERRUPT_KINDS));

    sxt_ns next_change = SXT_NS_MIN;
    for (struct sxt_batch batch = {.count = 1}; batch.count && !replay->error;) {
        SXT_TRY(sxt_cursor_read(input.cursor, &batch));
        for (size_t i = 0; i < batch.count; i++) {
            sxt_ns time = batch.events[i]->time;
            if (SXT_UNLIKELY(time >= next_change))
                next_change = catch_up(replay, &input, time);
            replay->now = SXT_MAX(replay->now, time); // The model's time never steps back.
            replay_event(replay, batch.events[i]);
        }
    }
    catch_up(replay, &input, machine->span.end);
    return SXT_TAKE(replay->error);
}
