"""Requests on sockets, in small traces that are written by hand. Each thread has a CPU of its own."""

import pytest

from kernel_traces import SLEEPING, KernelTrace
from test_scale import simulate

MS = 1_000_000
CLIENT, LOOP, WORKER = 1, 2, 3
OUTSIDE, FRONT, BACK, SERVICE_ADDRESS = 9, 1, 2, 96


class Flow:
    def __init__(self, source, destination):
        self.source, self.destination, self.sent = source, destination, 1

    def reversed(self):
        return Flow(self.destination, self.source)


class Servers(KernelTrace):
    def __init__(self):
        super().__init__(cpus=4, names={CLIENT: "client", LOOP: "loop", WORKER: "worker"})
        self.packets = 0
        for tid in self.names:
            self.switch(10, tid, 0, tid)

    def packet(self, time, cpu, event, flow, size):
        self.packets += 1
        ip = {"ihl": 5, "tot_len": 40 + size, "id": self.packets, "frag_off": 0}
        ip |= {"saddr": flow.source[0], "daddr": flow.destination[0]}
        tcp = {"source_port": flow.source[1], "dest_port": flow.destination[1], "seq": flow.sent}
        tcp |= {"ack_seq": 1, "data_offset": 5, "flags": 24, "check": self.packets}
        self.event(time, cpu, event, name="eth0", len=54 + size, **ip, **tcp)

    def arrive(self, time, flow, size, wakes=None):
        self.softirq(time - 10, time + 20, 0, 3)
        self.packet(time, 0, "net_if_receive_skb", flow, size)
        flow.sent += size
        if wakes:
            self.event(
                time + 10, 0, "sched_waking", comm=self.comm(wakes), tid=wakes, prio=20, target_cpu=wakes
            )

    def send(self, time, tid, fd, flow, size):
        self.syscall(time - 10, time + 10, tid, "sendto", size, fd=fd)
        self.packet(time, tid, "net_dev_queue", flow, size)

    def receive(self, time, tid, fd, size):
        self.syscall(time - 10, time, tid, "recvfrom", size, fd=fd)

    def poll(self, start, end, tid):
        """Sleeps until something wakes it just before `end`; or for good."""
        self.enter(start, tid, "epoll_wait", epfd=3)
        self.switch(start + 10, tid, tid, 0, SLEEPING)
        if end:
            self.switch(end - 10, tid, 0, tid)
            self.leave(end, tid, "epoll_wait", 1)

    def serve(self, time, fd, flow, work, idle_since, sizes=(50, 200), tid=LOOP):
        """A request that arrives at `time`. Returns when its server is idle again."""
        self.poll(idle_since, time + 100, tid)
        self.arrive(time, flow, sizes[0], wakes=tid)
        self.receive(time + 200, tid, fd, sizes[0])
        if work:
            answers = flow.reversed()
            answers.sent = flow.sent * 10
            self.send(time + work, tid, fd, answers, sizes[1])
        return time + (work or 0) + 100


def usual(trace, flow, count=12):
    idle = 100
    for i in range(count):
        idle = trace.serve((i + 1) * 10 * MS, 5, flow, MS, idle)
    return idle


def test_a_request_of_an_untraced_client_starts_when_it_arrives(sextant, tmp_path):
    trace = Servers()
    usual(trace, Flow((OUTSIDE, 40000), (FRONT, 80)))
    rows = sextant.json("requests", "--table", "requests", trace.write(tmp_path))["requests"]
    assert [(row["start"], row["latency"]) for row in rows] == [(i * 10 * MS, MS) for i in range(1, 13)]
    assert {(row["service"], row["client_port"], row["label"]) for row in rows} == {("loop", 40000, None)}


