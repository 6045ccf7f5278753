// Lists the threads that worked for each request, down through its calls.
#include "request/sockets/socket_request.h"

enum { MOST_DEPTH = 32 };

struct thread_work {
    uint32_t thread;
    struct sxt_span own;
};

struct step_list {
    sxt_step_fn *take;
    void *context;
    struct sxt_request_step step;
    SXT_ARRAY(struct thread_work) work;
    struct sxt_text client;
};

static void step_list_cleanup(struct step_list *self)
{
    free(self->work.items);
    sxt_text_deinit(&self->client);
}

static struct sxt_error *note_action(struct step_list *self, const struct sxt_action *action)
{
    SXT_EACH(work, &self->work) {
        if (work->thread != action->thread)
            continue;
        work->own =
            (struct sxt_span){SXT_MIN(work->own.begin, action->time), SXT_MAX(work->own.end, action->time)};
        return NULL;
    }
    return SXT_PUSH(&self->work, ((struct thread_work){action->thread, {action->time, action->time}}));
}

static struct sxt_error *note_exchange(struct step_list *self, const struct sxt_io_log *log,
                                       const struct sxt_exchange *exchange, uint32_t first)
{
    // A call may start with a write that an earlier request gave up on.
    for (uint32_t at = exchange->last; at != SXT_NONE && at >= first; at = sxt_action_at(log, at)->previous)
        SXT_TRY(note_action(self, sxt_action_at(log, at)));
    return NULL;
}

static int compare_starts(const void *left, const void *right)
{
    const struct thread_work *a = left, *b = right;
    return a->own.begin != b->own.begin ? SXT_COMPARE(a->own.begin, b->own.begin)
                                        : SXT_COMPARE(a->thread, b->thread);
}

static struct sxt_error *list_threads(struct step_list *self, const struct sxt_socket_request *request)
{
    const struct sxt_io_log *log = &request->traffic->logs[request->host];
    const struct sxt_host *host = &request->traffic->set->hosts[request->host];
    self->work.count = 0;
    SXT_TRY(note_exchange(self, log, request->exchange, 0));
    for (uint32_t at = request->exchange->calls; at != SXT_NONE; at = sxt_exchange_at(log, at)->calls)
        SXT_TRY(note_exchange(self, log, sxt_exchange_at(log, at), request->exchange->first));
    // A pool's thread may touch no socket, and only hand its result on.
    for (uint32_t at = request->exchange->last, cause; at != SXT_NONE; at = cause < at ? cause : SXT_NONE) {
        SXT_TRY(note_action(self, sxt_action_at(log, at)));
        cause = sxt_action_at(log, at)->shares_cause ? SXT_NONE : sxt_action_at(log, at)->cause;
    }
    SXT_SORT(&self->work, compare_starts);
    self->step.service = request->description.service;
    self->step.label = request->description.label;
    self->step.host = request->host;
    SXT_EACH(work, &self->work) {
        const struct sxt_io_thread *thread = sxt_io_thread_at(log, work->thread);
        self->step.start = sxt_host_time(host, work->own.begin);
        self->step.end = sxt_host_time(host, work->own.end);
        self->step.tid = thread->tid;
        self->step.comm = sxt_io_name(log, thread->name);
        SXT_TRY(self->take(self->context, &self->step));
    }
    return NULL;
}

static struct sxt_error *list_steps(struct step_list *self, const struct sxt_socket_request *request,
                                    unsigned depth)
{
    const struct sxt_io_log *log = &request->traffic->logs[request->host];
    SXT_AUTO_ARRAY(uint32_t) calls = {0};
    self->step.depth = depth;
    SXT_TRY(list_threads(self, request));
    for (uint32_t at = request->exchange->calls; at != SXT_NONE && depth < MOST_DEPTH;
         at = sxt_exchange_at(log, at)->calls)
        SXT_TRY(SXT_PUSH(&calls, at));
    for (size_t i = calls.count; i-- > 0;) {
        const struct sxt_exchange *call = sxt_exchange_at(log, calls.items[i]);
        struct sxt_socket_request inner = {.traffic = request->traffic};
        if (call->peer != SXT_NONE && sxt_socket_request_at(&inner, call->peer_host, call->peer))
            SXT_TRY(list_steps(self, &inner, depth + 1));
    }
    return NULL;
}

struct sxt_error *sxt_list_socket_steps(struct sxt_service *service, sxt_step_fn *take, void *context)
{
    SXT_AUTO(step_list) struct step_list self = {take, .context = context};
    for (struct sxt_socket_request request = {.traffic = service->traffic};
         sxt_next_socket_request(&request);) {
        bool admitted;
        SXT_TRY(sxt_name_client(&request, &self.client));
        SXT_TRY(sxt_service_admits(service, &request.description, request.span.begin, &admitted));
        if (!admitted || (!service->options.service && sxt_outer_request(request.traffic, request.exchange)))
            continue;
        self.step.request_start = request.span.begin;
        self.step.client_port = request.description.client_port;
        SXT_TRY(list_steps(&self, &request, 0));
    }
    return NULL;
}
