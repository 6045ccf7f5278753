"""Decoding, printing and pairing, against babeltrace2."""

from bench.case import Case, Peer
from bench.traces import ACTORS, ACTORS_CTF2, BUSY

DECODE = "babeltrace2 -o dummy {trace}"
PRINT = "babeltrace2 {trace}"
WAKE_UPS = "--from sched_waking --to sched_switch --key tid --to-key next_tid"

CASES = [
    Case("stats", ACTORS, "stats", Peer(DECODE, speedup=30)),
    Case("print", ACTORS, "print", Peer(PRINT, speedup=15)),
    Case("latency", ACTORS, "latency", Peer(DECODE, speedup=8)),
    Case("stats", ACTORS_CTF2, "stats", Peer(DECODE, speedup=30)),
    Case("print", ACTORS_CTF2, "print", Peer(PRINT, speedup=15)),
    Case("latency", ACTORS_CTF2, "latency", Peer(DECODE, speedup=8)),
    Case("stats", BUSY, "stats", Peer(DECODE, speedup=30)),
    Case("print", BUSY, "print", Peer(PRINT, speedup=15)),
    Case("latency", BUSY, f"latency {WAKE_UPS}", Peer(DECODE, speedup=8)),
]
