"""What models mean: Trace Compass's rules for XML, `define` and `since`, and pasted text."""

import struct

import pytest

from test_models import BARE_STREAM, save, write

FIELDS = "enum : u8 { Idle = 0, Rx = 1, Tx = 2, Low = 8 ... 10, High = 10 ... 11 } kind; u32 n;"


def trace_of(folder, *events):
    """Each event is its time, `kind` and `n`."""
    data = b"".join(struct.pack("<IBBI", time, 0, kind, n) for time, kind, n in events)
    return write(folder, BARE_STREAM, {"tick": FIELDS}, stream=data)


def changes(sextant, model, trace):
    found = {}
    for row in sextant.json("state", "--model", save(trace.parent, model), trace)["state"]:
        found.setdefault(row["attribute"], []).append((row["start"], row["end"], row["value"]))
    return found


def xml(*bodies):
    body = "".join(f"<stateChange>{body}</stateChange>\n" for body in bodies)
    handler = f'<eventHandler eventName="tick">\n{body}</eventHandler>'
    return f'<tmfxml><stateProvider id="x">{handler}</stateProvider></tmfxml>'


def name(text, kind="constant"):
    return f'<stateAttribute type="{kind}" value="{text}"/>'


def value(text, kind="eventField", more=""):
    return f'<stateValue type="{kind}" value="{text}" {more}/>'


def later(script):
    variables = value("timestamp", more='id="ts"') + value("n", more='id="n"')
    return f'<futureTime type="script" value="{script}" scriptEngine="rhino">{variables}</futureTime>'


def test_in_xml_an_enumeration_is_its_label(sextant, tmp_path):
    trace = trace_of(tmp_path, (1, 1, 0), (2, 3, 0), (3, 10, 0), (4, 4, 0))
    model = xml(
        name("last") + value("kind"),
        name("seen") + name("kind", "eventField") + value(1, "int"),
        name("number") + value("kind", more='forcedType="long"'),
    )
    found = changes(sextant, model, trace)
    labels = ["Rx", "Rx | Tx", "[Low, High]", "<unknown> (4)"]
    assert [change[2] for change in found.pop("last")] == labels
    assert [change[2] for change in found.pop("number")] == [1, 3, 10, 4]
    assert list(found) == [f"seen/{label}" for label in labels]
    assert changes(sextant, "events: {tick: last = kind}", trace)["last"][0] == (1, 2, 1)


def test_in_xml_a_number_is_compared_with_text_by_its_digits(sextant, tmp_path):
    test = f"<if><condition>{value('n')}{value(7, 'string')}</condition></if>"
    model = xml(f"{test}<then>{name('s')}{value(1, 'int')}</then><else>{name('s')}{value(0, 'int')}</else>")
    assert changes(sextant, model, trace_of(tmp_path, (1, 0, 7), (2, 0, 8))) == {
        "s": [(1, 2, 1), (2, None, 0)]
    }


def test_a_future_change_has_the_path_and_value_of_its_event(sextant, tmp_path):
    trace = trace_of(tmp_path, (100, 1, 400), (200, 2, 250), (300, 0, 50), (400, 1, 900))
    model = xml(
        name("s") + value("kind") + '<futureTime type="eventField" value="n"/>',
        name("busy") + value(1, "int"),
        name("busy") + value(0, "int") + later("ts + 100 / 8 * 8"),
        name("copy") + f'<stateValue type="query">{name("s")}</stateValue>',
    )
    assert changes(sextant, model, trace) == {
        "s": [(250, 400, "Tx"), (400, None, "Rx")],  # The change for 50 lies in the past.
        "busy": [(100, 500, 1), (500, None, 0)],
        "copy": [(300, 400, "Tx"), (400, None, "Rx")],
    }


def test_stacks_change_in_the_future_too(sextant, tmp_path):
    trace = trace_of(tmp_path, (100, 1, 90), (120, 2, 30))
    model = xml(
        name("s") + value("kind", more='stack="push"') + later("ts + 1"),
        name("s") + value("", "null", 'stack="pop"') + later("ts + n"),
        name("top") + f'<stateValue type="null" stack="peek">{name("s")}</stateValue>',
    )
    assert changes(sextant, model, trace) == {
        "s": [(101, 121, "Rx"), (121, 150, "Tx"), (150, 190, "Rx")],
        "top": [(120, None, "Rx")],
    }


def test_many_future_changes_come_in_order(sextant, tmp_path):
    times = [1000 + i * 37 % 101 for i in range(101)]
    trace = trace_of(tmp_path, *((i, 0, time) for i, time in enumerate(times)))
    model = xml(name("s") + value("timestamp") + later("n"))
    assert [(start, n) for start, _, n in changes(sextant, model, trace)["s"]] == sorted(
        (time, i) for i, time in enumerate(times)
    )


