// env.h: what an expression is evaluated with, besides an event.
#pragma once

#include "trace/state_lookup.h"
#include "trace/thread_lookup.h"

struct sxt_term;

// What evaluation needs from its caller. Zeroed is valid.
struct sxt_expr_env {
    // Holds text that values point at. The caller resets it when it is done with them, often per event.
    struct sxt_arena scratch;
    // $tid, $pid and $comm come from the set's thread lookup. This keeps it from opening a history.
    bool context_only;
    bool counts_on;                   // $time is that of histories, not the recorded one (stretches.h).
    struct sxt_thread_lookup *lookup; // The owner of `cache`. An environment serves one set.
    struct sxt_thread_cache *cache;
    struct sxt_state_lookup *state; // The owner of `state_cache`.
    struct sxt_state_cache *state_cache;
    // Optional. Replaces the thread lookup: *value comes in as the event's context gives it.
    void (*thread)(void *context, const struct sxt_event *event, enum sxt_thread_fact fact,
                   struct sxt_value *value);
    // Optional. Replaces the state lookup. Reads `@{...}`; false, with a null value, if the attribute is
    // unset.
    bool (*attribute)(void *context, const struct sxt_term *attribute, struct sxt_value *ret);
    bool numbers_as_text; // A number that is compared with text is its digits, as in Trace Compass.
    void *context;
};

// Call it before the set is destroyed.
void sxt_expr_env_deinit(struct sxt_expr_env *env);
SXT_DEFINE_AUTO_VALUE(sxt_expr_env)

// A row of a table that is made from no one event. A filter sees its column `tid` as $tid, and so on.
struct sxt_named_row {
    const char *const *names;
    const struct sxt_value *cells;
    size_t count;
};
