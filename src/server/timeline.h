// timeline.h: what the timeline's routes share: the window that is on screen, and the ids of rows.
#pragma once

#include "server/route.h"

// [begin, end) on the set's clock, never empty.
struct sxt_viewport {
    sxt_ns begin, end;
    size_t pixels;
    bool fine; // Summarize each single pixel.
};

// From `begin`, `end` and `pixels`.
SXT_MUST_USE struct sxt_error *sxt_call_viewport(const struct sxt_call *call, struct sxt_viewport *ret);

// Each is the letter that starts its id: "t/HOST/NUMBER", or "n/HOST" for those that have no number.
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

enum { SXT_MAX_ROWS = 200, SXT_ROW_ID_ROOM = 40 };

struct sxt_rows {
    struct sxt_row items[SXT_MAX_ROWS];
    size_t count;
};

// From `rows`, each once. Their hosts exist, but the rest need not.
SXT_MUST_USE struct sxt_error *sxt_call_rows(const struct sxt_call *call, struct sxt_rows *ret);
const char *sxt_row_id(struct sxt_row row, char room[SXT_ROW_ID_ROOM]);

// The history that tells of the host's CPUs and threads, and that of its declared models; or NULL.
const struct sxt_host_history *sxt_schedule_of(const struct sxt_call *call, uint32_t host);
const struct sxt_host_history *sxt_declared_of(const struct sxt_call *call, uint32_t host);

sxt_attr sxt_numbered_child(const struct sxt_history *history, sxt_attr parent, int64_t number);
// The folder `top`/`number`, or SXT_NONE.
sxt_attr sxt_numbered_attr(const struct sxt_history *history, const char *top, int64_t number);

// Goes through the folders under `top`, such as "cpus".
#define SXT_EACH_FOLDER(folder, history, top)                                                                \
    for (sxt_attr folder = sxt_attr_first_child(history, sxt_attr_named(history, SXT_ROOT_ATTR, top));       \
         (folder) != SXT_NONE; (folder) = sxt_attr_next_sibling(history, folder))
