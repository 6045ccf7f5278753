"""syscalls, sched, irqs and io, on traces made by hand."""

import pytest

from kernel_traces import DEAD, FLUSH, PREFLUSH, SLEEPING, WRITE, KernelTrace

CLOEXEC = 0o2000000


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def trace():
    """Threads 7 and 8, each a process, run on CPUs 0 and 1 from time 10."""
    trace = KernelTrace(cpus=2, names={7: "alice", 8: "bob"}, end=10000)
    for cpu, tid in enumerate((7, 8)):
        trace.switch(10, cpu, 0, tid)
        trace.dump_thread(20, cpu, tid)
    return trace


@pytest.fixture
def ask(sextant, trace, tmp_path):
    return lambda *arguments: sextant.json(*arguments, trace.write(tmp_path))


@pytest.fixture
def calls(trace):
    trace.syscall(100, 110, 0, "read", 5, fd=3)
    trace.syscall(200, 230, 0, "read", -11, fd=4)
    trace.syscall(150, 400, 1, "read", 0, fd=3)
    trace.syscall(500, 501, 1, "mmap", -(2**20))


@pytest.mark.usefixtures("calls")
def test_calls_are_summed_by_name_with_their_failures(ask):
    answer = ask("syscalls", "--top", 1)
    figures = columns(answer["summary"], "host", "name", "count", "min", "p99", "max", "total", "failed")
    assert figures == [("box", "read", 3, 10, 250, 250, 290, 1), ("box", "mmap", 1, 1, 1, 1, 1, 0)]
    worst = columns(answer["worst"], "duration", "start", "end", "tid", "pid", "comm", "cpu", "result")
    assert worst == [(250, 150, 400, 8, 8, "bob", 1, 0)]
    assert sum(row["count"] for row in answer["histogram"]) == 4


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize(
    ("options", "durations"),
    [
        (["--filter", "fd == 3"], [250, 10]),
        (["--filter", "ret == -11"], [30]),
        (["--filter", '$comm == "alice" && ret >= 0'], [10]),
        (["--filter", '$name != "syscall_entry_read"'], [1]),
        (["--filter", "fd == 3 && ret > 0"], [10]),
        (["--filter", "(ret <= 0 && (fd == 4 || fd == 3)) && $tid"], [250, 30]),
        (["--filter", "$pid == 8"], [250, 1]),
        (["--begin", "150ns", "--end", "200ns"], [250, 30]),
        (["--begin", "151ns", "--end", "499ns"], [30]),
    ],
)
def test_a_call_is_chosen_by_its_start_and_keeps_its_length(ask, options, durations):
    assert [row["duration"] for row in ask("syscalls", *options)["worst"]] == durations


@pytest.mark.usefixtures("calls")
def test_by_takes_plain_words_and_fields_of_either_event(ask):
    rows = ask("syscalls", "--by", "comm, tid,cpu", "--by", "fd,ret", "--filter", "fd > 0")["summary"]
    expected = [("bob", 8, 1, 3, 0), ("alice", 7, 0, 4, -11), ("alice", 7, 0, 3, 5)]
    assert columns(rows, "comm", "tid", "cpu", "fd", "ret") == expected


def test_a_call_follows_its_thread_and_strays_spoil_nothing(sextant, trace, tmp_path):
    trace.leave(50, 0, "poll")
    trace.enter(100, 0, "poll")
    trace.switch(110, 0, 7, 0, SLEEPING)
    trace.enter(120, 1, "exit_group")
    trace.switch(130, 1, 8, 7, DEAD)
    trace.leave(140, 1, "poll")
    assert columns(sextant.json("syscalls", trace.write(tmp_path))["worst"], "duration", "tid") == [(40, 7)]
    notes = sextant("syscalls", tmp_path, status=0).stderr
    assert "exits with no entry, left out: 1" in notes
    assert "entries with no exit, left out: 1" in notes


def test_hosts_are_kept_apart(sextant, tmp_path):
    for host, end in ("a", 30), ("b", 50):
        trace = KernelTrace(host=host)
        trace.switch(10, 0, 0, 7)
        trace.syscall(20, end, 0, "sync")
        trace.write(tmp_path / host)
    assert columns(sextant.json("syscalls", tmp_path)["summary"], "host", "total") == [("b", 30), ("a", 10)]


