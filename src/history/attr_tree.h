// attr_tree.h: the tree of attributes and their names, for the writer and the reader alike. Private to
// this folder. Any number of readers, or one writer. A number that is no attribute has no name, parent or
// children.
#pragma once

#include "base/string_table.h"
#include "history/state.h"

struct sxt_attr_tree {
    struct sxt_paged nodes; // As many as there are attributes.
    struct sxt_string_table names;
    struct sxt_paged_index children; // By parent and name.
};

// It has no root yet: add one, with SXT_NONE as its parent, or load the tree.
void sxt_attr_tree_init(struct sxt_attr_tree *tree, struct sxt_pager *pager);
void sxt_attr_tree_deinit(struct sxt_attr_tree *tree);

// The child must be new. Its number is the earlier count.
SXT_MUST_USE struct sxt_error *sxt_attr_tree_add(struct sxt_attr_tree *tree, sxt_attr parent,
                                                 struct sxt_str name);
sxt_attr sxt_attr_tree_find(const struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name);

// Terminated.
struct sxt_str sxt_attr_tree_name(const struct sxt_attr_tree *tree, sxt_attr attr);
sxt_attr sxt_attr_tree_parent(const struct sxt_attr_tree *tree, sxt_attr attr);
sxt_attr sxt_attr_tree_first_child(const struct sxt_attr_tree *tree, sxt_attr parent);
sxt_attr sxt_attr_tree_next_sibling(const struct sxt_attr_tree *tree, sxt_attr attr);

SXT_MUST_USE struct sxt_error *sxt_attr_tree_save(const struct sxt_attr_tree *tree,
                                                  struct sxt_file_place *place);
SXT_MUST_USE struct sxt_error *sxt_attr_tree_load(struct sxt_attr_tree *tree, struct sxt_file_place *place);
