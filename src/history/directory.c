#include "history/directory.h"

#include "base/file.h"

void sxt_directory_init(struct sxt_directory *directory)
{
    sxt_attr_tree_init(&directory->tree, &directory->pager);
    directory->strings = SXT_STRING_TABLE(&directory->pager);
    directory->pages = SXT_PAGED(&directory->pager, sxt_block_ref);
}

void sxt_directory_deinit(struct sxt_directory *directory)
{
    sxt_attr_tree_deinit(&directory->tree);
    sxt_string_table_deinit(&directory->strings);
    sxt_paged_deinit(&directory->pages);
    sxt_pager_deinit(&directory->pager);
}

struct sxt_error *sxt_directory_write(const struct sxt_directory *directory, struct sxt_store *store)
{
    uint8_t footer[SXT_FOOTER_SIZE];
    sxt_store_le64(footer, sxt_store_size(store));
    sxt_store_le64(footer + 8, (uint64_t)directory->origin);
    sxt_store_le64(footer + 16, (uint64_t)directory->span.begin);
    sxt_store_le64(footer + 24, (uint64_t)directory->span.end);

    SXT_TRY(sxt_store_flush(store));
    struct sxt_file_place place = {store->fd, store->path, store->written};
    SXT_TRY(sxt_attr_tree_save(&directory->tree, &place));
    SXT_TRY(sxt_string_table_save(&directory->strings, &place));
    SXT_TRY(sxt_paged_save(&directory->pages, &place));
    store->written = place.offset;
    sxt_block_ref ref;
    SXT_TRY(sxt_store_put(store, footer, sizeof(footer), &ref));
    return sxt_store_flush(store);
}

struct sxt_error *sxt_directory_read(struct sxt_directory *directory, const struct sxt_store *store)
{
    uint8_t room[SXT_BLOCK_ROOM];
    size_t got;
    SXT_TRY(sxt_read_at(store->fd, store->path, room, SXT_MAGIC_SIZE, 0, &got));
    if (got < SXT_MAGIC_SIZE || store->written < SXT_MAGIC_SIZE + SXT_FOOTER_SIZE + SXT_CHECKSUM_SIZE)
        return sxt_store_damage(store, store->written, "it is cut short");
    if (memcmp(room, SXT_HISTORY_MAGIC, SXT_MAGIC_SIZE) != 0)
        return sxt_store_damage(store, 0, "it does not start like one of this version");

    uint64_t end = store->written - SXT_FOOTER_SIZE - SXT_CHECKSUM_SIZE;
    struct sxt_scan footer;
    SXT_TRY(sxt_store_get(store, sxt_ref_make(end, SXT_FOOTER_SIZE), room, &footer));
    directory->origin = (sxt_ns)sxt_load_le64(room + 8);
    directory->span = (struct sxt_span){(sxt_ns)sxt_load_le64(room + 16), (sxt_ns)sxt_load_le64(room + 24)};
    struct sxt_file_place place = {store->fd, store->path, sxt_load_le64(room)};
    SXT_TRY(sxt_attr_tree_load(&directory->tree, &place));
    SXT_TRY(sxt_string_table_load(&directory->strings, &place));
    return sxt_paged_load(&directory->pages, &place);
}

struct sxt_value sxt_directory_value(const struct sxt_directory *directory, struct sxt_state state)
{
    if (state.kind != SXT_STATE_STRING || state.u >= directory->strings.starts.count)
        return sxt_state_number(state);
    struct sxt_str text = sxt_string_table_get(&directory->strings, state.u);
    return sxt_bytes(text.data, text.length);
}
