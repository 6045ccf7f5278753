// record.h: records this machine with a stock tracer and libpcap, into a folder that answers by itself.
//
//     readiness.h, choice.h ─► recorder.h: perf or LTTng, and the capture ─► output.h ─► folder.h
//
// snapshot.h and binaries.h save what the trace does not hold.
#pragma once

#include "base/monitor.h"
#include "record/options.h"

// Cancelling the monitor is an ordinary end. An error may come with a recording, which *ret then describes.
// The tracer stops by itself if the calling thread dies. SIGPIPE must be ignored, and SIGCHLD not.
SXT_MUST_USE struct sxt_error *sxt_record(const struct sxt_record_options *options,
                                          struct sxt_monitor *monitor, struct sxt_record_outcome *ret);
