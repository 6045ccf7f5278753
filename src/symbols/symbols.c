#include "symbols/symbols.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/loader.h"
#include "base/text.h"
#include "symbols/object.h"

// An ELF file and its separate debug file. Either may be NULL.
struct files {
    const struct sxt_elf_file *main, *debug;
};

struct symbol_listing {
    const char *path;
    struct sxt_symbol_table table;
};

struct binary {
    struct sxt_binary described;
    struct sxt_naming naming;
    bool sought;
    struct files files;
    const char *why_no_file; // Or NULL.
};

typedef char *demangler(const char *name, char *buffer, size_t *length, int *status);

struct sxt_symbols {
    const char *sysroot; // Empty for none.
    SXT_ARRAY(struct files) given;
    SXT_ARRAY(struct symbol_listing) listings;
    SXT_ARRAY(struct sxt_elf_file *) objects; // Owns all that are open.
    SXT_ARRAY(struct binary) binaries;
    struct sxt_interner keys; // Numbered as the binaries are.
    demangler *demangle;      // NULL until it is loaded.
    struct sxt_arena arena;
};

static struct sxt_error *keep(struct sxt_symbols *symbols, struct sxt_elf_file **object,
                              const struct sxt_elf_file **ret)
{
    SXT_TRY(SXT_PUSH(&symbols->objects, *object));
    *ret = SXT_TAKE(*object);
    return NULL;
}

// Takes the file at `path` as the debug file, if none is known yet and it is the right one.
static struct sxt_error *try_debug_file(struct sxt_symbols *symbols, const char *path, const char *build_id,
                                        struct files *files)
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
    bool fits = files->main ? sxt_elf_file_owns(files->main, debug) : strcmp(debug->build_id, build_id) == 0;
    return fits ? keep(symbols, &debug, &files->debug) : NULL;
}

// Looks where GDB does. With a build id, the debug file serves even if the binary is gone.
static struct sxt_error *find_debug_file(struct sxt_symbols *symbols, const char *build_id,
                                         struct files *files)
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

static struct sxt_error *add_elf_file(struct sxt_symbols *symbols, const char *path)
{
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *object = NULL;
    struct files files = {0};
    SXT_TRY(sxt_elf_file_open(path, &object));
    SXT_TRY(keep(symbols, &object, &files.main));
    SXT_TRY(find_debug_file(symbols, "", &files));
    return SXT_PUSH(&symbols->given, files);
}

static struct sxt_error *add_listing(struct sxt_symbols *symbols, const char *path)
{
    SXT_TRY(SXT_PUSH(&symbols->listings, (struct symbol_listing){.path = path}));
    return sxt_symbol_table_read_listing(&symbols->listings.items[symbols->listings.count - 1].table, path);
}

static struct sxt_error *add_each(struct sxt_symbols *symbols, const char *paths,
                                  struct sxt_error *(*add)(struct sxt_symbols *, const char *))
{
    char *rest = SXT_TRY_ALLOC(sxt_arena_string(&symbols->arena, paths ? paths : ""));
    for (const char *path; (path = strsep(&rest, ","));)
        if (*path)
            SXT_TRY(add(symbols, path));
    return NULL;
}

struct sxt_error *sxt_symbols_create(const struct sxt_symbol_sources *sources, struct sxt_symbols **ret)
{
    struct stat status;
    if (sources->sysroot && (stat(sources->sysroot, &status) || !S_ISDIR(status.st_mode)))
        return sxt_fail(SXT_E_IO, "the sysroot %s is not a folder", sources->sysroot);
    SXT_AUTO(sxt_symbols) struct sxt_symbols *symbols = SXT_TRY_ALLOC(calloc(1, sizeof(*symbols)));
    symbols->sysroot =
        SXT_TRY_ALLOC(sxt_arena_string(&symbols->arena, sources->sysroot ? sources->sysroot : ""));
    uint32_t unknown;
    SXT_TRY(sxt_intern(&symbols->keys, sxt_str(""), &unknown));
    SXT_TRY(SXT_PUSH(&symbols->binaries, (struct binary){.sought = true}));
    SXT_TRY(add_each(symbols, sources->elf_files, add_elf_file));
    SXT_TRY(add_each(symbols, sources->listings, add_listing));
    *ret = SXT_TAKE(symbols);
    return NULL;
}

