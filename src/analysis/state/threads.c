// threads: how each thread spent its time, or what it was doing at an instant.
#include "analysis/state/lives.h"
#include "table/human.h"

enum { OVERVIEW_ROWS = 30, LEAST_ROWS_PER_HOST = 3 };

static const struct sxt_option options[] = {SXT_AT_OPTION, SXT_MODEL_OPTION, {0}};

static const struct sxt_table totals_table = {
    .name = "threads",
    .title = "Time of each thread",
    .columns =
        (const struct sxt_column[]){
            {"host", SXT_COLUMN_TEXT, 0},
            {"tid", SXT_COLUMN_ID, 0},
            {"pid", SXT_COLUMN_ID, 0},
            {"comm", SXT_COLUMN_TEXT, 0},
            {"running", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
            {"runnable", SXT_COLUMN_DURATION, 0},
            {"blocked", SXT_COLUMN_DURATION, 0},
            {"switches", SXT_COLUMN_COUNT, 0},
            {"unknown", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE},
            {0},
        },
};

static const struct sxt_table instant_table = {
    .name = "threads",
    .title = "What each thread was doing",
    .columns =
        (const struct sxt_column[]){
            {"host", SXT_COLUMN_TEXT, 0},
            {"tid", SXT_COLUMN_ID, 0},
            {"comm", SXT_COLUMN_TEXT, 0},
            {"status", SXT_COLUMN_TEXT, 0},
            {"syscall", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
            {0},
        },
};

static int by_tid(const void *left, const void *right)
{
    const struct sxt_life *a = left, *b = right;
    int order = sxt_value_compare(&a->thread.number, &b->thread.number);
    return order ? order : SXT_COMPARE(a->start, b->start);
}

static int busiest_first(const void *left, const void *right)
{
    const struct sxt_life *a = left, *b = right;
    return a->running != b->running ? SXT_COMPARE(b->running, a->running) : by_tid(a, b);
}

static struct sxt_value status_time(const struct sxt_life *life, sxt_ns time)
{
    return life->has_status ? sxt_int(time) : sxt_null();
}

static struct sxt_error *report_totals(struct sxt_state_answer *answer, const struct sxt_host_history *source)
{
    struct sxt_span span = sxt_state_answer_span(answer, source);
    SXT_AUTO_FREE struct sxt_life_list lives = {0};
    SXT_TRY(sxt_list_lives(source, span, &lives));
    SXT_SORT(&lives, busiest_first);
    bool overview = sxt_report_is_overview(answer->query->report);
    size_t share = SXT_MAX(OVERVIEW_ROWS / answer->query->set->host_count, (size_t)LEAST_ROWS_PER_HOST);
    size_t room = overview ? share : SIZE_MAX;
    for (size_t i = 0; i < lives.count; i++) {
        const struct sxt_life *life = &lives.items[i];
        // The idle thread would dwarf the bars of all others.
        if (!answer->row_filter && (!room || (overview && !life->thread.number.u && lives.count > 1))) {
            answer->tally++;
            continue;
        }
        struct sxt_value pid, comm;
        sxt_ns last = SXT_MIN(life->end - 1, span.end);
        SXT_TRY(sxt_child_value(source, life->thread.attr, SXT_ATTR_PID, last, &pid));
        SXT_TRY(sxt_thread_name(source, life->thread.number, last, &comm));
        bool waits_known = !source->host->rtems;
        struct sxt_value cells[] = {sxt_string(source->host->name),
                                    life->thread.number,
                                    pid,
                                    comm,
                                    sxt_int(life->running),
                                    waits_known ? status_time(life, life->runnable) : sxt_null(),
                                    waits_known ? status_time(life, life->blocked) : sxt_null(),
                                    sxt_uint(life->switches),
                                    status_time(life, life->unknown)};
        bool admitted;
        SXT_TRY(sxt_state_answer_admits(answer, cells, &admitted));
        answer->tally += admitted && !room;
        if (admitted && room) {
            room--;
            SXT_TRY(sxt_state_answer_row(answer, cells));
        }
    }
    return NULL;
}

// For a thread whose model keeps no status.
static struct sxt_error *status_from_cpus(const struct sxt_host_history *source, struct sxt_value tid,
                                          sxt_ns time, struct sxt_value *ret)
{
    const struct sxt_history *history = source->history;
    sxt_attr cpu = sxt_attr_first_child(history, sxt_attr_named(history, SXT_ROOT_ATTR, SXT_ATTR_CPUS));
    for (*ret = sxt_null(); cpu != SXT_NONE; cpu = sxt_attr_next_sibling(history, cpu)) {
        struct sxt_value holder, irq;
        SXT_TRY(sxt_child_value(source, cpu, SXT_ATTR_THREAD, time, &holder));
        SXT_TRY(sxt_child_value(source, cpu, SXT_ATTR_IRQ, time, &irq));
        if (sxt_value_compare(&holder, &tid) == 0)
            *ret = sxt_string(irq.kind == SXT_NULL ? "running" : "interrupted");
    }
    return NULL;
}

static struct sxt_error *report_thread(struct sxt_state_answer *answer, const struct sxt_host_history *source,
                                       const struct sxt_life *life)
{
    sxt_ns at = answer->args->at;
    struct sxt_value tid = life->thread.number, comm, status, syscall;
    SXT_TRY(life->has_status ? sxt_child_value(source, life->thread.attr, SXT_ATTR_STATUS, at, &status)
                             : status_from_cpus(source, tid, at, &status));
    SXT_TRY(sxt_child_value(source, life->thread.attr, SXT_ATTR_SYSCALL, at, &syscall));
    SXT_TRY(sxt_thread_name(source, tid, at, &comm));
    if (status.kind == SXT_NULL)
        status = sxt_string("unknown");
    else if (syscall.kind != SXT_NULL && sxt_is_word(status, "running"))
        status = sxt_string("syscall");
    return sxt_state_answer_row(
        answer, (struct sxt_value[]){sxt_string(source->host->name), tid, comm, status, syscall});
}

static struct sxt_error *report_instant(struct sxt_state_answer *answer,
                                        const struct sxt_host_history *source)
{
    sxt_ns at = answer->args->at;
    SXT_AUTO_FREE struct sxt_life_list lives = {0};
    SXT_TRY(sxt_list_lives(source, (struct sxt_span){at, at}, &lives));
    SXT_SORT(&lives, by_tid);
    for (size_t i = 0; i < lives.count; i++) {
        // Thread 0 stands for every CPU's idle thread, so it has no one status.
        if (lives.items[i].thread.number.u && at < lives.items[i].end)
            SXT_TRY(report_thread(answer, source, &lives.items[i]));
    }
    return NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct sxt_state_args *args = arguments;
    bool instant = args->at != SXT_NO_TIME;
    struct sxt_state_answer answer = {.query = query,
                                      .args = args,
                                      .table = instant ? &instant_table : &totals_table,
                                      .purpose = SXT_STATES_SCHEDULES,
                                      .rows = instant ? report_instant : report_totals};
    SXT_TRY(sxt_state_answer_run(&answer));
    if (!answer.tally)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_counted(&text, answer.tally, "more thread");
    SXT_TRY(sxt_text_error(&text));
    return sxt_report_prose(query->report, "And %s; --table threads lists them all.", sxt_text_string(&text));
}

const struct sxt_analysis sxt_threads_analysis = {
    .name = "threads",
    .summary = "show how long each thread ran and waited, or what it was doing",
    .description =
        "Gives each thread's time on a CPU, waiting for one, and blocked, clipped to --begin and --end, and "
        "how often it left a CPU. A reused tid has a row for each life, and 0 is the idle thread. With --at, "
        "shows each thread's status at that instant. --filter chooses rows, by $host, $tid, $pid and $comm.",
    .examples = "sextant threads --begin +1s --end +2s my-trace/\n"
                "sextant threads --filter '$comm == \"db-*\"' my-trace/\n"
                "sextant threads --at +1.5s my-trace/",
    .options = options,
    .args_size = sizeof(struct sxt_state_args),
    .tables = (const struct sxt_table *const[]){&totals_table, NULL},
    .tables_at = (const struct sxt_table *const[]){&instant_table, NULL},
    .run = run,
    .missing = sxt_schedule_missing,
};
