#include "traffic/callers.h"

// Under this descriptor a process has its highest, in place of a socket.
enum { HIGHEST = -1, MOST_DESCRIPTORS = 1 << 24 };

struct sxt_caller *sxt_caller_behind(const struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    struct sxt_caller *caller = sxt_caller_of(self, event->current);
    return caller && caller->effect && sxt_ends_syscall(event, caller->entered) &&
                   !sxt_interrupt_behind(self->machine, event)
               ? caller
               : NULL;
}

static struct sxt_error *append(struct sxt_paged *array, const void *item, const char *what)
{
    return array->count < SXT_NONE - 1
               ? sxt_paged_push(array, item)
               : sxt_error_hint(sxt_fail(SXT_E_LIMIT, "a host has more than %u %s", SXT_NONE - 1, what),
                                SXT_SHORTER_TRACE);
}

struct sxt_error *sxt_log_socket(struct sxt_io_log *log, uint32_t *ret)
{
    *ret = (uint32_t)log->sockets.count;
    return append(&log->sockets,
                  &(struct sxt_socket){.same_as = SXT_NONE,
                                       .wakes = SXT_NONE,
                                       .exchange = SXT_NONE,
                                       .label = SXT_NONE,
                                       .title = SXT_NONE,
                                       .arrived = SXT_NO_TIME,
                                       .established = SXT_NO_TIME,
                                       .closed = SXT_NO_TIME},
                  "sockets");
}

struct sxt_error *sxt_log_name(struct sxt_io_log *log, const struct sxt_thread *thread, uint32_t *ret)
{
    return thread && thread->name.kind == SXT_STRING
               ? sxt_string_table_intern(&log->names, thread->name.s, ret)
               : NULL;
}

struct sxt_error *sxt_name_program(struct sxt_io_observer *self, const struct sxt_caller *caller)
{
    return sxt_log_name(self->log, sxt_machine_thread(self->machine, caller->process),
                        &sxt_io_thread_at(self->log, caller->thread)->program);
}

struct sxt_error *sxt_log_thread(struct sxt_io_observer *self, const struct sxt_thread *thread, uint32_t *ret)
{
    struct sxt_caller *caller = sxt_caller_of(self, thread);
    if (SXT_UNLIKELY(caller->thread == SXT_NONE)) {
        caller->thread = (uint32_t)self->log->threads.count;
        SXT_TRY(append(&self->log->threads,
                       &(struct sxt_io_thread){thread->tid, thread->pid, .name = SXT_NONE,
                                               .program = SXT_NONE, .notifies = SXT_NONE},
                       "threads"));
        SXT_TRY(sxt_name_program(self, caller));
    }
    *ret = caller->thread;
    return NULL;
}

struct sxt_error *sxt_log_action(struct sxt_io_observer *self, const struct sxt_thread *thread,
                                 struct sxt_action action)
{
    action.thread = action.exchange = action.cause = action.next = action.previous = SXT_NONE;
    SXT_TRY(thread ? sxt_log_thread(self, thread, &action.thread) : NULL);
    return append(&self->log->actions, &action, "actions on sockets");
}

static uint64_t key_of(int64_t process, int64_t fd)
{
    return (uint64_t)process << 32 | (uint32_t)fd;
}

uint32_t sxt_socket_of(const struct sxt_io_observer *self, int64_t process, int64_t fd)
{
    return fd < 0 ? SXT_NONE : sxt_map_get(&self->descriptors, key_of(process, fd));
}

struct sxt_error *sxt_set_socket(struct sxt_io_observer *self, int64_t process, int64_t fd, uint32_t socket)
{
    if (fd < 0 || fd >= MOST_DESCRIPTORS)
        return NULL;
    if (socket == SXT_NONE) {
        sxt_map_remove(&self->descriptors, key_of(process, fd));
        return NULL;
    }
    uint32_t highest = sxt_map_get(&self->descriptors, key_of(process, HIGHEST));
    if (highest == SXT_NONE || highest < fd)
        SXT_TRY(sxt_map_put(&self->descriptors, key_of(process, HIGHEST), (uint32_t)fd));
    return sxt_map_put(&self->descriptors, key_of(process, fd), socket);
}

bool sxt_has_sockets(const struct sxt_io_observer *self, int64_t process)
{
    return sxt_map_get(&self->descriptors, key_of(process, HIGHEST)) != SXT_NONE;
}

void sxt_forget_process(struct sxt_io_observer *self, int64_t process)
{
    uint32_t highest = sxt_map_remove(&self->descriptors, key_of(process, HIGHEST));
    for (uint32_t fd = 0; highest != SXT_NONE && fd <= highest; fd++)
        sxt_map_remove(&self->descriptors, key_of(process, fd));
}

struct sxt_error *sxt_use_socket(struct sxt_io_observer *self, const struct sxt_thread *thread)
{
    struct sxt_caller *caller = sxt_caller_of(self, thread);
    if (caller->socket == SXT_NONE) {
        SXT_TRY(sxt_log_socket(self->log, &caller->socket));
        SXT_TRY(sxt_set_socket(self, caller->process, caller->fd, caller->socket));
    }
    if (caller->action != SXT_NONE || caller->effect == SXT_CALL_READS)
        return NULL;
    // It is logged before its result is known, so that it comes before the read at the other end.
    caller->action = (uint32_t)self->log->actions.count;
    return sxt_log_action(self, thread,
                          (struct sxt_action){.time = caller->entered,
                                              .returned = SXT_NO_TIME,
                                              .target = caller->socket,
                                              .kind = caller->effect == SXT_CALL_WRITES
                                                          ? SXT_ACTION_WRITE
                                                          : SXT_ACTION_CONNECT});
}

struct sxt_error *sxt_note_sending(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    struct sxt_caller *caller = sxt_caller_of(self, event->current);
    SXT_TRY(sxt_use_socket(self, event->current));
    if (!caller->has_sent && caller->action != SXT_NONE)
        sxt_action_at(self->log, caller->action)->time = event->time;
    caller->has_sent = true;
    return NULL;
}
