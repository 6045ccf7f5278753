// command.h: the command line that gives the same answer as a call.
#pragma once

#include "server/dataset.h"

// Adds the options with which a command reads the traces as the call does. Unless the call has `own_clocks`,
// the command's times are then those of the other routes.
SXT_MUST_USE struct sxt_error *sxt_inherit_settings(const struct sxt_call *call, enum sxt_clock_use clocks,
                                                    bool own_clocks, struct sxt_settings *settings);

// Writes the member `command`. `invocation` has answered with those settings, or is NULL if none is a time.
void sxt_put_command(struct sxt_call *call, const char *name, const struct sxt_settings *settings,
                     const struct sxt_invocation *invocation);
