"""A guessed key does not join the begin of one process's span to the end of another's."""

import pytest

from test_containers import ALL_CONTEXTS, BLUE, RED, A, B, Program, Thread

EVENTS = ["--from", "job_begin", "--to", "job_end"]
SAME_VTID = Thread(702, 701, 7, 1, RED), Thread(803, 802, 7, 5, BLUE)
OWNERS = pytest.mark.parametrize(
    ("contexts", "a", "b"),
    [(ALL_CONTEXTS, A, B), (("vtid", "pid_ns"), A, B), (("vtid", "vpid"), *SAME_VTID)],
    ids=["pid_ns", "no vpid", "no pid_ns"],
)


def job(program, begin, end, thread, ender=None, **fields):
    for time, edge, who in [(begin, "begin", thread), (end, "end", ender or thread)]:
        if time is not None:
            program.emit(time, 0, who, f"app:job_{edge}", **fields)


def outcome(sextant, program, folder, command="latency"):
    program.write(folder)
    (row,) = sextant.json(command, *EVENTS, folder)["summary"]
    return row["pairs"], row["max"], row["open"]


@OWNERS
@pytest.mark.parametrize("fields", [{}, {"id": 1}])
@pytest.mark.parametrize("command", ["latency", "why"])
def test_a_lone_begin_and_a_lone_end(sextant, tmp_path, contexts, a, b, fields, command):
    program = Program(contexts)
    job(program, 10, None, a, **fields)
    job(program, None, 500, b, **fields)
    assert outcome(sextant, program, tmp_path, command) == (0, None, 1)


@OWNERS
@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize("alone", [0, 5000], ids=["at once", "after the sample"])
def test_spans_that_overlap(sextant, tmp_path, contexts, a, b, numbered, alone):
    program = Program(contexts)
    for n in range(alone + 20):
        fields = {"id": n} if numbered else {}
        job(program, 100 * n, 100 * n + 30, a, **fields)
        if n >= alone:
            job(program, 100 * n + 20, 100 * n + 50, b, **fields)
    assert outcome(sextant, program, tmp_path) == (alone + 40, 30, 0)


@OWNERS
@pytest.mark.parametrize("count", [20, 5000])
def test_a_hung_span_does_not_take_the_end_of_another_with_its_id(sextant, tmp_path, contexts, a, b, count):
    program = Program(contexts)
    for n in range(1, count):
        job(program, 100 * n, 100 * n + 30, a, id=n)
    job(program, 100 * count, None, a, id=count)
    job(program, 100 * count + 200, 100 * count + 230, b, id=1)
    job(program, None, 100 * count + 900, b, id=count)
    assert outcome(sextant, program, tmp_path) == (count, 30, 1)


@pytest.mark.parametrize(("numbered", "moved"), [(False, range(30)), (True, range(30)), (True, [8])])
def test_spans_that_do_change_process(sextant, tmp_path, numbered, moved):
    program = Program()
    for n in range(30):
        starter, other = (B, A) if n % 2 and len(moved) == 1 else (A, B)
        fields = {"id": n} if numbered else {}
        job(program, 100 * n, 100 * n + 30, starter, other if n in moved else starter, **fields)
    assert outcome(sextant, program, tmp_path) == (30, 30, 0)


@pytest.mark.parametrize("pids", [(1, 1), (40, 41)])
def test_processes_with_buffers_of_their_own(sextant, tmp_path, pids):
    for number, (times, pid) in enumerate(zip([(10, None), (None, 500)], pids, strict=True)):
        program = Program(["vtid"], owner=pid)
        thread = Thread(0, 0, pid, pid, 0)
        job(program, *times, thread, id=1)
        program.emit(600, 0, thread, "app:mark")  # Buffers that follow each other may be of one process.
        program.write(tmp_path / str(number))
    (row,) = sextant.json("latency", *EVENTS, tmp_path)["summary"]
    assert (row["pairs"], row["open"]) == (0, 1)
