// Finds the request that each action was for, and the action that led to it.
//
// An action on a server's socket is that socket's request's. For the rest there are two kinds of evidence.
// Forwards: a thread acts on its inputs (requests, answers, and work that another thread hands it) in the
// order in which it got them, and has acted on all of them by the time that it sleeps in a poll. Backwards:
// what led to an answer was done for that answer's request. The second overrules a guess made by the first.
#include "traffic/workers.h"

static void workers_cleanup(struct sxt_workers *self)
{
    sxt_paged_deinit(&self->workers);
    sxt_pager_deinit(&self->pager);
}

static uint32_t request_of_cause(const struct sxt_io_log *log, const struct sxt_action *action)
{
    return action->cause == SXT_NONE ? SXT_NONE : sxt_request_of(log, sxt_action_at(log, action->cause));
}

static void make_call(struct sxt_io_log *log, const struct sxt_worker *worker, struct sxt_action *action)
{
    struct sxt_exchange *call = sxt_exchange_at(log, action->exchange);
    sxt_ns until = SXT_MAX(call->answered, action->time);
    const struct sxt_action *previous =
        action->previous == SXT_NONE ? NULL : sxt_action_at(log, action->previous);
    bool has_parent = call->parent != SXT_NONE && sxt_is_open(log, sxt_exchange_at(log, call->parent), until);
    // An earlier write that got no answer may have been for a request that has given up since.
    bool is_over =
        call->parent != SXT_NONE && !sxt_is_open(log, sxt_exchange_at(log, call->parent), action->time);
    if (!previous || is_over || (previous->kind == SXT_ACTION_CONNECT && !has_parent)) {
        sxt_guess_cause(log, worker, action, until);
        if (action->cause == SXT_NONE) // Its request did not wait for the answer.
            sxt_guess_cause(log, worker, action, action->time);
        call->parent = request_of_cause(log, action);
        return;
    }
    uint32_t input = has_parent ? sxt_input_for(log, worker, call->parent) : SXT_NONE;
    action->cause = input == SXT_NONE ? action->previous : input;
    action->guessed = previous->guessed;
    // It writes to a busy connection straight after it has read another request.
    const struct sxt_action *last = worker->context == SXT_NONE ? NULL : sxt_action_at(log, worker->context);
    if (has_parent && previous->kind == SXT_ACTION_WRITE && last && last->kind == SXT_ACTION_READ &&
        sxt_is_own(log, last) && last->exchange != call->parent && last->time > previous->time &&
        last->time > worker->polled) {
        call->overlapped = true;
        sxt_socket_at(log, call->socket)->overlaps++;
    }
}

// A futex also guards locks. So a wake-up hands work on only to a thread that has none, or brings back what
// a call has fetched.
static bool takes_work(const struct sxt_io_log *log, const struct sxt_worker *target,
                       const struct sxt_action *wake)
{
    const struct sxt_exchange *current = sxt_request_behind(log, target->context);
    const struct sxt_exchange *handed = sxt_request_behind(log, target->handed);
    if (current && sxt_is_open(log, current, wake->time)) {
        const struct sxt_action *last = sxt_action_at(log, target->context);
        if (current == sxt_request_behind(log, wake->cause))
            return sxt_action_at(log, wake->cause)->kind == SXT_ACTION_READ &&
                   sxt_exchange_at(log, sxt_action_at(log, wake->cause)->exchange)->is_call;
        if (current->answerer == wake->target || last->kind != SXT_ACTION_WAKE)
            return false;
    }
    return !handed || !sxt_is_open(log, handed, wake->time) ||
           sxt_action_at(log, target->handed)->thread == wake->thread;
}

static void hand_on(struct sxt_workers *self, struct sxt_worker *worker, uint32_t number,
                    struct sxt_action *action)
{
    struct sxt_io_log *log = self->log;
    struct sxt_worker *target = sxt_worker_of(self, action->target);
    sxt_guess_cause(log, worker, action, action->time);
    // A request is handed on straight after it is read, and that may take several wake-ups.
    const struct sxt_action *last = worker->context == SXT_NONE ? NULL : sxt_action_at(log, worker->context);
    if (action->kind == SXT_ACTION_WAKE && last && last->time > worker->polled &&
        (last->kind == SXT_ACTION_WAKE ? last->target == action->target
                                       : last->kind == SXT_ACTION_READ && sxt_is_own(log, last)))
        action->cause = worker->context;
    action->exchange = request_of_cause(log, action);
    if (action->kind == SXT_ACTION_WAKE) {
        target->woken = action->time;
        if (action->cause == SXT_NONE || !takes_work(log, target, action)) {
            action->kind = SXT_ACTION_NONE;
            return;
        }
        action->guessed = true;
        if (target->handed != SXT_NONE)
            sxt_action_at(log, target->handed)->consumed = true;
        target->handed = number;
    } else {
        target->notified = number;
    }
    sxt_add_input(log, target, number);
}

