// comms.h: the name of each thread at the moment, as `perf script` shows it. A zeroed struct knows none.
#pragma once

#include "import/perf/classes.h"
#include "import/sideband.h"

struct sxt_perf_comm {
    char text[SXT_PERF_COMM_BYTES];
    int32_t tid;
    uint32_t exit; // Its place among the `exits`, plus 1; or 0.
};

struct sxt_perf_comms {
    SXT_ARRAY(struct sxt_perf_comm) threads;
    struct sxt_map places;
    // A thread has a few events after its exit, so the latest to have exited keep their names.
    SXT_ARRAY(int32_t) exits;
    size_t exit_count;
    char made[SXT_PERF_COMM_BYTES];
};

void sxt_perf_comms_deinit(struct sxt_perf_comms *comms);

// Follows names, forks and exits.
SXT_MUST_USE struct sxt_error *sxt_perf_comms_update(struct sxt_perf_comms *comms,
                                                     const struct sxt_sideband *record);

// "swapper" for 0, or else ":TID".
const char *sxt_perf_make_up_comm(struct sxt_perf_comms *comms, int32_t tid);

// Padded with zeros, and good until the next call.
static inline const char *sxt_perf_comm_of(struct sxt_perf_comms *comms, int32_t tid)
{
    uint32_t place = sxt_map_get(&comms->places, (uint32_t)tid);
    return place != SXT_NONE ? comms->threads.items[place].text : sxt_perf_make_up_comm(comms, tid);
}