void sxt_symbols_destroy(struct sxt_symbols *symbols)
{
    if (!symbols)
        return;
    for (size_t i = 0; i < symbols->objects.count; i++)
        sxt_elf_file_destroy(symbols->objects.items[i]);
    for (size_t i = 0; i < symbols->listings.count; i++)
        sxt_symbol_table_deinit(&symbols->listings.items[i].table);
    free(symbols->given.items);
    free(symbols->listings.items);
    free(symbols->objects.items);
    free(symbols->binaries.items);
    sxt_interner_deinit(&symbols->keys);
    sxt_arena_deinit(&symbols->arena);
    free(symbols);
}

struct sxt_error *sxt_symbols_add(struct sxt_symbols *symbols, const struct sxt_binary *binary, uint32_t *ret)
{
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    sxt_text_printf(&key, "%d%s%c%s", binary->movable, binary->build_id, 0, binary->path);
    SXT_TRY(sxt_text_error(&key));
    SXT_TRY(sxt_intern(&symbols->keys, (struct sxt_str){key.data, key.length}, ret));
    if (*ret < symbols->binaries.count)
        return NULL;
    const char *build_id = symbols->keys.strings.items[*ret].data + 1, *path = strchr(build_id, 0) + 1;
    return SXT_PUSH(&symbols->binaries,
                    (struct binary){.described = {path, build_id, binary->movable}, .naming.path = path});
}

size_t sxt_symbols_count(const struct sxt_symbols *symbols)
{
    return symbols->binaries.count;
}

const struct sxt_naming *sxt_symbols_naming(const struct sxt_symbols *symbols, uint32_t binary)
{
    return &symbols->binaries.items[binary].naming;
}

static struct sxt_error *blame_build(struct sxt_symbols *symbols, struct binary *binary,
                                     const struct sxt_elf_file *object)
{
    binary->why_no_file = sxt_arena_printf(
        &symbols->arena, "%s is another build: its build id is %s, and the trace has %s", object->path,
        *object->build_id ? object->build_id : "missing", binary->described.build_id);
    return binary->why_no_file ? NULL : sxt_no_memory();
}

static struct sxt_error *open_recorded_path(struct sxt_symbols *symbols, struct binary *binary)
{
    const struct sxt_binary *wanted = &binary->described;
    const char *slash = *symbols->sysroot && *wanted->path != '/' ? "/" : "";
    const char *path =
        SXT_TRY_ALLOC(sxt_arena_printf(&symbols->arena, "%s%s%s", symbols->sysroot, slash, wanted->path));
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *object = NULL;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_elf_file_open(path, &object);
    if (err && err->code == SXT_E_NO_MEMORY)
        return SXT_TAKE(err);
    if (err) {
        binary->why_no_file = sxt_arena_string(&symbols->arena, err->message);
        return binary->why_no_file ? NULL : sxt_no_memory();
    }
    if (*wanted->build_id && strcmp(wanted->build_id, object->build_id) != 0)
        return blame_build(symbols, binary, object);
    return keep(symbols, &object, &binary->files.main);
}

static struct sxt_error *seek_files(struct sxt_symbols *symbols, struct binary *binary)
{
    const struct sxt_binary *wanted = &binary->described;
    const struct sxt_elf_file *namesake = NULL;
    binary->sought = true;
    for (size_t i = 0; i < symbols->given.count; i++) {
        const struct sxt_elf_file *object = symbols->given.items[i].main;
        bool same_name = strcmp(sxt_file_name(object->path), sxt_file_name(wanted->path)) == 0;
        bool fits = *wanted->build_id ? strcmp(wanted->build_id, object->build_id) == 0 : same_name;
        if (fits && (!binary->files.main || object->dwarf))
            binary->files = symbols->given.items[i];
        else if (same_name)
            namesake = object;
    }
    if (binary->files.main)
        return NULL;
    SXT_TRY(open_recorded_path(symbols, binary));
    if (namesake && !binary->files.main)
        SXT_TRY(blame_build(symbols, binary, namesake));
    return find_debug_file(symbols, wanted->build_id, &binary->files);
}

// These two give the path of the file that knew the address, or NULL.
static const char *find_in_files(struct files files, bool movable, uint64_t address, struct sxt_location *ret)
{
    const struct sxt_elf_file *object = files.debug ? files.debug : files.main;
    if (!object)
        return NULL;
    address += movable ? object->first_address : 0;
    const struct sxt_symbol *symbol = sxt_symbol_table_find(&object->table, address);
    if (!symbol)
        return NULL;
    ret->function = symbol->name;
    ret->file = sxt_elf_file_line(object, address, &ret->line);
    return object->path;
}

