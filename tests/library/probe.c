// Puts the library through its paces for test_library.py: probe TRACE ACTION [ARGUMENT...]
// Rows come out as JSON, a line each. An error ends it, with its code as the exit status.
#include <inttypes.h>
#include <sextant/sextant.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(sextant_error *error)
{
    if (!error)
        return;
    int code = (int)sextant_error_code(error);
    (void)fprintf(stderr, "%s\n", sextant_error_message(error));
    sextant_error_free(error);
    exit(code);
}

static int code_of(sextant_error *error)
{
    int code = error ? (int)sextant_error_code(error) : 0;
    sextant_error_free(error);
    return code;
}

static void print_text(const sextant_value *value)
{
    size_t length;
    const char *text = sextant_value_text(value, &length);
    putchar('"');
    for (size_t i = 0; i < length; i++)
        printf((unsigned char)text[i] < ' ' || strchr("\"\\", text[i]) ? "\\u%04x" : "%c", text[i]);
    putchar('"');
}

static void print_value(const sextant_value *value)
{
    enum sextant_kind kind = sextant_value_kind(value);
    if (kind == SEXTANT_TEXT)
        print_text(value);
    else if (kind == SEXTANT_REAL)
        printf("%.17g", sextant_value_real(value));
    else if (kind == SEXTANT_INT)
        printf("%" PRId64, sextant_value_int(value));
    else if (kind == SEXTANT_UINT)
        printf("%" PRIu64, (uint64_t)sextant_value_int(value));
    else
        printf("%s", kind == SEXTANT_NULL ? "null" : sextant_value_int(value) ? "true" : "false");
}

static int print_row(void *stop, const sextant_row *row)
{
    printf("[\"%s\", {", sextant_row_table(row));
    const char *column;
    for (size_t i = 0; (column = sextant_row_column(row, i)); i++) {
        printf("%s\"%s\": ", i ? ", " : "", column);
        print_value(sextant_row_at(row, i));
    }
    puts("}]");
    return stop != NULL;
}

// FILTER EXPRESSION TIME...: the three events from each time on.
static void seek(const sextant_traces *traces, const char **words)
{
    sextant_cursor *cursor;
    sextant_expr *expr;
    check(sextant_cursor_open(traces, words[0], &cursor));
    check(sextant_expr_create(traces, words[1], &expr));
    for (words += 2; *words; words++) {
        check(sextant_cursor_seek(cursor, strtoll(*words, NULL, 10)));
        for (int i = 0; i < 3; i++) {
            const sextant_event *event;
            check(sextant_cursor_next(cursor, &event));
            if (!event)
                continue;
            printf("[%" PRId64 ", \"%s\", ", sextant_event_time(event), sextant_event_name(event));
            print_value(sextant_expr_eval(expr, event));
            puts("]");
        }
    }
    sextant_expr_free(expr);
    sextant_cursor_close(cursor);
}

// GRAPH, then any number of HOST TYPE ID TIME.
static void walk(const sextant_traces *traces, const char **words)
{
    sextant_graph *graph;
    check(sextant_graph_open(traces, *words, &graph));
    for (words++; *words; words += 4) {
        check(sextant_graph_seek(graph, words[0], words[1], strtoll(words[2], NULL, 10),
                                 strtoll(words[3], NULL, 10)));
        const sextant_row *edge;
        for (check(sextant_graph_next(graph, &edge)); edge; check(sextant_graph_next(graph, &edge)))
            print_row(NULL, edge);
    }
    sextant_graph_close(graph);
}

// Prints the codes of five mistakes, then an attribute's intervals.
static void keep_history(void)
{
    sextant_history *history;
    const sextant_value *value;
    uint32_t attribute;
    check(sextant_history_create(&history));
    check(sextant_history_attribute(history, "other", &attribute));
    check(sextant_history_attribute(history, "a/b", &attribute));
    check(sextant_history_set_int(history, attribute, 10, 1));
    check(sextant_history_set_int(history, attribute, 10, -2));
    check(sextant_history_set_text(history, attribute, 20, "busy"));
    check(sextant_history_set(history, attribute, 30, NULL));
    check(sextant_history_set_real(history, attribute, 40, 0.5));
    printf("%d\n", code_of(sextant_history_set_int(history, attribute, 39, 0)));
    printf("%d\n", code_of(sextant_history_set_int(history, attribute + 1, 50, 0)));
    printf("%d\n", code_of(sextant_history_query(history, attribute, 0, NULL, NULL, &value)));
    check(sextant_history_finish(history));
    printf("%d\n", code_of(sextant_history_set_int(history, attribute, 50, 0)));
    printf("%d\n", code_of(sextant_history_attribute(history, "new", &attribute)));
    check(sextant_history_attribute(history, "a/b", &attribute));
    for (int64_t start, end = INT64_MIN; end != INT64_MAX;) {
        check(sextant_history_query(history, attribute, end, &start, &end, &value));
        printf("[%" PRId64 ", ", start);
        print_value(value);
        puts("]");
    }
    sextant_history_free(history);
}

static void hear(void *out, enum sextant_severity severity, const char *text)
{
    (void)fprintf(out, "severity %d: %s\n", (int)severity, text);
}

int main(int argc, const char **argv)
{
    if (argc < 3)
        return 100;
    const char *paths[] = {argv[1], NULL}, *action = argv[2];
    const char *options[] = {getenv("OPEN_FLAG"), "true", NULL};
    sextant_traces *traces;
    check(sextant_traces_open(paths, options, hear, stderr, &traces));
    if (strcmp(action, "run") == 0 || strcmp(action, "stop") == 0)
        check(sextant_run(traces, argv[3], argv + 4, print_row, *action == 's' ? traces : NULL));
    else if (strcmp(action, "seek") == 0)
        seek(traces, argv + 3);
    else if (strcmp(action, "walk") == 0)
        walk(traces, argv + 3);
    else if (strcmp(action, "history") == 0)
        keep_history();
    else
        printf("\"%s\"\n", sextant_version());
    sextant_traces_close(traces);
    return 0;
}
