#include "symbols/object.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <zlib.h>

#include "base/file.h"

static struct sxt_error *add_functions(struct sxt_elf_file *object, Elf_Scn *section, size_t names, bool arm)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        unsigned type = GELF_ST_TYPE(entry.st_info);
        const char *name = elf_strptr(object->elf, names, entry.st_name);
        if (name)
            sxt_symbol_table_note_mark(&object->table, name, entry.st_value);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry.st_shndx == SHN_UNDEF)
            continue;
        struct sxt_symbol symbol = {
            .address = arm ? entry.st_value & ~UINT64_C(1) : entry.st_value, // That bit marks Thumb code.
            // In a stripped file the next symbol may be many functions away.
            .size = entry.st_size ? entry.st_size : 2,
            .name = name,
            .global = GELF_ST_BIND(entry.st_info) == STB_GLOBAL,
        };
        if (symbol.name && *symbol.name)
            SXT_TRY(SXT_PUSH(&object->table.symbols, symbol));
    }
    return NULL;
}

static struct sxt_error *read_symbols(struct sxt_elf_file *object, bool arm)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            continue;
        object->has_code |= header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR;
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
            SXT_TRY(add_functions(object, section, header.sh_link, arm));
    }
    sxt_symbol_table_seal(&object->table);
    return NULL;
}

static uint64_t first_address(Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            return segment.p_vaddr;
    return 0;
}

bool sxt_elf_file_address(const struct sxt_elf_file *object, uint64_t offset, uint64_t *ret)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        // A debug file has lost its offsets. Code that starts a page lies as far into the file as into
        // memory.
        if (!object->has_code && segment.p_vaddr % 4096 == 0)
            segment.p_offset = segment.p_vaddr - object->first_address;
        else if (!object->has_code)
            continue;
        if (offset - segment.p_offset < segment.p_memsz) {
            *ret = offset - segment.p_offset + segment.p_vaddr;
            return true;
        }
    }
    return false;
}

static const char *read_build_id(struct sxt_elf_file *object)
{
    SXT_AUTO(sxt_text) struct sxt_text hex = {0};
    const void *bytes;
    ssize_t length = dwelf_elf_gnu_build_id(object->elf, &bytes);
    for (ssize_t i = 0; i < length; i++)
        sxt_text_printf(&hex, "%02x", ((const uint8_t *)bytes)[i]);
    return hex.failed ? NULL : sxt_arena_string(&object->table.arena, sxt_text_string(&hex));
}

struct sxt_error *sxt_elf_file_open(const char *path, struct sxt_elf_file **ret)
{
    SXT_AUTO(sxt_fd) int fd = -1;
    uint64_t size;
    SXT_TRY(sxt_file_open(path, &fd, &size));
    SXT_AUTO(sxt_elf_file) struct sxt_elf_file *object = SXT_TRY_ALLOC(calloc(1, sizeof(*object)));
    elf_version(EV_CURRENT);
    object->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    if (!object->elf || !gelf_getehdr(object->elf, &header) || elf_cntl(object->elf, ELF_C_FDREAD))
        return sxt_fail(SXT_E_CORRUPT, "%s is not an ELF file", path);
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return sxt_fail(SXT_E_UNSUPPORTED, "%s is not a linked program or shared library", path);

    object->path = SXT_TRY_ALLOC(sxt_arena_string(&object->table.arena, path));
    object->build_id = SXT_TRY_ALLOC(read_build_id(object));
    object->debug_link = dwelf_elf_gnu_debuglink(object->elf, &object->debug_link_crc);
    object->movable = header.e_type == ET_DYN;
    object->first_address = first_address(object->elf);
    SXT_TRY(read_symbols(object, header.e_machine == EM_ARM));
    object->dwarf = dwarf_begin_elf(object->elf, DWARF_C_READ, NULL);
    *ret = SXT_TAKE(object);
    return NULL;
}

void sxt_elf_file_destroy(struct sxt_elf_file *object)
{
    if (!object)
        return;
    dwarf_end(object->dwarf);
    elf_end(object->elf);
    sxt_symbol_table_deinit(&object->table);
    free(object);
}

bool sxt_elf_file_owns(const struct sxt_elf_file *object, const struct sxt_elf_file *debug)
{
    if (*object->build_id)
        return strcmp(object->build_id, debug->build_id) == 0;
    size_t size;
    const char *bytes = elf_rawfile(debug->elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == object->debug_link_crc;
}

static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *ret)
{
    if (dwarf_addrdie(dwarf, address, ret))
        return true;
    // Clang writes no table of the units' ranges.
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, ret, NULL) == 0;)
        if (dwarf_haspc(ret, address) > 0)
            return true;
    return false;
}

const char *sxt_elf_file_line(const struct sxt_elf_file *object, uint64_t address, uint32_t *line)
{
    Dwarf_Die unit;
    if (!object->dwarf || !find_unit(object->dwarf, address, &unit))
        return NULL;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int number;
    if (!row || dwarf_lineno(row, &number) || number <= 0)
        return NULL;
    *line = (uint32_t)number;
    return dwarf_linesrc(row, NULL, NULL);
}
