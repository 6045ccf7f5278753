// check.h: conditions on the figures of an answer, as --check takes them: `p99 < 2ms && lost_events == 0`.
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"
#include "table/report.h"

struct sxt_check {
    const char *text, *name; // All of it, and its column's.
    size_t column;
    bool is_duration;
    unsigned accepted; // A bit each for less, equal and greater.
    int64_t bound;
};

struct sxt_checks {
    SXT_ARRAY(struct sxt_check) list;
    struct sxt_arena arena;
};

// A bound on a real column is in these parts of one.
enum { SXT_CHECK_REAL_SCALE = 1000 };

// `columns` are ended by one with no name; those that hold figures can be checked. NULL text gives no checks.
SXT_MUST_USE struct sxt_error *sxt_checks_init(struct sxt_checks *checks, const struct sxt_column *columns,
                                               const char *text);
void sxt_checks_deinit(struct sxt_checks *checks);
SXT_DEFINE_AUTO_VALUE(sxt_checks)

// The values that a figure may have, both ends included.
struct sxt_bounds {
    int64_t low, high;
};

// Whether it holds for all of them.
bool sxt_check_holds(const struct sxt_check *check, struct sxt_bounds range);
// Appends a value of the check's column.
void sxt_check_describe(const struct sxt_check *check, int64_t value, struct sxt_text *out);
