#include "present/thread_tables.h"

#include "base/pack.h"
#include "base/sorter.h"
#include "index/thread_lives.h"
#include "kernel/profile.h"
#include "table/human.h"
#include "trace/clock_steps.h"

enum { OVERVIEW_ROWS = 30, LEAST_ROWS_PER_HOST = 3 };

static const struct sxt_column thread_totals_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"pid", SXT_COLUMN_ID, 0},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"running", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
    {"runnable", SXT_COLUMN_DURATION, 0},
    {"blocked", SXT_COLUMN_DURATION, 0},
    {"switches", SXT_COLUMN_COUNT, 0},
    {"unknown", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE},
    {0},
};
const struct sxt_table sxt_thread_totals_table = {
    .name = "threads", .title = "Time of each thread", .columns = thread_totals_columns};

static const struct sxt_column thread_instant_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"status", SXT_COLUMN_TEXT, 0},
    {"syscall", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {0},
};
const struct sxt_table sxt_thread_instant_table = {
    .name = "threads", .title = "What each thread was doing", .columns = thread_instant_columns};

static int by_tid(struct sxt_str left, struct sxt_str right)
{
    const struct sxt_life *a = sxt_record_head(left), *b = sxt_record_head(right);
    return sxt_value_compare(&a->thread.number, &b->thread.number) ?: SXT_COMPARE(a->start, b->start);
}

static int busiest_first(struct sxt_str left, struct sxt_str right)
{
    const struct sxt_life *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->running != b->running ? SXT_COMPARE(b->running, a->running) : by_tid(left, right);
}

static struct sxt_value status_time(const struct sxt_life *life, sxt_ns time)
{
    return life->has_status ? sxt_int(time) : sxt_null();
}

struct thread_listing {
    struct sxt_state_answer *answer;
    const struct sxt_host_history *source;
    // Where most rows will be shown, their names are looked up before the sort, while neighbours in the
    // history come together. Then a record is a life followed by its pid and name.
    bool named_first;
    struct sxt_sorter lives;
    struct sxt_text names;
};

static void thread_listing_cleanup(struct thread_listing *listing)
{
    sxt_sorter_deinit(&listing->lives);
    sxt_text_deinit(&listing->names);
}

// The last time up to *time at which the thread's name was known. A loss does not take it away.
static struct sxt_error *last_known(const struct sxt_host_history *source, const struct sxt_life *life,
                                    sxt_ns *time)
{
    sxt_attr attr = sxt_attr_named(source->history, life->thread.attr, SXT_ATTR_NAME);
    for (;;) {
        struct sxt_interval interval;
        SXT_TRY(sxt_host_history_at(source, attr, *time, &interval));
        if (interval.state.kind != SXT_STATE_UNKNOWN || interval.start <= life->start)
            return NULL;
        *time = interval.start - 1;
    }
}

static struct sxt_error *name_life(struct thread_listing *listing, const struct sxt_life *life)
{
    const struct sxt_host_history *source = listing->source;
    struct sxt_value pid, comm;
    sxt_ns last = SXT_MIN(life->end - 1, sxt_state_answer_span(listing->answer, source).end);
    SXT_TRY(sxt_child_value(source, life->thread.attr, SXT_ATTR_PID, last, &pid));
    SXT_TRY(sxt_thread_name(source, life->thread.number, last, &comm));
    sxt_ns known = last;
    if (comm.kind == SXT_NULL)
        SXT_TRY(last_known(source, life, &known));
    if (known != last)
        SXT_TRY(sxt_thread_name(source, life->thread.number, known, &comm));
    if (known != last && pid.kind == SXT_NULL)
        SXT_TRY(sxt_child_value(source, life->thread.attr, SXT_ATTR_PID, known, &pid));
    listing->names.length = 0;
    sxt_pack_value(&listing->names, pid);
    sxt_pack_value(&listing->names, comm);
    return sxt_text_error(&listing->names);
}

static struct sxt_error *list_life(void *context, const struct sxt_life *life)
{
    struct thread_listing *listing = context;
    if (listing->named_first)
        SXT_TRY(name_life(listing, life));
    return sxt_sorter_add(&listing->lives, life, sizeof(*life), sxt_packed(&listing->names));
}

static struct sxt_error *report_totals(struct sxt_state_answer *answer, const struct sxt_host_history *source)
{
    bool overview = sxt_report_is_overview(answer->query->report);
    SXT_AUTO(thread_listing)
    struct thread_listing listing = {answer, source, !overview || answer->row_filter,
                                     .lives.compare = busiest_first};
    SXT_TRY(sxt_visit_lives(source, sxt_state_answer_span(answer, source), list_life, &listing));
    size_t share = SXT_MAX(OVERVIEW_ROWS / answer->query->set->host_count, (size_t)LEAST_ROWS_PER_HOST);
    bool steps = sxt_host_loses_time(answer->query->set, source->host, SXT_ALL_TIME);
    size_t room = overview ? share : SIZE_MAX;
    for (uint64_t left = listing.lives.count; left; left--) {
        if (!answer->row_filter && !room) {
            answer->tally += left;
            break;
        }
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&listing.lives, &record));
        const struct sxt_life *life = sxt_record_head(record);
        // The idle thread would dwarf the bars of all others.
        if (!answer->row_filter && overview && !life->thread.number.u && listing.lives.count > 1) {
            answer->tally++;
            continue;
        }
        if (!listing.named_first)
            SXT_TRY(name_life(&listing, life));
        struct sxt_str names =
            listing.named_first ? sxt_record_tail(record, sizeof(*life)) : sxt_packed(&listing.names);
        struct sxt_value pid = sxt_unpack_value(&names), comm = sxt_unpack_value(&names);
        struct sxt_span lived = sxt_span_intersection(sxt_state_answer_span(answer, source),
                                                      (struct sxt_span){life->start, life->end});
        bool untimed = steps && sxt_host_loses_time(answer->query->set, source->host, lived);
        bool waits_known = !sxt_host_profile(source->host)->no_waits;
        struct sxt_value cells[] = {sxt_string(source->host->name),
                                    life->thread.number,
                                    pid,
                                    comm,
                                    sxt_int(life->running),
                                    waits_known ? status_time(life, life->runnable) : sxt_null(),
                                    waits_known ? status_time(life, life->blocked) : sxt_null(),
                                    sxt_uint(life->switches),
                                    untimed ? sxt_null() : status_time(life, life->unknown)};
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
    *ret = sxt_null();
    SXT_EACH_FOLDER(cpu, source->history, SXT_ATTR_CPUS) {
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
    SXT_AUTO(thread_listing) struct thread_listing listing = {answer, source, .lives.compare = by_tid};
    SXT_TRY(sxt_visit_lives(source, (struct sxt_span){at, at}, list_life, &listing));
    for (uint64_t left = listing.lives.count; left; left--) {
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&listing.lives, &record));
        const struct sxt_life *life = sxt_record_head(record);
        // Thread 0 stands for every CPU's idle thread, so it has no one status.
        if (life->thread.number.u && at < life->end)
            SXT_TRY(report_thread(answer, source, life));
    }
    return NULL;
}

struct sxt_error *sxt_report_threads(struct sxt_query *query, const void *arguments)
{
    const struct sxt_state_args *args = arguments;
    bool instant = args->at != SXT_NO_TIME;
    struct sxt_state_answer answer = {.query = query,
                                      .args = args,
                                      .table = instant ? &sxt_thread_instant_table : &sxt_thread_totals_table,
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
