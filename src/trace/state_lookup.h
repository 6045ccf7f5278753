// state_lookup.h: how an expression outside a model reads `@{PATH}`. The histories are built by a layer
// above, which attaches these functions to the set (index/state_lookup.h). All are thread-safe.
#pragma once

#include <stdatomic.h>

#include "ctf/event.h"

// Recent answers, for one thread of ours.
struct sxt_state_cache;

struct sxt_state_lookup {
    struct sxt_texts files;     // The models that the set was opened with; none for the usual ones.
    _Atomic uint64_t warned_of; // A hash of the models that were loaded last, so that they warn only once.
    // Opens the histories that may have the top-level attribute `name`, or with NULL any. SXT_E_NOT_FOUND if
    // none has it.
    struct sxt_error *(*prepare)(struct sxt_state_lookup *lookup, const char *name);
    // At the event's time, on its host. False if it is unset. Text is the set's. *cache starts as NULL.
    bool (*read)(struct sxt_state_lookup *lookup, struct sxt_state_cache **cache,
                 const struct sxt_event *event, const struct sxt_str *path, size_t depth,
                 struct sxt_value *ret);
    void (*release)(struct sxt_state_cache *cache);
    // A copy of the first error that `read` met, or NULL.
    struct sxt_error *(*failure)(struct sxt_state_lookup *lookup);
    void (*destroy)(struct sxt_state_lookup *lookup);
};
