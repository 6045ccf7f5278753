#include "analysis/invocation.h"

#include "analysis/options.h"
#include "base/escape.h"
#include "base/names.h"
#include "base/parallel.h"
#include "base/time_text.h"
#include "index/threads/lookup.h"
#include "present/object_ids.h"
#include "query/notices.h"
#include "trace/open.h"
#include "trace/stretches.h"
#include "trace/team_share.h"

// A time option that waits for the trace.
struct pending_time {
    const char *name;
    sxt_ns *place;
    struct sxt_moment moment;
};

struct sxt_invocation {
    const struct sxt_analysis *analysis;
    void *args;
    struct sxt_common_args common;
    struct sxt_open_options open;
    const struct sxt_table *const *tables, *only;
    SXT_ARRAY(struct pending_time) times;
    struct sxt_text same_clock; // As in a query.
    bool check_failed, on_timeline;
    bool counts_on; // The last answer was on a timeline that differs from the recorded times.
    struct sxt_arena arena;
};

void sxt_invocation_destroy(struct sxt_invocation *request)
{
    if (!request)
        return;
    free(request->times.items);
    sxt_text_deinit(&request->same_clock);
    sxt_arena_deinit(&request->arena);
    free(request);
}

static struct sxt_error *set_option(struct sxt_invocation *request, const struct sxt_option *option,
                                    const char *text, void *args)
{
    if (!text && option->type != SXT_OPTION_FLAG)
        return sxt_fail(SXT_E_USAGE, "--%s needs a value: %s", option->name, option->value);
    if (option->type != SXT_OPTION_TIME)
        return sxt_option_store(option, text, &request->arena, args);
    struct pending_time time = {.name = option->name, .place = (sxt_ns *)((char *)args + option->offset)};
    SXT_TRY(sxt_option_blame(option->name, sxt_parse_moment(text, &time.moment)));
    return SXT_PUSH(&request->times, time);
}

// Gives each of `options` its settings in order, or else its fallback.
static struct sxt_error *set_options(struct sxt_invocation *request, const struct sxt_option *options,
                                     const struct sxt_setting *settings, size_t count, void *args)
{
    for (const struct sxt_option *option = options; option && option->name; option++) {
        if (option->type == SXT_OPTION_TIME)
            *(sxt_ns *)((char *)args + option->offset) = SXT_NO_TIME;
        bool given = false;
        for (size_t i = 0; i < count; i++) {
            const struct sxt_option *named;
            SXT_TRY(sxt_option_find(request->analysis, settings[i].name, &named));
            if (named == option)
                SXT_TRY(set_option(request, option, settings[i].value, args));
            given |= named == option;
        }
        if (!given && option->fallback)
            SXT_TRY(set_option(request, option, option->fallback, args));
    }
    return NULL;
}

static const struct sxt_table *const *choose_tables(const struct sxt_analysis *analysis,
                                                    const struct sxt_setting *settings, size_t count)
{
    for (size_t i = 0; analysis->tables_at && i < count; i++) {
        if (strcmp(settings[i].name, "at") == 0)
            return analysis->tables_at;
    }
    return analysis->tables;
}

static struct sxt_error *find_table(const struct sxt_invocation *request, const char *name,
                                    const struct sxt_table **ret)
{
    const struct sxt_analysis *analysis = request->analysis;
    if (!analysis->tables)
        return sxt_fail(SXT_E_USAGE, "--table: %s writes lines, and has no tables", analysis->name);
    struct sxt_suggestions near = {.typed = name};
    SXT_AUTO(sxt_text) struct sxt_text all = {0};
    for (size_t i = 0; (*ret = request->tables[i]); i++) {
        if (strcmp((*ret)->name, name) == 0)
            return NULL;
        sxt_suggestions_offer(&near, (*ret)->name);
        sxt_text_printf(&all, "%s%s", i ? ", " : "", (*ret)->name);
    }
    return sxt_error_suggest(
        sxt_fail(SXT_E_USAGE, "%s has no table '%s'; it has %s", analysis->name, name, sxt_text_string(&all)),
        &near, "");
}

// NULL when the option was not given.
static const struct sxt_moment *moment_of(const struct sxt_invocation *request, const sxt_ns *place)
{
    for (size_t i = request->times.count; i-- > 0;) {
        if (request->times.items[i].place == place)
            return &request->times.items[i].moment;
    }
    return NULL;
}

// Times of day wait for the trace, since a span may cross midnight.
static struct sxt_error *check_order(const struct sxt_invocation *request)
{
    const struct sxt_moment *begin = moment_of(request, &request->common.begin);
    const struct sxt_moment *end = moment_of(request, &request->common.end);
    bool comparable = begin && end && begin->kind == end->kind && begin->kind <= SXT_MOMENT_FROM_START;
    return comparable && begin->value > end->value ? sxt_fail(SXT_E_USAGE, "--begin is after --end") : NULL;
}

