// terminal.h: the program's two outputs. Everything that it writes goes through here, so that the progress
// line is gone before anything else appears.
#pragma once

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

// Makes a closed pipe an error that the program sees, and has Ctrl-C clean the terminal on its way out.
void terminal_handle_signals(void);
// Has SIGINT and SIGTERM cancel the work instead, until this is called with NULL.
void terminal_cancel_on_signal(struct sxt_monitor *monitor);
