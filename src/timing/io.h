// io.h: the two halves of `io`. io_requests.c times block requests, and io_bytes.c adds up what the read and
// write calls moved. Each is an observer of the timing's current machine.
#pragma once

#include "base/totals.h"
#include "timing/timing.h"

#define SXT_BLOCK_KINDS (SXT_KIND(BLOCK_ISSUE) | SXT_KIND(BLOCK_COMPLETE))

struct sxt_io_requests;

// The details of `worst` are the bytes and the sector.
SXT_MUST_USE struct sxt_error *sxt_io_requests_create(struct sxt_timing *timing,
                                                      struct sxt_observer *observer,
                                                      struct sxt_io_requests **ret);
// After the replay.
void sxt_io_requests_finish(struct sxt_io_requests *requests);
void sxt_io_requests_destroy(struct sxt_io_requests *requests);
SXT_DEFINE_AUTO(sxt_io_requests)

// What was moved, by direction.
struct sxt_io_traffic {
    uint64_t bytes[2], calls[2];
};

// What a row of `processes` or of `files` adds up. A file's key is its host's number and then its name, if it
// has one.
struct sxt_traffic_row {
    uint32_t host;
    uint64_t order; // Of its first sight.
    struct sxt_io_traffic traffic;
};

struct sxt_process_row {
    struct sxt_traffic_row row;
    int64_t pid;
    int64_t name_rank; // The highest gives the name.
    char name[64];     // Empty if it is not known.
};

// Of all hosts.
struct sxt_io_totals {
    struct sxt_totals processes, files;
    uint64_t parts;
};

void sxt_io_totals_init(struct sxt_io_totals *totals);

struct sxt_io_bytes;

SXT_MUST_USE struct sxt_error *sxt_io_bytes_create(struct sxt_timing *timing, struct sxt_io_totals *totals,
                                                   struct sxt_observer *observer, struct sxt_io_bytes **ret);
// After the replay, adds the threads that are still alive to the totals.
SXT_MUST_USE struct sxt_error *sxt_io_bytes_finish(struct sxt_io_bytes *bytes);
void sxt_io_bytes_destroy(struct sxt_io_bytes *bytes);
SXT_DEFINE_AUTO(sxt_io_bytes)
