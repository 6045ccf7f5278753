#include "symbols/search.h"

#include "base/file.h"
#include "symbols/build_id_cache.h"

static struct sxt_error *keep(struct sxt_symbols *symbols, struct sxt_elf_file **object,
                              const struct sxt_elf_file **ret)
{
    SXT_TRY(SXT_PUSH(&symbols->objects, *object));
    *ret = SXT_TAKE(*object);
    return NULL;
}

// Takes the file at `path` as the debug file, if none is known yet and it is the right one.
static struct sxt_error *try_debug_file(struct sxt_symbols *symbols, const char *path, const char *build_id,
                                        struct sxt_elf_files *files)
{
    if (!path)
        return sxt_no_memory();
    if (files->debug)
        return NULL;
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *debug = NULL;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_elf_file_open(path, &debug);
    if (err)
        return err->code == SXT_E_NO_MEMORY ? SXT_TAKE(err) : NULL;
    if (files->main && strcmp(path, files->main->path) == 0)
        return NULL;
    bool fits =
        files->main ? sxt_elf_file_owns(files->main, debug) : sxt_same_build(build_id, debug->build_id);
    return fits ? keep(symbols, &debug, &files->debug) : NULL;
}

// Looks where GDB does. With a build id, the debug file serves even if the binary is gone.
static struct sxt_error *find_debug_file(struct sxt_symbols *symbols, const char *build_id,
                                         struct sxt_elf_files *files)
{
    const struct sxt_elf_file *main = files->main;
    if (main && main->dwarf)
        return NULL;
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    const char *root = symbols->sysroot, *id = main ? main->build_id : build_id;
    if (strlen(id) > 2) {
        char *path = sxt_arena_printf(&arena, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2);
        SXT_TRY(try_debug_file(symbols, path, id, files));
    }
    if (!main || !main->debug_link)
        return NULL;
    int folder = (int)(sxt_file_name(main->path) - main->path);
    int skip = strncmp(main->path, root, strlen(root)) == 0 ? SXT_MIN((int)strlen(root), folder) : 0;
    const char *paths[] = {
        sxt_arena_printf(&arena, "%.*s%s", folder, main->path, main->debug_link),
        sxt_arena_printf(&arena, "%.*s.debug/%s", folder, main->path, main->debug_link),
        sxt_arena_printf(&arena, "%s/usr/lib/debug/%.*s%s", root, folder - skip, main->path + skip,
                         main->debug_link),
    };
    for (size_t i = 0; i < SXT_COUNT(paths); i++)
        SXT_TRY(try_debug_file(symbols, paths[i], id, files));
    return NULL;
}

struct sxt_error *sxt_symbols_add_elf_file(struct sxt_symbols *symbols, const char *path)
{
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *object = NULL;
    struct sxt_elf_files files = {0};
    SXT_TRY(sxt_elf_file_open(path, &object));
    SXT_TRY(keep(symbols, &object, &files.main));
    SXT_TRY(find_debug_file(symbols, "", &files));
    return SXT_PUSH(&symbols->given, files);
}

struct sxt_error *sxt_symbols_add_listing(struct sxt_symbols *symbols, const char *path)
{
    SXT_TRY(SXT_PUSH(&symbols->listings, (struct sxt_symbol_listing){.path = path}));
    return sxt_symbol_table_read_listing(&symbols->listings.items[symbols->listings.count - 1].table, path);
}

static struct sxt_error *blame_build(struct sxt_symbols *symbols, struct sxt_known_binary *binary,
                                     const struct sxt_elf_file *object)
{
    binary->why_no_file = sxt_arena_printf(
        &symbols->arena, "%s is another build: its build id is %s, and the trace has %s", object->path,
        *object->build_id ? object->build_id : "missing", binary->described.build_id);
    return binary->why_no_file ? NULL : sxt_no_memory();
}

