// table.h: the functions of one binary, by the addresses that the linker gave them.
// A zeroed struct is empty. Fill it, seal it, and then any number of threads may look up.
#pragma once

#include "base/arena.h"
#include "base/array.h"

struct sxt_symbol {
    uint64_t address;
    uint64_t size;    // 0 when it is not known: the symbol then reaches to the next one.
    const char *name; // NULL for data, which only marks where a function must have ended.
    const char *file; // Or NULL.
    uint32_t line;
    bool global; // Preferred among those at one address.
};

// The symbols at the ends of a kernel.
enum sxt_kernel_mark { SXT_MARK_TEXT, SXT_MARK_STEXT, SXT_MARK_ETEXT, SXT_MARK_EDATA, SXT_MARK_COUNT };

struct sxt_symbol_table {
    uint64_t marks[SXT_MARK_COUNT]; // 0 for those that it lacks.
    SXT_ARRAY(struct sxt_symbol) symbols;
    struct sxt_arena arena;
};

// Takes any symbol, and keeps its address if it is one of the marks.
void sxt_symbol_table_note_mark(struct sxt_symbol_table *table, const char *name, uint64_t address);
void sxt_symbol_table_seal(struct sxt_symbol_table *table);
// The function that holds the address, or NULL.
const struct sxt_symbol *sxt_symbol_table_find(const struct sxt_symbol_table *table, uint64_t address);
void sxt_symbol_table_deinit(struct sxt_symbol_table *table);

// Fills and seals the table from what `nm` printed, in any of its three formats.
SXT_MUST_USE struct sxt_error *sxt_symbol_table_read_listing(struct sxt_symbol_table *table,
                                                             const char *path);
// The same from a perf-PID.map.
SXT_MUST_USE struct sxt_error *sxt_symbol_table_read_perf_map(struct sxt_symbol_table *table,
                                                              const char *path);

// For those two: the file's text, terminated, in the table's arena.
SXT_MUST_USE struct sxt_error *sxt_symbol_table_load_text(struct sxt_symbol_table *table, const char *path,
                                                          char **ret);
