// socket_request.h: an exchange of the traffic (traffic/log.h), as a request of a service.
#pragma once

#include "request/described.h"
#include "traffic/traffic.h"

// Start from {.traffic = ...}, and use it for one request after another.
struct sxt_socket_request {
    const struct sxt_traffic *traffic;
    uint32_t host, number;
    const struct sxt_exchange *exchange;

    struct sxt_request_description description; // But for its client's address.
    struct sxt_span span;                       // Until it was given up, or SXT_NS_MAX, if it has no answer.
};

// Moves to this exchange. False if it is a call, or no request for another reason.
bool sxt_socket_request_at(struct sxt_socket_request *request, uint32_t host, uint32_t number);
// Moves to the first request, or the next. False after the last.
bool sxt_next_socket_request(struct sxt_socket_request *request);

// Writes the client's address into `text`, and has the description borrow it.
SXT_MUST_USE struct sxt_error *sxt_name_client(struct sxt_socket_request *request, struct sxt_text *text);

// The request, at the client's end, for which an exchange was made; or NULL.
const struct sxt_exchange *sxt_outer_request(const struct sxt_traffic *traffic,
                                             const struct sxt_exchange *request);

// Of the program that takes a request, or makes a call; or NULL.
const char *sxt_program_of(const struct sxt_traffic *traffic, uint32_t host,
                           const struct sxt_exchange *exchange);

// The hooks of the source.
SXT_MUST_USE struct sxt_error *sxt_list_socket_calls(struct sxt_service *service, sxt_call_fn *take,
                                                     void *context);
SXT_MUST_USE struct sxt_error *sxt_list_socket_steps(struct sxt_service *service, sxt_step_fn *take,
                                                     void *context);
