// The route `run`: an analysis, as the command line would answer it. Each call opens a set of its own, since
// a set's monitor and damage log are shared by all who read it.

#include "server/run.h"

#include "analysis/options.h"
#include "server/command.h"
#include "server/table_sink.h"

enum { USUAL_ROWS = 2000, MOST_ROWS = 100000 };

// A flag may be bare or empty, or 1 or 0 as elsewhere in a query.
static struct sxt_error *add_parameter(const struct sxt_call *call, const struct sxt_analysis *analysis,
                                       struct sxt_setting setting, struct sxt_settings *settings)
{
    const struct sxt_option *option;
    SXT_TRY(sxt_option_find(analysis, setting.name, &option));
    if (sxt_option_names_a_file(option) || sxt_is(setting.name, "jobs"))
        return sxt_fail(SXT_E_USAGE, "--%s can only be given on the command line", setting.name);
    // An analysis may hold this many of something in memory.
    if (sxt_option_is_a_count(option))
        SXT_TRY(sxt_call_integer(call, setting.name, 0, MOST_ROWS, &(int64_t){0}));
    if (option->type == SXT_OPTION_FLAG && setting.value) {
        if (sxt_is(setting.value, "0") || sxt_is(setting.value, "false"))
            return NULL;
        if (!*setting.value || sxt_is(setting.value, "1") || sxt_is(setting.value, "true"))
            setting.value = NULL;
    }
    return SXT_PUSH(&settings->list, setting);
}

static struct sxt_error *gather_settings(const struct sxt_call *call, const struct sxt_analysis *analysis,
                                         struct sxt_settings *settings)
{
    bool own_clocks = false;
    for (size_t i = 0; i < call->parameter_count; i++) {
        struct sxt_setting setting = call->parameters[i];
        if (sxt_is(setting.name, "rows"))
            continue;
        SXT_TRY(add_parameter(call, analysis, setting, settings));
        own_clocks |= sxt_option_has_role(setting.name, SXT_FITS_CLOCKS);
    }
    struct sxt_texts models = call->dataset->source.models;
    for (size_t i = 0; sxt_is(analysis->name, "state") && i < models.count; i++)
        SXT_TRY(SXT_PUSH(&settings->list, (struct sxt_setting){"model", .value = models.items[i]}));
    return sxt_inherit_settings(call, analysis->clocks, own_clocks, settings);
}

static void put_remarks(struct sxt_call *call, const struct sxt_table_sink *sink)
{
    struct sxt_text *out = &call->out;
    sxt_put_open(out, "prose", '[');
    sxt_text_append(out, sink->prose.data, sink->prose.length);
    sxt_put_close(out, ']');
    if (sink->lines.length)
        sxt_put_str(out, "lines", (struct sxt_str){sink->lines.data, sink->lines.length});
    sxt_put_open(out, "notes", '[');
    sxt_put_notes(out, call->notes, SXT_NOTE);
    sxt_put_close(out, ']');
    sxt_put_open(out, "warnings", '[');
    sxt_put_notes(out, call->notes, SXT_WARNING);
    sxt_put_close(out, ']');
}

static struct sxt_error *find_served(const char *name, const struct sxt_analysis **ret)
{
    struct sxt_error *unknown = sxt_analysis_find(name, ret);
    if (unknown) {
        unknown->code = SXT_E_NOT_FOUND;
        return unknown;
    }
    return sxt_analysis_only_reads(*ret)
               ? NULL
               : sxt_fail(SXT_E_USAGE, "%s can only be run on the command line", name);
}

struct sxt_error *sxt_call_analysis(struct sxt_call *call, const struct sxt_analysis *analysis,
                                    const struct sxt_settings *settings)
{
    int64_t rows = USUAL_ROWS;
    SXT_TRY(sxt_call_integer(call, "rows", 0, MOST_ROWS, &rows));
    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_TRY(sxt_invocation_create(analysis, settings->list.items, settings->list.count, &invocation));
    if (analysis->tables)
        sxt_invocation_use_timeline(invocation);
    // It would build the same files a second time.
    SXT_TRY(sxt_call_await_index(call));

    const char *format = sxt_call_text(call, "format");
    SXT_AUTO(sxt_table_sink) struct sxt_table_sink sink;
    sxt_table_sink_init(&sink, analysis->tables && format && sxt_is(format, "text") ? SXT_FORMAT_TEXT
                                                                                    : SXT_FORMAT_JSON);
    sink.out = &call->out;
    sink.most_rows = (uint64_t)rows;
    sink.lone_table =
        sxt_call_text(call, "table") || !analysis->tables || (!analysis->tables[1] && !analysis->tables_at);
    sxt_put_open(&call->out, "tables", '{');
    SXT_AUTO(sxt_error)
    struct sxt_error *err =
        sxt_invocation_run(invocation, call->dataset->source.paths, &sink.sink, call->timeline.monitor);
    if (err && !sink.stopped)
        return SXT_TAKE(err);
    sxt_put_close(&call->out, '}');
    put_remarks(call, &sink);
    sxt_put_command(call, analysis->name, settings, invocation);
    return NULL;
}

static struct sxt_error *answer(struct sxt_call *call)
{
    const struct sxt_analysis *analysis;
    int64_t rows = USUAL_ROWS;
    SXT_AUTO_FREE struct sxt_settings settings = {0};
    SXT_TRY(find_served(call->rest, &analysis));
    SXT_TRY(sxt_call_integer(call, "rows", 0, MOST_ROWS, &rows));
    SXT_TRY(gather_settings(call, analysis, &settings));
    // Alone, --over keeps every pair beyond it in memory. One more than fits shows that the table was cut.
    if (sxt_call_text(call, "over") && !sxt_call_text(call, "top"))
        SXT_TRY(SXT_PUSH(&settings.list, (struct sxt_setting){"top", NULL, SXT_AS_NUMBER, rows + 1}));
    return sxt_call_analysis(call, analysis, &settings);
}

const struct sxt_http_route sxt_run_route = {.name = "run",
                                             .needs = SXT_NEEDS_SET,
                                             .answer = answer,
                                             .heavy = true,
                                             .reopens = true,
                                             .takes_rest = true};
