// reader.h: the way down an attribute's tree of blocks (format.h), for queries. Private to this folder.
// Entries point into the `room` that they were read with.
#pragma once

#include "history/directory.h"

struct sxt_history {
    struct sxt_store store;
    struct sxt_directory directory;

    // What a query may change.
    atomic_bool damaged;
    atomic_flag reading_pages;
    struct sxt_store pages; // The same file. With many attributes, it keeps the pages that were read last.
};

// There are none if the attribute never changes. Either way it is unset until `ret->next`.
SXT_MUST_USE struct sxt_error *sxt_read_root(const struct sxt_history *history, sxt_attr attr,
                                             uint8_t room[SXT_BLOCK_ROOM], struct sxt_entries *ret);
// `entry` is from a node of the height `above`.
SXT_MUST_USE struct sxt_error *sxt_read_child(const struct sxt_history *history,
                                              const struct sxt_entry *entry, unsigned above,
                                              uint8_t room[SXT_BLOCK_ROOM], struct sxt_entries *ret);
// For a block that passed its checksum, and yet makes no sense.
SXT_ERROR_MAKER struct sxt_error *sxt_fail_block(const struct sxt_history *history);
