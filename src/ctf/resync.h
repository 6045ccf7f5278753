// resync.h: finds the next real event after a bad one, in a packet or in a capture of a serial line.
// Events carry no marker, so a place is trusted only if a run of events decodes from it
// with known ids and rising times, which chance would give less than once in 2^64 tries, and no rival place
// does as well. A run that ends just where its packet does may be shorter.
#pragma once

#include "ctf/decode.h"

// How far to search, and how much more the decoder should hold so that the last places can be judged.
enum { SXT_RESYNC_BYTES = 1 << 20, SXT_RESYNC_MARGIN = 1 << 16 };

struct sxt_resync_from {
    struct sxt_decoder decoder;
    bool in_packet;     // One with a size, so that giving up costs only the rest of it.
    uint64_t end_bit;   // Where its last event ends; 0 if that is unknown.
    uint64_t end_clock; // No event is later; UINT64_MAX if that is unknown.
};

// The event at `decoder->at` is bad. Gives the bit of the packet to go on from, or 0 if there is no safe one.
uint64_t sxt_resync(const struct sxt_resync_from *from);

// A capture can start anywhere, and junk can pass for an event or two. Gives the bit of the first real event,
// which is `decoder->at` unless the first events lead to a bad one and do not fit those after it.
uint64_t sxt_resync_start(const struct sxt_resync_from *from);
