// The public library where only the sanitizers can see it go wrong: misuse, and traces that threads share.
// tests/cli/test_library.py holds its answers to the command line's.
#include <pthread.h>
#include <sextant/sextant.h>

#include "support/temp_trace.h"
#include "support/testing.h"

static void assert_code(sextant_error *error, int code)
{
    if (error && (int)sextant_error_code(error) != code)
        fail_msg("%s", sextant_error_message(error));
    assert_true(!error == !code);
    sextant_error_free(error);
}

static sextant_traces *open_traces(const char *path)
{
    sextant_traces *traces = NULL;
    assert_code(sextant_traces_open((const char *[]){path, NULL}, NULL, NULL, NULL, &traces), 0);
    return traces;
}

struct rows {
    pthread_t runner;
    bool from_elsewhere;
    uint64_t count, hash;
};

static int add_row(void *context, const sextant_row *row)
{
    struct rows *rows = context;
    rows->from_elsewhere |= !pthread_equal(rows->runner, pthread_self());
    rows->count++;
    const sextant_value *value;
    for (size_t i = 0, length; (value = sextant_row_at(row, i)); i++) {
        sextant_value_text(value, &length);
        rows->hash = rows->hash * 31 + (uint64_t)sextant_value_int(value) + length;
    }
    return 0;
}

static void a_flag_without_a_value_is_refused_before_reading_on(void **state)
{
    (void)state;
    const char *paths[] = {"demo/actors", NULL}, *opening[] = {"no-sync", NULL}, *asking[] = {"by", NULL};
    sextant_traces *traces = NULL;
    assert_code(sextant_traces_open(paths, opening, NULL, NULL, &traces), SEXTANT_E_USAGE);
    assert_code(sextant_traces_open(paths + 1, NULL, NULL, NULL, &traces), SEXTANT_E_USAGE);
    assert_null(traces);
    traces = open_traces(*paths);
    assert_code(sextant_run(traces, "stats", asking, add_row, &(struct rows){0}), SEXTANT_E_USAGE);
    sextant_traces_close(traces);
}

static void an_event_of_other_traces_gives_null(void **state)
{
    (void)state;
    sextant_traces *own = open_traces("demo/actors"), *other = open_traces("demo/actors");
    sextant_cursor *cursor;
    sextant_expr *of_own, *of_other;
    const sextant_event *event;
    assert_code(sextant_expr_create(own, "$name", &of_own), 0);
    assert_code(sextant_expr_create(other, "$name", &of_other), 0);
    assert_code(sextant_cursor_open(own, NULL, &cursor), 0);
    assert_code(sextant_cursor_next(cursor, &event), 0);
    assert_int_equal(sextant_value_kind(sextant_expr_eval(of_own, event)), SEXTANT_TEXT);
    assert_int_equal(sextant_value_kind(sextant_expr_eval(of_other, event)), SEXTANT_NULL);
    sextant_cursor_close(cursor);
    sextant_expr_free(of_own);
    sextant_expr_free(of_other);
    sextant_traces_close(own);
    sextant_traces_close(other);
}

static int64_t value_at(sextant_history *history, uint32_t attribute, int64_t time)
{
    const sextant_value *value;
    assert_code(sextant_history_query(history, attribute, time, NULL, NULL, &value), 0);
    return sextant_value_int(value);
}

// INT64_MIN is the time of an event whose stream has no clock.
static void a_history_holds_at_the_ends_of_time(void **state)
{
    (void)state;
    sextant_history *history;
    uint32_t changing, never_set;
    assert_code(sextant_history_create(&history), 0);
    assert_code(sextant_history_attribute(history, "", &changing), 0);
    assert_code(sextant_history_attribute(history, "*", &never_set), 0);
    const int64_t times[] = {INT64_MIN, 0, INT64_MAX - 1};
    for (int64_t i = 0; i < 3; i++)
        assert_code(sextant_history_set_int(history, changing, times[i], i + 1), 0);
    assert_code(sextant_history_set_int(history, changing, INT64_MAX, 4), SEXTANT_E_USAGE);
    assert_code(sextant_history_finish(history), 0);
    assert_code(sextant_history_finish(history), SEXTANT_E_USAGE);
    for (int64_t i = 0; i < 3; i++) {
        assert_int_equal(value_at(history, changing, times[i]), i + 1);
        assert_int_equal(value_at(history, never_set, times[i]), 0);
    }
    assert_int_equal(value_at(history, changing, -1), 1);
    assert_int_equal(value_at(history, changing, INT64_MAX), 3);
    sextant_history_free(history);
}

