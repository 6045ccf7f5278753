// workers.h: what each thread has in hand, while owners.c goes through a log's actions. An input is a
// request, an answer, or work that another thread hands it.
#pragma once

#include "traffic/log.h"

enum { SXT_MOST_INPUTS = 64 };

struct sxt_worker {
    uint32_t first_input, last_input; // Those that it has yet to act on, linked by `next`.
    uint32_t context;                 // Its latest action, while it may still be at work on that request.
    uint32_t handed;                  // The last wake-up that gave it work, until it acts.
    uint32_t notified;                // The last notification since it went to sleep.
    sxt_ns woken, drained, polled;    // When it was last given work, read its notifications, and polled.
};

struct sxt_workers {
    struct sxt_io_log *log;
    struct sxt_paged workers; // By thread.
    struct sxt_pager pager;
};

static inline struct sxt_worker *sxt_worker_of(const struct sxt_workers *self, uint32_t thread)
{
    return SXT_PAGED_AT(&self->workers, struct sxt_worker, thread);
}

// NULL for an action that is for none, or for no action.
static inline struct sxt_exchange *sxt_request_behind(const struct sxt_io_log *log, uint32_t action)
{
    uint32_t request = action == SXT_NONE ? SXT_NONE : sxt_request_of(log, sxt_action_at(log, action));
    return request == SXT_NONE ? NULL : sxt_exchange_at(log, request);
}

static inline bool sxt_is_open(const struct sxt_io_log *log, const struct sxt_exchange *request, sxt_ns time)
{
    if (request->answered != SXT_NO_TIME)
        return time <= sxt_action_at(log, request->last)->time;
    const struct sxt_socket *socket = sxt_socket_at(log, request->socket);
    return socket->closed == SXT_NO_TIME ? !socket->datagram : time <= socket->closed;
}

// The oldest that it may act on now. Returns how many.
size_t sxt_list_inputs(const struct sxt_io_log *log, const struct sxt_worker *worker,
                       uint32_t inputs[SXT_MOST_INPUTS]);
void sxt_add_input(struct sxt_io_log *log, struct sxt_worker *worker, uint32_t input);
// Drops from the front the inputs that were acted on, or came before `time`, or whose request is over.
void sxt_drop_inputs(const struct sxt_io_log *log, struct sxt_worker *worker, sxt_ns time, sxt_ns now);
// What led to an output whose request is not known, and which that request must outlast until `until`.
void sxt_guess_cause(struct sxt_io_log *log, const struct sxt_worker *worker, struct sxt_action *output,
                     sxt_ns until);
// The latest input that the thread has for this request.
uint32_t sxt_input_for(const struct sxt_io_log *log, const struct sxt_worker *worker, uint32_t request);

// Finds the cause of a write to a request's own socket, and gives that request all that led to it
// (answers.c).
void sxt_trace_answer(struct sxt_workers *self, const struct sxt_worker *worker, struct sxt_action *action);
