// origin.h: whether a file came from writer.h, in this version or an earlier one, and so may be replaced.
#pragma once

enum sxt_file_origin {
    SXT_ORIGIN_OURS,        // The metadata, a stream or an index of a trace that we wrote.
    SXT_ORIGIN_OTHER_TRACE, // Other metadata or another stream, which a reader would take along with ours.
    SXT_ORIGIN_OTHER,       // Anything else, and what cannot be read.
};

enum sxt_file_origin sxt_ctf_origin(const char *path);
