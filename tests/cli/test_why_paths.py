"""`why --table paths`."""

from collections import Counter
from itertools import groupby

import pytest

from harness import ROOT

DEMO = ROOT / "demo/three-tier-small.tar.xz"


@pytest.mark.parametrize("options", [(), ("--service", "8080")])
def test_paths_tile_each_request_and_add_up_to_its_causes(sextant, options):
    causes = sextant.json("why", "--top", "5", *options, DEMO)["causes"]
    segments = sextant.json("why", "--top", "5", "--table", "paths", *options, DEMO)["paths"]
    requests = [list(rows) for _, rows in groupby(causes, lambda row: row["start"])]
    paths = [list(rows) for _, rows in groupby(segments, lambda row: row["request"])]
    assert len(requests) == len(paths) == 5
    for shares, path in zip(requests, paths, strict=True):
        edges = [shares[0]["start"], *(row["end"] for row in path)]
        assert edges == [*(row["start"] for row in path), shares[0]["end"]]
        times = Counter()
        for row in path:
            times[row["rank"], row["cause"]] += row["duration"]
        assert times == {(row["rank"], row["cause"]): row["time"] for row in shares}


def test_the_planted_lock_is_on_the_path_of_its_request(sextant):
    segments = sextant.json("why", "--filter", "id == 13", "--table", "paths", DEMO)["paths"]
    longest = max(segments, key=lambda row: row["duration"])
    assert (longest["cause"], longest["culprit_comm"]) == ("lock", "db-compactor")
