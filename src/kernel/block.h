// block.h: what the issue or the completion of a block request says.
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
