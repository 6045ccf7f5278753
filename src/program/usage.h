// usage.h: who holds how much of something that is allocated and freed: bytes of a heap, or pages.
// Blocks live in a space, where an address names at most one. Each is charged to an account until it is
// freed, by anyone. Lost events may have held any free, so a gap writes off all the blocks of its host as
// uncertain. Events come in time order, up to the end of the span. One thread at a time.
#pragma once

#include "base/string_table.h"
#include "program/allocators.h"

struct sxt_usage_step {
    uint64_t peak, held; // `held` is at its end.
    bool changed;        // If not, both are what the step before ended with.
};

// Counts and sums are of the span. `held` and `peak` include what was allocated before it.
struct sxt_account {
    uint32_t host, space;
    int64_t pid, tid; // Or SXT_UNKNOWN_ID. A thread stands in for a process that is not known.
    sxt_ns until;     // For a heap: when its id goes to another.
    char name[32];
    uint64_t allocations, allocated, frees, unmatched_frees, missing_frees, uncertain;
    uint64_t held_before, held, peak;
    sxt_ns peak_time;
    size_t steps_end; // In the usage's `steps`; 0 if nothing changed in the span.
};

struct sxt_block {
    uint64_t size;
    sxt_ns time;      // SXT_NS_MAX for one that was not chosen.
    uint32_t account; // SXT_NONE in a free slot, whose `site` is then the next free one.
    uint32_t site;    // Its allocator; or SXT_NONE.
};

struct sxt_space {
    uint32_t host, free_slot;
    struct sxt_span gap; // The next.
    struct sxt_map addresses;
    SXT_ARRAY(struct sxt_block) blocks;
};

// `group` keeps apart what else is equal. With `own_space`, no other account shares its addresses; without,
// all those of the host do.
struct sxt_account_key {
    int64_t pid, tid;
    uint64_t turn; // Among those that had the id.
    uint32_t host;
    uint32_t group : 31, own_space : 1;
};

// Set the first three members, and zero the rest. There may be more accounts than fit in memory.
struct sxt_usage {
    const struct sxt_gaps *gaps;
    struct sxt_span span; // Within the trace.
    size_t step_count;

    struct sxt_pager pager;
    struct sxt_paged accounts, spaces, steps;
    struct sxt_string_table keys;
    struct sxt_account_key last_key;
    uint32_t last_account;
    size_t block_count, spaces_in_use;
};

static inline struct sxt_account *sxt_account_at(const struct sxt_usage *usage, size_t number)
{
    return SXT_PAGED_AT(&usage->accounts, struct sxt_account, number);
}

static inline struct sxt_space *sxt_space_at(const struct sxt_usage *usage, size_t number)
{
    return SXT_PAGED_AT(&usage->spaces, struct sxt_space, number);
}

static inline bool sxt_block_is_unfreed(const struct sxt_usage *usage, const struct sxt_block *block)
{
    return block->account != SXT_NONE && block->time != SXT_NS_MAX && block->time >= usage->span.begin;
}

// The account must have steps.
static inline struct sxt_usage_step *sxt_step_at(const struct sxt_usage *usage,
                                                 const struct sxt_account *account, size_t step)
{
    return SXT_PAGED_AT(&usage->steps, struct sxt_usage_step, account->steps_end - usage->step_count + step);
}

SXT_MUST_USE struct sxt_error *sxt_usage_account(struct sxt_usage *usage, struct sxt_account_key key,
                                                 uint32_t *ret);
void sxt_account_rename(struct sxt_account *account, struct sxt_value name);

// Adds a block, and leaves `allocations` to the caller. One that is not `chosen` is charged to no one, but
// its free is still recognised.
SXT_MUST_USE struct sxt_error *sxt_usage_allocate(struct sxt_usage *usage, uint64_t address,
                                                  struct sxt_block block, bool chosen);
// Says whether the account's space had the block.
SXT_MUST_USE struct sxt_error *sxt_usage_free(struct sxt_usage *usage, uint32_t account, uint64_t address,
                                              sxt_ns time, bool *found);
// The block at `address` of any space of the host may have been freed, and so is uncertain.
SXT_MUST_USE struct sxt_error *sxt_usage_doubt(struct sxt_usage *usage, uint32_t host, uint64_t address,
                                               sxt_ns time);
// Applies the gaps that no event followed.
SXT_MUST_USE struct sxt_error *sxt_usage_close(struct sxt_usage *usage);

sxt_ns sxt_usage_step_start(const struct sxt_usage *usage, size_t step);

void sxt_usage_deinit(struct sxt_usage *usage);
SXT_DEFINE_AUTO_VALUE(sxt_usage)

// The two that fill one: LTTng's libc wrapper, and the kernel's page allocator.
extern const struct sxt_probe_spec sxt_heap_probes[];
SXT_MUST_USE struct sxt_error *sxt_usage_read_heaps(struct sxt_usage *usage, const struct sxt_query *query,
                                                    struct sxt_allocators *allocators);
SXT_MUST_USE struct sxt_error *sxt_usage_read_pages(struct sxt_usage *usage, const struct sxt_query *query);
