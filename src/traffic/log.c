#include "traffic/log.h"

enum { ARRAYS = 5 };

static struct sxt_paged *array_of(struct sxt_io_log *log, size_t index)
{
    struct sxt_paged *arrays[ARRAYS] = {&log->actions, &log->sockets, &log->exchanges, &log->threads,
                                        &log->by_thread};
    return arrays[index];
}

// Sockets and threads are used all along, and would push the rest out of a shared window.
void sxt_io_log_init(struct sxt_io_log *log, size_t memory)
{
    *log = (struct sxt_io_log){
        .actions = SXT_PAGED(&log->pager, struct sxt_action),
        .sockets = SXT_PAGED(&log->socket_pager, struct sxt_socket),
        .exchanges = SXT_PAGED(&log->pager, struct sxt_exchange),
        .threads = SXT_PAGED(&log->socket_pager, struct sxt_io_thread),
        .by_thread = SXT_PAGED(&log->pager, uint32_t),
        .names = SXT_STRING_TABLE(&log->socket_pager),
        .pager.more_plain = memory - memory / 4,
        .socket_pager.more_plain = memory / 4,
    };
}

void sxt_io_log_deinit(struct sxt_io_log *log)
{
    for (size_t i = 0; i < ARRAYS; i++)
        sxt_paged_deinit(array_of(log, i));
    sxt_string_table_deinit(&log->names);
    sxt_pager_deinit(&log->pager);
    sxt_pager_deinit(&log->socket_pager);
}

struct sxt_error *sxt_io_log_save(struct sxt_io_log *log, struct sxt_file_place place)
{
    for (size_t i = 0; i < ARRAYS; i++)
        SXT_TRY(sxt_paged_save(array_of(log, i), &place));
    return sxt_string_table_save(&log->names, &place);
}

struct sxt_error *sxt_io_log_load(struct sxt_io_log *log, struct sxt_file_place place)
{
    for (size_t i = 0; i < ARRAYS; i++)
        SXT_TRY(sxt_paged_load(array_of(log, i), &place));
    return sxt_string_table_load(&log->names, &place);
}

size_t sxt_actions_before(const struct sxt_io_log *log, const struct sxt_io_thread *thread, sxt_ns time)
{
    size_t low = 0;
    for (size_t high = thread->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sxt_action_at(log, sxt_nth_action(log, thread, middle))->time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool divides_time(const struct sxt_action *action)
{
    return action->kind == SXT_ACTION_WAKE ? action->confirmed : action->kind <= SXT_ACTION_POLL;
}

struct sxt_error *sxt_index_by_thread(struct sxt_io_log *log)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < log->actions.count; i++) {
        struct sxt_action *action = sxt_action_at(log, i);
        action->next = divides_time(action) ? sxt_io_thread_at(log, action->thread)->count++ : SXT_NONE;
    }
    for (uint32_t i = 0; i < log->threads.count; i++) {
        sxt_io_thread_at(log, i)->first = count;
        count += sxt_io_thread_at(log, i)->count;
    }
    SXT_TRY(sxt_paged_extend(&log->by_thread, count));
    for (uint32_t i = 0; i < log->actions.count; i++) {
        const struct sxt_action *action = sxt_action_at(log, i);
        if (action->next != SXT_NONE)
            *SXT_PAGED_AT(&log->by_thread, uint32_t,
                          sxt_io_thread_at(log, action->thread)->first + action->next) = i;
    }
    return NULL;
}
