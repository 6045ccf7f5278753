// mappings.h: which file each process of a perf recording had at each address, at any time. Times are on the
// host's own clock. One thread at a time.
#pragma once

#include "base/intern.h"
#include "symbols/origin.h"
#include "trace/set.h"

struct sxt_mapped_file {
    uint64_t address, length, offset;
    sxt_ns from;
    uint32_t path, build_id; // Among the `strings`. The id is in hexadecimal.
};

// A process's memory, from its fork or exec to its next exec. It starts as its parent's was at that time.
struct sxt_address_space {
    sxt_ns from;
    uint32_t parent,
        earlier; // The one that it was copied from, and the one before it with its pid; or SXT_NONE.
    SXT_ARRAY(struct sxt_mapped_file) files; // In order of time.
};

struct sxt_mappings {
    SXT_ARRAY(struct sxt_address_space) spaces;
    struct sxt_map latest;                       // From pids to spaces.
    SXT_ARRAY(struct sxt_mapped_file) generated; // Code that the kernel made. The path is a function's name.
    struct sxt_kernel_anchor anchor;
    const char *kernel_build_id;
    struct sxt_interner strings;
    size_t count;
};

// Most traces have none.
SXT_MUST_USE struct sxt_error *sxt_mappings_init(struct sxt_mappings *mappings,
                                                 const struct sxt_trace *trace);
void sxt_mappings_deinit(struct sxt_mappings *mappings);

// A process at a time. Two equal views have the same files.
struct sxt_memory_view {
    uint32_t space; // Or SXT_NONE.
    uint32_t files; // How many of its own it had by then.
};

struct sxt_memory_view sxt_mappings_view(const struct sxt_mappings *mappings, int64_t pid, sxt_ns time);
// Both may give NULL.
const struct sxt_mapped_file *sxt_mappings_find(const struct sxt_mappings *mappings,
                                                struct sxt_memory_view view, uint64_t address);
const struct sxt_mapped_file *sxt_mappings_generated(const struct sxt_mappings *mappings, uint64_t address,
                                                     sxt_ns time);

static inline const char *sxt_mappings_text(const struct sxt_mappings *mappings, uint32_t string)
{
    return mappings->strings.strings.items[string].data;
}
