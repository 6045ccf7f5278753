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

void sxt_note_unnamed(const struct sxt_symbols *symbols, struct sxt_monitor *monitor)
{
    bool any = false;
    for (uint32_t i = 0; i < sxt_symbols_count(symbols); i++)
        any |= sxt_symbols_naming(symbols, i)->problem != NULL;
    if (any)
        sxt_say(monitor, SXT_NOTE, "some addresses have no name; --table binaries says why");
}

static uint64_t unnamed(const struct sxt_symbols *symbols, uint32_t binary)
{
    return sxt_symbols_naming(symbols, binary)->asked - sxt_symbols_naming(symbols, binary)->named;
}

// Reasons are too long for the cells of an overview, so there they are sentences.
struct sxt_error *sxt_report_binaries(const struct sxt_symbols *symbols, const struct sxt_sites *sites,
                                      const struct sxt_query *query)
{
    enum { MAX_TOLD = 5 };
    bool overview = sxt_report_is_overview(query->report);
    size_t troubled = 0, most_told = sites ? MAX_TOLD : 1;
    // Samples are of every program on a machine, so only the one that lacks the most names is told of.
    uint32_t worst = 0;
    for (uint32_t i = 0; i < sxt_symbols_count(symbols); i++)
        worst = unnamed(symbols, i) > unnamed(symbols, worst) ? i : worst;
    if (!overview)
        SXT_TRY(sxt_report_begin(query->report, &sxt_binaries_table, NULL, 0));
    for (uint32_t i = 0; i < sxt_symbols_count(symbols); i++) {
        const struct sxt_naming *naming = sxt_symbols_naming(symbols, i);
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        const char *advice = sites ? sxt_sites_advice(sites, naming, &text) : naming->advice;
        SXT_TRY(sxt_text_error(&text));
        troubled += naming->problem != NULL;
        if (overview && naming->problem && (sites ? troubled <= most_told : i == worst))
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
    if (overview ? troubled > most_told : troubled && !sxt_report_wants(query->report, &sxt_binaries_table))
        sxt_note_unnamed(symbols, query->monitor);
    return overview ? NULL : sxt_report_end(query->report);
}
