// Reads what nm prints. Lines of no known form, such as headings and undefined symbols, are passed over.
//
//     [FILE:]ADDRESS [SIZE] TYPE NAME[<tab>SOURCE:LINE]      the default, and System.map
//     NAME TYPE ADDRESS [SIZE]                               --format=posix
//     NAME|ADDRESS|TYPE|...                                  --format=sysv
#include <ctype.h>
#include <iconv.h>

#include "base/file.h"
#include "symbols/table.h"

enum { MAX_LISTING_BYTES = 256 << 20 };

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
    if (strchr("aAUNn", type) || symbol.name[0] == '$') // No place in memory, or one of Arm's markers.
        return NULL;
    if (strchr("tTwWi", type))
        ++*functions;
    else
        symbol.name = NULL;
    symbol.global = type == 'T';
    return SXT_PUSH(&table->symbols, symbol);
}

// PowerShell's `>` writes UTF-16.
static struct sxt_error *from_utf16(const char *path, struct sxt_text *text)
{
    SXT_AUTO(sxt_text) struct sxt_text wide = *text;
    *text = (struct sxt_text){0};
    size_t left = wide.length, room = 2 * wide.length;
    char *in = wide.data, *out = SXT_TRY_ALLOC(sxt_text_reserve(text, room));
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return sxt_fail_errno(path, "read UTF-16");
    bool whole = iconv(converter, &in, &left, &out, &room) != (size_t)-1;
    struct sxt_error *err = whole ? NULL : sxt_fail_errno(path, "read UTF-16");
    iconv_close(converter);
    sxt_text_commit(text, out);
    return err;
}

struct sxt_error *sxt_symbol_table_read_listing(struct sxt_symbol_table *table, const char *path)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_read_file(path, MAX_LISTING_BYTES, &text));
    const char *start = sxt_text_string(&text);
    if (strncmp(start, "\177ELF", 4) == 0)
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s is an ELF file, not a listing", path),
                              "Give it with --elf.");
    if (strncmp(start, "\xff\xfe", 2) == 0 || strncmp(start, "\xfe\xff", 2) == 0)
        SXT_TRY(from_utf16(path, &text));
    char *rest = SXT_TRY_ALLOC(sxt_arena_copy(&table->arena, sxt_text_string(&text), text.length));
    if (strncmp(rest, "\xef\xbb\xbf", 3) == 0)
        rest += 3;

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
