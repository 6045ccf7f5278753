"""perf.data gives the events that perf itself finds in it, however it was written."""

import csv
import gzip
import random
import re
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest

import perf_files as pf
from harness import Oracle
from perf_files import TICK, Event, Recording
from perf_script import assert_same_events, events_of, read_with_perf

SECOND = 10**9


@pytest.fixture(scope="session")
def perf():
    return Oracle("perf")


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Recordings by perf 6.1. The README among them has the commands and the program."""
    folder = tmp_path_factory.mktemp("perf")
    with tarfile.open(Path(__file__).with_name("perf-recordings.tar.xz")) as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture
def write(tmp_path):
    def write(data, name="perf.data"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def times_of(sextant, path, status=0):
    return [event["time"] for event in events_of(sextant, path, status)]


WAYS = (
    "sched trace pipe pipe-z zstd threads threads-z group dwarf overwrite per-thread no-time killed-pipe lost"
)


@pytest.mark.parametrize("name", WAYS.split())
def test_each_way_to_record_gives_perfs_events(sextant, perf, recorded, name):
    path = recorded / f"{name}.data"
    assert_same_events(events_of(sextant, path), read_with_perf(perf, path))


def test_public_files_give_perfs_events(sextant, perf, shared):
    folder = shared / "traces/formats"
    with open(folder / "index.tsv") as index:
        rows = [row for row in csv.DictReader(index, delimiter="\t") if row["file"].startswith("perf/")]
    assert rows
    for row in rows:
        events = events_of(sextant, folder / row["file"])
        assert len(events) == int(row["events"])
        assert assert_same_events(events, read_with_perf(perf, folder / row["file"])) == 0


def test_a_servers_fields_are_perfs(sextant, perf, shared):
    path = shared / "traces/servers/regression/before/perf.data"
    assert_same_events(events_of(sextant, path), read_with_perf(perf, path))


def test_long_runs_of_two_cpus_merge_as_in_the_recorders_own_reading(sextant, shared):
    folder = shared / "traces/servers/shop/perf"
    script = gzip.decompress((folder / "perf-script.txt.gz").read_bytes()).decode()
    lines = re.findall(r"^ *(\S.*?) +(-?\d+) \[(\d+)\] +(\d+)\.(\d{9}): +(?:\d+ +)?(\S+):", script, re.M)
    theirs = sorted((int(s + ns), int(cpu), int(tid), comm, name) for comm, tid, cpu, s, ns, name in lines)
    events = events_of(sextant, folder / "perf.data")
    offset = events[0]["time"] - theirs[0][0]
    ours = [
        (e["time"] - offset, e["cpu"], e["context"]["tid"], e["context"]["comm"], e["name"]) for e in events
    ]
    assert len(ours) == 211_608
    assert sorted(ours) == theirs


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_either_byte_order(sextant, perf, write, order, form):
    r = Recording(Event(fields=pf.USUAL | pf.CALLCHAIN), TICK, order=order)
    records = [r.comm(1, 10, b"first"), r.sample(5, chain=[0x1234, 2**40]), r.fork(6, 11, 10)]
    records += [r.tick(7, -3, b"label", tid=11, cpu=1), r.comm(8, 11, b"second"), r.sample(9, tid=11)]
    path = write(getattr(r, form)(*records))
    events = events_of(sextant, path)
    assert [(e["time"], e["cpu"], e["name"], e["context"]["comm"]) for e in events] == [
        (5, 0, "cpu-clock", "first"),
        (7, 1, "test:tick", "first"),
        (9, 0, "cpu-clock", "second"),
    ]
    assert events[0]["fields"]["callchain"] == [0x1234, 2**40]
    assert events[1]["fields"] == {"number": -3, "label": "label"}
    if form == "file":  # That the file is what perf takes a perf.data to be.
        lines = perf("script", "-i", path, "-F", "comm,tid,cpu,event").stdout.split()
        assert lines == [
            "first",
            "10",
            "[000]",
            "cpu-clock:",
            "first",
            "11",
            "[001]",
            "test:tick:",
            "second",
            "11",
            "[000]",
            "cpu-clock:",
        ]


@pytest.mark.parametrize("attr_size", [64, 72, 80, 96, 112, 136, 200])
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_attrs_of_any_version_and_samples_with_the_old_place_for_ids(sextant, write, attr_size, form):
    fields = pf.IP | pf.TID | pf.TIME | pf.ID | pf.PERIOD
    r = Recording(Event("a", fields=fields), Event("b", config=1, fields=fields), attr_size=attr_size)
    path = write(getattr(r, form)(r.sample(2, event=1), r.comm(1, 10, b"old"), r.sample(3)))
    assert [(e["name"], e["context"]["comm"]) for e in events_of(sextant, path)] == [
        ("b", "old"),
        ("a", "old"),
    ]


def test_fields_after_those_of_varying_length(sextant, write):
    rare = pf.BRANCH_STACK | pf.REGS_USER | pf.STACK_USER | pf.WEIGHT_STRUCT | pf.DATA_SRC | pf.CGROUP
    hardware_index = 1 << 17
    r = Recording(Event(fields=pf.USUAL | rare, branch_type=hardware_index, user_regs=0b101))
    rest = r.pack("5Q", 1, 99, 0xA, 0xB, 2) + r.pack("3Q", 2, 7, 8) + r.pack("Q16xQ", 16, 8)
    rest += r.pack("IHHQQ", 30, 20, 10, 0x55, 42)
    fields = events_of(sextant, write(r.file(r.sample(1, rest=rest))))[0]["fields"]
    expected = {"branch_from": [0xA], "branch_to": [0xB], "user_regs": [7, 8], "user_stack_size": 8}
    expected |= {"weight": 30, "weight2": 20, "weight3": 10, "data_src": 0x55, "cgroup": 42}
    assert {key: fields[key] for key in expected} == expected


def test_unknown_records_and_hardware_traces_are_passed_over(sextant, write):
    r = Recording()
    trace = r.record(pf.AUXTRACE, r.pack("Q32x", 600_000)) + b"\xff" * 600_000
    path = write(r.pipe(r.sample(1), r.record(99, bytes(8)), trace, r.sideband(40, b"", 2), r.sample(3)))
    assert times_of(sextant, path) == [1, 3]
    assert "perf inject --itrace" in sextant("stats", path).stderr


@pytest.mark.parametrize("kind", [pf.COMPRESSED, pf.COMPRESSED2])
def test_a_record_may_span_compressed_pieces(sextant, write, kind):
    r = Recording()
    plain = b"".join(r.sample(time, ip=time * 0x9E3779B9) for time in range(1, 9000))
    packed = subprocess.run(["zstd", "-c"], input=plain, capture_output=True, check=True).stdout
    pieces = [packed[at : at + 1001] for at in range(0, len(packed), 1001)]
    if kind == pf.COMPRESSED2:
        pieces = [r.pack("Q", len(piece)) + pf.padded(piece) for piece in pieces]
    assert times_of(sextant, write(r.file(*(r.record(kind, p) for p in pieces)))) == list(range(1, 9000))


@pytest.mark.parametrize("run", [1, 7, 3000, 20_000])
def test_runs_of_any_length_come_in_order_whatever_the_rounds_say(sextant, write, run):
    r, rng = Recording(), random.Random(run)
    cpus = {time: rng.randrange(3) for time in range(1, 20_000)}
    order = sorted(cpus, key=lambda time: (time // run, -cpus[time]))
    records = [r.sample(t, cpu=cpus[t]) + r.record(pf.FINISHED_ROUND) * (t % 500 == 0) for t in order]
    events = events_of(sextant, write(r.file(*records)))
    assert [(event["time"], event["cpu"]) for event in events] == list(cpus.items())


def test_more_disorder_than_memory_holds(sextant, write):
    r, rng = Recording(Event(fields=pf.USUAL | pf.STACK_USER)), random.Random(1)
    stack = r.pack("Q1000xQ", 1000, 0)
    # Each block then starts before nearly all else, so all of them overlap.
    times = [time for n in range(1, 24_000) for time in (n, rng.randrange(10**6, 10**9))]
    assert times_of(sextant, write(r.file(*(r.sample(time, rest=stack) for time in times)))) == sorted(times)


def test_the_clock_is_tied_to_wall_time(sextant, perf, recorded, write):
    r = Recording(wall_offset=1_700_000_000 * SECOND)
    assert times_of(sextant, write(r.file(r.sample(12)))) == [1_700_000_000 * SECOND + 12]
    path = recorded / "zstd.data"
    first = perf("script", "--force", "-i", path, "--ns", "-G", "-F", "tod").stdout.split("\n")[0].strip()
    assert sextant("print", "--limit", 1, "--clock-date", path).stdout.startswith(f"[{first}]")


def test_lost_records_are_losses_of_their_cpu(sextant, write):
    r = Recording()
    path = write(r.file(r.sample(10, cpu=1), r.sample(15), r.lost(20, 7, cpu=1), r.sample(21, cpu=1)))
    (loss,) = sextant.json("info", "--table", "losses", path)["losses"]
    assert (loss["cpu"], loss["begin"], loss["end"], loss["count"]) == (1, 10, 20, 7)


def test_a_loss_that_perf_reports_twice_counts_once(sextant, perf, recorded):
    path = recorded / "lost.data"
    of_counters = perf("report", "--force", "--stats", "-i", path).stdout.split("stats:", 2)[2]
    expected = sum(map(int, re.findall(r"LOST_SAMPLES events: +(\d+)", of_counters)))
    losses = sextant.json("info", "--table", "losses", path)["losses"]
    assert sum(loss["count"] for loss in losses) == expected > 0


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_a_cut_anywhere_keeps_the_whole_records_before_it(sextant, write, form):
    r = Recording()
    records = [r.sample(time) for time in range(1, 5)]
    whole, size = getattr(r, form)(*records), len(records[0])
    start = whole.index(records[0])
    for cut in range(start + size + 1, len(whole), 13):
        at_an_end = form == "pipe" and (cut - start) % size == 0
        kept = times_of(sextant, write(whole[:cut], f"{cut}.data"), status=0 if at_an_end else 3)
        assert kept == [1, 2, 3, 4][: (cut - start) // size]


def test_a_killed_recorder_leaves_its_samples(sextant, write):
    r = Recording(Event(type=pf.HARDWARE, config=1))
    path = write(r.file(r.sample(1), r.sample(2), r.sample(3)[:20], finished=False))
    assert [(e["time"], e["name"]) for e in events_of(sextant, path, 3)] == [
        (1, "instructions:HG"),
        (2, "instructions:HG"),
    ]
    assert "perf was killed" in sextant("stats", path, status=3).stderr


def count_samples(data):
    count, (at,) = 0, struct.unpack_from("<Q", data, 40)
    while at < len(data):
        kind, size = struct.unpack_from("<I2xH", data, at)
        count, at = count + (kind == pf.SAMPLE), at + size
    return count


def test_a_killed_recorder_leaves_tracepoints_without_their_formats(sextant, recorded):
    path = recorded / "killed.data"
    events = events_of(sextant, path, 3)
    assert len(events) == count_samples(path.read_bytes())
    assert {"spinner-a", "sleeper"} <= {event["context"]["comm"] for event in events}
    assert "the formats of tracepoints are missing" in sextant("stats", path, status=3).stderr


@pytest.mark.parametrize("lender", ["own-events.data", "pipe.data"])
def test_another_recording_can_supply_those_formats(sextant, perf, recorded, write, lender):
    whole = (recorded / "own-events-switch.data").read_bytes()
    start, size = struct.unpack_from("<QQ", whole, 40)
    path = write(whole[:48] + bytes(8) + whole[56 : start + size])
    write((recorded / lender).read_bytes(), "perf.data.formats")
    assert_same_events(events_of(sextant, path, 3), read_with_perf(perf, recorded / "own-events-switch.data"))


@pytest.mark.parametrize("junk", [bytes(56), b"\xff" * 56, struct.pack("<IHH", pf.SAMPLE, 0, 0), b"odd"])
def test_reading_goes_on_after_damage(sextant, write, junk):
    r = Recording()
    whole = r.file(r.sample(1), junk, *(r.sample(time) for time in range(2, 7)))
    assert times_of(sextant, write(whole), status=3) == [1, 2, 3, 4, 5, 6]
    assert f"byte {whole.index(r.sample(1)) + len(r.sample(1))}:" in sextant("stats", write(whole)).stderr


def test_a_sample_that_overruns_its_record_costs_only_itself(sextant, write):
    r = Recording(Event(fields=pf.USUAL | pf.CALLCHAIN))
    bad = r.sample(2)[:-8] + r.pack("Q", 2**61)
    assert times_of(sextant, write(r.file(r.sample(1), bad, r.sample(3))), status=3) == [1, 3]


@pytest.mark.parametrize("size", [8, 16, 60, 110])
def test_a_file_with_no_whole_header_says_why(sextant, write, size):
    assert "cannot read perf's header" in sextant("stats", write(Recording().file()[:size]), status=1).stderr


def test_the_header_of_a_folder_alone_says_what_is_missing(sextant, recorded, write):
    result = sextant("stats", write((recorded / "threads.data/data").read_bytes(), "data"), status=3)
    assert "give the whole folder" in result.stderr


def turns_by_records(perf, path):
    """How long each thread ran. Unless perf follows whole CPUs, it loses a thread at its exit."""
    script = perf(
        "script", "--force", "-i", path, "--ns", "--show-switch-events", "--show-task-events"
    ).stdout
    wide, since, running = "CPU_WIDE" in script, {}, {}
    pattern = r" (-?\d+) +(\[\S+\] +)?(\d+)\.(\d{9}): PERF_RECORD_(?:SWITCH\w* )?(IN|OUT|EXIT)"
    for tid, cpu, seconds, nanoseconds, way in re.findall(pattern, script):
        time, place = int(seconds + nanoseconds), cpu if wide else tid
        if way == "IN":
            since[place] = int(tid), time
        elif place in since and not (wide and way == "EXIT"):
            holder, start = since.pop(place)
            running[holder] = running.get(holder, 0) + time - start
    return running


def threads_of(sextant, path):
    return {row["comm"]: row for row in sextant.json("threads", path)["threads"]}


@pytest.mark.parametrize("name", ["switch-threads", "switch-cpus", "switch-only", "own-events-switch"])
def test_switch_records_tell_when_threads_ran(sextant, perf, recorded, name):
    path = recorded / f"{name}.data"
    threads, expected = threads_of(sextant, path), turns_by_records(perf, path)
    for comm in ("spinner-a", "spinner-b"):
        assert threads[comm]["running"] == pytest.approx(expected[threads[comm]["tid"]], rel=0.05)
        assert threads[comm]["blocked"] == 0
    assert threads["sleeper"]["blocked"] >= 5 * 0.02 * SECOND
    assert threads["sleeper"]["pid"] == threads["work"]["tid"]


def test_threads_that_perf_did_not_follow_do_not_seem_to_starve(sextant, recorded):
    path = recorded / "own-events.data"
    threads = threads_of(sextant, path)
    assert set(threads) == {"work", "sleeper", "spinner-a", "spinner-b"}
    assert not any(row["runnable"] for row in threads.values())
    said = sextant("sched", path, status=0).stderr
    assert "record with -a or --switch-events" in said
    assert "never ended" not in said


def test_perf_sched_record_gives_perfs_longest_waits(sextant, perf, recorded):
    path = recorded / "sched.data"
    table = perf("sched", "--force", "-i", path, "latency").stdout
    ours = {row["name"]: row["max"] for row in sextant.json("sched", "--table", "summary", path)["summary"]}
    for comm in ("sleeper", "spinner-b"):
        assert ours[comm] / 1e6 == pytest.approx(
            float(re.search(rf"{comm}:.*max: *([\d.]+)", table)[1]), abs=1e-3
        )


def test_perf_trace_record_gives_perfs_system_calls(sextant, perf, recorded):
    path = recorded / "trace.data"
    table = perf("trace", "--force", "-s", "-i", path).stderr
    ours = {row["name"]: row for row in sextant.json("syscalls", "--table", "summary", path)["summary"]}
    for call in ("clock_nanosleep", "wait4", "mprotect"):
        count, total = re.search(rf"{call} +(\d+) +\d+ +([\d.]+)", table).groups()
        assert (ours[call]["count"], ours[call]["total"] / 1e6) == (
            int(count),
            pytest.approx(float(total), abs=1e-3),
        )