static void take_input(struct sxt_io_log *log, struct sxt_worker *worker, uint32_t number,
                       struct sxt_action *action)
{
    const struct sxt_exchange *exchange = sxt_exchange_at(log, action->exchange);
    action->cause = action->previous;
    if (action->previous != SXT_NONE) {
        struct sxt_action *previous = sxt_action_at(log, action->previous);
        action->guessed = previous->guessed;
        previous->consumed |= sxt_is_input(previous); // A message counts once, however many reads it takes.
    }
    if (!exchange->is_call && worker->handed != SXT_NONE) // It was woken to read this.
        sxt_action_at(log, worker->handed)->consumed = true;
    sxt_add_input(log, worker, number);
}

// Whether the thread comes back to something that it had left for another request or call.
static bool comes_back(const struct sxt_io_log *log, const struct sxt_worker *worker,
                       const struct sxt_action *action)
{
    const struct sxt_action *last = worker->context == SXT_NONE ? NULL : sxt_action_at(log, worker->context);
    if (!last || !sxt_is_on_socket(last) || !sxt_is_on_socket(action) || action->previous == SXT_NONE ||
        sxt_action_at(log, action->previous)->thread != action->thread || last->exchange == action->exchange)
        return false;
    uint32_t request = sxt_request_of(log, action), other = sxt_request_of(log, last);
    return request == SXT_NONE ? other == SXT_NONE : other != SXT_NONE && other != request;
}

static void follow(struct sxt_workers *self, uint32_t number, struct sxt_action *action)
{
    struct sxt_io_log *log = self->log;
    struct sxt_worker *worker = sxt_worker_of(self, action->thread);
    bool sleeps = action->kind == SXT_ACTION_POLL && action->slept;
    sxt_drop_inputs(log, worker, sleeps ? action->entered : SXT_NS_MIN, action->time);
    if (action->kind == SXT_ACTION_DRAIN) {
        worker->drained = action->time;
        return;
    }
    if (action->kind == SXT_ACTION_SLEEP) {
        // A pool's thread that is done does not notify a loop which has yet to read the last notification.
        action->target = sxt_io_thread_at(log, action->thread)->notifies;
        const struct sxt_worker *loop =
            action->target == SXT_NONE ? NULL : sxt_worker_of(self, action->target);
        if (!loop || worker->handed == SXT_NONE || loop->notified == SXT_NONE ||
            sxt_action_at(log, loop->notified)->time < loop->drained)
            return;
        action->kind = SXT_ACTION_NOTIFY;
    }
    if (action->kind == SXT_ACTION_POLL) {
        if (worker->handed != SXT_NONE && sxt_io_thread_at(log, action->thread)->multiplexes)
            sxt_action_at(log, worker->handed)->consumed = true;
        if (sleeps && worker->notified != SXT_NONE &&
            sxt_action_at(log, worker->notified)->time < action->entered)
            worker->notified = SXT_NONE;
        worker->polled = action->time;
        return;
    }
    if (sxt_is_input(action))
        take_input(log, worker, number, action);
    else if (!sxt_is_on_socket(action))
        hand_on(self, worker, number, action);
    else if (sxt_is_own(log, action))
        sxt_trace_answer(self, worker, action);
    else
        make_call(log, worker, action);
    if (action->kind == SXT_ACTION_NONE)
        return;
    if (!sxt_is_input(action) && action->cause != SXT_NONE) {
        struct sxt_action *cause = sxt_action_at(log, action->cause);
        cause->consumed |=
            cause->thread == action->thread ? sxt_is_input(cause) : cause->target == action->thread;
    }
    sxt_io_thread_at(log, action->thread)->multiplexes |= comes_back(log, worker, action);
    worker->context = action->kind == SXT_ACTION_NOTIFY ? SXT_NONE : number;
    worker->handed = SXT_NONE;
    struct sxt_exchange *request = sxt_request_behind(log, number);
    if (request && sxt_is_on_socket(action))
        request->latest = number;
}

struct sxt_error *sxt_find_owners(struct sxt_io_log *log)
{
    SXT_AUTO(workers) struct sxt_workers self = {.log = log};
    self.workers = SXT_PAGED(&self.pager, struct sxt_worker);
    for (size_t i = 0; i < log->threads.count; i++)
        SXT_TRY(sxt_paged_push(&self.workers,
                               &(struct sxt_worker){SXT_NONE, SXT_NONE, SXT_NONE, SXT_NONE, SXT_NONE,
                                                    SXT_NS_MIN, SXT_NS_MIN, SXT_NS_MIN}));
    for (uint32_t i = 0; i < log->actions.count; i++) {
        struct sxt_action *action = sxt_action_at(log, i);
        if (action->kind <= SXT_ACTION_SLEEP)
            follow(&self, i, action);
    }
    for (uint32_t i = 0; i < log->exchanges.count; i++) {
        struct sxt_exchange *call = sxt_exchange_at(log, i);
        if (call->is_call && call->parent != SXT_NONE) {
            call->calls = sxt_exchange_at(log, call->parent)->calls;
            sxt_exchange_at(log, call->parent)->calls = i;
        }
    }
    return sxt_index_by_thread(log);
}
