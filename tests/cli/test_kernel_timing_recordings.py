"""syscalls, sched, irqs and io on real recordings, against their truth and a naive reading of their text."""

import json
import re
from collections import Counter, defaultdict

import pytest

from waits import assert_waits_agree

LINE = re.compile(r"\[(\d+)\.(\d{9})\] (?:\S+ )?(?:\w+:)?(\w+): \{ cpu_id = (\d+) \}(.*)")
FIELD = re.compile(r'(\w+) = ("[^"]*"|-?\d+)')
NO_SECTOR = 2**64 - 1  # A flush has this or 0.
EVERY = ("--top", 10**6)


def read_events(reader, trace):
    text = reader("--clock-seconds", "--no-delta", trace)
    assert text.status == 0
    for line in filter(None, map(LINE.match, text.stdout.splitlines())):
        fields = {name: json.loads(value) for name, value in FIELD.findall(line[5]) if name != "flags"}
        yield int(line[1] + line[2]), line[3], int(line[4]), fields


def naive_intervals(events):
    """For each command, its (start, end, who): a thread, a CPU for interrupts, or a size for requests."""
    found, opened, running, waking, begun = defaultdict(list), {}, {}, set(), set()
    queued = "sched_wakeup", "sched_wakeup_new"

    def close(command, key, time, who):
        if key in opened:
            found[command].append((opened.pop(key), time, who))

    def thread(fields, prefix=""):
        return fields.get(prefix + "tid", fields.get(prefix + "pid"))

    for _, name, cpu, fields in events:
        if name == "sched_switch":
            running.setdefault(cpu, thread(fields, "prev_"))
    for time, name, cpu, fields in events:
        begun.add(cpu)
        interrupt = re.fullmatch(r"(irq_handler|(?:irq_)?softirq|x86_irq_vectors_\w+)_(entry|exit)", name)
        request = "request", fields.get("dev"), fields.get("sector", 0) % NO_SECTOR
        if name == "sched_switch":
            running[cpu] = thread(fields, "next_")
            close("sched", ("waits", running[cpu]), time, running[cpu])
            leaving, state = thread(fields, "prev_"), fields["prev_state"]
            opened.pop(("waits", leaving), None)
            if leaving and (not state & 255 or leaving in waking):
                opened["waits", leaving] = time
            waking.discard(leaving)
        elif name == "sched_waking" and thread(fields) in map(running.get, begun):
            waking.add(thread(fields))
        elif name in queued:
            waking.discard(thread(fields))
            if thread(fields) not in running.values():
                opened.setdefault(("waits", thread(fields)), time)
        elif name == "sched_process_fork":
            opened["waits", thread(fields, "child_")] = time
        elif name.startswith(("syscall_entry_", "sys_enter")):
            opened["call", running[cpu]] = time
        elif name.startswith(("syscall_exit_", "sys_exit")):
            close("syscalls", ("call", running[cpu]), time, running[cpu])
        elif interrupt and interrupt[2] == "entry":
            opened[interrupt[1], cpu] = time
        elif interrupt:
            close("irqs", (interrupt[1], cpu), time, cpu)
        elif name == "block_rq_issue":
            opened[request] = time
        elif name == "block_rq_complete":
            close("io", request, time, fields["nr_sector"] * 512)
    return found


def intervals(sextant, command, trace):
    who = {"irqs": "cpu", "io": "bytes"}.get(command, "tid")
    rows = sextant.json(command, trace, *EVERY, "--table", "worst")["worst"]
    return sorted((row["start"], row["end"], row[who]) for row in rows)


