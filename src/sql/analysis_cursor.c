// Reads an analysis's table: turns a statement's conditions into the analysis's options, and runs it.
#include <math.h>

#include "sql/analysis_table.h"
#include "sql/row_thread.h"

enum { READ_ONLY_COUNT = 100000 }; // An analysis may hold as many of something as an option says.

// The options of one run.
struct run_options {
    SXT_ARRAY(struct sxt_setting) settings;
    struct sxt_arena arena;
    bool has_span, has_attribute; // From conditions on the table's own columns.
};

struct analysis_cursor {
    sqlite3_vtab_cursor base;
    const struct sxt_analysis_table *table;
    struct run_options options;
    struct sxt_monitor unheard; // Notes on options that the user never gave would only confuse.
    struct sxt_row_thread *producer;
    struct sxt_row_batch batch;
    bool is_whole;        // The batch is the whole answer, so a join need not run the analysis again.
    size_t at;            // The row's first cell.
    struct sxt_map alike; // For each content whose id was asked for, how many rows had it, less one.
    sqlite3_int64 rowid;
    bool has_rowid;
    sqlite3_value *given[]; // By option.
};

static void run_options_cleanup(struct run_options *options)
{
    free(options->settings.items);
    sxt_arena_deinit(&options->arena);
}

static bool can_follow(const struct sxt_analysis_table *table, sqlite3_index_info *info, int index)
{
    int column = info->aConstraint[index].iColumn, op = info->aConstraint[index].op;
    if (column < 0 || !info->aConstraint[index].usable)
        return false;
    if (column == table->pushed.attribute)
        return op == SQLITE_INDEX_CONSTRAINT_GLOB || sxt_sql_is_bytewise(table->base.sql, info, index);
    return (column == table->pushed.start || column == table->pushed.end) && sxt_sql_is_range(info, index);
}

static void note_compared_options(struct sxt_analysis_table *table, const sqlite3_index_info *info)
{
    if (table->statement != table->base.sql->statements)
        table->compared = 0;
    table->statement = table->base.sql->statements;
    for (int i = 0; i < info->nConstraint; i++) {
        int option = info->aConstraint[i].iColumn - table->column_count, op = info->aConstraint[i].op;
        if (option >= 0 && op != SQLITE_INDEX_CONSTRAINT_ISNULL && op != SQLITE_INDEX_CONSTRAINT_ISNOTNULL)
            table->compared |= UINT64_C(1) << option;
    }
}

static int plan(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
    struct sxt_analysis_table *table = sxt_sql_table_of(vtab);
    note_compared_options(table, info);
    double rows = table->pushed.end < 0 ? 1e3 : 1e7;
    uint64_t lacking = info->colUsed >> table->column_count;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        bool is_option =
            constraint->iColumn >= table->column_count &&
            (constraint->op == SQLITE_INDEX_CONSTRAINT_EQ || constraint->op == SQLITE_INDEX_CONSTRAINT_IS);
        if (is_option && !constraint->usable)
            return SQLITE_CONSTRAINT;
        if (!is_option && !can_follow(table, info, i))
            continue;
        if (!sxt_sql_plan_add(info, i, constraint->op))
            return SQLITE_NOMEM;
        info->aConstraintUsage[i].omit = is_option;
        if (is_option)
            lacking &= ~(UINT64_C(1) << (constraint->iColumn - table->column_count));
        else
            rows /= 20;
    }
    info->estimatedRows = (sqlite3_int64)rows + 1;
    // SQLite leaves some options out when it plans one side of an OR. Such a plan must lose.
    info->estimatedCost = (rows + 1e5) * pow(1e4, __builtin_popcountll(lacking));
    return SQLITE_OK;
}

static struct sxt_error *set(struct run_options *options, const char *name, const char *text)
{
    const char *copy = text ? sxt_arena_string(&options->arena, text) : NULL;
    return copy ? SXT_PUSH(&options->settings, (struct sxt_setting){name, .value = copy}) : sxt_no_memory();
}

static bool has(const struct run_options *options, const char *name)
{
    return SXT_ANY(i, options->settings.count, strcmp(options->settings.items[i].name, name) == 0);
}

static struct sxt_error *check_allowed(const struct sxt_option *option, sqlite3_value *value)
{
    if (sxt_option_names_a_file(option))
        return sxt_fail(SXT_E_USAGE, "--%s can only be given on the command line", option->name);
    if (sxt_option_is_a_count(option) && sqlite3_value_int64(value) > READ_ONLY_COUNT)
        return sxt_fail(SXT_E_USAGE, "--%s can be at most %d here", option->name, READ_ONLY_COUNT);
    return NULL;
}

