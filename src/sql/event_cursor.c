// Reads a table of events. Conditions on time and name choose what is read, and SQLite still tests each row.
//
// A statement that needs no more than names, grouped, gets them from a count of each class. Those rows come
// in the order of their names, so SQLite has nothing to sort.
#include <math.h>

#include "query/count.h"
#include "sql/event_json.h"
#include "sql/event_table.h"
#include "sql/shortcut.h"
#include "trace/cursor.h"
#include "trace/stretches.h"

enum way { READ_EVENTS, READ_NAMES, COUNT_EVENTS };

struct event_cursor {
    sqlite3_vtab_cursor base;
    const struct sxt_event_table *table;
    struct sxt_sql *sql;
    bool *wanted; // By class index.
    bool ended;

    struct sxt_cursor *reader;
    struct sxt_batch batch;
    size_t next; // In the batch, or among the table's classes.
    const struct sxt_event *event;
    struct sxt_expr_env env;
    struct sxt_event_json payload, contexts;

    enum way way;
    uint64_t *counts; // By class index. Only when counting.
    uint64_t *given;  // By class index: the rows so far. Not with READ_EVENTS.
    const struct sxt_event_class *cls;
};

static bool tests_time(const sqlite3_index_info *info, int index)
{
    return info->aConstraint[index].iColumn == SXT_EVENT_TIME && sxt_sql_is_range(info, index);
}

static bool tests_name(const struct sxt_sql *sql, sqlite3_index_info *info, int index)
{
    int op = info->aConstraint[index].op;
    return info->aConstraint[index].iColumn == SXT_EVENT_NAME &&
           (op == SQLITE_INDEX_CONSTRAINT_GLOB || op == SQLITE_INDEX_CONSTRAINT_LIKE ||
            sxt_sql_is_bytewise(sql, info, index));
}

// Before 3.38, SQLite cannot hand over all the values of an IN at once.
#if SQLITE_VERSION_NUMBER < 3038000
#define sqlite3_vtab_in(info, index, take) false
#define sqlite3_vtab_in_first(list, ret) ((void)(list), *(ret) = NULL, SQLITE_MISUSE)
#define sqlite3_vtab_in_next sqlite3_vtab_in_first
#endif

struct conditions {
    int on_time, on_name;
    bool name_withheld; // There is an `=` on the name that this plan may not use.
};

static bool follow_conditions(const struct sxt_sql *sql, sqlite3_index_info *info, struct conditions *ret)
{
    bool at_instants = false; // Names then add nothing.
    for (int i = 0; i < info->nConstraint; i++)
        at_instants |= info->aConstraint[i].usable && tests_time(info, i) &&
                       info->aConstraint[i].op == SQLITE_INDEX_CONSTRAINT_EQ;
    for (int i = 0; i < info->nConstraint; i++) {
        int op = info->aConstraint[i].op;
        bool on_time = tests_time(info, i), on_name = !at_instants && tests_name(sql, info, i);
        if (!info->aConstraint[i].usable) {
            ret->name_withheld |= on_name && op == SQLITE_INDEX_CONSTRAINT_EQ;
        } else if (on_time || on_name) {
            ret->on_time += on_time;
            ret->on_name += on_name;
            if (!sxt_sql_plan_add(info, i, on_name && sqlite3_vtab_in(info, i, 1) ? SXT_SQL_EQ_ANY : op))
                return false;
        }
    }
    return true;
}

// Events come in time order, so SQLite must not read the table once for each side of an OR, or for each value
// of an IN that it does not hand over whole. It takes the cheapest plan. So with an OR, no plan costs as
// little as half of another; and of the two plans that it asks for with such an IN, the one without it is
// cheaper.
static double estimate_rows(const struct sxt_event_table *table, struct conditions conditions)
{
    // SQLite rounds costs to 8 to 15 times a power of two.
    double unit = table->has_fields ? 1 << 16 : 1 << 20;
    if (table->base.sql->keywords & SXT_SQL_OR)
        return unit * (15 - (conditions.on_time ? SXT_MIN(conditions.on_time + 1, 5) : 0) -
                       conditions.name_withheld);
    return unit * 15 / pow(100, conditions.on_time) /
           (conditions.name_withheld ? 4
            : conditions.on_name     ? 2
                                     : 1);
}

