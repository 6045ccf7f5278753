"""`why` and `path` on hand-made traces, where each segment is known, and on the demo."""

import re
import shlex
import struct
import tarfile

import pytest

from harness import ROOT
from kernel_traces import SLEEPING, UNINTERRUPTIBLE, KernelTrace

DEMO = ROOT / "demo/three-tier-small.tar.xz"
JOBS = ("--from", "job_begin", "--to", "job_end", "--key", "id")
NAMES = {10: "worker-0", 11: "worker-1", 20: "keeper", 30: "hog", 40: "journal"}
PERIOD = 100_000
SPANS = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = le; };
env { domain = "ust"; tracer_name = "lttng-ust"; };
clock { name = c; freq = 1000000000; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := stamp;
stream { event.header := struct { stamp timestamp; u64 id; }; event.context := struct { u64 vtid; }; };
event { name = "job_begin"; id = 0; fields := struct { u64 id; }; };
event { name = "job_end"; id = 1; fields := struct { u64 id; }; };
event { name = "parse_begin"; id = 2; fields := struct { u64 size; }; };
event { name = "parse_end"; id = 3; fields := struct { u64 errors; }; };
"""


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def suggested(text):
    return [shlex.split(line, comments=True)[1:] for line in text.split("\n") if "  sextant path" in line]


class Pool(KernelTrace):
    """Two workers take turns at jobs on CPU 0. A job computes for 1000 ns, around whatever else it does."""

    def __init__(self, names=NAMES):
        super().__init__(cpus=2, names=names)
        self.jobs = 0
        self.declare("sched_waking", comm="", tid=0, prio=0, target_cpu=0)
        self.dump_disk(1, 0, "sda")
        self.switch(2, 0, 20, 0, SLEEPING)
        self.switch(2, 1, 40, 0, SLEEPING)

    def job(self, delay=None, length=0, kind="read"):
        self.jobs += 1
        start, worker = self.jobs * PERIOD, 10 + self.jobs % 2
        self.switch(start - 10, 0, 0, worker)
        self.event(start, 0, "job_begin", id=self.jobs, kind=kind)
        if delay:
            delay(self, worker, start + 500, start + 500 + length)
        self.event(start + 1000 + length, 0, "job_end", id=self.jobs, kind=kind)
        self.switch(start + 1010 + length, 0, worker, 0, SLEEPING)
        return self

    def ordinary(self, count=9):
        for _ in range(count):
            self.job()
        return self

    def wait(self, worker, start, end, call, state=SLEEPING, **arguments):
        """It is woken 100 ns before `end`."""
        self.syscall(start - 1, end + 1, 0, call, **arguments)
        self.switch(start, 0, worker, 0, state)
        self.switch(end, 0, 0, worker)

    def lock(self, worker, start, end):
        self.switch(start - 50, 1, 0, 20)
        self.wait(worker, start, end, "futex", uaddr=0xABC0)
        self.wake(end - 100, 1, worker)
        self.switch(end, 1, 20, 0, SLEEPING)

    def lock_with_interrupt(self, worker, start, end):
        self.lock(worker, start, end)
        self.irq(start + 1000, start + 3000, 1, 9)

    def preempt(self, worker, start, end):
        self.switch(start, 0, worker, 30)
        self.switch(end, 0, 30, worker, SLEEPING)

    def disk(self, worker, start, end):
        self.switch(start - 50, 1, 0, 40)
        self.wait(worker, start, end, "fsync", UNINTERRUPTIBLE, fd=3)
        self.issue(start + 90, 1, 800, tid=40)
        self.switch(start + 100, 1, 40, 0, UNINTERRUPTIBLE)
        self.irq(end - 320, end - 290, 1, 11, "ahci")
        self.complete(end - 310, 1, 800)
        self.wake(end - 300, 1, 40)
        self.switch(end - 200, 1, 0, 40)
        self.wake(end - 100, 1, worker)
        self.switch(end, 1, 40, 0, SLEEPING)

    def lock_unseen(self, worker, start, end):
        """The holder's CPU loses its events, the wake-up among them."""
        self.switch(start - 50, 1, 0, 20)
        self.wait(worker, start, end, "futex", uaddr=0xABC0)
        self.lose(1, start, end)
        self.switch(end + 5, 1, 20, 0, SLEEPING)

    def never_woken(self, worker, start, end):
        self.wait(worker, start, end, "read", fd=3)


@pytest.fixture
def pool(tmp_path):
    """Jobs 10, 11 and 12 are slow."""
    trace = Pool().ordinary().job(Pool.lock, 9000).job(Pool.preempt, 20_000).job(Pool.disk, 30_000)
    return trace.write(tmp_path / "the pool")


def test_a_wait_is_replaced_by_the_thread_that_ends_it(sextant, pool):
    tables = sextant.json("path", "--thread", "worker-0", "--begin=1000000ns", "--end=1010000ns", pool)
    assert pick(tables["path"], "start", "end", "tid", "state") == [
        (1_000_000, 1_000_500, 10, "running"),
        (1_000_500, 1_009_400, 20, "running"),
        (1_009_400, 1_009_500, 10, "preempted"),
        (1_009_500, 1_010_000, 10, "running"),
    ]
    assert tables["path"][1]["detail"] == "worker-0 (10) waits in futex 0xabc0"
    assert tables["path"][2]["detail"].endswith("was idle")
    assert pick(tables["summary"], "comm", "state", "time") == [
        ("keeper", "running", 8900),
        ("worker-0", "running", 1000),
        ("worker-0", "preempted", 100),
    ]


def test_the_chart_has_a_row_for_each_thread(sextant, pool):
    text = sextant("path", "--thread", 11, "--begin=1100000ns", "--end=1121000ns", pool, status=0).stdout
    (row,) = [line for line in text.split("\n") if "|" in line]
    label, cells, _ = row.split("|")
    assert label.strip() == "worker-1 (11)"
    assert cells == "#" + "p" * (len(cells) - 2) + "#"
    assert "by hog (30) on CPU 0" in text


def test_an_overview_of_a_long_path_is_short_and_says_so(sextant, tmp_path):
    trace = Pool().ordinary(200).write(tmp_path)
    count = len(sextant.json("path", "--thread", 10, trace)["path"])
    text = sextant("path", "--thread", 10, trace, status=0).stdout
    assert count >= 200 and f"15 longest of {count} segments" in text
    assert text.count("\n") < 40


def test_a_name_that_fits_several_threads_gives_a_command_for_each(sextant, pool):
    commands = suggested(sextant("path", "--thread", "worker*", pool, status=1).stderr)
    assert sorted(sextant.json(*command)["path"][-1]["tid"] for command in commands) == [10, 11]


def test_each_life_of_a_reused_tid_gets_a_command(sextant, tmp_path):
    trace = KernelTrace(cpus=2, names={1: "init"})
    trace.switch(10, 0, 0, 1)
    trace.switch(10, 1, 2, 0, SLEEPING)
    for start, name in (1000, "first"), (2000, "second"):
        trace.names[7] = name
        trace.fork(start, 0, 1, 7)
        trace.wake(start + 10, 0, 7)
        trace.switch(start + 100, 1, 0, 7)
        trace.exit(start + 400, 1, 7)
        trace.switch(start + 500, 1, 7, 0, 16)
    commands = suggested(sextant("path", "--thread", 7, trace.write(tmp_path), status=1).stderr)
    assert [sextant.json(*command)["summary"][0]["comm"] for command in commands] == ["first", "second"]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ((), 2, "needs --thread"),
        (("--thread", "keepr"), 1, "did you mean keeper?"),
        (("--thread", "999"), 1, "no thread '999'"),
        (("--thread", "10", "--host", "bax"), 1, "did you mean box?"),
        (("--thread", "hog", "--begin", "9s"), 1, "hog (30) is only in the trace from"),
        (("--thread", "10", "--filter", "id == 1"), 0, "--filter changes nothing"),
    ],
)
def test_path_says_what_is_wrong_with_a_question(sextant, pool, options, status, words):
    assert words in sextant("path", *options, pool, status=status).stderr


