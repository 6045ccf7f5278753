"""Trace Compass's patterns and call stacks, through `spans` and `state`."""

import itertools
import random
import struct

import pytest

import manual
from test_models import pick, save, state, write

STREAM = """clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := time;
stream {
    event.header := struct { time timestamp; u8 id; };
    event.context := struct { u32 vtid; };
    packet.context := struct {
        u32 packet_size; u32 content_size; time timestamp_begin; time timestamp_end; u32 events_discarded;
    };
};
"""
EVENTS = ["a", "b", "c"]


def packet(begin, end, events, discarded=0):
    """An event is its time, its name, its fields `k` and `s`, and perhaps its thread."""
    body = b"".join(
        struct.pack("<QBII", time, EVENTS.index(name), *(tid or [7]), k) + s.encode() + b"\0"
        for time, name, k, s, *tid in events
    )
    size = 8 * (28 + len(body))
    return struct.pack("<IIQQI", size, size, begin, end, discarded) + body


def trace_of(folder, events=(), data=None):
    classes = dict.fromkeys(EVENTS, "u32 k; string s;")
    return write(folder, STREAM, classes, stream=data or packet(0, events[-1][0] + 10, events))


def tag(name, /, *children, **attributes):
    pairs = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{pairs}>{''.join(children)}</{name}>"


def path(text):
    """`.` is the scenario, `$x` a field and `?` a pool."""
    kinds = {".": ("constant", "#CurrentScenario"), "?": ("pool", "")}
    levels = [
        kinds.get(level, ("eventField", level[1:]) if level[0] == "$" else ("constant", level))
        for level in text.split("/")
    ]
    return "".join(tag("stateAttribute", type=kind, value=name) for kind, name in levels)


def value(what, element="stateValue", **more):
    """A number, `$field`, `@path` or text."""
    if isinstance(what, int):
        return tag(element, type="long", value=what, **more)
    if what[0] == "@":
        return tag(element, path(what[1:]), type="query", **more)
    return tag(element, type="eventField" if what[0] == "$" else "string", value=what.lstrip("$"), **more)


def change(target, what, **more):
    return tag("stateChange", path(target), value(what, **more))


def named_test(name, *condition, **more):
    return tag("test", tag("if", tag("condition", *condition, **more)), id=name)


def segment(name, *more, **fields):
    content = [tag("segField", value(what), name=key, type="long") for key, what in fields.items()]
    return tag("segment", tag("segType", tag("segName", name)), *more, tag("segContent", *content))


def go(event, target, **more):
    return tag("transition", event=event, target=target, **more)


def pattern(*parts, head="", **more):
    return tag("pattern", head, tag("patternHandler", *parts, **more), id="p", version=0)


def pair(first="", last="", **more):
    """From `a` to the `b` of the same `k`, with these actions."""
    return (
        named_test("same", value("@./k"), value("$k"))
        + tag("action", change("./k", "$k"), first, id="first")
        + tag("action", last, id="last")
        + tag(
            "fsm",
            tag("initialState", go("a", "open", action="first", **more)),
            tag("state", go("b", "done", cond="same", action="last", **more), id="open"),
            tag("final", id="done"),
            id="m",
        )
    )


def spans(sextant, folder, model, trace, *columns):
    rows = sextant.json("spans", "--table", "spans", "--model", save(folder, model), trace)
    found = [pick(row, "start", "end", "name", *columns) for row in rows["spans"]]
    return sorted(found, key=lambda row: (row[0], row[1] or 0, *map(str, row[2:])))


CONDITIONS = {
    "same": lambda scenario, time, k: scenario.get("k") == k,
    "big": lambda scenario, time, k: k > 1,
    "soon": lambda scenario, time, k: "s1" in scenario["entered"] and time - scenario["entered"]["s1"] < 40,
    "late": lambda scenario, time, k: "s2" in scenario["entered"] and time - scenario["entered"]["s2"] > 20,
    "outside": lambda scenario, time, k: not 200 <= time <= 500,
}
TESTS = (
    named_test("same", value("@./k"), value("$k"))
    + named_test("big", tag("field", name="k"), value(1), operator="gt")
    + named_test("soon", tag("elapsedTime", tag("less", since="s1", value=40), unit="ns"))
    + named_test("late", tag("elapsedTime", tag("more", since="s2", value=20)))
    + named_test("outside", tag("timerange", tag("out", begin=200, end=500)))
)


