// sched: how long threads waited for a CPU after being woken (docs/kernel.md).
#include "analysis/request/needs.h"
#include "analysis/timing/timing.h"

static const struct sxt_column summary_columns[] = {SXT_TIMING_SUMMARY_COLUMNS, {0}};
static const struct sxt_column worst_columns[] = {
    SXT_TIMING_WORST_COLUMNS(SXT_COLUMN_DETAIL),
    {"waker", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"waker_tid", SXT_COLUMN_ID, SXT_COLUMN_DETAIL},
    {"previous", SXT_COLUMN_TEXT, SXT_COLUMN_SPARE},
    {"previous_tid", SXT_COLUMN_ID, SXT_COLUMN_DETAIL},
    {0},
};

static const struct sxt_table summary = {
    .name = "summary", .title = "From wake-up to running", .columns = summary_columns};
static const struct sxt_table worst = {.name = "worst", .title = "Longest waits", .columns = worst_columns};

struct wakeup {
    struct sxt_start start;
    struct sxt_value waker, waker_tid;
};

struct wakeups {
    struct sxt_timing *timing;
    SXT_ARRAY(struct wakeup) threads; // By slot.
};

static void wakeups_cleanup(struct wakeups *wakeups)
{
    for (size_t i = 0; i < wakeups->threads.count; i++)
        sxt_text_deinit(&wakeups->threads.items[i].start.groups);
    free(wakeups->threads.items);
}

static void note_waker(const struct sxt_timing *timing, const struct sxt_kernel_event *event,
                       struct wakeup *wakeup)
{
    const struct sxt_cpu *cpu = event->cpu;
    struct sxt_who who = sxt_timing_who(timing, event, event->current);
    wakeup->waker =
        cpu->depth ? sxt_machine_name(timing->machine, cpu->frames[cpu->depth - 1].name) : who.comm;
    wakeup->waker_tid = cpu->depth ? sxt_null() : sxt_id_cell(who.tid);
}

static struct sxt_error *wake(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                              struct wakeup *wakeup)
{
    // A sched_wakeup may fire on the CPU that gets the thread, so it does not tell who woke it.
    if (event->cls->kind != SXT_KERNEL_WAKEUP)
        note_waker(timing, event, wakeup);
    else if (!event->target->waking_seen)
        wakeup->waker = wakeup->waker_tid = sxt_null();
    if (event->cls->kind == SXT_KERNEL_WAKING && timing->machine->layout.kinds & SXT_KIND(WAKEUP))
        return NULL;
    return sxt_timing_begin(timing, event, sxt_timing_who(timing, event, event->target), &wakeup->start);
}

static struct sxt_error *switch_in(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                                   struct wakeup *wakeup)
{
    struct sxt_start *start = &wakeup->start;
    if (!start->open || start->time != event->target->woken)
        return NULL;
    start->who.cpu = event->cpu->id;
    start->who.pid = event->target->pid;

    struct sxt_who previous = sxt_timing_who(timing, event, event->current);
    struct sxt_ending ending = {
        .name = start->who.comm,
        .details = {wakeup->waker, wakeup->waker_tid, previous.comm, sxt_id_cell(previous.tid)},
    };
    return sxt_timing_end(timing, event, start, &ending);
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct wakeups *wakeups = context;
    if (!event->target || !event->target->tid)
        return NULL;
    SXT_TRY(SXT_REACH(&wakeups->threads, event->target->slot));
    struct wakeup *wakeup = &wakeups->threads.items[event->target->slot];
    return event->cls->kind == SXT_KERNEL_SWITCH ? switch_in(wakeups->timing, event, wakeup)
                                                 : wake(wakeups->timing, event, wakeup);
}

static struct sxt_error *replay(struct sxt_timing *timing)
{
    SXT_AUTO(wakeups) struct wakeups wakeups = {.timing = timing};
    struct sxt_observer observer = {
        .context = &wakeups,
        .kinds = SXT_KIND(SWITCH) | SXT_KIND(WAKING) | SXT_KIND(WAKEUP) | SXT_KIND(FIRST_WAKEUP),
        .event = observe,
    };
    return sxt_machine_run(timing->machine, &observer, 1);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_text *out)
{
    return sxt_needs_kernel(set, SXT_KIND(SWITCH) | SXT_KIND(WAKING), out);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    static const struct sxt_timing_kind kind = {
        .summary = &summary, .worst = &worst, .things = "wake-ups", .replay = replay};
    SXT_TRY(sxt_require(query->set, missing));
    return sxt_timing_run(&kind, query, args, NULL);
}

const struct sxt_analysis sxt_sched_analysis = {
    .name = "sched",
    .summary = "how long woken threads waited for a CPU",
    .description =
        "Times each wake-up of a Linux kernel trace until the thread runs, and says who woke it and "
        "who had the CPU before it. $tid, $pid and $comm are those of the thread that is woken.",
    .examples = "sextant sched TRACE\n"
                "sextant sched --by tid TRACE\n"
                "sextant sched --filter 'prio < 0' --top 3 TRACE",
    SXT_TIMING_ARGUMENTS,
    .tables = (const struct sxt_table *const[]){&summary, &worst, &sxt_histogram_table, NULL},
    .run = run,
    .missing = missing,
};
