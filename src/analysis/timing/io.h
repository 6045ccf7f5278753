// io.h: the two halves of `io`. io_requests.c times block requests, and io_bytes.c adds up what the read and
// write calls moved. Each is an observer of the timing's current machine.
#pragma once

#include "analysis/timing/timing.h"

#define SXT_BLOCK_KINDS (SXT_KIND(BLOCK_ISSUE) | SXT_KIND(BLOCK_COMPLETE))

struct sxt_io_requests;

// The details of `worst` are the bytes and the sector.
SXT_MUST_USE struct sxt_error *sxt_io_requests_create(struct sxt_timing *timing,
                                                      struct sxt_observer *observer,
                                                      struct sxt_io_requests **ret);
void sxt_io_requests_destroy(struct sxt_io_requests *requests);
SXT_DEFINE_AUTO(sxt_io_requests)

// What was moved, by direction.
struct sxt_io_traffic {
    uint64_t bytes[2], calls[2];
};

// A row of `processes` or of `files`.
struct sxt_traffic_row {
    const char *host;
    int64_t pid;
    uint32_t name; // In the totals' `names`, or SXT_NONE.
    uint32_t order;
    struct sxt_io_traffic traffic;
};

struct sxt_traffic_rows {
    SXT_ARRAY(struct sxt_traffic_row) list;
};

// Of all hosts. A zeroed one is empty.
struct sxt_io_totals {
    struct sxt_traffic_rows processes, files;
    struct sxt_interner names;
};

struct sxt_io_bytes;

SXT_MUST_USE struct sxt_error *sxt_io_bytes_create(struct sxt_timing *timing, struct sxt_io_totals *totals,
                                                   struct sxt_observer *observer, struct sxt_io_bytes **ret);
// After the replay, adds the threads that are still alive to the totals.
SXT_MUST_USE struct sxt_error *sxt_io_bytes_finish(struct sxt_io_bytes *bytes);
void sxt_io_bytes_destroy(struct sxt_io_bytes *bytes);
SXT_DEFINE_AUTO(sxt_io_bytes)
