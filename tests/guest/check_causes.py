"""From `record` to `why`, with no payload: each planted fault is its request's first cause."""

import json
import statistics

import pytest


def first_causes(sextant, folders, truth):
    """By the id of each planted request. A connection's requests are told apart by when they start."""
    rows = sextant.json("why", *folders, "--service", "nginx", "--top", "100")["causes"]
    requests = {request["id"]: request for request in truth["requests"]}
    planted = [requests[fault["id"]] for fault in truth["planted"]]

    def nearest(request, column, value):
        own = [row for row in rows if row["client_port"] == request["client_port"] and row["rank"] == 1]
        return min(own, key=lambda row: abs(row[column] - value))

    # The answer may be on the other guest's clock.
    offset = statistics.median_low(
        nearest(r, "latency", r["latency_ns"])["start"] - r["start_realtime_ns"] for r in planted
    )
    return {r["id"]: nearest(r, "start", r["start_realtime_ns"] + offset) for r in planted}


@pytest.mark.parametrize(("scenario", "count"), [("shop", 13), ("pair", 6)])
def test_why_finds_each_planted_cause(lab, sextant, scenario, count):
    out = lab.record(scenario)
    truth = json.loads((out / "truth.json").read_text())
    found = first_causes(sextant, sorted(out.rglob("incident")), truth)
    assert len(found) == count
    assert {id: row.get("cause") for id, row in found.items()} == {
        p["id"]: p["cause"] for p in truth["planted"]
    }
    for planted in truth["planted"]:
        assert found[planted["id"]]["label"] is None
        assert planted["function"] in (None, found[planted["id"]]["function"])
