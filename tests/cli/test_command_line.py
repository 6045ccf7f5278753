"""What all commands share: options, help, times, exit statuses and manners on a terminal."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import subprocess

import pytest

from tiny_trace import write_timed_trace, write_trace

SECOND = 10**9


def numbers(sextant, trace, *options, **more):
    return [row["n"] for row in sextant.json("stats", "--by", "n", trace, *options, **more)["events"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stast", "did you mean stats?"),
        ("help stast", "did you mean stats?"),
        ("stats --fromat json", "did you mean --format?"),
        ("stats -format json", "did you mean --format?"),
        ("stats -x", "no option -x"),
        ("stats --format jsno", "did you mean json?"),
        ("info --table trace", "did you mean traces?"),
        ("info --quick=maybe", "neither true nor false"),
        ("stats --jobs -1", "not a whole number"),
        ("stats --jobs 99999999999999999999", "does not fit"),
        ("stats --begin 25:00", "--begin: '25:00' is not a time"),
        ("stats --begin +2s --end +1s", "--begin is after --end"),
        ("stats --filter 'a =='", "--filter: "),
        ("stats --by a,", "--by: "),
        ("stats --by --format json", "--by needs a value"),
    ],
)
def test_wrong_usage_is_told_before_any_trace_is_opened(sextant, line, message):
    result = sextant(*shlex.split(line), "no-such-trace", status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_command_and_a_trace_are_needed(sextant):
    assert "Commands:" in sextant(status=2).stderr
    assert "needs a trace" in sextant("stats", status=2).stderr


def test_a_question_with_no_answer_gives_status_1(sextant, demo_trace):
    assert "gone\\x1b" in sextant("stats", "gone\x1b", status=1).stderr
    assert "message_number" in sextant("stats", demo_trace, "--by", "mesage_number", status=1).stderr


def test_options_go_anywhere_until_two_dashes(sextant, demo_trace, tmp_path):
    (tmp_path / "--odd").symlink_to(demo_trace)
    expected = sextant("stats", "--format", "csv", demo_trace, status=0).stdout
    assert expected.startswith("name,count\n")
    assert sextant("stats", demo_trace, "--format=csv", "-j", "1").stdout == expected
    assert sextant("--format=csv", "stats", "--", "--odd", cwd=tmp_path).stdout == expected


def test_every_command_has_help_whatever_else_is_on_its_line(sextant, demo_trace):
    overview = sextant("--help", status=0).stdout
    for command in (row["name"] for row in sextant.json("info", demo_trace)["analyses"]):
        assert f"\n  {command} " in overview
        text = sextant(command, "--no-such-option", "-h", status=0).stdout
        assert text == sextant("help", command).stdout
    assert re.fullmatch(r"sextant \d+\.\d+\.\d+\n", sextant("--version", status=0).stdout)


@pytest.mark.parametrize("origin", [0, 1413604798])  # From boot; and two seconds before midnight there.
def test_a_time_that_is_shown_works_in_the_next_command(sextant, tmp_path, origin):
    trace = write_timed_trace(tmp_path, origin, [SECOND + 1, 2 * SECOND, 3 * SECOND + 7])
    zone = {"env": {"TZ": "EDT4"}}
    text = sextant("info", trace, **zone).stdout
    for begin, end in (
        re.search(form, text).groups() for form in (r"begin +(\S+)\nend +(\S+)", r"from (\S+) to (\S+)")
    ):
        assert numbers(sextant, trace, "--end", begin, **zone) == [0]
        assert numbers(sextant, trace, "--begin", end, **zone) == [2]
        assert numbers(sextant, trace, "--begin", begin, "--end", end, **zone) == [0, 1, 2]
    assert numbers(sextant, trace, "--begin", "+1ns", "--end", f"{(origin + 2) * SECOND}ns") == [1]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--begin +1h", "outside the trace,\n  which runs from 1.000000000 to 5.000000000"),
        ("--begin 2 --end 3", "no events from 2.000000000 to 3.000000000"),
        ("--filter n==9", "nothing passes --filter"),
    ],
)
def test_an_empty_answer_says_why(sextant, tmp_path, options, reason):
    trace = write_timed_trace(tmp_path, 0, [SECOND, 5 * SECOND])
    result = sextant("stats", trace, "--format=csv", *options.split(), status=0)
    assert result.stdout == "name,count\n"
    assert reason in result.stderr


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(sextant, demo_trace):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe, open("/dev/full", "wb") as full:
        assert sextant("stats", demo_trace, stdout=pipe, status=0).stderr == ""
        assert "No space left" in sextant("stats", demo_trace, stdout=full, status=1).stderr


@contextlib.contextmanager
def on_terminal(sextant, *arguments, **env):
    """Gives the process, and a function that reads its screen up to some text or to the end."""
    screen, terminal = pty.openpty()
    env = {**sextant.env, "TERM": "xterm", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **env}
    process = subprocess.Popen([sextant.path, *arguments], stdout=terminal, stderr=terminal, env=env)
    os.close(terminal)

    def read(until=None):
        shown = b""
        with contextlib.suppress(OSError):  # The terminal closes with the process.
            while not (until and until in shown) and select.select([screen], [], [], 60)[0]:
                shown += os.read(screen, 4096)
        return shown.decode()

    try:
        yield process, read
    finally:
        process.kill()
        process.wait()
        os.close(screen)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_bars_and_colour_unless_it_declines(sextant, demo_trace, no_color):
    with on_terminal(sextant, "stats", demo_trace, NO_COLOR=no_color) as (_, read):
        shown = read()
    assert "█" in shown
    assert ("\x1b[0m" in shown) == (not no_color)
    assert sextant("stats", demo_trace).stdout.isascii()


def test_long_work_shows_progress_and_an_interrupt_erases_it(sextant, tmp_path):
    trace = write_trace(tmp_path, "u32 n;", b"1234")
    os.truncate(trace / "stream", 1 << 36)  # A hole, which takes no room and minutes to read.
    with on_terminal(sextant, "stats", trace, NO_COLOR="1") as (process, read):
        assert "%" in read(until=b"\x1b[K")
        process.send_signal(
            signal.SIGTERM if signal.getsignal(signal.SIGINT) == signal.SIG_IGN else signal.SIGINT
        )
        assert process.wait(60) < 0
        assert read().endswith("\r\x1b[K")