def random_machine(rng):
    def transition():
        event = rng.choice(["a", "b", "c", "a|c", "*", ""])
        conditions = rng.sample(["same", "same", *CONDITIONS], rng.choice([0, 1, 1, 2]))
        actions = rng.sample(["keep", "emit"], rng.choice([0, 1, 2, 2]))
        return event, conditions, actions, rng.choice(["s0", "s1", "s1", "s2", "end"])

    states = {name: [transition() for _ in range(rng.randint(1, 3))] for name in ["s0", "s1", "s2"]}
    states["s0"].append(("a", [], ["keep"], "s1"))
    return states, rng.random() < 0.8, rng.random() < 0.5, rng.choice([[], [], ["a", "b"]])


def machine_xml(name, states, multiple, consuming, preconditions):
    def transition(event, conditions, actions, target):
        return go(event, target, cond=":".join(conditions), action=":".join(name + each for each in actions))

    return (
        tag("action", change("./k", "$k"), id=name + "keep")
        + tag("action", segment(value(name), k="@./k"), id=name + "emit")
        + tag(
            "fsm",
            *(tag("precondition", event=event) for event in preconditions),
            *(tag("state", *itertools.starmap(transition, ways), id=key) for key, ways in states.items()),
            tag("final", id="end"),
            id=name,
            multiple=str(multiple).lower(),
            consuming=str(consuming).lower(),
        )
    )


def reference(name, events, states, multiple, consuming, preconditions):
    """Offers each event to every scenario, the oldest first, and then to the one that waits to start."""
    scenarios = [{"state": "s0", "entered": {}}]
    for time, event, k, _ in events:
        if multiple and "start" in scenarios[-1]:
            scenarios.append({"state": "s0", "entered": {}})
        for scenario in scenarios if not preconditions or event in preconditions else []:
            ways = [
                way
                for way in states.get(scenario["state"], [])
                if (way[0] in ("", "*") or event in way[0])
                and all(CONDITIONS[each](scenario, time, k) for each in way[1])
            ]
            if not ways:
                continue
            *_, actions, target = ways[0]
            scenario.setdefault("start", time)
            for action in actions:
                if action == "keep":
                    scenario["k"] = k
                else:
                    yield scenario["start"], time, name, scenario.get("k")
            if target != scenario["state"]:
                scenario["entered"][target] = time
            scenario["state"] = target
            if consuming:
                break


@pytest.mark.parametrize("seed", range(4))
def test_machines_make_the_segments_of_a_naive_reference(sextant, tmp_path, seed):
    rng = random.Random(seed)
    events = [(10 * i, rng.choice(EVENTS), rng.randrange(4), "") for i in range(1, 80)]
    machines = {f"m{i}_": random_machine(rng) for i in range(25)}
    model = pattern(TESTS, *(machine_xml(name, *machine) for name, machine in machines.items()))
    expected = [row for name, machine in machines.items() for row in reference(name, events, *machine)]
    assert len(expected) > 100
    found = spans(sextant, tmp_path, model, trace_of(tmp_path, events), "fields")
    assert sorted(found, key=str) == sorted(
        ((*row[:3], None if row[3] is None else f"k {row[3]}") for row in expected), key=str
    )


def test_scenarios_are_told_apart_by_text(sextant, tmp_path):
    model = pattern(pair(last=segment(value("$s")))).replace(
        '"eventField" value="k"', '"eventField" value="s"'
    )
    events = [(1, "a", 0, "x"), (2, "a", 0, "y"), (3, "b", 0, "z"), (4, "b", 0, "y"), (5, "b", 0, "x")]
    assert spans(sextant, tmp_path, model, trace_of(tmp_path, events)) == [(1, 5, "x"), (2, 4, "y")]


def test_the_manuals_pattern(sextant, tmp_path):
    (text,) = [block.text for block in manual.blocks("docs/trace-compass-xml.md") if block.language == "xml"]
    model = text.replace("actor_send", "a").replace("actor_receive", "b").replace("message_number", "k")
    trace = trace_of(tmp_path, [(10, "a", 1, ""), (20, "a", 2, ""), (30, "b", 2, ""), (50, "b", 1, "")])
    assert spans(sextant, tmp_path, model, trace) == [(10, 50, "in flight"), (20, 30, "in flight")]


