#include "traffic/system_calls.h"

#include "kernel/arguments.h"

// Linux's numbers, whatever system reads the trace.
enum {
    LINUX_MSG_PEEK = 2,
    LINUX_MSG_ERRQUEUE = 0x2000,
    LINUX_SOCK_DGRAM = 2,
    LINUX_SOCK_TYPE = 0xf,
    LINUX_F_DUPFD = 0,
    LINUX_F_DUPFD_CLOEXEC = 1030,
    LINUX_EINPROGRESS = 115,
    LINUX_FUTEX_PRIVATE = 128,
    LINUX_CLONE_FILES = 0x400,
};

enum { EVENTFD_BYTES = 8 };

struct sxt_socket_call {
    const char *names[10];
    enum sxt_call_effect effect;
    bool only_sockets, counts_messages, makes_threads;
    uint8_t flags, address; // The places of these arguments; or 0.
};

static const struct sxt_socket_call calls[] = {
    {{"read", "readv"}, .effect = SXT_CALL_READS},
    {{"recv", "recvfrom"}, SXT_CALL_READS, true, .flags = 3},
    {{"recvmsg"}, SXT_CALL_READS, true, .flags = 2},
    {{"recvmmsg"}, SXT_CALL_READS, true, true, .flags = 3},
    {{"write", "writev", "sendfile", "sendfile64"}, .effect = SXT_CALL_WRITES},
    {{"sendto"}, SXT_CALL_WRITES, true, .address = 4},
    {{"send", "sendmsg"}, SXT_CALL_WRITES, .only_sockets = true},
    {{"sendmmsg"}, SXT_CALL_WRITES, true, .counts_messages = true},
    {{"connect"}, SXT_CALL_CONNECTS, .only_sockets = true},
    {{"splice"}, .effect = SXT_CALL_SPLICES},
    {{"accept", "accept4"}, .effect = SXT_CALL_ACCEPTS},
    {{"socket"}, .effect = SXT_CALL_MAKES_SOCKET},
    {{"open", "openat", "openat2", "creat", "eventfd2", "timerfd_create"}, .effect = SXT_CALL_OPENS},
    {{"dup", "dup2", "dup3"}, .effect = SXT_CALL_DUPLICATES},
    {{"fcntl", "fcntl64"}, .effect = SXT_CALL_CONTROLS},
    {{"close"}, .effect = SXT_CALL_CLOSES},
    {{"epoll_wait", "epoll_pwait", "epoll_pwait2", "poll", "ppoll", "select", "_newselect", "pselect6"},
     .effect = SXT_CALL_POLLS},
    {{"futex", "futex_time64"}, .effect = SXT_CALL_FUTEX},
    {{"clone"}, .effect = SXT_CALL_CLONES},
    {{"clone3"}, SXT_CALL_CLONES, .makes_threads = true}, // Mostly. Its flags are not recorded.
};

static const struct sxt_socket_call *call_named(const char *name)
{
    static const struct sxt_socket_call ignored = {.effect = SXT_CALL_IGNORED};
    for (size_t i = 0; i < SXT_COUNT(calls); i++)
        for (const char *const *known = calls[i].names; *known; known++)
            if (strcmp(*known, name) == 0)
                return &calls[i];
    return &ignored;
}

static bool has_bits(const struct sxt_kernel_event *event, unsigned place, int64_t bits)
{
    int64_t value = sxt_syscall_argument(event, place);
    return value != SXT_UNKNOWN_ID && value & bits;
}

static struct sxt_error *start_transfer(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                        struct sxt_caller *caller, const struct sxt_socket_call *call)
{
    if (caller->fd < 0 ||
        (call->flags && has_bits(event, call->flags, LINUX_MSG_PEEK | LINUX_MSG_ERRQUEUE))) {
        caller->effect = SXT_CALL_IGNORED;
        return NULL;
    }
    if (caller->socket == SXT_NONE && !call->only_sockets)
        return NULL;
    SXT_TRY(sxt_use_socket(self, event->current));
    struct sxt_socket *socket = sxt_socket_at(self->log, caller->socket);
    socket->proven |= call->only_sockets;
    caller->uses_sockets |= socket->proven;
    socket->uncounted |= call->counts_messages;
    socket->datagram |= call->address && has_bits(event, call->address, -1);
    return NULL;
}

