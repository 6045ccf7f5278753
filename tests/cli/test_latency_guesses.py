"""What `latency` works out from the start of a trace must hold for all of it."""

import json
import random

import pytest

from test_latency_verdicts import MS, SECOND, write

BEYOND_THE_SAMPLE = 4500
LATER = BEYOND_THE_SAMPLE * 10 * MS
MESSAGES, SPANS = ("request", "reply"), ("job_begin", "job_end")


def pair(start, length, names=MESSAGES, end=None, **fields):
    return [(start, names[0], fields), (start + length, names[1], fields | (end or {}))]


def at_first(make, count=BEYOND_THE_SAMPLE):
    return [event for i in range(count) for event in make(10 * MS * i, i)]


def answer(sextant, trace, *options):
    """What was chosen, and the latencies; those of a streamed table must be the same."""
    result = sextant("latency", trace, "--format", "json", "--over", "0ns", *options, status=0)
    latencies = sorted(row["latency"] for row in json.loads(result.stdout)["worst"])
    streamed = sextant.json("latency", trace, "--table", "pairs", *options)["pairs"]
    assert sorted(row["latency"] for row in streamed) == latencies
    return result.stderr.partition("chose ")[2].split("\n")[0], latencies


def crossing(names, first, second):
    """Two that overlap, and end in the order that the names' pairing would get wrong."""
    if names == MESSAGES:
        return pair(LATER, 500 * MS, names, **first) + pair(LATER + MS, MS, names, **second)
    return pair(LATER, 500 * MS, names, **first) + pair(LATER + 499 * MS, 2 * MS, names, **second)


@pytest.mark.parametrize("names", [MESSAGES, SPANS])
@pytest.mark.parametrize("values", [(1, 2, 3), ("one", "two", "three")])
def test_a_field_that_only_varies_later_joins_the_key(sextant, tmp_path, names, values):
    events = at_first(lambda t, i: pair(t, MS, names, conn=values[0], stream=i, size=8))
    events += crossing(names, *({"conn": conn, "stream": 1, "size": 8} for conn in values[1:]))
    trace = write(tmp_path, events)
    choice, latencies = answer(sextant, trace)
    assert choice.endswith("--key conn,stream") and latencies[-1] == 500 * MS
    assert sextant.json("why", trace)["causes"][0]["latency"] == 500 * MS
    tables = sextant.json("sql", "-q", "select max(latency) as most from latency", trace)
    assert list(tables.values()) == [[{"most": 500 * MS}]]


def test_a_key_that_was_always_a_queue_is_verified_too(sextant, tmp_path):
    events = at_first(lambda t, i: pair(t, 25 * MS, queue=i % 2, sender=1))
    events = [(t - SECOND + 2 * SECOND, *rest) for t, *rest in events]
    later = [
        (t + 2 * SECOND, *rest)
        for t, *rest in crossing(MESSAGES, *({"queue": 0, "sender": n} for n in (1, 2)))
    ]
    choice, latencies = answer(sextant, write(tmp_path, events + later))
    assert choice.endswith("--key queue,sender") and (latencies[0], latencies[-1]) == (MS, 500 * MS)


def test_the_thread_joins_the_key_when_a_second_one_appears(sextant, tmp_path):
    events = at_first(lambda t, i: pair(t, MS, SPANS, id=i))
    events += crossing(SPANS, {"id": 1, "vtid": 2}, {"id": 1, "vtid": 3})
    assert answer(sextant, write(tmp_path, events))[1][-2:] == [2 * MS, 500 * MS]


def test_the_host_joins_the_key_when_a_second_one_uses_the_same_numbers(sextant, tmp_path):
    write(tmp_path / "a", at_first(lambda t, i: pair(t, MS, id=i)) + pair(LATER, 500 * MS, id=1), host="a")
    write(tmp_path / "b", pair(LATER + MS, MS, id=1), host="b")
    assert answer(sextant, tmp_path, "--no-sync")[1][-2:] == [MS, 500 * MS]


def test_the_thread_leaves_the_key_when_work_is_handed_over(sextant, tmp_path):
    events = at_first(lambda t, i: pair(t, MS, SPANS, slot=i % 7))
    events += pair(LATER, 500 * MS, SPANS, {"vtid": 2}, slot=3)
    choice, latencies = answer(sextant, write(tmp_path, events))
    assert choice.endswith("--key slot") and latencies[-1] == 500 * MS


def test_a_field_that_only_agreed_at_first_is_replaced(sextant, tmp_path):
    events = at_first(lambda t, i: pair(t, MS, seq=i, ticket=i))
    for i in range(5):
        events += pair(
            LATER + i * SECOND, 500 * MS, end={"seq": 90_000 + i}, seq=80_000 + i, ticket=70_000 + i
        )
    choice, latencies = answer(sextant, write(tmp_path, events))
    assert choice.endswith("--key ticket") and latencies[-6:] == [MS] + [500 * MS] * 5


