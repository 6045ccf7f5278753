#include "kernel/block.h"

#include <inttypes.h>

enum { MINOR_BITS = 20 };

// LTTng's flags. Its first versions have the flush where later ones have a rarer flag; either way it only
// matters for a request with no data.
enum { FLAG_WRITE = 1, FLAG_DISCARD = 2, FLAG_READ = 4, FLAGS_FLUSH = 128 | 256 | 1024 };

// perf's flags are letters: an F for a flush beforehand, then one for the operation, then others.
static int64_t flags_of_letters(struct sxt_str letters)
{
    int64_t flags = 0;
    for (size_t i = 0; i < letters.length; i++) {
        switch (letters.data[i]) {
        case 'F':
            flags |= FLAGS_FLUSH;
            continue;
        case 'W':
            return flags | FLAG_WRITE;
        case 'D':
            return flags | FLAG_DISCARD;
        case 'R':
            return flags | FLAG_READ;
        default:
            return flags;
        }
    }
    return flags;
}

static enum sxt_direction direction_of(const struct sxt_kernel_event *event, bool empty)
{
    int64_t flags = sxt_kernel_integer(event->cls, event->event, SXT_K_FLAGS);
    if (flags == SXT_UNKNOWN_ID)
        flags = flags_of_letters(sxt_kernel_text(event->cls, event->event, SXT_K_FLAGS));
    if (empty)
        return flags & FLAGS_FLUSH ? SXT_BLOCK_FLUSH : SXT_BLOCK_OTHER;
    if (flags & FLAG_DISCARD)
        return SXT_BLOCK_DISCARD;
    if (flags & FLAG_WRITE)
        return SXT_BLOCK_WRITE;
    return flags & FLAG_READ ? SXT_BLOCK_READ : SXT_BLOCK_OTHER;
}

bool sxt_read_extent(const struct sxt_kernel_event *event, struct sxt_block_extent *ret)
{
    int64_t device = sxt_kernel_integer(event->cls, event->event, SXT_K_DEVICE);
    int64_t sector = sxt_kernel_integer(event->cls, event->event, SXT_K_SECTOR);
    int64_t sectors = sxt_kernel_integer(event->cls, event->event, SXT_K_SECTORS);
    *ret = (struct sxt_block_extent){(uint64_t)device, (uint64_t)sector, (uint64_t)sectors,
                                     direction_of(event, !sectors)};
    return device != SXT_UNKNOWN_ID && sector != SXT_UNKNOWN_ID && sectors >= 0 && sectors <= UINT32_MAX;
}

void sxt_text_device(struct sxt_text *out, uint64_t device)
{
    sxt_text_printf(out, "%" PRIu64 ":%" PRIu64, device >> MINOR_BITS, device & ((1U << MINOR_BITS) - 1));
}
