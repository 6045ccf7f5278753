// CPUs that go offline, and those that perf does not record.
#include "kernel/replay.h"

static bool is_named(const struct sxt_thread *thread, const char *prefix)
{
    return thread && thread->name.kind == SXT_STRING && sxt_str_starts(thread->name.s, prefix);
}

// To take a CPU offline, cpuhp/N runs and parks, and then migration/N runs. perf stops recording during the
// first and LTTng during the second, so that thread is never seen to leave. An offline CPU counts as idle.
void sxt_follow_hotplug(struct sxt_replay *replay, const struct sxt_kernel_event *event, bool parks)
{
    struct sxt_cpu *cpu = event->cpu;
    if (is_named(event->current, "cpuhp/"))
        cpu->going_down = parks;
    if (event->cls->profile->skips_cpus ? is_named(event->target, "cpuhp/")
                                        : cpu->going_down && is_named(event->target, "migration/")) {
        cpu->stopper = event->target->tid;
        sxt_set_current(replay, cpu, &replay->idle, event->time);
        sxt_set_status(replay, event->target, SXT_STATUS_BLOCKED, event->time);
    }
}

// perf may record only some CPUs, and does not take up one that comes online. What a thread does there is not
// known.
void sxt_follow_to_cpu(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    const struct sxt_machine *machine = &replay->machine;
    int64_t id = sxt_integer_of(event, SXT_K_TARGET_CPU);
    // Where only events name their CPU, the machine has yet to hear of some.
    if (id < 0 || id == event->cpu->id || event->target->cpu != SXT_NO_CPU ||
        event->event->packet->cpu == SXT_NO_CPU)
        return;
    struct sxt_cpu *cpu = (uint64_t)id < machine->cpus.count ? machine->cpus.items[id] : NULL;
    if (cpu && cpu->stopper && cpu->thread)
        sxt_set_current(replay, cpu, NULL, event->time);
    if (!cpu || cpu->stopper)
        sxt_set_status(replay, event->target, SXT_STATUS_UNKNOWN, event->time);
}

void sxt_resume_cpu(struct sxt_replay *replay, struct sxt_cpu *cpu, int64_t leaving)
{
    struct sxt_thread *stopper = cpu->stopper == leaving ? sxt_replay_thread(replay, leaving) : NULL;
    if (stopper) // It was not shut down after all, or not before this.
        sxt_set_current(replay, cpu, stopper, SXT_MAX(cpu->since, stopper->since));
    cpu->stopper = 0;
}
