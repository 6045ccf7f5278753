#include "symbols/table.h"

#include <string.h>

// By address, and the best name for an address first.
static int compare_symbols(const void *left, const void *right)
{
    const struct sxt_symbol *a = left, *b = right;
    if (a->address != b->address)
        return SXT_COMPARE(a->address, b->address);
    if (!a->name || !b->name)
        return !a->name - !b->name;
    if (!a->size != !b->size)
        return !a->size - !b->size;
    if (a->global != b->global)
        return b->global - a->global;
    size_t a_marks = strspn(a->name, "_"), b_marks = strspn(b->name, "_");
    return a_marks != b_marks ? SXT_COMPARE(a_marks, b_marks) : strcmp(a->name, b->name);
}

void sxt_symbol_table_note_mark(struct sxt_symbol_table *table, const char *name, uint64_t address)
{
    static const char *const names[SXT_MARK_COUNT] = {"_text", "_stext", "_etext", "_edata"};
    for (int i = 0; name[0] == '_' && name[1] != '_' && i < SXT_MARK_COUNT; i++) {
        if (strcmp(name, names[i]) == 0)
            table->marks[i] = address;
    }
}

void sxt_symbol_table_seal(struct sxt_symbol_table *table)
{
    SXT_SORT(&table->symbols, compare_symbols);
    struct sxt_symbol *symbols = table->symbols.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->symbols.count; i++)
        if (!kept || symbols[kept - 1].address != symbols[i].address)
            symbols[kept++] = symbols[i];
    table->symbols.count = kept;
    for (size_t i = 0; i < kept; i++)
        if (!symbols[i].size)
            symbols[i].size = i + 1 < kept ? symbols[i + 1].address - symbols[i].address : 2;
}

const struct sxt_symbol *sxt_symbol_table_find(const struct sxt_symbol_table *table, uint64_t address)
{
    const struct sxt_symbol *first = table->symbols.items;
    size_t below = SXT_PARTITION_POINT(i, table->symbols.count, first[i].address <= address);
    if (!below)
        return NULL;
    const struct sxt_symbol *symbol = &first[below - 1];
    return symbol->name && address - symbol->address < symbol->size ? symbol : NULL;
}

void sxt_symbol_table_deinit(struct sxt_symbol_table *table)
{
    free(table->symbols.items);
    sxt_arena_deinit(&table->arena);
    *table = (struct sxt_symbol_table){0};
}
