"""`spans`, and spans as requests."""

import random
from collections import defaultdict

import pytest

from program_trace import read_events
from span_traces import Program, pick, write_symbols

COLUMNS = "start", "end", "tid", "name", "depth", "self"


def every(sextant, trace, *options, columns=COLUMNS):
    rows = sextant.json("spans", "--table", "spans", *options, trace)["spans"]
    return sorted(pick(rows, *columns), key=lambda row: row[0])


def random_spans(seed):
    """(start, end, tid, name): nested, overlapping, and with no beginning or end. All times differ."""
    chance = random.Random(seed)
    spans, open_spans, time = [], defaultdict(list), 0
    for _ in range(3000):
        time += chance.randint(1, 50)
        tid = chance.randint(1, 3)
        stack = open_spans[tid]
        if stack and chance.random() < 0.4 + len(stack) / 20:
            span = stack.pop(chance.randrange(len(stack)) if chance.random() < 0.2 else -1)
            span[1] = None if chance.random() < 0.01 else time
        elif chance.random() < 0.01:
            spans.append([None, time, tid, "app:load"])
        else:
            spans.append([time, None, tid, chance.choice(["app:load", "app:parse", "app:store"])])
            stack.append(spans[-1])
    return spans


def reference(spans):
    """Each stretch between two events of a thread goes to the latest to begin of those that are open."""
    rows = []
    for tid in {span[2] for span in spans}:
        own = [span for span in spans if span[2] == tid and span[0]]
        times = sorted(time for span in own for time in span[:2] if time)
        self_time = defaultdict(int)

        def open_at(time, own=own):
            return [start for start, end, *_ in own if start <= time and (end is None or time < end)]

        for time, following in zip(times, times[1:], strict=False):
            self_time[max(open_at(time), default=None)] += following - time
        rows += [(s, e, tid, name, len(open_at(s)) - 1, e and self_time[s]) for s, e, _, name in own]
    return sorted(rows)


@pytest.mark.parametrize("seed", range(4))
def test_spans_that_overlap_or_lack_an_end_equal_a_naive_reference(sextant, tmp_path, seed):
    spans, program = random_spans(seed), Program()
    for number, (start, end, tid, name) in enumerate(spans):
        program.span(start, end, tid, name, id=number)
    trace, expected = program.write(tmp_path / "trace"), reference(spans)
    assert every(sextant, trace) == expected

    for row in sextant.json("spans", trace)["summary"]:
        like = [span for span in expected if span[3] == row["name"]]
        times = [end - start for start, end, *_ in like if end]
        assert pick([row], "count", "min", "max", "total", "self", "unended") == [
            (
                len(times),
                min(times),
                max(times),
                sum(times),
                sum(s[5] or 0 for s in like),
                len(like) - len(times),
            )
        ]
    begin, end = expected[300][0], expected[900][0]
    window = "--begin", f"{begin}ns", "--end", f"{end}ns"
    assert every(sextant, trace, *window) == expected[300:901]


def test_the_name_is_what_the_two_events_share(sextant, tmp_path):
    program = Program()
    pairs = {
        "db:query": ("db:query_start", "db:query_stop"),
        "gfx:frame": ("gfx:begin_frame", "gfx:end_frame"),
        "Runtime:GC_V1": ("Runtime:GCStart_V1", "Runtime:GCEnd_V1"),
        "fs:on_read": ("fs:on_enter_read", "fs:on_exit_read"),
        "job": ("job:started", "job:stopped"),
    }
    for i, (begin, end) in enumerate(pairs.values()):
        program.event(100 * i + 1, 1, begin)
        program.event(100 * i + 8, 1, end)
    program.span(900, 950, 1, "app:msg", verbs=("send", "receive"), id=1)
    assert every(sextant, program.write(tmp_path / "t"), columns=("name", "duration")) == sorted(
        (name, 7) for name in pairs
    )


