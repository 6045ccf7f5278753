"""The Linux model beyond a plain kernel: threaded interrupts, PREEMPT_RT, hotplug, exec, perf."""

import re
import struct
import tarfile

import pytest

from harness import ROOT
from kernel_traces import DEAD, FLUSH, PREFLUSH, RUNNABLE, SLEEPING, UNINTERRUPTIBLE, KernelTrace
from waits import assert_waits_agree

ZOMBIE, PARKED, PREEMPTED = 32, 64, 256
NET_RX, BLOCK = 3, 4
APP, BYSTANDER, HANDLER, HOG = 7, 8, 30, 40
NAMES = {APP: "app", BYSTANDER: "bystander", HANDLER: "irq/28-nvme", HOG: "hog"}


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def ask(sextant, tmp_path):
    def run(trace, *arguments):
        return sextant.json(*arguments, trace.write(tmp_path))

    return run


def path(ask, trace, tid, begin, end):
    answer = ask(trace, "path", "--thread", tid, "--begin", f"{begin}ns", "--end", f"{end}ns")
    return pick(answer["path"], "comm", "state", "time")


def anomalies(ask, trace):
    return [row for row in ask(trace, "state")["state"] if row["attribute"].startswith("anomalies")]


def sleeping_app(names=NAMES, kind=KernelTrace):
    """From time 100 the app waits, and a bystander has CPU 0."""
    trace = kind(cpus=2, names=names)
    trace.switch(10, 0, HANDLER, BYSTANDER, SLEEPING)
    trace.switch(10, 1, 0, APP)
    trace.switch(100, 1, APP, 0, UNINTERRUPTIBLE)
    return trace


def call_handler(trace, time, traced=True):
    if traced:
        trace.irq(time - 20, None, 0, 28, "nvme")
        trace.event(time - 10, 0, "irq_handler_exit", irq=28, ret=2)
    trace.wake(time, 0, HANDLER)


def wake_app(trace, time):
    trace.wake(time, 0, APP)
    trace.switch(time + 10, 1, 0, APP)


# Threaded interrupts


@pytest.mark.parametrize("interrupts_traced", [True, False])
@pytest.mark.parametrize("softirq", [False, True])
def test_a_disk_wait_through_a_handler_thread_is_the_disks(ask, interrupts_traced, softirq):
    trace = sleeping_app()
    call_handler(trace, 100_000, interrupts_traced)
    trace.switch(100_050, 0, BYSTANDER, HANDLER)
    if softirq:
        trace.softirq(100_050, 100_300, 0, BLOCK)
    trace.complete(100_100, 0, 8)
    wake_app(trace, 100_200)
    assert path(ask, trace, APP, 100, 100_200) == [
        ("app", "disk", 99_900),
        ("irq/28-nvme", "preempted", 50),
        ("irq/28-nvme", "interrupted" if softirq else "running", 150),
    ]
    (wait,) = (row for row in ask(trace, "sched")["worst"] if row["tid"] == HANDLER)
    assert (wait["waker"], wait["waker_tid"]) == ("irq 28 nvme" if interrupts_traced else "irq", None)


@pytest.mark.parametrize("cpu", [0, 2])
def test_a_handler_may_be_preempted_between_the_completion_and_the_wake_up(ask, cpu):
    trace = sleeping_app()
    trace.cpus = 3
    call_handler(trace, 1000)
    trace.switch(1050, 0, BYSTANDER, HANDLER)
    trace.complete(1100, 0, 8)
    trace.switch(1150, 0, HANDLER, HOG)
    trace.complete(1160, 0, 8, dev=1)
    trace.switch(1200, cpu, 0 if cpu else HOG, HANDLER)
    trace.wake(1250, cpu, APP)
    trace.switch(1260, 1, 0, APP)
    (row,) = ask(trace, "path", "--thread", APP, "--begin", "100ns", "--end", "1000ns")["path"]
    assert (row["state"], row["detail"]) == ("disk", "device 254:0")


