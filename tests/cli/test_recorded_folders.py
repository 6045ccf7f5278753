"""Folders that `sextant record` made, with version 1 of the saved state, stay readable.

They are of the cases of the same names in tests/guest/cases.sh, less the kernel's symbols.
"""

import re
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import Oracle


@pytest.fixture
def folders(tmp_path):
    with tarfile.open(Path(__file__).with_name("recorded-folders.tar.xz")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def edit(folder, pattern, replacement):
    state = folder / "sextant.state"
    text, count = re.subn(pattern, replacement, state.read_text(), count=1, flags=re.MULTILINE)
    assert count
    state.write_text(text)


def ask(sextant, folder, query):
    answer = sextant("sql", "-q", query, folder, "--format", "csv", status=0)
    assert "warning" not in answer.stderr
    return answer.stdout.splitlines()[1:]


@pytest.mark.parametrize("name", ["command", "ring", "ring-killed"])
def test_a_folder_is_one_host_with_the_events_that_perf_reads(sextant, folders, name):
    whole = b"".join(path.read_bytes() for path in sorted((folders / name).glob("perf.data*")))
    script = Oracle("perf")("script", "-i", "-", "-G", input=whole, stderr=subprocess.DEVNULL).stdout
    count = len(re.findall(r"\] +\d+\.\d+:", script))
    query = "select host, count(*) from events where name != 'packet' group by host"
    assert ask(sextant, folders / name, query) == [f"lab,{count}"]


def test_the_state_gives_the_host_its_name_and_its_wall_time(sextant, folders):
    query = "select host, min(time) from events"
    host, time = ask(sextant, folders / "ring", query)[0].split(",")
    edit(folders / "ring", rf"^host\t{host}", r"host\tcaf\\x65")
    edit(folders / "ring", r"^(snapshot\t\d+\t)(\d+)", lambda line: f"{line[1]}{int(line[2]) + 5}")
    assert ask(sextant, folders / "ring", query) == [f"cafe,{int(time) + 5}"]


def test_disks_and_the_command_are_named(sextant, folders):
    assert " vdb read " in sextant("io", folders / "command", status=0).stdout
    causes = sextant.json("why", folders / "command")["causes"]
    assert causes[0]["service"] == "sh"
    assert {row["detail"][:4] for row in causes if row["state"] == "disk"} == {"vda;", "vdb;"}


def test_a_ring_names_a_program_that_started_before_its_stretch(sextant, folders):
    assert "spin_here" in sextant("calls", folders / "ring", status=0).stdout


@pytest.mark.parametrize(
    ("pattern", "replacement", "status", "words"),
    [
        (r"^sextant-state\t1", r"sextant-state\t2", 3, "has version 2, and this Sextant reads 1"),
        (r"^disk\t254", r"disk\t-254", 3, "sextant.state:4"),
        (r"^disk", r"later\tkind\ndisk", 0, ""),
        (r"\Z", r"thread\tcut", 0, ""),
    ],
)
def test_a_later_or_damaged_state_is_told(sextant, folders, pattern, replacement, status, words):
    edit(folders / "ring", pattern, replacement)
    assert words in sextant("stats", folders / "ring", status=status).stderr