// Text is read as on the command line. A whole number is also a flag, or a time in nanoseconds.
static struct sxt_error *set_option(const struct sxt_sql *sql, const struct sxt_option *option,
                                    sqlite3_value *value, struct run_options *options)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return NULL;
    if (sql->mode == SXT_SQL_READ_ONLY)
        SXT_TRY(check_allowed(option, value));
    if (type == SQLITE_INTEGER && (option->type == SXT_OPTION_TIME || option->type == SXT_OPTION_FLAG))
        return SXT_PUSH(&options->settings,
                        (struct sxt_setting){option->name, NULL, SXT_AS_NUMBER, sqlite3_value_int64(value)});
    return set(options, option->name, (const char *)sqlite3_value_text(value));
}

// Of a pattern only the start is used, where SQLite's wildcards and ours cannot differ.
static struct sxt_error *follow_attribute(struct run_options *options, int op, sqlite3_value *value)
{
    const char *text =
        sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    if (!text || has(options, "attr"))
        return NULL;
    options->has_attribute = true;
    if (op == SQLITE_INDEX_CONSTRAINT_GLOB)
        text = sxt_arena_printf(&options->arena, "%.*s*", (int)strcspn(text, "*?["), text);
    return set(options, "attr", text);
}

static sxt_ns clamp(sxt_ns time, sxt_ns least, sxt_ns most)
{
    time = SXT_MIN(time, most);
    return SXT_MAX(time, least);
}

// The part of `whole` that every row touches, if its start is in `starts` and its end in `ends`.
static struct sxt_span span_to_read(struct sxt_span whole, struct sxt_span starts, struct sxt_span ends)
{
    // The extremes stand for no bound, and cannot be written as times.
    const sxt_ns least = SXT_NS_MIN + 2, most = SXT_NS_MAX - 2;
    sxt_ns first = SXT_MAX(starts.begin, ends.begin), last = SXT_MIN(starts.end, ends.end);
    last = clamp(last > most ? SXT_NS_MAX : SXT_MAX(last, least), whole.begin, whole.end);
    return (struct sxt_span){clamp(first < least ? SXT_NS_MIN : SXT_MIN(first, most) - 1, whole.begin, last),
                             last};
}

// What the whole command was given holds here too, unless the statement says otherwise.
static struct sxt_error *inherit_time(const struct sxt_set *traces, struct run_options *options,
                                      const char *name, sxt_ns time)
{
    struct sxt_setting setting = {name, NULL, SXT_AS_NUMBER, time};
    if (traces->stretches.count) { // A recorded time may then stand for several.
        struct sxt_span trace;
        SXT_TRY(sxt_set_span(traces, &trace));
        setting = (struct sxt_setting){name, NULL, SXT_AS_TIME_FROM_START,
                                       SXT_MAX(sxt_ns_sub(time, trace.begin), (sxt_ns)0)};
    }
    return SXT_PUSH(&options->settings, setting);
}

static struct sxt_error *inherit(const struct sxt_analysis_table *table, struct sxt_span span,
                                 struct run_options *options)
{
    const struct sxt_query *query = table->base.sql->query;
    if (span.begin != SXT_NS_MIN && !has(options, "begin"))
        SXT_TRY(inherit_time(table->base.sql->query->set, options, "begin", span.begin));
    if (span.end != SXT_NS_MAX && !has(options, "end"))
        SXT_TRY(inherit_time(table->base.sql->query->set, options, "end", span.end));
    if (query->filter_text && table->pushed.end < 0)
        SXT_TRY(set(options, "filter", query->filter_text));
    const struct sxt_clock_options *clocks = query->clock_options;
    if (clocks && table->analysis->clocks == SXT_CLOCKS_SHOWN) {
        const char *const given[][2] = {{"sync-from", clocks->messages.from},
                                        {"sync-to", clocks->messages.to},
                                        {"sync-key", clocks->messages.key},
                                        {"sync-to-key", clocks->messages.to_key},
                                        {"reference", clocks->reference}};
        for (size_t i = 0; i < SXT_COUNT(given); i++)
            SXT_TRY(given[i][1] ? set(options, given[i][0], given[i][1]) : NULL);
    }
    return set(options, "table", table->table->name);
}

