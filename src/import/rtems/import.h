// import.h: a whole conversion, from an input to a trace on disk.
#pragma once

#include "import/format.h"
#include "import/rtems/converter.h"
#include "import/rtems/input.h"
#include "import/rtems/unwrap.h"

struct sxt_rtems_import {
    const struct sxt_rtems_input *input;
    struct sxt_rtems_wrapping wrapping;
    uint64_t limit;                    // Input bytes, before decoding; 0 for all.
    struct sxt_rtems_options options;  // Its folder, source, UUID and monitor are filled in.
    struct sxt_conversion *conversion; // Cancelling its monitor ends the input, which is no error.
};

// Fails if no trace came of it, or if the trace could not be written. Input with no records in any form is
// SXT_E_NOT_FOUND. A live input is flushed twice a second.
SXT_MUST_USE struct sxt_error *sxt_rtems_import(const struct sxt_rtems_import *import,
                                                struct sxt_rtems_counts *ret);
