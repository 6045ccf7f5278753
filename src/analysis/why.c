// why: what made the slow requests slower than the ordinary ones (docs/why.md).
#include "analysis/path.h"
#include "analysis/request_command.h"
#include "explain/explain.h"
#include "present/request_tables.h"
#include "present/why_text.h"

// An overview leaves out causes with less than a hundredth of the time.
enum { ROWS_SHOWN = 8, LEAST_PART = 100 };

// clang-format off
#define BLAME_COLUMNS(flags) \
    {"cause", SXT_COLUMN_TEXT, 0}, \
    {"waiter_tid", SXT_COLUMN_ID, SXT_COLUMN_DETAIL}, \
    {"waiter_comm", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL}, \
    {"culprit_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_DETAIL}, \
    {"culprit_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_DETAIL}, \
    {"culprit_comm", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | (flags)}, \
    {"function", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | (flags)}, \
    {"behind", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL}
// clang-format on

static const struct sxt_column cause_columns[] = {
    {"keys", SXT_COLUMN_KEYS, 0},
    {"latency", SXT_COLUMN_DURATION, 0},
    {"rank", SXT_COLUMN_ID, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"state", SXT_COLUMN_TEXT, 0},
    {"detail", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {"time", SXT_COLUMN_DURATION, 0},
    {"typical", SXT_COLUMN_DURATION, 0},
    {"slow", SXT_COLUMN_BOOL, 0},
    {"start", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"to_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_DETAIL},
    {"to_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_DETAIL},
    {"to_comm", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"words", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"open", SXT_COLUMN_BOOL, SXT_COLUMN_OPTIONAL},
    BLAME_COLUMNS(0),
    {"incident", SXT_COLUMN_ID, SXT_COLUMN_DETAIL},
    {"typical_latency", SXT_COLUMN_DURATION, SXT_COLUMN_DETAIL},
    {"advice", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {0},
};

static const struct sxt_column path_columns[] = {
    {"request", SXT_COLUMN_ID, 0},
    {"request_start", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"duration", SXT_COLUMN_DURATION, 0},
    {"rank", SXT_COLUMN_ID, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"state", SXT_COLUMN_TEXT, 0},
    {"detail", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {"words", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    BLAME_COLUMNS(0),
    {"waiter_host", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {0},
};

// Both have these columns, and then a time.
#define CAUSE_COLUMNS                                                                                        \
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},                                        \
        {"comm", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL}, {"state", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},     \
    {                                                                                                        \
        "detail", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL                                                       \
    }

static const struct sxt_column tail_columns[] = {CAUSE_COLUMNS,
                                                 {"ranked_first", SXT_COLUMN_COUNT, SXT_COLUMN_SPARE},
                                                 {"excess", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
                                                 BLAME_COLUMNS(SXT_COLUMN_DETAIL),
                                                 {0}};
static const struct sxt_column typical_columns[] = {
    CAUSE_COLUMNS, {"typical", SXT_COLUMN_DURATION, SXT_COLUMN_BAR}, {"cause", SXT_COLUMN_TEXT, 0}, {0}};

static const struct sxt_table causes_table = {
    .name = "causes", .title = "The causes of each of the slowest pairs", .columns = cause_columns};
static const struct sxt_table tail_table = {
    .name = "tail", .title = "What makes the tail", .columns = tail_columns};
static const struct sxt_table typical_table = {
    .name = "typical", .title = "Where the time usually goes", .columns = typical_columns};
static const struct sxt_table paths_table = {
    .name = "paths", .title = "The path of each of the slowest", .columns = path_columns, .on_request = true};

struct why {
    struct sxt_request_command command;
    struct sxt_explainer explainer;
    struct sxt_scene scene;
    struct sxt_text texts[3]; // For the cells of a row.
};

static void why_cleanup(struct why *self)
{
    for (size_t i = 0; i < SXT_COUNT(self->texts); i++)
        sxt_text_deinit(&self->texts[i]);
    sxt_scene_deinit(&self->scene);
    sxt_explainer_deinit(&self->explainer);
    sxt_request_command_deinit(&self->command);
}

static struct sxt_error *report_row(struct why *self, const struct sxt_value *cells)
{
    for (size_t i = 0; i < SXT_COUNT(self->texts); i++) {
        SXT_TRY(sxt_text_error(&self->texts[i]));
        self->texts[i].length = 0;
    }
    return sxt_report_row(self->command.query->report, cells);
}

// `share` may be NULL. Returns the place for the next cell.
static struct sxt_value *put_blame(struct why *self, const char *word, const struct sxt_share *share,
                                   struct sxt_value *cells)
{
    const struct sxt_blame *blame = share ? &share->blame : &(struct sxt_blame){0};
    sxt_text_phrase(&self->texts[2], &self->scene, &blame->behind, false);
    sxt_thread_cells(&self->scene, SXT_NONE, blame->waiter, cells);
    cells[0] = sxt_string(word);
    cells[1] = blame->waiter || !share ? cells[1] : share->tid;
    sxt_thread_cells(&self->scene, blame->culprit ? blame->culprit->host : SXT_NONE, blame->culprit,
                     cells + 3);
    cells[2] = blame->waiter || !share ? cells[2] : sxt_string(share->comm);
    if (share && sxt_has_culprit(share)) {
        cells[3] = sxt_string(self->scene.hosts[share->culprit.host]);
        cells[4] = share->culprit.tid;
        cells[5] = sxt_string(share->culprit.comm);
    }
    cells[6] = sxt_string(share ? sxt_share_function(share) : NULL);
    cells[7] = sxt_text_or_null(&self->texts[2]);
    return cells + 8;
}

static struct sxt_error *report_share(struct why *self, const struct sxt_finding *finding, size_t index,
                                      const struct sxt_share *share)
{
    const struct sxt_segment *segment = &share->longest;
    struct sxt_text *detail = &self->texts[0], *words = &self->texts[1];
    if (segment->host == SXT_NONE) {
        sxt_text_add(detail, sxt_no_cause_reason(finding->basis));
    } else if (finding->basis == SXT_FROM_SPANS) {
        sxt_text_phrase(detail, &self->scene, &share->predicate, false);
        if (share->blame.hold.terms[0].words)
            sxt_text_clause(words, &self->scene, share);
    } else {
        sxt_text_detail(detail, &self->scene, segment);
        sxt_text_clause(words, &self->scene, share);
    }
    struct sxt_value cells[SXT_COUNT(cause_columns) + 2 * (size_t)SXT_MAX_KEYS], *cell = cells;
    for (size_t i = 0; i < self->command.service.names.label_count; i++)
        *cell++ = finding->labels[i];
    *cell++ = sxt_int(finding->latency);
    *cell++ = sxt_uint(index + 1);
    sxt_thread_cells(&self->scene, segment->host, segment->thread, cell);
    cell[1] = segment->thread ? cell[1] : share->tid;
    cell[2] = segment->thread ? cell[2] : sxt_string(share->comm);
    cell += 3;
    *cell++ = sxt_string(sxt_path_state_name(segment->state));
    *cell++ = sxt_text_or_null(detail);
    *cell++ = sxt_int(share->time);
    *cell++ = sxt_time_cell(share->typical);
    *cell++ = sxt_bool(finding->slow);
    *cell++ = sxt_int(finding->from.time);
    *cell++ = sxt_int(finding->to.time);
    sxt_thread_cells(&self->scene, finding->to.host, finding->thread, cell);
    cell[1] = finding->thread ? cell[1] : sxt_tid_value(finding->to.tid);
    cell[3] = sxt_text_or_null(words);
    cell[4] = sxt_bool(finding->open);
    cell = put_blame(
        self, finding->shares.count ? self->explainer.result.causes.items[share->cause].word : "unknown",
        share, cell + 5);
    *cell++ = finding->incident ? sxt_uint(finding->incident) : sxt_null();
    *cell++ = finding->has_peers ? sxt_int(finding->median) : sxt_null();
    *cell =
        sxt_string(finding->shares.count ? self->explainer.result.causes.items[share->cause].advice : NULL);
    return report_row(self, cells);
}

static struct sxt_error *report_causes(struct why *self)
{
    struct sxt_report *report = self->command.query->report;
    const struct sxt_request_names *names = &self->command.service.names;
    SXT_TRY(sxt_report_begin(report, &causes_table, names->labels, names->label_count));
    for (size_t i = 0; i < self->explainer.result.listed; i++) {
        const struct sxt_finding *finding = &self->explainer.result.findings.items[i];
        for (size_t j = 0; j < finding->shares.count; j++)
            SXT_TRY(report_share(self, finding, j, &finding->shares.items[j]));
        struct sxt_share nothing = {.time = finding->latency,
                                    .typical = SXT_NO_TIME,
                                    .longest = {.state = SXT_PATH_UNKNOWN, .host = SXT_NONE}};
        SXT_TRY(finding->shares.count ? NULL : report_share(self, finding, 0, &nothing));
    }
    return sxt_report_end(report);
}

struct listed_path {
    struct why *why;
    size_t index; // Of its finding.
};

static struct sxt_error *report_segment(void *context, const struct sxt_share *part)
{
    const struct listed_path *path = context;
    struct why *self = path->why;
    const struct sxt_finding *finding = &self->explainer.result.findings.items[path->index];
    const struct sxt_segment *segment = &part->longest;
    size_t rank = finding->shares.count;
    while (rank && finding->shares.items[rank - 1].cause != part->cause)
        rank--;
    struct sxt_value cells[SXT_COUNT(path_columns)] = {
        sxt_uint(path->index + 1), sxt_int(finding->from.time), sxt_int(segment->start),
        sxt_int(segment->end),     sxt_int(part->time),         rank ? sxt_uint(rank) : sxt_null()};
    sxt_thread_cells(&self->scene, segment->host, segment->thread, cells + 6);
    sxt_text_detail(&self->texts[0], &self->scene, segment);
    sxt_text_clause(&self->texts[1], &self->scene, part);
    cells[9] = sxt_string(sxt_path_state_name(segment->state));
    cells[10] = sxt_text_or_null(&self->texts[0]);
    cells[11] = sxt_text_or_null(&self->texts[1]);
    const struct sxt_object *waiter = part->blame.waiter;
    struct sxt_value *cell =
        put_blame(self, self->explainer.result.causes.items[part->cause].word, part, cells + 12);
    *cell = sxt_string(waiter ? self->scene.hosts[waiter->host] : NULL);
    return report_row(self, cells);
}

static struct sxt_error *report_paths(struct why *self)
{
    struct sxt_report *report = self->command.query->report;
    const struct sxt_explanation *result = &self->explainer.result;
    if (!sxt_report_wants(report, &paths_table))
        return NULL;
    SXT_TRY(sxt_report_begin(report, &paths_table, NULL, 0));
    for (struct listed_path path = {self, 0}; path.index < result->listed; path.index++) {
        SXT_TRY(sxt_retrace_path(&self->explainer, &result->findings.items[path.index],
                                 &(struct sxt_segment_sink){report_segment, &path}));
    }
    return sxt_report_end(report);
}

struct cause_time {
    const struct sxt_delay_cause *cause;
    sxt_ns time;
};

static int compare_times(const void *left, const void *right)
{
    const struct cause_time *a = left, *b = right;
    return a->time != b->time ? SXT_COMPARE(b->time, a->time) : SXT_COMPARE(a->cause, b->cause);
}

static struct sxt_error *report_cause(struct why *self, const struct sxt_table *table, struct cause_time row)
{
    const struct sxt_scene *scene = &self->scene;
    const struct sxt_share *example = row.cause->example;
    const struct sxt_delay_cause *far =
        example ? &self->explainer.result.causes.items[example->far_cause] : row.cause;
    sxt_text_cause(&self->texts[0], &self->texts[1], scene, row.cause, far);
    // A person needs no column that names the only host, or that says "unknown" of every span.
    bool overview = sxt_report_is_overview(self->command.query->report);
    bool has_host = far->host != SXT_NONE && !(overview && scene->host_count == 1);
    struct sxt_value cells[SXT_COUNT(tail_columns)] = {
        has_host ? sxt_string(scene->hosts[far->host]) : sxt_null(),
        sxt_text_or_null(&self->texts[0]),
        overview && !scene->world ? sxt_null() : sxt_string(sxt_path_state_name(far->state)),
        sxt_text_or_null(&self->texts[1]),
        table == &tail_table ? sxt_uint(row.cause->ranked_first) : sxt_int(row.time),
        table == &tail_table ? sxt_int(row.time) : sxt_string(row.cause->word),
    };
    put_blame(self, row.cause->word, example, cells + 6);
    return report_row(self, cells);
}

// Writes `tail` or `typical`.
static struct sxt_error *report_by_cause(struct why *self, const struct sxt_table *table)
{
    struct sxt_report *report = self->command.query->report;
    bool overview = sxt_report_is_overview(report);
    SXT_AUTO_ARRAY(struct cause_time) rows = {0};
    sxt_ns total = 0;
    for (size_t i = 0; i < self->explainer.result.causes.count; i++) {
        const struct sxt_delay_cause *cause = &self->explainer.result.causes.items[i];
        struct cause_time row = {cause, table == &tail_table ? cause->excess : cause->typical};
        total = sxt_ns_add(total, row.time);
        SXT_TRY(row.time > 0 ? SXT_PUSH(&rows, row) : NULL);
    }
    if (overview && !total)
        return NULL;
    SXT_SORT(&rows, compare_times);
    SXT_TRY(sxt_report_begin(report, table, NULL, 0));
    for (size_t i = 0; i < rows.count; i++) {
        if (overview && i && (i == ROWS_SHOWN || rows.items[i].time < total / LEAST_PART))
            break;
        SXT_TRY(report_cause(self, table, rows.items[i]));
    }
    return sxt_report_end(report);
}

static void suggest_commands(const void *context, struct sxt_text *out, const struct sxt_finding *finding)
{
    const struct why *self = context;
    const struct sxt_query *query = self->command.query;
    const struct sxt_object *thread = finding->basis == SXT_NO_CAUSE_TOO_LONG ? NULL : finding->thread;
    // On uncorrected clocks a request can end before it starts.
    struct sxt_span span = {SXT_MIN(finding->from.time, finding->to.time),
                            SXT_MAX(finding->from.time, finding->to.time)};
    // The thread that answered was at work for others too, so its own path says nothing of this request.
    if (finding->description.kind == SXT_KIND_SOCKET && finding->basis == SXT_FROM_PATH &&
        finding->shares.count) {
        const struct sxt_share *first = finding->shares.items;
        sxt_suggest_path(out, "view", query, self->scene.trace, first->blame.waiter, span);
        return;
    }
    // With no wake-ups, `path` would refuse the trace.
    if (thread && !sxt_host_profile(&query->set->hosts[thread->host])->no_waits)
        sxt_suggest_path(out, "path", query, self->scene.trace, thread, span);
    sxt_suggest_path(out, "view", query, self->scene.trace, thread, span);
}

static struct sxt_error *tell_what_to_record(const struct sxt_query *query,
                                             const struct sxt_explanation *result)
{
    SXT_AUTO(sxt_text) struct sxt_text lack = {0};
    SXT_TRY(sxt_explain_missing(query->set, sxt_path_missing, &lack));
    for (size_t i = 0; !lack.length && i < result->findings.count; i++) {
        if (result->findings.items[i].basis == SXT_FROM_SPANS)
            sxt_text_printf(&lack, "%s has no kernel trace. Record one there as on the other hosts",
                            query->set->hosts[result->findings.items[i].to.host].name);
    }
    SXT_TRY(sxt_text_error(&lack));
    if (!lack.length)
        return NULL;
    if (!sxt_report_is_overview(query->report))
        sxt_say(query->monitor, SXT_NOTE, "what the threads waited for is unknown, since %s",
                sxt_text_string(&lack));
    return sxt_report_prose(query->report, "What the threads waited for is unknown, since %s",
                            sxt_text_string(&lack));
}

static struct sxt_error *tell(struct why *self, const struct sxt_request_args *args)
{
    struct sxt_report *report = self->command.query->report;
    const struct sxt_service *service = &self->command.service;
    const struct sxt_explanation *result = &self->explainer.result;
    struct sxt_why_story story = {
        &self->scene,     result, &service->names, sxt_service_sum(service), args->top != NULL,
        suggest_commands, self};
    if (!result->ended && !story.sum.starts[SXT_REQUEST_OPEN] && !story.sum.starts[SXT_REQUEST_LOST])
        return NULL;
    sxt_report_set_answered(report);
    SXT_TRY(sxt_report_unended(&self->command, service->names.noun));
    if (sxt_report_is_overview(report)) {
        SXT_TRY(sxt_tell_why(&story, report));
        if (result->ended)
            SXT_TRY(report_by_cause(self,
                                    result->slow_count || result->open_count ? &tail_table : &typical_table));
    }
    return tell_what_to_record(self->command.query, result);
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    SXT_AUTO(why) struct why self = {0};
    SXT_TRY(sxt_request_command_init(&self.command, query, args, "why", false));
    SXT_TRY(sxt_explain(&self.explainer, &self.command.service, self.command.listed));
    SXT_TRY(sxt_scene_init(&self.scene, query->set, self.explainer.result.world));
    bool overview = sxt_report_is_overview(query->report);
    if (!overview) {
        SXT_TRY(report_causes(&self));
        SXT_TRY(report_paths(&self));
        SXT_TRY(report_by_cause(&self, &tail_table));
        SXT_TRY(report_by_cause(&self, &typical_table));
    }
    SXT_TRY(
        sxt_report_periods(query, self.command.service.periods.items, self.command.service.periods.count));
    SXT_TRY(tell(&self, args));
    return sxt_report_request_summary(&self.command, !overview);
}

static const struct sxt_table *const tables[] = {
    &causes_table,      &tail_table,  &typical_table, &sxt_request_summary_table,
    &sxt_periods_table, &paths_table, NULL,
};

const struct sxt_analysis sxt_why_analysis = {
    .name = "why",
    .summary = "explain what made the slow requests slow",
    .description =
        "Follows each slow request through the threads and hosts that worked for it, and compares it with "
        "the "
        "ordinary ones. Causes are ranked by their time beyond what is typical. With no options, it takes "
        "the "
        "application's outermost pair of events, or else the outermost service on a socket, or else the "
        "recorded command.\n\n"
        "A request is slow if it is far beyond the median, or else beyond --over. Without a kernel "
        "trace, the causes are queues and the nested spans that grew.",
    .examples = "sextant why TRACE\n"
                "sextant why --service db TRACE\n"
                "sextant why --from app:send --to app:receive --key number --over 10ms TRACE\n"
                "sextant why --top 100 --format csv TRACE",
    .options = sxt_why_options,
    .args_size = sizeof(struct sxt_request_args),
    .tables = tables,
    .filters_rows = true,
    .prepare = sxt_request_prepare,
    .messages = sxt_request_messages,
    .run = run,
    .missing = sxt_request_missing,
};
