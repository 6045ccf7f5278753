#include "traffic/packets.h"

#include "traffic/labels.h"

// A bridge shows one packet several times. Without an IP id to go by, copies are taken to be this close.
#define COPIES_WITHIN (10 * SXT_MILLISECOND)

// Connections that were closed are only forgotten when there are this many flows.
enum { FLOWS_BEFORE_PRUNING = 1 << 16 };
enum { LABELLED_BYTES = 512 };

static uint64_t key_of(const struct sxt_flow *flow)
{
    return sxt_hash_bytes(flow, sizeof(*flow), 0);
}

// A flow that only passes through this host has no reader or writer, and goes too.
static struct sxt_error *prune_flows(struct sxt_io_observer *self)
{
    SXT_AUTO(sxt_map) struct sxt_map all = self->flows;
    self->flows = (struct sxt_map){0};
    for (size_t i = 0; i < all.capacity; i++) {
        uint32_t number = all.slots[i].value;
        const struct sxt_socket *socket = number == SXT_NONE ? NULL : sxt_socket_at(self->log, number);
        if (socket && socket->closed == SXT_NO_TIME &&
            (socket->proven || self->log->sockets.count - number < FLOWS_BEFORE_PRUNING / 2))
            SXT_TRY(sxt_map_put(&self->flows, all.slots[i].key, number));
    }
    self->flows_kept = self->flows.count;
    return NULL;
}

static struct sxt_error *give_flow(struct sxt_io_observer *self, uint32_t socket, const struct sxt_flow *flow)
{
    sxt_socket_at(self->log, socket)->flow = *flow;
    SXT_TRY(self->flows.count > 2 * self->flows_kept + FLOWS_BEFORE_PRUNING ? prune_flows(self) : NULL);
    return sxt_map_put(&self->flows, key_of(flow), socket);
}

static struct sxt_error *find_socket(struct sxt_io_observer *self, const struct sxt_flow *flow, bool is_new,
                                     uint32_t *ret)
{
    if (!is_new && (*ret = sxt_map_get(&self->flows, key_of(flow))) != SXT_NONE)
        return NULL;
    SXT_TRY(sxt_log_socket(self->log, ret));
    return give_flow(self, *ret, flow);
}

static void merge(struct sxt_socket *into, uint32_t number, struct sxt_socket *from)
{
    from->same_as = number;
    into->wrote_first |= from->wrote_first && !into->reads && !into->writes;
    into->reads += from->reads;
    into->writes += from->writes;
    into->largest_write = SXT_MAX(into->largest_write, from->largest_write);
    into->role = from->role ? from->role : into->role;
}

// The descriptor of the call in hand has this flow.
static struct sxt_error *bind_flow(struct sxt_io_observer *self, const struct sxt_thread *thread,
                                   const struct sxt_flow *flow)
{
    struct sxt_caller *caller = sxt_caller_of(self, thread);
    SXT_TRY(sxt_use_socket(self, thread));
    struct sxt_socket *own = sxt_socket_at(self->log, caller->socket);
    if (SXT_LIKELY(memcmp(&own->flow, flow, sizeof(*flow)) == 0))
        return NULL;
    if (flow->protocol != SXT_TCP) { // One socket may serve any number of peers.
        own->datagram = own->proven = true;
        own->flow = own->flow.protocol ? own->flow : *flow;
        return NULL;
    }
    uint32_t known = caller->effect == SXT_CALL_CONNECTS ? SXT_NONE : sxt_map_get(&self->flows, key_of(flow));
    bool lacks_flow = !own->flow.source_port;
    if (known == SXT_NONE && lacks_flow) {
        own->proven = true;
        return give_flow(self, caller->socket, flow);
    }
    SXT_TRY(known == SXT_NONE ? find_socket(self, flow, true, &known) : NULL);
    if (lacks_flow && own->same_as == SXT_NONE) // Otherwise its descriptor was closed unseen.
        merge(sxt_socket_at(self->log, known), known, own);
    sxt_socket_at(self->log, known)->proven = true;
    caller->socket = known;
    return sxt_set_socket(self, caller->process, caller->fd, known);
}

static struct sxt_error *note(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                              uint32_t socket, enum sxt_action_kind kind)
{
    return sxt_log_action(self, NULL,
                          (struct sxt_action){.time = event->time, .target = socket, .kind = kind});
}

static void end_flow(struct sxt_io_observer *self, const struct sxt_flow *flow)
{
    uint32_t socket = sxt_map_get(&self->flows, key_of(flow));
    if (socket != SXT_NONE)
        sxt_socket_at(self->log, socket)->hung_up = true;
}

