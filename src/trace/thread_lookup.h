// thread_lookup.h: who says which thread an event happened in, when the event itself does not. That takes the
// Linux model, so the set holds only this much of it (index/threads/lookup.h has the rest). Thread-safe.
#pragma once

#include "ctf/event.h"

enum sxt_thread_fact { SXT_TID, SXT_PID, SXT_COMM };

// What a witness remembers between questions from one thread. It owns it.
struct sxt_thread_lookup_state;

// With `context_only` it leaves the kernel trace aside, and only keeps the numbers of containers apart.
struct sxt_thread_lookup {
    // False if it would never change what the context of this class's events says.
    bool (*corrects)(struct sxt_thread_lookup *lookup, const struct sxt_event_class *cls,
                     enum sxt_thread_fact fact, bool context_only);
    // *value comes in as the context gives it, and new text is the event's or the set's. *notes starts as
    // NULL.
    void (*ask)(struct sxt_thread_lookup *lookup, struct sxt_thread_lookup_state **notes,
                const struct sxt_event *event, enum sxt_thread_fact fact, bool context_only,
                struct sxt_value *value);
    // Optional for the asker: notes that are not given back last as long as the set.
    void (*give_back)(struct sxt_thread_lookup *lookup, struct sxt_thread_lookup_state *notes);
    void (*destroy)(struct sxt_thread_lookup *lookup);
};
