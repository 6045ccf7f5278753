// binary.h: what a recording says of a binary, and what became of naming its addresses.
#pragma once

#include "symbols/origin.h"

enum sxt_binary_kind {
    SXT_BINARY_LOADED, // A file, with addresses as `movable` says.
    SXT_BINARY_MAPPED, // A file, with addresses given as offsets into it.
    SXT_BINARY_KERNEL, // With its modules.
    SXT_BINARY_JIT,    // Code that a process compiled. The path is the name of its map: "perf-PID.map".
};

// A binary as a recording describes it.
struct sxt_binary {
    const char *path;
    const char *build_id; // In hexadecimal; empty when it is not known.
    bool movable;         // Its addresses will be given from where it was loaded.
    enum sxt_binary_kind kind;
    uint64_t base;                             // Of a mapped program that was linked for one address; or 0.
    const struct sxt_recording_origin *origin; // Borrowed. NULL for SXT_BINARY_LOADED.
};

// How the look-ups in one binary have gone so far.
struct sxt_naming {
    const char *path; // NULL for SXT_UNKNOWN_BINARY.
    uint64_t asked, named;
    const char *source;           // The file that names came from, or NULL.
    const char *problem, *advice; // NULL when all were named.
};