// A socket has no port yet when it starts to connect.
static struct sxt_error *change_state(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                      const struct sxt_tcp_event *tcp)
{
    const struct sxt_caller *caller = sxt_caller_behind(self, event);
    if (tcp->new_state == SXT_TCP_SYN_SENT && caller && caller->effect == SXT_CALL_CONNECTS) {
        sxt_socket_at(self->log, caller->socket)->flow = tcp->flow;
        return sxt_map_put(&self->connecting, tcp->socket, caller->socket);
    }
    uint32_t socket =
        tcp->old_state == SXT_TCP_SYN_SENT ? sxt_map_remove(&self->connecting, tcp->socket) : SXT_NONE;
    if (tcp->old_state == SXT_TCP_ESTABLISHED)
        end_flow(self, &tcp->flow);
    if (tcp->new_state != SXT_TCP_ESTABLISHED)
        return NULL;
    SXT_TRY(socket == SXT_NONE ? find_socket(self, &tcp->flow, true, &socket)
                               : give_flow(self, socket, &tcp->flow));
    sxt_socket_at(self->log, socket)->role =
        tcp->old_state == SXT_TCP_SYN_RECV ? SXT_ROLE_SERVER : SXT_ROLE_CLIENT;
    return note(self, event, socket, SXT_ACTION_HANDSHAKE);
}

struct sxt_error *sxt_observe_tcp(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    enum sxt_kernel_kind kind = event->cls->kind;
    struct sxt_tcp_event tcp;
    SXT_TRY(sxt_tcp_read(&self->tcp, event->event, &tcp));
    if (!tcp.flow.protocol || (kind == SXT_KERNEL_TCP_SEGMENT && !tcp.bytes))
        return NULL;
    if (kind == SXT_KERNEL_TCP_STATE)
        return change_state(self, event, &tcp);
    if (kind == SXT_KERNEL_TCP_READ) {
        struct sxt_caller *caller = sxt_caller_of(self, event->current);
        if (caller && !caller->was_seen) {
            SXT_TRY(find_socket(self, &tcp.flow, false, &caller->socket));
            sxt_socket_at(self->log, caller->socket)->proven = true;
            return NULL;
        }
        caller = sxt_caller_behind(self, event);
        return caller && caller->effect == SXT_CALL_READS ? bind_flow(self, event->current, &tcp.flow) : NULL;
    }
    uint32_t socket = kind == SXT_KERNEL_TCP_RESEND ? sxt_map_get(&self->connecting, tcp.socket) : SXT_NONE;
    SXT_TRY(socket == SXT_NONE ? find_socket(self, &tcp.flow, false, &socket) : NULL);
    return note(self, event, socket, kind == SXT_KERNEL_TCP_RESEND ? SXT_ACTION_RESEND : SXT_ACTION_ARRIVAL);
}

// The client's last flight is short, unless its first request comes with it.
static bool sets_up_tls(const struct sxt_request_bytes *bytes)
{
    enum { LONGEST_FINISH = 100 };
    return !bytes->is_datagram &&
           (sxt_str_starts(bytes->captured, "\x16\x03") ||
            (sxt_str_starts(bytes->captured, "\x14\x03") && bytes->sent <= LONGEST_FINISH));
}

static struct sxt_error *note_label(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                    const struct sxt_net_header *header, uint32_t socket)
{
    char payload[LABELLED_BYTES];
    struct sxt_request_label text;
    struct sxt_request_bytes bytes = {
        {payload, sxt_net_payload(self->net, event->event, payload, sizeof(payload))},
        header->payload,
        header->flow.protocol == SXT_UDP,
        header->flow.destination_port};
    if (!bytes.captured.length)
        return NULL;
    bool has_label = sxt_label_request(&bytes, &text);
    sxt_socket_at(self->log, socket)->multiplexed |= text.multiplexed;
    sxt_socket_at(self->log, socket)->handshake_bytes += sets_up_tls(&bytes) ? header->payload : 0;
    if (!has_label)
        return NULL;
    struct sxt_action action = {.time = event->time, .target = socket, .kind = SXT_ACTION_LABEL};
    SXT_TRY(sxt_string_table_intern(&self->log->names, sxt_str(text.label), &action.label));
    SXT_TRY(sxt_string_table_intern(&self->log->names, sxt_str(text.title), &action.title));
    return sxt_log_action(self, NULL, action);
}

enum novelty { NEW, COPY, REPEATED };

