// thread_lookup.h: how an expression gets $tid, $pid and $comm. Most events do not carry them, or only in a
// container's numbering, so they come from the scheduler's history. That is built by a layer above, which
// attaches these functions to the set (index/threads/lookup.h). All are thread-safe.
#pragma once

#include "ctf/event.h"

enum sxt_thread_fact { SXT_TID, SXT_PID, SXT_COMM };

// Recent answers, for one thread of ours. The lookup owns it.
struct sxt_thread_cache;

// With `context_only` no history is used, and the numbers of containers are only kept apart.
struct sxt_thread_lookup {
    // False if `look_up` would never change what the context of this class's events says.
    bool (*corrects)(struct sxt_thread_lookup *lookup, const struct sxt_event_class *cls,
                     enum sxt_thread_fact fact, bool context_only);
    // *value comes in as the context gives it. New text is the event's or the set's. *cache starts as NULL.
    void (*look_up)(struct sxt_thread_lookup *lookup, struct sxt_thread_cache **cache,
                    const struct sxt_event *event, enum sxt_thread_fact fact, bool context_only,
                    struct sxt_value *value);
    // A cache that is not released lasts as long as the set.
    void (*release)(struct sxt_thread_lookup *lookup, struct sxt_thread_cache *cache);
    // A copy of the first error that `look_up` met, or NULL.
    struct sxt_error *(*failure)(struct sxt_thread_lookup *lookup);
    void (*destroy)(struct sxt_thread_lookup *lookup);
};
