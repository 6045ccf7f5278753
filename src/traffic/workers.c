#include "traffic/workers.h"

void sxt_add_input(struct sxt_io_log *log, struct sxt_worker *worker, uint32_t input)
{
    if (worker->first_input == SXT_NONE)
        worker->first_input = input;
    else
        sxt_action_at(log, worker->last_input)->next = input;
    worker->last_input = input;
}

void sxt_drop_inputs(const struct sxt_io_log *log, struct sxt_worker *worker, sxt_ns time, sxt_ns now)
{
    while (worker->first_input != SXT_NONE) {
        const struct sxt_action *input = sxt_action_at(log, worker->first_input);
        const struct sxt_exchange *request = sxt_request_behind(log, worker->first_input);
        if (!input->consumed && input->time >= time &&
            (!request || input->guessed || sxt_is_open(log, request, now)))
            return;
        worker->first_input = input->next;
    }
}

// A loop knows nothing of a notification until it looks.
static bool is_pending(const struct sxt_worker *worker, const struct sxt_action *input)
{
    return !input->consumed && (input->kind != SXT_ACTION_NOTIFY || worker->polled == SXT_NS_MIN ||
                                input->time <= SXT_MAX(worker->polled, worker->drained));
}

size_t sxt_list_inputs(const struct sxt_io_log *log, const struct sxt_worker *worker,
                       uint32_t inputs[SXT_MOST_INPUTS])
{
    size_t count = 0, seen = 0;
    for (uint32_t at = worker->first_input; at != SXT_NONE && seen++ < SXT_MOST_INPUTS;
         at = sxt_action_at(log, at)->next) {
        if (is_pending(worker, sxt_action_at(log, at)))
            inputs[count++] = at;
    }
    return count;
}

void sxt_guess_cause(struct sxt_io_log *log, const struct sxt_worker *worker, struct sxt_action *output,
                     sxt_ns until)
{
    uint32_t owned = SXT_NONE, unowned = SXT_NONE, candidates = 0;
    uint32_t inputs[SXT_MOST_INPUTS];
    for (size_t i = 0, count = sxt_list_inputs(log, worker, inputs); i < count; i++) {
        uint32_t at = inputs[i];
        const struct sxt_exchange *request = sxt_request_behind(log, at);
        if (request && !sxt_is_open(log, request, until))
            continue;
        candidates++;
        uint32_t *first = request ? &owned : &unowned;
        *first = SXT_MIN(*first, at);
    }
    output->cause = owned != SXT_NONE ? owned : unowned;
    const struct sxt_exchange *current = sxt_request_behind(log, worker->context);
    if (!candidates && (!current || sxt_is_open(log, current, until)))
        output->cause = worker->context;
    const struct sxt_action *cause = output->cause == SXT_NONE ? NULL : sxt_action_at(log, output->cause);
    output->guessed =
        !cause || cause->guessed || candidates > 1 || (!candidates && cause->time < worker->polled);
}

uint32_t sxt_input_for(const struct sxt_io_log *log, const struct sxt_worker *worker, uint32_t request)
{
    uint32_t found = SXT_NONE;
    uint32_t inputs[SXT_MOST_INPUTS];
    for (size_t i = 0, count = sxt_list_inputs(log, worker, inputs); i < count; i++) {
        uint32_t at = inputs[i];
        found = sxt_request_of(log, sxt_action_at(log, at)) == request ? at : found;
    }
    return found;
}