def test_calls_nest_with_pairs_and_a_skipped_exit_has_no_time(sextant, tmp_path):
    program = Program()
    program.call(10, 100, 1, 0x1000)
    program.span(20, 90, 1, "app:job", id=1)
    program.call(30, 80, 1, 0x1100)
    program.call(40, None, 1, 0x1200)
    program.call(None, 95, 1, 0x1200)
    trace, names = (
        program.write(tmp_path / "t"),
        write_symbols(tmp_path, main=0x1000, run=0x1100, fail=0x1200),
    )
    assert [row[3] for row in every(sextant, trace)] == ["0x1000", "app:job", "0x1100", "0x1200"]
    assert every(sextant, trace, *names) == [  # From the cache, which holds no names.
        (10, 100, 1, "main", 0, 20),
        (20, 90, 1, "app:job", 1, 20),
        (30, 80, 1, "run", 2, 50),
        (40, None, 1, "fail", 3, None),
    ]


def test_no_span_is_timed_across_lost_events(sextant, tmp_path):
    program = Program()
    for start, end in (10, 20), (30, None), (None, 120), (130, 150):
        program.span(start, end, 1, "app:job")
    program.lose(50, 100)
    trace = program.write(tmp_path / "t")
    assert every(sextant, trace, columns=("start", "end", "depth")) == [
        (10, 20, 0),
        (30, None, 0),
        (130, 150, 0),
    ]


def test_a_span_that_ends_in_another_thread_takes_no_time_from_the_first(sextant, tmp_path):
    program = Program()
    for i in range(1, 21):
        program.span(100 * i, 100 * i + 50, 1, "app:accept", id=i)
        program.span(100 * i + 10, None, 1, "app:request", id=i)
        program.span(None, 100 * i + 170, 2, "app:request", id=i)
    summary = sextant.json("spans", program.write(tmp_path / "t"))["summary"]
    assert pick(summary, "name", "count", "max", "self") == [
        ("app:request", 20, 160, 3200),
        ("app:accept", 20, 50, 1000),
    ]


def test_events_of_no_known_thread_are_not_paired_by_chance(sextant, tmp_path):
    program = Program(threads=False)
    program.call(10, 30, 1, 0x1000)
    program.call(20, 40, 2, 0x1000)
    result = sextant("spans", program.write(tmp_path / "t"), status=0)
    assert result.stdout == "No spans.\n"
    assert "thread is not known: 4" in result.stderr and "vtid" in result.stderr


def test_by_and_filter_take_columns_and_fields(sextant, tmp_path):
    program = Program()
    for i in range(6):
        program.span(100 * i + 1, 100 * i + 2 + i, 1 + i % 2, "app:job", id=i, verb="get" if i < 4 else "put")
    trace = program.write(tmp_path / "t")
    rows = sextant.json("spans", "--by", "verb,comm", "--filter", "id > 0", trace)["summary"]
    assert pick(rows, "verb", "comm", "total") == [
        ("get", "worker-2", 6),
        ("put", "worker-2", 6),
        ("put", "worker-1", 5),
        ("get", "worker-1", 3),
    ]
    assert pick(sextant.json("spans", "--top", 1, trace)["worst"], "label", "fields") == [
        ("put", "id 5, verb put")
    ]
    assert "verb" in sextant("spans", "--by", "verbs", trace, status=2).stderr


def test_a_model_declares_more_and_they_nest_with_the_rest(sextant, tmp_path):
    program = Program()
    program.event(10, 1, "db:locked", table="users")
    program.span(20, 30, 1, "db:scan")
    program.event(50, 1, "db:released", table="users")
    model = tmp_path / "locks.yaml"
    model.write_text(
        "name: locks\nevents:\n"
        '  db:locked: begin locks/{table} named "lock" label table\n'
        "  db:released: end locks/{table}\n"
    )
    trace, columns = program.write(tmp_path / "t"), ("start", "name", "label", "depth", "self")
    assert every(sextant, trace, columns=columns) == [(20, "db:scan", None, 0, 10)]
    assert every(sextant, trace, "--model", model, columns=columns) == [
        (10, "lock", "users", 0, 30),
        (20, "db:scan", None, 1, 10),
    ]


