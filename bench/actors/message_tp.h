// message_tp.h: the tracepoints of the actor workload. LTTng-UST reads this file several times.
// clang-format off
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER message
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "./message_tp.h"

#if !defined(MESSAGE_TP_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define MESSAGE_TP_H

#include <lttng/tracepoint.h>

#include "message.h"

#define ENVELOPE_ARGS LTTNG_UST_TP_ARGS(const struct message *, m, int, node)
#define SEMAPHORE_ARGS LTTNG_UST_TP_ARGS(const char *, name)

LTTNG_UST_TRACEPOINT_EVENT_CLASS(message, envelope, ENVELOPE_ARGS,
    LTTNG_UST_TP_FIELDS(
        lttng_ust_field_integer(int, message_number, m->number)
        lttng_ust_field_integer(int, message_action, m->action)
        lttng_ust_field_integer(int, message_count, m->count)
        lttng_ust_field_integer(int, message_source_actor, m->source)
        lttng_ust_field_integer(int, message_destination_actor, m->destination)
        lttng_ust_field_integer(int, message_source_node, node)
        lttng_ust_field_integer(int, message_destination_node, node)))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(message, envelope, message, actor_send, ENVELOPE_ARGS)
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(message, envelope, message, actor_receive, ENVELOPE_ARGS)
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(message, envelope, message, handle_begin, ENVELOPE_ARGS)
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(message, envelope, message, handle_end, ENVELOPE_ARGS)

LTTNG_UST_TRACEPOINT_EVENT_CLASS(message, semaphore, SEMAPHORE_ARGS,
    LTTNG_UST_TP_FIELDS(lttng_ust_field_string(name, name)))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(message, semaphore, message, sem_post, SEMAPHORE_ARGS)
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(message, semaphore, message, sem_wait, SEMAPHORE_ARGS)

// The trace carries its own model: these statements end up in its metadata.
LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(message, sem_post, "sextant:semaphores/{name} += 1")
LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(message, sem_wait, "sextant:semaphores/{name} -= 1")

#endif

#include <lttng/tracepoint-event.h>
