// Runs an analysis into a sink that hands each row to the caller.
#include "api/api.h"

struct row_sink {
    struct sxt_sink sink;
    sextant_row_reader *reader;
    void *context;
};

static struct sxt_error *give_row(struct sxt_sink *sink, const struct sxt_value *cells)
{
    const struct row_sink *rows = (const struct row_sink *)sink;
    return rows->reader(rows->context, &(sextant_row){&sink->heading, cells})
               ? sxt_fail(SXT_E_CANCELLED, "the reader of the rows asked to stop")
               : NULL;
}

static struct sxt_error *refuse_bytes(struct sxt_sink *sink, const char *bytes, size_t length)
{
    (void)sink, (void)bytes, (void)length;
    return sxt_fail(SXT_E_USAGE, "with these options the answer is not a table");
}

static const struct sxt_sink_ops row_ops = {.row = give_row, .write = refuse_bytes};

static struct sxt_error *create_invocation(const sextant_traces *traces, const struct sxt_analysis *analysis,
                                           const char *const *options, struct sxt_invocation **ret)
{
    SXT_AUTO_ARRAY(struct sxt_setting) settings = {0};
    // An answer may suggest commands, which must open the traces in the same way.
    for (size_t i = 0; i < traces->settings.count; i++) {
        struct sxt_setting setting = traces->settings.items[i];
        if (analysis->clocks != SXT_CLOCKS_SHOWN || strcmp(setting.name, "no-sync") != 0)
            SXT_TRY(SXT_PUSH(&settings, setting));
    }
    for (; options && *options; options += 2) {
        SXT_TRY(sxt_check_has_value(options));
        if (sxt_option_has_role(*options, SXT_SHAPES_SET | SXT_READS_FILES))
            return sxt_fail(SXT_E_USAGE, "'%s' is an option for sextant_traces_open", *options);
        if (strcmp(*options, "format") == 0)
            return sxt_fail(SXT_E_USAGE, "'format' does not apply: the answer comes as rows");
        SXT_TRY(SXT_PUSH(&settings, (struct sxt_setting){options[0], .value = options[1]}));
    }
    return sxt_invocation_create(analysis, settings.items, settings.count, ret);
}

static struct sxt_error *run(const sextant_traces *traces, const char *name, const char *const *options,
                             struct sxt_sink *sink, bool *check_failed)
{
    const struct sxt_analysis *analysis;
    SXT_TRY(sxt_analysis_find(name, &analysis));
    if (!analysis->tables || analysis->records || analysis->writes)
        return sxt_fail(SXT_E_USAGE, "%s is for the command line: it writes lines or files, and no tables",
                        name);
    if (analysis->compares)
        return sxt_fail(SXT_E_USAGE, "%s is for the command line: it reads two recordings", name);
    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_TRY(create_invocation(traces, analysis, options, &invocation));
    struct sxt_paths paths = {traces->paths.items, traces->paths.count};
    SXT_TRY(sxt_invocation_answer(invocation, traces->set, paths, sink, traces->set->monitor));
    *check_failed = sxt_invocation_check_failed(invocation);
    return NULL;
}

sextant_error *sextant_run(const sextant_traces *traces, const char *analysis, const char *const *options,
                           sextant_row_reader *reader, void *context)
{
    struct row_sink rows = {{.ops = &row_ops, .format = SXT_FORMAT_JSON}, reader, context};
    bool check_failed = false;
    struct sxt_error *err = run(traces, analysis, options, &rows.sink, &check_failed);
    return check_failed ? sxt_public_error_of(SEXTANT_E_CHECK, "the check does not hold")
                        : sxt_public_error(err);
}
