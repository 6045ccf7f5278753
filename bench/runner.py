"""Running a case: ours and its peer, as often as each other."""

import functools
import os
import shlex
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from bench.case import Case
from bench.measure import Cost, measure, summarise
from bench.traces import PROGRAM


@dataclass(frozen=True)
class Outcome:
    case: Case
    ours: Cost  # With the default number of threads, as users run it.
    one_job: Cost
    two_jobs: Cost
    peer: Cost | None
    cache_share: float | None = None

    @property
    def speedup(self) -> float | None:
        return self.peer.cpu / self.ours.cpu if self.peer else None

    @property
    def peak_memory(self) -> int:
        return summarise([self.ours, self.one_job, self.two_jobs]).peak_memory

    @property
    def misses(self) -> list[str]:
        slow = self.case.peer and self.speedup is not None and self.speedup < self.case.peer.speedup
        large = self.peak_memory > self.case.memory_limit
        bulky = (self.cache_share or 0) > (self.case.cache_limit or 0)
        limit = self.case.two_core_limit if len(os.sched_getaffinity(0)) > 1 else None
        serial = limit and self.two_jobs.wall > limit * self.one_job.wall
        targets = {"speed": slow, "memory": large, "size": bulky, "scaling": serial}
        return [name for name, missed in targets.items() if missed]


@functools.cache
def _measure_peer(command: str, trace: Path, runs: int) -> Cost:
    words = [word.replace("{trace}", str(trace)) for word in shlex.split(command)]
    return summarise([measure(words) for _ in range(runs)])


def command_line(command: str, folder: str, trace: Path, *options: str) -> list[str]:
    words = [word.replace("{scratch}", f"{folder}/scratch") for word in shlex.split(command)]
    return [PROGRAM, *words, *options, str(trace)]


def _measure_ours(case: Case, trace: Path, *options: str) -> Cost:
    with tempfile.TemporaryDirectory(prefix="sextant-bench-") as cache:
        before = [str(case.before.provide())] if case.before else []
        command = command_line(case.command, cache, trace, *options, *before)
        if case.warm_cache:
            measure(command, SEXTANT_CACHE=cache)
        return measure(command, SEXTANT_CACHE=cache)


def _measure_rival(case: Case, command: str, trace: Path, runs: int) -> Cost:
    rival = replace(case, command=command, before=None)
    traces = [trace, case.before.provide() if case.before else None]
    costs = [summarise([_measure_ours(rival, path) for _ in range(runs)]) for path in traces if path]
    return replace(costs[0], cpu=sum(cost.cpu for cost in costs))


def _bytes_below(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _measure_cache_share(case: Case, trace: Path) -> float:
    with tempfile.TemporaryDirectory(prefix="sextant-bench-") as cache:
        measure([PROGRAM, *shlex.split(case.command), str(trace)], SEXTANT_CACHE=cache)
        return _bytes_below(Path(cache)) / _bytes_below(trace)


def run_case(case: Case, trace: Path, runs: int) -> Outcome:
    # The settings take turns, so that a burst of other load hits all alike. Ours goes first, which
    # leaves the trace in the page cache for the peer.
    settings: list[list[str]] = [[], ["--jobs", "1"], ["--jobs", "2"]] if case.has_jobs else [[]] * 3
    rounds = [[_measure_ours(case, trace, *options) for options in settings] for _ in range(runs)]
    ours, one_job, two_jobs = map(summarise, zip(*rounds, strict=True))
    peer_trace = case.trace.for_peer.provide() if case.trace.for_peer else trace
    if case.peer and case.peer.ours and peer_trace:
        peer: Cost | None = _measure_rival(case, case.peer.command, peer_trace, runs)
    else:
        peer = _measure_peer(case.peer.command, peer_trace, runs) if case.peer else None
    cache_share = _measure_cache_share(case, trace) if case.cache_limit else None
    return Outcome(case, ours, one_job, two_jobs, peer, cache_share)
