"""`sextant latency`, on hand-made traces and on recordings."""

import json
import random
import re
import shlex
import struct

import pytest

SECOND = 10**9
METADATA = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := s64;
trace { major = 1; minor = 8; byte_order = le; };
env { hostname = "HOST"; };
clock { name = c; freq = 1000000000; absolute = true; };
typealias integer { size = 64; align = 8; signed = false; map = clock.c.value; } := stamp;
stream {
    packet.context := struct {
        stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size; u64 events_discarded;
    };
    event.header := struct { u64 id; stamp timestamp; };
    event.context := struct { s64 vtid; };
};
"""
LOSS = "loss"


def encode(value):
    return value.encode() + b"\0" if isinstance(value, str) else struct.pack("<Q", value % 2**64)


def write_trace(folder, events, host="alpha"):
    """An event is (time, name, fields), with an optional field `vtid`. (time, LOSS, count) drops events."""
    classes, packets, lost = {}, [[0, []]], 0
    for time, name, fields in events:
        if name == LOSS:
            lost += fields
            packets += [[lost, [(time, b"")]], [lost, []]]
            continue
        payload = {field: value for field, value in fields.items() if field != "vtid"}
        number = classes.setdefault(name, (len(classes), payload))[0]
        words = [number, time, fields.get("vtid", 1), *payload.values()]
        packets[-1][1].append((time, b"".join(map(encode, words))))
    metadata = METADATA.replace("HOST", host)
    for name, (number, payload) in classes.items():
        kinds = {f: "string" if isinstance(v, str) else "s64" if v < 0 else "u64" for f, v in payload.items()}
        members = " ".join(f"{kind} {field};" for field, kind in kinds.items())
        metadata += f'event {{ name = "{name}"; id = {number}; fields := struct {{ {members} }}; }};\n'
    stream = b""
    for discarded, records in filter(lambda packet: packet[1], packets):
        body = b"".join(record for _, record in records)
        bits = (40 + len(body)) * 8
        stream += struct.pack("<5Q", records[0][0], records[-1][0], bits, bits, discarded) + body
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_text(metadata)
    (folder / "stream").write_bytes(stream)
    return folder


def story(text):
    """`send@10 recv@25=7` is a send at 10 ns with k = 0, and a recv at 25 ns with k = 7."""
    found = re.findall(r"(\S+)@(\d+)(?:=(\d+))?", text)
    return [(int(t), name, int(k) if name == LOSS else {"k": int(k or 0)}) for name, t, k in found]


@pytest.fixture
def pairs(sextant, tmp_path):
    """The (start, end) of each pair of a story, or of one story for each host."""

    def run(stories, first, second, *options):
        for i, text in enumerate([stories] if isinstance(stories, str) else stories):
            write_trace(tmp_path / f"h{i}", story(text), f"h{i}")
        question = ["--from", first, "--to", second, "--key", "k"]
        rows = sextant.json("latency", tmp_path, *question, "--table", "pairs", *options)["pairs"]
        assert all(row["latency"] == row["end"] - row["start"] for row in rows)
        return sorted((row["start"], row["end"], *["doubtful"] * row["doubtful"]) for row in rows)

    return run


def test_one_message_is_timed_to_the_nanosecond(sextant, tmp_path):
    sent = 1413569563_647017211  # 18:12:43.647017211
    events = [(sent, "m:send", {"n": 4, "vtid": 7}), (1413569563_647025249, "m:receive", {"n": 4, "vtid": 8})]
    trace = write_trace(tmp_path, events)
    assert sextant.json("latency", trace)["worst"] == [
        {"latency": 8038, "start": sent, "end": sent + 8038, "n": 4, "from_host": "alpha", "from_tid": 7}
        | {"to_host": "alpha", "to_tid": 8, "error": None, "doubtful": False}
    ]
    assert "18:12:43.647017211" in sextant("latency", trace, status=0).stdout


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("send@1 send@2 recv@5 recv@9", "send recv", [(1, 5), (2, 9)]),
        ("send@1 send@2 recv@5 recv@9", "send recv --pairing lifo", [(1, 9), (2, 5)]),
        ("send@1 send@2 recv@5 send@6 recv@9", "send recv --pairing latest", [(2, 5), (6, 9)]),
        ("f_entry@1 f_entry@2 f_exit@5 f_exit@9", "f_entry f_exit", [(1, 9), (2, 5)]),
        ("recv@1 send@4", "send recv", [(4, 1)]),
        ("recv@1 send@4 send@20 recv@25", "send recv", [(4, 1), (20, 25)]),
        ("recv@1 send@2 recv@50 send@51 recv@99", "send recv", [(2, 50), (51, 99)]),
        (f"recv@1 send@{5 * SECOND}", "send recv", []),
        ("f_exit@1 f_entry@4", "f_entry f_exit", []),
        ("switch@1 waking@4 waking@6 switch@9 switch@12 waking@20", "waking switch", [(6, 9)]),
        ("tick@10 tick@25 tick@45", "tick tick", [(10, 25), (25, 45)]),
        ("in_a@1 in_b@2=1 out_b@3=1 out_a@7", "in_* out_*", [(1, 7), (2, 3)]),
        ("send@1 recv@2 send@3=1 loss@9=5 recv@20=1", "send recv", [(1, 2), (3, 20, "doubtful")]),
        ("send@1 loss@9=1 send@20 recv@22 send@30 recv@33", "send recv", [(20, 22, "doubtful"), (30, 33)]),
        ("send@1 recv@6 send@7=1 recv@30=1", "send recv --begin 5ns --end 10ns", [(7, 30)]),
        ("send@1 recv@6 send@7=1 recv@30=1", "send recv --over 5ns", [(7, 30)]),
        ("send@1 recv@6 send@7=1 recv@30=1", "send recv --filter $time==6", [(1, 6)]),
        (["a_begin@1 a_end@9", "a_begin@2 a_end@20"], "a_begin a_end", [(1, 9), (2, 20)]),
        ([f"send@{5 * SECOND}", "recv@1"], "send recv", [(5 * SECOND, 1)]),
        (["send@12 send@112", "recv@10 recv@110"], "send recv", [(12, 10), (112, 110)]),
        (["send@1 recv@30", "send@2=1 loss@9=3 recv@12=1"], "send recv", [(1, 30), (2, 12, "doubtful")]),
    ],
)
def test_ends_pair_by_the_documented_rules(pairs, text, names, expected):
    assert pairs(text, *names.split()) == expected


def test_damage_makes_the_pairs_across_it_doubtful(sextant, tmp_path):
    events = story("send@1=1 recv@2=1 send@3=2 loss@4=0 send@5=3 recv@6=3 loss@7=0 send@8=4 recv@9=2")
    stream = write_trace(tmp_path, events) / "stream"
    stream.write_bytes(stream.read_bytes().replace(struct.pack("<3Q", 0, 5, 1), struct.pack("<3Q", 99, 5, 1)))
    for table in ("worst", "pairs"):
        rows = sextant.json("latency", tmp_path, "--key", "k", "--table", table, status=3)[table]
        assert {row["k"]: row["doubtful"] for row in rows} == {1: False, 2: True}


def test_keys_compare_by_value_whatever_their_kind(sextant, tmp_path):
    sends = [(-1, "a"), (5, "a"), (5, "b")]
    receives = [(2**64 - 1, "a"), (5, "b"), (5, "a")]
    events = [(i, "send", {"n": n, "s": s}) for i, (n, s) in enumerate(sends)]
    events += [(10 + i, "recv", {"number": n, "s": s}) for i, (n, s) in enumerate(receives)]
    trace = write_trace(tmp_path, events)
    for key, to_key, latencies in [("n,s", "number,s", [11, 9]), ("n", "number", [10, 10])]:
        tables = sextant.json("latency", trace, "--key", key, "--to-key", to_key)
        assert [row["latency"] for row in tables["worst"]] == latencies
        assert [(row["event"], row["n"]) for row in tables["unmatched"]] == [
            ("send", -1),
            ("recv", 2**64 - 1),
        ]


def test_random_messages_give_the_figures_of_a_naive_count(sextant, tmp_path):
    rng = random.Random(2)
    events, truth = [], {}
    for i in range(3000):
        fields = {"size": 8, "source": i % 3, "number": i // 3, "colour": rng.randrange(4)}
        sent, latency = 1000 * i + 100, int(rng.lognormvariate(9, 2)) - 50
        events.append((sent, "app:MsgSendNow", fields))
        if i % 100:
            events.append((sent + latency, "app:MsgReceiveNow", fields | {"late": int(latency > 9000)}))
            truth.setdefault(int(latency > 9000), []).append(latency)
    trace = write_trace(tmp_path, sorted(events, key=lambda event: event[0]))
    result = sextant("latency", trace, "--by", "late", "--top", "25", "--format", "json", status=0)
    assert "--key number,source" in result.stderr
    tables, everything = json.loads(result.stdout), sorted(truth[0] + truth[1])
    assert [row["latency"] for row in tables["worst"]] == everything[:-26:-1]
    assert [(row["late"], row["unmatched_from"]) for row in tables["summary"]] == [(1, 0), (0, 0), (None, 30)]
    for row in tables["summary"][:2]:
        values = sorted(truth[row["late"]])
        assert (row["min"], row["max"], row["total"]) == (values[0], values[-1], sum(values))
        assert row["p90"] == pytest.approx(values[-(-len(values) * 9 // 10) - 1], rel=0.001)
    assert sum(row["count"] for row in tables["histogram"]) == len(everything)
    for row in tables["histogram"]:
        assert row["count"] == sum(row["low"] <= value < row["high"] for value in everything)
    over = sextant.json("latency", trace, "--over", "100us")["worst"]
    assert [row["latency"] for row in over] == [value for value in everything[::-1] if value > 100_000]


def test_the_outermost_pair_is_chosen_and_the_others_are_ready_commands(sextant, tmp_path):
    names = ["job_start", "step_begin", "step_end", "job_stop"]
    events = [
        (100 * i + 10 * j + t, n, {"vtid": t}) for i in range(5) for j, n in enumerate(names) for t in (1, 2)
    ]
    result = sextant("latency", write_trace(tmp_path, events), status=0)
    assert "--from job_start --to job_stop --key '$tid'" in result.stderr
    (command,) = re.findall(r"sextant (latency .*)", result.stderr)
    (summary,) = sextant.json(*shlex.split(command))["summary"]
    assert (summary["pairs"], summary["total"]) == (10, 100)
    assert sextant.json("latency", tmp_path, "--to", "step_end")["summary"] == [summary]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--check", "max <= 2ms && pairs >= 1, min<3ms"], 0, ""),
        (["--check", "pairs > 0 && p99 < 2ms"], 4, "p99 is 2"),
        (["--check", "lost_events == 0"], 4, "lost_events is 7"),
        (["--check", "max < 1ms", "--by", "k"], 4, "for k = 3"),
        (["--check", "unmatched_from == 0", "--filter", "k == 9"], 4, "no pairs"),
        (["--check", "p98 < 1ms"], 2, "p99"),
        (["--check", "p99 < 2"], 2, "p99 < 2"),
        (["--check", "p99"], 2, "cannot read"),
        (["--from", "sned"], 1, "send"),
        (["--key", "kk"], 1, "kk"),
        (["--key", "k", "--to-key", "k,k"], 2, "--to-key"),
        (["--filter", "k == 9"], 0, "--filter"),
    ],
)
def test_the_status_and_message_say_what_went_wrong(sextant, tmp_path, options, status, message):
    trace = write_trace(tmp_path, story("send@0=3 recv@2000000=3 loss@3000000=7"))
    assert message in sextant("latency", trace, *options, status=status).stderr


def test_unmatched_events_beyond_the_limit_are_listed_on_request(sextant, tmp_path):
    events = [(i, "a_end", {"k": i}) for i in range(50_005)] + [(60_000, "a_begin", {"k": 0})]
    question = ["latency", write_trace(tmp_path, events), "--key", "k"]
    assert "And 49996 more" in sextant(*question, status=0).stdout
    assert len(sextant.json(*question, "--table", "unmatched")["unmatched"]) == len(events)


def test_the_answer_does_not_depend_on_jobs(sextant, demo_trace):
    one, three = (sextant.json("latency", demo_trace, "--jobs", jobs) for jobs in (1, 3))
    assert one == three
    assert one["summary"][0]["pairs"] > 0


def test_actors_give_the_expected_answer_with_no_options(sextant, shared):
    expected = json.loads((shared / "expected/actors.json").read_text())
    tables = sextant.json("latency", shared / "traces/actors")
    (summary,) = tables["summary"]
    assert [summary[name] for name in ("pairs", "min", "total")] == [
        expected[name] for name in ("pairs", "min_ns", "total_ns")
    ]
    assert [{name: row[name] for name in expected["worst"][0]} for row in tables["worst"]] == expected[
        "worst"
    ]
    lost = [[row["message_source_actor"], row["message_number"]] for row in tables["unmatched"]]
    assert sorted(lost) == expected["never_received"]


@pytest.mark.parametrize(
    ("trace", "choice"),
    [
        ("lab/three-tier", "--from app:request_begin --to app:request_end --key id"),
        ("producers/ros2", "--from ros2:callback_start --to ros2:callback_end --key 'callback,$tid'"),
        ("producers/lttng215-basic-ctf18", "--from shop:request_begin --to shop:request_end --key id"),
        ("tracecompass/glxgears-cyg-profile", "func_exit --key 'addr,$tid'"),
    ],
)
def test_recordings_need_no_options(sextant, shared, trace, choice):
    assert (
        choice
        in sextant("latency", shared / "traces" / trace, status=0).stderr.partition("chose")[2].split("\n")[0]
    )
