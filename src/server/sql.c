// The route `sql`: one SELECT, as the command line would answer it, but with no way to reach files.
#include "sql/sql.h"

#include "server/command.h"
#include "server/run.h"

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    const char *text = *(const char *const *)args;
    sxt_report_set_answered(query->report);
    SXT_AUTO(sxt_sql) struct sxt_sql *sql = NULL;
    SXT_TRY(sxt_sql_create(query, SXT_SQL_READ_ONLY, &sql));
    SXT_TRY(sxt_sql_run(sql, &text, sxt_report_sink(query->report)));
    return sxt_sql_is_blank(text) ? NULL : sxt_fail(SXT_E_USAGE, "only one statement can be run at a time");
}

static const struct sxt_analysis statement = {
    .name = "sql",
    .options = (const struct sxt_option[]){{.name = "query", .type = SXT_OPTION_TEXT, .value = "SQL"}, {0}},
    .args_size = sizeof(const char *),
    .run = run,
};

static struct sxt_error *answer(struct sxt_call *call)
{
    const char *text = sxt_call_text(call, "query");
    if (!text || sxt_sql_is_blank(text))
        return sxt_fail(SXT_E_USAGE, "`query` needs a statement");
    SXT_AUTO_FREE struct sxt_settings settings = {0};
    SXT_TRY(SXT_PUSH(&settings.list, (struct sxt_setting){"query", .value = text}));
    SXT_TRY(sxt_inherit_settings(call, statement.clocks, false, &settings));
    return sxt_call_analysis(call, &statement, &settings);
}

const struct sxt_http_route sxt_sql_route = {
    .name = "sql", .needs = SXT_NEEDS_SET, .answer = answer, .heavy = true, .reopens = true};
