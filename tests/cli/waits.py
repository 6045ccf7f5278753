"""The check that `sched`, `threads` and `latency` tell of the same waits for a CPU."""

from collections import Counter, defaultdict

EVERY = "--top", 10**6, "--table", "worst"


def assert_waits_agree(sextant, trace, tid="tid"):
    """`tid` is the tracer's word for a thread's id."""
    waits = sextant.json("sched", trace, *EVERY)["worst"]
    by_kind, totals = defaultdict(set), Counter()
    for wait in waits:
        by_kind[wait["kind"]].add((wait["start"], wait["end"]))
        totals[wait["tid"]] += wait["duration"]
    assert set(by_kind) == {"wakeup", "preempted", "fork"}

    # `threads` also has the waits that began before the state dump, and those that the trace's end cut short.
    dumped = sextant.json("stats", "--filter", '$name == "*_process_state"', "--by", "$time", trace)["events"]
    dumped = {row["time"] for row in dumped}
    timed = set().union(*by_kind.values())
    end = max(row["end"] for row in sextant.json("info", "--quick", trace)["traces"])
    for row in sextant.json("state", "--attr", "threads/*/status", trace)["state"]:
        until = min(row["end"] or end, end)
        is_cut = row["start"] in dumped or (until == end and (row["start"], end) not in timed)
        if row["value"] == "runnable" and is_cut:
            totals[int(row["attribute"].split("/")[1])] += until - row["start"]
    runnable = Counter()
    for row in sextant.json("threads", trace)["threads"]:
        runnable[row["tid"]] += row["runnable"] or 0
    assert +totals == +runnable

    def pairs(start, key):
        question = "--from", start, "--to", "*sched_switch", "--key", key, "--to-key", f"next_{tid}"
        rows = sextant.json("latency", *question, "--pairing", "latest", trace, *EVERY)["worst"]
        return {(row["start"], row["end"]) for row in rows}

    assert by_kind["fork"] == pairs("*sched_process_fork", f"child_{tid}")
    off_cpu = pairs("*sched_switch", f"prev_{tid}")
    assert by_kind["preempted"] <= off_cpu
    # A thread that is woken as it leaves its CPU waits from the switch.
    assert by_kind["wakeup"] - off_cpu <= pairs("*sched_wakeup", tid)
