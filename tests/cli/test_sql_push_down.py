"""Seeded random statements give the same rows from the trace as from plain copies of its tables."""

import json
import random
import struct

import pytest

from harness import DEMO_TRACE
from kernel_traces import RUNNABLE, SLEEPING, KernelTrace
from tiny_trace import write_timed_trace, write_trace
from tiny_traces import HEAD_BYTES, MAGIC, PACKETIZED

STATEMENTS = 400
COMPARISONS = ["=", "=", "is", "<", "<=", ">", ">=", "!="]
COLLATIONS = [""] * 9 + [" collate nocase", " collate rtrim", " collate binary"]


def two_kernels(folder):
    """Many events share a time, and one host loses some."""
    rng = random.Random(1)
    for host, begin in ("a", 1000), ("b", 1500):
        trace, running = KernelTrace(cpus=2, host=host, begin=begin), [0, 0]
        for time in sorted(rng.choices(range(begin, 4000, 50), k=50)):
            cpu = rng.randrange(2)
            tid = rng.choice([tid for tid in range(6) if tid not in running] or [0])
            trace.wake(time, cpu, tid)
            trace.switch(time, cpu, running[cpu], tid, rng.choice([RUNNABLE, SLEEPING]))
            trace.syscall(time, time + rng.choice([0, 20]), cpu, rng.choice(["read", "READ", "write"]))
            running[cpu] = tid
        if host == "b":
            trace.lose(1, 2500, 2800)
        trace.write(folder / host)


def steps_back(folder):
    """The packets are large enough to be sought one by one, and their times overlap and fall."""
    size, stream = 1 << 20, b""
    for number, first in enumerate([1000, 5000, 2000, 2500, 9000, 500]):
        events = b"".join(struct.pack("<BQI", 1, first + 100 * n, n) for n in range(10))
        bits = 8 * (HEAD_BYTES + len(events)), 8 * size
        head = struct.pack("<I7Q", MAGIC, 0, first, first + 900, *bits, number, 0)
        stream += (head + events).ljust(size, b"\0")
    (folder / "metadata").write_text(PACKETIZED)
    (folder / "stream").write_bytes(stream)


def partly_timed(folder):
    for name in "timed", "untimed":
        (folder / name).mkdir()
    write_timed_trace(folder / "timed", -1, [5, 7, 7, 10**9, 10**9 + 3, 900, 2 * 10**9])
    write_trace(folder / "untimed", "u32 n;", struct.pack("<3I", 1, 2, 3))


def answers(sextant, statements, *arguments):
    """The rows of each statement that gives any table."""
    script = "".join(f"{statement};\n" for statement in statements)
    rest = sextant("sql", "--format", "json", *arguments, input=script.encode(), status=0).stdout
    tables = []
    while rest := rest.lstrip():
        document, end = json.JSONDecoder().raw_decode(rest)
        tables.append([tuple(row.values()) for row in document["result"]])
        rest = rest[end:]
    return tables


class Conditions:
    """Makes conditions on the times and the text column of a table, from values that occur in it."""

    def __init__(self, rng, time_columns, text_column, times, texts):
        self.rng, self.time_columns, self.text_column = rng, time_columns, text_column
        self.times, self.texts = times, texts

    def time(self):
        near = self.rng.choice(self.times) + self.rng.choice([-1, 0, 0, 0, 1])
        odd = [f"{near}.5", f"'{near}'", f"(select {near})", "null", "'text'", "x'00'", "(select 1 where 0)"]
        odd += ["0", "-5", "1e300", "-1e300", str(2**63 - 1), str(-(2**63)), str(-(2**63) + 1), str(2**62)]
        return self.rng.choice(odd) if self.rng.random() < 0.3 else str(near)

    def text(self):
        text = self.rng.choice(self.texts)
        text = self.rng.choice([text] * 5 + [text.upper(), text + " ", text[:4], text[:4] + "*", ""])
        return self.rng.choice([f"'{text}'"] * 12 + ["null", "7"]) + self.rng.choice(COLLATIONS)

    def pattern(self, any_text, any_character):
        text = self.rng.choice(self.texts)
        at = self.rng.randrange(len(text))
        wild = self.rng.choice([any_text, any_character, f"[{text[at]}x]", f"[^{text[at]}]"])
        text = text[:at] + wild + self.rng.choice([text[at + 1 :], any_text, ""])
        return f"'{self.rng.choice([text, text, text.upper()])}'"

    def several(self, make):
        values = [make() for _ in range(self.rng.randint(1, 3))]
        return self.rng.choice([", ".join(values), "select " + " union all select ".join(values)])

    def simple(self):
        time, text = self.rng.choice(self.time_columns), self.text_column
        return self.rng.choice(
            [
                f"{time} {self.rng.choice(COMPARISONS)} {self.time()}",
                f"{self.time()} {self.rng.choice(COMPARISONS)} {time}",
                f"{time} between {self.time()} and {self.time()}",
                f"{time} in ({self.several(self.time)})",
                f"{text} {self.rng.choice(COMPARISONS[:3])} {self.text()}",
                f"{self.text()} = {text}",
                f"{text} in ({self.several(self.text)})",
                f"({text}, {time}) in (values ({self.text()}, {self.time()}), ({self.text()}, 0))",
                f"({text}, 1) in (select {self.text()}, 1 union all select {self.text()}, 1)",
                f"({time}, {text}) > ({self.time()}, 'a')",
                f"{text} glob {self.pattern('*', '?')}",
                f"{text} like {self.pattern('%', '_')}",
            ]
        )

    def any(self, depth=2):
        if depth == 0 or self.rng.random() < 0.3:
            return self.simple()
        joined = self.rng.choice([" and ", " or "]).join(self.any(depth - 1) for _ in range(2))
        return self.rng.choice([f"({joined})"] * 7 + [f"not ({joined})"])

    def statement(self, table, option, in_order):
        """The text, and whether its rows have an order."""
        where, time, text = option + self.any(), self.time_columns[0], self.text_column
        outer = (
            f"(select {self.time()} as t, {self.text()} as x union all select {self.time()}, {self.text()})"
        )
        on = self.rng.choice([f"{time} >= t", f"{time} = t", f"{text} = x", f"{time} < t or x = {text}"])
        return self.rng.choice(
            [
                (f"select * from {table} where {where}", in_order),
                (f"select * from {table} where {where}", in_order),
                (f"select {text} from {table} where {where}", in_order),
                (f"select count(*) from {table} where {where}", True),
                (f"select {text}, count(*) from {table} where {where} group by 1 order by 1", True),
                (f"select {time} from {table} where {where} order by 1", True),
                (f"select t, {time}, {text} from {outer} join {table} on {on} where {where}", False),
                (f"select t, {time} from {outer} left join {table} on ({on}) and {where}", False),
            ]
        )


