// Tells clients from servers, and splits each socket's actions into exchanges: a new one starts whenever
// the client speaks again after an answer.
#include "kernel/net.h"
#include "traffic/log.h"

enum {
    FIRST_EPHEMERAL_PORT = 32768,
    NOTIFICATION_BYTES = 8, // An eventfd's, and more than goes through a pipe for the purpose.
    UNANSWERED_WRITES = 4,  // After so many with no read at all, it is a log that is being shipped.
    LISTENING = 2,          // So many connections at one port show that it is a server's.
};

static struct sxt_error *count_ports(const struct sxt_io_log *log, struct sxt_map *ports)
{
    for (uint32_t i = 0; i < log->sockets.count; i++) {
        const struct sxt_socket *socket = sxt_socket_at(log, i);
        if (socket->flow.protocol != SXT_TCP || socket->same_as != SXT_NONE)
            continue;
        uint16_t port =
            socket->role == SXT_ROLE_CLIENT ? socket->flow.destination_port : socket->flow.source_port;
        uint32_t count = sxt_map_get(ports, port);
        SXT_TRY(sxt_map_put(ports, port, socket->role || count != SXT_NONE ? LISTENING : 1));
    }
    return NULL;
}

// For a connection that is older than the trace. Who speaks first is the weakest sign, as the trace may begin
// in the middle of a request.
static enum sxt_socket_role guess_role(const struct sxt_socket *socket, const struct sxt_map *ports)
{
    uint16_t own = socket->flow.source_port, peer = socket->flow.destination_port;
    bool serves = !socket->wrote_first;
    if ((own < FIRST_EPHEMERAL_PORT) != (peer < FIRST_EPHEMERAL_PORT))
        serves = own < FIRST_EPHEMERAL_PORT;
    else if ((sxt_map_get(ports, own) == LISTENING) != (sxt_map_get(ports, peer) == LISTENING))
        serves = sxt_map_get(ports, own) == LISTENING;
    return serves ? SXT_ROLE_SERVER : SXT_ROLE_CLIENT;
}

static bool is_notifier(const struct sxt_socket *socket)
{
    return !socket->flow.protocol && !socket->role && socket->wakes != SXT_NONE &&
           socket->largest_write <= NOTIFICATION_BYTES;
}

static bool carries_requests(const struct sxt_socket *socket)
{
    bool is_tcp = socket->flow.protocol == SXT_TCP;
    if (is_notifier(socket))
        return false;
    return (socket->reads && socket->writes) ||
           (socket->writes <= UNANSWERED_WRITES && (is_tcp || socket->role == SXT_ROLE_SERVER));
}

static struct sxt_error *assign_roles(struct sxt_io_log *log)
{
    SXT_AUTO(sxt_map) struct sxt_map ports = {0};
    SXT_TRY(count_ports(log, &ports));
    for (uint32_t i = 0; i < log->sockets.count; i++) {
        struct sxt_socket *socket = sxt_socket_at(log, i);
        if (!carries_requests(socket)) {
            socket->wakes = is_notifier(socket) ? socket->wakes : SXT_NONE;
            socket->role = SXT_ROLE_UNKNOWN;
        } else if (!socket->role) {
            socket->role = (uint8_t)guess_role(socket, &ports);
        }
    }
    return NULL;
}

static struct sxt_error *start_exchange(struct sxt_io_log *log, uint32_t number)
{
    struct sxt_socket *socket = sxt_socket_at(log, number);
    bool crossed = socket->exchange != SXT_NONE && sxt_exchange_at(log, socket->exchange)->crossed;
    socket->exchange = (uint32_t)log->exchanges.count;
    socket->exchanges++;
    return sxt_paged_push(
        &log->exchanges,
        &(struct sxt_exchange){SXT_NO_TIME, SXT_NO_TIME, SXT_NO_TIME, SXT_NO_TIME, SXT_NO_TIME, SXT_NO_TIME,
                               SXT_NO_TIME, .socket = number, .first = SXT_NONE, .last = SXT_NONE,
                               .answerer = SXT_NONE, .parent = SXT_NONE, .latest = SXT_NONE,
                               .calls = SXT_NONE, .peer = SXT_NONE, .label = SXT_NONE, .title = SXT_NONE,
                               .is_call = socket->role == SXT_ROLE_CLIENT, .overlapped = crossed});
}

