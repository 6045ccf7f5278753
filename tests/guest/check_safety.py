"""How `record` starts, ends and fails with perf, all in one boot."""

import re

import pytest
from left_behind import Case


@pytest.fixture(scope="module")
def case(lab, sextant):
    out = lab.cases("perf")
    return lambda name: Case(sextant, out / name)


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("no-folder", 2, "-o incident"),
        ("no-dashes", 2, "put -- before a command"),
        ("short-ring", 2, "--ring must be at least 1"),
        ("exists", 1, "overwrites nothing"),
        ("no-perf", 1, "sudo apt install linux-perf"),
        ("no-permission", 1, "run it with sudo"),
        ("container", 1, "record on the host"),
        ("no-command", 1, "absent: cannot run"),
        ("already-full", 1, "nearly full"),
    ],
)
def test_a_refusal_says_what_to_do_and_leaves_nothing(case, name, status, words):
    refused = case(name)
    assert refused.status == status
    assert words in refused.said
    assert not refused.incident.exists()


@pytest.mark.parametrize(
    "name", ["command", "interrupted", "killed", "perf-killed", "full", "ring", "ring-killed"]
)
def test_any_end_leaves_no_recorder_and_a_private_folder_of_one_host(case, name):
    ended = case(name)
    assert ended.text("left") == ""
    assert ended.is_private()
    assert {row["host"] for row in ended.rows("cpus")} == {"lab"}
    assert "host of its own" not in ended.sextant("stats", ended.incident, status=0).stderr


def test_a_command_runs_as_the_user_and_its_status_is_shown(case):
    command = case("command")
    assert command.status == 0
    assert command.text("printed") == "65534\n"
    assert "sh exited with status 3" in command.said
    assert re.search(
        r"in incident: [\d.]+ \w+; nothing was lost\nNext: sextant why incident\n$", command.said
    )
    assert command.text("settings.before") == command.text("settings.after")


def test_the_folder_names_the_command_its_functions_and_its_disk_on_wall_time(case):
    command = case("command")
    causes = command.rows("why")
    assert causes[0]["service"] == "sh"
    assert int(command.text("began")) < int(causes[0]["start"]) < int(command.text("ended"))
    assert "vdb" in command.sextant("io", command.incident, status=0).stdout
    functions = {row["function"] for row in command.rows("calls", "--table", "functions", "--top", "10000")}
    assert {"spin_here", "do_syscall_64"} <= functions


def test_the_recorders_own_system_calls_are_left_out(case):
    command = case("command")
    events = command.sextant("print", command.incident, status=0).stdout
    callers = set(re.findall(r'raw_syscalls:.*? comm = "(.*?)"', events))
    assert callers & {"perf", "sextant", "dd"} == {"dd"}


def test_payload_is_kept_only_on_request(case):
    assert case("command").secrets() == set()
    assert case("interrupted").secrets() == {"request", "answer"}
    assert case("interrupted").status == 0


def test_the_state_ties_a_descriptor_to_its_socket(case):
    lines = [line.split("\t") for line in case("command").text("incident/sextant.state").splitlines()]
    (inode,) = {line[2] for line in lines if line[0] == "socket" and line[4:6] == ["0A", "0100007F:0050"]}
    (pid,) = {line[1] for line in lines if line[0] == "fd" and line[3] == f"socket:[{inode}]"}
    assert ["thread", pid, pid, "busybox"] in lines
    assert [line[0] for line in lines].count("snapshot") == 2


def test_what_came_before_a_kill_can_be_read(case):
    assert case("killed").ran("before-the-kill")
    assert case("perf-killed").ran("before-the-kill")
    assert case("perf-killed").status == 1
    assert "perf ended early" in case("perf-killed").said


def test_it_stops_before_the_disk_is_full(case):
    full = case("full")
    assert "the disk is nearly full" in full.said
    assert int(full.text("room")) > 4 << 20


@pytest.mark.parametrize("name", ["ring", "ring-killed"])
def test_a_ring_keeps_only_its_last_stretch(case, name):
    ring = case(name)
    assert ring.ran("in-time")
    assert not ring.ran("too-early")
    (row,) = ring.rows("sql", "-q", "select max(time) - min(time) as length from events")
    assert 1.5e9 < int(row["length"]) < 4e9


def test_a_ring_is_bounded_and_names_what_started_before_its_stretch(case):
    ring = case("ring")
    assert 2 <= ring.text("pieces").count("perf.data.piece") <= 10
    assert not list(ring.incident.glob("*piece*"))
    assert "spin_here" in ring.sextant("calls", ring.incident, status=0).stdout
