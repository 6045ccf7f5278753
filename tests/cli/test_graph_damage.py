"""Damage to a graph in the cache changes no answer, even one whose first rows are already out."""

import pytest

from test_scale import REQUESTS, simulate


@pytest.mark.parametrize(
    ("kind", "question"),
    [
        ("execution", ()),
        ("packets", ("--graph", "packets")),
        ("messages", ("--graph", "messages", *REQUESTS)),
        ("path", ("--graph", "path", "--host", "node000", "--tid", "1000")),
    ],
)
def test_a_damaged_graph_is_built_again_in_the_same_run(sextant, tmp_path, kind, question):
    command = ("edges", *question, "--format", "csv", simulate(tmp_path / "trace", "-h 2 -r 600 -u"))
    right = sextant(*command, status=0).stdout
    file = min(sextant.cache.glob(f"sxt-{kind}-*"))
    whole = file.read_bytes()
    for offset in range(0, len(whole), len(whole) // 5 + 1):
        file.write_bytes(whole[:offset] + bytes([whole[offset] ^ 1]) + whole[offset + 1 :])
        assert sextant(*command, status=0).stdout == right
        assert file.read_bytes() == whole