static struct sxt_error *quote_clock_options(const struct sxt_setting *settings, size_t count,
                                             struct sxt_text *out)
{
    for (size_t i = 0; i < count; i++) {
        if (sxt_option_has_role(settings[i].name, SXT_SHAPES_SET))
            sxt_shell_option(out, settings[i].name, settings[i].value);
    }
    return sxt_text_error(out);
}

static struct sxt_error *parse_unwrap(const char *text, struct sxt_clock_repair *repair)
{
    if (!text)
        return NULL;
    char *rest;
    unsigned long long bits = strtoull(text, &rest, 10);
    bool is_width = rest > text && !*rest;
    if (!is_width)
        SXT_TRY(sxt_parse_duration(text, &repair->period));
    if (is_width ? bits > 63 : repair->period <= 0)
        return sxt_fail(SXT_E_USAGE, "give the counter's width, from 1 to 63 bits, or the time that it takes "
                                     "to wrap, such as 67.108864s");
    repair->counter_bits = is_width ? (unsigned)bits : 0;
    return NULL;
}

struct sxt_error *sxt_invocation_create(const struct sxt_analysis *analysis,
                                        const struct sxt_setting *settings, size_t count,
                                        struct sxt_invocation **ret)
{
    SXT_TRY(sxt_cache_check_settings());
    SXT_AUTO(sxt_invocation) struct sxt_invocation *request = calloc(1, sizeof(*request));
    if (!request || !(request->args = sxt_arena_alloc(&request->arena, 1, analysis->args_size + 1)))
        return sxt_no_memory();
    request->analysis = analysis;
    request->tables = choose_tables(analysis, settings, count);
    const struct sxt_common_args *common = &request->common;
    SXT_TRY(set_options(request, analysis->options, settings, count, request->args));
    SXT_TRY(set_options(request, sxt_common_options, settings, count, &request->common));
    SXT_TRY(check_order(request));
    SXT_TRY(quote_clock_options(settings, count, &request->same_clock));
    if (common->table)
        SXT_TRY(find_table(request, common->table, &request->only));
    SXT_TRY(sxt_option_blame("unwrap", parse_unwrap(common->unwrap, &request->open.repair)));
    SXT_TRY(sxt_clock_options_check(&common->clocks));
    if (analysis->clocks == SXT_CLOCKS_SHOWN && common->clocks.no_sync)
        return sxt_fail(SXT_E_USAGE, "%s shows the clocks both ways, and takes no --no-sync", analysis->name);
    request->open.repair.reordered = common->reordered;
    request->open.metadata = common->metadata;
    request->open.jobs = (unsigned)SXT_MIN(common->jobs, (uint64_t)SXT_MAX_JOBS);
    if (analysis->prepare)
        SXT_TRY(analysis->prepare(request->args, &request->open));
    request->open.keep_steps |= request->open.keep_offsets;
    request->open.keep_offsets &= !sxt_clocks_are_wanted(analysis->clocks, &common->clocks);
    *ret = SXT_TAKE(request);
    return NULL;
}

struct sxt_error *sxt_suits_any_team(const void *args)
{
    (void)args;
    return NULL;
}

struct sxt_error *sxt_invocation_join_team(struct sxt_invocation *request, struct sxt_team *team)
{
    const struct sxt_analysis *analysis = request->analysis;
    if (!analysis->check_for_team)
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s runs on one machine only", analysis->name),
                              "use 'sextant %s'", analysis->name);
    SXT_TRY(analysis->check_for_team(request->args));
    request->open.team = team;
    return NULL;
}

void sxt_invocation_use_timeline(struct sxt_invocation *request)
{
    request->on_timeline = true;
    request->open.keep_steps = false;
}

enum sxt_format sxt_invocation_format(const struct sxt_invocation *request)
{
    return (enum sxt_format)(request->common.format - 1);
}

bool sxt_invocation_check_failed(const struct sxt_invocation *request)
{
    return request->check_failed;
}

sxt_ns sxt_invocation_local_time(const struct sxt_invocation *request, const char *name)
{
    for (size_t i = request->times.count; i-- > 0;) {
        const struct pending_time *time = &request->times.items[i];
        if (strcmp(time->name, name) == 0)
            return time->moment.local || request->counts_on ? *time->place : SXT_NO_TIME;
    }
    return SXT_NO_TIME;
}