struct question {
    const char *analysis, *options[9];
};

struct asker {
    const sextant_traces *traces;
    const struct question *question;
    struct rows rows;
    sextant_error *error;
};

static void *ask(void *argument)
{
    struct asker *asker = argument;
    asker->rows.runner = pthread_self();
    asker->error = sextant_run(asker->traces, asker->question->analysis, asker->question->options, add_row,
                               &asker->rows);
    return NULL;
}

// The threads go first, so that they meet whatever is made on first use.
static void check_threads_agree(const char *path, const struct question *questions, size_t count)
{
    enum { THREADS = 6 };
    sextant_traces *traces = open_traces(path);
    struct asker askers[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        askers[i] = (struct asker){.traces = traces, .question = &questions[i % count]};
        assert_int_equal(pthread_create(&threads[i], NULL, ask, &askers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < THREADS; i++) {
        struct asker alone = {.traces = traces, .question = askers[i].question};
        ask(&alone);
        assert_code(alone.error, 0);
        assert_code(askers[i].error, 0);
        assert_true(alone.rows.count && !askers[i].rows.from_elsewhere);
        assert_int_equal(askers[i].rows.count, alone.rows.count);
        assert_int_equal(askers[i].rows.hash, alone.rows.hash);
    }
    sextant_traces_close(traces);
}

static void threads_share_traces_while_the_cache_is_built(void **state)
{
    (void)state;
    static const struct question questions[] = {
        {"why", {0}}, {"threads", {0}}, {"stats", {"by", "$tid"}}, {"syscalls", {0}}, {"sync", {0}}};
    check_threads_agree("demo/three-tier-small.tar.xz", questions, SXT_COUNT(questions));
}

static void threads_share_traces_while_damage_is_found(void **state)
{
    (void)state;
    SXT_AUTO(temp_trace) struct temp_trace *trace = temp_trace_create();
    temp_trace_declare(trace, "event { id = 0; name = ping; fields := struct { u16 n; }; };"
                              "event { id = 1; name = pong; fields := struct { u16 n; }; };");
    for (uint16_t n = 0; n < 40000; n++) {
        temp_trace_event(trace, n % 100 == 99 ? 77 : n % 2, 1000 + 10U * n); // There is no event 77.
        temp_trace_number(trace, n / 2, 16);
    }
    const struct sxt_set *set = temp_trace_open(trace, NULL);
    visit_events(set, &SXT_EVERYTHING, NULL, NULL);
    assert_true(sxt_damage_count(set->damage) > 100);
    static const struct question questions[] = {
        {"info", {0}}, {"latency", {"from", "ping", "to", "pong", "key", "n"}}, {"stats", {0}}};
    check_threads_agree(trace->path, questions, SXT_COUNT(questions));
}

static int use_own_cache(void **state)
{
    struct temp_trace *folder = *state = temp_trace_create();
    return setenv("SEXTANT_CACHE", folder->path, 1);
}

static int remove_cache(void **state)
{
    temp_trace_destroy(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flag_without_a_value_is_refused_before_reading_on),
        cmocka_unit_test(an_event_of_other_traces_gives_null),
        cmocka_unit_test(a_history_holds_at_the_ends_of_time),
        cmocka_unit_test(threads_share_traces_while_the_cache_is_built),
        cmocka_unit_test(threads_share_traces_while_damage_is_found),
    };
    return cmocka_run_group_tests(tests, use_own_cache, remove_cache);
}
