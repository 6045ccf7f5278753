// resync.h: finds the next real event in a stream that has no packets to start again from, such as a capture
// of a serial line. Events carry no marker, so a place is trusted only if a run of events decodes from it
// with known ids and rising times, which chance would give less than once in 2^64 tries, and no rival place
// does as well.
#pragma once

#include "ctf/decode.h"

// How far to search, and how much more the decoder should hold so that the last places can be judged.
enum { SXT_RESYNC_BYTES = 1 << 20, SXT_RESYNC_MARGIN = 1 << 16 };

// The event at `decoder->at` is bad. Gives the bit of the packet to go on from, or 0 if there is no safe one.
uint64_t sxt_resync(const struct sxt_decoder *decoder);

// A capture can start anywhere, and junk can pass for an event or two. Gives the bit of the first real event,
// which is `decoder->at` unless the first events lead to a bad one and do not fit those after it.
uint64_t sxt_resync_start(const struct sxt_decoder *decoder);
