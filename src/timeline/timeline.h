// timeline.h: what the parts of the viewer's timeline share: the traces with their indexes, the window that
// is on screen, and the identity of a row. Any number of threads may ask, each with its own sxt_timeline.
#pragma once

#include <pthread.h>

#include "index/graphs.h"
#include "index/histories.h"

// The results that are made once for a set, and then shared.
struct sxt_results {
    const struct sxt_set *set;
    pthread_mutex_t lock; // For the list alone.
    struct sxt_kept *first;
};

// Call it before the set and its indexes go.
void sxt_results_deinit(struct sxt_results *results);

struct sxt_timeline {
    const struct sxt_set *set; // A copy of the shared set that reports to `monitor`.
    struct sxt_span span;      // From the first event to the last; empty if no event has a time.
    // NULL until they are built. All the histories are open (SXT_STATES_ALL); there may be none.
    const struct sxt_states *states;
    const struct sxt_graphs *graphs;
    struct sxt_monitor *monitor; // This caller's alone.
    struct sxt_results *results;
};

// Fails with SXT_E_CANCELLED once the caller has given up. Cheap: ask in every long loop.
static inline struct sxt_error *sxt_timeline_check(const struct sxt_timeline *timeline)
{
    return sxt_progress_add(timeline->monitor, 0);
}

// A kind of shared result. Its bytes start out zeroed.
struct sxt_cached_result {
    size_t size;
    struct sxt_error *(*init)(struct sxt_timeline *timeline, void *result); // It may ask for another.
    void (*deinit)(void *result); // Also after a failed `init`. May be NULL.
};

// `kind` is static, and its address is the key. Only those who want it wait while it is made. A failure is
// not kept.
SXT_MUST_USE struct sxt_error *sxt_timeline_keep(struct sxt_timeline *timeline,
                                                 const struct sxt_cached_result *kind, void **ret);
// Gives the result, or returns from the calling function.
#define SXT_TRY_KEEP(timeline, kind)                                                                         \
    ({                                                                                                       \
        void *kept_;                                                                                         \
        SXT_TRY(sxt_timeline_keep(timeline, kind, &kept_));                                                  \
        kept_;                                                                                               \
    })

// [begin, end) on the set's clock, never empty.
struct sxt_viewport {
    sxt_ns begin, end;
    size_t pixels;
    bool fine; // Summarize each single pixel.
};

// Each is the letter that starts its id.
enum sxt_row_kind {
    SXT_ROW_THREAD = 't',
    SXT_ROW_CPU = 'c',
    SXT_ROW_IRQ = 'i',  // By the number of its name in the history.
    SXT_ROW_DISK = 'd', // By attribute, as are the next two.
    SXT_ROW_ATTRIBUTE = 'a',
    SXT_ROW_CURVE = 'v',
    SXT_ROW_EVENT = 'e', // By the number of its name: see event_rows.h.
    SXT_ROW_NETWORK = 'n',
    SXT_ROW_CPU_USE = 'u',
};

struct sxt_row {
    enum sxt_row_kind kind;
    uint32_t host;
    int64_t number;
};

static inline bool sxt_row_equal(struct sxt_row a, struct sxt_row b)
{
    return a.kind == b.kind && a.host == b.host && a.number == b.number;
}

enum { SXT_MAX_ROWS = 200 };

struct sxt_rows {
    struct sxt_row items[SXT_MAX_ROWS];
    size_t count;
};

bool sxt_rows_hold(const struct sxt_rows *rows, struct sxt_row row);

// The history that tells of the host's CPUs and threads, and that of its declared models; or NULL.
const struct sxt_host_history *sxt_schedule_of(const struct sxt_timeline *timeline, uint32_t host);
const struct sxt_host_history *sxt_declared_of(const struct sxt_timeline *timeline, uint32_t host);