// Takes the file at `path`, if none is known yet and it is of the right build. With `expected`, its absence
// is worth telling.
static struct sxt_error *try_file(struct sxt_symbols *symbols, struct sxt_known_binary *binary,
                                  const char *path, bool expected)
{
    if (!path)
        return sxt_no_memory();
    if (binary->files.main || !*path)
        return NULL;
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *object = NULL;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_elf_file_open(path, &object);
    if (err && err->code == SXT_E_NO_MEMORY)
        return SXT_TAKE(err);
    if (err && expected && !binary->why_no_file)
        binary->why_no_file = SXT_TRY_ALLOC(sxt_arena_string(&symbols->arena, err->message));
    if (err)
        return NULL;
    if (*binary->described.build_id && !sxt_same_build(binary->described.build_id, object->build_id))
        return blame_build(symbols, binary, object);
    return keep(symbols, &object, &binary->files.main);
}

static struct sxt_error *try_saved(struct sxt_symbols *symbols, struct sxt_known_binary *binary,
                                   const char *name)
{
    const struct sxt_recording_origin *origin = binary->described.origin;
    if (!origin || !origin->folders[0] || binary->files.main)
        return NULL;
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    const char *path =
        SXT_TRY_ALLOC(sxt_arena_printf(&arena, "%s/" SXT_SAVED_SYMBOLS "/%s", origin->folders[0], name));
    SXT_TRY(try_file(symbols, binary, path, false));
    return try_debug_file(symbols, sxt_arena_printf(&arena, "%s.debug", path), binary->described.build_id,
                          &binary->files);
}

static struct sxt_error *try_places(struct sxt_symbols *symbols, struct sxt_known_binary *binary)
{
    // Before perf 4.8, the entry was the file itself.
    static const char *const leaves[] = {"/elf", "/vdso", ""};
    const struct sxt_binary *wanted = &binary->described;
    const struct sxt_recording_origin *origin = wanted->origin;
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    for (size_t i = 0; origin && origin->folders[i]; i++)
        SXT_TRY(try_file(symbols, binary,
                         sxt_arena_printf(&arena, "%s/%s", origin->folders[i], sxt_file_name(wanted->path)),
                         false));
    SXT_TRY(*wanted->build_id ? NULL : try_saved(symbols, binary, sxt_file_name(wanted->path)));
    const char *root = symbols->sysroot, *slash = *root && *wanted->path != '/' ? "/" : "";
    if (origin && *wanted->path == '[')
        binary->why_no_file = "it is no file, and perf's build-id cache has no copy of it";
    else if (origin && !*wanted->build_id && !origin->this_host && !*root)
        binary->why_no_file =
            "the recording is of another machine, and has no build id to tell this one's copy by";
    else
        SXT_TRY(
            try_file(symbols, binary, sxt_arena_printf(&arena, "%s%s%s", root, slash, wanted->path), true));
    for (unsigned cache = 0; origin && cache < SXT_BUILD_ID_CACHES; cache++) {
        for (size_t i = 0; i < SXT_COUNT(leaves); i++)
            SXT_TRY(try_file(symbols, binary,
                             sxt_cached_by_build_id(&arena, origin, cache, wanted->build_id, leaves[i]),
                             false));
        SXT_TRY(try_debug_file(symbols,
                               sxt_cached_by_build_id(&arena, origin, cache, wanted->build_id, "/debug"),
                               wanted->build_id, &binary->files));
    }
    // Last, as the binary itself may have lines too.
    return *wanted->build_id ? try_saved(symbols, binary, wanted->build_id) : NULL;
}

static struct sxt_error *seek_files(struct sxt_symbols *symbols, struct sxt_known_binary *binary)
{
    const struct sxt_binary *wanted = &binary->described;
    const struct sxt_elf_file *namesake = NULL;
    for (size_t i = 0; i < symbols->given.count; i++) {
        const struct sxt_elf_file *object = symbols->given.items[i].main;
        bool same_name = strcmp(sxt_file_name(object->path), sxt_file_name(wanted->path)) == 0;
        bool fits = *wanted->build_id ? sxt_same_build(wanted->build_id, object->build_id) : same_name;
        if (fits && (!binary->files.main || object->dwarf))
            binary->files = symbols->given.items[i];
        else if (same_name)
            namesake = object;
    }
    if (binary->files.main)
        return NULL;
    SXT_TRY(try_places(symbols, binary));
    if (namesake && !binary->files.main)
        SXT_TRY(blame_build(symbols, binary, namesake));
    return find_debug_file(symbols, wanted->build_id, &binary->files);
}