def test_a_wait_runs_from_the_queueing_and_names_the_waker(ask, trace):
    trace.switch(100, 1, 8, 0, SLEEPING)
    trace.wake(200, 0, 8)
    trace.wake(210, 1, 8, "sched_wakeup")
    trace.switch(250, 1, 0, 8)
    trace.switch(300, 1, 8, 9, SLEEPING)
    trace.irq(400, 430, 0, 25)
    trace.wake(410, 0, 8)
    trace.wake(420, 0, 8, "sched_wakeup")
    trace.switch(500, 1, 9, 8)
    trace.switch(600, 1, 8, 9)  # Neither of these two sleeps, so the wake-up starts no wait.
    trace.wake(650, 0, 9)
    trace.wake(660, 0, 9, "sched_wakeup")
    trace.switch(700, 1, 9, 8)
    trace.switch(800, 1, 8, 9)
    answer = ask("sched", "--by", "cpu", "--filter", "$tid > 7")
    assert columns(answer["summary"], "name", "cpu", "count") == [("bob", 1, 3), ("t9", 1, 2)]
    assert columns(answer["worst"], "duration", "tid", "waker", "waker_tid", "previous_tid", "kind") == [
        (100, 9, None, None, 8, "preempted"),
        (100, 8, None, None, 9, "preempted"),
        (100, 9, None, None, 8, "preempted"),
        (80, 8, "irq 25 eth0", None, 9, "wakeup"),
        (40, 8, "alice", 7, 0, "wakeup"),
    ]


def test_interrupts_nest(ask, trace):
    trace.irq(None, 50, 0, 25)
    trace.softirq(100, 200, 0, 3)
    trace.irq(110, 130, 0, 25)
    trace.vector(150, 155, 0)
    trace.irq(120, 127, 1, 25)
    assert columns(ask("irqs")["worst"], "name", "duration", "nested", "cpu", "comm") == [
        ("softirq NET_RX", 100, 25, 0, "alice"),
        ("irq 25 eth0", 20, 0, 0, "alice"),
        ("irq 25 eth0", 7, 0, 1, "bob"),
        ("local_timer", 5, 0, 0, "alice"),
    ]


def test_block_requests_pair_by_disk_and_sector(ask, trace):
    trace.issue(100, 0, 8, tid=7)
    trace.issue(101, 0, 8, tid=7, dev=8 << 20 | 16)
    trace.issue(110, 1, 16, rwbs=WRITE, tid=8)
    trace.complete(120, 0, 16, rwbs=WRITE)
    trace.issue(130, 0, 0, 0, FLUSH | PREFLUSH, tid=7)
    trace.complete(131, 0, 16, 0, WRITE)  # The write once more.
    trace.complete(135, 0, -1, 0, FLUSH | PREFLUSH)
    trace.complete(200, 1, 8, 2)
    trace.complete(300, 1, 10, 6)
    trace.complete(401, 1, 8, error=-5, dev=8 << 20 | 16)
    trace.issue(500, 0, 64, tid=7)
    trace.issue(510, 0, 64, tid=7)  # The driver had turned it down.
    trace.complete(511, 0, 64)
    trace.dump_disk(600, 0, "vda")
    answer = ask("io")
    assert columns(answer["worst"], "name", "duration", "bytes", "sector", "comm") == [
        ("8:16 read", 300, 4096, 8, "alice"),
        ("vda read", 200, 4096, 8, "alice"),
        ("vda write", 10, 4096, 16, "bob"),
        ("vda flush", 5, 0, None, "alice"),
        ("vda read", 1, 4096, 64, "alice"),
    ]
    assert [row["failed"] for row in answer["summary"]] == [1, 0, 0, 0]


def test_block_flags_may_be_letters(ask, trace):
    for n, (letters, sectors) in enumerate([("RA", 8), ("FWFS", 8), ("FF", 0), ("DS", 8)]):
        trace.issue(100 * n + 100, 0, 0, sectors, letters)
        trace.complete(100 * n + 150 - n, 0, 0, sectors, letters)
    names = [row["name"] for row in ask("io")["worst"]]
    assert names == ["254:0 read", "254:0 write", "254:0 flush", "254:0 discard"]


class Script:
    """Makes calls on one CPU, one after the other."""

    def __init__(self, trace, cpu, time):
        self.trace, self.cpu, self.time = trace, cpu, time

    def __call__(self, call, ret, results=None, **arguments):
        self.time += 10
        self.trace.enter(self.time, self.cpu, call, **arguments)
        self.trace.leave(self.time + 1, self.cpu, call, ret, **(results or {}))


def traffic(answer):
    return {row["file"]: (row["read"], row["written"]) for row in answer["files"]}


