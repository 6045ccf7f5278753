#include "history/reader.h"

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
    if (attr >= history->directory.tree.nodes.count)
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
