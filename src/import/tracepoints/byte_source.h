// byte_source.h: a checked cursor over part of a file, or over bytes in memory, in either byte order.
// Reading past the end is SXT_E_CORRUPT, with the place.
#pragma once

#include "base/bytes.h"
#include "base/text.h"
#include "base/value.h"

// Set `memory` or `fd`, and `path` and `end`.
struct sxt_byte_source {
    const char *memory;
    int fd;
    const char *path;
    uint64_t at, end; // In the memory or the file.
    uint64_t origin;  // Where in the file the memory came from, for errors.
    bool big_endian;
    struct sxt_text buffer;
};

void sxt_byte_source_deinit(struct sxt_byte_source *source);
SXT_DEFINE_AUTO_VALUE(sxt_byte_source)

// Bytes and strings are borrowed until the next call.
SXT_MUST_USE struct sxt_error *sxt_source_bytes(struct sxt_byte_source *source, uint64_t size,
                                                struct sxt_str *ret);
// A short string that a zero byte ends.
SXT_MUST_USE struct sxt_error *sxt_source_string(struct sxt_byte_source *source, struct sxt_str *ret);
SXT_MUST_USE struct sxt_error *sxt_source_number(struct sxt_byte_source *source, unsigned size,
                                                 uint64_t *ret);
// A length of `size` bytes, and then as many bytes.
SXT_MUST_USE struct sxt_error *sxt_source_block(struct sxt_byte_source *source, unsigned size,
                                                struct sxt_str *ret);
// Gives `err` the cursor's place.
SXT_ERROR_MAKER struct sxt_error *sxt_source_blame(const struct sxt_byte_source *source,
                                                   struct sxt_error *err);

// An unsigned number of 1, 2, 4 or 8 bytes.
SXT_ALWAYS_INLINE uint64_t sxt_load_number(const void *from, unsigned size, bool big_endian)
{
    switch (size) {
    case 1:
        return *(const uint8_t *)from;
    case 2:
        return big_endian ? sxt_load_be16(from) : sxt_load_le16(from);
    case 4:
        return big_endian ? sxt_load_be32(from) : sxt_load_le32(from);
    default:
        return big_endian ? sxt_load_be64(from) : sxt_load_le64(from);
    }
}
