// An answer is the one action whose request is certain, so what led to it overrules the guesses made on the
// way.
#include "traffic/workers.h"

enum { MOST_WAKE_UPS = 8 }; // To hand one request on.

// An input that was put down to another request, or to none, and that may have led to this one's answer.
static uint32_t stray_input(const struct sxt_io_log *log, const struct sxt_worker *worker,
                            const struct sxt_action *answer, const struct sxt_action *asked)
{
    if (asked->thread == answer->thread && asked->time > worker->polled && !asked->consumed &&
        worker->context == answer->previous)
        return SXT_NONE;
    uint32_t inputs[SXT_MOST_INPUTS];
    for (size_t i = 0, count = sxt_list_inputs(log, worker, inputs); i < count; i++) {
        uint32_t at = inputs[i];
        const struct sxt_action *input = sxt_action_at(log, at);
        const struct sxt_exchange *other = sxt_request_behind(log, at);
        const struct sxt_exchange *call =
            sxt_is_on_socket(input) ? sxt_exchange_at(log, input->exchange) : NULL;
        if (!input->confirmed &&
            (call ? call->is_call && call->asked > asked->time : input->time > asked->time) &&
            (!other || input->guessed || !sxt_is_open(log, other, answer->time)))
            return at;
    }
    return SXT_NONE;
}

// Whether it is a wake-up straight after the reading of some other request.
static bool hands_on_another(const struct sxt_io_log *log, const struct sxt_action *action, uint32_t request)
{
    for (int i = 0; i < MOST_WAKE_UPS && action->kind == SXT_ACTION_WAKE && action->cause != SXT_NONE &&
                    sxt_action_at(log, action->cause)->thread == action->thread;
         i++)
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
static bool shares_notification(const struct sxt_workers *self, const struct sxt_worker *worker,
                                const struct sxt_action *read)
{
    const struct sxt_action *notice =
        worker->notified == SXT_NONE ? NULL : sxt_action_at(self->log, worker->notified);
    return notice && notice->confirmed && notice->time > read->time && worker->polled > notice->time &&
           sxt_worker_of(self, notice->thread)->woken < read->time;
}

void sxt_trace_answer(struct sxt_workers *self, const struct sxt_worker *worker, struct sxt_action *action)
{
    struct sxt_io_log *log = self->log;
    const struct sxt_exchange *request = sxt_exchange_at(log, action->exchange);
    const struct sxt_action *previous =
        action->previous == SXT_NONE ? NULL : sxt_action_at(log, action->previous);
    uint32_t cause = sxt_input_for(log, worker, action->exchange);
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
    if (cause == SXT_NONE && sxt_request_behind(log, request->latest) == request)
        cause = request->latest;
    action->cause = cause;
    confirm(log, action);
}
