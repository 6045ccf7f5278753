#include "query/state_answer.h"

#include "history/schema.h"
#include "query/notices.h"
#include "table/human.h"
#include "trace/stretches.h"

enum { MOST_HELD_CELLS = 1 << 16 };

static struct sxt_error *describe_need(const struct sxt_set *set, enum sxt_states_purpose purpose,
                                       struct sxt_lack *lack)
{
    sxt_text_add(&lack->reason,
                 purpose == SXT_STATES_ALL
                     ? "no model applies. Write one for these events, as docs/models.md shows, and give "
                       "it with --model FILE.\nFor the Linux model, "
                     : "no model tells of CPUs; give one with --model FILE.\nFor the Linux model, ");
    return sxt_find_lack(set, SXT_NEED(SWITCHES), lack);
}

static struct sxt_error *find_missing(const struct sxt_set *set, enum sxt_states_purpose purpose,
                                      struct sxt_lack *lack)
{
    SXT_AUTO(sxt_states) struct sxt_states states = {0};
    SXT_AUTO(sxt_error) struct sxt_error *bad_model = sxt_states_init(&states, set, NULL, 0, purpose);
    if (bad_model && bad_model->code == SXT_E_NO_MEMORY)
        return SXT_TAKE(bad_model);
    if (bad_model)
        sxt_error_describe(bad_model, &lack->reason);
    return bad_model || states.histories.count ? NULL : describe_need(set, purpose, lack);
}

struct sxt_error *sxt_state_missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    return find_missing(set, SXT_STATES_ALL, lack);
}

struct sxt_error *sxt_schedule_missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    return find_missing(set, SXT_STATES_SCHEDULES, lack);
}

static struct sxt_error *no_history(const struct sxt_state_answer *answer)
{
    bool all = answer->purpose == SXT_STATES_ALL;
    if (!answer->args->models.count)
        return sxt_require(answer->query->set, all ? sxt_state_missing : sxt_schedule_missing);
    return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "--model: no statement %s an event of this trace",
                                   all ? "is for" : "sets cpus/N/thread on"),
                          "this lists the events:\n  sextant info --table events%s %s",
                          answer->query->same_clock, answer->query->traces);
}

static struct sxt_error *release_rows(struct sxt_state_answer *answer)
{
    answer->begun = true;
    SXT_TRY(sxt_report_begin(answer->query->report, answer->table, NULL, 0));
    for (size_t i = 0; i < answer->held.count; i += answer->columns)
        SXT_TRY(sxt_report_row(answer->query->report, &answer->held.items[i]));
    return NULL;
}

struct sxt_error *sxt_state_answer_admits(const struct sxt_state_answer *answer,
                                          const struct sxt_value *cells, bool *ret)
{
    *ret = true;
    struct sxt_named_row row = {answer->names, cells, answer->columns};
    return answer->row_filter ? sxt_expr_holds_for_row(answer->row_filter, &row, ret) : NULL;
}

struct sxt_error *sxt_state_answer_row(struct sxt_state_answer *answer, const struct sxt_value *cells)
{
    bool admitted;
    SXT_TRY(sxt_state_answer_admits(answer, cells, &admitted));
    if (!admitted)
        return NULL;
    if (answer->begun)
        return sxt_report_row(answer->query->report, cells);
    for (size_t i = 0; i < answer->columns; i++) {
        struct sxt_value cell = cells[i];
        if (cell.kind == SXT_STRING)
            cell.s.data = SXT_TRY_ALLOC(sxt_arena_copy(&answer->held_text, cell.s.data, cell.s.length));
        SXT_TRY(SXT_PUSH(&answer->held, cell));
    }
    return answer->held.count < MOST_HELD_CELLS ? NULL : release_rows(answer);
}

struct sxt_span sxt_state_answer_span(const struct sxt_state_answer *answer,
                                      const struct sxt_host_history *history)
{
    return sxt_span_intersection(answer->query->span, sxt_host_history_span(history));
}

