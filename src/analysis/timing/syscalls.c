// syscalls: how long system calls took, from entry to exit (docs/kernel.md).
#include "analysis/analysis.h"
#include "query/needs.h"
#include "timing/timing.h"

// Linux returns an error as its negated number, which is at most this.
enum { MAX_ERRNO = 4095 };

static const struct sxt_column summary_columns[] = {
    SXT_TIMING_SUMMARY_COLUMNS, {"failed", SXT_COLUMN_COUNT, 0}, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(0), {"result", SXT_COLUMN_ID, SXT_COLUMN_SPARE}, {0}};

static const struct sxt_table summary = {
    .name = "summary", .title = "System calls", .columns = summary_columns};
static const struct sxt_table worst = {.name = "worst", .title = "Longest calls", .columns = worst_columns};

struct calls {
    struct sxt_timing *timing;
    SXT_ARRAY(struct sxt_start) starts; // By thread slot.
};

static void calls_cleanup(struct calls *calls)
{
    for (size_t i = 0; i < calls->starts.count; i++)
        sxt_text_deinit(&calls->starts.items[i].groups);
    free(calls->starts.items);
}

static struct sxt_error *leave(struct calls *calls, const struct sxt_kernel_event *event,
                               struct sxt_start *start)
{
    if (!start->open || !sxt_ends_syscall(event, start->time)) {
        sxt_timing_stray(calls->timing, event);
        return NULL;
    }
    // What the model has learnt of the thread during the call was true before it too.
    struct sxt_who now = sxt_timing_who(calls->timing, event, event->current);
    if (start->who.pid == SXT_UNKNOWN_ID)
        start->who.pid = now.pid;
    if (start->who.comm.kind == SXT_NULL)
        start->who.comm = now.comm;

    int64_t result = sxt_kernel_integer(event->cls, event->event, SXT_K_RESULT);
    struct sxt_ending ending = {
        .name = sxt_machine_name(calls->timing->machine, event->current->syscall),
        .failed = result < 0 && result >= -MAX_ERRNO,
        .details = {sxt_id_cell(result)},
    };
    return sxt_timing_end(calls->timing, event, start, &ending);
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct calls *calls = context;
    const struct sxt_thread *thread = event->current;
    bool entry = event->cls->kind == SXT_KERNEL_SYSCALL_ENTRY;
    if (!thread) {
        if (!entry)
            sxt_timing_stray(calls->timing, event);
        return NULL;
    }
    SXT_TRY(SXT_REACH(&calls->starts, thread->slot));
    struct sxt_start *start = &calls->starts.items[thread->slot];
    return entry ? sxt_timing_begin(calls->timing, event, sxt_timing_who(calls->timing, event, thread), start)
                 : leave(calls, event, start);
}

static struct sxt_error *replay(struct sxt_timing *timing)
{
    SXT_AUTO(calls) struct calls calls = {.timing = timing};
    struct sxt_observer observer = {.context = &calls, .kinds = SXT_SYSCALL_KINDS, .event = observe};
    return sxt_machine_run(timing->machine, &observer, 1);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    return sxt_find_lack(set, SXT_NEED(SYSCALLS), lack);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    static const struct sxt_timing_kind kind = {
        .summary = &summary,
        .worst = &worst,
        .things = "system calls",
        .no_start = "exits with no entry",
        .no_end = "entries with no exit",
        .replay = replay,
    };
    SXT_TRY(sxt_require(query->set, missing));
    return sxt_timing_run(&kind, query, args, NULL);
}

const struct sxt_analysis sxt_syscalls_analysis = {
    .name = "syscalls",
    .summary = "how long system calls took, and which failed",
    .description =
        "Times each system call of a Linux kernel trace from entry to exit, sleep included. A call "
        "is reported if it starts between --begin and --end.",
    .examples = "sextant syscalls TRACE\n"
                "sextant syscalls --by comm --filter 'ret < 0' TRACE\n"
                "sextant syscalls --filter '$name == \"*fsync\"' --top 3 TRACE",
    SXT_TIMING_ARGUMENTS,
    .tables = (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table, NULL},
    .run = run,
    .missing = missing,
};
