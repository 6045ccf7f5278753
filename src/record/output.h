// output.h: a file of a recording. In a ring it is written as numbered pieces, of which the old ones are
// removed, and those that are left are joined at the end. Until then the pieces can be read as they are.
#pragma once

#include "base/value.h"
#include "record/folder.h"

// The numbers of the pieces to keep. The newest is the one to write.
struct sxt_ring {
    uint64_t oldest, newest;
};

// Set the first four members, and zero the rest.
struct sxt_record_output {
    const struct sxt_record_folder *folder;
    const char *name, *piece_stem;
    struct sxt_str piece_header; // What each piece starts with, and loses when they are joined.
    int fd, piece_fd;
    bool opened, in_piece;
    struct sxt_ring pieces;
};

SXT_MUST_USE struct sxt_error *sxt_record_output_open(struct sxt_record_output *output);
void sxt_record_output_deinit(struct sxt_record_output *output);

// A write that fails is taken back, so that the file ends where it did.
SXT_MUST_USE struct sxt_error *sxt_record_output_write(struct sxt_record_output *output, const void *bytes,
                                                       size_t size);
// Goes on in the ring's newest piece, and removes those before its oldest.
SXT_MUST_USE struct sxt_error *sxt_record_output_turn(struct sxt_record_output *output, struct sxt_ring ring);
// Moves the pieces to the end of the file.
SXT_MUST_USE struct sxt_error *sxt_record_output_join(struct sxt_record_output *output);
