"""`requests`, and `why` on activations and processes: on hand-made traces, and on recordings with a truth."""

import json
import statistics
from itertools import pairwise

import pytest

from harness import ROOT
from kernel_traces import DEAD, SLEEPING, UNINTERRUPTIBLE, KernelTrace

DEMO = ROOT / "demo/three-tier-small.tar.xz"
PERIOD, WORK, LOOP, HELPER = 100_000, 1000, 10, 20


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def every_request(sextant, *words):
    return sextant.json("requests", "--table", "requests", *words)["requests"]


class Loop(KernelTrace):
    """A thread on CPU 0 that a timer wakes. It gets the CPU 50 ns later, and computes for WORK."""

    def __init__(self):
        super().__init__(cpus=2, names={LOOP: "loop", HELPER: "helper", 30: "hog"})
        self.now = PERIOD
        self.activations = []
        self.switch(1, 1, 0, HELPER)
        self.switch(1, 0, 0, LOOP)
        self.sleep(10)

    def sleep(self, time):
        self.vector(time + 10, time + 20, 1)  # So that the trace does not end with the switch.
        self.enter(time - 5, 0, "clock_nanosleep")
        self.switch(time, 0, LOOP, 0, SLEEPING)

    def wake_up(self, late=0, queued=0):
        time = self.now + late
        self.vector(time - 5, time + 5, 0)
        self.wake(time, 0, LOOP)
        if queued:
            self.switch(time + 10, 0, 0, 30)
        self.switch(time + 50 + queued, 0, 30 if queued else 0, LOOP, SLEEPING if queued else 0)
        self.leave(time + 55 + queued, 0, "clock_nanosleep")
        return time + 50 + queued

    def cycles(self, count=1, late=0, queued=0, call=None, length=0, **arguments):
        for _ in range(count):
            time = self.wake_up(late, queued)
            if call:
                self.syscall(time + 100, time + 110 + length, 0, call, **arguments)
                self.switch(time + 105, 0, LOOP, 0, UNINTERRUPTIBLE if call == "fsync" else SLEEPING)
                if call == "fsync":
                    self.irq(time + length - 20, time + length + 20, 1, 11, "ahci")
                    self.complete(time + length - 10, 1, 800)
                self.wake(time + length, 1, LOOP)
                self.switch(time + 105 + length, 0, 0, LOOP)
            end = time + WORK + length
            self.sleep(end)
            self.activations.append((self.now, end))
            self.now += (1 + (end - self.now) // PERIOD) * PERIOD
        return self


@pytest.mark.parametrize(
    ("call", "arguments", "state"),
    [("futex", {"uaddr": 8, "op": 128, "val": 2}, "running"), ("read", {}, "running"), ("fsync", {}, "disk")],
)
def test_only_its_usual_sleep_ends_a_periodic_threads_activation(sextant, tmp_path, call, arguments, state):
    loop = Loop().cycles(10).cycles(call=call, length=250_000, **arguments).cycles(10)
    trace = loop.write(tmp_path)
    assert pick(every_request(sextant, trace), "start", "end") == loop.activations
    tables = sextant.json("why", "--thread", "loop", trace)
    assert pick(tables["periods"], "tid", "activations", "period", "max_jitter", "overruns") == [
        (LOOP, 21, PERIOD, 0, 1)
    ]
    slow = [row for row in tables["causes"] if row["slow"] and row["rank"] == 1]
    assert pick(slow, "service", "start", "state") == [("loop", 11 * PERIOD, state)]


def test_the_wait_for_a_cpu_is_part_of_an_activation_and_is_jitter(sextant, tmp_path):
    trace = Loop().cycles(10).cycles(queued=7000).cycles(10).write(tmp_path)
    tables = sextant.json("why", "--thread", LOOP, trace)
    assert pick(tables["causes"], "latency", "state")[0] == (50 + 7000 + WORK, "preempted")
    assert pick(tables["periods"], "max_jitter", "overruns") == [(7000, 0)]


def test_a_late_timer_was_due_on_the_beat(sextant, tmp_path):
    loop = Loop().cycles(10).cycles(late=60_000).cycles(10)
    tables = sextant.json("requests", "--top", 1, loop.write(tmp_path))
    assert pick(tables["worst"], "start", "end") == [loop.activations[10]]
    assert pick(tables["periods"], "period", "max_jitter") == [(PERIOD, 60_000)]


def test_a_thread_that_takes_up_another_beat_was_not_late(sextant, tmp_path):
    loop = Loop().cycles(10)
    loop.now += 60_000
    trace = loop.cycles(10).write(tmp_path)
    assert pick(every_request(sextant, trace), "start", "end") == loop.activations


def test_any_wait_for_work_ends_the_activation_of_a_thread_with_no_period(sextant, tmp_path):
    loop = Loop().cycles(call="futex", length=5000, uaddr=8, op=128, val=2).cycles(call="read", length=5000)
    trace = loop.cycles(call="write", length=5000).write(tmp_path)
    tables = sextant.json("requests", "--thread", "loop", trace)
    assert sorted(pick(tables["worst"], "start", "end")) == [
        loop.activations[0],
        (2 * PERIOD, 2 * PERIOD + 155),
        (2 * PERIOD + 5050, loop.activations[1][1]),
        loop.activations[2],
    ]
    assert tables["periods"] == []
    assert "--thread" in sextant("requests", trace, status=1).stderr


def test_a_thread_that_hangs_has_an_open_activation(sextant, tmp_path):
    loop = Loop().cycles(10)
    time = loop.wake_up()
    loop.enter(time + 100, 0, "read")
    loop.switch(time + 105, 0, LOOP, 0, SLEEPING)
    loop.switch(20 * PERIOD, 1, HELPER, 0, SLEEPING)
    trace = loop.write(tmp_path)
    tables = sextant.json("requests", "--check", "max < 500us", trace, status=4)
    assert pick(tables["services"], "requests", "open", "max") == [(10, 1, 50 + WORK)]
    assert pick(sextant.json("why", "--thread", "loop", trace)["causes"], "open", "latency")[0] == (
        True,
        9 * PERIOD,
    )


def test_lost_events_fail_a_check_and_make_no_long_activation(sextant, tmp_path):
    loop = Loop().cycles(30)
    loop.lose(0, 15 * PERIOD + 500, 18 * PERIOD + 500)
    trace = loop.write(tmp_path)
    assert {row["latency"] for row in every_request(sextant, trace)} == {50 + WORK}
    assert "lost events could hide" in sextant("requests", "--check", "max < 2us", trace, status=4).stderr


def test_options_choose_and_check_requests(sextant, tmp_path):
    trace = Loop().cycles(10).cycles(queued=7000).cycles(10).write(tmp_path)
    tables = sextant.json("requests", "--by", "tid", "--over", "2us", "--begin=500000ns", trace)
    assert pick(tables["services"], "kind", "host", "service", "tid", "requests", "over", "p50") == [
        ("activation", "box", "loop", LOOP, 17, 1, 50 + WORK)
    ]
    assert pick(tables["worst"], "start") == [(11 * PERIOD,)]
    sextant("requests", "--check", "requests == 21 && open == 0 && p50 < 2us && min > 1us", trace, status=0)
    assert "p99 is 8.05 us" in sextant("requests", "--check", "p99 < 8us", trace, status=4).stderr
    sextant("requests", "--filter", "tid == 1", "--check", "max < 1s", trace, status=4)
    sextant("requests", "--check", "mean < 1s", trace, status=2)
    assert "did you mean loop?" in sextant("why", "--thread", "lop", trace, status=1).stderr
    assert "no service 'lop'" in sextant("why", "--service", "lop", trace, status=1).stderr


@pytest.fixture
def build(tmp_path):
    """make runs a short cc beside an inner make, which has a subshell run a long one."""
    trace = KernelTrace(cpus=5, names={1: "init", 2: "make", 3: "cc", 4: "make", 5: "make", 6: "cc"})
    trace.switch(1, 0, 0, 1)

    def live(parent, child, start, end, program):
        cpu = child - 2 if child > 2 else 0
        trace.fork(start, max(parent - 2, 0), parent, child)
        trace.switch(start + 10, cpu, 1 if child == 2 else 0, child, SLEEPING if child == 2 else 0)
        if program:
            trace.exec(start + 20, cpu, child, f"/usr/bin/{program}")
        trace.exit(end, cpu, child)
        trace.switch(end + 20, cpu, child, 0, DEAD)
        if child > 3:
            trace.switch(start + 30, max(parent - 2, 0), parent, 0, SLEEPING)
            trace.wake(end + 10, cpu, parent)
            trace.switch(end + 30, max(parent - 2, 0), 0, parent)

    live(1, 2, 1000, 100_000, "make")
    live(2, 3, 2000, 30_000, "cc")
    live(2, 4, 3000, 99_000, "make")
    live(4, 5, 4000, 98_000, None)
    live(5, 6, 5000, 97_000, "cc")
    return trace.write(tmp_path)


@pytest.mark.parametrize("name", ["make", 2])
def test_a_commands_time_is_that_of_the_children_that_it_waited_for(sextant, build, name):
    causes = sextant.json("why", "--process", name, build)["causes"]
    assert set(pick(causes, "service", "start", "end")) == {("make", 1000, 100_000)}
    assert pick(causes, "tid", "state", "time")[0] == (6, "running", 97_010 - 5030)
    assert "make (2) took 99.0 us" in sextant("why", "--process", name, build).stdout


def test_a_process_calls_the_programs_that_it_runs(sextant, build):
    tables = sextant.json("requests", build)
    assert pick(tables["services"], "service", "requests", "min", "max") == [
        ("make", 2, 96_000, 99_000),
        ("cc", 2, 28_000, 92_000),
    ]
    assert pick(tables["calls"], "from", "to", "requests", "per_request") == [
        ("make", "cc", 2, 1),
        ("make", "make", 1, 0.5),
    ]
    steps = sextant.json("requests", "--process", "make", "--table", "steps", build)["steps"]
    assert pick(steps, "request_start", "depth", "tid", "start", "end") == [
        (1000, 0, 2, 1000, 100_000),
        (1000, 1, 3, 2000, 30_000),
        (1000, 1, 4, 3000, 99_000),
        (1000, 2, 6, 5000, 97_000),
    ]


def test_a_process_older_than_the_trace_is_open_and_says_so(sextant, build):
    result = sextant("requests", "--process", "init", "--format", "json", build, status=0)
    assert pick(json.loads(result.stdout)["services"], "requests", "open") == [(0, 1)]
    assert "was not recorded" in result.stderr


def test_each_of_the_applications_pairs_is_a_service(sextant):
    services = sextant.json("requests", DEMO)["services"]
    for host, name in ("client", "request"), ("web", "handle"), ("db", "query"):
        pair = "--from", f"app:{name}_begin", "--to", f"app:{name}_end"
        (summary,) = sextant.json("latency", *pair, DEMO)["summary"]
        assert ("events", host, f"app:{name}", summary["pairs"], summary["max"]) in pick(
            services, "kind", "host", "service", "requests", "max"
        )
    assert pick(sextant.json("requests", "--service", "request", DEMO)["worst"], "key")[0] == ("id 26",)
    query = "select count(*) as n from requests_requests where service = 'app:request'"
    assert sextant("sql", "--format", "csv", "-q", query, DEMO, status=0).stdout.split() == ["n", "30"]


@pytest.fixture
def rt(shared):
    folder = shared / "traces/servers/rt"
    return folder, json.loads((folder / "truth.json").read_text())


def test_a_control_loops_activations_are_its_own_cycles(sextant, rt):
    trace, truth = rt
    found = every_request(sextant, "--thread", "control", trace)
    cycles = truth["cycles"][:-1]  # The last ends in its exit.
    assert len(found) == len(cycles)
    for row, cycle in zip(found, cycles, strict=True):
        assert cycle["due_ns"] <= row["start"] <= cycle["woke_ns"]
        assert 0 < row["end"] - cycle["done_ns"] < 100_000

    (periods,) = sextant.json("requests", "--service", "control", trace)["periods"]
    assert periods["period"] == pytest.approx(truth["period_ns"], rel=1e-3)
    assert periods["overruns"] == sum(c["done_ns"] - c["due_ns"] > truth["period_ns"] for c in cycles)
    lateness = [cycle["woke_ns"] - cycle["due_ns"] for cycle in cycles]
    jitter = [abs(b - a) for a, b in pairwise(lateness)]
    assert periods["jitter"] == pytest.approx(statistics.quantiles(jitter, n=100)[-1], rel=0.1)


def test_the_late_activations_are_the_planted_ones(sextant, rt):
    trace, truth = rt
    causes = sextant.json("why", "--thread", "control", trace)["causes"]
    slow = [row for row in causes if row["slow"] and row["rank"] == 1]
    for row, planted in zip(slow, truth["planted"], strict=True):
        assert planted["hog_start_ns"] < row["start"] < planted["hog_end_ns"]
        assert (row["tid"], row["state"]) == (planted["where"]["tid"], "preempted")
        assert row["time"] == pytest.approx(planted["extra_ns"], rel=0.01)


def test_the_recorded_command_is_the_default(sextant, rt):
    trace, truth = rt
    first = sextant.json("why", trace)["causes"][0]
    assert pick([first], "service", "to_tid", "state") == [
        ("inversion", truth["threads"]["control"], "timer")
    ]


def test_a_pipelines_time_is_that_of_its_slow_stages(sextant, shared):
    folder = shared / "traces/lab/workloads"
    phases = json.loads((folder / "truth.json").read_text())["phases"]
    shell = next(phase["facts"]["shell_pid"] for phase in phases if phase["phase"] == "pipeline")
    causes = sextant.json("why", "--process", shell, folder / "trace")["causes"]
    assert pick(causes, "comm", "state")[:2] == [("st-gen", "timer"), ("st-filter", "running")]
    assert causes[0]["time"] == pytest.approx(120e6, rel=0.1)
