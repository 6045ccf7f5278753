#include "analysis/invocation.h"

#include "analysis/options.h"
#include "base/escape.h"
#include "base/names.h"
#include "base/parallel.h"
#include "base/time_text.h"
#include "index/state_lookup.h"
#include "index/threads/lookup.h"
#include "present/object_ids.h"
#include "query/gate.h"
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
    struct sxt_text same_clock;    // As in a query.
    struct sxt_text same_question; // The options that a failed check is to be explained with.
    const char *check;             // For the analysis's `checked` tables; or NULL.
    bool check_failed, on_timeline;
    bool counts_on; // The last answer was on a timeline that differs from the recorded times.
    struct sxt_arena arena;
};

void sxt_invocation_destroy(struct sxt_invocation *invocation)
{
    if (!invocation)
        return;
    free(invocation->times.items);
    sxt_text_deinit(&invocation->same_clock);
    sxt_text_deinit(&invocation->same_question);
    sxt_arena_deinit(&invocation->arena);
    free(invocation);
}

static struct sxt_error *set_option(struct sxt_invocation *invocation, const struct sxt_option *option,
                                    struct sxt_setting setting, void *args)
{
    if (!setting.value && !setting.form && option->type != SXT_OPTION_FLAG)
        return sxt_fail(SXT_E_USAGE, "--%s needs a value: %s", option->name, option->value);
    if (option->type != SXT_OPTION_TIME)
        return sxt_option_store(option, setting, &invocation->arena, args);
    struct pending_time time = {.name = option->name, .place = (sxt_ns *)((char *)args + option->offset)};
    time.moment = (struct sxt_moment){
        setting.form == SXT_AS_NUMBER ? SXT_MOMENT_ABSOLUTE : SXT_MOMENT_FROM_START, .value = setting.number};
    if (!setting.form)
        SXT_TRY(sxt_option_blame(option->name, sxt_parse_moment(setting.value, &time.moment)));
    else if (setting.number == SXT_NO_TIME)
        return sxt_fail(SXT_E_USAGE, "--%s: the time is out of range", option->name);
    return SXT_PUSH(&invocation->times, time);
}

// Gives each of `options` its settings in order, or else its fallback.
static struct sxt_error *set_options(struct sxt_invocation *invocation, const struct sxt_option *options,
                                     const struct sxt_setting *settings, size_t count, void *args)
{
    for (const struct sxt_option *option = options; option && option->name; option++) {
        if (option->type == SXT_OPTION_TIME)
            *(sxt_ns *)((char *)args + option->offset) = SXT_NO_TIME;
        bool given = false;
        for (size_t i = 0; i < count; i++) {
            const struct sxt_option *named;
            SXT_TRY(sxt_option_find(invocation->analysis, settings[i].name, &named));
            if (named == option)
                SXT_TRY(set_option(invocation, option, settings[i], args));
            given |= named == option;
        }
        if (!given && option->fallback)
            SXT_TRY(set_option(invocation, option, (struct sxt_setting){.value = option->fallback}, args));
    }
    return NULL;
}

static const struct sxt_table *const *choose_tables(const struct sxt_analysis *analysis,
                                                    const struct sxt_setting *settings, size_t count)
{
    if (analysis->tables_at && SXT_ANY(i, count, strcmp(settings[i].name, "at") == 0))
        return analysis->tables_at;
    return analysis->tables;
}

