// The rows of threads: by process, the busiest first, and within one by id.
#include <inttypes.h>

#include "history/schema.h"
#include "server/instants.h"
#include "server/rows.h"

enum { KTHREADD = 2 };

static struct sxt_error *last_fact(const struct sxt_history *history, sxt_attr folder, const char *fact,
                                   struct sxt_value *ret)
{
    return sxt_last_value(history, sxt_attr_named(history, folder, fact), ret);
}

static struct sxt_error *describe(const struct sxt_host_history *owner, sxt_attr folder,
                                  sxt_state_times *times, struct sxt_thread_entry *thread)
{
    const struct sxt_history *history = owner->history;
    struct sxt_value pid, ppid;
    SXT_TRY(last_fact(history, folder, SXT_ATTR_NAME, &thread->name));
    SXT_TRY(last_fact(history, folder, SXT_ATTR_PID, &pid));
    SXT_TRY(last_fact(history, folder, SXT_ATTR_PPID, &ppid));
    thread->process = pid.kind == SXT_INT && pid.i >= 0 ? pid.i : SXT_NO_PROCESS;
    if (!owner->models && (thread->tid == KTHREADD || (ppid.kind == SXT_INT && ppid.i == KTHREADD)))
        thread->process = SXT_KERNEL_PROCESS;
    struct sxt_span span = sxt_history_span(history);
    SXT_TRY(sxt_history_state_times(history, sxt_attr_named(history, folder, SXT_ATTR_STATUS), span.begin,
                                    span.end, times));
    for (size_t i = 0; i < times->count; i++) {
        struct sxt_value status = sxt_history_value(history, times->items[i].state);
        if (status.kind == SXT_STRING && sxt_str_equal(status.s, sxt_str("running")))
            thread->running = times->items[i].time;
    }
    thread->activity = sxt_share_of_span(history, thread->running);
    return NULL;
}

static int in_display_order(const void *left, const void *right)
{
    const struct sxt_thread_entry *a = left, *b = right;
    if (a->process_running != b->process_running)
        return SXT_COMPARE(b->process_running, a->process_running);
    return a->process != b->process ? SXT_COMPARE(a->process, b->process) : SXT_COMPARE(a->tid, b->tid);
}

static size_t end_of_process(const struct sxt_thread_entry *threads, size_t count, size_t first)
{
    size_t end = first;
    while (end < count && threads[end].process == threads[first].process)
        end++;
    return end;
}

static void arrange(struct sxt_thread_entry *threads, size_t count)
{
    sxt_sort(threads, count, sizeof(*threads), in_display_order);
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t running = 0;
        end = end_of_process(threads, count, first);
        for (size_t i = first; i < end; i++)
            running += threads[i].running;
        for (size_t i = first; i < end; i++)
            threads[i].process_running = running;
    }
    sxt_sort(threads, count, sizeof(*threads), in_display_order);
}

static struct sxt_str name_of(const struct sxt_thread_entry *thread)
{
    return thread->name.kind == SXT_STRING ? thread->name.s : sxt_str("unnamed");
}

static void name_process(const struct sxt_thread_entry *threads, size_t count, bool alone,
                         struct sxt_text *out)
{
    const struct sxt_thread_entry *leader = threads;
    for (size_t i = 0; i < count; i++)
        if (threads[i].tid == threads[i].process)
            leader = &threads[i];
    out->length = 0;
    if (leader->process >= 0)
        sxt_text_printf(out, "%.*s (%" PRId64 ")", SXT_STR_ARGS(name_of(leader)), leader->process);
    else
        sxt_text_add(out, leader->process == SXT_KERNEL_PROCESS ? "Kernel threads"
                          : alone                               ? "Threads"
                                                                : "Process not known");
}

struct sxt_error *sxt_put_threads(struct sxt_text *out, uint32_t host, struct sxt_thread_entry *threads,
                                  size_t count, bool instants)
{
    arrange(threads, count);
    SXT_AUTO(sxt_text) struct sxt_text group = {0};
    for (size_t i = 0, end = 0; i < count; i++) {
        const struct sxt_thread_entry *thread = &threads[i];
        if (i == end) {
            end = end_of_process(threads, count, i);
            name_process(thread, end - i, end - i == count, &group);
        }
        sxt_put_row_entry(out, (struct sxt_row_entry){{SXT_ROW_THREAD, host, thread->tid},
                                                      sxt_str(sxt_text_string(&group)),
                                                      name_of(thread),
                                                      thread->activity,
                                                      instants});
    }
    return sxt_text_error(&group);
}

struct sxt_error *sxt_list_threads(struct sxt_call *call, uint32_t host, struct sxt_text *out)
{
    if (sxt_host_shows_instants(call, host))
        return sxt_list_instants(call, host, out);
    const struct sxt_host_history *owner = sxt_schedule_of(call, host);
    SXT_AUTO_ARRAY(struct sxt_thread_entry) threads = {0};
    SXT_AUTO_FREE sxt_state_times times = {0};
    SXT_EACH_FOLDER(folder, owner->history, SXT_ATTR_THREADS)
    {
        struct sxt_value tid = sxt_attr_number(owner->history, folder);
        if (tid.kind == SXT_NULL || sxt_attr_named(owner->history, folder, SXT_ATTR_STATUS) == SXT_NONE)
            continue;
        struct sxt_thread_entry thread = {.tid = tid.i};
        SXT_TRY(describe(owner, folder, &times, &thread));
        SXT_TRY(SXT_PUSH(&threads, thread));
        SXT_TRY(sxt_call_check(call));
    }
    return sxt_put_threads(out, host, threads.items, threads.count, false);
}