def test_a_segment_has_a_mapped_name_stored_fields_and_its_thread(sextant, tmp_path):
    head = tag("storedField", id="s", alias="text") + tag("storedField", id="absent")
    head += tag("mappingGroup", tag("entry", value(1), value("one")), id="names")
    last = segment(value("@./k", mappingGroup="names"), n=5)
    model = pattern(pair(last=last, saveStoredFields="true"), head=head)
    trace = trace_of(
        tmp_path, [(10, "a", 1, "x"), (20, "a", 2, "y"), (30, "b", 2, "z", 8), (50, "b", 1, "w")]
    )
    assert spans(sextant, tmp_path, model, trace, "tid", "fields") == [
        (10, 50, "one", 7, "n 5, text w"),
        (20, 30, "2", None, "n 5, text z"),
    ]
    arguments = ["--model", save(tmp_path, model), trace]
    assert state(sextant, 20, *arguments)["scenarios/m/1/storedFields/text"] == "y"
    assert "absent" not in sextant("state", *arguments).stderr


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (value(12, "begin") + value("$k", "end"), (12, 40)),
        (value("$timestamp", "begin") + value("$k", "duration"), (30, 70)),
        (value("@./never", "begin") + value(5, "end"), (10, 30)),
        (
            tag("begin", value("$timestamp", id="t"), type="script", value="t - 3") + value(2, "duration"),
            (27, 29),
        ),
    ],
)
def test_a_segment_may_give_its_own_times(sextant, tmp_path, times, expected):
    model = pattern(pair(last=segment(value("x"), tag("segTime", times))))
    trace = trace_of(tmp_path, [(10, "a", 40, ""), (30, "b", 40, ""), (90, "c", 0, "")])
    assert spans(sextant, tmp_path, model, trace) == [(*expected, "x")]


def test_actions_run_on_exit_then_on_the_way_then_on_entry(sextant, tmp_path):
    actions = [tag("action", change("order", name, stack="push"), id=name) for name in ["out", "way", "in"]]
    fsm = tag(
        "fsm",
        tag("initial", tag("transition", target="first")),
        tag("state", tag("onentry", action="in"), go("b", "gone", action="pop"), id="second"),
        tag("state", tag("onexit", action="out"), go("a", "second", action="outer"), id="first"),
        tag("abandonState", id="gone"),
        id="m",
    )
    more = tag("action", tag("action", id="way"), id="outer")
    more += tag("action", change("order", "-", stack="pop"), id="pop")
    never = tag("fsm", tag("state", go("*", "s", action="out"), id="s"), id="never")
    trace = trace_of(tmp_path, [(10, "a", 0, ""), (20, "b", 0, "")])
    arguments = [
        "--attr",
        "order",
        "--model",
        save(tmp_path, pattern(*actions, more, fsm, never, initial="m")),
    ]
    assert [state(sextant, time, *arguments, trace)["order"] for time in (10, 20)] == ["in", "way"]


def test_a_pool_gives_each_scenario_the_lowest_free_slot_until_it_ends(sextant, tmp_path):
    model = save(tmp_path, pattern(pair(change("ops/?", "$s"))))
    events = [(1, "a", 1, "p"), (2, "a", 2, "q"), (3, "a", 3, "r"), (4, "b", 3, ""), (5, "b", 1, "")]
    trace = trace_of(tmp_path, [*events, (6, "a", 4, "s"), (7, "a", 5, "t")])
    for time, expected in [(3, "pqr"), (5, "-q-"), (6, "sq-"), (7, "sqt")]:
        found = state(sextant, time, "--model", model, trace)
        assert "".join(found.get(f"ops/{slot}", "-") for slot in range(3)) == expected


def provider(**handlers):
    return tag("stateProvider", *(tag("eventHandler", body, eventName=key) for key, body in handlers.items()))


def test_update_replaces_the_latest_change(sextant, tmp_path):
    model = save(tmp_path, provider(a=change("v", "$s"), b=change("v", "$s", update="true")))
    trace = trace_of(tmp_path, [(10, "a", 0, "old"), (20, "a", 0, "pending"), (30, "b", 0, "good")])
    assert [state(sextant, time, "--model", model, trace)["v"] for time in (19, 20, 30)] == [
        "old",
        "good",
        "good",
    ]


