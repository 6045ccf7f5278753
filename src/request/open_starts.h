// open_starts.h: what a start without an end means. It is open only if the trace would have shown its end.
// One thread at a time.
#pragma once

#include "match/match.h"

// When the ends of one host's starts could be seen.
struct sxt_window {
    struct sxt_span own;   // The time for which that host was traced.
    struct sxt_span whole; // That for which every stream was that may hold the ends.
    sxt_ns end, last_loss; // Of any of those streams; or SXT_NS_MIN.
    bool known;
};

struct sxt_watch {
    const struct sxt_matcher *matcher; // Borrowed.
    struct sxt_gaps gaps;              // In the matcher's events.
    uint64_t *roles;
    struct sxt_switches *switches; // Only for a kernel's wake-ups.
    struct sxt_backlog *backlogs;  // Only after sxt_watch_queues.
    bool settled;
    struct sxt_window *windows; // By host, each found on first use.
};

enum sxt_wait_kind {
    SXT_WAIT_NONE, // It is an end, or a start that need not have one.
    SXT_WAIT_OPEN,
    // These may have ended unseen.
    SXT_WAIT_LOST,
    SXT_WAIT_UNTRACED,
    SXT_WAIT_KEYLESS,
    SXT_WAIT_KINDS,
};

struct sxt_wait {
    enum sxt_wait_kind kind;
    sxt_ns time; // The age of an open start. For the others, the most that they can have taken.
};

// Nothing may be reading the set.
SXT_MUST_USE struct sxt_error *sxt_watch_init(struct sxt_watch *watch, const struct sxt_matcher *matcher);
void sxt_watch_deinit(struct sxt_watch *watch);

// The pairs show on which hosts a start's end is to be expected. Settling is collective, and follows them.
void sxt_watch_note(struct sxt_watch *watch, uint32_t from_host, uint32_t to_host);
SXT_MUST_USE struct sxt_error *sxt_watch_settle(struct sxt_watch *watch);
// With `switches`, it needs to see every second event.
void sxt_watch_note_switch(struct sxt_watch *watch, const struct sxt_key *key, const struct sxt_end *end);

// Where a key's queue never empties, the start that is left in it need not be the one that got no end. After
// the first of these, it needs to see every pair. The last gives the time since which the queue has had
// starts, or SXT_NO_TIME if this one is known to be first.
SXT_MUST_USE struct sxt_error *sxt_watch_queues(struct sxt_watch *watch);
void sxt_watch_note_queue(struct sxt_watch *watch, const struct sxt_pair *pair);
sxt_ns sxt_watch_queued_since(const struct sxt_watch *watch, const struct sxt_key *key);

SXT_MUST_USE struct sxt_error *sxt_watch_window(struct sxt_watch *watch, uint32_t host,
                                                const struct sxt_window **ret);
// `end` is unmatched.
SXT_MUST_USE struct sxt_error *sxt_watch_judge(struct sxt_watch *watch, const struct sxt_key *key,
                                               const struct sxt_end *end, struct sxt_wait *ret);
