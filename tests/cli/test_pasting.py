"""The commands that Sextant prints, typed into real shells in another time zone."""

import json
import os
import re
import shlex
import subprocess

import pytest

from harness import TIMEOUT_SECONDS
from kernel_traces import SLEEPING, KernelTrace
from viewer import Viewer

SHELLS = {
    "bash": ["bash", "--norc", "--noediting", "-i"],
    "zsh": ["zsh", "-f", "-i", "+Z"],
    "fish": ["fish", "--no-config"],
}
NAMES = [
    "=ls",
    "%self",
    "~",
    "a b!!*?[x]{1,2}#^",
    "a\\",
    "\\';touch PWNED;'\\\\",
    '$(touch PWNED)`touch PWNED`"',
    "a\n'touch PWNED\n!b\t\x1b[2J\x7f\x85é",
    os.fsdecode(b"caf\xe9"),
    "-x",
    "ends\n",
]
NOON = 1_700_049_600 * 10**9  # 15 November 2023, UTC.
HOUR = 3600 * 10**9
HERE, THERE = {"TZ": "JST-9"}, {"TZ": "EST5"}


@pytest.fixture(params=SHELLS)
def paste(request, sextant, tmp_path):
    """Gives what the lines print. None may make the file PWNED."""

    def run(*lines):
        home = tmp_path / "home"
        home.mkdir(exist_ok=True)
        env = {**sextant.env, **THERE, "HOME": home, "LC_ALL": "C.UTF-8"}
        env["PATH"] = f"{sextant.path.parent}:{env['PATH']}"
        done = subprocess.run(
            SHELLS[request.param],
            input="".join(f"{line}\n" for line in lines).encode(),
            env=env,
            cwd=tmp_path,
            capture_output=True,
            start_new_session=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert not (tmp_path / "PWNED").exists()
        return done.stdout.decode()

    return run


def record(folder, name="worker"):
    """Two threads take turns for 15 hours, and one of them has two kinds of pair."""
    trace = KernelTrace(names={10: name, 11: "w"}, begin=NOON)
    for turn in range(3):
        start = NOON + 5 * turn * HOUR
        trace.wake(start + 1, 0, 10)
        trace.switch(start + 2, 0, 11, 10)
        for kind in "job", "step":
            trace.event(start + 3, 0, f"{kind}_begin", id=turn)
            trace.event(start + (1 + turn) * HOUR, 0, f"{kind}_end", id=turn)
        trace.switch(start + 4 * HOUR, 0, 10, 11, SLEEPING)
    trace.write(folder)
    return folder


def commands(text, name):
    return re.findall(rf"^ +(sextant {name} .*)$", text, re.MULTILINE)


def test_any_folder_s_name_arrives_as_it_is(sextant, paste, tmp_path):
    lines = []
    for name in NAMES:
        record(tmp_path / name)
        told = sextant("path", "--thread", "w*", "--", name, cwd=tmp_path, status=1).stderr
        lines.append(commands(told, "path")[0])
    assert paste(*lines).count("The critical path of w") == len(NAMES)


def test_no_line_of_a_list_of_threads_runs_their_names(sextant, paste, tmp_path):
    lines = []
    for number, name in enumerate(["w;touch PWNED;", *(f"w{name}" for name in NAMES if name.isascii())]):
        trace = record(tmp_path / str(number), name)
        lines += sextant("path", "--thread", "w*", trace, status=1).stderr.splitlines()[1:]
    assert "The critical path of w;touch PWNED; (10)" in paste(*commands("\n".join(lines), "path"))
    for line in lines:
        if not commands(line, "path"):
            paste(line)


def test_why_s_path_is_the_same_stretch_in_another_zone(sextant, paste, tmp_path):
    story = sextant("why", "--from=job_begin", "--over=2h", record(tmp_path / "t"), env=HERE, status=0).stdout
    path = json.loads(paste(commands(story, "path")[0] + " --format json"))["path"]
    assert (path[0]["start"], path[-1]["end"]) == (NOON + 10 * HOUR + 3, NOON + 13 * HOUR)


def test_the_other_pairs_keep_the_options(sextant, paste, tmp_path):
    trace = record(tmp_path / "t")
    (trace / "metadata").rename(tmp_path / "apart")
    options = (
        "--metadata",
        tmp_path / "apart",
        "--begin",
        "22:00",
        "--filter",
        '!(id == 2) && $name != "\\\\"',
    )
    told = sextant("latency", *options, trace, env=HERE, status=0).stderr
    other = next(line for line in commands(told, "latency") if "_begin" in line)
    (summary,) = json.loads(paste(other + " --format json"))["summary"]
    assert (summary["pairs"], summary["max"]) == (1, 2 * HOUR - 3)


def test_the_viewer_s_command_gives_its_answer(sextant, paste, tmp_path):
    sextant.env.update(HERE)
    with Viewer(sextant, record(tmp_path / "a\\'b")) as viewer:
        counted = viewer.get("run/stats", begin="22:00", end="2023-11-16 06:00", filter='$name == "job_*"')
        asked = viewer.get("sql", query="select '\\' -- !x\n  || 'y' as z")
    events = json.loads(paste(counted["command"] + " --format json"))["events"]
    assert {row["name"]: row["count"] for row in events} == {"job_begin": 1, "job_end": 2}
    assert paste(asked["command"] + " --format csv").split() == ["z", "\\y"]


def test_why_s_view_is_on_the_same_clocks(sextant, tmp_path):
    """Left to itself, the viewer would synchronize on the messages, which `why` was not asked about."""
    for number, host in enumerate(("a", "b")):
        trace, ahead = KernelTrace(host=host), number * 10**9
        trace.switch(ahead, 0, 0, 10)
        for turn in range(1, 20):
            start = ahead + 1000 * turn
            trace.event(start + 500 * number, 0, "msg_send", id=2 * turn + number)
            trace.event(start + 600 - 500 * number, 0, "msg_receive", id=2 * turn + 1 - number)
        trace.event(ahead + 10, 0, "job_begin", id=0)
        trace.event(ahead + 90, 0, "job_end", id=0)
        trace.write(tmp_path / host)
    story = sextant("why", "--from=job_begin", "--over=1ns", tmp_path, status=0).stdout
    with Viewer(sextant, *shlex.split(commands(story, "view")[0])[2:]) as viewer:
        assert not viewer.get("status")["synchronized"]
