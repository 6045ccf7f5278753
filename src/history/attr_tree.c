#include "history/attr_tree.h"

struct sxt_str sxt_attr_tree_name(const struct sxt_attr_tree *tree, sxt_attr attr)
{
    if (attr == SXT_ROOT_ATTR || attr >= tree->count)
        return sxt_str("");
    uint32_t start = tree->nodes[attr - 1].name_end;
    return (struct sxt_str){tree->names.data + start, tree->nodes[attr].name_end - start - 1};
}

static size_t home_of(const struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name)
{
    return sxt_hash_bytes(name.data, name.length, sxt_hash_u64(parent)) & (tree->slot_count - 1);
}

// In batches, so that the cache misses overlap.
void sxt_attr_tree_index(struct sxt_attr_tree *tree)
{
    while (tree->indexed < tree->count) {
        size_t homes[32], count = SXT_MIN(SXT_COUNT(homes), tree->count - tree->indexed);
        for (size_t i = 0; i < count; i++) {
            sxt_attr attr = (sxt_attr)(tree->indexed + i);
            homes[i] = home_of(tree, tree->nodes[attr].parent, sxt_attr_tree_name(tree, attr));
            __builtin_prefetch(&tree->slots[homes[i]], 1);
        }
        for (size_t i = 0; i < count; i++) {
            size_t at = homes[i];
            while (tree->slots[at])
                at = (at + 1) & (tree->slot_count - 1);
            tree->slots[at] = (sxt_attr)tree->indexed++;
        }
    }
}

// Not an SXT_ARRAY, which writes to all its spare room and so makes it resident.
static struct sxt_error *grow(struct sxt_attr_tree *tree, size_t capacity)
{
    struct sxt_attr_node *nodes = reallocarray(tree->nodes, capacity, sizeof(*nodes));
    if (!nodes)
        return sxt_no_memory();
    tree->nodes = nodes;
    sxt_attr *slots = calloc(2 * capacity, sizeof(*slots));
    if (!slots)
        return sxt_no_memory();
    free(tree->slots);
    tree->slots = slots;
    tree->slot_count = 2 * capacity;
    tree->capacity = capacity;
    tree->indexed = 1; // The root is never looked up.
    return NULL;
}

struct sxt_error *sxt_attr_tree_init(struct sxt_attr_tree *tree, size_t expected)
{
    *tree = (struct sxt_attr_tree){0};
    size_t capacity = 16;
    while (capacity < expected)
        capacity *= 2;
    SXT_TRY(grow(tree, capacity));
    tree->nodes[tree->count++] = (struct sxt_attr_node){SXT_NONE, SXT_NONE, SXT_NONE, 0};
    return NULL;
}

void sxt_attr_tree_deinit(struct sxt_attr_tree *tree)
{
    free(tree->nodes);
    free(tree->slots);
    sxt_text_deinit(&tree->names);
}

struct sxt_error *sxt_attr_tree_add(struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name)
{
    if (tree->count == tree->capacity)
        SXT_TRY(grow(tree, 2 * tree->capacity));
    sxt_text_append(&tree->names, name.data, name.length);
    sxt_text_char(&tree->names, 0);
    SXT_TRY(sxt_text_error(&tree->names));

    sxt_attr attr = (sxt_attr)tree->count++, elder = tree->nodes[parent].last_child;
    tree->nodes[attr] = (struct sxt_attr_node){parent, SXT_NONE, attr, (uint32_t)tree->names.length};
    if (elder != SXT_NONE) {
        tree->nodes[attr].next = tree->nodes[elder].next;
        tree->nodes[elder].next = attr;
    }
    tree->nodes[parent].last_child = attr;
    return NULL;
}

sxt_attr sxt_attr_tree_find(const struct sxt_attr_tree *tree, sxt_attr parent, struct sxt_str name)
{
    for (size_t at = home_of(tree, parent, name); tree->slots[at]; at = (at + 1) & (tree->slot_count - 1)) {
        sxt_attr attr = tree->slots[at];
        if (tree->nodes[attr].parent == parent && sxt_str_equal(sxt_attr_tree_name(tree, attr), name))
            return attr;
    }
    return SXT_NONE;
}

sxt_attr sxt_attr_tree_first_child(const struct sxt_attr_tree *tree, sxt_attr parent)
{
    if (parent >= tree->count || tree->nodes[parent].last_child == SXT_NONE)
        return SXT_NONE;
    return tree->nodes[tree->nodes[parent].last_child].next;
}

sxt_attr sxt_attr_tree_next_sibling(const struct sxt_attr_tree *tree, sxt_attr attr)
{
    return attr < tree->count && tree->nodes[attr].next > attr ? tree->nodes[attr].next : SXT_NONE;
}