def test_the_disk_is_not_blamed_for_a_handler_that_is_kept_from_its_cpu(ask):
    trace = sleeping_app()
    trace.switch(150, 0, BYSTANDER, HOG)
    call_handler(trace, 1000)
    trace.switch(9000, 0, HOG, HANDLER)
    trace.complete(9010, 0, 8)
    wake_app(trace, 9020)
    assert path(ask, trace, APP, 100, 9000) == [("app", "disk", 900), ("irq/28-nvme", "preempted", 8000)]


def test_a_handler_that_is_still_running_gets_a_second_interrupt(ask):
    trace = sleeping_app()
    call_handler(trace, 200)
    trace.switch(210, 0, BYSTANDER, HANDLER)
    trace.irq(4990, None, 0, 28, "nvme")
    trace.event(5000, 0, "irq_handler_exit", irq=28, ret=2)
    trace.complete(5010, 0, 8)
    wake_app(trace, 5020)
    assert path(ask, trace, APP, 100, 5020) == [("app", "disk", 4900), ("irq/28-nvme", "running", 20)]


def test_an_interrupt_on_top_of_a_softirq_wakes_its_handler(ask):
    trace = sleeping_app()
    trace.softirq(500, 2000, 0, NET_RX)
    call_handler(trace, 1000)
    trace.switch(2100, 0, BYSTANDER, HANDLER)
    assert path(ask, trace, HANDLER, 10, 1000) == [("irq/28-nvme", "interrupted", 990)]


def test_a_thread_still_wakes_others_after_a_threaded_interrupt(ask):
    trace = sleeping_app()
    trace.irq(900, None, 0, 28, "nvme")
    trace.event(1000, 0, "irq_handler_exit", irq=28, ret=2)  # Its handler is awake already.
    wake_app(trace, 1010)
    assert path(ask, trace, APP, 100, 900) == [("bystander", "running", 800)]


def test_a_handler_that_waits_for_a_lock_is_woken_by_its_holder(ask):
    trace = sleeping_app()
    trace.switch(200, 1, 0, HANDLER)
    trace.switch(300, 1, HANDLER, 0, UNINTERRUPTIBLE)
    trace.wake(900, 0, HANDLER)
    assert path(ask, trace, HANDLER, 300, 900) == [("bystander", "running", 600)]


@pytest.mark.parametrize(
    ("name", "softirq"),
    [("irq/28-eth0", True), ("irq/28-eth0", False), ("napi/eth0-8", False), ("ksoftirqd/0", True)],
)
def test_a_packet_through_a_kernel_thread_is_the_networks(ask, name, softirq):
    trace = sleeping_app({**NAMES, HANDLER: name})
    trace.irq(900, 1100 if "napi" in name else None, 0, 28)
    if "napi" not in name:
        trace.event(990, 0, "irq_handler_exit", irq=28, ret=2)
    trace.wake(1000, 0, HANDLER)
    trace.switch(2000, 0, BYSTANDER, HANDLER)
    if softirq:
        trace.softirq(2010, 90_000, 0, NET_RX)
    trace.event(2020, 0, "net_if_receive_skb", name="eth0")
    wake_app(trace, 80_000)
    assert path(ask, trace, APP, 100, 80_000) == [("app", "network", 79_900)]


# PREEMPT_RT


@pytest.mark.parametrize("state", [PREEMPTED, UNINTERRUPTIBLE])
@pytest.mark.parametrize("cpu", [0, 1])
def test_a_softirq_leaves_the_cpu_with_its_thread(ask, state, cpu):
    trace = KernelTrace(cpus=2, names=NAMES)
    trace.declare("sched_waking", tid=0)
    trace.switch(0, 0, 0, HANDLER)
    trace.softirq(10, None, 0, NET_RX)
    trace.irq(20, 25, 0, 5)
    trace.switch(60, 0, HANDLER, HOG, state)
    trace.softirq(100, 107, 0, NET_RX)
    trace.irq(200, 203, 0, 5)
    trace.switch(500, 0, HOG, 0, SLEEPING)
    trace.switch(560, cpu, 0, HANDLER)
    trace.softirq(None, 620, cpu, NET_RX)
    trace.switch(700, cpu, HANDLER, 0, SLEEPING)
    rows = [row for row in ask(trace, "irqs")["worst"] if "NET_RX" in row["name"]]
    assert pick(rows, "duration", "nested", "start", "end", "tid") == [
        (110, 5, 10, 620, HANDLER),
        (7, 0, 100, 107, HOG),
    ]
    assert sum(row["irq"] for row in ask(trace, "cpus")["cpus"]) == 120
    assert path(ask, trace, HOG, 60, 100) == [("hog", "running", 40)]
    assert pick(ask(trace, "threads", "--at", "600ns", "--filter", "$tid == 30")["threads"], "status") == [
        ("interrupted",)
    ]
    assert not anomalies(ask, trace)


