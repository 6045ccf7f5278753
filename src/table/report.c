#include "table/report.h"

#include <assert.h>
#include <inttypes.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"

struct sxt_report {
    struct sxt_sink *sink;
    const struct sxt_table *const *tables, *only;
    SXT_ARRAY(const struct sxt_table *) begun;
    SXT_ARRAY(struct sxt_column) columns;
    struct sxt_arena key_names;
    sxt_row_speller *speller;
    const void *speller_context;
    sxt_time_converter *converter;
    const void *converter_context;
    sxt_row_watcher *watcher;
    void *watcher_context;
    const struct sxt_table *const *watched; // NULL once one of them has begun.
    uint64_t room;                          // For the rows of that one.
    bool in_watched;
    bool in_table; // In one that is shown.
    bool has_content;
};

struct sxt_error *sxt_report_create(struct sxt_sink *sink, const struct sxt_table *const *tables,
                                    const struct sxt_table *only, struct sxt_report **ret)
{
    *ret = SXT_TRY_ALLOC(malloc(sizeof(**ret)));
    if (!only && tables && sink->format == SXT_FORMAT_CSV)
        only = tables[0];
    **ret = (struct sxt_report){.sink = sink, .tables = tables, .only = only};
    sink->overview = sink->format == SXT_FORMAT_TEXT && !only;
    sink->trace_span = SXT_EMPTY_SPAN;
    return NULL;
}

void sxt_report_destroy(struct sxt_report *report)
{
    if (!report)
        return;
    free(report->begun.items);
    free(report->columns.items);
    sxt_arena_deinit(&report->key_names);
    free(report);
}

void sxt_report_set_trace_span(struct sxt_report *report, struct sxt_span span)
{
    report->sink->trace_span = span;
}

void sxt_report_convert_times(struct sxt_report *report, sxt_time_converter *converter, const void *context)
{
    report->converter = converter;
    report->converter_context = context;
}

void sxt_report_set_speller(struct sxt_report *report, sxt_row_speller *speller, const void *context)
{
    report->speller = report->sink->format == SXT_FORMAT_TEXT ? speller : NULL;
    report->speller_context = context;
}

void sxt_report_watch(struct sxt_report *report, const struct sxt_table *const *tables,
                      sxt_row_watcher *watcher, void *context)
{
    report->watched = tables;
    report->watcher = watcher;
    report->watcher_context = context;
    report->room = UINT64_MAX;
}

static bool is_watched(const struct sxt_report *report, const struct sxt_table *table)
{
    for (const struct sxt_table *const *at = report->watched; at && *at; at++) {
        if (*at == table)
            return true;
    }
    return report->in_watched && report->sink->heading.table == table;
}

static bool is_shown(const struct sxt_report *report, const struct sxt_table *table)
{
    return report->only ? table == report->only : !table->on_request;
}

bool sxt_report_wants(const struct sxt_report *report, const struct sxt_table *table)
{
    return is_shown(report, table) || is_watched(report, table);
}

uint64_t sxt_report_rows_to_give(struct sxt_report *report, const struct sxt_table *table, uint64_t most)
{
    if (!is_watched(report, table))
        return sxt_report_room(report, most);
    report->room = sxt_report_room(report, most);
    return UINT64_MAX;
}

bool sxt_report_is_overview(const struct sxt_report *report)
{
    return report->sink->overview;
}

uint64_t sxt_report_room(const struct sxt_report *report, uint64_t most)
{
    return report->sink->overview ? most : UINT64_MAX;
}

void sxt_report_set_answered(struct sxt_report *report)
{
    report->has_content = true;
}

bool sxt_report_is_empty(const struct sxt_report *report)
{
    return !report->has_content;
}

enum sxt_format sxt_report_format(const struct sxt_report *report)
{
    return report->sink->format;
}

bool sxt_report_shows_times(const struct sxt_report *report)
{
    const struct sxt_table *const *tables = report->tables;
    for (size_t i = 0; tables && tables[i]; i++) {
        for (const struct sxt_column *column = tables[i]->columns; column->name; column++) {
            if (column->type == SXT_COLUMN_TIME && sxt_report_wants(report, tables[i]))
                return sxt_report_format(report) == SXT_FORMAT_TEXT;
        }
    }
    return false;
}

static struct sxt_error *perform(struct sxt_report *report, struct sxt_error *(*operation)(struct sxt_sink *))
{
    return operation ? operation(report->sink) : NULL;
}

static bool name_is_taken(const struct sxt_report *report, const struct sxt_table *table, const char *name)
{
    for (const struct sxt_column *column = table->columns; column->name; column++) {
        if (column->type != SXT_COLUMN_KEYS && strcmp(column->name, name) == 0)
            return true;
    }
    return SXT_ANY(i, report->columns.count, strcmp(report->columns.items[i].name, name) == 0);
}

static struct sxt_error *add_key_column(struct sxt_report *report, const struct sxt_table *table,
                                        struct sxt_column key, unsigned flags)
{
    const char *name = SXT_TRY_ALLOC(sxt_arena_string(&report->key_names, key.name));
    while (name_is_taken(report, table, name))
        name = SXT_TRY_ALLOC(sxt_arena_printf(&report->key_names, "key_%s", name));
    return SXT_PUSH(&report->columns, (struct sxt_column){name, key.type, key.flags | flags});
}

