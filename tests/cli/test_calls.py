"""`calls`, and the naming of functions."""

import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from program_trace import columns, event, read_events, write_program_trace

BUILD_ID = bytes(range(20))
BASE = 0x7F0000000000
SOURCE = """int plain(void) { return 1; }
static int method(int) __asm__("_ZN4shop3buyEi");
static int method(int n) { return n; }
int main(void) { return plain() + method(2); }
"""


def script(text, kind="profile", **context):
    """`5+a` enters the function at 0xa at time 5, and `9-a` leaves it."""
    for word in text.split():
        time, address = word.replace("-", "+").split("+")
        name = f"{kind}:func_{'entry' if '+' in word else 'exit'}"
        yield event(int(time), name, *([int(address, 16)] if address else []), **context)


def totals(tables, *more):
    rows = columns(tables["functions"], "function", "calls", "self", "total", *more)
    return {row[0]: row[1:] for row in rows}


def tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def program(tmp_path):
    (tmp_path / "app.c").write_text(SOURCE)
    link = f"-Wl,--build-id=0x{BUILD_ID.hex()}"
    tool("cc", "-g", "-fPIE", "-pie", link, "-o", tmp_path / "app", tmp_path / "app.c")
    return tmp_path / "app"


def trace_of(program, path, build_id=BUILD_ID, **options):
    """Two processes load it at different places. The first calls it before its state dump."""
    at = {line.split()[-1]: line.split()[0] for line in tool("nm", program).splitlines()}
    events = []
    for pid in 1, 2:
        base, time = BASE * pid, 100 * pid
        for name in "plain", "_ZN4shop3buyEi":
            address = base + int(at[name], 16)
            events += script(f"{time}+{address:x} {time + 5}-{address:x}", vpid=pid)
            events.append(event(time + 6, "bin_info", base, 1 << 20, str(path), 1, vpid=pid))
            events.append(event(time + 7, "build_id", base, build_id, vpid=pid))
            time += 10
    return write_program_trace(program.parent, events, **options)


NAMED = {"plain": (2, 10, 10), "shop::buy(int)": (2, 10, 10)}


def test_recursion_counts_once_and_threads_stay_apart(sextant, tmp_path):
    events = [*script("10+a 20+a 30+b 45-b 50-a 70-a"), *script("25+b 60-b", vtid=2)]
    trace = write_program_trace(tmp_path, sorted(events, key=lambda e: e[0]))
    tables = sextant.json("calls", "--top", 2, trace)
    assert totals(tables) == {"0xa": (2, 45, 60), "0xb": (2, 50, 50)}
    assert columns(tables["worst"], "function", "duration", "tid") == [("0xa", 60, 1), ("0xb", 35, 2)]
    assert sextant("calls", "--folded", trace).stdout == "0xa 30\n0xa;0xa 15\n0xb 35\n0xa;0xa;0xb 15\n"
    assert totals(sextant.json("calls", "--filter", "addr == 10", trace)) == {"0xa": (2, 45, 60)}
    clipped = sextant.json("calls", "--begin", "+30ns", "--end", "+45ns", trace)
    assert totals(clipped) == {"0xa": (0, 10, 15), "0xb": (0, 20, 20)}


def test_missing_ends_are_counted_and_spoil_nothing(sextant, tmp_path):
    trace = write_program_trace(tmp_path, list(script("1-c 10+a 20+b 25-c 50-a 60+b 70-b")))
    assert totals(sextant.json("calls", trace), "missing_exits", "missing_entries") == {
        "0xa": (1, 40, 40, 0, 0),
        "0xb": (2, 10, 10, 1, 0),
        "0xc": (0, None, None, 0, 2),
    }


def test_fast_exits_never_pair_across_lost_events(sextant, tmp_path):
    before, after = script("10+a 20+b 30-", "fast"), script("100- 110+b 115-", "fast")
    tables = sextant.json("calls", write_program_trace(tmp_path, list(before), [], list(after)))
    assert totals(tables, "max") == {"0xa": (1, 10, 20, None), "0xb": (2, 15, 15, 10)}


def test_without_threads_calls_are_only_counted(sextant, tmp_path):
    trace = write_program_trace(tmp_path, list(script("10+a 20-a")), contexts=())
    assert totals(sextant.json("calls", trace)) == {"0xa": (1, None, None)}
    assert "-t vtid" in sextant("calls", trace).stderr


@pytest.mark.parametrize("contexts", [("vpid", "vtid"), ("vtid",)])
def test_names_come_from_the_state_dump(sextant, program, contexts):
    tables = sextant.json("calls", trace_of(program, program, contexts=contexts))
    assert totals(tables) == NAMED
    assert sorted(row["source"] for row in tables["functions"]) == [f"{program}.c:1", f"{program}.c:3"]