def test_a_softirq_that_resumes_is_still_the_waker(ask):
    trace = sleeping_app()
    trace.softirq(200, 900, 0, NET_RX)
    trace.switch(300, 0, BYSTANDER, HOG, PREEMPTED)
    trace.softirq(400, 500, 0, BLOCK)
    trace.complete(450, 0, 8)
    trace.switch(600, 0, HOG, BYSTANDER, SLEEPING)
    wake_app(trace, 800)
    assert path(ask, trace, APP, 100, 800) == [("app", "network", 700)]


def test_a_softirq_whose_exit_is_missing_ends_at_the_switch(ask):
    trace = KernelTrace()
    trace.switch(0, 0, 0, APP)
    trace.softirq(10, None, 0, NET_RX)
    trace.switch(20, 0, APP, HOG)
    trace.switch(100, 0, HOG, APP)
    trace.syscall(500, 510, 0, "read")
    trace.softirq(600, 605, 0, NET_RX)
    assert pick(ask(trace, "cpus")["cpus"], "irq") == [(15,)]


# perf


class PerfTrace(KernelTrace):
    """Each event gets `flags` as perf's common_flags."""

    machine, flags = "x86_64", 0

    def event(self, time, cpu, event, /, **fields):
        super().event(time, cpu, event, common_flags=self.flags, **fields)

    def write(self, folder):
        metadata = super().write(folder) / "metadata"
        env = f'tracer_name = "perf"; machine = "{self.machine}";'
        metadata.write_text(re.sub("tracer_name.*", env, metadata.read_text()))
        return folder


@pytest.mark.parametrize(
    ("flags", "waker", "cause"),
    [
        (0x01, "bystander", ("bystander", "running")),
        (0x81, "bystander", ("bystander", "running")),  # It only holds softirqs off.
        (0x09, "irq", ("app", "interrupted")),
        (0x11, "softirq", ("app", "interrupted")),
        (0x19, "irq", ("app", "interrupted")),
    ],
)
def test_perfs_flags_say_whether_an_interrupt_woke_a_thread(ask, flags, waker, cause):
    trace = sleeping_app(kind=PerfTrace)
    trace.declare("irq:softirq_entry", vec=0)  # As when a filter has left only the scheduler's events.
    trace.flags = flags
    trace.wake(1000, 0, APP)
    trace.flags = 0
    trace.switch(1010, 1, 0, APP)
    assert path(ask, trace, APP, 100, 1000) == [(*cause, 900)]
    assert pick(ask(trace, "sched")["worst"], "waker") == [(waker,)]


@pytest.mark.parametrize(
    ("event", "state"), [("block_rq_complete", "disk"), ("netif_receive_skb", "network")]
)
def test_an_interrupt_that_only_perfs_flags_show_is_known_by_its_work(ask, event, state):
    trace = sleeping_app(kind=PerfTrace)
    trace.flags = 0x10
    trace.event(990, 0, event, dev=1)
    wake_app(trace, 1000)
    assert path(ask, trace, APP, 100, 1000) == [("app", state, 900)]


@pytest.mark.parametrize("cpus", [1, 2])
def test_a_thread_sent_to_a_cpu_that_perf_does_not_record_is_unknown(ask, cpus):
    trace = PerfTrace(cpus=cpus, names={21: "cpuhp/1"})
    trace.switch(0, 0, APP, 0, SLEEPING)
    trace.switch(10, 1, 0, 21)
    trace.event(100, 0, "sched:sched_wakeup", pid=APP, target_cpu=1)
    trace.switch(9000, 0, 0, APP)
    assert ask(trace, "sched")["summary"] == []
    app = ask(trace, "threads", "--filter", f"$tid == {APP}")["threads"]
    assert pick(app, "blocked", "runnable", "unknown") == [(100, 0, 8900)]


