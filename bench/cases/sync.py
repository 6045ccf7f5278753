"""Synchronizing clocks, from packets and from text files of messages."""

import random
from pathlib import Path

from bench.case import Case, Peer, Trace
from bench.traces import RECORDINGS, reference

SECOND = 10**9


def write_messages(path: Path, hosts: int, links_each: int, count: int) -> None:
    """Straight clocks, and messages both ways along each link in turn, for 100 s."""
    rng = random.Random(1)
    clocks = [(rng.randrange(1000 * SECOND), 1 + rng.uniform(-1e-4, 1e-4)) for _ in range(hosts)]
    links = {(host - 1, host) for host in range(1, hosts)}
    while len(links) < hosts * links_each // 2:
        first, second = sorted(rng.sample(range(hosts), 2))
        links.add((first, second))
    ways = [way for link in sorted(links) for way in (link, link[::-1])]

    def reading(host: int, time: float) -> str:
        seconds, fraction = divmod(clocks[host][0] + int(time * clocks[host][1]), SECOND)
        return f"{seconds}.{fraction:09}"

    with path.open("w") as out:
        out.write(f"{hosts}\n")
        for number in range(count):
            sender, receiver = ways[number % len(ways)]
            sent = number * 100 * SECOND / count
            received = sent + 50_000 + rng.expovariate(1 / 100_000)
            out.write(f"{sender} {receiver} {reading(sender, sent)} {reading(receiver, received)}\n")


def messages(name: str, hosts: int, links_each: int, count: int, for_peer: Trace | None = None) -> Trace:
    def provide() -> Path:
        path = RECORDINGS / f"{name}.txt"
        if not path.exists():
            RECORDINGS.mkdir(parents=True, exist_ok=True)
            write_messages(path.with_suffix(".part"), hosts, links_each, count)
            path.with_suffix(".part").rename(path)
        return path

    return Trace(name, provide, for_peer)


MILLION = messages("messages1m", 2, 1, 10**6)

CASES = [
    Case("sync", reference("lab/three-tier"), "sync", Peer("babeltrace2 -o dummy {trace}", speedup=5)),
    Case("sync", MILLION, "sync", Peer("awk '{s += $3 + $4}' {trace}", speedup=1)),
    Case("sync", messages("messages10m", 2, 1, 10**7, MILLION), "sync", Peer("sync", 1 / 12, ours=True)),
    Case("sync", messages("hosts1000", 1000, 10, 400_000), "sync"),
]
