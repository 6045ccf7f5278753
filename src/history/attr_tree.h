// attr_tree.h: the names of attributes and their family ties, for the writer and the reader alike. Private to
// this folder. Any number of readers, or one writer. A number that is no attribute has no name and no kin.
#pragma once

#include "history/history.h"

struct sxt_attr_node {
    sxt_attr parent, last_child;
    sxt_attr next;     // Siblings form a ring, so that the last leads to the first.
    uint32_t name_end; // In `names`, past the zero. It starts where the one before ends.
};

struct sxt_attr_tree {
    struct sxt_attr_node *nodes;
    size_t count, capacity;
    struct sxt_text names;
    sxt_attr *slots; // A hash table by parent and name. The root, 0, marks a free slot.
    size_t slot_count, indexed;
};

// Makes the root, and room for `expected` attributes.
SXT_MUST_USE struct sxt_error *sxt_attr_tree_init(struct sxt_attr_tree *tree, size_t expected);
void sxt_attr_tree_deinit(struct sxt_attr_tree *tree);

// The child must be new. Its number is the earlier `count`. It can be found once it is indexed.
SXT_MUST_USE struct sxt_error *sxt_attr_tree_add(struct sxt_attr_tree *tree, sxt_attr parent,
                                                 struct sxt_str name);
// Many at once cost far less each.
void sxt_attr_tree_index(struct sxt_attr_tree *tree);
sxt_attr sxt_attr_tree_find(const struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name);

// Terminated, and good until the next addition.
struct sxt_str sxt_attr_tree_name(const struct sxt_attr_tree *tree, sxt_attr attr);
sxt_attr sxt_attr_tree_first_child(const struct sxt_attr_tree *tree, sxt_attr parent);
sxt_attr sxt_attr_tree_next_sibling(const struct sxt_attr_tree *tree, sxt_attr attr);
