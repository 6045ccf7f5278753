// index.h: sorts a trace's files into streams, and indexes their packets. Only packet heads are read.
// Files with one stream id follow each other in time; packets that two of them share, as overlapping
// snapshots do, count once.
#pragma once

#include "base/monitor.h"
#include "ctf/damage.h"

// Appends the streams, by stream class id and then stream id. The paths are in bytewise order, and stay
// borrowed.
SXT_MUST_USE struct sxt_error *sxt_index_streams(const struct sxt_trace_class *trace,
                                                 const char *const *paths, size_t count,
                                                 struct sxt_damage_log *log, struct sxt_monitor *monitor,
                                                 struct sxt_stream_list *streams);
