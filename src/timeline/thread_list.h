// thread_list.h: the threads that get a row: all that fit a window and some words, or of very many the
// busiest.
#pragma once

#include "timeline/row_entry.h"

struct sxt_thread_choice {
    struct sxt_span window;
    const char *words;      // Each must be in its name, its ids or its host's name. May be NULL.
    struct sxt_rows wanted; // Listed whatever the rest says.
};

SXT_MUST_USE struct sxt_error *sxt_list_threads(struct sxt_timeline *timeline,
                                                const struct sxt_thread_choice *asked,
                                                struct sxt_row_visitor visitor, uint64_t *omitted);