struct sxt_error *sxt_invocation_open(const struct sxt_invocation *request, struct sxt_paths paths,
                                      struct sxt_monitor *monitor, struct sxt_set **ret)
{
    if (!paths.count)
        return sxt_fail(SXT_E_USAGE, "%s needs a trace: a folder that has one, at any depth",
                        request->analysis->name);
    struct sxt_open_options options = request->open;
    options.monitor = monitor;
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    SXT_TRY(sxt_set_open(paths.items, paths.count, &options, &set));
    SXT_TRY(sxt_thread_lookup_attach(set));
    SXT_TRY(sxt_offsets_assign(set, request->common.clocks.offsets));
    if (!sxt_fits_clocks_itself(request->analysis->clocks) || request->times.count)
        SXT_TRY(sxt_clocks_apply(set, &request->common.clocks, request->analysis->clocks,
                                 request->analysis->messages, request->args));
    SXT_TRY(sxt_offsets_apply(set));
    *ret = SXT_TAKE(set);
    return NULL;
}

static bool shows_times(const struct sxt_table *const *tables, const struct sxt_report *report)
{
    for (size_t i = 0; tables && tables[i]; i++) {
        for (const struct sxt_column *column = tables[i]->columns; column->name; column++) {
            if (column->type == SXT_COLUMN_TIME && sxt_report_wants(report, tables[i]))
                return sxt_report_format(report) == SXT_FORMAT_TEXT;
        }
    }
    return false;
}

static struct sxt_span span_of(const struct sxt_invocation *request)
{
    sxt_ns end = request->common.end;
    return (struct sxt_span){request->common.begin, end == SXT_NO_TIME ? SXT_NS_MAX : end};
}

static sxt_ns as_recorded(const void *set, sxt_ns time)
{
    return sxt_recorded_time(set, time);
}

// Where the clock steps back, times are given as they were recorded, and analyses count on from the step.
static struct sxt_error *count_times(struct sxt_invocation *request, const struct sxt_set *set)
{
    struct sxt_common_args *common = &request->common;
    size_t ends = 0;
    for (const struct pending_time *time = request->times.items;
         time < request->times.items + request->times.count; time++)
        ends += (time->place == &common->begin || time->place == &common->end) &&
                time->moment.kind != SXT_MOMENT_FROM_START;
    struct sxt_span span = span_of(request);
    bool as_span = ends == 2 && sxt_count_span(set, &span);
    if (as_span) {
        common->begin = span.begin;
        common->end = span.end;
    }
    for (const struct pending_time *time = request->times.items;
         time < request->times.items + request->times.count; time++) {
        bool done = as_span && (time->place == &common->begin || time->place == &common->end);
        if (!done && time->moment.kind != SXT_MOMENT_FROM_START)
            SXT_TRY(sxt_option_blame(time->name, sxt_count_time(set, time->place)));
    }
    return NULL;
}

static struct sxt_error *resolve_times(struct sxt_invocation *request, struct sxt_query *query)
{
    // Finding the trace's span can take a read of all of it.
    struct sxt_span trace = SXT_EMPTY_SPAN;
    if (request->times.count || shows_times(request->tables, query->report))
        SXT_TRY(sxt_set_span(query->set, &trace));
    sxt_report_set_trace_span(query->report, trace);
    for (size_t i = 0; i < request->times.count; i++) {
        const struct pending_time *time = &request->times.items[i];
        // In a trace of several days, --end is the first such time after --begin, which comes before it here.
        struct sxt_span within = trace;
        if (time->place == &request->common.end && time->moment.kind != SXT_MOMENT_FROM_START &&
            sxt_span_holds(trace, request->common.begin))
            within.begin = request->common.begin;
        *time->place = sxt_moment_resolve(time->moment, within);
    }
    request->counts_on = query->set->stretches.count && request->on_timeline;
    if (query->set->stretches.count && !request->on_timeline) {
        sxt_report_convert_times(query->report, as_recorded, query->set);
        SXT_TRY(request->times.count ? count_times(request, query->set) : NULL);
    }
    query->span = span_of(request);
    if (!sxt_span_is_empty(query->span))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_span(&text, query->span);
    return sxt_fail(SXT_E_USAGE, "--begin is after --end: %s", sxt_text_string(&text));
}

static struct sxt_error *quote_paths(struct sxt_paths paths, struct sxt_text *out)
{
    for (size_t i = 0; i < paths.count; i++) {
        sxt_text_add(out, i ? " " : "");
        sxt_text_add(out, paths.items[i][0] == '-' ? "./" : "");
        // No quoting that the shells share can end in a line break.
        SXT_AUTO(sxt_text) struct sxt_text path = {0};
        sxt_text_add(&path, paths.items[i]);
        sxt_text_add(&path, path.length && path.data[path.length - 1] == '\n' ? "/" : "");
        sxt_shell_word(out, sxt_text_string(&path));
        out->failed |= path.failed;
    }
    return sxt_text_error(out);
}

