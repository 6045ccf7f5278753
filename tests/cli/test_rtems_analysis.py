"""Record files as traces, and what the analyses make of RTEMS."""

import re

import pytest

from record_stream import (
    CALL,
    IDLE,
    IRQ_ENTRY,
    IRQ_EXIT,
    NAMELESS,
    RETURN,
    TASK,
    TICK,
    USER,
    item,
    stream,
    switch,
)

RECORDS = stream(
    switch(10, IDLE, TASK)
    + item(CALL, 0x1000, 12)
    + item(CALL, 0x2000, 13)
    + item(RETURN, 0x2000, 16)
    + item(USER, 7, 17)
    + switch(20, TASK, NAMELESS)
    + item(CALL, 0x2000, 21)
    + item(RETURN, 0x2000, 25)
    + item(USER + 1, 7, 26)
    + switch(30, NAMELESS, TASK)
    + item(RETURN, 0x1000, 32)
    + switch(40, TASK, IDLE)
    + item(IRQ_ENTRY, 5, 50)
    + item(IRQ_EXIT, 5, 53)
    + item(USER + 2, 0, 60)
)


@pytest.fixture(params=["records", "renamed", "old tool"])
def trace(request, sextant, tmp_path):
    records, out = tmp_path / "records", tmp_path / "out"
    records.write_bytes(RECORDS)
    if request.param == "records":
        return records
    sextant(
        "rtems",
        "-o",
        out,
        "--hostname",
        "board" if request.param == "renamed" else "RTEMS",
        records,
        status=0,
    )
    if request.param == "old tool":
        text, count = re.subn(r"rtems_record_version = .*;", "", (out / "metadata").read_text())
        assert count == 1
        (out / "metadata").write_text(text)
    return out


def test_cpus_and_irqs_add_up(sextant, trace):
    (cpu,) = sextant.json("cpus", "--begin", f"{10**9 + 10 * TICK}ns", trace)["cpus"]
    assert [cpu[use] // TICK for use in ("busy", "idle", "irq", "unknown")] == [30, 17, 3, 0]
    (irq,) = sextant.json("irqs", trace)["worst"]
    assert irq["duration"] == 3 * TICK


def test_a_thread_off_the_cpu_is_not_said_to_be_blocked_or_runnable(sextant, trace):
    threads = {row["tid"]: row for row in sextant.json("threads", trace)["threads"]}
    assert [threads[TASK][key] for key in ("comm", "running", "runnable", "blocked")] == [
        "WORK",
        20 * TICK,
        None,
        None,
    ]
    assert threads[NAMELESS]["comm"] == "0x0b010003"
    at = f"{10**9 + 25 * TICK}ns"
    now = {row["tid"]: row["status"] for row in sextant.json("threads", "--at", at, trace)["threads"]}
    assert now == {TASK: "unknown", NAMELESS: "running"}
    state = sextant("state", "--at", at, trace, status=0).stdout
    assert "WORK" in state
    assert "prio" not in state.lower()


def test_ids_are_decoded_for_people_and_numbers_for_programs(sextant, trace):
    text = sextant("threads", trace, status=0).stdout
    assert "0x0a010002 (Classic task 2)" in text
    assert "0x0b010003 (POSIX thread 3)" in text
    assert f",{TASK}," in sextant("threads", "--format", "csv", trace).stdout


def test_calls_are_followed_in_each_thread(sextant, trace):
    rows = sextant.json("calls", trace)["functions"]
    found = {row["function"]: (row["calls"], row["total"], row["self"]) for row in rows}
    assert found == {"0x1000": (1, 20 * TICK, 17 * TICK), "0x2000": (2, 7 * TICK, 7 * TICK)}


def test_latency_pairs_user_events(sextant, trace):
    (pair,) = sextant.json("latency", "--from", "USER_0", "--to", "USER_1", "--key", "data", trace)["worst"]
    assert (pair["latency"], pair["from_tid"], pair["to_tid"]) == (9 * TICK, TASK, NAMELESS)


def test_what_records_cannot_tell_gets_no_advice_for_linux(sextant, trace):
    assert "lttng" not in sextant("sched", trace, status=1).stderr


def test_two_files_are_two_hosts_and_each_is_converted_once(sextant, tmp_path):
    files = [tmp_path / "a", tmp_path / "b"]
    for file in files:
        file.write_bytes(RECORDS)
    assert len({row["host"] for row in sextant.json("cpus", *files, files[0])["cpus"]}) == 2
    converted = {path: path.stat().st_mtime_ns for path in sextant.cache.glob("*/stream_0")}
    assert len(converted) == 2
    sextant("stats", *files, status=0)
    assert {path: path.stat().st_mtime_ns for path in sextant.cache.glob("*/stream_0")} == converted
    files[0].write_bytes(RECORDS + item(USER + 9, 0, 70))
    assert "USER_9" in sextant("stats", files[0], status=0).stdout


def test_an_interrupt_that_switches_threads_is_still_a_pair(sextant, tmp_path):
    body = b"".join(
        item(IRQ_ENTRY, 5, tick)
        + switch(tick + 1, TASK + tick - 10, TASK + tick)
        + item(IRQ_EXIT, 5, tick + 2)
        for tick in range(10, 100, 10)
    )
    (tmp_path / "records").write_bytes(stream(body))
    pairs = sextant.json("latency", "--table", "pairs", tmp_path / "records")["pairs"]
    assert [pair["latency"] for pair in pairs] == [2 * TICK] * 9


def test_estimated_times_are_pointed_out_from_the_cache_too(sextant, tmp_path):
    (tmp_path / "records").write_bytes(stream(b"")[:-16] + item(USER, 1, 5))
    for _ in range(2):
        assert "estimates" in sextant("stats", tmp_path / "records", status=0).stderr
        assert list(sextant.cache.glob("*/stream_0"))
