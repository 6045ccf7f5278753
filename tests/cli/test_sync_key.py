"""A guessed --sync-key is tested on all the messages."""

import pytest

from test_latency import SECOND, write_trace

START, STEP, FLIGHT, AHEAD = 1_700_000_000 * SECOND, 100_000, 10_000, 30_000
EARLY = 5000  # More than the sample holds.


def write(folder, messages):
    """Each is the fields of its send and of its receive, or None for one that was not traced."""
    hosts = [[], []]
    for n, ends in enumerate(messages):
        for is_to, fields in enumerate(ends):
            host = (n + is_to) % 2
            time = START + n * STEP + is_to * FLIGHT + host * AHEAD
            if fields:
                hosts[host].append((time, ["job:send", "job:recv"][is_to], fields))
    for name, events in zip("ab", hosts, strict=True):
        write_trace(folder / name, events, name)


def both(**fields):
    return fields, fields


FIRST = [both(id=n, channel=0) for n in range(EARLY)]
LATER = {
    "reused": [both(id=n, channel=1) for n in range(EARLY)],
    "strays": [(None, {"id": EARLY, "channel": 1}), (None, None), ({"id": EARLY, "channel": 0}, None)],
}


@pytest.mark.parametrize("later", LATER)
def test_a_field_that_only_varies_later_joins_the_key(sextant, tmp_path, later):
    write(tmp_path / "job", FIRST + LATER[later])
    options = ["--sync-from", "job:send", "--sync-to", "job:recv", "--reference", "a", tmp_path / "job"]
    tables = sextant.json("sync", *options)
    assert tables == sextant.json("sync", "--sync-key", "id,channel", *options)
    assert abs(tables["hosts"][1]["offset"] - AHEAD) <= FLIGHT
    for _ in ("fitted", "cached"):
        assert "--sync-key id,channel" in sextant("stats", *options, status=0).stderr
