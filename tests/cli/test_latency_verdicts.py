"""What `--check` makes of requests that never end, of clocks that disagree, and of lost events."""

import random

import pytest

from kernel_traces import SLEEPING, KernelTrace
from test_latency import LOSS, write_trace

MS, SECOND = 10**6, 10**9


def requests(count, hung=(), length=MS, names=("request_begin", "request_end")):
    """One every 10 ms."""
    events = []
    for i in range(count):
        fields = {"id": i, "kind": "write" if i % 2 else "read"}
        events.append((10 * MS * i, names[0], fields))
        if i not in hung:
            events.append((10 * MS * i + length, names[1], fields))
    return events


def write(folder, events, until=None, host="alpha"):
    events = events + ([(until, "tick", {"n": 0})] if until else [])
    return write_trace(folder, sorted(events, key=lambda event: event[0]), host)


def verdict(sextant, trace, check, *options, command="latency"):
    """Why the check fails, or None."""
    result = sextant(command, trace, "--check", check, *options)
    assert result.status == (4 if "does not hold" in result.stderr else 0), result.stderr
    return result.stderr.partition("does not hold: ")[2] or None


@pytest.mark.parametrize("command", ["latency", "why"])
@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ("max < 1s", False),
        ("max < 60s", True),
        ("max > 59s", True),
        ("p50 < 1s", False),
        ("mean < 50s", False),
        ("mean < 55s", True),
        ("total < 1s", False),
        ("over == 0", False),
        ("over == 90", True),
        ("open == 0", False),
        ("min == 1ms && pairs == 10", True),
    ],
)
def test_an_open_request_counts_at_its_age(sextant, tmp_path, command, check, holds):
    trace = write(tmp_path, requests(100, range(10, 100)), 60 * SECOND)
    assert (verdict(sextant, trace, check, "--over", "1s", command=command) is None) == holds


@pytest.mark.parametrize("command", ["latency", "why"])
def test_what_never_ended_comes_first(sextant, tmp_path, command):
    trace = write(tmp_path, requests(100, range(10, 100)), 60 * SECOND)
    first = sextant(command, trace, status=0).stdout.split("\n")[0]
    assert first.startswith("90 of 100 ") and "never ended" in first and "59.9 s" in first
    (summary,) = sextant.json(command, trace)["summary"]
    assert (summary["open"], summary["oldest_open"]) == (90, 60 * SECOND - 100 * MS)


def test_each_open_request_has_its_age(sextant, tmp_path):
    rows = sextant.json("latency", write(tmp_path, requests(9, {3, 7}), SECOND))["unmatched"]
    assert [(row["id"], row["age"]) for row in rows] == [(3, 970 * MS), (7, 930 * MS)]


def test_a_young_request_neither_fails_a_check_nor_rescues_one(sextant, tmp_path):
    young = [(SECOND + i, "request_begin", {"id": 100 + i, "kind": "read"}) for i in range(50)]
    trace = write(tmp_path, requests(10) + young, SECOND + 1000)
    assert not verdict(sextant, trace, "max <= 1ms, min >= 1ms, p50 >= 1ms, mean == 1ms")
    assert verdict(sextant, trace, "p50 < 1ms")


def test_a_group_in_which_nothing_ended_is_checked(sextant, tmp_path):
    trace = write(tmp_path, requests(10, range(1, 10, 2)), 5 * SECOND)
    assert 'kind = "write"' in verdict(sextant, trace, "p50 < 1s", "--by", "kind")
    assert not verdict(sextant, trace, "p50 < 1s", "--filter", 'kind == "read"')
    assert not verdict(sextant, trace, "max < 1s", "--end", "5ms")


def test_the_start_that_is_left_in_a_queue_may_stand_for_an_older_one(sextant, tmp_path):
    for hung, holds in (0, False), (99, True):
        trace = write(tmp_path / str(hung), requests(100, {hung}, 15 * MS, ("send", "receive")))
        assert (verdict(sextant, trace, "max < 500ms", "--key", "kind") is None) == holds
        assert not verdict(sextant, trace, "max < 500ms", "--key", "kind", "--pairing", "fifo")


def test_a_program_that_hangs_was_traced_until_its_packet_ends(sextant, tmp_path):
    trace = write(tmp_path, [*requests(5, {4}), (30 * SECOND, LOSS, 0)])
    assert "never ended" in verdict(sextant, trace, "max < 1s")


def test_the_last_event_of_a_period_is_not_open(sextant, tmp_path):
    trace = write(tmp_path, [(i * MS, "beat", {"n": i}) for i in range(9)], SECOND)
    assert not verdict(sextant, trace, "max <= 1ms", "--from", "beat", "--to", "beat")


def test_a_thread_that_is_woken_and_never_runs_is_open(sextant, tmp_path):
    trace = KernelTrace(cpus=2)
    trace.switch(10, 0, 0, 30)
    trace.wake(20, 0, 10)
    trace.switch(30, 1, 0, 10)
    trace.wake(40, 0, 10)  # It is on its way to sleep, but still has the CPU.
    trace.switch(50, 1, 10, 12, SLEEPING)
    trace.wake(60, 0, 12)  # This one keeps the CPU to the end.
    trace.wake(100, 0, 11)
    trace.irq(9000, 9100, 0, 5)
    rows = sextant.json("latency", trace.write(tmp_path))["unmatched"]
    assert [(row["time"], row["age"]) for row in rows if row["age"]] == [(100, 9000)]


def two_hosts(folder, behind, hung=(), traced=None):
    """Messages take 1 ms from a to b, whose clock is `behind`."""
    events = [(t + 10 * SECOND, *rest) for t, *rest in requests(100, hung, names=("send", "receive"))]
    received = [(t - behind, *rest) for t, *rest in events if rest[0] == "receive"]
    write(folder / "a", [event for event in events if event[1] == "send"], 20 * SECOND, "a")
    write(folder / "b", received, traced, "b")
    return folder


