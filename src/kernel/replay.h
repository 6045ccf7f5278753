// replay.h: the private state of a machine (machine.h), and the functions that its files share.
//
// replay.c reads the events, and passes each to scheduler.c, syscalls.c or interrupts.c. Those change threads
// and CPUs only through the sxt_set_* functions of state_changes.c, which call the observers. Nothing here
// returns an error: the first one is kept in `error`, and ends the replay.
#pragma once

#include "base/string_table.h"
#include "kernel/machine.h"
#include "trace/sideband.h"

#define SXT_KINDS_BETWEEN(first, last) ((SXT_KIND(last) << 1) - SXT_KIND(first))
#define SXT_SCHEDULER_KINDS (SXT_KINDS_BETWEEN(SWITCH, MIGRATE) | SXT_KIND(DUMP_THREAD))

// Under PREEMPT_RT, a softirq whose thread is off the CPU, and the timer that it was running, if any.
struct sxt_preempted_softirq {
    struct sxt_frame frames[2];
    uint32_t count, next_free;
    sxt_ns since;
};

// What sideband records have said of a thread that the model has yet to meet.
struct sxt_thread_note {
    int32_t tid, pid, ppid; // The last may be -1.
    char name[16];
};

struct sxt_replay {
    struct sxt_machine machine;
    const struct sxt_observer *observers;
    size_t observer_count;
    uint64_t observed; // The kinds that any of them wants.
    struct sxt_error *error;
    sxt_ns now;

    struct sxt_thread idle;
    struct sxt_map slot_of_tid;
    struct sxt_map dead_words;     // From a tid / 64 to a word of `dead_bits`.
    SXT_ARRAY(uint64_t) dead_bits; // Set for each tid that a thread has died with.
    SXT_ARRAY(struct sxt_thread *) slots;
    SXT_ARRAY(uint32_t) free_slots;
    SXT_ARRAY(struct sxt_thread *) known; // Those with a known status or system call, which a gap resets.
    uint64_t serials;
    struct sxt_pager pager;
    struct sxt_string_table thread_names; // Apart from the other names, since there may be millions.
    SXT_ARRAY(struct sxt_preempted_softirq) softirqs; // Indexed by a thread's `softirq`, less 1.
    uint32_t free_softirq;                            // The first free one, numbered likewise.
    struct sxt_frame untraced_irq, untraced_softirq;
    uint32_t exec_calls[2];          // The names of execve and execveat.
    struct sxt_thread *last_in_exec; // The latest thread to have entered one of them, or NULL.
    uint32_t *class_names;         // By place in the layout: 1 + the number of its name, once that is known.
    struct sxt_map numbered_calls; // From a class's place and a system call's number to its name.
    SXT_ARRAY(struct sxt_thread_note) notes;
    struct sxt_map note_of_tid;
    enum sxt_switch_records switch_records; // Those that are used.
    bool follows_threads;                   // The trace has the events of only some.
    struct sxt_kernel_class switch_class;
    struct sxt_arena arena;
};

static inline struct sxt_replay *sxt_replay_of(const struct sxt_machine *machine)
{
    return (struct sxt_replay *)machine; // It is the first member.
}

// Takes `err`, and keeps it if it is the first. True if it is NULL.
bool sxt_replay_ok(struct sxt_replay *replay, struct sxt_error *err);

uint32_t sxt_replay_name(struct sxt_replay *replay, struct sxt_str text);
SXT_PRINTF(2, 3) uint32_t sxt_replay_format(struct sxt_replay *replay, const char *format, ...);
uint32_t sxt_replay_class_name(struct sxt_replay *replay, const struct sxt_kernel_event *event);
void sxt_replay_anomaly(struct sxt_replay *replay, enum sxt_anomaly anomaly, sxt_ns time);

// These find a thread or CPU, or else create it; a fork always creates. They give NULL for an invalid id, or
// on an error.
struct sxt_thread *sxt_replay_thread(struct sxt_replay *replay, int64_t tid);
struct sxt_thread *sxt_replay_fork(struct sxt_replay *replay, int64_t tid, sxt_ns time);
struct sxt_cpu *sxt_replay_cpu(struct sxt_replay *replay, int32_t id, bool in_gap);
bool sxt_has_died(const struct sxt_replay *replay, int64_t tid);