static struct sxt_error *take_options(struct analysis_cursor *cursor, const char *conditions, int count,
                                      sqlite3_value **values, struct run_options *options)
{
    const struct sxt_analysis_table *table = cursor->table;
    for (int i = 0; i < table->option_count; i++)
        sqlite3_value_free(SXT_TAKE(cursor->given[i]));
    for (int i = 0; i < count; i++) {
        int option = sxt_sql_plan_next(&conditions).column - table->column_count;
        if (option < 0)
            continue;
        sqlite3_value_free(SXT_TAKE(cursor->given[option]));
        cursor->given[option] = SXT_TRY_ALLOC(sqlite3_value_dup(values[i]));
        SXT_TRY(set_option(table->base.sql, table->options[option], values[i], options));
    }
    if (table->analysis->tables_at && strcmp(table->options[0]->name, "at") == 0 && !has(options, "at"))
        return sxt_fail(SXT_E_USAGE, "%s needs a time, as in %s('+1s')", table->base.name, table->base.name);
    return NULL;
}

static struct sxt_error *take_conditions(const struct sxt_analysis_table *table, const char *conditions,
                                         int count, sqlite3_value **values, struct run_options *options)
{
    struct sxt_span span = table->base.sql->query->span, starts = SXT_ALL_TIME, ends = SXT_ALL_TIME;
    // An option can change what a span means: that of a path decides the path.
    bool plain = !options->settings.count && !table->base.sql->query->set->stretches.count;
    for (int i = 0; i < count; i++) {
        struct sxt_sql_condition condition = sxt_sql_plan_next(&conditions);
        if (condition.column == table->pushed.attribute) {
            SXT_TRY(follow_attribute(options, condition.op, values[i]));
        } else if (condition.column < table->column_count && plain) {
            sxt_sql_narrow(condition.column == table->pushed.start ? &starts : &ends, condition.op,
                           values[i]);
            options->has_span = true;
        }
    }
    return inherit(table, options->has_span ? span_to_read(span, starts, ends) : span, options);
}

static bool is_same(const struct run_options *a, const struct run_options *b)
{
    bool same = a->settings.count == b->settings.count;
    for (size_t i = 0; same && i < a->settings.count; i++) {
        struct sxt_setting x = a->settings.items[i], y = b->settings.items[i];
        same = strcmp(x.name, y.name) == 0 && x.form == y.form &&
               (x.form ? x.number == y.number : strcmp(x.value, y.value) == 0);
    }
    return same;
}

static struct sxt_error *run(struct analysis_cursor *cursor)
{
    const struct sxt_analysis *analysis = cursor->table->analysis;
    const struct sxt_query *query = cursor->table->base.sql->query;
    const struct run_options *options = &cursor->options;
    struct sxt_invocation *invocation;
    sxt_row_thread_destroy(SXT_TAKE(cursor->producer));
    cursor->batch = (struct sxt_row_batch){.is_last = true};
    cursor->is_whole = false;
    SXT_TRY(sxt_invocation_create(analysis, options->settings.items, options->settings.count, &invocation));
    SXT_TRY(sxt_row_thread_create(
        invocation, query->set,
        options->has_span || options->has_attribute ? &cursor->unheard : query->monitor, &cursor->producer));
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_row_thread_read(cursor->producer, &cursor->batch);
    cursor->is_whole = !err && cursor->batch.is_last;
    if (!err || err->code != SXT_E_NOT_FOUND || !options->has_attribute)
        return SXT_TAKE(err);
    // In a trace that has states, a condition that no attribute meets just gives no rows.
    SXT_AUTO(sxt_lack) struct sxt_lack lack = {0};
    SXT_TRY(has(options, "model") ? NULL : analysis->missing(query->set, &lack));
    return sxt_lacks(&lack) ? SXT_TAKE(err) : NULL;
}

static struct sxt_error *restart(struct analysis_cursor *cursor, const char *conditions, int count,
                                 sqlite3_value **values)
{
    SXT_AUTO(run_options) struct run_options options = {0};
    SXT_TRY(take_options(cursor, conditions, count, values, &options));
    SXT_TRY(take_conditions(cursor->table, conditions, count, values, &options));
    cursor->at = 0;
    cursor->has_rowid = false;
    sxt_map_deinit(&cursor->alike);
    if (cursor->is_whole && is_same(&options, &cursor->options))
        return NULL;
    struct run_options former = cursor->options;
    cursor->options = options;
    options = former;
    return run(cursor);
}

