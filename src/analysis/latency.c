// latency: how long it took from one kind of event to another (docs/latency.md).
#include <inttypes.h>

#include "analysis/request_command.h"
#include "request/threads.h"

static const struct sxt_column pair_columns[] = {
    {"latency", SXT_COLUMN_DURATION, 0},
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"keys", SXT_COLUMN_KEYS, 0},
    {"from_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"from_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"to_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"to_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"error", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"doubtful", SXT_COLUMN_BOOL, SXT_COLUMN_OPTIONAL},
    {0},
};

static const struct sxt_column unmatched_columns[] = {
    {"time", SXT_COLUMN_TIME, 0},
    {"event", SXT_COLUMN_TEXT, 0},
    {"keys", SXT_COLUMN_KEYS, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"age", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {0},
};

static const struct sxt_table worst_table = {.name = "worst", .title = "Slowest", .columns = pair_columns};
static const struct sxt_table pairs_table = {
    .name = "pairs", .title = "Every pair", .columns = pair_columns, .on_request = true};
static const struct sxt_table unmatched_table = {
    .name = "unmatched", .title = "Never matched", .columns = unmatched_columns};

enum { MAX_CELLS = SXT_COUNT(pair_columns) + 2 * SXT_MAX_KEYS, THREAD_COLUMNS = 2 };

struct latency {
    struct sxt_request_command command;
    struct sxt_top worst, unmatched;
    const struct sxt_table *streaming; // The table whose rows are written as they are found; or NULL.
    bool is_text;
};

static void latency_cleanup(struct latency *self)
{
    sxt_top_deinit(&self->worst);
    sxt_top_deinit(&self->unmatched);
    sxt_request_command_deinit(&self->command);
}

static struct sxt_error *begin_table(const struct latency *self, const struct sxt_table *table)
{
    const struct sxt_request_names *names = &self->command.service.names;
    return sxt_report_begin(self->command.query->report, table, names->labels, names->label_count);
}

static struct sxt_error *begin(void *context)
{
    struct latency *self = context;
    sxt_top_deinit(&self->worst);
    sxt_top_deinit(&self->unmatched);
    return self->streaming ? begin_table(self, self->streaming) : NULL;
}

// Writes the cells of an end's host and thread. The second borrows `copy`.
static struct sxt_error *put_place(const struct latency *self, const struct sxt_end *end,
                                   struct sxt_end *copy, struct sxt_value *cells)
{
    const struct sxt_set *set = self->command.query->set;
    // A person needs no column that names the only host.
    cells[0] = set->host_count == 1 && self->is_text ? sxt_null() : sxt_string(set->hosts[end->host].name);
    cells[1] = self->streaming ? sxt_tid_value(end->tid) : sxt_end_as_cell(end, copy);
    return self->streaming && !set->team ? sxt_thread_of_end(set, end, &cells[1]) : NULL;
}

static struct sxt_error *add_row(const struct latency *self, struct sxt_top *list, struct sxt_rank rank,
                                 const struct sxt_value *cells, const struct sxt_value *end)
{
    return self->streaming ? sxt_report_row(self->command.query->report, cells)
                           : sxt_top_add(list, rank, cells, (size_t)(end - cells));
}

static SXT_NOINLINE struct sxt_error *list_pair(struct latency *self, const struct sxt_request *request,
                                                struct sxt_rank rank)
{
    const struct sxt_query *query = self->command.query;
    const struct sxt_end *from = request->from, *to = request->to;
    struct sxt_value cells[MAX_CELLS];
    struct sxt_end copies[THREAD_COLUMNS];
    cells[0] = sxt_int(request->duration);
    cells[1] = sxt_time_cell(from->time);
    cells[2] = sxt_time_cell(to->time);
    struct sxt_value *rest = sxt_request_labels(&self->command.service, request, cells + 3);
    SXT_TRY(put_place(self, from, &copies[0], rest));
    SXT_TRY(put_place(self, to, &copies[1], rest + 2));
    sxt_ns error = sxt_clocks_error(query->set, query->solution, from->host, from->time, to->host, to->time);
    rest[4] = error == SXT_NO_BOUND ? sxt_null() : sxt_int(error);
    rest[5] = sxt_bool(request->doubtful);
    return add_row(self, &self->worst, rank, cells, rest + 6);
}

static struct sxt_error *take_pair(void *context, const struct sxt_request *request)
{
    struct latency *self = context;
    struct sxt_rank rank = {request->duration, request->from->time};
    bool wanted = self->streaming ? self->streaming == &pairs_table : sxt_top_admits(&self->worst, rank);
    return wanted && rank.score > self->command.over ? list_pair(self, request, rank) : NULL;
}

static struct sxt_error *take_unmatched(void *context, const struct sxt_request *request)
{
    struct latency *self = context;
    const struct sxt_end *end = request->from;
    bool open = request->status == SXT_REQUEST_OPEN;
    // Text shows only a few, and what never arrived matters more than what came from nowhere.
    struct sxt_rank rank = {self->is_text ? open - end->is_to : 0, end->time};
    bool wanted =
        self->streaming ? self->streaming == &unmatched_table : sxt_top_admits(&self->unmatched, rank);
    if (!wanted || request->left_out)
        return NULL;
    struct sxt_value cells[MAX_CELLS];
    struct sxt_end copy;
    cells[0] = sxt_time_cell(end->time);
    cells[1] = sxt_string(self->command.query->set->classes[end->class_index]->name);
    struct sxt_value *rest = sxt_request_labels(&self->command.service, request, cells + 2);
    SXT_TRY(put_place(self, end, &copy, rest));
    rest[2] = open ? sxt_int(request->duration) : sxt_null();
    return add_row(self, &self->unmatched, rank, cells, rest + 3);
}

static struct sxt_request_sink sink_of(struct latency *self)
{
    return (struct sxt_request_sink){begin,
                                     take_pair,
                                     take_unmatched,
                                     self,
                                     .once = self->streaming,
                                     .slowest = self->streaming ? NULL : &self->worst};
}

// Sorts the rows, and replaces their ends with threads. Collective.
static struct sxt_error *find_threads(const struct latency *self, const struct sxt_table *table,
                                      struct sxt_top *rows)
{
    SXT_AUTO_ARRAY(struct sxt_value *) ends = {0};
    sxt_top_sort(rows);
    for (size_t i = 0; i < rows->heap.count; i++) {
        struct sxt_value *cell = rows->heap.items[i].cells;
        for (const struct sxt_column *column = table->columns; column->name; column++) {
            if (column->flags & SXT_COLUMN_THREAD)
                SXT_TRY(SXT_PUSH(&ends, cell));
            cell += column->type == SXT_COLUMN_KEYS ? self->command.service.names.label_count : 1;
        }
    }
    return sxt_threads_for_cells(self->command.query->set, ends.items, ends.count);
}

static bool shows_only(const struct sxt_report *report, const struct sxt_table *table)
{
    return sxt_report_wants(report, table) && !sxt_report_wants(report, &sxt_request_summary_table);
}

// An empty list is worth a table to a program, but not to a person.
static struct sxt_error *report_list(const struct latency *self, const struct sxt_table *table,
                                     struct sxt_top *rows)
{
    struct sxt_report *report = self->command.query->report;
    if (sxt_report_wants(report, table))
        SXT_TRY(find_threads(self, table, rows));
    if (!rows->heap.count && self->is_text && !shows_only(report, table))
        return NULL;
    SXT_TRY(begin_table(self, table));
    SXT_TRY(sxt_top_report(rows, report));
    return sxt_report_end(report);
}

static struct sxt_error *report_unmatched(struct latency *self, uint64_t count)
{
    const struct sxt_query *query = self->command.query;
    uint64_t left_out = count - self->unmatched.heap.count;
    SXT_TRY(sxt_team_sum(query->set->team, &left_out, 1));
    if (left_out && shows_only(query->report, &unmatched_table)) {
        self->streaming = &unmatched_table;
        struct sxt_request_sink sink = sink_of(self);
        SXT_TRY(sxt_service_reread(&self->command.service, &sink));
        return sxt_report_end(query->report);
    }
    SXT_TRY(report_list(self, &unmatched_table, &self->unmatched));
    if (!left_out || !self->unmatched.limit)
        return NULL;
    if (!self->is_text)
        sxt_say(query->monitor, SXT_WARNING,
                "only the first %d unmatched events are listed; --table unmatched lists all", SXT_MAX_LISTED);
    return sxt_report_prose(query->report, "And %" PRIu64 " more: --table unmatched lists them all.",
                            left_out);
}

static struct sxt_error *report_sums(const struct sxt_request_command *command,
                                     struct sxt_request_counts *ret)
{
    const struct sxt_service *service = &command->service;
    *ret = sxt_service_sum(service);
    sxt_service_warn(service);
    SXT_TRY(sxt_report_unended(command, sxt_str("start")));
    SXT_TRY(sxt_report_prose(command->query->report, "Latency from %s to %s", service->names.from,
                             service->names.to));
    SXT_TRY(sxt_report_request_summary(command, true));
    return sxt_report_histogram(command->query->report, &service->groups);
}

static struct sxt_error *gather(struct latency *self)
{
    const struct sxt_query *query = self->command.query;
    bool brief = self->is_text && !shows_only(query->report, &unmatched_table);
    self->worst.by_cells = self->unmatched.by_cells = true;
    if (sxt_report_wants(query->report, &worst_table))
        self->worst.limit = self->command.listed;
    if (sxt_report_wants(query->report, &unmatched_table))
        self->unmatched.limit = brief ? self->command.top : SXT_MAX_LISTED;
    if (sxt_report_wants(query->report, &pairs_table))
        self->streaming = &pairs_table;
    struct sxt_request_sink sink = sink_of(self);
    SXT_TRY(sxt_service_read(&self->command.service, &sink));
    if (self->streaming)
        return sxt_report_end(query->report);
    SXT_TRY(sxt_top_merge(&self->worst, query->set->team));
    return sxt_top_merge(&self->unmatched, query->set->team);
}

// The other peers of a team have nothing left to report, but the lists need their help.
static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct sxt_request_args *args = arguments;
    SXT_AUTO(latency) struct latency self = {.is_text = sxt_report_format(query->report) == SXT_FORMAT_TEXT};
    SXT_TRY(sxt_request_command_init(&self.command, query, args, "latency", true));
    SXT_TRY(gather(&self));
    struct sxt_request_counts sum = {0};
    if (sxt_team_leads(query->set->team))
        SXT_TRY(report_sums(&self.command, &sum));
    SXT_TRY(report_list(&self, &worst_table, &self.worst));
    if (args->over && !args->top && self.worst.limit && sum.over > self.worst.limit)
        sxt_say(query->monitor, SXT_WARNING,
                "only the slowest %d of %" PRIu64 " pairs over %s are listed; --table pairs lists all",
                SXT_MAX_LISTED, sum.over, args->over);
    return report_unmatched(&self, sum.unmatched_from + sum.unmatched_to);
}

