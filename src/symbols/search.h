// search.h: finds the files that can name each binary's addresses. This is the private state of symbols.h.
#pragma once

#include "base/intern.h"
#include "symbols/binary.h"
#include "symbols/kallsyms.h"
#include "symbols/object.h"

// An ELF file and its separate debug file. Either may be NULL.
struct sxt_elf_files {
    const struct sxt_elf_file *main, *debug;
};

struct sxt_symbol_listing {
    const char *path;
    struct sxt_symbol_table table;
};

struct sxt_known_binary {
    struct sxt_binary described;
    struct sxt_naming naming;
    bool sought;
    struct sxt_elf_files files;
    const struct sxt_symbol_listing *listing; // A kernel's, or that of compiled code; or NULL.
    uint64_t slide;                           // From a kernel's recorded addresses to those of its names.
    const char *why_no_file;                  // Or NULL.
};

struct sxt_symbols {
    const char *sysroot; // Empty for none.
    SXT_ARRAY(struct sxt_elf_files) given;
    SXT_ARRAY(struct sxt_symbol_listing) listings; // The user's.
    SXT_ARRAY(struct sxt_symbol_listing *) found;  // All others.
    SXT_ARRAY(struct sxt_elf_file *) objects;      // Owns all that are open.
    SXT_ARRAY(struct sxt_known_binary) binaries;
    struct sxt_interner keys; // Numbered as the binaries are.
    char *(*demangle)(const char *name, char *buffer, size_t *length,
                      int *status); // NULL until it is loaded.
    struct sxt_arena arena;
};

// These two take the user's files.
SXT_MUST_USE struct sxt_error *sxt_symbols_add_elf_file(struct sxt_symbols *symbols, const char *path);
SXT_MUST_USE struct sxt_error *sxt_symbols_add_listing(struct sxt_symbols *symbols, const char *path);

// Fails only for lack of memory.
SXT_MUST_USE struct sxt_error *sxt_symbols_seek(struct sxt_symbols *symbols, struct sxt_known_binary *binary);
