"""trace.dat, against `trace-cmd report` and against what was written."""

import csv
import gzip
import json
import random
import re
import struct
import zlib

import pytest

from harness import Oracle
from trace_dat_files import DATE, OFFSET, PAGE, TRACECLOCK, TSC2NSEC, Target, sample

TARGETS = {"le64": Target(), "le32": Target(long=4), "be64": Target(">"), "be32": Target(">", 4)}
PC = TARGETS["le64"]
HEADING = re.compile(r"(?:\w+: )? *(.*)-(\d+) +\[(\d+)\] *(\d+)\.(\d{9}): (\w+): *(.*)")
SHOP = "traces/servers/shop/trace-cmd"


@pytest.fixture(scope="session")
def trace_cmd():
    return Oracle("trace-cmd")


def events(sextant, path, status=0):
    return [
        json.loads(line)
        for line in sextant("print", "--format", "json", path, status=status).stdout.splitlines()
    ]


def saved(tmp_path, data):
    (tmp_path / "recording").write_bytes(data)
    return tmp_path / "recording"


def converted(trace_cmd, path, compression):
    out = path.with_name(compression)
    assert (
        trace_cmd("convert", "-i", path, "-o", out, "--file-version", 7, "--compression", compression).status
        == 0
    )
    return out


def report(trace_cmd, path):
    """The time, CPU, thread, its name, the event and its text."""
    result = trace_cmd("report", "-t", "-R", "-i", path)
    assert result.status == 0, result.stderr
    found = filter(None, map(HEADING.match, result.stdout.splitlines()))
    rows = [(int(m[4] + m[5]), int(m[3]), int(m[2]), m[1], m[6], m[7]) for m in found]
    return sorted(rows, key=lambda row: row[:2])


def assert_same_headings(shown, rows):
    for event, (time, cpu, tid, comm, name, _) in zip(shown, rows, strict=True):
        assert (event["time"], event["cpu"], event["context"]["tid"], event["name"]) == (time, cpu, tid, name)
        assert comm in (event["context"]["comm"], "<...>")  # With -R it learns no names from switches.


def ticks(first, count, time, **options):
    return PC.page(time, *(PC.event(10, 7, "tick", first + i) for i in range(count)), **options)


@pytest.mark.parametrize("target", TARGETS)
def test_every_kind_of_record_is_read_in_either_order_and_size(sextant, trace_cmd, tmp_path, target):
    path = saved(tmp_path, sample(TARGETS[target]))
    shown = events(sextant, path)
    assert_same_headings(shown, report(trace_cmd, path))
    assert {e["host"] for e in shown} == {"box"}
    fields = [e["fields"] for e in shown]
    assert fields[0] == {
        "tiny": -2,
        "half": 65535,
        "word": -3,
        "wide": 2**64 - 1,
        "name": "a name",
        "pair": [-1, 2],
    }
    assert fields[1]["name"] == "long " * 30 + "text"
    assert (fields[2]["function"], fields[2]["parent_function"]) == ("inner", "outer")
    assert fields[3]["caller"] == [0x1004, 0x2008]
    assert [f["buf"] for f in fields if "buf" in f] == ["plain", "-5 0xbeef ok inner", "B|8|draw", "E|8"]


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_version_7_gives_what_version_6_does(sextant, trace_cmd, tmp_path, compression):
    path = saved(tmp_path, sample(PC))
    assert events(sextant, converted(trace_cmd, path, compression)) == events(sextant, path)


def test_zlib_is_read_and_a_bad_block_costs_no_other(sextant, trace_cmd, tmp_path):
    """Not every trace-cmd has zlib, so each block is packed again in its place. CPU 1's is left as it was."""
    path = converted(trace_cmd, saved(tmp_path, PC.file(ticks(0, 3, 1000), ticks(3, 1, 2000))), "zstd")
    data = bytearray(path.read_bytes().replace(b"zstd\0", b"zlib\0", 1))
    for start in [found.start() for found in re.finditer(rb"\x28\xb5\x2f\xfd", data[: 2 * PAGE])]:
        (size,) = struct.unpack_from("<I", data, start - 8)
        block = zlib.compress(Oracle("zstd")("-d", input=data[start : start + size]).stdout_bytes, 9)
        assert not any(data[start + size : start + len(block)])
        data[start : start + len(block)] = block
        struct.pack_into("<I", data, start - 8, max(size, len(block)))
    assert [e["fields"]["n"] for e in events(sextant, saved(tmp_path, data), status=3)] == [0, 1, 2]


