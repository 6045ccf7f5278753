// A route is walked backwards, from each action to the one that led to it. A read leads to the write at the
// other end, so the walk goes down into a call at its answer and comes up again at its request.
#include "traffic/routes.h"

#include "traffic/legs.h"

// Steps without progress before a loop is assumed, and how deep calls that never ended are followed.
enum { MOST_IDLE_STEPS = 1 << 11, MOST_DEPTH = 32 };
// How many actions one search looks at, so that a long download or a long idle time does not take its square.
enum { MOST_SEARCHED = 1024 };

static void go_to_host(struct sxt_route_builder *self, uint32_t host)
{
    self->host = host;
    self->log = &self->traffic->logs[host];
}

static struct sxt_route_builder start_route(struct sxt_traffic *traffic, uint32_t host, struct sxt_span span,
                                            struct sxt_route *route)
{
    route->legs.count = 0;
    return (struct sxt_route_builder){traffic, route, span, host, &traffic->logs[host]};
}

static sxt_ns from_host(const struct sxt_route_builder *self, uint32_t host, sxt_ns time)
{
    const struct sxt_host *hosts = self->traffic->set->hosts;
    return host == self->host || time == SXT_NO_TIME
               ? time
               : sxt_host_own_time(&hosts[self->host], sxt_host_time(&hosts[host], time));
}

static const struct sxt_action *action_at(const struct sxt_route_builder *self, uint32_t number)
{
    return number == SXT_NONE ? NULL : sxt_action_at(self->log, number);
}

static struct sxt_leg plain_leg(enum sxt_leg_kind kind, uint32_t thread, uint32_t request)
{
    return (struct sxt_leg){
        .kind = kind, .thread = thread, .request = request, .behind = SXT_NONE, .sending_host = SXT_NONE};
}

// For the thread's wait for the other end of the exchange.
static struct sxt_error *waiting_leg(struct sxt_route_builder *self, uint32_t thread, uint32_t number,
                                     struct sxt_leg *ret)
{
    const struct sxt_exchange *exchange = sxt_exchange_at(self->log, number);
    const struct sxt_listener *server =
        exchange->is_call ? sxt_listener_of(self->traffic, self->host, exchange) : NULL;
    // A peer that is traced has done something meanwhile, and there is no telling what.
    bool is_lost = exchange->peer == SXT_NONE && (server || sxt_is_overlapped(self->log, exchange));
    *ret = plain_leg(is_lost ? SXT_LEG_UNKNOWN : SXT_LEG_TRANSIT, thread,
                     exchange->is_call ? exchange->parent : number);
    ret->sending_host = exchange->peer == SXT_NONE ? SXT_NONE : exchange->peer_host;
    return sxt_traffic_connection(self->traffic, sxt_socket_at(self->log, exchange->socket),
                                  &ret->connection);
}

// For bytes that were sent at `sent`, and perhaps again at `resent`.
static struct sxt_error *add_transit(struct sxt_route_builder *self, sxt_ns sent, sxt_ns resent,
                                     struct sxt_leg leg)
{
    const struct sxt_host *host = &self->traffic->set->hosts[self->host];
    if (resent > sent && sxt_host_time(host, resent) <= self->left.end) {
        SXT_TRY(sxt_add_leg(self, resent, leg));
        leg.kind = SXT_LEG_RESENT;
    }
    return sxt_add_leg(self, sent, leg);
}

// One of the exchange's actions that comes soon after `time`, or else its last.
static uint32_t near_action(const struct sxt_io_log *log, uint32_t exchange, sxt_ns time)
{
    uint32_t last = sxt_exchange_at(log, exchange)->last;
    const struct sxt_io_thread *thread = sxt_io_thread_at(log, sxt_action_at(log, last)->thread);
    size_t first = sxt_action_at(log, last)->time > time
                       ? sxt_actions_before(log, thread, sxt_ns_add(time, 1))
                       : thread->count;
    for (size_t i = first; i < SXT_MIN((size_t)thread->count, first + MOST_SEARCHED); i++) {
        const struct sxt_action *action = sxt_action_at(log, sxt_nth_action(log, thread, i));
        if (action->kind == SXT_ACTION_WRITE && action->exchange == exchange)
            return sxt_nth_action(log, thread, i);
    }
    return last;
}

