// table.h: how a table is declared: its columns, what each means, and how text shows it.
#pragma once

#include "base/ns.h"
#include "base/text.h"
#include "base/value.h"

enum sxt_format { SXT_FORMAT_TEXT, SXT_FORMAT_CSV, SXT_FORMAT_JSON };

// A type says what a cell means, and so how people see it. Any cell may be null.
enum sxt_column_type {
    SXT_COLUMN_TEXT,
    SXT_COLUMN_ID,    // An integer shown as it is: a tid, a CPU.
    SXT_COLUMN_COUNT, // An integer shown with its thousands apart.
    SXT_COLUMN_BYTES,
    SXT_COLUMN_REAL,
    SXT_COLUMN_BOOL,
    SXT_COLUMN_TIME,
    SXT_COLUMN_DURATION,
    SXT_COLUMN_ANY,  // Whatever a trace's field or an expression gave.
    SXT_COLUMN_KEYS, // Stands for the columns that are given to sxt_report_begin.
};

// All but the last only affect text.
enum sxt_column_flag {
    SXT_COLUMN_BAR = 1 << 0,      // A bar beside the value shows it against the column's largest.
    SXT_COLUMN_OPTIONAL = 1 << 1, // Left out when every cell is null or false.
    SXT_COLUMN_DETAIL = 1 << 2,   // For programs only: always left out.
    SXT_COLUMN_SPARE = 1 << 3,  // Left out of an overview that is too wide for the terminal, rightmost first.
    SXT_COLUMN_LONG = 1 << 4,   // Shown last. An overview cuts it at the terminal's edge.
    SXT_COLUMN_THREAD = 1 << 5, // Holds thread ids, which some hosts show in their own way.
    SXT_COLUMN_HOST = 1 << 6,   // Names the host of the thread columns that follow it.
    SXT_COLUMN_HEX = 1 << 7,    // Its integers are shown as addresses are.
    SXT_COLUMN_NULL_IS_ZERO = 1 << 15, // For --check, which otherwise passes over a null.
};

struct sxt_column {
    const char *name;
    enum sxt_column_type type;
    unsigned flags;
};

struct sxt_table {
    const char *name;
    const char *title;                // Its heading in text, and its line in --help.
    const struct sxt_column *columns; // Ended by one with no name.
    bool on_request;                  // Only made for --table.
    bool record;                      // In text, a single row is shown as a list of names and values.
};

static inline struct sxt_value sxt_time_cell(sxt_ns time)
{
    return time == SXT_NS_MIN || time == SXT_NS_MAX ? sxt_null() : sxt_int(time);
}

static inline struct sxt_value sxt_text_or_null(const struct sxt_text *text)
{
    return text->length ? sxt_bytes(text->data, text->length) : sxt_null();
}
