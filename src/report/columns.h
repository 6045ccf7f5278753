// columns.h: what the report's own sinks share.
#pragma once

#include <assert.h>

#include "server/json.h"
#include "table/sink.h"

// A text from a trace is cut to so many bytes.
enum { SXT_REPORT_LONGEST_TEXT = 400 };

// Finds where the columns with these names are.
static inline void sxt_find_columns(const struct sxt_heading *heading, const char *const *names, size_t count,
                                    size_t *ret)
{
    for (size_t i = 0; i < count; i++) {
        for (ret[i] = 0; strcmp(heading->columns[ret[i]].name, names[i]) != 0; ret[i]++)
            assert(ret[i] + 1 < heading->count);
    }
}

// Replaces `out` with an object that has these columns of a row.
static inline struct sxt_error *sxt_pick_cells(struct sxt_text *out, const struct sxt_heading *heading,
                                               const struct sxt_value *cells, const size_t *columns,
                                               size_t count)
{
    out->length = 0;
    sxt_put_open(out, NULL, '{');
    for (size_t i = 0; i < count; i++)
        sxt_put_brief(out, heading->columns[columns[i]].name, cells[columns[i]], SXT_REPORT_LONGEST_TEXT);
    sxt_put_close(out, '}');
    return sxt_text_error(out);
}