def test_a_request_that_is_never_answered_is_open_and_comes_first(sextant, tmp_path):
    trace, flow = Servers(), Flow((OUTSIDE, 40000), (FRONT, 80))
    trace.serve(200 * MS, 5, flow, None, usual(trace, flow))
    trace.switch(900 * MS, CLIENT, CLIENT, 0, SLEEPING)
    folder = trace.write(tmp_path)
    (service,) = sextant.json("requests", folder)["services"]
    assert (service["requests"], service["open"]) == (12, 1)
    first = sextant.json("why", folder)["causes"][0]
    assert (first["open"], first["latency"], first["cause"], first["waiter_tid"]) == (
        True,
        700 * MS,
        "cpu",
        LOOP,
    )
    assert sextant("requests", "--check", "max < 100ms", folder).status == 4


def test_a_request_that_is_never_read_queues_behind_the_one_that_hangs(sextant, tmp_path):
    trace, one, other = Servers(), Flow((OUTSIDE, 40000), (FRONT, 80)), Flow((OUTSIDE, 40001), (FRONT, 80))
    trace.serve(200 * MS, 5, one, None, usual(trace, one))
    trace.arrive(300 * MS, other, 50)
    trace.switch(900 * MS, CLIENT, CLIENT, 0, SLEEPING)
    rows = sextant.json("why", trace.write(tmp_path))["causes"]
    first = next(row for row in rows if row["client_port"] == 40001)
    assert (first["open"], first["cause"], first["culprit_tid"], first["time"]) == (
        True,
        "queue",
        LOOP,
        600 * MS,
    )


def test_a_request_across_lost_events_gets_no_cause(sextant, tmp_path):
    trace, flow = Servers(), Flow((OUTSIDE, 40000), (FRONT, 80))
    trace.serve(200 * MS, 5, flow, 500 * MS, usual(trace, flow))
    trace.lose(LOOP, 300 * MS, 400 * MS)
    rows = sextant.json("why", trace.write(tmp_path))["causes"]
    assert {row["cause"] for row in rows if row["start"] == 200 * MS} <= {"unknown"}
    assert sum(row["rank"] == 1 and row["latency"] == MS for row in rows) >= 9


def test_several_requests_at_once_on_a_connection_are_not_paired(sextant, tmp_path):
    trace, flow = Servers(), Flow((OUTSIDE, 40000), (FRONT, 80))
    answers = flow.reversed()
    for i in range(1, 20):  # The next request always arrives before the last is answered.
        trace.arrive(i * MS, flow, 50)
        if i > 1:
            trace.send(i * MS + 100, LOOP, 5, answers, 200)
            answers.sent += 200
        trace.receive(i * MS + 200, LOOP, 5, 50)
    result = sextant("requests", "--service", "loop", trace.write(tmp_path), status=1)
    assert "connections to loop carry several requests at once" in result.stderr


@pytest.mark.parametrize("dialled", [(BACK, 8000), (SERVICE_ADDRESS, 443)], ids=["direct", "NAT"])
def test_a_call_leads_to_the_worker_that_served_it(sextant, tmp_path, dialled):
    trace, idle, worker_idle = Servers(), 100, 100
    outer, sent, seen = (
        Flow((OUTSIDE, 40000), (FRONT, 80)),
        Flow((FRONT, 50000), dialled),
        Flow((FRONT, 50000), (BACK, 8000)),
    )
    back, answers = sent.reversed(), outer.reversed()
    for i, work in enumerate([MS] * 12 + [80 * MS]):
        time = (i + 1) * 100 * MS
        trace.serve(time, 5, outer, None, idle)
        trace.send(time + 1000, LOOP, 6, sent, 70)
        sent.sent += 70
        worker_idle = trace.serve(time + 2000, 9, seen, work, worker_idle, (70, 300), WORKER)
        trace.poll(time + 1100, time + work + 3100, LOOP)
        trace.arrive(time + work + 3000, back, 300, wakes=LOOP)
        trace.receive(time + work + 3200, LOOP, 6, 300)
        trace.send(time + work + 4000, LOOP, 5, answers, 200)
        answers.sent += 200
        idle = time + work + 4100
    folder = trace.write(tmp_path)
    first = sextant.json("why", folder)["causes"][0]
    assert (first["service"], first["cause"], first["waiter_tid"]) == ("loop", "cpu", WORKER)
    assert first["time"] == 80 * MS - 90  # From when it got its CPU.
    calls = sextant.json("requests", folder)["calls"]
    assert [(row["to"], row["per_request"]) for row in calls if row["from"] == "loop"] == [("worker", 1)]


