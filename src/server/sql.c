// The route `sql`: one SELECT over the shared set, with no way to reach files.
#include "sql/sql.h"

#include "server/command.h"
#include "server/table_sink.h"

enum { USUAL_ROWS = 2000, MOST_ROWS = 100000 };

static struct sxt_error *answer(struct sxt_call *call)
{
    const char *text = sxt_call_text(call, "query");
    const struct sxt_setting asked = {"query", text};
    int64_t rows = USUAL_ROWS;
    if (!text || sxt_sql_is_blank(text))
        return sxt_fail(SXT_E_USAGE, "`query` needs a statement");
    SXT_TRY(sxt_call_integer(call, "rows", 0, MOST_ROWS, &rows));
    SXT_TRY(sxt_call_await_index(call));

    const struct sxt_query query = {.set = call->set, .span = SXT_ALL_TIME, .monitor = call->monitor};
    SXT_AUTO(sxt_sql) struct sxt_sql *sql = NULL;
    SXT_TRY(sxt_sql_create(&query, SXT_SQL_READ_ONLY, &sql));
    SXT_AUTO(sxt_table_sink) struct sxt_table_sink sink;
    sxt_table_sink_init(&sink, SXT_FORMAT_JSON);
    sink.out = &call->out;
    sink.most_rows = (uint64_t)rows;
    sink.lone_table = true;
    sxt_put_open(&call->out, NULL, '{');
    sxt_put_open(&call->out, "tables", '{');
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_sql_run(sql, &text, &sink.sink);
    if (err && !sink.stopped)
        return SXT_TAKE(err);
    sxt_put_close(&call->out, '}');
    SXT_TRY(sxt_put_simple_command(call, "sql", SXT_CLOCKS_CORRECTED, asked));
    sxt_put_close(&call->out, '}');
    return sxt_sql_is_blank(text) ? NULL : sxt_fail(SXT_E_USAGE, "only one statement can be run at a time");
}

const struct sxt_route sxt_sql_route = {
    .name = "sql", .needs = SXT_NEEDS_SET, .answer = answer, .heavy = true};
