// callers.h: what the parts of the observer (observer.h) share: the call that each thread is in, and which
// socket each descriptor stands for.
#pragma once

#include "kernel/machine.h"
#include "kernel/net.h"
#include "kernel/tcp_events.h"
#include "traffic/log.h"

enum sxt_call_effect {
    SXT_CALL_IGNORED,
    SXT_CALL_READS,
    SXT_CALL_WRITES,
    SXT_CALL_CONNECTS,
    SXT_CALL_SPLICES,
    SXT_CALL_ACCEPTS,
    SXT_CALL_MAKES_SOCKET,
    SXT_CALL_OPENS, // Anything else.
    SXT_CALL_DUPLICATES,
    SXT_CALL_CONTROLS,
    SXT_CALL_CLOSES,
    SXT_CALL_POLLS,
    SXT_CALL_FUTEX,
    SXT_CALL_CLONES,
};

struct sxt_caller {
    const struct sxt_thread *living; // Or NULL.
    uint32_t thread;                 // In the log; SXT_NONE until it has acted.
    int64_t process; // Whose descriptors it uses: its pid, or else the least tid that is known to share them.
    int64_t accepted_fd; // Its latest connection, which a child inherits.
    uint32_t accepted;

    // The call that it is in.
    enum sxt_call_effect effect;
    sxt_ns entered;
    int64_t fd;
    uint32_t socket, action; // The second is a write's or a connect's.
    bool has_sent, slept;
    bool uses_sockets;
    bool was_seen; // To enter any. Until then it may be in one that is older than the trace.
    bool is_private, is_datagram, shares_descriptors; // The futex; the new socket; the new child.
};

struct sxt_io_observer {
    const struct sxt_machine *machine;
    struct sxt_io_log *log;
    SXT_ARRAY(struct sxt_caller) callers;            // By slot.
    SXT_ARRAY(const struct sxt_socket_call *) calls; // By the machine's name, each found on first use.
    struct sxt_map descriptors, flows;               // To sockets,
    struct sxt_map connecting, unaccepted; // as are these, from the kernel's address and the peer's port.
    struct sxt_net_reader *net;
    struct sxt_tcp_reader tcp;
    bool has_capture;
    size_t flows_kept; // When they were last pruned.

    struct sxt_replay_guest *guest; // Optional. It sees the events first.
    void *guest_context;
};

// NULL for the idle thread, or for none.
static inline struct sxt_caller *sxt_caller_of(const struct sxt_io_observer *self,
                                               const struct sxt_thread *thread)
{
    return thread && thread->tid ? &self->callers.items[thread->slot] : NULL;
}

// The thread whose own call the event is part of; NULL in an interrupt.
struct sxt_caller *sxt_caller_behind(const struct sxt_io_observer *self,
                                     const struct sxt_kernel_event *event);

SXT_MUST_USE struct sxt_error *sxt_log_socket(struct sxt_io_log *log, uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_log_thread(struct sxt_io_observer *self, const struct sxt_thread *thread,
                                              uint32_t *ret);
// These two leave the name as it is if they find none. A process's first thread may end before the others.
SXT_MUST_USE struct sxt_error *sxt_log_name(struct sxt_io_log *log, const struct sxt_thread *thread,
                                            uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_name_program(struct sxt_io_observer *self,
                                                const struct sxt_caller *caller);
// `thread` is NULL for the kernel's.
SXT_MUST_USE struct sxt_error *sxt_log_action(struct sxt_io_observer *self, const struct sxt_thread *thread,
                                              struct sxt_action action);

uint32_t sxt_socket_of(const struct sxt_io_observer *self, int64_t process, int64_t fd);
// SXT_NONE says that the descriptor is no socket.
SXT_MUST_USE struct sxt_error *sxt_set_socket(struct sxt_io_observer *self, int64_t process, int64_t fd,
                                              uint32_t socket);
bool sxt_has_sockets(const struct sxt_io_observer *self, int64_t process);
void sxt_forget_process(struct sxt_io_observer *self, int64_t process);

// Gives the descriptor of the thread's call a socket, if it has none, and logs a write or a connect.
SXT_MUST_USE struct sxt_error *sxt_use_socket(struct sxt_io_observer *self, const struct sxt_thread *thread);
// The same, when that call has just sent its first packet or woken a reader.
SXT_MUST_USE struct sxt_error *sxt_note_sending(struct sxt_io_observer *self,
                                                const struct sxt_kernel_event *event);
