// readiness.h: whether a machine can be recorded, and if not, what to install or run. It only reads files.
#pragma once

#include <sys/types.h>

#include "base/text.h"

struct sxt_recorded_machine {
    const char *root;        // What comes before /proc, /sys and /etc: empty, but in tests.
    const char *search_path; // For programs, as in PATH.
    const char *release;     // The kernel's.
    uid_t user;
};

enum sxt_record_tool { SXT_TOOL_PERF, SXT_TOOL_LTTNG };

SXT_MUST_USE struct sxt_error *sxt_check_readiness(const struct sxt_recorded_machine *machine,
                                                   enum sxt_record_tool tool);

// Takes `err`, and adds how to install the tool on this distribution.
SXT_MUST_USE struct sxt_error *sxt_advise_installing(struct sxt_error *err,
                                                     const struct sxt_recorded_machine *machine,
                                                     enum sxt_record_tool tool);

// Where tracefs lists the events, below the root; or NULL.
const char *sxt_events_folder(const struct sxt_recorded_machine *machine);

bool sxt_kernel_is_at_least(const struct sxt_recorded_machine *machine, unsigned long major,
                            unsigned long minor);
