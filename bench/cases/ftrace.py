"""Reading trace.dat and ftrace text, against trace-cmd."""

import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from bench.case import MB, Case, Peer, Trace
from bench.scale import ScaleCase, Shape
from bench.trace_dat import repeat_recording
from bench.traces import PROGRAM, RECORDINGS, reference

SHOP = reference("servers/shop/trace-cmd/trace-v6.dat")  # It has 80,506 events, on two CPUs.
REPORT = Peer("trace-cmd report -i {trace}", speedup=10)
AS_FAST = Peer("print", speedup=0.9, ours=True)  # The rest is for noise.


def _made(name: str, original: Trace, make: Callable[[Path, Path], object]) -> Trace:
    def provide() -> Path | None:
        path, unfinished, source = RECORDINGS / name, RECORDINGS / f"{name}.part", original.provide()
        if source and not path.exists():
            RECORDINGS.mkdir(parents=True, exist_ok=True)
            make(source, unfinished)
            unfinished.rename(path)
        return path if source else None

    return Trace(name, provide)


def _repeated(name: str, copies: int) -> Trace:
    return _made(name, SHOP, lambda source, path: repeat_recording(source, path, copies, cpus=2))


def _compress(source: Path, path: Path) -> None:
    options = ["--file-version", "7", "--compression", "zstd"]
    subprocess.run(
        ["trace-cmd", "convert", "-i", source, "-o", path, *options], check=True, capture_output=True
    )


def _report(source: Path, path: Path) -> None:
    with path.open("wb") as out:
        subprocess.run(["trace-cmd", "report", "-t", "-i", source], check=True, stdout=out)


def _converted() -> Path | None:
    path, source = RECORDINGS / "ftrace2m-ctf", PLAIN.provide()
    shutil.rmtree(path, ignore_errors=True)
    if source:
        subprocess.run(
            [PROGRAM, "convert", "--as", "ctf", "--output", path, source], check=True, capture_output=True
        )
    return path if source else None


PLAIN = _repeated("ftrace2m.dat", 26)
COMPRESSED = _made("ftrace2m-zstd.dat", PLAIN, _compress)
BESIDE_CTF = Trace(PLAIN.name, PLAIN.provide, for_peer=Trace("ftrace2m-ctf", _converted))
TEXT = _made("ftrace2m.txt", PLAIN, _report)
LONG = _repeated("ftrace21m.dat", 260)

CASES = [
    Case("print", PLAIN, "print", REPORT),
    Case("print", COMPRESSED, "print", REPORT),
    Case("print-warm", BESIDE_CTF, "print", AS_FAST, warm_cache=True),
    Case("print", TEXT, "print"),
    ScaleCase("print", Shape(PLAIN, LONG), "print", memory_limit=128 * MB),
    ScaleCase("sched", Shape(PLAIN, LONG), "sched", memory_limit=128 * MB),
    ScaleCase("print", Shape(TEXT, _made("ftrace21m.txt", LONG, _report)), "print", memory_limit=128 * MB),
]
