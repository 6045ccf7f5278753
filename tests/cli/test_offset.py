"""--offset moves one host's clock by hand."""

import struct

import pytest

from kernel_traces import KernelTrace
from mpi_job import Job
from program_trace import columns
from stamped_traces import printed_times, stamped_trace

MS, SECOND = 10**6, 10**9


@pytest.fixture
def two_hosts(tmp_path):
    """Messages leave `a`, and 1 ms later reach `b=1`, whose clock is 3 s behind."""
    begins = [10 * SECOND + 10 * MS * n for n in range(20)]
    stamped_trace(tmp_path / "in/a", [(time, 2 * n) for n, time in enumerate(begins)], bits=64)
    ends = [(time + MS - 3 * SECOND, 2 * n + 1) for n, time in enumerate(begins)]
    stamped_trace(tmp_path / "in/b=1", ends, bits=64)
    for path in tmp_path.glob("in/*/metadata"):
        path.write_text(path.read_text().replace("job_begin", "send").replace("job_end", "receive"))
    return tmp_path / "in"


QUESTION = "--from", "send", "--to", "receive", "--key", "n"


@pytest.mark.parametrize("offsets", [["b=1=3s"], ["a=-3s"], ["b=1=+1s", "a=-2s"], ["b=1=1s", "b=1=3000ms"]])
def test_latencies_are_those_of_the_moved_clock(sextant, two_hosts, offsets):
    options = [f"--offset={offset}" for offset in offsets]
    summary = sextant.json("latency", *QUESTION, *options, "--check", "max<2ms", two_hosts)["summary"]
    assert columns(summary, "pairs", "min", "max") == [(20, MS, MS)]


def test_print_sql_and_convert_agree_on_the_moved_times(sextant, two_hosts, tmp_path):
    option = "--offset", "b=1=3s"
    times = sorted(10 * SECOND + 10 * MS * n + late for n in range(20) for late in (0, MS))
    assert printed_times(sextant, *option, two_hosts) == times
    assert printed_times(sextant, *option, "--begin", f"{times[7]}ns", two_hosts) == times[7:]
    rows = sextant("sql", *option, "--format", "csv", two_hosts, input=b"select time from events;", status=0)
    assert list(map(int, rows.stdout.split()[1:])) == times
    sextant("convert", *option, "-o", tmp_path / "out", two_hosts, status=0)
    assert printed_times(sextant, tmp_path / "out") == times


def test_a_cached_history_serves_any_offset(sextant, tmp_path):
    trace = KernelTrace()
    trace.switch(SECOND, 0, 0, 7)
    trace.switch(2 * SECOND, 0, 7, 8)
    trace.switch(3 * SECOND, 0, 8, 0)
    trace.write(tmp_path)
    for offset, tid in ("0", 8), ("1s", 7), ("0", 8):
        (row,) = next(
            iter(sextant.json("cpus", "--at", "2500ms", "--offset", f"box={offset}", tmp_path).values())
        )
        assert row["tid"] == tid


@pytest.mark.parametrize(
    ("offset", "status", "words"), [("a", 2, "HOST=DURATION"), ("a=3", 2, "unit"), ("c=1s", 1, "no host 'c'")]
)
def test_a_bad_offset_is_refused(sextant, two_hosts, offset, status, words):
    assert words in sextant("stats", "--offset", offset, two_hosts, status=status).stderr


def test_ranks_agree_on_offsets_and_on_a_clock_that_falls_back(sextant, two_hosts, tmp_path):
    stream = two_hosts / "a/stream_0"
    stream.write_bytes(stream.read_bytes() + b"".join(struct.pack("<BQI", 0, time, 99) for time in (5, 6)))
    arguments = "latency", *QUESTION, "--offset", "b=1=3s", "--format", "json", two_hosts
    alone = sextant(*arguments, status=0)
    assert '"doubtful": 1' in alone.stdout
    assert Job(sextant, tmp_path)(2, *arguments, status=0).stdout == alone.stdout
