"""`info` says what a trace set holds and what it lacks."""

import re
import shutil

from tiny_trace import write_trace


def test_a_trace_is_described(sextant, babeltrace2, demo_trace):
    tables = sextant.json("info", demo_trace)
    assert list(tables) == ["traces", "events", "losses", "analyses"]
    times = [
        int(line[1:21].replace(".", ""))
        for line in babeltrace2("--clock-seconds", demo_trace).stdout.splitlines()
    ]
    (trace,) = tables["traces"]
    assert (trace["tracer"], trace["ctf"], trace["streams"]) == ("lttng-ust", "1.8", 2)
    assert (trace["events"], trace["discarded_events"], trace["lost_packets"]) == (len(times), 0, 0)
    assert trace["cpus"] == len(set(re.findall(r"cpu_id = (\d+)", babeltrace2(demo_trace).stdout)))
    assert trace["begin"] <= times[0] <= times[-1] <= trace["end"]
    assert {"name": "stats", "available": True, "missing": None} in tables["analyses"]


def test_text_says_briefly_what_each_command_lacks(sextant, demo_trace):
    text = sextant("info", demo_trace, status=0).stdout
    assert "\nAvailable: why, requests, latency, info, print, stats, state," in text
    assert re.search(r"\nthreads, cpus.*:\n  lttng enable-event --kernel sched_switch\n", text)
    assert max(map(len, text.partition("Available")[2].splitlines())) <= 110


def test_fields_are_listed_with_their_types(sextant, tmp_path):
    fields = "u32 n; string s; u32 list[n]; struct { u32 pair[2]; } inner; enum : u32 { A } e;"
    (event,) = sextant.json("info", write_trace(tmp_path, fields, b""))["events"]
    assert event["fields"] == "n: u32, s: string, list: u32[], inner: {pair: u32[2]}, e: enum u32"


def test_quick_has_no_counts(sextant, demo_trace):
    assert {row["count"] for row in sextant.json("info", "--quick", demo_trace)["events"]} == {None}


def test_text_fits_a_screen_while_the_table_has_everything(sextant, shared):
    trace = shared / "traces/lab/three-tier-small"
    text = sextant("info", trace, status=0).stdout
    events = sextant.json("info", trace)["events"]
    assert len(text.splitlines()) < 60
    assert len(events) > 1000
    assert all(row["count"] for row in events if f"\n{row['name']} " in text)
    assert all(row["name"] in text for row in events if ":" in row["name"] and row["count"])


def test_losses_are_babeltrace2s_and_only_a_warning(sextant, babeltrace2, shared):
    trace = shared / "traces/lab/awkward/lossy/trace"
    warnings = babeltrace2("--clock-seconds", trace).stderr.replace(".", "")
    found = re.findall(r"discarded (\d+) events? between \[(\d+)\] and \[(\d+)\]", warnings)
    expected = sorted(tuple(map(int, loss)) for loss in found)
    losses = sextant.json("info", trace)["losses"]
    assert sorted((row["count"], row["begin"], row["end"]) for row in losses) == expected
    (warning,) = sextant("stats", trace, status=0).stderr.splitlines()
    assert f"discarded {sum(loss[0] for loss in expected):,} events" in warning


def test_damage_gives_status_3_and_its_place(sextant, demo_trace, tmp_path):
    trace = shutil.copytree(demo_trace, tmp_path / "cut")
    stream = trace / "messages_0"
    stream.write_bytes(stream.read_bytes()[:5000])
    result = sextant("stats", trace, status=3)
    assert re.search(r"messages_0, byte \d+", result.stderr)
    assert "message:actor_send" in result.stdout
    places = sextant.json("info", trace, "--table", "damage", status=3)["damage"]
    assert {place["file"] for place in places} == {str(stream)}
