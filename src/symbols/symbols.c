#include "symbols/symbols.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/loader.h"
#include "base/text.h"
#include "symbols/search.h"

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
    SXT_TRY(SXT_PUSH(&symbols->binaries, (struct sxt_known_binary){.sought = true}));
    SXT_TRY(add_each(symbols, sources->elf_files, sxt_symbols_add_elf_file));
    SXT_TRY(add_each(symbols, sources->listings, sxt_symbols_add_listing));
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
    for (size_t i = 0; i < symbols->found.count; i++)
        sxt_symbol_table_deinit(&symbols->found.items[i]->table);
    free(symbols->found.items);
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
    // A build id tells a file from all others, whichever recording it is in.
    bool known_anywhere = binary->kind == SXT_BINARY_MAPPED && *binary->build_id;
    const uint64_t numbers[] = {binary->movable, binary->kind, binary->base,
                                known_anywhere ? 0 : (uintptr_t)binary->origin};
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    sxt_text_append(&key, numbers, sizeof(numbers));
    sxt_text_printf(&key, "%s%c%s", binary->build_id, 0, binary->path);
    SXT_TRY(sxt_text_error(&key));
    SXT_TRY(sxt_intern(&symbols->keys, (struct sxt_str){key.data, key.length}, ret));
    if (*ret < symbols->binaries.count)
        return NULL;
    struct sxt_known_binary known = {.described = *binary};
    known.described.build_id = symbols->keys.strings.items[*ret].data + sizeof(numbers);
    known.described.path = known.naming.path = strchr(known.described.build_id, 0) + 1;
    return SXT_PUSH(&symbols->binaries, known);
}

size_t sxt_symbols_count(const struct sxt_symbols *symbols)
{
    return symbols->binaries.count;
}

const struct sxt_naming *sxt_symbols_naming(const struct sxt_symbols *symbols, uint32_t binary)
{
    return &symbols->binaries.items[binary].naming;
}

// These two give the path of the file that knew the address, or NULL.
static const char *find_in_files(struct sxt_elf_files files, bool movable, uint64_t address,
                                 struct sxt_location *ret)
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

static const char *find_in_listing(const struct sxt_symbol_listing *listing, uint64_t address, bool entry,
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
static bool listing_serves(const struct sxt_symbol_listing *listing, const char *path)
{
    const char *own = sxt_file_name(listing->path), *name = path ? sxt_file_name(path) : "";
    const char *suffix = strstr(name, ".so");
    if (!suffix)
        return !strstr(own, ".so");
    return strncmp(own, name, (size_t)(suffix - name) + 1) == 0;
}

static const char *find_in_mapped(const struct sxt_symbols *symbols, const struct sxt_known_binary *binary,
                                  uint64_t offset, struct sxt_location *ret)
{
    const struct sxt_elf_file *main = binary->files.main, *debug = binary->files.debug;
    const struct sxt_elf_file *object = debug ? debug : main;
    uint64_t address;
    const struct sxt_symbol *symbol = object && sxt_elf_file_address(main ? main : debug, offset, &address)
                                          ? sxt_symbol_table_find(&object->table, address)
                                          : NULL;
    if (symbol)
        return find_in_files(binary->files, false, symbol->address, ret);
    // Many programs were recorded, so a listing must be named after its own.
    const char *name = sxt_file_name(binary->described.path), *suffix = strstr(name, ".so");
    size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
    for (size_t i = 0; i < symbols->listings.count; i++) {
        const struct sxt_symbol_listing *listing = &symbols->listings.items[i];
        const char *own = sxt_file_name(listing->path);
        if (strncmp(own, name, length) == 0 && (!own[length] || own[length] == '.'))
            return find_in_listing(listing, offset + binary->described.base, false, ret);
    }
    return NULL;
}

static const char *find_in_kernel(const struct sxt_known_binary *binary, uint64_t address, bool entry,
                                  struct sxt_location *ret)
{
    enum { LONGEST_FUNCTION = 1 << 18 }; // The last symbol before a hole seems to reach across it.
    const struct sxt_elf_file *object = binary->files.main;
    if (!object && !binary->listing)
        return NULL;
    const struct sxt_symbol_table *table = object ? &object->table : &binary->listing->table;
    address += binary->slide;
    const struct sxt_symbol *symbol = sxt_symbol_table_find(table, address);
    // The modules of another boot were elsewhere.
    if (!symbol || address - symbol->address > LONGEST_FUNCTION ||
        (binary->slide &&
         (address < table->marks[SXT_MARK_STEXT] || address >= table->marks[SXT_MARK_ETEXT])))
        return NULL;
    return object ? find_in_files(binary->files, false, symbol->address, ret)
                  : find_in_listing(binary->listing, address, entry, ret);
}

static const char *find_in_loaded(const struct sxt_symbols *symbols, const struct sxt_known_binary *binary,
                                  uint64_t address, bool entry, struct sxt_location *ret)
{
    const char *source = find_in_files(binary->files, binary->described.movable, address, ret);
    for (size_t i = 0; !source && !binary->naming.path && i < symbols->given.count; i++)
        if (!symbols->given.items[i].main->movable)
            source = find_in_files(symbols->given.items[i], false, address, ret);
    for (size_t i = 0; !source && i < symbols->listings.count; i++)
        if (listing_serves(&symbols->listings.items[i], binary->naming.path))
            source = find_in_listing(&symbols->listings.items[i], address, entry, ret);
    return source;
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

static void explain(const struct sxt_symbols *symbols, struct sxt_known_binary *binary)
{
    struct sxt_naming *naming = &binary->naming;
    const struct sxt_elf_file *object = binary->files.debug ? binary->files.debug : binary->files.main;
    const char *unlisted =
        object || binary->listing ? "no function is at these addresses" : binary->why_no_file;
    if (binary->described.kind == SXT_BINARY_KERNEL) {
        naming->problem = unlisted;
        naming->advice =
            "copy /proc/kallsyms, as root and in the boot that was recorded, beside the recording";
    } else if (binary->described.kind == SXT_BINARY_JIT) {
        naming->problem = unlisted;
        naming->advice = "have the runtime write that file (node --perf-basic-prof, java "
                         "-XX:+DumpPerfMapAtExit), and copy it from /tmp to beside the recording";
    } else if (object) {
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
    struct sxt_known_binary *binary = &symbols->binaries.items[number];
    if (!binary->sought)
        SXT_TRY(sxt_symbols_seek(symbols, binary));
    address -= kind == SXT_ADDRESS_RETURN;
    *ret = (struct sxt_location){0};
    const char *source = NULL;
    if (binary->described.kind == SXT_BINARY_LOADED)
        source = find_in_loaded(symbols, binary, address, kind == SXT_ADDRESS_ENTRY, ret);
    else if (binary->described.kind == SXT_BINARY_MAPPED)
        source = find_in_mapped(symbols, binary, address, ret);
    else if (binary->described.kind == SXT_BINARY_KERNEL)
        source = find_in_kernel(binary, address, kind == SXT_ADDRESS_ENTRY, ret);
    else if (binary->listing)
        source = find_in_listing(binary->listing, address, false, ret);

    binary->naming.asked++;
    if (!source) {
        explain(symbols, binary);
        return NULL;
    }
    binary->naming.named++;
    binary->naming.source = source;
    return demangle(symbols, &ret->function);
}
