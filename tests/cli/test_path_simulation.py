"""Critical paths against a simulated scheduler that knows them.

The simulation works forwards: each thread carries the chain of segments that led to where it is, and a
thread that is woken takes over its waker's chain since it went to sleep.
"""

import itertools
import random

import pytest

from kernel_traces import DEAD, RUNNABLE, SLEEPING, KernelTrace

CPUS, STEPS, MAIN = 3, 1500, 10


def since(chain, start):
    return [(max(s, start), e, *what) for s, e, *what in chain if e > start]


def merged(segments):
    runs = [list(run) for _, run in itertools.groupby(segments, key=lambda segment: segment[2:])]
    return [(run[0][0], run[-1][1], *run[0][2:]) for run in runs]


class Simulation:
    def __init__(self, seed):
        self.chance, self.trace = random.Random(seed), KernelTrace(cpus=CPUS, begin=1000)
        self.now, self.on_cpu = 1000, [0] * CPUS
        self.queued, self.asleep, self.chains = {}, {}, {MAIN: []}
        self.reused = 0
        self.dead = []
        self.switch(0, MAIN)

    def switch(self, cpu, new, state=RUNNABLE):
        old, self.on_cpu[cpu] = self.on_cpu[cpu], new
        self.trace.switch(self.now, cpu, old, new, state)
        self.queued.pop(new, None)
        if old and state == RUNNABLE:
            self.queued[old] = cpu
        elif old and state == SLEEPING:
            self.asleep[old] = self.now

    def tick(self):
        start, self.now = self.now, self.now + self.chance.randrange(10, 1000)
        for tid in filter(None, self.on_cpu):
            self.chains[tid].append((start, self.now, tid, "running"))
        for tid in self.queued:
            self.chains[tid].append((start, self.now, tid, "preempted"))

    def wake(self, cpu, tid, waited):
        self.chains[tid] += since(waited, self.asleep.pop(tid))
        self.queued[tid] = cpu
        self.trace.wake(self.now, cpu, tid)

    def fork(self, cpu, parent):
        self.reused += bool(self.dead)
        child = self.dead.pop() if self.dead else max(self.chains) + 1
        self.trace.fork(self.now, cpu, parent, child)
        self.chains[child], self.queued[child] = list(self.chains[parent]), cpu

    def step(self):
        cpu, roll = self.chance.randrange(CPUS), self.chance.random()
        running, sleeper = self.on_cpu[cpu], self.chance.choice([*self.asleep, 0])
        heir = self.chance.choice([*self.queued, 0])
        if sleeper and roll < 0.05:
            self.trace.event(self.now, cpu, "timer_hrtimer_expire_entry", hrtimer=1)
            self.wake(cpu, sleeper, [(0, self.now, sleeper, "timer")])
            self.trace.event(self.now, cpu, "timer_hrtimer_expire_exit", hrtimer=1)
        elif running and sleeper and roll < 0.45:
            self.wake(cpu, sleeper, self.chains[running])
        elif running and roll < 0.5 and len(self.chains) - len(self.dead) < 8:
            self.fork(cpu, running)
        elif running not in (0, MAIN) and roll > 0.96:
            self.trace.exit(self.now, cpu, running)
            self.switch(cpu, heir, DEAD)
            self.dead.append(running)
        elif running or heir:
            self.switch(cpu, heir, SLEEPING if running and roll < 0.85 else RUNNABLE)

    def run(self):
        for step in itertools.count():
            self.tick()
            if step >= STEPS and MAIN in self.on_cpu:
                break
            self.step()
        self.trace.event(self.now, 0, "end")
        return merged(self.chains[MAIN])


def path_of(sextant, folder, tid, start, end):
    rows = sextant.json("path", "--thread", tid, "--begin", f"{start}ns", "--end", f"{end}ns", folder)["path"]
    assert [row["start"] for row in rows] + [end] == [start] + [row["end"] for row in rows]
    return merged((row["start"], row["end"], row["tid"], row["state"]) for row in rows)


