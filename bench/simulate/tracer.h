// tracer.h: records the events of simulated hosts as LTTng would: a kernel and a user-space trace for each,
// with a stream for each CPU. A failure ends the program.
#pragma once

#include "ctf/writer.h"

// The name, then the fields as NAME:TYPE. See `field_of` for the types.
#define COMM_TID "comm:c tid:i prio:i"
#define PACKET                                                                                               \
    "skbaddr:x len:u name:s ihl:b tot_len:h id:h frag_off:h saddr:u daddr:u source_port:h dest_port:h "      \
    "seq:u ack_seq:u data_offset:b flags:h check:h"
#define SYSCALL(X, ID, name, arguments)                                                                      \
    X(ID, "syscall_entry_" name, arguments) X(ID##_EXIT, "syscall_exit_" name, "ret:l")
#define KERNEL_EVENTS(X)                                                                                     \
    X(SWITCH, "sched_switch",                                                                                \
      "prev_comm:c prev_tid:i prev_prio:i prev_state:l next_comm:c next_tid:i next_prio:i")                  \
    X(WAKING, "sched_waking", COMM_TID " target_cpu:i")                                                      \
    X(WAKEUP, "sched_wakeup", COMM_TID " target_cpu:i")                                                      \
    X(WAKEUP_NEW, "sched_wakeup_new", COMM_TID " target_cpu:i")                                              \
    X(RUNTIME, "sched_stat_runtime", "comm:c tid:i runtime:l vruntime:l")                                    \
    X(FORK, "sched_process_fork",                                                                            \
      "parent_comm:c parent_tid:i parent_pid:i child_comm:c child_tid:i child_pid:i")                        \
    X(EXEC, "sched_process_exec", "filename:s tid:i old_tid:i")                                              \
    X(EXIT, "sched_process_exit", COMM_TID)                                                                  \
    X(FREE, "sched_process_free", COMM_TID)                                                                  \
    X(DUMP, "lttng_statedump_process_state", "tid:i pid:i ppid:i name:c status:i")                           \
    X(IRQ, "irq_handler_entry", "irq:i name:s")                                                              \
    X(IRQ_EXIT, "irq_handler_exit", "irq:i ret:i")                                                           \
    X(SOFTIRQ_RAISE, "irq_softirq_raise", "vec:u")                                                           \
    X(SOFTIRQ, "irq_softirq_entry", "vec:u")                                                                 \
    X(SOFTIRQ_EXIT, "irq_softirq_exit", "vec:u")                                                             \
    X(TIMER, "timer_hrtimer_expire_entry", "hrtimer:x now:l")                                                \
    X(TIMER_EXIT, "timer_hrtimer_expire_exit", "hrtimer:x")                                                  \
    X(ISSUE, "block_rq_issue", "dev:u sector:l nr_sector:u bytes:u tid:i rwbs:u comm:c")                     \
    X(COMPLETE, "block_rq_complete", "dev:u sector:l nr_sector:u error:i rwbs:u")                            \
    X(SEND, "net_dev_queue", PACKET)                                                                         \
    X(RECEIVE, "net_if_receive_skb", PACKET)                                                                 \
    SYSCALL(X, GETPPID, "getppid", "")                                                                       \
    SYSCALL(X, OPENAT, "openat", "dfd:i filename:s flags:i mode:h")                                          \
    SYSCALL(X, CLOSE, "close", "fd:u")                                                                       \
    SYSCALL(X, READ, "read", "fd:u count:l")                                                                 \
    SYSCALL(X, WRITE, "write", "fd:u buf:x count:l")                                                         \
    SYSCALL(X, SENDTO, "sendto", "fd:i buff:x len:l")                                                        \
    SYSCALL(X, RECVFROM, "recvfrom", "fd:i size:l")                                                          \
    SYSCALL(X, SOCKET, "socket", "family:i type:i")                                                          \
    SYSCALL(X, CONNECT, "connect", "fd:i")                                                                   \
    SYSCALL(X, EPOLL, "epoll_wait", "epfd:i")                                                                \
    X(ACCEPT, "syscall_entry_accept4", "fd:i")                                                               \
    X(ACCEPT_EXIT, "syscall_exit_accept4", "ret:l sport:h")                                                  \
    SYSCALL(X, CLONE, "clone", "clone_flags:x")                                                              \
    SYSCALL(X, FUTEX, "futex", "uaddr:x op:i")                                                               \
    SYSCALL(X, SLEEP, "clock_nanosleep", "which_clock:i flags:i")
#define USER_EVENTS(X)                                                                                       \
    X(BEGIN, "app:request_begin", "id:l")                                                                    \
    X(END, "app:request_end", "id:l")                                                                        \
    X(CALL, "lttng_ust_cyg_profile:func_entry", "addr:x call_site:x")                                        \
    X(RETURN, "lttng_ust_cyg_profile:func_exit", "addr:x call_site:x")                                       \
    X(MALLOC, "lttng_ust_libc:malloc", "size:l ptr:x")                                                       \
    X(RELEASE, "lttng_ust_libc:free", "ptr:x")

#define EVENT_ID(id, name, fields) id,
enum event { KERNEL_EVENTS(EVENT_ID) USER_EVENTS(EVENT_ID) EVENT_COUNT };

struct thread {
    int32_t tid, pid;
    char name[16];
};

struct cpu {
    uint32_t host, id;
    uint64_t now; // True time, in nanoseconds. Each host's clock has an offset and a drift of its own.
    const struct thread *current;
    struct sxt_ctf_stream kernel, user;
};

// Starts the traces of host number `host`, below `root`.
void start_tracing(const char *root, uint32_t host, struct cpu *cpus, uint32_t count);
void stop_tracing(struct cpu *cpu);

// Each value is an integer or the address of a string. Those left out are 0.
#define TRACE(cpu, event, ...) trace(cpu, event, (const uint64_t[16]){__VA_ARGS__})
#define TEXT(string) ((uintptr_t)(string))
void trace(struct cpu *cpu, enum event event, const uint64_t *values);

// Ends the program if it is NULL.
void *allocated(void *pointer);

// The same sequence in every run.
uint64_t random_below(uint64_t limit);
