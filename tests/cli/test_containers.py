"""A thread in a container has one identity, which is no other thread's."""

import random
import struct
from collections import namedtuple

import pytest

from kernel_traces import DEAD, SLEEPING, KernelTrace

Thread = namedtuple("Thread", "tid pid vtid vpid pid_ns")
HOST, RED, BLUE = 4026531836, 4026532001, 4026532002
A, B = Thread(701, 701, 1, 1, RED), Thread(801, 801, 1, 1, BLUE)
ALL_CONTEXTS = ("vtid", "vpid", "pid_ns")


class Program(KernelTrace):
    """A user-space trace. With an `owner`, it is that process's own buffer."""

    def __init__(self, contexts=ALL_CONTEXTS, owner=None, cpus=2):
        super().__init__(cpus=cpus)
        self.contexts, self.owner = contexts, owner

    def emit(self, time, cpu, thread, name, **fields):
        self.event(time, cpu, name, **fields)
        _, data = self._events[cpu].pop()
        ids = b"".join(struct.pack("<q", getattr(thread, context)) for context in self.contexts)
        self._events[cpu].append((time, data[:12] + ids + data[12:]))

    def work(self, begin, end, cpu, thread, size):
        """A call, a job and a block, which all last `end - begin`. Every thread uses the same addresses."""
        self.emit(begin, cpu, thread, "lttng_ust_cyg_profile:func_entry", addr=0x400)
        self.emit(begin, cpu, thread, "app:job_begin")
        self.emit(begin, cpu, thread, "lttng_ust_libc:malloc", size=size, ptr=0x5000)
        self.emit(end, cpu, thread, "lttng_ust_libc:free", ptr=0x5000)
        self.emit(end, cpu, thread, "app:job_end")
        self.emit(end, cpu, thread, "lttng_ust_cyg_profile:func_exit", addr=0x400)

    def write(self, folder):
        metadata = super().write(folder) / "metadata"
        fields = " ".join(f"s64 _{name};" for name in self.contexts)
        domain = 'domain = "ust";' + (f" vpid = {self.owner};" if self.owner else "")
        text = (
            metadata.read_text().replace('domain = "kernel";', domain).replace("lttng-modules", "lttng-ust")
        )
        context = f"event.context := struct {{ {fields} }}; packet.context"
        metadata.write_text(text.replace("packet.context", context))


def answers(sextant, folder):
    heaps = sextant.json("memory", folder)["heaps"]
    calls = sextant.json("calls", folder)["worst"]
    jobs = sextant.json("latency", "--from", "job_begin", "--to", "job_end", folder)["worst"]
    return {
        "heaps": {(row["pid"], row["peak"], row["held"], row["unmatched_frees"]) for row in heaps},
        "calls": {(row["tid"], row["duration"]) for row in calls},
        "jobs": {(row["from_tid"], row["to_tid"], row["latency"]) for row in jobs},
    }


def expected(*works):
    """Each is a thread's number, the size of its block, and its duration."""
    return {
        "heaps": {(tid, size, 0, 0) for tid, size, _ in works},
        "calls": {(tid, time) for tid, _, time in works},
        "jobs": {(tid, tid, time) for tid, _, time in works},
    }


def identities(sextant, folder):
    rows = sextant.json("stats", "--filter", '$name == "app:mark"', "--by", "$time,$tid,$pid", folder)[
        "events"
    ]
    return {row["time"]: (row["tid"], row["pid"]) for row in rows}


@pytest.mark.parametrize("contexts", [ALL_CONTEXTS, ALL_CONTEXTS[:2]])
@pytest.mark.parametrize(("begin", "end"), [(10, 200), (200, 450), (450, 2000), (10, 2000)])
def test_a_thread_is_the_same_before_during_and_after_the_kernel_trace(
    sextant, tmp_path, contexts, begin, end
):
    kernel, program = KernelTrace(begin=100, end=1000), Program(contexts)
    kernel.dump_thread(101, 0, 1)
    kernel.switch(110, 0, 0, A.tid)
    kernel.switch(300, 0, A.tid, 0)
    kernel.lose(0, 400, 500)
    kernel.switch(600, 0, 0, 9)
    kernel.write(tmp_path / "kernel")
    program.work(begin, end, 0, A, 64)
    program.emit(250, 0, A, "app:mark")
    program.write(tmp_path / "ust")
    assert answers(sextant, tmp_path) == expected((701, 64, end - begin))


