// import.h: a file of RTEMS records as a trace. It is converted, once, into the cache.
#pragma once

#include "base/cache.h"
#include "ctf/damage.h"

// Leaves no entry if the file holds no records. What is good in a damaged file is kept for this run only.
SXT_MUST_USE struct sxt_error *sxt_convert_records(const char *path, struct sxt_damage_log *log,
                                                   struct sxt_monitor *monitor, struct sxt_cache_entry *ret);