// The last that the other end of the exchange sent by `time`, as an action of that host's; or SXT_NONE.
static uint32_t find_sender(const struct sxt_route_builder *self, const struct sxt_exchange *exchange,
                            sxt_ns time)
{
    const struct sxt_exchange *peer = sxt_peer_of(self->traffic, exchange);
    if (!peer || peer->last == SXT_NONE)
        return SXT_NONE;
    const struct sxt_io_log *log = &self->traffic->logs[exchange->peer_host];
    const struct sxt_host *hosts = self->traffic->set->hosts;
    if (exchange->peer_host != self->host)
        time = sxt_host_own_time(&hosts[exchange->peer_host], sxt_host_time(&hosts[self->host], time));
    uint32_t found = SXT_NONE, at = near_action(log, exchange->peer, time);
    for (size_t i = 0; at != SXT_NONE && i < MOST_SEARCHED; i++) {
        const struct sxt_action *action = sxt_action_at(log, at);
        found = sxt_is_input(action) ? found : at;
        if (found == at && action->time <= time)
            break;
        at = action->previous;
    }
    return found;
}

static sxt_ns time_sent(const struct sxt_route_builder *self, const struct sxt_exchange *exchange,
                        uint32_t sender)
{
    uint32_t host = exchange->peer_host;
    return sender == SXT_NONE
               ? SXT_NO_TIME
               : from_host(self, host, sxt_action_at(&self->traffic->logs[host], sender)->time);
}

// From the arrival of bytes at `thread` back to the action that sent them, on whose host the route then is.
static struct sxt_error *cross(struct sxt_route_builder *self, uint32_t thread, uint32_t number,
                               uint32_t sender)
{
    const struct sxt_exchange *exchange = sxt_exchange_at(self->log, number),
                              *peer = sxt_peer_of(self->traffic, exchange);
    sxt_ns sent = time_sent(self, exchange, sender),
           resent = from_host(self, exchange->peer_host, peer->resent);
    struct sxt_leg leg;
    SXT_TRY(waiting_leg(self, thread, number, &leg));
    bool was_resent =
        resent > sent && sxt_host_time(&self->traffic->set->hosts[self->host], resent) <= self->left.end;
    SXT_TRY(exchange->is_call || !was_resent ? add_transit(self, sent, resent, leg)
                                             : sxt_add_leg(self, resent, leg));
    go_to_host(self, exchange->peer_host);
    if (exchange->is_call || !was_resent)
        return NULL;
    // It is the caller that waits for a request that was lost.
    SXT_TRY(waiting_leg(self, action_at(self, sender)->thread, exchange->peer, &leg));
    return add_transit(self, action_at(self, sender)->time, peer->resent, leg);
}

static struct sxt_thread_stretch stretch_to(const struct sxt_route_builder *self, uint32_t effect,
                                            sxt_ns start)
{
    const struct sxt_action *action = action_at(self, effect);
    return (struct sxt_thread_stretch){
        start, action->cause, effect,
        plain_leg(SXT_LEG_UNKNOWN, action->thread, sxt_request_of(self->log, action))};
}

static struct sxt_error *divide_until(struct sxt_route_builder *self, uint32_t effect, sxt_ns start)
{
    struct sxt_thread_stretch stretch = stretch_to(self, effect, start);
    return sxt_divide_stretch(self, &stretch);
}

// SXT_NO_TIME if that was not seen.
static sxt_ns arrival_of(const struct sxt_route_builder *self, const struct sxt_action *input)
{
    sxt_ns asked = sxt_exchange_at(self->log, input->exchange)->arrived;
    return input->kind == SXT_ACTION_ACCEPT && asked != SXT_NO_TIME && asked <= input->time ? asked
                                                                                            : input->arrived;
}

