// log.h: what one host's threads did with their sockets, and which request each such action was for.
//
//     kernel events ─► actions, sockets ─► exchanges ─► each action's request and cause
//                      observer.c          exchanges.c  owners.c
//
// An exchange is a request and its answer, as one end of a connection saw them. At a server's end it is a
// *request*, and at a client's end a *call*. Times are on the host's own clock. Things are known by their
// numbers, which are SXT_NONE where there is none.
#pragma once

#include "base/flow.h"
#include "base/ns.h"
#include "base/string_table.h"

enum sxt_action_kind {
    // A thread's, on a socket. Once exchanges are made, each of these has one.
    SXT_ACTION_READ,
    SXT_ACTION_ACCEPT,
    SXT_ACTION_WRITE,
    SXT_ACTION_CONNECT,
    // A thread's, on none.
    SXT_ACTION_NOTIFY, // It wrote to an eventfd or a pipe that `target` polls.
    SXT_ACTION_WAKE,   // It woke `target` from a futex, or created it.
    SXT_ACTION_POLL,   // It returned from epoll_wait or its like.
    SXT_ACTION_DRAIN,  // It read its notifications.
    SXT_ACTION_SLEEP,  // On a futex. Only for a thread that has used no socket.
    // The kernel's, on a socket.
    SXT_ACTION_ARRIVAL,
    SXT_ACTION_SECOND_ARRIVAL, // Of bytes that were seen before, and may have been dropped since.
    SXT_ACTION_RESEND,
    SXT_ACTION_HANDSHAKE, // Its end.
    SXT_ACTION_LABEL,     // Bytes arrived that look like a request.
    SXT_ACTION_NONE,      // It failed, or proved to mean nothing.
};

struct sxt_action {
    sxt_ns time; // When a write was first sent, and when any other call returned.
    union {
        sxt_ns arrived;  // A read's bytes or an accepted connection; SXT_NO_TIME if that was not seen.
        sxt_ns returned; // A write.
        sxt_ns entered;  // A poll.
        struct {
            uint32_t label, title;
        };
    };
    uint32_t thread;
    uint32_t target;   // The socket, unless its kind says otherwise.
    uint32_t exchange; // Of an action on a socket; of the others, the request that it was for.
    uint32_t cause;    // The action that led to it. An answer's read has its call's last action.
    uint32_t next;     // Among the inputs that a thread has yet to act on; then its place among its thread's.
    uint32_t previous; // In its exchange.
    uint32_t bytes;
    uint8_t kind;
    bool slept : 1;        // In its call.
    bool timed_out : 1;    // A poll, or a signal ended it.
    bool consumed : 1;     // An input that has been acted on.
    bool guessed : 1;      // Its request was one of several that it might have been for.
    bool shares_cause : 1; // Which was for another request, that this one had waited behind.
    bool confirmed : 1;    // It led to its request's answer.
};

enum sxt_socket_role { SXT_ROLE_UNKNOWN, SXT_ROLE_CLIENT, SXT_ROLE_SERVER };

// One end of a connection.
struct sxt_socket {
    struct sxt_flow flow; // Outgoing. Its protocol is 0 if it is not known, as for every Unix socket.
    uint32_t same_as;     // Its descriptor and its packets were first seen apart.
    uint32_t wakes;       // A thread of the writer's own process that a write has woken.
    uint32_t reads, writes, largest_write;
    uint32_t partner_host, partner, votes; // The other end, as most of its exchanges have it (peers.c).
    uint32_t handshake_bytes;              // What a client sent to set up TLS, as far as a capture shows.
    uint32_t exchange;                     // The latest.
    uint32_t exchanges, overlaps;          // How many it had, and how often it was seen to carry two at once.
    uint32_t label, title;
    sxt_ns arrived, established; // The first byte that is unread; a connection that is not yet accepted.
    sxt_ns closed;
    struct sxt_sequence {
        sxt_ns time;
        uint32_t end;
        uint16_t ip_id;
        bool known;
    } sent, received; // The furthest bytes in the packets' headers.
    uint8_t role;
    bool proven : 1; // It is no pipe or file.
    bool datagram : 1;
    bool uncounted : 1; // Its calls give messages, not bytes.
    bool wrote_first : 1;
    bool hung_up : 1;     // By either end.
    bool multiplexed : 1; // Its payload says so.
};

struct sxt_exchange {
    // At this end: the request's first byte, and the answer's first and last. SXT_NO_TIME if there is none.
    sxt_ns asked, answered, ended;
    sxt_ns begun;               // Its first action, or else the arrival.
    sxt_ns arrived;             // The request at a server, and the end of the answer at a client.
    sxt_ns established, resent; // Of a call's new connection; and the last time that bytes were sent again.
    uint64_t request_bytes, answer_bytes;
    uint32_t socket;
    uint32_t first, last; // Its actions. One that only the kernel has seen has none.
    uint32_t answerer;    // The thread of the answer's first byte; if it is unread, that of the one before.
    uint32_t parent;      // A call's request.
    uint32_t latest;      // A request's latest action, or that of a call of its.
    uint32_t calls;       // A request's last call, and a call's previous sibling.
    uint32_t peer_host, peer; // The same exchange at the other end (peers.c).
    uint32_t label, title;
    bool is_call : 1;
    bool crossed : 1;  // The next request had arrived before it was answered.
    bool is_first : 1; // Its first action makes its connection.
    bool is_handshake : 1;
    bool joined_by_size : 1;
    bool overlapped : 1; // See sxt_is_overlapped.
};

