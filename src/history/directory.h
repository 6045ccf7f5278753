// directory.h: the part of a history's file that is read on opening (format.h). Private to this folder.
#pragma once

#include "history/attr_tree.h"
#include "history/store.h"

struct sxt_directory {
    struct sxt_attr_tree tree;
    struct sxt_str *strings;
    size_t string_count;
    sxt_block_ref *pages;
    sxt_ns origin;
    struct sxt_span span;
    uint8_t *bytes; // As read; the strings point into them.
};

// Ends the file.
SXT_MUST_USE struct sxt_error *sxt_directory_write(const struct sxt_directory *directory,
                                                   struct sxt_store *store);

// `directory` starts zeroed, and needs sxt_directory_deinit even after a failure.
SXT_MUST_USE struct sxt_error *sxt_directory_read(struct sxt_directory *directory,
                                                  const struct sxt_store *store);
void sxt_directory_deinit(struct sxt_directory *directory);

static inline size_t sxt_page_count(size_t attr_count)
{
    return (attr_count + SXT_PAGE_ATTRS - 1) / SXT_PAGE_ATTRS;
}