def test_path_without_a_kernel_trace_says_what_to_record(sextant, demo_trace):
    assert "lttng enable-event --kernel" in sextant("path", "--thread", 1, demo_trace, status=1).stderr


def test_rank_one_is_what_added_most(sextant, pool):
    tables = sextant.json("why", *JOBS, "--top", 3, pool)
    first = [row for row in tables["causes"] if row["rank"] == 1]
    assert pick(first, "id", "latency", "comm", "state", "detail", "time", "typical") == [
        (12, 31_000, "journal", "disk", "sda; worker-0 (10) waits in fsync", 29_600, 0),
        (11, 21_000, "worker-1", "preempted", "by hog (30) on CPU 0", 20_000, 0),
        (10, 10_000, "keeper", "running", "worker-0 (10) waits in futex 0xabc0", 8900, 0),
    ]
    for row in first:
        assert sum(cause["time"] for cause in tables["causes"] if cause["id"] == row["id"]) == row["latency"]


def test_findings_are_sentences_and_ordinary_pairs_are_not_among_them(sextant, pool):
    text = sextant("why", *JOBS, pool, status=0).stdout
    assert text.startswith("3 of 12 pairs were slow")
    assert "Pair 10 took 10.0 us where 1.00 us is typical.\n" in text
    assert (
        "For 8.90 us, worker-0 (10) waited for a lock that keeper (20) held while it was running.\n" in text
    )
    assert "worker-1 (11) was kept off CPU 0 by hog (30).\n" in text
    assert "worker-0 (10) waited in fsync while journal (40) waited for the disk sda.\n" in text
    assert text.count(" is typical") == 3
    paths = [sextant.json(*command)["path"] for command in suggested(text)]
    assert [path[-1]["end"] - path[0]["start"] for path in paths] == [31_000, 21_000, 10_000]


