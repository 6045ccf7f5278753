"""Comparing two recordings, against explaining each of them."""

from bench.case import Case, Peer
from bench.traces import ACTORS, ACTORS_CTF2, reference

WHY_ON_BOTH = Peer("why", speedup=1 / 1.2, ours=True)

CASES = [
    Case("diff", reference(after), "diff", WHY_ON_BOTH, before=reference(before))
    for before, after in [
        ("servers/regression/before", "servers/regression/after"),
        ("servers/shop/perf", "servers/shop/lttng"),
        ("lab/three-tier-small", "lab/three-tier"),
        ("mailbox/calls", "mailbox/calls-slower"),
    ]
] + [Case("diff", ACTORS_CTF2, "diff", WHY_ON_BOTH, before=ACTORS)]
