"""Writes a small trace for the browser tests: traces.py NAME FOLDER, with tests/cli on the path."""

import struct
import sys
from pathlib import Path

from kernel_traces import SLEEPING, KernelTrace
from program_trace import event, write_program_trace
from sample_files import CLOCK, SWITCH, USER, Samples
from tiny_trace import write_trace

MARKUP = "<img src=x onerror=alert(1)>"


def markup(folder: Path) -> None:
    """A thread whose name is markup keeps the CPU from the last of 20 jobs."""
    trace = KernelTrace(names={7: MARKUP})
    for job in range(20):
        start = 1_000_000 * (job + 1)
        held = 500_000 if job == 19 else 1_000
        trace.wake(start - 100, 0, 8)
        trace.switch(start, 0, 0, 8)
        trace.event(start + 100, 0, "job_begin", id=job)
        trace.switch(start + 200, 0, 8, 7)
        trace.syscall(start + 300, start + 400, 0, "read", 5, fd=3)
        trace.switch(start + held, 0, 7, 8)
        trace.event(start + held + 100, 0, "job_end", id=job)
        trace.switch(start + held + 200, 0, 8, 0, SLEEPING)
    trace.write(folder)


def hung(folder: Path) -> None:
    """Of 20 jobs, number 5 goes to sleep at 6 ms and never ends. The trace ends at 30 ms."""
    trace = KernelTrace(end=30_000_000)
    for job in range(20):
        start, thread = 1_000_000 * (job + 1), 100 + job
        trace.wake(start - 200, 0, thread)
        trace.switch(start - 100, 0, 0, thread)
        trace.event(start, 0, "job_begin", id=job)
        if job != 5:
            trace.event(start + 1_000, 0, "job_end", id=job)
        trace.switch(start + 2_000, 0, thread, 0, SLEEPING)
    trace.wake(30_000_000, 0, 100)
    trace.write(folder)


def calls(folder: Path) -> None:
    """0xa runs for 10 us, and calls 0xb for 2 us and then for 4."""
    steps = [(1, "entry", 0xA), (2, "entry", 0xB), (4, "exit", 0xB), (5, "entry", 0xB), (9, "exit", 0xB)]
    steps.append((11, "exit", 0xA))
    write_program_trace(folder, [event(us * 1000, f"cyg_profile:func_{edge}", at) for us, edge, at in steps])


def samples(folder: Path) -> None:
    """A thread runs in liba for 3 ms, and waits in libb for 5."""
    r = Samples(CLOCK, SWITCH)
    records = [r.mapping(1, 1 << 32, "/liba.so"), r.mapping(1, 2 << 32, "/libb.so")]
    records += [r.taken(10, [USER, 1 << 32], 3_000_000), r.switch(1_000_000, 10, 0, [USER, 2 << 32])]
    (folder / "perf.data").write_bytes(r.file(*records, r.switch(6_000_000, 0, 10, [USER, 1])))


def waking(folder: Path) -> None:
    """One thread wakes another at 300 ns, which runs from 400. Events are lost near the end."""
    trace = KernelTrace(cpus=2, names={7: "sleeper", 8: "waker"}, end=1000)
    trace.switch(0, 0, 0, 7)
    trace.switch(0, 1, 0, 8)
    trace.switch(200, 0, 7, 0, SLEEPING)
    trace.wake(300, 1, 7)
    trace.switch(400, 0, 0, 7)
    trace.lose(1, 800, 900)
    trace.switch(1000, 1, 8, 0)
    trace.write(folder)


def changing(folder: Path) -> None:
    """The same, for a test that alters it."""
    waking(folder)


def untimed(folder: Path) -> None:
    write_trace(folder, "u32 n;", struct.pack("<3I", 1, 2, 3))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
