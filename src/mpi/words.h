// words.h: what the ranks have to say, said once. Most messages come to every rank alike, so only the leader
// speaks as it goes. The others keep theirs until the end, when the leader says those that are new.
#pragma once

#include <pthread.h>

#include "base/monitor.h"
#include "base/team.h"

// Start from {.team = ..., .lock = PTHREAD_MUTEX_INITIALIZER}.
struct words {
    struct sxt_team *team;
    pthread_mutex_t lock;
    struct sxt_interner heard; // Each is a byte for its kind, and its text.
    bool saw_damage;
};

// For a monitor, with the words as its context.
void words_hear(void *words, enum sxt_severity severity, const char *text);
void words_hear_failure(struct words *words, const char *text);

// Collective.
SXT_MUST_USE struct sxt_error *words_finish(struct words *words);
void words_deinit(struct words *words);
SXT_DEFINE_AUTO_VALUE(words)
