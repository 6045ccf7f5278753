"""Every producer's traces open, and so do the inputs that other readers stumble on."""

import csv
import json
import re
import struct

import pytest

from harness import SHARED
from tiny_trace import METADATA, write_timed_trace, write_trace

TRACES = SHARED / "traces"
GROUPS = "producers/*", "tracecompass/*", "babeltrace/*", "actors/*", "lab/*/*"
NAMES = sorted(
    str(path.relative_to(TRACES))
    for group in GROUPS
    for path in TRACES.glob(group)
    if any(path.rglob("metadata"))
)
BY_ID = "stream { event.header := struct { u32 id; }; };"
TEXT = "integer { size = 8; encoding = UTF8; }"


def rows_of(path, **options):
    return list(csv.DictReader(path.read_text().splitlines(), **options))


@pytest.mark.parametrize("name", NAMES)
def test_every_trace_opens_with_at_most_a_line_of_warning_each(sextant, name):
    result = sextant("info", "--table", "traces", "--format", "json", TRACES / name, status=0)
    traces = json.loads(result.stdout)["traces"]
    warnings = [line for line in result.stderr.splitlines() if "warning: the tracer " not in line]
    assert all(sum(f"{trace['path']}/" in line for line in warnings) <= 1 for trace in traces)
    assert len(warnings) <= len(traces)


def test_event_counts_equal_those_of_every_babeltrace_that_reads_the_trace(sextant, shared):
    for row in rows_of(shared / "traces/producers/index.tsv", delimiter="\t"):
        readers = [name.removesuffix(" exit") for name in row if name.endswith(" exit") and row[name] == "0"]
        traces = sextant.json("info", shared / "traces/producers" / row["name"])["traces"]
        ours = sum(trace["events"] for trace in traces)
        assert all(ours == int(row[f"{reader} events"]) for reader in readers), row["name"]


def essence(line):
    """The time, name and values of a printed event, without what the two babeltraces lay out differently."""
    time, name, rest = re.match(r"(\[[\d.]+\])?.*?(\S+): (?:({.*))?$", line).groups()
    rest = re.sub(r"\( (.*?) : container = (-?\w+) \)", r"\2", rest or "")
    return time or "", name, re.findall(r'= [{ ]*("(?:[^"\\]|\\.)*"|[-+\w.]+\b(?! =))', rest)


@pytest.mark.parametrize(
    "name",
    [
        "tracecompass/hello-lost",
        "tracecompass/funky_trace",
        "tracecompass/ctfwriter_JF8nq3",
        "tracecompass/synctraces",
        "babeltrace/meta-ctx-sequence",
        "producers/gst-shark",
    ],
)
def test_what_babeltrace2_refuses_equals_babeltrace_1(sextant, babeltrace, shared, name):
    # Two have a clock offset that overflows in babeltrace, and that we drop.
    clock = "--clock-cycles" if "funky" in name or "ctfwriter" in name else "--clock-seconds"
    arguments = clock, "--no-delta", shared / "traces" / name
    theirs = babeltrace(*arguments)
    assert theirs.status == 0
    ours, theirs = sextant("print", *arguments, status=0).stdout.splitlines(), theirs.stdout.splitlines()
    assert len(ours) == len(theirs)
    same = set(ours) & set(theirs)
    assert sorted(essence(line) for line in ours if line not in same) == sorted(
        essence(line) for line in theirs if line not in same
    )


@pytest.mark.parametrize("host", ["scp_src", "scp_dest"])
def test_synctraces_have_the_span_and_count_that_trace_compass_finds(sextant, shared, host):
    (expected,) = rows_of(shared / "expected/trace-compass/synctraces" / host / "trace.csv")
    trace = shared / "traces/tracecompass/synctraces" / host
    rows = sextant("print", "--format", "json", trace, status=0).stdout_bytes.splitlines()
    first, last = json.loads(rows[0]), json.loads(rows[-1])
    assert (len(rows), first["host"]) == (int(expected["events"]), expected["hostname"])
    assert (int(first["time"]), int(last["time"])) == (int(expected["start"]), int(expected["end"]))


def test_a_stream_id_that_packets_do_not_carry_gets_one_line(sextant, tmp_path):
    result = sextant("print", write_trace(tmp_path, "u32 n;", b"\7\0\0\0", "stream { id = 0; };"), status=0)
    assert "n = 7" in result.stdout
    (warning,) = result.stderr.splitlines()
    assert "metadata:4:" in warning
    assert "no `stream_id`" in warning


@pytest.mark.parametrize("fields", [f"u32 n; {TEXT} s[n];", f"u32 n; {TEXT} s[5];"])
def test_a_text_array_shows_text_and_on_request_all_its_bytes(sextant, tmp_path, fields):
    write_trace(tmp_path, fields + " string t;", b"\5\0\0\0a\0b\0c" + b"d\0")
    assert 's = "a", t = "d"' in sextant("print", tmp_path, status=0).stdout
    assert r's = "a\x00b\x00c", t = "d"' in sextant("print", "--raw-text", tmp_path, status=0).stdout
    assert sextant.json("print", "--raw-text", tmp_path)["fields"] == {"n": 5, "s": "a\0b\0c", "t": "d"}


