// trace.dat and ftrace's text, as Sextant imports them: the kernel's own tracepoints and priorities.
#include "kernel/profile.h"

// clang-format off
#define SWITCHES "-e sched_switch -e 'sched_process_*' -e task_newtask -e task_rename"
#define WAKE_UPS "-e 'sched_wak*' -e sched_migrate_task"
#define INTERRUPTS "-e 'irq_handler_*' -e 'softirq_*'"
#define DISKS "-e block_rq_issue -e block_rq_complete"
#define SOCKETS "-e net_dev_queue -e netif_receive_skb -e inet_sock_set_state -e tcp_probe " \
                "-e tcp_rcv_space_adjust -e tcp_retransmit_skb -e kfree_skb"

static const struct sxt_tracer trace_cmd = {
    .create = "trace-cmd record -C mono -b 32768",
    .end = "sleep 10",
    .recipes = {
        [SXT_CAP_SWITCHES] = {.options = SWITCHES},
        [SXT_CAP_WAKE_UPS] = {.options = WAKE_UPS},
        [SXT_CAP_INTERRUPTS] = {.options = INTERRUPTS},
        [SXT_CAP_DISKS] = {.options = DISKS},
        [SXT_CAP_PACKETS] = {.commands = {SXT_CAPTURE_COMMAND}, .absent = "packets"},
        [SXT_CAP_SYSCALLS] = {.options = "-e raw_syscalls", .absent = "system calls"},
        [SXT_CAP_PAGES] = {.options = "-e mm_page_alloc -e mm_page_free " SWITCHES, .absent = "pages"},
        [SXT_CAP_PATHS] = {
            .options = SWITCHES " " WAKE_UPS " " INTERRUPTS " -e 'hrtimer_expire_*' " DISKS " " SOCKETS
                       " -e signal_generate -e raw_syscalls",
            .absent = "sched_switch or sched_waking",
            .remark = SXT_CAPTURE_REMARK},
        [SXT_CAP_FUNCTIONS] = {
            .commands = {"perf record -a -g -e cpu-clock -- sleep 10"},
            .absent = "samples, which ftrace does not take"},
    },
};
// clang-format on

static bool recognizes(const struct sxt_trace_class *trace)
{
    const char *tracer = sxt_env_string(trace, "tracer_name");
    return tracer && strcmp(tracer, "ftrace") == 0;
}

const struct sxt_profile sxt_ftrace_profile = {
    .recognizes = recognizes,
    .linux_events = true,
    .context_scope = SXT_COMMON_CONTEXT,
    .context_tid = "tid",
    .context_pid = "pid",
    .context_flags = "flags",
    .priority_offset = -100,
    .skips_cpus = true,
    .launcher = "trace-cmd",
    .idle_name = "swapper",
    .tracer = &trace_cmd,
};
