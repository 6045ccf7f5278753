// interleaved.h: splits a file into streams. A target with one output, such as a serial line, sends the
// packets of all its CPUs or streams into one file. Where they overlap in time, each becomes a stream of its
// own.
#pragma once

#include "ctf/packet.h"

// Replaces the last stream of the list, whose packets come from several producers, with one for each; unless
// they took turns on one timeline.
SXT_MUST_USE struct sxt_error *sxt_split_interleaved(struct sxt_stream_list *streams, bool ends_in_damage,
                                                     struct sxt_monitor *monitor);

// A hash of its stream class, stream id and CPU.
uint64_t sxt_producer_of(const struct sxt_head *head);
