// The code that LTTng-UST generates for the tracepoints.
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "message_tp.h"
