// object.h: one ELF file, read with libelf and libdw. Only the file that is named gets opened: libdwfl, which
// may ask a debuginfod server for more, is not used. One thread at a time.
#pragma once

#include "symbols/table.h"

struct sxt_elf_file {
    const char *path;
    const char *build_id;   // In hexadecimal; empty when it has none.
    const char *debug_link; // The name of its separate debug file, or NULL.
    uint32_t debug_link_crc;
    bool movable;           // It is position-independent.
    bool has_code;          // It is not just a debug file.
    uint64_t first_address; // Of its first loaded segment.
    struct sxt_symbol_table table;
    struct Elf *elf;
    struct Dwarf *dwarf; // NULL when it has no debug information.
};

SXT_MUST_USE struct sxt_error *sxt_elf_file_open(const char *path, struct sxt_elf_file **ret);
void sxt_elf_file_destroy(struct sxt_elf_file *object);
SXT_DEFINE_AUTO(sxt_elf_file)

// Whether `debug` was split off `object`: by build id, or else by the debug link's checksum.
bool sxt_elf_file_owns(const struct sxt_elf_file *object, const struct sxt_elf_file *debug);

// The address of the code at `offset` in the binary. False if that is no code, or cannot be told.
bool sxt_elf_file_address(const struct sxt_elf_file *object, uint64_t offset, uint64_t *ret);

// The source file, borrowed from the object; or NULL when that is not known.
const char *sxt_elf_file_line(const struct sxt_elf_file *object, uint64_t address, uint32_t *line);
