// schema.h: the attributes through which any model, Linux's included, tells of CPUs and threads.
//
//     cpus/N/thread            The id of the thread that holds the CPU; 0 when it is idle.
//     cpus/N/irq               The innermost interrupt being handled; unset when there is none.
//     threads/ID/name
//     threads/ID/status        running, interrupted, runnable or blocked; unset outside the thread's life.
//     threads/ID/syscall       The system call that it is in, running or not; unset when there is none.
//     threads/ID/pid, ppid, priority
//     disks/ID/requests        How many are in flight.
//     disks/ID/name
//
// Any of them may be unknown, and all but the first may be missing. N and a thread's ID are in decimal.
#pragma once

#define SXT_ATTR_CPUS "cpus"
#define SXT_ATTR_THREAD "thread"
#define SXT_ATTR_IRQ "irq"

#define SXT_ATTR_THREADS "threads"
#define SXT_ATTR_NAME "name"
#define SXT_ATTR_STATUS "status"
#define SXT_ATTR_SYSCALL "syscall"
#define SXT_ATTR_PID "pid"
#define SXT_ATTR_PPID "ppid"
#define SXT_ATTR_PRIORITY "priority"

#define SXT_ATTR_DISKS "disks"
#define SXT_ATTR_REQUESTS "requests"

// Counts of what did not fit the model, such as `anomalies/unmatched_irq_exits`, rising over time.
#define SXT_ATTR_ANOMALIES "anomalies"
