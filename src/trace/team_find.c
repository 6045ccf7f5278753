#include "trace/team_find.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "ctf/metadata.h"

enum { BLOCK_BYTES = 4096 };

struct team_search {
    struct sxt_set *set;
    struct sxt_folder_list own;
    SXT_ARRAY(struct sxt_error *) failures; // By path.
    struct sxt_interner identities;         // Of the own folders, in their order.
    uint32_t alike, place; // How many peers see just these folders, and which of them this one is.
    bool disks_differ;
};

static void team_search_cleanup(struct team_search *search)
{
    for (size_t i = 0; i < search->failures.count; i++)
        sxt_error_destroy(search->failures.items[i]);
    free(search->failures.items);
    free(search->own.items);
    sxt_interner_deinit(&search->identities);
}

// The leader goes first, so that an archive is unpacked into a shared cache only once.
static struct sxt_error *search_in_turn(struct team_search *search, const char *const *paths, size_t count,
                                        const char *metadata)
{
    struct sxt_team *team = search->set->team;
    SXT_TRY(SXT_REACH(&search->failures, count - 1));
    if (sxt_team_leads(team))
        SXT_TRY(sxt_find_traces(search->set, paths, count, metadata, search->failures.items, &search->own));
    SXT_TRY(sxt_team_any(team, &(bool){true}));
    return sxt_team_leads(team)
               ? NULL
               : sxt_find_traces(search->set, paths, count, metadata, search->failures.items, &search->own);
}

// What one peer lacks is no fault if another has it. What it has and cannot read is damage.
static struct sxt_error *judge_failures(struct team_search *search, const char *const *paths)
{
    SXT_AUTO(sxt_interner) struct sxt_interner found = {0};
    uint32_t number;
    for (size_t i = 0; i < search->failures.count; i++)
        if (!search->failures.items[i])
            SXT_TRY(sxt_intern(&found, sxt_str(paths[i]), &number));
    SXT_TRY(sxt_team_unite_strings(search->set->team, &found));
    for (size_t i = 0; i < search->failures.count; i++) {
        SXT_AUTO(sxt_error) struct sxt_error *err = SXT_TAKE(search->failures.items[i]);
        if (err && sxt_interner_find(&found, sxt_str(paths[i])) == SXT_NONE)
            return SXT_TAKE(err);
        if (err && err->code != SXT_E_NOT_FOUND && access(paths[i], F_OK) == 0)
            SXT_TRY(sxt_damage_note(
                search->set->damage,
                (struct sxt_damage){.error = sxt_error_wrap(SXT_TAKE(err), "%s cannot search %s",
                                                            search->set->team->name, paths[i]),
                                    .span = SXT_EMPTY_SPAN}));
    }
    if (!search->own.count)
        sxt_say(search->set->monitor, SXT_NOTE, "%s sees no trace", search->set->team->name);
    return NULL;
}

// One path on two disks is two folders, so the files themselves are asked.
static struct sxt_cache_key identify(const struct sxt_folder *folder)
{
    struct sxt_cache_key key = {0};
    sxt_cache_key_add(&key, folder->path, strlen(folder->path));
    // A file that is out of reach is reported when it is read.
    sxt_error_destroy(sxt_cache_key_add_file(&key, folder->archive ? folder->archive : folder->metadata));
    struct stat status;
    if (!folder->archive && folder->file_count && stat(folder->files[0], &status) == 0)
        sxt_cache_key_add(&key, &status.st_ino, sizeof(status.st_ino));
    return key;
}

static struct sxt_error *compare_views(struct team_search *search)
{
    struct sxt_team *team = search->set->team;
    struct sxt_cache_key view = {0};
    size_t kept = 0;
    for (size_t i = 0; i < search->own.count; i++) {
        struct sxt_cache_key identity = identify(&search->own.items[i]);
        uint32_t number;
        sxt_cache_key_add(&view, &identity, sizeof(identity));
        SXT_TRY(
            sxt_intern(&search->identities, (struct sxt_str){(char *)&identity, sizeof(identity)}, &number));
        if (number == kept)
            search->own.items[kept++] = search->own.items[i];
    }
    search->own.count = kept;
    SXT_AUTO(sxt_text) struct sxt_text views = {0};
    SXT_PUT(&views, struct sxt_cache_key, view);
    SXT_TRY(sxt_team_gather_all(team, &views));
    for (uint32_t peer = 0; peer < team->size; peer++) {
        bool same = memcmp(views.data + peer * sizeof(view), &view, sizeof(view)) == 0;
        search->alike += same;
        search->place += same && peer < team->rank;
        search->disks_differ |= !same;
    }
    return NULL;
}

// With several disks, a path alone does not say where damage is.
static struct sxt_error *name_own_disk(struct team_search *search)
{
    struct sxt_set *set = search->set;
    for (size_t i = 0; search->disks_differ && i < search->own.count; i++) {
        const char *folder = sxt_arena_printf(&set->arena, "%s/", search->own.items[i].path);
        const char *shown = folder ? sxt_arena_printf(&set->arena, "%s: %s", set->team->name, folder) : NULL;
        SXT_TRY(shown ? sxt_damage_alias(set->damage, folder, shown) : sxt_no_memory());
    }
    return NULL;
}

static uint64_t size_of(const struct sxt_folder *folder)
{
    uint64_t bytes = 0;
    struct stat status;
    for (size_t i = 0; i < folder->file_count; i++)
        bytes += stat(folder->files[i], &status) == 0 ? (uint64_t)status.st_size : 0;
    return bytes;
}

