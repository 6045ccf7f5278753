"""Reading perf.data, against perf itself."""

import shutil
import subprocess
from pathlib import Path

from bench.case import MB, Case, Peer, Trace
from bench.perf_data import repeat_recording
from bench.scale import ScaleCase, Shape
from bench.traces import PROGRAM, RECORDINGS, reference

SHOP = reference("servers/shop/perf/perf.data")  # It has 211,608 events.


def repeated(name: str, copies: int) -> Trace:
    def provide() -> Path | None:
        path, source = RECORDINGS / f"{name}.data", SHOP.provide()
        if source and not path.exists():
            RECORDINGS.mkdir(parents=True, exist_ok=True)
            repeat_recording(source, path.with_suffix(".part"), copies)
            path.with_suffix(".part").rename(path)
        return path if source else None

    return Trace(name, provide)


RECORDING = repeated("perf2m", 10)
LONG = Shape(RECORDING, repeated("perf21m", 100))


def with_ctf(recording: Trace) -> Trace:
    """The recording, for a peer that reads the same events as CTF."""

    def convert() -> Path | None:
        path, source = RECORDINGS / f"{recording.name}-ctf", recording.provide()
        shutil.rmtree(path, ignore_errors=True)
        if source:
            command = [PROGRAM, "convert", "--as", "ctf", "--output", str(path), str(source)]
            subprocess.run(command, check=True, capture_output=True)
        return path if source else None

    return Trace(recording.name, recording.provide, for_peer=Trace(f"{recording.name}-ctf", convert))


BESIDE_CTF = with_ctf(RECORDING)
AS_FAST = 0.9  # The rest is for noise.

CASES = [
    Case("print", RECORDING, "print", Peer("perf script --force -i {trace}", speedup=10)),
    Case("print-warm", BESIDE_CTF, "print", Peer("print", speedup=AS_FAST, ours=True), warm_cache=True),
    Case("sched", RECORDING, "sched", Peer("perf sched --force -i {trace} latency", speedup=1)),
    ScaleCase("print", LONG, "print", memory_limit=128 * MB),
    ScaleCase("sched", LONG, "sched", memory_limit=128 * MB),
]