@pytest.mark.parametrize("good", [1, 3, 70_000])
@pytest.mark.parametrize("command", [["stats"], ["print", "--filter", '$name == "tock"']])
def test_an_unknown_id_names_itself_its_offset_and_the_last_good_event(sextant, tmp_path, good, command):
    data = struct.pack("<I", 1) + struct.pack("<2I", 0, 7) * good + struct.pack("<2I", 9, 9)
    write_trace(tmp_path, "u32 n;", data, BY_ID + 'event { name = "tock"; id = 1; };')
    assert (
        f"byte {4 + 8 * good}: the metadata has no event with the id 9 "
        f"(the last good event is `tick`, at byte {8 * good - 4})"
    ) in sextant(*command, tmp_path, status=3).stderr
    assert sextant.json("info", tmp_path, status=3)["traces"][0]["events"] == good + 1


def test_tsdl_cut_inside_its_last_declaration_keeps_the_others(sextant, tmp_path):
    write_trace(tmp_path, "u32 n;", struct.pack("<2I", 0, 7), BY_ID)
    whole = METADATA % (BY_ID, "u32 n;")
    last = 'event {\n name = "a;b";\n id = 0x1; /* c;\n d */\n fields := struct {\n u32 n[2];\n };\n};'
    for length in range(2, len(last)):  # One stray byte at the end is common, and let pass.
        (tmp_path / "metadata").write_text(whole + last[:length])
        result = sextant("print", tmp_path)
        assert (result.status, "n = 7" in result.stdout, result.stderr.count("\n")) == (3, True, 1), last[
            :length
        ]
    (tmp_path / "metadata").write_text(whole + last.replace("id =", "id"))
    sextant("print", tmp_path, status=1)


def test_values_without_a_label_are_shown_without_a_warning(sextant, tmp_path):
    write_trace(tmp_path, "enum : u32 { one = 1 } e;", struct.pack("<3I", 0, 33, 1569))
    result = sextant("print", tmp_path, status=0)
    assert (re.findall(r"container = (\d+)", result.stdout), result.stderr) == (["0", "33", "1569"], "")


def times(result):
    return [int(json.loads(line)["time"]) for line in result.stdout.splitlines()]


def test_an_impossible_clock_offset_is_dropped_and_durations_survive(sextant, tmp_path):
    trace = write_timed_trace(tmp_path, 1351530929945824323, [5, 70])
    result = sextant("print", "--format", "json", trace, status=0)
    assert (times(result), "ignoring the clock's offset" in result.stderr) == ([5, 70], True)


def test_a_counter_that_jumps_back_keeps_file_order_and_can_be_unwrapped(sextant, tmp_path):
    command = "print", "--format", "json", write_timed_trace(tmp_path, 0, [100, 200, 5, 50])
    plain = sextant(*command, status=0)
    assert (times(plain), "--unwrap" in plain.stderr) == ([100, 200, 5, 50], True)
    assert times(sextant(*command, "--unwrap", 32, status=0)) == [100, 200, 2**32 + 5, 2**32 + 50]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (
            'tracer_name = "barectf"; tracer_major = 3; tracer_minor = 1; tracer_patch = 2;',
            ("barectf", "3.1.2"),
        ),
        ('tracer_name = "perf"; version = "4.1.1"; release = "3.10";', ("perf", "4.1.1")),
        ('tracer_name = "dpdk"; dpdk_version = "DPDK 23.03";', ("dpdk", "DPDK 23.03")),
        ('version = "of something else";', (None, None)),
    ],
)
def test_info_names_the_tracer_and_its_version(sextant, tmp_path, env, expected):
    (trace,) = sextant.json("info", write_trace(tmp_path, "u32 n;", b"", f"env {{ {env} }};"))["traces"]
    assert (trace["tracer"], trace["tracer_version"]) == expected


def test_info_says_when_and_on_which_cpu_events_were_lost_as_babeltrace2_does(sextant, babeltrace2, shared):
    trace = shared / "traces/lab/awkward/lossy/trace"
    pattern = r"discarded (\d+) events? between \[([\d.]+)\] and \[([\d.]+)\].*?_(\d+)\" \(stream class"
    told = re.findall(pattern, babeltrace2("--clock-seconds", trace).stderr)
    theirs = sorted(tuple(int(word.replace(".", "")) for word in loss) for loss in told)
    losses = [
        row for row in sextant.json("info", trace)["losses"] if row["kind"] == "events" and row["count"]
    ]
    assert theirs
    assert sorted((row["count"], int(row["begin"]), int(row["end"]), row["cpu"]) for row in losses) == theirs
