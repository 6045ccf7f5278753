#include "sql/analysis_table.h"

#include "analysis/options.h"

static struct sxt_error *describe(struct sxt_sql_table *base, struct sxt_sql_schema *schema)
{
    const struct sxt_analysis_table *table = (struct sxt_analysis_table *)base;
    for (const struct sxt_column *column = table->table->columns; column->name; column++)
        SXT_TRY(sxt_sql_schema_add(schema, column->type == SXT_COLUMN_KEYS ? "keys" : column->name,
                                   sxt_sql_type_name(column->type)));
    // The underscore keeps options apart from columns, and from keywords such as `from`.
    for (int i = 0; i < table->option_count; i++) {
        char *name = SXT_TRY_ALLOC(sxt_arena_printf(&schema->names.arena, "_%s", table->options[i]->name));
        for (char *dash = name; (dash = strchr(dash, '-'));)
            *dash = '_';
        SXT_TRY(sxt_sql_schema_add(schema, name, "HIDDEN"));
    }
    return NULL;
}

// --at changes the columns of an analysis that has `tables_at`, so it is only an option of those, and their
// first.
static struct sxt_error *gather_options(struct sxt_sql *sql, struct sxt_analysis_table *table, bool at)
{
    static const char *const common[] = {"begin", "end", "filter"};
    const struct sxt_analysis *analysis = table->analysis;
    size_t count = 0;
    while (analysis->options && analysis->options[count].name)
        count++;
    table->options = SXT_TRY_NEW_ARRAY(&sql->arena, const struct sxt_option *, count + SXT_COUNT(common));
    if (at)
        SXT_TRY(sxt_option_find(analysis, "at", &table->options[table->option_count++]));
    for (size_t i = 0; i < count; i++) {
        if (!analysis->tables_at || strcmp(analysis->options[i].name, "at") != 0)
            table->options[table->option_count++] = &analysis->options[i];
    }
    for (size_t i = 0; i < SXT_COUNT(common); i++)
        SXT_TRY(sxt_option_find(analysis, common[i], &table->options[table->option_count++]));
    return NULL;
}

static int column_named(const struct sxt_table *table, const char *name)
{
    for (int i = 0; table->columns[i].name; i++) {
        if (strcmp(table->columns[i].name, name) == 0)
            return i;
    }
    return -1;
}

static struct sxt_error *add(struct sxt_sql *sql, const char *name, const struct sxt_analysis *analysis,
                             const struct sxt_table *shown, bool at)
{
    struct sxt_analysis_table *table =
        SXT_TRY_ALLOC(name ? SXT_NEW(&sql->arena, struct sxt_analysis_table) : NULL);
    *table = (struct sxt_analysis_table){
        .base = {sql, name, describe}, .analysis = analysis, .table = shown, .pushed = {-1, -1, -1}};
    while (shown->columns[table->column_count].name)
        table->column_count++;
    if (strcmp(name, "states") == 0)
        table->pushed = (struct sxt_pushed_columns){column_named(shown, "attribute"),
                                                    column_named(shown, "start"), column_named(shown, "end")};
    else if (strcmp(name, "edges") == 0)
        table->pushed.end = column_named(shown, "end");
    SXT_TRY(gather_options(sql, table, at));
    return sxt_sql_add_table(sql, &table->base, &sxt_analysis_module);
}

static struct sxt_error *add_all(struct sxt_sql *sql, const struct sxt_analysis *analysis, bool at)
{
    const struct sxt_table *const *tables = at ? analysis->tables_at : analysis->tables;
    const char *stem = sxt_arena_printf(&sql->arena, "%s%s", analysis->name, at ? "_at" : "");
    if (tables)
        SXT_TRY(add(sql, stem, analysis, tables[0], at));
    for (size_t i = 0; tables && tables[1] && tables[i]; i++)
        SXT_TRY(
            add(sql, sxt_arena_printf(&sql->arena, "%s_%s", stem, tables[i]->name), analysis, tables[i], at));
    return NULL;
}

struct sxt_error *sxt_sql_add_analyses(struct sxt_sql *sql)
{
    const struct sxt_analysis *state;
    SXT_TRY(sxt_analysis_find("state", &state));
    SXT_TRY(add(sql, "states", state, state->tables[0], false));
    for (size_t i = 0; sxt_analyses[i]; i++) {
        if (sxt_analysis_only_reads(sxt_analyses[i])) {
            SXT_TRY(add_all(sql, sxt_analyses[i], false));
            SXT_TRY(add_all(sql, sxt_analyses[i], true));
        }
    }
    return NULL;
}
