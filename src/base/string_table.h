// string_table.h: strings by number, from 0, in a pager's memory: an interner that may outgrow memory.
#pragma once

#include "base/paged_index.h"
#include "base/value.h"

// Start from SXT_STRING_TABLE.
struct sxt_string_table {
    struct sxt_paged starts; // As many as there are strings.
    struct sxt_paged bytes;  // For each: its length in 32 bits, itself and a zero.
    struct sxt_paged_index index;
    struct sxt_index_slot *recent; // Some of those that are not in the index.
};

#define SXT_STRING_TABLE(pager)                                                                              \
    ((struct sxt_string_table){SXT_PAGED(pager, uint64_t), SXT_PAGED(pager, char), SXT_PAGED_INDEX(pager),   \
                               NULL})

void sxt_string_table_deinit(struct sxt_string_table *table);

// Equal strings get one number. A new one's is the earlier count.
SXT_MUST_USE struct sxt_error *sxt_string_table_intern(struct sxt_string_table *table, struct sxt_str string,
                                                       uint32_t *ret);
// The same, for a table whose strings all come with a hash of the caller's.
SXT_MUST_USE struct sxt_error *sxt_string_table_intern_by(struct sxt_string_table *table,
                                                          struct sxt_str string, uint32_t hash,
                                                          uint32_t *ret);
// As sxt_string_table_intern while the table is small. Later, a string that has not come lately may get a
// second number, which spares a search on disk.
SXT_MUST_USE struct sxt_error *sxt_string_table_add(struct sxt_string_table *table, struct sxt_str string,
                                                    uint32_t *ret);

// Terminated, and good as long as the pager. Empty if there is no such number.
struct sxt_str sxt_string_table_get(const struct sxt_string_table *table, uint64_t number);

// As for an array. One that was loaded can only be read.
SXT_MUST_USE struct sxt_error *sxt_string_table_save(const struct sxt_string_table *table,
                                                     struct sxt_file_place *place);
SXT_MUST_USE struct sxt_error *sxt_string_table_load(struct sxt_string_table *table,
                                                     struct sxt_file_place *place);

// Names that differ only in their last byte, as numbers in a row do, get hashes that are close.
static inline uint32_t sxt_hash_name(struct sxt_str name, uint64_t seed)
{
    return name.length ? (uint32_t)sxt_hash_bytes(name.data, name.length - 1, seed) +
                             37U * (uint8_t)name.data[name.length - 1]
                       : (uint32_t)seed;
}
