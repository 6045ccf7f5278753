"""The traces that cases run on."""

import os
import subprocess
import sys
from pathlib import Path

from bench.case import Trace

ROOT = Path(__file__).resolve().parents[1]
RECORDINGS = Path(os.environ.get("SEXTANT_BENCH_DIR", ROOT / "build/bench"))
SHARED = Path(os.environ.get("SEXTANT_SHARED", ROOT.parent / "shared"))


def recorded(name: str, workload: str, *arguments: str) -> Trace:
    """A recording by bench/WORKLOAD/record, made once and kept."""

    def provide() -> Path:
        path = RECORDINGS / name
        if not path.exists():
            print(f"Recording {path}", file=sys.stderr)
            subprocess.run([ROOT / "bench" / workload / "record", path, *arguments], check=True)
        return path

    return Trace(name, provide)


def reference(name: str) -> Trace:
    """One of the reference traces, which live outside the repository."""
    path = SHARED / "traces" / name
    return Trace(path.name, lambda: path if path.exists() else None)


ACTORS = recorded("actors10m", "actors", "4706000")  # 2.125 events a message.
BUSY = reference("lab/busy")
