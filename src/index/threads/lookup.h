// lookup.h: the thread lookup (trace/thread_lookup.h) that gives $tid, $pid and $comm to every expression.
//
//     context_ids.h ─► namespaces.h ─► schedule_cache.h, or else kernel_ids.h
//     the event's own  made unique     the thread on its CPU then, or at that thread's other events
//
// A host's history is opened when an event first needs it, and is rebuilt once if damaged. Thread-safe.
#pragma once

#include "trace/set.h"

// Call it once, before anything reads the set. It costs next to nothing.
SXT_MUST_USE struct sxt_error *sxt_thread_lookup_attach(struct sxt_set *set);

// An event that is no longer at hand.
struct sxt_event_ref {
    const struct sxt_event_class *cls;
    sxt_ns time;
    int32_t cpu;
    struct sxt_value context_tid; // $tid in an environment that is `context_only`.
};

// Its $tid. The first few are looked up in the trace itself, so a short table needs no history.
SXT_MUST_USE struct sxt_error *sxt_thread_lookup_tid(const struct sxt_set *set,
                                                     const struct sxt_event_ref *event_ref,
                                                     struct sxt_value *ret);

// When the kernel next gives the event's $tid or $pid, which is `id`, to another; or SXT_NS_MAX.
SXT_MUST_USE struct sxt_error *
sxt_thread_lookup_reuse(const struct sxt_set *set, const struct sxt_event *event, int64_t id, sxt_ns *ret);
