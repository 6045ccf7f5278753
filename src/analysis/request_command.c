#include "analysis/request_command.h"

#include "base/time_text.h"
#include "present/request_text.h"
#include "program/sites.h"
#include "request/figures.h"
#include "request/verdict.h"

enum { DEFAULT_TOP = 10 };

#define OPTION(member, option_name, option_type, value_name, text)                                           \
    {                                                                                                        \
        .name = (option_name), .type = (option_type), .offset = offsetof(struct sxt_request_args, member),   \
        .value = (value_name), .help = (text)                                                                \
    }

// clang-format off
#define PAIR_OPTIONS \
    OPTION(pairs.from, "from", SXT_OPTION_TEXT, "EVENT", "the event that starts a pair; * is a wildcard"), \
    OPTION(pairs.to, "to", SXT_OPTION_TEXT, "EVENT", "the event that ends it"), \
    OPTION(pairs.key, "key", SXT_OPTION_LIST, "EXPR,...", "what the two have in common"), \
    OPTION(pairs.to_key, "to-key", SXT_OPTION_LIST, "EXPR,...", "the key as the second event spells it"), \
    OPTION(pairs.pairing, "pairing", SXT_OPTION_CHOICE, "fifo|lifo|latest|all", \
           "which start an end takes when several are open (default: by the events' names)"), \
    OPTION(by, "by", SXT_OPTION_LIST, "EXPR,...", "sum up each group of pairs apart"), \
    OPTION(top, "top", SXT_OPTION_LIMIT, "N", "list the N slowest pairs (default: 10, or all with --over)"), \
    OPTION(over, "over", SXT_OPTION_TEXT, "DURATION", "list the pairs that took longer than this"), \
    OPTION(check, "check", SXT_OPTION_LIST, "CONDITION", "exit with status 4 unless it holds: 'p99 < 2ms'")
// clang-format on

#define MODEL_OPTION                                                                                         \
    OPTION(models, "model", SXT_OPTION_PATHS, "FILE",                                                        \
           "use this model, and none of the usual ones; may be given again")

const struct sxt_option sxt_latency_options[] = {PAIR_OPTIONS, MODEL_OPTION, {0}};

const struct sxt_option sxt_why_options[] = {
    PAIR_OPTIONS,
    OPTION(service, "service", SXT_OPTION_TEXT, "NAME|PORT", "explain this service's requests"),
    OPTION(thread, "thread", SXT_OPTION_TEXT, "TID|NAME", "explain this thread's activations"),
    OPTION(process, "process", SXT_OPTION_TEXT, "PID|NAME", "explain where this process's time went"),
    SXT_NAMING_OPTIONS(struct sxt_request_args),
    MODEL_OPTION,
    {0},
};

const struct sxt_option sxt_requests_options[] = {
    OPTION(service, "service", SXT_OPTION_TEXT, "NAME|PORT", "only this service"),
    OPTION(thread, "thread", SXT_OPTION_TEXT, "TID|NAME", "only this thread's activations"),
    OPTION(process, "process", SXT_OPTION_TEXT, "PID|NAME", "only this process, and what it ran"),
    OPTION(by, "by", SXT_OPTION_LIST, "EXPR,...", "split each service further: by label, client, tid"),
    OPTION(top, "top", SXT_OPTION_LIMIT, "N", "list the N slowest (default: 10, or all with --over)"),
    OPTION(over, "over", SXT_OPTION_TEXT, "DURATION", "list the requests that took longer than this"),
    OPTION(check, "check", SXT_OPTION_LIST, "CONDITION", "exit with status 4 unless it holds: 'p99 < 2ms'"),
    SXT_NAMING_OPTIONS(struct sxt_request_args),
    MODEL_OPTION,
    {0},
};

static const struct sxt_column summary_columns[] = {
    {"groups", SXT_COLUMN_KEYS, 0},
    {"pairs", SXT_COLUMN_COUNT, 0},
    {"unmatched_from", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"unmatched_to", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"min", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"mean", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p50", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p90", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p99", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"p999", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"max", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"total", SXT_COLUMN_DURATION, 0},
    {"doubtful", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"negative", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"over", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"lost_events", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"open", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"oldest_open", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {0},
};

_Static_assert(SXT_COUNT(summary_columns) == SXT_FIGURES + 2, "each figure needs a column");

const struct sxt_table sxt_request_summary_table = {
    .name = "summary", .title = "Summary", .columns = summary_columns, .record = true};

struct sxt_error *sxt_request_settings(struct sxt_request_command *command,
                                       const struct sxt_request_args *args, const struct sxt_column *columns)
{
    command->top = args->top ? *args->top : DEFAULT_TOP;
    command->over = SXT_NS_MIN;
    if (args->pairs.to_key && !args->pairs.key)
        return sxt_fail(SXT_E_USAGE, "--to-key needs --key, for the first event");
    bool names_pairs = args->pairs.from || args->pairs.to || args->pairs.key || args->pairs.pairing;
    if (names_pairs + !!args->service + !!args->thread + !!args->process > 1)
        return sxt_fail(SXT_E_USAGE, "give only one of --service, --thread, --process and a pair of events");
    command->listed = args->over && !args->top ? SXT_MAX_LISTED : command->top;
    struct sxt_error *err = args->over ? sxt_parse_duration(args->over, &command->over) : NULL;
    return err ? sxt_error_wrap(err, "cannot read --over")
               : sxt_checks_init(&command->checks, columns, args->check);
}

struct sxt_error *sxt_request_prepare(const void *args, struct sxt_open_options *open)
{
    (void)open;
    SXT_AUTO(sxt_request_command) struct sxt_request_command command = {0};
    return sxt_request_settings(&command, args, summary_columns + 1);
}

struct sxt_error *sxt_request_messages(const struct sxt_set *set, const void *args,
                                       struct sxt_candidates *ret)
{
    return sxt_candidates_init(ret, set, &((const struct sxt_request_args *)args)->pairs);
}

struct sxt_error *sxt_guess_messages(const struct sxt_set *set, const void *args, struct sxt_candidates *ret)
{
    (void)args;
    return sxt_candidates_init(ret, set, &(struct sxt_question){0});
}

struct sxt_error *sxt_pairs_missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool suggested;
    SXT_TRY(sxt_names_suggest_pairs(set, &suggested));
    if (!suggested)
        sxt_text_add(&lack->reason,
                     "events named like a pair (send and receive, begin and end), or else --from and --to");
    return NULL;
}

struct sxt_error *sxt_request_missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool likely;
    SXT_TRY(sxt_requests_are_likely(set, &likely));
    return likely ? NULL : sxt_pairs_missing(set, lack);
}

