// open_starts.h: what a start without an end means. It is open only if the trace would have shown its end.
// One thread at a time.
#pragma once

#include "request/service.h"

// When the ends of one host's starts could be seen.
struct sxt_traced_time {
    struct sxt_span own;   // The time for which that host was traced.
    struct sxt_span whole; // The time for which all streams that may hold the ends were traced.
    sxt_ns end, last_loss; // The latest in any of those streams; or SXT_NS_MIN.
    bool known;
};

struct sxt_open_starts {
    const struct sxt_matcher *matcher; // Borrowed.
    struct sxt_gaps gaps;              // In the matcher's events.
    uint64_t *roles;
    struct sxt_switches *switches; // Only for a kernel's wake-ups.
    struct sxt_backlog *backlogs;  // Only with `track_queues`.
    bool settled;
    struct sxt_traced_time *windows; // By host, each found on first use.
};

// Nothing may be reading the set.
SXT_MUST_USE struct sxt_error *sxt_open_starts_init(struct sxt_open_starts *starts,
                                                    const struct sxt_matcher *matcher, bool track_queues);
void sxt_open_starts_deinit(struct sxt_open_starts *starts);

// It must see each unmatched end. With several hosts, `switches` or `backlogs`, it must also see each pair:
// pairs show on which hosts a start's end is to be expected. Settling is collective, and follows them.
void sxt_open_starts_note_end(struct sxt_open_starts *starts, const struct sxt_key *key,
                              const struct sxt_end *end);
void sxt_open_starts_note_pair(struct sxt_open_starts *starts, const struct sxt_pair *pair);
SXT_MUST_USE struct sxt_error *sxt_open_starts_settle(struct sxt_open_starts *starts);

// Where a key's queue never empties, the start that is left in it need not be the one that got no end. This
// gives the time since which the queue has had starts, or SXT_NO_TIME if that start is known to be first.
sxt_ns sxt_open_starts_queued_since(const struct sxt_open_starts *starts, const struct sxt_key *key);

SXT_MUST_USE struct sxt_error *sxt_open_starts_window(struct sxt_open_starts *starts, uint32_t host,
                                                      const struct sxt_traced_time **ret);
// Sets the status and the duration of a request that is only a start, unless it needs no end.
SXT_MUST_USE struct sxt_error *sxt_open_starts_classify(struct sxt_open_starts *starts,
                                                        struct sxt_request *request);