static const char *find_in_listing(const struct symbol_listing *listing, uint64_t address, bool entry,
                                   struct sxt_location *ret)
{
    const struct sxt_symbol *symbol = sxt_symbol_table_find(&listing->table, address);
    // A listing has no build id, but one of another build seldom has a function that starts just here.
    if (!symbol || (entry && symbol->address != address && (symbol->address | 1) != address))
        return NULL;
    *ret = (struct sxt_location){symbol->name, entry ? symbol->file : NULL, symbol->line};
    return listing->path;
}

// A library's listing must be named after it. Any other listing is taken to be of a program.
static bool listing_serves(const struct symbol_listing *listing, const char *path)
{
    const char *own = sxt_file_name(listing->path), *name = path ? sxt_file_name(path) : "";
    const char *suffix = strstr(name, ".so");
    if (!suffix)
        return !strstr(own, ".so");
    return strncmp(own, name, (size_t)(suffix - name) + 1) == 0;
}

static struct sxt_error *demangle(struct sxt_symbols *symbols, const char **name)
{
    if (strncmp(*name, "_Z", 2) != 0)
        return NULL;
    static const struct sxt_library runtime = {{"libstdc++.so.6"}, "the C++ runtime", "libstdc++6"};
    if (!symbols->demangle) // Without it, names stay as they are.
        sxt_error_destroy(
            sxt_library_load(&runtime, &(struct sxt_import){"__cxa_demangle", &symbols->demangle}, 1));
    if (!symbols->demangle)
        return NULL;
    int status;
    SXT_AUTO_FREE char *plain = symbols->demangle(*name, NULL, NULL, &status);
    if (plain)
        *name = sxt_arena_string(&symbols->arena, plain);
    return *name ? NULL : sxt_no_memory();
}

static void explain(const struct sxt_symbols *symbols, struct binary *binary)
{
    struct sxt_naming *naming = &binary->naming;
    const struct sxt_elf_file *object = binary->files.debug ? binary->files.debug : binary->files.main;
    if (object) {
        naming->problem = object->dwarf ? "no function is at these addresses" : "the file may be stripped";
        naming->advice = "install its debug symbols, or give an unstripped copy with --elf FILE";
    } else if (naming->path) {
        naming->problem = binary->why_no_file;
        naming->advice = "give the binary that ran with --elf FILE, a copy of the traced system with "
                         "--sysroot DIR, or its nm listing with --symbols FILE";
    } else if (symbols->given.count && symbols->given.items[0].main->movable) {
        naming->problem = "the file given is position-independent, and where it was loaded is not known";
        naming->advice = "link it with -no-pie";
    } else if (symbols->given.count || symbols->listings.count) {
        naming->problem = "the files given have no function at these addresses";
        naming->advice = "give the files of the build that ran, linked with -no-pie";
    } else {
        naming->problem = "the trace does not say which binary is at these addresses";
        naming->advice = "give the program with --elf FILE, or its nm listing with --symbols FILE";
    }
}

struct sxt_error *sxt_symbols_find(struct sxt_symbols *symbols, uint32_t number, uint64_t address,
                                   enum sxt_address_kind kind, struct sxt_location *ret)
{
    struct binary *binary = &symbols->binaries.items[number];
    if (!binary->sought)
        SXT_TRY(seek_files(symbols, binary));
    address -= kind == SXT_ADDRESS_RETURN;
    *ret = (struct sxt_location){0};
    const char *source = find_in_files(binary->files, binary->described.movable, address, ret);
    for (size_t i = 0; !source && number == SXT_UNKNOWN_BINARY && i < symbols->given.count; i++)
        if (!symbols->given.items[i].main->movable)
            source = find_in_files(symbols->given.items[i], false, address, ret);
    for (size_t i = 0; !source && i < symbols->listings.count; i++)
        if (listing_serves(&symbols->listings.items[i], binary->naming.path))
            source = find_in_listing(&symbols->listings.items[i], address, kind == SXT_ADDRESS_ENTRY, ret);

    binary->naming.asked++;
    if (!source) {
        explain(symbols, binary);
        return NULL;
    }
    binary->naming.named++;
    binary->naming.source = source;
    return demangle(symbols, &ret->function);
}