@pytest.mark.parametrize("with_kernel", [False, True])
@pytest.mark.parametrize(
    ("contexts", "own_buffers"), [(ALL_CONTEXTS, False), (ALL_CONTEXTS, True), (["vtid"], True)]
)
def test_two_containers_are_two_threads(sextant, tmp_path, with_kernel, contexts, own_buffers):
    programs = [Program(contexts, 1), Program(contexts, 1)] if own_buffers else [Program(contexts)] * 2
    programs[0].work(10, 300, 0, A, 64)
    programs[1].work(20, 500, 1, B, 32)
    for number, program in enumerate(dict.fromkeys(programs)):
        program.write(tmp_path / f"ust{number}")
    if with_kernel:
        kernel = KernelTrace(cpus=2, begin=100, end=1000)
        kernel.switch(110, 0, 0, A.tid)
        kernel.switch(120, 1, 0, B.tid)
        kernel.switch(900, 1, B.tid, 0)
        kernel.write(tmp_path / "kernel")
    first, second = (A.tid, B.tid) if with_kernel else (1, 10_000_001)
    assert answers(sextant, tmp_path) == expected((first, 64, 290), (second, 32, 480))


def test_numbers_change_only_where_they_clash_and_never_the_hosts(sextant, tmp_path):
    program = Program()
    threads = [A, Thread(0, 0, 7, 5, BLUE), Thread(1, 1, 1, 1, HOST), Thread(0, 0, 2, 1, RED)]
    for time, thread in enumerate(threads):
        program.emit(time, 0, thread, "app:mark")
    program.write(tmp_path)
    moved = 10_000_001
    assert identities(sextant, tmp_path) == {0: (moved, moved), 1: (7, 5), 2: (1, 1), 3: (moved + 1, moved)}


def test_a_process_keeps_its_number_in_the_buffer_that_exec_gives_it(sextant, tmp_path):
    for time in 10, 20:
        program = Program(["vtid"], owner=1)
        program.emit(time, 0, A, "app:mark")
        program.write(tmp_path / str(time))
    assert identities(sextant, tmp_path) == {10: (1, 1), 20: (1, 1)}


@pytest.mark.parametrize("contexts", [ALL_CONTEXTS, ALL_CONTEXTS[:2]])
def test_a_reused_number_is_not_the_earlier_thread(sextant, tmp_path, contexts):
    kernel, program = KernelTrace(begin=100, end=1000), Program(contexts)
    kernel.switch(110, 0, 0, 50)
    for born, tid in (200, 701), (500, 702):
        kernel.fork(born, 0, 50, tid)
        kernel.switch(born + 10, 0, 50, tid, SLEEPING)
    kernel.switch(900, 0, 702, 0)
    kernel.exit(300, 0, 701)
    kernel.switch(310, 0, 701, 50, DEAD)
    kernel.write(tmp_path / "kernel")
    for time in 10, 250, 550, 2000:
        program.emit(time, 0, A, "app:mark")
    program.write(tmp_path / "ust")
    assert identities(sextant, tmp_path) == {10: (1, 1), 250: (701, 701), 550: (702, 702), 2000: (702, 702)}


def test_what_may_be_of_either_container_is_unknown_and_no_leak(sextant, tmp_path):
    kernel, program = KernelTrace(cpus=2, begin=100, end=1000), Program(ALL_CONTEXTS[:2])
    for cpu, thread in enumerate([A, B]):
        kernel.switch(110, cpu, 0, thread.tid)
        kernel.switch(900, cpu, thread.tid, 0)
        program.work(200, 2000, cpu, thread, 64)
    program.emit(10, 0, A, "app:mark")
    kernel.write(tmp_path / "kernel")
    program.write(tmp_path / "ust")
    assert identities(sextant, tmp_path) == {10: (None, None)}
    heaps = sextant.json("memory", tmp_path)["heaps"]
    assert [(row["pid"], row["held"], row["uncertain"]) for row in heaps] == [(701, 0, 64), (801, 0, 64)]


