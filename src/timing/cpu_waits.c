// Times the waits of threads for a CPU.
#include <inttypes.h>

#include "base/time_text.h"
#include "timing/observers.h"

enum wait_kind { WAKEUP, PREEMPTED, FORK };

struct wait {
    struct sxt_start start;
    enum wait_kind kind;
    struct sxt_value waker;
    int64_t waker_tid;
};

// A wait is a stretch in which the model has the thread as runnable, so that `threads` adds up the same.
struct waits {
    struct sxt_timing *timing;
    const struct sxt_kernel_event *event; // The one that the model is applying.
    SXT_ARRAY(struct wait) threads;       // By slot.
    sxt_ns now;                           // Of the latest event.
    sxt_ns longest;                       // Of those that have ended.
};

static void waits_cleanup(struct waits *waits)
{
    for (size_t i = 0; i < waits->threads.count; i++)
        sxt_text_deinit(&waits->threads.items[i].start.groups);
    free(waits->threads.items);
}

static void name_waker(struct wait *wait, const struct sxt_thread *thread)
{
    wait->waker = thread ? thread->name : sxt_null();
    wait->waker_tid = thread ? thread->tid : SXT_UNKNOWN_ID;
}

static struct sxt_error *wake(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                              struct wait *wait)
{
    const struct sxt_thread *thread = event->target;
    bool is_waiting = wait->start.open;
    // A sched_wakeup may fire on the CPU that gets the thread, so it does not tell who woke it.
    if (event->cls->kind == SXT_KERNEL_WAKEUP) {
        if (!is_waiting && !thread->waking_seen)
            name_waker(wait, NULL);
    } else if (!is_waiting) {
        const struct sxt_frame *frame = sxt_interrupt_behind(timing->machine, event);
        name_waker(wait, frame ? NULL : event->current);
        if (frame)
            wait->waker = sxt_machine_name(timing->machine, frame->name);
    }
    if (!is_waiting || wait->kind == PREEMPTED || event->cls->kind == SXT_KERNEL_WAKING)
        return NULL;
    // It is only now queued. Expressions get this event, as they do for any other wake-up.
    struct sxt_kernel_event queued = *event;
    queued.time = wait->start.time;
    sxt_timing_cancel(timing, &wait->start);
    return sxt_timing_begin(timing, &queued, sxt_timing_who(event, thread), &wait->start);
}

static struct sxt_error *switch_in(struct waits *waits, const struct sxt_kernel_event *event,
                                   struct wait *wait)
{
    static const char *const kinds[] = {[WAKEUP] = "wakeup", [PREEMPTED] = "preempted", [FORK] = "fork"};
    struct sxt_start *start = &wait->start;
    if (!start->open)
        return NULL;
    if (!start->verdict.refused)
        waits->longest = SXT_MAX(waits->longest, sxt_ns_sub(event->time, start->time));
    start->who.cpu = event->cpu->id;
    start->who.pid = event->target->pid;

    struct sxt_who previous = sxt_timing_who(event, event->current);
    struct sxt_ending ending = {
        .name = start->who.comm,
        .kind = kinds[wait->kind],
        .details = {wait->waker, sxt_id_or_null(wait->waker_tid), previous.comm, sxt_id_or_null(previous.tid),
                    sxt_string(kinds[wait->kind])},
    };
    return sxt_timing_end(waits->timing, event, start, &ending);
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct waits *waits = context;
    enum sxt_kernel_kind kind = event->cls->kind;
    if (SXT_UNLIKELY(!event->event) && (waits->timing->conditions.count || waits->timing->by.count))
        return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "--filter and --by need events for the switches"),
                              "record with -e sched:sched_switch in place of --switch-events");
    waits->event = event;
    waits->now = event->time;
    if (!event->target || !event->target->tid || kind > SXT_KERNEL_FIRST_WAKEUP)
        return NULL;
    struct wait *wait = &waits->threads.items[event->target->slot];
    return kind == SXT_KERNEL_SWITCH ? switch_in(waits, event, wait) : wake(waits->timing, event, wait);
}

static struct sxt_error *thread_changed(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time)
{
    struct waits *waits = context;
    (void)time;
    if (fact == SXT_FACT_BIRTH)
        return SXT_REACH(&waits->threads, thread->slot);
    if (fact != SXT_FACT_STATUS || thread->renumbering)
        return NULL;
    struct wait *wait = &waits->threads.items[thread->slot];
    const struct sxt_kernel_event *event = waits->event;
    wait->start.open = false;
    // The state dump does not say since when.
    if (thread->status != SXT_STATUS_RUNNABLE || event->cls->kind == SXT_KERNEL_DUMP_THREAD)
        return NULL;
    enum sxt_kernel_kind kind = event->cls->kind;
    if (kind == SXT_KERNEL_SWITCH)
        wait->kind = thread->preempted ? PREEMPTED : WAKEUP;
    else
        wait->kind = kind == SXT_KERNEL_FORK || kind == SXT_KERNEL_FIRST_WAKEUP ? FORK : WAKEUP;
    if (wait->kind != WAKEUP)
        name_waker(wait, wait->kind == FORK ? event->current : NULL);
    // So a switch's fields always mean the same to expressions: `next` is the thread that waited.
    struct sxt_kernel_event start = *event;
    start.event = kind == SXT_KERNEL_SWITCH ? NULL : event->event;
    return sxt_timing_begin(waits->timing, &start, sxt_timing_who(event, thread), &wait->start);
}

// A thread that starves to the end of the trace has the worst wait of all, and is in no table.
static struct sxt_error *tell_starved(const struct waits *waits)
{
    const struct sxt_start *oldest = NULL;
    for (size_t i = 0; i < waits->threads.count; i++) {
        const struct sxt_start *start = &waits->threads.items[i].start;
        if (start->open && sxt_timing_is_chosen(start->verdict) && (!oldest || start->time < oldest->time))
            oldest = start;
    }
    sxt_ns age = oldest ? sxt_ns_sub(waits->now, oldest->time) : 0;
    if (!oldest || age <= waits->longest)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_duration(&text, age);
    sxt_say(waits->timing->query->monitor, SXT_WARNING,
            "on %s, the longest wait never ended: thread %" PRId64 " was still waiting after %s",
            waits->timing->host->name, oldest->who.tid, sxt_text_string(&text));
    return sxt_text_error(&text);
}

struct sxt_error *sxt_cpu_waits_replay(struct sxt_timing *timing)
{
    SXT_AUTO(waits) struct waits waits = {.timing = timing};
    struct sxt_observer observer = {
        .context = &waits,
        .kinds = SXT_KIND(SWITCH) | SXT_KIND(WAKING) | SXT_KIND(WAKEUP) | SXT_KIND(FIRST_WAKEUP) |
                 SXT_KIND(FORK) | SXT_KIND(DUMP_THREAD),
        .event = observe,
        .thread_changed = thread_changed,
    };
    SXT_TRY(sxt_machine_run(timing->machine, &observer, 1));
    SXT_EACH(wait, &waits.threads)
        sxt_timing_leave_open(timing, &wait->start);
    return tell_starved(&waits);
}
