#include "sql/shortcut.h"

#include <ctype.h>

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (unsigned char)byte >= 0x80;
}

// Each of these skips what it takes, and the spaces before it.
static bool take(const char **text, const char *token)
{
    const char *at = *text + strspn(*text, " \t\r\n");
    size_t length = strlen(token);
    if (sqlite3_strnicmp(at, token, (int)length) != 0 || (is_name_byte(*token) && is_name_byte(at[length])))
        return false;
    *text = at + length;
    return true;
}

// One that is in double quotes, or else is no keyword and no number.
static bool take_name(const char **text, struct sxt_str *ret)
{
    bool quoted = take(text, "\"");
    *ret = (struct sxt_str){*text + (quoted ? 0 : strspn(*text, " \t\r\n")), 0};
    while (quoted ? !strchr("\"", ret->data[ret->length]) : is_name_byte(ret->data[ret->length]))
        ret->length++;
    *text = ret->data + ret->length;
    if (quoted)
        return take(text, "\"");
    return ret->length && !strchr("0123456789$", *ret->data) &&
           !sqlite3_keyword_check(ret->data, (int)ret->length);
}

static bool is_same_name(struct sxt_str typed, const char *name)
{
    return typed.length == strlen(name) && sqlite3_strnicmp(typed.data, name, (int)typed.length) == 0;
}

struct plain_select {
    struct sxt_str *columns; // The table's name for each of the result's.
    struct sxt_str table;
};

// SQLite has compiled the statement, so this need only tell whether it has the plain form.
static bool read_select(sqlite3_stmt *statement, struct plain_select *select)
{
    const char *text = sqlite3_sql(statement);
    bool starred = false;
    size_t column = 0;
    if (!take(&text, "select"))
        return false;
    do {
        struct sxt_str name, alias;
        if (take(&text, "*")) {
            starred = true;
            continue;
        }
        if (!take_name(&text, &name))
            return false;
        // After a star, the place of a column in the result is not known here.
        if (take(&text, "as")) {
            if (starred || !take_name(&text, &alias))
                return false;
            select->columns[column] = name;
        }
        column++;
    } while (take(&text, ","));
    return take(&text, "from") && take_name(&text, &select->table) && sxt_sql_is_blank(text);
}

// Leaves no columns if one is not the table's, as `rowid` is not.
static struct sxt_error *find_columns(const struct sxt_str *names, size_t count,
                                      struct sxt_sql_shortcut *shortcut)
{
    SXT_AUTO(sxt_sql_schema) struct sxt_sql_schema schema = {0};
    SXT_TRY(shortcut->source->describe(shortcut->source, &schema));
    const struct sxt_interner *known = &schema.names.folded;
    for (size_t i = 0; i < count; i++) {
        size_t column = 0;
        while (column < known->strings.count && !is_same_name(names[i], known->strings.items[column].data))
            column++;
        if (column == known->strings.count) {
            shortcut->columns.count = 0;
            return NULL;
        }
        SXT_TRY(SXT_PUSH(&shortcut->columns, (int)column));
    }
    return NULL;
}

struct sxt_error *sxt_sql_find_shortcut(const struct sxt_sql *sql, sqlite3_stmt *statement,
                                        struct sxt_sql_shortcut *shortcut)
{
    size_t count = (size_t)sqlite3_column_count(statement);
    SXT_AUTO_FREE struct sxt_str *names = SXT_TRY_ALLOC(calloc(count, sizeof(*names)));
    for (size_t i = 0; i < count; i++)
        names[i] = sxt_str(sqlite3_column_name(statement, (int)i));
    struct plain_select select = {.columns = names};
    // A view that the user has made may hide the table of the same name.
    if (sql->has_written || !read_select(statement, &select))
        return NULL;
    for (size_t i = 0; i < sql->tables.count; i++) {
        if (is_same_name(select.table, sql->tables.items[i]->name))
            shortcut->source = sql->tables.items[i];
    }
    return shortcut->source ? find_columns(names, count, shortcut) : NULL;
}
