"""What a benchmark case is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MB = 1_000_000


@dataclass(frozen=True)
class Trace:
    """`provide` gives the trace's folder, recording it if need be, or None when it cannot be had."""

    name: str
    provide: Callable[[], Path | None]
    for_peer: "Trace | None" = None  # The same events in a form that the peer reads, if this is not one.


@dataclass(frozen=True)
class Peer:
    """Another program, and how many times less CPU time we must take. `{trace}` is the trace's folder."""

    command: str
    speedup: float


@dataclass(frozen=True)
class Case:
    """`sextant COMMAND TRACE`, with its output thrown away. Commands are split as a shell would."""

    label: str
    trace: Trace
    command: str
    peer: Peer | None = None
    memory_limit: int = 128 * MB
    warm_cache: bool = False  # Measure with the cache that a first run left, rather than an empty one.

    @property
    def name(self) -> str:
        return f"{self.label}/{self.trace.name}"
