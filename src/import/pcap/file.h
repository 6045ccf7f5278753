// file.h: the records of a pcap or pcapng file, in file order. libpcap is not used: it refuses a pcapng file
// whose interfaces have different links, and gives neither offsets nor drop counts.
#pragma once

#include "base/value.h"
#include "import/pcap/frame.h"

bool sxt_is_capture_head(struct sxt_str head);

// Times are nanoseconds since 1970.
struct sxt_capture_visitor {
    void *context;
    struct sxt_error *(*packet)(void *context, uint64_t time, uint32_t link,
                                const struct sxt_captured *packet);
    struct sxt_error *(*drops)(void *context, uint64_t count, uint64_t since, uint64_t until);
    struct sxt_error *(*progress)(void *context, uint64_t bytes);
};

// Reading ends at the first damage, which is an SXT_E_CORRUPT with its place.
SXT_MUST_USE struct sxt_error *sxt_read_capture(int fd, const char *path, uint64_t size,
                                                const struct sxt_capture_visitor *visitor);
