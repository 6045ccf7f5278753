"""Kernel events in an order that no kernel gives: each command must still answer, and the totals add up."""

import random

import pytest

from kernel_traces import FLUSH, READ, KernelTrace

NAMES = {3: "irq/1-disk", 4: "ksoftirqd/0", 5: "cpuhp/1", 6: "migration/1", 7: "napi/eth0"}
CALLS = "execve", "clone", "unshare", "open", "close", "close_range", "write", "exit", "dup2"


def disorder(seed, events=1500):
    pick = random.Random(seed).choice
    trace, running, tids = KernelTrace(cpus=2, names=NAMES), [0, 0], range(1, 12)

    def switch(time, cpu):
        old, running[cpu] = pick([running[cpu]] * 4 + [pick(tids)]), pick([0, *tids])
        trace.switch(time, cpu, old, running[cpu], pick([0, 0, 1, 2, 16, 32, 64, 256]))

    def request():
        return {"dev": 1, "sector": pick([0, 8]), "nr_sector": pick([0, 8, 16]), "rwbs": pick([READ, FLUSH])}

    def arguments():
        return {"fd": pick(range(5)), "max_fd": 4, "flags": pick([0, 2, 4, 0x400]), "filename": pick("ab")}

    steps = [
        *[switch] * 4,
        lambda *at: trace.wake(*at, pick(tids), pick(["sched_waking", "sched_wakeup", "sched_wakeup_new"])),
        lambda *at: trace.wake(*at, pick(tids)),
        lambda *at: trace.fork(*at, pick(tids), pick(tids), pick(tids), pick([None, 1, 2])),
        lambda *at: trace.event(
            *at, "sched_process_exec", filename="x", tid=pick([1, 2]), old_tid=pick(tids)
        ),
        lambda *at: trace.exit(*at, pick(tids)),
        lambda *at: trace.dump_thread(*at, pick(tids), pick(tids), status=pick([1, 5])),
        lambda *at: trace.dump_file(*at, pick(tids), pick(range(5)), "dumped"),
        lambda *at: trace.enter(*at, pick(CALLS), **arguments()),
        lambda *at: trace.leave(*at, pick(CALLS), pick(range(5))),
        lambda *at: trace.event(*at, f"irq_softirq_{pick(['entry', 'exit'])}", vec=pick([3, 4])),
        lambda *at: trace.event(*at, f"irq_handler_{pick(['entry', 'exit'])}", irq=1, ret=pick([1, 2])),
        lambda *at: trace.event(*at, f"timer_hrtimer_expire_{pick(['entry', 'exit'])}", hrtimer=1),
        lambda *at: trace.event(*at, f"block_rq_{pick(['issue', 'complete', 'requeue'])}", **request()),
    ]
    time = 10
    for _ in range(events):
        time += pick([0, 1, 50])
        pick(steps)(time, pick([0, 1]))
    trace.lose(1, time // 2, time // 2 + 300)
    return trace


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_events_has_an_answer(sextant, tmp_path, seed):
    disorder(seed).write(tmp_path)
    for command in "syscalls", "sched", "irqs", "io":
        assert min(row["min"] for row in sextant.json(command, tmp_path)["summary"]) >= 0
    assert all(edge["start"] <= edge["end"] for edge in sextant.json("edges", tmp_path)["edges"])
    (extent,) = sextant.json("info", tmp_path)["traces"]
    for cpu in sextant.json("cpus", tmp_path)["cpus"]:
        assert cpu["busy"] + cpu["idle"] + cpu["irq"] + cpu["unknown"] == extent["end"] - extent["begin"]
