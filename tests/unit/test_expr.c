// The expression language, on a trace of three events.
#include <math.h>

#include "base/escape.h"
#include "expr/expr.h"
#include "support/temp_trace.h"
#include "support/testing.h"

static const char metadata[] =
    "env { hostname = \"web\"; vpid = 77; procname = \"server\"; };"
    "typealias enum : u8 { IDLE, _RUNNING, RUNNABLE = 1 ... 2 } := state_t;"
    "event { id = 0; name = \"app:send\";"
    "  context := struct { s32 vtid; s32 a; u8 __app_my_lib_depth; };"
    "  fields := struct { s32 a; u64 big; state_t state; f64 ratio; string path; string wanted;"
    "                     struct { u8 n; u16 ports[n]; } peer; }; };"
    "event { id = 1; name = \"app:receive\"; context := struct { s32 vtid; s32 tid; string procname; };"
    "  fields := struct { s8 b; enum : u8 { none, some } tag; variant <tag> { u8 none; state_t some; } v; }; "
    "};"
    "event { id = 2; name = \"disk:send\"; fields := struct { s32 tid; s32 perf_pid; f64 ratio; }; };";

enum { SEND, RECEIVE, DISK };

static int create_trace(void **state)
{
    struct temp_trace *trace = *state = temp_trace_create();
    temp_trace_declare(trace, metadata);
    temp_trace_event(trace, SEND, 100);
    temp_trace_number(trace, 10, 32);
    temp_trace_number(trace, 99, 32);
    temp_trace_number(trace, 4, 8);
    temp_trace_number(trace, (uint64_t)-3, 32);
    temp_trace_number(trace, UINT64_MAX, 64);
    temp_trace_number(trace, 1, 8);
    temp_trace_double(trace, 0.5);
    temp_trace_string(trace, "/tmp/*");
    temp_trace_string(trace, "RUNNABLE");
    temp_trace_number(trace, 2, 8);
    temp_trace_number(trace, 80, 16);
    temp_trace_number(trace, 443, 16);

    temp_trace_event(trace, RECEIVE, 200);
    temp_trace_number(trace, 11, 32);
    temp_trace_number(trace, 5011, 32);
    temp_trace_string(trace, "worker");
    temp_trace_number(trace, 2, 8);
    temp_trace_number(trace, 1, 8);
    temp_trace_number(trace, 0, 8);

    temp_trace_event(trace, DISK, 300);
    temp_trace_number(trace, 12, 32);
    temp_trace_number(trace, 13, 32);
    temp_trace_double(trace, NAN);
    temp_trace_open(trace, NULL);
    return 0;
}

static int destroy_trace(void **state)
{
    temp_trace_destroy(*state);
    return 0;
}

static const struct sxt_set *set_of(void **state)
{
    return ((struct temp_trace *)*state)->set;
}

struct evaluation {
    const struct sxt_expr *expr;
    struct sxt_expr_env env;
    struct sxt_text results;
};

static void add_result(void *context, const struct sxt_event *event)
{
    struct evaluation *evaluation = context;
    struct sxt_value value = sxt_expr_eval(evaluation->expr, event, &evaluation->env);
    sxt_text_add(&evaluation->results, evaluation->results.length ? " " : "");
    sxt_json_value(&evaluation->results, &value);
}

// `expected` is the value on each event, as JSON.
static void check_in(void **state, struct sxt_expr_env env, const char *text, const char *expected)
{
    SXT_AUTO(sxt_expr) struct sxt_expr *expr = NULL;
    assert_ok(sxt_expr_create(set_of(state), NULL, text, &expr));
    struct evaluation evaluation = {.expr = expr, .env = env};
    visit_events(set_of(state), &SXT_EVERYTHING, add_result, &evaluation);
    if (strcmp(sxt_text_string(&evaluation.results), expected) != 0)
        fail_msg("%s gave %s, not %s", text, sxt_text_string(&evaluation.results), expected);
    sxt_text_deinit(&evaluation.results);
    sxt_arena_deinit(&evaluation.env.scratch);
}

static void check(void **state, const char *text, const char *expected)
{
    check_in(state, (struct sxt_expr_env){0}, text, expected);
}

static void check_constant(void **state, const char *text, const char *value)
{
    SXT_AUTO(sxt_text) struct sxt_text expected = {0};
    sxt_text_printf(&expected, "%s %s %s", value, value, value);
    check(state, text, sxt_text_string(&expected));
}

