#include "present/call_tables.h"

#include <inttypes.h>

#include "aggregate/top.h"
#include "base/escape.h"
#include "table/human.h"

static const struct sxt_column functions_columns[] = {
    {"function", SXT_COLUMN_TEXT, 0},
    {"calls", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"self", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL | SXT_COLUMN_BAR},
    {"total", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"mean", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"max", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"missing_exits", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"missing_entries", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"source", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_LONG},
    {"binary", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"address", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"samples", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"total_samples", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"percent", SXT_COLUMN_REAL, SXT_COLUMN_OPTIONAL},
    {"total_percent", SXT_COLUMN_REAL, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {0},
};
const struct sxt_table sxt_functions_table = {
    .name = "functions", .title = "Functions, by their own time", .columns = functions_columns};

static const struct sxt_column stacks_columns[] = {
    {"stack", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {"self", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"count", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {0},
};
const struct sxt_table sxt_stacks_table = {.name = "stacks",
                                           .title = "Folded stacks, outermost function first",
                                           .columns = stacks_columns,
                                           .on_request = true};

static struct sxt_error *offer_function(const struct sxt_call_stacks *stacks, uint32_t number,
                                        struct sxt_top *rows)
{
    const struct sxt_function *function = &stacks->functions.items[number];
    struct sxt_site site;
    SXT_TRY(sxt_sites_describe(stacks->sites, number, &site));
    struct sxt_rank rank = {function->self, -(sxt_ns)function->calls};
    bool measured = function->timed || function->total;
    const struct sxt_value cells[] = {
        sxt_string(site.name),
        sxt_uint(function->calls),
        measured ? sxt_int(function->self) : sxt_null(),
        measured ? sxt_int(function->total) : sxt_null(),
        function->timed ? sxt_int(function->timed_sum / (sxt_ns)function->timed) : sxt_null(),
        function->timed ? sxt_int(function->longest) : sxt_null(),
        sxt_uint(function->missing_exits),
        sxt_uint(function->missing_entries),
        sxt_string(site.source),
        sxt_string(site.binary),
        sxt_string(site.address),
        sxt_null(),
        sxt_null(),
        sxt_null(),
        sxt_null(),
    };
    return sxt_top_admits(rows, rank) ? sxt_top_add(rows, rank, cells, SXT_COUNT(cells)) : NULL;
}

struct sxt_error *sxt_report_functions(const struct sxt_call_stacks *stacks, uint64_t top)
{
    struct sxt_report *report = stacks->query->report;
    SXT_AUTO(sxt_top)
    struct sxt_top rows = {.limit = sxt_report_rows_to_give(report, &sxt_functions_table, top)};
    struct sxt_function sum = {.missing_entries = stacks->nameless_exits};
    uint64_t count = 0;
    for (uint32_t i = 0; i < stacks->functions.count; i++) {
        const struct sxt_function *function = &stacks->functions.items[i];
        if (!function->calls && !function->total && !function->missing_entries)
            continue;
        count++;
        sum.calls += function->calls;
        sum.missing_exits += function->missing_exits;
        sum.missing_entries += function->missing_entries;
        SXT_TRY(offer_function(stacks, i, &rows));
    }
    SXT_TRY(sxt_top_report_table(&rows, report, &sxt_functions_table));

    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_counted(&text, sum.calls, "call");
    sxt_text_add(&text, " of ");
    sxt_text_counted(&text, count, "function");
    sxt_text_add(&text, count > top ? "; --table functions lists them all." : ".");
    if (sum.missing_exits) {
        sxt_text_add(&text, " No exit was found for ");
        sxt_text_counted(&text, sum.missing_exits, "call");
        sxt_text_char(&text, '.');
    }
    if (sum.missing_entries) {
        sxt_text_add(&text, " No entry was found for ");
        sxt_text_counted(&text, sum.missing_entries, "exit");
        sxt_text_char(&text, '.');
    }
    SXT_TRY(sxt_text_error(&text));
    return count || sum.missing_entries ? sxt_report_prose(report, "%s", sxt_text_string(&text)) : NULL;
}

// Neither a semicolon nor a line end in a name may pass for part of the format.
static struct sxt_error *fold(const struct sxt_folding *folding, uint32_t path, struct sxt_text *out)
{
    const struct sxt_call_path *paths = folding->paths;
    SXT_AUTO_ARRAY(uint32_t) chain = {0};
    for (; path != SXT_NONE; path = paths[path].caller)
        SXT_TRY(SXT_PUSH(&chain, paths[path].site));
    while (chain.count--) {
        const char *name;
        SXT_TRY(folding->name(folding->context, chain.items[chain.count], &name));
        size_t at = out->length;
        sxt_printable(out, sxt_str(name));
        for (; at < out->length; at++)
            if (out->data[at] == ';')
                out->data[at] = ':';
        if (chain.count)
            sxt_text_char(out, ';');
    }
    return sxt_text_error(out);
}

struct sxt_error *sxt_report_folded(struct sxt_report *report, const struct sxt_folding *folding,
                                    bool as_lines)
{
    SXT_AUTO(sxt_text) struct sxt_text line = {0};
    if (!as_lines)
        SXT_TRY(sxt_report_begin(report, &sxt_stacks_table, NULL, 0));
    for (uint32_t i = 0; i < folding->count; i++) {
        sxt_ns self = folding->paths[i].self;
        if (!self)
            continue;
        line.length = 0;
        SXT_TRY(fold(folding, i, &line));
        if (as_lines) {
            sxt_text_printf(&line, " %" PRId64 "\n", self);
            SXT_TRY(sxt_text_error(&line));
            SXT_TRY(sxt_report_write(report, line.data, line.length));
        } else {
            const struct sxt_value cells[] = {sxt_bytes(line.data, line.length),
                                              folding->counts ? sxt_null() : sxt_int(self),
                                              folding->counts ? sxt_int(self) : sxt_null()};
            SXT_TRY(sxt_report_row(report, cells));
        }
    }
    return as_lines ? NULL : sxt_report_end(report);
}

static struct sxt_error *name_site(void *sites, uint32_t number, const char **ret)
{
    struct sxt_site site;
    SXT_TRY(sxt_sites_describe(sites, number, &site));
    *ret = site.name;
    return NULL;
}

struct sxt_error *sxt_report_stacks(const struct sxt_call_stacks *stacks, bool as_lines)
{
    struct sxt_folding folding = {stacks->paths.items, stacks->paths.count, name_site,
                                  .context = stacks->sites};
    return sxt_report_folded(stacks->query->report, &folding, as_lines);
}
