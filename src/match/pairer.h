// pairer.h: the rules by which ends with equal keys become pairs (docs/pairing.md gives the reasons).
// Ends go in by time, and each comes out once: in a pair, or as unmatched; with SXT_ALL a start may be
// in many pairs. Memory follows the ends
// that are open. It reads no trace: match.h feeds it. One thread at a time.
#pragma once

#include "match/gaps.h"
#include "match/key.h"
#include "match/tally.h"

// Which open start an end takes, when its key has several.
enum sxt_pairing {
    SXT_PAIRING_BY_NAME, // Only in a question: the events' names decide.
    SXT_FIFO,            // The oldest.
    SXT_LIFO,            // The newest.
    SXT_LATEST,          // A new start replaces the open one, which is then unmatched.
    SXT_ALL,             // The same, but the start stays for further ends.
};

struct sxt_pairing_rules {
    enum sxt_pairing pairing;
    bool early_ends;  // An end may be stamped before its start. Not with SXT_LIFO.
    bool within_host; // Both ends are on one host.
    bool partners;    // The names are opposites, such as `send` and `receive`.
    bool owed_an_end; // Each start should get an end, which a wake-up or the last of a period need not.
    bool never_full;  // An end that finds no room is unmatched, instead of an error.
};

// With one clock, an end is at most this much before its start.
#define SXT_MAX_INVERSION SXT_SECOND
#define SXT_NO_TID INT64_MIN
// Fewer when keys are long, as their bytes come out of the same memory.
enum { SXT_MAX_OPEN = 800000 };

static inline struct sxt_value sxt_tid_value(int64_t tid)
{
    return tid == SXT_NO_TID ? sxt_null() : sxt_int(tid);
}

// Why an end is unmatched.
enum sxt_fate {
    SXT_LACKS_KEY,
    SXT_NEVER_MET, // For a start: it was still open when the trace ended.
    SXT_REPLACED,
    SXT_END_WAS_LOST,
    SXT_SERVED, // Only inside the pairer: with SXT_ALL, a start that has had an end.
};

struct sxt_end {
    sxt_ns time;
    int64_t
        tid; // As its context has it, or SXT_NO_TID. With `cpu`, sxt_thread_lookup_tid gives the last word.
    uint32_t class_index, host;
    uint32_t tag; // The caller's own.
    int16_t cpu;
    bool is_to;
    uint8_t fate; // enum sxt_fate, once it is unmatched.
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

// For a sink that wants only one of the two.
SXT_MUST_USE struct sxt_error *sxt_skip_pair(void *context, const struct sxt_pair *pair);
SXT_MUST_USE struct sxt_error *sxt_skip_unmatched(void *context, const struct sxt_key *key,
                                                  const struct sxt_end *end);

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
    uint32_t spare; // A hash of fields that are not in the key, but should agree.
};

// Ends go in faster several at a time, as their look-ups then overlap. This many is enough.
enum { SXT_PAIRER_BATCH = 32 };

// Takes up to SXT_PAIRER_BATCH ends, and sets their keys' scopes. Fails with SXT_E_LIMIT when too many are
// open.
SXT_MUST_USE struct sxt_error *sxt_pairer_add(struct sxt_pairer *pairer, struct sxt_keyed_end *ends,
                                              size_t count);
// Gives out whatever is still open.
SXT_MUST_USE struct sxt_error *sxt_pairer_finish(struct sxt_pairer *pairer);
const struct sxt_pairing_tally *sxt_pairer_tally(const struct sxt_pairer *pairer);
