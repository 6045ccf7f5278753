// pairer.h: the rules by which ends with equal keys become pairs (docs/latency.md gives the reasons).
// Ends go in by time, and each comes out exactly once: in a pair, or as unmatched. Memory follows the ends
// that are open. It reads no trace: match.h feeds it. One thread at a time.
#pragma once

#include "match/gaps.h"
#include "match/key.h"

// Which open start an end takes, when its key has several.
enum sxt_pairing {
    SXT_PAIRING_BY_NAME, // Only in a question: the events' names decide.
    SXT_FIFO,            // The oldest.
    SXT_LIFO,            // The newest.
    SXT_LATEST,          // A new start replaces the open one, which is then unmatched.
};

struct sxt_pairing_rules {
    enum sxt_pairing pairing;
    bool early_ends;  // An end may be stamped before its start. Not with SXT_LIFO.
    bool within_host; // Both ends are on one host.
};

// With one clock, an end is at most this much before its start.
#define SXT_MAX_INVERSION SXT_SECOND
#define SXT_NO_TID INT64_MIN
// Fewer when keys are long, as their bytes come out of the same memory.
enum { SXT_MAX_OPEN = 800000 };

struct sxt_end {
    sxt_ns time;
    int64_t tid; // As its context has it, or SXT_NO_TID. With `cpu`, sxt_witness_tid gives the last word.
    uint32_t class_index, host;
    uint32_t tag; // The caller's own.
    int16_t cpu;
    bool is_to;
};

// Borrowed for the call that it is given to.
struct sxt_pair {
    const struct sxt_key *key;
    const struct sxt_end *from, *to;
    bool doubtful;  // Events were lost in between, so the two may not belong together.
    bool contested; // The key had other starts open.
};

struct sxt_pair_sink {
    struct sxt_error *(*pair)(void *context, const struct sxt_pair *pair);
    struct sxt_error *(*unmatched)(void *context, const struct sxt_key *key, const struct sxt_end *end);
    void *context;
};

struct sxt_pairer;

// `gaps` is borrowed for the pairer's lifetime.
SXT_MUST_USE struct sxt_error *sxt_pairer_create(struct sxt_pairing_rules rules, size_t host_count,
                                                 const struct sxt_gaps *gaps, struct sxt_pair_sink sink,
                                                 struct sxt_pairer **ret);
void sxt_pairer_destroy(struct sxt_pairer *pairer);
SXT_DEFINE_AUTO(sxt_pairer)

struct sxt_keyed_end {
    struct sxt_key key;
    struct sxt_end end;
};

// Ends go in faster several at a time, as their look-ups then overlap. This many is enough.
enum { SXT_PAIRER_BATCH = 32 };

// Takes up to SXT_PAIRER_BATCH ends, and sets their keys' scopes. Fails with SXT_E_LIMIT when too many are
// open.
SXT_MUST_USE struct sxt_error *sxt_pairer_add(struct sxt_pairer *pairer, struct sxt_keyed_end *ends,
                                              size_t count);
// Gives out whatever is still open.
SXT_MUST_USE struct sxt_error *sxt_pairer_finish(struct sxt_pairer *pairer);