def test_an_absent_binary_is_explained_and_can_be_given(sextant, program, tmp_path):
    trace = trace_of(program, "/app")
    [row] = sextant.json("calls", trace)["binaries"]
    assert (row["binary"], row["named"]) == ("/app", 0)
    assert "No such file" in row["problem"]
    assert "--sysroot" in row["advice"]
    assert totals(sextant.json("calls", "--elf", program, trace)) == NAMED
    assert totals(sextant.json("calls", "--sysroot", tmp_path, trace)) == NAMED
    for flags in "-n", "-CSl", "-A", "-P", "-fsysv":
        for encoding in "utf-8-sig", "utf-16":
            (tmp_path / "names").write_text(tool("nm", flags, program), encoding, newline="\r\n")
            assert totals(sextant.json("calls", "--symbols", tmp_path / "names", trace)) == NAMED
    assert "lists no function" in sextant("calls", "--symbols", f"{program}.c", trace, status=1).stderr


def test_another_build_is_never_used(sextant, program):
    [row] = sextant.json("calls", "--elf", program, trace_of(program, program, bytes(20)))["binaries"]
    assert row["named"] == 0
    assert "another build" in row["problem"]


def test_separate_debug_files_are_found(sextant, program, tmp_path):
    trace, debug = trace_of(program, "/app"), tmp_path / "app.debug"
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    assert totals(sextant.json("calls", "--sysroot", tmp_path, trace)) == NAMED
    hidden = debug.rename(tmp_path / "hidden")
    assert "stripped" in sextant.json("calls", "--sysroot", tmp_path, trace)["binaries"][0]["problem"]
    by_id = tmp_path / f"usr/lib/debug/.build-id/00/{BUILD_ID[1:].hex()}.debug"
    by_id.parent.mkdir(parents=True)
    hidden.rename(by_id)
    program.unlink()
    assert totals(sextant.json("calls", "--sysroot", tmp_path, trace)) == NAMED


@pytest.mark.parametrize("command", ["calls", "memory"])
def test_a_trace_without_the_events_says_how_to_record_them(sextant, demo_trace, command):
    assert "LD_PRELOAD=liblttng-ust-" in sextant(command, demo_trace, status=1).stderr


def test_glxgears_agrees_with_a_naive_replay_even_beside_a_kernel_trace(sextant, shared, babeltrace2):
    trace = shared / "traces/tracecompass/glxgears-cyg-profile"
    listing = f"{trace}.nm.txt"
    with open(listing) as lines:
        names = {int(line[:16], 16): line[19:].strip() for line in lines if line[17] in "tT"}
    expected, folded, stack, last = defaultdict(lambda: [0, 0, 0]), Counter(), [], 0
    for time, name, fields in read_events(babeltrace2, trace, "func_"):
        if stack:
            folded[";".join(stack)] += time - last
            expected[stack[-1]][1] += time - last
        for function in set(stack):
            expected[function][2] += time - last
        last = time
        if name.endswith("entry"):
            stack.append(names[fields["addr"]])
            expected[stack[-1]][0] += 1
        else:
            assert stack.pop() == names[fields["addr"]]
    for more in [], [shared / "traces/lab/awkward/kmem/trace"]:
        tables = sextant.json("calls", "--symbols", listing, trace, *more)
        assert totals(tables) == {name: tuple(row) for name, row in expected.items()}
    stacks = sextant.json("calls", "--symbols", listing, "--table", "stacks", trace)["stacks"]
    assert dict(columns(stacks, "stack", "self")) == folded


def test_zephyr_calls_are_counted_and_timed(sextant, shared, babeltrace2):
    trace = shared / "traces/producers/zephyr-instrumentation"
    rows = sextant.json("calls", trace)["functions"]
    assert sum(row["calls"] for row in rows) == babeltrace2(trace).stdout.count("func_entry")
    assert 0 < rows[0]["self"] <= rows[0]["total"]


def test_the_kernel_trace_tells_threads_apart_when_contexts_do_not(sextant, shared, babeltrace2, tmp_path):
    """The marks that begin and end each thread are declared to be calls, and their contexts are hidden."""
    real = shared / "traces/lab/awkward/kmem/trace"
    user = real / "ust/uid/0/64-bit"
    for file in filter(Path.is_file, user.iterdir()):
        shutil.copyfile(file, tmp_path / file.name)
    metadata = babeltrace2("-o", "ctf-metadata", user).stdout
    for old, new in {
        "app:thread_begin": "lttng_ust_cyg_profile:func_entry",
        "app:thread_end": "lttng_ust_cyg_profile:func_exit",
        "string _name;": "integer { size = 8; } addr; string rest;",
        "_vtid;": "_hidden_1;",
        "_vpid;": "_hidden_2;",
    }.items():
        metadata = metadata.replace(old, new)
    (tmp_path / "metadata").write_text(metadata)
    expected = Counter()
    for time, name, fields in read_events(babeltrace2, user, "app:thread_"):
        expected[fields["vpid"], fields["vtid"]] += time if name.endswith("end") else -time
    assert not sextant.json("calls", tmp_path)["worst"]
    worst = sextant.json("calls", tmp_path, real / "kernel")["worst"]
    assert len(worst) == 3
    assert {(row["pid"], row["tid"]): row["duration"] for row in worst} == expected
