// rtt_file.h: the least round-trip times that a user has measured. Each line is
//
//     source destination milliseconds
//
// for one direction, with addresses or the names of hosts. A zeroed struct has none.
#pragma once

#include "base/intern.h"
#include "base/ns.h"

#define SXT_NO_RTT INT64_C(-1)

struct sxt_rtts {
    struct sxt_interner directions;
    SXT_ARRAY(sxt_ns) times; // By direction.
};

// Of several lines for one direction, the least time holds.
SXT_MUST_USE struct sxt_error *sxt_rtts_read(struct sxt_rtts *rtts, const char *path);
void sxt_rtts_deinit(struct sxt_rtts *rtts);
SXT_DEFINE_AUTO_VALUE(sxt_rtts)

// SXT_NO_RTT if no line has them, or one is NULL.
sxt_ns sxt_rtts_find(const struct sxt_rtts *rtts, const char *source, const char *destination);
