"""Spans and messages that a model declares, `@{PATH}` outside models, and `--pairing all`."""

import collections

import pytest

import manual
from program_trace import columns, read_events
from ros2_traces import write_events


def trace_of(folder, *events, host="a"):
    """An event is (time, tid, name, fields)."""
    return write_events(
        folder / host, [(time, 1, tid, f"app:{name}", f) for time, tid, name, f in events], host
    )


def save(folder, text):
    (folder / "model.yaml").write_text(text)
    return folder / "model.yaml"


def test_the_manuals_model_follows_a_job_through_a_broker(sextant, tmp_path):
    model = save(tmp_path, manual.models("docs/declaring.md")["jobs"])
    trace = trace_of(
        tmp_path,
        (10, 1, "submit", {"job": 1, "queue": "mail"}),
        (12, 1, "submit", {"job": 2, "queue": "mail"}),
        (13, 1, "submit", {"job": 3, "queue": "mail"}),
        (20, 2, "assign", {"job": 2, "ticket": 7}),
        (21, 2, "assign", {"job": 1, "ticket": 8}),
        (30, 3, "run", {"ticket": 8, "task": "send"}),
        (35, 3, "submit", {"job": 4, "queue": "audit"}),
        (40, 3, "ran", {"ticket": 8}),
        (41, 2, "assign", {"job": 4, "ticket": 9}),
        (50, 3, "run", {"ticket": 7, "task": "send"}),
        (54, 3, "ran", {"ticket": 7}),
        (60, 4, "run", {"ticket": 9, "task": "log"}),
        (61, 4, "ran", {"ticket": 9}),
    )
    rows = sextant.json("requests", "--model", model, trace)["services"]
    assert sorted(columns(rows, "kind", "service", "requests", "open", "min", "max")) == [
        ("chain", "mail -> audit", 1, 0, 50, 50),
        ("message", "audit", 1, 0, 25, 25),
        ("message", "mail", 2, 1, 20, 38),
        ("span", "log", 1, 0, 1, 1),
        ("span", "send", 2, 0, 4, 10),
    ]


@pytest.mark.parametrize(("word", "expected"), [("", [20, 20]), ("latest", [10]), ("all", [10, 20])])
def test_which_message_is_taken(sextant, tmp_path, word, expected):
    model = save(tmp_path, f"events:\n  put: send box\n  get: receive {word} box")
    names = ["get", "put", "put", "get", "get"]
    trace = trace_of(tmp_path, *((10 * i + 10, 1, name, {"n": 0}) for i, name in enumerate(names)))
    rows = sextant.json("requests", "--model", model, "--table", "requests", trace)["requests"]
    assert columns(rows, "service", "latency") == [("box", latency) for latency in expected]


def test_declared_messages_are_the_pairs_that_babeltrace2_shows(sextant, babeltrace2, demo_trace, tmp_path):
    place = "mail/{message_number}/{message_source_actor}"
    model = save(tmp_path, f"events:\n  actor_send: send {place}\n  actor_receive: receive {place}")
    times = collections.defaultdict(dict)
    for time, name, fields in read_events(babeltrace2, demo_trace, "actor_send|actor_receive"):
        times[fields["message_number"], fields["message_source_actor"]][name.endswith("send")] = time
    options = ("--model", model, "--service", "mail", demo_trace)
    rows = sextant.json("requests", "--table", "requests", *options)["requests"]
    assert sorted(columns(rows, "start", "end")) == sorted(
        (t[1], t[0]) for t in times.values() if len(t) == 2
    )
    assert sextant.json("requests", *options)["services"][0]["open"] == 2


def test_the_clauses_of_a_span(sextant, tmp_path):
    model = save(
        tmp_path,
        """events:
          go: |
            begin job/{n} label text("job ", hex(n)) with n, $pid anywhere
            began = $time
          stop: |
            end job/{n} anywhere
            span whole since @{began} named first(@{nothing}, brief("f<a<b>>(int)::g")) thread 9
        """,
    )
    trace = trace_of(tmp_path, (10, 1, "go", {"n": 255}), (25, 2, "stop", {"n": 255}))
    rows = sextant.json("spans", "--model", model, "--table", "spans", trace)["spans"]
    assert sorted(columns(rows, "name", "label", "tid", "start", "end")) == [
        ("f::g", None, 9, 10, 25),
        ("job", "job 0xff", 1, 10, 25),
    ]