struct sxt_error *sxt_report_begin(struct sxt_report *report, const struct sxt_table *table,
                                   const struct sxt_column *keys, size_t key_count)
{
    assert(!report->in_table);
    if (!sxt_report_wants(report, table))
        return NULL;
    report->columns.count = 0;
    for (const struct sxt_column *column = table->columns; column->name; column++) {
        if (column->type != SXT_COLUMN_KEYS)
            SXT_TRY(SXT_PUSH(&report->columns, *column));
        for (size_t i = 0; column->type == SXT_COLUMN_KEYS && i < key_count; i++)
            SXT_TRY(add_key_column(report, table, keys[i], column->flags));
    }
    report->sink->heading = (struct sxt_heading){table, report->columns.items, report->columns.count};
    if (is_watched(report, table)) {
        report->watched = NULL;
        report->in_watched = true;
        SXT_TRY(report->watcher(report->watcher_context, &report->sink->heading, NULL));
    }
    if (!is_shown(report, table))
        return NULL;
    SXT_TRY(SXT_PUSH(&report->begun, table));
    SXT_TRY(perform(report, report->sink->ops->begin));
    report->in_table = true;
    return NULL;
}

struct sxt_error *sxt_report_row(struct sxt_report *report, const struct sxt_value *cells)
{
    if (SXT_UNLIKELY(report->in_watched)) {
        SXT_TRY(report->watcher(report->watcher_context, &report->sink->heading, cells));
        if (!report->room)
            return NULL;
        report->room--;
    }
    if (!report->in_table)
        return NULL;
    report->has_content = true;
    if (SXT_LIKELY(!report->speller && !report->converter))
        return report->sink->ops->row(report->sink, cells);
    SXT_AUTO(sxt_arena) struct sxt_arena scratch = {0};
    struct sxt_value *spelled =
        SXT_TRY_ALLOC(sxt_arena_copy(&scratch, cells, report->columns.count * sizeof(*cells)));
    for (size_t i = 0; report->converter && i < report->columns.count; i++) {
        if (report->columns.items[i].type == SXT_COLUMN_TIME && spelled[i].kind == SXT_INT)
            spelled[i].i = report->converter(report->converter_context, spelled[i].i);
    }
    if (report->speller)
        SXT_TRY(report->speller(report->speller_context, &report->sink->heading, &scratch, spelled));
    return report->sink->ops->row(report->sink, spelled);
}

struct sxt_error *sxt_report_end(struct sxt_report *report)
{
    report->in_watched = false;
    if (!report->in_table)
        return NULL;
    report->in_table = false;
    return perform(report, report->sink->ops->end);
}

struct sxt_error *sxt_report_end_cut(struct sxt_report *report, const struct sxt_table *table, uint64_t count,
                                     uint64_t room)
{
    SXT_TRY(sxt_report_end(report));
    return count > room ? sxt_report_prose(report, "And %" PRIu64 " more: --table %s lists them all.",
                                           count - room, table->name)
                        : NULL;
}

struct sxt_error *sxt_report_prose(struct sxt_report *report, const char *format, ...)
{
    if (!report->sink->overview)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sxt_text_vprintf(&text, format, arguments);
    va_end(arguments);
    const char *string = SXT_TRY_STRING(&text);
    return report->sink->ops->prose(report->sink, string);
}

struct sxt_error *sxt_report_write(struct sxt_report *report, const char *bytes, size_t length)
{
    if (!length || !report->sink->ops->write)
        return NULL;
    report->has_content = true;
    return report->sink->ops->write(report->sink, bytes, length);
}

static bool was_begun(const struct sxt_report *report, const struct sxt_table *table)
{
    return SXT_ANY(i, report->begun.count, report->begun.items[i] == table);
}

// Programs count on every table being there. People need not see one that has nothing to say.
static struct sxt_error *add_absent_tables(struct sxt_report *report)
{
    for (size_t i = 0; report->tables && report->tables[i] && !report->sink->overview; i++) {
        if (was_begun(report, report->tables[i]))
            continue;
        SXT_TRY(sxt_report_begin(report, report->tables[i], NULL, 0));
        SXT_TRY(sxt_report_end(report));
    }
    return NULL;
}

static struct sxt_error *close_output(struct sxt_report *report, bool complete)
{
    SXT_TRY(sxt_report_end(report));
    report->watched = NULL;
    if (complete)
        SXT_TRY(add_absent_tables(report));
    return perform(report, report->sink->ops->finish);
}

struct sxt_error *sxt_report_finish(struct sxt_report *report, struct sxt_error *failure)
{
    if (!failure)
        return close_output(report, true);
    if (failure->code != SXT_E_CANCELLED)
        sxt_error_destroy(close_output(report, false));
    return failure;
}

struct sxt_sink *sxt_report_sink(const struct sxt_report *report)
{
    return report->sink;
}