static void check_failure(struct sxt_error *failure, enum sxt_code code, const char *part)
{
    SXT_AUTO(sxt_error) struct sxt_error *err = failure;
    SXT_AUTO(sxt_text) struct sxt_text words = {0};
    if (err)
        sxt_error_describe(err, &words);
    if (!err || err->code != code || !strstr(sxt_text_string(&words), part))
        fail_msg("expected an error with\n%s\nbut got\n%s", part, sxt_text_string(&words));
}

static void check_error(void **state, const char *text, enum sxt_code code, const char *part)
{
    struct sxt_expr *expr;
    check_failure(sxt_expr_create(set_of(state), NULL, text, &expr), code, part);
}

static void constants_are_read_in_every_base(void **state)
{
    check_constant(state, "0xfF + 0377 + 0o10 + 0b101 + 0", "523");
    check_constant(state, "18446744073709551615", "18446744073709551615");
    check_constant(state, "-9223372036854775808", "-9223372036854775808");
    check_constant(state, ".5 + 25e-2 + 1.", "1.75");
    check_constant(state, "\"a\\tb\\x41\\\"\\\\\\*\"", "\"a\\tbA\\\"\\\\*\"");
    check_constant(state, "true && !false", "true");
}

static void bit_operators_bind_tighter_than_comparisons(void **state)
{
    check_constant(state, "6 & 4 == 4", "true");
    check_constant(state, "1 | 2 < 3", "false");
    check_constant(state, "1 + 2 * 3 << 1", "14");
    check_constant(state, "10 - 3 - 2", "5");
    check_constant(state, "1 || 0 && 0", "true");
}

static void arithmetic_is_exact_or_unknown(void **state)
{
    check(state, "big + a", "18446744073709551612 null null");
    check(state, "a < big && big != -1 && big < 18446744073709551616.0", "true null null");
    check(state, "big & ~0xfff == 0xfffffffffffff000", "true null null");
    check(state, "ratio != ratio", "false null true");
    check_constant(state, "9007199254740993 > 9007199254740992.0", "true");
    check_constant(state, "-9223372036854775808 / -1", "9223372036854775808");
    check_constant(state, "-7 / 2 * 10 + -7 % 2", "-31");
    check_constant(state, "3 << 63", "9223372036854775808");
    const char *unknown[] = {"big + 1", "big * big", "-big", "a / 0", "a % 0",     "ratio / 0",
                             "1 << 64", "1 >> -1",   "~1.5", "-path", "path == 1", "a == \"x\""};
    for (size_t i = 0; i < SXT_COUNT(unknown); i++)
        check_constant(state, unknown[i], "null");
}

static void missing_field_spoils_only_what_depends_on_it(void **state)
{
    check(state, "a == 1 || b == 2", "null true null");
    check(state, "a == 1 && b == 2", "false null null");
    check(state, "!(b == 1)", "null true null");
}

static void names_are_found_in_payload_then_contexts(void **state)
{
    check(state, "a", "-3 null null");
    check(state, "$ctx.a", "99 null null");
    check(state, "tid", "null 5011 12");
    check(state, "$ctx.tid", "null 5011 null");
    check(state, "$app.my.lib:depth", "4 null null");
    check(state, "peer.ports[1]", "443 null null");
    check(state, "peer.ports[2]", "null null null");
    check(state, "peer.ports", "\"[80,443]\" null null");
}

static void only_constants_have_wildcards(void **state)
{
    check(state, "$name == \"app:*\"", "true true false");
    check(state, "\"*:send\" != $name", "false true false");
    check(state, "path == \"/t*/\\*\"", "true null null");
    check(state, "path == \"/t\\*\"", "false null null");
    check(state, "\"/tmp/x\" == path", "false null null");
    check(state, "path > \"/*\"", "true null null");
}

static void enumeration_equals_its_number_and_its_labels(void **state)
{
    check(state, "state == 1 && state == \"_RUNNING\" && state == \"RUNNING\" && state == \"*ABLE\"",
          "true null null");
    check(state, "state != \"IDLE\" && state != \"other\"", "true null null");
    check(state, "wanted == state && state != path", "true null null");
    check(state, "v == \"IDLE\" && v.some == \"IDLE\" && v != \"RUNNING\"", "null true null");
}

static void guess_thread(struct sxt_thread_lookup *lookup, struct sxt_thread_cache **cache,
                         const struct sxt_event *event, enum sxt_thread_fact fact, bool context_only,
                         struct sxt_value *value)
{
    (void)lookup, (void)cache;
    if (fact == SXT_TID && !context_only)
        *value = sxt_int(event->time + (value->kind == SXT_NULL ? 0 : value->i));
}

