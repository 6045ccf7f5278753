"""`why` and `path` where the trace stops short: requests that never end, and clocks that disagree."""

import pytest

from kernel_traces import SLEEPING
from test_latency_verdicts import MS, SECOND, requests, write
from test_packets import Host, packet
from test_why import DEMO, JOBS, PERIOD, Pool, pick, suggested

END = 50 * PERIOD


def begin_job(trace):
    """Gives its start and its worker."""
    trace.jobs += 1
    start, worker = trace.jobs * PERIOD, 10 + trace.jobs % 2
    trace.switch(start - 10, 0, 0, worker)
    trace.event(start, 0, "job_begin", id=trace.jobs, kind="read")
    trace.irq(END - 1, END, 1, 9)
    return start, worker


def test_a_request_that_hangs_is_followed_to_the_end_of_the_trace(sextant, tmp_path):
    trace = Pool().ordinary()
    start, worker = begin_job(trace)
    trace.enter(start + 400, 0, "futex", uaddr=0xABC0)
    trace.switch(start + 500, 0, worker, 0, SLEEPING)
    folder = trace.write(tmp_path)
    causes = sextant.json("why", *JOBS, folder)["causes"]
    assert pick(causes, "id", "open", "latency", "tid", "detail", "time")[0] == (
        (10, True, END - start, worker, "futex 0xabc0", END - start - 500)
    )
    text = sextant("why", *JOBS, folder, status=0).stdout
    assert text.startswith("1 of 10 pairs never ended")
    assert "worker-0 (10) was waiting in futex 0xabc0, and nothing had woken it" in text
    assert sextant.json(*suggested(text)[0])["path"][-1]["end"] == END


def test_a_request_that_is_starved_names_who_has_the_cpu(sextant, tmp_path):
    trace = Pool().ordinary()
    start, worker = begin_job(trace)
    trace.switch(start + 500, 0, worker, 30)
    causes = sextant.json("why", *JOBS, trace.write(tmp_path))["causes"]
    assert pick(causes, "open", "state", "detail")[0] == (True, "preempted", "by hog (30) on CPU 0")


def test_a_thread_that_went_on_to_other_requests_is_not_blamed(sextant, tmp_path):
    trace = Pool().ordinary()
    start, worker = begin_job(trace)
    trace.switch(start + 500, 0, worker, 0, SLEEPING)
    causes = sextant.json("why", *JOBS, trace.ordinary().write(tmp_path))["causes"]
    assert pick(causes, "id", "open", "tid", "state")[0] == (10, True, None, "unknown")
    assert "which thread was to end it" in causes[0]["detail"]


def test_a_request_begun_at_the_last_moment_is_only_counted(sextant, tmp_path):
    trace = write(tmp_path, requests(10, {9}), 90 * MS + 1000)
    tables = sextant.json("why", trace)
    assert tables["summary"][0]["open"] == 1 and not any(row["open"] for row in tables["causes"])


def test_without_a_kernel_trace_the_span_in_which_it_hangs_is_named(sextant, tmp_path):
    queries = requests(10, {4}, MS // 2, ("query_begin", "query_end"))
    trace = write(tmp_path, requests(10, {4}) + [(t + 10, *rest) for t, *rest in queries], SECOND)
    causes = sextant.json("why", "--from", "request_begin", trace)["causes"]
    assert pick(causes, "id", "detail", "time")[0] == (4, "query_begin to query_end", 960 * MS - 10)


def test_when_nothing_ended_the_requests_are_still_told(sextant, tmp_path):
    trace = Pool()
    trace.declare("job_end", id=0, kind="")
    start, worker = begin_job(trace)
    trace.switch(start + 500, 0, worker, 30)
    text = sextant("why", trace.write(tmp_path), *JOBS[:4], status=0).stdout
    assert text.startswith("1 of 1 pairs never ended") and "by hog" in text


def exchange(folder, ahead):
    """Thread 1 on a asks thread 2 on b, which computes for 3,000 ns."""
    a, b = Host("a"), Host("b", ahead)
    ask, reply = packet("10.0.0.1", "10.0.0.2", 1, 9, 100), packet("10.0.0.2", "10.0.0.1", 2, 9, 500, 109)
    for host, tid, data, time in (b, 2, ask, 12_000), (a, 1, reply, 16_000):
        host.softirq(host.ahead + time - 10, host.ahead + time + 20, 0, 3)
        host.receive(time, data)
        host.wake(host.ahead + time + 10, 0, tid)
        host.switch(host.ahead + time + 100, 0, 0, tid)
        host.switch(host.ahead + 20_000, 0, tid, 0, SLEEPING)
    a.switch(10_000, 0, 0, 1)
    a.send(11_000, ask)
    a.switch(11_100, 0, 1, 0, SLEEPING)
    b.switch(ahead + 10_000, 0, 2, 0, SLEEPING)
    b.send(15_100, reply)
    a.write(folder / "a")
    b.write(folder / "b")
    return folder


@pytest.mark.parametrize(
    ("ahead", "options", "crosses"),
    [(0, (), True), (-2000, (), False), (2000, (), False), (2000, ("--offset", "b=-2us"), True)],
)
def test_a_path_only_crosses_where_the_packets_allow_the_clocks(sextant, tmp_path, ahead, options, crosses):
    question = ("--host", "a", "--thread", 1, "--no-sync", *options, exchange(tmp_path, ahead))
    path = sextant.json("path", *question)["path"]
    longest = max(path[:-1], key=lambda row: row["time"])
    if crosses:
        assert pick([longest], "host", "tid", "state", "time") == [("b", 2, "running", 3000)]
    else:
        assert {row["host"] for row in path} == {"a"}
        assert longest["state"] == "unknown" and "clocks" in longest["detail"]


def test_the_demo_on_its_own_clocks_blames_no_other_host(sextant):
    causes = sextant.json("why", "--no-sync", "--top", 30, DEMO)["causes"]
    assert {row["host"] for row in causes} <= {"client", None}
    assert all(row["state"] == "unknown" and "clocks" in row["detail"] for row in causes[:4])


@pytest.mark.parametrize(
    ("op", "value", "words"),
    [
        (128, 2, "for a lock that keeper (20) held while it"),
        (134, 0, "for a lock that keeper (20) held while it"),
        (393, 0, "in futex 0xabc0 while keeper (20)"),
        (265, 4211, "in futex 0xabc0 while keeper (20)"),
    ],
    ids=["mutex", "inheriting mutex", "condition", "join"],
)
def test_only_a_wait_for_a_lock_is_called_one(sextant, tmp_path, op, value, words):
    def delay(trace, worker, start, end):
        trace.switch(start - 50, 1, 0, 20)
        trace.wait(worker, start, end, "futex", uaddr=0xABC0, op=op, val=value)
        trace.wake(end - 100, 1, worker)
        trace.switch(end, 1, 20, 0, SLEEPING)

    text = sextant("why", *JOBS, Pool().ordinary().job(delay, 9000).write(tmp_path), status=0).stdout
    assert f"worker-0 (10) waited {words} was running" in text
