"""The benchmark's figures can be trusted: it measures the right process, and notices a miss."""

import shutil
import sys

import pytest

from bench.case import MB, Case, Peer, Trace
from bench.measure import Cost, RunError, measure
from bench.runner import Outcome

needs_time = pytest.mark.skipif(not shutil.which("time"), reason="GNU time is not installed")


@needs_time
def test_peak_memory_is_the_programs_own():
    ballast = b"x" * (100 * MB)
    assert measure(["true"]).peak_memory < len(ballast) / 10
    assert measure([sys.executable, "-c", f"b'x' * {50 * MB}"]).peak_memory > 50 * MB


@needs_time
def test_a_failing_program_gives_no_figure():
    with pytest.raises(RunError, match="exit status 1"):
        measure(["false"])


@pytest.mark.parametrize(
    ("cpu", "memory", "misses"), [(1.0, 128 * MB, []), (1.1, MB, ["speed"]), (1.0, 129 * MB, ["memory"])]
)
def test_a_missed_target_is_named(cpu, memory, misses):
    case = Case("stats", Trace("none", lambda: None), "stats", Peer("peer", speedup=30))
    ours = Cost(cpu, 1.0, memory)
    assert Outcome(case, ours, ours, ours, peer=Cost(30.0, 1.0, MB)).misses == misses


@needs_time
def test_a_program_that_must_stop_must_say_why():
    stops = ["sh", "-c", "echo too many >&2; exit 1"]
    assert measure(stops, "too many").peak_memory > 0
    for command, words in (stops, "too few"), (["true"], "too many"):
        with pytest.raises(RunError):
            measure(command, words)


@pytest.mark.parametrize(("wall", "misses"), [(0.6, []), (0.7, ["scaling"])])
def test_poor_use_of_a_second_core_is_a_miss(monkeypatch, wall, misses):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1})
    case = Case("stats", Trace("none", lambda: None), "stats", two_core_limit=0.6)
    one = Cost(1.0, 1.0, MB)
    assert Outcome(case, one, one, Cost(1.0, wall, MB), peer=None).misses == misses
