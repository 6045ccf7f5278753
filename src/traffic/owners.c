// Finds the request that each action was for, and the action that led to it.
//
// An action on a server's socket is that socket's request's. For the rest there are two kinds of evidence.
// Forwards: a thread acts on its inputs (requests, answers, and work that another thread hands it) in the
// order in which it got them, and has acted on all of them by the time that it sleeps in a poll. Backwards:
// what led to an answer was done for that answer's request. The second overrules a guess made by the first.
#include "traffic/log.h"

enum { MOST_CANDIDATES = 64 };

struct worker {
    uint32_t first_input, last_input; // Those that it has yet to act on, linked by `next`.
    uint32_t context;                 // Its latest action, while it may still be at work on that request.
    uint32_t handed;                  // The last wake-up that gave it work, until it acts.
    uint32_t notified;                // The last notification since it went to sleep.
    sxt_ns woken;                     // When it was last given work.
    sxt_ns drained;                   // When it last read its notifications.
    sxt_ns polled;                    // When it last did.
};

struct owners {
    struct sxt_io_log *log;
    struct sxt_paged workers;
    struct sxt_pager pager;
};

static void owners_cleanup(struct owners *self)
{
    sxt_paged_deinit(&self->workers);
    sxt_pager_deinit(&self->pager);
}

static struct worker *worker_of(const struct owners *self, uint32_t thread)
{
    return SXT_PAGED_AT(&self->workers, struct worker, thread);
}

// NULL for an action that is for none, or for no action.
static struct sxt_exchange *request_behind(const struct sxt_io_log *log, uint32_t action)
{
    uint32_t request = action == SXT_NONE ? SXT_NONE : sxt_request_of(log, sxt_action_at(log, action));
    return request == SXT_NONE ? NULL : sxt_exchange_at(log, request);
}

static bool is_open(const struct sxt_io_log *log, const struct sxt_exchange *request, sxt_ns time)
{
    if (request->answered != SXT_NO_TIME)
        return time <= sxt_action_at(log, request->last)->time;
    const struct sxt_socket *socket = sxt_socket_at(log, request->socket);
    return socket->closed == SXT_NO_TIME ? !socket->datagram : time <= socket->closed;
}

static void add_input(struct sxt_io_log *log, struct worker *worker, uint32_t input)
{
    if (worker->first_input == SXT_NONE)
        worker->first_input = input;
    else
        sxt_action_at(log, worker->last_input)->next = input;
    worker->last_input = input;
}

// Drops from the front the inputs that were acted on, or came before `time`, or whose request is over.
static void drop_inputs(const struct sxt_io_log *log, struct worker *worker, sxt_ns time, sxt_ns now)
{
    while (worker->first_input != SXT_NONE) {
        const struct sxt_action *input = sxt_action_at(log, worker->first_input);
        const struct sxt_exchange *request = request_behind(log, worker->first_input);
        if (!input->consumed && input->time >= time &&
            (!request || input->guessed || is_open(log, request, now)))
            return;
        worker->first_input = input->next;
    }
}

// A loop knows nothing of a notification until it looks.
static bool is_pending(const struct worker *worker, const struct sxt_action *input)
{
    return !input->consumed && (input->kind != SXT_ACTION_NOTIFY || worker->polled == SXT_NS_MIN ||
                                input->time <= SXT_MAX(worker->polled, worker->drained));
}

#define FOR_EACH_INPUT(at, log, worker)                                                                      \
    for (uint32_t at = (worker)->first_input, seen_ = 0; at != SXT_NONE && seen_++ < MOST_CANDIDATES;        \
         at = sxt_action_at(log, at)->next)                                                                  \
        if (is_pending(worker, sxt_action_at(log, at)))

// What led to an output whose request is not known, and which that request must outlast until `until`.
static void guess_cause(struct sxt_io_log *log, const struct worker *worker, struct sxt_action *output,
                        sxt_ns until)
{
    uint32_t owned = SXT_NONE, unowned = SXT_NONE, candidates = 0;
    FOR_EACH_INPUT(at, log, worker)
    {
        const struct sxt_exchange *request = request_behind(log, at);
        if (request && !is_open(log, request, until))
            continue;
        candidates++;
        uint32_t *first = request ? &owned : &unowned;
        *first = SXT_MIN(*first, at);
    }
    output->cause = owned != SXT_NONE ? owned : unowned;
    const struct sxt_exchange *current = request_behind(log, worker->context);
    if (!candidates && (!current || is_open(log, current, until)))
        output->cause = worker->context;
    const struct sxt_action *cause = output->cause == SXT_NONE ? NULL : sxt_action_at(log, output->cause);
    output->guessed =
        !cause || cause->guessed || candidates > 1 || (!candidates && cause->time < worker->polled);
}

static uint32_t request_of_cause(const struct sxt_io_log *log, const struct sxt_action *action)
{
    return action->cause == SXT_NONE ? SXT_NONE : sxt_request_of(log, sxt_action_at(log, action->cause));
}

