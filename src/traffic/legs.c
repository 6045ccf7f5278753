// Only a thread's actions on sockets show whom it works for. A thread that takes one request at a time works
// for it from its first action to its last. An event loop works on an input straight after it has read it,
// and on an output just before it writes it.
#include "traffic/legs.h"

static bool continues(const struct sxt_leg *a, const struct sxt_leg *b)
{
    return a->kind == b->kind && a->host == b->host && a->thread == b->thread && a->request == b->request &&
           a->behind == b->behind && a->connection == b->connection && a->gives_up == b->gives_up &&
           a->in_transit == b->in_transit;
}

struct sxt_error *sxt_add_leg(struct sxt_route_builder *self, sxt_ns start, struct sxt_leg leg)
{
    const struct sxt_host *host = &self->traffic->set->hosts[self->host];
    leg.start =
        start == SXT_NS_MIN ? self->left.begin : SXT_MAX(sxt_host_time(host, start), self->left.begin);
    leg.end = self->left.end;
    leg.host = self->host;
    if (leg.start >= leg.end)
        return NULL;
    if (leg.thread != SXT_NONE) {
        const struct sxt_io_thread *thread = sxt_io_thread_at(self->log, leg.thread);
        leg.thread = sxt_graph_find(sxt_graphs_world(self->traffic->graphs)->execution[self->host],
                                    self->host, SXT_OBJECT_THREAD, thread->tid,
                                    SXT_MAX(thread->born, sxt_host_own_time(host, leg.start)));
    }
    self->left.end = leg.start;
    size_t count = self->route->legs.count;
    if (!count || !continues(&leg, &self->route->legs.items[count - 1]))
        return SXT_PUSH(&self->route->legs, leg);
    self->route->legs.items[count - 1].start = leg.start;
    return NULL;
}

// The time between two of the thread's actions that are no polls, and the polls in it.
struct interval {
    struct sxt_route_builder *router;
    const struct sxt_thread_stretch *stretch;
    const struct sxt_io_thread *thread;
    size_t first_poll, end;                  // Places among the thread's actions.
    const struct sxt_action *before, *after; // Either may be NULL.
};

static const struct sxt_action *nth(const struct interval *self, size_t index)
{
    const struct sxt_io_log *log = self->router->log;
    return index < self->thread->count ? sxt_action_at(log, sxt_nth_action(log, self->thread, index)) : NULL;
}

static bool is_action(const struct interval *self, const struct sxt_action *action, uint32_t number)
{
    return number != SXT_NONE && action == sxt_action_at(self->router->log, number);
}

static bool is_ours(const struct interval *self, const struct sxt_action *action)
{
    const struct sxt_thread_stretch *stretch = self->stretch;
    if (is_action(self, action, stretch->cause) || is_action(self, action, stretch->effect))
        return true;
    return action && sxt_request_of(self->router->log, action) == stretch->leg.request &&
           (stretch->leg.request != SXT_NONE || !self->thread->multiplexes);
}

static struct sxt_error *add(const struct interval *self, sxt_ns start, enum sxt_leg_kind kind,
                             uint32_t behind)
{
    struct sxt_leg leg = self->stretch->leg;
    leg.kind = kind;
    leg.behind = behind;
    return sxt_add_leg(self->router, SXT_MAX(start, self->stretch->start), leg);
}

// As work for the action's request. After its last action that is only clearing up.
static struct sxt_error *add_work(const struct interval *self, sxt_ns start, const struct sxt_action *action)
{
    const struct sxt_io_log *log = self->router->log;
    if (is_ours(self, action))
        return add(self, start, SXT_LEG_WORK, SXT_NONE);
    uint32_t other = action ? sxt_request_of(log, action) : SXT_NONE;
    const struct sxt_exchange *request = other == SXT_NONE ? NULL : sxt_exchange_at(log, other);
    bool is_over = request && action == self->before && request->answered != SXT_NO_TIME &&
                   is_action(self, action, request->last);
    return add(self, start, request && !is_over ? SXT_LEG_QUEUED : SXT_LEG_BUSY, other);
}

static struct sxt_error *add_lead_up(const struct interval *self, sxt_ns start)
{
    const struct sxt_thread_stretch *stretch = self->stretch;
    bool is_taken_over = self->thread->multiplexes && stretch->cause != SXT_NONE &&
                         sxt_action_at(self->router->log, stretch->cause)->thread != stretch->leg.thread;
    return !self->after || ((sxt_is_input(self->after) || is_taken_over) && is_ours(self, self->after))
               ? add(self, start, SXT_LEG_READY, SXT_NONE)
               : add_work(self, start, self->after);
}

