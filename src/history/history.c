#include "history/history.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "history/directory.h"
#include "history/reader.h"

enum { MANY_ATTRS = 1 << 16 };

struct sxt_history {
    struct sxt_store store;
    struct sxt_directory directory;

    // What a query may change.
    atomic_bool damaged;
    atomic_flag reading_pages;
    struct sxt_store pages; // The same file. With many attributes, it keeps the pages that were read last.
};

struct sxt_error *sxt_history_open(int fd, const char *path, struct sxt_history **ret)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return sxt_fail_errno(path, "read");
    SXT_AUTO(sxt_history) struct sxt_history *history = calloc(1, sizeof(*history));
    if (!history)
        return sxt_no_memory();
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

static struct sxt_error *note_damage(const struct sxt_history *history, struct sxt_error *err)
{
    if (err && err->code == SXT_E_CORRUPT)
        ((struct sxt_history *)history)->damaged = true;
    return err;
}

struct sxt_error *sxt_fail_block(const struct sxt_history *history)
{
    return note_damage(history, sxt_store_damage(&history->store, SXT_NO_OFFSET, "a block makes no sense"));
}

static struct sxt_error *read_block(const struct sxt_history *history, sxt_block_ref ref, uint8_t *room,
                                    struct sxt_scan *ret)
{
    return note_damage(history, sxt_store_get(&history->store, ref, room, ret));
}

// A thread that finds another at the kept pages reads the file, rather than wait.
static struct sxt_error *read_page(const struct sxt_history *history, size_t number, uint8_t *room,
                                   struct sxt_scan *ret)
{
    sxt_block_ref ref = *SXT_PAGED_AT(&history->directory.pages, sxt_block_ref, number);
    atomic_flag *busy = &((struct sxt_history *)history)->reading_pages;
    if (!history->pages.cache || atomic_flag_test_and_set(busy))
        return read_block(history, ref, room, ret);
    struct sxt_error *err = sxt_store_get(&history->pages, ref, room, ret);
    atomic_flag_clear(busy);
    return note_damage(history, err);
}

struct sxt_error *sxt_read_root(const struct sxt_history *history, sxt_attr attr,
                                uint8_t room[SXT_BLOCK_ROOM], struct sxt_entries *ret)
{
    *ret = (struct sxt_entries){.next = SXT_NS_MAX, .end = SXT_NS_MAX};
    if (history->directory.pager.damaged) // Then `attr` itself may be wrong.
        return sxt_store_damage(&history->store, SXT_NO_OFFSET, "it changed while it was open");
    if (attr >= sxt_history_attr_count(history))
        return NULL;
    struct sxt_scan page, root = {0};
    SXT_TRY(read_page(history, attr / SXT_PAGE_ATTRS, room, &page));
    uint64_t tag = 0, ref = 0;
    for (unsigned i = 0; i <= attr % SXT_PAGE_ATTRS; i++) {
        tag = sxt_scan_varint(&page);
        if (tag & 1)
            ref = sxt_scan_varint(&page);
        else
            root = sxt_scan_part(&page, tag / 2);
    }
    uint64_t height = tag & 1 ? tag / 2 : 0;
    if (page.bad || height > SXT_MAX_HEIGHT)
        return sxt_fail_block(history);
    if (tag & 1)
        SXT_TRY(read_block(history, ref, room, &root));
    *ret = sxt_entries_of(root, (unsigned)height, history->directory.origin, SXT_NS_MAX);
    return ret->scan.bad ? sxt_fail_block(history) : NULL;
}

struct sxt_error *sxt_read_child(const struct sxt_history *history, const struct sxt_entry *entry,
                                 unsigned above, uint8_t room[SXT_BLOCK_ROOM], struct sxt_entries *ret)
{
    struct sxt_scan child;
    SXT_TRY(read_block(history, entry->child, room, &child));
    *ret = sxt_entries_of(child, above - 1, history->directory.origin, entry->interval.end);
    return ret->next == entry->interval.start ? NULL : sxt_fail_block(history);
}
