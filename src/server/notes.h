// notes.h: a monitor that keeps what it is told, for a reply. Thread-safe.
#pragma once

#include <pthread.h>

#include "base/intern.h"
#include "base/monitor.h"
#include "base/text.h"

enum { SXT_MOST_NOTES = 100 };

typedef void sxt_listener_fn(enum sxt_severity severity, const char *text);

// It points at itself, so it must not move.
struct sxt_notes {
    struct sxt_monitor monitor;
    pthread_mutex_t lock;
    struct sxt_interner texts; // Each once, and only the first ones.
    enum sxt_severity severities[SXT_MOST_NOTES];
    sxt_listener_fn *listener;
};

void sxt_notes_init(struct sxt_notes *notes);
void sxt_notes_deinit(struct sxt_notes *notes);

// Gives `listener` the notes so far, and later ones as they come. Only the first call counts.
void sxt_notes_release(struct sxt_notes *notes, sxt_listener_fn *listener);

// Writes those of at least this severity, into an array that is open.
void sxt_put_notes(struct sxt_text *out, struct sxt_notes *notes, enum sxt_severity least);
