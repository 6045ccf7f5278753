"""More threads than fit in memory come and go, and every one is accounted for.

The simulator's job N, from 1, has the name job-H and writes 100 bytes to /build/job-H.o, where H is a
hash of N.
"""

import csv
import io
import shutil

import pytest

from test_scale import simulate
from viewer import Viewer

JOBS, FIRST_TID = 260_000, 100_000


def name_of(job):
    return f"job-{job * 2654435761 % 2**32:08x}"


def rows_of(sextant, *arguments):
    return list(csv.DictReader(io.StringIO(sextant(*arguments, "--format", "csv", status=0).stdout)))


def jobs_among(rows, id_column, name="comm"):
    return sorted((int(row[id_column]), row[name]) for row in rows if row[name].startswith("job-"))


EVERY_JOB = [(FIRST_TID + job - 1, name_of(job)) for job in range(1, JOBS + 1)]


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = simulate(tmp_path_factory.mktemp("build") / "trace", f"-r {JOBS // 1000} -j 1000")
    yield folder
    shutil.rmtree(folder)


def test_the_history_and_the_graph_hold_every_job(sextant, build):
    sextant("index", build, status=0)
    threads = rows_of(sextant, "threads", "--table", "threads", build)
    assert jobs_among(threads, "tid") == EVERY_JOB
    running = [int(row["running"]) for row in threads]
    assert running == sorted(running, reverse=True)

    # A client waits for each of its jobs.
    totals = rows_of(sextant, "path", "--thread", "1000", "--table", "summary", build)
    on_path = set(jobs_among(totals, "tid"))
    forks = sextant.json("stats", "--filter", "parent_tid == 1000", build)["events"][0]["count"]
    assert on_path <= set(EVERY_JOB) and len(on_path) >= forks > JOBS / 8

    with Viewer(sextant, build) as viewer:
        busiest = viewer.get("rows", view="threads")
        assert (len(busiest["rows"]), busiest["omitted"]) == (10_000, JOBS + 12 - 10_000)
        found = viewer.get("rows", view="threads", search=name_of(JOBS).upper(), rows="t/0/1000")["rows"]
        assert sorted(row["tid"] for row in found) == [1000, FIRST_TID + JOBS - 1]
        born = viewer.get("slices", rows="t/0/200000")["rows"]["t/0/200000"]["slices"][0][0]
        assert 200_000 in [
            row["tid"] for row in viewer.get("rows", view="threads", begin=born, end=born)["rows"]
        ]


def test_io_names_every_process_and_file(sextant, build):
    assert jobs_among(rows_of(sextant, "io", "--table", "processes", build), "pid") == EVERY_JOB
    files = rows_of(sextant, "io", "--table", "files", build)
    assert sorted(
        (row["file"], row["written"]) for row in files if row["file"].startswith("/build/")
    ) == sorted((f"/build/{name}.o", "100") for _, name in EVERY_JOB)


def test_calls_are_followed_in_every_thread(sextant, build):
    functions = sextant.json("calls", build)["functions"]
    assert sum(row["calls"] for row in functions) == JOBS + 2 * JOBS // 1000


def test_each_life_of_a_reused_id_has_its_row(sextant, tmp_path):
    threads = rows_of(
        sextant, "threads", "--table", "threads", simulate(tmp_path / "trace", "-r 1 -j 80000 -i 7")
    )
    assert jobs_among(threads, "tid") == sorted((FIRST_TID + n % 7, name_of(n + 1)) for n in range(80_000))
    assert {row["switches"] for row in threads if row["comm"].startswith("job-")} == {"1"}


def test_system_calls_are_grouped_by_every_thread(sextant, build):
    groups = rows_of(sextant, "syscalls", "--by", "comm", "--table", "summary", build)
    writers = [row["comm"] for row in groups if row["name"] == "write" and row["count"] == "1"]
    assert sorted(writers) == sorted(name for _, name in EVERY_JOB)
    # The long-lived threads' groups were set aside many times over.
    whole = {row["name"]: row for row in rows_of(sextant, "syscalls", "--table", "summary", build)}
    (sleeps,) = [row for row in groups if row["name"] == "clock_nanosleep"]
    assert sleeps == whole["clock_nanosleep"] | {"comm": "client"}


def test_latencies_are_grouped_by_every_thread(sextant, build):
    calls = (
        "--from",
        "lttng_ust_libc:malloc",
        "--to",
        "lttng_ust_libc:free",
        "--key",
        "$tid",
        "--by",
        "$tid,$comm",
    )
    groups = rows_of(sextant, "latency", *calls, "--table", "summary", build)
    assert jobs_among([row for row in groups if row["pairs"] == "1"], "tid") == EVERY_JOB
    totals = [int(row["total"]) for row in groups]
    assert totals == sorted(totals, reverse=True)


def test_every_process_has_a_heap(sextant, build):
    heaps = rows_of(sextant, "memory", "--table", "heaps", build)
    assert jobs_among(heaps, "pid", "name") == EVERY_JOB
    assert {(row["peak"], row["frees"]) for row in heaps if row["name"].startswith("job-")} == {("48", "1")}