// The thread has gone to sleep with the request in hand. If it does nothing else meanwhile, its own waits
// tell why. Otherwise its wake-ups are other requests'.
static struct sxt_error *add_pause(const struct interval *self, size_t last_sleep)
{
    const struct sxt_thread_stretch *stretch = self->stretch;
    size_t first = sxt_actions_before(self->router->log, self->thread, sxt_ns_add(stretch->start, 1));
    bool is_alone = true;
    for (size_t i = first; is_alone && i < last_sleep; i++)
        is_alone = nth(self, i)->kind == SXT_ACTION_POLL && (!nth(self, i)->slept || nth(self, i)->timed_out);
    if (!is_alone) {
        const struct sxt_action *next = nth(self, first);
        bool was_ours = first && is_ours(self, nth(self, first - 1));
        SXT_TRY(add(self,
                    !was_ours                       ? SXT_NS_MIN
                    : next->kind == SXT_ACTION_POLL ? next->entered
                                                    : next->time,
                    nth(self, last_sleep)->timed_out && stretch->effect != SXT_NONE ? SXT_LEG_TIMER
                                                                                    : stretch->leg.kind,
                    SXT_NONE));
    }
    return add(self, SXT_NS_MIN, SXT_LEG_WORK, SXT_NONE);
}

static bool takes_new_request(const struct interval *self)
{
    const struct sxt_io_log *log = self->router->log;
    if (!self->after)
        return !is_ours(self, self->before) &&
               (!self->before || (sxt_is_own(log, self->before) && !sxt_is_input(self->before)));
    return sxt_is_input(self->after) && sxt_is_own(log, self->after) &&
           (!self->before || sxt_request_of(log, self->before) != self->after->exchange);
}

// Whether the thread is known to have had the request from the start of the stretch. Where tasks move between
// threads, as in Go, it may have been anywhere.
static bool was_handed_over(const struct interval *self)
{
    const struct sxt_io_log *log = self->router->log;
    const struct sxt_thread_stretch *stretch = self->stretch;
    if (stretch->cause == SXT_NONE || stretch->effect == SXT_NONE)
        return true;
    const struct sxt_action *cause = sxt_action_at(log, stretch->cause),
                            *effect = sxt_action_at(log, stretch->effect);
    return sxt_is_input(effect) || cause->kind == SXT_ACTION_NOTIFY ||
           (cause->thread == effect->thread && effect->kind != SXT_ACTION_WAKE);
}

static struct sxt_error *divide(const struct interval *self)
{
    sxt_ns start = self->before ? self->before->time : SXT_NS_MIN;
    if (!self->thread->multiplexes && !takes_new_request(self))
        return add_work(self, start, self->after ? self->after : self->before);
    if (self->thread->multiplexes && self->after && !is_ours(self, self->after) && !was_handed_over(self))
        return add(self, SXT_NS_MIN, self->stretch->leg.kind, SXT_NONE);
    if (self->first_poll == self->end) {
        bool follows_on =
            self->before &&
            (!self->after || (sxt_is_input(self->after) ? !self->after->slept : sxt_is_input(self->before)));
        return follows_on ? add_work(self, start, self->before) : add_lead_up(self, start);
    }
    SXT_TRY(add_lead_up(self, nth(self, self->end - 1)->time));
    for (size_t i = self->end; i-- > self->first_poll && nth(self, i)->time > self->stretch->start;) {
        const struct sxt_action *poll = nth(self, i);
        if (poll->slept && poll->entered > self->stretch->start)
            return add_pause(self, i);
        SXT_TRY(add(self, poll->entered, SXT_LEG_READY, SXT_NONE));
        // A loop may look for events once more before it runs what it has read.
        bool is_deferred = i == self->first_poll + 1 && is_ours(self, self->before);
        SXT_TRY(i == self->first_poll
                    ? add_work(self, start, self->before)
                    : add(self, nth(self, i - 1)->time, is_deferred ? SXT_LEG_WORK : SXT_LEG_BUSY, SXT_NONE));
    }
    return NULL;
}

struct sxt_error *sxt_divide_stretch(struct sxt_route_builder *router,
                                     const struct sxt_thread_stretch *stretch)
{
    const struct sxt_host *host = &router->traffic->set->hosts[router->host];
    struct interval self = {router, stretch, .thread = sxt_io_thread_at(router->log, stretch->leg.thread)};
    self.end = sxt_actions_before(router->log, self.thread, sxt_host_own_time(host, router->left.end));
    while (self.end < self.thread->count && nth(&self, self.end)->kind == SXT_ACTION_POLL)
        self.end++;
    sxt_ns start = SXT_MAX(sxt_host_time(host, stretch->start), router->left.begin);
    for (; router->left.end > start; self.end = self.first_poll - 1) {
        self.first_poll = self.end;
        while (self.first_poll && nth(&self, self.first_poll - 1)->kind == SXT_ACTION_POLL)
            self.first_poll--;
        self.before = self.first_poll ? nth(&self, self.first_poll - 1) : NULL;
        self.after = nth(&self, self.end);
        SXT_TRY(divide(&self));
        if (!self.before)
            break;
    }
    return NULL;
}
