#include "analysis/request_command.h"
#include "api/api.h"
#include "query/notices.h"
#include "trace/stretches.h"

const char *sextant_version(void)
{
    return SXT_VERSION;
}

// Opening is an invocation that is never answered.
static const struct sxt_analysis opening = {.name = "sextant_traces_open", .messages = sxt_guess_messages};

static void hear(void *context, enum sxt_severity severity, const char *text)
{
    static const enum sextant_severity severities[] = {
        [SXT_NOTE] = SEXTANT_NOTE, [SXT_WARNING] = SEXTANT_WARNING, [SXT_DAMAGE] = SEXTANT_DAMAGE};
    const sextant_traces *traces = context;
    if (traces->listener)
        traces->listener(traces->context, severities[severity], text);
}

static struct sxt_error *keep_setting(sextant_traces *traces, const char *name, const char *value)
{
    const struct sxt_option *option;
    SXT_TRY(sxt_option_find(&opening, name, &option));
    if (!sxt_option_has_role(name, SXT_SHAPES_SET | SXT_READS_FILES))
        return sxt_fail(SXT_E_USAGE, "'%s' is not an option for opening traces", name);
    const char *copy = sxt_arena_string(&traces->arena, value);
    return copy ? SXT_PUSH(&traces->settings, (struct sxt_setting){option->name, .value = copy})
                : sxt_no_memory();
}

static struct sxt_error *open_traces(sextant_traces *traces, const char *const *paths,
                                     const char *const *options)
{
    for (; *paths; paths++) {
        const char *path = sxt_arena_string(&traces->arena, *paths);
        SXT_TRY(path ? SXT_PUSH(&traces->paths, path) : sxt_no_memory());
    }
    for (; options && *options; options += 2) {
        SXT_TRY(sxt_check_has_value(options));
        SXT_TRY(keep_setting(traces, options[0], options[1]));
    }
    SXT_TRY(
        sxt_invocation_create(&opening, traces->settings.items, traces->settings.count, &traces->invocation));
    return sxt_invocation_open(traces->invocation,
                               (struct sxt_paths){traces->paths.items, traces->paths.count}, &traces->monitor,
                               &traces->set);
}

sextant_error *sextant_traces_open(const char *const *paths, const char *const *options,
                                   sextant_listener *listener, void *context, sextant_traces **ret)
{
    sextant_traces *traces = malloc(sizeof(*traces));
    if (!traces)
        return sxt_public_error(sxt_no_memory());
    *traces = (sextant_traces){
        .monitor = {.message = hear, .context = traces}, .listener = listener, .context = context};
    struct sxt_error *err = open_traces(traces, paths, options);
    if (err)
        sextant_traces_close(traces);
    else
        *ret = traces;
    return sxt_public_error(err);
}

void sextant_traces_close(sextant_traces *traces)
{
    if (!traces)
        return;
    if (traces->set && traces->listener)
        sxt_tell_gaps(traces->set, SXT_ALL_TIME, &traces->monitor);
    sxt_set_destroy(traces->set);
    sxt_invocation_destroy(traces->invocation);
    free(traces->paths.items);
    free(traces->settings.items);
    sxt_arena_deinit(&traces->arena);
    free(traces);
}

sextant_error *sextant_traces_span(const sextant_traces *traces, int64_t *first, int64_t *last)
{
    struct sxt_span span;
    struct sxt_error *err = sxt_set_span(traces->set, &span);
    if (err || sxt_span_is_empty(span))
        return sxt_public_error(err ? err : sxt_fail(SXT_E_NOT_FOUND, "no event has a time"));
    span = sxt_recorded_extent(traces->set, span);
    *first = span.begin;
    *last = span.end;
    return NULL;
}
