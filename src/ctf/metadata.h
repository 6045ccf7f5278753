// metadata.h: from the bytes of a `metadata` file to a trace class that is ready to decode with.
#pragma once

#include "base/monitor.h"
#include "base/text.h"
#include "ctf/class.h"

// Reads the file and appends its text to `out`, without the packets that may frame it.
SXT_MUST_USE struct sxt_error *sxt_metadata_read(const char *path, struct sxt_monitor *monitor,
                                                 struct sxt_text *out);

// Parses text in either language, checks it and compiles its plans. `path` is for errors and warnings.
// The result borrows nothing.
SXT_MUST_USE struct sxt_error *sxt_metadata_parse(const char *path, struct sxt_str text,
                                                  struct sxt_monitor *monitor, struct sxt_trace_class **ret);