def test_a_condition_may_map_and_convert_its_sides(sextant, tmp_path):
    def count_if(name, *sides, **more):
        then = tag("then", path(name), value(1, increment="true"))
        return tag("stateChange", tag("if", tag("condition", *sides, **more)), then)

    body = count_if("mapped", value("$k", mappingGroup="g"), value("$s"))
    body += count_if(
        "as_text", value("$k", forcedType="string"), value(9, forcedType="string"), operator="lt"
    )
    group = tag("mappingGroup", tag("entry", value(10), value("ten")), id="g")
    model = save(tmp_path, tag("stateProvider", group, tag("eventHandler", body, eventName="a")))
    trace = trace_of(tmp_path, [(1, "a", 10, "ten"), (2, "a", 10, "10"), (3, "a", 95, "95")])
    assert state(sextant, 3, "--model", model, trace) == {"mapped": 2, "as_text": 2}


def test_a_script_may_choose(sextant, tmp_path):
    script = "s === 'a?*' ? 'first' : k > 1 &amp;&amp; none == null ? k * 2 : null"
    operands = [value(f"${name}", id=name) for name in ["s", "k", "none"]]
    body = tag("stateChange", path("v"), tag("stateValue", *operands, type="script", value=script))
    model = save(tmp_path, provider(a=body))
    trace = trace_of(tmp_path, [(1, "a", 5, "a?*"), (2, "a", 5, "a?b"), (3, "a", 1, "")])
    assert [state(sextant, time, "--model", model, trace).get("v") for time in (1, 2, 3)] == [
        "first",
        10,
        None,
    ]


def test_a_query_gives_a_stacks_depth_and_a_peek_its_top(sextant, tmp_path):
    look = change("depth", "@s") + change("top", "@s", stack="peek")
    model = provider(a=change("s", "$s", stack="push") + look, b=change("s", "-", stack="pop") + look)
    trace = trace_of(tmp_path, [(1, "a", 0, "x"), (2, "a", 0, "y"), (3, "b", 0, ""), (4, "b", 0, "")])
    states = [state(sextant, time, "--model", save(tmp_path, model), trace) for time in (2, 3, 4)]
    assert [(each.get("depth"), each.get("top")) for each in states] == [(2, "y"), (1, "x"), (None, None)]


def test_a_target_that_is_no_state_ends_the_scenario_with_a_warning(sextant, tmp_path):
    model = pattern(pair(last=segment(value("x")))).replace('target="done"', 'target="dome"')
    trace = trace_of(tmp_path, [(1, "a", 1, ""), (2, "b", 1, ""), (3, "b", 1, "")])
    assert spans(sextant, tmp_path, model, trace) == [(1, 2, "x")]
    assert "did you mean done" in sextant("state", "--model", save(tmp_path, model), trace).stderr


def callstack(*thread, **handlers):
    levels = tag("level", path="all/*") + tag("level", path="*")
    return tag("callstack", tag("callstackGroup", levels, *thread), provider(**handlers), id="c")


STACK = "all/one/$k/CallStack"
CALLS = {
    "a": change(STACK, "$s", stack="push")
    + change("all/one", 99)
    + change("other/one/$k/CallStack", "x", stack="push"),
    "b": change(STACK, "-", stack="pop"),
    "c": tag("stateChange", path("all/one/$k"), tag("stateValue", type="delete")),
}


@pytest.mark.parametrize(
    ("thread", "tids"),
    [("", [7, 7]), (tag("thread", level=1), [1, 2]), (tag("thread", level=0, type="value"), [99, 99])],
)
def test_a_call_stack_gives_spans(sextant, tmp_path, thread, tids):
    events = [(5, "b", 1, ""), (10, "a", 1, "main"), (20, "a", 1, "f"), (25, "a", 2, "g"), (30, "b", 1, "")]
    trace = trace_of(tmp_path, [*events, (40, "a", 2, "h"), (50, "c", 2, "")])
    assert spans(sextant, tmp_path, callstack(thread, **CALLS), trace, "tid") == [
        (10, None, "main", tids[0]),
        (20, 30, "f", tids[0]),
        (25, 50, "g", tids[1]),
        (40, 50, "h", tids[1]),
    ]