struct sxt_io_thread {
    int64_t tid, pid;
    sxt_ns born;
    uint32_t name;         // Its own,
    uint32_t program;      // and that of its process's first thread where that is known.
    uint32_t first, count; // In `by_thread`.
    uint32_t notifies;     // The thread that it last notified; or SXT_NONE.
    uint32_t earlier;      // The one that had its tid before.
    bool multiplexes;      // It turns from one request or call to another, and back, as an event loop does.
};

// It must stay where it is.
struct sxt_io_log {
    struct sxt_paged actions, sockets, exchanges, threads;
    struct sxt_paged by_thread; // The actions that divide each thread's time.
    struct sxt_string_table names;
    struct sxt_pager pager, socket_pager;
};

// Beyond `memory` bytes it moves to a temporary file.
void sxt_io_log_init(struct sxt_io_log *log, size_t memory);
void sxt_io_log_deinit(struct sxt_io_log *log);
SXT_DEFINE_AUTO_VALUE(sxt_io_log)

SXT_MUST_USE struct sxt_error *sxt_io_log_save(struct sxt_io_log *log, struct sxt_file_place place);
SXT_MUST_USE struct sxt_error *sxt_io_log_load(struct sxt_io_log *log, struct sxt_file_place place);

static inline struct sxt_action *sxt_action_at(const struct sxt_io_log *log, uint32_t number)
{
    return SXT_PAGED_AT(&log->actions, struct sxt_action, number);
}

static inline struct sxt_socket *sxt_socket_at(const struct sxt_io_log *log, uint32_t number)
{
    return SXT_PAGED_AT(&log->sockets, struct sxt_socket, number);
}

static inline struct sxt_exchange *sxt_exchange_at(const struct sxt_io_log *log, uint32_t number)
{
    return SXT_PAGED_AT(&log->exchanges, struct sxt_exchange, number);
}

static inline struct sxt_io_thread *sxt_io_thread_at(const struct sxt_io_log *log, uint32_t number)
{
    return SXT_PAGED_AT(&log->threads, struct sxt_io_thread, number);
}

static inline bool sxt_is_on_socket(const struct sxt_action *action)
{
    return action->kind <= SXT_ACTION_CONNECT;
}

static inline bool sxt_is_input(const struct sxt_action *action)
{
    return action->kind <= SXT_ACTION_ACCEPT;
}

// Of a thread's actions, in order of time.
static inline uint32_t sxt_nth_action(const struct sxt_io_log *log, const struct sxt_io_thread *thread,
                                      size_t index)
{
    return *SXT_PAGED_AT(&log->by_thread, uint32_t, thread->first + index);
}

// How many of them came before `time`.
size_t sxt_actions_before(const struct sxt_io_log *log, const struct sxt_io_thread *thread, sxt_ns time);

// Whether it is on the socket of the request that it is for.
static inline bool sxt_is_own(const struct sxt_io_log *log, const struct sxt_action *action)
{
    return sxt_is_on_socket(action) && !sxt_exchange_at(log, action->exchange)->is_call;
}

static inline bool sxt_is_on_call(const struct sxt_io_log *log, const struct sxt_action *action)
{
    return sxt_is_on_socket(action) && sxt_exchange_at(log, action->exchange)->is_call;
}

// The request that an action was for.
static inline uint32_t sxt_request_of(const struct sxt_io_log *log, const struct sxt_action *action)
{
    const struct sxt_exchange *exchange =
        sxt_is_on_socket(action) ? sxt_exchange_at(log, action->exchange) : NULL;
    return exchange && exchange->is_call ? exchange->parent : action->exchange;
}

// Whether its connection carried others at the same time, so that its request and answer may be no pair.
static inline bool sxt_is_overlapped(const struct sxt_io_log *log, const struct sxt_exchange *exchange)
{
    // One crossing proves nothing: a TLS server sends its tickets unasked.
    const struct sxt_socket *socket = sxt_socket_at(log, exchange->socket);
    return socket->multiplexed ||
           (socket->overlaps > 1 && (exchange->overlapped || socket->overlaps > socket->exchanges / 10));
}

// NULL for SXT_NONE.
static inline const char *sxt_io_name(const struct sxt_io_log *log, uint32_t name)
{
    return name == SXT_NONE ? NULL : sxt_string_table_get(&log->names, name).data;
}

// The steps after the observer's, in their order.
SXT_MUST_USE struct sxt_error *sxt_make_exchanges(struct sxt_io_log *log);
SXT_MUST_USE struct sxt_error *sxt_find_owners(struct sxt_io_log *log);
// For the last of those.
SXT_MUST_USE struct sxt_error *sxt_index_by_thread(struct sxt_io_log *log);