// These do nothing for the idle thread, or when the value is the same.
void sxt_set_status(struct sxt_replay *replay, struct sxt_thread *thread, enum sxt_status status,
                    sxt_ns time);
void sxt_set_syscall(struct sxt_replay *replay, struct sxt_thread *thread, uint32_t syscall, sxt_ns time);
void sxt_set_name(struct sxt_replay *replay, struct sxt_thread *thread, struct sxt_str name, sxt_ns time);
// For a pid, ppid or priority. SXT_UNKNOWN_ID changes nothing.
void sxt_set_number(struct sxt_replay *replay, struct sxt_thread *thread, enum sxt_fact fact, int64_t value,
                    sxt_ns time);
// Renumbers the thread. If another has that tid, it gets this one's old tid with `swap`, and ends without.
void sxt_set_tid(struct sxt_replay *replay, struct sxt_thread *thread, int64_t tid, bool swap, sxt_ns time);
// Puts `thread`, which may be NULL, on the CPU. The caller sets the status of the thread that leaves.
void sxt_set_current(struct sxt_replay *replay, struct sxt_cpu *cpu, struct sxt_thread *thread, sxt_ns time);
// Updates the CPU's `irq` and its thread's status. Call it after changing the CPU's frames.
void sxt_update_irq(struct sxt_replay *replay, struct sxt_cpu *cpu, sxt_ns time);
// Starts or ends a gap in the CPU's events. At its end, `tid` is the running thread.
void sxt_set_coverage(struct sxt_replay *replay, struct sxt_cpu *cpu, bool in_gap, int64_t tid, sxt_ns time);

// A thread that calls exec takes the tid of its process's leader, well before sched_process_exec. For an
// event that calls `thread` by another `tid`: renumbers it if an exec explains that, and says whether it has
// `tid`.
bool sxt_follow_exec(struct sxt_replay *replay, struct sxt_thread *thread, int64_t tid, sxt_ns time);
void sxt_exec_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event);
void sxt_exec_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event);

static inline bool sxt_is_exec(const struct sxt_replay *replay, uint32_t syscall)
{
    return syscall == replay->exec_calls[0] || syscall == replay->exec_calls[1];
}

// What a switch does to the CPU's frames. `preempted` is the thread that leaves if it may be in a softirq.
void sxt_switch_frames(struct sxt_replay *replay, const struct sxt_kernel_event *event,
                       struct sxt_thread *preempted);
void sxt_drop_frames(struct sxt_replay *replay, struct sxt_cpu *cpu, uint32_t depth, sxt_ns time);
void sxt_forget_softirq(struct sxt_replay *replay, struct sxt_thread *thread);

// Call it after a switch, which may take the CPU offline.
void sxt_follow_hotplug(struct sxt_replay *replay, const struct sxt_kernel_event *event, bool parks);
// Call it after a thread is queued or migrated, perhaps to a CPU that is not recorded.
void sxt_follow_to_cpu(struct sxt_replay *replay, const struct sxt_kernel_event *event);
// Call it before a switch on a CPU that was taken to be offline.
void sxt_resume_cpu(struct sxt_replay *replay, struct sxt_cpu *cpu, int64_t leaving);

// Opens the records that the model uses, if the host has any.
SXT_MUST_USE struct sxt_error *sxt_sideband_start(struct sxt_replay *replay,
                                                  struct sxt_sideband_reader *reader);
void sxt_sideband_apply(struct sxt_replay *replay, const struct sxt_sideband *record);
// In place of sxt_replay_apply, for the scheduler's events in a trace that follows only some threads.
void sxt_apply_if_followed(struct sxt_replay *replay, struct sxt_kernel_event *event);
// Call it for a new thread.
void sxt_use_thread_note(struct sxt_replay *replay, struct sxt_thread *thread);

// Takes an event through the following, and to the observers.
void sxt_replay_apply(struct sxt_replay *replay, struct sxt_kernel_event *event);

// `prepare` fills in the event for the observers, who see it next; `apply` then changes the state.
void sxt_scheduler_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event);
void sxt_scheduler_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event);
void sxt_syscall_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event);
void sxt_syscall_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event);
void sxt_interrupt_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event);
void sxt_interrupt_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event);
