"""The kernel's analyses on one workload as perf, trace-cmd and LTTng recorded it."""

import re
import shutil
import subprocess
from collections import defaultdict

import pytest

from kernel_traces import SLEEPING, KernelTrace

RECORDINGS = {"perf": "perf/perf.data", "trace-cmd": "trace-cmd/trace.dat", "lttng": "lttng/trace"}


@pytest.fixture
def shop(shared):
    return {tracer: shared / "traces/servers/shop" / path for tracer, path in RECORDINGS.items()}


def perf(tmp_path, *words):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "LC_ALL": "C"}
    done = subprocess.run(
        [shutil.which("perf"), *words, "--force"], env=env, check=True, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def test_running_and_waiting_are_those_of_perf_sched_timehist(sextant, shop, tmp_path):
    text = perf(tmp_path, "sched", "timehist", "--state", "-i", shop["perf"])
    theirs, ours = defaultdict(list), defaultdict(list)
    for tid, delay, run in re.findall(r"(?m)\[(\d+)(?:/\d+)?\] +\S+ +([\d.]+) +([\d.]+) +\S+ *$", text):
        theirs[int(tid)].append((float(delay) * 1e6, float(run) * 1e6))
    threads = {row["tid"]: row for row in sextant.json("threads", shop["perf"])["threads"]}
    for wait in sorted(
        sextant.json("sched", "--top", 99999, shop["perf"])["worst"], key=lambda row: row["end"]
    ):
        ours[wait["tid"]].append(wait)
    # It misses the last turn of a thread that exits, and cannot time a turn that began before the recording.
    whole = [tid for tid, turns in theirs.items() if len(turns) == threads[tid]["switches"] == len(ours[tid])]
    assert len(whole) > 40
    for tid in whole:
        delays, runs = zip(*theirs[tid], strict=False)
        assert 0 <= threads[tid]["running"] - sum(runs) <= 1000 * len(runs), tid  # It cuts times to 1 us.
        for wait, delay in zip(ours[tid], delays, strict=False):
            # It has no delay after a preemption or a wake-up before the switch, and a fork's starts later.
            assert not delay or wait["kind"] == "fork" or 0 <= wait["duration"] - round(delay) < 1000, wait


def test_a_second_wake_up_shows_that_the_first_was_used_up_before_the_sleep(sextant, tmp_path):
    trace = KernelTrace(cpus=2, names={7: "sleeper", 8: "waker"}, end=1000)
    trace.switch(0, 0, 0, 7)
    trace.switch(0, 1, 0, 8)
    trace.wake(150, 1, 7)
    trace.switch(200, 0, 7, 0, SLEEPING)
    trace.wake(700, 1, 7)
    trace.switch(730, 0, 0, 7)
    trace.switch(1000, 1, 8, 0)
    trace.write(tmp_path)
    assert [wait["duration"] for wait in sextant.json("sched", tmp_path)["worst"]] == [30]
    (sleeper,) = (row for row in sextant.json("threads", tmp_path)["threads"] if row["tid"] == 7)
    assert (sleeper["blocked"], sleeper["runnable"]) == (500, 30)


def test_system_calls_are_those_of_perf_trace(sextant, shop, tmp_path):
    ours = {
        (row["tid"], row["name"]): row
        for row in sextant.json("syscalls", "--by", "tid", shop["perf"])["summary"]
    }
    compared = set()
    for line in perf(tmp_path, "trace", "-s", "-i", shop["perf"]).splitlines():
        if heading := re.match(r" .* \((\d+)\), \d+ events", line):
            tid = int(heading[1])
        elif figures := re.match(r" +(\w+) +(\d+) +(\d+) +([\d.]+) +([\d.]+) +[\d.]+ +([\d.]+)", line):
            name, calls, errors, total, least, most = figures[1], *map(float, figures.groups()[1:])
            # It counts an exit with no entry, as a call that took no time.
            row = ours.get((tid, name), {"count": 0, "failed": 0, "total": 0, "max": 0})
            unpaired = calls - row["count"]
            assert unpaired == (least == 0) and 0 <= errors - row["failed"] <= unpaired, line
            assert (row["total"], row["max"]) == pytest.approx((total * 1e6, most * 1e6), abs=1000), line
            compared.add((tid, name))
    # It leaves out rt_sigreturn, whose exit has no number.
    assert {name for _, name in ours.keys() - compared} == {"rt_sigreturn"} and len(compared) > 400


@pytest.mark.parametrize("tracer", RECORDINGS)
def test_each_tracer_shows_the_same_workload(sextant, shop, tracer):
    def summary(command):
        return {row["name"]: row for row in sextant.json(command, shop[tracer])["summary"]}

    requests = 139 if tracer == "trace-cmd" else 343
    assert summary("syscalls")["writev"]["count"] == 2 * requests  # nginx passes each on, and answers it.
    assert summary("sched")["gunicorn"]["max"] > 800e6  # The transcoder holds their CPU.
    assert {"softirq NET_RX", "irq 28 virtio2-req.0"} < summary("irqs").keys()
    assert (
        summary("io")["vdb read" if tracer == "lttng" else "254:16 read"]["max"] > 100e6
    )  # It is throttled.
    pair = sextant("latency", "--from", "sched_waking", shop[tracer], status=0)
    assert "--to-key next_" in pair.stderr


@pytest.mark.parametrize(
    "address, length, softirq, state",
    [
        (0xA0, 105, 0, "running"),
        (0xB0, 105, 0, "network"),
        (0xA0, 66, 0, "network"),
        (0xA0, 105, 100, "network"),
    ],
    ids=["the same packet", "another buffer", "another length", "a later softirq"],
)
def test_a_packet_with_no_headers_leads_to_its_sender_on_the_same_host(
    sextant, tmp_path, address, length, softirq, state
):
    trace = KernelTrace(cpus=2, names={7: "client", 8: "server"}, end=1000)
    trace.switch(0, 0, 0, 7)
    trace.switch(0, 1, 0, 8)
    trace.switch(100, 0, 7, 0, SLEEPING)
    trace.event(500, 1, "net_dev_queue", skbaddr=0xA0, len=119, name="lo")
    for start in sorted({510, 510 + softirq}):
        trace.softirq(start, start + 50, 1, 3)
        trace.event(start + 10, 1, "net_if_receive_skb", skbaddr=address, len=length, name="lo")
    trace.wake(530 + softirq, 1, 7)
    trace.switch(700, 0, 0, 7)
    trace.switch(1000, 1, 8, 0)
    trace.write(tmp_path)
    assert (
        max(sextant.json("path", "--thread", 7, tmp_path)["path"], key=lambda row: row["time"])["state"]
        == state
    )


@pytest.mark.parametrize("tracer", ["perf", "trace-cmd"])
def test_a_path_on_one_host_is_much_the_same_without_a_capture(sextant, shop, tracer):
    def running(trace):
        rows = sextant.json("path", "--thread", "load-1", trace)["summary"]
        return [
            sum(row["time"] for row in rows if (row["comm"], row["state"]) == (name, "running"))
            for name in ("nginx", "gunicorn", "postgres", "redis-server")
        ]

    with_capture = running(shop[tracer].parent)
    # A packet that is left to ksoftirqd is not followed.
    assert min(with_capture) > 0 and running(shop[tracer]) == pytest.approx(with_capture, rel=0.15)


def test_raw_system_calls_tell_sockets_from_files(sextant, shop):
    def sockets(tracer):
        rows = sextant.json("io", "--filter", '$comm == "nginx"', shop[tracer])["files"]
        return sum(row["writes"] for row in rows if (row["file"] or "").startswith("socket"))

    assert sockets("perf") == sockets("lttng") == 2 * 343


@pytest.mark.parametrize("tracer", ["perf", "trace-cmd"])
def test_a_converted_recording_gives_the_same_answers(sextant, shop, tmp_path, tracer):
    sextant("convert", "-o", tmp_path / "ctf", shop[tracer], status=0)
    for question in "threads", "sched", "syscalls", "irqs", "io", "path --thread load-1", "calls":
        before, after = (sextant(*question.split(), trace) for trace in (shop[tracer], tmp_path / "ctf"))
        assert (after.status, after.stdout) == (before.status, before.stdout), question


@pytest.mark.parametrize(
    "recording, question, advice",
    [
        ("perf/perf.data", "memory", "perf record -a .* -e kmem:mm_page_alloc"),
        ("perf/perf.data", "calls --off-cpu", "perf record -a .* -g -e sched:sched_switch"),
        ("trace-cmd/trace.dat", "memory", "trace-cmd record .* -e mm_page_alloc"),
        ("trace-cmd/trace.dat", "calls", "perf record -a -g"),
        ("perf/bridge.pcap", "sched", "perf record -a .* -e sched:sched_switch"),
    ],
)
def test_what_is_missing_is_said_in_the_tracers_own_words(sextant, shared, recording, question, advice):
    said = sextant(*question.split(), shared / "traces/servers/shop" / recording, status=1).stderr
    assert re.search(advice, said) and "lttng" not in said
