// monitor.h: messages, progress and cancellation for long work, since the library never prints.
// Every function accepts a NULL monitor, and may be called from any thread.
#pragma once

#include <stdatomic.h>

#include "base/error.h"

enum sxt_severity {
    SXT_NOTE,    // What was chosen or assumed.
    SXT_WARNING, // The answer needs care.
    SXT_DAMAGE,  // Part of the input could not be used.
};

struct sxt_monitor {
    // Optional. Called from whichever thread does the work, so it must be thread-safe.
    void (*message)(void *context, enum sxt_severity severity, const char *text);
    void *context;

    atomic_bool cancelled; // The caller sets it; the work then soon fails with SXT_E_CANCELLED.

    // The caller polls these to show progress.
    _Atomic(const char *) phase; // A static string such as "reading events", or NULL.
    _Atomic uint64_t done, total;
};

SXT_PRINTF(3, 4)
void sxt_say(struct sxt_monitor *monitor, enum sxt_severity severity, const char *format, ...);
// Says an error that the work survived, and destroys it.
void sxt_say_error(struct sxt_monitor *monitor, enum sxt_severity severity, struct sxt_error *err);

void sxt_progress_start(struct sxt_monitor *monitor, const char *phase, uint64_t total);
// Counts work as done, and fails if the caller has cancelled.
SXT_MUST_USE struct sxt_error *sxt_progress_add(struct sxt_monitor *monitor, uint64_t done);
