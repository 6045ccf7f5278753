// import.h: a file in another format as a trace. It is converted to CTF, once, in the cache.
#pragma once

#include "base/cache.h"
#include "base/text.h"
#include "ctf/class.h"
#include "ctf/damage.h"

// Leaves no entry if the file is of no known format. What is good in a damaged file is kept for this run
// only.
SXT_MUST_USE struct sxt_error *sxt_import_file(const char *path, struct sxt_damage_log *log,
                                               struct sxt_monitor *monitor, struct sxt_cache_entry *ret);

// Whether a file is surely of a known format, and no text. Only its start is read.
bool sxt_is_binary_recording(const char *path);

// Appends what files of the known formats hold, as "A, B or C".
void sxt_list_formats(struct sxt_text *out);

// The `streams` of the format that a trace was converted from; or NULL.
const char *sxt_converted_streams(const struct sxt_trace_class *trace);