static void builtins_come_from_contexts_environment_and_lookup(void **state)
{
    check(state, "$time", "100 200 300");
    check_constant(state, "$host", "\"web\"");
    check_constant(state, "$cpu", "null");
    check(state, "$tid", "10 5011 null");
    check(state, "$pid", "77 77 77"); // perf_pid only counts in perf's own traces.
    check(state, "$comm", "\"server\" \"worker\" \"server\"");
    struct sxt_thread_lookup lookup = {.look_up = guess_thread};
    set_of(state)->hosts->lookup = &lookup;
    check(state, "$tid + 0", "110 5211 300");
    check_in(state, (struct sxt_expr_env){.context_only = true}, "$tid", "10 5011 null");
    set_of(state)->hosts->lookup = NULL;
}

static void classes_are_decided_ahead_where_they_can_be(void **state)
{
    static const struct {
        const char *text;
        enum sxt_verdict verdicts[3];
    } cases[] = {
        {"$name == \"app:*\" && $host == \"web\"", {SXT_ALWAYS, SXT_ALWAYS, SXT_NEVER}},
        {"a == 1 || $name == \"disk:*\"", {SXT_SOMETIMES, SXT_NEVER, SXT_ALWAYS}},
        {"a == 1 && b == 2", {SXT_NEVER, SXT_NEVER, SXT_NEVER}},
        {"!(a == 1 && b == 2)", {SXT_SOMETIMES, SXT_SOMETIMES, SXT_NEVER}},
        {"$tid == 1", {SXT_SOMETIMES, SXT_SOMETIMES, SXT_SOMETIMES}},
    };
    const struct sxt_set *set = set_of(state);
    for (size_t i = 0; i < SXT_COUNT(cases); i++) {
        SXT_AUTO(sxt_expr) struct sxt_expr *expr = NULL;
        assert_ok(sxt_expr_create(set, NULL, cases[i].text, &expr));
        for (size_t cls = 0; cls < set->class_count; cls++)
            assert_int_equal(sxt_expr_verdict(expr, set->classes[cls]), cases[i].verdicts[cls]);
    }
}

static void mistakes_are_shown_and_explained(void **state)
{
    check_error(state, "a = 1", SXT_E_USAGE, "a = 1\n      ^\n  to compare, write ==");
    check_error(state, "path == 'x'", SXT_E_USAGE, "double quotes");
    check_error(state, "$name == app:send", SXT_E_USAGE, "double quotes");
    check_error(state, "a == 1 AND b == 2", SXT_E_USAGE, "^~~\n  write &&");
    check_error(state, "\"é\" == \"x", SXT_E_USAGE, "\n           ^~");
    check_error(state, "$nmae", SXT_E_USAGE, "did you mean $name?");
    check_error(state, "a > 5ms", SXT_E_USAGE, "no unit");
    check_error(state, "09", SXT_E_USAGE, "octal");
    check_error(state, "18446744073709551616", SXT_E_USAGE, "64 bits");
    const char *malformed[] = {"",     "a +", "(a", "a)", "a b",     "a.",   "a[-1]", "a[1",
                               "$ctx", "$",   "0x", "1e", "\"\\q\"", "\"\\", "\xff"};
    for (size_t i = 0; i < SXT_COUNT(malformed); i++)
        check_error(state, malformed[i], SXT_E_USAGE, "^");

    check_error(state, "ratoi > 1", SXT_E_NOT_FOUND, "did you mean ratio?");
    check_error(state, "peer.prots[0]", SXT_E_NOT_FOUND, "did you mean ports?");
    check_error(state, "comm", SXT_E_NOT_FOUND, "did you mean $comm?");
    check_error(state, "$ctx.big", SXT_E_NOT_FOUND, "no event has the field $ctx.big");
    check_error(state, "$comm == bash", SXT_E_NOT_FOUND, "double quotes: \"bash\"");
}

static void endless_expressions_are_refused(void **state)
{
    const char *pieces[] = {"(", "!", "1+", "a.", "1+("};
    for (size_t i = 0; i < SXT_COUNT(pieces); i++) {
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        for (int count = 0; count < 100000; count++)
            sxt_text_add(&text, pieces[i]);
        check_error(state, sxt_text_string(&text), SXT_E_USAGE, "...\n");
    }
}

