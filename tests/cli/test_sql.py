"""`sextant sql`, against babeltrace2, the other commands, and SQLite with nothing pushed down."""

import csv
import json
import os
import pty
import random
import re
import struct
import subprocess
from collections import Counter

import pytest

from harness import DEMO_TRACE, TIMEOUT_SECONDS, Sextant
from tiny_trace import METADATA, write_timed_trace, write_trace
from viewer import Viewer

HOSTS = DEMO_TRACE.parent / "three-tier-small.tar.xz"


@pytest.fixture(scope="module")
def sextant(tmp_path_factory):
    """One cache for all, so that the hosts are unpacked and indexed once."""
    return Sextant(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def rows(sextant):
    def run(query, trace=DEMO_TRACE, *options):
        return sextant.json("sql", "-q", query, *options, trace)["result"]

    return run


def values(table):
    return [tuple(row.values()) for row in table]


def test_events_are_those_of_babeltrace2(sextant, rows, babeltrace2):
    lines = babeltrace2("--clock-seconds", "--no-delta", DEMO_TRACE).stdout.splitlines()
    expected = []
    for line in lines:
        time, name, cpu, payload = re.match(
            r"\[(\S+)\] \S+ (\S+): { cpu_id = (\d+) }.*{(.*)}$", line
        ).groups()
        fields = {key: json.loads(value) for key, value in re.findall(r"(\w+) = ([^ ,]+)", payload)}
        expected.append((int(time.replace(".", "")), int(cpu), name, fields))
    exported = sextant("sql", "-q", "select * from events", "--format", "csv", DEMO_TRACE, status=0).stdout
    found = csv.DictReader(exported.splitlines())
    assert [(int(r["time"]), int(r["cpu"]), r["name"], json.loads(r["fields"])) for r in found] == expected
    counts = Counter(name for _, _, name, _ in expected)
    assert values(rows("select name, count(*) from events group by name")) == sorted(counts.items())
    sends = [(time, f["message_action"]) for time, _, name, f in expected if name == "message:actor_send"]
    assert values(rows('select time, message_action from "message:actor_send"')) == sends


def test_grouping_by_name_sorts_nothing(rows):
    plan = str(rows("explain query plan select name, count(*) from events group by name"))
    assert "VIRTUAL TABLE" in plan
    assert "B-TREE" not in plan


def test_begin_end_and_filter_hold_for_events_and_analyses(sextant, rows):
    options = ["--begin", "+1ms", "--end", "+5ms", "--filter", "$cpu == 1"]
    expected = {row["name"]: row["count"] for row in sextant.json("stats", *options, DEMO_TRACE)["events"]}
    assert 0 < sum(expected.values()) < 8000
    for query in (
        "name, count(*) from events group by name",
        "name, count(time) from events group by name",
        "name, count from stats",
    ):
        assert dict(values(rows(f"select {query}", DEMO_TRACE, *options))) == expected


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("states", "state --table state"),
        ("edges", "edges --table edges"),
        ("edges('packets')", "edges --graph packets --table edges"),
        ("threads_at('+0.1s')", "threads --at +0.1s"),
        ("cpus where _begin = '+0.1s'", "cpus --begin +0.1s"),
        ("syscalls_worst", "syscalls --table worst"),
    ],
)
def test_an_analysis_gives_what_its_command_does(sextant, rows, source, command):
    (expected,) = sextant.json(*command.split(), HOSTS).values()
    assert expected
    found = rows(f"select * from {source}", HOSTS)
    assert all(row.pop("keys", "{}") == "{}" for row in found)
    assert found == expected


def test_keys_are_one_object(sextant, rows):
    expected = sextant.json("stats", "--by", "$cpu", DEMO_TRACE)["events"]
    found = rows("select name, json_extract(keys, '$.cpu') as cpu, count from stats where _by = '$cpu'")
    assert values(found) == [(row["name"], row["cpu"], row["count"]) for row in expected]


def test_unsigned_values_keep_their_bits(rows, tmp_path):
    numbers = [2**64 - 1, 1, 2**63]
    trace = write_trace(tmp_path, "integer { size = 64; align = 8; } x;", struct.pack("<3Q", *numbers))
    found = rows(
        "select printf('%u', x), x = 0xffffffffffffffff, time, tid from tick order by x < 0, x", trace
    )
    assert values(found) == [(str(n), n == 2**64 - 1, None, None) for n in sorted(numbers)]


@pytest.mark.parametrize("origin", [-100, 0])
def test_times_reach_an_analysis_exactly(rows, tmp_path, origin):
    trace = write_timed_trace(tmp_path, origin, [5, 6, 7])
    assert values(rows(f"select count from stats where _begin = {origin * 10**9 + 6}", trace)) == [(2,)]


