"""What a benchmark case is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MB = 1_000_000

Finding = tuple[bool, str]  # Whether all is well, and what to say.


def verdict(figures: str, **targets_met: bool) -> Finding:
    misses = [name for name, met in targets_met.items() if not met]
    return not misses, f"  {figures}  " + (f"MISSED {' and '.join(misses)}" if misses else "ok")


@dataclass(frozen=True)
class Trace:
    """`provide` gives the trace's folder, recording it if need be, or None when it cannot be had."""

    name: str
    provide: Callable[[], Path | None]
    for_peer: "Trace | None" = None  # What the peer reads instead, such as the same events in another form.


@dataclass(frozen=True)
class Peer:
    """Another program, and how many times less CPU time we must take. `{trace}` is the trace's folder."""

    command: str
    speedup: float
    ours: bool = False  # The command is one of Sextant's, and is run as the case's own is.


@dataclass(frozen=True)
class Case:
    """`sextant COMMAND TRACE`, with its output thrown away. Commands are split as a shell would.

    `{scratch}` in the command is a path that does not exist yet, and is removed after the run.
    """

    label: str
    trace: Trace
    command: str
    peer: Peer | None = None
    memory_limit: int = 128 * MB
    warm_cache: bool = False  # Measure with the cache that a first run left, rather than an empty one.
    cache_limit: float | None = None  # The most that a run may leave in the cache, as a share of the trace.
    two_core_limit: float | None = None  # The most wall time with two threads, as a share of one's.
    has_jobs: bool = True  # The command takes --jobs.
    before: Trace | None = None  # For `diff`: it goes before the trace, and a peer of ours is run on both.

    @property
    def name(self) -> str:
        return f"{self.label}/{self.trace.name}"