static void list_names_its_columns(void **state)
{
    const struct sxt_set *set = set_of(state);
    SXT_AUTO(sxt_expr_list) struct sxt_expr_list list = {0};
    assert_ok(sxt_expr_list_init(&list, set, NULL, "a, $ctx.vtid ,$cpu,path == \"x,y\""));
    const char *names[] = {"a", "vtid", "cpu", "path == \"x,y\""};
    assert_int_equal(list.count, SXT_COUNT(names));
    for (size_t i = 0; i < SXT_COUNT(names); i++)
        assert_string_equal(list.names[i], names[i]);
    assert_non_null(sxt_expr_accessor_in(list.items[0], set->classes[SEND], &(struct sxt_expr_env){0}));
    assert_null(sxt_expr_accessor_in(list.items[0], set->classes[DISK], &(struct sxt_expr_env){0}));
    assert_null(sxt_expr_accessor_in(list.items[3], set->classes[SEND], &(struct sxt_expr_env){0}));

    struct sxt_expr_list bad;
    check_failure(sxt_expr_list_init(&bad, set, NULL, "a,"), SXT_E_USAGE, "expected a value");
    check_failure(sxt_expr_list_init(&bad, set, (bool[3]){true}, "a,b"), SXT_E_NOT_FOUND, "chosen events");
}

static void check_selection(void **state, const char *pattern, const bool expected[3])
{
    bool classes[3] = {0};
    assert_ok(sxt_select_classes(set_of(state), pattern, classes));
    assert_memory_equal(classes, expected, sizeof(classes));
}

static void classes_are_selected_by_name(void **state)
{
    check_selection(state, "disk:send", (bool[]){false, false, true});
    check_selection(state, "*:send", (bool[]){true, false, true});
    check_selection(state, "receive", (bool[]){false, true, false});
    check_failure(sxt_select_classes(set_of(state), "send", (bool[3]){0}), SXT_E_NOT_FOUND,
                  "app:send or disk:send");
    check_failure(sxt_select_classes(set_of(state), "recieve", (bool[3]){0}), SXT_E_NOT_FOUND,
                  "app:receive?");
}

static void each_of_many_classes_knows_its_name_and_host(void **state)
{
    (void)state;
    enum { CLASSES_PER_HOST = 25000 };
    SXT_AUTO(temp_trace) struct temp_trace *trace = temp_trace_create();
    for (int host = 0; host < 2; host++) {
        SXT_AUTO(sxt_text) struct sxt_text tsdl = {0};
        sxt_text_printf(
            &tsdl,
            "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; }; env { hostname = \"h%d\"; };"
            "typealias integer { size = 16; } := u16; stream { event.header := struct { u16 id; }; };",
            host);
        for (int id = 0; id < CLASSES_PER_HOST; id++)
            sxt_text_printf(&tsdl, "event { id = %d; name = e%d; fields := struct { u16 x; }; };", id, id);
        temp_trace_write(trace, host ? "b/metadata" : "a/metadata", tsdl.data, tsdl.length);
        temp_trace_write(trace, host ? "b/stream" : "a/stream", "\0\0\0", 4);
    }
    const struct sxt_set *set = temp_trace_open(trace, NULL);
    SXT_AUTO(sxt_expr) struct sxt_expr *expr = NULL;
    assert_ok(sxt_expr_create(set, NULL, "x == 1 && $name == \"e*7\" && $host == \"h1\"", &expr));
    size_t possible = 0;
    for (size_t i = 0; i < set->class_count; i++)
        possible += sxt_expr_verdict(expr, set->classes[i]) == SXT_SOMETIMES;
    assert_int_equal(possible, CLASSES_PER_HOST / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_are_read_in_every_base),
        cmocka_unit_test(bit_operators_bind_tighter_than_comparisons),
        cmocka_unit_test(arithmetic_is_exact_or_unknown),
        cmocka_unit_test(missing_field_spoils_only_what_depends_on_it),
        cmocka_unit_test(names_are_found_in_payload_then_contexts),
        cmocka_unit_test(only_constants_have_wildcards),
        cmocka_unit_test(enumeration_equals_its_number_and_its_labels),
        cmocka_unit_test(builtins_come_from_contexts_environment_and_lookup),
        cmocka_unit_test(classes_are_decided_ahead_where_they_can_be),
        cmocka_unit_test(mistakes_are_shown_and_explained),
        cmocka_unit_test(endless_expressions_are_refused),
        cmocka_unit_test(list_names_its_columns),
        cmocka_unit_test(classes_are_selected_by_name),
        cmocka_unit_test(each_of_many_classes_knows_its_name_and_host),
    };
    return cmocka_run_group_tests(tests, create_trace, destroy_trace);
}
