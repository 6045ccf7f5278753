// nest.h: joins beginnings to ends, nests the spans of each thread, and stores them. It reads no trace. Each
// thread's marks come in order of time. Memory follows the threads, and the spans that are open.
#pragma once

#include "spans/catalog.h"
#include "spans/store.h"

// Set the first three members, and zero the rest.
struct sxt_nest {
    struct sxt_span_store *store;
    const struct sxt_gaps *gaps;
    sxt_ns trace_end;

    struct sxt_span_catalog catalog;
    SXT_ARRAY(struct sxt_nest_thread) threads; // As in the catalog.
    SXT_ARRAY(struct sxt_nest_frame) frames;
    SXT_ARRAY(uint32_t) free_frames;
    struct sxt_map thread_numbers, latest; // The second has the open frames by key.
};

void sxt_nest_deinit(struct sxt_nest *nest);
SXT_DEFINE_AUTO_VALUE(sxt_nest)

// `apart` tells those of one host and tid apart, and is 0 for an ordinary thread.
SXT_MUST_USE struct sxt_error *sxt_nest_add_thread(struct sxt_nest *nest, uint32_t host, int64_t tid,
                                                   uint32_t apart, uint32_t *ret);

struct sxt_nest_mark {
    sxt_ns time;
    uint32_t thread;
    uint64_t key;     // A hash of all that ties an end to its beginning.
    uint64_t address; // Of a call; or 0 if that is not known.
};

SXT_MUST_USE struct sxt_error *sxt_nest_begin(struct sxt_nest *nest, struct sxt_nest_mark mark, uint32_t kind,
                                              bool nests, struct sxt_str values);
// Ends the latest span with that key, and one of the same thread if there is one.
SXT_MUST_USE struct sxt_error *sxt_nest_end(struct sxt_nest *nest, struct sxt_nest_mark mark);
// The same for calls, whose key stands for a stack. Those above the call with that address are cut.
SXT_MUST_USE struct sxt_error *sxt_nest_return(struct sxt_nest *nest, struct sxt_nest_mark mark);
// Cuts all that nest on the thread, at its last mark.
SXT_MUST_USE struct sxt_error *sxt_nest_cut(struct sxt_nest *nest, uint32_t thread);

// The innermost span of a thread, as far as it is known; or NULL. Good until the next mark.
const struct sxt_indexed_span *sxt_nest_innermost(const struct sxt_nest *nest, uint32_t thread);
// Gives that one another kind and values.
SXT_MUST_USE struct sxt_error *sxt_nest_amend(struct sxt_nest *nest, uint32_t thread, uint32_t kind,
                                              struct sxt_str values);

// Stores what is still open, and then the catalog.
SXT_MUST_USE struct sxt_error *sxt_nest_finish(struct sxt_nest *nest);

static inline uint64_t sxt_mix_key(uint64_t key, uint64_t value)
{
    return sxt_hash_u64(key + value * UINT64_C(0xd6e8feb86659fd93));
}