static int start(sqlite3_vtab_cursor *base, int way, const char *conditions, int count,
                 sqlite3_value **values)
{
    (void)way;
    struct analysis_cursor *cursor = (struct analysis_cursor *)base;
    return sxt_sql_status(cursor->table->base.sql, restart(cursor, conditions, count, values));
}

static int has_ended(sqlite3_vtab_cursor *base)
{
    const struct analysis_cursor *cursor = (struct analysis_cursor *)base;
    return cursor->at >= cursor->batch.count;
}

static int next(sqlite3_vtab_cursor *base)
{
    struct analysis_cursor *cursor = (struct analysis_cursor *)base;
    cursor->has_rowid = false;
    cursor->at += (size_t)cursor->table->column_count;
    if (!has_ended(base) || cursor->batch.is_last)
        return SQLITE_OK;
    cursor->at = 0;
    return sxt_sql_status(cursor->table->base.sql, sxt_row_thread_read(cursor->producer, &cursor->batch));
}

static struct sxt_error *refuse_condition(const struct sxt_analysis_table *table, int option)
{
    return sxt_error_hint(sxt_fail(SXT_E_USAGE,
                                   "--%s is an option of %s, and this condition gives it no value",
                                   table->options[option]->name, table->base.name),
                          "give it with = or in, and join that to the other conditions with and");
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    const struct analysis_cursor *cursor = (struct analysis_cursor *)base;
    int option = column - cursor->table->column_count;
    if (option < 0)
        sxt_sql_give(context, &cursor->batch.cells[cursor->at + (size_t)column]);
    else if (cursor->given[option])
        sqlite3_result_value(context, cursor->given[option]);
    else if (cursor->table->compared >> option & 1)
        return sxt_sql_status(cursor->table->base.sql, refuse_condition(cursor->table, option));
    return SQLITE_OK;
}

// From the row's content, as its place in the answer depends on the conditions. Rows that are alike meet the
// same conditions, so counting them tells them apart.
static struct sxt_error *identify_row(struct analysis_cursor *cursor)
{
    sqlite3_int64 content = 0;
    for (int i = 0; i < cursor->table->column_count; i++) {
        const struct sxt_value *cell = &cursor->batch.cells[cursor->at + (size_t)i];
        int64_t parts[] = {content, cell->kind, cell->kind == SXT_NULL ? 0 : cell->i};
        if (cell->kind == SXT_STRING)
            parts[2] = sxt_sql_rowid(cell->s.data, cell->s.length);
        content = sxt_sql_rowid(parts, sizeof(parts));
    }
    for (int i = 0; i < cursor->table->option_count; i++) {
        const char *given = cursor->given[i] ? (const char *)sqlite3_value_text(cursor->given[i]) : NULL;
        int64_t parts[] = {content, given ? sxt_sql_rowid(given, strlen(given)) : 0};
        content = sxt_sql_rowid(parts, sizeof(parts));
    }
    uint32_t earlier = sxt_map_get(&cursor->alike, (uint64_t)content) + 1; // SXT_NONE wraps to 0.
    cursor->rowid = content ^ earlier;
    cursor->has_rowid = true;
    return sxt_map_put(&cursor->alike, (uint64_t)content, earlier);
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *ret)
{
    struct analysis_cursor *cursor = (struct analysis_cursor *)base;
    struct sxt_error *err = cursor->has_rowid ? NULL : identify_row(cursor);
    *ret = cursor->rowid;
    return sxt_sql_status(cursor->table->base.sql, err);
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **ret)
{
    const struct sxt_analysis_table *table = sxt_sql_table_of(vtab);
    struct analysis_cursor *cursor =
        calloc(1, sizeof(*cursor) + (size_t)table->option_count * sizeof(sqlite3_value *));
    if (!cursor)
        return SQLITE_NOMEM;
    cursor->table = table;
    *ret = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct analysis_cursor *cursor = (struct analysis_cursor *)base;
    sxt_row_thread_destroy(cursor->producer);
    run_options_cleanup(&cursor->options);
    sxt_map_deinit(&cursor->alike);
    for (int i = 0; i < cursor->table->option_count; i++)
        sqlite3_value_free(cursor->given[i]);
    free(cursor);
    return SQLITE_OK;
}

const sqlite3_module sxt_analysis_module = SXT_SQL_MODULE;
