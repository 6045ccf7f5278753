"""The traces that cases run on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from bench.case import Trace
from bench.ctf2_twin import write_twin

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("SEXTANT", str(ROOT / "build/sextant"))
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


def simulated(name: str, options: str) -> Trace:
    """The traces of bench/simulate, made once and kept."""

    def provide() -> Path:
        path, unfinished = RECORDINGS / name, RECORDINGS / f"{name}.unfinished"
        if not path.exists():
            print(f"Simulating {path}", file=sys.stderr)
            RECORDINGS.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(unfinished, ignore_errors=True)
            subprocess.run([Path(PROGRAM).with_name("simulate"), *options.split(), unfinished], check=True)
            unfinished.rename(path)
        return path

    return Trace(name, provide)


def in_ctf2(original: Trace) -> Trace:
    """The same actor recording under CTF 2 metadata. Peers read the original: babeltrace 2.0 has no CTF 2."""
    path = RECORDINGS / f"{original.name}-ctf2"

    def provide() -> Path | None:
        source = original.provide()
        shutil.rmtree(path, ignore_errors=True)  # The original may have been recorded again.
        if source:
            write_twin(source, path)
        return path if source else None

    return Trace(path.name, provide, for_peer=original)


def reference(name: str) -> Trace:
    """One of the reference traces, which live outside the repository."""
    path = SHARED / "traces" / name
    return Trace(path.name, lambda: path if path.exists() else None)


ACTORS = recorded("actors10m", "actors", "4706000")  # 2.125 events a message.
HUGE_ACTORS = recorded("actors100m", "actors", "47060000")
HANDLERS = recorded("handlers10m", "actors", "2425000", "20000", "1", "vtid", "procname")  # 4.125 a message.
HUGE_HANDLERS = recorded("handlers100m", "actors", "24250000", "20000", "1", "vtid", "procname")
ACTORS_CTF2 = in_ctf2(ACTORS)
BUSY = reference("lab/busy")
KERNEL = simulated("kernel29m", "-r 228000")  # Ten times the events of BUSY.