@pytest.mark.parametrize("names", [MESSAGES, SPANS])
def test_a_key_is_found_though_the_first_ends_are_not_those_of_the_first_starts(sextant, tmp_path, names):
    order = [*range(5000, 10_000), *range(5000)]
    events = [(i, names[0], {"n": i}) for i in range(10_000)]
    events += [(SECOND + place, names[1], {"n": n}) for place, n in enumerate(order)]
    assert set(answer(sextant, write(tmp_path, events))[1]) == {SECOND - 5000, SECOND + 5000}


def test_a_missing_end_does_not_shift_the_pairs_of_a_reused_key(sextant, tmp_path):
    events = at_first(lambda t, i: pair(t, MS, conn=i % 3)[: 1 if i == 30 else 2], 300)
    trace = write(tmp_path, events)
    for options in (), ("--from", "request", "--to", "reply", "--key", "conn"):
        choice, latencies = answer(sextant, trace, *options)
        assert choice.endswith("--pairing latest") and latencies == [MS] * 299
    assert "never ended" in sextant("latency", trace, "--check", "max < 1s", status=4).stderr


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("queues", [False, True])
def test_random_turns_are_told_from_a_random_queue(sextant, tmp_path, seed, queues):
    chance, events, lengths, start, end = random.Random(seed), [], [], 0, 0
    for i in range(400):
        start = (start if queues else end) + 1 + int(chance.expovariate(1 / MS))
        end = max(start, end) + 1 + int(chance.expovariate(1.1 / MS))
        unanswered = i >= 399 if queues else i == 150
        events += pair(start, end - start, conn=1)[: 1 if unanswered else 2]
        lengths += [] if unanswered else [end - start]
    assert answer(sextant, write(tmp_path, events))[1] == sorted(lengths)


@pytest.mark.parametrize("service", [10_200_000, 20 * MS])
def test_a_queue_that_only_grows_stays_a_queue(sextant, tmp_path, service):
    lengths = [MS + i * (service - 10 * MS) for i in range(300)]
    events = [
        event for event in at_first(lambda t, i: pair(t, lengths[i], conn=1), 300) if event[0] < 3 * SECOND
    ]
    latencies = answer(sextant, write(tmp_path, events))[1]
    assert latencies == lengths[: len(latencies)]


def test_the_events_are_chosen_by_the_whole_trace(sextant, tmp_path):
    events = pair(0, 5 * SECOND, ("setup_begin", "setup_end"), n=1)
    events += at_first(lambda t, i: pair(t, MS, SPANS, id=i)) + pair(LATER, 9 * SECOND, SPANS, id=99_999)
    assert answer(sextant, write(tmp_path, events))[0].startswith("--from job_begin")


def test_events_that_only_begin_late_can_be_chosen(sextant, tmp_path):
    events = [event for i in range(51_000) for event in pair(10 * i, 5, ("poll_begin", "poll_end"), n=i)]
    trace = write(tmp_path, events + pair(SECOND, SECOND, SPANS, id=1))
    assert answer(sextant, trace) == ("--from job_begin --to job_end --key id", [SECOND])


def test_requests_that_hang_outweigh_the_steps_that_they_finished(sextant, tmp_path):
    events = at_first(lambda t, i: pair(t, 2 * MS, SPANS, id=i)[: 2 if i < 5 else 1], 100)
    events += at_first(lambda t, i: pair(t + 1, MS, ("step_begin", "step_end"), id=i), 100)
    assert answer(sextant, write(tmp_path, events, 60 * SECOND))[0].startswith("--from job_begin")


@pytest.mark.parametrize("command", ["latency", "why"])
@pytest.mark.parametrize("thread", [1, 2])
@pytest.mark.parametrize("shared", [{}, {"node": 1}])
def test_events_that_nothing_ties_need_a_key(sextant, tmp_path, command, thread, shared):
    events = [(10 * i, "publish", {"message": i, "node": 1}) for i in range(99)]
    events += [(5 * i + 1, "callback", {"handle": 7, "vtid": thread} | shared) for i in range(199)]
    question = (command, write(tmp_path, events), "--from", "publish", "--to", "callback")
    result = sextant(*question, "--check", "max < 1s", status=1)
    assert "--key" in result.stderr and not result.stdout
    assert sextant.json(*question, "--key", "")["summary"][0]["pairs"] == 99


def test_order_alone_ties_opposites_only_while_they_take_turns(sextant, tmp_path):
    events = at_first(lambda t, i: pair(t, MS, end={"vtid": 2}))
    assert answer(sextant, write(tmp_path / "turns", events))[1] == [MS] * BEYOND_THE_SAMPLE
    events += pair(LATER, 9 * MS, end={"vtid": 2}) + pair(LATER + MS, MS, end={"vtid": 2})
    assert "no field ties" in sextant("latency", write(tmp_path / "overlap", events), status=1).stderr
