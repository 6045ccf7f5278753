"""Scale: a command's memory on a large input, and how its time grows from an input a tenth the size."""

import functools
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.case import MB, Finding, Trace, verdict
from bench.measure import Cost, RunError, measure, summarise
from bench.runner import command_line
from bench.traces import PROGRAM

SHORTEST_TIME = 0.03  # Seconds. Less than this says more about starting a program than about the work.


@dataclass(frozen=True)
class Shape:
    """One kind of input in two sizes, the large one ten times the small."""

    small: Trace
    large: Trace
    growth_limit: float = 15  # Ten for the work, and half as much again for noise and for caches that miss.


@functools.cache
def _indexed(trace: Path) -> tempfile.TemporaryDirectory[str]:
    cache = tempfile.TemporaryDirectory(prefix="sextant-bench-")
    measure([PROGRAM, "index", str(trace)], SEXTANT_CACHE=cache.name)
    return cache


@functools.cache
def _bring_into_memory(trace: Path) -> None:
    """Reading from the disk costs CPU time too, and the small input would be spared it."""
    measure([PROGRAM, "stats", "--no-sync", str(trace)])


def growth(small: Cost, large: Cost) -> float:
    return large.cpu / max(small.cpu, SHORTEST_TIME)


@dataclass(frozen=True)
class ScaleCase:
    """`sextant COMMAND TRACE` on both sizes. The large one is run once."""

    label: str
    shape: Shape
    command: str
    memory_limit: int = 256 * MB
    indexed: bool = False  # `sextant index` has filled the cache; otherwise it is empty.
    stops_with: str | None = None  # On the large input it must stop at a limit, with these words.
    both_stop: bool = False  # On the small one too.

    @property
    def trace(self) -> Trace:
        return self.shape.large

    @property
    def name(self) -> str:
        return f"scale-{self.label}/{self.trace.name}"

    def _measure(self, trace: Path, stops_with: str | None = None) -> Cost:
        with tempfile.TemporaryDirectory(prefix="sextant-bench-") as folder:
            cache = _indexed(trace).name if self.indexed else folder
            return measure(command_line(self.command, folder, trace), stops_with, SEXTANT_CACHE=cache)

    def run(self, trace: Path, runs: int) -> Finding:
        tenth = self.shape.small.provide()
        if tenth is None:
            raise RunError(f"{self.shape.small.name} is not here")
        _bring_into_memory(tenth)
        _bring_into_memory(trace)
        small = summarise(
            [self._measure(tenth, self.stops_with if self.both_stop else None) for _ in range(runs)]
        )
        large = self._measure(trace, self.stops_with)
        figures = (
            f"{large.cpu:7.2f} s, {growth(small, large):4.1f}x a tenth's {small.cpu:5.2f} s; peak "
            f"{large.peak_memory / MB:3.0f} MB, a tenth's {small.peak_memory / MB:3.0f}, "
            f"limit {self.memory_limit // MB}" + ("; stops at its limit" if self.stops_with else "")
        )
        return verdict(
            figures,
            growth=growth(small, large) <= self.shape.growth_limit,
            memory=large.peak_memory <= self.memory_limit,
        )
