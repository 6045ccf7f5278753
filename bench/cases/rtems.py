"""Converting RTEMS records, against the time that babeltrace2 needs only to read the result."""

import shutil
import subprocess
from pathlib import Path

from bench.case import MB, Case, Peer, Trace
from bench.cases.reading import DECODE
from bench.rtems_records import write_records
from bench.traces import PROGRAM, RECORDINGS


def _records() -> Path:
    path = RECORDINGS / "records10m.bin"
    if not path.exists():
        RECORDINGS.mkdir(parents=True, exist_ok=True)
        write_records(path.with_suffix(".part"), 10_000_000)
        path.with_suffix(".part").rename(path)
    return path


def _converted() -> Path:
    path = RECORDINGS / "records10m-ctf"
    shutil.rmtree(path, ignore_errors=True)
    subprocess.run([PROGRAM, "rtems", "--output", path, _records()], check=True, capture_output=True)
    return path


RECORDS = Trace("records10m", _records, for_peer=Trace("records10m-ctf", _converted))

CASES = [
    Case(
        "rtems",
        RECORDS,
        "rtems --output {scratch}",
        Peer(DECODE, speedup=15),
        memory_limit=64 * MB,
        has_jobs=False,
    )
]