def test_attributes_may_be_named_like_the_new_words(sextant, tmp_path):
    model = save(
        tmp_path, "events:\n  go: |\n    send = 1\n    end/a += 2\n    keep = first\n    begin = text"
    )
    trace = trace_of(tmp_path, (10, 1, "go", {"first": 3, "text": 4}))
    rows = sextant.json("state", "--model", model, "--at", "+0s", trace)["state"]
    assert dict(columns(rows, "attribute", "value")) == {"send": 1, "end/a": 2, "keep": 3, "begin": 4}


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("pass a b", "expected `to`"),
        ("pass a or b or c to d", "at most two places"),
        ("span a", "expected `since`"),
        ("end a named n", "write end PATH"),
        ("begin a with n,n,n,n,n,n,n,n,n", "at most 8 fields"),
        ("send a named text(n)", "expected a comma"),
        ("send a named hex(n, n)", "expected an operator or )"),
        ("send a/{m}", "no event has the field m"),
    ],
)
def test_a_bad_declaration_is_shown_in_place(sextant, tmp_path, statement, message):
    model = save(tmp_path, f"events:\n  go: {statement}")
    result = sextant("requests", "--model", model, trace_of(tmp_path, (10, 1, "go", {"n": 1})), status=2)
    assert message in result.stderr
    assert "model.yaml:2:" in result.stderr


def test_keys_groups_and_filters_read_the_state(sextant, tmp_path):
    model = save(tmp_path, "events:\n  bind: names/{fd} = peer")
    trace = trace_of(
        tmp_path,
        (1, 1, "ask", {"fd": 3}),
        (2, 1, "bind", {"fd": 3, "peer": "db"}),
        (10, 1, "ask", {"fd": 3}),
        (11, 1, "bind", {"fd": 3, "peer": "web"}),
        (12, 1, "ask", {"fd": 3}),
        (15, 2, "hear", {"who": "web"}),
        (30, 2, "hear", {"who": "db"}),
    )
    name, asks = "@{names/{fd}}", '$name == "*ask"'
    pair = ("--from", "ask", "--to", "hear", "--key", name, "--to-key", "who", "--by", name)
    rows = sextant.json("latency", "--model", model, *pair, trace)["summary"]
    assert {row[name]: row["max"] for row in rows} == {"db": 20, "web": 3, None: None}
    for condition, count in [(f'{name} == "web"', 1), (f'{name} != "web"', 2), (f"!{name}", 1)]:
        lines = sextant(
            "print", "--model", model, "--filter", f"{asks} && {condition}", trace, status=0
        ).stdout
        assert lines.count("app:ask") == count
    assert (
        "no attribute nmes" in sextant("stats", "--model", model, "--by", "@{nmes/3}", trace, status=1).stderr
    )


def test_an_expression_reads_the_kernels_state(sextant):
    trace = manual.ROOT / "demo/three-tier-small.tar.xz"
    switches, agrees = '$name == "sched_switch"', "@{cpus/{$cpu}/thread} == next_tid"
    total, agreed = (
        sum(row["count"] for row in sextant.json("stats", "--filter", condition, trace)["events"])
        for condition in (switches, f"{switches} && {agrees}")
    )
    assert agreed == total > 100


ALL = ("latency", "--from", "app:publish", "--to", "app:take", "--key", "seq")


def test_one_start_has_many_ends(sextant, tmp_path):
    times = {
        "publish": [(100, 1), (200, 2), (300, 3), (400, 1)],
        "take": [(50, 1), (110, 1), (250, 1), (260, 2), (270, 2), (405, 1)],
    }
    trace = trace_of(tmp_path, *((t, 1, name, {"seq": seq}) for name in times for t, seq in times[name]))
    pairs = sextant.json(*ALL, "--pairing", "all", "--table", "pairs", trace)["pairs"]
    assert columns(pairs, "seq", "latency") == [(1, 10), (1, 150), (2, 60), (2, 70), (1, 5)]
    summary = sextant.json(*ALL, "--pairing", "all", trace)["summary"]
    assert columns(summary, "pairs", "unmatched_from", "unmatched_to") == [(5, 1, 1)]


def test_ends_on_a_host_that_is_behind_all_get_their_start(sextant, tmp_path):
    trace_of(tmp_path, (100, 1, "publish", {"seq": 1}))
    trace_of(tmp_path, *((time, 1, "take", {"seq": 1}) for time in (80, 90, 110)), host="b")
    pairs = sextant.json(*ALL, "--pairing", "all", "--no-sync", "--table", "pairs", tmp_path)["pairs"]
    assert [row["latency"] for row in pairs] == [-20, -10, 10]


def test_several_ends_are_pointed_out(sextant, shared, demo_trace):
    trace = shared / "cases/one-send-many-receivers/trace"
    assert columns(sextant.json(*ALL, "--pairing", "all", trace)["summary"], "pairs", "max") == [(6, 700)]
    assert "--pairing all" in sextant(*ALL, trace, status=0).stderr
    assert "--pairing all" not in sextant("latency", demo_trace, status=0).stderr