SHAPES = {
    "events": (["time"], "name"),
    "states": (["start", '"end"'], "attribute"),
    "edges": (['"end"', "start"], "kind"),
}


@pytest.mark.parametrize(
    ("make", "table", "begin", "options"),
    [
        (two_kernels, "events", None, []),
        (two_kernels, "events", None, ["--begin", "2000ns", "--end", "3000ns", "--filter", "$cpu == 1"]),
        (steps_back, "events", None, []),
        (partly_timed, "events", None, []),
        (two_kernels, "states", None, []),
        (two_kernels, "states", None, ["--begin", "2000ns", "--end", "3000ns"]),
        (two_kernels, "states", 2200, []),
        (two_kernels, "edges", None, []),
        (two_kernels, "edges", None, ["--begin", "2000ns", "--end", "3000ns"]),
        (two_kernels, "edges", 2200, []),
    ],
)
def test_push_down_changes_no_answer(sextant, tmp_path, request, make, table, begin, options):
    make(tmp_path)
    time_columns, text_column = SHAPES[table]
    option = f"_begin = (select {begin}) and " if begin else ""
    # A temporary table hides the virtual one of the same name, and SQLite alone then tests each row.
    copy = [
        "pragma automatic_index = off",
        f"create temp table {table} as select *{', _begin' * bool(begin)} from main.{table} where {option}1",
    ]
    (sample,) = answers(
        sextant, [f"select {time_columns[0]}, {text_column} from {table}"], *options, tmp_path
    )
    times, texts = [time for time, _ in sample if time is not None], sorted({text for _, text in sample})
    conditions = Conditions(random.Random(request.node.name), time_columns, text_column, times, texts)
    in_time_order = table == "events" and make is two_kernels
    made = [conditions.statement(table, option, in_time_order) for _ in range(STATEMENTS)]
    statements, ordered = zip(*made, strict=True)

    found = answers(sextant, statements, *options, tmp_path)
    expected = answers(sextant, [*copy, *statements], *options, tmp_path)
    for statement, in_order, rows, right in zip(statements, ordered, found, expected, strict=True):
        if begin and statement.startswith("select *"):
            right = [row[:-1] for row in right]
        assert rows == right if in_order else sorted(rows, key=repr) == sorted(right, key=repr), statement
    assert sum(len(rows) > 1 for rows in expected) > STATEMENTS / 10


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("_top = 3", 3),
        ("_top is 3", 3),
        ("3 = _top and _over is null", 3),
        ("_top in (3, 4)", 7),
        ("_top = (select 3) and (latency > 0 or start > 0)", 3),
        ("(_top = 3 and latency > 0) or (_top = 4 and start > 0)", 7),
    ],
)
def test_an_option_is_given_in_any_spelling(sextant, condition, rows):
    assert answers(sextant, [f"select count(*) from latency where {condition}"], DEMO_TRACE) == [[(rows,)]]


@pytest.mark.parametrize("condition", ["_top > 3", "_top != 3", "_top like '3'", "_top = 3 or latency > 0"])
def test_a_condition_that_gives_an_option_no_value_is_refused(sextant, condition):
    result = sextant("sql", "-q", f"select count(*) from latency where {condition}", DEMO_TRACE, status=2)
    assert "--top is an option of latency" in result.stderr


def test_an_option_that_is_not_given_is_null(sextant):
    script = ["select distinct _top from latency where _top = 2", "select distinct _top from latency"]
    assert answers(sextant, script, DEMO_TRACE) == [[(2,)], [(None,)]]


def test_a_view_keeps_its_collation(sextant):
    view = (
        "create view posts as select * from events where name in (select 'MESSAGE:SEM_POST' collate nocase)"
    )
    script = [view, "select count(*) from posts", 'select count(*) from "message:sem_post"']
    through_the_view, directly = answers(sextant, script, DEMO_TRACE)
    assert through_the_view == directly != [(0,)]
