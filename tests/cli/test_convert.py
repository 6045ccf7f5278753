"""`convert --as ctf` and `--as ctf2`: what is written prints the same as what was read."""

import re
import resource
import shutil
import signal
import struct
import subprocess
import time

import pytest

from harness import SHARED
from test_print import QUIRKS, make_trace

FORMATS = ("ctf", "ctf2")
TRACES = SHARED / "traces"
NO_STREAM_CLASS = ("diff-magic", "diff-uuid", "no-ers-no-dst-id-fl-ints")
FOLDERS = sorted(
    folder
    for entry in TRACES.glob("*/*")
    for folder in (sorted(entry.iterdir()) if entry.name in ("succeed", "awkward") else [entry])
    if any(folder.glob("**/metadata")) and folder.name not in NO_STREAM_CLASS
)
SMALL, LARGE, HUGE = 300 << 10, 2 << 20, 20 << 20
STRING = re.compile(rb'"(?:[^"\\]|\\.)*"')


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def lines(result):
    return result.stdout_bytes.split(b"\n")


def events(sextant, trace):
    """Unlike the text, this spells an integer with several labels the same in both versions of CTF."""
    return sextant("print", "--format", "json", trace, status=0).stdout_bytes


def losses(result):
    return [line for line in result.stderr.splitlines() if re.search("discarded|lost|missing", line)]


@pytest.mark.parametrize("folder", FOLDERS, ids=[str(folder.relative_to(TRACES)) for folder in FOLDERS])
def test_reference_traces_print_the_same(sextant, babeltrace2, tmp_path, folder):
    size = size_of(folder)
    # Printing all of the largest would take most of the suite's time.
    sample = ("--filter", "$time % 16 == 0") if size > HUGE else ()
    before = sextant("print", *sample, folder, status=0)
    for form in FORMATS[: 1 if size > LARGE else 2]:
        out = tmp_path / form
        done = sextant("convert", "--as", form, "-o", out, folder)
        if form == "ctf" and "CTF 1.8 cannot describe" in done.stderr:
            assert done.status == 1 and not out.exists()
            assert all(path.read_bytes().count(b"\x1e") for path in folder.glob("**/metadata"))
            continue
        assert done.status == 0, done.stderr
        after = sextant("print", *sample, out, status=0)
        if re.search("CTF (1.8 has|2 cannot)|repeated in new fields", done.stderr):
            assert len(lines(after)) == len(lines(before))
        elif after.stdout_bytes != before.stdout_bytes:
            for ours, original in zip(lines(after), lines(before), strict=True):
                assert ours == original
        assert losses(after) == losses(before)
        if form == "ctf" and size < SMALL and b" = " in after.stdout_bytes:
            assert_babeltrace2_agrees(babeltrace2, folder, out, after)
        shutil.rmtree(out)


def assert_babeltrace2_agrees(babeltrace2, folder, out, ours):
    if "all-basic-features" in str(folder):
        return  # It cannot merge streams that have a clock with streams that have none.
    theirs = babeltrace2(out)
    if theirs.stdout_bytes == ours.stdout_bytes:
        return
    original = babeltrace2(folder)
    if original.status != 0 and not next(folder.glob("**/metadata")).read_bytes().count(b"\x1e"):
        return  # It reads this trace neither before nor after.
    if folder.name == "vars" and "Assertion `tgt_fc` failed" in theirs.stderr:
        return  # Version 2.0 dies of any variant or sequence in an event's own context.
    assert theirs.status == 0, theirs.stderr
    if theirs.stdout_bytes == original.stdout_bytes:
        return
    # It shows an earlier event's text in place of an empty string.
    for line, mine in zip(lines(theirs), lines(ours), strict=True):
        assert STRING.sub(b"", line) == STRING.sub(b"", mine)
        assert all(b in (a, b'""') for a, b in zip(STRING.findall(line), STRING.findall(mine), strict=True))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("quirk", QUIRKS)
def test_every_kind_of_field_survives(sextant, tmp_path, form, quirk):
    fields, data = QUIRKS[quirk]
    trace = make_trace(tmp_path / "in", fields, [(1 << 40, data)])
    done = sextant("convert", "--as", form, "-o", tmp_path / "out", trace, status=0)
    if (form, quirk) == ("ctf2", "hidden time"):
        assert "CTF 2 cannot tie" in done.stderr
    else:
        assert events(sextant, tmp_path / "out") == events(sextant, trace)


def test_padding_is_redone_where_an_event_moves(sextant, babeltrace2, tmp_path):
    fields = (
        "enum : u8 { a, b } t; variant <t> { u8 a; integer { size = 64; align = 64; } b; } v;"
        "integer { size = 3; } c;"
    )
    written = [(n, b"\1" + bytes(7 if n == 0 else 6) + struct.pack("<QB", 100 + n, n)) for n in range(5)]
    trace = make_trace(tmp_path / "in", fields, written)
    sextant("convert", "-o", tmp_path / "out", trace, status=0)
    found = re.findall(r"v = \{ (\d+) \}, c = (\d)", babeltrace2(tmp_path / "out").stdout)
    assert found == [(str(100 + n), str(n)) for n in range(5)]


