"""Decoding, printing and pairing, against babeltrace2."""

from bench.case import Case, Peer
from bench.traces import ACTORS, ACTORS_CTF2, BUSY

DECODE = "babeltrace2 -o dummy {trace}"
PRINT = "babeltrace2 {trace}"
WAKE_UPS = "--from sched_waking --to sched_switch --key tid --to-key next_tid"
TWO_CORES = 0.6

CASES = [
    *(
        case
        for trace in (ACTORS, ACTORS_CTF2)
        for case in (
            Case("stats", trace, "stats", Peer(DECODE, speedup=50), two_core_limit=TWO_CORES),
            Case("print", trace, "print", Peer(PRINT, speedup=25), two_core_limit=TWO_CORES),
            Case("latency", trace, "latency", Peer(DECODE, speedup=12)),
        )
    ),
    Case("stats", BUSY, "stats", Peer(DECODE, speedup=40)),
    Case("print", BUSY, "print", Peer(PRINT, speedup=15), two_core_limit=TWO_CORES),
    Case("latency", BUSY, f"latency {WAKE_UPS}", Peer(DECODE, speedup=8)),
]
