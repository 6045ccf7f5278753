// unpack.h: the compressed blocks of a trace.dat. A zeroed struct is for a file that has none.
#pragma once

#include "import/tracepoints/byte_source.h"

struct sxt_dat_unpacker {
    struct ZSTD_DCtx_s *zstd;
    bool zlib;
    struct sxt_text buffer;
};

SXT_MUST_USE struct sxt_error *sxt_dat_unpacker_init(struct sxt_dat_unpacker *unpacker,
                                                     struct sxt_str algorithm);
void sxt_dat_unpacker_deinit(struct sxt_dat_unpacker *unpacker);

// Reads a block: its two sizes, and its data. *ret is good until the next call. If only the data is bad, the
// source is left after the block; otherwise at its end.
SXT_MUST_USE struct sxt_error *sxt_dat_unpack(struct sxt_dat_unpacker *unpacker,
                                              struct sxt_byte_source *source, struct sxt_str *ret);
