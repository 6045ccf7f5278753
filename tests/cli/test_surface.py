"""The names that users rely on stay as surface.txt lists them."""

import fcntl
import os
import re
from pathlib import Path

import pytest

from harness import Sextant
from surface import PARTS

LIST = Path(__file__).with_name("surface.txt")
UPDATE = "SEXTANT_PIN={} tools/pytest tests/cli/test_surface.py"


def line(name, items):
    return f"{name}: {', '.join(items)}" if items else name


def parse(text):
    entries = (entry.partition(": ") for entry in text.splitlines() if entry)
    return {name: items.split(", ") if items else [] for name, _, items in entries}


def compare(pinned, found):
    """The promises that are broken, and the additions. A list may grow, but only at its end."""
    broken, added = [], []
    for name, items in pinned.items():
        if name not in found:
            broken.append(f"gone: {line(name, items)}")
        elif found[name][: len(items)] != items:
            at = len(os.path.commonprefix([items, found[name]]))
            broken.append(f"changed: {name}, from item {at + 1}: {items[at:]} is now {found[name][at:]}")
        elif found[name] != items:
            added.append(line(name, found[name]))
    return broken, added + [line(name, items) for name, items in found.items() if name not in pinned]


def place(text, part):
    return re.search(rf"^\[{part}\]\n((?:.+\n)*)", text, re.MULTILINE)


def pin(part, found):
    with LIST.open("r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        text = file.read()
        start, end = place(text, part).span(1)
        file.seek(0)
        file.write(text[:start] + "".join(f"{line(*entry)}\n" for entry in found.items()) + text[end:])
        file.truncate()


@pytest.fixture(scope="module")
def sextant(tmp_path_factory):
    return Sextant(tmp_path_factory.mktemp("cache"))


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.__name__)
def test_the_public_surface_is_as_listed(sextant, tmp_path, part):
    found = dict(part(sextant, tmp_path))
    assert found
    broken, added = compare(parse(place(LIST.read_text(), part.__name__)[1]), found)
    update = os.environ.get("SEXTANT_PIN")
    if update == "all" or (update == "new" and not broken):
        pin(part.__name__, found)
    elif broken:
        advice = f"Each entry of {LIST.name} is a promise to users' programs and scripts. Put these back:"
        unreleased = f"Only if no release has had them: {UPDATE.format('all')}"
        pytest.fail("\n".join([advice, *broken, unreleased]), pytrace=False)
    elif added:
        advice = f"These are not in {LIST.name}. If they are to stay for good, document them, and list them:"
        pytest.fail("\n".join([advice, f"  {UPDATE.format('new')}", *added]), pytrace=False)


@pytest.mark.parametrize(
    ("found", "broken", "added"),
    [("t: a, b", 0, 0), ("t: a, b, c\nu", 0, 2), ("t: a, c, b", 1, 0), ("t: a", 1, 0), ("u: a, b", 1, 1)],
)
def test_only_growth_at_the_end_keeps_a_promise(found, broken, added):
    assert [len(each) for each in compare(parse("t: a, b"), parse(found))] == [broken, added]
