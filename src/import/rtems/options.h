// options.h: what a conversion of RTEMS records is told, and what it counts.
#pragma once

#include <sys/types.h>

#include "base/monitor.h"

enum {
    SXT_RTEMS_EVENT_COUNT = 1024,
    SXT_RTEMS_HEADER_SIZE = 8, // The format word and the magic number.
};

// Whatever it points to must outlive the converter.
struct sxt_rtems_options {
    const char *folder;   // It exists. A file already there is an error, and is never overwritten.
    mode_t withheld;      // The permissions that the files are created without.
    const char *hostname; // NULL for "RTEMS".
    const char *source;   // The input's name, for errors.
    // SXT_RTEMS_EVENT_COUNT new names by the stream's own numbers, each of which may be NULL; or NULL.
    const char *const *event_names;
    uint8_t uuid[16]; // The trace's. The clock's derives from it.
    // Gives the text for a code address, which must stay valid until the next call. If the function is NULL
    // or gives NULL, the address is written in hexadecimal.
    const char *(*resolve)(void *context, uint64_t address);
    void *resolve_context;
    struct sxt_monitor *monitor; // May be NULL.
};

struct sxt_rtems_counts {
    uint64_t items;     // Read.
    uint64_t events;    // Written.
    uint64_t overflows; // Times that a CPU's ring overflowed.
    uint64_t lost;      // Items that those cost.
};
