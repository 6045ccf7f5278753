// scratch.h: a history that the server makes for itself, in a temporary file, so that what is not state can
// be drawn at a cost that follows the pixels too.
#pragma once

#include "history/writer.h"
#include "server/route.h"

struct sxt_scratch {
    struct sxt_history *history;
    struct sxt_cache_entry file;
};

typedef struct sxt_error *sxt_scratch_fill(struct sxt_call *call, struct sxt_history_writer *writer,
                                           void *context);

// These two suit a keepsake, which is then a `struct sxt_scratch`.
SXT_MUST_USE struct sxt_error *sxt_scratch_create(struct sxt_call *call, sxt_scratch_fill *fill,
                                                  void *context, void **ret);
void sxt_scratch_destroy(void *scratch);

// Makes the child if it is new.
sxt_attr sxt_writer_numbered(struct sxt_history_writer *writer, sxt_attr parent, int64_t number);

// Packets, on the set's clock: `packets/HOST/N` and `unmatched/HOST/N` hold, for the nanosecond of
// each, the number of its label in the graph of packets.
extern const struct sxt_cached_result sxt_network_result;

#define SXT_ATTR_PACKETS "packets"
#define SXT_ATTR_UNMATCHED "unmatched"