def test_an_instance_can_be_chosen(sextant, tmp_path):
    rows = sextant.json("stats", "--filter", 'instance == "extra"', saved(tmp_path, sample(PC)))["events"]
    assert [(row["name"], row["count"]) for row in rows] == [("tick", 1)]


def test_function_graphs_and_markers_are_calls(sextant, tmp_path):
    rows = sextant.json("calls", saved(tmp_path, sample(PC)))["functions"]
    assert {row["function"]: (row["self"], row["total"]) for row in rows} == {
        "inner": (300, 300),
        "outer": (710, 1010),
        "draw": (10**9 - 31, 10**9 - 31),
    }


@pytest.mark.parametrize(
    ("option", "time"),
    [
        ((OFFSET, b"-1000\0"), 10**9 - 990),
        ((DATE, b"0x60000000000\0"), 10**9 + 10 + 0x60000000000 * 1000),
        ((TSC2NSEC, struct.pack("<IIQ", 3, 1, 0)), (10**9 + 10) * 3 // 2),
    ],
)
def test_clock_options_move_time_as_in_trace_cmd(sextant, trace_cmd, tmp_path, option, time):
    path = saved(tmp_path, PC.file(ticks(0, 1, 10**9), options=[option]))
    assert events(sextant, path)[0]["time"] == report(trace_cmd, path)[0][0] == time


def test_a_clock_that_counts_no_time_is_pointed_out_in_every_run(sextant, tmp_path):
    path = saved(tmp_path, PC.file(ticks(0, 1, 100), options=[(TRACECLOCK, b"local [counter] mono\n\0")]))
    for _ in range(2):
        assert "`counter` does not count nanoseconds" in sextant("stats", path, status=0).stderr


def test_missed_events_are_losses(sextant, tmp_path):
    pages = ticks(0, 2, 1000) + ticks(2, 2, 2000, lost=12) + ticks(4, 2, 3000, lost=0)
    path = saved(tmp_path, PC.file(pages))
    assert len(events(sextant, path)) == 6
    losses = sextant.json("info", path)["losses"]
    assert [(row["begin"], row["end"], row["kind"], row["count"]) for row in losses] == [
        (1020, 2010, "events", 12),
        (2020, 3010, "packets", 1),
    ]


def test_a_cpu_is_unknown_where_its_events_were_overwritten(sextant, tmp_path):
    def switch(delta, a, b):
        return PC.event(delta, a, "sched_switch", b"a", a, 120, 1, b"b", b, 120)

    whole = PC.page(1000, switch(0, 7, 8), switch(100, 8, 7))
    late = PC.page(1090, switch(0, 17, 18), switch(10, 18, 17), lost=50)
    rows = sextant.json("cpus", saved(tmp_path, PC.file(whole, late)))["cpus"]
    assert [(row["busy"], row["unknown"]) for row in rows] == [(100, 0), (10, 90)]


def test_a_cut_file_keeps_its_whole_events(sextant, tmp_path):
    data = PC.file(ticks(0, 100, 1000) + ticks(100, 100, 5000))
    second = len(data) - PAGE + 16
    for size, count in [
        (second - 16, 100),
        (second - 3, 100),
        (second + 16 * 7 + 9, 107),
        (len(data) - 1, 200),
    ]:
        shown = events(sextant, saved(tmp_path, data[:size]), status=3)
        assert [e["fields"]["n"] for e in shown] == list(range(count))
    assert "byte" in sextant("print", saved(tmp_path, data[:300]), status=1).stderr


def test_a_damaged_page_costs_no_other(sextant, tmp_path):
    path = saved(tmp_path, PC.file(ticks(0, 3, 1000) + b"\xfe" * PAGE + ticks(3, 3, 5000)))
    assert [e["fields"]["n"] for e in events(sextant, path, status=3)] == list(range(6))
    assert f"byte {path.stat().st_size - 2 * PAGE}" in sextant("stats", path, status=3).stderr


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_version_7_is_read_without_the_table_at_its_end(sextant, trace_cmd, tmp_path, compression):
    pages = b"".join(ticks(200 * i, 200, 10_000 * (i + 1)) for i in range(60))
    data = converted(trace_cmd, saved(tmp_path, PC.file(pages)), compression).read_bytes()
    shown = events(sextant, saved(tmp_path, data[: len(data) * 3 // 4]), status=3)
    assert 6000 <= len(shown) < 12_000
    assert [e["fields"]["n"] for e in shown] == list(range(len(shown)))


def test_what_cannot_be_read_says_why(sextant, tmp_path):
    result = sextant("print", saved(tmp_path, PC.file(b"").replace(b"tracing6", b"tracing8")), status=1)
    assert "neither of version 6 nor of 7" in result.stderr


def test_random_damage_is_survived(sextant, tmp_path):
    data, rng = sample(PC), random.Random(1)
    places = [i for i, byte in enumerate(data) if byte]
    for _ in range(30):
        broken = bytearray(data)
        for place in rng.sample(places, 4):
            broken[place] = rng.randrange(256)
        assert sextant("print", saved(tmp_path, broken)).status in (0, 1, 3)


def same_value(ours, text):
    """`text` is what `trace-cmd report -R` shows. It names the functions at some addresses."""
    if isinstance(ours, str):
        return ours == text
    if isinstance(ours, list) and not text.startswith("ARRAY["):  # It takes some bytes for text.
        return bytes(ours).split(b"\0")[0] == text.encode()
    if isinstance(ours, list):
        raw = bytes.fromhex(text.removeprefix("ARRAY[").removesuffix("]").replace(",", ""))
        size = len(raw) // len(ours)
        return ours == [int.from_bytes(raw[i : i + size], "little") for i in range(0, len(raw), size)]
    if re.fullmatch(r"-?\d+|(0x)?[0-9a-f]+", text):  # A format may ask for hexadecimal with no 0x.
        return text.removeprefix("0x").lstrip("0") in (f"{ours}".lstrip("0"), f"{ours:x}".lstrip("0"))
    return ours == 0 if text == "(nil)" else ours >> 63 == 1


@pytest.mark.parametrize(
    "name",
    [
        f"{SHOP}/trace.dat",
        "traces/servers/rt/trace.dat",
        "traces/formats/ftrace/trappy-raw.dat",
        "traces/formats/ftrace/lisa-sched-load.dat",
    ],
)
def test_real_recordings_equal_trace_cmd_report(sextant, trace_cmd, shared, name):
    shown, rows = events(sextant, shared / name), report(trace_cmd, shared / name)
    assert_same_headings(shown, rows)
    messages = [event["fields"]["buf"] for event in shown if "buf" in event["fields"]]
    formatted = trace_cmd("report", "-i", shared / name).stdout if messages else ""
    assert all(f": {message}\n" in formatted for message in messages)
    for event, row in zip(shown, rows, strict=True):
        fields = event["fields"]
        if "buf" in fields:
            continue
        theirs = re.fullmatch(" ".join(f"{key}=(.*?)" for key in fields), row[5])
        assert theirs and all(map(same_value, fields.values(), theirs.groups())), (event, row)


def test_both_versions_of_a_real_recording_agree(sextant, shared):
    new, old = (
        sextant("print", shared / SHOP / name, status=0).stdout for name in ("trace.dat", "trace-v6.dat")
    )
    assert new == old


def test_public_files_have_their_counts(sextant, shared):
    with (shared / "traces/formats/index.tsv").open() as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if row["file"].startswith("ftrace/")]
    assert rows
    for row in rows:
        assert len(events(sextant, shared / "traces/formats" / row["file"])) == int(row["events"]), row[
            "file"
        ]


@pytest.mark.parametrize(
    "command", ["threads", "cpus", "sched", "syscalls", "irqs", "io", "path --thread 303"]
)
def test_a_report_gives_the_answers_of_its_recording(sextant, shared, tmp_path, command):
    (tmp_path / "lab").write_bytes(gzip.decompress((shared / SHOP / "report.txt.gz").read_bytes()))
    assert sextant.json(*command.split(), tmp_path / "lab") == sextant.json(
        *command.split(), shared / SHOP / "trace.dat"
    )
