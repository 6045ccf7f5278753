"""`calls` on perf's samples, and where their names come from."""

import gzip
import lzma
import re
import shutil
from collections import Counter

import pytest

from program_trace import columns
from sample_files import CLOCK, CYCLES, KERNEL, SWITCH, USER, Samples
from test_calls import BASE, BUILD_ID, program, tool  # noqa: F401

TEXT = 0xFFFFFFFF81000000
JIT_MAP = "7f0000000100 40 LazyCompile:*parse app.js:3\n7f0000000140 20 Builtin:café\n"


def kallsyms(start=TEXT, length=0x3000):
    names = {0: "_text", 0x100: "schedule", 0x200: "do_nanosleep", 0x300: "entry", length: "_etext"}
    return "".join(f"{start + at:x} T {name}\n" for at, name in names.items())


@pytest.fixture
def at(program):  # noqa: F811
    """An address inside each function. The program's code has the same offsets in its file."""
    return {
        words[-1]: BASE + int(words[0], 16) + 1
        for words in map(str.split, tool("nm", program).splitlines())
        if len(words) == 3
    }


def save(tmp_path, recording, *records):
    (tmp_path / "run").mkdir(exist_ok=True)
    (tmp_path / "run/perf.data").write_bytes(recording.file(*records))
    return tmp_path / "run/perf.data"


def folded(sextant, *words, **options):
    lines = sextant("calls", "--folded", *words, status=0, **options).stdout.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def problems(sextant, data):
    return " ".join(row["problem"] or "" for row in sextant.json("calls", data)["binaries"])


def test_periods_add_up_by_function_and_recursion_counts_once(sextant, tmp_path, program, at):  # noqa: F811
    r, plain, main = Samples(CLOCK), at["plain"], at["main"] + 1
    data = save(
        tmp_path,
        r,
        r.mapping(1, BASE, program, BUILD_ID),
        r.taken(10, [USER, plain, main], 30),
        r.taken(20, [USER, plain, plain + 1, main], 10),
        r.taken(30, [USER, main], 60),
    )
    rows = columns(
        sextant.json("calls", data)["functions"],
        "function",
        "self",
        "total",
        "samples",
        "total_samples",
        "percent",
    )
    assert rows == [("main", 60, 100, 1, 3, 60), ("plain", 40, 40, 2, 2, 40)]
    assert folded(sextant, data) == {"main": 60, "main;plain": 30, "main;plain;plain": 10}
    assert folded(sextant, "--begin", "+15ns", data) == {"main": 60}
    assert folded(sextant, "--filter", "period < 20", data) == {"main;plain;plain": 10}


def test_cycles_are_counts_and_not_times(sextant, tmp_path):
    r = Samples(CYCLES)
    data = save(tmp_path, r, r.taken(10, [USER, BASE], 700))
    assert columns(sextant.json("calls", data)["functions"], "function", "self", "percent") == [
        ("[unknown]", None, 100)
    ]
    assert sextant.json("calls", "--table", "stacks", data)["stacks"] == [
        {"stack": "[unknown]", "self": None, "count": 700}
    ]


def test_mappings_follow_forks_execs_and_replacements(sextant, tmp_path):
    r = Samples(CLOCK)
    data = save(
        tmp_path,
        r,
        r.mapping(1, BASE, "/lib/first.so"),
        r.fork(2, 11, 10),
        r.mapping(3, BASE, "/lib/second.so"),
        r.taken(4, [USER, BASE], 1),
        r.taken(5, [USER, BASE], 2, tid=11),
        r.exec(6, 11),
        r.taken(7, [USER, BASE], 4, tid=11),
    )
    assert folded(sextant, data) == {"[second.so]": 1, "[first.so]": 2, "[unknown]": 4}


@pytest.mark.parametrize(
    "place", ["run/app", "home/.debug/.build-id/00/{id}/elf", "run/.build-id/00/{id}/elf"]
)
@pytest.mark.parametrize("build_id", [BUILD_ID, bytes(1) + b"\xff" * 19], ids=["same", "other"])
def test_a_binary_serves_only_if_it_is_the_build_that_ran(sextant, tmp_path, program, at, place, build_id):  # noqa: F811
    r = Samples(CLOCK)
    data = save(tmp_path, r, r.mapping(1, BASE, "/gone/app", build_id), r.taken(2, [USER, at["plain"]]))
    copy = tmp_path / place.format(id=build_id.hex()[2:])
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(program, copy)
    assert folded(sextant, data, env={"HOME": str(tmp_path / "home")}) == {
        "plain" if build_id == BUILD_ID else "[app]": 10
    }


def test_another_machines_path_is_not_trusted_without_a_build_id(sextant, tmp_path, program, at):  # noqa: F811
    r = Samples(CLOCK)
    data = save(tmp_path, r, r.mapping(1, BASE, program), r.taken(2, [USER, at["plain"]]))
    assert folded(sextant, data) == {"[app]": 10} and "another machine" in problems(sextant, data)
    assert folded(sextant, "--elf", program, data) == {"plain": 10}


