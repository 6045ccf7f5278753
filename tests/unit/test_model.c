// Declared models, replayed on small traces whose states are worked out by hand.
#include <sys/mman.h>

#include "base/escape.h"
#include "base/file.h"
#include "model/model.h"
#include "support/temp_trace.h"
#include "support/testing.h"

enum { A, B, C };

struct event {
    uint16_t id;
    uint64_t time;
    const char *key;
    int32_t n;
};

#define FIELDS "fields := struct { string key; s32 n; };"
#define PLAIN_EVENTS                                                                                         \
    "event { id = 0; name = \"p:a\"; " FIELDS "}; event { id = 1; name = \"p:b\"; " FIELDS "};"              \
    "event { id = 2; name = \"p:c\"; " FIELDS "};"

// `loss`, unless it is zero, is given to the only stream.
struct scene {
    const char *model, *tsdl;
    struct event events[12];
    struct sxt_span loss;
};

static void describe_attr(const struct sxt_history *history, sxt_attr attr, struct sxt_text *out)
{
    struct sxt_interval interval;
    assert_ok(sxt_history_at(history, attr, SXT_NS_MIN, &interval));
    if (interval.end == SXT_NS_MAX)
        return;
    sxt_attr_path(history, attr, out);
    while (interval.end != SXT_NS_MAX) {
        assert_ok(sxt_history_at(history, attr, interval.end, &interval));
        struct sxt_value value = sxt_history_value(history, interval.state);
        sxt_text_printf(out, " %" PRId64 ":", interval.start);
        if (value.kind == SXT_NULL)
            sxt_text_char(out, interval.state.kind == SXT_STATE_UNSET ? '-' : '?');
        else
            sxt_json_value(out, &value);
    }
    sxt_text_add(out, "; ");
}

static struct sxt_set *open_scene(struct temp_trace *trace, const struct scene *scene)
{
    temp_trace_declare(trace, scene->tsdl ? scene->tsdl : PLAIN_EVENTS);
    for (const struct event *event = scene->events; event->key; event++) {
        temp_trace_event(trace, event->id, event->time);
        temp_trace_string(trace, event->key);
        temp_trace_number(trace, (uint32_t)event->n, 32);
    }
    struct sxt_set *set = temp_trace_open(trace, NULL);
    if (scene->loss.end)
        assert_ok(SXT_PUSH(&set->streams->losses, (struct sxt_loss){.span = scene->loss}));
    return set;
}

static struct sxt_error *load(const struct sxt_set *set, const char *model, struct sxt_models **ret)
{
    SXT_AUTO(temp_trace) struct temp_trace *folder = temp_trace_create();
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/model", folder->path);
    if (model)
        temp_trace_write(folder, "model", model, strlen(model));
    return sxt_models_load(set, &(const char *){sxt_text_string(&path)}, model != NULL, ret);
}

// Each attribute, in order of creation, with its changes as TIME:VALUE. `-` is unset and `?` unknown.
static void assert_history(struct scene scene, const char *expected)
{
    SXT_AUTO(temp_trace) struct temp_trace *trace = temp_trace_create();
    const struct sxt_set *set = open_scene(trace, &scene);
    SXT_AUTO(sxt_models) struct sxt_models *models = NULL;
    assert_ok(load(set, scene.model, &models));
    SXT_AUTO(sxt_fd) int fd = memfd_create("history", 0);
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = NULL;
    assert_ok(sxt_history_writer_create(fd, "history", &writer));
    assert_ok(sxt_models_run(models, set->hosts, writer));
    assert_ok(sxt_writer_finish(writer, (struct sxt_span){0, 100}));
    SXT_AUTO(sxt_history) struct sxt_history *history = NULL;
    assert_ok(sxt_history_open(fd, "history", &history));
    SXT_AUTO(sxt_text) struct sxt_text got = {0};
    for (sxt_attr attr = 1; attr < sxt_history_attr_count(history); attr++)
        describe_attr(history, attr, &got);
    assert_string_equal(sxt_text_string(&got), expected);
}

static void assert_refused(const char *model, const char *place, const char *words)
{
    SXT_AUTO(temp_trace) struct temp_trace *trace = temp_trace_create();
    const struct sxt_set *set = open_scene(trace, &(struct scene){.events = {{A, 1, "x", 0}}});
    SXT_AUTO(sxt_models) struct sxt_models *models = NULL;
    SXT_AUTO(sxt_error) struct sxt_error *err = load(set, model, &models);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(err, &text);
    if (!strstr(sxt_text_string(&text), place) || !strstr(sxt_text_string(&text), words))
        fail_msg("%s\ngave: %s\nnot: %s %s", model, sxt_text_string(&text), place, words);
}

