// terminal.h: the program's two outputs. Everything that it writes goes through here, so that the progress
// line is gone before anything else appears.
#pragma once

#include <signal.h>

#include "base/monitor.h"
#include "table/sink.h"

// Standard output, and what it can show.
struct sxt_output terminal_output(void);

// Writes "sextant: LABEL: TEXT" to standard error, made printable. `label` may be NULL. Thread-safe.
void terminal_say(const char *label, const char *text);
// The same, labelled by its severity.
void terminal_tell(enum sxt_severity severity, const char *text);

// Shows the monitor's progress, if standard error is a terminal, until terminal_stop_progress.
void terminal_start_progress(struct sxt_monitor *monitor);
void terminal_stop_progress(void);

// Makes a closed pipe an error that the program sees. The signals that end it clean the terminal and remove
// temporary files on the way out, for which `main` must start with terminal_finish_dying(argv[0]).
void terminal_handle_signals(void);
void terminal_finish_dying(const char *program);
// Those signals. SIGINT and SIGTERM count even where they were ignored, as a script stops its background
// recorder with one of them. SIGHUP does not, for nohup.
void terminal_endings(sigset_t *ret);
// Has them cancel the work instead, until this is called with NULL.
void terminal_cancel_on_signal(struct sxt_monitor *monitor, bool only_ctrl_c);