static struct sxt_error *step_input(struct sxt_route_builder *self, uint32_t *number)
{
    uint32_t effect = *number;
    const struct sxt_action *input = action_at(self, effect), *cause = action_at(self, input->cause);
    const struct sxt_exchange *exchange = sxt_exchange_at(self->log, input->exchange);
    sxt_ns ready = arrival_of(self, input), since = cause ? cause->time : SXT_NS_MIN;
    uint32_t sender = find_sender(self, exchange, ready == SXT_NO_TIME ? input->time : ready);
    ready = ready == SXT_NO_TIME ? time_sent(self, exchange, sender) : ready;
    *number = input->cause;
    if (ready != SXT_NO_TIME && ready <= since)
        return divide_until(self, effect, since);
    struct sxt_thread_stretch pickup = stretch_to(self, effect, ready);
    if (sender != SXT_NONE && arrival_of(self, input) == SXT_NO_TIME) {
        SXT_TRY(waiting_leg(self, input->thread, input->exchange, &pickup.leg));
        pickup.leg.in_transit = true;
        pickup.leg.kind = SXT_LEG_UNKNOWN;
    }
    SXT_TRY(ready == SXT_NO_TIME ? NULL : sxt_divide_stretch(self, &pickup));
    if (sender != SXT_NONE) {
        *number = sender;
        return cross(self, input->thread, input->exchange, sender);
    }
    struct sxt_thread_stretch wait = stretch_to(self, effect, since);
    SXT_TRY(waiting_leg(self, input->thread, input->exchange, &wait.leg));
    if (cause &&
        (ready == SXT_NO_TIME || (self->traffic->is_partial && !sxt_is_overlapped(self->log, exchange))))
        return sxt_divide_stretch(self, &wait);
    return add_transit(self, since, exchange->resent, wait.leg);
}

// Whether the action is on a call that had no answer by `time`.
static bool is_unanswered(const struct sxt_route_builder *self, const struct sxt_action *action, sxt_ns time)
{
    const struct sxt_exchange *call =
        sxt_is_on_call(self->log, action) ? sxt_exchange_at(self->log, action->exchange) : NULL;
    return call && (call->answered == SXT_NO_TIME || call->answered > time);
}

static struct sxt_error *step_output(struct sxt_route_builder *self, uint32_t *number)
{
    uint32_t effect = *number;
    const struct sxt_action *output = action_at(self, effect), *cause = action_at(self, output->cause);
    *number = output->cause;
    if (!cause) {
        const struct sxt_io_thread *thread = sxt_io_thread_at(self->log, output->thread);
        size_t place = thread->multiplexes ? sxt_actions_before(self->log, thread, output->time) : 0;
        return sxt_add_leg(
            self, place ? action_at(self, sxt_nth_action(self->log, thread, place - 1))->time : SXT_NS_MIN,
            plain_leg(SXT_LEG_THREAD, output->thread, sxt_request_of(self->log, output)));
    }
    struct sxt_thread_stretch stretch = stretch_to(self, effect, cause->time);
    if (output->shares_cause) {
        SXT_TRY(sxt_divide_stretch(self, &stretch));
        *number = output->previous;
        stretch =
            (struct sxt_thread_stretch){action_at(self, *number)->time, SXT_NONE, SXT_NONE, stretch.leg};
        stretch.leg.thread = cause->thread;
    }
    if (!sxt_is_on_socket(cause) || sxt_is_input(cause))
        return sxt_divide_stretch(self, &stretch);
    const struct sxt_exchange *exchange = sxt_exchange_at(self->log, cause->exchange);
    struct sxt_leg waiting;
    SXT_TRY(waiting_leg(self, output->thread, cause->exchange, &waiting));
    if (cause->kind == SXT_ACTION_CONNECT && exchange->established > cause->time &&
        exchange->established <= output->time) {
        SXT_TRY(divide_until(self, effect, exchange->established));
        return add_transit(self, cause->time, exchange->resent, waiting);
    }
    if (!exchange->is_call) // It waits until its client has taken the last part.
        stretch.leg = waiting;
    stretch.leg.connection = waiting.connection;
    stretch.leg.gives_up = is_unanswered(self, cause, output->time);
    return sxt_divide_stretch(self, &stretch);
}

