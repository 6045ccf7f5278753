// report.h: where an analysis puts its answer: tables of typed rows, given one at a time, so that no table
// has to fit in memory. Behind a report is a sink that writes text, CSV or JSON. One thread at a time.
#pragma once

#include "base/error.h"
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

// These only affect text.
enum sxt_column_flag {
    SXT_COLUMN_BAR = 1 << 0,      // A bar beside the value shows it against the column's largest.
    SXT_COLUMN_OPTIONAL = 1 << 1, // Left out when every cell is null or false.
    SXT_COLUMN_DETAIL = 1 << 2,   // For programs only: always left out.
    SXT_COLUMN_SPARE = 1 << 3,  // Left out of an overview that is too wide for the terminal, rightmost first.
    SXT_COLUMN_LONG = 1 << 4,   // Shown last. An overview cuts it at the terminal's edge.
    SXT_COLUMN_THREAD = 1 << 5, // Holds thread ids, which some hosts show in their own way.
    SXT_COLUMN_HOST = 1 << 6,   // Names the host of the thread columns that follow it.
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

struct sxt_report;

// Whether the table will be shown. The calls below do nothing for one that will not, so ask only to save
// work.
bool sxt_report_wants(const struct sxt_report *report, const struct sxt_table *table);

// Whether this is text with no single table asked for. An overview should fit a screen, so it may leave out
// rows, if it says so.
bool sxt_report_is_overview(const struct sxt_report *report);

// Tables may come in any order, one at a time, and each must come even if it is empty. `keys` are the
// columns that SXT_COLUMN_KEYS stands for; a name that is taken gets `key_` in front.
SXT_MUST_USE struct sxt_error *sxt_report_begin(struct sxt_report *report, const struct sxt_table *table,
                                                const struct sxt_column *keys, size_t key_count);
// One cell per column, borrowed for the call.
SXT_MUST_USE struct sxt_error *sxt_report_row(struct sxt_report *report, const struct sxt_value *cells);
SXT_MUST_USE struct sxt_error *sxt_report_end(struct sxt_report *report);

// A paragraph for people, between tables. Only text shows it, and only when no single table was asked for.
SXT_MUST_USE SXT_PRINTF(2, 3) struct sxt_error *sxt_report_prose(struct sxt_report *report,
                                                                 const char *format, ...);

// For an answer that may be all prose: it does not count as empty.
void sxt_report_set_answered(struct sxt_report *report);

enum sxt_format sxt_report_format(const struct sxt_report *report);

// Bytes straight to the output, for an answer that is a stream of lines and no table.
SXT_MUST_USE struct sxt_error *sxt_report_write(struct sxt_report *report, const char *bytes, size_t length);

static inline struct sxt_value sxt_time_cell(sxt_ns time)
{
    return time == SXT_NS_MIN || time == SXT_NS_MAX ? sxt_null() : sxt_int(time);
}

static inline struct sxt_value sxt_text_or_null(const struct sxt_text *text)
{
    return text->length ? sxt_bytes(text->data, text->length) : sxt_null();
}