@pytest.mark.parametrize("behind", [3 * SECOND, 0, -MS])
def test_no_latency_is_known_between_clocks_that_are_not_tied(sextant, tmp_path, behind):
    trace = two_hosts(tmp_path, behind)
    assert "not tied" in verdict(sextant, trace, "max < 1s")
    assert not verdict(sextant, trace, "pairs == 100")
    assert not verdict(sextant, trace, "max == 1ms", "--offset", f"b={behind}ns")


def test_a_negative_latency_fails_a_check_on_durations(sextant, tmp_path):
    trace = two_hosts(tmp_path, 3 * SECOND)
    assert "negative" in verdict(sextant, trace, "max < 1s", "--offset", "b=1s")


def test_a_message_is_only_open_while_its_receiver_is_traced(sextant, tmp_path):
    for traced, expected in (None, 0), (20 * SECOND, 10):
        trace = two_hosts(tmp_path / str(traced), 0, range(90, 100), traced)
        assert sextant.json("latency", trace, "--offset", "b=0s")["summary"][0]["open"] == expected
        assert verdict(sextant, trace, "max < 1s", "--offset", "b=0s")


def test_the_error_of_the_clocks_could_hide_a_violation(sextant, tmp_path):
    """Messages take 1 ms each way, which could as well be 0 and 2 ms."""
    events = {"a": [], "b": []}
    for i in range(100):
        sender, receiver = "ab" if i % 2 else "ba"
        events[sender].append((SECOND + 10 * MS * i, "send", {"id": i}))
        events[receiver].append((SECOND + 10 * MS * i + MS, "receive", {"id": i}))
    for host, ahead in ("a", 0), ("b", 5 * SECOND):
        write(tmp_path / host, [(t + ahead, *rest) for t, *rest in events[host]], host=host)
    assert "may be off" in verdict(sextant, tmp_path, "max < 1.5ms")
    assert not verdict(sextant, tmp_path, "max < 3ms")


@pytest.mark.parametrize(
    ("check", "options", "holds"),
    [
        ("max < 1s", (), False),
        ("max < 10s", (), True),
        ("p99 < 2ms", (), True),
        ("p999 < 2ms", (), False),
        ("mean < 2ms", (), False),
        ("min > 1us", (), False),
        ("pairs >= 1000", (), True),
        ("unmatched_from == 0", (), False),
        ("max < 1s", ("--begin", "6s"), True),
    ],
)
def test_a_check_fails_if_lost_events_could_hide_a_violation(sextant, tmp_path, check, options, holds):
    """Halfway through 10 s, four events are lost: two requests, or the starts of four that hang."""
    trace = write(tmp_path, [*requests(1000), (5 * SECOND + 5 * MS, LOSS, 4)])
    reason = verdict(sextant, trace, check, *options)
    assert reason is None if holds else "lost events" in reason


def test_a_loss_among_other_events_hides_nothing(sextant, tmp_path):
    write(tmp_path / "ours", requests(1000))
    write(tmp_path / "other", [(0, "noise", {"n": 0}), (SECOND, LOSS, 99)])
    assert not verdict(sextant, tmp_path, "max <= 1ms")


def test_a_request_whose_end_may_be_lost_is_not_said_to_hang(sextant, tmp_path):
    trace = write(tmp_path, [*requests(1000, {500}), (5 * SECOND + 5 * MS, LOSS, 1)])
    assert sextant.json("latency", trace)["summary"][0]["open"] == 0
    assert "is unknown, as events were lost" in sextant("latency", trace).stdout.split("\n")[0]


def test_a_pair_across_a_loss_counts_only_if_its_key_is_its_own(sextant, tmp_path):
    events = [*requests(5), (50 * MS, "request_begin", {"id": 5, "kind": "read"}), (90 * MS, LOSS, 2)]
    trace = write(tmp_path, [*events, (99 * MS, "request_end", {"id": 5, "kind": "read"})])
    for key, longest in ("id", 49 * MS), ("kind", MS):
        (summary,) = sextant.json("latency", trace, "--key", key)["summary"]
        assert (summary["pairs"], summary["doubtful"], summary["max"]) == (6, 1, longest)


@pytest.mark.parametrize("seed", range(6))
def test_no_check_holds_on_a_lossy_trace_that_fails_on_its_complete_twin(sextant, tmp_path, seed):
    chance = random.Random(seed)
    events, lengths = [], []
    for i in range(200):
        lengths.append(int(chance.lognormvariate(14, 1.5)))
        events += [(10 * MS * i, "job_begin", {"id": i}), (10 * MS * i + lengths[-1], "job_end", {"id": i})]
    events.sort(key=lambda event: event[0])
    slowest = max(range(200), key=lengths.__getitem__)
    first = events.index((10 * MS * slowest, "job_begin", {"id": slowest})) - seed % 2
    count = min(chance.randint(2, 6), len(events) - first)
    events[first : first + count] = [(events[first + count - 1][0], LOSS, count)]
    lengths.sort()
    truth = {"max": lengths[-1], "p99": lengths[197], "p90": lengths[179], "p50": lengths[99]}
    truth |= {"mean": sum(lengths) // 200, "total": sum(lengths), "min": lengths[0]}
    trace = write(tmp_path, events)
    for comparison in "<>":
        false = [f"{name} {comparison} {value + (comparison == '>')}ns" for name, value in truth.items()]
        assert sextant("latency", trace, "--check", ",".join(false)).stderr.count("does not hold") == len(
            false
        )
    assert not verdict(sextant, trace, f"p50 <= {lengths[106]}ns, p50 >= {lengths[92]}ns")
