#include "present/sample_tables.h"

#include "aggregate/top.h"
#include "base/escape.h"
#include "present/call_tables.h"

static const struct sxt_column off_cpu_columns[] = {
    {"function", SXT_COLUMN_TEXT, 0},
    {"waits", SXT_COLUMN_COUNT, 0},
    {"self", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
    {"total", SXT_COLUMN_DURATION, 0},
    {"source", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_LONG},
    {"binary", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {0},
};
const struct sxt_table sxt_off_cpu_table = {.name = "off_cpu",
                                            .title = "Functions, by the time that threads waited in them",
                                            .columns = off_cpu_columns};

static struct sxt_value percent(const struct sxt_sample_profile *profile, sxt_ns part)
{
    return profile->weight ? sxt_float((double)(((sxt_i128)part * 20000 / profile->weight + 1) >> 1) / 100)
                           : sxt_null();
}

static struct sxt_error *offer(struct sxt_top *rows, const struct sxt_sample_profile *profile, bool off_cpu,
                               const struct sxt_sampled_function *sums,
                               const struct sxt_named_function *function)
{
    struct sxt_rank rank = {sums->self, -sums->total};
    if (!sxt_top_admits(rows, rank))
        return NULL;
    struct sxt_value name = sxt_string(function->name), source = sxt_string(function->source),
                     binary = sxt_string(function->binary), none = sxt_null();
    struct sxt_value self = profile->timed ? sxt_int(sums->self) : none,
                     total = profile->timed ? sxt_int(sums->total) : none;
    const struct sxt_value off[] = {name, sxt_uint(sums->samples), self, total, source, binary};
    // clang-format off
    const struct sxt_value on[] = {
        name, none, self, total, none, none, none, none, source, binary, none,
        sxt_uint(sums->samples), sxt_uint(sums->total_samples), percent(profile, sums->self), percent(profile, sums->total)};
    // clang-format on
    return off_cpu ? sxt_top_add(rows, rank, off, SXT_COUNT(off))
                   : sxt_top_add(rows, rank, on, SXT_COUNT(on));
}

static struct sxt_error *report_profile(struct sxt_report *report, const struct sxt_table *table,
                                        const struct sxt_stacks *stacks,
                                        const struct sxt_sample_profile *profile, uint64_t top)
{
    bool off_cpu = table == &sxt_off_cpu_table;
    if (!profile->event && sxt_report_is_overview(report) && off_cpu)
        return NULL;
    SXT_AUTO(sxt_top)
    struct sxt_top rows = {.limit = sxt_report_rows_to_give(report, table, top), .by_cells = true};
    uint64_t count = 0;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (!profile->functions.items[i].total_samples)
            continue;
        count++;
        SXT_TRY(offer(&rows, profile, off_cpu, &profile->functions.items[i], sxt_stacks_function(stacks, i)));
    }
    SXT_TRY(sxt_top_report_table(&rows, report, table));
    if (!count)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_counted(&text, profile->samples, off_cpu ? "wait" : "sample");
    if (!off_cpu) {
        sxt_text_add(&text, " of ");
        sxt_printable(&text, sxt_str(profile->event));
    }
    sxt_text_add(&text, " in ");
    sxt_text_counted(&text, count, "function");
    if (count > top)
        sxt_text_printf(&text, "; --table %s lists them all", table->name);
    SXT_TRY(sxt_text_error(&text));
    return sxt_report_prose(report, "%s.", sxt_text_string(&text));
}

struct sxt_error *sxt_report_on_cpu(struct sxt_report *report, const struct sxt_stacks *stacks,
                                    const struct sxt_sample_profile *profile, uint64_t top)
{
    return report_profile(report, &sxt_functions_table, stacks, profile, top);
}

struct sxt_error *sxt_report_off_cpu(struct sxt_report *report, const struct sxt_stacks *stacks,
                                     const struct sxt_sample_profile *profile, uint64_t top)
{
    return report_profile(report, &sxt_off_cpu_table, stacks, profile, top);
}

static struct sxt_error *name_function(void *stacks, uint32_t number, const char **ret)
{
    *ret = sxt_stacks_function(stacks, number)->name;
    return NULL;
}

struct sxt_error *sxt_report_sampled_stacks(struct sxt_report *report, struct sxt_stacks *stacks,
                                            const struct sxt_sample_profile *profile, bool as_lines)
{
    struct sxt_folding folding = {profile->paths.items, profile->paths.count, name_function, stacks,
                                  !profile->timed};
    return sxt_report_folded(report, &folding, as_lines);
}
