// block_requests.h: the block requests that are in flight. Their events have no identifier, so a request is
// known by its disk, direction and first sector. Several may share those: flushes have no sector at all.
#pragma once

#include "base/text.h"
#include "kernel/machine.h"

enum sxt_direction { SXT_BLOCK_READ, SXT_BLOCK_WRITE, SXT_BLOCK_DISCARD, SXT_BLOCK_FLUSH, SXT_BLOCK_OTHER };

struct sxt_block_extent {
    uint64_t device, sector, sectors;
    enum sxt_direction direction;
};

// False if the event lacks a field, or makes no sense.
bool sxt_read_extent(const struct sxt_kernel_event *event, struct sxt_block_extent *ret);

// Appends "major:minor".
void sxt_text_device(struct sxt_text *out, uint64_t device);
// The name that was saved with the recording, or NULL.
const char *sxt_saved_disk_name(const struct sxt_machine *machine, uint64_t device);

enum { SXT_MAX_BLOCK_REQUESTS = 200000 };

struct sxt_pending_block {
    struct sxt_block_extent whole;
    uint64_t done; // Sectors.
    int64_t tid;
    int32_t cpu;
    uint32_t next;  // The next newer with its key, or the next free.
    bool overtaken; // Another with its key has completed since its issue.
    bool in_doubt;  // It is a flush, and another in flight with it may have been the same one.
};

// A zeroed one is empty. A request's number is its place in the pool, and a later one may get it again.
struct sxt_block_requests {
    SXT_ARRAY(struct sxt_pending_block) pool;
    uint32_t first_free;   // 1 + its number.
    struct sxt_map oldest; // By key.
    size_t count;
};

// *ret is SXT_NONE if there is no room. If this was a request's second issue, it keeps its number.
SXT_MUST_USE struct sxt_error *sxt_block_requests_issue(struct sxt_block_requests *requests,
                                                        const struct sxt_machine *machine,
                                                        const struct sxt_kernel_event *event,
                                                        const struct sxt_block_extent *extent, uint32_t *ret);
// For a completion or a requeueing. *ret is SXT_NONE if it fits no request. `count` falls unless a part is
// left.
SXT_MUST_USE struct sxt_error *sxt_block_requests_end(struct sxt_block_requests *requests,
                                                      const struct sxt_kernel_event *event,
                                                      const struct sxt_block_extent *extent, uint32_t *ret);
// Leaves it empty.
void sxt_block_requests_deinit(struct sxt_block_requests *requests);
