#include "sql/event_table.h"

#include <stdio.h>

struct field {
    const char *name;
    enum sxt_scope scope;
    enum sxt_column_type type;
};

struct fields {
    SXT_ARRAY(struct field) list;
    struct sxt_interner known; // Each one's scope and name, numbered as `list` is.
};

static void fields_cleanup(struct fields *fields)
{
    free(fields->list.items);
    sxt_interner_deinit(&fields->known);
}

static const struct sxt_column common_columns[SXT_FIRST_FIELD_COLUMN] = {
    {"time", SXT_COLUMN_TIME, 0}, {"host", SXT_COLUMN_TEXT, 0}, {"cpu", SXT_COLUMN_ID, 0},
    {"name", SXT_COLUMN_TEXT, 0}, {"tid", SXT_COLUMN_ID, 0},
};

static struct sxt_error *describe_events(struct sxt_sql_table *table, struct sxt_sql_schema *schema)
{
    (void)table;
    for (size_t i = 0; i < SXT_COUNT(common_columns); i++)
        SXT_TRY(
            sxt_sql_schema_add(schema, common_columns[i].name, sxt_sql_type_name(common_columns[i].type)));
    SXT_TRY(sxt_sql_schema_add(schema, "fields", "TEXT"));
    return sxt_sql_schema_add(schema, "context", "TEXT HIDDEN");
}

static enum sxt_column_type type_of(const struct sxt_field_class *field)
{
    if (field->kind == SXT_FIELD_FLOAT)
        return SXT_COLUMN_REAL;
    if (sxt_field_is_number(field))
        return field->kind == SXT_FIELD_BITS && field->length > 64 ? SXT_COLUMN_TEXT : SXT_COLUMN_ID;
    return field->kind >= SXT_FIELD_OPTIONAL ? SXT_COLUMN_ANY : SXT_COLUMN_TEXT;
}

static struct sxt_error *gather_scope(struct fields *fields, const struct sxt_event_class *cls,
                                      enum sxt_scope scope)
{
    const struct sxt_field_class *root = sxt_scope_root(cls, scope);
    SXT_EACH_OF(member, root->children, root ? root->child_count : 0) {
        SXT_AUTO(sxt_text) struct sxt_text key = {0};
        sxt_text_printf(&key, "%d %s", (int)scope, member->name);
        SXT_TRY(sxt_text_error(&key));
        uint32_t number;
        SXT_TRY(sxt_intern(&fields->known, (struct sxt_str){key.data, key.length}, &number));
        if (number >= fields->list.count)
            SXT_TRY(SXT_PUSH(&fields->list, (struct field){member->name, scope, type_of(member)}));
        else if (fields->list.items[number].type != type_of(member))
            fields->list.items[number].type = SXT_COLUMN_ANY;
    }
    return NULL;
}

static struct sxt_error *make_accessors(struct sxt_event_table *table, const struct fields *fields)
{
    struct sxt_arena *arena = &table->base.sql->arena;
    const struct sxt_accessor **accessors =
        SXT_TRY_NEW_ARRAY(arena, const struct sxt_accessor *, fields->list.count * table->class_count + 1);
    for (size_t i = 0; i < fields->list.count; i++) {
        const struct field *field = &fields->list.items[i];
        for (size_t place = 0; place < table->class_count; place++)
            SXT_TRY(sxt_accessor_create(arena, table->classes[place], field->scope,
                                        &(struct sxt_path_step){field->name, 0}, 1,
                                        &accessors[i * table->class_count + place]));
    }
    table->accessors = accessors;
    return NULL;
}

// A field keeps its name, as it does in a filter, and the common column gives way.
static struct sxt_error *add_common_column(struct sxt_sql_schema *schema, const struct fields *fields,
                                           enum sxt_event_column column)
{
    bool taken = SXT_ANY(i, fields->list.count,
                         sqlite3_stricmp(fields->list.items[i].name, common_columns[column].name) == 0);
    char name[8];
    (void)snprintf(name, sizeof(name), "%s%s", taken ? "_" : "", common_columns[column].name);
    return sxt_sql_schema_add(schema, name,
                              column == SXT_EVENT_NAME ? "TEXT HIDDEN"
                                                       : sxt_sql_type_name(common_columns[column].type));
}

static struct sxt_error *describe_name(struct sxt_sql_table *base, struct sxt_sql_schema *schema)
{
    struct sxt_event_table *table = (struct sxt_event_table *)base;
    SXT_AUTO(fields) struct fields fields = {0};
    for (enum sxt_scope scope = SXT_PAYLOAD; scope >= SXT_COMMON_CONTEXT; scope--) {
        for (size_t i = 0; i < table->class_count; i++)
            SXT_TRY(gather_scope(&fields, table->classes[i], scope));
    }
    for (int column = 0; column < SXT_FIRST_FIELD_COLUMN; column++)
        SXT_TRY(add_common_column(schema, &fields, (enum sxt_event_column)column));
    for (size_t i = 0; i < fields.list.count; i++)
        SXT_TRY(sxt_sql_schema_add(schema, fields.list.items[i].name,
                                   sxt_sql_type_name(fields.list.items[i].type)));
    return table->accessors ? NULL : make_accessors(table, &fields);
}

static struct sxt_error *add(struct sxt_sql *sql, const struct sxt_event_table *table)
{
    struct sxt_event_table *kept = sxt_arena_copy(&sql->arena, table, sizeof(*table));
    return kept ? sxt_sql_add_table(sql, &kept->base, &sxt_event_module) : sxt_no_memory();
}

struct sxt_error *sxt_sql_add_events(struct sxt_sql *sql)
{
    size_t count = sql->query->set->class_count;
    const struct sxt_event_class **sorted = SXT_TRY_ALLOC(sxt_classes_by_name(sql->query->set, &sql->arena));
    uint32_t *places = SXT_TRY_NEW_ARRAY(&sql->arena, uint32_t, count + 1);
    SXT_TRY(add(
        sql, &(struct sxt_event_table){{sql, "events", describe_events}, sorted, count, false, NULL, NULL}));
    for (size_t first = 0, next = 0; first < count; first = next) {
        const char *name = sorted[first]->name;
        for (; next < count && strcmp(sorted[next]->name, name) == 0; next++)
            places[sorted[next]->index] = (uint32_t)(next - first);
        SXT_TRY(add(sql, &(struct sxt_event_table){{sql, *name ? name : "event:", describe_name},
                                                   sorted + first,
                                                   next - first,
                                                   true,
                                                   NULL,
                                                   places}));
    }
    return NULL;
}