# From the kernel's own tables.
@pytest.mark.parametrize(
    ("machine", "number", "name"),
    [
        ("x86_64", 63, "uname"),
        ("aarch64", 63, "read"),
        ("riscv64", 98, "futex"),
        ("armv7l", 63, "dup2"),
        ("armv8l", 240, "futex"),
        ("i686", 240, "futex"),
        ("ppc64le", 221, "futex"),
        ("s390x", 238, "futex"),
        ("mips", 4003, "read"),
        ("aarch64", 999, "syscall_999"),
        ("vax", 0, "syscall_0"),
    ],
)
def test_calls_are_named_by_the_traces_architecture(ask, machine, number, name):
    trace = PerfTrace()
    trace.machine = machine
    trace.event(10, 0, "raw_syscalls:sys_enter", perf_tid=7, id=number)
    trace.event(20, 0, "raw_syscalls:sys_exit", perf_tid=7, id=number, ret=0)
    assert pick(ask(trace, "syscalls")["summary"], "name") == [(name,)]


def test_expressions_take_the_thread_from_perfs_own_fields(ask):
    trace = PerfTrace()
    trace.event(10, 0, "raw_syscalls:sys_enter", perf_tid=7, perf_pid=5, id=0)
    assert pick(ask(trace, "stats", "--filter", "$tid == 7 && $pid == 5")["events"], "count") == [(1,)]


# Hotplug


class HotplugTrace(KernelTrace):
    """CPU 1's one packet has the bounds `online`, and the number `first`."""

    online, first = (0, 10_000), 0

    def write(self, folder):
        stream = super().write(folder) / "channel0_1"
        data = bytearray(stream.read_bytes())
        struct.pack_into("<QQ", data, 8, *self.online)
        struct.pack_into("<Q", data, 40, self.first)
        stream.write_bytes(data)
        return folder


def two_waits():
    trace = HotplugTrace(cpus=2, names={21: "cpuhp/1", 22: "migration/1"}, end=10_000)
    for time in 1000, 9000:
        trace.wake(time, 0, APP)
        trace.switch(time + 50, 0, 0, APP)
        trace.switch(time + 100, 0, APP, 0, SLEEPING)
    return trace


@pytest.mark.parametrize(("first", "before", "waits"), [(0, 0, 2), (3, 0, 1), (0, HOG, 1)])
def test_a_cpu_that_comes_online_late_hides_nothing_but_a_late_stream_does(ask, first, before, waits):
    trace = two_waits()
    trace.online, trace.first = (5000, 10_000), first
    trace.switch(5100, 1, before, 21, SLEEPING)
    assert pick(ask(trace, "sched")["summary"], "count") == [(waits,)]
    assert ask(trace, "cpus")["cpus"][1]["unknown"] == (0 if waits == 2 else 4000)


@pytest.mark.parametrize(("last", "state", "waits"), [(22, PARKED, 2), (22, SLEEPING, 1), (HOG, SLEEPING, 1)])
def test_a_cpu_that_goes_offline_hides_nothing_but_a_short_stream_does(ask, last, state, waits):
    trace = two_waits()
    trace.online = 0, 5000
    trace.switch(4000, 1, 0, last)
    trace.switch(4100, 1, last, 0, state)
    assert pick(ask(trace, "sched")["summary"], "count") == [(waits,)]


@pytest.mark.parametrize("returns", [True, False])
@pytest.mark.parametrize("last_switch_traced", [True, False])
def test_an_offline_cpu_is_idle(ask, returns, last_switch_traced):
    trace = two_waits()
    trace.online = 0, 10_000 if returns else 5000
    trace.switch(4000, 1, 0, 21)
    trace.switch(4100, 1, 21, 0, PARKED)
    trace.switch(4200, 1, 0, 22)
    if last_switch_traced:
        trace.switch(4230, 1, 22, 0, PARKED)
    if returns:
        trace.switch(8000, 1, 0, 21)
        trace.switch(8005, 1, 21, 0, SLEEPING)
    busy = 100 + 30 * last_switch_traced + 5 * returns
    assert pick(ask(trace, "cpus")["cpus"], "busy", "unknown")[1] == (busy, 0)
    assert pick(ask(trace, "sched")["summary"], "count") == [(2,)]
    assert not anomalies(ask, trace)


