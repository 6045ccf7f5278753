// report.h: where an analysis puts its answer: tables of typed rows, given one at a time, so that no table
// has to fit in memory. Behind a report is a sink that writes text, CSV or JSON. One thread at a time.
#pragma once

#include "table/sink.h"

struct sxt_report;

// Whether the table will be shown. The calls below do nothing for one that will not, so ask only to save
// work.
bool sxt_report_wants(const struct sxt_report *report, const struct sxt_table *table);

// Whether this is text with no single table asked for. An overview should fit a screen, so it may leave out
// rows, if it says so.
bool sxt_report_is_overview(const struct sxt_report *report);

// How many rows a table may have: `most` in an overview, and otherwise any number.
uint64_t sxt_report_room(const struct sxt_report *report, uint64_t most);

// The same for a table that may be watched. That must be given whole, and the report leaves out what is
// beyond the room.
uint64_t sxt_report_rows_to_give(struct sxt_report *report, const struct sxt_table *table, uint64_t most);

// Tables may come in any order, one at a time, and each must come even if it is empty. `keys` are the
// columns that SXT_COLUMN_KEYS stands for; a name that is taken gets `key_` in front.
SXT_MUST_USE struct sxt_error *sxt_report_begin(struct sxt_report *report, const struct sxt_table *table,
                                                const struct sxt_column *keys, size_t key_count);
// One cell per column, borrowed for the call.
SXT_MUST_USE struct sxt_error *sxt_report_row(struct sxt_report *report, const struct sxt_value *cells);
SXT_MUST_USE struct sxt_error *sxt_report_end(struct sxt_report *report);
// The same for a table of `count` rows, of which only `room` were given. It says how to see the rest.
SXT_MUST_USE struct sxt_error *sxt_report_end_cut(struct sxt_report *report, const struct sxt_table *table,
                                                  uint64_t count, uint64_t room);

// A paragraph for people, between tables. Only text shows it, and only when no single table was asked for.
SXT_MUST_USE SXT_PRINTF(2, 3) struct sxt_error *sxt_report_prose(struct sxt_report *report,
                                                                 const char *format, ...);

// For an answer that may be all prose: it does not count as empty.
void sxt_report_set_answered(struct sxt_report *report);

enum sxt_format sxt_report_format(const struct sxt_report *report);

// Bytes straight to the output, for an answer that is a stream of lines and no table.
SXT_MUST_USE struct sxt_error *sxt_report_write(struct sxt_report *report, const char *bytes, size_t length);

// The rest is for doors, which make reports.

// `tables` are all that may come, ended by NULL; or NULL. With `only`, just that one is wanted. The sink is
// borrowed.
SXT_MUST_USE struct sxt_error *sxt_report_create(struct sxt_sink *sink, const struct sxt_table *const *tables,
                                                 const struct sxt_table *only, struct sxt_report **ret);
void sxt_report_destroy(struct sxt_report *report);
SXT_DEFINE_AUTO(sxt_report)

// Text shows the times in this span without their date, where that is safe. Set it if any are to be shown.
bool sxt_report_shows_times(const struct sxt_report *report);
void sxt_report_set_trace_span(struct sxt_report *report, struct sxt_span span);

// Has every cell of a time column converted, in every format.
typedef sxt_ns sxt_time_converter(const void *context, sxt_ns time);
void sxt_report_convert_times(struct sxt_report *report, sxt_time_converter *converter, const void *context);

// Rewrites a row's cells for people. New text goes in `scratch`.
typedef struct sxt_error *sxt_row_speller(const void *context, const struct sxt_heading *heading,
                                          struct sxt_arena *scratch, struct sxt_value *cells);
// Has it see every row of text. CSV and JSON stay as they are.
void sxt_report_set_speller(struct sxt_report *report, sxt_row_speller *speller, const void *context);

// Is called with no cells when the table begins, and then for each row.
typedef struct sxt_error *sxt_row_watcher(void *context, const struct sxt_heading *heading,
                                          const struct sxt_value *cells);
// Has it see whichever of `tables` begins first, which is then wanted even if it is not shown. NULL ends
// them.
void sxt_report_watch(struct sxt_report *report, const struct sxt_table *const *tables,
                      sxt_row_watcher *watcher, void *context);

// Whether no row and no byte has come.
bool sxt_report_is_empty(const struct sxt_report *report);

// Completes the output. After a `failure`, which it takes and returns, it only closes what was begun.
SXT_MUST_USE struct sxt_error *sxt_report_finish(struct sxt_report *report, struct sxt_error *failure);

// For an analysis that puts reports of its own in front of it.
struct sxt_sink *sxt_report_sink(const struct sxt_report *report);
