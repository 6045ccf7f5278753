"""`report`: the file and what it holds. web/tests/report.js opens it in a browser."""

import json
import re
import shutil

import pytest

from harness import ROOT
from kernel_traces import SLEEPING, KernelTrace

DEMO = ROOT / "demo/three-tier-small.tar.xz"
JOBS = ("--from", "job_begin", "--to", "job_end", "--key", "id")
LIMIT = 5_000_000


def content(file):
    """No text in it may look like markup to a browser."""
    text = re.search(r'id="content">([^<]*)</script>\n<script type="module">', file.read_text())[1]
    return json.loads(text.replace("\t", "<"))


def rows(table):
    return [
        dict(zip((column["name"] for column in table["columns"]), row, strict=True)) for row in table["rows"]
    ]


def jobs(folder, count, preemptions, name):
    """In each job, threads take the CPU for 100 ns at a time. The one in the middle keeps it for 1 ms."""
    trace, time, other = KernelTrace(), 1000, 1000
    for job in range(count):
        trace.wake(time, 0, 8)
        trace.switch(time + 10, 0, 0, 8)
        trace.event(time := time + 20, 0, "job_begin", id=job)
        for turn in range(preemptions):
            trace.names[other := other + 1] = name(other)
            trace.switch(time := time + 100, 0, 8, other)
            trace.switch(time := time + (1_000_000 if turn == preemptions // 2 else 100), 0, other, 8)
        trace.event(time := time + 100, 0, "job_end", id=job)
        trace.switch(time := time + 100, 0, 8, 0, SLEEPING)
        time += 100
    return trace.write(folder)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "report.html"


def test_latency_over_time_is_that_of_the_requests(sextant, out):
    sextant("report", "-o", out, DEMO, status=0)
    page = content(out)
    begin, length = int(page["begin"]), int(page["end"]) - int(page["begin"]) + 1
    expected = {}
    for row in sextant.json("requests", "--table", "requests", DEMO)["requests"]:
        key = (
            row["kind"],
            row["host"],
            row["service"],
            (row["start"] - begin) * page["series"]["bins"] // length,
        )
        expected.setdefault(key, []).append(row["latency"])
    assert {
        (*one["name"].values(), at): rest for one in page["series"]["services"] for at, *rest in one["bins"]
    } == {
        key: [len(times), sorted(times)[(len(times) - 1) // 2], max(times)] for key, times in expected.items()
    }


def test_a_long_path_keeps_its_length_and_its_long_segment(sextant, tmp_path, out):
    sextant("report", *JOBS, "-o", out, jobs(tmp_path / "trace", 1, 3000, lambda _: "hog"), status=0)
    sketches = content(out)["sketches"]
    lengths, segments, _ = zip(*sketches["paths"][0]["pieces"], strict=True)
    assert (sum(lengths), sum(segments)) == (1_000_000 + 6000 * 100, 6001)
    assert 100 < len(lengths) <= 500
    _, count, look = sketches["paths"][0]["pieces"][lengths.index(1_000_000)]
    assert (count, sketches["looks"][look]["cause"]) == (1, "preempted")


def test_a_report_stays_small_and_its_names_stay_text(sextant, tmp_path, out):
    def name(tid):
        return f"</script><!--{tid}\t" + "\x01é" * 150 + "x"

    sextant("report", *JOBS, "--top", 1000, "-o", out, jobs(tmp_path / "trace", 200, 20, name), status=0)
    page = content(out)
    assert LIMIT / 3 < out.stat().st_size < LIMIT
    assert page["why"]["tables"]["causes"]["truncated"]
    assert page["sketches"]["truncated"]
    assert [path["request"] for path in page["sketches"]["paths"]][:3] == [1, 2, 3]
    culprit = rows(page["why"]["tables"]["causes"])[0]["culprit_comm"]
    assert re.fullmatch("</script><!--\\d+\t[\x01é]+…", culprit)


def test_only_force_replaces_a_report_and_nothing_replaces_other_files(sextant, demo_trace, out):
    out.write_text("<!doctype html>mine")
    assert (
        "only replaces what Sextant wrote"
        in sextant("report", "--force", "-o", out, demo_trace, status=1).stderr
    )
    assert out.read_text() == "<!doctype html>mine"
    out.unlink()
    assert sextant.json("report", "-o", out, demo_trace) == {
        "output": [{"path": str(out), "bytes": out.stat().st_size}]
    }
    assert "exists already" in sextant("report", "--top", 1, "-o", out, demo_trace, status=1).stderr
    assert content(out)["top"] == 50
    sextant("report", "--top", 1, "--force", "--check", "max < 1ns", "-o", out, demo_trace, status=4)
    assert content(out)["top"] == 1
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["--service", "nobody"], 1),
        (["--filter", "nothing > 1"], 1),
        (["--before", "nowhere"], 1),
        (["--over", "x"], 2),
    ],
)
def test_a_wrong_question_writes_nothing(sextant, demo_trace, out, words, status):
    sextant("report", *words, "-o", out, demo_trace, status=status)
    assert not list(out.parent.iterdir())


def test_a_report_is_as_private_as_the_recording_before(sextant, demo_trace, tmp_path):
    before, after = (shutil.copytree(demo_trace, tmp_path / name) for name in ("before", "after"))
    for path in after, before, *after.rglob("*"), *before.rglob("*"):
        path.chmod(0o755)
    for mode in 0o644, 0o600:
        next(before.rglob("metadata")).chmod(mode)
        out = tmp_path / f"{mode}.html"
        sextant("report", "--before", before, "-o", out, after, status=0, umask=0o022)
        assert out.stat().st_mode & 0o777 == mode
        assert rows(content(out)["diff"]["tables"]["summary"])[0]["regressions"] == 0


def test_a_report_has_no_payload_but_labels(sextant, shared, out):
    folder = shared / "traces/servers/shop/perf"
    sextant("report", "-o", out, folder, status=0)
    capture, page = (folder / "bridge.pcap").read_bytes(), out.read_bytes()
    assert b"GET /item/*" in page
    for payload in rb"HTTP/1\.1", rb"Host: ", rb"(?i)select [ -~]* from \w+":
        assert re.search(payload, capture)
        assert not re.search(payload, page)
