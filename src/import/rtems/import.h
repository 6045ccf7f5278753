// import.h: a whole conversion, from an input to a trace on disk.
#pragma once

#include "import/rtems/converter.h"
#include "import/rtems/input.h"
#include "import/rtems/unwrap.h"

struct sxt_rtems_import {
    const struct sxt_rtems_input *input;
    struct sxt_rtems_wrapping wrapping;
    uint64_t limit;                   // Input bytes, before decoding; 0 for all.
    struct sxt_rtems_options options; // Its `source` is filled in.
    struct sxt_monitor *monitor;      // For progress. Cancelling ends the input, which is no error.

    // Optional. Called once records have come and before anything is written, to make the folder ready.
    struct sxt_error *(*prepare)(void *context, struct sxt_rtems_options *options);
    // Takes each error that cost part of the input.
    struct sxt_error *(*flaw)(void *context, struct sxt_error *err);
    void *context;
};

// Fails if no trace came of it, or if the trace could not be written. Input with no records in any form is
// SXT_E_NOT_FOUND. A live input is flushed twice a second.
SXT_MUST_USE struct sxt_error *sxt_rtems_import(const struct sxt_rtems_import *import,
                                                struct sxt_rtems_counts *ret);
