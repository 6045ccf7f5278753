"""Traces that release 0.1 wrote still give the answers that it gave.

release-0.1.tar.xz holds what its `rtems` wrote, what its `convert` made of that and of short cuts of an LTTng
and a perf trace, and in answers.json its JSON output for each trace and command.
"""

import json
import tarfile
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release-0.1")
    with tarfile.open(Path(__file__).with_name("release-0.1.tar.xz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.mark.parametrize("trace", ["rtems", "rtems-ctf2", "lttng-ctf", "perf-ctf"])
def test_a_trace_of_release_0_1_gives_the_same_answers(sextant, stored, trace):
    answers = json.loads((stored / "answers.json").read_text())[trace]
    assert answers["threads"]["threads"]
    for command, expected in answers.items():
        tables = sextant.json(*command.split(), stored / trace)
        for name, rows in expected.items():  # Tables and columns may have been added since.
            ours = (
                [{column: row[column] for column in rows[0]} for row in tables[name]]
                if rows
                else tables[name]
            )
            assert ours == rows, command
