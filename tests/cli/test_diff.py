"""`diff` and `baseline`: on hand-made traces, and on recordings with a truth."""

import json
import random
import shlex
import zlib

import pytest

from harness import ROOT
from kernel_traces import KernelTrace
from span_traces import Program

DEMO = ROOT / "demo/three-tier-small.tar.xz"
SAMPLE = ROOT / "tests/cli/version-1.baseline"
US, MS = 1000, 1_000_000
HANDLE, QUERY = 0x1000, 0x2000
GATE = ("--check", "regressions == 0")


def shop(
    requests=100, query=1000 * US, queries=1, leak=0, functions=True, seed=1, stall=0, name="app:request"
):
    """A request every 100 ms, which takes 500 us and its queries. Each query varies by 5 %."""
    program, rng = Program(), random.Random(seed)
    for i in range(requests):
        start = now = (i + 1) * 100 * MS
        for _ in range(queries):
            took = int(query * rng.uniform(0.95, 1.05)) + (stall if i in (40, 41) else 0)
            if functions:
                program.call(now + 10, now + 10 + took, seed, QUERY)
            else:
                program.span(now + 10, now + 10 + took, seed, "app:query", id=i)
            now += took + 10
        if functions:
            program.call(start + 1, now + 500 * US - 1, seed, HANDLE)
            program.event(start + 2, seed, "lttng_ust_libc:malloc", size=64 + leak, ptr=4096 * (i + 1))
        if functions and not leak:
            program.event(start + 3, seed, "lttng_ust_libc:free", ptr=4096 * (i + 1))
        program.span(start, now + 500 * US, seed, name, id=i)
    return program


@pytest.fixture
def names(tmp_path):
    (tmp_path / "names").write_text(f"{HANDLE:016x} T handle\n{QUERY:016x} T query\n{0x3000:016x} T end\n")
    return "--symbols", tmp_path / "names"


@pytest.fixture
def pair(tmp_path):
    return lambda before, after: (before.write(tmp_path / "before"), after.write(tmp_path / "after"))


def significant(tables):
    return [(row["kind"], row["name"], row["measure"]) for row in tables["changes"] if row["significant"]]


def test_a_slower_function_leads_and_its_caller_is_unchanged(sextant, pair, names):
    traces = pair(shop(), shop(250, query=3 * MS, seed=2))
    tables = sextant.json("diff", *names, *traces)
    assert significant(tables)[:2] == [("function", "query", "time"), ("request", "app:request", "p50")]
    assert "handle" not in [name for _, name, _ in significant(tables)]
    first = tables["changes"][0]
    assert [first["before"], first["after"], first["excess"]] == pytest.approx([MS, 3 * MS, 2 * MS], rel=0.02)
    headline = tables["summary"][0]["headline"]
    assert headline.startswith("app:request went from 1.5")
    assert "the time in query went from" in headline
    assert sextant("diff", *names, *traces, status=0).stdout.startswith(headline)
    backwards = sextant.json("diff", *names, *GATE, *reversed(traces))["summary"][0]
    assert (backwards["regressions"], backwards["improvements"]) == (0, len(significant(tables)))


def test_more_calls_go_before_the_time_in_them(sextant, pair, names):
    first = sextant.json("diff", *names, *pair(shop(), shop(queries=4, seed=2)))["changes"][0]
    assert [first[key] for key in ("name", "measure", "before", "after")] == ["query", "count", 1, 4]


def test_an_inner_pair_explains_the_outer_one(sextant, pair):
    tables = sextant.json("diff", *pair(shop(functions=False), shop(functions=False, query=2 * MS)))
    assert tables["changes"][0]["name"] == "app:query"
    assert tables["summary"][0]["headline"].startswith("app:request went from")


def test_a_leak_is_a_regression(sextant, pair):
    tables = sextant.json("diff", *pair(shop(), shop(leak=936)))
    assert significant(tables) == [("memory", "worker", "bytes")]
    assert tables["changes"][0]["excess"] == 1000


def test_more_system_calls_are_a_regression(sextant, tmp_path):
    def recording(name, writes):
        kernel = KernelTrace(names={1: "worker-1"})
        kernel.switch(1, 0, 0, 1)
        for i in range(100):
            for start in range((i + 1) * 100 * MS + US, (i + 2) * 100 * MS, 100 * US)[:writes]:
                kernel.syscall(start, start + 50 * US, 0, "write")
        shop(functions=False).write(tmp_path / name / "ust")
        kernel.write(tmp_path / name)
        return tmp_path / name

    first = sextant.json("diff", recording("before", 1), recording("after", 5))["changes"][0]
    assert list(first.values())[:7] == ["syscall", "write in worker", "count", 1, 5, 4, True]


@pytest.mark.parametrize("change", [{"requests": 700}, {"query": 1080 * US}, {"stall": 80 * MS}])
def test_length_a_small_change_and_one_stall_are_no_regression(sextant, pair, change):
    summary = sextant.json("diff", *GATE, *pair(shop(), shop(seed=2, **change)))["summary"][0]
    assert (summary["regressions"], summary["improvements"], summary["conclusive"]) == (0, 0, True)


def test_the_threshold_says_what_matters(sextant, pair):
    traces = pair(shop(), shop(query=1400 * US))
    sextant("diff", *GATE, *traces, status=4)
    sextant("diff", *GATE, "--threshold", 50, *traces, status=0)