struct sxt_service_options sxt_request_options(const struct sxt_request_command *command,
                                               const struct sxt_request_args *args, const char *name)
{
    return (struct sxt_service_options){args->pairs,
                                        args->by,
                                        command->over,
                                        command->checks.list.count,
                                        name,
                                        args->service,
                                        args->thread,
                                        .process = args->process,
                                        .spans = {command->query->models, args->names}};
}

struct sxt_error *sxt_request_command_init(struct sxt_request_command *command, struct sxt_query *query,
                                           const struct sxt_request_args *args, const char *name,
                                           bool only_pairs)
{
    command->query = query;
    SXT_TRY(sxt_request_settings(command, args, summary_columns + 1));
    struct sxt_service_options options = sxt_request_options(command, args, name);
    options.only_pairs = only_pairs;
    return sxt_service_open(&command->service, query, options);
}

void sxt_request_command_deinit(struct sxt_request_command *command)
{
    sxt_service_deinit(&command->service);
    sxt_checks_deinit(&command->checks);
}

static bool outlasts_all_that_ended(const struct sxt_service *service, sxt_ns age)
{
    for (size_t i = 0; i < service->counts.count; i++)
        if (sxt_histogram_of(&service->groups, i)->count && sxt_histogram_of(&service->groups, i)->max >= age)
            return false;
    return true;
}

struct sxt_error *sxt_report_unended(const struct sxt_request_command *command, struct sxt_str noun)
{
    const struct sxt_query *query = command->query;
    struct sxt_request_counts sum = sxt_service_sum(&command->service);
    bool overview = sxt_report_is_overview(query->report);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_unended(&text, &sum, noun, overview);
    SXT_TRY(sxt_text_error(&text));
    if (text.length && !overview && outlasts_all_that_ended(&command->service, sum.oldest_open))
        sxt_say(query->monitor, SXT_WARNING, "%s", sxt_text_string(&text));
    return text.length ? sxt_report_prose(query->report, "%s.", sxt_text_string(&text)) : NULL;
}

struct sxt_error *sxt_judge_groups(const struct sxt_request_command *command,
                                   const struct sxt_service *service,
                                   struct sxt_error *(*take)(void *context, const struct sxt_value *cells),
                                   void *context)
{
    struct sxt_query *query = command->query;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, query->set, NULL, query->span));
    struct sxt_check_verdict verdict;
    SXT_TRY(sxt_verdict_init(&verdict, service, &command->checks));
    SXT_AUTO(sxt_sorter) struct sxt_sorter order = {0};
    SXT_TRY(sxt_distributions_by_total(&service->groups, &order));
    for (size_t i = 0; i < service->counts.count; i++) {
        struct sxt_value row[SXT_MAX_KEYS + SXT_FIGURES], *figures = row + service->by.count;
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&order, &record));
        const struct sxt_ranked_group *group = sxt_record_head(record);
        sxt_unpack_values(sxt_record_tail(record, sizeof(*group)), row);
        sxt_group_figures(service, (uint32_t)group->number, gaps.lost_events, figures);
        if (service->by.count && !figures[SXT_FIGURE_PAIRS].u && !figures[SXT_FIGURE_UNMATCHED_FROM].u &&
            !figures[SXT_FIGURE_UNMATCHED_TO].u)
            continue;
        SXT_TRY(take(context, row));
        SXT_TRY(sxt_verdict_add(&verdict, (uint32_t)group->number, row));
    }
    SXT_TRY(sxt_verdict_finish(&verdict));
    query->check_failed |= verdict.failures > 0;
    return NULL;
}

static struct sxt_error *report_group(void *report, const struct sxt_value *cells)
{
    return sxt_report_row(report, cells);
}

struct sxt_error *sxt_report_request_summary(const struct sxt_request_command *command, bool shown)
{
    struct sxt_report *report = command->query->report;
    SXT_TRY(shown ? sxt_begin_keyed_table(report, &sxt_request_summary_table, &command->service.by) : NULL);
    SXT_TRY(sxt_judge_groups(command, &command->service, report_group, report));
    return sxt_report_end(report);
}
