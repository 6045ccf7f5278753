"""Every command on every reference trace gives an answer, or says what is missing.

Too slow for `make test`: `make sweep` names this file, and is best run with sanitizers too.
"""

import json

import pytest

from harness import SHARED
from viewer import Viewer, wait_until

TRACES = SHARED / "traces"
FOLDERS = [path for path in TRACES.glob("*/*") if any(path.glob("**/metadata"))]
FOLDERS += [path for path in TRACES.glob("lab/awkward/*") if path.is_dir()]
RECORDINGS = [*TRACES.glob("formats/perf/*"), *TRACES.glob("formats/ftrace/*")]
RECORDINGS += [path for end in ("data", "dat", "pcap") for path in TRACES.glob(f"servers/**/*.{end}")]
INPUTS = sorted([*FOLDERS, *RECORDINGS, *SHARED.glob("rtems/inputs/*")])

TABLES = "info stats latency why threads cpus syscalls sched irqs io memory calls spans sync index"
QUESTIONS = [
    *([command] for command in TABLES.split()),
    ["requests"],
    ["stats", "--by", "$cpu,$comm"],
    ["threads", "--at", "+1ms"],
    ["state", "--at", "+1ms"],
    ["edges", "--end", "+100ms"],
    ["sql", "-q", "select name, count(distinct tid), max(length(fields)) from events group by name"],
]


def judge(result):
    assert result.status in (0, 1, 3), result.stderr
    assert result.stderr.startswith("sextant: ") or (result.status == 0 and result.stdout)


@pytest.mark.parametrize("trace", INPUTS, ids=[str(path.relative_to(SHARED)) for path in INPUTS])
def test_every_command_answers_or_says_why_not(sextant, tmp_path, trace):
    def ask(*words):
        result = sextant(*words, "--jobs", 3, trace, timeout=600)
        judge(result)
        return result

    if ask("info").status == 1:
        return
    answers = {}
    for question in QUESTIONS:
        result = ask(*question, "--format", "json")
        if result.status != 1:
            answers.setdefault(question[0], json.loads(result.stdout_bytes))
    for command in answers.keys() & {"why", "latency", "sync", "memory", "calls"}:
        ask(command)
    for row in answers["info"]["analyses"]:
        assert row["available"] <= (row["name"] in answers or row["name"] not in TABLES.split()), row

    threads = [row for row in answers.get("threads", {}).get("threads", []) if row["tid"]]
    ask(
        "path",
        *(["--host", threads[0]["host"], "--thread", threads[0]["tid"]] if threads else ["--thread", 1]),
    )
    ask("print", "--limit", 100_000)
    for form in ("ctf", "ctf2", "perfetto"):
        ask("convert", "--as", form, "--output", tmp_path / form)
    ask("report", "--output", tmp_path / "report.html")
    with Viewer(sextant, trace) as viewer:
        wait_until(lambda: viewer.get("status")["ready"])
