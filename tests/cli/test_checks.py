"""--check on the commands whose summary is not of requests."""

import shlex

import pytest

from harness import ROOT
from kernel_traces import KernelTrace
from span_traces import Program

DEMO = ROOT / "demo/three-tier-small.tar.xz"


@pytest.fixture
def program():
    """Thirty functions, of which the quickest takes 100 ns; and 1,500 bytes that are never freed."""
    program = Program()
    for i in range(1, 31):
        program.call(i * 10_000, i * 10_000 + i * 100, 1, 0x1000 + i)
    program.event(5, 1, "lttng_ust_libc:malloc", size=1500, ptr=4096)
    return program


@pytest.mark.parametrize("command", ["sched", "syscalls", "irqs", "io", "spans"])
def test_a_check_holds_up_to_the_summarys_own_figure(sextant, command):
    # Some threads wait in a call until the trace ends.
    trace = ("--filter", '$name == "*fsync"', DEMO) if command == "syscalls" else (DEMO,)
    rows = sextant.json(command, *trace)["summary"]
    worst = max(rows, key=lambda row: row["max"])
    sextant(command, "--check", f"max <= {worst['max']}ns", *trace, status=0)
    errors = sextant(
        command, "--check", f"max < {worst['max']}ns", "--table", "worst", *trace, status=4
    ).stderr
    assert f"for 1 of {len(rows)} row" in errors
    assert f"name {worst['name']}: max is " in errors


@pytest.mark.parametrize(("command", "check"), [("calls", "max > 100ns"), ("spans", "min > 100ns")])
def test_a_row_that_is_not_shown_is_checked_all_the_same(sextant, program, tmp_path, command, check):
    trace = program.write(tmp_path / "trace")
    result = sextant(command, "--check", check, trace, status=4)
    assert "0x1001: " in result.stderr
    assert result.stdout == sextant(command, trace, status=0).stdout
    assert "0x1001" not in result.stdout


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("held == 1500", 0),
        ("held <= 1.5kB && uncertain == 0", 0),
        ("held < 1.5 KiB", 0),
        ("held < 1.5kB", 4),
        ("held < 1M", 2),
        ("held < 1,5kB", 2),
        ("name == 1", 2),
    ],
)
def test_sizes_have_units(sextant, program, tmp_path, check, status):
    sextant("memory", "--check", check, program.write(tmp_path / "trace"), status=status)


def test_what_the_trace_does_not_show_does_not_hold(sextant, program, tmp_path):
    trace = program.write(tmp_path / "whole")
    assert "does not give percent" in sextant("calls", "--check", "percent < 50", trace, status=4).stderr
    nothing = ("spans", "--filter", "depth == 9", trace, "--check")
    assert "no rows" in sextant(*nothing, "max < 1s", status=4).stderr
    sextant(*nothing, "count == 0", status=0)
    program.lose(15_000, 16_000)
    lossy = program.write(tmp_path / "lossy")
    assert "lost events could hide" in sextant("calls", "--check", "max < 1s", lossy, status=4).stderr
    sextant("calls", "--check", "max < 1s", "--begin", "+20us", lossy, status=0)


@pytest.mark.parametrize(
    ("question", "advice"),
    [
        ("sched --by comm", "sched --table worst --by comm"),
        ("requests", "why --service app:request"),
        (
            "latency --from app:query_begin --to app:query_end",
            "why --from app:query_begin --to app:query_end",
        ),
    ],
)
def test_a_failed_check_names_a_command_that_shows_more(sextant, question, advice):
    errors = sextant(*question.split(), "--check", "max < 1ms", DEMO, status=4).stderr
    (line,) = [line for line in errors.splitlines() if "for more, run: sextant " in line]
    words = shlex.split(line.split("run: sextant ")[1])
    assert words == [*advice.split(), str(DEMO)]
    sextant(*words, status=0)


@pytest.mark.parametrize("command", ["sched", "syscalls", "io"])
def test_what_never_ended_counts_at_its_age(sextant, tmp_path, command):
    trace = KernelTrace(cpus=2)
    trace.switch(100, 0, 0, 7)
    trace.wake(200, 1, 8)
    trace.switch(210, 1, 0, 8)
    trace.syscall(300, 310, 0, "read", 1, fd=3)
    trace.issue(400, 0, 8)
    trace.complete(410, 0, 8)
    trace.wake(1000, 1, 9)
    trace.enter(1000, 0, "read", fd=3)
    trace.issue(1000, 0, 16)
    trace.syscall(5990, 6000, 1, "read", 1, fd=3)
    trace.write(tmp_path)
    sextant(command, "--check", "max <= 5us", tmp_path, status=0)
    assert (
        "had not ended after 5.00 us" in sextant(command, "--check", "max < 5us", tmp_path, status=4).stderr
    )
