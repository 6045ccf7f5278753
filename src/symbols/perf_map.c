// Reads perf-PID.map, in which a runtime lists the code that it has compiled. Numbers are hexadecimal.
//
//     START SIZE NAME
#include <ctype.h>
#include <string.h>

#include "symbols/table.h"

static bool take_number(char **at, uint64_t *ret)
{
    char *end = *at += strspn(*at, " \t");
    if (isxdigit((unsigned char)**at))
        *ret = strtoull(*at, &end, 16);
    bool found = end != *at && (*end == ' ' || *end == '\t');
    *at = end + strspn(end, " \t");
    return found;
}

// A symbol's `line` is its place in the file.
static int by_address(const void *left, const void *right)
{
    const struct sxt_symbol *a = left, *b = right;
    return a->address != b->address ? SXT_COMPARE(a->address, b->address) : SXT_COMPARE(a->line, b->line);
}

// Memory is used again for other code, and the file has no times. Of two that overlap, the later line stays.
static void drop_replaced(struct sxt_symbol_table *table)
{
    SXT_SORT(&table->symbols, by_address);
    struct sxt_symbol *symbols = table->symbols.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->symbols.count; i++) {
        struct sxt_symbol *last = kept ? &symbols[kept - 1] : NULL;
        if (!last || symbols[i].address - last->address >= last->size)
            symbols[kept++] = symbols[i];
        else if (symbols[i].line > last->line)
            *last = symbols[i];
    }
    table->symbols.count = kept;
}

struct sxt_error *sxt_symbol_table_read_perf_map(struct sxt_symbol_table *table, const char *path)
{
    char *rest;
    SXT_TRY(sxt_symbol_table_load_text(table, path, &rest));
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        struct sxt_symbol symbol = {.line = (uint32_t)table->symbols.count};
        if (!take_number(&line, &symbol.address) || !take_number(&line, &symbol.size) || !symbol.size ||
            !*line)
            continue;
        for (size_t length = strlen(line); length && isspace((unsigned char)line[length - 1]);)
            line[--length] = 0;
        symbol.name = line;
        SXT_TRY(SXT_PUSH(&table->symbols, symbol));
    }
    drop_replaced(table);
    return table->symbols.count ? NULL : sxt_fail(SXT_E_CORRUPT, "%s has no line of START SIZE NAME", path);
}
