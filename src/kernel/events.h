// events.h: the kinds of kernel event that Sextant understands, their fields, and what Linux calls them.
#pragma once

#include "base/compiler.h"

enum sxt_kernel_kind {
    SXT_KERNEL_OTHER,
    SXT_KERNEL_SWITCH, // TID, COMM, PRIORITY and STATE of the thread that leaves; NEXT_*.
    SXT_KERNEL_WAKING, // TID, COMM, PRIORITY. It fires in the waker's context.
    SXT_KERNEL_WAKEUP, // The same and TARGET_CPU, when the thread is queued.
    SXT_KERNEL_FIRST_WAKEUP,
    SXT_KERNEL_FORK,          // TID, PID and COMM of the child; PARENT_TID, PARENT_PID.
    SXT_KERNEL_EXEC,          // TID, OLD_TID, NAME.
    SXT_KERNEL_EXIT,          // TID, COMM.
    SXT_KERNEL_FREE,          // TID.
    SXT_KERNEL_PRIORITY,      // TID, PRIORITY.
    SXT_KERNEL_MIGRATE,       // TID, TARGET_CPU.
    SXT_KERNEL_SYSCALL_ENTRY, // NUMBER where the class has no name; ARGUMENT.
    SXT_KERNEL_SYSCALL_EXIT,  // RESULT; PEER_PORT for accept().
    SXT_KERNEL_IRQ_ENTRY,     // NUMBER, NAME.
    SXT_KERNEL_IRQ_EXIT,      // NUMBER, RESULT.
    SXT_KERNEL_VECTOR_ENTRY,  // NUMBER. A processor's own interrupt, such as its timer; the class has its
                              // name.
    SXT_KERNEL_VECTOR_EXIT,
    SXT_KERNEL_SOFTIRQ_ENTRY, // NUMBER.
    SXT_KERNEL_SOFTIRQ_EXIT,
    SXT_KERNEL_TIMER_ENTRY,
    SXT_KERNEL_TIMER_EXIT,
    SXT_KERNEL_SOFTIRQ_RAISE, // NUMBER.
    SXT_KERNEL_BLOCK_ISSUE,   // DEVICE, SECTOR, SECTORS, FLAGS, TID, COMM. perf's FLAGS are text.
    SXT_KERNEL_BLOCK_COMPLETE,
    SXT_KERNEL_BLOCK_REQUEUE,
    SXT_KERNEL_PAGE_ALLOC, // PAGE, ORDER.
    SXT_KERNEL_PAGE_FREE,
    SXT_KERNEL_NET_SEND,
    SXT_KERNEL_NET_RECEIVE,
    SXT_KERNEL_TCP_READ,    // In a read. This and the next three name their socket's two ends.
    SXT_KERNEL_TCP_SEGMENT, // One arrived.
    SXT_KERNEL_TCP_RESEND,
    SXT_KERNEL_TCP_STATE,
    SXT_KERNEL_SIGNAL,      // NUMBER; TID of whom it is for. It fires in the sender's context.
    SXT_KERNEL_DUMP_THREAD, // TID, PID, PARENT_PID, COMM, STATE, FILE_TABLE.
    SXT_KERNEL_DUMP_FILE,   // PID or FILE_TABLE; NUMBER, NAME.
    SXT_KERNEL_DUMP_DISK,   // DEVICE, NAME.
    SXT_KERNEL_DUMP_IRQ,    // NUMBER, NAME.
    SXT_KERNEL_KIND_COUNT,
};

// A set of kinds: SXT_KIND(SWITCH) | SXT_KIND(FORK).
#define SXT_KIND(name) (UINT64_C(1) << SXT_KERNEL_##name)

enum { SXT_MAX_ARGUMENTS = 6 };

enum sxt_kernel_field {
    SXT_K_TID,
    SXT_K_PID,
    SXT_K_COMM,
    SXT_K_PRIORITY,
    SXT_K_STATE,
    SXT_K_NEXT_TID,
    SXT_K_NEXT_COMM,
    SXT_K_NEXT_PRIORITY,
    SXT_K_PARENT_TID,
    SXT_K_PARENT_PID,
    SXT_K_OLD_TID,
    SXT_K_TARGET_CPU,
    SXT_K_NUMBER,
    SXT_K_NAME,
    SXT_K_RESULT,
    SXT_K_DEVICE,
    SXT_K_SECTOR,
    SXT_K_SECTORS,
    SXT_K_LENGTH,
    SXT_K_FLAGS,
    SXT_K_PAGE,
    SXT_K_ORDER,
    SXT_K_FILE_TABLE,
    SXT_K_PEER_PORT,
    SXT_K_CONTEXT_TID, // Of whoever was running, where the tracer recorded that.
    SXT_K_CONTEXT_PID,
    SXT_K_CONTEXT_COMM,  // Only where no switch names threads.
    SXT_K_CONTEXT_FLAGS, // The kernel's, which say whether the CPU was in an interrupt.
    SXT_K_ARGUMENT,      // The first of a system call's; see arguments.h.
    SXT_K_FIELD_COUNT = SXT_K_ARGUMENT + SXT_MAX_ARGUMENTS,
};

// The bits of a switch's STATE. The low ones have always meant the same; the others moved in Linux 3.9
// and 4.14.
enum {
    SXT_TASK_INTERRUPTIBLE = 1,
    SXT_TASK_UNINTERRUPTIBLE = 2,
    SXT_TASK_STOPPED = 4 | 8, // By a signal, or by a debugger.
    SXT_TASK_ASLEEP = 1 | 2 | 4 | 8,
    SXT_TASK_ENDED = 16 | 32,
    SXT_TASK_PARKED = 64, // Dead, before 4.14.
    SXT_TASK_IDLE = 128,
    SXT_TASK_OLD_PARKED = 512, // Preempted, before 3.9.
};

static inline bool sxt_is_parked(int64_t state)
{
    return state == SXT_TASK_PARKED || state == SXT_TASK_OLD_PARKED;
}

// Each string lists spellings, with blanks between them. A star stands for the name of a system call or
// vector, and a "subsystem:" may be left out. Of a field's spellings, the first that the event has wins.
struct sxt_event_names {
    const char *event;
    const char *fields[SXT_K_CONTEXT_TID];
};

// What the kernel calls the arguments of some system calls, with blanks between them.
struct sxt_prototype {
    const char *calls, *arguments;
};

// Those whose arguments the analyses read. It ends with a zeroed one.
extern const struct sxt_prototype sxt_linux_prototypes[];

// The kernel's own tracepoints.
extern const struct sxt_event_names sxt_linux_events[SXT_KERNEL_KIND_COUNT];