// A stream's time may step back anywhere, so only a pass over the events can spare SQLite its sort.
static struct sxt_error *check_order(struct sxt_sql *sql)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *reader = NULL;
    SXT_TRY(sxt_cursor_create(sql->query->set, &(struct sxt_selection){.span = sql->query->span}, &reader));
    bool in_order = !sxt_set_moves_events(sql->query->set);
    sxt_ns latest = SXT_NS_MIN;
    for (struct sxt_batch batch = {.count = 1}; batch.count && in_order;) {
        SXT_TRY(sxt_cursor_read(reader, &batch));
        in_order = !sxt_batch_steps_back(&batch, &latest);
    }
    sql->order = in_order ? SXT_IN_ORDER : SXT_STEPS_BACK;
    return NULL;
}

static int plan(sqlite3_vtab *vtab, sqlite3_index_info *info)
{
    const struct sxt_event_table *table = sxt_sql_table_of(vtab);
    struct conditions conditions = {0};
    if (!follow_conditions(table->base.sql, info, &conditions))
        return SQLITE_NOMEM;
    double rows = estimate_rows(table, conditions);
    info->estimatedRows = (sqlite3_int64)rows + 1;
    info->estimatedCost = rows + 1000;
    bool narrowed = conditions.on_time || conditions.on_name; // Then the sort may well cost less than a pass.
    bool by_name =
        info->nOrderBy == 1 && info->aOrderBy[0].iColumn == SXT_EVENT_NAME && !info->aOrderBy[0].desc;
    if (!(info->colUsed & ~(sqlite3_uint64)(1U << SXT_EVENT_NAME))) {
        info->idxNum = by_name || !info->colUsed ? COUNT_EVENTS : READ_NAMES;
        info->orderByConsumed = by_name;
    } else if (!narrowed && !table->has_fields && info->nOrderBy == 1 &&
               info->aOrderBy[0].iColumn == SXT_EVENT_TIME && !info->aOrderBy[0].desc) {
        struct sxt_sql *sql = table->base.sql;
        int status = sxt_sql_status(sql, sql->order == SXT_ORDER_UNCHECKED ? check_order(sql) : NULL);
        info->orderByConsumed = sql->order == SXT_IN_ORDER;
        return status;
    }
    return SQLITE_OK;
}

static bool name_may_pass(const char *name, int op, sqlite3_value *value)
{
    const char *text =
        sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    if (!text)
        return true;
    if (op == SQLITE_INDEX_CONSTRAINT_GLOB)
        return sqlite3_strglob(text, name) == 0;
    return op == SQLITE_INDEX_CONSTRAINT_LIKE ? sqlite3_strlike(text, name, 0) == 0 : strcmp(text, name) == 0;
}

static bool name_may_be_among(const char *name, sqlite3_value *list)
{
    sqlite3_value *value;
    int status = sqlite3_vtab_in_first(list, &value);
    while (status == SQLITE_OK && !name_may_pass(name, SQLITE_INDEX_CONSTRAINT_EQ, value))
        status = sqlite3_vtab_in_next(list, &value);
    return status != SQLITE_DONE;
}

static void narrow_classes(struct event_cursor *cursor, int op, sqlite3_value *value)
{
    for (size_t i = 0; i < cursor->table->class_count; i++) {
        const struct sxt_event_class *cls = cursor->table->classes[i];
        cursor->wanted[cls->index] &=
            op == SXT_SQL_EQ_ANY ? name_may_be_among(cls->name, value) : name_may_pass(cls->name, op, value);
    }
}

static void next_counted(struct event_cursor *cursor)
{
    for (; cursor->next < cursor->table->class_count; cursor->next++) {
        cursor->cls = cursor->table->classes[cursor->next];
        uint32_t index = cursor->cls->index;
        if (cursor->wanted[index] && cursor->given[index] < cursor->counts[index])
            return;
    }
    cursor->ended = true;
}