static void counters_start_from_zero_and_keys_are_one_level(void **state)
{
    (void)state;
    assert_history(
        (struct scene){"events:\n  p:a: s/{key} += n\n  b:\n  - s/{key}-=1\n  - last/{n * 2} = key if n < 0",
                       .events = {{A, 1, "x", 5}, {B, 2, "a/b", -1}, {B, 3, "x", 0}}},
        "s/x 1:5 3:4; s/a\\/b 2:-1; last/-2 2:\"a/b\"; ");
}

static void statements_run_in_file_order_across_patterns(void **state)
{
    (void)state;
    assert_history(
        (struct scene){"events:\n  p:a: &one [v = 1]\n  'p:*': v = @{v} * 10 + 2\n  a: |\n    v += 1\n"
                       "    pop = @{v}; w = 0.5\n  c: [*one, v += 6]",
                       .events = {{A, 1, "", 0}, {B, 2, "", 0}, {C, 3, "", 0}}},
        "v 1:13 2:132 3:7; pop 1:13; w 1:0.5; ");
}

static void an_empty_pop_is_counted_and_spoils_nothing(void **state)
{
    (void)state;
    assert_history((struct scene){"events: {a: push s n, b: pop s}", .events = {{B, 1, "", 0},
                                                                                {A, 2, "", 7},
                                                                                {A, 3, "", 8},
                                                                                {B, 4, "", 0},
                                                                                {B, 5, "", 0},
                                                                                {B, 6, "", 0}}},
                   "s 2:7 3:8 4:7 5:-; anomalies/unmatched_pops 1:1 6:2; ");
}

static void clear_takes_the_subtree_and_its_stacks(void **state)
{
    (void)state;
    assert_history(
        (struct scene){
            "events:\n  a: t/{key} = 1; push t/{key}/s n\n  b: clear t/{key}\n  c: pop t/{key}/s",
            .events = {{A, 1, "x", 1}, {A, 2, "x", 2}, {A, 3, "y", 3}, {B, 4, "x", 0}, {C, 5, "x", 0}}},
        "t/x 1:1 4:-; t/x/s 1:1 2:2 4:-; t/y 3:1; t/y/s 3:3; anomalies/unmatched_pops 5:1; ");
}

static void unset_is_false_and_unknown_spreads(void **state)
{
    (void)state;
    assert_history(
        (struct scene){"events:\n  a: cur = key\n  c: cur = unknown\n  b:\n  - hits/{@{cur}} += 1\n"
                       "  - other = n if @{cur} != \"x\"\n  - none = n if !@{cur} && @{cur} == unset\n"
                       "  - same = 1 if @{cur} == \"x\"\n  - big = 1 if @{nothing} > 0",
                       .events = {{B, 1, "", 1},
                                  {A, 2, "x", 0},
                                  {B, 3, "", 3},
                                  {C, 4, "", 0},
                                  {B, 5, "", 5},
                                  {A, 6, "y", 0},
                                  {B, 7, "", 7}}},
        "other 1:1 5:? 7:7; none 1:1 5:?; cur 2:\"x\" 4:? 6:\"y\"; hits/x 3:1 5:?; same 3:1; hits/y 5:?; ");
}

static void a_loss_spoils_counters_for_good_and_values_until_set(void **state)
{
    (void)state;
    assert_history(
        (struct scene){"events:\n  a: count/{key} += 1; v = n\n  c: seen = @{count/never}",
                       .events = {{A, 1, "x", 1}, {A, 15, "x", 2}, {A, 20, "y", 3}, {C, 21, "", 0}},
                       .loss = {10, 20}},
        "count/x 1:1 10:?; v 1:1 10:? 20:3; count/y 10:?; seen 10:?; ");
}

static void a_loss_hides_the_depth_of_a_stack_until_it_is_cleared(void **state)
{
    (void)state;
    assert_history(
        (struct scene){
            "events: {a: push s n, b: pop s, c: clear s}",
            .events =
                {{A, 1, "", 1}, {A, 4, "", 2}, {B, 5, "", 0}, {B, 6, "", 0}, {C, 7, "", 0}, {B, 8, "", 0}},
            .loss = {2, 3}},
        "s 1:1 2:? 4:2 5:? 7:-; anomalies/unmatched_pops 8:1; ");
}