static struct sxt_error *find_table(const struct sxt_invocation *invocation, const char *name,
                                    const struct sxt_table **ret)
{
    const struct sxt_analysis *analysis = invocation->analysis;
    if (!analysis->tables)
        return sxt_fail(SXT_E_USAGE, "--table: %s writes lines, and has no tables", analysis->name);
    struct sxt_suggestions near = {.typed = name};
    SXT_AUTO(sxt_text) struct sxt_text all = {0};
    for (size_t i = 0; (*ret = invocation->tables[i]); i++) {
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
static const struct sxt_moment *moment_of(const struct sxt_invocation *invocation, const sxt_ns *place)
{
    for (size_t i = invocation->times.count; i-- > 0;) {
        if (invocation->times.items[i].place == place)
            return &invocation->times.items[i].moment;
    }
    return NULL;
}

// Times of day wait for the trace, since a span may cross midnight.
static struct sxt_error *check_order(const struct sxt_invocation *invocation)
{
    const struct sxt_moment *begin = moment_of(invocation, &invocation->common.begin);
    const struct sxt_moment *end = moment_of(invocation, &invocation->common.end);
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

static struct sxt_error *prepare_check(struct sxt_invocation *invocation, const struct sxt_setting *settings,
                                       size_t count)
{
    static const char *const left_out[] = {"check", "format", "table", "top", "folded"};
    const struct sxt_analysis *analysis = invocation->analysis;
    for (size_t i = 0; analysis->explained_by && i < count; i++) {
        if (!settings[i].form && !SXT_ANY(j, SXT_COUNT(left_out), strcmp(settings[i].name, left_out[j]) == 0))
            sxt_shell_option(&invocation->same_question, settings[i].name, settings[i].value);
    }
    SXT_TRY(sxt_text_error(&invocation->same_question));
    if (!analysis->checked)
        return NULL;
    const struct sxt_option *option;
    SXT_TRY(sxt_option_find(analysis, "check", &option));
    invocation->check = *(const char **)((char *)invocation->args + option->offset);
    SXT_AUTO(sxt_checks) struct sxt_checks checks = {0};
    return sxt_checks_init(&checks, analysis->checked[0]->columns, invocation->check);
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
    SXT_AUTO(sxt_invocation)
    struct sxt_invocation *invocation = SXT_TRY_ALLOC(calloc(1, sizeof(*invocation)));
    invocation->args = SXT_TRY_ALLOC(sxt_arena_alloc(&invocation->arena, 1, analysis->args_size + 1));
    invocation->analysis = analysis;
    invocation->tables = choose_tables(analysis, settings, count);
    const struct sxt_common_args *common = &invocation->common;
    SXT_TRY(set_options(invocation, analysis->options, settings, count, invocation->args));
    SXT_TRY(set_options(invocation, sxt_common_options, settings, count, &invocation->common));
    SXT_TRY(check_order(invocation));
    SXT_TRY(quote_clock_options(settings, count, &invocation->same_clock));
    SXT_TRY(prepare_check(invocation, settings, count));
    if (common->table)
        SXT_TRY(find_table(invocation, common->table, &invocation->only));
    SXT_TRY(sxt_option_blame("unwrap", parse_unwrap(common->unwrap, &invocation->open.repair)));
    SXT_TRY(sxt_clock_options_check(&common->clocks));
    if (analysis->clocks == SXT_CLOCKS_SHOWN && common->clocks.no_sync)
        return sxt_fail(SXT_E_USAGE, "%s shows the clocks both ways, and takes no --no-sync", analysis->name);
    invocation->open.repair.reordered = common->reordered;
    invocation->open.metadata = common->metadata;
    invocation->open.jobs = (unsigned)SXT_MIN(common->jobs, (uint64_t)SXT_MAX_JOBS);
    if (analysis->prepare)
        SXT_TRY(analysis->prepare(invocation->args, &invocation->open));
    invocation->open.keep_steps |= invocation->open.keep_offsets;
    invocation->open.keep_offsets &= !sxt_clocks_are_wanted(analysis->clocks, &common->clocks);
    *ret = SXT_TAKE(invocation);
    return NULL;
}

struct sxt_error *sxt_suits_any_team(const void *args)
{
    (void)args;
    return NULL;
}

struct sxt_error *sxt_invocation_join_team(struct sxt_invocation *invocation, struct sxt_team *team)
{
    const struct sxt_analysis *analysis = invocation->analysis;
    if (!analysis->check_for_team)
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s runs on one machine only", analysis->name),
                              "use 'sextant %s'", analysis->name);
    SXT_TRY(analysis->check_for_team(invocation->args));
    invocation->open.team = team;
    return NULL;
}

void sxt_invocation_use_timeline(struct sxt_invocation *invocation)
{
    invocation->on_timeline = true;
    invocation->open.keep_steps = false;
}

enum sxt_format sxt_invocation_format(const struct sxt_invocation *invocation)
{
    return (enum sxt_format)(invocation->common.format - 1);
}

bool sxt_invocation_check_failed(const struct sxt_invocation *invocation)
{
    return invocation->check_failed;
}

sxt_ns sxt_invocation_local_time(const struct sxt_invocation *invocation, const char *name)
{
    for (size_t i = invocation->times.count; i-- > 0;) {
        const struct pending_time *time = &invocation->times.items[i];
        if (strcmp(time->name, name) == 0)
            return time->moment.local || invocation->counts_on ? *time->place : SXT_NO_TIME;
    }
    return SXT_NO_TIME;
}

static struct sxt_texts model_files(const struct sxt_invocation *invocation)
{
    for (const struct sxt_option *option = invocation->analysis->options; option && option->name; option++) {
        if (strcmp(option->name, "model") == 0)
            return *(const struct sxt_texts *)((const char *)invocation->args + option->offset);
    }
    return (struct sxt_texts){0};
}

struct sxt_error *sxt_invocation_open(const struct sxt_invocation *invocation, struct sxt_paths paths,
                                      struct sxt_monitor *monitor, struct sxt_set **ret)
{
    if (!paths.count)
        return sxt_fail(SXT_E_USAGE, "%s needs a trace: a folder that has one, at any depth",
                        invocation->analysis->name);
    struct sxt_open_options options = invocation->open;
    options.monitor = monitor;
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    SXT_TRY(sxt_set_open(paths.items, paths.count, &options, &set));
    SXT_TRY(sxt_thread_lookup_attach(set));
    SXT_TRY(sxt_state_lookup_attach(set, model_files(invocation)));
    SXT_TRY(sxt_offsets_assign(set, invocation->common.clocks.offsets));
    if (!sxt_fits_clocks_itself(invocation->analysis->clocks) || invocation->times.count)
        SXT_TRY(sxt_clocks_apply(set, &invocation->common.clocks, invocation->analysis->clocks,
                                 invocation->analysis->messages, invocation->args));
    SXT_TRY(sxt_offsets_apply(set));
    *ret = SXT_TAKE(set);
    return NULL;
}

static struct sxt_span span_of(const struct sxt_invocation *invocation)
{
    sxt_ns end = invocation->common.end;
    return (struct sxt_span){invocation->common.begin, end == SXT_NO_TIME ? SXT_NS_MAX : end};
}

static sxt_ns as_recorded(const void *set, sxt_ns time)
{
    return sxt_recorded_time(set, time);
}

// Where the clock steps back, times are given as they were recorded, and analyses count on from the step.
static struct sxt_error *count_times(struct sxt_invocation *invocation, const struct sxt_set *set)
{
    struct sxt_common_args *common = &invocation->common;
    size_t ends = 0;
    SXT_EACH(time, &invocation->times)
        ends += (time->place == &common->begin || time->place == &common->end) &&
                time->moment.kind != SXT_MOMENT_FROM_START;
    struct sxt_span span = span_of(invocation);
    bool as_span = ends == 2 && sxt_count_span(set, &span);
    if (as_span) {
        common->begin = span.begin;
        common->end = span.end;
    }
    SXT_EACH(time, &invocation->times) {
        bool done = as_span && (time->place == &common->begin || time->place == &common->end);
        if (!done && time->moment.kind != SXT_MOMENT_FROM_START)
            SXT_TRY(sxt_option_blame(time->name, sxt_count_time(set, time->place)));
    }
    return NULL;
}

static struct sxt_error *resolve_times(struct sxt_invocation *invocation, struct sxt_query *query)
{
    // Finding the trace's span can take a read of all of it.
    struct sxt_span trace = SXT_EMPTY_SPAN;
    if (invocation->times.count || sxt_report_shows_times(query->report))
        SXT_TRY(sxt_set_span(query->set, &trace));
    sxt_report_set_trace_span(query->report, trace);
    SXT_EACH(time, &invocation->times) {
        // In a trace of several days, --end is the first such time after --begin, which comes before it here.
        struct sxt_span within = trace;
        if (time->place == &invocation->common.end && time->moment.kind != SXT_MOMENT_FROM_START &&
            sxt_span_holds(trace, invocation->common.begin))
            within.begin = invocation->common.begin;
        *time->place = sxt_moment_resolve(time->moment, within);
    }
    invocation->counts_on = query->set->stretches.count && invocation->on_timeline;
    if (query->set->stretches.count && !invocation->on_timeline) {
        sxt_report_convert_times(query->report, as_recorded, query->set);
        SXT_TRY(invocation->times.count ? count_times(invocation, query->set) : NULL);
    }
    query->span = span_of(invocation);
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

static struct sxt_error *compile_filter(const struct sxt_invocation *invocation, const struct sxt_set *set,
                                        struct sxt_expr **ret)
{
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_expr_create(set, NULL, invocation->common.filter, ret);
    bool may_name_columns = err && err->code == SXT_E_NOT_FOUND && invocation->analysis->filters_rows;
    return may_name_columns ? NULL : sxt_option_blame("filter", SXT_TAKE(err));
}

static struct sxt_error *run_and_check(struct sxt_invocation *invocation, struct sxt_query *query,
                                       struct sxt_gate *gate)
{
    const struct sxt_analysis *analysis = invocation->analysis;
    SXT_TRY(gate->text ? sxt_gate_open(gate, analysis->checked) : NULL);
    SXT_TRY(analysis->run(query, invocation->args));
    SXT_TRY(gate->text ? sxt_gate_close(gate) : NULL);
    if (query->check_failed && analysis->explained_by)
        sxt_say(query->monitor, SXT_NOTE, "for more, run: sextant %s%s%s %s", analysis->explained_by,
                SXT_TRY_STRING(query->failed_options), sxt_text_string(&invocation->same_question),
                query->traces);
    return NULL;
}

static struct sxt_error *answer_set(struct sxt_invocation *invocation, const struct sxt_set *set,
                                    struct sxt_paths paths, struct sxt_sink *sink,
                                    struct sxt_monitor *monitor,
                                    struct sxt_error *(*ask)(struct sxt_query *query, void *context),
                                    void *context)
{
    SXT_AUTO(sxt_report) struct sxt_report *report = NULL;
    SXT_AUTO(sxt_expr) struct sxt_expr *filter = NULL;
    SXT_AUTO(sxt_text) struct sxt_text traces = {0};
    SXT_TRY(sxt_report_create(sink, invocation->tables, invocation->only, &report));
    sxt_spell_object_ids(report, set);
    SXT_TRY(quote_paths(paths, &traces));
    const char *same_clock = sxt_text_string(&invocation->same_clock);
    if (set->implied_sync)
        same_clock =
            SXT_TRY_ALLOC(sxt_arena_printf(&invocation->arena, "%s %s", same_clock, set->implied_sync));
    struct sxt_query query = {.set = set,
                              .report = report,
                              .monitor = monitor,
                              .traces = sxt_text_string(&traces),
                              .same_clock = same_clock,
                              .clock_options = &invocation->common.clocks,
                              .solution = set->solution};
    query.models = model_files(invocation).count || !set->state ? model_files(invocation) : set->state->files;
    SXT_TRY(resolve_times(invocation, &query));
    SXT_TRY(invocation->common.filter ? compile_filter(invocation, set, &filter) : NULL);
    query.filter = filter;
    query.filter_text = invocation->common.filter;

    SXT_TRY(sxt_tell_if_outside(&query));
    SXT_AUTO(sxt_gate) struct sxt_gate gate = {&query, .text = invocation->check};
    SXT_AUTO(sxt_text) struct sxt_text failed_options = {0};
    query.failed_options = &failed_options;
    struct sxt_error *err = ask ? ask(&query, context) : run_and_check(invocation, &query, &gate);
    err = err ? err : sxt_thread_lookup_failure(set);
    // The answer is not complete unless every peer has come this far.
    SXT_TRY(sxt_report_finish(report, err ? err : sxt_share_damage(set)));
    invocation->check_failed = query.check_failed;
    bool answered = sxt_team_leads(set->team) && !sxt_report_is_empty(report);
    SXT_TRY(sxt_team_any(set->team, &answered));
    if (answered || ask)
        return NULL;
    SXT_TRY(sxt_tell_why_empty(&query));
    return sxt_share_damage(set);
}

struct sxt_error *sxt_invocation_answer(struct sxt_invocation *invocation, const struct sxt_set *set,
                                        struct sxt_paths paths, struct sxt_sink *sink,
                                        struct sxt_monitor *monitor)
{
    return answer_set(invocation, set, paths, sink, monitor, NULL, NULL);
}

struct sxt_error *sxt_ask_side(const struct sxt_query *query, size_t side,
                               struct sxt_error *(*ask)(struct sxt_query *query, void *context),
                               void *context)
{
    struct sxt_invocation *invocation = query->sides->invocation;
    struct sxt_paths paths = query->sides->paths[side];
    struct sxt_sink nowhere = {&(const struct sxt_sink_ops){0}, .format = SXT_FORMAT_JSON};
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    SXT_TRY(sxt_invocation_open(invocation, paths, query->monitor, &set));
    SXT_TRY(answer_set(invocation, set, paths, &nowhere, query->monitor, ask, context));
    sxt_tell_gaps(set, span_of(invocation), query->monitor);
    return NULL;
}

static struct sxt_error *answer_sides(struct sxt_invocation *invocation, struct sxt_paths paths,
                                      struct sxt_sink *sink, struct sxt_monitor *monitor)
{
    if (paths.count < 2)
        return sxt_fail(SXT_E_USAGE, "%s needs two recordings: BEFORE and AFTER", invocation->analysis->name);
    struct sxt_sides sides = {invocation, .paths = {{paths.items, 1}, {paths.items + 1, paths.count - 1}}};
    for (size_t i = 0; i < 2; i++) {
        SXT_AUTO(sxt_text) struct sxt_text quoted = {0};
        SXT_TRY(quote_paths(sides.paths[i], &quoted));
        sides.quoted[i] = SXT_TRY_ALLOC(sxt_arena_string(&invocation->arena, sxt_text_string(&quoted)));
    }
    SXT_AUTO(sxt_report) struct sxt_report *report = NULL;
    SXT_TRY(sxt_report_create(sink, invocation->tables, invocation->only, &report));
    struct sxt_query query = {.span = SXT_ALL_TIME,
                              .report = report,
                              .monitor = monitor,
                              .filter_text = invocation->common.filter,
                              .same_clock = sxt_text_string(&invocation->same_clock),
                              .sides = &sides};
    SXT_TRY(sxt_report_finish(report, invocation->analysis->run(&query, invocation->args)));
    invocation->check_failed = query.check_failed;
    return NULL;
}

static struct sxt_error *answer_file(struct sxt_invocation *invocation, const char *path,
                                     struct sxt_sink *sink, struct sxt_monitor *monitor)
{
    const struct sxt_common_args *common = &invocation->common;
    if (invocation->open.team)
        return sxt_error_hint(
            sxt_fail(SXT_E_USAGE, "%s is not a trace, so it has no hosts for ranks to take", path),
            "use 'sextant %s'", invocation->analysis->name);
    if (invocation->times.count || common->filter || sxt_clock_options_name_messages(&common->clocks))
        return sxt_fail(SXT_E_USAGE,
                        "%s is not a trace, so there are no events to choose with --begin, --end, --filter "
                        "or --sync-from",
                        path);
    if (common->clocks.offsets.count)
        return sxt_fail(SXT_E_USAGE, "%s is not a trace, so it has no clock to move with --offset", path);
    SXT_AUTO(sxt_report) struct sxt_report *report = NULL;
    SXT_TRY(sxt_report_create(sink, invocation->analysis->tables, invocation->only, &report));
    struct sxt_query query = {.span = SXT_ALL_TIME,
                              .report = report,
                              .monitor = monitor,
                              .file = path,
                              .clock_options = &common->clocks};
    return sxt_report_finish(report, invocation->analysis->run(&query, invocation->args));
}

struct sxt_error *sxt_invocation_run(struct sxt_invocation *invocation, struct sxt_paths paths,
                                     struct sxt_sink *sink, struct sxt_monitor *monitor)
{
    if (invocation->analysis->compares)
        return answer_sides(invocation, paths, sink, monitor);
    if (invocation->analysis->records && paths.count > 1)
        return sxt_fail(SXT_E_USAGE, "%s takes one file, not %zu", invocation->analysis->name, paths.count);
    if (invocation->analysis->records)
        return answer_file(invocation, paths.count ? paths.items[0] : NULL, sink, monitor);
    if (paths.count == 1 && invocation->analysis->takes_file &&
        invocation->analysis->takes_file(paths.items[0]))
        return answer_file(invocation, paths.items[0], sink, monitor);
    SXT_AUTO(sxt_set) struct sxt_set *set = NULL;
    SXT_TRY(sxt_invocation_open(invocation, paths, monitor, &set));
    struct sxt_error *err = sxt_invocation_answer(invocation, set, paths, sink, monitor);
    // What is missing from the trace may well be why the question had no answer.
    if (!err || (err->code != SXT_E_CANCELLED && err->code != SXT_E_USAGE))
        sxt_tell_gaps(set, span_of(invocation), monitor);
    return err;
}