static struct sxt_error *next_read(struct event_cursor *cursor)
{
    const struct sxt_expr *filter = cursor->sql->query->filter;
    do {
        if (cursor->next == cursor->batch.count) {
            cursor->next = 0;
            SXT_TRY(sxt_cursor_read(cursor->reader, &cursor->batch));
            cursor->ended = !cursor->batch.count;
            if (cursor->ended)
                return NULL;
        }
        cursor->event = cursor->batch.events[cursor->next++];
    } while (!sxt_filter_passes(filter, cursor->event, &cursor->env));
    cursor->cls = cursor->event->cls;
    return NULL;
}

static int next(sqlite3_vtab_cursor *base)
{
    struct event_cursor *cursor = (struct event_cursor *)base;
    struct sxt_error *err = NULL;
    if (cursor->reader)
        err = next_read(cursor);
    else
        next_counted(cursor);
    if (cursor->way != READ_EVENTS && !err && !cursor->ended)
        cursor->given[cursor->cls->index]++;
    return sxt_sql_status(cursor->sql, err);
}

static struct sxt_error *begin(struct event_cursor *cursor, struct sxt_span span)
{
    const struct sxt_query *query = cursor->sql->query;
    if (cursor->way == COUNT_EVENTS)
        return cursor->counts ? NULL : sxt_count_by_class(query, &cursor->counts);
    return sxt_cursor_create(query->set, &(struct sxt_selection){.span = span, .classes = cursor->wanted},
                             &cursor->reader);
}

static struct sxt_error *read_json(struct event_cursor *cursor, bool is_payload, struct sxt_value *ret)
{
    struct sxt_event_json *json = is_payload ? &cursor->payload : &cursor->contexts;
    SXT_TRY(sxt_event_json_write(json, cursor->sql->query->set, cursor->event,
                                 is_payload ? SXT_PAYLOAD : SXT_COMMON_CONTEXT,
                                 is_payload ? SXT_PAYLOAD : SXT_SPECIFIC_CONTEXT));
    *ret = sxt_bytes(json->text.data, json->text.length);
    return NULL;
}

static void read_field(struct event_cursor *cursor, size_t field, struct sxt_value *ret)
{
    const struct sxt_event_table *table = cursor->table;
    const struct sxt_accessor *accessor =
        table->accessors[field * table->class_count + table->place_of_class[cursor->cls->index]];
    if (!accessor || !sxt_accessor_read(accessor, cursor->event, &cursor->env.scratch, ret))
        *ret = sxt_null();
    // As SQLite holds them.
    if (ret->kind == SXT_UINT || ret->kind == SXT_BOOL)
        ret->kind = SXT_INT;
    else if (ret->kind == SXT_FLOAT && isnan(ret->f))
        *ret = sxt_null();
}

// Text is good until the next event.
static inline struct sxt_error *read_column(struct event_cursor *cursor, int column, struct sxt_value *ret)
{
    struct sxt_sql *sql = cursor->sql;
    const struct sxt_event *event = cursor->event;
    if (column == SXT_EVENT_TIME) {
        *ret = sxt_time_cell(sxt_event_recorded_time(event));
    } else if (column == SXT_EVENT_HOST) {
        *ret = sxt_string(sql->query->set->hosts[event->packet->host].name);
    } else if (column == SXT_EVENT_CPU) {
        *ret = sxt_event_cpu(event) == SXT_NO_CPU ? sxt_null() : sxt_int(sxt_event_cpu(event));
    } else if (column == SXT_EVENT_NAME) {
        *ret = sxt_string(cursor->cls->name);
    } else if (column == SXT_EVENT_TID) {
        if (!sql->tid)
            SXT_TRY(sxt_expr_create(sql->query->set, NULL, "$tid", &sql->tid));
        *ret = sxt_expr_eval(sql->tid, event, &cursor->env);
    } else if (cursor->table->has_fields) {
        read_field(cursor, (size_t)column - SXT_FIRST_FIELD_COLUMN, ret);
    } else {
        return read_json(cursor, column == SXT_EVENT_FIELDS, ret);
    }
    return NULL;
}

static struct sxt_error *take_shortcut(struct event_cursor *cursor, struct sxt_sql_shortcut *shortcut)
{
    shortcut->taken = true;
    SXT_TRY(sxt_report_begin(shortcut->report, shortcut->table, NULL, 0));
    for (;;) {
        SXT_TRY(next_read(cursor));
        if (cursor->ended)
            return NULL;
        for (size_t i = 0; i < shortcut->columns.count; i++)
            SXT_TRY(read_column(cursor, shortcut->columns.items[i], &shortcut->cells[i]));
        SXT_TRY(sxt_report_row(shortcut->report, shortcut->cells));
    }
}