static struct sxt_error *walk(struct sxt_route_builder *self, uint32_t number)
{
    for (size_t idle_steps = 0;
         number != SXT_NONE && self->left.end > self->left.begin && idle_steps < MOST_IDLE_STEPS;) {
        sxt_ns before = self->left.end;
        SXT_TRY(sxt_is_input(action_at(self, number)) ? step_input(self, &number)
                                                      : step_output(self, &number));
        idle_steps = self->left.end < before ? 0 : idle_steps + 1;
    }
    return sxt_add_leg(self, SXT_NS_MIN, plain_leg(SXT_LEG_UNKNOWN, SXT_NONE, SXT_NONE));
}

// From the end of what is left back to an action that nothing has followed, and on from there.
static struct sxt_error *walk_after(struct sxt_route_builder *self, uint32_t last)
{
    const struct sxt_action *action = action_at(self, last);
    struct sxt_thread_stretch stretch = {
        action->time, last, SXT_NONE,
        plain_leg(SXT_LEG_UNKNOWN, action->thread, sxt_request_of(self->log, action))};
    SXT_TRY(sxt_divide_stretch(self, &stretch));
    return walk(self, last);
}

static struct sxt_error *walk_unread(struct sxt_route_builder *self, uint32_t number)
{
    const struct sxt_exchange *request = sxt_exchange_at(self->log, number);
    const struct sxt_listener *server = sxt_listener_of(self->traffic, self->host, request);
    uint32_t thread = request->answerer == SXT_NONE && server ? server->thread : request->answerer;
    struct sxt_thread_stretch stretch = {request->asked, SXT_NONE, SXT_NONE,
                                         plain_leg(SXT_LEG_UNKNOWN, thread, number)};
    SXT_TRY(thread == SXT_NONE ? sxt_add_leg(self, request->asked, stretch.leg)
                               : sxt_divide_stretch(self, &stretch));
    uint32_t sender = find_sender(self, request, request->asked);
    SXT_TRY(sender == SXT_NONE ? NULL : cross(self, thread, number, sender));
    return walk(self, sender);
}

static bool is_still_out(const struct sxt_route_builder *self, const struct sxt_action *action)
{
    return is_unanswered(self, action, SXT_NS_MAX) &&
           sxt_socket_at(self->log, action->target)->closed == SXT_NO_TIME;
}

// Goes down through the calls that are still out, to where the request is stuck.
static struct sxt_error *walk_open(struct sxt_route_builder *self, uint32_t last)
{
    for (unsigned depth = 0; depth < MOST_DEPTH && is_still_out(self, action_at(self, last)); depth++) {
        const struct sxt_action *action = action_at(self, last);
        const struct sxt_exchange *call = sxt_exchange_at(self->log, action->exchange),
                                  *peer = sxt_peer_of(self->traffic, call);
        if (peer ? peer->answered != SXT_NO_TIME : self->traffic->is_partial)
            break;
        if (!peer) {
            struct sxt_leg leg;
            SXT_TRY(waiting_leg(self, action->thread, action->exchange, &leg));
            leg.kind = call->resent > action->time ? SXT_LEG_RESENT : leg.kind;
            SXT_TRY(sxt_add_leg(self, action->time, leg));
            return walk(self, last);
        }
        go_to_host(self, call->peer_host);
        if ((last = peer->latest) == SXT_NONE)
            return walk_unread(self, call->peer);
    }
    return walk_after(self, last);
}

struct sxt_error *sxt_route_request(struct sxt_traffic *traffic, uint32_t host, uint32_t number,
                                    struct sxt_span span, struct sxt_route *ret)
{
    struct sxt_route_builder self = start_route(traffic, host, span, ret);
    const struct sxt_exchange *request = sxt_exchange_at(self.log, number);
    if (request->answered == SXT_NO_TIME)
        return request->latest == SXT_NONE ? walk_unread(&self, number) : walk_open(&self, request->latest);
    struct sxt_leg leg;
    SXT_TRY(waiting_leg(&self, action_at(&self, request->last)->thread, number, &leg));
    SXT_TRY(add_transit(&self, request->ended, request->resent, leg));
    return walk_after(&self, request->last);
}