@pytest.mark.parametrize("form", FORMATS)
def test_selection_is_that_of_print(sextant, demo_trace, tmp_path, form):
    times = re.findall(r"^\[(.*?)\]", sextant("print", "--clock-seconds", demo_trace).stdout, re.MULTILINE)
    chosen = ("--begin", times[len(times) // 3], "--end", times[len(times) // 2], "--filter", "$cpu == 0")
    expected = lines(sextant("print", *chosen, demo_trace, status=0))
    assert 1 < len(expected) < len(times) // 4
    sextant("convert", "--as", form, *chosen, "-o", tmp_path / "out", demo_trace, status=0)
    assert lines(sextant("print", tmp_path / "out", status=0)) == expected


def test_bytes_do_not_depend_on_jobs(sextant, demo_trace, tmp_path):
    for jobs in "14":
        sextant("convert", "--jobs", jobs, "-o", tmp_path / jobs, demo_trace, status=0)
    assert contents(tmp_path / "1") == contents(tmp_path / "4")


def test_synchronized_times_are_kept(sextant, shared, tmp_path):
    trace = shared / "traces/tracecompass/synctraces"
    sextant("convert", "--sync", "-o", tmp_path / "out", trace, status=0)
    expected = sextant("print", "--sync", trace).stdout_bytes
    assert sextant("print", tmp_path / "out", status=0).stdout_bytes == expected
    assert expected != sextant("print", trace).stdout_bytes


def test_losses_keep_their_counts_and_times(sextant, shared, tmp_path):
    def told(trace):
        return [{**row, "file": ""} for row in sextant.json("info", "--table", "losses", trace)["losses"]]

    trace = shared / "traces/tracecompass/hello-lost"
    sextant("convert", "-o", tmp_path / "out", trace, status=0)
    assert told(tmp_path / "out") == told(trace) != []


def test_a_damaged_trace_is_repaired(sextant, tmp_path):
    trace = make_trace(tmp_path / "in", "u32 a;", [(1, b"\1\0\0\0"), (2, b"\2\0\0\0"), (3, b"\3")])
    sextant("convert", "-o", tmp_path / "out", trace, status=3)
    after = sextant("print", tmp_path / "out", status=0)
    assert lines(after) == lines(sextant("print", trace, status=3))
    assert "packet" in after.stderr


def test_a_cut_packet_is_one_loss(sextant, demo_trace, tmp_path):
    trace = shutil.copytree(demo_trace, tmp_path / "in")
    stream = trace / "messages_1"
    stream.write_bytes(stream.read_bytes()[:-30000])
    sextant("convert", "-o", tmp_path / "out", trace, status=3)
    assert [
        row["count"] for row in sextant.json("info", "--table", "losses", tmp_path / "out")["losses"]
    ] == [1]


def test_only_force_replaces_and_only_traces(sextant, demo_trace, tmp_path):
    small, out = make_trace(tmp_path / "in", "u8 a;", [(1, b"\7")]), tmp_path / "out"
    sextant("convert", "-o", out, demo_trace, status=0)
    first = contents(out)
    assert "--force" in sextant("convert", "-o", out, small, status=1).stderr
    assert contents(out) == first
    sextant("convert", "--force", "-o", out, small, status=0)
    assert "a = 7" in sextant("print", out, status=0).stdout
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/thesis").write_text("mine")
    sextant("convert", "--force", "-o", tmp_path / "papers", small, status=1)
    assert (tmp_path / "papers/thesis").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out", "papers"]


@pytest.mark.parametrize(
    "output", ["session", "session/in", "session/in/new", "session/in/stream", "link/new"]
)
def test_the_input_is_never_touched(sextant, tmp_path, output):
    (tmp_path / "session").mkdir()
    trace = make_trace(tmp_path / "session/in", "u8 a;", [(1, b"\7")])
    (tmp_path / "link").symlink_to(trace)
    before = contents(trace)
    sextant("convert", "--force", "-o", tmp_path / output, trace, status=2)
    assert contents(trace) == before


def test_a_failed_write_leaves_nothing(sextant, tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    trace = make_trace(tmp_path / "in", "u8 a;", [(n, b"\7") for n in range(9000)])
    sextant("convert", "-o", tmp_path / "out", trace, status=1, preexec_fn=limit_files)
    assert list(tmp_path.iterdir()) == [trace]


def test_an_interruption_leaves_nothing(sextant, shared, tmp_path):
    command = [
        sextant.path,
        "convert",
        "--as",
        "perfetto",
        "-o",
        tmp_path / "out",
        shared / "traces/lab/busy",
    ]
    with subprocess.Popen(command, env=sextant.env, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not any(tmp_path.iterdir()):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        assert b"interrupted" in process.communicate()[1]
    assert process.returncode == 1
    assert not any(tmp_path.iterdir())
