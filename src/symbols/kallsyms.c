#include "symbols/kallsyms.h"

#include <elf.h>

#include "base/file.h"
#include "symbols/build_id_cache.h"

// A longer mapping is an old perf's way to say that it does not know where the kernel ends.
enum { LONGEST_KERNEL = 128 << 20, PAGE = 4096 };

static bool length_is_known(const struct sxt_kernel_anchor *anchor)
{
    return anchor->length && anchor->length < LONGEST_KERNEL;
}

bool sxt_kernel_table_fits(const struct sxt_symbol_table *table, const struct sxt_kernel_anchor *anchor,
                           uint64_t *slide)
{
    const uint64_t *marks = table->marks;
    *slide = 0;
    if (!anchor->symbol)
        return true;
    uint64_t start = marks[strcmp(anchor->symbol, "_text") == 0 ? SXT_MARK_TEXT : SXT_MARK_STEXT];
    if (!start)
        return false;
    *slide = start - anchor->address;
    // perf ends the mapping at one of these two, so they tell one build from another.
    return !length_is_known(anchor) || !marks[SXT_MARK_ETEXT] ||
           anchor->length - (marks[SXT_MARK_ETEXT] - start) < PAGE ||
           anchor->length - (marks[SXT_MARK_EDATA] - start) < PAGE;
}

struct kallsyms_search {
    struct sxt_kallsyms *found;
    struct sxt_arena *arena;
    const struct sxt_kernel_anchor *anchor;
};

static struct sxt_error *try_file(const struct kallsyms_search *search, const char *path, bool any_boot)
{
    struct sxt_kallsyms *found = search->found;
    if (!path)
        return sxt_no_memory();
    if (found->path || !sxt_read_head(path, &(char){0}, 1))
        return NULL;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_symbol_table_read_listing(&found->table, path);
    if (err && err->code == SXT_E_NO_MEMORY)
        return SXT_TAKE(err);
    const struct sxt_symbol_table *table = &found->table;
    const char *flaw = NULL;
    if (!err && !table->symbols.items[table->symbols.count - 1].address)
        flaw = "has only zeros for addresses, as it does for any user but root";
    else if (!err && !sxt_kernel_table_fits(table, search->anchor, &found->slide))
        flaw = "is of another kernel";
    else if (!err && found->slide && !any_boot)
        flaw = "is of another boot";
    if (!err && !flaw) {
        found->path = path;
        return NULL;
    }
    sxt_symbol_table_deinit(&found->table);
    if (!found->why)
        found->why = SXT_TRY_ALLOC(err ? sxt_arena_string(search->arena, err->message)
                                       : sxt_arena_printf(search->arena, "%s %s", path, flaw));
    return NULL;
}

static bool is_running_build(const char *build_id)
{
    char notes[4096];
    size_t size = sxt_read_head("/sys/kernel/notes", notes, sizeof(notes));
    for (size_t at = 0; at + sizeof(Elf32_Nhdr) <= size;) {
        Elf32_Nhdr note;
        memcpy(&note, notes + at, sizeof(note));
        size_t name = at + sizeof(note), id = name + ((size_t)note.n_namesz + 3) / 4 * 4;
        at = id + ((size_t)note.n_descsz + 3) / 4 * 4;
        if (at > size || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
            memcmp(notes + name, "GNU", 4) != 0)
            continue;
        SXT_AUTO(sxt_text) struct sxt_text hex = {0};
        for (size_t i = 0; i < note.n_descsz; i++)
            sxt_text_printf(&hex, "%02x", (uint8_t)notes[id + i]);
        return *build_id && sxt_same_build(build_id, sxt_text_string(&hex));
    }
    return false;
}

// LTTng records the boot's id. perf has the kernel's build and its place, which try_file compares.
static bool may_be_running(const struct sxt_recording_origin *origin, const char *build_id)
{
    char boot_id[37] = {0};
    sxt_read_head("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id) - 1);
    return (*boot_id && strcmp(boot_id, origin->boot_id) == 0) ||
           (origin->this_host && origin->anchor.symbol && is_running_build(build_id));
}

struct sxt_error *sxt_kallsyms_find(struct sxt_kallsyms *kallsyms, struct sxt_arena *arena,
                                    const struct sxt_recording_origin *origin, const char *build_id)
{
    static const char *const names[] = {"kallsyms",     "kallsyms.xz",  "kallsyms.gz",       "kallsyms.zst",
                                        "kallsyms.bz2", "kallsyms.txt", "kcore_dir/kallsyms"};
    struct kallsyms_search search = {kallsyms, arena, &origin->anchor};
    SXT_TRY(try_file(&search, origin->kallsyms, false));
    for (const char *const *folder = origin->folders; *folder; folder++) {
        for (size_t i = 0; i < SXT_COUNT(names); i++)
            SXT_TRY(try_file(&search, sxt_arena_printf(arena, "%s/%s", *folder, names[i]),
                             length_is_known(&origin->anchor)));
    }
    if (!kallsyms->path && may_be_running(origin, build_id))
        SXT_TRY(try_file(&search, "/proc/kallsyms", false));
    for (unsigned i = 0; origin->anchor.symbol && i < SXT_BUILD_ID_CACHES; i++)
        SXT_TRY(try_file(&search, sxt_cached_by_build_id(arena, origin, i, build_id, "/kallsyms"), true));
    if (!kallsyms->why)
        kallsyms->why = "the recording has no kallsyms beside it";
    return NULL;
}
