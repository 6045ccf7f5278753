// Counts which service calls which.
#include "base/pack.h"
#include "request/sockets/socket_request.h"

struct call_counts {
    const struct sxt_service *service;
    struct sxt_interner names;
    struct sxt_map served, places; // By name; and by pair of names, to `calls`.
    SXT_ARRAY(struct sxt_service_call) calls;
    struct sxt_text text;
};

static void call_counts_cleanup(struct call_counts *self)
{
    sxt_interner_deinit(&self->names);
    sxt_map_deinit(&self->served);
    sxt_map_deinit(&self->places);
    free(self->calls.items);
    sxt_text_deinit(&self->text);
}

static struct sxt_error *number_name(struct call_counts *self, const char **name, uint32_t *ret)
{
    *ret = SXT_NONE;
    SXT_TRY(*name ? sxt_intern(&self->names, sxt_str(*name), ret) : NULL);
    *name = *name ? self->names.strings.items[*ret].data : NULL;
    return NULL;
}

// A call from a server that is for none of its requests is counted all the same.
static struct sxt_error *count_call(struct call_counts *self, const char *from, const char *to)
{
    uint32_t caller, callee;
    SXT_TRY(number_name(self, &from, &caller));
    SXT_TRY(number_name(self, &to, &callee));
    uint64_t key = (uint64_t)caller << 32 | callee;
    uint32_t place = sxt_map_get(&self->places, key);
    if (place == SXT_NONE) {
        SXT_TRY(sxt_map_put(&self->places, key, place = (uint32_t)self->calls.count));
        SXT_TRY(SXT_PUSH(&self->calls, ((struct sxt_service_call){.from = from, .to = to})));
    }
    self->calls.items[place].requests++;
    return NULL;
}

static struct sxt_error *count_request(struct call_counts *self, const struct sxt_socket_request *request)
{
    const struct sxt_traffic *traffic = request->traffic;
    const struct sxt_exchange *call = sxt_peer_of(traffic, request->exchange),
                              *outer = sxt_outer_request(traffic, request->exchange);
    const char *to = request->description.service,
               *from =
                   call ? sxt_program_of(traffic, request->exchange->peer_host, outer ? outer : call) : NULL;
    uint32_t name;
    SXT_TRY(number_name(self, &to, &name));
    uint32_t served = sxt_map_get(&self->served, name);
    SXT_TRY(sxt_map_put(&self->served, name, served == SXT_NONE ? 1 : served + 1));
    uint16_t from_port =
        outer ? sxt_socket_at(&traffic->logs[request->exchange->peer_host], outer->socket)->flow.source_port
              : 0;
    if (sxt_service_is_chosen(self->service, to, request->description.port) ||
        sxt_service_is_chosen(self->service, from, from_port))
        SXT_TRY(count_call(self, from, to));

    // A peer that was not traced goes by its address.
    const struct sxt_io_log *log = &traffic->logs[request->host];
    bool is_chosen = sxt_service_is_chosen(self->service, to, request->description.port);
    for (uint32_t at = request->exchange->calls; is_chosen && at != SXT_NONE; at = call->calls) {
        call = sxt_exchange_at(log, at);
        const struct sxt_flow *flow = &sxt_socket_at(log, call->socket)->flow;
        if (call->peer != SXT_NONE || call->asked == SXT_NO_TIME || !flow->destination_port ||
            sxt_listener_of(traffic, request->host, call))
            continue;
        self->text.length = 0;
        sxt_text_endpoint(&self->text, flow->destination, flow->destination_port);
        const char *peer = sxt_text_string(&self->text);
        SXT_TRY(sxt_text_error(&self->text));
        SXT_TRY(count_call(self, to, peer));
    }
    return NULL;
}

struct sxt_error *sxt_list_socket_calls(struct sxt_service *service, sxt_call_fn *take, void *context)
{
    SXT_AUTO(call_counts) struct call_counts self = {.service = service};
    for (struct sxt_socket_request request = {.traffic = service->traffic};
         sxt_next_socket_request(&request);)
        SXT_TRY(sxt_span_holds(service->query->span, request.span.begin) ? count_request(&self, &request)
                                                                         : NULL);
    SXT_EACH(call, &self.calls) {
        uint32_t served = call->from
                              ? sxt_map_get(&self.served, sxt_interner_find(&self.names, sxt_str(call->from)))
                              : SXT_NONE;
        call->from_requests = served == SXT_NONE ? 0 : served;
        SXT_TRY(take(context, call));
    }
    return NULL;
}
