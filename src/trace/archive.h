// archive.h: traces in tar and zip files. Decoding needs to seek, so an archive is unpacked, once, into the
// cache. Only plain files are made, and only below the entry's own folder: no link is created that a later
// name could follow out of it.
#pragma once

#include "base/cache.h"
#include "ctf/damage.h"

// Leaves no entry if the file is no archive. What comes before a damaged place is kept, for this run only.
SXT_MUST_USE struct sxt_error *sxt_unpack_archive(const char *path, struct sxt_damage_log *log,
                                                  struct sxt_monitor *monitor, struct sxt_cache_entry *ret);
