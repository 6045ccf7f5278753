#include "record/binaries.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "import/perf/header.h"
#include "import/perf/other_records.h"
#include "import/perf/sample.h"
#include "symbols/origin.h"

enum { PAGE_BITS = 12, MOST_TEXT = 256 << 20 };

static void elf_cleanup(Elf **elf)
{
    elf_end(*elf);
}

static Elf *open_elf(const char *path, int *fd)
{
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_file_open(path, fd, &(uint64_t){0});
    elf_version(EV_CURRENT);
    return err ? NULL : elf_begin(*fd, ELF_C_READ, NULL);
}

static void add_hex(struct sxt_text *out, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sxt_text_printf(out, "%02x", ((const uint8_t *)bytes)[i]);
}

static void add_id_of(Elf *elf, struct sxt_text *out)
{
    const void *bytes = NULL;
    ssize_t count = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    add_hex(out, bytes, (size_t)SXT_MAX(count, 0));
}

void sxt_add_build_id(const char *path, struct sxt_text *out)
{
    SXT_AUTO(sxt_fd) int fd = -1;
    SXT_AUTO(elf) Elf *elf = open_elf(path, &fd);
    add_id_of(elf, out);
}

// The others stay, empty, since symbols name sections by number.
static bool copy_section(Elf_Scn *from, Elf *to)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_newscn(to);
    if (!section || !gelf_getshdr(from, &header))
        return false;
    GElf_Word type = header.sh_type;
    if (type == SHT_SYMTAB || type == SHT_DYNSYM || type == SHT_STRTAB || type == SHT_NOTE) {
        Elf_Data *old = elf_getdata(from, NULL), *data = old ? elf_newdata(section) : NULL;
        if (data)
            *data = *old;
    } else {
        header = (GElf_Shdr){header.sh_name, type == SHT_PROGBITS ? type : SHT_NOBITS,
                             header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR), .sh_addr = header.sh_addr};
    }
    return gelf_update_shdr(section, &header);
}

static bool copy_symbols(Elf *from, GElf_Ehdr *header, int fd)
{
    SXT_AUTO(elf) Elf *to = elf_begin(fd, ELF_C_WRITE, NULL);
    bool good = to && gelf_newehdr(to, gelf_getclass(from)) && gelf_update_ehdr(to, header) &&
                gelf_newphdr(to, header->e_phnum);
    GElf_Phdr segment;
    for (int i = 0; good && i < header->e_phnum; i++)
        good = gelf_getphdr(from, i, &segment) && gelf_update_phdr(to, i, &segment);
    for (Elf_Scn *section = NULL; good && (section = elf_nextscn(from, section));)
        good = copy_section(section, to);
    return good && elf_update(to, ELF_C_WRITE) >= 0;
}

struct sxt_error *sxt_save_symbols(const char *path, const char *build_id,
                                   const struct sxt_record_folder *folder, const char *name)
{
    SXT_AUTO(sxt_fd) int in = -1, out = -1;
    SXT_AUTO(elf) Elf *elf = open_elf(path, &in);
    SXT_AUTO(sxt_text) struct sxt_text id = {0};
    add_id_of(elf, &id);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header) || (*build_id && !sxt_is(SXT_TRY_STRING(&id), build_id)))
        return NULL;
    SXT_TRY(sxt_folder_create_file(folder, name, &out));
    if (copy_symbols(elf, &header, out))
        return NULL;
    unlinkat(folder->fd, name, 0);
    return sxt_fail(SXT_E_IO, "cannot save the symbols of %s: %s", path, elf_errmsg(-1));
}

struct sxt_error *sxt_save_kernel_symbols(const struct sxt_record_folder *folder)
{
    static const char name[] = "kallsyms.zst";
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_read_file("/proc/kallsyms", MOST_TEXT, &text));
    size_t room = ZSTD_compressBound(text.length);
    SXT_AUTO_FREE char *packed = SXT_TRY_ALLOC(malloc(room));
    size_t size = ZSTD_compress(packed, room, text.data, text.length, 1);
    if (ZSTD_isError(size))
        return sxt_no_memory();
    SXT_AUTO(sxt_fd) int fd = -1;
    SXT_TRY(sxt_folder_create_file(folder, name, &fd));
    return sxt_write_all(fd, name, packed, size);
}

