"""Building the graphs, and following paths through them."""

from bench.case import MB, Case, Peer
from bench.cases.perf import repeated, with_ctf
from bench.cases.reading import DECODE, TWO_CORES
from bench.scale import ScaleCase, Shape
from bench.traces import ACTORS, BUSY, HANDLERS, reference, simulated

# A few segments out of millions of events: it must cost little more than opening the trace.
SHORT_PATH = "path --thread ping-0 --begin +8s --end +8.01s"

SERVERS = with_ctf(repeated("perf10m", 48))
LONG = Shape(SERVERS, repeated("perf100m", 480))
CONNECTIONS = Shape(
    simulated("servers10m", "-s 10000 -r 125000"), simulated("servers100m", "-s 10000 -r 1250000")
)

CASES = [
    Case("why", reference("lab/three-tier"), "why", Peer(DECODE, speedup=2)),
    Case("why", ACTORS, "why", Peer(DECODE, speedup=8)),
    Case("why", HANDLERS, "why", Peer(DECODE, speedup=8)),
    Case("spans", HANDLERS, "spans", Peer(DECODE, speedup=8)),
    Case("why", SERVERS, "why", Peer(DECODE, speedup=5), memory_limit=256 * MB),
    Case("why", CONNECTIONS.small, "why", Peer(DECODE, speedup=5), memory_limit=256 * MB),
    ScaleCase("why", LONG, "why", memory_limit=256 * MB),
    ScaleCase("why", CONNECTIONS, "why", memory_limit=256 * MB),
    Case("index", BUSY, "index", Peer(DECODE, speedup=5), memory_limit=256 * MB, cache_limit=1 / 3),
    Case(
        "index",
        simulated("hosts8", "-h 8 -r 80000"),
        "index",
        memory_limit=256 * MB,
        two_core_limit=TWO_CORES,
    ),
    Case("short-path", BUSY, SHORT_PATH, Peer("info --quick", speedup=1 / 2, ours=True), warm_cache=True),
]