# Exec


def second_thread_execs():
    """Thread 11 is in execve on CPU 0 from 100, and 10, the first thread, is on its way out on CPU 1."""
    trace = KernelTrace(cpus=2, names={10: "lead", 11: "second"})
    trace.declare("sched_waking", tid=0)
    trace.switch(1, 1, 0, 10)
    trace.dump_thread(2, 1, 10)
    trace.syscall(3, 4, 1, "open", 3, filename="kept", flags=0)
    trace.fork(5, 1, 10, 11, child_pid=10)
    trace.switch(10, 0, 0, 11)
    trace.enter(20, 1, "pause")
    trace.enter(100, 0, "execve")
    trace.exit(130, 1, 10)
    return trace


def finish_exec(trace):
    trace.names[10] = "next"
    trace.event(800, 0, "sched_process_exec", filename="/bin/next", tid=10, old_tid=11)
    trace.leave(900, 0, "execve")
    trace.syscall(910, 920, 0, "write", 5, fd=3)
    trace.switch(1000, 0, 10, 0, SLEEPING)


@pytest.mark.parametrize(
    "switches",
    [
        [(140, 1, 10, 0, ZOMBIE)],
        [(140, 1, 10, 0, ZOMBIE), (600, 0, 10, HOG, RUNNABLE), (700, 0, HOG, 10, SLEEPING)],
        [(140, 1, 11, 0, DEAD)],  # The zombie has the other's tid by the time that it leaves.
        [(850, 1, 11, 0, DEAD)],
        [(850, 1, 10, 0, DEAD)],  # Before Linux 5.8 it kept its own.
        [(140, 1, 10, 0, PREEMPTED), (300, 1, 0, 11, RUNNABLE), (310, 1, 11, 0, DEAD)],
        [(140, 1, 10, 0, PREEMPTED), (300, 0, 10, 11, RUNNABLE), (310, 0, 11, 10, DEAD)],
    ],
)
def test_a_second_thread_takes_its_call_and_files_through_an_exec(ask, switches):
    trace = second_thread_execs()
    for switch in switches:
        trace.switch(*switch)
    finish_exec(trace)
    assert ("execve", 800) in pick(ask(trace, "syscalls")["worst"], "name", "duration")
    assert pick(ask(trace, "io")["files"], "file", "written") == [("kept", 5)]
    assert not anomalies(ask, trace)
    assert pick(ask(trace, "cpus")["cpus"], "unknown") == [(0,), (0,)]
    alive = ask(trace, "threads", "--at", "950ns", "--filter", "$tid < 40")["threads"]
    assert pick(alive, "tid", "status") == [(10, "running")]
    assert "unknown" not in {state for _, state, _ in path(ask, trace, "next", 100, 1000)}


def test_contexts_alone_show_an_exec_by_a_second_thread(ask):
    trace = PerfTrace()
    trace.event(10, 0, "raw_syscalls:sys_enter", perf_tid=10, perf_pid=10, id=34)
    trace.event(100, 0, "raw_syscalls:sys_enter", perf_tid=11, perf_pid=10, id=59)
    trace.event(900, 0, "raw_syscalls:sys_exit", perf_tid=10, perf_pid=10, id=59, ret=0)
    assert pick(ask(trace, "syscalls")["worst"], "name", "duration") == [("execve", 800)]


# Block requests


def durations(ask, trace):
    return sorted(pick(ask(trace, "io")["worst"], "start", "duration"))


