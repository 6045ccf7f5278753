// LTTng 2.0 and later, and any producer that borrows its names or the kernel's.
#include "kernel/profile.h"

// clang-format off
#define TID {[SXT_K_TID] = "tid"}

// An event's first spelling is the one that today's LTTng takes.
const struct sxt_event_names sxt_lttng_events[SXT_KERNEL_KIND_COUNT] = {
    [SXT_KERNEL_SWITCH] = {NULL, {[SXT_K_TID] = "prev_tid", [SXT_K_NEXT_TID] = "next_tid"}},
    [SXT_KERNEL_WAKING] = {NULL, TID},
    [SXT_KERNEL_WAKEUP] = {NULL, TID},
    [SXT_KERNEL_FIRST_WAKEUP] = {NULL, TID},
    [SXT_KERNEL_FORK] = {NULL, {
        [SXT_K_TID] = "child_tid", [SXT_K_PID] = "child_pid",
        [SXT_K_PARENT_TID] = "parent_tid", [SXT_K_PARENT_PID] = "parent_pid"}},
    [SXT_KERNEL_EXEC] = {NULL, {[SXT_K_TID] = "tid", [SXT_K_OLD_TID] = "old_tid"}},
    [SXT_KERNEL_EXIT] = {NULL, TID},
    [SXT_KERNEL_FREE] = {NULL, TID},
    [SXT_KERNEL_PRIORITY] = {NULL, TID},
    [SXT_KERNEL_MIGRATE] = {NULL, TID},
    // Before 2.6 an entry was named after the call alone, so `sys_exit` is the entry of exit().
    [SXT_KERNEL_SYSCALL_ENTRY] = {.event = "syscall_entry_* compat_syscall_entry_* sys_* compat_sys_*"},
    [SXT_KERNEL_SYSCALL_EXIT] = {"syscall_exit_* compat_syscall_exit_* exit_syscall", {[SXT_K_PEER_PORT] = "sport"}},
    [SXT_KERNEL_VECTOR_ENTRY] = {.event = "x86_irq_vectors_*_entry"},
    [SXT_KERNEL_VECTOR_EXIT] = {.event = "x86_irq_vectors_*_exit"},
    [SXT_KERNEL_SOFTIRQ_ENTRY] = {.event = "irq_softirq_entry"},
    [SXT_KERNEL_SOFTIRQ_EXIT] = {.event = "irq_softirq_exit"},
    [SXT_KERNEL_TIMER_ENTRY] = {.event = "timer_hrtimer_expire_entry"},
    [SXT_KERNEL_TIMER_EXIT] = {.event = "timer_hrtimer_expire_exit"},
    [SXT_KERNEL_SOFTIRQ_RAISE] = {.event = "irq_softirq_raise"},
    [SXT_KERNEL_BLOCK_ISSUE] = {NULL, TID},
    [SXT_KERNEL_BLOCK_COMPLETE] = {NULL, TID},
    [SXT_KERNEL_BLOCK_REQUEUE] = {NULL, TID},
    [SXT_KERNEL_PAGE_ALLOC] = {.event = "kmem_mm_page_alloc"},
    [SXT_KERNEL_PAGE_FREE] = {.event = "kmem_mm_page_free"},
    [SXT_KERNEL_NET_SEND] = {.event = "net_dev_queue inet_sock_local_out"},
    [SXT_KERNEL_NET_RECEIVE] = {.event = "net_if_receive_skb inet_sock_local_in"},
    [SXT_KERNEL_DUMP_THREAD] = {"lttng_statedump_process_state", {
        [SXT_K_TID] = "tid", [SXT_K_PID] = "pid", [SXT_K_PARENT_PID] = "ppid", [SXT_K_COMM] = "name",
        [SXT_K_STATE] = "status", [SXT_K_FILE_TABLE] = "file_table_address"}},
    [SXT_KERNEL_DUMP_FILE] = {"lttng_statedump_file_descriptor", {
        [SXT_K_PID] = "pid", [SXT_K_FILE_TABLE] = "file_table_address", [SXT_K_NUMBER] = "fd",
        [SXT_K_NAME] = "filename"}},
    [SXT_KERNEL_DUMP_DISK] = {"lttng_statedump_block_device", {[SXT_K_DEVICE] = "dev", [SXT_K_NAME] = "diskname"}},
    [SXT_KERNEL_DUMP_IRQ] = {"lttng_statedump_interrupt", {[SXT_K_NUMBER] = "irq", [SXT_K_NAME] = "action"}},
};

