// bit_writer.h: lays numbers out as CTF does, one bit at a time, and shares no code with the decoder.
// A zeroed struct is empty. Padding is filled with junk, so that nothing can lean on its being zero.
#pragma once

#include "base/text.h"

struct bit_writer {
    struct sxt_text bytes;
    uint64_t at; // In bits.
};

void bits_align(struct bit_writer *writer, uint64_t alignment);
// The low `count` bits of `value`.
void bits_put(struct bit_writer *writer, uint64_t value, unsigned count, bool big_endian);
// Replaces bits that were put before.
void bits_patch(struct bit_writer *writer, uint64_t at, uint64_t value, unsigned count, bool big_endian);
// These two first move to a whole byte.
void bits_put_bytes(struct bit_writer *writer, const void *bytes, size_t size);
void bits_pad(struct bit_writer *writer, size_t size);

void bit_writer_deinit(struct bit_writer *writer);
SXT_DEFINE_AUTO_VALUE(bit_writer)