def test_a_failed_check_gives_the_rows_and_a_command_that_works(sextant, pair, names):
    errors = sextant("diff", *names, *GATE, *pair(shop(), shop(query=3 * MS)), status=4).stderr
    assert "\n  function query: time went from " in errors
    assert "query" in sextant(*shlex.split(errors.splitlines()[-1])[1:], status=0).stdout


def lossy():
    program = shop()
    program.lose(150 * MS, 160 * MS)
    return program


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        (lambda: shop(3, query=3 * MS), "too few requests of app:request: 100 before and 3 after"),
        (lossy, "AFTER lost events"),
        (lambda: shop(name="app:job"), "no service in common"),
    ],
)
def test_it_says_when_it_cannot_tell(sextant, pair, after, reason):
    traces = pair(shop(), after())
    result = sextant("diff", *GATE, *traces, status=4)
    assert "cannot tell" in result.stdout
    assert reason in " ".join(result.stdout.split())
    assert reason in result.stderr
    assert sextant.json("diff", *traces)["summary"][0]["conclusive"] is False


def test_wrong_questions_are_refused(sextant, demo_trace):
    assert "BEFORE and AFTER" in sextant("diff", demo_trace, status=2).stderr
    assert "no service 'db'" in sextant("diff", "--service", "db", demo_trace, demo_trace, status=1).stderr
    assert "regressions" in sextant("diff", "--check", "regresions == 0", "a", "b", status=2).stderr


def test_a_baseline_gives_the_same_answer_as_its_recording(sextant, pair, names, tmp_path):
    before, after = pair(shop(1000, name="app:50% off"), shop(query=2 * MS, name="app:50% off"))
    file = tmp_path / "main.baseline"
    sextant("baseline", "-o", file, after, status=0)
    sextant("baseline", "-o", file, *names, before, status=0)
    assert file.stat().st_size < 8000
    assert sextant.json("diff", *names, file, after) == sextant.json("diff", *names, before, after)


def test_a_baseline_replaces_nothing_else(sextant, demo_trace, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "is not a baseline" in sextant("baseline", "-o", tmp_path / "notes", demo_trace, status=2).stderr
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    "saved", [bytes, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").replace(b"  ", b"\t")]
)
def test_a_baseline_of_version_1_is_still_read(sextant, tmp_path, saved):
    """It was made from the demo."""
    (tmp_path / "file").write_bytes(saved(SAMPLE.read_bytes()))
    tables = sextant.json("diff", *GATE, tmp_path / "file", DEMO)
    (row,) = [row for row in tables["changes"] if (row["name"], row["measure"]) == ("app:request", "p50")]
    assert row["before"] == pytest.approx(sextant.json("latency", DEMO)["summary"][0]["p50"], rel=0.001)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: text.replace("baseline 1", "baseline 2"), "newer Sextant"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace("total ", "total 1", 1), "checksum"),
        (lambda text: text.replace("total ", "total -", 1), "expected a number"),
        (lambda text: f"<<<<<<< HEAD\n{text}=======\n", "merged"),
        (lambda text: text.replace("total ", "total " + "9" * 19, 1), "expected a number"),
        (lambda text: text + text, "nothing after the end"),
    ],
)
def test_a_damaged_or_newer_baseline_is_an_error(sextant, tmp_path, spoil, complaint):
    (tmp_path / "file").write_text(spoil(SAMPLE.read_text()))
    errors = sextant("diff", tmp_path / "file", SAMPLE, status=1).stderr
    assert complaint in errors
    assert str(tmp_path / "file") in errors


def test_the_checksum_is_the_crc_32_of_the_words():
    *words, checksum = SAMPLE.read_text().split()
    assert zlib.crc32("".join(f"{word} " for word in words).encode()) == int(checksum)


@pytest.mark.parametrize("file", ["", "perf.data"])
def test_a_repeated_query_is_named_with_its_request(sextant, shared, tmp_path, file):
    folder = shared / "traces/servers/regression"
    before, again, after = (folder / name / file for name in ("before", "before-again", "after"))
    truth = json.loads((folder / "truth.json").read_text())["changed"]
    tables = sextant.json("diff", before, after)
    first, headline = tables["changes"][0], tables["summary"][0]["headline"]
    assert (first["kind"], first["measure"]) == ("call", "count")
    assert first["name"].endswith("gunicorn -> postgres")
    if file:
        assert "nginx" in headline
        assert "up to 10 calls to postgres where it made up to 1 " in headline
    else:
        assert (first["before"], first["after"]) == (truth["queries_before"], truth["queries_after"])
        assert headline.startswith("GET /list/")
        assert headline.endswith("now makes 10 calls to postgres where it made 1.")
        assert tables["changes"][1]["excess"] == pytest.approx(truth["extra_ns"], rel=0.05)
    for traces in ((before, again), (again, before)):
        assert not significant(sextant.json("diff", *GATE, *traces))
    sextant("baseline", "-o", tmp_path / "file", before, status=0)
    assert sextant.json("diff", tmp_path / "file", after) == tables


def test_the_function_that_got_slower_leads(sextant, shared):
    before, after = shared / "traces/mailbox/calls", shared / "traces/mailbox/calls-slower"
    tables = sextant.json("diff", "--symbols", before / "symbols.txt", before, after)
    assert [row for row in significant(tables) if row[0] == "function"] == [("function", "db_query", "time")]
    assert tables["changes"][0]["name"] == "db_query"
