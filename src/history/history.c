#include "history/history.h"

#include <sys/stat.h>

#include "history/reader.h"

enum { MANY_ATTRS = 1 << 16 };

struct sxt_error *sxt_history_open(int fd, const char *path, struct sxt_history **ret)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return sxt_fail_errno(path, "read");
    SXT_AUTO(sxt_history) struct sxt_history *history = SXT_TRY_ALLOC(calloc(1, sizeof(*history)));
    sxt_directory_init(&history->directory);
    SXT_TRY(sxt_store_init(&history->store, fd, path));
    history->store.written = (uint64_t)status.st_size;
    SXT_TRY(sxt_directory_read(&history->directory, &history->store));
    if (sxt_history_attr_count(history) > MANY_ATTRS) {
        SXT_TRY(sxt_store_init(&history->pages, fd, path));
        history->pages.written = history->store.written;
        SXT_TRY(sxt_store_keep_reads(&history->pages));
    }
    *ret = SXT_TAKE(history);
    return NULL;
}

void sxt_history_destroy(struct sxt_history *history)
{
    if (!history)
        return;
    sxt_directory_deinit(&history->directory);
    sxt_store_deinit(&history->store);
    sxt_store_deinit(&history->pages);
    free(history);
}

struct sxt_span sxt_history_span(const struct sxt_history *history)
{
    return history->directory.span;
}

bool sxt_history_is_damaged(const struct sxt_history *history)
{
    return history->damaged || history->directory.pager.damaged;
}

uint32_t sxt_history_attr_count(const struct sxt_history *history)
{
    return (uint32_t)history->directory.tree.nodes.count;
}

struct sxt_str sxt_attr_name(const struct sxt_history *history, sxt_attr attr)
{
    return sxt_attr_tree_name(&history->directory.tree, attr);
}

sxt_attr sxt_attr_parent(const struct sxt_history *history, sxt_attr attr)
{
    return sxt_attr_tree_parent(&history->directory.tree, attr);
}

sxt_attr sxt_attr_child(const struct sxt_history *history, sxt_attr parent, struct sxt_str name)
{
    return sxt_attr_tree_find(&history->directory.tree, parent, name);
}

sxt_attr sxt_attr_first_child(const struct sxt_history *history, sxt_attr parent)
{
    return sxt_attr_tree_first_child(&history->directory.tree, parent);
}

sxt_attr sxt_attr_next_sibling(const struct sxt_history *history, sxt_attr attr)
{
    return sxt_attr_tree_next_sibling(&history->directory.tree, attr);
}

// Built backwards and then turned round, since a tree may be too deep for recursion.
void sxt_attr_path(const struct sxt_history *history, sxt_attr attr, struct sxt_text *out)
{
    size_t start = out->length;
    while (attr != SXT_ROOT_ATTR && attr != SXT_NONE) {
        struct sxt_str name = sxt_attr_name(history, attr);
        for (size_t i = name.length; i--;) {
            sxt_text_char(out, name.data[i]);
            if (name.data[i] == '/' || name.data[i] == '\\')
                sxt_text_char(out, '\\');
        }
        attr = sxt_attr_parent(history, attr);
        if (attr != SXT_ROOT_ATTR && attr != SXT_NONE)
            sxt_text_char(out, '/');
    }
    for (size_t low = start, high = out->length; low + 1 < high; low++, high--) {
        char held = out->data[low];
        out->data[low] = out->data[high - 1];
        out->data[high - 1] = held;
    }
}

struct sxt_value sxt_history_value(const struct sxt_history *history, struct sxt_state state)
{
    return sxt_directory_value(&history->directory, state);
}
