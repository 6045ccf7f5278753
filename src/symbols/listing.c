// Reads what nm prints. Lines of no known form, such as headings and undefined symbols, are passed over.
//
//     [FILE:]ADDRESS [SIZE] TYPE NAME[<tab>SOURCE:LINE]      the default, System.map and kallsyms
//     NAME TYPE ADDRESS [SIZE]                               --format=posix
//     NAME|ADDRESS|TYPE|...                                  --format=sysv
#include <ctype.h>
#include <string.h>

#include "symbols/table.h"

static const char blanks[] = " \t";

// Each `take` moves past one word and the blanks after it, if the word is of its kind.
static bool take_hex(char **at, uint64_t *ret)
{
    char *end = *at;
    uint64_t value = isxdigit((unsigned char)**at) ? strtoull(*at, &end, 16) : 0;
    if (end == *at || (*end && !strchr(" \t|", *end)))
        return false;
    *ret = value;
    *at = end + strspn(end, blanks);
    return true;
}

static bool take_type(char **at, char *ret)
{
    if (!isalpha((unsigned char)**at) || !(*at)[1] || !strchr(" \t|", (*at)[1]))
        return false;
    *ret = **at;
    *at += 1 + strspn(*at + 1, blanks);
    return true;
}

static void trim_end(char *text)
{
    for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
        text[--length] = 0;
}

static bool parse_bsd(char *at, struct sxt_symbol *symbol, char *type)
{
    char *colon = memrchr(at, ':', strcspn(at, blanks));
    at = colon ? colon + 1 : at;
    if (!take_hex(&at, &symbol->address))
        return false;
    if (!take_type(&at, type) && !(take_hex(&at, &symbol->size) && take_type(&at, type)))
        return false;
    symbol->name = at;
    char *source = strchr(at, '\t'), *line = source ? strrchr(source, ':') : NULL;
    if (source)
        *source = 0;
    if (line) {
        *line = 0;
        symbol->line = (uint32_t)strtoul(line + 1, NULL, 10);
        symbol->file = symbol->line ? source + 1 : NULL;
    }
    return *at;
}

// In the other two formats the name comes first, and may hold the separator.
static bool parse_name_first(char *line, struct sxt_symbol *symbol, char *type)
{
    for (char *end = line; (end = strpbrk(end, " |")); end++) {
        char *at = end + 1;
        bool found;
        if (*end == ' ') {
            found = take_type(&at, type) && take_hex(&at, &symbol->address);
        } else {
            found = take_hex(&at, &symbol->address) && *at++ == '|';
            at += found ? strspn(at, blanks) : 0;
            found = found && take_type(&at, type);
        }
        if (found) {
            *end = 0;
            trim_end(line);
            symbol->name = line;
            return *line;
        }
    }
    return false;
}

static struct sxt_error *add_line(struct sxt_symbol_table *table, char *line, size_t *functions)
{
    struct sxt_symbol symbol = {0};
    char type = 0;
    line += strspn(line, blanks);
    trim_end(line);
    if (!parse_bsd(line, &symbol, &type) && !parse_name_first(line, &symbol, &type))
        return NULL;
    // kallsyms has a tab before a module's name, which an editor may have turned into spaces.
    char *module = strstr(symbol.name, " [");
    if (module && !memchr(symbol.name, '(', (size_t)(module - symbol.name))) {
        *module = 0;
        trim_end((char *)symbol.name);
    }
    sxt_symbol_table_note_mark(table, symbol.name, symbol.address);
    if (strchr("aAUNn", type) || symbol.name[0] == '$') // No place in memory, or one of Arm's markers.
        return NULL;
    if (strchr("tTwWi", type))
        ++*functions;
    else
        symbol.name = NULL;
    symbol.global = type == 'T';
    return SXT_PUSH(&table->symbols, symbol);
}

struct sxt_error *sxt_symbol_table_read_listing(struct sxt_symbol_table *table, const char *path)
{
    char *rest;
    SXT_TRY(sxt_symbol_table_load_text(table, path, &rest));
    if (strncmp(rest, "\177ELF", 4) == 0)
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s is an ELF file, not a listing", path),
                              "Give it with --elf.");
    size_t functions = 0;
    for (char *line; (line = strsep(&rest, "\r\n"));)
        SXT_TRY(add_line(table, line, &functions));
    if (!functions)
        return sxt_error_hint(sxt_fail(SXT_E_CORRUPT, "%s lists no function", path),
                              "Lines should read like `0000000000401136 T main`. Make the listing from a "
                              "binary that is not stripped: nm PROGRAM > PROGRAM.nm");
    sxt_symbol_table_seal(table);
    return NULL;
}