#define ANNOTATED(second)                                                                                    \
    "event { id = 0; name = a; model.emf.uri = \"sextant:s/{key} += n; t = 1\"; " FIELDS "};"                \
    "event { id = 1; name = b; model.emf.uri = \"" second "\"; " FIELDS "};"

static void annotations_apply_together_or_not_at_all(void **state)
{
    (void)state;
    struct scene scene = {.tsdl = ANNOTATED("sextant:s/{key} -= 1"),
                          .events = {{A, 1, "x", 3}, {B, 2, "x", 0}}};
    assert_history(scene, "s/x 1:3 2:2; t 1:1; ");
    scene.tsdl = ANNOTATED("urn:other");
    assert_history(scene, "s/x 1:3; t 1:1; ");
    scene.tsdl = ANNOTATED("sextant:s/{key -= 1");
    assert_history(scene, "");
}

static void yaml_errors_point_at_the_mistake(void **state)
{
    (void)state;
    assert_refused("events:\n  a: s/{kye} += 1", ":2:9:", "did you mean key");
    assert_refused("events:\n  a: 's = \"é\" + nn'", ":2:17:", "did you mean n");
    assert_refused("events:\n  a: |\n    s = 1\n    t = @{u/{kye}}", ":4:14:", "kye");
    assert_refused("events:\n  p:aa: s = 1", ":2:3:", "did you mean p:a");
    assert_refused("events:\n  a:\n    - s *= 2", ":3:9:", "expected =");
    assert_refused("events:\n  a: cpu{n} = 1", ":2:9:", "whole level");
    assert_refused("event:\n  a: s = 1", ":1:1:", "did you mean events");
    assert_refused("events:\n  a: {key}/x = 1", ":2:", "quotes");
    assert_refused("events:\n  a: &x [*x]", ":2:", "holds itself");
    assert_refused("events: [[[[[[[[[[[[[[[[[[", ":1:", "too deeply");
    assert_refused("events:\n  a:\u00a0s = 1", ":2:", "no-break space");
    assert_refused("events:\n  a: s\u00a0= 1", ":2:7:", "no-break space");
    assert_refused("```yaml\nevents:\n  a: s = 1\n```", ":1:1:", "Markdown");
    assert_refused("", ":1:1:", "not a model");
}

#define XML(body) "<tmfxml><stateProvider id='x'>\n" body "</stateProvider></tmfxml>"
#define ON(event, body) "<eventHandler eventName='" event "'>" body "</eventHandler>"
#define CHANGE(body) "<stateChange>" body "</stateChange>"
#define AT(type, value) "<stateAttribute type='" type "' value='" value "'/>"
#define VALUE(type, value, more) "<stateValue type='" type "' value='" value "' " more "/>"
#define PUT(name, value) CHANGE(AT("constant", name) value) // NOLINT(bugprone-macro-parentheses): text

// clang-format off
static void xml_locations_queries_and_mappings(void **state)
{
    (void)state;
    const char *model = XML(
        "<definedValue name='BUSY' value='9'/>"
        "<location id='Cur'>" AT("constant", "T") "<stateAttribute type='query'>" AT("constant", "cur")
            "</stateAttribute></location>"
        "<mappingGroup id='m'><entry>" VALUE("long", "1", "") VALUE("string", "one", "") "</entry></mappingGroup>"
        ON("p:a", PUT("cur", VALUE("eventField", "key", "")) PUT("m", VALUE("eventField", "n", "mappingGroup='m'")))
        ON("p:b", CHANGE(AT("location", "Cur") AT("eventName", "") VALUE("int", "$BUSY", ""))
                  PUT("when", VALUE("eventField", "timestamp", "forcedType='string'"))
                  PUT("sum", VALUE("eventField", "n", "increment='true'")))
        ON("p:c", PUT("T", VALUE("delete", "", "")) PUT("cur", VALUE("null", "", ""))));
    assert_history((struct scene){model, .events = {{B, 1, "", 4}, {A, 2, "x", 1}, {B, 3, "", 5}, {A, 4, "y", 2}, {C, 5, "", 0}}},
                   "when 1:\"1\" 3:\"3\"; sum 1:4 3:9; cur 2:\"x\" 4:\"y\" 5:-; m 2:\"one\" 4:2; T/x/p:b 3:9 5:-; ");
}

