// gatherer.h: what the steps of gather.h share: the series while they grow.
#pragma once

#include "base/histogram.h"
#include "compare/digest.h"
#include "request/service.h"
#include "symbols/symbols.h"

struct sxt_digest_options {
    const char *service, *thread, *process; // As the options of those names have them; or NULL.
    struct sxt_symbol_sources names;
};

// A value that may go into a sample. Those with the least hashes of their serial numbers do.
struct sxt_pick {
    uint64_t hash, serial;
    int64_t value;
};

struct sxt_growing_series {
    struct sxt_histogram values;
    SXT_ARRAY(struct sxt_pick) picks;
    uint64_t hash_limit; // 0 until picks have been dropped.
    uint32_t owner;      // It has a value for each of this series' requests: 0 where none was added.
};

struct sxt_gatherer {
    const struct sxt_query *query;
    const struct sxt_digest_options *options;
    struct sxt_span span;
    struct sxt_digest draft; // Some of its series may stay empty.
    SXT_ARRAY(struct sxt_growing_series) growing;
    bool has_causes; // Of one source. The same requests are not followed again as those of another.
    struct sxt_interner servers; // The stems of the names of the threads that served requests on sockets.
};

void sxt_gatherer_cleanup(struct sxt_gatherer *self);

static inline size_t sxt_slice_of(const struct sxt_gatherer *self, sxt_ns time)
{
    sxt_ns width = sxt_ns_sub(self->span.end, self->span.begin) / SXT_SLICES + 1;
    sxt_ns slice = sxt_ns_sub(time, self->span.begin) / width;
    return slice < 0 ? 0 : (size_t)SXT_MIN(slice, (sxt_ns)SXT_SLICES - 1);
}

// `owner` may be SXT_NONE. The next two do nothing for the SXT_NONE that this gives when there is no room.
SXT_MUST_USE struct sxt_error *sxt_gather_series(struct sxt_gatherer *self, struct sxt_subject subject,
                                                 uint32_t owner, uint32_t *ret);
// For a distribution. A request has the same serial number in each series.
SXT_MUST_USE struct sxt_error *sxt_gather_value(struct sxt_gatherer *self, uint32_t number, uint64_t serial,
                                                size_t slice, int64_t value);
// For totals.
void sxt_gather_amount(struct sxt_gatherer *self, uint32_t number, size_t slice, int64_t amount);
// Empties the series from `first` on.
void sxt_gather_again(struct sxt_gatherer *self, size_t first);
// Gives a zeroed digest the series that are not empty.
SXT_MUST_USE struct sxt_error *sxt_gather_finish(struct sxt_gatherer *self, struct sxt_digest *digest);

// The steps, in their order. That of syscalls.h follows.
SXT_MUST_USE struct sxt_error *sxt_gather_requests(struct sxt_gatherer *self, struct sxt_replay_guest *guest);
SXT_MUST_USE struct sxt_error *sxt_gather_functions(struct sxt_gatherer *self);
SXT_MUST_USE struct sxt_error *sxt_gather_heaps(struct sxt_gatherer *self);