static const struct sxt_table *const tables[] = {
    &worst_table, &sxt_request_summary_table, &sxt_histogram_table, &unmatched_table, &pairs_table, NULL,
};

const struct sxt_analysis sxt_latency_analysis = {
    .name = "latency",
    .summary = "time from one event to another, and list the slowest",
    .description = "Pairs each start with the end that has the same key, and shows how long the pairs took, "
                   "which were slowest, and what never found its other end. Whatever is left out of --from, "
                   "--to and --key is worked out from the events' names and data.\n\n"
                   "Pairing sees every event. A pair is reported if it starts between --begin and --end, and "
                   "--filter holds for either of its events.",
    .examples = "sextant latency TRACE\n"
                "sextant latency --from app:send --to app:receive --key source,number --over 10ms TRACE\n"
                "sextant latency --from sched_waking --to sched_switch --key tid --to-key next_tid TRACE\n"
                "sextant latency --check 'p99 < 2ms && lost_events == 0' TRACE",
    .options = sxt_latency_options,
    .args_size = sizeof(struct sxt_request_args),
    .tables = tables,
    .check_for_team = sxt_suits_any_team,
    .prepare = sxt_request_prepare,
    .messages = sxt_request_messages,
    .explained_by = "why",
    .run = run,
    .missing = sxt_pairs_missing,
};
