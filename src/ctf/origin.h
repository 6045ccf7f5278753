// origin.h: whether a file came from writer.h, in this version or an earlier one, and so may be replaced.
#pragma once

// Hidden files that such a trace may have, which other readers pass over.
#define SXT_SIDEBAND_FILE ".sideband" // See import/sideband.h.
#define SXT_KALLSYMS_FILE ".kallsyms" // The kernel's symbols, where the recording held them.
#define SXT_SOURCE_FILE ".source"     // The path of the recording that it was converted from.

enum sxt_file_origin {
    SXT_ORIGIN_OURS,        // The metadata, a stream, an index or a hidden file of a trace that we wrote.
    SXT_ORIGIN_OTHER_TRACE, // Other metadata or another stream, which a reader would take along with ours.
    SXT_ORIGIN_OTHER,       // Anything else, and what cannot be read.
};

enum sxt_file_origin sxt_ctf_origin(const char *path);