@pytest.mark.parametrize(
    ("issued_on", "completed_on", "expected"),
    [((0, 1), (0, 1), (1000, 1000)), ((0, 0), (1, 1), (1000, 1000)), ((0, 1), (1, 0), (1900, 100))],
)
def test_flushes_may_overlap(ask, issued_on, completed_on, expected):
    trace = KernelTrace(cpus=2)
    for time, issuer, completer in zip((100, 1000), issued_on, completed_on, strict=True):
        trace.issue(time, issuer, 0, 0, FLUSH | PREFLUSH)
        trace.complete(time + 1000, completer, -1, 0, FLUSH | PREFLUSH)
    assert durations(ask, trace) == list(zip((100, 1000), expected, strict=True))
    assert pick(ask(trace, "state", "--attr", "disks/*/requests", "--at", "1050ns")["state"], "value") == [
        (2,)
    ]


def test_flushes_of_different_threads_may_keep_overlapping(ask):
    trace = KernelTrace()
    for i in range(5):
        trace.issue(100 + 400 * i, 0, 0, 0, FLUSH, tid=10 + i)
        trace.complete(1100 + 400 * i, 0, -1, 0, FLUSH)
    assert durations(ask, trace) == [(100 + 400 * i, 1000) for i in range(5)]


def test_two_threads_may_read_one_sector(ask):
    trace = KernelTrace()
    for time, tid in (100, 7), (200, 8):
        trace.issue(time, 0, 64, tid=tid)
        trace.complete(time + 500, 0, 64)
    assert durations(ask, trace) == [(100, 500), (200, 500)]


@pytest.mark.parametrize("traced", [True, False])
def test_a_requeued_flush_does_not_shift_those_after_it(ask, traced):
    trace = KernelTrace()
    trace.issue(100, 0, 0, 0, FLUSH)
    if traced:
        trace.event(110, 0, "block_rq_requeue", dev=254 << 20, sector=0, nr_sector=0, rwbs=FLUSH)
    for time in 200, 1000, 2000:
        trace.issue(time, 0, 0, 0, FLUSH)
        trace.complete(time + 50, 0, -1, 0, FLUSH)
    assert durations(ask, trace) == [(200, 50) if traced else (100, 150), (1000, 50), (2000, 50)]


# Descriptors


@pytest.fixture
def opened():
    """Process 10 has /log as descriptor 3, and CPU 0."""
    trace = KernelTrace(cpus=2)
    trace.switch(1, 0, 0, 10)
    trace.dump_thread(2, 0, 10)
    trace.syscall(10, 11, 0, "open", 3, filename="/log", flags=1)
    return trace


def written(ask, trace):
    return dict(pick(ask(trace, "io")["files"], "file", "written"))


@pytest.mark.parametrize("born_in_trace", [True, False])
def test_descriptors_outlive_the_first_thread(ask, opened, born_in_trace):
    if born_in_trace:
        opened.fork(20, 0, 10, 11, child_pid=10)
    else:
        opened.dump_thread(3, 0, 11, pid=10)
    opened.exit(30, 0, 10)
    opened.switch(40, 0, 10, 11, ZOMBIE)
    opened.fork(50, 0, 11, 20, parent_pid=10)
    opened.syscall(60, 61, 0, "write", 1, fd=3)
    opened.switch(70, 0, 11, 20, DEAD)
    opened.syscall(80, 81, 0, "write", 2, fd=3)
    opened.fork(90, 0, 20, 10)
    opened.syscall(92, 93, 0, "close", fd=3)
    opened.fork(94, 0, 20, 11)
    opened.switch(100, 0, 20, 11)
    opened.syscall(110, 111, 0, "write", 4, fd=3)
    assert written(ask, opened) == {"/log": 3, None: 4}


@pytest.mark.parametrize(
    ("call", "arguments", "before", "after"),
    [
        ("close_range", {"fd": 3, "max_fd": 2**32 - 1, "flags": 4}, "/log", None),
        ("close_range", {"fd": 4, "max_fd": 2**32 - 1, "flags": 4}, "/log", "/log"),
        ("close_range", {"fd": 3, "max_fd": 3, "flags": 64}, "/log", "/log"),
        ("unknown", {"id": 436, "args": [3, 2**32 - 1, 4, 0, 0, 0]}, "/log", None),
        ("unknown", {"id": 436, "args": [3, 3, 0, 0, 0, 0]}, None, None),
        ("ioctl", {"fd": 3, "cmd": 0x5451, "arg": 0}, "/log", None),
    ],
)
def test_a_descriptor_may_be_closed_now_or_at_an_exec(ask, opened, call, arguments, before, after):
    opened.syscall(20, 21, 0, call, **arguments)
    opened.syscall(30, 31, 0, "write", 1, fd=3)
    opened.exec(40, 0, 10, "/bin/next")
    opened.syscall(50, 51, 0, "write", 2, fd=3)
    assert written(ask, opened) == ({before: 3} if before == after else {before: 1, after: 2})


