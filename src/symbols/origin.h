// origin.h: where a recording lies and where it was made, which decides what files may name its addresses.
#pragma once

#include "base/compiler.h"

// Where `sextant record` saves the symbols of binaries: each under its build id, or else its name.
#define SXT_SAVED_SYMBOLS "symbols"

// Where the kernel was in that boot: `symbol`, which is _text or _stext, was at `address`.
struct sxt_kernel_anchor {
    const char *symbol; // NULL when the recording does not say.
    uint64_t address, length;
};

// No text is NULL, but any may be empty.
struct sxt_recording_origin {
    const char *folders[4]; // Those to look in for files that came with it, up to a NULL.
    const char *kallsyms;   // A file with the copy that the recording itself holds.
    const char *boot_id;
    bool this_host; // It bears this machine's name.
    struct sxt_kernel_anchor anchor;
};
