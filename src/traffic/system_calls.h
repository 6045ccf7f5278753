// system_calls.h: the entries and exits of system calls, as actions on sockets.
#pragma once

#include "traffic/callers.h"

SXT_MUST_USE struct sxt_error *sxt_enter_socket_call(struct sxt_io_observer *self,
                                                     const struct sxt_kernel_event *event);
SXT_MUST_USE struct sxt_error *sxt_leave_socket_call(struct sxt_io_observer *self,
                                                     const struct sxt_kernel_event *event);