static void add_request_part(struct sxt_socket *socket, struct sxt_exchange *exchange,
                             const struct sxt_action *action)
{
    if (exchange->asked == SXT_NO_TIME && action->bytes) {
        exchange->asked = action->time;
        exchange->arrived = exchange->is_call ? SXT_NO_TIME : action->arrived;
    }
    exchange->is_handshake = socket->handshake_bytes && socket->handshake_bytes >= action->bytes;
    socket->handshake_bytes -= SXT_MIN(socket->handshake_bytes, action->bytes);
    exchange->request_bytes = action->bytes + (socket->datagram ? 0 : exchange->request_bytes);
}

static void add_answer_part(struct sxt_socket *socket, struct sxt_exchange *exchange,
                            const struct sxt_action *action)
{
    if (exchange->answered == SXT_NO_TIME) {
        exchange->answered = action->time;
        exchange->answerer = action->thread;
        exchange->answer_bytes = action->bytes;
        // The client has spoken again without waiting for this answer.
        exchange->crossed = !exchange->is_call && socket->arrived != SXT_NO_TIME;
        exchange->overlapped |= exchange->crossed;
        socket->overlaps += exchange->crossed;
    } else if (!socket->datagram) {
        exchange->answer_bytes += action->bytes;
    }
    exchange->ended =
        exchange->is_call || !action->slept ? action->time : SXT_MAX(action->time, action->returned);
}

static struct sxt_error *add_to_exchange(struct sxt_io_log *log, uint32_t number, struct sxt_action *action)
{
    struct sxt_socket *socket = sxt_socket_at(log, action->target);
    struct sxt_exchange *exchange =
        socket->exchange == SXT_NONE ? NULL : sxt_exchange_at(log, socket->exchange);
    bool serves = socket->role == SXT_ROLE_SERVER, asks = sxt_is_input(action) == serves;
    if (!exchange || (asks && (exchange->answered != SXT_NO_TIME || (serves && socket->datagram)))) {
        SXT_TRY(start_exchange(log, action->target));
        exchange = sxt_exchange_at(log, socket->exchange);
        exchange->first = number;
        exchange->begun = action->time;
        exchange->is_first = action->kind == SXT_ACTION_ACCEPT || action->kind == SXT_ACTION_CONNECT;
    }
    if (serves && !asks && exchange->first == number && socket->arrived != SXT_NO_TIME) {
        // The read began before the trace did, so its descriptor is not known.
        exchange->asked = exchange->arrived = socket->arrived;
        socket->arrived = SXT_NO_TIME;
    } else if (action->kind == SXT_ACTION_ACCEPT) {
        action->arrived = socket->established;
    } else if (action->kind == SXT_ACTION_READ) {
        action->arrived = socket->arrived;
        socket->arrived = SXT_NO_TIME;
        if (exchange->label == SXT_NONE) {
            exchange->label = socket->label;
            exchange->title = socket->title;
        }
        socket->label = SXT_NONE;
    }
    (asks ? add_request_part : add_answer_part)(socket, exchange, action);
    action->exchange = socket->exchange;
    action->previous = exchange->last;
    exchange->last = number;
    return NULL;
}