// Now, since another thread can get the number before the call returns.
static struct sxt_error *close_socket(struct sxt_io_observer *self, const struct sxt_caller *caller)
{
    struct sxt_socket *socket = sxt_socket_at(self->log, caller->socket);
    socket->closed = caller->entered;
    return sxt_set_socket(self, caller->process, caller->fd, SXT_NONE);
}

static struct sxt_error *find_call(struct sxt_io_observer *self, uint32_t name,
                                   const struct sxt_socket_call **ret)
{
    SXT_TRY(SXT_REACH(&self->calls, name));
    if (!self->calls.items[name])
        self->calls.items[name] = call_named(sxt_machine_name(self->machine, name).s.data);
    *ret = self->calls.items[name];
    return NULL;
}

struct sxt_error *sxt_enter_socket_call(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    struct sxt_caller *caller = sxt_caller_of(self, event->current);
    const struct sxt_socket_call *call;
    if (!caller || event->name >= SXT_UNKNOWN_NAME)
        return NULL;
    SXT_TRY(find_call(self, event->name, &call));
    caller->was_seen = true;
    if (!(caller->effect = call->effect))
        return NULL;
    caller->entered = event->time;
    caller->action = SXT_NONE;
    caller->has_sent = caller->slept = false;
    if (call->effect == SXT_CALL_FUTEX)
        caller->is_private = has_bits(event, 1, LINUX_FUTEX_PRIVATE);
    if (call->effect == SXT_CALL_CLONES)
        caller->shares_descriptors = call->makes_threads || has_bits(event, 0, LINUX_CLONE_FILES);
    if (call->effect >= SXT_CALL_POLLS)
        return NULL;
    caller->fd = sxt_syscall_int(event, 0);
    if (call->effect == SXT_CALL_SPLICES) {
        bool writes = sxt_socket_of(self, caller->process, sxt_syscall_int(event, 2)) != SXT_NONE;
        caller->effect = writes ? SXT_CALL_WRITES : SXT_CALL_READS;
        caller->fd = sxt_syscall_int(event, writes ? 2 : 0);
    }
    caller->socket = sxt_socket_of(self, caller->process, caller->fd);
    int64_t second = sxt_syscall_int(event, 1);
    if (call->effect == SXT_CALL_MAKES_SOCKET)
        caller->is_datagram = second != SXT_UNKNOWN_ID && (second & LINUX_SOCK_TYPE) == LINUX_SOCK_DGRAM;
    if (call->effect == SXT_CALL_CONTROLS && (second == LINUX_F_DUPFD || second == LINUX_F_DUPFD_CLOEXEC))
        caller->effect = SXT_CALL_DUPLICATES;
    if (call->effect == SXT_CALL_CLOSES && caller->socket != SXT_NONE)
        return close_socket(self, caller);
    return caller->effect <= SXT_CALL_CONNECTS ? start_transfer(self, event, caller, call) : NULL;
}

static void count_transfer(struct sxt_socket *socket, bool writes, uint32_t bytes)
{
    socket->wrote_first |= writes && !socket->reads && !socket->writes;
    socket->reads += !writes && socket->reads < UINT16_MAX;
    socket->writes += writes && socket->writes < UINT16_MAX;
    socket->largest_write = SXT_MAX(socket->largest_write, writes ? bytes : 0);
    socket->closed = SXT_NO_TIME; // By a process that had handed it on.
}

static void finish_output(struct sxt_io_observer *self, const struct sxt_caller *caller, sxt_ns time,
                          int64_t result)
{
    struct sxt_action *action = sxt_action_at(self->log, caller->action);
    struct sxt_socket *socket = sxt_socket_at(self->log, caller->socket);
    action->returned = time;
    action->slept = caller->slept;
    action->target = caller->socket;
    if (caller->effect == SXT_CALL_CONNECTS && (!result || result == -LINUX_EINPROGRESS || caller->has_sent))
        socket->role = SXT_ROLE_CLIENT;
    else if (caller->effect == SXT_CALL_WRITES && result > 0)
        count_transfer(socket, true, action->bytes = (uint32_t)result);
    else
        action->kind = SXT_ACTION_NONE;
}

