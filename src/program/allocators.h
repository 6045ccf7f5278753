// allocators.h: who allocated a block: the call site, and with call events the thread's stack. One thread at
// a time.
#pragma once

#include "program/call_stacks.h"

struct sxt_allocator {
    uint32_t site, path; // Either may be SXT_NONE.
    uint64_t blocks;     // That it allocated,
    uint64_t unfreed;    // and how many of those were kept. The caller counts these.
    // From sxt_allocators_blame: how far up the stack the caller is that matters, and a hash of the way
    // there.
    unsigned lead;
    uint64_t way;
};

// Set the first three members, and zero the rest. It must then stay where it is.
struct sxt_allocators {
    const struct sxt_query *query;
    const struct sxt_symbol_sources *names;
    struct sxt_sites *sites; // Of the calls to malloc.

    SXT_ARRAY(struct sxt_allocator) list;
    struct sxt_map numbers;
    struct sxt_query unfiltered;
    struct sxt_probes calls;
    struct sxt_call_stacks stacks;
    bool follows; // Until a limit is passed.
};

// Forgets all but the first three members, and gets ready for the events of `calls`.
SXT_MUST_USE struct sxt_error *sxt_allocators_begin(struct sxt_allocators *self);
void sxt_allocators_deinit(struct sxt_allocators *self);
SXT_DEFINE_AUTO_VALUE(sxt_allocators)

SXT_MUST_USE struct sxt_error *sxt_allocators_take_call(struct sxt_allocators *self,
                                                        const struct sxt_event *event);
// Counts a block for the event's allocator, and gives that one's number; or SXT_NONE if nothing is known.
SXT_MUST_USE struct sxt_error *sxt_allocators_count(struct sxt_allocators *self,
                                                    const struct sxt_probe *probe,
                                                    const struct sxt_event *event, int64_t tid,
                                                    uint32_t *ret);

// Finds the `lead` of each allocator with unfreed blocks.
SXT_MUST_USE struct sxt_error *sxt_allocators_blame(struct sxt_allocators *self);
// How many of their innermost functions two stacks share.
size_t sxt_allocators_shared_depth(const struct sxt_allocators *self, uint32_t a, uint32_t b);
// Gives the caller that matters, and appends the innermost `depth` of the stack as "a;b;c", unless
// `stack` is NULL.
SXT_MUST_USE struct sxt_error *sxt_allocators_describe(struct sxt_allocators *self, uint32_t number,
                                                       size_t depth, struct sxt_site *lead,
                                                       struct sxt_text *stack);