static uint64_t hash_of(struct sxt_str block)
{
    return sxt_hash_bytes(block.data, block.length, 0);
}

// The metadata of a cluster's hosts differs only near its start. So it is cut into blocks from its end, each
// distinct block travels once, and a folder has only their hashes.
static struct sxt_error *put_blocks(struct sxt_team_folders *store, struct sxt_str text, struct sxt_text *out)
{
    while (text.length) {
        struct sxt_str block = sxt_unpack_span(&text, (text.length - 1) % BLOCK_BYTES + 1);
        uint32_t number;
        SXT_TRY(sxt_intern(&store->blocks, block, &number));
        SXT_PUT(out, uint64_t, hash_of(block));
    }
    return NULL;
}

static struct sxt_error *unite_blocks(struct sxt_team *team, struct sxt_team_folders *store)
{
    SXT_TRY(sxt_team_unite_strings(team, &store->blocks));
    for (uint32_t i = 0; i < store->blocks.strings.count; i++)
        SXT_TRY(sxt_map_put(&store->block_by_hash, hash_of(store->blocks.strings.items[i]), i));
    return NULL;
}

static struct sxt_error *publish(const struct team_search *search, size_t number,
                                 struct sxt_team_folders *store)
{
    struct sxt_text *out = &store->folders;
    const struct sxt_set *set = search->set;
    const struct sxt_folder *folder = &search->own.items[number];
    SXT_AUTO(sxt_text) struct sxt_text shown = {0}, text = {0}, metadata = {0};
    struct sxt_monitor monitor = sxt_monitor_with_shown_paths(set);
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_metadata_read(folder->metadata, &monitor, &text);
    sxt_damage_show_path(set->damage, folder->metadata, &shown);
    sxt_pack_error(&metadata, err ? sxt_damage_rename(set->damage, err) : NULL);
    sxt_pack_string(&metadata, sxt_text_string(&shown));
    SXT_TRY(put_blocks(store, sxt_packed(&text), &metadata));

    sxt_pack_bytes(out, search->identities.strings.items[number]);
    sxt_pack_string(out, folder->path);
    sxt_pack_string(out, folder->real_path);
    sxt_pack_string(out, folder->below);
    SXT_PUT(out, uint64_t, size_of(folder));
    sxt_pack_bytes(out, sxt_packed(&metadata));
    return shown.failed || text.failed ? sxt_no_memory() : sxt_text_error(&metadata);
}

static struct sxt_error *adopt(const struct team_search *search, const struct sxt_team_folders *store,
                               struct sxt_folder_list *folders)
{
    SXT_AUTO(sxt_interner) struct sxt_interner seen = {0};
    for (struct sxt_str published = sxt_packed(&store->folders); published.length;) {
        struct sxt_str identity = sxt_unpack_bytes(&published);
        uint32_t own = sxt_interner_find(&search->identities, identity), number;
        struct sxt_folder folder =
            own == SXT_NONE ? (struct sxt_folder){.unseen = true} : search->own.items[own];
        const char **names[] = {&folder.path, &folder.real_path, &folder.below};
        for (size_t i = 0; i < SXT_COUNT(names); i++)
            *names[i] = SXT_TRY_ALLOC(sxt_arena_string(&search->set->arena, sxt_unpack_string(&published)));
        folder.bytes = SXT_GET(&published, uint64_t);
        folder.shared = store;
        folder.packed_metadata = sxt_unpack_bytes(&published);
        SXT_TRY(sxt_intern(&seen, identity, &number));
        if (number == folders->count)
            SXT_TRY(SXT_PUSH(folders, folder));
    }
    return NULL;
}

struct sxt_error *sxt_team_find_traces(struct sxt_set *set, const char *const *paths, size_t count,
                                       const char *metadata, struct sxt_team_folders *store,
                                       struct sxt_folder_list *folders)
{
    SXT_AUTO(team_search) struct team_search search = {.set = set};
    SXT_TRY(search_in_turn(&search, paths, count, metadata));
    SXT_TRY(judge_failures(&search, paths));
    SXT_TRY(compare_views(&search));
    SXT_TRY(name_own_disk(&search));
    for (size_t i = search.own.count * search.place / search.alike;
         i < search.own.count * (search.place + 1) / search.alike; i++)
        SXT_TRY(publish(&search, i, store));
    SXT_TRY(sxt_team_gather_all(set->team, &store->folders));
    SXT_TRY(unite_blocks(set->team, store));
    return adopt(&search, store, folders);
}

void sxt_team_folders_deinit(struct sxt_team_folders *store)
{
    sxt_text_deinit(&store->folders);
    sxt_interner_deinit(&store->blocks);
    sxt_map_deinit(&store->block_by_hash);
}

struct sxt_error *sxt_team_parse_metadata(struct sxt_metadata_cache *cache, const struct sxt_folder *folder,
                                          struct sxt_monitor *monitor, struct sxt_trace_class **ret)
{
    const struct sxt_team_folders *store = folder->shared;
    struct sxt_str packed = folder->packed_metadata;
    SXT_TRY(sxt_unpack_error(&packed));
    const char *path = sxt_unpack_string(&packed);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    while (packed.length) {
        struct sxt_str block =
            store->blocks.strings.items[sxt_map_get(&store->block_by_hash, SXT_GET(&packed, uint64_t))];
        sxt_text_append(&text, block.data, block.length);
    }
    struct sxt_str whole = {sxt_text_string(&text), text.length};
    SXT_TRY(sxt_text_error(&text));
    return sxt_metadata_cache_parse(cache, path, whole, monitor, ret);
}