static void note_kernel_action(struct sxt_io_log *log, struct sxt_socket *socket,
                               const struct sxt_action *action)
{
    struct sxt_exchange none,
        *exchange = socket->exchange == SXT_NONE ? &none : sxt_exchange_at(log, socket->exchange);
    bool is_client = socket->role == SXT_ROLE_CLIENT;
    switch (action->kind) {
    case SXT_ACTION_ARRIVAL:
        socket->arrived = socket->arrived == SXT_NO_TIME ? action->time : socket->arrived;
        if (is_client)
            exchange->arrived = action->time;
        break;
    case SXT_ACTION_SECOND_ARRIVAL:
        if (socket->arrived != SXT_NO_TIME && is_client)
            exchange->arrived = action->time;
        socket->arrived = socket->arrived == SXT_NO_TIME ? SXT_NO_TIME : action->time;
        break;
    case SXT_ACTION_RESEND:
        exchange->resent = action->time;
        break;
    case SXT_ACTION_HANDSHAKE:
        socket->established = exchange->established = action->time;
        break;
    default:
        if (is_client && socket->datagram) {
            exchange->label = action->label;
            exchange->title = action->title;
        } else if (!is_client && !socket->datagram && socket->label == SXT_NONE) {
            socket->label = action->label;
            socket->title = action->title;
        }
    }
}

// For an action on anything that carries no requests.
static void note_notification(struct sxt_io_log *log, const struct sxt_socket *socket,
                              struct sxt_action *action)
{
    bool is_for_it = socket->wakes == action->thread;
    if (socket->wakes == SXT_NONE || action->kind != (is_for_it ? SXT_ACTION_READ : SXT_ACTION_WRITE)) {
        action->kind = SXT_ACTION_NONE;
        return;
    }
    action->kind = is_for_it ? SXT_ACTION_DRAIN : SXT_ACTION_NOTIFY;
    action->target = socket->wakes;
    if (!is_for_it)
        sxt_io_thread_at(log, action->thread)->notifies = socket->wakes;
}

// A server that hangs does not even read.
static struct sxt_error *add_unread_request(struct sxt_io_log *log, uint32_t number)
{
    struct sxt_socket *socket = sxt_socket_at(log, number);
    if (socket->role != SXT_ROLE_SERVER || socket->arrived == SXT_NO_TIME || socket->same_as != SXT_NONE ||
        socket->hung_up || (!socket->proven && socket->sent.known))
        return NULL;
    if (socket->exchange == SXT_NONE || sxt_exchange_at(log, socket->exchange)->answered != SXT_NO_TIME) {
        uint32_t thread =
            socket->exchange == SXT_NONE ? SXT_NONE : sxt_exchange_at(log, socket->exchange)->answerer;
        SXT_TRY(start_exchange(log, number));
        sxt_exchange_at(log, socket->exchange)->answerer = thread;
    }
    struct sxt_exchange *exchange = sxt_exchange_at(log, socket->exchange);
    if (exchange->asked == SXT_NO_TIME) {
        exchange->asked = exchange->arrived = socket->arrived;
        exchange->begun = exchange->first == SXT_NONE ? socket->arrived : exchange->begun;
        exchange->label = socket->label;
        exchange->title = socket->title;
    }
    return NULL;
}

struct sxt_error *sxt_make_exchanges(struct sxt_io_log *log)
{
    SXT_TRY(assign_roles(log));
    for (uint32_t i = 0; i < log->actions.count; i++) {
        struct sxt_action *action = sxt_action_at(log, i);
        if (action->kind == SXT_ACTION_NONE || (action->thread != SXT_NONE && !sxt_is_on_socket(action)))
            continue;
        while (sxt_socket_at(log, action->target)->same_as != SXT_NONE)
            action->target = sxt_socket_at(log, action->target)->same_as;
        struct sxt_socket *socket = sxt_socket_at(log, action->target);
        if (!socket->role) {
            note_notification(log, socket, action);
        } else if (sxt_is_on_socket(action)) {
            SXT_TRY(add_to_exchange(log, i, action));
        } else {
            note_kernel_action(log, socket, action);
        }
    }
    for (uint32_t i = 0; i < log->sockets.count; i++)
        SXT_TRY(add_unread_request(log, i));
    return NULL;
}
