// formats.h: each writes what a query selects to `path`, which does not exist yet, and counts the events.
// It withholds the permissions `withheld`. After a failure the caller removes what is there.
//
// convert.c takes the question, and has staging.c and replace.c make room for the output. ctf.c writes CTF,
// with classes.c and sources.c for the metadata and copy.c for each stream. perfetto.c, pairs.c and hosts.c
// write Perfetto's tracks (tracks.h).
#pragma once

#include "query/query.h"

// A folder with a trace for each of the set's. `major` is the version of CTF: 1 or 2.
SXT_MUST_USE struct sxt_error *sxt_convert_to_ctf(const struct sxt_query *query, unsigned major,
                                                  const char *path, mode_t withheld, uint64_t *events);

// One file of Perfetto's protobuf.
SXT_MUST_USE struct sxt_error *sxt_convert_to_perfetto(const struct sxt_query *query, const char *path,
                                                       mode_t withheld, uint64_t *events);
// Whether that wrote this file, in any version.
bool sxt_is_our_perfetto(const char *path);
