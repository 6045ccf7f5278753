"""The Linux model on real recordings, against Trace Compass, the programs' own counts, and each other."""

import csv
import json
from bisect import bisect_right
from collections import Counter, defaultdict

import pytest

COMPASS = {
    "workloads": "lab/workloads/trace/kernel",
    "busy": "lab/busy/trace/kernel",
    "many-threads": "tracecompass/many-threads",
    **{f"synctraces/{host}": f"tracecompass/synctraces/{host}" for host in ("scp_src", "scp_dest")},
    # Its answers for three-tier-small are of an earlier recording, from other boots.
    **{f"three-tier/{host}": f"lab/three-tier/{host}/kernel" for host in ("client", "web", "db")},
}
PERF = ["lab/other-formats/perf/trace", "tracecompass/perf-taskset2"]
OTHERS = [
    *(f"lab/three-tier-small/{host}/kernel" for host in ("client", "web", "db")),
    *(f"lab/awkward/{name}/trace" for name in ("lossy", "snapshot", "split", "rotated", "kmem")),
    "babeltrace/lttng-tracefile-rotation",
    "producers/ctf2-bt-lttng-tracefile-rotation",
]
UNSET = object()


def table(sextant, *arguments):
    return list(csv.DictReader(sextant(*arguments, "--format", "csv", status=0).stdout.splitlines()))


class History:
    """Intervals by attribute. Values are text, and unknown is empty."""

    def __init__(self, sextant, trace, *options):
        self.intervals = defaultdict(list)
        for row in table(sextant, "state", *options, trace):
            start, end = int(row["start"] or -(2**63)), int(row["end"] or 2**63)
            self.intervals[row["attribute"]].append((start, end, row["value"]))

    def at(self, attribute, time):
        intervals = self.intervals[attribute]
        found = bisect_right(intervals, time, key=lambda interval: interval[0])
        return intervals[found - 1][2] if found and time < intervals[found - 1][1] else UNSET


class Sampler:
    """The same question as History's, for a trace that is too large to list."""

    def __init__(self, sextant, trace):
        self.sextant, self.trace = sextant, trace

    def at(self, attribute, time):
        given = "--attr", attribute, "--attr", "cpus/0/thread", "--at", f"{time}ns"
        return History(self.sextant, self.trace, *given).at(attribute, time)


def compass(shared, name, file):
    with (shared / "expected/trace-compass" / name / file).open() as rows:
        return list(csv.DictReader(rows))


def status_of(history, tid, time):
    status, syscall = (history.at(f"threads/{tid}/{fact}", time) for fact in ("status", "syscall"))
    return "not_alive" if status is UNSET else status or "unknown", "" if syscall is UNSET else syscall


SAME_STATUS = {
    "run_user": {"running"},
    "run_syscall": {"running"},
    "interrupted": {"interrupted"},
    "wait_blocked": {"blocked"},
    "wait_cpu": {"runnable"},
    "wait_fork": {"runnable"},
    "wait_unknown": {"runnable", "blocked"},
    "not_alive": {"not_alive"},
    "unknown": {"unknown"},
}


def is_excused(history, row, status):
    """Where Trace Compass is wrong or draws the line elsewhere, with the evidence for it."""
    tid, time = row["tid"], int(row["time"])
    match row["status"], status:
        case "wait_cpu", "blocked":  # It counts from sched_waking; the thread is queued soon after.
            return any(status_of(history, tid, time + (1 << n))[0] != "blocked" for n in range(10, 25))
        case "wait_unknown", "not_alive":  # It keeps a thread after its last switch, until it is freed.
            return status_of(history, tid, time + 10**6)[0] == "not_alive"
        case "not_alive", "unknown":  # It has not heard of the thread yet.
            return True
        case ("wait_cpu" | "interrupted", "running") | ("run_user" | "run_syscall", "interrupted"):
            # It loses track of nested interrupts, and of a thread that forks on an old kernel.
            return any(history.at(f"cpus/{cpu}/thread", time) == tid for cpu in range(2))
    return False


@pytest.mark.parametrize("name", COMPASS)
def test_samples_agree_with_trace_compass(sextant, shared, name):
    trace = shared / "traces" / COMPASS[name]
    (extent,), (ours,) = compass(shared, name, "trace.csv"), sextant.json("info", "--quick", trace)["traces"]
    assert (ours["begin"], ours["end"]) == (int(extent["start"]), int(extent["end"]))
    large = name == "busy"
    history = Sampler(sextant, trace) if large else History(sextant, trace)
    step = 25 if large else 1
    for row in compass(shared, name, "running.csv")[::step]:
        if row["tid"]:  # It knows nobody before a CPU's first switch.
            assert history.at(f"cpus/{row['cpu']}/thread", int(row["time"])) == row["tid"], row
    excused = 0
    for row in compass(shared, name, "status.csv")[::step]:
        status, syscall = status_of(history, row["tid"], int(row["time"]))
        if status not in SAME_STATUS[row["status"]]:
            assert is_excused(history, row, status), row
            excused += 1
        elif status != "not_alive" and row["syscall"] != "unknown":
            # It never learns of a call that began before the trace did.
            assert syscall == row["syscall"] or not row["syscall"], row
            excused += syscall != row["syscall"]
    assert excused <= 15

    running = Counter()
    for row in table(sextant, "threads", trace):
        running[row["tid"]] += int(row["running"])
    for row in compass(shared, name, "cputime.csv"):
        assert running[row["tid"]] == int(row["cpu_usage_ns"]), row