def test_definitions_take_the_first_choice_that_an_event_has(sextant, tmp_path):
    model = """
events:
  tick: s/{cpu} = twice since $time - n
define:
  cpu: [$cpu, core_id, kind, 0]
  twice: n + n + cpu
"""
    assert changes(sextant, model, trace_of(tmp_path, (100, 1, 10), (200, 1, 500), (300, 2, 5))) == {
        "s/1": [(90, None, 1001)],  # Not before the latest change, which it replaces.
        "s/2": [(295, None, 12)],
    }


def test_definitions_cannot_multiply_without_end(sextant, tmp_path):
    doubling = "".join(f"  d{i + 1}: d{i} + d{i}\n" for i in range(40))
    model = save(tmp_path, f"define:\n  d0: n\n{doubling}events: {{tick: s = d40}}")
    assert "too large" in sextant("state", "--model", model, trace_of(tmp_path, (1, 0, 0)), status=1).stderr


@pytest.mark.parametrize(
    ("model", "cause", "refused"),
    [
        ("events:\n  tick: s = \u201ca\u201d", "curly quote", True),
        ('events:\n  tick: s = "a\u201d', "curly quote", True),
        ("events:\n  tick: \u2018s = 1\u2019", "curly quote", True),
        ("events:\n  \u201ctick\u201d: s = 1", "curly quote", True),
        ("events:\n  tick: s\u2013= 1", "en dash", True),
        ("events:\n  tick: s = n \u2212 1", "minus sign", True),
        ("events:\n  tick:\n    \u2013 s = 1\n    \u2013 t = 1", "en dash", True),
        ("events:\n  tick: a\u200bb = 1", "zero-width space", True),
        ("events:\n  tick\u200b: s = 1", "zero-width space", True),
        ("events:\n\u00a0\u00a0tick: s = 1", "no-break space", True),
        ("events:\n  tick:\u00a0s = 1", "no-break space", True),
        ('events:\n  tick: s = "job #1"', "YAML comment", True),
        ('name: \u00e9\nevents:\n  tick: s = "\u00e9 # 1"', "YAML comment", True),
        ("events:\n  tick: s = job #1", "YAML comment", True),
        ('events:\n  tick: [s = "job #1", t = 1]\n', "YAML comment", True),
        ("events:\n  tick: push s n #1", "YAML comment", False),
        ("events:\n  tick: s = 1; #count += 1", "YAML comment", False),
        (xml(name("s") + "<stateValue type=\u201cint\u201d/>"), "curly quote", True),
        (xml(name("s") + value("\u20131", "int")), "en dash", True),
        (xml(name("s") + value(1, "int", 'increment="true\u00a0"')), "no-break space", True),
        (xml(name("s") + value("n\u200b")), "zero-width space", False),
    ],
)
def test_a_model_that_pasting_changed_is_told_why(sextant, tmp_path, model, cause, refused):
    trace = trace_of(tmp_path, (1, 0, 0))
    result = sextant("state", "--model", save(tmp_path, model), trace)
    assert (result.status != 0, result.stderr.count(cause)) == (refused, 1)


def test_remarks_and_quoted_text_may_hold_anything(sextant, tmp_path):
    model = save(
        tmp_path, "events:\n  tick:\n  - a\u2013z = 1 #first\n  - 't = \"\u201c #1\"' #2\n  - u = 2 # u = 3\n"
    )
    result = sextant("state", "--model", model, trace_of(tmp_path, (1, 0, 0)), status=0)
    assert (result.stderr, "\u201c #1" in result.stdout) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["print", "--filter", "$name == \u201ctick\u201d"], "curly quote"),
        (["print", "--filter", "n\u00a0> 1"], "no-break space"),
        (["print", "--filter", "n > \u20131"], "en dash"),
        (["stats", "--by", "n\u200b"], "zero-width space"),
        (["latency", "--from", "tick", "--to", "tick", "--key", "n,\u00a0kind"], "no-break space"),
        (["latency", "--from", "tick", "--to", "tick", "--check", "max\u00a0< 1s"], "no-break space"),
        (["latency", "--from", "tick", "--to", "tick", "--check", "max \u2264 1s"], "less-or-equal sign"),
        (["latency", "--from", "\u2018tick\u2019", "--to", "tick"], "curly quote"),
    ],
)
def test_an_expression_that_pasting_changed_is_told_why(sextant, tmp_path, arguments, cause):
    result = sextant(*arguments, trace_of(tmp_path, (1, 0, 0)))
    assert (result.status != 0, cause in result.stderr) == (True, True)
