// loader.h: shared libraries that are loaded on demand, because linking them would slow the start of every
// command. One stays loaded for good, so its functions can be called at any time, from any thread.
#pragma once

#include "base/error.h"

struct sxt_library {
    const char *files[4]; // The first that loads is used. Ended by NULL.
    const char *title;    // What it is and does, for the error.
    const char *package;  // Debian's.
};

struct sxt_import {
    const char *symbol;
    void *function; // The address of the pointer to fill in.
};

// Fails unless it has all of the imports.
SXT_MUST_USE struct sxt_error *sxt_library_load(const struct sxt_library *library,
                                                const struct sxt_import *imports, size_t count);