@pytest.mark.parametrize(
    ("flags", "pid", "call", "arguments", "shared"),
    [
        (0x400, 11, "getpid", {}, True),
        (0x10000, 10, "getpid", {}, False),
        (0x10400, 10, "unshare", {"unshare_flags": 0x400}, False),
        (0x10400, 10, "unshare", {"unshare_flags": 0x200}, True),
        (0x10400, 10, "close_range", {"fd": 3, "max_fd": 9, "flags": 2}, False),
        (0x400, 11, "execve", {}, False),
    ],
)
def test_who_shares_a_table_follows_the_flags(ask, opened, flags, pid, call, arguments, shared):
    opened.syscall(20, 29, 0, "clone", 11, flags=flags)
    opened.fork(25, 0, 10, 11, child_pid=pid)
    opened.switch(30, 1, 0, 11)
    opened.syscall(40, 41, 1, call, **arguments)
    opened.syscall(50, 51, 1, "close", fd=3)
    opened.syscall(60, 61, 1, "open", 3, filename="/other", flags=1)
    opened.syscall(70, 71, 0, "write", 1, fd=3)
    assert written(ask, opened) == {"/other" if shared else "/log": 1}


# Waits for a CPU


@pytest.mark.parametrize("queueing_traced", [True, False])
def test_each_kind_of_wait_is_counted_as_threads_counts_it(ask, queueing_traced):
    trace = KernelTrace(names=NAMES)
    trace.switch(0, 0, 0, APP)
    trace.fork(100, 0, APP, HOG)
    if queueing_traced:
        trace.wake(110, 0, HOG, "sched_wakeup_new")
    trace.switch(130, 0, APP, HOG)
    trace.switch(200, 0, HOG, APP, SLEEPING)
    trace.wake(300, 0, HOG)
    trace.switch(305, 0, APP, HOG, SLEEPING)
    answer = ask(trace, "sched", "--by", "kind")
    waits = [("app", "preempted", 70), ("hog", "fork", 30), ("hog", "wakeup", 5)]
    assert pick(answer["summary"], "name", "kind", "total") == waits
    assert pick(answer["worst"], "waker", "kind") == [(None, "preempted"), ("app", "fork"), ("app", "wakeup")]
    chosen = ask(trace, "sched", "--filter", 'next_comm == "app"', "--by", "prev_comm")["summary"]
    assert pick(chosen, "name", "prev_comm", "total") == [("app", "hog", 70)]
    runnable = dict(pick(ask(trace, "threads")["threads"], "comm", "runnable"))
    assert (runnable["app"], runnable["hog"]) == (70, 35)


@pytest.mark.parametrize(
    ("end", "options", "told"), [(900, (), True), (250, (), False), (900, ("--filter", "$tid == 40"), False)]
)
def test_a_thread_that_starves_to_the_end_is_named(sextant, tmp_path, end, options, told):
    trace = KernelTrace()
    trace.switch(0, 0, 0, APP)
    trace.wake(100, 0, HOG)
    trace.switch(200, 0, APP, HOG)
    trace.wake(end, 0, BYSTANDER)
    said = sextant("sched", *options, trace.write(tmp_path), status=0).stderr
    assert ("thread 7 was still waiting after 700 ns" in said, "warning" in said) == (told, told)


def test_sched_agrees_with_threads_and_latency_on_the_demo(sextant, tmp_path):
    with tarfile.open(ROOT / "demo/three-tier-small.tar.xz") as demo:
        demo.extractall(tmp_path, [member for member in demo if "/web/kernel" in member.name])
    assert_waits_agree(sextant, tmp_path)
