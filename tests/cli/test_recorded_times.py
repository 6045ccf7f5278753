"""Where a wide timestamp falls back, users still read and give the times that were recorded."""

import re
import shlex

import pytest

from program_trace import columns
from stamped_traces import printed_times, stamped_trace
from viewer import Viewer

MS = 10**6
# Jobs of 100, 200, 900 and 300 ms. The clock falls back twice, and reads 2.1 s after each step.
TIMES = [time * MS for time in (66_000, 66_100, 500, 700, 2000, 2900, 1000, 1300, 2050, 2150)]


@pytest.fixture
def trace(tmp_path):
    return stamped_trace(tmp_path, TIMES, bits=64)


def selected(sextant, trace, query, *options):
    return [
        int(line)
        for line in sextant("sql", "--format", "csv", "-q", query, *options, trace, status=0).stdout.split()[
            1:
        ]
    ]


def test_sql_lists_events_at_their_recorded_times(sextant, trace):
    assert printed_times(sextant, trace) == TIMES
    assert selected(sextant, trace, "select time from events") == TIMES
    assert selected(sextant, trace, "select time from events order by time") == sorted(TIMES)
    assert selected(sextant, trace, f"select time from events where time <= {700 * MS}") == TIMES[2:4]
    assert selected(sextant, trace, "select time from events", "--filter", f"$time == {500 * MS}") == [
        500 * MS
    ]


def test_a_wild_stamp_is_listed_as_recorded(sextant, tmp_path):
    times = [1000 * MS, 2000 * MS, 2**50, 3000 * MS, 4000 * MS]
    assert selected(sextant, stamped_trace(tmp_path, times, bits=64), "select time from events") == times


def pairs(sextant, trace, *options):
    return columns(sextant.json("latency", "--table", "pairs", *options, trace)["pairs"], "start", "end")


def test_pairs_have_the_times_of_their_events(sextant, trace):
    assert pairs(sextant, trace) == list(zip(TIMES[::2], TIMES[1::2], strict=True))


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        (["--begin", "00:00:00.500000000Z"], TIMES[2::2]),
        (["--end", "0.7"], TIMES[0:4:2]),
        (["--begin", "0.4", "--end", "0.8"], [TIMES[2]]),
        (["--begin", "0", "--end", "100"], TIMES[::2]),
    ],
)
def test_a_recorded_time_chooses_its_own_stretch(sextant, trace, options, starts):
    assert [start for start, _ in pairs(sextant, trace, *options)] == starts
    query = "select start from latency_pairs"
    assert selected(sextant, trace, query, *options) == starts
    assert selected(sextant, trace, f"{query} where start < {600 * MS}", *options) == [TIMES[2]]


@pytest.mark.parametrize(
    ("time", "reason"), [("2.1", "reads this time 2 times"), ("30", "no part of the trace")]
)
def test_a_time_that_names_no_one_moment_is_refused(sextant, trace, time, reason):
    assert reason in sextant("latency", "--begin", time, trace, status=2).stderr


def test_the_command_that_why_offers_means_the_same_request(sextant, trace):
    story = sextant("why", "--over", "800ms", trace, status=0).stdout
    span = shlex.split(re.search(r"--begin \S+ --end \S+", story)[0])
    assert pairs(sextant, trace, *span) == [(2000 * MS, 2900 * MS)]


def test_the_viewer_keeps_one_line_of_time(sextant, trace):
    with Viewer(sextant, "--begin", "0.5", trace) as viewer:
        rows = viewer.get("events")["rows"]
        line = [int(row["time"]) for row in rows]
        assert [row["gap"] for row in rows[1:4]] == [str(100 * MS), None, str(200 * MS)]
        reply = viewer.get("run/latency", table="pairs", begin=f"{line[6]}ns")
    assert line == sorted(line)
    assert len(reply["tables"]["pairs"]["rows"]) == 2
    span = re.search(r"--begin \S+", reply["command"])[0].split()
    assert [start for start, _ in pairs(sextant, trace, *span)] == TIMES[6::2]