def test_zephyrs_spans_are_of_the_thread_that_was_switched_in(sextant, tmp_path):
    program = Program(env="", threads=False)
    for time, old, new in (1, 0x300, 0x100), (20, 0x100, 0x200), (40, 0x200, 0x100), (70, 0x100, 0x200):
        program.event(time, 0, "thread_switched_out", thread_id=old, name=f"t{old:x}")
        program.event(time, 0, "thread_switched_in", thread_id=new, name=f"t{new:x}")
    verbs = "enter", "exit"
    program.span(10, 50, 0, "semaphore_take", verbs, id=7)
    program.span(30, 80, 0, "semaphore_take", verbs, id=7)
    program.span(33, 38, 0, "isr", verbs)
    program.span(34, 36, 0, "semaphore_give", verbs, id=7)
    program.span(65, None, 0, "isr", verbs)
    assert every(sextant, program.write(tmp_path / "t"), columns=("start", "end", "comm", "depth")) == [
        (10, 50, "t100", 0),
        (30, 80, "t200", 0),
        (33, 38, None, 0),
        (34, 36, None, 1),
        (65, None, None, 0),
    ]


def test_ftraces_markers_are_spans(sextant, tmp_path):
    marks = "B|7|frame", "S|7|load|1", "B|7|draw", "E|7", "E|7", "F|7|load|1"
    lines = (f"  ui-7 [000] ..... 1.00000{i}: tracing_mark_write: {mark}\n" for i, mark in enumerate(marks))
    (tmp_path / "trace").write_text("# tracer: nop\n" + "".join(lines))
    assert every(sextant, tmp_path / "trace", columns=("start", "name", "duration", "self")) == [
        (10**9, "frame", 4000, 3000),
        (10**9 + 1000, "load", 4000, 4000),
        (10**9 + 2000, "draw", 1000, 1000),
    ]


def test_a_damaged_index_is_built_again(sextant, tmp_path):
    program = Program()
    program.span(10, 20, 1, "app:job", id=1)
    trace = program.write(tmp_path / "t")
    for place in 0, 20, -30, -12, -1:
        assert every(sextant, trace) == [(10, 20, 1, "app:job", 0, 10)]
        (file,) = sextant.cache.glob("*-spans-*")
        data = bytearray(file.read_bytes())
        data[place] ^= 0x55
        file.write_bytes(data)


def test_why_compares_a_function_only_with_itself(sextant, tmp_path):
    program = Program()
    program.call(1, 10**6, 1, 0x1000)
    for i in range(1, 21):
        start, stall = 10_000 * i, 5000 * (i == 7)
        program.call(start, start + 300 + stall, 1, 0x1100)
        program.call(start + 100, start + 200 + stall, 1, 0x1200)
    trace, names = (
        program.write(tmp_path / "t"),
        write_symbols(tmp_path, main=0x1000, frame=0x1100, draw=0x1200),
    )
    causes = sextant.json("why", *names, trace)["causes"]
    assert {row["service"] for row in causes} == {"frame"}
    assert pick(
        (row for row in causes if row["slow"] and row["rank"] == 1), "cause", "function", "time", "typical"
    ) == [("span", "draw", 5100, 100)]
    services = sextant.json("requests", *names, trace)["services"]
    assert pick(services, "kind", "service", "requests") == [
        ("span", "main", 1),
        ("span", "frame", 20),
        ("span", "draw", 20),
    ]


def test_a_recordings_calls_equal_those_that_babeltrace2_shows(sextant, babeltrace2, shared):
    trace, stacks, expected = shared / "traces/mailbox/calls/trace", defaultdict(list), []
    for time, name, fields in read_events(babeltrace2, trace, "func_e|handle_"):
        stack = stacks[fields["vtid"]]
        if name.endswith(("entry", "begin")):
            stack.append([time, 0, hex(fields["addr"]) if "addr" in fields else "act:handle"])
            continue
        start, inside, what = stack.pop()
        expected.append((start, time, fields["vtid"], what, len(stack), time - start - inside))
        if stack:
            stack[-1][1] += time - start
    assert sorted(every(sextant, trace)) == sorted(expected)