@pytest.mark.parametrize("name", [*COMPASS.values(), *PERF, *OTHERS])
def test_each_cpus_time_adds_up_to_the_duration(sextant, shared, name):
    trace = shared / "traces" / name
    traces = sextant.json("info", "--quick", trace)["traces"]
    (kernel,) = [row for row in traces if "ust" not in row["tracer"]]
    cpus = sextant.json("cpus", trace)["cpus"]
    assert {row["busy"] + row["idle"] + row["irq"] + row["unknown"] for row in cpus} == {
        kernel["end"] - kernel["begin"]
    }


def test_switches_between_getrusage_calls_equal_the_threads_own_counts(sextant, shared):
    folder = shared / "traces/lab/workloads"
    calls = '$name == "syscall_entry_getrusage"'
    times = defaultdict(list)
    for row in sextant.json("stats", "--filter", calls, "--by", "$tid,$time", folder)["events"]:
        times[row["tid"]].append(row["time"])
    phases = json.loads((folder / "truth.json").read_text())["phases"]
    truths = [thread for phase in phases for thread in phase["threads"] if "voluntary_switches" in thread]
    assert len(truths) == 16
    for truth in truths:
        begin, end = sorted(times[truth["tid"]])
        rows = sextant.json("threads", "--begin", f"{begin}ns", "--end", f"{end}ns", folder)["threads"]
        (row,) = [row for row in rows if row["tid"] == truth["tid"]]
        assert row["switches"] == truth["voluntary_switches"] + truth["involuntary_switches"]
        assert (row["comm"], row["pid"]) == (truth["name"], truth["pid"])


def test_what_is_known_of_a_lossy_trace_is_so_in_its_complete_twin(sextant, shared):
    folder = shared / "traces/lab/awkward/lossy"
    lossy, complete = (History(sextant, folder / name / "kernel") for name in ("trace", "complete"))
    # The two sessions stamp one event a little apart, so only the middle of long intervals compares.
    checked = Counter()
    for attribute, intervals in lossy.intervals.items():
        fact = attribute.split("/")[-1]
        for start, end, value in intervals if fact in ("thread", "status", "syscall") else []:
            for time in range(start + 500_000, end - 500_000, 5_000_000) if value else []:
                if truth := complete.at(attribute, time):
                    assert value == truth, (attribute, time)
                    checked[fact] += 1
    assert min(checked[fact] for fact in ("thread", "status", "syscall")) > 50
    assert all(row["unknown"] for row in sextant.json("cpus", folder / "trace")["cpus"])


def test_a_snapshots_cpu_is_unknown_until_its_stream_begins(sextant, shared):
    (trace,) = (shared / "traces/lab/awkward/snapshot/trace").glob("*/kernel")
    firsts = [
        json.loads(
            sextant("print", "--format", "json", "--filter", f"$cpu == {cpu}", "--limit", 1, trace).stdout
        )
        for cpu in (0, 1)
    ]
    early, late = sorted(firsts, key=lambda event: event["time"])
    cpus = sextant.json("cpus", "--at", f"{(early['time'] + late['time']) // 2}ns", trace)["cpus"]
    assert cpus[late["cpu"]]["tid"] is None
    assert cpus[early["cpu"]]["tid"] is not None


@pytest.mark.parametrize("name", ["lab/workloads/trace/kernel", "tracecompass/many-threads", *PERF])
def test_switches_equal_a_count_of_the_events(sextant, shared, name):
    trace = shared / "traces" / name
    leaving = "prev_pid" if name in PERF else "prev_tid"
    events = table(sextant, "stats", "--filter", '$name == "*sched_switch"', "--by", leaving, trace)
    switches = Counter()
    for row in table(sextant, "threads", trace):
        switches[row["tid"]] += int(row["switches"])
    assert +switches == {row[leaving]: int(row["count"]) for row in events}


def test_early_perf_has_the_cpu_in_each_event(sextant, shared):
    trace = shared / "traces/tracecompass/perf-taskset2"
    named = table(sextant, "stats", "--filter", '$name == "*sched_switch"', "--by", "perf_cpu", trace)
    assert {row["cpu"] for row in table(sextant, "cpus", trace)} >= {row["perf_cpu"] for row in named}
    assert "missing_switches" not in sextant("cpus", trace).stderr


@pytest.mark.parametrize("name", ["workloads", "three-tier-small", "awkward/lossy/trace", "awkward/snapshot"])
def test_the_model_agrees_with_the_contexts(sextant, shared, name):
    trace = shared / "traces/lab" / name
    differences = "$tid - $ctx.vtid,$pid - $ctx.vpid"
    rows = sextant.json("stats", "--filter", "$ctx.vtid", "--by", differences, trace)["events"]
    assert {tuple(row.values())[1:3] for row in rows} == {(0, 0)}


def test_latency_finds_the_same_threads_with_and_without_a_history(sextant, shared):
    question = "latency", "--from", "sched_waking", "--to", "sched_switch", "--key", "tid"
    question += "--to-key", "next_tid", "--table", "worst", shared / "traces/lab/workloads"
    cold = sextant.json(*question)
    assert all(row["from_tid"] is not None for row in cold["worst"])
    assert sextant.json(*question, "--filter", "$tid >= 0") == cold