struct sxt_error *sxt_invocation_answer(struct sxt_invocation *request, const struct sxt_set *set,
                                        struct sxt_paths paths, struct sxt_sink *sink,
                                        struct sxt_monitor *monitor)
{
    SXT_AUTO(sxt_report) struct sxt_report *report = NULL;
    SXT_AUTO(sxt_expr) struct sxt_expr *filter = NULL;
    SXT_AUTO(sxt_text) struct sxt_text traces = {0};
    SXT_TRY(sxt_report_create(sink, request->tables, request->only, &report));
    sxt_spell_object_ids(report, set);
    SXT_TRY(quote_paths(paths, &traces));
    SXT_AUTO(sxt_text) struct sxt_text same_clock = {0};
    sxt_text_add(&same_clock, sxt_text_string(&request->same_clock));
    if (set->implied_sync)
        sxt_text_printf(&same_clock, " %s", set->implied_sync);
    SXT_TRY(sxt_text_error(&same_clock));
    struct sxt_query query = {.set = set,
                              .report = report,
                              .monitor = monitor,
                              .traces = sxt_text_string(&traces),
                              .same_clock = sxt_text_string(&same_clock),
                              .clock_options = &request->common.clocks,
                              .solution = set->solution};
    SXT_TRY(resolve_times(request, &query));
    if (request->common.filter)
        SXT_TRY(sxt_option_blame("filter", sxt_expr_create(set, NULL, request->common.filter, &filter)));
    query.filter = filter;
    query.filter_text = request->common.filter;

    SXT_TRY(sxt_tell_if_outside(&query));
    struct sxt_error *err = request->analysis->run(&query, request->args);
    err = err ? err : sxt_thread_lookup_failure(set);
    // The answer is not complete unless every peer has come this far.
    SXT_TRY(sxt_report_finish(report, err ? err : sxt_share_damage(set)));
    request->check_failed = query.check_failed;
    bool answered = sxt_team_leads(set->team) && !sxt_report_is_empty(report);
    SXT_TRY(sxt_team_any(set->team, &answered));
    if (answered)
        return NULL;
    SXT_TRY(sxt_tell_why_empty(&query));
    return sxt_share_damage(set);
}

static struct sxt_error *answer_file(struct sxt_invocation *request, const char *path, struct sxt_sink *sink,
                                     struct sxt_monitor *monitor)
{
    const struct sxt_common_args *common = &request->common;
    if (request->open.team)
        return sxt_error_hint(
            sxt_fail(SXT_E_USAGE, "%s is not a trace, so it has no hosts for ranks to take", path),
            "use 'sextant %s'", request->analysis->name);
    if (request->times.count || common->filter || sxt_clock_options_name_messages(&common->clocks))
        return sxt_fail(SXT_E_USAGE,
                        "%s is not a trace, so there are no events to choose with --begin, --end, --filter "
                        "or --sync-from",
                        path);
    if (common->clocks.offsets.count)
        return sxt_fail(SXT_E_USAGE, "%s is not a trace, so it has no clock to move with --offset", path);
    SXT_AUTO(sxt_report) struct sxt_report *report = NULL;
    SXT_TRY(sxt_report_create(sink, request->analysis->tables, request->only, &report));
    struct sxt_query query = {.span = SXT_ALL_TIME,
                              .report = report,
                              .monitor = monitor,
                              .file = path,
                              .clock_options = &common->clocks};
    return sxt_report_finish(report, request->analysis->run(&query, request->args));
}

struct sxt_error *sxt_invocation_run(struct sxt_invocation *request, struct sxt_paths paths,
                                     struct sxt_sink *sink, struct sxt_monitor *monitor)
{
    if (request->analysis->records && paths.count > 1)
        return sxt_fail(SXT_E_USAGE, "%s takes one file, not %zu", request->analysis->name, paths.count);
    if (request->analysis->records)
        return answer_file(request, paths.count ? paths.items[0] : NULL, sink, monitor);
    if (paths.count == 1 && request->analysis->takes_file && request->analysis->takes_file(paths.items[0]))
        return answer_file(request, paths.items[0], sink, monitor);
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    SXT_TRY(sxt_invocation_open(request, paths, monitor, &set));
    struct sxt_error *err = sxt_invocation_answer(request, set, paths, sink, monitor);
    // What is missing from the trace may well be why the question had no answer.
    if (!err || (err->code != SXT_E_CANCELLED && err->code != SXT_E_USAGE))
        sxt_tell_gaps(set, span_of(request), monitor);
    return err;
}
