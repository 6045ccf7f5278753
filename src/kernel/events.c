#include "kernel/events.h"

// clang-format off
#define THREAD [SXT_K_TID] = "pid", [SXT_K_COMM] = "comm", [SXT_K_PRIORITY] = "prio", \
               [SXT_K_TARGET_CPU] = "target_cpu dest_cpu"
#define REQUEST [SXT_K_DEVICE] = "dev", [SXT_K_SECTOR] = "sector", [SXT_K_SECTORS] = "nr_sector", \
                [SXT_K_FLAGS] = "rwbs", [SXT_K_TID] = "common_pid", [SXT_K_COMM] = "comm"
#define PAGES [SXT_K_PAGE] = "pfn page", [SXT_K_ORDER] = "order"

const struct sxt_event_names sxt_linux_events[SXT_KERNEL_KIND_COUNT] = {
    [SXT_KERNEL_SWITCH] = {"sched_switch", {
        [SXT_K_TID] = "prev_pid", [SXT_K_COMM] = "prev_comm", [SXT_K_PRIORITY] = "prev_prio",
        [SXT_K_STATE] = "prev_state", [SXT_K_NEXT_TID] = "next_pid", [SXT_K_NEXT_COMM] = "next_comm",
        [SXT_K_NEXT_PRIORITY] = "next_prio"}},
    [SXT_KERNEL_WAKING] = {"sched_waking sched_ttwu", {THREAD}},
    [SXT_KERNEL_WAKEUP] = {"sched_wakeup", {THREAD}},
    [SXT_KERNEL_FIRST_WAKEUP] = {"sched_wakeup_new", {THREAD}},
    [SXT_KERNEL_FORK] = {"sched_process_fork", {
        [SXT_K_TID] = "child_pid", [SXT_K_COMM] = "child_comm", [SXT_K_PARENT_TID] = "parent_pid"}},
    [SXT_KERNEL_EXEC] = {"sched_process_exec", {
        [SXT_K_TID] = "pid", [SXT_K_OLD_TID] = "old_pid", [SXT_K_NAME] = "filename"}},
    [SXT_KERNEL_EXIT] = {"sched_process_exit", {THREAD}},
    [SXT_KERNEL_FREE] = {"sched_process_free", {THREAD}},
    [SXT_KERNEL_PRIORITY] = {"sched_pi_setprio", {[SXT_K_TID] = "pid", [SXT_K_PRIORITY] = "newprio"}},
    [SXT_KERNEL_MIGRATE] = {"sched_migrate_task", {THREAD}},
    [SXT_KERNEL_SYSCALL_ENTRY] = {"sys_enter sys_enter_*", {
        [SXT_K_NUMBER] = "id", [SXT_K_FUTEX] = "uaddr", [SXT_K_FUTEX_OP] = "op", [SXT_K_FUTEX_VALUE] = "val"}},
    [SXT_KERNEL_SYSCALL_EXIT] = {"sys_exit sys_exit_*", {[SXT_K_NUMBER] = "id", [SXT_K_RESULT] = "ret"}},
    [SXT_KERNEL_IRQ_ENTRY] = {"irq_handler_entry", {[SXT_K_NUMBER] = "irq", [SXT_K_NAME] = "name"}},
    [SXT_KERNEL_IRQ_EXIT] = {"irq_handler_exit", {[SXT_K_NUMBER] = "irq", [SXT_K_RESULT] = "ret"}},
    [SXT_KERNEL_VECTOR_ENTRY] = {"irq_vectors:*_entry", {[SXT_K_NUMBER] = "vector"}},
    [SXT_KERNEL_VECTOR_EXIT] = {"irq_vectors:*_exit", {[SXT_K_NUMBER] = "vector"}},
    [SXT_KERNEL_SOFTIRQ_ENTRY] = {"softirq_entry", {[SXT_K_NUMBER] = "vec"}},
    [SXT_KERNEL_SOFTIRQ_EXIT] = {"softirq_exit", {[SXT_K_NUMBER] = "vec"}},
    [SXT_KERNEL_TIMER_ENTRY] = {"hrtimer_expire_entry", {[SXT_K_NUMBER] = "hrtimer"}},
    [SXT_KERNEL_TIMER_EXIT] = {"hrtimer_expire_exit", {[SXT_K_NUMBER] = "hrtimer"}},
    [SXT_KERNEL_SOFTIRQ_RAISE] = {"softirq_raise", {[SXT_K_NUMBER] = "vec"}},
    [SXT_KERNEL_BLOCK_ISSUE] = {"block_rq_issue", {REQUEST}},
    [SXT_KERNEL_BLOCK_COMPLETE] = {"block_rq_complete", {REQUEST, [SXT_K_RESULT] = "error errors"}},
    [SXT_KERNEL_BLOCK_REQUEUE] = {"block_rq_requeue", {REQUEST}},
    [SXT_KERNEL_PAGE_ALLOC] = {"mm_page_alloc", {PAGES}},
    [SXT_KERNEL_PAGE_FREE] = {"mm_page_free", {PAGES}},
    [SXT_KERNEL_NET_SEND] = {"net_dev_queue", {[SXT_K_NAME] = "name"}},
    [SXT_KERNEL_NET_RECEIVE] = {"netif_receive_skb", {[SXT_K_NAME] = "name"}},
};
// clang-format on
