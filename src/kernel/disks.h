// disks.h: the part of the recorder that counts each disk's requests in flight, as `disks/MAJOR:MINOR`.
// Only requests whose issue was seen count, and while any CPU is in a gap the count is unknown.
#pragma once

#include "history/writer.h"
#include "kernel/block_requests.h"

// Set the first two members, and zero the rest.
struct sxt_disks {
    const struct sxt_machine *machine;
    struct sxt_history_writer *writer;
    SXT_ARRAY(struct sxt_disk) list;
    struct sxt_map numbers; // From a device to `list`.
    struct sxt_block_requests requests;
};

// The kinds of event that it needs; none unless both ends of requests were traced.
uint64_t sxt_disks_kinds(const struct sxt_disks *disks);
SXT_MUST_USE struct sxt_error *sxt_disks_observe(struct sxt_disks *disks,
                                                 const struct sxt_kernel_event *event);
void sxt_disks_coverage_changed(struct sxt_disks *disks, bool in_gap, sxt_ns time);
void sxt_disks_deinit(struct sxt_disks *disks);
