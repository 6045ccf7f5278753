"""`stats` counts what other readers count."""

import array
import csv
import io
import json
import re
from collections import Counter

import pytest

from tiny_trace import write_trace

EVENT_LINE = re.compile(r"^\[([\d.]+)\] \S+ \S+ (\S+): \{ cpu_id = (\d+) \}(.*)", re.MULTILINE)


def events_of(babeltrace2, trace):
    """Each event's time in seconds, name, CPU and fields, as text."""
    return EVENT_LINE.findall(babeltrace2("--clock-seconds", trace).stdout)


def counts(sextant, *arguments):
    return {row["name"]: row["count"] for row in sextant.json("stats", *arguments)["events"]}


@pytest.fixture(scope="module")
def demo_events(babeltrace2, demo_trace):
    events = events_of(babeltrace2, demo_trace)
    assert events
    return events


def test_counts_are_those_of_the_recording(sextant, shared):
    expected = json.loads((shared / "expected/actors.json").read_text())["events"]
    assert counts(sextant, shared / "traces/actors") == expected


@pytest.mark.parametrize("name", ["lossy/trace", "rotated"])
def test_kernel_counts_are_babeltrace2s_most_frequent_first(sextant, babeltrace2, shared, name):
    trace = shared / "traces/lab/awkward" / name
    expected = Counter(event[1] for event in events_of(babeltrace2, trace))
    assert list(counts(sextant, trace).items()) == sorted(expected.items(), key=lambda row: (-row[1], row[0]))


def test_classes_of_one_name_are_summed(sextant, tmp_path):
    for folder, events in (("a", 2), ("b", 3)):
        (tmp_path / folder).mkdir()
        write_trace(tmp_path / folder, "u32 n;", b"1234" * events)
    assert counts(sextant, tmp_path) == {"tick": 5}


@pytest.mark.parametrize("jobs", [1, 3])
def test_groups_are_counted_apart_and_in_order(sextant, demo_trace, demo_events, jobs):
    expected = Counter()
    for _, name, cpu, fields in demo_events:
        if number := re.search(r"message_number = (\d+)", fields):
            expected[name, int(cpu), int(number[1]) % 7] += 1
    options = ["--by", "$cpu", "--by=message_number % 7", "--filter", "message_number >= 0", f"-j{jobs}"]
    rows = sextant.json("stats", demo_trace, *options)["events"]
    assert list(rows[0]) == ["name", "cpu", "message_number % 7", "count"]
    ordered = sorted(expected.items(), key=lambda row: (-row[1], row[0]))
    assert [tuple(row.values()) for row in rows] == [(*key, count) for key, count in ordered]


def test_both_ends_of_a_span_are_included(sextant, demo_trace, demo_events):
    begin, end = demo_events[1000][0], demo_events[5000][0]
    expected = Counter(name for time, name, _, _ in demo_events if begin <= time <= end)
    assert counts(sextant, demo_trace, "--begin", begin, "--end", end) == expected


def test_every_filter_given_must_hold(sextant, demo_trace, demo_events):
    expected = Counter(name for _, name, cpu, _ in demo_events if cpu == "0" and "sem" in name)
    assert counts(sextant, demo_trace, "--filter", "$cpu == 0", "--filter", '$name == "*sem*"') == expected


def test_many_groups_merge_even_when_they_outgrow_memory(sextant, tmp_path):
    trace = write_trace(tmp_path, "u32 n;", array.array("I", range(1, 1_000_002)).tobytes())
    rows = sextant.json("stats", trace, "--by", "n % 20000", "--filter", "n <= 60000")["events"]
    assert [tuple(row.values()) for row in rows] == [("tick", n, 3) for n in range(20000)]
    lines = sextant("stats", trace, "--by", "n % 600000", "--format", "csv", status=0).stdout.splitlines()
    twice, once = range(1, 400_002), [0, *range(400_002, 600_000)]
    assert lines[1:] == [f"tick,{n},2" for n in twice] + [f"tick,{n},1" for n in once]


def test_text_from_a_trace_stays_text_in_every_format(sextant, tmp_path):
    texts = ["\x1b[2J", '=HYPERLINK("x")', "a,b\nc"]
    trace = write_trace(tmp_path, "string s;", "".join(text + "\0" for text in texts).encode())
    assert [row["s"] for row in sextant.json("stats", trace, "--by", "s")["events"]] == texts
    table = sextant("stats", trace, "--by", "s", "--format", "csv", status=0).stdout
    assert [row["s"] for row in csv.DictReader(io.StringIO(table))] == [texts[0], "'" + texts[1], texts[2]]
    text = sextant("stats", trace, "--by", "s", status=0).stdout
    assert "\x1b" not in text
    assert "a,b\\nc" in text
