// stats: how many events of each name.
#include "analysis/analysis.h"
#include "query/count.h"
#include "table/human.h"

struct stats_args {
    const char *by;
    struct sxt_texts models;
};

static const struct sxt_option options[] = {
    {"by", SXT_OPTION_LIST, offsetof(struct stats_args, by), "EXPR,...",
     "count apart for each value of these", NULL, 0},
    {"model", SXT_OPTION_PATHS, offsetof(struct stats_args, models), "FILE",
     "the model that @{PATH} reads, in place of the usual ones", NULL, 0},
    {0},
};

static const struct sxt_column events_columns[] = {
    {"name", SXT_COLUMN_TEXT, 0},
    {"keys", SXT_COLUMN_KEYS, 0},
    {"count", SXT_COLUMN_COUNT, SXT_COLUMN_BAR},
    {0},
};
static const struct sxt_table events_table = {
    .name = "events", .title = "Event counts", .columns = events_columns};

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    open->keep_steps = true; // Counts need no durations.
    return sxt_option_blame("by", sxt_expr_list_check(((const struct stats_args *)arguments)->by));
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct stats_args *args = arguments;
    SXT_AUTO(sxt_expr_list) struct sxt_expr_list by = {0};
    SXT_AUTO(sxt_groups) struct sxt_groups groups = {0};
    SXT_TRY(sxt_option_blame("by", sxt_expr_list_init(&by, query->set, NULL, args->by)));
    SXT_TRY(sxt_groups_count(&groups, query, &by));
    SXT_TRY(sxt_thread_lookup_failure(query->set));

    SXT_AUTO_FREE struct sxt_value *cells = SXT_TRY_ALLOC(calloc(by.count + 2, sizeof(*cells)));
    uint64_t total = 0;
    SXT_TRY(sxt_begin_keyed_table(query->report, &events_table, &by));
    for (size_t i = 0; i < sxt_groups_size(&groups); i++) {
        SXT_TRY(sxt_groups_next(&groups, cells));
        total += cells[by.count + 1].u;
        SXT_TRY(sxt_report_row(query->report, cells));
    }
    SXT_TRY(sxt_report_end(query->report));

    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_counted(&text, total, "event");
    return sxt_groups_size(&groups) > 1 ? sxt_report_prose(query->report, "%s in all.", SXT_TRY_STRING(&text))
                                        : NULL;
}

const struct sxt_analysis sxt_stats_analysis = {
    .name = "stats",
    .summary = "count the events of each name",
    .description =
        "Reads every event and counts those of each name, over all the traces. With --by, events of "
        "one name are counted apart for each value of the expressions.",
    .examples = "sextant stats my-trace/\n"
                "sextant stats --by '$cpu' --begin +1s --end +2s my-trace/\n"
                "sextant stats --filter '$name == \"sched_switch\"' --by next_comm my-trace/",
    .options = options,
    .args_size = sizeof(struct stats_args),
    .tables = (const struct sxt_table *const[]){&events_table, NULL},
    .check_for_team = sxt_suits_any_team,
    .prepare = prepare,
    .run = run,
};
