"""Finds the public surface by asking the built programs and library. test_surface.py holds it to the list.

Each function yields (name, items). Where the product cannot list something, such as a route's parameters,
every word in its source is tried on it, and only its answer counts.
"""

import json
import re
from urllib.parse import urlencode

from harness import DEMO_TRACE, ROOT
from installed import BUILD, THREE_TIER, run
from manual import commands, helps, section
from mpi_job import Job
from program_trace import event, write_program_trace
from tiny_trace import write_trace
from viewer import Viewer

HEADER = ROOT / "include/sextant/sextant.h"


def words_in(pattern, form=r"[a-z][a-z_-]*"):
    source = "".join(file.read_text() for file in ROOT.glob(pattern))
    return sorted(set(re.findall(f'"({form})"', source)))


def library(sextant, scratch):
    shared = BUILD / "libsextant.so"
    yield "soname", re.findall(r"soname: \[(.*)\]", run("readelf", "-d", shared).stdout)
    for symbol in run("nm", "-D", "--defined-only", "--format=just-symbols", shared).stdout.split():
        yield f"symbol {symbol}", []

    text = run("cc", "-E", "-dD", HEADER).stdout
    own = "".join(re.findall(r'^# \d+ "[^"]*/sextant\.h".*\n((?:(?!# \d).*\n)*)', text, re.MULTILINE))
    for macro in re.findall(r"^#define (\w+)", own, re.MULTILINE):
        yield f"macro {macro}", []
    own = " ".join(re.sub(r"(?m)^#.*|__attribute__\(\(\w+(\(.*?\))?\)\)", "", own).split())
    own = own.replace("* ", "*")
    for declaration in re.findall(r"\s*((?:[^;{]|\{.*?\})+);", own):
        if enum := re.match(r"enum (\w+) \{(.*)\}", declaration):
            names = [name for name in re.findall(r"(?:^|,) *(\w+)", enum[2]) if not name.endswith("_WIDEST")]
            yield f"enum {enum[1]}", enumerators(names, scratch)
        else:
            # The names of parameters may change. A structure's members, were one not opaque, may not.
            yield re.sub(r"(?<=[ *])\w+(?=[,)])", "", declaration).replace(" ,", ",").replace(" )", ")"), []


def enumerators(names, scratch):
    body = "".join(f'printf("{name}=%d ", {name});' for name in names)
    source = f'#include <stdio.h>\n#include "{HEADER}"\nint main(void) {{ {body} }}'
    run("cc", "-x", "c", "-", "-o", scratch / "enumerators", input=source)
    return run(scratch / "enumerators").stdout.split()


def options(owner, entries):
    """An option is a flag, takes a value, or lists its choices."""
    for entry in entries:
        letter, name, value = re.match(r"(?:(-\w), )?(--[\w-]+)(?: (\S+))?", entry).groups()
        if value and not re.fullmatch(r"[a-z0-9]+(\|[a-z0-9]+)+", value):
            value = "VALUE"
        yield f"option {owner} {name}", (value or "flag").split("|")
        if letter:
            yield f"short {owner} {letter}", [name]


def command_line(sextant, scratch):
    common = section(sextant("--help", status=0).stdout, "Common options")
    yield from options("common", common)
    for name, text in helps(sextant).items():
        yield f"command {name}", ["common options"] if section(text, "Common options") == common else []
        yield from options(name, section(text, "Options"))


def mpi(sextant, scratch):
    for entry in section(Job(sextant, scratch)(1, "--help", status=0).stdout, "Commands"):
        yield f"sextant-mpi {entry.split()[0]}", []


def statuses(sextant, scratch):
    cut_short = write_trace(scratch, "u32 n;", b"123456")
    for case, arguments in {
        "done": ["stats", DEMO_TRACE],
        "nothing to read": ["stats", scratch / "absent"],
        "no such field": ["stats", "--by", "absent", DEMO_TRACE],
        "wrong usage": ["stats", "--absent", DEMO_TRACE],
        "damage": ["stats", cut_short],
        "failed check": ["latency", "--check", "max < 1ns", DEMO_TRACE],
    }.items():
        yield f"status for {case}", [str(sextant(*arguments).status)]