// The latest input that the thread has for this request.
static uint32_t input_for(const struct sxt_io_log *log, const struct worker *worker, uint32_t request)
{
    uint32_t found = SXT_NONE;
    FOR_EACH_INPUT(at, log, worker)
    found = sxt_request_of(log, sxt_action_at(log, at)) == request ? at : found;
    return found;
}

static void make_call(struct sxt_io_log *log, const struct worker *worker, struct sxt_action *action)
{
    struct sxt_exchange *call = sxt_exchange_at(log, action->exchange);
    sxt_ns until = SXT_MAX(call->answered, action->time);
    const struct sxt_action *previous =
        action->previous == SXT_NONE ? NULL : sxt_action_at(log, action->previous);
    bool has_parent = call->parent != SXT_NONE && is_open(log, sxt_exchange_at(log, call->parent), until);
    // An earlier write that got no answer may have been for a request that has given up since.
    bool is_over =
        call->parent != SXT_NONE && !is_open(log, sxt_exchange_at(log, call->parent), action->time);
    if (!previous || is_over || (previous->kind == SXT_ACTION_CONNECT && !has_parent)) {
        guess_cause(log, worker, action, until);
        if (action->cause == SXT_NONE) // Its request did not wait for the answer.
            guess_cause(log, worker, action, action->time);
        call->parent = request_of_cause(log, action);
        return;
    }
    uint32_t input = has_parent ? input_for(log, worker, call->parent) : SXT_NONE;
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

// An input that was put down to another request, or to none, and that may have led to this one's answer.
static uint32_t stray_input(const struct sxt_io_log *log, const struct worker *worker,
                            const struct sxt_action *answer, const struct sxt_action *asked)
{
    if (asked->thread == answer->thread && asked->time > worker->polled && !asked->consumed &&
        worker->context == answer->previous)
        return SXT_NONE;
    FOR_EACH_INPUT(at, log, worker)
    {
        const struct sxt_action *input = sxt_action_at(log, at);
        const struct sxt_exchange *other = request_behind(log, at);
        const struct sxt_exchange *call =
            sxt_is_on_socket(input) ? sxt_exchange_at(log, input->exchange) : NULL;
        if (!input->confirmed &&
            (call ? call->is_call && call->asked > asked->time : input->time > asked->time) &&
            (!other || input->guessed || !is_open(log, other, answer->time)))
            return at;
    }
    return SXT_NONE;
}

// Whether it is a wake-up straight after the reading of some other request.
static bool hands_on_another(const struct sxt_io_log *log, const struct sxt_action *action, uint32_t request)
{
    while (action->kind == SXT_ACTION_WAKE && action->cause != SXT_NONE &&
           sxt_action_at(log, action->cause)->thread == action->thread)
        action = sxt_action_at(log, action->cause);
    return sxt_is_own(log, action) && action->exchange != request;
}

// Gives the answer's request all that led to it.
static void confirm(struct sxt_io_log *log, struct sxt_action *answer)
{
    uint32_t number = answer->exchange;
    sxt_ns start = sxt_action_at(log, sxt_exchange_at(log, number)->first)->time;
    for (struct sxt_action *effect = answer;;) {
        struct sxt_action *cause = effect->cause == SXT_NONE ? NULL : sxt_action_at(log, effect->cause);
        bool is_settled = cause && (cause->confirmed || sxt_is_own(log, cause));
        if (is_settled && sxt_request_of(log, cause) == number)
            return;
        if (!cause || is_settled || cause->time < start || hands_on_another(log, cause, number)) {
            uint32_t own = answer->previous;
            while (own != SXT_NONE && sxt_action_at(log, own)->time > effect->time)
                own = sxt_action_at(log, own)->previous;
            effect->cause = own;
            return;
        }
        *(sxt_is_on_socket(cause) ? &sxt_exchange_at(log, cause->exchange)->parent : &cause->exchange) =
            number;
        cause->confirmed = true;
        effect = cause;
    }
}

// A pool notifies its loop once for all that is done before the loop looks. So an answer may share another's
// notification, if that thread has been at work ever since the request was read.
static bool shares_notification(const struct owners *self, const struct worker *worker,
                                const struct sxt_action *read)
{
    const struct sxt_action *notice =
        worker->notified == SXT_NONE ? NULL : sxt_action_at(self->log, worker->notified);
    return notice && notice->confirmed && notice->time > read->time && worker->polled > notice->time &&
           worker_of(self, notice->thread)->woken < read->time;
}

static void answer(struct owners *self, const struct worker *worker, struct sxt_action *action)
{
    struct sxt_io_log *log = self->log;
    const struct sxt_exchange *request = sxt_exchange_at(log, action->exchange);
    const struct sxt_action *previous =
        action->previous == SXT_NONE ? NULL : sxt_action_at(log, action->previous);
    uint32_t cause = input_for(log, worker, action->exchange);
    if (previous && sxt_is_input(previous) &&
        (cause == SXT_NONE || !sxt_is_on_socket(sxt_action_at(log, cause)) ||
         sxt_is_own(log, sxt_action_at(log, cause)))) {
        bool is_handed_back = cause != SXT_NONE && sxt_action_at(log, cause)->kind == SXT_ACTION_NOTIFY;
        uint32_t stray = is_handed_back ? SXT_NONE : stray_input(log, worker, action, previous);
        cause = stray == SXT_NONE ? cause : stray;
    }
    action->shares_cause = cause == SXT_NONE && previous && sxt_is_input(previous) &&
                           request->latest == action->previous && previous->thread == action->thread &&
                           shares_notification(self, worker, previous);
    if (action->shares_cause) {
        action->cause = worker->notified;
        return;
    }
    if (cause == SXT_NONE && request_behind(log, request->latest) == request)
        cause = request->latest;
    action->cause = cause;
    confirm(log, action);
}

// A futex also guards locks. So a wake-up hands work on only to a thread that has none, or brings back what
// a call has fetched.
static bool takes_work(const struct sxt_io_log *log, const struct worker *target,
                       const struct sxt_action *wake)
{
    const struct sxt_exchange *current = request_behind(log, target->context);
    const struct sxt_exchange *handed = request_behind(log, target->handed);
    if (current && is_open(log, current, wake->time)) {
        const struct sxt_action *last = sxt_action_at(log, target->context);
        if (current == request_behind(log, wake->cause))
            return sxt_action_at(log, wake->cause)->kind == SXT_ACTION_READ &&
                   sxt_exchange_at(log, sxt_action_at(log, wake->cause)->exchange)->is_call;
        if (current->answerer == wake->target || last->kind != SXT_ACTION_WAKE)
            return false;
    }
    return !handed || !is_open(log, handed, wake->time) ||
           sxt_action_at(log, target->handed)->thread == wake->thread;
}

static void hand_on(struct owners *self, struct worker *worker, uint32_t number, struct sxt_action *action)
{
    struct sxt_io_log *log = self->log;
    struct worker *target = worker_of(self, action->target);
    guess_cause(log, worker, action, action->time);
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
    add_input(log, target, number);
}

static void take_input(struct sxt_io_log *log, struct worker *worker, uint32_t number,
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
    add_input(log, worker, number);
}

// Whether the thread comes back to something that it had left for another request or call.
static bool comes_back(const struct sxt_io_log *log, const struct worker *worker,
                       const struct sxt_action *action)
{
    const struct sxt_action *last = worker->context == SXT_NONE ? NULL : sxt_action_at(log, worker->context);
    if (!last || !sxt_is_on_socket(last) || !sxt_is_on_socket(action) || action->previous == SXT_NONE ||
        sxt_action_at(log, action->previous)->thread != action->thread || last->exchange == action->exchange)
        return false;
    uint32_t request = sxt_request_of(log, action), other = sxt_request_of(log, last);
    return request == SXT_NONE ? other == SXT_NONE : other != SXT_NONE && other != request;
}

static void follow(struct owners *self, uint32_t number, struct sxt_action *action)
{
    struct sxt_io_log *log = self->log;
    struct worker *worker = worker_of(self, action->thread);
    bool sleeps = action->kind == SXT_ACTION_POLL && action->slept;
    drop_inputs(log, worker, sleeps ? action->entered : SXT_NS_MIN, action->time);
    if (action->kind == SXT_ACTION_DRAIN) {
        worker->drained = action->time;
        return;
    }
    if (action->kind == SXT_ACTION_SLEEP) {
        // A pool's thread that is done does not notify a loop which has yet to read the last notification.
        action->target = sxt_io_thread_at(log, action->thread)->notifies;
        const struct worker *loop = action->target == SXT_NONE ? NULL : worker_of(self, action->target);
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
        answer(self, worker, action);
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
    struct sxt_exchange *request = request_behind(log, number);
    if (request && sxt_is_on_socket(action))
        request->latest = number;
}

static bool divides_time(const struct sxt_action *action)
{
    return action->kind == SXT_ACTION_WAKE ? action->confirmed : action->kind <= SXT_ACTION_POLL;
}

static struct sxt_error *index_by_thread(struct sxt_io_log *log)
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

struct sxt_error *sxt_find_owners(struct sxt_io_log *log)
{
    SXT_AUTO(owners) struct owners self = {.log = log};
    self.workers = SXT_PAGED(&self.pager, struct worker);
    for (size_t i = 0; i < log->threads.count; i++)
        SXT_TRY(
            sxt_paged_push(&self.workers, &(struct worker){SXT_NONE, SXT_NONE, SXT_NONE, SXT_NONE, SXT_NONE,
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
    return index_by_thread(log);
}