def test_the_longest_cause_is_not_first_if_it_is_always_there(sextant, tmp_path):
    trace = Pool()
    for _ in range(5):
        trace.job(Pool.preempt, 5000)
    trace.job(lambda self, who, t, end: (self.preempt(who, t, t + 5000), self.lock(who, t + 5100, end)), 8000)
    causes = sextant.json("why", *JOBS, "--top", 1, trace.write(tmp_path))["causes"]
    assert pick(causes, "comm", "time", "typical")[0] == ("keeper", 2800, 0)
    assert ("worker-0", 5000, 5000) in pick(causes, "comm", "time", "typical")


def test_the_tail_adds_up_a_pool_and_every_slow_pair(sextant, tmp_path):
    trace = Pool().ordinary().job(Pool.preempt, 5000).job(Pool.preempt, 7000).write(tmp_path)
    tables = sextant.json("why", *JOBS, "--top", 1, trace)
    assert pick(tables["tail"], "comm", "state", "detail", "ranked_first", "excess") == [
        ("worker*", "preempted", "by hog", 2, 12_000)
    ]
    assert pick(tables["causes"], "id", "tid", "typical") == [(11, 11, 0), (11, 11, 1000)]


def test_a_holder_is_running_through_the_interrupts_that_it_takes(sextant, tmp_path):
    trace = Pool().ordinary().job(Pool.lock_with_interrupt, 9000).write(tmp_path)
    causes = sextant.json("why", *JOBS, trace)["causes"]
    assert pick(causes, "comm", "state", "time")[0] == ("keeper", "running", 8900)


def test_each_group_has_its_own_typical(sextant, tmp_path):
    trace = Pool().ordinary()
    for _ in range(3):
        trace.job(Pool.preempt, 8000, kind="write")
    trace = trace.job(Pool.preempt, 4000).write(tmp_path)
    causes = sextant.json("why", *JOBS, "--by", "kind", "--top", 4, trace)["causes"]
    assert {(row["kind"], row["slow"], row["typical"]) for row in causes if row["state"] == "preempted"} == {
        ("write", False, 8000),
        ("read", True, 0),
    }


def test_with_nothing_slow_it_shows_where_the_time_goes(sextant, tmp_path):
    trace = Pool().ordinary().job(Pool.preempt, 500).write(tmp_path)
    result = sextant("why", *JOBS, "--filter", "id > 0", trace, status=0)
    assert result.stdout.startswith("None of 10 pairs was slow") and not suggested(result.stdout)
    assert "Where the time usually goes" in result.stdout and "nothing passes" not in result.stderr
    assert "kept off CPU 0 by hog" in sextant("why", *JOBS, "--over", "1.2us", trace).stdout


def test_a_lone_pair_has_nothing_typical(sextant, tmp_path):
    trace = Pool().job(Pool.lock, 9000).write(tmp_path)
    assert pick(sextant.json("why", *JOBS, trace)["causes"], "comm", "typical")[0] == ("keeper", None)
    assert "typical" not in sextant("why", *JOBS, trace, status=0).stdout.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("delay", "words"), [(Pool.lock_unseen, "It is doubtful"), (Pool.never_woken, "No cause can be named")]
)
def test_what_the_trace_does_not_show_is_blamed_on_no_one(sextant, tmp_path, delay, words):
    trace = Pool().ordinary().job(Pool.lock, 100).job(delay, 9000).write(tmp_path)
    causes = sextant.json("why", *JOBS, "--top", 1, trace)["causes"]
    assert pick(causes, "id", "host", "tid", "state") == [(11, None, None, "unknown")]
    text = sextant("why", *JOBS, trace, status=0).stdout
    assert words in text and "keeper" not in text


