#include "timeline/row_entry.h"

#include <inttypes.h>
#include <math.h>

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

struct sxt_error *sxt_visit_threads(struct sxt_row_visitor visitor, uint32_t host,
                                    struct sxt_thread_entry *threads, size_t count, bool instants)
{
    arrange(threads, count);
    SXT_AUTO(sxt_text) struct sxt_text group = {0};
    for (size_t i = 0, end = 0; i < count; i++) {
        const struct sxt_thread_entry *thread = &threads[i];
        if (i == end) {
            end = end_of_process(threads, count, i);
            name_process(thread, end - i, end - i == count, &group);
        }
        visitor.visit(visitor.context, (struct sxt_row_entry){{SXT_ROW_THREAD, host, thread->tid},
                                                              sxt_str(sxt_text_string(&group)),
                                                              name_of(thread),
                                                              thread->activity,
                                                              instants});
    }
    return sxt_text_error(&group);
}

struct sxt_error *sxt_last_state(const struct sxt_history *history, sxt_attr attr, struct sxt_state *ret)
{
    struct sxt_interval interval = {.start = SXT_NS_MAX};
    while (interval.state.kind <= SXT_STATE_UNKNOWN && interval.start != SXT_NS_MIN)
        SXT_TRY(sxt_history_at(history, attr, interval.start - 1, &interval));
    *ret = interval.state;
    return NULL;
}

double sxt_share_of_span(const struct sxt_history *history, uint64_t time)
{
    struct sxt_span span = sxt_history_span(history);
    return span.begin < span.end ? fmin(1, (double)time / (double)sxt_ns_sub(span.end, span.begin)) : 0;
}

int sxt_by_label(const void *left, const void *right)
{
    return strverscmp(((const struct sxt_row_entry *)left)->label.data,
                      ((const struct sxt_row_entry *)right)->label.data);
}
