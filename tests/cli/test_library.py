"""libsextant as its users meet it: installed, compiled against, and held to the command line's answers."""

import json
import os
import re
import shutil

import pytest

from harness import ROOT, Sextant
from installed import THREE_TIER, run
from stamped_traces import stamped_trace

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
USAGE, NOT_FOUND, CANCELLED, CHECK = 6, 7, 8, 9
EARLIEST = -(2**63)


@pytest.fixture(scope="module")
def sextant(tmp_path_factory):
    """One cache for all these tests, so that the archive is unpacked once."""
    return Sextant(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libsextant.so")).parent


def pkg_config(libdir, *options):
    env = {**os.environ, "PKG_CONFIG_PATH": str(libdir / "pkgconfig")}
    return run("pkg-config", *options, "sextant", env=env).stdout.split()


def build(source, libdir, folder, static=False):
    flags = pkg_config(libdir, "--cflags", "--libs", *(["--static"] if static else []))
    if static:
        flags[flags.index("-lsextant")] = "-l:libsextant.a"
    program = folder / "program"
    run("cc", "-std=c99", *STRICT, ROOT / source, *flags, f"-Wl,-rpath,{libdir}", "-o", program)
    assert ("[libsextant.so.0]" in run("readelf", "-d", program).stdout) != static
    return program


@pytest.fixture(scope="module")
def probe(sextant, libdir, tmp_path_factory):
    program = build("tests/library/probe.c", libdir, tmp_path_factory.mktemp("probe"))

    def ask(*words, trace=THREE_TIER, status=0, **env):
        done = run(program, trace, *words, status=status, env={**sextant.env, **env})
        ask.stderr = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return ask


def events(sextant, condition, clocks="--sync"):
    text = sextant("print", clocks, "--format", "json", "--filter", condition, THREE_TIER, status=0).stdout
    return [json.loads(line) for line in text.splitlines()]


def check_slowest(sextant, program):
    pair = ["app:query_begin", "app:query_end", "id"]
    worst = sextant.json("latency", "--from", pair[0], "--to", pair[1], "--key", pair[2], THREE_TIER)["worst"]
    expected = [f"{row['latency']} ns, from {row['from_host']} at {row['start']}" for row in worst[:5]]
    assert len(expected) == 5
    assert run(program, *pair, THREE_TIER, env=sextant.env).stdout.splitlines() == expected


def check_running(sextant, program):
    switches = sextant("print", "--sync", "--format", "json", "--end", "+2.5s", THREE_TIER, status=0).stdout
    latest = {}
    for event in (json.loads(line) for line in switches.splitlines() if '"sched_switch"' in line):
        latest[f"{event['host']}/{event['cpu']}"] = f"{event['fields']['next_tid']} since {event['time']}"
    assert len(latest) > 1
    lines = run(program, "2.5", THREE_TIER, env=sextant.env).stdout.splitlines()
    assert dict(line.split(" runs ") for line in lines) == latest


@pytest.mark.parametrize("static", [False, True])
def test_the_examples_build_with_pkg_config_and_agree_with_the_program(sextant, libdir, tmp_path, static):
    check_slowest(sextant, build("examples/slowest.c", libdir, tmp_path, static))
    check_running(sextant, build("examples/running.c", libdir, tmp_path, static))


def test_the_examples_build_with_the_cmake_package(sextant, prefix, tmp_path):
    run("cmake", "-S", ROOT / "examples", "-B", tmp_path, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    check_slowest(sextant, tmp_path / "slowest")
    check_running(sextant, tmp_path / "running")


def test_the_header_serves_cxx(libdir, tmp_path):
    source = "#include <sextant/sextant.h>\nint main() { return !sextant_version(); }\n"
    flags = pkg_config(libdir, "--cflags", "--libs")
    run("c++", "-std=c++11", *STRICT, "-x", "c++", "-", *flags, "-o", tmp_path / "program", input=source)


def test_the_exported_symbols_are_the_headers_and_each_has_a_version(prefix, libdir):
    symbols = run("nm", "-D", "--defined-only", "--format=just-symbols", libdir / "libsextant.so").stdout
    header = (prefix / "include/sextant/sextant.h").read_text()
    declared = re.findall(r"^SEXTANT_(?:API|FALLIBLE) [^(]*?(\w+)\(", header, re.MULTILINE)
    assert set(re.sub(r"@@SEXTANT_.*|(?m:^SEXTANT_.*)", "", symbols).split()) == set(declared)
    assert symbols.count("@@SEXTANT_") == len(declared)


def test_the_static_library_takes_no_name_that_a_user_might(libdir):
    symbols = run("nm", "-g", "--defined-only", "--format=just-symbols", libdir / "libsextant.a").stdout
    assert [name for name in symbols.split() if not name.startswith(("sxt_", "sextant_"))] == []


def test_all_give_one_version(sextant, probe, libdir):
    assert probe("version") == pkg_config(libdir, "--modversion") == sextant("--version").stdout.split()[1:]
    header = (ROOT / "include/sextant/sextant.h").read_text()
    assert re.findall(r"SEXTANT_VERSION_M\w+ (\d+)", header) == probe("version")[0].split(".")[:2]


@pytest.mark.parametrize("analysis", ["why", "latency", "stats", "threads", "syscalls", "sync"])
def test_an_analysis_gives_the_tables_of_the_command_line(sextant, probe, analysis):
    tables = {}
    for table, row in probe("run", analysis):
        tables.setdefault(table, []).append(row)
    assert tables
    assert tables == {name: rows for name, rows in sextant.json(analysis, THREE_TIER).items() if rows}


@pytest.mark.parametrize("clocks", ["sync", "no-sync"])
def test_a_cursor_seeks_either_way(sextant, probe, clocks):
    condition = '$name == "sched_sw*" && next_tid > 200'
    known = [
        [event["time"], event["name"], event["fields"]["next_tid"] * 2]
        for event in events(sextant, condition, f"--{clocks}")
    ]
    times = [known[20][0], known[5][0] + 1, known[-1][0], known[-1][0] + 1, EARLIEST]
    expected = [event for time in times for event in [e for e in known if e[0] >= time][:3]]
    assert probe("seek", condition, "next_tid * 2", *times, OPEN_FLAG=clocks) == expected


@pytest.mark.parametrize(("graph", "kind"), [("execution", "thread"), ("packets", "receiver")])
def test_walking_a_graph_meets_the_edges_that_the_command_lists(sextant, probe, graph, kind):
    words, expected = [], []
    for host in ("web", "db"):
        edges = sextant.json("edges", "--graph", graph, "--host", host, "--end", "+4s", THREE_TIER)["edges"]
        last = [edge for edge in edges if edge["to_type"] == kind][-1]
        only = ["--tid", last["to_id"]] if kind == "thread" else []
        edges = sextant.json("edges", "--graph", graph, "--host", host, *only, THREE_TIER)["edges"]
        words += [host, kind, last["to_id"], last["end"]]
        expected += [
            ["edges", edge]
            for edge in edges
            if (edge["to_type"], edge["to_id"]) == (kind, last["to_id"]) and edge["end"] >= last["end"]
        ]
    assert probe("walk", graph, *words) == expected


def test_a_history_gives_back_what_it_was_fed_and_refuses_misuse(probe):
    mistakes = [USAGE, NOT_FOUND, USAGE, USAGE, NOT_FOUND]
    assert probe("history") == [*mistakes, [EARLIEST, None], [10, -2], [20, "busy"], [30, None], [40, 0.5]]


def test_a_reader_can_stop_an_analysis(probe):
    assert len(probe("stop", "threads", status=CANCELLED)) == 1


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["run", "latncy"], USAGE, "latency"),
        (["run", "print"], USAGE, "no tables"),
        (["run", "convert"], USAGE, "command line"),
        (["run", "stats", "no-sync", "true"], USAGE, "sextant_traces_open"),
        (["run", "stats", "format", "csv"], USAGE, "rows"),
        (["run", "latency", "check", "max < 1ns"], CHECK, "does not hold"),
        (["seek", "id ==", "id"], USAGE, "id =="),
        (["seek", "id > 0", "next_tidd"], NOT_FOUND, "next_tid"),
        (["walk", "roads"], USAGE, "execution"),
        (["walk", "execution", "web", "thread", "999999", "0"], NOT_FOUND, "999999"),
    ],
)
def test_a_mistake_is_an_error_that_explains(probe, words, code, message):
    probe(*words, status=code)
    assert message in probe.stderr


def test_opening_refuses_an_option_that_it_would_ignore(probe):
    probe("version", status=USAGE, OPEN_FLAG="filter")
    assert "not an option for opening" in probe.stderr


def test_the_listener_hears_of_damage(probe, demo_trace, tmp_path):
    trace = shutil.copytree(demo_trace, tmp_path / "cut")
    streams = (file for file in trace.rglob("*") if file.is_file() and file.name != "metadata")
    stream = max(streams, key=lambda file: file.stat().st_size)
    os.truncate(stream, stream.stat().st_size - 1000)
    assert probe("run", "stats", trace=trace)
    assert "severity 2: " in probe.stderr


def test_events_have_their_recorded_times_where_the_clock_falls_back(probe, tmp_path):
    times = [n * 10**9 for n in (65, 66, 1, 2)]
    trace = stamped_trace(tmp_path, times, bits=64)
    found = probe("seek", "n >= 0", "$time", EARLIEST, 2 * 10**9, trace=trace)
    expected = [*times[:3], *times[:2], times[3]]
    assert [(time, value) for time, _, value in found] == [(time, time) for time in expected]
