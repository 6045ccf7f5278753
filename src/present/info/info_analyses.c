// The part of `info` that says which commands the traces suit, and what to record for the others.
#include "base/intern.h"
#include "present/info/info.h"
#include "query/needs.h"

static const struct sxt_column info_analyses_columns[] = {
    {"name", SXT_COLUMN_TEXT, 0},
    {"available", SXT_COLUMN_BOOL, 0},
    {"missing", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {0},
};
const struct sxt_table sxt_info_analyses_table = {
    .name = "analyses", .title = "Analyses", .columns = info_analyses_columns};

static struct sxt_error *report_table(const struct sxt_query *query, const struct sxt_info_command *commands,
                                      size_t count)
{
    SXT_TRY(sxt_report_begin(query->report, &sxt_info_analyses_table, NULL, 0));
    SXT_AUTO(sxt_text) struct sxt_text missing = {0};
    SXT_EACH_OF(analysis, commands, count) {
        SXT_TRY(sxt_explain_missing(query->set, analysis->missing, &missing));
        for (size_t i = 0; i < missing.length; i++) {
            if (missing.data[i] == '\n')
                missing.data[i] = ' ';
        }
        struct sxt_value cells[] = {sxt_string(analysis->name), sxt_bool(!missing.length),
                                    sxt_text_or_null(&missing)};
        SXT_TRY(sxt_report_row(query->report, cells));
    }
    return sxt_report_end(query->report);
}

// The commands that lack the same things, by what they lack. The first lack nothing.
struct groups {
    struct sxt_interner needs;
    SXT_ARRAY(struct sxt_text) names;
};

static void groups_cleanup(struct groups *groups)
{
    sxt_interner_deinit(&groups->needs);
    for (size_t i = 0; i < groups->names.count; i++)
        sxt_text_deinit(&groups->names.items[i]);
    free(groups->names.items);
}

static struct sxt_error *find_group(struct groups *groups, const char *need, struct sxt_text **ret)
{
    uint32_t number;
    SXT_TRY(sxt_intern(&groups->needs, sxt_str(need), &number));
    SXT_TRY(SXT_REACH(&groups->names, number));
    *ret = &groups->names.items[number];
    return NULL;
}

static struct sxt_error *add_analysis(struct groups *groups, const struct sxt_set *set,
                                      const struct sxt_info_command *analysis)
{
    SXT_AUTO(sxt_lack) struct sxt_lack lack = {0};
    SXT_TRY(analysis->missing ? analysis->missing(set, &lack) : NULL);
    SXT_AUTO(sxt_text) struct sxt_text need = {0};
    sxt_text_lack_briefly(&need, set, &lack);
    struct sxt_text *names;
    SXT_TRY(find_group(groups, sxt_text_string(&need), &names));
    sxt_text_printf(names, "%s%s", names->length ? ", " : "", analysis->name);
    return need.failed ? sxt_no_memory() : sxt_text_error(names);
}

static struct sxt_error *tell(const struct sxt_query *query, const struct sxt_info_command *commands,
                              size_t count)
{
    SXT_AUTO(groups) struct groups groups = {0};
    struct sxt_text *available;
    SXT_TRY(find_group(&groups, "", &available));
    SXT_EACH_OF(analysis, commands, count) {
        if (!analysis->records)
            SXT_TRY(add_analysis(&groups, query->set, analysis));
    }
    SXT_TRY(sxt_report_prose(query->report, "Available: %s.", sxt_text_string(&groups.names.items[0])));
    if (groups.names.count == 1)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_add(&text, "The rest need more. Run one to see in full what to record.");
    for (size_t i = 1; i < groups.names.count; i++)
        sxt_text_printf(&text, "\n%s:%s", sxt_text_string(&groups.names.items[i]),
                        groups.needs.strings.items[i].data);
    return sxt_report_prose(query->report, "%s", SXT_TRY_STRING(&text));
}

struct sxt_error *sxt_info_analyses(const struct sxt_query *query, const struct sxt_info_command *commands,
                                    size_t count)
{
    if (sxt_report_is_overview(query->report))
        return tell(query, commands, count);
    return sxt_report_wants(query->report, &sxt_info_analyses_table) ? report_table(query, commands, count)
                                                                     : NULL;
}