static void xml_conditions_choose_one_branch(void **state)
{
    (void)state;
    const char *model = XML(ON("p:*", CHANGE(
        "<if><and><condition>" AT("constant", "s") VALUE("null", "", "") "</condition>"
        "<not><condition operator='gt'><field name='n'/>" VALUE("int", "5", "") "</condition></not></and></if>"
        "<then>" AT("constant", "s") VALUE("eventField", "n", "stack='push'") "</then>"
        "<else><if><condition>" VALUE("eventField", "key", "") VALUE("string", "*", "") "</condition></if>"
        "<then>" AT("constant", "s") VALUE("null", "", "stack='pop'") "</then></else>")));
    assert_history((struct scene){model, .events = {{A, 1, "", 6}, {A, 2, "*", 5}, {B, 3, "x", 1}, {C, 4, "*", 1}}},
                   "s 2:5 4:-; ");
}

static void xml_forced_types_convert_text_and_numbers(void **state)
{
    (void)state;
    const char *model = XML(
        ON("p:a", PUT("long", VALUE("eventField", "key", "forcedType='long'"))
                  PUT("int", VALUE("eventField", "key", "forcedType='int'")))
        ON("p:b", PUT("real", VALUE("eventField", "key", "forcedType='double'")))
        ON("p:c", PUT("narrow", VALUE("eventField", "timestamp", "forcedType='int'"))
                  PUT("whole", VALUE("double", "-2.75", "forcedType='long'"))));
    assert_history((struct scene){model, .events = {{A, 1, "-12", 0}, {B, 2, "0.5", 0}, {C, (1ULL << 32) + 3, "", 0}}},
                   "long 1:-12; int 1:-12; real 2:0.5; narrow 4294967299:3; whole 4294967299:-2; ");
}
// clang-format on

static void xml_that_is_not_supported_is_named_with_its_line(void **state)
{
    (void)state;
    assert_refused(XML(ON("a", PUT("s", "\n" VALUE("script", "x()", "")))), ":3:1:", "\"x()\"");
    assert_refused(XML(ON("a", PUT("s", VALUE("int", "1", "") "<futureTime type='script' value='f(1)'/>"))),
                   ":2:", "\"f(1)\"");
    assert_refused(XML(ON("a", PUT("s", VALUE("int", "1", "update='true' stack='push'")))), ":2:", "update");
    assert_refused("<tmfxml>\n<xyView/></tmfxml>", ":2:1:", "<xyView>");
    assert_refused("<tmfxml>\n<a></b>", ":2:", "mismatched tag");
    assert_refused(
        XML("<location id='L'>" AT("location", "L") "</location>" ON("a", CHANGE(AT("location", "L")))),
        ":2:", "holds itself");
}

static void xml_that_is_malformed_is_named_with_its_line(void **state)
{
    (void)state;
    assert_refused(XML(ON("a", PUT("s", VALUE("int", "1x", "")))), ":2:", "not a number");
    assert_refused(XML(ON("a", PUT("s", VALUE("int", "1", "stack='top'")))), ":2:", "stack=\"top\"");
    assert_refused(XML(ON("a", PUT("s", VALUE("int", "1", "forcedType='date'")))), ":2:", "\"date\"");
    assert_refused(XML(ON("a", CHANGE(AT("constant", "s")))), ":2:", "no <stateValue>");
    assert_refused(XML(ON("a", CHANGE("<if></if><then></then>"))), ":2:", "no condition");
    assert_refused(XML("<location id='Here'>" AT("constant", "s") "</location>" ON(
                       "a", CHANGE(AT("location", "Hera") VALUE("int", "1", "")))),
                   ":2:", "Here");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_start_from_zero_and_keys_are_one_level),
        cmocka_unit_test(statements_run_in_file_order_across_patterns),
        cmocka_unit_test(an_empty_pop_is_counted_and_spoils_nothing),
        cmocka_unit_test(clear_takes_the_subtree_and_its_stacks),
        cmocka_unit_test(unset_is_false_and_unknown_spreads),
        cmocka_unit_test(a_loss_spoils_counters_for_good_and_values_until_set),
        cmocka_unit_test(a_loss_hides_the_depth_of_a_stack_until_it_is_cleared),
        cmocka_unit_test(annotations_apply_together_or_not_at_all),
        cmocka_unit_test(yaml_errors_point_at_the_mistake),
        cmocka_unit_test(xml_locations_queries_and_mappings),
        cmocka_unit_test(xml_conditions_choose_one_branch),
        cmocka_unit_test(xml_forced_types_convert_text_and_numbers),
        cmocka_unit_test(xml_that_is_malformed_is_named_with_its_line),
        cmocka_unit_test(xml_that_is_not_supported_is_named_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
