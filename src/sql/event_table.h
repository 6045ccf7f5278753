// event_table.h: the table `events`, and the table of each event name. They differ only in their classes and
// columns, so one module (event_cursor.c) reads them all.
#pragma once

#include "sql/database.h"

// The first five are in every table. After them, a name's table has its fields.
enum sxt_event_column {
    SXT_EVENT_TIME,
    SXT_EVENT_HOST,
    SXT_EVENT_CPU,
    SXT_EVENT_NAME,
    SXT_EVENT_TID,
    SXT_EVENT_FIELDS,
    SXT_EVENT_CONTEXT,
};

enum { SXT_FIRST_FIELD_COLUMN = SXT_EVENT_FIELDS };

struct sxt_event_table {
    struct sxt_sql_table base;
    const struct sxt_event_class *const *classes; // A slice of all of them, which are sorted by name.
    size_t class_count;
    bool has_fields; // It is a name's table.

    // Once it is described: by field, then by the class's place in `classes`. NULL where a class lacks it.
    const struct sxt_accessor **accessors;
    const uint32_t *place_of_class; // By class index.
};

extern const sqlite3_module sxt_event_module;
