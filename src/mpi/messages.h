// messages.h: what the ranks have to say, said once. Most messages come to every rank alike, so only the
// leader speaks as it goes. The others keep theirs until the end, when the leader says those that are new.
#pragma once

#include <pthread.h>

#include "base/monitor.h"
#include "base/team.h"

// Start from {.team = ..., .lock = PTHREAD_MUTEX_INITIALIZER}.
struct rank_messages {
    struct sxt_team *team;
    pthread_mutex_t lock;
    struct sxt_interner seen; // Each is a byte for its kind, and its text.
    bool saw_damage;
};

// For a monitor, with the messages as its context.
void messages_add(void *messages, enum sxt_severity severity, const char *text);
void messages_add_failure(struct rank_messages *messages, const char *text);

// Collective.
SXT_MUST_USE struct sxt_error *messages_finish(struct rank_messages *messages);
void rank_messages_deinit(struct rank_messages *messages);
