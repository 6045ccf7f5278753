"""Prints what recording costs the lab's shop, on a CPU whose clock counts instructions. Run it with -s."""

import json
import statistics

from conftest import LAB


def measure(out, name):
    """The median latency in ms on one connection, and requests a second on four."""
    alone, together = (
        [json.loads(line) for line in (out / f"{name}-{connections}.jsonl").read_text().splitlines()]
        for connections in (1, 4)
    )
    assert {request["status"] for request in alone + together} == {200}
    took = max(request["end_ns"] for request in together) - min(request["start_ns"] for request in together)
    return statistics.median(r["end_ns"] - r["start_ns"] for r in alone) / 1e6, len(together) / took * 1e9


def test_full_load_loses_nothing(lab, sextant):
    out = lab.run("cost.sh", LAB / "common", LAB / "shop", ICOUNT="on")
    for turn in 1, 2:
        for name in "plain", "recorded":
            print("{:9} {:.2f} ms, {:.1f} requests/s".format(name, *measure(out, f"{name}-{turn}")))
        answer = sextant(
            "requests", out / f"incident-{turn}", "--service", "nginx", "--check", "requests == 600", status=0
        )
        assert "lost" not in answer.stderr