struct mapped_file {
    uint64_t begin, end;
    int32_t pid;
    uint32_t name, path; // Among the strings. The name is the build id, if there is one.
    bool has_id;
};

// Addresses are kept without their process. At worst that saves a binary too many.
struct sample_survey {
    struct sxt_perf_recording recording;
    struct sxt_perf_survey survey;
    struct sxt_map seen;
    SXT_ARRAY(uint64_t) pages;
    SXT_ARRAY(struct mapped_file) mappings;
    struct sxt_interner strings;
    uint64_t lost;
    struct sxt_record_folder symbols;
};

static void sample_survey_cleanup(struct sample_survey *pass)
{
    sxt_perf_survey_deinit(&pass->survey);
    sxt_perf_recording_deinit(&pass->recording);
    sxt_map_deinit(&pass->seen);
    free(pass->pages.items);
    free(pass->mappings.items);
    sxt_interner_deinit(&pass->strings);
    sxt_record_folder_deinit(&pass->symbols);
}

static struct sxt_error *note_mapping(void *context, const struct sxt_sideband *record)
{
    struct sample_survey *pass = context;
    const struct sxt_sideband_head *head = &record->head;
    if (head->kind != SXT_SIDEBAND_MAPPING || head->flags || !sxt_str_starts(record->text, "/"))
        return NULL;
    struct mapped_file file = {head->address, head->address + head->length, head->pid,
                               .has_id = record->build_id.length};
    SXT_TRY(sxt_intern(&pass->strings, record->text, &file.path));
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    if (sxt_str_starts(record->text, "//anon"))
        sxt_text_printf(&name, "perf-%d.map", head->pid);
    else if (file.has_id)
        add_hex(&name, record->build_id.data, record->build_id.length);
    else
        sxt_text_add(&name, sxt_file_name(pass->strings.strings.items[file.path].data));
    SXT_TRY(sxt_intern(&pass->strings, sxt_str(SXT_TRY_STRING(&name)), &file.name));
    return SXT_PUSH(&pass->mappings, file);
}

static struct sxt_error *note_record(void *context, const struct sxt_perf_ordered *next)
{
    enum { LOST_COUNT_AT = SXT_PERF_HEAD_BYTES + 8 };
    struct sample_survey *pass = context;
    const struct sxt_perf_recording *recording = &pass->recording;
    const struct sxt_perf_attr *attr = &recording->attrs.items[next->attr];
    if (next->record.type == PERF_RECORD_LOST && next->record.size >= LOST_COUNT_AT + 8)
        pass->lost += sxt_perf_u64(recording, next->record.bytes + LOST_COUNT_AT);
    if (next->record.type != PERF_RECORD_SAMPLE)
        return sxt_perf_to_sideband(recording, next, note_mapping, pass);
    struct sxt_perf_sample sample;
    if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN) ||
        !sxt_perf_parse_sample(recording, attr, &next->record, &sample))
        return NULL;
    for (size_t i = 0; i < sample.callchain.count; i++) {
        uint64_t page = sxt_perf_u64(recording, sample.callchain.items + 8 * i) >> PAGE_BITS;
        if (sxt_map_get(&pass->seen, page) != SXT_NONE)
            continue;
        SXT_TRY(sxt_map_put(&pass->seen, page, 0));
        SXT_TRY(SXT_PUSH(&pass->pages, page));
    }
    return NULL;
}

