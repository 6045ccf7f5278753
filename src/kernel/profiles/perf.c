// perf.data, as Sextant imports it: the kernel's own tracepoints and priorities.
#include "kernel/profile.h"

// clang-format off
#define BIRTHS "-e 'sched:sched_process_*' -e task:task_rename"
#define SWITCHES "-e sched:sched_switch " BIRTHS
#define WAKE_UPS "-e 'sched:sched_wak*' -e sched:sched_migrate_task"
#define INTERRUPTS "-e 'irq:irq_handler_*' -e 'irq:softirq_*'"
#define DISKS "-e block:block_rq_issue -e block:block_rq_complete"
// --exclude-perf applies to the event before it. Without it, perf records its own writing of the recording.
#define SYSCALLS "-e raw_syscalls:sys_enter --exclude-perf -e raw_syscalls:sys_exit --exclude-perf"
#define SAMPLES "-e cpu-clock/period=10000000,call-graph=fp/I"

// What a path needs, and what it costs to do without each part.
#define PATH_EVENTS(PART) \
    PART("-e sched:sched_switch -e sched:sched_waking", NULL) \
    PART("-e sched:sched_wakeup_new -e sched:sched_migrate_task " BIRTHS, "a path may stop at a thread's birth") \
    PART("-e 'irq:irq_handler_*' -e irq:softirq_entry -e irq:softirq_exit", "time in interrupts is charged to threads") \
    PART("-e 'timer:hrtimer_expire_*'", "timeouts and throttling are not recognized") \
    PART(DISKS, "a wait for a disk does not say which") \
    PART("-e net:net_dev_queue -e net:netif_receive_skb", "a path does not follow packets") \
    PART("-e sock:inet_sock_set_state -e tcp:tcp_probe -e tcp:tcp_rcv_space_adjust", \
         "requests on sockets may not be found") \
    PART("-e tcp:tcp_retransmit_skb", "a retransmission shows only in the capture") \
    PART("-e signal:signal_generate", "nothing says who stopped a thread") \
    PART(SYSCALLS, "requests on sockets are not found, and nothing says what a wait was for") \
    PART(SAMPLES, "functions are not named")
#define AS_OPTIONS(words, without) " " words
#define AS_GROUP(words, without) {words, without},

static const struct sxt_event_group groups[] = {PATH_EVENTS(AS_GROUP) {0}};

const struct sxt_tracer sxt_perf_tracer = {
    .create = "perf record -a -k CLOCK_MONOTONIC -m 32M",
    .end = "-- sleep 10",
    .groups = groups,
    .recipes = {
        [SXT_CAP_SWITCHES] = {.options = SWITCHES},
        [SXT_CAP_WAKE_UPS] = {.options = WAKE_UPS},
        [SXT_CAP_INTERRUPTS] = {.options = INTERRUPTS},
        [SXT_CAP_DISKS] = {.options = DISKS},
        [SXT_CAP_PACKETS] = {.commands = {SXT_CAPTURE_COMMAND}, .absent = "packets"},
        [SXT_CAP_SYSCALLS] = {.options = SYSCALLS, .absent = "system calls"},
        [SXT_CAP_PAGES] = {.options = "-e kmem:mm_page_alloc -e kmem:mm_page_free " SWITCHES, .absent = "pages"},
        [SXT_CAP_PATHS] = {
            .options = "--all-cgroups" PATH_EVENTS(AS_OPTIONS),
            .absent = "sched_switch or sched_waking",
            .remark = SXT_CAPTURE_REMARK},
        [SXT_CAP_FUNCTIONS] = {
            .options = SAMPLES,
            .absent = "samples",
            .remark = "For time off the CPU, add: -e sched:sched_switch/call-graph=fp/"},
    },
};
// clang-format on

// What perf itself converts has the same name, but no context.
static bool recognizes(const struct sxt_trace_class *trace)
{
    const char *tracer = sxt_env_string(trace, "tracer_name");
    return tracer && strcmp(tracer, "perf") == 0 && trace->stream_count && trace->streams->common_context &&
           sxt_child_find(trace->streams->common_context, "tid");
}

const struct sxt_profile sxt_perf_profile = {
    .recognizes = recognizes,
    .linux_events = true,
    .context_scope = SXT_COMMON_CONTEXT,
    .context_tid = "tid",
    .context_pid = "pid",
    .context_flags = "flags",
    .priority_offset = -100,
    .skips_cpus = true,
    .launcher = "perf-exec",
    .idle_name = "swapper",
    .tracer = &sxt_perf_tracer,
};