@pytest.mark.parametrize("seed", range(6))
def test_the_path_is_the_simulations_own(sextant, tmp_path, seed):
    simulation = Simulation(seed)
    truth = simulation.run()
    assert simulation.reused and len({segment[2] for segment in truth}) > 3
    assert path_of(sextant, simulation.trace.write(tmp_path), MAIN, 1000, simulation.now) == truth


@pytest.mark.parametrize("seed", range(6))
def test_lost_events_make_the_path_unknown_but_never_wrong(sextant, tmp_path, seed):
    simulation = Simulation(seed)
    truth, trace = simulation.run(), simulation.trace
    for number in range(3):
        begin = simulation.now * (number + 1) // 4
        trace._events[number] = [
            event for event in trace._events[number] if not begin < event[0] < begin + 9000
        ]
        trace.lose(number, begin, begin + 9000)
    found = path_of(sextant, trace.write(tmp_path), MAIN, 1000, simulation.now)
    known = [segment for segment in found if segment[3] != "unknown"]
    assert 0.5 < sum(end - start for start, end, *_ in known) / (simulation.now - 1000) < 1
    for start, end, *what in known:
        assert any(s <= start and end <= e and true_what == what for s, e, *true_what in truth)


def test_a_chain_of_fifty_thousand_waits_needs_no_deep_stack(sextant, tmp_path):
    trace, count = KernelTrace(cpus=2, begin=10), 50_000
    for tid in range(1, count + 1):
        trace.switch(10 * tid, 0, tid, tid + 1, SLEEPING)
    for tid in range(count, 0, -1):
        time = 20 * count + 20 - 10 * tid
        trace.wake(time, 0, tid)
        trace.switch(time, 0, tid + 1, tid, SLEEPING)
    path = path_of(sextant, trace.write(tmp_path), 1, 10, 20 * count + 10)
    assert [tid for _, _, tid, _ in path] == [*range(2, count + 2), *range(count, 1, -1)]


@pytest.mark.parametrize("seed", range(4))
def test_events_that_make_no_sense_still_give_sums_and_tilings(sextant, tmp_path, seed):
    chance, trace = random.Random(seed), KernelTrace(cpus=2, begin=0, end=40_000)
    trace.switch(0, 0, 0, 1)
    trace.switch(40_000, 0, 0, 1)
    for _ in range(3000):
        time, cpu, one, other = (
            chance.randrange(1, 39_000),
            chance.randrange(2),
            chance.randrange(6),
            chance.randrange(6),
        )
        makers = [
            (trace.switch, one, other, chance.choice([RUNNABLE, SLEEPING, DEAD])),
            (trace.wake, one),
            (trace.fork, one, other),
            (trace.exit, one),
            (trace.enter, "read"),
            (trace.leave, "read"),
            (trace.dump_thread, one),
        ]
        make, *arguments = chance.choice(makers)
        make(time, cpu, *arguments)
        trace.irq(chance.choice([time, None]), chance.choice([time + 5, None]), cpu, one)
        if chance.random() < 0.05:
            trace.event(time, cpu, "sched_process_exec", filename="/bin/x", tid=one, old_tid=other)
            trace.event(time, cpu, "sched_process_free", comm="x", tid=other, prio=20)
    trace.write(tmp_path)
    for row in sextant.json("cpus", tmp_path)["cpus"]:
        assert row["busy"] + row["idle"] + row["irq"] + row["unknown"] == 40_000
    edges = sextant.json("edges", "--graph", "path", "--tid", 1, tmp_path)["edges"]
    stretches = sorted((edge["start"], edge["end"]) for edge in edges if edge["kind"] != "wake")
    assert all(before[1] == after[0] for before, after in itertools.pairwise(stretches))
    for command in "threads", "syscalls", "sched", "irqs":
        sextant(command, tmp_path, status=0)
