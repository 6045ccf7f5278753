// cpus: how each CPU spent its time, or who held it at an instant.
#include "analysis/analysis.h"
#include "index/schedule.h"
#include "query/state_answer.h"
#include "trace/clock_steps.h"

static const struct sxt_option options[] = {SXT_AT_OPTION, SXT_MODEL_OPTION, {0}};

static const struct sxt_column totals_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"cpu", SXT_COLUMN_ID, 0},
    {"busy", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
    {"idle", SXT_COLUMN_DURATION, 0},
    {"irq", SXT_COLUMN_DURATION, 0},
    {"unknown", SXT_COLUMN_DURATION, 0},
    {0},
};
static const struct sxt_table totals_table = {
    .name = "cpus", .title = "Time on each CPU", .columns = totals_columns};

static const struct sxt_column instant_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},          {"cpu", SXT_COLUMN_ID, 0},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},           {"comm", SXT_COLUMN_TEXT, 0},
    {"interrupt", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL}, {0},
};
static const struct sxt_table instant_table = {
    .name = "cpus", .title = "Who held each CPU", .columns = instant_columns};

enum use { BUSY, IDLE, IRQ, UNKNOWN, USES };

static enum use use_of(struct sxt_state thread, struct sxt_state irq)
{
    if (irq.kind > SXT_STATE_UNKNOWN)
        return IRQ;
    if (thread.kind <= SXT_STATE_UNKNOWN)
        return UNKNOWN;
    return thread.kind == SXT_STATE_INT && !thread.i ? IDLE : BUSY;
}

static struct sxt_error *add_up(const struct sxt_set *set, const struct sxt_host_history *source,
                                sxt_attr cpu, struct sxt_span span, struct sxt_value *totals)
{
    SXT_AUTO(sxt_track) struct sxt_track *threads = NULL;
    SXT_AUTO(sxt_track) struct sxt_track *irqs = NULL;
    SXT_TRY(sxt_track_child(source->history, cpu, SXT_ATTR_THREAD, &threads));
    SXT_TRY(sxt_track_child(source->history, cpu, SXT_ATTR_IRQ, &irqs));
    for (size_t i = 0; i < USES; i++)
        totals[i] = sxt_uint(0);
    struct sxt_interval thread = {.end = SXT_NS_MIN}, irq = thread;
    for (sxt_ns time = span.begin, next; time < span.end; time = next) {
        if (thread.end <= time)
            SXT_TRY(sxt_host_track_at(source, threads, time, &thread));
        if (irq.end <= time)
            SXT_TRY(sxt_host_track_at(source, irqs, time, &irq));
        next = SXT_MIN(thread.end, irq.end);
        totals[use_of(thread.state, irq.state)].u += (uint64_t)sxt_time_within(span, time, next);
    }
    if (sxt_host_loses_time(set, source->host, span))
        totals[UNKNOWN] = sxt_null();
    return NULL;
}

static struct sxt_error *describe(const struct sxt_host_history *source, sxt_attr cpu, sxt_ns time,
                                  struct sxt_value *cells)
{
    SXT_TRY(sxt_child_value(source, cpu, SXT_ATTR_THREAD, time, &cells[0]));
    SXT_TRY(sxt_thread_name(source, cells[0], time, &cells[1]));
    return sxt_child_value(source, cpu, SXT_ATTR_IRQ, time, &cells[2]);
}

static struct sxt_error *report_host(struct sxt_state_answer *answer, const struct sxt_host_history *source)
{
    SXT_AUTO_FREE struct sxt_numbered_list cpus = {0};
    SXT_TRY(sxt_list_cpus(source->history, &cpus));
    sxt_ns at = answer->args->at;
    for (size_t i = 0; i < cpus.count; i++) {
        sxt_attr cpu = cpus.items[i].attr;
        struct sxt_value cells[2 + USES] = {sxt_string(source->host->name), cpus.items[i].number};
        SXT_TRY(at == SXT_NO_TIME ? add_up(answer->query->set, source, cpu,
                                           sxt_state_answer_span(answer, source), cells + 2)
                                  : describe(source, cpu, at, cells + 2));
        SXT_TRY(sxt_state_answer_row(answer, cells));
    }
    return NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct sxt_state_args *args = arguments;
    return sxt_state_answer_run(
        &(struct sxt_state_answer){.query = query,
                                   .args = args,
                                   .table = args->at == SXT_NO_TIME ? &totals_table : &instant_table,
                                   .purpose = SXT_STATES_SCHEDULES,
                                   .rows = report_host});
}

const struct sxt_analysis sxt_cpus_analysis = {
    .name = "cpus",
    .summary = "show how busy each CPU was, or who held it",
    .description = "Splits each CPU's time into busy, idle, in interrupts and unknown, which add up to the "
                   "part of --begin to --end that the trace covers. With --at, shows the thread on each CPU; "
                   "0 is the idle thread. --filter chooses rows, by $host and $cpu.",
    .examples = "sextant cpus my-trace/\n"
                "sextant cpus --at 18:12:43.647 my-trace/",
    .options = options,
    .args_size = sizeof(struct sxt_state_args),
    .tables = (const struct sxt_table *const[]){&totals_table, NULL},
    .tables_at = (const struct sxt_table *const[]){&instant_table, NULL},
    .run = run,
    .missing = sxt_schedule_missing,
};