static struct sxt_error *make_socket(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                     struct sxt_caller *caller, int64_t fd)
{
    uint32_t number = sxt_map_remove(&self->unaccepted, (uint64_t)sxt_integer_of(event, SXT_K_PEER_PORT));
    SXT_TRY(number == SXT_NONE ? sxt_log_socket(self->log, &number) : NULL);
    SXT_TRY(sxt_set_socket(self, caller->process, fd, number));
    struct sxt_socket *socket = sxt_socket_at(self->log, number);
    socket->proven = true;
    if (caller->effect == SXT_CALL_MAKES_SOCKET) {
        socket->datagram = caller->is_datagram;
        return NULL;
    }
    socket->role = SXT_ROLE_SERVER;
    caller->accepted = number;
    caller->accepted_fd = fd;
    return sxt_log_action(
        self, event->current,
        (struct sxt_action){
            .time = event->time, .target = number, .kind = SXT_ACTION_ACCEPT, .slept = caller->slept});
}

// Whoever reads an eventfd is the one that its writes are for.
static struct sxt_error *note_notified(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                       const struct sxt_caller *caller, int64_t bytes)
{
    struct sxt_socket *socket = sxt_socket_at(self->log, caller->socket);
    return bytes == EVENTFD_BYTES && !socket->proven && socket->wakes == SXT_NONE
               ? sxt_log_thread(self, event->current, &socket->wakes)
               : NULL;
}

struct sxt_error *sxt_leave_socket_call(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    struct sxt_caller *caller = sxt_caller_of(self, event->current);
    if (caller && !caller->was_seen && event->name < SXT_UNKNOWN_NAME) {
        const struct sxt_socket_call *call;
        SXT_TRY(find_call(self, event->name, &call));
        caller->effect = call->effect == SXT_CALL_ACCEPTS || call->effect == SXT_CALL_READS
                             ? call->effect
                             : SXT_CALL_IGNORED;
        caller->was_seen = caller->slept = true;
    } else if (!caller || !caller->effect || !sxt_ends_syscall(event, caller->entered)) {
        return NULL;
    }
    int64_t result = sxt_integer_of(event, SXT_K_RESULT);
    switch (caller->effect) {
    case SXT_CALL_READS:
        if (result <= 0 || caller->socket == SXT_NONE)
            return NULL;
        count_transfer(sxt_socket_at(self->log, caller->socket), false, 0);
        SXT_TRY(note_notified(self, event, caller, result));
        return sxt_log_action(self, event->current,
                              (struct sxt_action){.time = event->time,
                                                  .target = caller->socket,
                                                  .bytes = (uint32_t)result,
                                                  .kind = SXT_ACTION_READ,
                                                  .slept = caller->slept});
    case SXT_CALL_WRITES:
    case SXT_CALL_CONNECTS:
        // An eventfd shows by its size, even if whoever polls it is awake.
        if (caller->socket == SXT_NONE && result == EVENTFD_BYTES && sxt_has_sockets(self, caller->process))
            SXT_TRY(sxt_use_socket(self, event->current));
        if (caller->action != SXT_NONE)
            finish_output(self, caller, event->time, result);
        return NULL;
    case SXT_CALL_ACCEPTS:
    case SXT_CALL_MAKES_SOCKET:
        return result < 0 ? NULL : make_socket(self, event, caller, result);
    case SXT_CALL_OPENS:
        return sxt_set_socket(self, caller->process, result, SXT_NONE);
    case SXT_CALL_DUPLICATES:
        return sxt_set_socket(self, caller->process, result, caller->socket);
    case SXT_CALL_POLLS:
        if (caller->thread == SXT_NONE && !sxt_has_sockets(self, caller->process))
            return NULL;
        return sxt_log_action(self, event->current,
                              (struct sxt_action){.time = event->time,
                                                  .entered = caller->entered,
                                                  .kind = SXT_ACTION_POLL,
                                                  .slept = caller->slept,
                                                  .timed_out = result <= 0});
    default:
        return NULL;
    }
}