@pytest.mark.parametrize(
    "name, content, problem",
    [
        ("kallsyms", kallsyms().encode(), None),
        ("kallsyms.xz", lzma.compress(kallsyms().encode()), None),
        ("kallsyms.gz", gzip.compress(kallsyms(TEXT + 0x200000).encode(), mtime=0), None),
        ("kallsyms", kallsyms(length=0x9000).encode(), "another kernel"),
        ("kallsyms", re.sub(r"(?m)^\w+", "0" * 16, kallsyms()).encode(), "only zeros"),
        ("kallsyms.xz", lzma.compress(kallsyms().encode())[:-30], "cannot be unpacked"),
    ],
    ids=["plain", "packed", "other boot", "other kernel", "unprivileged", "cut"],
)
def test_kallsyms_beside_the_recording_names_its_kernel_alone(sextant, tmp_path, name, content, problem):
    r = Samples(CLOCK)
    data = save(tmp_path, r, r.kernel(TEXT, 0x3000), r.taken(2, [KERNEL, TEXT + 0x210, TEXT + 0x310]))
    (data.parent / name).write_bytes(content)
    assert folded(sextant, data) == {"[kernel];[kernel]" if problem else "entry;do_nanosleep": 10}
    assert (problem or "") in problems(sextant, data)


@pytest.mark.parametrize(
    "content",
    [
        JIT_MAP.encode(),
        JIT_MAP.replace("\n", " \r\n").encode("utf-8-sig"),
        JIT_MAP.rstrip().encode("utf-16"),
        ("7f0000000110 8 replaced\n\n" + JIT_MAP.replace("7f", "0x7F")).encode(),
    ],
    ids=["plain", "windows", "utf-16", "reused"],
)
def test_compiled_code_is_named_by_its_own_processs_map(sextant, tmp_path, content):
    r = Samples(CLOCK)
    records = [r.mapping(1, BASE, "//anon", tid=tid) for tid in (10, 11)]
    records += [r.taken(2, [USER, BASE + 0x150, BASE + 0x114], tid=tid) for tid in (10, 11)]
    data = save(tmp_path, r, *records)
    (data.parent / "perf-10.map").write_bytes(content)
    assert folded(sextant, data) == {
        "LazyCompile:*parse app.js:3;Builtin:café": 10,
        "[perf-11.map];[perf-11.map]": 10,
    }


@pytest.fixture
def waits(tmp_path, program, at):  # noqa: F811
    """Thread 10 sleeps in `plain` for 100 and 50, and again over a loss; 11 waits for 200 in the kernel."""
    r = Samples(CLOCK, SWITCH)
    kernel = [KERNEL, TEXT + 0x110, TEXT + 0x210]
    both = [*kernel, USER, at["plain"], at["main"] + 1]
    data = save(
        tmp_path,
        r,
        r.kernel(TEXT, 0x3000),
        r.mapping(1, BASE, "/gone/app", BUILD_ID),
        r.switch(100, 10, 11, both),
        r.switch(200, 11, 10, kernel),
        r.taken(300, [USER, at["main"]]),
        r.switch(400, 10, 11, both),
        r.switch(450, 11, 10, kernel, state=16),
        r.switch(500, 10, 0, both),
        r.lost(600, 5, 0),
        r.switch(700, 0, 10, kernel),
    )
    (data.parent / "kallsyms").write_text(kallsyms())
    shutil.copy(program, data.parent)
    return data


OFF_CPU = {"main;plain;do_nanosleep;schedule": 150, "do_nanosleep;schedule": 200}


def test_time_off_the_cpu_runs_from_a_switch_to_the_next_unless_events_were_lost(sextant, waits):
    assert folded(sextant, "--off-cpu", waits) == OFF_CPU
    assert folded(sextant, waits) == {"main": 10}
    rows = columns(sextant.json("calls", waits)["off_cpu"], "function", "waits", "self", "total")
    assert rows[:2] == [("do_nanosleep", 1, 200, 350), ("plain", 2, 150, 150)]
    clipped = folded(sextant, "--off-cpu", "--begin", "+60ns", "--filter", "prev_pid == 10", waits)
    assert clipped == {"main;plain;do_nanosleep;schedule": 90}


@pytest.mark.parametrize("options", [[], ["--as", "ctf2"], ["--offset", "box=5s"], ["--begin", "+0ns"]])
def test_a_converted_recording_keeps_its_names(sextant, tmp_path, waits, options):
    for source, output in (waits, "once"), (waits, "once"), (tmp_path / "once", "far/twice"):
        (tmp_path / output).parent.mkdir(exist_ok=True)
        result = sextant("convert", "--force", *options, "-o", tmp_path / output, source, status=0)
        assert "did not write" not in result.stderr
        assert folded(sextant, "--off-cpu", tmp_path / output) == OFF_CPU


def test_stacks_are_those_of_perf_script(sextant, shared):
    """The guest had every binary, and only these two came along. `memset` is also `__memset`."""
    folder, expected = shared / "traces/servers/shop/perf", Counter()
    with gzip.open(folder / "perf-script.txt.gz", "rt") as script:
        chains = re.findall(r"cpu-clock\S+ \n((?:\t.*\n)+)", script.read())
    for chain in chains:
        frames = re.findall(r"(?m)^\s+\w+ (.*?)(?:\+0x\w+)? \((.*)\)$", chain)
        expected[
            tuple(
                name.lstrip("_")
                for name, binary in reversed(frames)
                if "kallsyms" in binary or "pricing" in binary
            )
        ] += 20_000_000
    found = Counter()
    for stack, time in folded(sextant, "--sysroot", folder, folder / "perf.data").items():
        found[tuple(name.lstrip("_") for name in stack.split(";") if name[0] != "[")] += time
    assert found == expected and found["price_basket", "match_coupons"] == 46 * 20_000_000