static struct sxt_error *tell_anomalies(const struct sxt_host_history *source, struct sxt_monitor *monitor)
{
    const struct sxt_history *history = source->history;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_EACH_FOLDER(attr, history, SXT_ATTR_ANOMALIES) {
        struct sxt_interval last;
        SXT_TRY(sxt_history_at(history, attr, sxt_history_span(history).end, &last));
        if (last.state.kind != SXT_STATE_INT || last.state.i <= 0)
            continue;
        sxt_text_printf(&text, "%s%.*s ", text.length ? ", " : "",
                        SXT_STR_ARGS(sxt_attr_name(history, attr)));
        sxt_text_count(&text, last.state.u);
    }
    if (text.length)
        sxt_say(monitor, SXT_NOTE,
                "on %s, some events did not fit the model: %s;\n  'sextant state --attr anomalies' says when",
                source->host->name, sxt_text_string(&text));
    return NULL;
}

static void tell_if_uncovered(const struct sxt_state_answer *answer, const struct sxt_host_history *history)
{
    struct sxt_span span = sxt_host_history_span(history);
    if (answer->args->at == SXT_NO_TIME || sxt_span_is_empty(span) || sxt_span_holds(span, answer->args->at))
        return;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_span(&text, sxt_recorded_span(answer->query->set, span));
    sxt_say(answer->query->monitor, SXT_WARNING, "--at lies outside the %strace of %s, which runs %s",
            history->models ? "" : "kernel ", history->host->name, sxt_text_string(&text));
}

static struct sxt_error *attempt(struct sxt_state_answer *answer, struct sxt_states *states)
{
    answer->held.count = answer->tally = 0;
    SXT_TRY(sxt_states_open(states));
    for (size_t i = 0; i < states->histories.count; i++)
        SXT_TRY(answer->rows(answer, &states->histories.items[i]));
    for (size_t i = 0; i < states->histories.count; i++) {
        SXT_TRY(tell_anomalies(&states->histories.items[i], answer->query->monitor));
        tell_if_uncovered(answer, &states->histories.items[i]);
    }
    // Names and strings are read by calls that cannot fail.
    for (size_t i = 0; i < states->histories.count; i++) {
        if (sxt_history_is_damaged(states->histories.items[i].history))
            return sxt_fail(SXT_E_CORRUPT, "%s does not match its checksums",
                            states->histories.items[i].file.entry.path);
    }
    return answer->check ? answer->check(answer, states) : NULL;
}

static struct sxt_error *fill_table(struct sxt_state_answer *answer)
{
    SXT_AUTO(sxt_states) struct sxt_states states = {0};
    struct sxt_texts files = answer->args->models;
    SXT_TRY(sxt_states_init(&states, answer->query->set, files.items, files.count, answer->purpose));
    if (!states.histories.count)
        return no_history(answer);
    struct sxt_error *err;
    // Each history may turn out to be damaged once.
    for (size_t tries = 0; (err = attempt(answer, &states)); tries++) {
        if (!sxt_states_close_damaged(&states))
            return err;
        if (answer->begun || tries == states.histories.count)
            return sxt_fail_damaged_cache(err);
        sxt_error_destroy(err);
    }
    if (!answer->begun)
        SXT_TRY(release_rows(answer));
    return sxt_report_end(answer->query->report);
}

struct sxt_error *sxt_state_answer_run(struct sxt_state_answer *answer)
{
    struct sxt_query *query = answer->query;
    if (answer->args->at != SXT_NO_TIME && !sxt_span_holds(query->span, answer->args->at))
        return sxt_fail(SXT_E_USAGE, "--at lies outside --begin and --end");
    for (const struct sxt_column *column = answer->table->columns; column->name; column++)
        answer->names[answer->columns++] = column->name;
    struct sxt_named_row heading = {.names = answer->names, .count = answer->columns};
    if (query->filter && sxt_expr_suits_row(query->filter, &heading))
        answer->row_filter = query->filter;
    else
        sxt_ignore_filter(
            query, "a model sees every event;\n"
                   "  to choose rows, use only those of $host, $cpu, $tid, $pid and $comm that are columns");
    struct sxt_error *err = fill_table(answer);
    free(answer->held.items);
    sxt_arena_deinit(&answer->held_text);
    return err;
}
