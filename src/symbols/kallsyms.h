// kallsyms.h: finds the list of a recorded kernel's symbols. A kernel is at another address in each boot, and
// so are its modules, each by another amount.
#pragma once

#include "symbols/origin.h"
#include "symbols/table.h"

// Whether the table may be of the kernel at `anchor`. Then *slide turns a recorded address into the table's.
bool sxt_kernel_table_fits(const struct sxt_symbol_table *table, const struct sxt_kernel_anchor *anchor,
                           uint64_t *slide);

// A zeroed one is empty.
struct sxt_kallsyms {
    struct sxt_symbol_table table;
    const char *path; // NULL if none was found,
    const char *why;  // and then this says why. Both live in the caller's arena.
    uint64_t slide;
};

// Looks in the recording, beside it, in perf's build-id cache, and in /proc if the same boot is running.
// Fails only for lack of memory.
SXT_MUST_USE struct sxt_error *sxt_kallsyms_find(struct sxt_kallsyms *kallsyms, struct sxt_arena *arena,
                                                 const struct sxt_recording_origin *origin,
                                                 const char *build_id);
