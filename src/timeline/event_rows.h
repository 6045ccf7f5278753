// event_rows.h: which row of the view of threads an event belongs to: its thread's, or else that of its name.
// Names are numbered in the order of the set's classes, so all instances agree. One thread at a time.
#pragma once

#include "base/intern.h"
#include "expr/expr.h"
#include "timeline/timeline.h"

struct sxt_event_rows {
    struct sxt_expr_list facts;
    struct sxt_expr_env env;
    struct sxt_interner names;
    uint32_t *name_of_class;
};

SXT_MUST_USE struct sxt_error *sxt_event_rows_init(struct sxt_event_rows *event_rows,
                                                   const struct sxt_set *set);
void sxt_event_rows_deinit(struct sxt_event_rows *event_rows);

struct sxt_row sxt_place_event(struct sxt_event_rows *event_rows, const struct sxt_event *event);
// Text is good until the next call.
struct sxt_value sxt_event_rows_fact(struct sxt_event_rows *event_rows, const struct sxt_event *event,
                                     enum sxt_thread_fact fact);

enum { SXT_MOST_NUMBERED_ROWS = 50000 };

// Numbers rows in the order in which they come. A zeroed one is empty.
struct sxt_row_numbers {
    struct sxt_interner known;
    struct sxt_row last;
    uint32_t last_number;
};

// Gives SXT_NONE for a new row once there are too many.
SXT_MUST_USE struct sxt_error *sxt_number_row(struct sxt_row_numbers *numbers, struct sxt_row row,
                                              uint32_t *ret);
// Or SXT_NONE.
uint32_t sxt_number_of_row(const struct sxt_row_numbers *numbers, struct sxt_row row);
struct sxt_row sxt_row_of_number(const struct sxt_row_numbers *numbers, uint32_t number);