static enum novelty compare_sequence(struct sxt_sequence *furthest, const struct sxt_net_header *header,
                                     sxt_ns time)
{
    bool opens = header->flags & SXT_TCP_SYN;
    uint32_t end = header->sequence + header->payload + opens;
    bool is_new = !furthest->known || (opens ? end != furthest->end : (int32_t)(end - furthest->end) > 0);
    if (!is_new && (header->ip_id ? (int16_t)(header->ip_id - furthest->ip_id) <= 0
                                  : sxt_ns_sub(time, furthest->time) < COPIES_WITHIN))
        return COPY;
    *furthest = (struct sxt_sequence){time, is_new ? end : furthest->end, header->ip_id, true};
    return is_new ? NEW : REPEATED;
}

static struct sxt_error *observe_send(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                      const struct sxt_net_header *header)
{
    const struct sxt_caller *caller = sxt_caller_behind(self, event);
    if (caller && caller->effect <= SXT_CALL_CONNECTS && !caller->has_sent) {
        // A read of a file may send packets too, but only to fetch it.
        bool is_evidence = caller->effect != SXT_CALL_READS || caller->socket != SXT_NONE;
        SXT_TRY(is_evidence ? sxt_note_sending(self, event) : NULL);
        // A capture's packet is now and then joined to the wrong event, so it overrules nothing.
        if (is_evidence && header &&
            !(self->has_capture && sxt_socket_at(self->log, caller->socket)->flow.source_port))
            SXT_TRY(bind_flow(self, event->current, &header->flow));
        // A datagram's receiver is not known by its flow, so its sender has the label.
        if (header && header->flow.protocol == SXT_UDP && caller->effect == SXT_CALL_WRITES)
            SXT_TRY(note_label(self, event, header, caller->socket));
    }
    if (!header || header->flow.protocol != SXT_TCP || !(header->payload || header->flags & SXT_TCP_SYN) ||
        self->machine->layout.kinds & SXT_KIND(TCP_RESEND))
        return NULL;
    uint32_t socket = sxt_map_get(&self->flows, key_of(&header->flow));
    return socket != SXT_NONE &&
                   compare_sequence(&sxt_socket_at(self->log, socket)->sent, header, event->time) == REPEATED
               ? note(self, event, socket, SXT_ACTION_RESEND)
               : NULL;
}

static struct sxt_error *observe_reception(struct sxt_io_observer *self, const struct sxt_kernel_event *event,
                                           const struct sxt_net_header *header)
{
    uint64_t kinds = self->machine->layout.kinds;
    bool opens = header->flags & SXT_TCP_SYN, answers = header->flags & SXT_TCP_ACK;
    struct sxt_flow flow = sxt_flow_reversed(&header->flow);
    if (header->flags & (SXT_TCP_FIN | SXT_TCP_RST))
        end_flow(self, &flow);
    if (flow.protocol != SXT_TCP || (opens ? kinds & SXT_KIND(TCP_STATE) : !header->payload))
        return NULL;
    uint32_t number;
    SXT_TRY(find_socket(self, &flow, false, &number));
    struct sxt_socket *socket = sxt_socket_at(self->log, number);
    if (opens && !answers && socket->received.known && socket->received.end != header->sequence + 1) {
        SXT_TRY(find_socket(self, &flow, true, &number)); // The ports are in use again.
        socket = sxt_socket_at(self->log, number);
    }
    enum novelty novelty = compare_sequence(&socket->received, header, event->time);
    if (novelty == COPY)
        return NULL;
    if (opens) {
        socket->role = answers ? SXT_ROLE_CLIENT : SXT_ROLE_SERVER;
        SXT_TRY(answers ? NULL : sxt_map_put(&self->unaccepted, flow.destination_port, number));
        return note(self, event, number, SXT_ACTION_HANDSHAKE);
    }
    if (novelty == NEW && socket->role != SXT_ROLE_CLIENT)
        SXT_TRY(note_label(self, event, header, number));
    return kinds & SXT_KIND(TCP_SEGMENT)
               ? NULL
               : note(self, event, number, novelty == NEW ? SXT_ACTION_ARRIVAL : SXT_ACTION_SECOND_ARRIVAL);
}

struct sxt_error *sxt_observe_packet(struct sxt_io_observer *self, const struct sxt_kernel_event *event)
{
    struct sxt_net_header header;
    bool known = sxt_net_read(self->net, event->event, &header) && sxt_flow_has_addresses(&header.flow);
    if (event->cls->kind == SXT_KERNEL_NET_SEND)
        return observe_send(self, event, known ? &header : NULL);
    return known ? observe_reception(self, event, &header) : NULL;
}
