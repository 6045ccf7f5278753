"""`print` on the reference traces, against babeltrace2."""

import gzip
import hashlib
import re
from itertools import zip_longest

import pytest

from harness import SHARED

TRACES = SHARED / "traces"
GROUPS = ("actors", "babeltrace", "lab", "producers", "tracecompass")
FOLDERS = sorted(p for group in GROUPS for p in TRACES.glob(f"{group}/*") if any(p.glob("**/metadata")))
CTF2_ANSWERS = sorted(TRACES.glob("producers/expected/*.txt.gz"))
STRING_FIELD = re.compile(rb'(\S+ = )"((?:[^"\\]|\\.)*)"')


def lines_of(path):
    with path.open("rb") as lines:
        yield from lines


def digest(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "blake2b").digest()


def time_of(line):
    return line.partition(b" ")[0]


def emptied_fields(ours, theirs):
    """The fields that are empty strings only in our line, which must be the only difference."""
    assert STRING_FIELD.sub(rb"\1", ours) == STRING_FIELD.sub(rb"\1", theirs)
    for mine, other in zip(STRING_FIELD.finditer(ours), STRING_FIELD.finditer(theirs), strict=True):
        if mine[0] != other[0]:
            assert mine[2] == b"", (ours, theirs)
            yield mine[0]


@pytest.mark.parametrize("folder", FOLDERS, ids=[str(folder.relative_to(TRACES)) for folder in FOLDERS])
def test_text_equals_babeltrace2_but_for_its_stale_strings(
    sextant, babeltrace2, babeltrace, tmp_path, folder
):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    try:
        with theirs.open("wb") as out:
            oracle = babeltrace2(folder, stdout=out)
            if "negative time" in oracle.stderr:
                pytest.skip("babeltrace2 misprints negative times")
            if oracle.status != 0:
                pytest.skip("babeltrace2 does not read it")
        with ours.open("wb") as out:
            assert sextant("print", folder, stdout=out).status in (0, 3)
        if digest(ours) == digest(theirs):
            return
        pairs = enumerate(zip_longest(lines_of(ours), lines_of(theirs), fillvalue=b""))
        emptied = {number: list(emptied_fields(*pair)) for number, pair in pairs if pair[0] != pair[1]}
        # babeltrace 1.5 averages the offsets of traces, so its events are found by their cycles.
        with ours.open("wb") as out:
            sextant("print", "--clock-cycles", folder, stdout=out)
        with theirs.open("wb") as out:
            babeltrace("--clock-cycles", "--clock-force-correlate", folder, stdout=out)
        lines = enumerate(lines_of(ours))
        excused = {(time_of(line), field) for number, line in lines for field in emptied.get(number, ())}
        times = {time for time, _ in excused}
        for line in lines_of(theirs):
            if time_of(line) in times:
                excused -= {(time_of(line), field[0]) for field in STRING_FIELD.finditer(line)}
        assert not excused, "babeltrace 1.5 shows no empty string there"
    finally:
        ours.unlink(missing_ok=True)
        theirs.unlink(missing_ok=True)


@pytest.mark.parametrize("answer", CTF2_ANSWERS, ids=[answer.name for answer in CTF2_ANSWERS])
def test_ctf2_text_equals_babeltrace_2_1(sextant, answer):
    folder = TRACES / "producers" / answer.name.removesuffix(".txt.gz")
    ours = sextant("print", "--clock-seconds", "--no-delta", folder).stdout_bytes
    expected = gzip.decompress(answer.read_bytes()).splitlines()
    if folder.name == "ctf2-actf-philo":
        expected.sort(key=time_of)  # babeltrace 2.1 lists this one out of time order.
    assert ours.splitlines() == expected
