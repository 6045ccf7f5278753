// Expressions: parsed, compiled for a small trace, and evaluated on each of its events.
#include "expr/expr.h"

#include "base/escape.h"
#include "support/harness.h"

const char fuzz_words[] =
    "$name $time $host $cpu $tid $pid $comm $ctx. $app. true false == != <= >= << >> && "
    "|| ( ) [0] , \" \\* \\x \\0 0x 0b 0o 1e308 .5 63 64 9223372036854775808 "
    "18446744073709551615 big low real text state list pair choice vtid";

static const struct sxt_set *open_trace(void)
{
    struct temp_trace *trace = fuzz_folder();
    if (trace->set)
        return trace->set;
    temp_trace_declare(
        trace, "event { id = 0; name = \"a:one\"; context := struct { s32 vtid; string procname; };"
               "fields := struct { u64 big; s64 low; f64 real; string text; enum : u8 { _idle, run } state;"
               "variant <state> { u8 _idle; struct { s8 x; } run; } choice; u8 n; s8 list[n];"
               "struct { u8 x; u8 y[1]; } pair; }; };"
               "event { id = 1; name = \"b:two\"; fields := struct { string big; u8 real; }; };");
    const uint64_t edges[] = {0, 1, UINT64_MAX, UINT64_C(1) << 63, UINT64_C(0x7ff) << 52};
    for (size_t i = 0; i < SXT_COUNT(edges); i++) {
        temp_trace_event(trace, 0, 2 * i);
        temp_trace_number(trace, i, 32);
        temp_trace_string(trace, "name");
        for (int field = 0; field < 3; field++)
            temp_trace_number(trace, edges[i], 64);
        temp_trace_string(trace, i ? "aa*b\xff" : "");
        temp_trace_number(trace, i % 2, 8);
        temp_trace_number(trace, 0x80, 8);
        temp_trace_number(trace, i, 8);
        for (size_t byte = 0; byte < i + 2; byte++)
            temp_trace_number(trace, 0x7e + byte, 8);
        temp_trace_event(trace, 1, 2 * i + 1);
        temp_trace_string(trace, "run");
        temp_trace_number(trace, i, 8);
    }
    return temp_trace_open(trace, NULL);
}

static void evaluate(void *context, const struct sxt_event *event)
{
    const struct sxt_expr *expr = context;
    struct sxt_expr_env env = {0};
    SXT_AUTO(sxt_text) struct sxt_text shown = {0};
    struct sxt_value value = sxt_expr_eval(expr, event, &env);
    sxt_json_value(&shown, &value);
    enum sxt_verdict ruled_out = sxt_expr_holds(expr, event, &env) ? SXT_NEVER : SXT_ALWAYS;
    if (sxt_expr_verdict(expr, event->cls) == ruled_out)
        fuzz_fail("the value %s goes against the verdict on its class", sxt_text_string(&shown));
    sxt_arena_deinit(&env.scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct sxt_set *set = open_trace();
    SXT_AUTO_FREE char *text = must(strndup((const char *)data, size));
    bool malformed = fuzz_refused(sxt_expr_check(text));
    SXT_AUTO(sxt_expr) struct sxt_expr *expr = NULL;
    if (!fuzz_refused(sxt_expr_create(set, NULL, text, &expr))) {
        if (malformed)
            fuzz_fail("an expression with bad syntax was compiled");
        visit_events(set, &SXT_EVERYTHING, evaluate, expr);
    }
    SXT_AUTO(sxt_expr_list) struct sxt_expr_list list = {0};
    if (malformed && !fuzz_refused(sxt_expr_list_init(&list, set, NULL, text))) {
        for (size_t i = 0; i < list.count; i++)
            visit_events(set, &SXT_EVERYTHING, evaluate, list.items[i]);
    }
    bool classes[2] = {0};
    fuzz_refused(sxt_select_classes(set, text, classes));
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "$name == \"a:*\" && big % 100 == 0",
        "$cpu, $comm, $ctx.vtid, $time / 1000",
        "state == \"r*\" || !(choice.x < -1) || choice.run.x",
        "(low >> 3 ^ ~big & 0xff | 0b11 << 0o7) * 2 - +list[1]",
        "real / 2e-3 >= .5 != true",
        "text != \"a\\*\\x62\\n*\" && pair.y[0] <= 0377",
        "pair, list, $app.provider:name, $host > text",
        "*one",
    };
    for (size_t i = 0; i < SXT_COUNT(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
}
