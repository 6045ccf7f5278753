// metadata_cache.h: parses the metadata of many hosts at little more than the cost of one.
//
// The hosts of a cluster declare the same thousand events, and differ only in their names, UUIDs and clock
// offsets. The cache keeps the first trace class of each such family. For a later one, only what surrounds
// the events is parsed, and the field classes and plans are borrowed. The result is what a full parse gives,
// and outlives the cache. Any number of threads may use one.
#pragma once

#include "ctf/metadata.h"

struct sxt_metadata_cache;

SXT_MUST_USE struct sxt_error *sxt_metadata_cache_create(struct sxt_metadata_cache **ret);
void sxt_metadata_cache_destroy(struct sxt_metadata_cache *cache);

// As sxt_metadata_parse, which it comes down to when `cache` is NULL.
SXT_MUST_USE struct sxt_error *sxt_metadata_cache_parse(struct sxt_metadata_cache *cache, const char *path,
                                                        struct sxt_str text, struct sxt_monitor *monitor,
                                                        struct sxt_trace_class **ret);