#define KERNEL "lttng enable-event --kernel "
#define USER "lttng enable-event --userspace "
#define PACKET_EVENTS "net_dev_queue,net_if_receive_skb"
#define ALL_SYSCALLS "--syscall --all"
#define PACKETS KERNEL PACKET_EVENTS
#define SYSCALLS KERNEL ALL_SYSCALLS
#define FUNCTIONS "lttng_ust_cyg_profile*,lttng_ust_statedump:*,lttng_ust_dl:*"
#define HEAP "lttng_ust_libc:*,lttng_ust_statedump:*"
#define SCHEDULER "'sched_switch,sched_wak*,sched_process_*,sched_migrate_task'"
#define DEVICES "'irq_*,timer_hrtimer_expire_*,block_rq_*,signal_generate,lttng_statedump_*'"

static const struct sxt_event_group groups[] = {
    {SCHEDULER, NULL},
    {DEVICES, "interrupts, timers, disks and signals are not recognized"},
    {PACKET_EVENTS, "a path does not follow packets"},
    {ALL_SYSCALLS, "requests on sockets are not found, and nothing says what a wait was for"},
    {0},
};

const struct sxt_tracer sxt_lttng_tracer = {
    .groups = groups,
    .events = sxt_lttng_events,
    .create = "lttng create",
    .start = "lttng start",
    .end = "lttng destroy",
    .enable = KERNEL,
    .recipes = {
        [SXT_CAP_PACKETS] = {.commands = {PACKETS}},
        [SXT_CAP_SYSCALLS] = {.commands = {SYSCALLS}, .absent = "system calls"},
        [SXT_CAP_PAGES] = {
            .commands = {KERNEL "'kmem_mm_page_alloc,kmem_mm_page_free,sched_*,lttng_statedump_*'"},
            .absent = "pages"},
        [SXT_CAP_PATHS] = {
            .commands = {KERNEL SCHEDULER, KERNEL DEVICES, PACKETS, SYSCALLS, USER "--all"},
            .absent = "sched_switch or sched_waking"},
        [SXT_CAP_FUNCTIONS] = {
            .commands = {USER "'" FUNCTIONS "'"},
            .absent = FUNCTIONS,
            .contexts = "lttng add-context --userspace -t vpid -t vtid -t procname",
            .environment = "LD_PRELOAD=liblttng-ust-cyg-profile.so:liblttng-ust-dl.so",
            .remark = "The program must be compiled with -g -finstrument-functions."},
        [SXT_CAP_HEAP] = {
            .commands = {USER "'" HEAP "'"},
            .absent = HEAP,
            .contexts = "lttng add-context --userspace -t vpid -t vtid -t procname -t ip",
            .environment = "LD_PRELOAD=liblttng-ust-libc-wrapper.so"},
        [SXT_CAP_MAPPINGS] = {
            .commands = {"lttng enable-event -u 'lttng_ust_statedump:*,lttng_ust_dl:*,lttng_ust_lib:*'"},
            .environment = "LD_PRELOAD=liblttng-ust-dl.so:liblttng-ust-fork.so"},
        [SXT_CAP_THREAD_IDS] = {.commands = {"lttng add-context -u -t vpid -t vtid"}},
        [SXT_CAP_PROCESS_IDS] = {.commands = {"lttng add-context -u -t vpid"}},
        [SXT_CAP_CONTAINER_IDS] = {.commands = {"lttng add-context -u -t pid_ns"}},
        [SXT_CAP_CALL_SITES] = {.commands = {"lttng add-context -u -t ip -t vpid"}},
    },
};
// clang-format on

const struct sxt_profile sxt_lttng_profile = {
    .events = sxt_lttng_events,
    .linux_events = true,
    .context_scope = SXT_COMMON_CONTEXT,
    .context_tid = "tid",
    .context_pid = "pid",
    .idle_name = "swapper",
    .tracer = &sxt_lttng_tracer,
};