def test_the_wait_for_a_cpu_is_that_of_the_thread_that_was_woken(sextant, tmp_path):
    trace = KernelTrace(names=NAMES)
    trace.switch(10, 0, 10, 30, SLEEPING)
    trace.wake(100, 0, 10)
    trace.switch(900, 0, 30, 10)
    question = ("--from", "sched_waking", "--to", "sched_switch", "--key", "tid", "--to-key", "next_tid")
    causes = sextant.json("why", *question, trace.write(tmp_path))["causes"]
    assert pick(causes, "comm", "state", "time") == [("worker-0", "preempted", 800)]


def test_a_name_cannot_pass_for_a_line_of_the_answer(sextant, tmp_path):
    trace = Pool({**NAMES, 20: "a\n  rm \x1b[2J"}).ordinary().job(Pool.lock, 9000).write(tmp_path)
    for command in ("why", *JOBS), ("path", "--thread", 10):
        text = sextant(*command, trace, status=0).stdout
        assert r"a\n  rm \x1b[2J" in text and "\x1b" not in text and "\n  rm" not in text


def test_a_check_sets_the_status(sextant, pool):
    sextant("why", *JOBS, "--check", "max < 32us", pool, status=0)
    assert "max is 31" in sextant("why", *JOBS, "--check", "max < 30us", pool, status=4).stderr


def test_the_demo_names_its_four_planted_causes(sextant):
    text = sextant("why", DEMO, status=0).stdout
    assert text.startswith("4 of 30 requests were slow")
    findings = [paragraph.split("\n") for paragraph in text.split("\n\n")[1:5]]
    assert [
        (lines[0].split(" took")[0], re.sub(r" \(\d+\)", "", lines[1].split(", ", 1)[1]))
        for lines in findings
    ] == [
        ("Request 26", "db-worker-0 on db waited in fsync while jbd2/vda-8 waited for the disk vda."),
        ("Request 19", "web-worker-1 on web was kept off CPU 1 by log-cruncher."),
        ("Request 13", "db-worker-1 on db waited for a lock that db-compactor held while it was running."),
        ("Request 7", "db-worker-1 on db slept on a timer, in clock_nanosleep."),
    ]
    assert sextant("why", "--jobs", 1, DEMO).stdout == text


def test_a_suggested_command_is_on_the_same_clock(sextant):
    command = suggested(sextant("why", "--reference", "db", DEMO, status=0).stdout)[0]
    path = sextant.json(*command)["path"]
    assert max(path, key=lambda row: row["end"] - row["start"])["state"] == "disk"
    assert any(
        row["detail"].startswith("db 192.0.2.30:5432 > web 192.0.2.20:")
        for row in path
        if row["state"] == "network"
    )


def test_without_a_kernel_trace_the_innermost_span_that_grew_is_first(sextant, tmp_path):
    with tarfile.open(DEMO) as archive:
        for member in archive:
            if member.isfile() and "/ust/" in member.name:
                (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    first = [row for row in sextant.json("why", "--top", 4, tmp_path)["causes"] if row["rank"] == 1]
    query, handle = "app:query_begin to app:query_end", "app:handle_begin to app:handle_end"
    assert pick(first, "id", "host", "tid", "detail") == [
        (26, "db", 229, query),
        (19, "web", 223, handle),
        (13, "db", 230, query),
        (7, "db", 230, query),
    ]
    assert "lttng enable-event --kernel" in sextant("why", tmp_path, status=0).stdout


def test_spans_with_no_key_in_common_nest_by_thread_and_time(sextant, tmp_path):
    events = []
    for job in range(1, 7):
        start, parsing = 1000 * job, 800 if job == 6 else 10
        events += [(start, 0, 1, job), (start + 20, 2, 1, 0), (start + 20 + parsing, 3, 1, 0)]
        events += [(start + 50 + parsing, 1, 1, job), (start + 30, 2, 2, 0), (start + 35, 3, 2, 0)]
    (tmp_path / "metadata").write_text(SPANS)
    (tmp_path / "stream").write_bytes(b"".join(struct.pack("<4Q", *event) for event in sorted(events)))
    causes = sextant.json("why", *JOBS, "--top", 1, tmp_path)["causes"]
    assert pick(causes, "id", "tid", "detail", "time", "typical") == [
        (6, 1, "parse_begin to parse_end", 800, 10)
    ]