def test_the_state_dump_and_siblings_name_what_never_ran_in_sight(sextant, tmp_path):
    kernel, program = KernelTrace(begin=100, end=1000), Program()
    kernel.dump_thread(101, 0, 702, pid=701)
    kernel.event(102, 0, "lttng_statedump_process_pid_ns", tid=702, vtid=2, vpid=1, ns_level=1, ns_inum=RED)
    kernel.switch(110, 0, 0, 9)
    kernel.write(tmp_path / "kernel")
    for vtid in 2, 3:
        program.emit(vtid, 0, A._replace(vtid=vtid), "app:mark")
    program.write(tmp_path / "ust")
    assert identities(sextant, tmp_path) == {2: (702, 701), 3: (3, 701)}


def test_a_thread_that_was_just_moved_is_not_the_one_that_took_its_cpu(sextant, tmp_path):
    kernel, program = KernelTrace(cpus=2), Program()
    kernel.switch(100, 0, 0, A.tid)
    kernel.switch(200, 0, A.tid, 9)
    kernel.switch(210, 1, 0, A.tid)
    kernel.switch(900, 1, A.tid, 0)
    kernel.write(tmp_path / "kernel")
    for time, cpu in (150, 0), (220, 0), (230, 1):
        program.emit(time, cpu, A, "app:mark")
    program.write(tmp_path / "ust")
    assert set(identities(sextant, tmp_path).values()) == {(701, 701)}


def test_one_event_in_anothers_turn_does_not_make_a_container(sextant, tmp_path):
    kernel, program = KernelTrace(begin=100), Program(ALL_CONTEXTS[:2])
    kernel.dump_thread(100, 0, 9)
    kernel.switch(100, 0, 0, 70)
    kernel.switch(200, 0, 70, 9)
    kernel.switch(300, 0, 9, 0)
    kernel.write(tmp_path / "kernel")
    for time in 10, *range(110, 190), 201:
        program.emit(time, 0, Thread(70, 70, 70, 70, HOST), "app:mark")
    program.write(tmp_path / "ust")
    assert identities(sextant, tmp_path)[10] == (70, 70)


@pytest.mark.parametrize("seed", range(3))
def test_every_event_of_a_random_schedule_has_its_true_thread(sextant, tmp_path, seed):
    rng = random.Random(seed)
    threads = [Thread(base + n, base + 1, n, 1, base) for base in (700, 800, 900) for n in (1, 2, 3)]
    threads += [Thread(n, n, n, n, HOST) for n in (1, 3)]
    kernel, program, truth = KernelTrace(cpus=2, begin=1000, end=9000), Program(), {}
    for thread in threads:
        kernel.dump_thread(1001, 0, thread.tid, pid=thread.pid)
    kernel.lose(1, 4000, 5000)
    running = threads[:2]
    for time in range(5, 10_000, 10):
        cpu = rng.randrange(2)
        new = rng.choice([thread for thread in threads if thread not in running])
        if 1000 < time < 9000 and not (cpu == 1 and 4000 < time < 5000):
            kernel.switch(time, cpu, running[cpu].tid, new.tid)
        running[cpu] = new
        program.emit(time + 2, cpu, new, "app:mark")
        truth[time + 2] = (new.tid, new.pid)
    kernel.write(tmp_path / "kernel")
    program.write(tmp_path / "ust")
    assert identities(sextant, tmp_path) == truth
    assert identities(sextant, tmp_path) == truth  # From the cache.


def test_a_reused_pid_starts_with_an_empty_heap_and_stack(sextant, tmp_path):
    kernel, program, thread = KernelTrace(), Program(ALL_CONTEXTS[:2]), Thread(70, 70, 70, 70, HOST)
    kernel.switch(100, 0, 0, 50)
    for born in 200, 500:
        kernel.fork(born, 0, 50, 70)
        kernel.switch(born + 10, 0, 50, 70, SLEEPING)
        kernel.exit(born + 100, 0, 70)
        kernel.switch(born + 110, 0, 70, 50, DEAD)
    kernel.write(tmp_path / "kernel")
    program.emit(220, 0, thread, "lttng_ust_cyg_profile:func_entry", addr=0x900)
    program.emit(230, 0, thread, "lttng_ust_libc:malloc", size=100, ptr=0x5000)
    program.work(520, 550, 0, thread, 8)
    program.write(tmp_path / "ust")
    assert answers(sextant, tmp_path)["heaps"] == {(70, 100, 100, 0), (70, 8, 0, 0)}
    assert sextant("calls", "--folded", tmp_path, status=0).stdout == "0x400 30\n"