static uint32_t unless_poll(const struct sxt_io_log *log, uint32_t action)
{
    return sxt_action_at(log, action)->kind == SXT_ACTION_POLL ? SXT_NONE : action;
}

// The thread's actions on either side of a time, polls aside.
static void find_neighbours(const struct sxt_io_log *log, const struct sxt_io_thread *thread, sxt_ns time,
                            uint32_t *before, uint32_t *after)
{
    size_t place = sxt_actions_before(log, thread, time);
    *before = *after = SXT_NONE;
    for (size_t i = 0; i < MOST_SEARCHED && place + i < thread->count && *after == SXT_NONE; i++)
        *after = unless_poll(log, sxt_nth_action(log, thread, place + i));
    for (size_t i = 1; i <= MOST_SEARCHED && i <= place && *before == SXT_NONE; i++)
        *before = unless_poll(log, sxt_nth_action(log, thread, place - i));
}

// Whether the span is no more than the life of the action's request, or of its call if it has none.
static bool serves_only(const struct sxt_route_builder *self, uint32_t number, sxt_ns start)
{
    const struct sxt_action *action = action_at(self, number);
    uint32_t request = action ? sxt_request_of(self->log, action) : SXT_NONE;
    if (request == SXT_NONE)
        return action && sxt_io_thread_at(self->log, action->thread)->multiplexes;
    const struct sxt_exchange *exchange = sxt_exchange_at(self->log, request);
    return exchange->first != SXT_NONE && action_at(self, exchange->first)->time <= start;
}

struct sxt_error *sxt_route_thread(struct sxt_traffic *traffic, uint32_t host, uint32_t object,
                                   struct sxt_span span, struct sxt_route *ret)
{
    struct sxt_route_builder self = start_route(traffic, host, span, ret);
    const struct sxt_graph *graph = sxt_graphs_world(traffic->graphs)->execution[host];
    sxt_ns start = sxt_host_own_time(&traffic->set->hosts[host], span.begin),
           end = sxt_host_own_time(&traffic->set->hosts[host], span.end);
    uint32_t number = sxt_traffic_thread(traffic, host, sxt_graph_object(graph, object)->id, end), before,
             after;
    if (number != SXT_NONE) {
        const struct sxt_io_thread *thread = sxt_io_thread_at(self.log, number);
        find_neighbours(self.log, thread, end, &before, &after);
        size_t place = sxt_actions_before(self.log, thread, end);
        bool has_polled = place && sxt_nth_action(self.log, thread, place - 1) != before;
        bool is_inside = before != SXT_NONE && action_at(&self, before)->time >= start;
        bool leads_on =
            after != SXT_NONE && !sxt_is_input(action_at(&self, after)) && serves_only(&self, after, start);
        if (is_inside && !(has_polled && leads_on) && serves_only(&self, before, start))
            return walk_after(&self, before);
        if (leads_on && (thread->multiplexes || is_inside ||
                         sxt_request_of(self.log, action_at(&self, after)) != SXT_NONE))
            return walk(&self, after);
    }
    return sxt_route_whole_thread(host, object, span, ret);
}

struct sxt_error *sxt_route_whole_thread(uint32_t host, uint32_t object, struct sxt_span span,
                                         struct sxt_route *ret)
{
    struct sxt_leg whole = plain_leg(SXT_LEG_THREAD, object, SXT_NONE);
    whole.start = span.begin;
    whole.end = span.end;
    whole.host = host;
    ret->legs.count = 0;
    return SXT_PUSH(&ret->legs, whole);
}

// Whether the thread, which has nothing else to wait for, is in a poll or the read itself at that time.
static bool awaits(const struct sxt_io_log *log, const struct sxt_io_thread *thread, struct sxt_span wait)
{
    size_t place = sxt_actions_before(log, thread, wait.end);
    const struct sxt_action *next =
        place < thread->count ? sxt_action_at(log, sxt_nth_action(log, thread, place)) : NULL;
    return !thread->multiplexes && (!next || (next->kind == SXT_ACTION_POLL && next->entered <= wait.begin));
}

