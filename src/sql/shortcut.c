#include "sql/shortcut.h"

enum { OPCODE = 1, P1, P2, P3 }; // Columns of EXPLAIN.

static bool only_steers(const char *opcode)
{
    static const char *const opcodes[] = {"Init", "Integer",     "VFilter", "VNext",
                                          "Halt", "Transaction", "Goto"};
    for (size_t i = 0; i < SXT_COUNT(opcodes); i++) {
        if (strcmp(opcode, opcodes[i]) == 0)
            return true;
    }
    return false;
}

// Opcodes may change between versions of SQLite. Any that is not known here means that there is no shortcut.
static struct sxt_error *read_program(sqlite3_stmt *program, struct sxt_sql_shortcut *shortcut, bool *ret)
{
    int tables = 0, results = 0, first = 0, status;
    while ((status = sqlite3_step(program)) == SQLITE_ROW) {
        const char *opcode = (const char *)sqlite3_column_text(program, OPCODE);
        int count = (int)shortcut->columns.count;
        if (!opcode)
            return sxt_no_memory();
        if (strcmp(opcode, "VOpen") == 0) {
            tables++;
        } else if (strcmp(opcode, "VColumn") == 0) {
            first = count ? first : sqlite3_column_int(program, P3);
            if (results || sqlite3_column_int(program, P3) != first + count)
                return NULL;
            SXT_TRY(SXT_PUSH(&shortcut->columns, sqlite3_column_int(program, P2)));
        } else if (strcmp(opcode, "ResultRow") == 0) {
            if (results++ || sqlite3_column_int(program, P1) != first ||
                sqlite3_column_int(program, P2) != count)
                return NULL;
        } else if (!only_steers(opcode)) {
            return NULL;
        }
    }
    *ret = status == SQLITE_DONE && tables == 1 && results == 1;
    return NULL;
}

struct sxt_error *sxt_sql_find_shortcut(sqlite3_stmt *statement, struct sxt_sql_shortcut *shortcut)
{
    // Some pragmas act when they are compiled, so nothing else is compiled twice.
    const char *text = sqlite3_sql(statement);
    if (sqlite3_strnicmp(text + strspn(text, " \t\r\n"), "select", 6) != 0)
        return NULL;
    char *explain = sqlite3_mprintf("explain %s", text);
    if (!explain)
        return sxt_no_memory();
    sqlite3_stmt *program = NULL;
    bool found = false;
    struct sxt_error *err = NULL;
    if (sqlite3_prepare_v2(sqlite3_db_handle(statement), explain, -1, &program, NULL) == SQLITE_OK)
        err = read_program(program, shortcut, &found);
    sqlite3_finalize(program);
    sqlite3_free(explain);
    if (!found)
        shortcut->columns.count = 0;
    return err;
}
