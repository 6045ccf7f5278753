// scalar.h: numbers, labels and strings as babeltrace2 writes them.
#pragma once

#include "ctf/walk.h"

enum { SXT_PLAIN_CHUNK = 16 };

// Copies SXT_PLAIN_CHUNK bytes. Gives how many of them, from the first, every format leaves as they are.
static inline size_t sxt_copy_plain(char *out, const void *from)
{
    typedef int8_t chunk __attribute__((vector_size(SXT_PLAIN_CHUNK)));
    chunk bytes;
    memcpy(&bytes, from, sizeof(bytes));
    memcpy(out, &bytes, sizeof(bytes));
    // Bytes from 0x80 are negative.
    chunk special =
        (bytes < ' ') | (bytes == 0x7f) | (bytes == '"') | (bytes == '\'') | (bytes == '?') | (bytes == '\\');
    uint64_t first = sxt_load_le64(&special), second = sxt_load_le64((const char *)&special + 8);
    if (first)
        return (size_t)__builtin_ctzll(first) / 8;
    return second ? 8 + (size_t)__builtin_ctzll(second) / 8 : SXT_PLAIN_CHUNK;
}

// With C's escapes, and no quotes around it.
void sxt_write_escaped(struct sxt_str string, struct sxt_text *out);

// Reads and writes any field for which sxt_field_is_number holds. `ctf2` asks for babeltrace 2.1's labels.
void sxt_write_number(struct sxt_walk *walk, const struct sxt_field_class *field, bool ctf2,
                      struct sxt_text *out);