@pytest.mark.parametrize(("name", "table"), [('a"); drop --', 'a"); drop --'), ("EVENTS", "event:EVENTS")])
def test_names_from_a_trace_stay_text(sextant, rows, tmp_path, name, table):
    fields = "u32 time; u32 n; u32 N; string select;"
    write_trace(tmp_path, fields, struct.pack("<3I", 1, 2, 3) + b"=1+1\0")
    (tmp_path / "metadata").write_text((METADATA % ("", fields)).replace('"tick"', json.dumps(name)))
    query = 'select time, n, _N, "select" from "{}"'.format(table.replace('"', '""'))
    assert values(rows(query, tmp_path)) == [(1, 2, 3, "=1+1")]
    assert sextant("sql", "-q", query, "--format", "csv", tmp_path).stdout.endswith("1,2,3,'=1+1\n")
    assert rows("select name from events", tmp_path) == [{"name": name}]


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("selec 1", "syntax error"),
        ("select * from evnets", "events"),
        ('select "nmae" from events', "no such column"),
        ("select * from threads_at", "needs a time"),
        ("select * from edges('nothing')", "--graph"),
        (" -- ", "no statement"),
        (".nothing", ".tables"),
    ],
)
def test_mistakes_are_explained(sextant, query, complaint):
    result = sextant("sql", "-q", query, DEMO_TRACE, status=2)
    assert complaint in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    "query",
    [
        "attach 'made' as other",
        "vacuum into 'made'",
        "pragma temp_store_directory = '.'",
        "select * from pragma_database_list",
        "select load_extension('./made')",
        "create table t(a)",
        "update sqlite_master set sql = ''",
        "select * from sync where _plot = 'made'",
        "select * from states where _model = 'made'",
    ],
)
def test_read_only_reaches_no_file(sextant, tmp_path, query):
    result = sextant("sql", "--read-only", "-q", query, DEMO_TRACE, cwd=tmp_path, status=2)
    assert re.search("authoriz|command line|may not be modified|only SELECT", result.stderr)
    assert not list(tmp_path.iterdir())


def test_a_script_has_statements_and_dot_commands(sextant):
    script = b"create view v as\nselect ';' as a; -- note\n.tables v\n.schema events\nselect a, a from v"
    lines = sextant("sql", "--format", "csv", DEMO_TRACE, input=script, status=0).stdout.splitlines()
    assert lines[1].startswith('CREATE TABLE "events"("time" INTEGER')
    assert [lines[0], *lines[2:]] == ["v", "a,_a", '";",";"']


def test_the_prompt_outlives_a_mistake(sextant, tmp_path):
    ours, theirs = pty.openpty()
    command, env = [sextant.path, "sql", DEMO_TRACE], {**sextant.env, "HOME": str(tmp_path)}
    os.write(ours, b"selec;\nselect 6 *\n7 as x;\n.quit\n")
    done = subprocess.run(
        command, env=env, stdin=theirs, capture_output=True, timeout=TIMEOUT_SECONDS, check=True
    )
    os.close(ours)
    os.close(theirs)
    assert b"syntax error" in done.stderr
    assert done.stdout.split() == [b"x", b"42"]


def test_the_viewer_only_selects(sextant, rows, tmp_path):
    query = "select name, count(*) from events, json_each('[1]') group by name"
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n"
    with Viewer(sextant, DEMO_TRACE) as viewer:
        table = viewer.get("sql", query=query)["tables"]["result"]
        assert [tuple(row) for row in table["rows"]] == values(rows(query))
        table = viewer.get("sql", query=endless, rows=2)["tables"]["result"]
        assert (table["rows"], table["truncated"]) == ([[1], [2]], True)
        for refused in (f"attach '{tmp_path}/made' as other", "select 1; select 2", ""):
            assert viewer.ask("sql", query=refused).status == 400
    assert not list(tmp_path.iterdir())


def test_csv_keeps_quotes_wherever_they_fall(sextant, tmp_path):
    generator = random.Random(1)
    texts = ["".join(generator.choices('a"#¢', k=length)) for length in range(1, 70)] + ['"' * 40]
    trace = write_trace(tmp_path, "string s;", "".join(f"{text}\0" for text in texts).encode())
    exported = sextant("sql", "-q", "select s from tick", "--format", "csv", trace, status=0).stdout
    assert [row["s"] for row in csv.DictReader(exported.splitlines())] == texts


@pytest.mark.parametrize(
    "query",
    [
        "select context, fields, tid, name, cpu, host, time, fields from events",
        'select * from "message:actor_send"',
        "select 7, cpu from events",
        "select cpu from events where 0",
        "select cpu from events where cpu",
        "select * from events",
        'SELECT "Name" AS time, cpu, time AS t FROM "EVENTS"',
        "select tid, *, context from events order by time",
        "select cpu as time from events order by time",
        "select distinct name, cpu from events",
        "select name, rowid, null, 1 from events",
        "select name, cpu time from events",
        "create temp view events as select time from main.events where cpu = 1; select * from events",
    ],
)
def test_an_export_gives_what_sqlite_would(rows, query):
    assert rows(query) == rows(f"{query} limit 1000000")