@pytest.mark.parametrize(
    ("path", "reader", "commands"),
    [
        ("lab/workloads/trace/kernel", "babeltrace2", "syscalls sched irqs io"),
        ("lab/three-tier-small/db/kernel", "babeltrace2", "syscalls sched irqs io"),
        ("lab/other-formats/perf/trace", "babeltrace2", "syscalls sched irqs"),
        ("tracecompass/synctraces/scp_dest", "babeltrace", "sched irqs io"),
    ],
)
def test_every_interval_is_that_of_a_naive_reading(sextant, shared, request, path, reader, commands):
    trace = shared / "traces" / path
    expected = naive_intervals(list(read_events(request.getfixturevalue(reader), trace)))
    for command in commands.split():
        assert expected[command]
        assert intervals(sextant, command, trace) == sorted(expected[command]), command


@pytest.mark.parametrize("path", ["lab/workloads/trace/kernel", "lab/other-formats/perf/trace"])
def test_sched_agrees_with_threads_and_latency(sextant, shared, path):
    assert_waits_agree(sextant, shared / "traces" / path, "pid" if "perf" in path else "tid")


@pytest.fixture(scope="module")
def workloads(shared):
    folder = shared / "traces/lab/workloads"
    return folder / "trace", json.loads((folder / "truth.json").read_text())["phases"]


def test_calls_between_two_getrusage_are_those_that_the_thread_counted(sextant, workloads):
    trace, phases = workloads
    marks = sextant.json("syscalls", trace, "--filter", '$name == "*_getrusage"', *EVERY)["worst"]
    for thread in (thread for phase in phases for thread in phase["threads"]):
        first, second = sorted(row["start"] for row in marks if row["tid"] == thread["tid"])
        between = "--begin", f"{first + 1}ns", "--end", f"{second - 1}ns"
        rows = sextant.json("syscalls", trace, *between, "--by", "tid", "--table", "summary")["summary"]
        counts = {row["name"]: row["count"] for row in rows if row["tid"] == thread["tid"]}
        for name in thread.get("uncounted_syscalls", []):
            counts.pop(name, None)
        assert counts == thread["syscalls"], thread["name"]


def test_the_disk_phase_wrote_what_it_meant_to(sextant, workloads):
    trace, phases = workloads
    (phase,) = (phase for phase in phases if phase["phase"] == "disk")
    facts, (writer,) = phase["facts"], phase["threads"]
    size = facts["writes"] * facts["bytes_per_write"]
    answer = sextant.json("io", trace, "--filter", f"$tid == {writer['tid']}")
    files = [(row["file"], row["written"], row["writes"]) for row in answer["files"]]
    assert files == [(facts["file"], size, facts["writes"])]
    assert [(row["pid"], row["written"]) for row in answer["processes"]] == [(writer["pid"], size)]
    assert sum(row["bytes"] for row in answer["worst"]) == size


@pytest.mark.parametrize("command", ["syscalls", "sched", "irqs"])
def test_a_lossy_recording_has_nothing_that_the_complete_one_lacks(sextant, shared, command):
    """The two stamp each event a little apart, and their clocks' offsets differ."""
    folder = shared / "traces/lab/awkward/lossy"
    lossy, complete = (
        intervals(sextant, command, folder / name / "kernel") for name in ("trace", "complete")
    )
    slack = 10**6
    by_start = defaultdict(list)
    for start, end, who in complete:
        by_start[who, start // slack].append(end)
    assert 0 < len(lossy) < len(complete)
    for start, end, who in lossy:
        ends = (other for step in (-1, 0, 1) for other in by_start[who, start // slack + step])
        assert any(abs(other - end) < slack for other in ends), (start, end, who)


def test_a_snapshot_has_no_wait_from_before_every_cpu_is_in_it(sextant, shared, babeltrace2):
    trace = next((shared / "traces/lab/awkward/snapshot/trace").glob("*/kernel"))
    events = list(read_events(babeltrace2, trace))
    all_in = max({cpu: time for time, _, cpu, _ in reversed(events)}.values())
    expected = naive_intervals(events)
    for command in "syscalls", "sched", "irqs":
        found = intervals(sextant, command, trace)
        assert found
        assert not Counter(found) - Counter(expected[command])
    assert intervals(sextant, "sched", trace)[0][0] >= all_in
