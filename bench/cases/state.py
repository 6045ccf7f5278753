"""Building the kernel history, and asking it once it is built."""

from dataclasses import replace

from bench.case import MB, Case, Peer
from bench.cases.reading import DECODE
from bench.traces import ACTORS, BUSY, recorded

POINT_QUERY = "state --at +0.1s"
TEN_TIMES = replace(ACTORS, for_peer=recorded("actors1m", "actors", "470600"))

CASES = [
    Case("history", BUSY, "cpus --at +1s", Peer(DECODE, speedup=4), memory_limit=256 * MB, cache_limit=1 / 3),
    Case("cpus-at", BUSY, "cpus --at +1s", Peer("info --quick", speedup=2 / 3, ours=True), warm_cache=True),
    Case("point-query", TEN_TIMES, POINT_QUERY, Peer(POINT_QUERY, speedup=1 / 2, ours=True), warm_cache=True),
]
