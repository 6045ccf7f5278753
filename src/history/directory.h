// directory.h: the tables of a history's file (format.h), which may be larger than memory. Private to this
// folder.
#pragma once

#include "history/attr_tree.h"
#include "history/store.h"

struct sxt_directory {
    struct sxt_pager pager;
    struct sxt_attr_tree tree;
    struct sxt_string_table strings;
    struct sxt_paged pages; // Of sxt_block_ref.
    sxt_ns origin;
    struct sxt_span span;
};

// `directory` starts zeroed, and stays where it is.
void sxt_directory_init(struct sxt_directory *directory);
void sxt_directory_deinit(struct sxt_directory *directory);

// Ends the file.
SXT_MUST_USE struct sxt_error *sxt_directory_write(const struct sxt_directory *directory,
                                                   struct sxt_store *store);
SXT_MUST_USE struct sxt_error *sxt_directory_read(struct sxt_directory *directory,
                                                  const struct sxt_store *store);

// Unset and unknown are both null.
struct sxt_value sxt_directory_value(const struct sxt_directory *directory, struct sxt_state state);
