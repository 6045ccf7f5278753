"""Packet captures, against tshark's count of their protocols."""

from pathlib import Path

from bench.captured_traffic import write_capture
from bench.case import MB, Case, Peer, Trace
from bench.scale import ScaleCase, Shape
from bench.traces import RECORDINGS


def _capture(millions: int) -> Trace:
    path = RECORDINGS / f"packets{millions}m.pcap"

    def provide() -> Path:
        if not path.exists():
            RECORDINGS.mkdir(parents=True, exist_ok=True)
            write_capture(path.with_suffix(".part"), millions * 1_000_000)
            path.with_suffix(".part").rename(path)
        return path

    return Trace(path.stem, provide)


PACKETS = _capture(2)

CASES = [
    Case("stats", PACKETS, "stats", Peer("tshark -n -q -z io,phs -r {trace}", speedup=20)),
    ScaleCase("stats", Shape(PACKETS, _capture(20)), "stats", 128 * MB),
]