static int by_value(const void *left, const void *right)
{
    return SXT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool has_file(const struct sxt_record_folder *folder, const char *name)
{
    return faccessat(folder->fd, name, F_OK, 0) == 0;
}

// Anyone can write in /tmp, so a link is not followed.
static struct sxt_error *save_map(const struct sxt_record_folder *folder, const char *path, const char *name)
{
    SXT_AUTO(sxt_fd) int in = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), out = -1;
    struct stat status;
    if (in < 0 || has_file(folder, name) || fstat(in, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_nlink != 1 ||
        (uint64_t)status.st_size > SXT_MIN(sxt_folder_room(folder) / 4, (uint64_t)MOST_TEXT))
        return NULL;
    size_t size = (size_t)status.st_size;
    SXT_AUTO_FREE char *text = SXT_TRY_ALLOC(malloc(size + 1));
    SXT_TRY(sxt_read_at(in, path, text, size, 0, &size));
    SXT_TRY(sxt_folder_create_file(folder, name, &out));
    return sxt_write_all(out, name, text, size);
}

// While the process lives, /proc has its file, even if that is in a container or has been replaced.
static struct sxt_error *save_file(const struct sample_survey *pass, const struct sxt_record_folder *folder,
                                   const struct mapped_file *file)
{
    const char *name = pass->strings.strings.items[file->name].data, *id = file->has_id ? name : "";
    const char *path = pass->strings.strings.items[file->path].data;
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    if (sxt_str_starts(sxt_str(path), "//anon"))
        return save_map(folder, SXT_TRY_ALLOC(sxt_arena_printf(&arena, "/tmp/%s", name)), name);
    if (has_file(&pass->symbols, name))
        return NULL;
    const char *places[] = {sxt_arena_printf(&arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, file->pid,
                                             file->begin, file->end),
                            sxt_arena_printf(&arena, "/proc/%d/root%s", file->pid, path), path};
    for (size_t i = 0; i < SXT_COUNT(places) && !has_file(&pass->symbols, name); i++)
        SXT_TRY(sxt_save_symbols(SXT_TRY_ALLOC(places[i]), id, &pass->symbols, name));
    const char *debug = SXT_TRY_ALLOC(sxt_arena_printf(&arena, "%s.debug", name));
    if (!file->has_id || has_file(&pass->symbols, debug))
        return NULL;
    path = SXT_TRY_ALLOC(sxt_arena_printf(&arena, "/usr/lib/debug/.build-id/%.2s/%s", id, debug + 2));
    return sxt_save_symbols(path, id, &pass->symbols, debug);
}

static struct sxt_error *tell_damage(struct sxt_conversion *conversion, struct sxt_error *err)
{
    sxt_say_error(conversion->monitor, SXT_WARNING, err);
    return NULL;
}

struct sxt_error *sxt_save_sampled_symbols(const struct sxt_record_folder *folder,
                                           struct sxt_monitor *monitor, uint64_t *lost_events)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/" SXT_PERF_FILE, folder->path);
    struct sxt_conversion conversion = {SXT_TRY_STRING(&path), .monitor = monitor,
                                        .note_damage = tell_damage};
    SXT_AUTO(sample_survey)
    struct sample_survey pass = {.recording.conversion = &conversion, .survey = SXT_PERF_SURVEY};
    SXT_TRY(sxt_perf_read_header(&pass.recording, conversion.path));
    SXT_TRY(sxt_perf_survey_run(&pass.survey, &pass.recording));
    SXT_TRY(sxt_perf_read_saved_state(&pass.recording));
    SXT_EACH(record, &pass.recording.saved.records)
        SXT_TRY(note_mapping(&pass, record));
    SXT_TRY(sxt_perf_read_in_order(&pass.recording, &pass.survey, note_record, &pass));
    *lost_events = pass.lost;
    SXT_SORT(&pass.pages, by_value);
    SXT_TRY(sxt_folder_create_inner(folder, SXT_SAVED_SYMBOLS, &pass.symbols));
    sxt_progress_start(monitor, "saving symbols", pass.mappings.count);
    SXT_EACH(file, &pass.mappings) {
        SXT_TRY(sxt_progress_add(monitor, 1));
        size_t at = SXT_PARTITION_POINT(i, pass.pages.count, pass.pages.items[i] < file->begin >> PAGE_BITS);
        if (at == pass.pages.count || pass.pages.items[at] << PAGE_BITS >= file->end)
            continue;
        if (sxt_folder_room(folder) < folder->reserve / 4)
            return sxt_fail(SXT_E_IO, "the disk is nearly full");
        struct sxt_error *err = save_file(&pass, folder, file);
        if (err)
            sxt_say_error(monitor, SXT_WARNING, err);
    }
    return NULL;
}
