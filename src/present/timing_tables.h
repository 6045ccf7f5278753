// timing_tables.h: the tables `summary`, `histogram` and `worst` of measured durations, and the bytes of
// `io`.
#pragma once

#include "timing/io.h"

// A command's `summary` may add a column for failures to these, and its `worst` a few of any kind.
// clang-format off
#define SXT_TIMING_SUMMARY_COLUMNS \
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST}, \
    {"name", SXT_COLUMN_TEXT, 0}, \
    {"groups", SXT_COLUMN_KEYS, 0}, \
    {"count", SXT_COLUMN_COUNT, 0}, \
    {"min", SXT_COLUMN_DURATION, 0}, \
    {"mean", SXT_COLUMN_DURATION, 0}, \
    {"p99", SXT_COLUMN_DURATION, 0}, \
    {"max", SXT_COLUMN_DURATION, 0}, \
    {"total", SXT_COLUMN_DURATION, 0}
#define SXT_TIMING_WORST_COLUMNS(comm_flags) \
    {"duration", SXT_COLUMN_DURATION, 0}, \
    {"start", SXT_COLUMN_TIME, 0}, \
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL}, \
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_SPARE}, \
    {"name", SXT_COLUMN_TEXT, 0}, \
    {"groups", SXT_COLUMN_KEYS, 0}, \
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD}, \
    {"pid", SXT_COLUMN_ID, SXT_COLUMN_DETAIL}, \
    {"comm", SXT_COLUMN_TEXT, comm_flags}, \
    {"cpu", SXT_COLUMN_ID, 0}
// clang-format on

extern const struct sxt_table sxt_io_processes_table, sxt_io_files_table;

SXT_MUST_USE struct sxt_error *sxt_report_timing(struct sxt_timing *timing);
SXT_MUST_USE struct sxt_error *sxt_report_io_totals(struct sxt_timing *timing, struct sxt_io_totals *totals);