def test_ftraces_function_graph_gives_the_calls_that_need_no_model(sextant, shared, tmp_path):
    trace = shared / "traces/formats/ftrace/trace-func-graph"
    stack = "all/one/$pid/CallStack"
    model = callstack(
        tag("thread", level=1),
        funcgraph_entry=change(stack, "$func", stack="push"),
        funcgraph_exit=change(stack, "-", stack="pop"),
    )
    own = sextant.json("spans", "--table", "spans", trace)["spans"]
    ended = {pick(row, "start", "end", "name", "tid", "self") for row in own if row["end"]}
    assert ended
    assert {row for row in spans(sextant, tmp_path, model, trace, "tid", "self") if row[1]} == ended


def test_calls_nest_on_their_thread(sextant, tmp_path):
    trace = trace_of(tmp_path, [(10, "a", 1, "f"), (20, "a", 1, "g"), (35, "b", 1, ""), (50, "b", 1, "")])
    found = spans(sextant, tmp_path, callstack(**CALLS), trace, "depth", "self")
    assert found == [(10, 50, "f", 0, 25), (20, 35, "g", 1, 15)]


def test_a_call_stack_may_be_set_depth_by_depth(sextant, tmp_path):
    model = callstack(a=change(STACK + "/1", "$s"), b=change(STACK + "/1", "@nothing"))
    trace = trace_of(tmp_path, [(10, "a", 1, "f"), (20, "a", 1, "g"), (35, "b", 1, "")])
    assert spans(sextant, tmp_path, model, trace) == [(10, 20, "f"), (20, 35, "g")]


@pytest.mark.parametrize(
    "model", [pattern(pair(last=segment(value("x")))), callstack(**CALLS)], ids=["pattern", "calls"]
)
def test_no_span_reaches_over_lost_events(sextant, tmp_path, model):
    before = packet(0, 50, [(10, "a", 1, "x"), (20, "b", 1, ""), (30, "a", 1, "x")])
    after = packet(200, 300, [(210, "b", 1, ""), (220, "a", 1, "x"), (230, "b", 1, "")], 4)
    trace = trace_of(tmp_path, data=before + packet(60, 100, [], 4) + after)
    found = spans(sextant, tmp_path, model, trace)
    assert [row for row in found if row[1]] == [(10, 20, "x"), (220, 230, "x")]


def test_the_oldest_of_too_many_scenarios_are_dropped(sextant, tmp_path):
    events = [(k, "a", k, "") for k in range(1, 10_004)] + [(20_000 + k, "b", k, "") for k in (3, 4)]
    trace = trace_of(tmp_path, events)
    model = pattern(pair(last=segment(value("x"))))
    arguments = ["--attr", "anomalies/*", "--model", save(tmp_path, model), trace]
    assert "over 10000 scenarios" in sextant("state", *arguments).stderr
    assert state(sextant, 20_000, *arguments) == {"anomalies/dropped_scenarios": 3}
    assert spans(sextant, tmp_path, model, trace) == [(4, 20_004, "x")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('target="open"', "", "target is missing"),
        ('cond="same"', 'cond="same:sane"', 'no <test> is named "sane"'),
        ('action="last"', 'action="lost"', 'no <action> is named "lost"'),
        ('<final id="done"', '<final id="open"', 'two states are named "open"'),
        ("<patternHandler", '<patternHandler initial="n"', 'no <fsm> is named "n"'),
        ('<fsm id="m"', '<fsm multiple="yes" id="m"', "neither true nor false"),
        ('<action id="last">', '<action id="last"><action id="last"/>', "calls itself"),
        ('type="string" value="x"', 'type="script" value="f(1)"', 'the script "f(1)" is not supported'),
        ('type="string" value="x"', 'type="script" value="\'a\' + 1"', "is not supported"),
        ('type="string" value="x"', 'type="script" value="1 ? 2"', "is not supported"),
    ],
)
def test_a_mistake_is_named_with_its_line(sextant, tmp_path, old, new, message):
    model = save(tmp_path, "\n" + pattern(pair(last=segment(value("x")))).replace(old, new))
    status = 1 if "supported" in message or "itself" in message else 2
    stderr = sextant("state", "--model", model, trace_of(tmp_path, [(1, "a", 1, "")]), status=status).stderr
    assert f"{model}:2:" in stderr
    assert message in stderr
