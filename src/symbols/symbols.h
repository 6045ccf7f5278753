// symbols.h: turns addresses into function names, files and lines. It knows no trace: the caller says which
// binaries there were, and they are looked for when first needed. A file of another build is never used, and
// a binary that gives no names says why. Text lives as long as the whole. One thread at a time.
#pragma once

#include "base/error.h"
#include "symbols/binary.h"

// Where the user says names are. Any may be NULL. The first two are paths with commas between them.
struct sxt_symbol_sources {
    const char *elf_files, *listings, *sysroot;
};

// Stands for the program when nothing says what was loaded where. Only the user's files can name it.
enum { SXT_UNKNOWN_BINARY = 0 };

enum sxt_address_kind {
    SXT_ADDRESS_ENTRY,  // The start of a function.
    SXT_ADDRESS_RETURN, // Just after a call; the call is what gets described.
    SXT_ADDRESS_INSIDE, // Any instruction.
};

struct sxt_location {
    const char *function; // Demangled; NULL when it is not known.
    const char *file;     // Or NULL.
    uint32_t line;        // In a mapped file or a kernel, where the function starts.
};

struct sxt_symbols;

// Fails if one of the user's files cannot be used.
SXT_MUST_USE struct sxt_error *sxt_symbols_create(const struct sxt_symbol_sources *sources,
                                                  struct sxt_symbols **ret);
void sxt_symbols_destroy(struct sxt_symbols *symbols);
SXT_DEFINE_AUTO(sxt_symbols)

// The binary's number, counted from 1. Equal descriptions get the same.
SXT_MUST_USE struct sxt_error *sxt_symbols_add(struct sxt_symbols *symbols, const struct sxt_binary *binary,
                                               uint32_t *ret);
// Counts SXT_UNKNOWN_BINARY too.
size_t sxt_symbols_count(const struct sxt_symbols *symbols);

// Fails only for lack of memory.
SXT_MUST_USE struct sxt_error *sxt_symbols_find(struct sxt_symbols *symbols, uint32_t binary,
                                                uint64_t address, enum sxt_address_kind kind,
                                                struct sxt_location *ret);
const struct sxt_naming *sxt_symbols_naming(const struct sxt_symbols *symbols, uint32_t binary);
