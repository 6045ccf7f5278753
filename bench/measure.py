"""Measuring one run of a program."""

import os
import resource
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


class RunError(Exception):
    """A program failed, so its time means nothing."""


@dataclass(frozen=True)
class Cost:
    cpu: float  # Seconds, user and system, of all threads.
    wall: float
    peak_memory: int  # Resident bytes, mapped pages included.


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Sequence[str], stops_with: str | None = None, **environment: str) -> Cost:
    """With `stops_with`, the program must give no answer, and say those words."""
    # A child of Python starts with Python's peak memory as its own. A child of GNU time, which is
    # tiny, does not. But GNU time rounds times to 10 ms, so those are taken here.
    with tempfile.NamedTemporaryFile() as report:
        cpu, start = _cpu_of_children(), time.perf_counter()
        done = subprocess.run(
            ["time", "--quiet", "--format=%M", f"--output={report.name}", *command],
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        wall = time.perf_counter() - start
        complaint = done.stderr.decode(errors="replace").strip()[-2000:]
        if done.returncode != (1 if stops_with else 0) or (stops_with or "") not in complaint:
            raise RunError(f"exit status {done.returncode} from {shlex.join(command)}\n{complaint}")
        return Cost(_cpu_of_children() - cpu, wall, int(Path(report.name).read_text()) * 1024)


def summarise(costs: Sequence[Cost]) -> Cost:
    """The best times, since noise only adds to them, and the worst memory."""
    return Cost(min(c.cpu for c in costs), min(c.wall for c in costs), max(c.peak_memory for c in costs))
