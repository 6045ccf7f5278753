// unwrap.h: gets plain record bytes out of whatever they came in: nothing, zlib, base64, both, or a console
// log. The result never depends on how the input is cut into pieces.
#pragma once

#include "import/rtems/console.h"

// With none set, the content decides.
struct sxt_rtems_wrapping {
    bool base64, zlib, log;
};

// Enough for the header to come out of any zlib stream that a target makes.
enum { SXT_RTEMS_SNIFF_SIZE = 2048 };

// Set the first three members and zero the rest. What they point to must outlive it.
struct sxt_rtems_unwrapper {
    const char *name;
    struct sxt_rtems_wrapping wrapping;
    const struct sxt_rtems_sink *sink;

    bool started;
    uint8_t opening[SXT_RTEMS_SNIFF_SIZE];
    size_t opening_size;
    struct sxt_rtems_decoder decoder;
    struct sxt_rtems_console *console;
};

SXT_MUST_USE struct sxt_error *sxt_rtems_unwrap(struct sxt_rtems_unwrapper *unwrapper, const void *bytes,
                                                size_t size);
// Input that holds no records in any form is SXT_E_NOT_FOUND.
SXT_MUST_USE struct sxt_error *sxt_rtems_unwrap_end(struct sxt_rtems_unwrapper *unwrapper);
void sxt_rtems_unwrapper_deinit(struct sxt_rtems_unwrapper *unwrapper);
SXT_DEFINE_AUTO_VALUE(sxt_rtems_unwrapper)