static int start(sqlite3_vtab_cursor *base, int way, const char *conditions, int count,
                 sqlite3_value **values)
{
    struct event_cursor *cursor = (struct event_cursor *)base;
    const struct sxt_query *query = cursor->sql->query;
    sxt_cursor_destroy(SXT_TAKE(cursor->reader));
    cursor->next = cursor->batch.count = 0;
    cursor->way = (enum way)way;
    for (size_t i = 0; i < cursor->table->class_count; i++) {
        const struct sxt_event_class *cls = cursor->table->classes[i];
        cursor->given[cls->index] = 0;
        cursor->wanted[cls->index] = !query->filter || sxt_expr_verdict(query->filter, cls) != SXT_NEVER;
    }
    struct sxt_span span = query->span;
    for (int i = 0; i < count; i++) {
        struct sxt_sql_condition condition = sxt_sql_plan_next(&conditions);
        if (condition.column != SXT_EVENT_TIME)
            narrow_classes(cursor, condition.op, values[i]);
        else if (!sxt_set_moves_events(query->set))
            sxt_sql_narrow(&span, condition.op, values[i]);
    }
    cursor->ended = sxt_span_is_empty(span);
    if (cursor->ended)
        return SQLITE_OK;
    int status = sxt_sql_status(cursor->sql, begin(cursor, span));
    struct sxt_sql_shortcut *shortcut = cursor->sql->shortcut;
    if (status == SQLITE_OK && cursor->reader && shortcut && shortcut->source == &cursor->table->base)
        return sxt_sql_status(cursor->sql, take_shortcut(cursor, shortcut));
    return status == SQLITE_OK ? next(base) : status;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column)
{
    struct event_cursor *cursor = (struct event_cursor *)base;
    if (column == SXT_EVENT_NAME) {
        sqlite3_result_text(context, cursor->cls->name, -1, SQLITE_STATIC);
        return SQLITE_OK;
    }
    struct sxt_value value = sxt_null();
    struct sxt_error *err = read_column(cursor, column, &value);
    sxt_sql_give(context, &value);
    return sxt_sql_status(cursor->sql, err);
}

static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *ret)
{
    const struct event_cursor *cursor = (struct event_cursor *)base;
    if (cursor->way != READ_EVENTS) {
        const uint64_t place[] = {cursor->cls->index, cursor->given[cursor->cls->index]};
        *ret = sxt_sql_rowid(place, sizeof(place));
        return SQLITE_OK;
    }
    const struct sxt_packet *packet = cursor->event->packet;
    const uint64_t place[] = {packet->stream_index, packet->file, packet->offset, cursor->event->start};
    *ret = sxt_sql_rowid(place, sizeof(place));
    return SQLITE_OK;
}

static int has_ended(sqlite3_vtab_cursor *base)
{
    return ((struct event_cursor *)base)->ended;
}

static int open_cursor(sqlite3_vtab *vtab, sqlite3_vtab_cursor **ret)
{
    const struct sxt_event_table *table = sxt_sql_table_of(vtab);
    size_t classes = table->base.sql->query->set->class_count;
    struct event_cursor *cursor = calloc(1, sizeof(*cursor) + classes * (sizeof(uint64_t) + sizeof(bool)));
    if (!cursor)
        return SQLITE_NOMEM;
    uint64_t *given = (uint64_t *)(cursor + 1);
    *cursor = (struct event_cursor){
        .table = table, .sql = table->base.sql, .given = given, .wanted = (bool *)(given + classes)};
    *ret = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct event_cursor *cursor = (struct event_cursor *)base;
    sxt_cursor_destroy(cursor->reader);
    sxt_expr_env_deinit(&cursor->env);
    sxt_event_json_deinit(&cursor->payload);
    sxt_event_json_deinit(&cursor->contexts);
    free(cursor->counts);
    free(cursor);
    return SQLITE_OK;
}

const sqlite3_module sxt_event_module = SXT_SQL_MODULE;
