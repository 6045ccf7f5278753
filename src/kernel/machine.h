// machine.h: the Linux model. It replays one host's kernel events in order, keeps what each CPU and thread is
// doing, and tells observers. The history is one observer; analyses that need every event with its context
// are others. replay.c implements it.
//
// Times are on the host's own clock (see sxt_host_time). The model never guesses: while a CPU is in a gap,
// where events are missing, its thread is unknown, as is the status of every thread that no other CPU is
// running.
#pragma once

#include "base/intern.h"
#include "kernel/layout.h"

enum sxt_status {
    SXT_STATUS_UNKNOWN,
    SXT_STATUS_RUNNING, // In user space or in a system call.
    SXT_STATUS_INTERRUPTED,
    SXT_STATUS_RUNNABLE,
    SXT_STATUS_BLOCKED,
    SXT_STATUS_GONE,
};

// Names are numbers in the machine's `strings`, or SXT_NONE, or this.
#define SXT_UNKNOWN_NAME (SXT_NONE - 1)

// An interrupt or timer that a CPU is inside.
struct sxt_frame {
    enum sxt_kernel_kind kind; // That of its entry.
    uint32_t name;             // Such as "irq 25 eth0", "softirq NET_RX" or "local_timer".
    int64_t number;
    sxt_ns start; // SXT_NO_TIME if its entry was not seen.
    sxt_ns away;  // How long a softirq has been off the CPU, along with its thread.
    bool outlived_switch;
};

// The kernel's threads that do the work of interrupts.
enum sxt_irq_role {
    SXT_IRQ_ROLE_NONE,
    SXT_IRQ_ROLE_HANDLER, // irq/N-NAME
    SXT_IRQ_ROLE_POLLER,  // napi/NAME
    SXT_IRQ_ROLE_SOFTIRQ, // ksoftirqd/N, and PREEMPT_RT's threads for timers.
};

// It stays where it is until its status is SXT_STATUS_GONE. A reused tid is a new thread.
struct sxt_thread {
    int64_t tid, pid, ppid, priority; // Or SXT_UNKNOWN_ID. The idle thread, tid 0, has no status.
    struct sxt_value name;            // Null until it is known. Its text lasts as long as the machine.
    uint32_t syscall;
    uint32_t slot;    // Small and dense, for observers' own arrays. A later thread may get it again.
    uint32_t softirq; // The softirq that it left the CPU in (see sxt_replay), or 0.
    uint64_t serial;  // From 1; no other thread has it.
    enum sxt_status status;
    enum sxt_irq_role irq_role;
    int32_t cpu;          // The one that it holds, or SXT_NO_CPU.
    sxt_ns born;          // Its fork, or else the earliest that it may have existed.
    sxt_ns since;         // When it got its status.
    sxt_ns syscall_start; // SXT_NO_TIME unless it is in one whose entry was seen, with no gap since.
    sxt_ns left_prctl;    // When it last returned from prctl; 0 if its name has changed since.
    bool waking_seen;     // A wake-up has started and not yet queued it, on a CPU or off.
    bool preempted, uninterruptible, stopped; // How it last left a CPU.
    // An exec is changing its tid: observers see it go and be born, but it keeps its slot and its call.
    bool renumbering;
    bool exiting;
    bool being_woken; // A wake-up has started while it is still on a CPU.
    bool listed;      // Among the replay's `known`.
};

enum { SXT_MAX_CPUS = 1 << 14, SXT_MAX_FRAMES = 8, SXT_MAX_LIVING_THREADS = 500000 };

// The hint for a trace that passes a limit on threads.
#define SXT_SHORTER_TRACE "cut out a part with: sextant convert --begin TIME --end TIME -o PART TRACE"

struct sxt_cpu {
    int32_t id;
    bool in_gap;
    bool going_down;           // Its cpuhp thread has parked.
    int64_t stopper;           // The thread that is taken to have shut it down, or 0.
    bool fresh;                // No event has yet shown whether its gap ended inside an interrupt.
    struct sxt_thread *thread; // NULL when that is not known.
    sxt_ns since;              // When `thread` was last set.
    uint32_t irq;              // The name of the innermost interrupt, timers aside.
    sxt_ns irq_since;
    uint32_t depth;
    struct sxt_frame frames[SXT_MAX_FRAMES];
    bool calls_handler; // The interrupt `left` has just returned IRQ_WAKE_THREAD.
    struct sxt_frame left;
};

// An event, and the state just before it.
struct sxt_kernel_event {
    const struct sxt_event *event; // NULL for a switch that a sideband record tells of. That has `values`.
    const struct sxt_kernel_class *cls;
    sxt_ns time;
    struct sxt_cpu *cpu;
    struct sxt_thread
        *current; // The thread that it happened in or on top of, or NULL. In a switch, the one that leaves.
    struct sxt_thread *target; // The one switched to, woken, forked or dumped, or NULL.
    const struct sxt_frame
        *closes;           // For the exit of an interrupt or timer: its entry, or NULL if that was not seen.
    uint32_t name;         // For the entry of a system call, interrupt or timer, or the exit of a call.
    const int64_t *values; // By field; or NULL.
};