def tables(sextant, scratch):
    """The server names each column's type. A key's column stands for any number of them."""
    calls = write_program_trace(
        scratch, [event(1, "func_entry", 1), event(2, "malloc", 8, 8), event(3, "func_exit", 1)]
    )
    needs = {"path": {"thread": 219, "host": "client", "end": "+9s"}, "state": {"at": "+9s"}}
    with Viewer(sextant, THREE_TIER) as hosts, Viewer(sextant, calls) as program:
        served = [row["name"] for row in hosts.get("status")["analyses"]]
        for name, text in helps(sextant).items():
            viewer = program if name in ("calls", "memory") else hosts
            for heading, suffix, at in (("Tables", "", {}), ("Tables with --at", " --at", {"at": "+9s"})):
                listed = [re.match(r"(\w+).*?: +(.*)", entry).groups() for entry in section(text, heading)]
                if listed:
                    yield f"tables {name}{suffix}", [table for table, _ in listed]
                given = {}
                for table, columns in listed:
                    question = {"rows": 0, **needs.get(name, {}), **at}
                    if name in served and table not in given:
                        only = {"table": table} if given else {}
                        given |= viewer.get(f"run/{name}", **question, **only)["tables"]
                    names = re.split(r", +", re.sub(r"a +column +per +key", "KEYS", columns))
                    yield f"columns {name}{suffix} {table}", typed(names, given.get(table))
    for table, rows in sextant.json("index", DEMO_TRACE).items():
        yield f"json index {table}", [f"{key} {type(value).__name__}" for key, value in rows[0].items()]
    line = sextant("print", "--format", "json", "--limit", "1", DEMO_TRACE, status=0).stdout
    yield "json print", [f"{key} {type(value).__name__}" for key, value in json.loads(line).items()]
    yield "csv print", sextant("print", "--format", "csv", DEMO_TRACE).stdout.split("\n")[0].split(",")


def typed(names, table):
    if not table:
        return names
    types = {column["name"]: column["type"] for column in table["columns"]}
    assert [name for name in types if name in names] == [name for name in names if name != "KEYS"]
    return [name if name == "KEYS" else f"{name} {types[name]}" for name in names]


def sql(sextant, scratch):
    schema = sextant("sql", "-q", ".schema", DEMO_TRACE, status=0).stdout.replace('"', "")
    for table, body in re.findall(r"CREATE TABLE (\w+|message:sem_post)\((.*)\);", schema):
        columns = body.split(", ")
        hidden = [column.split()[0] for column in columns if column.endswith("HIDDEN")]
        common = [name for name in hidden if name in ("_begin", "_end", "_filter")]
        table = table.replace("message:sem_post", "EVENT")
        yield f"sql {table}", [column for column in columns if not column.endswith("HIDDEN")]
        if hidden:
            yield f"sql {table} arguments", [name for name in hidden if name not in common]
        if common:
            yield f"sql {table} by name", common


def http(sextant, scratch):
    common = re.findall(r"--([a-z-]+)", sextant("help", "stats", status=0).stdout)
    words = sorted({*words_in("src/server/**/*.c"), *common} - {"token"})
    with Viewer(sextant, THREE_TIER) as viewer:
        row, pair = "t/0/219", {"from": "app:request_begin", "to": "app:request_end", "key": "id"}
        bases = {
            "sql": {"query": "select 1"},
            "rows": {"view": "threads"},
            "slices": {"rows": row, "pixels": 8},
            "arrows": {"rows": row, "pixels": 8, "layer": "messages"} | pair,
            "events": {"count": 1},
            "density": {"buckets": 1, "end": viewer.get("status")["begin"]},
        }
        viewer.get("sql", **bases["sql"])  # It waits for the index.
        no_route = viewer.request("/api/absent").json["error"]
        for route in words:
            reply = viewer.request(f"/api/{route}")
            if reply.status == 404 and reply.json["error"] == no_route.replace("absent", route):
                continue
            if reply.status == 405:
                yield f"route {route}, by POST", []
                continue
            base = bases.get(route, {})
            route = "run/stats" if route == "run" else route
            yield f"route {route}", []
            for member in viewer.get(route, **base):
                yield f"route {route} gives {member}", []
            for word in parameters(viewer, route, base, words):
                yield f"route {route} takes {word}", []
        for name in commands(sextant):
            if "no option --absent" in viewer.ask(f"run/{name}", absent=1).json["error"]:
                yield f"route run/{name}", []
        for route, parameter in (("rows", "view"), ("arrows", "layer")):
            for word in words:
                if viewer.ask(route, **{parameter: word}).status == 200:
                    yield f"route {route} takes {parameter}={word}", []