def test_bytes_go_to_what_a_descriptor_stands_for_at_the_time(ask, trace):
    call = Script(trace, 0, 100)
    trace.dump_file(30, 0, 7, 1, "/dev/tty")
    call("write", 1, fd=1)
    call("openat", 3, dfd=-100, filename="/etc", flags=0)
    call("openat", 4, dfd=3, filename="hosts", flags=0)
    call("openat", -2, dfd=3, filename="absent", flags=0)
    call("dup2", 1, oldfd=4, newfd=1)
    call("close", 0, fd=4)
    trace.dump_file(call.time + 5, 1, 7, 4, "out of date")
    call("read", 2, fd=1)
    call("read", 4, fd=4)
    call("read", -11, fd=1)
    call("pipe2", 0, {"fildes": [5, 6]}, flags=0)
    call("writev", 8, fd=6)
    call("socket", 7, family=2, type=1)
    call("connect", -115, fd=7, dport=80, v4addr=[192, 0, 2, 1])
    call("sendfile64", 16, out_fd=7, in_fd=1)
    call("accept", 8, {"sport": 999, "v6addr": [0, 0, 0, 0, 0, 0, 0, 1]}, fd=9)
    call("recvfrom", 32, fd=8)
    answer = ask("io")
    assert traffic(answer) == {
        "/dev/tty": (0, 1),
        "/etc/hosts": (18, 0),
        None: (4, 0),
        "pipe": (0, 8),
        "socket to 192.0.2.1:80": (0, 16),
        "socket from [::1]": (32, 0),
    }
    totals = columns(answer["processes"], "pid", "comm", "read", "written", "reads", "writes")
    assert totals == [(7, "alice", 54, 25, 4, 3)]


def test_threads_share_descriptors_and_children_copy_them(ask, trace):
    parent, other = Script(trace, 0, 100), Script(trace, 1, 400)
    parent("open", 3, filename="kept", flags=0)
    parent("open", 4, filename="private", flags=CLOEXEC)
    trace.fork(200, 0, 7, 20)
    trace.fork(210, 0, 7, 21, child_pid=7)
    parent.time = 300
    parent("close", 0, fd=3)
    parent("open", 3, filename="later", flags=0)
    trace.switch(400, 1, 8, 20)
    other("read", 1, fd=4)
    trace.exec(415, 1, 20, "/bin/cat")
    other("read", 2, fd=3)
    other("read", 4, fd=4)
    trace.switch(435, 1, 20, 21, DEAD)
    other("read", 8, fd=3)
    answer = ask("io")
    assert traffic(answer) == {"private": (1, 0), "kept": (2, 0), None: (4, 0), "later": (8, 0)}
    assert columns(answer["processes"], "pid", "read") == [(7, 8), (20, 7)]


def test_closing_a_range_spares_a_copy_above_it(ask, trace):
    call = Script(trace, 0, 100)
    call("open", 3, filename="low", flags=0)
    call("open", 4, filename="copied", flags=0)
    call("fcntl", 10, fd=4, cmd=0, arg=10)
    call("close_range", 0, fd=4, max_fd=9, flags=0)
    call("read", 1, fd=3)
    call("read", 2, fd=4)
    call("read", 4, fd=10)
    assert traffic(ask("io")) == {"low": (1, 0), None: (2, 0), "copied": (4, 0)}


def test_nothing_pairs_across_lost_events(ask, trace):
    trace.syscall(50, 60, 1, "open", 3, filename="before", flags=0)
    trace.switch(70, 0, 7, 9, SLEEPING)
    trace.wake(80, 0, 7)
    trace.issue(90, 1, 8)
    trace.syscall(100, 600, 0, "pause")
    trace.irq(110, 500, 0, 25)
    trace.lose(0, 200, 300)
    trace.complete(510, 1, 8)
    trace.switch(700, 0, 9, 7)
    trace.syscall(800, 810, 1, "read", 5, fd=3)
    assert [row["name"] for row in ask("syscalls")["summary"]] == ["open", "read"]
    assert ask("sched")["summary"] == ask("irqs")["summary"] == ask("io")["summary"] == []
    assert traffic(ask("io")) == {None: (5, 0)}


@pytest.mark.parametrize("command", ["syscalls", "sched", "irqs", "io"])
def test_a_trace_without_the_events_is_told_how_to_record_them(sextant, demo_trace, command):
    assert "lttng enable-event" in sextant(command, demo_trace, status=1).stderr


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize("by", ["tid,", "tid tid", ",".join(["tid"] * 31)])
def test_a_wrong_by_is_a_usage_error(sextant, trace, tmp_path, by):
    assert "--by" in sextant("syscalls", "--by", by, trace.write(tmp_path), status=2).stderr


def test_a_full_packet_may_have_lost_events_before_its_first(ask, trace):
    trace.enter(100, 0, "pause")
    trace.lose(0, 100, 5000)
    trace.leave(1000, 0, "pause")
    for time in range(1010, 2000, 10):
        trace.syscall(time, time + 1, 0, "sync")
    trace.switch(1005, 0, 7, 9)
    assert [row["name"] for row in ask("syscalls")["summary"]] == ["sync"]
