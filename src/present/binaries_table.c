#include "present/binaries_table.h"

#include <inttypes.h>

static const struct sxt_column binaries_columns[] = {
    {"binary", SXT_COLUMN_TEXT, 0},
    {"addresses", SXT_COLUMN_COUNT, 0},
    {"named", SXT_COLUMN_COUNT, 0},
    {"names_from", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {"problem", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {"advice", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {0},
};
const struct sxt_table sxt_binaries_table = {
    .name = "binaries", .title = "Where names came from, or why they did not", .columns = binaries_columns};

void sxt_sites_note_unnamed(const struct sxt_sites *sites, struct sxt_monitor *monitor)
{
    bool any = false;
    for (uint32_t i = 0; i < sxt_symbols_count(sxt_sites_symbols(sites)); i++)
        any |= sxt_symbols_naming(sxt_sites_symbols(sites), i)->problem != NULL;
    if (any)
        sxt_say(monitor, SXT_NOTE, "some addresses have no name; --table binaries says why");
}

// Reasons are too long for the cells of an overview, so there they are sentences.
struct sxt_error *sxt_sites_report(const struct sxt_sites *sites, const struct sxt_query *query)
{
    enum { MAX_TOLD = 5 };
    bool overview = sxt_report_is_overview(query->report);
    size_t troubled = 0;
    if (!overview)
        SXT_TRY(sxt_report_begin(query->report, &sxt_binaries_table, NULL, 0));
    for (uint32_t i = 0; i < sxt_symbols_count(sxt_sites_symbols(sites)); i++) {
        const struct sxt_naming *naming = sxt_symbols_naming(sxt_sites_symbols(sites), i);
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        const char *advice = sxt_sites_advice(sites, naming, &text);
        SXT_TRY(sxt_text_error(&text));
        troubled += naming->problem != NULL;
        if (overview && naming->problem && troubled <= MAX_TOLD)
            SXT_TRY(sxt_report_prose(
                query->report, "No name for %" PRIu64 " of %" PRIu64 " addresses%s%s: %s. To get them, %s.",
                naming->asked - naming->named, naming->asked, naming->path ? " in " : "",
                naming->path ? naming->path : "", naming->problem, advice));
        const struct sxt_value cells[] = {sxt_string(naming->path),    sxt_uint(naming->asked),
                                          sxt_uint(naming->named),     sxt_string(naming->source),
                                          sxt_string(naming->problem), sxt_string(advice)};
        if (!overview && naming->asked)
            SXT_TRY(sxt_report_row(query->report, cells));
    }
    if (overview ? troubled > MAX_TOLD : troubled && !sxt_report_wants(query->report, &sxt_binaries_table))
        sxt_sites_note_unnamed(sites, query->monitor);
    return overview ? NULL : sxt_report_end(query->report);
}