// Whether an event loop's wait only ended because some other request came. Following that would lead to a
// client that has nothing to do with the delay.
static bool is_idle(const struct sxt_route_builder *self, const struct sxt_io_thread *thread,
                    const struct sxt_leg *routed, struct sxt_span wait)
{
    size_t first = sxt_actions_before(self->log, thread, wait.end);
    for (size_t i = first; i < thread->count; i++) {
        const struct sxt_action *action = action_at(self, sxt_nth_action(self->log, thread, i));
        if (i == first ? action->kind != SXT_ACTION_POLL || action->entered > wait.begin || action->timed_out
                       : action->kind == SXT_ACTION_POLL)
            return false;
        if (sxt_is_on_socket(action))
            return sxt_is_input(action) && (action->arrived == SXT_NO_TIME || action->arrived <= wait.end) &&
                   (routed ? sxt_request_of(self->log, action) != routed->request
                           : sxt_is_own(self->log, action));
    }
    return false;
}

static struct sxt_error *route_wait(void *context, const struct sxt_object *object,
                                    const struct sxt_leg *routed, struct sxt_span wait, struct sxt_span span,
                                    struct sxt_route *ret)
{
    struct sxt_route_builder self = start_route(context, object->host, span, ret);
    uint32_t number = sxt_traffic_thread(self.traffic, self.host, object->id, wait.begin), before, after;
    const struct sxt_io_thread *thread = number == SXT_NONE ? NULL : sxt_io_thread_at(self.log, number);
    if (thread && thread->multiplexes && is_idle(&self, thread, routed, wait))
        return sxt_add_leg(&self, SXT_NS_MIN, plain_leg(SXT_LEG_UNKNOWN, number, SXT_NONE));
    if (!thread || routed)
        return NULL;
    find_neighbours(self.log, thread, wait.end, &before, &after);
    if (after == SXT_NONE) {
        const struct sxt_action *last = action_at(&self, before);
        bool is_stuck = last && wait.end == object->span.end && awaits(self.log, thread, wait) &&
                        is_still_out(&self, last) &&
                        sxt_exchange_at(self.log, last->exchange)->peer != SXT_NONE;
        return is_stuck ? walk_open(&self, before) : NULL;
    }
    const struct sxt_action *input = action_at(&self, after);
    if (!sxt_is_input(input)) {
        bool gives_up = input->cause == before && before != SXT_NONE && awaits(self.log, thread, wait) &&
                        is_unanswered(&self, action_at(&self, before), input->time);
        return gives_up ? step_output(&self, &after) : NULL;
    }
    const struct sxt_exchange *exchange = sxt_exchange_at(self.log, input->exchange);
    sxt_ns ready = arrival_of(&self, input);
    uint32_t sender = find_sender(&self, exchange, ready == SXT_NO_TIME ? input->time : ready);
    ready = ready == SXT_NO_TIME ? time_sent(&self, exchange, sender) : ready;
    bool goes_on = exchange->is_call && input->previous == before && awaits(self.log, thread, wait);
    if (ready < wait.begin || (ready > wait.end && !goes_on))
        return NULL;
    if (sender == SXT_NONE) {
        struct sxt_leg leg;
        SXT_TRY(waiting_leg(&self, number, input->exchange, &leg));
        return self.traffic->is_partial ? NULL : add_transit(&self, wait.begin, exchange->resent, leg);
    }
    SXT_TRY(cross(&self, number, input->exchange, sender));
    size_t first = ret->legs.count;
    SXT_TRY(walk(&self, sender));
    for (size_t i = first; !exchange->is_call && i < ret->legs.count; i++)
        ret->legs.items[i].for_client = ret->legs.items[i].thread == ret->legs.items[first].thread;
    return NULL;
}

struct sxt_guide sxt_traffic_guide(struct sxt_traffic *traffic)
{
    return (struct sxt_guide){route_wait, traffic};
}
