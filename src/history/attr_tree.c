#include "history/attr_tree.h"

// In a large tree most parents have a few children, which lie next to them. Going through those costs less
// than a search of the index on disk, so the index leaves out the first children of all but the early
// parents.
enum { EARLY_PARENTS = 1 << 16, FIRST_CHILDREN = 8 };

struct attr_node {
    sxt_attr parent;
    sxt_attr last_child; // The root stands for none.
    sxt_attr next;       // Siblings form a ring, so that the last leads to the first.
    uint32_t name;
};

static struct attr_node *node_of(const struct sxt_attr_tree *tree, sxt_attr attr)
{
    return SXT_PAGED_AT(&tree->nodes, struct attr_node, attr);
}

void sxt_attr_tree_init(struct sxt_attr_tree *tree, struct sxt_pager *pager)
{
    *tree = (struct sxt_attr_tree){SXT_PAGED(pager, struct attr_node), SXT_STRING_TABLE(pager),
                                   SXT_PAGED_INDEX(pager)};
}

void sxt_attr_tree_deinit(struct sxt_attr_tree *tree)
{
    sxt_paged_deinit(&tree->nodes);
    sxt_string_table_deinit(&tree->names);
    sxt_paged_deinit(&tree->children.slots);
}

struct sxt_str sxt_attr_tree_name(const struct sxt_attr_tree *tree, sxt_attr attr)
{
    return sxt_string_table_get(&tree->names,
                                attr < tree->nodes.count ? node_of(tree, attr)->name : SXT_NONE);
}

sxt_attr sxt_attr_tree_parent(const struct sxt_attr_tree *tree, sxt_attr attr)
{
    return attr != SXT_ROOT_ATTR && attr < tree->nodes.count ? node_of(tree, attr)->parent : SXT_NONE;
}

sxt_attr sxt_attr_tree_first_child(const struct sxt_attr_tree *tree, sxt_attr parent)
{
    sxt_attr last = parent < tree->nodes.count ? node_of(tree, parent)->last_child : SXT_ROOT_ATTR;
    sxt_attr first = last ? node_of(tree, last)->next : SXT_ROOT_ATTR;
    return first ? first : SXT_NONE;
}

sxt_attr sxt_attr_tree_next_sibling(const struct sxt_attr_tree *tree, sxt_attr attr)
{
    sxt_attr next = attr < tree->nodes.count ? node_of(tree, attr)->next : SXT_ROOT_ATTR;
    return next > attr ? next : SXT_NONE;
}

// Looks among the children that the index leaves out. False if the index has to be asked.
static bool find_nearby(const struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name, sxt_attr *ret)
{
    *ret = sxt_attr_tree_first_child(tree, parent);
    for (int i = 0; i < FIRST_CHILDREN; i++, *ret = sxt_attr_tree_next_sibling(tree, *ret)) {
        if (*ret == SXT_NONE || sxt_str_equal(sxt_attr_tree_name(tree, *ret), name))
            return true;
    }
    return false;
}

sxt_attr sxt_attr_tree_find(const struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name)
{
    sxt_attr attr;
    if (parent >= EARLY_PARENTS && find_nearby(tree, parent, name, &attr))
        return attr;
    struct sxt_index_search search = {.hash = sxt_hash_name(name, sxt_hash_u64(parent))};
    while ((attr = sxt_index_next(&tree->children, &search)) != SXT_NONE) {
        const struct attr_node *node = node_of(tree, attr);
        if (node->parent == parent && sxt_str_equal(sxt_string_table_get(&tree->names, node->name), name))
            break;
    }
    return attr;
}

static bool needs_index(const struct sxt_attr_tree *tree, sxt_attr parent)
{
    if (parent < EARLY_PARENTS)
        return true;
    sxt_attr child = sxt_attr_tree_first_child(tree, parent);
    for (int i = 1; i < FIRST_CHILDREN && child != SXT_NONE; i++)
        child = sxt_attr_tree_next_sibling(tree, child);
    return child != SXT_NONE;
}

struct sxt_error *sxt_attr_tree_add(struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name)
{
    sxt_attr attr = (sxt_attr)tree->nodes.count;
    struct attr_node node = {.parent = parent, .next = attr};
    SXT_TRY(sxt_string_table_add(&tree->names, name, &node.name));
    SXT_TRY(sxt_paged_push(&tree->nodes, &node));
    if (parent == SXT_NONE)
        return NULL;
    if (needs_index(tree, parent))
        SXT_TRY(sxt_index_add(&tree->children, sxt_hash_name(name, sxt_hash_u64(parent)), attr));
    sxt_attr previous = node_of(tree, parent)->last_child;
    if (previous) {
        node_of(tree, attr)->next = node_of(tree, previous)->next;
        node_of(tree, previous)->next = attr;
    }
    node_of(tree, parent)->last_child = attr;
    return NULL;
}

struct sxt_error *sxt_attr_tree_save(const struct sxt_attr_tree *tree, struct sxt_file_place *place)
{
    SXT_TRY(sxt_paged_save(&tree->nodes, place));
    SXT_TRY(sxt_string_table_save(&tree->names, place));
    return sxt_paged_save(&tree->children.slots, place);
}

struct sxt_error *sxt_attr_tree_load(struct sxt_attr_tree *tree, struct sxt_file_place *place)
{
    SXT_TRY(sxt_paged_load(&tree->nodes, place));
    SXT_TRY(sxt_string_table_load(&tree->names, place));
    return sxt_paged_load(&tree->children.slots, place);
}