def parameters(viewer, route, base, words):
    """Those of `words` for which the route minds a senseless value. Most routes ignore the others."""

    def reply(some):
        return viewer.request(f"/api/{route}?{urlencode(base | dict.fromkeys(some, '?'))}")

    if route.startswith("run/"):
        return [word for word in words if not re.search(rb"no option|only be given", reply([word]).body)]
    if len(words) < 60 and reply(words).status == 200:
        return []
    half = len(words) // 2
    if not half:
        return words
    return parameters(viewer, route, base, words[:half]) + parameters(viewer, route, base, words[half:])


# Each runs on the demo's first event, and leaves the attributes that are pinned beside it.
STATEMENTS = [
    'a = 1; b = 1.5; c = "text"; d/e = message_count',
    "a += 2; a += 3; b -= 1",
    "push a 1; push a 2; push b 1; push b 2; pop b",
    "a/b = 1; c = 2; clear a",
    "a = 1 if $cpu == 0; b = 1 if $cpu == 1",
    'a/{message_count} = 1; b/{"c/d"} = 2',
    "a/8 = 5; b = @{a/{message_count}} + 1",
    "a = 1 if @{b} == unset; c = unknown",
    "a = 7 / 2; b = 7 % 4; c = 2 + 3 * 4 - 1; d = 1 << 4 >> 1; e = ~0; f = 6 & 3 | 8 ^ 1",
    "a = 1 if 6 & 4 == 4; b = 1 if !(1 > 2 || 1 >= 2) && 1 < 2 && 1 <= 1 && 1 != 2",
    'a = $ctx.vtid; b = $tid; c = $host; d = $time; e = 1 if $name == "*send"',
    "a = 1 since $time - 5 if 1",
    'keep a = first(@{b}, text("x", 1, hex(255)), 2); c = brief("f<int>(char)::g")',
    "a = 1; begin s/{1} named 1 label 2 every 3 thread 4 with 5, 6 anywhere; end s/{1}; span s since $time",
    "a = 1; send m at $time named 1; pass latest m or all n or new to o label 2; receive o thread 3; note 4",
]


def models(sextant, scratch):
    def ask(model):
        (scratch / "model").write_text(json.dumps(model))  # JSON is YAML.
        return sextant("state", "--model", scratch / "model", "--at", "+0s", "--format", "json", DEMO_TRACE)

    def state(name, statements):
        rows = json.loads(ask({"events": {name: statements}}).stdout or "{}").get("state", [])
        return sorted(f"{row['attribute']}={json.dumps(row['value'])}" for row in rows)

    for word in words_in("src/model/yaml.c"):
        if ask({"events": {"actor_send": "a = 1"}} | {word: "actor_send"}).status == 0:
            yield f"model key {word}", []
    for name in ("message:actor_send", "actor_send", "message:*"):
        yield f"model event {name}", [" ".join(state(name, ["a = 1", "b = 2"]))]
    for statements in STATEMENTS:
        yield f"model `{statements}`", [" ".join(state("actor_send", statements))]
    for word in words_in("src/expr/*.c", r"\$[a-z]+"):
        if sextant("stats", "--by", word, DEMO_TRACE).status == 0:
            yield f"built-in {word}", []


PARTS = [library, command_line, mpi, statuses, tables, sql, http, models]
