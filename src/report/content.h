// content.h: what a report holds, as JSON for web/src/report: the answers of other commands, each within a
// number of bytes, and the command line that gives each in full.
#pragma once

#include "analysis/invocation.h"
#include "server/notes.h"

enum { SXT_REPORT_USUAL_TOP = 50 };

struct sxt_report_order {
    struct sxt_query *query;
    struct sxt_paths paths;
    const struct sxt_setting *settings; // Those of `report`. Each command is given the ones that concern it.
    size_t setting_count;
    const uint64_t *top;     // Or NULL.
    const char *before;      // Or NULL.
    struct sxt_notes *notes; // They hear what the query's monitor is told.
};

// Appends one object, of at most about 4.6 MB.
SXT_MUST_USE struct sxt_error *sxt_report_content(const struct sxt_report_order *order, struct sxt_text *out);