// Takes the table.
static struct sxt_error *keep_listing(struct sxt_symbols *symbols, struct sxt_known_binary *binary,
                                      const char *path, struct sxt_symbol_table *table)
{
    struct sxt_symbol_listing *listing = SXT_NEW(&symbols->arena, struct sxt_symbol_listing);
    struct sxt_error *err = listing ? SXT_PUSH(&symbols->found, listing) : sxt_no_memory();
    if (err || !listing) {
        sxt_symbol_table_deinit(table);
        return err;
    }
    *listing = (struct sxt_symbol_listing){path, *table};
    binary->listing = listing;
    return NULL;
}

static struct sxt_error *seek_kernel(struct sxt_symbols *symbols, struct sxt_known_binary *binary)
{
    const struct sxt_binary *wanted = &binary->described;
    const struct sxt_kernel_anchor *anchor = &wanted->origin->anchor;
    for (size_t i = 0; i < symbols->listings.count; i++) {
        const struct sxt_symbol_listing *listing = &symbols->listings.items[i];
        if (listing->table.marks[SXT_MARK_STEXT] &&
            sxt_kernel_table_fits(&listing->table, anchor, &binary->slide)) {
            binary->listing = listing;
            return NULL;
        }
    }
    for (size_t i = 0; anchor->symbol && i < symbols->given.count; i++) {
        const struct sxt_elf_file *object = symbols->given.items[i].main;
        if (sxt_same_build(wanted->build_id, object->build_id) &&
            sxt_kernel_table_fits(&object->table, anchor, &binary->slide)) {
            binary->files.main = object;
            return NULL;
        }
    }
    struct sxt_kallsyms kallsyms = {0};
    SXT_TRY(sxt_kallsyms_find(&kallsyms, &symbols->arena, wanted->origin, wanted->build_id));
    binary->why_no_file = kallsyms.why;
    binary->slide = kallsyms.slide;
    return kallsyms.path ? keep_listing(symbols, binary, kallsyms.path, &kallsyms.table) : NULL;
}

static struct sxt_error *try_map(struct sxt_symbols *symbols, struct sxt_known_binary *binary,
                                 const char *folder, const char *below)
{
    const char *path =
        SXT_TRY_ALLOC(sxt_arena_printf(&symbols->arena, "%s%s/%s", folder, below, binary->described.path));
    if (binary->listing || !sxt_read_head(path, &(char){0}, 1))
        return NULL;
    struct sxt_symbol_table table = {0};
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_symbol_table_read_perf_map(&table, path);
    if (!err)
        return keep_listing(symbols, binary, path, &table);
    sxt_symbol_table_deinit(&table);
    binary->why_no_file = SXT_TRY_ALLOC(sxt_arena_string(&symbols->arena, err->message));
    return NULL;
}

// On another machine, the same pid is another program.
static struct sxt_error *seek_map(struct sxt_symbols *symbols, struct sxt_known_binary *binary)
{
    const struct sxt_recording_origin *origin = binary->described.origin;
    binary->why_no_file = "the code is in no file, and no map of it was found";
    for (const char *const *folder = origin->folders; *folder; folder++)
        SXT_TRY(try_map(symbols, binary, *folder, ""));
    return *symbols->sysroot || origin->this_host ? try_map(symbols, binary, symbols->sysroot, "/tmp") : NULL;
}

struct sxt_error *sxt_symbols_seek(struct sxt_symbols *symbols, struct sxt_known_binary *binary)
{
    binary->sought = true;
    switch (binary->described.kind) {
    case SXT_BINARY_KERNEL:
        return seek_kernel(symbols, binary);
    case SXT_BINARY_JIT:
        return seek_map(symbols, binary);
    default:
        return seek_files(symbols, binary);
    }
}