// SXT_UNKNOWN_ID when the event lacks the field.
static inline int64_t sxt_integer_of(const struct sxt_kernel_event *event, enum sxt_kernel_field field)
{
    if (SXT_UNLIKELY(!event->cls->fields[field]) && event->values)
        return event->values[field];
    return sxt_kernel_integer(event->cls, event->event, field);
}

// Whether this exit of a system call belongs to the entry at `entered`, with nothing lost since.
static inline bool sxt_ends_syscall(const struct sxt_kernel_event *event, sxt_ns entered)
{
    return event->current && event->current->syscall_start == entered;
}

enum sxt_fact {
    SXT_FACT_BIRTH, // The thread is new to the model, and all else about it is unknown.
    SXT_FACT_STATUS,
    SXT_FACT_SYSCALL,
    SXT_FACT_NAME,
    SXT_FACT_PID,
    SXT_FACT_PPID,
    SXT_FACT_PRIORITY,
    SXT_FACT_THREAD, // Of a CPU.
    SXT_FACT_IRQ,
    SXT_FACT_COVERAGE, // The CPU's `in_gap` changed.
};

enum sxt_anomaly {
    SXT_UNMATCHED_SYSCALL_EXIT,
    SXT_UNMATCHED_IRQ_EXIT,
    SXT_MISSING_SWITCH,
    SXT_ANOMALY_COUNT
};

struct sxt_machine {
    const struct sxt_set *set;
    const struct sxt_host *host;
    struct sxt_kernel_layout layout;
    struct sxt_span span; // From the first event to the last.
    struct sxt_interner strings;
    SXT_ARRAY(struct sxt_cpu *) cpus; // By id; NULL for those that were not traced.
    unsigned cpus_in_gap;
    uint64_t anomalies[SXT_ANOMALY_COUNT];
};

// Every callback is optional. An error from one ends the replay.
struct sxt_observer {
    void *context;
    uint64_t kinds; // Those that `event` is called for, before the model changes.
    struct sxt_error *(*event)(void *context, const struct sxt_kernel_event *event);
    // Called after the change. What is learnt late is dated back, so `time` rises only within one fact of one
    // thing.
    struct sxt_error *(*thread_changed)(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time);
    struct sxt_error *(*cpu_changed)(void *context, const struct sxt_cpu *cpu, enum sxt_fact fact,
                                     sxt_ns time);
    struct sxt_error *(*anomaly)(void *context, enum sxt_anomaly anomaly, sxt_ns time);
};

// The host must have a kernel trace. The set is borrowed. One thread at a time, but hosts are independent.
SXT_MUST_USE struct sxt_error *sxt_machine_create(const struct sxt_set *set, const struct sxt_host *host,
                                                  struct sxt_machine **ret);
void sxt_machine_destroy(struct sxt_machine *machine);
SXT_DEFINE_AUTO(sxt_machine)

// Replays all of the host's kernel events, once per machine.
SXT_MUST_USE struct sxt_error *sxt_machine_run(struct sxt_machine *machine,
                                               const struct sxt_observer *observers, size_t count);

// Stands in for that, to add an observer of its own.
typedef struct sxt_error *sxt_replay_fn(void *context, struct sxt_machine *machine,
                                        const struct sxt_observer *observers, size_t count);
enum { SXT_MAX_REPLAY_OBSERVERS = 3 };

// Something else that is built from a host's replay, and can share one.
struct sxt_replay_partner {
    // Opens its file for the host. If that has to be built, `run` does the replay.
    struct sxt_error *(*open)(void *context, const struct sxt_host *host, sxt_replay_fn *run,
                              void *run_context);
    void *context;
};

// Something that keeps no file, and listens in on a replay if one has to be made.
struct sxt_replay_guest {
    // Comes before each replay, from any thread. Gives the context for `event`.
    void *(*join)(struct sxt_replay_guest *guest, const struct sxt_machine *machine);
    struct sxt_error *(*event)(void *context, const struct sxt_kernel_event *event);
};

// The living thread with this id, or NULL.
const struct sxt_thread *sxt_machine_thread(const struct sxt_machine *machine, int64_t tid);

// The innermost interrupt or timer that is at work in this event, or NULL if it is the current thread's own.
// Beyond the CPU's frames, that may be one which has just returned, or one which only perf's flags tell of.
const struct sxt_frame *sxt_interrupt_behind(const struct sxt_machine *machine,
                                             const struct sxt_kernel_event *event);

// A name as a value, borrowed from the machine; null when it is none or unknown.
static inline struct sxt_value sxt_machine_name(const struct sxt_machine *machine, uint32_t name)
{
    if (name >= SXT_UNKNOWN_NAME)
        return sxt_null();
    return sxt_bytes(machine->strings.strings.items[name].data, machine->strings.strings.items[name].length);
}
