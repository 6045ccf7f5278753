"""Rewriting a trace, against babeltrace2 doing the same."""

from bench.case import MB, Case, Peer
from bench.traces import ACTORS, BUSY

REWRITE = (
    """sh -c 'out=$(mktemp -d); babeltrace2 -o ctf -w "$out/ctf" "$0"; s=$?; rm -r "$out"; exit $s' {trace}"""
)

CASES = [
    Case(
        "convert",
        trace,
        "convert --as ctf --output {scratch}",
        Peer(REWRITE, speedup=10),
        memory_limit=64 * MB,
    )
    for trace in (ACTORS, BUSY)
]
