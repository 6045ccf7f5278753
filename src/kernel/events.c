#include "kernel/events.h"

// clang-format off
#define THREAD [SXT_K_TID] = "pid", [SXT_K_COMM] = "comm", [SXT_K_PRIORITY] = "prio", \
               [SXT_K_TARGET_CPU] = "target_cpu dest_cpu"
#define REQUEST [SXT_K_DEVICE] = "dev", [SXT_K_SECTOR] = "sector", [SXT_K_SECTORS] = "nr_sector", \
                [SXT_K_FLAGS] = "rwbs", [SXT_K_TID] = "common_pid", [SXT_K_COMM] = "comm"
#define PACKET [SXT_K_NAME] = "name", [SXT_K_NUMBER] = "skbaddr", [SXT_K_LENGTH] = "len"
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
    [SXT_KERNEL_SYSCALL_ENTRY] = {"sys_enter sys_enter_*", {[SXT_K_NUMBER] = "id"}},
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
    [SXT_KERNEL_NET_SEND] = {"net_dev_queue", {PACKET}},
    [SXT_KERNEL_TCP_READ] = {.event = "tcp_rcv_space_adjust"},
    [SXT_KERNEL_TCP_SEGMENT] = {.event = "tcp_probe"},
    [SXT_KERNEL_TCP_RESEND] = {.event = "tcp_retransmit_skb"},
    [SXT_KERNEL_TCP_STATE] = {.event = "inet_sock_set_state"},
    [SXT_KERNEL_SIGNAL] = {"signal_generate", {[SXT_K_TID] = "pid", [SXT_K_NUMBER] = "sig"}},
    [SXT_KERNEL_NET_RECEIVE] = {"netif_receive_skb", {PACKET}},
};

const struct sxt_prototype sxt_linux_prototypes[] = {
    {"read write pread64 pwrite64", "fd buf count pos"},
    {"readv writev preadv pwritev preadv2 pwritev2", "fd vec vlen pos_l pos_h flags"},
    {"recv recvfrom", "fd ubuf size flags addr addr_len"},
    {"send sendto", "fd buff len flags addr addr_len"},
    {"recvmsg sendmsg", "fd msg flags"},
    {"recvmmsg sendmmsg", "fd mmsg vlen flags timeout"},
    {"sendfile sendfile64", "out_fd in_fd offset count"},
    {"splice copy_file_range", "fd_in off_in fd_out off_out len flags"},
    {"open", "filename flags mode"},
    {"openat openat2", "dfd filename flags mode"},
    {"close fsync fdatasync syncfs sync_file_range fallocate ftruncate getdents64 lseek", "fd"},
    {"close_range", "fd max_fd flags"},
    {"dup", "fildes"},
    {"dup2 dup3", "oldfd newfd flags"},
    {"fcntl fcntl64 ioctl flock", "fd cmd arg"},
    {"pipe2", "fildes flags"},
    {"eventfd2", "count flags"},
    {"timerfd_create", "clockid flags"},
    {"inotify_init1 epoll_create1", "flags"},
    {"socket socketpair", "family type protocol"},
    {"bind connect getsockname getpeername", "fd"},
    {"accept accept4", "fd upeer_sockaddr upeer_addrlen flags"},
    {"listen", "fd backlog"},
    {"shutdown", "fd how"},
    {"getsockopt setsockopt", "fd level optname"},
    {"poll", "ufds nfds timeout_msecs"},
    {"ppoll", "ufds nfds tsp"},
    {"select pselect6", "n inp outp exp tvp"},
    {"epoll_wait epoll_pwait epoll_pwait2", "epfd events maxevents timeout"},
    {"epoll_ctl", "epfd op_enum fd"},
    {"futex futex_time64", "uaddr op val utime uaddr2 val3"},
    {"clock_nanosleep", "which_clock flags rqtp"},
    {"kill tkill", "pid sig"},
    {"tgkill", "tgid pid sig"},
    {"wait4", "upid stat_addr options"},
    {"waitid", "which upid infop options"},
    {"clone", "clone_flags"},
    {"unshare", "unshare_flags"},
    {0},
};
// clang-format on