def test_each_of_many_connections_keeps_its_own_requests(sextant, tmp_path):
    folder = simulate(tmp_path / "trace", "-s 3000 -r 9000")
    sleeps = sextant.json("stats", "--filter", '$name == "syscall_entry_clock_nanosleep"', folder)
    rows = sextant.json("why", "--over", "10ms", folder)["causes"]
    first = [row for row in rows if row["rank"] == 1]
    assert len(first) == next(iter(sleeps.values()))[0]["count"] > 20
    assert {(row["cause"], row["waiter_comm"]) for row in first} == {("timer", "worker")}


def test_an_event_loops_own_pair_of_events_follows_its_request(sextant, tmp_path):
    """While one request waits for the worker, another client's keep waking the loop."""
    trace, outer, other = Servers(), Flow((OUTSIDE, 40000), (FRONT, 80)), Flow((OUTSIDE, 40001), (FRONT, 80))
    call = Flow((FRONT, 50000), (BACK, 8000))
    trace.serve(MS, 5, outer, None, 100)
    trace.event(MS + 500, LOOP, "job_begin", id=1)
    trace.send(MS + 1000, LOOP, 6, call, 70)
    trace.serve(MS + 2000, 9, call, 80 * MS, 100, (70, 300), WORKER)
    idle = MS + 1100
    for i in range(1, 9):
        idle = trace.serve(i * 10 * MS, 7, other, 5000, idle)
    trace.poll(idle, 81 * MS + 3100, LOOP)
    trace.arrive(81 * MS + 3000, call.reversed(), 300, wakes=LOOP)
    trace.receive(81 * MS + 3200, LOOP, 6, 300)
    trace.send(81 * MS + 4000, LOOP, 5, outer.reversed(), 200)
    trace.event(81 * MS + 5000, LOOP, "job_end", id=1)
    pair = ("--from", "job_begin", "--to", "job_end", "--key", "id")
    first = sextant.json("why", *pair, trace.write(tmp_path))["causes"][0]
    assert (first["cause"], first["waiter_tid"], first["time"]) == ("cpu", WORKER, 80 * MS - 90)


@pytest.mark.parametrize(("delay", "cause"), [(5 * MS, "preempted"), (300 * MS, "throttled")])
def test_only_a_long_wait_on_an_idle_cpu_is_throttling(sextant, tmp_path, delay, cause):
    trace, flow = Servers(), Flow((OUTSIDE, 40000), (FRONT, 80))
    trace.poll(usual(trace, flow), 200 * MS + delay, LOOP)
    trace.arrive(200 * MS, flow, 50, wakes=LOOP)
    trace.receive(200 * MS + delay + 100, LOOP, 5, 50)
    trace.send(200 * MS + delay + 1000, LOOP, 5, flow.reversed(), 200)
    first = sextant.json("why", trace.write(tmp_path))["causes"][0]
    assert (first["cause"], first["time"]) == (cause, delay - 20)


def test_lost_events_could_hide_a_slow_request_from_a_check(sextant, tmp_path):
    trace = Servers()
    usual(trace, Flow((OUTSIDE, 40000), (FRONT, 80)))
    trace.switch(900 * MS, CLIENT, CLIENT, 0, SLEEPING)
    sextant("requests", "--check", "max < 100ms", trace.write(tmp_path / "whole"), status=0)
    trace.lose(LOOP, 300 * MS, 700 * MS, count=50)
    sextant("requests", "--check", "max < 100ms", trace.write(tmp_path / "lossy"), status=4)
