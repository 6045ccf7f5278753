// replay.h: the inside of a machine. machine.c runs the replay, and hands each event to scheduler.c,
// syscalls.c or interrupts.c; they change the state only through facts.c, which tells the observers. The
// first error sticks.
#pragma once

#include "base/string_table.h"
#include "kernel/machine.h"

// A softirq, and perhaps the timer inside it, whose thread is off the CPU.
struct sxt_parked {
    struct sxt_frame frames[2];
    uint32_t count, next_free;
    sxt_ns since;
};

struct sxt_replay {
    struct sxt_machine machine;
    const struct sxt_observer *observers;
    size_t observer_count;
    struct sxt_error *error;
    sxt_ns now;

    struct sxt_thread idle;
    struct sxt_map slot_of_tid;
    struct sxt_map dead_words;     // From a tid / 64 to a word of `dead_bits`.
    SXT_ARRAY(uint64_t) dead_bits; // Set for each tid that a thread has died with.
    SXT_ARRAY(struct sxt_thread *) slots;
    SXT_ARRAY(uint32_t) free_slots;
    SXT_ARRAY(struct sxt_thread *) known; // Those `listed`: blindness has something to take from them.
    uint64_t serials;
    struct sxt_pager pager;
    struct sxt_string_table thread_names; // Apart from the other names, since there may be millions.
    SXT_ARRAY(struct sxt_parked) parked;  // A thread's `parked` is 1 + an index, as is this list's head.
    uint32_t free_parked;
    struct sxt_frame untraced_irq, untraced_softirq;
    uint32_t exec_calls[2];
    struct sxt_thread *last_in_exec; // The latest to have entered one of those, or NULL.
    uint32_t *class_names;         // By place in the layout: 1 + the number of its name, once that is known.
    struct sxt_map numbered_calls; // From a class's place and a system call's number to its name.
    struct sxt_arena arena;
};

static inline struct sxt_replay *sxt_replay_of(const struct sxt_machine *machine)
{
    return (struct sxt_replay *)machine; // It is the first member.
}

// Keeps the first error. True if there was none.
bool sxt_replay_ok(struct sxt_replay *replay, struct sxt_error *err);

uint32_t sxt_replay_name(struct sxt_replay *replay, struct sxt_str text);
SXT_PRINTF(2, 3) uint32_t sxt_replay_format(struct sxt_replay *replay, const char *format, ...);
uint32_t sxt_replay_class_name(struct sxt_replay *replay, const struct sxt_kernel_event *event);
void sxt_replay_anomaly(struct sxt_replay *replay, enum sxt_anomaly anomaly, sxt_ns time);

// These give NULL for what is no id, and after an error. A thread is made if it is new; one that is forked
// always is.
struct sxt_thread *sxt_replay_thread(struct sxt_replay *replay, int64_t tid);
bool sxt_has_died(const struct sxt_replay *replay, int64_t tid);
struct sxt_thread *sxt_replay_fork(struct sxt_replay *replay, int64_t tid, sxt_ns time);
struct sxt_cpu *sxt_replay_cpu(struct sxt_replay *replay, int32_t id, bool blind);

// These do nothing for the idle thread, or when the value is the same.
void sxt_set_status(struct sxt_replay *replay, struct sxt_thread *thread, enum sxt_status status,
                    sxt_ns time);
void sxt_set_syscall(struct sxt_replay *replay, struct sxt_thread *thread, uint32_t syscall, sxt_ns time);
void sxt_set_name(struct sxt_replay *replay, struct sxt_thread *thread, struct sxt_str name, sxt_ns time);
// For a pid, ppid or priority. SXT_UNKNOWN_ID changes nothing.
void sxt_set_number(struct sxt_replay *replay, struct sxt_thread *thread, enum sxt_fact fact, int64_t value,
                    sxt_ns time);
// The thread becomes `tid`. With `swap`, the living thread of that id gets its old one; else that one is
// gone.
void sxt_set_tid(struct sxt_replay *replay, struct sxt_thread *thread, int64_t tid, bool swap, sxt_ns time);
// Gives the CPU to `thread`, which may be NULL. The status of the one that had it is the caller's business.
void sxt_set_current(struct sxt_replay *replay, struct sxt_cpu *cpu, struct sxt_thread *thread, sxt_ns time);
// Call it after changing the CPU's frames.
void sxt_settle_irq(struct sxt_replay *replay, struct sxt_cpu *cpu, sxt_ns time);
// `tid` is who runs, when the CPU comes into sight.
void sxt_set_coverage(struct sxt_replay *replay, struct sxt_cpu *cpu, bool blind, int64_t tid, sxt_ns time);

// An exec by a thread that is not its process's first gives it that one's tid, well before any event says so.
// Given that `thread` seems to go by `tid`, this renumbers it if an exec explains that.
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
void sxt_forget_parked(struct sxt_replay *replay, struct sxt_thread *thread);

// After a switch; after perf's thread is queued or moved; and before a switch on a CPU that has a `stopper`.
void sxt_follow_hotplug(struct sxt_replay *replay, const struct sxt_kernel_event *event, bool parks);
void sxt_follow_to_cpu(struct sxt_replay *replay, const struct sxt_kernel_event *event);
void sxt_resume_cpu(struct sxt_replay *replay, struct sxt_cpu *cpu, int64_t leaving);

// Each kind of event is first prepared, which fills it in for the observers, and then applied.
void sxt_scheduler_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event);
void sxt_scheduler_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event);
void sxt_syscall_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event);
void sxt_syscall_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event);
void sxt_interrupt_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event);
void sxt_interrupt_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event);
