"""`sextant-mpi` verifies guesses and judges checks as `sextant` does."""

import pytest

from test_latency import LOSS
from test_latency_guesses import LATER, MESSAGES, SPANS, at_first, pair
from test_latency_verdicts import MS, SECOND, requests, two_hosts, write
from test_mpi import JSON, mpi, same  # noqa: F401

# ruff: noqa: F811


def test_open_requests_and_losses_count_alike(same, tmp_path):
    write(tmp_path / "a", requests(100, range(10, 100)), 60 * SECOND, "a")
    write(tmp_path / "b", [*requests(300, {7}), (SECOND, LOSS, 3)], 9 * SECOND, "b")
    write(tmp_path / "c", requests(50), host="c")
    for options in (), ("--by", "kind", *JSON), ("--key", "kind", "--table", "pairs"):
        same(3, "latency", tmp_path, "--check", "p99 < 1s, mean < 1s, min > 1us", *options, status=4)


@pytest.mark.parametrize("options", [(), ("--offset", "b=3s")])
def test_messages_between_hosts_are_judged_alike(same, tmp_path, options):
    trace = two_hosts(tmp_path, 3 * SECOND, range(90, 100), 20 * SECOND)
    same(2, "latency", trace, "--check", "max < 1s", *options, *JSON, status=4)


@pytest.mark.parametrize("names", [MESSAGES, SPANS])
def test_a_key_that_breaks_on_one_host_is_chosen_again_by_all(same, tmp_path, names):
    write(tmp_path / "a", at_first(lambda t, i: pair(t, MS, names, conn=1, stream=i)), host="a")
    late = pair(LATER, 500 * MS, names, conn=2, stream=1) + pair(LATER + MS, MS, names, conn=3, stream=1)
    write(tmp_path / "b", late, host="b")
    for options in JSON, ("--table", "pairs"):
        assert "--key conn,stream" in same(2, "latency", tmp_path, "--no-sync", *options).stderr
