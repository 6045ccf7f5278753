// Entries and exits of system calls.
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/loader.h"
#include "kernel/replay.h"

// In libseccomp's words, which for most machines are the kernel's.
static const char *architecture_of(const char *machine)
{
    static const char *const spellings[][2] = {
        {"i[3-6]86", "x86"},  {"amd64", "x86_64"},   {"aarch64*", "aarch64"},
        {"arm64", "aarch64"}, {"armv[4-8]*", "arm"}, {"sh[34]*", "sh"},
    };
    for (size_t i = 0; i < SXT_COUNT(spellings); i++) {
        if (fnmatch(spellings[i][0], machine, 0) == 0)
            return spellings[i][1];
    }
    return machine;
}

// Numbers differ between architectures. *ret is the caller's to free, and NULL if either is not known.
static struct sxt_error *name_of_number(const char *machine, int64_t number, char **ret)
{
    static const struct sxt_library library = {
        {"libseccomp.so.2"}, "libseccomp, which names system calls", "libseccomp2"};
    uint32_t (*find_architecture)(const char *name);
    char *(*name_call)(uint32_t architecture, int number);
    const struct sxt_import imports[] = {{"seccomp_arch_resolve_name", &find_architecture},
                                         {"seccomp_syscall_resolve_num_arch", &name_call}};
    *ret = NULL;
    if (!machine || number < 0 || number > INT32_MAX)
        return NULL;
    SXT_TRY(sxt_library_load(&library, imports, SXT_COUNT(imports)));
    uint32_t architecture = find_architecture(architecture_of(machine));
    if (!architecture) // That would stand for this machine's.
        return NULL;
    errno = 0;
    *ret = name_call(architecture, (int)number);
    return !*ret && errno == ENOMEM ? sxt_no_memory() : NULL;
}

static uint32_t numbered_syscall(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    int64_t number = sxt_integer_of(event, SXT_K_NUMBER);
    if (number < 0 || number > UINT32_MAX)
        return SXT_UNKNOWN_NAME;
    uint64_t key =
        (uint64_t)sxt_kernel_place(&replay->machine.layout, event->event->cls) << 32 | (uint64_t)number;
    uint32_t name = sxt_map_get(&replay->numbered_calls, key);
    if (SXT_LIKELY(name != SXT_NONE))
        return name;
    SXT_AUTO_FREE char *text = NULL;
    sxt_replay_ok(replay, name_of_number(event->cls->architecture, number, &text));
    name =
        text ? sxt_replay_name(replay, sxt_str(text)) : sxt_replay_format(replay, "syscall_%" PRId64, number);
    sxt_replay_ok(replay, sxt_map_put(&replay->numbered_calls, key, name));
    return name;
}

static uint32_t own_name(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    return event->cls->name ? sxt_replay_class_name(replay, event) : numbered_syscall(replay, event);
}

// With no scheduler events, only the context of its exit shows that an exec has changed the caller's tid.
static void find_caller(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    struct sxt_thread *caller = replay->last_in_exec;
    if (caller->pid == sxt_integer_of(event, SXT_K_CONTEXT_TID) &&
        sxt_is_exec(replay, own_name(replay, event)) && !sxt_integer_of(event, SXT_K_RESULT) &&
        sxt_follow_exec(replay, caller, caller->pid, event->time))
        event->current = caller;
}

void sxt_syscall_prepare(struct sxt_replay *replay, struct sxt_kernel_event *event)
{
    if (SXT_UNLIKELY(replay->last_in_exec) && event->cls->kind == SXT_KERNEL_SYSCALL_EXIT)
        find_caller(replay, event);
    // An exit's own name is not always its entry's: old tracers give it none.
    if (event->cls->kind == SXT_KERNEL_SYSCALL_EXIT && event->current &&
        event->current->syscall_start != SXT_NO_TIME)
        event->name = event->current->syscall;
    else
        event->name = own_name(replay, event);
}

void sxt_syscall_apply(struct sxt_replay *replay, const struct sxt_kernel_event *event)
{
    struct sxt_thread *thread = event->current;
    struct sxt_cpu *cpu = event->cpu;
    bool entering = event->cls->kind == SXT_KERNEL_SYSCALL_ENTRY;
    cpu->fresh = cpu->calls_handler = false;
    // No system call is made from an interrupt, so any that is open has lost its exit.
    if (SXT_UNLIKELY(cpu->depth))
        sxt_drop_frames(replay, cpu, 0, event->time);
    if (!thread || !thread->tid || cpu->in_gap)
        return;
    if (SXT_UNLIKELY(thread->syscall == SXT_UNKNOWN_NAME) && thread == cpu->thread)
        sxt_set_syscall(replay, thread, entering ? SXT_NONE : event->name, cpu->since);
    else if (SXT_UNLIKELY(!entering && thread->syscall == SXT_NONE))
        sxt_replay_anomaly(replay, SXT_UNMATCHED_SYSCALL_EXIT, event->time);
    if (!entering && event->name < SXT_UNKNOWN_NAME &&
        sxt_str_equal(replay->machine.strings.strings.items[event->name], sxt_str("prctl")))
        thread->left_prctl = event->time;
    if (SXT_UNLIKELY(sxt_is_exec(replay, event->name)) && thread->tid != thread->pid && entering)
        replay->last_in_exec = thread;
    else if (SXT_UNLIKELY(thread == replay->last_in_exec))
        replay->last_in_exec = NULL;
    thread->being_woken = false;
    thread->syscall_start = entering ? event->time : SXT_NO_TIME;
    sxt_set_syscall(replay, thread, entering ? event->name : SXT_NONE, event->time);
}
