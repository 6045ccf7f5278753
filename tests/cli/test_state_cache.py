"""Whatever happens to the cache, the answer is right or the error is clear."""

import fcntl
import os
import resource
import signal
import subprocess
import time

import pytest

from installed import THREE_TIER
from kernel_traces import KernelTrace

SWITCHES = 40_000
TURN = 10


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Threads 1 to 4 take equal turns on one CPU."""
    made = KernelTrace()
    for n in range(SWITCHES + 1):
        made.switch(100 + n * TURN, 0, (n - 1) % 4 + 1, n % 4 + 1)
        if n < SWITCHES:
            made.event(105 + n * TURN, 0, "tick", n=n)
    return made.write(tmp_path_factory.mktemp("turns"))


RIGHT = [[str(tid), str(SWITCHES // 4 * TURN)] for tid in range(1, 5)]


def running(csv):
    return [[cells[1], cells[4]] for cells in (line.split(",") for line in csv.splitlines()[1:])]


def ask(sextant, trace, **options):
    return running(sextant("threads", "--format", "csv", trace, status=0, **options).stdout)


def index(sextant, trace, status=0, **options):
    rows = sextant.json("index", trace, status=status, **options)["index"]
    return [row["status"] for row in rows if row["content"] == "kernel state"]


def start(sextant, *arguments):
    return subprocess.Popen([sextant.path, *arguments], env=sextant.env, stdout=subprocess.PIPE, text=True)


def flip_byte(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x55
    path.write_bytes(data)


def test_a_history_is_built_once_and_again_when_its_trace_changes(sextant, tmp_path):
    made = KernelTrace()
    made.switch(100, 0, 0, 7)
    made.write(tmp_path)
    assert index(sextant, tmp_path) + index(sextant, tmp_path) == ["built", "cached"]
    made.switch(150, 0, 7, 0)
    assert ask(sextant, made.write(tmp_path))[0] == ["7", "50"]


def test_damage_anywhere_in_a_cached_history_is_mended(sextant, trace):
    index(sextant, trace)
    (entry,) = sextant.cache.glob("sxt-kernel-*")
    sound = entry.read_bytes()
    for offset in [*range(0, len(sound), len(sound) // 6), len(sound) - 1]:
        flip_byte(entry, offset)
        assert ask(sextant, trace) == RIGHT
        entry.write_bytes(sound)
    for size in 0, len(sound) // 2:
        os.truncate(entry, size)
        assert ask(sextant, trace) == RIGHT
        assert entry.read_bytes() == sound


def spoil_the_middle(sextant, trace):
    index(sextant, trace)
    (entry,) = sextant.cache.glob("sxt-kernel-*")
    data = entry.read_bytes()
    first, last = len(data) * 3 // 5, len(data) * 4 // 5
    entry.write_bytes(data[:first] + bytes(last - first) + data[last:])


def test_damage_under_a_streamed_answer_is_a_clear_error_once(sextant, trace):
    question = "state", "--attr", "cpus/0/thread", "--format", "csv", trace
    spoil_the_middle(sextant, trace)
    assert "run the command again" in sextant(*question, status=1).stderr
    assert len(sextant(*question, status=0).stdout.splitlines()) == 1 + SWITCHES + 1


@pytest.mark.parametrize("jobs", [1, 3])
def test_damage_under_tid_is_mended(sextant, trace, jobs):
    spoil_the_middle(sextant, trace)
    rows = sextant.json("stats", "--filter", "$tid == n % 4 + 1", "--jobs", jobs, trace)["events"]
    assert rows == [{"name": "tick", "count": SWITCHES}]


def test_a_damaged_trace_is_reported_every_time(sextant, tmp_path):
    made = KernelTrace()
    made.switch(100, 0, 0, 7)
    made.switch(200, 0, 7, 0)
    made.event(300, 0, "last", n=1)
    stream = made.write(tmp_path) / "channel0_0"
    flip_byte(stream, stream.stat().st_size - 20)  # The last event's id.
    for _ in range(2):
        assert "channel0_0" in sextant("cpus", tmp_path, status=3).stderr
    assert index(sextant, tmp_path, status=3) == ["not kept"]


def test_a_kill_during_the_build_leaves_nothing_that_is_trusted(sextant, trace):
    for _ in range(50):
        with start(sextant, "cpus", trace) as build:
            while build.poll() is None and not any(sextant.cache.iterdir()):
                time.sleep(0.0002)
            build.kill()
        left = list(sextant.cache.iterdir())
        if any(".part" in entry.name for entry in left):
            break
        for entry in left:
            entry.unlink()
    else:
        pytest.fail("no build was seen to write a partial file")
    assert index(sextant, trace) == ["built"]
    assert ask(sextant, trace) == RIGHT


def test_several_processes_may_build_at_once(sextant, trace):
    builds = [start(sextant, "threads", "--format", "csv", trace) for _ in range(3)]
    assert [(running(build.communicate()[0]), build.returncode) for build in builds] == [(RIGHT, 0)] * 3
    assert len(list(sextant.cache.iterdir())) == 1
    assert index(sextant, trace) == ["cached"]


def test_an_unwritable_cache_falls_back_to_the_temporary_folder(sextant, trace, tmp_path):
    env = {"SEXTANT_CACHE": str(trace / "metadata/cache"), "TMPDIR": str(tmp_path)}
    assert ask(sextant, trace, env=env) == RIGHT
    assert index(sextant, trace, env=env) == ["not kept"]
    assert not list(tmp_path.iterdir())


def test_a_full_cache_falls_back_to_the_temporary_folder(sextant, trace, tmp_path):
    mount = 'mount -t tmpfs -o size=16k none "$SEXTANT_CACHE" && exec "$@"'
    small = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    options = {"env": {**sextant.env, "TMPDIR": str(tmp_path)}, "capture_output": True, "text": True}
    if subprocess.run([*small, "true"], **options).returncode:
        pytest.skip("a small file system cannot be mounted here")
    done = subprocess.run([*small, sextant.path, "threads", "--format", "csv", trace], **options)
    assert (running(done.stdout), done.returncode) == (RIGHT, 0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("question", [["threads"], ["stats", "--by", "$tid"]])
def test_no_room_anywhere_is_a_clear_error(sextant, trace, tmp_path, question):
    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    failed = sextant(*question, trace, status=1, env={"TMPDIR": str(tmp_path)}, preexec_fn=no_room)
    assert "set SEXTANT_CACHE" in failed.stderr
    assert not failed.stdout
    assert not [*sextant.cache.iterdir(), *tmp_path.iterdir()]


@pytest.mark.parametrize(("variable", "below"), [("XDG_CACHE_HOME", "sextant"), ("HOME", ".cache/sextant")])
def test_the_cache_is_the_users_unless_one_is_named(sextant, trace, tmp_path, variable, below):
    env = {"SEXTANT_CACHE": "", "XDG_CACHE_HOME": "", "HOME": tmp_path / "other", variable: tmp_path / "own"}
    assert ask(sextant, trace, env=env) == RIGHT
    assert {file.parent for file in tmp_path.rglob("sxt-*")} == {tmp_path / "own" / below}


def test_a_user_with_no_home_gets_an_answer_and_leaves_nothing(sextant, trace, tmp_path):
    env = {"SEXTANT_CACHE": "", "XDG_CACHE_HOME": "", "HOME": "", "TMPDIR": tmp_path}
    assert ask(sextant, trace, env=env) == RIGHT
    assert list(tmp_path.iterdir()) == []


def test_only_an_abandoned_unfinished_entry_is_cleared_away(sextant, trace):
    names = (f"sxt-history-{'0' * 32}.part{name}" for name in ("LEFT", "HELD", "NEW"))
    left, held, new, foreign = (sextant.cache / name for name in (*names, "notes.part"))
    for file in left, held, new, foreign:
        file.write_text("half")
    for file in left, held, foreign:
        os.utime(file, (0, 0))
    with held.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert ask(sextant, trace) == RIGHT
    assert [file.exists() for file in (left, held, new, foreign)] == [False, True, True, True]


@pytest.mark.parametrize("kind", ["execution", "packets", "clocks"])
def test_damage_to_a_graph_or_a_clock_fit_is_mended_unseen(sextant, kind):
    right = sextant("why", THREE_TIER, status=0).stdout
    file = min(sextant.cache.glob(f"sxt-{kind}-*"))
    size = file.stat().st_size
    for offset in [*range(0, size, size // 6 + 1), size - 1]:
        whole = file.read_bytes()
        flip_byte(file, offset)
        assert sextant("why", THREE_TIER, status=0).stdout == right
        file.write_bytes(whole)
