// binaries.h: saves the symbols that name a recording's addresses, where symbols/search.c finds them.
#pragma once

#include "base/monitor.h"
#include "record/folder.h"

// Appends it in hexadecimal, if the file has one.
void sxt_add_build_id(const char *path, struct sxt_text *out);

// Writes an ELF file with the symbols, notes and layout of the one at `path`, and none of its code or data.
// It writes nothing unless that is an ELF file with `build_id`, which may be empty for any.
SXT_MUST_USE struct sxt_error *sxt_save_symbols(const char *path, const char *build_id,
                                                const struct sxt_record_folder *folder, const char *name);

SXT_MUST_USE struct sxt_error *sxt_save_kernel_symbols(const struct sxt_record_folder *folder);

// Reads the folder's perf.data, saves the symbols of what its samples were in, and counts its losses.
SXT_MUST_USE struct sxt_error *sxt_save_sampled_symbols(const struct sxt_record_folder *folder,
                                                        struct sxt_monitor *monitor, uint64_t *lost_events);
