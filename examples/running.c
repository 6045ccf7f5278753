// A state model in C: which thread each CPU runs. It is fed once, and then answers for any time.
//
//     cc running.c $(pkg-config --cflags --libs sextant) -o running
//     ./running 2.5 demo/three-tier-small.tar.xz      # 2.5 s into the trace
#include <inttypes.h>
#include <sextant/sextant.h>
#include <stdio.h>
#include <stdlib.h>

static void check(sextant_error *error)
{
    if (!error)
        return;
    (void)fprintf(stderr, "running: %s\n", sextant_error_message(error));
    sextant_error_free(error);
    exit(1);
}

// The model: a sched_switch sets the attribute HOST/CPU to the next thread.
static void feed(const sextant_traces *traces, sextant_history *history)
{
    sextant_cursor *cursor;
    sextant_expr *host, *cpu, *next;
    check(sextant_cursor_open(traces, "$name == \"sched_switch\"", &cursor));
    check(sextant_expr_create(traces, "$host", &host));
    check(sextant_expr_create(traces, "$cpu", &cpu));
    check(sextant_expr_create(traces, "next_tid", &next));

    const sextant_event *event;
    for (check(sextant_cursor_next(cursor, &event)); event; check(sextant_cursor_next(cursor, &event))) {
        size_t length;
        const char *host_name = sextant_value_text(sextant_expr_eval(host, event), &length);
        char name[300];
        (void)snprintf(name, sizeof(name), "%.*s/%" PRId64, (int)length, host_name,
                       sextant_value_int(sextant_expr_eval(cpu, event)));
        uint32_t attribute;
        check(sextant_history_attribute(history, name, &attribute));
        check(sextant_history_set(history, attribute, sextant_event_time(event),
                                  sextant_expr_eval(next, event)));
    }
    check(sextant_history_finish(history));

    sextant_expr_free(next);
    sextant_expr_free(cpu);
    sextant_expr_free(host);
    sextant_cursor_close(cursor);
}

static void show(sextant_history *history, int64_t time)
{
    const char *name;
    for (uint32_t attribute = 0; (name = sextant_history_name(history, attribute)); attribute++) {
        int64_t since;
        const sextant_value *tid;
        check(sextant_history_query(history, attribute, time, &since, NULL, &tid));
        if (sextant_value_kind(tid) != SEXTANT_NULL)
            printf("%s runs %" PRId64 " since %" PRId64 "\n", name, sextant_value_int(tid), since);
    }
}

int main(int argc, const char **argv)
{
    if (argc < 3) {
        (void)fputs("usage: running SECONDS TRACE...\n", stderr);
        return 2;
    }
    sextant_traces *traces;
    sextant_history *history;
    int64_t first, last;
    check(sextant_traces_open(argv + 2, NULL, NULL, NULL, &traces));
    check(sextant_traces_span(traces, &first, &last));
    check(sextant_history_create(&history));
    feed(traces, history);
    show(history, first + (int64_t)(strtod(argv[1], NULL) * 1e9));
    sextant_history_free(history);
    sextant_traces_close(traces);
    return 0;
}
